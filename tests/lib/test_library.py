# SPDX-License-Identifier: MIT
"""libsqttd, in the sample workload on the simulator."""

import errno
import json
import os
import signal
from collections import Counter
from pathlib import Path

import pytest

from engine import WAIT, Engine
from helpers import sqttctl, sqttctl_json
from simulator import Simulator, wait_for
from watches import Watch

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("in_empty_directory")]

CHIP = "--chip", "vangogh", "--workloads", 0, "--grace-period", 15
# Long enough for a busy test machine.
OPTIONS = "duration=20s counters=no buffer_size=64MiB"


@pytest.fixture
def program(build):
    return build / "tests/lib/engine"


@pytest.fixture
def sim():
    with Simulator(*CHIP) as started:
        yield started


@pytest.fixture
def engine(sim, program):
    return Engine(sim, program)


def whole_numbers(report):
    return [frame["number"] for frame in report["frames"] if frame["whole"]]


def test_one_arming_serves_many_captures_of_exactly_the_frames_between_the_calls(sim, engine):
    before = sim.objects(engine.pid)
    engine.do("arm", WAIT, OPTIONS)
    assert sim.gpu()["power_level"] == "profile_peak" and not sim.gpu()["tracing"]
    assert engine.call("arm").result == -errno.EALREADY

    for name in "a.rgp", "b.rgp":
        first, end = engine.do("begin", WAIT, name), engine.do("end")
        report = sqttctl_json("report", name)
        assert report["frame_summary"]["evidence"] == "marks"
        assert [number for number in whole_numbers(report) if number >= first] == \
            list(range(first, end))
        assert not any(frame["disturbed"] for frame in report["frames"]
                       if frame["number"] in range(first, end))
        assert "record" in {span["name"] for span in report["spans"]}

    engine.do("disarm")
    assert sim.gpu()["power_level"] == "auto" and sim.objects(engine.pid) == before


def test_without_arming_a_capture_leaves_nothing_behind(sim, engine):
    engine.do("begin", WAIT, "x.rgp")
    assert engine.call("end").result >= 0
    assert sim.gpu()["power_level"] == "auto"
    assert sqttctl_json("report", "x.rgp", code=None)["waves"] > 0


def test_frames_go_on_while_the_service_does_not_answer(sim, engine):
    sim.kill(sim.daemon_pid, signal.SIGSTOP)
    frames = [engine.do("arm", 0, OPTIONS), engine.do("begin", 0, "x.rgp"), engine.do("fire", 0)]
    assert frames == sorted(set(frames))
    assert engine.call("result", 0).result == -errno.EINPROGRESS
    sim.kill(sim.daemon_pid, signal.SIGCONT)
    assert engine.call("result")[1:] == (0, "tracing")
    engine.do("end", 0)
    assert engine.call("result")[1:] == (0, "complete")


def test_a_program_that_exits_at_once_still_gets_its_file(sim, engine):
    engine.do("arm", WAIT, OPTIONS)
    engine.do("begin", WAIT, "x.rgp")
    engine.exit()
    assert sqttctl_json("report", "x.rgp")["waves"] > 0
    wait_for(lambda: sim.gpu()["power_level"] == "auto", "the clocks")


def test_a_window_that_is_never_ended_or_is_ended_too_soon_says_so(sim, engine):
    engine.do("arm", WAIT, "duration=200ms counters=no")
    engine.do("begin", WAIT, "long.rgp")
    wait_for(lambda: engine.call("result").result == 1, "the window to run out")
    assert engine.call("end")[1:] == (1, "truncated")
    assert "ran out" in sqttctl("check", "long.rgp", code=3).stdout

    engine.do("both", 0, "short.rgp")
    assert engine.call("result").result == -errno.ETIME and not Path("short.rgp").exists()


def test_an_arming_that_ran_out_is_made_again(program, tmp_path):
    (tmp_path / "conf").write_text("[limits]\narmed_duration = 3s\n")
    with Simulator(*CHIP, "--config", tmp_path / "conf") as sim:
        engine = Engine(sim, program)
        engine.do("arm", WAIT, OPTIONS)
        wait_for(lambda: sim.gpu()["power_level"] == "auto", "the limit")
        wait_for(lambda: engine.call("arm", WAIT, OPTIONS).result == 0, "a new arming")
        assert sim.gpu()["power_level"] == "profile_peak"


