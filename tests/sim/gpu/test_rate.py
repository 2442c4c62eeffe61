# SPDX-License-Identifier: MIT
"""Real data rates: how fast buffers fill, what is lost or stalls, and how long a copy takes."""

import pytest

from helpers import run, sqttctl_json
from simulator import Simulator

pytestmark = pytest.mark.usefixtures("in_empty_directory")

LINE = 32


def capture(truth, machine, *options):
    with Simulator(*machine.split(), "--truth", truth.path) as sim:
        return sim.sqttctl_json("capture", "--no-counters", "-o", "x.rgp", *options, code=None)


def busy_us(truth, end_ns):
    """For how long a traced launch ran before `end_ns`."""
    busy, covered = 0, truth.of_last_capture("start")[0]["time_ns"]
    for launch in sorted(truth.of_last_capture("launch"), key=lambda launch: launch["start_ns"]):
        end = min(launch["end_ns"], end_ns)
        if launch["traced"] and end > covered:
            busy += end - max(covered, launch["start_ns"])
            covered = end
    return busy / 1000


@pytest.mark.slow
@pytest.mark.parametrize("chip, options, rate", [
    ("vangogh", ["--instructions"], 300), ("vangogh", [], 100), ("raven", ["--instructions"], 300),
    ("phoenix", ["--instructions"], 300), ("gfx1201", ["--instructions"], 300)])
def test_a_busy_engine_writes_at_the_rate_and_loses_nothing(truth, chip, options, rate):
    result = capture(truth, f"--chip {chip} --rate 300", "--duration", "20ms", *options)
    streams = truth.of_last_capture("stream")
    assert result["verdict"] == "complete"
    assert [(engine["bytes"], engine["waves"]) for engine in result["engines"]] == [
        (stream["bytes"], stream["waves"]) for stream in streams]
    for stream in streams:
        assert stream["bytes"] / busy_us(truth, stream["end_ns"]) == pytest.approx(rate, rel=0.15)
    if options and chip != "raven":
        rows = sqttctl_json("isa", "x.rgp")["instructions"]
        assert sum(row["hits"] for row in rows if row["text"] != "s_endpgm") == sum(
            stream["instructions"] for stream in streams)


def test_a_buffer_fills_in_time(truth):
    result = capture(truth, "--chip vangogh --rate 1900", "--instructions", "--duration", "300ms",
                     "--buffer-size", "4MiB")
    (stream,), (engine,) = truth.of_last_capture("stream"), result["engines"]
    assert stream["full"] and stream["bytes"] == (4 << 20) - LINE
    assert result["verdict"] == "truncated" and engine["waves"] == stream["waves"] > 0
    assert busy_us(truth, stream["end_ns"]) == pytest.approx((4 << 20) / 1900, rel=0.15)


@pytest.mark.slow
def test_every_engine_loses_a_burst_now_and_then(truth):
    result = capture(truth, "--chip navi21 --fault lost-bursts", "--duration", "100ms")
    losses = truth.of_last_capture("loss")
    assert result["verdict"] == "lossy"
    assert {loss["engine"] for loss in losses} == {engine["se"] for engine in result["engines"]}
    starts = [loss["start_ns"] for loss in losses if loss["engine"] == losses[0]["engine"]]
    assert all(later - earlier > 15e6 for earlier, later in zip(starts, starts[1:]))


@pytest.mark.slow
def test_nothing_is_written_while_tokens_are_lost(truth):
    capture(truth, "--chip vangogh --rate 300 --fault lost-bursts", "--duration", "50ms")
    (stream,), losses = truth.of_last_capture("stream"), truth.of_last_capture("loss")
    lost_us = sum(busy_us(truth, loss["end_ns"]) - busy_us(truth, loss["start_ns"])
                  for loss in losses)
    missing_us = busy_us(truth, stream["end_ns"]) - stream["bytes"] / 100
    assert missing_us > lost_us / 2 > 0


@pytest.mark.slow
def test_a_copy_takes_its_time_on_a_slow_link(truth):
    capture(truth, "--chip navi21 --link-speed 200", "--duration", "20ms", "--buffer-size", "1MiB")
    copies = truth["copy"]
    assert copies
    for copy in copies:
        assert copy["end_ns"] - copy["start_ns"] >= copy["bytes"] * 5 - 1000


def test_a_replay_has_no_rate():
    done = run("sqttd-sim", "--rate", 100, "--replay", "x.rgp", "--", "true", code=2)
    assert "--replay writes its streams as they are" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("chip, causes", [("raven", {"trace"}), ("vangogh", {"trace", "power"})])
def test_stalls_and_restored_waves_are_in_the_truth(truth, chip, causes):
    capture(truth, f"--chip {chip} --fault stalls --fault preemption", "--duration", "30ms")
    (stream,), stalls = truth.of_last_capture("stream"), truth.of_last_capture("stall")
    assert {stall["cause"] for stall in stalls} == causes
    assert all(stall["end_ns"] - stall["start_ns"] == pytest.approx(100e3, abs=2)
               for stall in stalls)
    assert 0 < stream["restored"] < stream["waves"] / 10
