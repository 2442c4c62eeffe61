# SPDX-License-Identifier: MIT
"""An ordinary user's watches and armed captures, under the installed unit."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from engine import WAIT, Engine
from helpers import sqttctl_json
from real_driver import DEVICE, LEVEL, wait_until
from watches import Watch, catches

HOME = Path("/home/alice")
# The emulated machine is slow, and has hitches of its own.
HITCHES = [word for second in range(12, 200, 12) for word in ("--hitch", f"{second}s:1500ms")]


def catch(machine, *options):
    log = HOME / "frames.log"
    program = machine.workload("--log", log, *HITCHES)
    watch = Watch(machine, "--pid", program.pid, "--when", "frame>1s", "--count", 50, "--duration",
                  "3min", *options, output=HOME / "x.rgp", user="alice")
    while not catches(report := watch.next_report(), log):
        pass
    watch.finish()
    machine.wait_submitting(program.pid)
    machine.wait_cleaned_up()
    return report


def test_a_watch_catches_a_hitch_with_no_call_on_the_targets_file(machine, tmp_path):
    machine.sqttctl("gpus")
    daemon = machine.run("systemctl", "show", "--value", "--property=MainPID", "sqttd").stdout
    strace = machine.spawn("strace", "--follow-forks", "--attach", daemon.strip(), "--decode-fds",
                           "--trace=ioctl,pidfd_getfd", "--output", tmp_path / "calls",
                           stderr=subprocess.PIPE)
    assert b"attached" in strace.stderr.readline()
    report = catch(machine)
    strace.terminate()
    strace.wait()

    assert report["hitch"]["cause"] == "gpu" and report["hitch"]["ring"].startswith("gfx")
    calls = (tmp_path / "calls").read_text()
    assert "renderD128" in calls and not re.search(r"pidfd_getfd.*/dev/dri|AMDGPU_(CS|CTX|VM)\b",
                                                   calls)


@pytest.mark.newest_kernel
def test_a_watch_with_a_trace_names_the_shader(machine):
    report = catch(machine, "--trace", "--buffer-size", "64MiB")
    longest = max(report["events"], key=lambda event: event["duration_ns"] or 0)
    assert report["shaders"][report["hitch"]["shader"]]["shader_id"] == longest["shader_id"]
    assert longest["duration_ns"] > 10**9
    assert any(span["cause"] == "renewing the trace" for span in report["disturbed"])


def test_a_trace_is_kept_ready_only_where_a_gang_submit_cannot_hang_the_gpu(machine, build):
    engine = Engine(machine, build / "tests/lib/engine")
    armed = engine.call("arm", WAIT, "duration=20s counters=no buffer_size=64MiB")
    if machine.version == "6.1":
        assert armed.result < 0 and "gang submit" in armed.message
        assert "gang submit" in machine.sqttctl("watch", "--trace", code=1).stderr
        return

    for path in HOME / f"{os.getpid()}-1.rgp", HOME / f"{os.getpid()}-2.rgp":
        first, end = engine.do("begin", WAIT, path), engine.do("end")
        frames = [frame for frame in sqttctl_json("report", path)["frames"] if frame["whole"]]
        assert [frame["number"] for frame in frames] == list(range(first, end))
        assert all(frame["events"] > 0 and not frame["disturbed"] for frame in frames)
    engine.exit()
    wait_until(lambda: (DEVICE / LEVEL).read_text() == "auto\n", "the clocks")
    machine.wait_cleaned_up()
