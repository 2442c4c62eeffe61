# SPDX-License-Identifier: MIT
"""Starts sqttd-sim, runs commands inside it, and inspects and disturbs it.

    with Simulator("--chip", "navi31", "--workloads", 2) as sim:
        sim.sqttctl("capture", "--pid", sim.workload_pid, "-o", path)

Leaving the block asserts that no violation is left over and that no sanitizer spoke. The control
commands are described in docs/internals/simulator.md.
"""

import errno
import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from helpers import run

SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|runtime error:")


def wait_for(condition, what="the condition", timeout=60):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.01)
    return value


class Simulator:
    def __init__(self, *options, wrapper=()):
        """`wrapper` is a command that executes its further arguments. Unless the options give a
        grace period there is none, so that short windows hold work."""
        self._children = []
        self._log = tempfile.TemporaryFile("a+b")
        self._launcher = subprocess.Popen(
            [*wrapper, "sqttd-sim", "--verbose", "--grace-period", "0", *map(str, options), "--",
             "sh", "-c", "env -0; printf '\\0'; exec cat >/dev/null"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log)
        entries = b""
        while not entries.endswith(b"\0\0") and (more := self._launcher.stdout.read1()):
            entries += more
        assert entries, f"sqttd-sim exited with {self._launcher.wait()}:\n{self.log()}"
        self.env = dict(os.fsdecode(entry).split("=", 1) for entry in entries.split(b"\0")[:-2])
        self.directory = os.path.dirname(self.env["SQTTD_SIM_SOCKET"])
        self.bus_address = self.env["DBUS_SYSTEM_BUS_ADDRESS"]

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        self.close(check=kind is None)

    def close(self, check=True):
        """Ends the simulation, and with it the programs that spawn() started."""
        for child in self._children:
            child.terminate()
        for child in self._children:
            try:
                child.wait(10)
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()
        self._launcher.stdin.close()
        status = self._launcher.wait(120)
        self._launcher.stdout.close()
        log = self.log()
        self._log.close()
        if check:
            assert status == 0 and not SANITIZER_REPORT.search(log), f"exit {status}\n{log[-8000:]}"
        else:
            print(log[-8000:])

    def log(self):
        """What the simulator, the daemon and its workers have printed so far."""
        size = os.fstat(self._log.fileno()).st_size
        return os.pread(self._log.fileno(), size, 0).decode(errors="replace")

    def run(self, *command, env=None, **options):
        """As helpers.run(), inside the simulation. `env` adds variables; `user` is a uid."""
        return run(*command, env={**self.env, **(env or {})}, **options)

    def sqttctl(self, *arguments, **options):
        return self.run("sqttctl", *arguments, **options)

    def sqttctl_json(self, verb, *arguments, **options):
        return json.loads(self.sqttctl(verb, "--json", *arguments, **options).stdout)

    def spawn(self, *command, env=None, **options):
        """As subprocess.Popen(), inside the simulation."""
        self._children.append(subprocess.Popen([str(word) for word in command],
                                               env={**self.env, **(env or {})}, **options))
        return self._children[-1]

    def control(self, command, **arguments):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(120)
            connection.connect(f"{self.directory}/control")
            connection.sendall(json.dumps({"command": command, **arguments}).encode())
            connection.shutdown(socket.SHUT_WR)
            with connection.makefile() as stream:
                answer = json.load(stream)
        assert "error" not in answer, answer["error"]
        return answer

    def state(self):
        return self.control("state")

    def gpu(self, index=0):
        return self.state()["gpus"][index]

    def write_attribute(self, name, *lines):
        """Writes each line to a sysfs file of the first GPU."""
        path = f"/sys/bus/pci/devices/{self.gpu()['pci']}/{name}"
        for line in lines:
            self.run("dd", "status=none", "conv=notrunc", f"of={path}", input=line + "\n")

    def path(self, name):
        """Where a plain file of the simulated /sys or /proc lies."""
        tree, = Path(self.directory).glob("*/sys")
        return tree.parent / name.lstrip("/")

    def files(self, pid):
        """The open amdgpu files that a process opened."""
        return [file for gpu in self.state()["gpus"] for file in gpu["files"]
                if file["opener"] == pid]

    def objects(self, pid):
        """What a capture must leave as it found it in a process's files."""
        return [{key: file[key] for key in ("handles", "mappings", "contexts", "reserved")}
                for file in self.files(pid)]

    def wait_submitting(self, pid, count=3):
        """Waits until the GPU has finished `count` more jobs of the process."""
        def finished():
            return sum(process["finished"] for process in self.state()["processes"]
                       if process["pid"] == pid)
        goal = finished() + count
        wait_for(lambda: finished() >= goal, f"jobs of process {pid}")

    def wait_tracing(self, tracing=True, gpu=0):
        """Waits until the thread trace or the counters run, or until neither does."""
        def running():
            state = self.gpu(gpu)
            return state["tracing"] or state["counting"]
        wait_for(lambda: running() == tracing, f"tracing to be {tracing}")

    @property
    def daemon_pid(self):
        return self.state()["services"]["daemon"]

    @property
    def workload_pids(self):
        return self.state()["services"]["workloads"]

    @property
    def workload_pid(self):
        return self.workload_pids[0]

    def take_violations(self):
        """Returns the violations so far, which then no longer fail the simulation."""
        return self.control("take-violations")["violations"]

    def record_calls(self, of=None):
        """Starts a new log of the calls of a process and its children; by default the daemon."""
        self.control("record", of=of or self.daemon_pid)

    def calls(self):
        return self.control("calls")["calls"]

    def trap(self, action, nth=1, of=None, error=errno.EIO, **arguments):
        """Acts once, on the nth call from now of a process and its children."""
        self.control("trap", action=action, nth=nth, of=of or self.daemon_pid, errno=error,
                     **arguments)

    def wait_held(self):
        """Waits for a "hold" trap to spring, and returns the held process's id."""
        return wait_for(lambda: self.state()["held"], "a process to be held")[0]

    def release(self):
        """Removes all traps, and lets held processes and stalled jobs go on."""
        self.control("release")

    def kill(self, pid, number=signal.SIGKILL):
        self.control("kill", pid=pid, signal=int(number))

    def restart(self, service, **arguments):
        """`service` is "daemon", "bus" (with the other two) or "polkit"."""
        self.control("stop", service=service)
        self.control("start", service=service, **arguments)
