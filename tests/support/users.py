# SPDX-License-Identifier: MIT
"""A simulation with several users, the real polkitd, and the daemon as its unit runs it.

The accounts, actions and rules exist only in private mount namespaces. Needs root.
"""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import dbus
import dbus.service

import drm_client
from bus import NAME, Client
from simulator import Simulator, wait_for

# Alice and Bob are in sqttd-users. A rule gives Carol trace-any, and refuses Eve. Dave has neither.
USERS = {"sqttd": 61000, "alice": 61001, "bob": 61002, "carol": 61003, "dave": 61004, "eve": 61005}
GROUP = 61100
RULES = """polkit.addRule(function (action, subject) {
    if (subject.user == "carol" && action.id == "org.sqttd.trace-any")
        return polkit.Result.YES;
    if (subject.user == "eve")
        return polkit.Result.NO;
});
"""
MOUNTS = """set -e
mount -t tmpfs tmpfs /run
mkdir -p /run/systemd/seats /run/systemd/sessions /run/systemd/users /run/systemd/machines
mount --bind "$0/passwd" /etc/passwd
mount --bind "$0/group" /etc/group
mount --bind "$0/actions" /usr/share/polkit-1/actions
mount --bind "$0/shipped-rules" /usr/share/polkit-1/rules.d
mount --bind "$0/rules" /etc/polkit-1/rules.d
exec "$@"
"""
CAPABILITIES = "+sys_ptrace,+dac_override"
# What systemd gives a service.
SOFT_FILE_LIMIT = 1024
POLKIT = "org.freedesktop.PolicyKit1"
AUTHORITY = POLKIT, "/org/freedesktop/PolicyKit1/Authority", f"{POLKIT}.Authority"
AGENT = f"{POLKIT}.AuthenticationAgent"


def become(user, *options):
    """The words before a command that is to run as this user."""
    return ["setpriv", f"--reuid={USERS[user]}", f"--regid={USERS[user]}", "--clear-groups",
            "--pdeathsig=TERM", *options]


def credentials(user):
    """The same, as arguments of subprocess.Popen()."""
    return {"user": USERS[user], "group": USERS[user], "extra_groups": []}


def lay_out(home, root, build):
    """Copies all that other users need, since they may not see into the checkout."""
    for folder in "actions", "shipped-rules", "rules", "bin", *USERS:
        (home / folder).mkdir()
        (home / folder).chmod(0o755)
        os.chown(home / folder, USERS.get(folder, 0), -1)
    shutil.copy(root / "contrib/system/org.sqttd.policy", home / "actions")
    shutil.copy(root / "contrib/system/60-sqttd.rules", home / "shipped-rules")
    (home / "rules/10-test.rules").write_text(RULES)
    (home / "passwd").write_text(Path("/etc/passwd").read_text() + "".join(
        f"{name}:x:{uid}:{uid}::/:/bin/false\n" for name, uid in USERS.items()))
    (home / "group").write_text(Path("/etc/group").read_text() + "".join(
        f"{name}:x:{uid}:\n" for name, uid in USERS.items()) + f"sqttd-users:x:{GROUP}:alice,bob\n")
    for program in "daemon/sqttd", "cli/sqttctl", "sim/workload/sqttd-sim-workload":
        shutil.copy(build / program, home / "bin")
    shutil.copy(drm_client.__file__, home / "bin")
    for path in home.rglob("*"):
        path.chmod(0o755)

    setuid = Path(shutil.copy("/bin/sleep", home / "bin/sleep-as-bob"))
    os.chown(setuid, USERS["bob"], -1)
    setuid.chmod(0o4755)
    home.chmod(0o755)


class Machine(Simulator):
    def __init__(self, root, build):
        self._home = tempfile.TemporaryDirectory(dir="/tmp")
        self.home = Path(self._home.name)
        lay_out(self.home, root, build)
        self.private = ["unshare", "--mount", "sh", "-c", MOUNTS, self.home]
        super().__init__("--chip", "vangogh", "--polkit", "absent", "--no-daemon", "--workloads", 0,
                         wrapper=self.private)
        self.env["PATH"] = f"{self.home}/bin:/usr/bin:/bin"
        self.root = Client(self)
        self.daemon = self.start_service(
            NAME, *become("sqttd", f"--inh-caps={CAPABILITIES}", f"--ambient-caps={CAPABILITIES}",
                          "--no-new-privs"),
            "prlimit", f"--nofile={SOFT_FILE_LIMIT}:", "sqttd", "--config", "/dev/null",
            env={"RUNTIME_DIRECTORY": str(self.home / "sqttd")})
        self.start_polkit()

    def close(self, check=True):
        self.root.connection.close()
        super().close(check)
        self._home.cleanup()
        assert not check or self.daemon.returncode == 0

    @property
    def daemon_pid(self):
        return self.daemon.pid

    def start_service(self, name, *command, **options):
        process = self.spawn(*command, stdout=self._log, stderr=self._log, **options)
        wait_for(lambda: self.root.connection.name_has_owner(name) or process.poll() is not None,
                 name)
        assert process.returncode is None, self.log()
        return process

    def start_polkit(self):
        self.polkit = self.start_service(POLKIT, *self.private, "/usr/lib/polkit-1/polkitd",
                                         env={"LD_PRELOAD": ""})

    def start_workload(self, *prefix, name="game"):
        process = self.spawn(*prefix, "sqttd-sim-workload", "--name", name, stdout=subprocess.PIPE)
        with process.stdout:
            assert process.stdout.readline()
        return process

    def start_drm_client(self, user):
        return drm_client.DrmClient(self, self.home / "bin/drm_client.py", **credentials(user))

    def start_sqttctl(self, user, *arguments, before=(), within=()):
        """`before` is a command that wraps the change of user, and `within` one that follows it."""
        return self.spawn(*before, *become(user), *within, "sqttctl", *arguments,
                          cwd=self.home / user, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True)

    def connect(self, user):
        """A connection that the bus takes for that user's, although its process is root's."""
        os.seteuid(USERS[user])
        try:
            return Client(self)
        finally:
            os.seteuid(0)


class Agent(dbus.service.Object):
    """Stands where the password dialog of one process would."""

    def __init__(self, machine, pid):
        self.client = Client(machine)
        super().__init__(self.client.connection, "/agent")
        self.prompts, self.withdrawn = [], []
        start_time = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[19]
        subject = "unix-process", {"pid": dbus.UInt32(pid), "start-time": dbus.UInt64(start_time)}
        self.tell("RegisterAuthenticationAgent", "(sa{sv})ss", subject, "C", "/agent")

    def tell(self, method, signature, *arguments):
        self.client.connection.call_blocking(*AUTHORITY, method, signature, arguments)

    @dbus.service.method(AGENT, "sssa{ss}sa(sa{sv})", async_callbacks=("done", "failed"))
    def BeginAuthentication(self, action, message, icon, details, cookie, identities, done, failed):
        self.prompts.append((action, cookie, identities[0], done))

    @dbus.service.method(AGENT, "s")
    def CancelAuthentication(self, cookie):
        self.withdrawn.append(cookie)

    def wait_prompt(self):
        """Gives the action that it is for."""
        return wait_for(lambda: self.client.dispatch() or self.prompts, "a prompt")[0][0]

    def answer(self, correctly):
        _, cookie, identity, done = self.prompts.pop(0)
        if correctly:
            self.tell("AuthenticationAgentResponse", "s(sa{sv})", cookie, identity)
        done()
        self.client.connection.flush()


@contextlib.contextmanager
def ending(process):
    try:
        yield process
    finally:
        process.terminate()
        process.wait()
