# SPDX-License-Identifier: MIT
"""What a stranger can send: -v, --debug-dir, the journal's levels, and failures as JSON."""

import json
import os
import re
import subprocess
from pathlib import Path

import dbus
import pytest

import radv
from bus import MANAGER, Client, refusal
from helpers import run, sqttctl, sqttctl_json
from simulator import Simulator
from users import USERS, Machine, become

pytestmark = pytest.mark.usefixtures("in_empty_directory")

CAPTURE = "capture", "--duration", "20ms", "--buffer-size", "4MiB", "-o", "x.rgp"
STEP = r"\[ *\d+\.\d{3}\] "
TIME = r"\([\d.]+ [num]?s\)"


@pytest.fixture(scope="module")
def ibs(tmp_path_factory):
    return tmp_path_factory.mktemp("ibs")


@pytest.fixture(scope="module")
def sim(ibs):
    with Simulator("--chip", "vangogh", "--log-ibs", ibs) as simulator:
        yield simulator


def contents(paths):
    return sorted(path.read_bytes() for path in paths)


def test_verbose_shows_each_ioctl_that_the_kernel_saw(sim):
    sim.record_calls()
    done = sim.sqttctl(*CAPTURE, "-v", "--json")
    assert json.loads(done.stdout)["verdict"] == "complete"
    assert all(re.match(STEP, line) for line in done.stderr.splitlines())
    seen = [call["call"] for call in sim.calls()]
    for name in "CS", "WAIT_CS", "CTX", "VM", "GEM_CREATE", "GEM_VA", "GEM_MMAP":
        logged = re.findall(rf"AMDGPU_{name} .* = .*{TIME}$", done.stderr, re.M)
        assert len(logged) == seen.count(name) > 0, name
    assert re.search(r"read back: WPTR 0x\w+", done.stderr)


def test_the_debug_directory_has_what_the_gpu_got_and_gave(sim, ibs):
    earlier = set(ibs.iterdir())
    done = sim.sqttctl(*CAPTURE, "--debug-dir", "debug")
    debug = Path("debug")
    assert done.stderr == "sqttctl: the files for a bug report are in debug\n"
    assert contents(debug.glob("ib-*.bin")) == contents(set(ibs.iterdir()) - earlier) != []
    result = json.loads((debug / "result.json").read_text())
    assert sqttctl_json("check", debug / "try1-se0.sqtt")["waves"] == result["waves"] > 0
    assert "AMDGPU_CS" in (debug / "log.txt").read_text()
    assert json.loads((debug / "doctor.json").read_text())["gpus"][0]["generation"] == "GFX10.3"
    assert (debug / "doctor.txt").read_text() == sim.sqttctl("doctor").stdout
    assert re.match(r"sqttctl +\d.*\nsqttd +\d.*\nLinux +6.18.*\nlibdrm +2\.4\.\d+ .*\nMesa ",
                    (debug / "versions.txt").read_text())
    assert "not empty" in sim.sqttctl(*CAPTURE, "--debug-dir", "debug", code=1).stderr


@pytest.mark.parametrize("action, line", [
    ("fail", rf"AMDGPU_CS .* = EIO {TIME}\n"),
    ("hold", r"AMDGPU_CS .* \.\.\.\n.*SIGKILL(?s:.*)UNRESERVE_VMID = 0")
], ids=["failed call", "killed worker"])
def test_a_failed_capture_leaves_its_files_too(sim, action, line):
    sim.trap(action, call="CS")
    client = sim.spawn("sqttctl", *CAPTURE, "--debug-dir", "debug", stderr=subprocess.PIPE,
                       text=True)
    if action == "hold":
        sim.kill(sim.wait_held())
    message = client.communicate(timeout=120)[1].splitlines()[0]
    log = Path("debug/log.txt").read_text()
    assert client.returncode == 1 and re.search(line, log) and message in log
    assert os.listdir() == ["debug"] and any(Path("debug").glob("ib-*.bin"))
    assert {"doctor.txt", "versions.txt"} < set(os.listdir("debug"))


def test_without_a_service_the_directory_says_so():
    sqttctl(*CAPTURE, "--debug-dir", "debug", code=1)
    assert "system bus" in Path("debug/log.txt").read_text()
    assert "not reachable" in Path("debug/versions.txt").read_text()


@pytest.mark.slow
def test_each_of_several_captures_keeps_its_files_and_the_targets_mesa_is_named():
    with Simulator("--chip", "vangogh", "--workloads", 0) as sim:
        target = radv.start(sim, "25.0.7")
        sim.sqttctl(*CAPTURE, "--pid", target.pid, "--count", 2, "--debug-dir", "debug", code=None)
    assert {"1-try1-se0.sqtt", "2-try1-se0.sqtt", "2-result.json"} < set(os.listdir("debug"))
    assert re.search(r"^Mesa +25\.0\.7\S* \(the target's libvulkan_radeon.so\)$",
                     Path("debug/versions.txt").read_text(), re.M)