def test_wrong_calls_are_named_and_lose_nothing(engine):
    assert engine.call("arm", WAIT, "durations=1s")[1:] == \
        (-errno.EINVAL, "unknown option 'durations'")
    assert engine.call("arm", WAIT, "pid=1").result == -errno.EINVAL
    assert "unit" in engine.call("arm", WAIT, "duration=5").message
    assert "nonesuch" in engine.call("arm", WAIT, "counters=nonesuch").message
    assert engine.call("arm", 2).result == -errno.EINVAL

    Path("x.rgp").write_text("older")
    assert engine.call("begin", WAIT, "x.rgp").result == -errno.EEXIST
    assert engine.call("end").result == -errno.EEXIST
    assert Path("x.rgp").read_text() == "older"


@pytest.mark.parametrize("env, words", [({}, "not installed"),
                                        ({"DBUS_SYSTEM_BUS_ADDRESS": "unix:path=none"},
                                         "system bus")])
def test_without_a_service_it_does_nothing_and_says_why(program, env, words):
    with Simulator(*CHIP, "--no-daemon") as sim:
        engine = Engine(sim, program, env=env)
        for call in ("arm",), ("begin", WAIT, "x.rgp"), ("end",), ("fire",):
            answer = engine.call(*call)
            assert answer.result < 0 and words in answer.message
        engine.do("disarm")
        engine.exit()
    assert os.listdir() == []


def test_a_service_that_dies_ends_the_capture(sim, engine):
    engine.do("arm", WAIT, OPTIONS)
    engine.do("begin", WAIT, "x.rgp")
    sim.kill(sim.daemon_pid)
    wait_for(lambda: engine.call("result").result == -errno.ECONNRESET, "the library to notice")
    assert os.listdir() == []
    sim.restart("daemon")
    wait_for(lambda: engine.call("arm").result == 0, "a new arming")


def test_threads_mark_at_once_and_a_child_is_apart(engine):
    engine.do("arm", WAIT, OPTIONS)
    engine.do("begin", WAIT, "x.rgp")
    engine.do("threads")
    assert engine.call("fork").result == errno.EALREADY
    engine.do("sleep", 1, "a\x1b[2J\udcff" + "é" * 60)
    engine.do("end")

    spans = [span for span in sqttctl_json("report", "x.rgp")["spans"] if span["name"] != "record"]
    assert spans.pop()["name"].startswith("a")
    assert sorted(Counter((span["tid"], span["name"], span["depth"])
                          for span in spans).values()) == [500] * 8
    assert {(span["name"], span["depth"]) for span in spans} == {("outer", 0), ("inner", 1)}
    assert "\x1b" not in sqttctl("report", "x.rgp").stdout
    assert os.listdir() == ["x.rgp"]

    sqttctl("export", "-o", "x.pftrace", "x.rgp")
    assert Path("x.pftrace").read_bytes().count(b"inner") >= 1


def test_a_program_fires_the_watch_on_it_which_names_its_frame_and_span(sim, engine):
    assert engine.call("fire")[1:] == (0, "no watch is running on this process")
    watch = Watch(sim, "--pid", engine.pid, "--when", "never")
    sim.wait_submitting(engine.pid, 60)
    frame = engine.do("sleep", 1500, "load the level")
    sim.wait_submitting(engine.pid, 12)
    assert engine.call("fire", WAIT, "it stuttered").result == 1

    report = watch.next_report()
    assert report["watch"]["trigger"]["reason"] == "it stuttered"
    assert report["frames"][report["hitch"]["frame"]]["number"] == frame - 1
    assert (report["hitch"]["span"], report["hitch"]["thread_state"]) == \
        ("load the level", "asleep")


def test_an_ordinary_capture_has_the_marks(sim, engine):
    result = json.loads(sim.sqttctl("capture", "--json", "--frames", 3, "-o", "x.rgp").stdout)
    numbers = whole_numbers(sqttctl_json("report", "x.rgp"))
    assert result["verdict"] == "complete"
    assert len(numbers) >= 3 and numbers == list(range(numbers[0], numbers[-1] + 1))
