# SPDX-License-Identifier: MIT
"""What rocprofv3 writes: a stream for each engine and dispatch, and code objects beside them."""

import csv
import shutil
import struct

import pytest
from helpers import causes, sqttctl, sqttctl_json
from programs import LOAD_ADDRESS, Trace, assemble

KERNEL = "global_load_dword v0, v[0:1], off\ns_waitcnt vmcnt(0)\ns_endpgm"
OTHER = "v_mov_b32_e32 v0, 1\n" + KERNEL
ADDRESSES = {1: LOAD_ADDRESS, 7: LOAD_ADDRESS + 0x10000}
NAMES = ["ops::attention<64>", "plain"]


def record(trace, number, address):
    """Tells where a code object was loaded."""
    fields = {5: number, 6: 0, 2: address & 0xffffffff, 3: address >> 32, 1: 0x1000, 4: 0, 0: 2}
    for value in [0x434f5200] + [word for kind, value in fields.items()
                                 for word in (4 | kind << 8, value)]:
        trace.put(64, (2 | 1 << 15 if trace.level == 9 else 9) | 0xc342 << 16 | value << 32)


def stream(level, engine, number, wait=100, addresses=ADDRESSES, late=False, ends=True):
    """Runs the kernel of one code object. With `late`, that is loaded after the first wave."""
    trace = Trace(level)
    if late:
        trace.start(unit=1).wait(8).end(unit=1)
    for item in addresses.items():
        record(trace, *item)
    trace.dispatch(addresses[number]).start().play(*["vector"] * (number == 7), "load")
    if ends:
        trace.wait(wait).immediate().finish()
    text = "".join(reversed(trace.nibbles))
    header = struct.pack("<Q", 0x11 | 4 << 13 | 0xf << 16 | engine << 26) if level == 9 else b""
    return header + bytes.fromhex("0" * (-len(text) % 64) + text)[::-1]


def make_folder(folder, level, dispatches=((2, 1), (10, 7), (9, 1)), prefix="my_run_42", **options):
    """Each dispatch is its number and that of its code object."""
    host = folder / "host"
    host.mkdir(parents=True, exist_ok=True)
    for number, code, symbol in (1, KERNEL, "_ZN3ops9attentionILi64EEEvPf"), (7, OTHER, "plain"):
        (host / f"{prefix}_gfx_code_object_id_{number}.out").write_bytes(
            assemble(level, code, symbol))
    for dispatch, number in dispatches:
        for engine in 0, 2:
            (host / f"{prefix}_777_shader_engine_{engine}_{dispatch}.att").write_bytes(
                stream(level, engine, number, **options))
    return host


def events(*paths):
    return [(event["name"], event["waves"]) for event in sqttctl_json("report", *paths)["events"]]


def test_two_real_engines_are_one_dispatch(shared, tmp_path):
    paths = [shutil.copy(path, tmp_path) for path in shared.glob("data/faults/streams/50951_*.att")]
    for inputs in paths, [tmp_path]:
        report = sqttctl_json("report", *inputs)
        event, = report["events"]
        assert [engine["se"] for engine in report["engines"]] == [1, 3]
        assert event["waves"] == 416 and event["duration_cycles"] < 450_000
        assert "aligned at the start" in " ".join(report["notes"])
        assert "peak 128" in sqttctl("report", *inputs).stdout


def test_a_real_streams_records_place_its_code(shared, tmp_path):
    """The kernel is at 0x292c00 of code object 4, as AMD's results for this trace say."""
    (tmp_path / "382_1_shader_engine_0_5.att").symlink_to(
        shared / "data/captures/gfx950/dense_rocprofv3/se0.sqtt")
    (tmp_path / "382_gfx950_code_object_id_4.out").write_bytes(assemble(
        9, ".fill 0x292c00 / 4, 4, 0xbf800000\n.type found,@function\nfound:\ns_endpgm"))
    assert events(tmp_path) == [("found", 4096)]


