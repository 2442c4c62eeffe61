# SPDX-License-Identifier: MIT
"""The bus interface, as a program that was written against its manual sees it."""

import os
import re
import signal
import subprocess
from xml.etree import ElementTree

import dbus
import pytest

from bus import JOB, MANAGER, PATH, Client, refusal
from helpers import sqttctl
from simulator import Simulator, wait_for


@pytest.fixture(scope="module")
def sim():
    with Simulator() as simulator:
        yield simulator


@pytest.fixture
def client(sim):
    with Client(sim) as connection:
        yield connection


@pytest.fixture
def path(tmp_path):
    return tmp_path / "x.rgp"


@pytest.mark.parametrize("options, message", [
    ({"durration": "1s"}, "InvalidArgs: unknown option 'durration'"),
    ({"risky": True}, "InvalidArgs: unknown option 'risky'"),
    ({"duration": 100}, "InvalidArgs: option 'duration' must be a string such as '100ms'"),
    ({"duration": "100"}, "InvalidArgs: option 'duration': .*ms"),
    ({"duration": "0s"}, "InvalidArgs: option 'duration': it must be more than 0"),
    ({"buffer_size": "64MS"}, "InvalidArgs: option 'buffer_size': .*MiB"),
    ({"pid": -1}, "InvalidArgs: option 'pid': -1 is out of range"),
    ({"pid": 1.0}, "InvalidArgs: option 'pid' must be a number"),
    ({"pid": 1, "name": "x"}, "InvalidArgs: option 'name' cannot go with 'pid'"),
    ({"pid": 1, "counters_only": True}, "InvalidArgs: option 'pid' cannot go with 'counters_only'"),
    ({"counters_only": True, "counters": False}, "InvalidArgs: .* 'counters' turned off"),
    ({"gpu": "../../etc"}, "InvalidArgs: .* is no PCI address"),
    ({"gpu": "9:00.0"}, "NoGpu: no AMD GPU is at 0000:09:00.0; there is 0000:04:00.0"),
    ({"engines": "0,"}, "InvalidArgs: .* no list of engines"),
    ({"engines": "3-1"}, "InvalidArgs: .* no list of engines"),
    ({"engines": "7"}, "InvalidArgs: navi21 has no shader engine 7"),
    ({"counters": "l9_hits"}, "InvalidArgs: .*l9_hits"),
    ({"clocks": "fast"}, "InvalidArgs: .* none of peak"),
    ({"duration": "31s"}, "LimitsExceeded: 31 s is over the limit of 30 s"),
    ({"duration": "6s", "all": True}, "LimitsExceeded: .*whole_gpu_duration"),
    ({"delay": "11min"}, r"LimitsExceeded: .*\(delay under"),
    ({"buffer_size": "2GiB"}, "LimitsExceeded: 2 GiB is over the limit of 1 GiB"),
    ({"name": "x" * 256}, "LimitsExceeded: option 'name': over the limit of 255 bytes"),
    ({"counters": "x" * 1025}, "LimitsExceeded: option 'counters': over the limit of 1024 bytes"),
    ({"name": "\ufdd0"}, "InvalidArgs: an option holds a Unicode noncharacter"),
    ({"name": "\x1b[2J"}, r"NoSuchProcess: no process called '\?\[2J'"),
], ids=lambda value: str(value)[:40] if isinstance(value, dict) else "")
def test_wrong_options_are_refused_by_name(client, path, options, message):
    assert re.match(message, refusal(client.capture, path, **options))
    assert path.stat().st_size == 0


@pytest.mark.parametrize("flags, message", [
    (os.O_RDONLY, "not open for writing"),
    (os.O_WRONLY | os.O_APPEND, "must not be open for appending"),
])
def test_a_wrong_output_is_refused_and_kept(client, path, flags, message):
    path.write_text("precious")
    with open(os.open(path, flags)) as output:
        assert message in refusal(client.capture, output.fileno())
    assert path.read_text() == "precious"


def test_a_pipe_is_refused(client):
    ends = os.pipe()
    assert re.match("InvalidArgs: .*not a pipe", refusal(client.capture, ends[1]))
    for end in ends:
        os.close(end)


def test_a_memfd_takes_a_capture_in_place_of_its_content(client, sim):
    fd = os.memfd_create("capture")
    os.ftruncate(fd, 1 << 30)
    pidfd = os.pidfd_open(sim.workload_pid)
    result = client.capture(fd, pidfd=dbus.types.UnixFd(pidfd), engines="0, 2-3", gpu="04:00.0")
    assert result["target"]["pid"] == sim.workload_pid
    assert [engine["se"] for engine in result["engines"]] == [0, 2, 3]
    assert result["bytes"] == os.fstat(fd).st_size
    sqttctl("check", f"/proc/self/fd/{fd}", pass_fds=[fd])
    os.close(fd)
    os.close(pidfd)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [dbus.Int32, dbus.UInt32, dbus.Int64, dbus.UInt64])
def test_a_number_may_have_any_integer_type(client, sim, path, kind):
    result = client.capture(path, pid=kind(sim.workload_pid), duration="20ms")
    assert result["target"]["pid"] == sim.workload_pid


