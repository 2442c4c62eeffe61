# SPDX-License-Identifier: MIT
"""sqttctl run: with real Mesa on the simulator, and a script that writes files as Mesa does."""

import glob
import json
import os
import re
import signal
import subprocess
import sys
import uuid

import pytest

import radv
from drm_user import POWER, machine
from helpers import sqttctl, sqttctl_json
from programs import Trace
from simulator import Simulator, wait_for

pytestmark = pytest.mark.usefixtures("in_empty_directory")

NO_CACHE = {"MESA_SHADER_CACHE_DISABLE": "true", "LSAN_OPTIONS": "detect_leaks=0"}
PYTHON = os.path.realpath(sys.executable)
# Writes the capture argv[1] under Mesa's name for this process, argv[2] times.
FAKE_DRIVER = """
import os, sys
name = open("/proc/self/cmdline").read().split("\\0")[0].replace("\\\\", "/").split("/")[-1]
for number in range(int(sys.argv[2])):
    with open(f"/tmp/{name}_2026.01.02_03.04.05_submit{number}.rgp", "wb") as out:
        out.write(open(sys.argv[1], "rb").read())
os.write(1, b"written\\n")
sys.stdin.read()
"""


@pytest.fixture
def name():
    """A program name that nothing else in /tmp has."""
    unique = f"app-{uuid.uuid4().hex[:8]}"
    yield unique
    left = glob.glob(f"/tmp/{unique}*")
    for path in left:
        os.unlink(path)
    assert left == []


@pytest.fixture
def app(name, tmp_path):
    (tmp_path / name).symlink_to(radv.app())
    return tmp_path / name


@pytest.fixture(scope="module")
def sim():
    with Simulator("--chip", "vangogh", "--workloads", 0) as simulator:
        yield simulator


@pytest.fixture(scope="module")
def capture(shared):
    return shared / "data/captures/gfx1100/sync_run0_d0/capture.rgp"


def assert_drivers_capture(path):
    report = sqttctl_json("report", path)
    assert report["verdict"] == "complete" and report["waves"] > 0
    assert any("Dispatch" in event["name"] for event in report["events"])


@pytest.mark.slow
@pytest.mark.parametrize("version", radv.VERSIONS)
def test_at_a_frame(sim, app, version):
    done = sim.sqttctl("run", "--frame", 3, "-o", "x.rgp", "--", app, "--present", "--frames", 8,
                       env=radv.environment(version))
    assert done.stdout == "ready\n" and "sqttctl report x.rgp" in done.stderr
    assert sorted(os.listdir()) == ["x.rgp", "x.rgp.json"]
    assert_drivers_capture("x.rgp")
    # Mesa's file names its program, but gives no pid.
    assert f"Trace      {app.name}, " in sqttctl("check", "x.rgp").stdout


@pytest.mark.slow
@pytest.mark.parametrize("version", radv.VERSIONS)
def test_after_a_delay_through_a_launcher_and_with_a_signal(sim, app, version):
    client = sim.spawn("sqttctl", "run", "--delay", "100ms", "--json", "--", "sh", "-c",
                       f"exec {app} --present >&2", env=radv.environment(version),
                       stdout=subprocess.PIPE)
    result = json.loads(client.stdout.readline())
    client.terminate()
    client.communicate(timeout=120)
    assert client.returncode == 128 + signal.SIGTERM
    assert result["route"] == "driver" and result["file"].startswith(app.name + "-")
    assert result["counters"]["samples"] > 0
    assert_drivers_capture(result["file"])


@pytest.mark.slow
def test_a_frame_for_each_enter(sim, app):
    client = sim.spawn("sqttctl", "run", "--enter", "-o", "x.rgp", "--", app, "--present",
                       env=radv.environment("25.0.7"), stdin=subprocess.PIPE)
    for path in ("x.rgp", "x-2.rgp"):
        client.stdin.write(b"\n")
        client.stdin.flush()
        wait_for(lambda: os.path.exists(path), path)
        assert_drivers_capture(path)
    client.terminate()
    client.communicate(timeout=120)


