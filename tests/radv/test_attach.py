# SPDX-License-Identifier: MIT
"""Attaching to real, unmodified RADV."""

import itertools
import json
import math
import struct
import subprocess
from pathlib import Path

import pytest

import containers
import radv
from helpers import sqttctl, sqttctl_json
from simulator import Simulator

pytestmark = pytest.mark.slow

CODE_OBJECTS = 9
S_CODE_END = struct.pack("<I", 0xbf9f0000)

# Debian 12's RADV is older than the later chips.
CHIPS = [("22.3.6", "navi21"), ("22.3.6", "vega10"), ("22.3.6", "navi10"), ("22.3.6", "vangogh"),
         ("25.0.7", "navi31"), ("25.0.7", "strix1"), ("25.0.7", "gfx1201")]


def dispatches(report, queue=None):
    return [event["num_groups"] for event in report["events"]
            if event["kind"] == "dispatch" and queue in (None, event["queue"])]


@pytest.mark.parametrize("version, chip", CHIPS)
def test_the_file_has_the_targets_waves_and_no_others(version, chip, truth, capture_jobs):
    with Simulator("--chip", chip, "--workloads", 0, "--truth", truth.path) as sim:
        target = radv.start(sim, version, "--groups", 600)
        other = radv.start(sim, version, "--groups", 700)
        objects = sim.objects(target.pid)
        path = capture_jobs(sim, target.pid, 12, "--no-counters")
        sim.wait_submitting(target.pid)
        assert target.poll() is None and sim.objects(target.pid) == objects

    launches = truth["launch"]
    own = [launch for launch in launches if launch["client"] == target.pid and launch["traced"]]
    assert any(launch["client"] == other.pid for launch in launches)
    report = sqttctl_json("report", path)
    assert report["waves"] == sum(launch["waves"] for launch in own)
    assert report["unmatched_waves"] == 0
    assert dispatches(report) == [launch["groups"] for launch in own if "groups" in launch]
    assert {groups[0] for groups in dispatches(report)} == {600, 601}
    assert sum(event["kind"] == "draw" for event in report["events"]) == len(dispatches(report)) / 2


def test_gfx8_runs_on_after_a_capture(truth, capture_jobs):
    with Simulator("--chip", "polaris10", "--workloads", 0, "--truth", truth.path) as sim:
        target = radv.start(sim, "22.3.6")
        path = capture_jobs(sim, target.pid, 4)
        sim.wait_submitting(target.pid)
    assert sqttctl_json("check", path)["waves"] is None
    assert [len(stream) for stream in containers.streams(path.read_bytes())] == \
        [stream["bytes"] for stream in truth["stream"]]


def functions(elf):
    """The code of each function in an ELF file, without the padding at its end."""
    table, size, count = struct.unpack_from("<Q10xHH", elf, 40)
    sections = [struct.unpack_from("<4xI8xQQQ", elf, table + size * i) for i in range(count)]
    _, _, symbols, length = next(section for section in sections if section[0] == 2)
    for info, index, value, size in struct.iter_unpack("<4xBxHQQ", elf[symbols:symbols + length]):
        if info & 15 == 2:
            _, address, offset, _ = sections[index]
            code = elf[offset + value - address:][:size]
            while code.endswith(S_CODE_END):
                code = code[:-4]
            yield code


def shader_code(path):
    chunk = containers.first(path.read_bytes(), CODE_OBJECTS)
    return {code for elf in containers.code_objects(chunk.body) for code in functions(elf)}


CODE_CASES = [("22.3.6", "navi21", "6.12"), ("22.3.6", "navi21", "6.18"),
              ("22.3.6", "vega10", "6.1"), ("22.3.6", "navi10", "6.12"),
              ("25.0.7", "navi31", "7.0")]


@pytest.mark.parametrize("version, chip, kernel", CODE_CASES)
def test_recovered_code_is_that_of_radvs_own_capture(version, chip, kernel, truth, capture_jobs,
                                                     tmp_path):
    own = tmp_path / "own.rgp"
    with Simulator("--chip", chip, "--kernel", kernel, "--workloads", 0,
                   "--truth", truth.path) as sim:
        target = radv.start(sim, version)
        attached = capture_jobs(sim, target.pid, 4, "--instructions", "--no-counters")
        logged = sum(stream["instructions"] for stream in truth["stream"])
        target.terminate()
        target.wait()
        sim.sqttctl("run", "--frame", 2, "--no-counters", "-o", own, "--", radv.app(), "--present",
                    "--frames", 6, env=radv.environment(version))

    # RADV 22.3 also saves its internal shaders, which did not run.
    assert len(shader_code(attached)) == 4
    assert shader_code(attached) <= shader_code(own)

    listing = sqttctl_json("isa", attached)
    assert listing["totals"]["mismatches"] == 0
    # s_endpgm leaves no token.
    ends = sum(row["hits"] for row in listing["instructions"] if row["text"] == "s_endpgm")
    assert listing["totals"]["hits"] - ends == logged > 0
    # The loop of gather.comp runs eight times, less the pass that leaves it.
    inner, = [row for row in listing["instructions"] if "v_rsq_f32" in row["text"]]
    assert inner["hits"] == 7 * listing["shaders"][inner["shader"]]["waves"]


