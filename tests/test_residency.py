# SPDX-License-Identifier: MIT
"""Waves and stalls at the edges of what a trace knows: its start, lost packets and preemption."""

import csv
import io
import random

import pytest

from helpers import sqttctl, sqttctl_json
from made_up import MadeUpCapture
from programs import Trace
from simulator import Simulator

LEVELS = [9, 10, 11, 12]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "x.rgp"


def waves(path, *keys, code=0):
    rows = csv.DictReader(io.StringIO(sqttctl("waves", path, code=code).stdout))
    return [tuple(int(row[key]) if row[key] else None for key in keys) for row in rows]


def spans(items):
    return [(item["start_ns"], item["start_ns"] + item["duration_ns"]) for item in items]


@pytest.mark.parametrize("level", LEVELS)
def test_waves_from_before_the_trace_are_resident_from_its_start(path, level):
    trace = Trace(level).dispatch().start(2).wait(100).end(0).wait(200).end(1).end(2)
    report = sqttctl_json("report", trace.save(path))
    assert waves(path, "slot", "start", "end", "event") == [
        (0, None, 200, None), (1, None, 400, None), (2, 100, 400, 0)]
    assert (report["waves"], report["activity"]["busy_ns"]) == (3, 400)
    assert report["activity"]["resident_waves"] == pytest.approx(900 / 400, rel=0.01)


def test_an_end_in_a_slot_that_was_vacated_is_no_wave(path):
    Trace(11).start().wait(100).end().wait(100).end().save(path)
    assert waves(path, "start", "end") == [(100, 200)]


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("slot", [0, 3])
def test_a_restored_wave_goes_back_to_its_event(path, level, slot):
    save, restore = (65, 65) if level == 9 else (66, 68)
    trace = Trace(level).dispatch().start().wait(100).start(count=save).wait(20).end()
    trace.wait(80).dispatch().start(1).wait(40).end(1)
    trace.wait(60).start(slot, count=restore).wait(200).end(slot)
    report = sqttctl_json("report", trace.save(path))
    assert waves(path, "start", "end", "event", "restored") == [
        (100, 220, 0, 0), (300, 340, 1, 0), (400, 600, 0, 1)]
    assert (report["waves"], report["activity"]["busy_ns"]) == (2, 360)
    assert [(event["waves"], event["duration_ns"]) for event in report["events"]] == [
        (1, 500), (1, 40)]


def test_a_wave_that_was_saved_before_the_trace_counts(path):
    Trace(11).start(count=68).wait(100).end().save(path)
    assert sqttctl_json("check", path)["waves"] == 1


@pytest.mark.parametrize("level", LEVELS)
def test_what_lost_packets_leave_true(path, level):
    """The first dispatch is whole, the second loses a wave's end, and the last is whole again."""
    trace = Trace(level).dispatch().start().wait(100).end()
    trace.wait(100).dispatch().start(1).start(2).wait(100).start(3)
    trace.wait(100).lose_packets().wait(100).end(2).end(3).wait(100).end(4)
    for _ in range(2):
        trace.wait(100).dispatch().start().wait(100).end()
    report = sqttctl_json("report", trace.save(path), code=3)
    assert spans(report["unknown"]) == [(400, 600)]
    assert [(event["duration_ns"], event["lossy"]) for event in report["events"]] == [
        (100, False), (300, True), (100, True), (100, False)]
    assert (report["activity"]["idle_ns"], report["activity"]["busy_ns"]) == (300, 500)
    assert sorted(waves(path, "slot", "start", "end", code=3))[3:] == [
        (1, 300, None), (2, 300, 600), (3, 400, 600), (4, None, 700)]


def test_a_launch_is_doubted_until_its_program_is_set_anew(path):
    trace = Trace(11).dispatch().lose_packets().wait(100)
    for _ in range(2):
        trace.put(64, 0x71 | 1 << 16 | 2 << 18 | 1 << 20)
        trace.wait(10).start().wait(100).end().wait(10)
    report = sqttctl_json("report", trace.dispatch().start().wait(100).end().save(path), code=3)
    assert [event["lossy"] for event in report["events"][1:]] == [True, True, False]


@pytest.mark.parametrize("seed", range(4))
def test_occupancy_is_that_of_the_listed_waves(path, seed):
    rng, trace, resident = random.Random(seed), Trace(11).dispatch(), set(range(0, 32, 3))
    for _ in range(3000):
        slot = rng.randrange(32)
        trace.wait(rng.randrange(40)).end(slot) if slot in resident else trace.start(slot)
        resident ^= {slot}
    for slot in resident:
        trace.end(slot)
    activity = sqttctl_json("report", trace.save(path))["activity"]
    lifetimes = sum(end - (start or 0) for start, end in waves(path, "start", "end"))
    assert activity["resident_waves"] * activity["duration_ns"] == pytest.approx(lifetimes, 1e-3)


