# SPDX-License-Identifier: MIT
"""The fault matrix. Its cells are generated from the calls of one undisturbed capture."""

import errno
import os
import random
import re
import resource
import signal
import subprocess

import pytest

from matrix import ROUTES, SERIES, Bench, describe, is_running, is_step
from simulator import wait_for

pytestmark = pytest.mark.slow

# One cell in so many is run. Which ones depends on the seed, which a failure names.
SAMPLE = 7
SEED = os.environ.get("SQTTD_MATRIX_SEED") or str(random.randrange(1_000_000))
KERNELS = ["6.1", "6.6", "6.12", "6.17", "6.18", "7.0"]
# On GFX10 the stop restates that the counters run, and then resets them. If it was queued and runs
# after a recovery or a reset, they count nothing for that instant.
LATE_STOP = "the counters started with the perfmon clock off"
# To stop a trace whose stop was refused takes a context and a buffer.
RECOVERY_CALLS = "between the start and the stop of its trace"
SIGNALS = pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL],
                                  ids=lambda number: number.name)


@pytest.fixture
def each_cell(pytestconfig, request):
    def run_cells(calls, cell, wanted):
        """Runs cell(nth) for each wanted call, and names the call if that fails."""
        chosen = [(nth, call) for nth, call in enumerate(calls, 1) if wanted(call)]
        assert len(chosen) >= 10
        if not pytestconfig.getoption("--full-matrix"):
            first = random.Random(f"{SEED} {request.node.name}").randrange(SAMPLE)
            chosen = chosen[first::SAMPLE]
        for nth, call in chosen:
            try:
                cell(nth)
            except (AssertionError, subprocess.TimeoutExpired) as error:
                raise AssertionError(f"with SQTTD_MATRIX_SEED={SEED}, at call {nth}, "
                                     f"{describe(call)}: {error}") from error
    return run_cells


@pytest.mark.parametrize("route", ROUTES)
def test_each_call_fails(tmp_path, each_cell, route):
    with Bench(tmp_path, route) as bench:
        calls, errors = bench.list_calls(), []
        # libdrm crashes if the version, which has just been read, cannot be read again.
        of_libdrm = [call for call in calls if call["call"] == "VERSION"][2:]

        def cell(nth):
            errors.append(bench.fail_call(nth))
            stop_refused = "refused the stop" in (errors[-1] or "")
            bench.assert_unharmed(tolerated=RECOVERY_CALLS if stop_refused else "^$")
        each_cell(calls, cell, lambda call: call not in of_libdrm)
        # The sample may have only calls that can be done without.
        cell([call["call"] for call in calls].index("CS") + 1)
        assert "refused" in errors[-1]
        assert all(error.startswith("Failed: ") for error in errors if error), errors


def is_fatal(kernel, earlier):
    """Whether a SIGKILL of the worker after these calls destroys a queue of the target's.

    On 6.17 it does whenever the worker has the file. Later kernels destroy the page-table queue if
    the worker has mapped or unmapped since it last closed a descriptor.
    """
    borrowed = [call["call"] for call in earlier if call["borrowed"]]
    if kernel == "6.17":
        return "borrow" in borrowed and "close" not in borrowed
    marks = [name for name in borrowed if name in ("GEM_VA", "GEM_CLOSE", "close")]
    return kernel in ("6.18", "7.0") and marks[-1:] not in ([], ["close"])


def kill_after_each_step(bench, each_cell, victim, number, kernel="6.18"):
    calls = bench.list_calls()

    def cell(nth):
        target = bench.workload_pid
        bench.kill_after(nth, victim, number)
        if victim == "worker" and number == signal.SIGKILL and is_fatal(kernel, calls[:nth]):
            wait_for(lambda: not is_running(target), "the target to fail")
            bench.replace_target()
            assert "can no longer submit" in bench.take_violations()[0]
        bench.assert_unharmed()
    each_cell(calls, cell, is_step)


@SIGNALS
@pytest.mark.parametrize("victim", ["client", "target", "worker", "daemon"])
@pytest.mark.parametrize("route", ["attach", "all", "counters"])
def test_a_kill_after_each_step(tmp_path, each_cell, route, victim, number):
    with Bench(tmp_path, route) as bench:
        kill_after_each_step(bench, each_cell, victim, number)


@pytest.mark.parametrize("route", SERIES)
def test_each_call_of_a_watch_or_an_armed_capture_fails(tmp_path, each_cell, route):
    with Bench(tmp_path, route) as bench:
        calls = bench.list_calls()
        of_libdrm = [call for call in calls if call["call"] == "VERSION"][2:]

        def cell(nth):
            stop_refused = "refused the stop" in (bench.fail_call(nth) or "")
            bench.assert_unharmed(tolerated=RECOVERY_CALLS if stop_refused else "^$")

        each_cell(calls, cell, lambda call: call not in of_libdrm)


@pytest.mark.parametrize("victim, number", [("client", signal.SIGKILL), ("target", signal.SIGKILL),
                                            ("worker", signal.SIGTERM), ("daemon", signal.SIGKILL)])
@pytest.mark.parametrize("route", ["watch-trace", "armed"])
def test_a_kill_after_each_step_of_a_watch_or_an_armed_capture(tmp_path, each_cell, route, victim,
                                                               number):
    with Bench(tmp_path, route) as bench:
        kill_after_each_step(bench, each_cell, victim, number)


