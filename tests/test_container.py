# SPDX-License-Identifier: MIT
"""Reading and writing both containers, against the files of RADV and tinygrad."""

import gzip
import json
import os
import resource
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

import containers as c
from helpers import run

CHIPS = ["polaris10", "stoney", "vega10", "raven", "renoir", "navi10", "navi21", "vangogh",
         "rembrandt", "navi31", "phoenix", "strix1", "gfx1201"]
MIB = 1 << 20


@pytest.fixture
def rewrite(tmp_path):
    def call(data, *device):
        (tmp_path / "in").write_bytes(data)
        done = run("rewrite_capture", tmp_path / "in", tmp_path / "out", *device)
        return json.loads(done.stdout), (tmp_path / "out").read_bytes()
    return call


@pytest.fixture
def refusal(tmp_path):
    def call(data):
        (tmp_path / "in").write_bytes(data)
        return run("rewrite_capture", tmp_path / "in", tmp_path / "out", code=1).stderr
    return call


@pytest.fixture(scope="module")
def real(shared):
    return (shared / "data/captures/gfx1100/radv_single_wave/capture.rgp").read_bytes()


def patched(data, offset, layout, *values):
    data = bytearray(data)
    struct.pack_into(layout, data, offset, *values)
    return bytes(data)


def contents(data):
    """What each chunk says, less file offsets and the bytes that Mesa leaves unset."""
    said = {}
    for chunk in c.chunks(data):
        body = chunk.body
        if chunk.type == c.ASIC:
            body = body.ljust(752, b"\0")
        elif chunk.type == c.API:
            body = body[:544]
        elif chunk.type == c.CPU:
            body = body[72:]
        elif chunk.type == c.RAW:
            body = c.raw_counters(chunk)
        elif chunk.type in (c.DATA, c.CODE, c.LOADS, c.CORRELATIONS):
            body = body[4:]
        elif chunk.type == c.TIMINGS:
            size, = struct.unpack_from("<I", body, 4)
            body = ([queue[:18] for queue in c.records(body[16:16 + size], 24)],
                    [event[:16] + event[20:] for event in c.records(body[16 + size:], 56)])
            if body == ([], []):
                continue
        said.setdefault(chunk.type, []).append(body)
    return said


@pytest.mark.parametrize("folder", ["radv/22.3.6", "radv/25.0.7", "radv/26.2.6", "captures"])
def test_every_recorded_file_survives_reading_and_writing(shared, rewrite, folder):
    paths = [path for path in (shared / "data" / folder).rglob("*.rgp")
             if "misaligned" not in path.name]
    assert len(paths) > 15
    for path in paths:
        found, written = rewrite(path.read_bytes())
        assert (found["problems"], found["unreadable"]) == ([], 0), path
        assert contents(written) == contents(path.read_bytes()), path
        assert found["shaders"]
        for shader in found["shaders"]:
            assert shader["address"] and shader["api_hash"] and shader["extent"], path
            # This version's symbols have no padding.
            assert "26.2.6" not in folder or shader["extent"] == shader["size"], path


def test_file_has_mesas_order_versions_and_offsets(shared, rewrite):
    original = (shared / "data/radv/26.2.6/navi21/capture.rgp").read_bytes()
    _, written = rewrite(original)
    assert written[:56] == original[:56]
    assert [chunk[:4] for chunk in c.chunks(written)] == [chunk[:4] for chunk in c.chunks(original)]
    for kind in (c.DATA, c.CODE, c.LOADS, c.CORRELATIONS):
        assert c.first(written, kind) == c.first(original, kind)