def mark(trace, cause, begins):
    if trace.level == 9:
        trace.put(16, (5 - begins) << 13)
    else:
        trace.put(24, 0x51 | 1 << {"trace": 21, "power": 23}[cause] - begins)
    return trace


@pytest.mark.parametrize("level", LEVELS)
def test_stalls_may_begin_before_the_trace_and_outlast_it(path, level):
    trace = Trace(level).dispatch().start().inst("scalar")
    for begins in (False, True, False, False, True):
        mark(trace.wait(100), "trace", begins)
    report = sqttctl_json("report", trace.wait(100).end().save(path))
    assert spans(report["stalls"])[1:] == [(300, 400), (600, 700)]
    assert report["events"][0]["stalled_ns"] == report["activity"]["trace_stall_ns"] == 300
    assert sqttctl_json("isa", path)["stalled_ns"] == 400
    assert "held waves back" in sqttctl("isa", path).stdout


def test_a_time_with_two_causes_counts_once(path):
    trace = Trace(11).dispatch().start()
    for cause, begins in [("power", True), ("trace", True), ("trace", False), ("power", False)]:
        mark(trace.wait(100), cause, begins)
    report = sqttctl_json("report", trace.wait(100).end().save(path))
    assert [(stall["cause"], stall["duration_ns"]) for stall in report["stalls"]] == [
        ("power", 100), ("trace", 100), ("power", 100)]
    assert report["events"][0]["stalled_ns"] == 300


def test_traces_that_follow_one_another_share_no_wave(path):
    made_up = MadeUpCapture()
    made_up.dispatch(100, None, 0x1000, waves=1)
    made_up.tokens += [(200, 64, 0x11 | 3 << 7), (300, 20, 0x15)]
    assert waves(made_up.save(path), "start", "end") == [(100, None), (None, 300)]


@pytest.mark.parametrize("name, count, busy", [
    ("inflight", 33, 950_031), ("inflight_only", 32, 900_031), ("cwsr", 1, 609_900),
    ("cwsr9", 1, 609_900)])
def test_the_reference_streams(shared, name, count, busy):
    path = shared / f"data/faults/streams/{name}.sqtt"
    report = sqttctl_json("report", path)
    assert (report["waves"], report["activity"]["busy_cycles"]) == (count, busy)
    if count == 1:
        assert sum(end - start for start, end in waves(path, "start", "end")) == busy
    else:
        assert report["activity"]["resident_waves"] > 28


def test_the_reference_stall(shared):
    path = shared / "data/faults/streams/stall.sqtt"
    activity = sqttctl_json("report", path)["activity"]
    assert activity["trace_stall_cycles"] / activity["busy_cycles"] == pytest.approx(0.9, abs=0.01)
    assert "by the trace itself" in sqttctl("report", path).stdout


@pytest.mark.slow
@pytest.mark.parametrize("chip", ["raven", "vangogh", "phoenix", "gfx1201"])
def test_against_what_the_simulated_gpu_did(path, truth, chip):
    with Simulator("--chip", chip, "--fault", "stalls", "--fault", "preemption", "--workload",
                   "--scene queues", "--truth", truth.path) as sim:
        result = sim.sqttctl_json("capture", "--no-counters", "--instructions", "--duration",
                                  "30ms", "-o", path)
    streams, report = truth.of_last_capture("stream"), sqttctl_json("report", path)

    def total(key):
        return sum(stream[key] for stream in streams)

    assert result["waves"] == report["waves"] == total("waves") + total("in_flight")
    assert sum(restored for (restored,) in waves(path, "restored")) == total("restored") > 0
    stalls = truth.of_last_capture("stall")
    assert {stall["cause"] for stall in report["stalls"]} == {stall["cause"] for stall in stalls}
    assert all(stall["duration_ns"] < 250e3 for stall in report["stalls"])


@pytest.mark.slow
def test_every_lost_token_lies_in_an_unknown_span(path, truth):
    with Simulator("--chip", "phoenix", "--rate", 100, "--fault", "lost-bursts", "--truth",
                   truth.path) as sim:
        sim.sqttctl("capture", "--no-counters", "--duration", "30ms", "-o", path, code=3)
    report = sqttctl_json("report", path, code=3)
    offset, losses = report["clock"]["monotonic_offset_ns"], truth.of_last_capture("loss")
    # A busy host delays the call that relates the two clocks, which moves all spans alike.
    error = min((losses[0]["end_ns"] - offset - end for _, end in spans(report["unknown"])),
                key=abs)
    assert abs(error) < 1e6
    offset += error
    for loss in losses:
        assert any(start - 20e3 < loss["start_ns"] - offset and loss["end_ns"] - offset < end + 20e3
                   for start, end in spans(report["unknown"]))
    assert 0 < sum(event["lossy"] for event in report["events"]) < len(report["events"])