@pytest.mark.slow
def test_the_log_goes_to_its_caller_alone_and_only_when_asked(sim):
    with Client(sim) as caller, Client(sim) as other:
        heard = {caller: [], other: []}
        for client, texts in heard.items():
            client.connection.add_signal_receiver(
                lambda _, text, texts=texts: texts.append(text), "Log", MANAGER)
        other.capture("x.rgp", duration="20ms")
        caller.capture("x.rgp", duration="20ms", verbose=True)
        other.call("ListGpus")
        caller.dispatch()
    assert "AMDGPU_CS" in "".join(heard[caller]) and heard[other] == []


@pytest.mark.slow
@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to become other users")
def test_an_ordinary_user_gets_the_log_and_nothing_of_anothers(root, build):
    with Machine(root, build) as machine:
        theirs = machine.start_workload(*become("bob"), name="secret").pid
        machine.start_workload(*become("alice"))
        for name, target, code in ("own", [], 0), ("refused", ["--pid", theirs], 5):
            client = machine.start_sqttctl("alice", *CAPTURE, *target, "--debug-dir", name)
            client.communicate(timeout=120)
            files = list((machine.home / "alice" / name).iterdir())
            text = "".join(path.read_text() for path in files if path.suffix in (".txt", ".json"))
            assert client.returncode == code and "polkit: " in text and "secret" not in text
            traced = any(path.suffix == ".sqtt" for path in files)
            assert ("AMDGPU_CS" in text) == traced == (code == 0)
            assert {path.stat().st_uid for path in files} == {USERS["alice"]}


def test_the_debug_output_must_be_a_descriptor_of_a_file(sim):
    ends = os.pipe()
    with Client(sim) as client:
        assert "must be a file descriptor" in refusal(client.capture, "x.rgp", debug_output="a")
        assert "not a pipe" in refusal(client.capture, "x.rgp",
                                       debug_output=dbus.types.UnixFd(ends[1]))
    for end in ends:
        os.close(end)


@pytest.mark.slow
@pytest.mark.parametrize("level, expected", [
    ("warning", {"Input/output error"}),
    ("notice", {"Input/output error", "no process called"}),
    ("info", {"Input/output error", "no process called", "complete"}),
    ("debug", {"Input/output error", "no process called", "complete", "AMDGPU_CS"}),
])
def test_the_journal_has_levels(tmp_path, level, expected):
    (tmp_path / "conf").write_text(f"[service]\nlog_level = {level}\n")
    with Simulator("--chip", "vangogh", "--config", tmp_path / "conf") as sim:
        sim.sqttctl(*CAPTURE)
        sim.sqttctl(*CAPTURE, "--name", "nothing", code=1)
        sim.trap("fail", call="CS")
        sim.sqttctl(*CAPTURE, code=1)
        sim.sqttctl("gpus")
        journal = sim.log()
    assert {words for words in ("Input/output error", "no process called", "complete", "AMDGPU_CS")
            if words in journal} == expected


def failure(done):
    """The name of the error, whose message must be the one on standard error."""
    printed = json.loads(done.stdout)
    assert done.stderr.splitlines()[0] == f"sqttctl: {printed['message']}"
    return printed["error"]


def test_each_command_with_json_fails_in_json():
    verbs = [verb for verb in re.findall(r"^  (\w+)  ", sqttctl("--help").stdout, re.M)
             if "--json" in sqttctl(verb, "--help").stdout]
    arguments = {"run": ["./missing"], "diff": ["a", "b"], "check": ["a"], "report": ["a"],
                 "isa": ["a"]}
    assert set(verbs) > set(arguments)
    for verb in verbs:
        assert failure(sqttctl(verb, "--nonesuch", "--json", code=2)) == "InvalidArgs"
        done = sqttctl(verb, "--json", *arguments.get(verb, []), code=1)
        if verb == "doctor":
            assert json.loads(done.stdout)["findings"][0]["id"] == "no-system-bus"
        else:
            assert failure(done) == ("Failed" if verb in arguments else "Unreachable")


def test_the_services_error_keeps_its_name(sim):
    assert failure(sim.sqttctl("capture", "--json", "--name", '"\033', code=1)) == "NoSuchProcess"


def test_a_programs_own_json_option_is_not_ours():
    assert run("sqttctl", "run", "true", "--json", code=1).stdout == ""
