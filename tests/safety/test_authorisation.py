# SPDX-License-Identifier: MIT
"""Who may trace and see what, with real users and the real polkitd."""

import contextlib
import json
import os
import re
import signal
import sys
from pathlib import Path

import dbus
import pytest
from gi.repository import Gio, GLib

from bus import MANAGER, NAME, PATH, refusal
from helpers import run, sqttctl_json
from simulator import wait_for
from users import POLKIT, SOFT_FILE_LIMIT, USERS, Agent, Machine, become, ending

pytestmark = [pytest.mark.slow,
              pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to become other users")]

CAPTURE = "capture", "--json", "--raw", "--buffer-size", "4MiB", "-o", "x.rgp"
REFUSED = 5
CAP_WAKE_ALARM = 35
OWN, ANY = "org.sqttd.trace-own", "org.sqttd.trace-any"
# Executes its further arguments under a chosen pid, through clone3().
WITH_PID = """import ctypes, os, signal, struct, sys
pid = ctypes.c_int(int(sys.argv[1]))
arguments = struct.pack("10Q", 0, 0, 0, 0, signal.SIGCHLD, 0, 0, 0, ctypes.addressof(pid), 1)
child = ctypes.CDLL(None).syscall(435, arguments, ctypes.c_size_t(len(arguments)))
if child == 0:
    os.execvp(sys.argv[2], sys.argv[2:])
assert child == pid.value
signal.signal(signal.SIGTERM, lambda *_: os.kill(child, signal.SIGTERM))
os.wait()
"""
# Executes its arguments under a seccomp filter that allows everything. Root needs no no_new_privs.
WITH_FILTER = """import ctypes, os, struct, sys
allow = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7fff0000))
program = struct.pack("HP", 1, ctypes.addressof(allow))
assert ctypes.CDLL(None).prctl(22, ctypes.c_ulong(2), program) == 0
os.execvp(sys.argv[1], sys.argv[1:])
"""


@pytest.fixture(scope="module")
def machine(root, build):
    for probe in ["unshare", "--mount"], [*become("alice"), "unshare", "--map-current-user"]:
        if run(*probe, "true", code=None).returncode != 0:
            pytest.skip("needs mount and user namespaces, which a container or a chroot may deny")
    with Machine(root, build) as simulation:
        simulation.games = {user: simulation.start_workload(*become(user), name=f"{user}-game").pid
                            for user in ("alice", "bob")}
        yield simulation


@pytest.fixture(autouse=True)
def fresh_record(machine):
    machine.release()
    machine.record_calls()


@pytest.fixture
def output():
    fd = os.memfd_create("capture")
    yield fd
    os.close(fd)


def finish(client, code=0):
    """Gives the JSON of a success, or the message of a failure."""
    result, message = client.communicate(timeout=120)
    assert client.returncode == code, message
    return message if code else json.loads(result)


def capture(machine, user, *arguments, code=0, **wrappers):
    return finish(machine.start_sqttctl(user, *CAPTURE, *arguments, **wrappers), code)


def assert_no_gpu_was_touched(machine):
    assert not {"CTX", "VM", "CS", "GEM_CREATE"} & {call["call"] for call in machine.calls()}


def status_field(pid, key):
    return re.search(rf"^{key}:\s*(.*)", Path(f"/proc/{pid}/status").read_text(), re.M)[1].split()


def assert_unprivileged(worker):
    for key, value in ("CapPrm", 0), ("CapEff", 0), ("CapAmb", 0), ("NoNewPrivs", 1):
        assert int(status_field(worker, key)[0], 16) == value
    assert os.stat(f"/proc/{worker}/mem").st_uid == 0


def execute_setuid(machine, target):
    target.begin("os", "execv", f"{machine.home}/bin/sleep-as-bob", ["sleep", "600"])
    wait_for(lambda: int(status_field(target.pid, "Uid")[1]) == USERS["bob"], "the execution")


def open_gpu(machine, target, *path):
    """Gives the descriptor, and the arguments that choose its file although it is idle."""
    fd = target.open(*path)
    return fd, ["--pid", target.pid, "--client", machine.files(target.pid)[0]["client"]]


@contextlib.contextmanager
def with_agent(machine, user, *arguments):
    """A capture whose process has a password dialog."""
    client = machine.start_sqttctl(user, *CAPTURE, *arguments,
                                   within=["sh", "-c", 'kill -STOP $$; exec "$@"', "sh"])
    os.waitid(os.P_PID, client.pid, os.WSTOPPED)
    agent = Agent(machine, client.pid)
    client.send_signal(signal.SIGCONT)
    with agent.client:
        yield client, agent


@pytest.mark.parametrize("by", ["pid", "name", "default"])
def test_a_member_of_the_group_traces_their_own_process(machine, by):
    target = {"pid": ["--pid", machine.games["alice"]], "name": ["--name", "alice-game"]}
    result = capture(machine, "alice", *target.get(by, []))
    assert result["target"]["pid"] == machine.games["alice"] and result["waves"] > 0


def test_trace_any_reaches_another_user_and_the_whole_gpu(machine):
    assert capture(machine, "carol", "--name", "bob-game")["target"]["pid"] == machine.games["bob"]
    assert capture(machine, "carol", "--all")["waves"] > 0


def test_another_users_process_is_refused(machine):
    message = capture(machine, "alice", "--pid", machine.games["bob"], code=REFUSED)
    assert re.search(f"password for {ANY}.*runs as another user", message)
    assert "bob-game" not in message
    entry = rf"User {USERS['alice']} .* failed to trace .pid {machine.games['bob']}.: not author"
    wait_for(lambda: re.search(entry, machine.log()), "the log entry")
    assert "no process called" in capture(machine, "alice", "--name", "bob-game", code=1)
    assert not any(call["call"] == "borrow" for call in machine.calls())
    assert_no_gpu_was_touched(machine)


@pytest.mark.parametrize("arguments", [[*CAPTURE, "--all"], [*CAPTURE, "--force"],
                                       ["stat", "--count", 1], ["selftest", "--yes"]],
                         ids=["all", "force", "counters", "selftest"])
def test_what_concerns_everyone_needs_trace_any(machine, arguments):
    assert ANY in finish(machine.start_sqttctl("alice", *arguments), REFUSED)
    assert_no_gpu_was_touched(machine)


@pytest.mark.parametrize("user, words", [("dave", "wants a password for"), ("eve", "refuses"),
                                         ("sqttd", "wants a password for")])
def test_others_may_not_even_trace_their_own(machine, user, words):
    assert f"polkit {words} {OWN}" in capture(machine, user, code=REFUSED)
    assert_no_gpu_was_touched(machine)


@pytest.mark.parametrize("command, words", [
    (become("alice") + ["sleep-as-bob", 600], "runs as another user"),
    (["setpriv", f"--reuid={USERS['alice']}", f"--regid={USERS['bob']}", "--clear-groups",
      "sleep", 600], "runs with another group"),
    (become("alice", "--inh-caps=+sys_nice", "--ambient-caps=+sys_nice") + ["sleep", 600],
     "has capabilities that the caller lacks"),
    (become("alice") + [sys.executable, "-IS", "-c", "import ctypes, time; c = ctypes.CDLL(None);"
                        "c.prctl(4, 0, 0, 0, 0); c.prctl(15, b'sleep'); time.sleep(600)"],
     "has forbidden debugging"),
], ids=["set-uid", "group", "capability", "undumpable"])
def test_a_process_that_its_user_could_not_debug(machine, command, words):
    with ending(machine.spawn(*command)) as target:
        wait_for(lambda: status_field(target.pid, "Name")[0].startswith("sleep"), "the target")
        assert words in capture(machine, "alice", "--pid", target.pid, code=REFUSED)


def test_the_capability_that_a_desktop_session_hands_out_does_not_count(machine):
    desktop = become("alice", "--inh-caps=+wake_alarm", "--ambient-caps=+wake_alarm")
    with ending(machine.start_workload(*desktop)) as target:
        assert int(status_field(target.pid, "CapPrm")[0], 16) == 1 << CAP_WAKE_ALARM
        assert capture(machine, "alice", "--pid", target.pid)["waves"] > 0


def test_a_primary_node_needs_trace_any(machine):
    target = machine.start_drm_client("alice")
    with ending(target.process):
        _, arguments = open_gpu(machine, target, "/dev/dri/card0")
        assert "primary node" in capture(machine, "alice", *arguments, code=REFUSED)
    assert_no_gpu_was_touched(machine)


@pytest.mark.parametrize("after", ["VERSION", "borrow"])
def test_a_target_that_executes_a_set_uid_program_meanwhile(machine, after):
    target = machine.start_drm_client("alice")
    with ending(target.process):
        fd, arguments = open_gpu(machine, target)
        target.os("set_inheritable", fd, True)
        machine.trap("hold", call=after)
        client = machine.start_sqttctl("alice", *CAPTURE, *arguments)
        machine.wait_held()
        execute_setuid(machine, target)
        machine.release()
        assert "runs as another user" in finish(client, REFUSED)
    assert_no_gpu_was_touched(machine)


def test_nothing_is_told_of_a_target_that_became_another_users_during_the_prompt(machine):
    target = machine.start_drm_client("dave")
    target.os("getpid")
    prompted = with_agent(machine, "dave", "--pid", target.pid)
    with ending(target.process), prompted as (client, agent):
        assert agent.wait_prompt() == OWN
        execute_setuid(machine, target)
        agent.answer(correctly=True)
        assert agent.wait_prompt() == ANY
        agent.answer(correctly=False)
        assert "runs as another user" in finish(client, REFUSED)


@pytest.mark.parametrize("by", ["--pid", "--name"])
def test_a_pid_that_passes_to_another_users_process(machine, by):
    first = machine.start_workload(*become("alice"), name="short-lived")
    machine.trap("hold", call="VERSION")
    client = machine.start_sqttctl("alice", *CAPTURE, by,
                                   first.pid if by == "--pid" else "short-lived")
    machine.wait_held()
    first.terminate()
    first.wait()
    with ending(machine.start_workload(sys.executable, "-IS", "-c", WITH_PID, first.pid,
                                       *become("bob"), name="short-lived")):
        assert int(status_field(first.pid, "Uid")[0]) == USERS["bob"]
        machine.release()
        assert f"process {first.pid} has exited" in finish(client, 1)
    assert_no_gpu_was_touched(machine)


@pytest.mark.parametrize("sandbox", [
    {"within": ["setpriv", "--no-new-privs"]},
    {"within": ["unshare", "--map-current-user"]},
    {"before": ["unshare", "--pid", "--fork"]},
    {"before": [sys.executable, "-IS", "-c", WITH_FILTER]},
], ids=["no-new-privs", "user-namespace", "pid-namespace", "seccomp"])
def test_a_sandboxed_caller_cannot_reach_out(machine, sandbox):
    message = capture(machine, "alice", "--name", "alice-game", code=REFUSED, **sandbox)
    assert "outside the caller's sandbox" in message
    assert_no_gpu_was_touched(machine)


def test_a_number_from_another_pid_namespace_is_not_taken_for_ours(machine):
    done = machine.run("unshare", "--pid", "--fork", *become("alice"), "sh", "-c",
                       'exec "$@" 3>x.rgp', "sh", "gdbus", "call", "--system", "-d", NAME, "-o",
                       PATH, "-m", f"{NAME}.Manager.Capture", 3,
                       f"{{'pid': <{machine.games['alice']}>}}", cwd=machine.home / "alice", code=1)
    assert re.search("InvalidArgs: .*'pidfd'", done.stderr)


def test_a_sandboxed_target_is_its_users_to_trace(machine):
    with ending(machine.start_workload(*become("alice", "--no-new-privs"), "unshare",
                                       "--map-current-user")) as target:
        assert capture(machine, "alice", "--pid", target.pid)["waves"] > 0


@pytest.mark.parametrize("correctly", [True, False])
def test_a_password_prompt_decides(machine, correctly):
    with with_agent(machine, "dave", "--pid", machine.games["bob"]) as (client, agent):
        assert agent.wait_prompt() == ANY
        assert not machine.root.call("ListGpus")[0]["busy"]
        assert_no_gpu_was_touched(machine)
        agent.answer(correctly)
        answer = finish(client, 0 if correctly else REFUSED)
        assert answer["waves"] > 0 if correctly else ANY in answer


def test_the_prompt_is_withdrawn_when_the_caller_leaves(machine):
    with with_agent(machine, "dave") as (client, agent):
        agent.wait_prompt()
        client.kill()
        client.communicate()
        wait_for(lambda: agent.client.dispatch() or agent.withdrawn, "the prompt to be withdrawn")


def test_without_polkit_only_root_may_trace(machine, output):
    machine.polkit.terminate()
    machine.polkit.wait()
    try:
        wait_for(lambda: not machine.root.connection.name_has_owner(POLKIT), "polkit to leave")
        assert "polkit is not running" in capture(machine, "carol", code=REFUSED)
        assert_no_gpu_was_touched(machine)
        assert machine.root.capture(output, pid=machine.games["bob"], raw=True)["waves"] > 0
    finally:
        machine.start_polkit()


def test_a_slow_polkit_holds_up_only_those_who_need_it(machine, output):
    machine.polkit.send_signal(signal.SIGSTOP)
    try:
        patient, impatient = (machine.start_sqttctl(user, *CAPTURE) for user in ("alice", "bob"))
        assert machine.root.capture(output, pid=machine.games["bob"], raw=True)["waves"] > 0
        assert patient.poll() is None and impatient.poll() is None
        impatient.kill()
        impatient.communicate()
    finally:
        machine.polkit.send_signal(signal.SIGCONT)
    assert finish(patient)["waves"] > 0


@pytest.mark.parametrize("user, seen", [("alice", {"alice-game"}), ("dave", set()),
                                        ("carol", {"alice-game", "bob-game"})])
def test_processes_are_listed_to_their_user(machine, user, seen):
    with machine.connect(user) as client:
        assert {process["comm"] for process in client.call("ListProcesses")} == seen
        assert "-game" not in str(client.call("Diagnose"))


@pytest.mark.parametrize("user, hidden", [("alice", True), ("carol", False)])
def test_kernel_jobs_of_other_users_have_no_name(machine, user, hidden):
    result = capture(machine, user, "--pid", machine.games["alice"], "--duration", "500ms")
    names = {process["name"] for process in result["jobs"]["processes"]}
    assert "alice-game" in names and ("other" in names, "bob-game" in names) == (hidden, not hidden)
    ids = {entry.get(key) for group, key in (("processes", "pid"), ("list", "tid"))
           for entry in result["jobs"][group]}
    assert (machine.games["bob"] not in ids) == hidden
    assert not hidden or b"bob-game" not in (machine.home / user / "x.rgp").read_bytes()


@pytest.mark.parametrize("intruder", ["bob", "carol"])
def test_a_job_is_hidden_from_other_users(machine, output, intruder):
    with machine.connect("alice") as owner, machine.connect(intruder) as other:
        job = owner.start(output, delay="5min")
        owner.wait_state(job, "waiting")
        for method in "Stop", "Cancel":
            assert refusal(other.job, job, method).startswith("UnknownObject")
        assert refusal(other.get, job, "State").startswith("UnknownObject")
        folder, number = job.rsplit("/", 1)
        assert f'"{number}"' not in other.call("Introspect", path=folder,
                                               interface=dbus.INTROSPECTABLE_IFACE)
        assert owner.get(job, "State") == "waiting"
        owner.job(job, "Cancel")
        assert owner.result(job)["message"] == "cancelled: the caller asked for it"
        other.call("ListGpus")
        other.dispatch()
        assert not other.finished


def test_only_the_bus_is_believed_that_a_peer_has_left(machine):
    client = machine.start_sqttctl("alice", *CAPTURE, "--duration", "30s", "--no-counters")
    machine.wait_tracing()
    with machine.connect("bob") as other:
        bus = other.connection
        daemon = bus.get_name_owner(NAME)
        caller, = (name for name in bus.list_names() if client.pid == bus.call_blocking(
            dbus.BUS_DAEMON_NAME, dbus.BUS_DAEMON_PATH, dbus.BUS_DAEMON_IFACE,
            "GetConnectionUnixProcessID", "s", [name]))
        for receiver, peer in (daemon, caller), (caller, daemon):
            message = dbus.lowlevel.SignalMessage(dbus.BUS_DAEMON_PATH, dbus.BUS_DAEMON_IFACE,
                                                  "NameOwnerChanged")
            message.set_destination(receiver)
            message.append(peer, peer, "", signature="sss")
            bus.send_message(message)
            bus.call_blocking(receiver, "/", dbus.PEER_IFACE, "Ping", "", [])
    machine.wait_submitting(machine.games["alice"])
    client.send_signal(signal.SIGINT)
    assert finish(client)["window"]["stopped_early"]


def test_the_limit_of_requests_is_each_users_own(machine, output):
    with machine.connect("alice") as first, machine.connect("alice") as second:
        jobs = [first.start(output, delay="5min") for _ in range(16)]
        assert re.match("LimitsExceeded: .* 16 requests .*requests_per_user",
                        refusal(second.call, "ListGpus"))
        assert capture(machine, "bob")["waves"] > 0
        for job in jobs:
            first.job(job, "Cancel")
            first.result(job)
        assert second.call("ListGpus")


def test_the_limit_of_requests_from_all_users(machine, output):
    with machine.connect("alice") as alice:
        jobs = [machine.root.start(output, delay="5min") for _ in range(96)]
        assert re.match("LimitsExceeded: .* 96 requests", refusal(alice.call, "ListGpus"))
        for job in jobs:
            machine.root.job(job, "Cancel")
            machine.root.result(job)
        assert alice.call("ListGpus")


def test_a_burst_of_calls_does_not_crowd_out_another_user(machine):
    answers = {"alice": [], "bob": []}
    with machine.connect("alice") as alice, machine.connect("bob") as bob:
        machine.daemon.send_signal(signal.SIGSTOP)
        try:
            for user, client in [("alice", alice)] * 120 + [("bob", bob)]:
                client.connection.call_async(NAME, PATH, MANAGER, "ListGpus", "", [],
                                             answers[user].append, answers[user].append, 120)
                client.connection.get_name_owner(NAME)
        finally:
            machine.daemon.send_signal(signal.SIGCONT)
        wait_for(lambda: bob.dispatch() or sum(map(len, answers.values())) == 121, "the answers")
    assert isinstance(answers["bob"][0], list), answers["bob"]
    assert any("requests_per_user" in str(answer) for answer in answers["alice"])


def test_calls_with_spare_descriptors_do_not_end_the_service(machine, output):
    flags = Gio.DBusConnectionFlags
    bus = Gio.DBusConnection.new_for_address_sync(
        machine.bus_address, flags.AUTHENTICATION_CLIENT | flags.MESSAGE_BUS_CONNECTION)
    arguments = GLib.Variant("(ha{sv})", (0, {"delay": GLib.Variant("s", "5min")}))
    descriptors = Gio.UnixFDList.new_from_array([os.dup(output) for _ in range(16)])
    held = Path(f"/proc/{machine.daemon_pid}/fd")
    try:
        for _ in range(SOFT_FILE_LIMIT // 16):
            bus.call_with_unix_fd_list_sync(NAME, PATH, MANAGER, "StartCapture", arguments, None,
                                            Gio.DBusCallFlags.NONE, 120_000, descriptors)
        assert len(os.listdir(held)) > SOFT_FILE_LIMIT
        assert capture(machine, "bob")["waves"] > 0
    finally:
        bus.close_sync()
    wait_for(lambda: len(os.listdir(held)) < 32, "the calls to end")


def test_the_worker_has_no_privilege_once_it_uses_the_borrowed_file(machine):
    machine.trap("hold", call="CTX")
    client = machine.start_sqttctl("alice", *CAPTURE)
    worker = machine.wait_held()
    assert not any(call["borrowed"] and call["call"].isupper() for call in machine.calls())
    assert_unprivileged(worker)
    machine.release()
    finish(client)


@pytest.mark.parametrize("verb", ["doctor", "gpus", "counters"])
def test_a_worker_that_answers_questions_has_no_privilege_at_its_first_ioctl(machine, verb):
    machine.trap("hold", call="VERSION")
    client = machine.start_sqttctl("alice", verb, "--json")
    assert_unprivileged(machine.wait_held())
    machine.release()
    assert finish(client)


def test_the_worker_that_lists_processes_drops_its_privileges(machine):
    def has_none():
        children = Path(f"/proc/{machine.daemon_pid}/task/{machine.daemon_pid}/children")
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            return any(status_field(pid, "State")[0] != "Z"
                       and int(status_field(pid, "CapPrm")[0], 16) == 0
                       for pid in children.read_text().split())

    # It lives for a tenth of a second, so it may take several to see one.
    with machine.connect("alice") as client:
        answers = []

        def ask_and_look():
            client.dispatch()
            if answers or not asked:
                asked.append(answers.clear())
                client.connection.call_async(NAME, PATH, MANAGER, "ListProcesses", "", [],
                                             answers.append, answers.append, 120)
            return has_none()
        asked = []
        wait_for(ask_and_look, "a worker without capabilities", timeout=20)


def test_the_log_of_a_capture_names_no_process_of_another_user(machine):
    client = machine.start_sqttctl("alice", *CAPTURE, "-v")
    log = client.communicate(timeout=120)[1]
    assert f", pid {machine.games['alice']}," in log and "AMDGPU_CS" in log
    assert "bob-game" not in log and f"pid {machine.games['bob']}" not in log


def test_a_watch_has_the_rights_and_the_privacy_of_a_capture(machine):
    watch = "watch", "--json", "--when", "never", "-o", "x.rgp"
    for arguments in ["--pid", machine.games["bob"]], ["--all"]:
        assert ANY in finish(machine.start_sqttctl("alice", *watch, *arguments), REFUSED)
    assert OWN in finish(machine.start_sqttctl("dave", *watch), REFUSED)

    running = machine.start_sqttctl("alice", *watch)
    assert "watching" in running.stderr.readline()
    assert_unprivileged(next(call["pid"] for call in reversed(machine.calls())))
    machine.wait_submitting(machine.games["bob"], 12)
    assert "no watch of yours" in finish(machine.start_sqttctl("bob", "watch", "--save"), 1)
    assert finish(machine.start_sqttctl("alice", "watch", "--save", "--json")) == {"watches": 1}
    finish(running)

    saved = machine.home / "alice/x.rgp"
    names = {process["name"] for process in sqttctl_json("report", saved)["jobs"]["processes"]}
    assert names == {"alice-game", "other"} and b"bob-game" not in saved.read_bytes()
