# SPDX-License-Identifier: MIT
"""A capture is one file: its result goes wherever it does, and no cut passes for a whole one."""

import json
import os
import random
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

import containers
from helpers import causes, sqttctl, sqttctl_json
from made_up import BYTES, MadeUpCapture
from simulator import Simulator

OLD_CAPTURE = Path(__file__).parent / "releases/0.1.0/capture.rgp"
FAULT = {"cause": "overflow", "where": "engine 0", "message": "It filled.", "remedy": "More."}
KINDS = {"attach": [], "all": ["--all"], "counters": ["--all", "--counters-only"],
         "raw": ["--raw"]}


def made_up(path, **result):
    capture = MadeUpCapture()
    capture.dispatch(100, 900, 0x10000)
    capture.counter(b"Fetch size", BYTES, 100, [64] * 10)
    return capture.save(path, target={"pid": 7, "name": "game"}, **result)


@pytest.fixture
def old(tmp_path):
    """An overflowed capture as 0.1.0 saved it, in two files."""
    return made_up(tmp_path / "old.rgp", verdict="truncated", faults=[FAULT])


@pytest.fixture
def alone(old, tmp_path):
    """The same as one file."""
    sqttctl("annotate", old, "-o", tmp_path / "new.rgp", code=3)
    return Path(shutil.copy(tmp_path / "new.rgp", tmp_path / "alone.rgp"))


@pytest.fixture(scope="module")
def sim():
    with Simulator("--chip", "navi21") as simulator:
        yield simulator


def beside(path):
    return path.with_name(path.name + ".json")


def judged(*arguments, **options):
    found = sqttctl_json("check", *arguments, code=3, **options)
    return found["verdict"], causes(found), (found["target"] or {}).get("name")


def piped(path):
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
        return judged("-", stdin=cat.stdout)


def assert_no_cut_passes(data, path, inside=0):
    """Cuts between all chunks, and at some seeded offsets inside them."""
    between = [chunk.offset for chunk in containers.chunks(data)][1:]
    generator = random.Random(len(between))
    for size in between + [generator.randrange(len(data)) for _ in range(inside)]:
        path.write_bytes(data[:size])
        done = sqttctl("check", "--json", path, code=None)
        assert done.returncode == 3 or (done.returncode == 1 and size < between[0]), size
        if size > between[-3]:
            assert json.loads(done.stdout)["verdict"] == "truncated", size
            sqttctl("waves", path, code=3)


def test_a_copy_a_pipe_and_a_link_know_what_was_lost(alone, tmp_path):
    (tmp_path / "link").symlink_to(alone)
    assert judged(alone) == piped(alone) == judged(tmp_path / "link") == \
        ("truncated", {"overflow"}, "game")


def test_the_result_inside_outranks_one_beside(alone):
    beside(alone).write_text(json.dumps({"verdict": "complete", "target": {"name": "other"}}))
    assert judged(alone) == ("truncated", {"overflow"}, "game")


def test_a_damaged_result_is_not_complete(alone):
    alone.write_bytes(alone.read_bytes().replace(b'"verdict":', b'"verdict";'))
    assert judged(alone) == ("lossy", {"damaged"}, None)


def test_an_old_result_is_found_through_a_link_or_a_redirection(old, tmp_path):
    (tmp_path / "link").symlink_to(old)
    with old.open("rb") as file:
        assert judged(tmp_path / "link") == judged("-", stdin=file) == \
            ("truncated", {"overflow"}, "game")


def test_no_cut_passes(tmp_path):
    sqttctl("annotate", made_up(tmp_path / "old.rgp"), "-o", tmp_path / "x.rgp")
    data = (tmp_path / "x.rgp").read_bytes()
    assert_no_cut_passes(data, tmp_path / "alone.rgp", inside=20)
    assert_no_cut_passes(data, tmp_path / "x.rgp")
    assert judged(tmp_path / "x.rgp") == ("truncated", {"damaged"}, "game")


def test_no_cut_of_an_old_capture_passes_beside_its_result(tmp_path):
    shutil.copy(beside(OLD_CAPTURE), tmp_path)
    assert_no_cut_passes(OLD_CAPTURE.read_bytes(), tmp_path / "capture.rgp")


