# SPDX-License-Identifier: MIT
"""The guest of `./dev amdgpu`, as a test that runs in it sees it. Where it can, it has the methods
of Simulator."""

import os
import pwd
import re
import signal
import struct
import subprocess
import time
from pathlib import Path

from helpers import run
from simulator import wait_for
from truth import Truth

HOST = Path("/srv/host")
DEVICE = Path("/sys/class/drm/renderD128/device")
DEBUGFS = Path("/sys/kernel/debug/dri/0")
TRACEFS = Path("/sys/kernel/tracing")
LEVEL, LIMITS = "power_dpm_force_performance_level", "pp_od_clk_voltage"
# sim/device/registers.h describes these.
SIM_HANG_PASID, SIM_COMPUTE_DELAY_MS, SIM_TRACE_STATE = 0x1fff0, 0x1fff1, 0x1fff2
KERNEL_WARNING = 4


def is_guest():
    return (HOST / "start").exists()


def wait_until(condition, what, timeout=120):
    """As wait_for(), but it leaves the emulated CPUs to what is waited for."""
    return wait_for(lambda: condition() or time.sleep(0.15), what, timeout)


def fdinfo(pid):
    """Of the process's amdgpu file that has done the most graphics work."""
    files = [dict(re.findall(r"(.*?):\s+(.*)", Path(f"/proc/{pid}/fdinfo/{fd.name}").read_text()))
             for fd in Path(f"/proc/{pid}/fd").iterdir() if os.readlink(fd).startswith("/dev/dri/")]
    return max(files, key=lambda file: int(file.get("drm-engine-gfx", "0 ns").split()[0]),
               default={})


class RealDriver:
    version = ".".join(os.uname().release.split(".")[:2])
    device = DEVICE
    truth = Truth(HOST / "truth")

    def __init__(self):
        assert is_guest()
        self._children = []
        self._kernel_log = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
        os.lseek(self._kernel_log, 0, os.SEEK_END)
        self._gpu_log_size = (HOST / "gpu.log").stat().st_size

    def close_programs(self):
        for child in self._children:
            child.terminate()
        for child in self._children:
            child.wait(60)

    def close(self):
        self.close_programs()
        os.close(self._kernel_log)

    @staticmethod
    def _options(user=None, env=None, **options):
        """`user` is a name."""
        env = {**os.environ, **(env or {})}
        if user:
            entry = pwd.getpwnam(user)
            env["HOME"] = entry.pw_dir
            options.update(user=entry.pw_uid, group=entry.pw_gid, cwd=entry.pw_dir,
                           extra_groups=os.getgrouplist(user, entry.pw_gid))
        return {"env": env, **options}

    def run(self, *command, **options):
        return run(*command, **self._options(**options))

    def sqttctl(self, *arguments, **options):
        return self.run("sqttctl", *arguments, **options)

    def spawn(self, *command, **options):
        self._children.append(subprocess.Popen(list(map(str, command)), **self._options(**options)))
        return self._children[-1]

    def kill(self, pid, number=signal.SIGKILL):
        os.kill(pid, number)

    def start(self, *command, **options):
        """Returns once the program keeps submitting."""
        program = self.spawn(*command, stdout=subprocess.DEVNULL, **options)
        self.wait_submitting(program.pid)
        return program

    def wait_submitting(self, pid, count=3):
        def busy_time():
            try:
                return fdinfo(pid).get("drm-engine-gfx")
            except FileNotFoundError:
                assert Path(f"/proc/{pid}").exists()
                return None
        for _ in range(count):
            before = busy_time()
            wait_until(lambda: busy_time() not in (before, None), f"jobs of process {pid}")

    def read_register(self, offset):
        with open(DEBUGFS / "amdgpu_regs", "rb", buffering=0) as registers:
            return struct.unpack("I", os.pread(registers.fileno(), 4, 4 * offset))[0]

    def write_register(self, offset, value):
        with open(DEBUGFS / "amdgpu_regs", "wb", buffering=0) as registers:
            os.pwrite(registers.fileno(), struct.pack("I", value), 4 * offset)

    def is_tracing(self):
        return self.read_register(SIM_TRACE_STATE) != 0

    def power_settings(self):
        return [(DEVICE / name).read_text().replace("\0", "") for name in (LEVEL, LIMITS)]

    def take_violations(self):
        """What the GPU's model has reported since the last call."""
        log = (HOST / "gpu.log").read_bytes()
        new, self._gpu_log_size = log[self._gpu_log_size:], len(log)
        return new.decode().splitlines()

    def take_kernel_warnings(self):
        """The kernel's warnings and errors since the last call, but for those that say only that
        the emulated machine is slow."""
        warnings = []
        while True:
            try:
                header, text = os.read(self._kernel_log, 8192).decode().split(";", 1)
            except BlockingIOError:
                return warnings
            if int(header.split(",")[0]) <= KERNEL_WARNING and \
                    not re.match(r"hrtimer|clocksource|tsc|TSC|sched|workqueue: .* hogged", text):
                warnings.append(text.splitlines()[0])

    @staticmethod
    def drm_descriptor(pid):
        return next(int(fd.name) for fd in Path(f"/proc/{pid}/fd").iterdir()
                    if os.readlink(fd).startswith("/dev/dri/"))
