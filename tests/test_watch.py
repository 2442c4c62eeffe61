# SPDX-License-Identifier: MIT
"""`sqttctl watch` on the simulator, and what `report` makes of its files."""

import os
import random
import signal
import time
from pathlib import Path

import pytest

from bus import Client, refusal
from drm_user import User
from helpers import sqttctl, sqttctl_json
from simulator import Simulator, wait_for
from watches import Watch, catches

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("in_empty_directory")]

STALLS = "--grace-period", 15
CHIP = "--chip", "vangogh", *STALLS
MS = 10**6
HITCH_MS = 400
NEVER = "--when", "never"
SMALL_TRACE = "--trace", "--buffer-size", "64MiB"


def hitching(cause):
    """A simulator whose workload has hitches at seeded moments, some seconds apart."""
    generator = random.Random(cause)
    moments = [3000 * i + generator.randrange(1200, 2200) for i in range(16)]
    hitches = " ".join(f"--hitch {moment}ms:{HITCH_MS}ms:{cause}" for moment in moments)
    return Simulator(*STALLS, "--workload", f"--log frames.log {hitches}")


def catch(sim, *options, wanted=lambda report: True):
    """The report of the first hitch that comes with half a second before it."""
    watch = Watch(sim, "--pid", sim.workload_pid, "--count", 100, "--duration", "50s", *options)
    while True:
        report = watch.next_report()
        in_time = catches(report, "frames.log") and report["hitch"]["start_ns"] > 500 * MS
        if in_time and wanted(report):
            watch.finish()
            return report, sqttctl("report", watch.path).stdout.splitlines()[:8]


@pytest.mark.parametrize("made, cause, state, words", [
    ("gpu", "gpu", None, "The GPU ran its jobs"),
    ("other", "another process", None, "Another process (sample-hog) held the GPU"),
    ("fence", "fence", None, "for a fence"),
    ("evict", "eviction", None, "Buffers were evicted"),
    ("running", "nothing submitted", "running", "was running"),
    ("starved", "nothing submitted", "waiting for a CPU", "was waiting for a CPU"),
    ("asleep", "nothing submitted", "asleep", "was asleep"),
])
def test_a_hitch_is_caught_with_the_time_before_it_and_its_cause(made, cause, state, words):
    # On a busy machine, a thread that computes may well wait for a CPU.
    def undisturbed(report):
        return made != "running" or report["hitch"]["thread_state"] not in (None,
                                                                            "waiting for a CPU")

    with hitching(made) as sim:
        report, first_lines = catch(sim, wanted=undisturbed)
    hitch = report["hitch"]
    assert (hitch["cause"], hitch["thread_state"]) == (cause, state)
    assert 0.7 * HITCH_MS * MS < hitch["extra_ns"] < hitch["duration_ns"]
    assert report["frames"][hitch["frame"]]["duration_ns"] == hitch["duration_ns"]
    assert len(report["frames"]) > hitch["frame"] + 1 > 5
    assert f"Frame {hitch['frame']}, " in first_lines[3] and words in first_lines[4]
    assert report["watch"]["traced_share"] == 0 and report["frames"][1]["events"] is None


def test_a_trace_names_the_pass_and_the_shader():
    with hitching("gpu") as sim:
        report, first_lines = catch(sim, "--trace", "--buffer-size", "256MiB")
    hitch, watch = report["hitch"], report["watch"]
    longest = max(report["events"], key=lambda event: event["duration_ns"] or 0)
    assert longest["duration_ns"] > 0.7 * HITCH_MS * MS
    assert (hitch["cause"], hitch["pass"], hitch["frame"]) == \
        ("gpu", longest["pass"], longest["frame"])
    assert report["shaders"][hitch["shader"]]["shader_id"] == longest["shader_id"]
    assert longest["shader_id"][2:10] in "".join(first_lines)

    blind = sum(span["duration_ns"] for span in watch["blind"])
    assert watch["traced_share"] == pytest.approx(1 - blind / watch["duration_ns"], abs=0.01)
    assert any(counter["samples"] > 0 for counter in report["counters"])


@pytest.mark.parametrize("made, kind", [("gpu", "frame"), ("gpu", "job"), ("asleep", "gap")])
def test_each_kind_of_trigger_fires_past_its_limit(made, kind):
    with hitching(made) as sim:
        report, _ = catch(sim, "--when", f"{kind} > 300ms", "--keep", "1s")
    trigger = report["watch"]["trigger"]
    assert (trigger["kind"], trigger["limit_ns"]) == (kind, 300 * MS)
    assert trigger["duration_ns"] > 300 * MS
    assert trigger["start_ns"] - report["watch"]["start_ns"] <= 1000 * MS