@pytest.mark.parametrize("victim", ["target", "worker"])
@pytest.mark.parametrize("kernel", KERNELS)
def test_sigkill_on_each_kernel(tmp_path, each_cell, kernel, victim):
    with Bench(tmp_path, "attach-discrete", kernel) as bench:
        kill_after_each_step(bench, each_cell, victim, signal.SIGKILL, kernel)


@pytest.mark.parametrize("in_window", [False, True])
@pytest.mark.parametrize("route", ["attach", "all"])
def test_the_next_daemon_cleans_up_from_the_state_file(tmp_path, route, in_window):
    with Bench(tmp_path, route, "6.12") as bench:
        calls = bench.list_calls()
        nth = ([call["tracing"] for call in calls].index(True) + 1 if in_window
               else [call["call"] for call in calls].index("CS"))
        bench.kill_after(nth, "both", signal.SIGKILL)
        bench.wait_unlocked()
        assert "Cleaning up after an unfinished capture" in bench.log()
        if in_window:
            # With both gone, nothing held the power level until the restart. A queued stop may have
            # run in time, since the daemon's death signals its fence.
            harm = bench.take_violations()
            assert route == "all" or any("power level" in violation for violation in harm)
            bench.replace_target()
            bench.take_violations()
        bench.assert_unharmed()


@pytest.mark.parametrize("nth", [1, 2], ids=["start", "stop"])
@pytest.mark.parametrize("route", ROUTES)
def test_a_fence_that_never_signals(tmp_path, route, nth):
    with Bench(tmp_path, route, gpu_timeout="2s") as bench:
        bench.trap("stall", nth)
        assert re.match("Failed: the GPU did not .* within 2 s", bench.finish(bench.start()))
        bench.wait_submitting(bench.workload_pid)
        bench.wait_tracing(False)
        bench.assert_unharmed(tolerated=LATE_STOP)


@pytest.mark.parametrize("route", ROUTES)
def test_a_reset_in_the_window(tmp_path, route):
    with Bench(tmp_path, route) as bench:
        client = bench.start("2s")
        bench.wait_tracing()
        bench.control("reset")
        assert bench.finish(client) == "Failed: the GPU was reset during the capture"
        # A reset costs the target its context, whoever caused it.
        bench.replace_target()
        queued = not route.startswith("attach")
        bench.assert_unharmed(tolerated="workload exited" + (f"|{LATE_STOP}" if queued else ""))


@pytest.mark.parametrize("route, faults", [("attach", 1), ("all", 0)])
def test_an_eviction_spoils_only_a_trace_that_no_queued_stop_holds(tmp_path, route, faults):
    with Bench(tmp_path, route) as bench:
        client = bench.start("2s")
        bench.wait_tracing()
        bench.control("evict")
        assert client.communicate()[0].count("'cause': <'evicted'>") == faults
        bench.assert_unharmed()


@pytest.mark.parametrize("route", ROUTES)
def test_a_full_disk(tmp_path, route):
    with Bench(tmp_path, route) as bench:
        resource.prlimit(bench.daemon_pid, resource.RLIMIT_FSIZE, (1500, resource.RLIM_INFINITY))
        assert re.match("Failed: cannot write the capture", bench.finish(bench.start("50ms")))
        resource.prlimit(bench.daemon_pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        bench.assert_unharmed()


@pytest.mark.parametrize("route", ROUTES)
def test_a_bus_restart(tmp_path, route):
    with Bench(tmp_path, route) as bench:
        client = bench.start("5s")
        bench.wait_tracing()
        daemon = bench.daemon_pid
        bench.kill(bench.state()["services"]["bus"])
        assert bench.finish(client)
        wait_for(lambda: not is_running(daemon), "the daemon to leave")
        assert "the system bus went away" in bench.log()
        bench.restart("bus")
        assert bench.output.stat().st_size == 0
        bench.assert_unharmed(tolerated="sqttd exited with status 1")


@pytest.mark.parametrize("step", [("GEM_CLOSE", None), ("CTX", 2)], ids=lambda step: step[0])
def test_the_matrix_notices_a_clean_up_step_that_is_taken_out(tmp_path, step):
    with Bench(tmp_path, "attach") as bench:
        calls = [(call["call"], call["op"]) for call in bench.list_calls()]
        # The daemon takes this answer to mean that the object is gone.
        assert bench.fail_call(calls.index(step) + 1, errno.EINVAL) is None
        with pytest.raises(AssertionError, match="target"):
            bench.assert_unharmed(patience=0.2)
        bench.control("stop", service="workloads")
        bench.take_violations()


@pytest.mark.parametrize("route, copies", [("attach", 0), ("attach-discrete", 1)])
def test_the_borrowed_file_gets_few_calls_and_none_in_the_window(tmp_path, route, copies):
    with Bench(tmp_path, route) as bench:
        bench.options += ", 'raw': <true>"
        ioctls = [call["call"] for call in bench.list_calls()
                  if call["borrowed"] and call["call"].isupper()]
        assert len(ioctls) <= 16 + 2 * copies
        assert ioctls.count("CS") == 2 + copies and ioctls[ioctls.index("CS") + 1] == "CS"