@pytest.mark.parametrize("chip", CHIPS)
def test_gpu_and_stream_chunks_are_radvs(shared, rewrite, chip):
    folder = shared / "data/radv/26.2.6" / chip
    original = (folder / "capture.rgp").read_bytes()
    _, written = rewrite(original, folder / "device.json")

    ours, radvs = c.first(written, c.ASIC), c.first(original, c.ASIC)
    assert ours.version == radvs.version
    assert {16 + 4 * index: pair
            for index, pair in enumerate(zip(c.records(ours.body, 4), c.records(radvs.body, 4)))
            if pair[0] != pair[1]} == {}
    for kind in (c.DESC, c.DATA):
        assert contents(written)[kind] == contents(original)[kind]
    assert [chunk[:3] for chunk in c.chunks(written) if chunk.type in (c.DESC, c.DATA)] == \
        [chunk[:3] for chunk in c.chunks(original) if chunk.type in (c.DESC, c.DATA)]
    assert struct.unpack_from("<Q4xI", c.first(written, c.CPU).body, 72) == (10**9, os.cpu_count())


def test_shader_id_is_of_the_code_alone(shared, rewrite):
    """RADV 25.0.7 pads a shader's symbol; 26.2.6 does not, and loads it elsewhere."""
    old, new = (rewrite((shared / "data/radv" / version / "vega10/capture.rgp").read_bytes())[0]
                ["shaders"] for version in ("25.0.7", "26.2.6"))
    assert old[1]["size"] != new[1]["size"] and old[1]["address"] != new[1]["address"]
    assert old[1]["id"] == new[1]["id"]
    assert len({shader["id"] for shader in new}) == len(new)


def test_kernels_have_their_names_and_addresses(shared, rewrite):
    for path in (shared / "data/captures").glob("gfx1*/*_run0*/capture.rgp"):
        shader, = rewrite(path.read_bytes())[0]["shaders"]
        loaded, = json.loads((path.parent / "meta.json").read_text())["code_objects"]
        assert shader["address"] == int(loaded["load_address"], 0) + int(loaded["text_vaddr"], 0)
        assert shader["name"] in (loaded["name"], None)
        assert shader["target"][:5] == path.parent.parent.name[:5]
    shader, = rewrite((shared / "data/captures/gfx1200/gemm_run0/capture.rgp").read_bytes())[0][
        "shaders"]
    assert (shader["name"], shader["lds_bytes"]) == ("r_32_32_16_2", 64)


def test_missing_padding_is_named_and_nothing_is_lost(shared, rewrite):
    paths = list((shared / "data/captures").rglob("capture_misaligned.rgp"))
    assert paths
    for path in paths:
        found, _ = rewrite(path.read_bytes())
        problem, = found["problems"]
        assert problem.startswith("CodeObjects at ") and "padding" in problem
        shader, = found["shaders"]
        whole, = rewrite((path.parent / "capture.rgp").read_bytes())[0]["shaders"]
        assert (shader["id"], shader["address"]) == (whole["id"], whole["address"])


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("path", ["captures/gfx1100/radv_single_wave", "radv/25.0.7/navi31"])
def test_rdf_holds_the_same_as_classic(shared, rewrite, path, compress):
    original = (shared / "data" / path / "capture.rgp").read_bytes()
    # By name: counters come before their session, events before their queue.
    entries = sorted(c.to_rdf(original), key=lambda entry: entry.name)
    if compress:
        kept = [entry for entry in entries if entry.name == "SpmCounterData"][20:]
        entries = [entry for entry in entries if entry not in kept]
    found, written = rewrite(c.pack_rdf(entries, compress))
    assert found == rewrite(original)[0]

    ours, expected = contents(written), contents(original)
    # RDF has no CPU chunk, and no flags in the GPU's.
    assert ours.pop(c.ASIC)[0][8:] == expected.pop(c.ASIC)[0][8:]
    del ours[c.CPU], expected[c.CPU]
    if compress and c.RAW in expected:
        del expected[c.RAW][0][2][20:]
    assert ours == expected


def test_rdf_of_other_tools_is_framed_and_refused(shared, refusal):
    for name, what in (("test", '4 chunks, beginning with "chunk0"'),
                       ("empty-chunk", '1 chunk, beginning with "empty-chunk"'),
                       ("empty-header", '1 chunk, beginning with "empty-header"')):
        assert what in refusal((shared / f"data/rdf/{name}.rdf").read_bytes())


