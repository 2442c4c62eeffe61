# SPDX-License-Identifier: MIT
"""sqttctl never hangs, misses its program, leaves a file or advises what it cannot do."""

import json
import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import pytest

from helpers import run, sqttctl
from simulator import Simulator, wait_for
from users import Agent, Machine, become

pytestmark = pytest.mark.usefixtures("in_empty_directory")

SHORT = "--duration", "20ms", "--buffer-size", "4MiB"
# Lets the test register a dialog for sqttctl, and then lingers as the real one does.
FAKE_AGENT = """#!/bin/bash
touch asked
until test -e registered; do sleep 0.02; done
eval "exec sleep 600 $2>&-"
"""
# Runs the program $0 for a frame or two every 0.4 s, until there is a capture.
IN_BURSTS = """$0 >&2 & trap 'kill $!; kill -CONT $!' EXIT; trap exit TERM; echo $! > pid
until test -e x.rgp; do sleep 0.02; kill -STOP $!; sleep 0.4; kill -CONT $!; done"""


@pytest.fixture(scope="module")
def sim():
    with Simulator("--chip", "vangogh") as simulator:
        yield simulator


@pytest.mark.slow
@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to become other users")
def test_the_end_of_a_program_is_noticed_beside_the_polkit_agent(root, build):
    terminal, other_end = pty.openpty()
    with Machine(root, build) as machine, open(terminal), open(other_end) as keyboard:
        home = machine.home / "dave"
        (machine.home / "bin/pkttyagent").write_text(FAKE_AGENT)
        (machine.home / "bin/pkttyagent").chmod(0o755)
        client = machine.spawn(
            *become("dave"), "sqttctl", "capture", *SHORT, "--count", 1000, "-o", "x.rgp", "--",
            "sh", "-c", "sqttd-sim-workload & until test -e x-1.rgp; do sleep 0.02; done; kill $!",
            cwd=home, stdin=keyboard, stdout=subprocess.DEVNULL)
        wait_for((home / "asked").exists, "the agent")
        agent = Agent(machine, client.pid)
        (home / "registered").touch()

        def has_ended():
            agent.client.dispatch()
            if agent.prompts:
                agent.answer(correctly=True)
            return client.poll() is not None
        with agent.client:
            wait_for(has_ended, "sqttctl to end", timeout=30)
        assert client.returncode == 1 and (home / "x-1.rgp").exists()


@pytest.mark.slow
def test_a_program_whose_light_work_comes_in_bursts_is_captured(sim, build):
    client = sim.spawn("sqttctl", "capture", "--duration", "1s", "--no-counters", "--json", "-o",
                       "x.rgp", "--", "bash", "-c", IN_BURSTS,
                       build / "sim/workload/sqttd-sim-workload", stdout=subprocess.PIPE)
    result = json.loads(client.communicate(timeout=30)[0])
    assert result["target"]["pid"] == int(Path("pid").read_text())


def test_a_killed_capture_leaves_no_file(sim):
    client = sim.spawn("sqttctl", "capture", "--duration", "20s", "--no-counters", "-o", "x.rgp")
    sim.wait_tracing()
    client.kill()
    client.wait()
    assert os.listdir() == []
    wait_for(lambda: not sim.sqttctl_json("gpus")["gpus"][0]["busy"], "the clean-up")


@pytest.mark.parametrize("without_proc", [False, True], ids=["nameless", "hidden"])
@pytest.mark.parametrize("command", [["export", "-o", "x.html"], ["export", "-o", "x.csv"],
                                     ["view", "-o", "x.html"], ["annotate", "-o", "x.rgp"]])