def test_code_is_read_without_holding_up_the_target(tmp_path):
    with Simulator("--chip", "navi21", "--kernel", "6.18", "--workloads", 0) as sim:
        target = radv.start(sim, "22.3.6")
        sim.record_calls()
        sim.trap("hold", call="CS")
        client = sim.spawn("sqttctl", "capture", "--json", "--no-counters", "--duration", "500ms",
                           "-o", tmp_path / "x.rgp", stdout=subprocess.PIPE)
        opened = {path.resolve().name for path in Path(f"/proc/{sim.wait_held()}/fd").iterdir()}
        sim.release()
        code = json.loads(client.communicate()[0])["code"]
        assert code["found"] == code["shaders"] == 4 and target.poll() is None
        # Through /proc/PID/mem, the kernel would lock the target's address space for each page.
        assert "anon_inode:[pidfd]" in opened and "mem" not in opened
        borrowed = [call["call"] for call in sim.calls() if call["borrowed"]]
        after_the_trace = borrowed[len(borrowed) - borrowed[::-1].index("CTX"):]
        assert set(after_the_trace) == {"mmap", "close"}


def test_code_that_no_fit_finds_is_found_by_its_address(tmp_path):
    capture = "sqttctl", "capture", "--no-counters", "--duration", "500ms", "-o"
    with Simulator("--chip", "navi21", "--workloads", 0) as sim:
        target = radv.start(sim, "22.3.6")
        objects = sim.objects(target.pid)
        sim.record_calls()
        sim.run(*capture, tmp_path / "x.rgp")
        fitted = shader_code(tmp_path / "x.rgp")

        # Every buffer that the fit would read is unreadable, until the search begins.
        calls = sim.calls()
        stop = max(nth for nth, call in enumerate(calls) if call["call"] == "CS")
        ours, all_maps = (sum(call["call"] == "mmap" for call in some)
                          for some in (calls[:stop], calls))
        for nth in range(ours, all_maps):
            sim.trap("fail", nth + 1, call="mmap")
        sim.trap("hold", call="GEM_OP")
        client = sim.spawn(*capture, tmp_path / "y.rgp")
        sim.wait_held()
        sim.release()
        assert client.wait(60) == 0
        assert sim.objects(target.pid) == objects
    assert shader_code(tmp_path / "y.rgp") == fitted and len(fitted) == 4


def submissions(launches, queue):
    return [launch for launch in launches if launch["traced"] and launch["queue"] == queue]


@pytest.mark.parametrize("version, chip", [("22.3.6", "navi21"), ("22.3.6", "vega10"),
                                           ("25.0.7", "navi31"), ("25.0.7", "gfx1201")])
def test_events_of_two_queues_are_in_order(version, chip, truth, capture_jobs, tmp_path):
    with Simulator("--chip", chip, "--workloads", 0, "--truth", truth.path) as sim:
        target = radv.start(sim, version, "--queues")
        raw = capture_jobs(sim, target.pid, 24, "--raw", "--no-counters")
    annotated = tmp_path / "annotated.rgp"
    sqttctl("annotate", raw, "-o", annotated)
    report = sqttctl_json("report", annotated)

    start = truth["start"][0]["time_ns"]
    for queue, name in ("gfx", "graphics"), ("compute", "compute 1.0"):
        events = [event for event in report["events"] if event["queue"] == name]
        # The window's edges cut through the compute queue's work.
        whole = [launch for launch in submissions(truth["launch"], queue)
                 if launch["start_ns"] > start][2:-4]
        expected = [(launch["waves"], launch["threads"]) for launch in whole]
        seen = [(event["waves"], event["local_size"] and math.prod(event["local_size"]))
                for event in events]
        assert len(expected) >= 12
        assert any(seen[i:i + len(expected)] == expected for i in range(4))
        assert all(a["start_ns"] < b["start_ns"] for a, b in itertools.pairwise(events))
    assert dispatches(report, "graphics") == \
        [launch["groups"] for launch in submissions(truth["launch"], "gfx")]

    buffers = [event["command_buffer"] for event in report["events"]
               if event["queue"] == "graphics"]
    # GFX9's tokens do not tell where a job ends.
    assert chip == "vega10" or buffers[::2] == buffers[1::2] == sorted(set(buffers))

    def waves(path):
        return [line.split(",")[:7] for line in sqttctl("waves", path).stdout.splitlines()]
    assert waves(annotated) == waves(raw)
