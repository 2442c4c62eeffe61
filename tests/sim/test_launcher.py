# SPDX-License-Identifier: MIT
"""sqttd-sim as a user meets it."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from helpers import run
from simulator import Simulator, wait_for

BARE = ["--no-daemon", "--polkit", "absent", "--workloads", "0"]
NOBODY = 65534


def simulate(script, *options, **keywords):
    return run("sqttd-sim", *options, "--", "sh", "-c", script, **keywords)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_help_lists_the_chips_and_there_is_a_version():
    assert "navi31" in run("sqttd-sim", "--help").stdout
    assert re.fullmatch(r"sqttd-sim [\d.]+\n", run("sqttd-sim", "--version").stdout)


@pytest.mark.parametrize("arguments, code, message", [
    ([], 2, "a command is needed"),
    (["--bogus", "true"], 2, "--bogus"),
    (["--kernel", "5.9", "true"], 2, "from 5.10 on"),
    (["--kernel", "6", "true"], 2, "from 5.10 on"),
    (["--kernel", "6.1.2.3", "true"], 2, "from 5.10 on"),
    (["--workloads", "-1", "true"], 2, "a number from 0"),
    (["--polkit", "maybe", "true"], 2, "deny-any"),
    (["--no-gpu", "--chip", "navi21", "true"], 2, "--no-gpu"),
    (["--chip", "voodoo", "true"], 1, "voodoo"),
    (["--replay", "/dev/null", "true"], 1, "/dev/null"),
    (["--config", "/nonexistent", "true"], 1, "/nonexistent"),
    (["--no-daemon", "--workload", "--bogus", "true"], 1, "--bogus"),
    ([*BARE, "no-such-command"], 127, "no-such-command"),
])
def test_mistakes_are_named(arguments, code, message):
    assert message in run("sqttd-sim", *arguments, code=code).stderr


@pytest.mark.parametrize("script, code", [("exit 0", 0), ("exit 42", 42), ("kill -TERM $$", 143)])
def test_the_commands_exit_status_is_passed_on(script, code):
    assert simulate(script, *BARE, code=code).stderr == ""


def test_a_violation_overrides_the_exit_status(root):
    program = ("from drm_client import Calls; c = Calls(); fd = c.open(); "
               "c.submit(fd, c.create_context(fd), 1 << 32, 8); c.os('close', fd)")
    done = run("sqttd-sim", *BARE, "--", "/usr/bin/python3", "-Bc", program, code=125,
               cwd=root / "tests/support")
    assert done.stderr.startswith("sqttd-sim: violation: ")


def test_nothing_is_left_behind():
    script = """setsid sleep 1000 >/dev/null 2>&1 &
        dirname "$SQTTD_SIM_SOCKET"; echo $!
        grep -ls "^PPid:.$PPID$" /proc/*/status | cut -d/ -f3"""
    directory, *pids = simulate(script).stdout.split()
    assert len(pids) >= 6 and not any(map(is_running, pids))
    assert not os.path.exists(directory)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_reaches_the_command(number):
    script = "trap 'exit 7' TERM INT HUP; dirname $SQTTD_SIM_SOCKET; sleep 1000 & wait"
    with subprocess.Popen(["sqttd-sim", *BARE, "--", "sh", "-c", script], text=True,
                          stdout=subprocess.PIPE,
                          preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as launcher:
        directory = launcher.stdout.readline().strip()
        launcher.send_signal(number)
        assert launcher.wait(60) == 7
    assert not os.path.exists(directory)


def test_the_machine_is_what_the_options_say():
    script = """uname -r; ls /dev/dri /sys/kernel/tracing /sys/kernel/debug /sys/bus/pci/devices
        grep -c -e tracefs -e debugfs /proc/mounts; cd /; cat /sys/class/drm/card0/device/vendor \\
        /sys/module/amdgpu/parameters/enforce_isolation \\
        /sys/bus/pci/devices/0000:05:00.0/power_dpm_force_performance_level"""
    words = simulate(script, *BARE, "--kernel", "6.12.3", "--chip", "navi31", "--chip", "raven",
                     "--other-gpu", "--no-vgem", "--no-tracefs", "--isolation",
                     "--power-level", "high").stdout.split()
    assert words == [
        "6.12.3-simulated",
        "/dev/dri:", "card0", "card1", "card2", "renderD128", "renderD129", "renderD130",
        "/sys/bus/pci/devices:", "0000:00:02.0", "0000:04:00.0", "0000:05:00.0",
        "/sys/kernel/debug:", "/sys/kernel/tracing:", "0", "0x8086", "Y", "high"]


def test_the_workloads_are_ready_and_have_their_arguments():
    with Simulator("--no-daemon", "--workloads", 2, "--workload", "--name 'two words'") as sim:
        finished = {process["pid"]: process["finished"] for process in sim.state()["processes"]}
        assert [Path(f"/proc/{pid}/comm").read_text() for pid in sim.workload_pids] == \
            ["two words\n", "sample-game\n"]
        assert all(finished[pid] > 0 for pid in sim.workload_pids)


def ask_polkit(sim, action, interactive=0, **options):
    return sim.run("busctl", "call", "org.freedesktop.PolicyKit1",
                   "/org/freedesktop/PolicyKit1/Authority", "org.freedesktop.PolicyKit1.Authority",
                   "CheckAuthorization", "(sa{sv})sa{ss}us", "system-bus-name", 0,
                   f"org.sqttd.trace-{action}", 0, interactive, "", **options).stdout.split()[1:3]


@pytest.mark.slow
def test_polkit_answers_as_told():
    yes, no, challenge = ["true", "false"], ["false", "false"], ["false", "true"]
    with Simulator("--no-daemon", "--workloads", 0) as sim:
        for policy, answers in {"allow": [yes, yes, yes], "deny": [no, no, no],
                                "deny-any": [yes, no, no], "deny-own": [no, yes, yes],
                                "challenge": [challenge, challenge, yes]}.items():
            sim.restart("polkit", policy=policy)
            assert [ask_polkit(sim, "own"), ask_polkit(sim, "any"),
                    ask_polkit(sim, "any", 1)] == answers
        sim.restart("polkit", policy="allow", delay_ms=600_000)
        ask_polkit(sim, "own", code=1, env={"SYSTEMD_BUS_TIMEOUT": "200ms"})
        sim.restart("polkit", policy="absent")
        ask_polkit(sim, "own", code=1)


def test_services_can_be_restarted_and_a_crash_is_a_violation():
    with Simulator() as sim:
        pids = {sim.daemon_pid}
        for service in ("daemon", "bus"):
            sim.restart(service)
            pids.add(sim.daemon_pid)
            assert "simulated" in sim.sqttctl("gpus").stdout
        assert len(pids) == 3
        sim.kill(sim.daemon_pid, signal.SIGUSR2)
        assert wait_for(sim.take_violations) == ["sqttd died of SIGUSR2"]


@pytest.mark.slow
def test_only_the_daemons_command_buffers_are_saved(tmp_path):
    # On an APU there is no job to copy the trace.
    done = run("sqttd-sim", "--chip", "vangogh", "--log-ibs", tmp_path / "ibs", "--", "sqttctl",
               "capture", "--duration", "20ms", "-o", tmp_path / "x.rgp", code=None)
    assert done.returncode in (0, 3), done.stderr
    start, stop = sorted((tmp_path / "ibs").iterdir())
    assert (start.name, stop.name) == ("0000.bin", "0001.bin")
    # EVENT_WRITE of THREAD_TRACE_START, and of THREAD_TRACE_STOP.
    assert bytes.fromhex("004600c033000000") in start.read_bytes()
    assert bytes.fromhex("004600c034000000") in stop.read_bytes()


def test_kernel_only_mode_needs_just_two_variables(tmp_path):
    directory = tmp_path / "k"
    with subprocess.Popen(["sqttd-sim", "--kernel-only", directory, "--no-tracefs"]) as launcher:
        try:
            wait_for((directory / "control").exists)
            listing = run("ls", "/dev/dri", env={"PATH": os.defpath,
                                                 "LD_PRELOAD": directory / "libsqttd-sim.so",
                                                 "SQTTD_SIM_SOCKET": directory / "kernel"})
            assert {"card8", "renderD128"} <= set(listing.stdout.split())
            assert not (directory / "bus").exists()
        finally:
            launcher.terminate()
    assert launcher.returncode == 0 and not directory.exists()


@pytest.mark.slow
def test_installed_anywhere_it_captures_for_an_ordinary_user(build):
    with tempfile.TemporaryDirectory(prefix="sqttd with spaces ", dir="/tmp") as directory:
        os.chmod(directory, 0o777)
        run("meson", "install", "--no-rebuild", "-C", build, "--destdir", directory)
        program = shutil.which("sqttd-sim", path=os.pathsep.join(map(str,
                                                                     Path(directory).rglob("bin"))))
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {}
        done = run(program, "--", "sqttctl", "capture", "--duration", "300ms", "-o", "x.rgp",
                   cwd=directory, env={"PATH": os.defpath}, **user)
        assert "simulated" in done.stdout
        run("sqttctl", "check", f"{directory}/x.rgp")
