# SPDX-License-Identifier: MIT
"""A client of the daemon's bus interface, on a simulator's private bus."""

import os

import dbus
import pytest
from dbus.mainloop.glib import DBusGMainLoop
from gi.repository import GLib

from simulator import wait_for

NAME = "org.sqttd.Tracer1"
PATH = "/org/sqttd/Tracer1"
MANAGER = f"{NAME}.Manager"
JOB = f"{NAME}.Job"


def refusal(call, *arguments, **options):
    """Of a call that must fail: the last part of the error's name, and its message."""
    with pytest.raises(dbus.DBusException) as caught:
        call(*arguments, **options)
    return f"{caught.value.get_dbus_name().rsplit('.', 1)[1]}: {caught.value.get_dbus_message()}"


class Client:
    """One connection. To the daemon, each is a caller of its own."""

    def __init__(self, sim=None):
        """Without `sim`, this process runs inside a simulation."""
        address = sim.bus_address if sim else os.environ["DBUS_SYSTEM_BUS_ADDRESS"]
        self.connection = dbus.bus.BusConnection(address, mainloop=DBusGMainLoop())
        self.connection.set_exit_on_disconnect(False)
        self.finished, self.saved = {}, {}
        self.connection.add_signal_receiver(self.saved.__setitem__, "Saved", MANAGER)
        self.connection.add_signal_receiver(self.finished.__setitem__, "JobFinished", MANAGER)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.connection.close()

    def call(self, method, signature="", *arguments, path=PATH, interface=MANAGER):
        return self.connection.call_blocking(NAME, path, interface, method, signature, arguments,
                                             timeout=180)

    def _call_with_file(self, method, output, signature="", *arguments, **target):
        """`output` is a path or a descriptor."""
        fd = output if isinstance(output, int) else os.open(output, os.O_RDWR | os.O_CREAT, 0o644)
        try:
            return self.call(method, "h" + signature, dbus.types.UnixFd(fd), *arguments, **target)
        finally:
            if fd is not output:
                os.close(fd)

    def send(self, method, output, **options):
        return self._call_with_file(method, output, "a{sv}", options)

    def capture(self, output, **options):
        return self.send("Capture", output, **options)

    def start(self, output, **options):
        return self.send("StartCapture", output, **options)

    def give(self, job, method, output):
        return self._call_with_file(method, output, path=job, interface=JOB)

    def job(self, job, method):
        return self.call(method, path=job, interface=JOB)

    def get(self, job, name):
        return self.call("Get", "ss", JOB, name, path=job, interface=dbus.PROPERTIES_IFACE)

    def wait_state(self, job, state):
        wait_for(lambda: self.get(job, "State") == state, f"the state {state}")

    def dispatch(self):
        while GLib.MainContext.default().iteration(False):
            pass

    def result(self, job):
        wait_for(lambda: self.dispatch() or job in self.finished, "JobFinished")
        return self.finished[job]

    def next_saved(self, job):
        """None if the job ends without another file."""
        wait_for(lambda: self.dispatch() or job in self.saved or job in self.finished, "Saved")
        return self.saved.get(job)
