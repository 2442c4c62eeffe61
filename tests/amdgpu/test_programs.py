# SPDX-License-Identifier: MIT
"""Programs that we did not write, on Debian's RADV and radeonsi, under a real compositor."""

import json
import os
import pwd
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from real_driver import RealDriver, fdinfo, wait_until
from watches import Watch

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


def count_presents(log, start_ns, end_ns):
    """libwayland logs each request with the wall clock's microseconds, in 32 bits."""
    start = (start_ns + time.time_ns() - time.monotonic_ns()) // 1000
    times = re.findall(r"\[ *(\d+)\.(\d{3})\] +-> wl_surface@\d+\.attach\(", log.read_text())
    return sum((int(ms + us) - start) % 2**32 < (end_ns - start_ns) // 1000 for ms, us in times)


def glmark2(scene):
    return PROGRAMS["glmark2"][:-1] + [f"{scene}:duration=3600"]


@pytest.mark.parametrize("command, evidence, passes", [
    pytest.param(PROGRAMS["vkcube"], "kernel_presents", [(500, 500)], id="vkcube"),
    pytest.param(glmark2("build"), "event_period", [(320, 240)], id="build"),
    pytest.param(glmark2("shadow"), "event_period", [(640, 480), (320, 240)], id="shadow"),
    pytest.param(glmark2("desktop:effect=blur:windows=1"), "event_period",
                 [(320, 240), (84, 84), (320, 240), (320, 240)], id="desktop"),
])
def test_frames_are_the_presents(machine, command, evidence, passes):
    log = RUNTIME / "requests"
    with log.open("w") as output:
        program = machine.start(*command, stderr=output, user="alice",
                                env={**DESKTOP["env"], "WAYLAND_DEBUG": "client"})
    wait_drawing(machine, program.pid)
    result = machine.capture("--pid", program.pid, "--frames", 12, "--no-counters")
    report = json.loads(machine.sqttctl("report", "--json", result["path"]).stdout)
    whole = [frame for frame in report["frames"] if frame["whole"]]
    offset = report["clock"]["monotonic_offset_ns"]

    presents = count_presents(log, offset + whole[0]["start_ns"], offset + whole[-1]["start_ns"])
    found = {tuple((each["width"], each["height"]) for each in report["passes"]
                   if each["frame"] == frame["index"] and each["kind"] == "draws")
             for frame in whole}
    # A present can be a frame or two ahead of the GPU.
    assert len(whole) >= 12 and len(whole) - 1 == pytest.approx(presents, abs=2)
    assert (report["frame_summary"]["evidence"], found) == (evidence, {tuple(passes)})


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


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_watch_catches_a_program_that_stands_still(machine, name):
    program = machine.start(*PROGRAMS[name], **DESKTOP)
    wait_drawing(machine, program.pid)
    watch = Watch(machine, "--pid", program.pid, "--when", "frame>4s", "--keep", "30s",
                  "--duration", "2min", output="/home/alice/x.rgp", user="alice")
    machine.wait_submitting(program.pid, 20)
    program.send_signal(signal.SIGSTOP)
    time.sleep(5)
    program.send_signal(signal.SIGCONT)

    hitch = watch.next_report()["hitch"]
    assert (hitch["cause"], hitch["thread_state"]) == ("nothing submitted", "asleep")
    assert hitch["duration_ns"] > 4.5e9 > 4 * (hitch["typical_ns"] or 0)
    watch.finish(interrupt=False)
    machine.wait_cleaned_up()
