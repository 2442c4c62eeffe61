# SPDX-License-Identifier: MIT
"""The verdict on a file that has no result of ours."""

import re
import struct
from pathlib import Path

import pytest

import containers
from helpers import causes, sqttctl, sqttctl_json
from made_up import BYTES, MadeUpCapture, encode

REAL = "data/captures/gfx1100/radv_cmp_chain/capture.rgp"


def judged(path, code=3):
    found = sqttctl_json("check", path, code=code)
    return found["verdict"], causes(found)


def saved(path, data):
    path.write_bytes(data)
    return path


def running_until(path, end, counted):
    """Waves run when the stream ends, and counters are sampled until `counted`."""
    capture = MadeUpCapture()
    capture.dispatch(100, None, 0x10000)
    capture.dispatch(200, end, 0x10000)
    capture.counter(b"Fetch size", BYTES, 10_000, [64] * (counted // 10_000))
    return capture.save(path)


def test_a_stream_that_breaks_off_long_before_the_counters(tmp_path):
    assert judged(running_until(tmp_path / "x", 300_000, 10**6)) == ("truncated", {"ends-early"})
    assert judged(running_until(tmp_path / "x", 990_000, 10**6), 0) == ("complete", set())


def test_a_gpu_that_falls_idle_is_no_overflow(tmp_path):
    capture = MadeUpCapture()
    capture.dispatch(100, 5000, 0x10000)
    capture.counter(b"Fetch size", BYTES, 10_000, [64] * 100)
    assert judged(capture.save(tmp_path / "x"), 0) == ("complete", set())


@pytest.mark.parametrize("size, end, verdict", [
    (1 << 17, None, "truncated"), ((1 << 17) - 32, None, "truncated"),
    (1 << 17, 900, "complete"), ((1 << 17) + 4096, None, "complete")])
def test_a_raw_stream_as_long_as_a_buffer(tmp_path, size, end, verdict):
    capture = MadeUpCapture()
    capture.dispatch(100, end, 0x10000)
    assert judged(saved(tmp_path / "x", capture.stream().ljust(size, b"\0")), None)[0] == verdict


@pytest.mark.parametrize("spare, verdict", [(0, "truncated"), (32, "truncated"), (64, "complete")])
def test_an_rdf_stream_that_fills_its_buffer(shared, tmp_path, spare, verdict):
    entries = list(containers.to_rdf((shared / REAL).read_bytes()))
    index = next(i for i, entry in enumerate(entries) if entry.name == "SqttData")
    header = entries[index].header[:24] + struct.pack("<Q8x", len(entries[index].data) + spare)
    entries[index] = entries[index]._replace(header=header)
    assert judged(saved(tmp_path / "x", containers.pack_rdf(entries)), None)[0] == verdict


@pytest.mark.parametrize("payload, text", [(1, b"No \x1b[2Jmemory\0"), (0, b"")])
def test_a_drivers_error_is_shown_even_without_any_stream(shared, tmp_path, payload, text):
    entries = [entry for entry in containers.to_rdf((shared / REAL).read_bytes())
               if entry.name == "AsicInfo"]
    entries.append(containers.Entry("TraceError", 1,
                                    struct.pack("<16sIiI", b"SqttData", 2, -4, payload), text))
    fault, = sqttctl_json("check", saved(tmp_path / "x", containers.pack_rdf(entries)),
                          code=3)["faults"]
    assert fault["message"] == "the driver could not write SqttData 2 (error -4)" + \
        ": No ?[2Jmemory" * payload


@pytest.mark.parametrize("ends, verdict", [(100, "complete"), (400, "lossy")])
def test_more_ends_without_a_start_than_slots(tmp_path, ends, verdict):
    capture = MadeUpCapture()
    capture.tokens += [(10 + n, 20, 0x15 | (n & 3) << 9 | (n >> 2 & 1) << 11 | (n >> 3 & 15) << 15)
                       for n in range(ends)]
    capture.dispatch(1000, 2000, 0x10000)
    assert judged(capture.save(tmp_path / "x"), None)[0] == verdict


def test_tokens_of_gfx1250_are_not_complete(tmp_path):
    stream = encode([(0, 64, 0x11 | 5 << 7)]) + bytes(range(248))
    assert judged(saved(tmp_path / "x", stream)) == ("lossy", {"unreadable"})


def test_a_file_of_mesa_that_ends_between_two_engines(shared, tmp_path):
    data = (shared / REAL).read_bytes()
    for chunk in containers.chunks(data):
        if chunk.type == containers.DESC and chunk.ordinal > 0:
            assert judged(saved(tmp_path / "x", data[:chunk.offset])) == ("truncated", {"damaged"})


@pytest.mark.parametrize("name, verdict, cause", [
    ("verdict/full-buffers.rgp", "truncated", "buffer-full"),
    ("verdict/trace-error.rgp", "truncated", "trace-error"),
    ("streams/stale-buffer.att", "lossy", "stale-data")])
def test_recordings_that_failed(shared, name, verdict, cause):
    assert judged(shared / "data/faults" / name) == (verdict, {cause})


@pytest.mark.slow
def test_no_whole_capture_is_faulted(shared):
    paths = [path for path in shared.glob("data/captures/*/*/*")
             if path.suffix in (".rgp", ".sqtt") and "misaligned" not in path.name]
    assert len(paths) > 200
    for path in paths + [*shared.glob("data/radv/*/polaris10/capture.rgp")]:
        assert judged(path, None)[1] <= {"no-waves"}, path


def peak(path):
    return int(re.search(r"peak (\d+)", sqttctl("report", path).stdout)[1])


def rows(path):
    return [row.split(",")[:5] for row in sqttctl("waves", path).stdout.splitlines()[1:]]


@pytest.mark.parametrize("engines, most", [("13", 128), ("31", 128), ("11", 64), ("1313", 128)])
def test_streams_joined_with_cat(shared, tmp_path, engines, most):
    parts = [shared / f"data/faults/streams/50951_28474_shader_engine_{engine}_20.att"
             for engine in engines]
    joined = saved(tmp_path / "x", b"".join(part.read_bytes() for part in parts))
    assert 60 <= peak(joined) <= most
    assert sorted(rows(joined)) == sorted(row for part in parts for row in rows(part))
    sqttctl("annotate", joined, "-o", tmp_path / "marked")
    assert sqttctl("waves", tmp_path / "marked").stdout == sqttctl("waves", joined).stdout


@pytest.mark.parametrize("pattern, engines, events", [
    ("gfx950/gemm_run0/se*.sqtt", 32, 1), ("gfx1100/radv_cmp_chain/se*.sqtt", 6, 1),
    ("gfx1100/sync_run0_d?/se*.sqtt", 6, 2), ("gfx1100/gemmold_run0_d?/se0.sqtt", 1, 3)])
def test_all_engines_of_a_capture_joined_with_cat(shared, tmp_path, pattern, engines, events):
    parts = sorted((shared / "data/captures").glob(pattern), reverse=True)
    found = sqttctl_json("check", saved(tmp_path / "x", b"".join(map(Path.read_bytes, parts))))
    assert (len(found["engines"]), found["event_count"]) == (engines, events)
    assert found["waves"] == sum(sqttctl_json("check", part, code=None)["waves"] for part in parts)
