# SPDX-License-Identifier: MIT
"""What helps and harms a trace on the simulated kernel. Each of its violations fires."""

import contextlib
import errno
import os
import re
import signal

import pytest

import drm_client as drm
from drm_user import (LIMITS, POWER, STOP, TARGET_ADDRESS, TRACE_ADDRESS, TRACE_SIZE, User, expect,
                      fails, machine)
from simulator import wait_for


def test_a_clean_attach_changes_caller_only_at_the_edges(sim):
    target = User(sim)
    before = sim.objects(target.pid)
    worker = User(sim, target)
    worker.start_trace()
    target.run()
    assert sim.files(target.pid)[0]["caller_changes"] == 2
    worker.stop_trace()
    worker.release()
    assert sim.objects(target.pid) == before


def test_an_ioctl_inside_the_window_is_a_violation(sim):
    worker = User(sim, User(sim))
    worker.start_trace()
    worker.reset_flags(worker.context)
    expect(sim, "between the start and the stop")
    worker.stop_trace()
    worker.release()


@pytest.mark.parametrize("mistake, violation", [
    (lambda user: user.map(user.trace, TRACE_ADDRESS, TRACE_SIZE, drm.UNMAP), "unmapped a buffer"),
    (lambda user: user.close_buffer(user.trace), "unmapped a buffer"),
    (lambda user: user.unreserve(), "gave up the VMID"),
    (lambda user: user.free_context(user.context), "power level"),
    (lambda user: user.client.os("close", user.fd), "closed for good"),
    (lambda user: user.write_buffer(user.trace, []), "discrete VRAM"),
    (lambda user: user.sim.control("check-leftovers"), "still tracing"),
])
def test_nothing_may_be_let_go_while_tracing(sim, mistake, violation):
    user = User(sim)
    user.start_trace()
    mistake(user)
    wait_for(lambda: any(violation in text for text in sim.state()["violations"]), violation)
    sim.control("reset")
    sim.take_violations()


@pytest.mark.parametrize("chip, domain, flags", [
    ("vega10", drm.GTT, 0), ("vega10", drm.VRAM, drm.CPU_ACCESS_REQUIRED), ("raven", drm.VRAM, 0)])
def test_the_cpu_may_read_other_trace_buffers(chip, domain, flags):
    with machine("--chip", chip) as sim:
        user = User(sim)
        user.start_trace(domain, flags | drm.ALWAYS_VALID)
        user.stop_trace()
        user.write_buffer(user.trace, [])
        expect(sim)


def test_a_trace_buffer_that_is_not_always_valid_is_evicted(sim):
    target = User(sim)
    worker = User(sim, target)
    worker.start_trace(flags=0)
    wait_for(lambda: any(process["finished"] for process in sim.state()["processes"]))
    target.run()
    expect(sim, "was evicted")
    assert target.query(0x18) == 1
    worker.stop_trace()
    worker.release()


def test_a_fault_is_a_violation(sim):
    user = User(sim)
    user.submit(user.context, TRACE_ADDRESS, 8)
    assert "300000000" in wait_for(sim.take_violations)[0]


@pytest.mark.parametrize("kernel, number, target_closed, worker_closed, harm", [
    ("6.12", signal.SIGKILL, False, False, False),
    ("6.6", signal.SIGKILL, True, False, True),
    ("6.12.0", signal.SIGKILL, True, False, True),
    ("6.12", signal.SIGKILL, True, False, False),
    ("6.6", signal.SIGTERM, True, False, False),
    ("6.17", signal.SIGKILL, False, True, True),
    ("6.17", signal.SIGTERM, False, False, False),
    ("6.18", signal.SIGKILL, False, False, True),
    ("6.18", signal.SIGKILL, True, True, False),
    ("7.0", signal.SIGKILL, False, True, False),
])
def test_the_death_of_a_borrower(kernel, number, target_closed, worker_closed, harm):
    with machine("--kernel", kernel) as sim:
        target = User(sim)
        target.run()
        worker = User(sim, target)
        for user in [target] * target_closed + [worker] * worker_closed:
            user.client.os("close", user.client.os("dup", user.fd))
        worker.end(number)
        expect(sim, *["can no longer submit"] * harm)
        with fails(errno.EINVAL) if harm else contextlib.nullcontext():
            target.run()
        target.end(signal.SIGTERM)


def test_linux_6_1_accepts_jobs_for_a_destroyed_queue_and_never_runs_them():
    with machine("--kernel", "6.1") as sim:
        target = User(sim)
        target.run()
        worker = User(sim, target)
        target.client.os("close", target.client.os("dup", target.fd))
        worker.end(signal.SIGKILL)
        expect(sim, "can no longer submit")
        assert not target.wait(target.context, target.queue(), 0.05)
        target.end(signal.SIGTERM)


