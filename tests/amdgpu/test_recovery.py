# SPDX-License-Identifier: MIT
"""However a capture ends, the machine is as it was, and the next capture is complete."""

import os
import re
import signal
import subprocess

import pytest

from real_driver import DEBUGFS, DEVICE, LEVEL, LIMITS, SIM_HANG_PASID, fdinfo, wait_until


def set_limits(*lines):
    (DEVICE / LEVEL).write_text("manual")
    for line in (*lines, "c"):
        (DEVICE / LIMITS).write_text(line)


def daemon_pid(machine):
    return int(machine.run("systemctl", "show", "--value", "--property=MainPID", "sqttd").stdout)


def worker_pid(machine):
    return int(machine.run("pgrep", "--parent", daemon_pid(machine)).stdout)


def evict(program):
    """The kernel evicts until nothing is left, which a program that submits can put off forever."""
    program.send_signal(signal.SIGSTOP)
    try:
        for memory in ("gtt", "vram"):
            (DEBUGFS / f"amdgpu_evict_{memory}").read_text()
    finally:
        program.send_signal(signal.SIGCONT)


class OpenCapture:
    """Alice's capture of her program, once its window has begun, on a GPU with limits set."""

    def __init__(self, machine, duration="30s"):
        self.machine, self.target = machine, machine.workload()
        set_limits("s 0 400", "s 1 1200")
        self.settings = machine.power_settings()
        self.client = machine.spawn(
            "sqttctl", "capture", "--pid", self.target.pid, "--duration", duration, "--no-counters",
            "--buffer-size", "64MiB", "-o", "ended.rgp", user="alice", text=True,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        wait_until(lambda: machine.is_tracing() or self.client.poll() is not None, "the window")
        assert self.client.poll() is None, self.client.stdout.read()
        machine.wait_submitting(self.target.pid)

    def finish(self, *codes):
        output = self.client.communicate(timeout=180)[0]
        assert self.client.returncode in codes, output
        return output

    def check(self):
        self.machine.wait_cleaned_up()
        assert self.machine.power_settings() == self.settings
        self.machine.wait_submitting(self.target.pid)
        assert self.machine.capture("--pid", self.target.pid)["verdict"] == "complete"
        self.machine.wait_cleaned_up()
        assert self.machine.power_settings() == self.settings
        (DEVICE / LEVEL).write_text("auto")


def test_a_cancel(machine):
    capture = OpenCapture(machine)
    capture.client.kill()
    capture.finish(-signal.SIGKILL)
    capture.check()


def test_a_sigkill_of_the_worker(machine):
    capture = OpenCapture(machine)
    os.kill(worker_pid(machine), signal.SIGKILL)
    capture.finish(1)
    capture.check()


def test_a_sigkill_of_the_daemon(machine):
    capture = OpenCapture(machine)
    os.kill(daemon_pid(machine), signal.SIGKILL)
    capture.finish(1)
    capture.check()


def test_a_sigkill_of_the_target(machine):
    capture = OpenCapture(machine)
    capture.target.kill()
    capture.finish(0, 3)
    capture.target = machine.workload()
    capture.check()


def test_an_eviction(machine):
    capture = OpenCapture(machine)
    evict(capture.target)
    machine.wait_submitting(capture.target.pid)
    capture.client.send_signal(signal.SIGINT)
    assert re.search(r"lossy.*evict", capture.finish(3), re.DOTALL)

    # The trace may write while the kernel moves its buffer, as docs/safety.md says.
    faults, warnings = machine.take_violations(), machine.take_kernel_warnings()
    assert all("the thread trace: cannot write" in fault for fault in faults)
    assert not warnings or (faults and "page fault" in warnings[0])
    assert not [warning for warning in warnings if re.search("timeout|reset|WARNING", warning)]
    capture.check()


def test_the_device_cannot_suspend(machine):
    """amdgpu suspends only a GPU whose power it can cut, which an APU is not."""
    assert "Runtime PM not available" in machine.run("dmesg").stdout or \
        (DEVICE / "power/control").read_text() == "on\n"
    assert (DEVICE / "power/runtime_suspended_time").read_text() == "0\n"


@pytest.mark.parametrize("guilty", ["target", "other"])
def test_a_gpu_hang(machine, guilty):
    other = machine.workload(user="bob")
    capture = OpenCapture(machine, "15s")
    program = capture.target if guilty == "target" else other
    machine.write_register(SIM_HANG_PASID, int(fdinfo(program.pid)["pasid"]))
    assert "reset" in capture.finish(1)
    machine.wait_cleaned_up()

    # A reset ends the guilty program, and any other whose job was in the ring, traced or not.
    assert program.wait(60) == 1
    warnings = machine.take_kernel_warnings()
    assert "timeout" in warnings[0] and f"pid {program.pid}" in warnings[1]
    assert not [warning for warning in warnings if re.search("fault|WARNING|sqttd", warning)]
    capture.target = machine.workload()
    capture.check()


@pytest.mark.parametrize("level", ["low", "high", "profile_standard", "profile_peak"])
def test_each_level_comes_back(machine, level):
    target = machine.workload()
    (DEVICE / LEVEL).write_text(level)
    before = machine.power_settings()
    assert machine.capture("--pid", target.pid)["verdict"] == "complete"
    assert machine.power_settings() == before
    (DEVICE / LEVEL).write_text("auto")


def test_the_cpus_clock_limits_are_never_lost_unasked(machine):
    target = machine.workload()
    set_limits("s 0 400", "s 1 1200", "p 0 0 1600", "p 0 1 2800")
    before = machine.power_settings()
    assert "2800Mhz" in before[1]
    refusal = machine.sqttctl("capture", "--pid", target.pid, user="alice", code=1)
    assert "--reset-clock-limits" in refusal.stderr and machine.power_settings() == before
    assert machine.capture("--pid", target.pid, "--reset-clock-limits")["verdict"] == "complete"
    assert machine.power_settings() == before
    (DEVICE / LEVEL).write_text("auto")