def test_the_result_of_an_earlier_capture_does_not_fault_a_whole_one(tmp_path):
    path = made_up(tmp_path / "capture.rgp")
    shutil.copy(beside(OLD_CAPTURE), tmp_path)
    result = json.loads(beside(path).read_text())
    result["gpu"]["device_id"] = 0x744c
    beside(path).write_text(json.dumps(result))
    assert "describes a file of" in sqttctl_json("check", path)["notes"][0]


def test_plain_gives_the_file_without_its_result(old, alone, tmp_path):
    plain = tmp_path / "plain.rgp"
    sqttctl("annotate", "--plain", alone, "-o", plain, code=3)
    assert plain.read_bytes() == old.read_bytes()
    assert judged(plain) == ("truncated", {"overflow"}, "game")


def test_the_result_changes_nothing_that_another_reader_uses(old, alone):
    data = alone.read_bytes()
    *common, last = containers.chunks(data)
    assert common == containers.chunks(old.read_bytes()) and last.type == containers.RESULT
    assert struct.unpack_from("<2x2s8xI", data, 56) == (b"sq", len(data))
    assert containers.result(data)["bytes"] == len(data)


def test_an_rdf_file_carries_a_result_too(shared, tmp_path):
    classic = (shared / "data/captures/gfx1100/radv_cmp_chain/capture.rgp").read_bytes()
    old, new, plain = tmp_path / "old.rgp", tmp_path / "new.rgp", tmp_path / "plain.rgp"
    old.write_bytes(containers.pack_rdf(containers.to_rdf(classic)))
    beside(old).write_text(json.dumps({"verdict": "truncated", "faults": [FAULT]}))
    sqttctl("annotate", old, "-o", new, code=3)
    assert json.loads(beside(new).read_text())["bytes"] == new.stat().st_size
    assert piped(new) == ("truncated", {"overflow"}, None)
    sqttctl("annotate", "--plain", new, "-o", plain, code=3)
    assert plain.read_bytes() == old.read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_capture_holds_its_result(sim, kind, tmp_path):
    path = tmp_path / "x.rgp"
    sim.sqttctl("capture", "--duration", "20ms", *KINDS[kind], "-o", path)
    data = path.read_bytes()
    result = containers.result(data)
    assert result == json.loads(beside(path).read_text()) and result["bytes"] == len(data)
    assert result["jobs"]["list"] and result["settings"]["duration_ns"] == 20_000_000

    report = sqttctl("report", "--json", path).stdout
    beside(path).unlink()
    assert sqttctl("report", "--json", path).stdout == report
    assert_no_cut_passes(data, path, inside=5)


@pytest.mark.slow
@pytest.mark.parametrize("raw", [[], ["--raw"]], ids=["marked", "raw"])
def test_an_overflow_shows_with_and_without_the_result(sim, tmp_path, raw):
    path, plain = tmp_path / "x.rgp", tmp_path / "plain.rgp"
    sim.sqttctl("capture", "--buffer-size", "128KiB", "--instructions", *raw, "-o", path, code=3)
    assert piped(path)[:2] == ("truncated", {"overflow"})
    sqttctl("annotate", "--plain", path, "-o", plain, code=3)
    assert piped(plain)[:2] == ("truncated", {"buffer-full"})


@pytest.mark.parametrize("kept", [0, 5000])
def test_a_file_that_shrinks_is_an_error(tmp_path, kept):
    capture = MadeUpCapture(repeats=200)
    for start in range(100, 2100, 100):
        capture.dispatch(start, start + 50, 0x10000, waves=16)
    path = capture.save(tmp_path / "x.rgp")

    # The rows do not fit in the pipe, so the command waits with most of the file still to read.
    with subprocess.Popen(["sqttctl", "waves", path], stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True) as waves:
        waves.stdout.readline()
        os.truncate(path, kept)
        _, errors = waves.communicate()
    assert waves.returncode == 1 and f"{path}: it changed while it was being read" in errors
