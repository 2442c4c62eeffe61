# SPDX-License-Identifier: MIT
"""`sqttctl check`, and what every reading command makes of cut, damaged and foreign files."""

import gzip
import json
import random
import struct

import pytest

import containers
from helpers import sqttctl, sqttctl_json
from made_up import BYTES, MadeUpCapture

READERS = [["check"], ["report"], ["report", "--json"], ["waves"],
           ["export", "--format=csv", "-o", "-"]]


@pytest.fixture
def capture(tmp_path):
    made_up = MadeUpCapture()
    for start in range(100, 2100, 100):
        made_up.push(start, b"pass")
        made_up.dispatch(start, start + 50, 0x10000)
        made_up.barrier(start + 50, start + 60)
        made_up.pop(start + 60)
    made_up.counter(b"Fetch size", BYTES, 100, [64] * 20)
    return made_up.save(tmp_path / "x.rgp")


def chunk_of_the_stream(capture):
    return max(sqttctl_json("check", capture)["chunks"], key=lambda chunk: chunk["bytes"])


def test_a_whole_capture(capture):
    text = sqttctl("check", "--chunks", capture).stdout
    assert "Verdict    complete" in text and "80 waves, 20 events" in text
    assert "Warning" not in text and chunk_of_the_stream(capture)["name"] in text
    found = sqttctl_json("check", capture)
    assert (found["waves"], found["faults"], found["problems"]) == (80, [], [])
    assert sum(chunk["bytes"] for chunk in found["chunks"]) + 56 == capture.stat().st_size


def test_content_decides_and_not_the_name(capture, tmp_path):
    expected = sqttctl("report", "--json", capture).stdout
    renamed = capture.rename(tmp_path / "trace.txt")
    assert sqttctl("report", "--json", renamed).stdout == expected
    with renamed.open("rb") as file:
        assert sqttctl("report", "--json", "-", stdin=file).stdout == expected


def test_a_capture_without_events_gets_a_warning(tmp_path):
    made_up = MadeUpCapture()
    made_up.waves(100, 200, 4)
    assert "No events are marked" in sqttctl("check", made_up.save(tmp_path / "x.rgp")).stdout


def test_a_capture_without_waves_is_empty(tmp_path):
    path = MadeUpCapture().save(tmp_path / "x.rgp")
    assert sqttctl_json("check", path, code=3)["verdict"] == "empty"


def test_a_cut_file_gives_what_is_there_and_says_where_it_stops(capture):
    chunk = chunk_of_the_stream(capture)
    whole = sqttctl("waves", capture).stdout.splitlines()
    capture.write_bytes(capture.read_bytes()[:chunk["offset"] + chunk["bytes"] // 2])

    found = sqttctl_json("check", capture, code=3)
    assert found["verdict"] == "truncated" and 30 <= found["waves"] <= 44
    assert [(problem["chunk"], problem["offset"]) for problem in found["problems"]] == [
        (chunk["name"], chunk["offset"])]
    for command in READERS:
        done = sqttctl(*command, capture, code=3)
        assert chunk["name"] in done.stdout + done.stderr
        assert str(chunk["offset"]) in done.stdout + done.stderr
    assert sqttctl("waves", capture, code=3).stdout.splitlines()[:30] == whole[:30]


def test_a_wrong_chunk_size_is_named(capture):
    last = sqttctl_json("check", capture)["chunks"][-1]
    data = bytearray(capture.read_bytes())
    struct.pack_into("<i", data, last["offset"] + 8, -5)
    capture.write_bytes(data)
    found = sqttctl_json("check", capture, code=3)
    assert found["waves"] == 80 and found["problems"][0]["offset"] == last["offset"]


def test_no_cut_inside_a_chunk_passes(capture):
    data = capture.read_bytes()
    for chunk in sqttctl_json("check", capture)["chunks"]:
        for kept in (1, 15, 17, chunk["bytes"] - 1):
            capture.write_bytes(data[:chunk["offset"] + kept])
            assert sqttctl("check", capture, code=None).returncode in (1, 3), (chunk, kept)


@pytest.mark.slow
def test_damage_never_breaks_a_reader(capture, shared):
    real = shared / "data/captures/gfx1100/radv_exp_chain/capture.rgp"
    generator = random.Random(1)
    for original in (capture.read_bytes(), real.read_bytes()):
        for _ in range(20):
            data = bytearray(original)
            for _ in range(generator.choice([3, 30, 300])):
                data[generator.randrange(56, len(data))] = generator.choice([0, 1, 0x7f, 0xff])
            capture.write_bytes(data)
            for command in READERS:
                done = sqttctl(*command, capture, code=None)
                assert done.returncode in (0, 1, 3), done.stderr
                if "--json" in command and done.returncode != 1:
                    json.loads(done.stdout)


@pytest.mark.parametrize("content, guess", [
    (b"", "empty"),
    (gzip.compress(b"B00P" * 100, mtime=0), "gzip"),
    (b"\x89PNG\r\n\x1a\n" + bytes(100), "PNG"),
    (b"\x7fELF\x02\x01\x01" + bytes(100), "ELF"),
    (b"Dear reader,\nthis is no capture.\n" * 10, "text"),
])
def test_a_foreign_file_gets_one_line(tmp_path, content, guess):
    path = tmp_path / "x.rgp"
    path.write_bytes(content)
    for command in READERS:
        done = sqttctl(*command, path, code=1)
        line, = done.stderr.splitlines()
        assert ("--json" in command or not done.stdout) and guess in line.split("x.rgp: ")[1]


def test_what_cannot_be_opened(tmp_path):
    assert "No such file" in sqttctl("check", tmp_path / "none.rgp", code=1).stderr
    assert "directory" in sqttctl("check", tmp_path, code=1).stderr
    assert "a file is needed" in sqttctl("check", code=2).stderr


def test_a_job_trace_is_no_capture(shared):
    for verb in ("check", "waves"):
        assert "kernel job trace" in sqttctl(verb, shared / "data/jobs/one-job-6.17.rendered.txt",
                                             code=1).stderr


@pytest.mark.slow
def test_every_file_of_radv_is_sound(shared):
    paths = sorted(shared.glob("data/radv/*/*/capture.rgp"))
    assert len(paths) > 20
    for path in paths:
        found = sqttctl_json("check", path, code=None)
        assert found["problems"] == [] and found["gpu"]["name"] and found["engines"], path


def test_a_stream_of_zeros_is_empty(capture):
    data = capture.read_bytes()
    for stream in containers.streams(data):
        data = data.replace(stream, bytes(len(stream)))
    capture.write_bytes(data)
    result = sqttctl_json("check", capture, code=3)
    assert result["verdict"] == "empty"
    assert "no trace data" in result["faults"][0]["message"]
