# SPDX-License-Identifier: MIT
"""One cell of the fault matrix: a capture, a disturbance, and what must hold afterwards."""

import errno
import json
import re
import signal
import subprocess
import sys

import series
from bus import MANAGER, NAME, PATH, Client
from helpers import sqttctl
from simulator import Simulator, wait_for

DEADLINE = 90
DONE, NOT_COMPLETE = 0, 3
VERDICTS = "complete", "truncated", "lossy", "empty"

# The Steam Deck has clock limits to put back; the Radeon RX 6800 copies its trace out of VRAM.
ROUTES = {
    "attach": ("vangogh", "'pid': <{pid}>, 'buffer_size': <'4MiB'>"),
    "attach-discrete": ("navi21", "'pid': <{pid}>, 'buffer_size': <'4MiB'>, 'jobs': <false>"),
    "all": ("navi21", "'all': <true>, 'buffer_size': <'4MiB'>"),
    "counters": ("vangogh", "'counters_only': <true>, 'jobs': <false>"),
}
SERIES = {
    "watch": ("StartWatch", {"when": "never"}),
    "watch-trace": ("StartWatch", {"when": "never", "trace": True, "buffer_size": "4MiB"}),
    "armed": ("Arm", {"buffer_size": "4MiB"}),
}
DECK_LIMITS = ["s 0 400", "s 1 1000", "c"]
CONTEXT_QUERIES = (4, 5)


def describe(call):
    return f"{call['call']} {call['op'] or ''} {call['path']}"


def is_step(call):
    """Whether a call changes what a clean-up would have to undo, or falls in the window."""
    if call["call"] in ("mkdir", "rmdir") or call["borrowed"] or call["tracing"]:
        return True
    return (call["call"] not in ("open", "read", "VERSION", "INFO")
            and "/tracing/" not in call["path"]
            and not (call["call"] == "CTX" and call["op"] in CONTEXT_QUERIES))