@pytest.mark.parametrize("options", [(), ("--when", "frame>1s")], ids=["default", "limit"])
def test_without_frames_a_long_gap_fires(options):
    generator = random.Random(1)
    with Simulator(*CHIP, "--workloads", 0) as sim:
        program = User(sim)
        program.run()
        watch = Watch(sim, "--pid", program.pid, "--client", sim.files(program.pid)[0]["client"],
                      "--count", 100, "--duration", "50s", *options)
        for pause in [generator.choice([0.001, 0.004, 0.016]) for _ in range(80)] + [1.5, 0]:
            program.run()
            time.sleep(pause)
        while (report := watch.next_report())["hitch"]["duration_ns"] < 1500 * MS:
            pass
    assert report["hitch"]["cause"] == "nothing submitted"
    assert report["watch"]["trigger"]["kind"] == "gap" or report["frames"]


def test_a_hitch_below_the_limit_or_of_another_kind_saves_nothing():
    with hitching("gpu") as sim:
        said = Watch(sim, "--when", "frame>20s,gap>15s", "--duration", "3s").finish(interrupt=False)
    assert "time is up" in said and "nothing was saved" in said
    assert os.listdir() == ["frames.log"]


def test_by_default_it_leaves_the_target_and_the_gpu_alone():
    with Simulator(*CHIP) as sim:
        before = sim.objects(sim.workload_pid)
        sim.record_calls()
        watch = Watch(sim, *NEVER, "--count", 3)
        sim.wait_submitting(sim.workload_pid, 30)
        watch.enter()
        assert watch.next_report()["watch"]["trigger"]["kind"] == "request"
        assert not [call for call in sim.calls()
                    if call["borrowed"] or call["call"] in ("borrow", "CTX", "VM", "CS",
                                                            "GEM_CREATE")]
        assert sim.gpu()["power_level"] == "auto" and sim.objects(sim.workload_pid) == before

        sim.sqttctl("capture", "-o", "beside.rgp")
        assert sim.sqttctl("watch", "--save", "--name", "nonesuch", code=1).stdout == ""
        assert sim.sqttctl("watch", "--save").stdout == "Fired 1 watch\n"
        watch.next_report()
        watch.finish()
        assert "no watch of yours" in sim.sqttctl("watch", "--save", code=1).stderr
    assert sorted(path.name for path in Path().glob("x*")) == [
        "x-1.rgp", "x-1.rgp.json", "x-2.rgp", "x-2.rgp.json"]
    for output in "x.pftrace", "x.syscap", "x.html":
        sqttctl("export", "-o", output, "x-1.rgp")
    Path("x-1.rgp.json").unlink()
    assert sqttctl_json("check", "x-1.rgp")["verdict"] == "complete"


@pytest.mark.parametrize("options", [(), SMALL_TRACE], ids=["jobs", "trace"])
def test_a_watch_ends_with_its_caller_and_with_its_target(options):
    with Simulator(*CHIP) as sim:
        def is_over():
            return sim.gpu()["power_level"] == "auto" and not any(
                "/instances/" in path for path in sim.state()["open_files"])

        watch = Watch(sim, *NEVER, *options)
        assert not is_over()
        watch.process.send_signal(signal.SIGKILL)
        wait_for(is_over, "the watch to end")

        watch = Watch(sim, *NEVER, *options)
        sim.control("stop", service="workloads")
        assert "the program has exited" in watch.finish(interrupt=False)
        assert is_over()


@pytest.mark.parametrize("victims", [["worker"], ["daemon"], ["worker", "daemon"]], ids="+".join)
def test_a_killed_watch_leaves_no_recording_in_the_kernel(victims):
    with Simulator(*CHIP) as sim:
        def recordings():
            return sim.run("ls", "/sys/kernel/tracing/instances").stdout.split()

        watch, daemon = Watch(sim, *NEVER), sim.daemon_pid
        [worker] = [each["pid"] for each in sim.state()["processes"] if each["parent"] == daemon]
        assert len(recordings()) == 1
        if len(victims) > 1:
            sim.kill(daemon, signal.SIGSTOP)
        for victim in victims:
            sim.kill(daemon if victim == "daemon" else worker)
        assert watch.process.wait(120) == 1
        if "daemon" in victims:
            sim.restart("daemon")
        wait_for(lambda: not recordings(), "the recording to go")
    assert os.listdir() == []