@pytest.mark.parametrize("level", [9, 11, 12])
@pytest.mark.parametrize("late", [False, True])
def test_dispatches_come_in_order_with_their_names(tmp_path, level, late):
    host = make_folder(tmp_path, level, late=late)
    expected = [(NAMES[0], 2), (NAMES[0], 2), (NAMES[1], 2)]
    assert late or events(tmp_path) == events(*host.glob("*.att")) == expected
    profile = sqttctl_json("isa", tmp_path)
    assert [(shader["name"], shader["waves"], shader["mismatches"])
            for shader in profile["shaders"]] == [(NAMES[0], 4, 0), (NAMES[1], 2, 0)]
    assert profile["instructions"][0]["waits_for"][0]["address"] == "0x0"
    assert "No wave runs" not in sqttctl("report", tmp_path).stdout


def test_every_reading_command_takes_a_folder(tmp_path):
    host = make_folder(tmp_path / "run", 9)
    assert events(next(host.glob("*_2_10.att"))) == [(NAMES[1], 1)]
    assert sqttctl_json("check", host)["verdict"] == "complete"
    rows = list(csv.DictReader(sqttctl("waves", host).stdout.splitlines()))
    assert sorted(row["se"] for row in rows) == ["0"] * 3 + ["2"] * 3
    for suffix in "pftrace", "syscap", "html", "csv", "folded":
        sqttctl("export", host, "-o", tmp_path / f"out.{suffix}")
    assert NAMES[0] in (tmp_path / "out.csv").read_text()
    sqttctl("export", host, "--shader", "plain", "-o", tmp_path / "out.elf")
    assert (tmp_path / "out.elf").read_bytes() == next(host.glob("*_7.out")).read_bytes()


def test_diff_compares_two_folders(tmp_path):
    old, new = make_folder(tmp_path / "old", 11), make_folder(tmp_path / "new", 11, wait=400)
    assert sqttctl_json("diff", old, old)["result"] == "pass"
    assert NAMES[0] in sqttctl("diff", old, new, code=4).stdout


@pytest.mark.parametrize("content, words", [(None, "has no file"), (b"\x7fELF junk", "is damaged")])
def test_a_lost_code_object_costs_only_its_kernels(tmp_path, content, words):
    lost = next(make_folder(tmp_path, 9).glob("*_7.out"))
    lost.write_bytes(content) if content else lost.unlink()
    profile = sqttctl_json("isa", tmp_path)
    assert [shader["name"] for shader in profile["shaders"]] == NAMES[:1]
    assert profile["totals"]["waves"] == 6
    assert any("code object 7" in note and words in note for note in profile["notes"])


def test_an_address_that_is_used_again_names_no_kernel(tmp_path):
    make_folder(tmp_path, 9, [(1, 1)], addresses={1: LOAD_ADDRESS})
    host = make_folder(tmp_path, 9, [(2, 7)], addresses={7: LOAD_ADDRESS})
    report = sqttctl_json("report", tmp_path)
    assert [event["name"] for event in report["events"]] == ["dispatch"] * 2
    assert "shares its address" in " ".join(report["notes"])
    assert events(*host.glob("*_2.att")) == [(NAMES[1], 2)]


@pytest.mark.parametrize("level", [9, 11])
def test_a_damaged_dispatch_lowers_the_verdict(tmp_path, level):
    first = next(make_folder(tmp_path, level).glob("*_0_9.att"))
    for content, cause in (b"", "damaged"), (stream(level, 0, 1, ends=False), "ends-early"):
        first.write_bytes(content)
        profile = sqttctl_json("isa", tmp_path, code=3)
        assert causes(profile) == {cause}
        assert profile["shaders"][1]["waves"] == 2


def test_of_two_processes_the_larger_is_read(tmp_path):
    make_folder(tmp_path, 9, [(1, 7)], prefix="43")
    make_folder(tmp_path, 9)
    report = sqttctl_json("report", tmp_path)
    assert len(report["events"]) == 3 and "my_run_42_777_*.att" in " ".join(report["notes"])


def test_streams_of_other_names_are_told_apart_by_content(shared):
    folder = shared / "data/captures/gfx1100/gemm_run0"
    assert sqttctl_json("isa", folder / "se0.sqtt", folder / "se1.sqtt")["totals"] == \
        sqttctl_json("isa", folder / "capture.rgp")["totals"]
    assert "no raw stream" in sqttctl("isa", folder / "se0.sqtt", folder / "capture.rgp",
                                      code=2).stderr