def test_rdf_reads_amds_compressed_chunk(shared, rewrite):
    """The sample's first chunk, renamed to a code object, has a header that is too short for one.
    With a longer header it is read."""
    sample = patched((shared / "data/rdf/test.rdf").read_bytes(), 0x4b, "16s", b"CodeObject")
    sample = patched(sample, 0x4b + 24, "<qq", 0, 24) + c.pack_rdf([])
    sample = patched(sample, 0x8b, "16s", b"SqttData")
    found, written = rewrite(sample)
    assert found["problems"] == ["SqttData at 55: its version, 1, is not one that we read"]
    assert list(c.code_objects(c.first(written, c.CODE).body)) == [b"some data\0\0\0"]


@pytest.mark.parametrize("kind, field, value, reason", [
    (c.CODE, 8, 3, "its size, 3, is less than a header's"),
    (c.CODE, 8, 0x7fffffff, "the file ends after"),
    (c.CODE, 28, 0xffffffff, "code object 2 of 4294967295 runs past the chunk's end"),
    (c.LOADS, 28, 0xffffffff, "too few for what it says it holds"),
    (c.LOADS, 24, 0, "its records have 0 bytes"),
    (c.LOADS, 4, 0x90000, "its version, 9.0, is newer"),
    (c.TIMINGS, 28, 0xffffffff, "too few for what it says it holds"),
    (c.TIMINGS, 32 + 24 + 16, 7, "queue 7, which is not listed"),
    (c.DATA, 20, 0x7fffffff, "it states a trace of 2147483647 bytes"),
    (c.DERIVED, 24, 0xffffffff, "too few for what it says it holds"),
    (c.DERIVED, 32, 0xffffffff, "too few for what it says it holds"),
])
def test_damage_is_named_by_chunk_offset_and_reason(real, rewrite, kind, field, value, reason):
    offset = c.first(real, kind).offset
    found, written = rewrite(patched(real, offset + field, "<I", value))
    problem, = found["problems"]
    assert f" at {offset}: " in problem and reason in problem
    if field != 8:
        assert c.streams(written) == c.streams(real)


def test_cut_file_keeps_what_is_there(real, rewrite):
    data = [chunk for chunk in c.chunks(real) if chunk.type == c.DATA][2]
    found, written = rewrite(real[:data.offset + 1024])
    assert found["problems"] == [
        f"SqttData at {data.offset}: the file ends after 1024 of its {len(data.body) + 16} bytes"]
    assert c.streams(written) == c.streams(real)[:2] + [c.streams(real)[2][:1000]]
    assert rewrite(real[:data.offset])[0]["problems"] == [
        f"SqttDesc at {data.offset - 32}: no trace of shader engine 2 follows it"]