def test_the_result_has_what_the_manual_says(client, path, root):
    result = client.capture(path)
    manual = (root / "docs/man/org.sqttd.Tracer1.5.scd").read_text()
    section = manual.split("# RESULT")[1].split("# ERRORS")[0]
    named = {key for line in re.findall(r"^\*\w+\*(?:, \*\w+\*)*$", section, re.M)
             for key in re.findall(r"\w+", line)}
    # The others need lost packets, a watch, or a program that marks its frames.
    assert set(result) == named - {"lost", "watch", "threads", "marks"}

    def keys(value):
        if isinstance(value, dict):
            return set(value).union(*map(keys, value.values()))
        return set().union(*map(keys, value)) if isinstance(value, list) else set()
    assert keys(result) <= {word.replace("\\", "") for word in re.findall(r"\*(\S+?)\*", section)}

    window = result["window"]
    assert window["end_ns"] - window["start_ns"] >= 100_000_000
    first, last = result["disturbed"]
    assert first["start_ns"] <= window["start_ns"] <= first["end_ns"]
    assert last["start_ns"] <= window["end_ns"] <= last["end_ns"]


def test_the_manual_names_every_member(client, path, root):
    job = client.start(path, delay="1min")
    manual = (root / "docs/man/org.sqttd.Tracer1.5.scd").read_text()
    for where, name in (PATH, MANAGER), (job, JOB):
        tree = ElementTree.fromstring(
            client.call("Introspect", path=where, interface=dbus.INTROSPECTABLE_IFACE))
        section = manual.split(f"# INTERFACE {name}\n")[1].split("\n# ")[0]
        heads = " ".join(re.findall(r"^(?:\*|Signal|Propert).*", section, re.M))
        assert {member.get("name") for member in tree.find(f"interface[@name='{name}']")} == \
            set(re.findall(r"\*(\w+)\*", heads))


def test_stop_keeps_what_is_there(client, sim, path):
    job = client.start(path, duration="30s", counters=False)
    client.wait_state(job, "tracing")
    sim.wait_submitting(sim.workload_pid)
    assert 0 < client.get(job, "Progress") < 1
    client.job(job, "Stop")
    result = client.result(job)
    assert result["window"]["stopped_early"] and result["waves"] > 0
    sqttctl("check", path)
    assert refusal(client.job, job, "Stop").startswith("UnknownObject")


@pytest.mark.parametrize("state, method", [("tracing", "Cancel"), ("waiting", "Cancel"),
                                           ("waiting", "Stop")])
def test_cancel_keeps_nothing(client, sim, path, state, method):
    before = sim.objects(sim.workload_pid)
    job = client.start(path, duration="30s", delay="1min" if state == "waiting" else "0s")
    client.wait_state(job, state)
    client.job(job, method)
    assert client.result(job)["error"] == "org.sqttd.Tracer1.Error.Cancelled"
    assert path.stat().st_size == 0
    assert not sim.gpu()["tracing"] and sim.objects(sim.workload_pid) == before


@pytest.mark.slow
def test_a_job_is_its_owners_alone_and_ends_with_them(client, sim, tmp_path):
    with Client(sim) as owner:
        job = owner.start(tmp_path / "first.rgp", duration="30s")
        owner.wait_state(job, "tracing")
        for method in "Stop", "Cancel":
            assert refusal(client.job, job, method).startswith("UnknownObject")
        assert refusal(client.get, job, "State").startswith("UnknownObject")
        assert client.call("ListGpus")[0]["busy"]
        assert refusal(client.capture, tmp_path / "second.rgp").startswith("Busy: GPU 0000:04:00.0")
        assert owner.get(job, "State") == "tracing"
    sim.wait_tracing(False)
    assert client.capture(tmp_path / "second.rgp")["verdict"] == "complete"
    assert (tmp_path / "first.rgp").stat().st_size == 0
    client.dispatch()
    assert client.finished == {}


def test_each_capture_is_logged_with_who_and_what(client, sim, path):
    client.capture(path, duration="20ms")
    entry = rf"User {os.getuid()} .pid {os.getpid()}. traced .*pid {sim.workload_pid}.: complete"
    wait_for(lambda: re.search(entry, sim.log()), "the log entry")


def test_a_second_daemon_leaves_the_first_alone(client, sim, tmp_path):
    done = sim.run("sqttd", env={"RUNTIME_DIRECTORY": str(tmp_path)}, code=1)
    assert "owns org.sqttd.Tracer1 already" in done.stderr
    assert client.call("ListGpus")[0]["supported"]


@pytest.mark.slow
def test_it_exits_when_idle_but_not_in_a_capture(tmp_path):
    (tmp_path / "conf").write_text("[service]\nidle_timeout = 2s\n")
    with Simulator("--no-daemon") as sim, Client(sim) as client:
        daemon = sim.spawn("sqttd", "--idle-exit", "--config", tmp_path / "conf",
                           env={"RUNTIME_DIRECTORY": str(tmp_path / "run")})
        wait_for(lambda: client.connection.name_has_owner("org.sqttd.Tracer1"), "the daemon")
        assert client.capture(tmp_path / "x.rgp", delay="3s")["verdict"] == "complete"
        assert daemon.wait(60) == 0
        assert os.listdir(tmp_path / "run") == []


@pytest.mark.slow
def test_sigterm_cancels_and_cleans_up_first(tmp_path):
    with Simulator("--no-daemon") as sim, Client(sim) as client:
        daemon = sim.spawn("sqttd", env={"RUNTIME_DIRECTORY": str(tmp_path / "run")},
                           stderr=subprocess.DEVNULL)
        wait_for(lambda: client.connection.name_has_owner("org.sqttd.Tracer1"), "the daemon")
        job = client.start(tmp_path / "x.rgp", duration="30s")
        client.wait_state(job, "tracing")
        daemon.send_signal(signal.SIGTERM)
        assert client.result(job)["message"] == "cancelled: the service is stopping"
        assert daemon.wait(60) == 0
        assert not sim.gpu()["tracing"] and os.listdir(tmp_path / "run") == []
