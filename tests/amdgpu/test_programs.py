# SPDX-License-Identifier: MIT
"""Programs that we did not write, on Debian's RADV and radeonsi, under a real compositor."""

import json
import os
import pwd
import signal
import subprocess
from pathlib import Path

import pytest

from real_driver import RealDriver, fdinfo, wait_until

pytestmark = pytest.mark.newest_kernel

RUNTIME = Path("/run/alice")
DESKTOP = {"user": "alice", "env": {"XDG_RUNTIME_DIR": str(RUNTIME), "WAYLAND_DISPLAY": "weston"}}
PROGRAMS = {
    "vkcube": ["vkcube-wayland"],
    "glmark2": ["glmark2-es2-wayland", "--size", "320x240", "--benchmark", "build:duration=3600"],
}


@pytest.fixture(scope="module", autouse=True)
def weston():
    desktop = RealDriver()
    RUNTIME.mkdir(0o700, exist_ok=True)
    os.chown(RUNTIME, pwd.getpwnam("alice").pw_uid, -1)
    compositor = desktop.spawn("weston", "--backend=headless-backend.so", "--use-gl",
                               "--idle-time=0", "--socket=weston", stderr=subprocess.DEVNULL,
                               **DESKTOP)
    wait_until((RUNTIME / "weston").exists, "weston")
    yield compositor
    desktop.close()


def traced_clients(machine):
    return {launch["client"] for launch in machine.truth.of_last_capture("launch")
            if launch["traced"]}


def wait_drawing(machine, pid):
    """A driver submits a few jobs of its own before the first frame."""
    machine.wait_submitting(pid, 12)


def check_draws(machine, path):
    report = json.loads(machine.sqttctl("report", "--json", path).stdout)
    assert report["verdict"] == "complete" and report["waves"] > 0
    assert any(event["kind"] == "draw" and event["waves"] > 0 for event in report["events"])


@pytest.mark.parametrize("name", PROGRAMS)
def test_attaching_and_the_whole_gpu(machine, weston, name):
    program = machine.start(*PROGRAMS[name], **DESKTOP)
    wait_drawing(machine, program.pid)
    own, compositors = (int(fdinfo(process.pid)["pasid"]) for process in (program, weston))

    result = machine.capture("--instructions", "--duration", "1s", "--no-counters")
    assert result["target"]["pid"] == program.pid and traced_clients(machine) == {own}
    check_draws(machine, result["path"])
    assert result["code"]["found"] == result["code"]["shaders"] > 0
    assert "s_endpgm" in machine.sqttctl("isa", "--sort", "address", result["path"]).stdout
    machine.wait_submitting(program.pid)

    result = machine.capture("--all", "--duration", "1s", "--no-counters", user=None)
    assert traced_clients(machine) >= {own, compositors}
    check_draws(machine, result["path"])
    machine.wait_submitting(program.pid)
    machine.wait_cleaned_up()


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_drivers_own_capture(machine, name):
    path = Path(f"/home/alice/{name}.rgp")
    path.unlink(missing_ok=True)
    client = machine.spawn("sqttctl", "run", "--frame", 20, "-o", path, "--", *PROGRAMS[name],
                           **DESKTOP)
    wait_until(lambda: path.exists() or client.poll() is not None, "the capture")
    check_draws(machine, path)
    pid = int(machine.run("pgrep", "--newest", "--full", f"^{PROGRAMS[name][0]}").stdout)
    machine.wait_submitting(pid)
    os.kill(pid, signal.SIGTERM)
    client.wait(60)
    # radeonsi breaks other rules of the model by itself, such as that on the perfmon clock.
    assert not [text for text in machine.take_violations()
                if name == "vkcube" or "perfmon clock" not in text]