@pytest.mark.slow
def test_a_thousand_submits_leave_the_temporary_directory_bounded(sim, app):
    client = sim.spawn("sqttctl", "run", "--submit", 500, "--buffer-size", "1MiB", "--no-counters",
                       "-o", "x.rgp", "--", app, "--frames", 1000, "--pause", 0, "--groups", 16,
                       env=radv.environment("25.0.7"), stderr=subprocess.DEVNULL)
    counts = set()
    wait_for(lambda: counts.add(len(glob.glob(f"/tmp/{app.name}*"))) or client.poll() is not None,
             "the program to end", timeout=600)
    assert client.returncode == 0 and max(counts) <= 3
    assert sorted(os.listdir()) == ["x.rgp", "x.rgp.json"]
    assert_drivers_capture("x.rgp")


@pytest.mark.slow
@pytest.mark.parametrize("arguments, version, words", [
    (["--delay", "0s"], "25.0.7", "use --submit"),
    (["--submit", 9], "25.0.7", "only 3 submits"),
    (["--submit", 1], "22.3.6", "recent RADV"),
    (["--delay", "10min"], "22.3.6", "before the delay"),
])
def test_says_why_there_is_no_capture(sim, app, arguments, version, words):
    done = sim.sqttctl("run", *arguments, "--", app, "--frames", 3, env=radv.environment(version),
                       code=1)
    assert words in done.stderr and os.listdir() == []


def opengl_run(root, name, *options):
    return ["sqttctl", "run", *options, "-o", "x.rgp", "--", "bash", "-c", 'exec -a "$0" "$@"',
            name, PYTHON, root / "tests/support/gl_contexts.py"]


def assert_traced_on_pinned_clocks(sim):
    """radeonsi breaks other rules of the model by itself, such as that on the perfmon clock."""
    assert not [text for text in sim.take_violations() if "power level" in text]
    assert sim.gpu()["power_level"] == "auto"
    assert sqttctl_json("check", "x.rgp")["waves"] > 0


@pytest.mark.slow
def test_radeonsi_traces_on_pinned_clocks_after_its_first_context_is_gone(root, name):
    with Simulator("--chip", "vangogh", "--workloads", 0) as sim:
        sim.run(*opengl_run(root, name, "--frame", 3), 8, env=NO_CACHE)
        assert_traced_on_pinned_clocks(sim)