def test_cut_rdf(real, rewrite, refusal):
    data = c.pack_rdf(c.to_rdf(real))
    assert "without its index" in refusal(data[:len(data) // 2])
    found, written = rewrite(data[:-100])
    assert found["problems"][0].startswith("chunk index at ")
    assert c.streams(written) == c.streams(real)


def test_unknown_chunks_are_carried_over(real, rewrite):
    found, written = rewrite(real + c.pack_chunk(129, (3, 1), b"settings"))
    assert found["problems"] == [] and c.first(written, 129).body == b"settings"


@pytest.mark.parametrize("data, guess", [
    (b"", "an empty file"),
    (gzip.compress(b"B00P", mtime=0), "gzip data"),
    (b'\xef\xbb\xbf {"a": 1}', "JSON text"),
    (b"version https://git-lfs.github.com/spec/v1\n", "a Git LFS pointer"),
    (b"<!DOCTYPE html>", "HTML or XML text"),
    (b"hello\r\n", "text"),
    (bytes(4096), "a file that begins with zeros"),
    (bytes(range(256)), "binary data"),
])
def test_other_files_are_named(refusal, data, guess):
    assert refusal(data).startswith(f"not a capture: it seems to be {guess}")


def test_failed_write_leaves_no_capture(real, tmp_path, refusal):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

    (tmp_path / "real").write_bytes(real)
    done = run("rewrite_capture", tmp_path / "real", tmp_path / "cut", code=1,
               preexec_fn=limit_file_size, restore_signals=False)
    assert "cannot write the capture" in done.stderr
    assert "whose writing never finished" in refusal((tmp_path / "cut").read_bytes())
    assert "No space left" in run("rewrite_capture", tmp_path / "real", "/dev/full", code=1).stderr


def zstd_bomb(size):
    """A frame of blocks that each repeat one byte 128 KiB times."""
    block = (128 << 10) << 3 | 2
    return (b"\x28\xb5\x2f\xfd\x00\x38" + (block.to_bytes(3, "little") + b"\0") * (size >> 17)
            + b"\x01\0\0")


def test_of_several_gpus_the_traced_one_is_described(real, rewrite):
    entries = list(c.to_rdf(real))
    asic = next(entry for entry in entries if entry.name == "AsicInfo")
    other = [asic._replace(data=b"\7" + asic.data[1:].replace(b"NAVI31", b"SECOND")),
             c.Entry("ClockCalibration", 2, b"", struct.pack("<3Q", 7, 1, 1))]
    assert rewrite(c.pack_rdf(other + entries + other)) == rewrite(c.pack_rdf(entries))


def bomb_file(size, stated, count=1):
    data = c.pack_rdf([c.Entry("SqttData", 5, bytes(40), zstd_bomb(size))] * count)
    for entry in range(len(data) - 64 * count, len(data), 64):
        data = patched(patched(data, entry + 16, "B", 1), entry + 56, "<q", stated)
    return data


def overlapping_rdf():
    data = c.pack_rdf([c.Entry("COLoadEvent", 3, struct.pack("<I", 10000), bytes(400000))])
    return patched(data + data[-64:] * 9999, 24, "<q", 640000)


def shared_values():
    samples, count = 20000, 20000
    body = struct.pack("<6I", 0, 40, samples, count, 20, 4096) + bytes(8 * samples)
    body += struct.pack("<5I", 0, 0, 0, 0, 4) * count
    return c.pack_chunk(c.RAW, (2, 0), body)


HEADER = struct.pack("<5I36x", 0x50303042, 1, 6, 1, 56)
HOSTILE = {
    "bomb": (lambda: bomb_file(8 << 30, 8 << 30), "past the limit of 128 MiB of decompressed"),
    "bomb that states little": (lambda: bomb_file(8 << 30, 4096), "does not decompress"),
    "bomb that states less than nothing": (lambda: bomb_file(MIB, -1), "past the limit"),
    "many small bombs": (lambda: bomb_file(64 * MIB, 64 * MIB, 100), "past the limit"),
    "huge index": (lambda: patched(c.pack_rdf([]), 24, "<q", 1 << 62), "the file ends"),
    "overlapping chunks": (overlapping_rdf, "chunks overlap"),
    "huge chunk": (lambda: HEADER + patched(c.pack_chunk(c.CODE, (0, 0), b""), 8, "<I", 1 << 31),
                   "the file ends"),
    "huge counters": (lambda: HEADER + c.pack_chunk(
        c.RAW, (2, 0), struct.pack("<6I", 0, 40, 1 << 31, 1 << 31, 20, 4096)), "too few"),
    "counters that share values": (lambda: HEADER + shared_values(), "lie outside it"),
    "many chunks": (lambda: HEADER + c.pack_chunk(200, (0, 0), b"") * (MIB + 1),
                    "past the limit of 1048576 chunks"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_small_hostile_file_is_refused_within_a_cap(tmp_path, name):
    # AddressSanitizer cannot start under a cap on addresses, so there the peak has to do.
    sanitized = b"__asan_init" in Path(shutil.which("sqttctl")).read_bytes()

    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
        if not sanitized:
            resource.setrlimit(resource.RLIMIT_AS, (512 * MIB, 512 * MIB))

    make, reason = HOSTILE[name]
    (tmp_path / "hostile.rgp").write_bytes(make())
    with subprocess.Popen(["sqttctl", "check", tmp_path / "hostile.rgp"], text=True,
                          stderr=subprocess.PIPE, preexec_fn=cap) as process:
        message = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) == 1 and reason in message
    assert usage.ru_maxrss < 512 * 1024