def test_renewals_are_rare_and_marked_and_fire_nothing():
    """Each stalls the target for far longer than the trigger's limit."""
    with Simulator(*CHIP, "--grace-period", 600, "--workload", "--log frames.log") as sim:
        watch = Watch(sim, *SMALL_TRACE, "--no-counters", "--when", "frame>500ms", "--keep", "2s")
        assert "stalls the program for about" in watch.wait_said("pins the clocks")
        sim.record_calls()
        wait_for(lambda: len([call for call in sim.calls() if call["borrowed"]]) >= 2, "renewals")
        assert [call["call"] for call in sim.calls() if call["borrowed"]][:2] == ["CS", "CS"]
        sim.wait_submitting(sim.workload_pid, 12)
        watch.enter()
        report = watch.next_report()
        watch.finish(interrupt=False)
    assert report["watch"]["trigger"]["kind"] == "request"
    slow = [frame for frame in report["frames"] if (frame["duration_ns"] or 0) > 500 * MS]
    assert slow and all(frame["disturbed"] for frame in slow)
    renewals = [span["start_ns"] for span in watch.result["disturbed"]
                if "renewing" in span["cause"]]
    assert renewals and all(b - a >= 2000 * MS for a, b in zip(renewals, renewals[1:]))


def test_the_trace_rests_while_the_target_does():
    with Simulator(*CHIP) as sim:
        watch = Watch(sim, *SMALL_TRACE, *NEVER)
        assert sim.gpu()["tracing"]
        sim.kill(sim.workload_pid, signal.SIGSTOP)
        sim.wait_tracing(False)
        sim.kill(sim.workload_pid, signal.SIGCONT)
        sim.wait_tracing()
        watch.finish()


@pytest.mark.parametrize("obstacle", ["evicted", "MESA_VK_TRACE"])
def test_the_trace_is_given_up_for_an_eviction_or_a_new_refusal(obstacle, build):
    with Simulator(*CHIP, "--kernel", "6.12") as sim:
        watch = Watch(sim, "--pid", sim.workload_pid, *SMALL_TRACE, *NEVER)
        if obstacle == "evicted":
            sim.control("evict")
        else:
            sim.spawn(build / "sim/workload/sqttd-sim-workload", env={"MESA_VK_TRACE": "rgp"})
        assert obstacle in watch.wait_said("the trace has ended")
        assert sim.gpu()["power_level"] == "auto" and not sim.gpu()["tracing"]
        watch.enter()
        assert watch.next_report()["watch"]["traced_share"] == 0
        assert obstacle in watch.result["notes"][-1]


def test_a_trace_is_refused_where_a_gang_submit_could_hang_the_gpu():
    with Simulator(*CHIP, "--kernel", "6.6") as sim:
        assert "gang submit" in sim.sqttctl("watch", "--trace", code=1).stderr
        Watch(sim).finish()
    assert os.listdir() == []


def test_limits_are_refused_by_name(tmp_path):
    (tmp_path / "conf").write_text("[limits]\nwatches_per_user = 1\n")
    with Simulator(*CHIP, "--config", tmp_path / "conf") as sim:
        for limit, *options in [("watch_keep", "--keep", "2min"), ("watch_files", "--count", 101),
                                ("watch_duration", "--duration", "25h"),
                                ("armed_duration", "--trace", "--duration", "6min")]:
            assert limit in sim.sqttctl("watch", *options, code=1).stderr
        watch = Watch(sim, *NEVER)
        assert "watches_per_user" in sim.sqttctl("watch", code=1).stderr
        watch.finish()


@pytest.mark.parametrize("arguments, words", [
    (["--when", "frame"], "needs the quotes"), (["--when", "frame>50"], "unit"),
    (["--when", "draw>5ms"], "no trigger"), (["--clocks", "standard"], "need --trace"),
    (["--save", "--keep", "1s"], "--save takes only"), (["--trace", "--all"], "--all")])
def test_wrong_usage_is_named(arguments, words):
    assert words in sqttctl("watch", *arguments, code=2).stderr


def test_a_watch_needs_the_kernels_jobs():
    with Simulator(*CHIP, "--no-tracefs") as sim:
        assert "needs the kernel's jobs" in sim.sqttctl("watch", code=1).stderr


def test_a_job_takes_only_the_methods_of_its_kind():
    with Simulator(*CHIP) as sim, Client(sim) as client:
        watch = client.send("StartWatch", "x.rgp", when="never", count=2)
        armed = client.call("Arm", "a{sv}", {"counters": False})
        assert (client.get(watch, "State"), client.get(armed, "State")) == ("watching", "armed")
        assert "no watch" in refusal(client.job, armed, "Save")
        assert "no armed capture" in refusal(client.give, watch, "Begin", "y.rgp")
        assert "not been saved" in refusal(client.give, watch, "Continue", "y.rgp")
        assert client.get(watch, "Status")["pid"] == sim.workload_pid

        client.job(watch, "Save")
        assert client.next_saved(watch)["bytes"] == Path("x.rgp").stat().st_size
        for job, files in (watch, 1), (armed, 0):
            client.job(job, "Stop")
            assert (client.result(job)["ended"], client.result(job)["files"]) == ("stopped", files)
