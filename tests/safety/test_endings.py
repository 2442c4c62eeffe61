# SPDX-License-Identifier: MIT
"""What users of other profilers have reported: state left behind, hangs, and mute failures."""

import errno
import re
import signal
import subprocess
from pathlib import Path

import pytest

from bus import Client
from matrix import Bench, is_running
from simulator import Simulator, wait_for

SMALL = {"buffer_size": "4MiB", "counters": False, "raw": True}
CAPTURE = "sqttctl", "capture", "--raw", "--buffer-size", "4MiB", "-o"


def state(sim):
    gpu = sim.gpu()
    return [sim.objects(sim.workload_pid), *(gpu[key] for key in (
        "tracing", "counting", "power_level", "power_owner", "reserved_vmid"))]


@pytest.mark.slow
@pytest.mark.parametrize("level", ["auto", "low", "high", "manual", "profile_standard",
                                   "profile_peak"])
def test_every_ending_leaves_the_gpu_as_it_was(tmp_path, level):
    with Simulator("--chip", "vangogh", "--power-level", level) as sim:
        before = state(sim)
        for ending in "Stop", "Cancel", "disconnect", signal.SIGTERM, signal.SIGKILL:
            daemon = sim.daemon_pid
            with Client(sim) as client:
                job = client.start(tmp_path / "x.rgp", duration="30s", **SMALL)
                client.wait_state(job, "tracing")
                assert state(sim) != before
                if ending in ("Stop", "Cancel"):
                    client.job(job, ending)
                    client.result(job)
                elif ending != "disconnect":
                    sim.kill(daemon, ending)
                    wait_for(lambda: not is_running(daemon), "the daemon to end")
            wait_for(lambda: state(sim) == before, f"the earlier state after {ending}")
            if isinstance(ending, signal.Signals):
                sim.restart("daemon")
        sim.wait_submitting(sim.workload_pid)


def test_a_freed_context_is_never_the_owner_of_a_profile_level(tmp_path):
    with Simulator("--chip", "vangogh", "--power-level", "profile_standard") as sim:
        sim.record_calls()
        sim.run(*CAPTURE, tmp_path / "x.rgp")
        steps = [(call["call"], call["op"]) for call in sim.calls()
                 if call["call"] == "CTX" or "performance_level" in (call["path"] or "")]
        last_free = len(steps) - 1 - steps[::-1].index(("CTX", 2))
        assert steps[last_free - 1] == ("write", None)


@pytest.mark.slow
def test_an_idle_daemon_has_nothing_to_do_with_the_gpu(tmp_path):
    with Simulator("--chip", "vangogh") as sim:
        sim.run(*CAPTURE, tmp_path / "x.rgp")
        sim.record_calls()
        sim.wait_submitting(sim.workload_pid, 30)
        assert sim.calls() == []
        assert [file["holders"] for file in sim.gpu()["files"]] == [[sim.workload_pid]]


@pytest.mark.slow
@pytest.mark.parametrize("trouble, words", [("stall", "the GPU did not start the trace within"),
                                            ("reset", "the GPU was reset")])
def test_the_bus_answers_while_the_gpu_does_not(tmp_path, trouble, words):
    with Bench(tmp_path, "attach", gpu_timeout="2s") as bench, Client(bench) as other:
        bench.trap("stall" if trouble == "stall" else "hold", call="CS")
        client = bench.spawn(*CAPTURE, tmp_path / "lost.rgp", stderr=subprocess.PIPE, text=True)
        wait_for(lambda: other.call("ListGpus")[0]["busy"], "the capture")
        if trouble == "reset":
            bench.wait_tracing()
            bench.control("reset")
            bench.release()
        wait_for(lambda: other.call("ListGpus") and client.poll() is not None, "the failure")
        assert words in client.communicate()[1] and client.returncode == 1
        assert not list(tmp_path.glob("*lost*"))

        bench.release()
        if trouble == "reset":
            bench.replace_target()
        bench.output.touch()
        bench.assert_unharmed(tolerated="workload exited|perfmon clock off")


@pytest.mark.slow
def test_sqttctl_names_the_step_and_the_cause(tmp_path):
    steps = {"VERSION": "cannot ask .* for its driver", "borrow": "cannot borrow the GPU file",
             "VM": "cannot reserve a VMID", "CTX": "cannot create a GPU context",
             "GEM_CREATE": "cannot allocate", "GEM_MMAP": "cannot map a GPU buffer",
             "GEM_VA": "cannot place a buffer", "CS": "the kernel refused the start of the trace",
             "WAIT_CS": "the GPU failed in the stop of the trace"}
    with Simulator("--chip", "vangogh") as sim:
        for call, step in steps.items():
            sim.trap("fail", call=call, error=errno.EIO)
            message = sim.run(*CAPTURE, tmp_path / "x.rgp", code=1).stderr
            assert re.fullmatch(f"sqttctl: {step}.*: Input/output error\n", message)
            assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("contents", [b"sqttd of another year" * 100, b"\1"], ids=["long", "short"])
def test_a_state_file_of_another_layout_still_gets_the_trace_stopped(tmp_path, contents):
    (tmp_path / "ibs").mkdir()
    with Bench(tmp_path, "all", "6.12", options=["--log-ibs", tmp_path / "ibs"]) as bench:
        bench.control("stop", service="daemon")
        state_file = Path(bench.directory, "sqttd", bench.gpu()["pci"])
        state_file.write_bytes(contents)
        bench.control("start", service="daemon")
        wait_for(lambda: not state_file.exists(), "the clean-up")
        assert "from another version of sqttd. Stopping any trace" in bench.log()
        assert [path.name for path in (tmp_path / "ibs").iterdir()] == ["0000.bin"]
        bench.output.touch()
        bench.assert_unharmed()