def test_a_kill_from_outside_is_noticed_and_one_after_the_close_is_harmless():
    with machine("--kernel", "6.17") as sim:
        target = User(sim)
        for closes in (True, False):
            worker = User(sim, target)
            if closes:
                worker.detach()
            worker.client.process.kill()
            os.waitid(os.P_PID, worker.pid, os.WEXITED | os.WNOWAIT)
            expect(sim, *["can no longer submit"] * (not closes))
        target.end(signal.SIGTERM)


@pytest.mark.parametrize("kernel, refused", [("6.12", False), ("6.17", True), ("6.18", True)])
def test_the_stop_after_the_target_is_killed(kernel, refused):
    with machine("--kernel", kernel, "--chip", "vega10") as sim:
        target = User(sim)
        worker = User(sim, target)
        worker.start_trace()
        target.map(target.commands, TARGET_ADDRESS + 4096)
        target.end(signal.SIGKILL)
        if not refused:
            worker.stop_trace()
            return
        with fails(errno.EINVAL):
            worker.queue_stop()
        vmid = sim.gpu()["reserved_vmid"]
        worker.unreserve()
        rescuer = User(sim)
        rescuer.reserve()
        assert sim.gpu()["reserved_vmid"] == vmid
        rescuer.run(STOP)
        assert not sim.gpu()["tracing"]


@pytest.mark.parametrize("kernel, chip, outcome", [
    ("6.6", "navi21", "hangs"), ("6.12", "navi10", "fails"), ("6.12", "navi21", "runs")])
def test_a_gang_submit_on_a_reserved_vmid(kernel, chip, outcome):
    with machine("--kernel", kernel, "--chip", chip) as sim:
        user = User(sim)
        gang = {"ips": (drm.COMPUTE, drm.GFX)}
        user.run(**gang)
        user.reserve()
        with fails(errno.EINVAL) if outcome == "fails" else contextlib.nullcontext():
            sequence = user.queue(**gang)
            assert user.wait(user.context, sequence, 0.05 if outcome == "hangs" else 50) == \
                (outcome == "runs")
        expect(sim, *["gang submit"] * (outcome == "hangs"))
        sim.control("reset")


@pytest.mark.parametrize("kernel, blocked, wedged", [
    ("6.1", False, True), ("6.1", True, False), ("6.6", False, False)])
def test_a_signal_during_unreserve(kernel, blocked, wedged):
    with machine("--kernel", kernel) as sim:
        target = User(sim)
        worker = User(sim, target)
        worker.reserve()
        worker.client.handle_sigterm(blocked)
        with fails(errno.EINTR) if wedged else contextlib.nullcontext():
            worker.unreserve()
        expect(sim, *["signals unblocked"] * wedged)
        assert sim.files(target.pid)[0]["dead"] == wedged
        worker.client.handle_sigterm(False)
        target.end(signal.SIGTERM)


def test_one_context_owns_the_power_level(sim):
    first, second = User(sim), User(sim)

    def level():
        return sim.run("cat", POWER).stdout.strip(), sim.gpu()["power_owner"]
    first.set_pstate(first.context, drm.PSTATE_PEAK)
    with fails(errno.EBUSY):
        second.set_pstate(second.context, drm.PSTATE_PEAK)
    assert level() == ("profile_peak", first.pid)
    first.end(signal.SIGKILL)
    assert level() == ("auto", 0)

    # Through sysfs nobody owns it, and an older context takes it away when it is freed.
    sim.run("bash", "-c", f"echo profile_peak >{POWER}")
    second.set_pstate(second.context, drm.PSTATE_PEAK)
    assert level() == ("profile_peak", 0)
    second.free_context(second.context)
    assert level() == ("auto", 0)


def test_each_change_of_level_resets_a_steam_decks_limits():
    with machine("--chip", "vangogh", "--power-level", "manual") as sim:
        user = User(sim)
        client = user.client
        power, limits = client.open(POWER), client.open(LIMITS)
        defaults = client.read_at_start(limits)
        for line in ("s 0 400\n", "s 1 900\n", "p 0 1 2000\n"):
            client.write_at_start(limits, line)
        assert sim.gpu()["gpu_mhz"] != [400, 900]
        client.write_at_start(limits, "c")
        assert (sim.gpu()["gpu_mhz"], sim.gpu()["cpu_mhz"][0]) == ([400, 900], [1400, 2000])
        assert re.match(r"OD_SCLK:\n0: +400Mhz\n1: +900Mhz\n", client.read_at_start(limits))
        with fails(errno.EINVAL):
            client.write_at_start(limits, "s 0 1")

        user.set_pstate(user.context, drm.PSTATE_PEAK)
        user.free_context(user.context)
        assert client.read_at_start(power) == "auto\n"
        with fails(errno.EINVAL):
            client.write_at_start(limits, "s 0 400")
        client.write_at_start(power, "manual")
        assert client.read_at_start(limits) == defaults


def test_a_steam_decks_limits_have_the_gaps_that_linux_leaves():
    with machine("--chip", "vangogh", "--kernel", "6.12", "--power-level", "manual") as sim:
        text = sim.run("cat", LIMITS).stdout
        assert (len(text), text.index("CCLK_RANGE"), text[46:50]) == (1575, 760, "\0" * 4)