@pytest.mark.slow
def test_a_level_that_was_taken_away_is_pinned_again_before_the_trigger(root, name):
    with Simulator("--chip", "vangogh", "--workloads", 0) as sim:
        client = sim.spawn(*opengl_run(root, name, "--enter"), sys.maxsize, env=NO_CACHE,
                           stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        assert client.stdout.readline() == b"ready\n"
        sim.run("sh", "-c", f"echo auto > {POWER}")
        assert sim.gpu()["power_level"] == "auto"
        client.stdin.write(b"\n")
        wait_for(lambda: os.path.exists("x.rgp") or client.poll() is not None, "the capture")
        client.terminate()
        client.communicate(timeout=120)
        assert_traced_on_pinned_clocks(sim)


def levels_during(sim, *options, env=None):
    return sim.sqttctl("run", *options, "--", "cat", POWER, POWER.replace("04:", "05:"), code=1,
                       env=env).stdout.split()


def test_which_clocks_are_pinned():
    with machine("--chip", "vangogh", "--chip", "navi21") as sim:
        assert levels_during(sim) == ["profile_peak"] * 2
        assert levels_during(sim, "--gpu", "05:00.0") == ["auto", "profile_peak"]
        assert levels_during(sim, "--driver", "radv") == ["auto"] * 2
        assert levels_during(sim, env={"RADV_PROFILE_PSTATE": "standard"}) == \
            ["profile_standard"] * 2
        assert "DRI_PRIME=pci-0000_05_00_0\n" in \
            sim.sqttctl("run", "--gpu", "05:00.0", "env", code=1).stdout
        assert "no AMD GPU" in sim.sqttctl("run", "--gpu", "09:00.0", "true", code=1).stderr
        assert [gpu["power_level"] for gpu in sim.state()["gpus"]] == ["auto"] * 2


@pytest.mark.parametrize("options", [[], ["--driver", "radv"]])
def test_a_level_that_was_set_by_hand_is_not_lost_unasked(options):
    with machine("--chip", "vangogh", "--power-level", "manual") as sim:
        done = sim.sqttctl("run", *options, "--", "touch", "ran", code=1)
        assert "'manual'" in done.stderr and "--reset-clock-limits" in done.stderr
        assert os.listdir() == [] and sim.gpu()["power_level"] == "manual"
        sim.sqttctl("run", *options, "--reset-clock-limits", "--", "touch", "ran", code=1)
        assert os.listdir() == ["ran"]


def test_a_profile_level_stays_and_another_profilers_is_refused():
    with machine("--power-level", "profile_standard") as sim:
        assert sim.sqttctl("run", "cat", POWER, code=1).stdout == "profile_standard\n"
        assert sim.gpu()["power_level"] == "profile_standard"
    with machine() as sim:
        done = sim.sqttctl("run", "sqttctl", "run", "touch", "ran", code=1)
        assert "another profiler holds them" in done.stderr and os.listdir() == []


def fake_driver(argv0, capture, count):
    return ["bash", "-c", f'exec -a "$0" {PYTHON} -c "$@"', argv0, FAKE_DRIVER, capture, count]


def test_keeps_a_range_of_submits_and_no_one_elses_files(name, capture):
    other = f"/tmp/other-{name}_2026.01.02_03.04.05.rgp"
    command = fake_driver(f"Z:\\games\\{name}.exe", capture, 6)
    done = sqttctl("run", "--submit", "2-4", "--json", "-o", "x.rgp", "--", "sh", "-c",
                   f'cp {capture} {other}; "$@" >&2', "sh", *command, stdin=subprocess.DEVNULL)
    os.unlink(other)
    results = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(r["submit"], r["file"]) for r in results] == [(n, f"x-{n}.rgp") for n in (2, 3, 4)]
    os.unlink("x-3.rgp.json")
    assert results[1]["bytes"] == os.path.getsize("x-3.rgp")
    assert f"Trace      {name}.exe" in sqttctl("check", "x-3.rgp").stdout
    assert sqttctl("waves", "x-3.rgp").stdout == sqttctl("waves", capture).stdout


def test_finds_a_program_that_its_launcher_left_behind(name, capture, tmp_path):
    launcher = tmp_path / "launcher"
    launcher.write_text(f'#!/bin/bash\nexec 3<&0\n'
                        f'(exec -a {name} {PYTHON} -c "$1" {capture} 1 <&3) &\n')
    launcher.chmod(0o755)
    with subprocess.Popen(["sqttctl", "run", "--frame", "1", "-o", "x.rgp", launcher, FAKE_DRIVER],
                          stdin=subprocess.PIPE) as client:
        assert client.wait(120) == 0
    assert sqttctl_json("check", "x.rgp")["waves"] > 0


def test_a_cut_file_is_kept_and_called_so(name, capture, tmp_path):
    (tmp_path / "cut").write_bytes(capture.read_bytes()[:-100])
    done = sqttctl("run", "--frame", 1, "-o", "x.rgp", *fake_driver(name, tmp_path / "cut", 1),
                   stdin=subprocess.DEVNULL, code=3)
    assert "truncated" in done.stderr and os.path.exists("x.rgp")