def is_running(pid):
    try:
        with open(f"/proc/{pid}/stat") as stat:
            return stat.read().rsplit(")", 1)[1].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class Bench(Simulator):
    def __init__(self, directory, route, kernel="6.18", gpu_timeout="12s", options=()):
        chip, self.options = ("vangogh", "") if route in SERIES else ROUTES[route]
        self.series = SERIES.get(route)
        self.output, self.next_output = directory / "x.rgp", directory / "next.rgp"
        (directory / "conf").write_text(f"[service]\ngpu_timeout = {gpu_timeout}\n")
        super().__init__("--chip", chip, "--kernel", kernel, "--config", directory / "conf",
                         "--power-level", "manual" if chip == "vangogh" else "high", *options)
        if chip == "vangogh":
            self.write_attribute("pp_od_clk_voltage", *DECK_LIMITS)
            assert self.gpu()["gpu_mhz"] == [400, 1000]
        self.before = self.snapshot()

    def snapshot(self):
        gpu = self.gpu()
        return {
            "target": self.objects(self.workload_pid),
            "files": [file["client"] for file in gpu["files"]],
            **{key: gpu[key] for key in ("tracing", "counting", "power_level", "power_owner",
                                         "power_owner_freed", "gpu_mhz", "cpu_mhz",
                                         "reserved_vmid")},
        }

    def start(self, duration="10ms"):
        """Starts a capture through gdbus, which shows the error's name and keeps the file."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        if self.series:
            method, options = self.series
            return self.spawn(sys.executable, "-B", series.__file__, self.output, method,
                              json.dumps({"pid": self.workload_pid, **options}), **pipes)
        options = f"{{{self.options.format(pid=self.workload_pid)}, 'duration': <'{duration}'>}}"
        return self.spawn("sh", "-c", 'exec "$@" 3>"$0"', self.output, "gdbus", "call", "--system",
                          "-t", 600, "-d", NAME, "-o", PATH, "-m", f"{MANAGER}.Capture", 3, options,
                          **pipes)

    def list_calls(self):
        self.record_calls()
        assert self.finish(self.start()) is None
        return self.calls()

    def finish(self, client):
        """Gives the error as "Name: message", or None for a result. Checks the file against it."""
        result, message = client.communicate(timeout=DEADLINE)
        if client.returncode == 0:
            verdict = re.search(r"'verdict': <'(\w+)'>", result)[1]
            assert f"'bytes': <uint64 {self.output.stat().st_size}>" in result
            assert verdict != "complete" or sqttctl("check", self.output).returncode == 0
            return None
        if client.returncode < 0:
            return "Killed: the client"
        named = re.search(r"GDBus.Error:org\.\S+\.(\w+: \w.*)|(connection is closed)", message)
        assert named, message
        if "org.sqttd.Tracer1.Error" in message:
            assert self.output.stat().st_size == 0
        return named[1] or named[2]

    def workers(self, daemon):
        return [process["pid"] for process in self.state()["processes"]
                if process["parent"] == daemon]

    def kill_after(self, nth, victim, number):
        """Holds the daemon's side after its nth call, and signals the victim there."""
        daemon, target = self.daemon_pid, self.workload_pid
        self.trap("hold", nth)
        client = self.start()
        wait_for(lambda: self.state()["held"] or client.poll() is not None, "the call")
        workers = self.workers(daemon)
        pids = {"client": [client.pid], "target": [target], "daemon": [daemon], "worker": workers,
                "both": [daemon, *workers]}[victim]
        if client.poll() is None or victim in ("target", "daemon"):
            for pid in pids:
                self.kill(pid, number)
                if number == signal.SIGKILL or victim == "client":
                    wait_for(lambda: not is_running(pid), f"the {victim} to die")
        self.release()
        error = self.finish(client)

        if victim in ("daemon", "both"):
            wait_for(lambda: not is_running(daemon), "the daemon to end", DEADLINE)
            self.restart("daemon")
        if victim == "target":
            self.replace_target()
        return error

    def wait_unlocked(self):
        with Client(self) as client:
            wait_for(lambda: not client.call("ListGpus")[0]["busy"], "the clean-up", DEADLINE)

    def replace_target(self):
        self.wait_unlocked()
        self.control("stop", service="workloads")
        wait_for(lambda: not self.gpu()["files"], "the dead target's file to close")
        self.control("start", service="workloads")
        self.before.update({key: self.snapshot()[key] for key in ("target", "files")})

    def assert_unharmed(self, patience=DEADLINE, tolerated="^$"):
        self.release()
        self.wait_unlocked()
        try:
            wait_for(lambda: self.snapshot() == self.before, timeout=patience)
        finally:
            changed = {key: value for key, value in self.snapshot().items()
                       if value != self.before[key]}
            assert not changed, f"changed: {changed}"
        violations = [entry for entry in self.take_violations() if not re.search(tolerated, entry)]
        assert not violations, violations
        assert not any("/instances/" in path for path in self.state()["open_files"])
        # With nobody left to empty it, a file may stay, but only a whole one.
        if self.output.stat().st_size > 0:
            check = sqttctl("check", "--json", self.output, code=None)
            assert check.returncode in (DONE, NOT_COMPLETE), check.stdout + check.stderr
            assert json.loads(check.stdout)["verdict"] in VERDICTS

        with Client(self) as client:
            job = client.start(self.next_output, pid=self.workload_pid, duration="30s",
                               buffer_size="4MiB", counters=False, jobs=False, raw=True)
            client.wait_state(job, "tracing")
            self.wait_submitting(self.workload_pid, 2)
            client.job(job, "Stop")
            assert client.result(job).get("waves", 0) > 0, client.result(job)

    def fail_call(self, nth, error=errno.EIO):
        self.trap("fail", nth, error=error)
        return self.finish(self.start())