def test_a_signal_while_writing_leaves_the_older_file_alone(root, command, without_proc):
    """The kernel sends SIGXFSZ in the midst of writing. Without its descriptors in /proc, sqttctl
    must use a hidden name, as on a file system that has no O_TMPFILE."""
    hide = ["unshare", "--map-root-user", "--mount", "sh", "-c",
            'mount -t tmpfs -o mode=0 none /proc/$$/fd && exec setpriv --bounding-set=-all "$@"',
            "sh"]
    Path(command[-1]).write_text("older")
    run(*hide * without_proc, "prlimit", "--fsize=100", "--core=0", "sqttctl", *command,
        root / "tests/releases/0.1.0/capture.rgp", code=-signal.SIGXFSZ)
    assert os.listdir() == command[-1:] and Path(command[-1]).read_text() == "older"


def test_a_new_file_has_the_usual_mode_and_a_replaced_one_keeps_its_own(root):
    Path("old.csv").touch(0o604)
    for name in "old.csv", "new.csv":
        sqttctl("export", root / "tests/releases/0.1.0/capture.rgp", "-o", name, umask=0o027)
    assert {name: os.stat(name).st_mode & 0o777 for name in os.listdir()} == \
        {"old.csv": 0o604, "new.csv": 0o640}


def assert_advises_only_its_own(verb, done):
    advised = set(re.findall(r"--[a-z-]+[a-z]", done.stdout + done.stderr))
    assert advised and advised <= set(re.findall(r"--[a-z-]+", sqttctl(verb, "--help").stdout))


@pytest.mark.slow
@pytest.mark.parametrize("verb, arguments", [
    ("capture", SHORT), ("stat", SHORT[:2]), ("selftest", ["--safe"])])
def test_the_remedy_for_clock_limits_works_in_each_command(verb, arguments):
    with Simulator("--chip", "vangogh", "--power-level", "manual") as sim:
        sim.run("sh", "-c", "printf 'p 1 1 2000\\n' > $0 && echo c > $0",
                "/sys/bus/pci/devices/0000:04:00.0/pp_od_clk_voltage")
        done = sim.sqttctl(verb, *arguments, code=1)
        assert "--reset-clock-limits" in done.stdout + done.stderr
        assert_advises_only_its_own(verb, done)
        sim.sqttctl(verb, *arguments, "--reset-clock-limits")
        assert sim.gpu()["power_level"] == "manual"


@pytest.mark.slow
def test_the_self_test_has_the_option_that_its_refusal_names():
    with Simulator("--chip", "vangogh", "--kernel", "6.8.0") as sim:
        assert "--force" in sim.sqttctl("selftest", "--safe", code=None).stdout
        assert "--force" not in sim.sqttctl("selftest", "--safe", "--force").stdout


@pytest.mark.slow
def test_a_counter_that_could_not_see_the_work_is_null_with_its_reason():
    with Simulator("--chip", "vangogh", "--workload", "--scene compute --uncounted") as sim:
        counters = {counter["name"]: counter
                    for counter in sim.sqttctl_json("stat", *SHORT[:2])["counters"]}
        assert re.search(r"^l0_hit_rate +- +could not be counted", sim.sqttctl("stat").stdout, re.M)
    assert counters["l0_hit_rate"]["value"] is None and counters["l0_hit_rate"]["reason"]
    assert counters["l2_hit_rate"]["value"] > 0 and counters["l2_hit_rate"]["reason"] is None


@pytest.mark.slow
def test_each_kind_of_option_reaches_the_service_as_it_was_typed():
    with Simulator() as sim:
        result = sim.sqttctl_json(
            "capture", "--duration", "20.000001ms", "--buffer-size", "4.5MiB", "--engines", "0,2-3",
            "--clocks", "Min-Memory", "--gpu", "4:0.0", "--no-counters", "--counters", "l2_misses",
            "--instructions", "--no-instructions", "--pid", sim.workload_pid)
    settings = result["settings"]
    assert (settings["duration_ns"], settings["buffer_size"]) == (20_000_001, 9 << 19)
    assert (settings["clocks"], settings["instructions"]) == ("min-memory", False)
    assert settings["counters"] == ["l2_misses"]
    assert [engine["se"] for engine in result["engines"]] == [0, 2, 3]