def test_a_remedy_names_only_options_of_run(name, tmp_path):
    lossy = Trace(11).dispatch().start().lose_packets().finish().save(tmp_path / "lossy")
    empty = Trace(11).save(tmp_path / "empty")
    own = set(re.findall(r"--[a-z-]+", sqttctl("run", "--help").stdout))
    for path, cause in (lossy, "lost-packets"), (empty, "no-waves"):
        done = sqttctl("run", "--frame", 1, "--json", *fake_driver(name, path, 1),
                       stdin=subprocess.DEVNULL, code=3)
        result, = (json.loads(line) for line in done.stdout.splitlines() if line != "written")
        remedy, = (fault["remedy"] for fault in result["faults"] if fault["cause"] == cause)
        assert remedy and set(re.findall(r"--[a-z-]+", remedy)) <= own


def test_the_programs_status_is_passed_on():
    sqttctl("run", "--", "sh", "-c", "exit 42", code=42)
    assert "died first" in sqttctl("run", "--", "sh", "-c", "kill $$", code=143).stderr
    assert "cannot start" in sqttctl("run", "--", "./missing", code=1).stderr
    assert "cannot create" in sqttctl("run", "-o", "a/b", "--", "touch", "ran", code=1).stderr
    assert os.listdir() == []


def test_variables_for_every_version_join_the_users_own():
    def variables(*options):
        done = sqttctl("run", *options, "--", "env", code=1, env={
            **os.environ, "AMD_DEBUG": "nodcc", "MESA_VK_TRACE_FRAME": "99"})
        return dict(line.partition("=")[::2] for line in done.stdout.splitlines())

    armed = variables("--frame", 7, "--buffer-size", "64MiB")
    assert armed["AMD_DEBUG"] == "nodcc,sqtt" and armed["MESA_VK_TRACE"] == "rgp"
    assert (armed["MESA_VK_TRACE_FRAME"] == armed["RADV_THREAD_TRACE"]
            == armed["AMD_THREAD_TRACE_TRIGGER"] == "7")
    assert armed["RADV_THREAD_TRACE_BUFFER_SIZE"] == str(64 << 20)
    assert armed["AMD_THREAD_TRACE_BUFFER_SIZE"] == str(64 << 10)

    armed = variables("--delay", "1min", "--driver", "radv")
    assert armed["AMD_DEBUG"] == "nodcc" and "MESA_VK_TRACE_FRAME" not in armed
    assert armed["MESA_VK_TRACE_TRIGGER"] == armed["RADV_THREAD_TRACE_TRIGGER"]
    assert not os.path.exists(os.path.dirname(armed["MESA_VK_TRACE_TRIGGER"]))


@pytest.mark.parametrize("arguments", [
    [], ["--submit", "0", "true"], ["--submit", "5-2", "true"], ["--submit", "1-9999", "true"],
    ["--frame", "1", "--delay", "1s", "true"], ["--delay", "5", "true"], ["--driver", "x", "true"],
])
def test_wrong_usage(arguments):
    sqttctl("run", *arguments, code=2)


def test_a_frame_that_was_overwritten_is_replaced(name, capture):
    driver = """
import os, signal, sys, time
def write(name):
    with open(f"/tmp/{name}_2026.01.02_03.04.05.rgp", "wb") as out:
        out.write(open(sys.argv[1], "rb").read())
trigger, client = os.environ["MESA_VK_TRACE_TRIGGER"], os.getppid()
for frame in range(3):
    deadline = time.monotonic() + 60
    while not os.path.exists(trigger) and time.monotonic() < deadline:
        time.sleep(0.001)
    os.unlink(trigger)
    if frame == 0:
        continue
    os.kill(client, signal.SIGSTOP)
    while open(f"/proc/{client}/stat").read().split()[2] != "T":
        time.sleep(0.001)
    for _ in range(2 if frame == 1 else 1):
        write(sys.argv[2])
    os.kill(client, signal.SIGCONT)
"""
    done = sqttctl("run", "--frames", 2, "--delay", "1ms", "-o", "x.rgp", "--", PYTHON, "-c",
                   driver, capture, name, stdin=subprocess.DEVNULL)
    assert "overwrote a frame" in done.stderr
    assert sorted(glob.glob("*.rgp")) == ["x-2.rgp", "x-3.rgp"]
