#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""A client of sqttd, on PyGObject. As a command it captures one window; as a module, a block:

    with Capture(Path("step.rgp"), pid=os.getpid(), duration="5s") as capture:
        run_one_step()
    print(capture.result["verdict"])

The options and the result are those of org.sqttd.Tracer1(5). A refusal raises GLib.Error.
"""

import argparse
import json
import sys
import time
from pathlib import Path
from typing import Any

from gi.repository import Gio, GLib

NAME = "org.sqttd.Tracer1"
PATH = "/org/sqttd/Tracer1"
MANAGER = f"{NAME}.Manager"
JOB = f"{NAME}.Job"
SIGNATURES = {bool: "b", int: "x", str: "s"}
PROMPT_TIMEOUT_MS = 600_000


class CaptureFailed(Exception):
    """The service took the job, but wrote no capture."""


class Capture:
    """Traces from the block's start to its end, or until the `duration` is over.

    `path` must not exist yet. The result is saved beside it, where sqttctl looks for it.
    """

    def __init__(self, path: Path, **options: bool | int | str) -> None:
        self.result: dict[str, Any] = {}
        self._path = path
        self._options = {key: GLib.Variant(SIGNATURES[type(value)], value)
                         for key, value in options.items()}
        self._bus = Gio.bus_get_sync(Gio.BusType.SYSTEM)
        self._finished: dict[str, dict[str, Any]] = {}
        self._job = ""

    def __enter__(self) -> "Capture":
        descriptors = Gio.UnixFDList()
        with self._path.open("xb") as output:
            index = descriptors.append(output.fileno())
        # Before the job exists, or its end could be missed.
        self._subscription = self._bus.signal_subscribe(
            NAME, MANAGER, "JobFinished", PATH, None, Gio.DBusSignalFlags.NONE, self._on_finished)
        try:
            reply, _ = self._bus.call_with_unix_fd_list_sync(
                NAME, PATH, MANAGER, "StartCapture",
                GLib.Variant("(ha{sv})", (index, self._options)), None,
                Gio.DBusCallFlags.ALLOW_INTERACTIVE_AUTHORIZATION, PROMPT_TIMEOUT_MS, descriptors)
            [self._job] = reply.unpack()
            while self._state() in ("preparing", "waiting"):
                time.sleep(0.005)
            if not self._state():
                self.wait()
        except BaseException:
            self._close()
            raise
        return self

    def __exit__(self, exception: type[BaseException] | None, *_: object) -> None:
        try:
            if not exception:
                self._call_job(JOB, "Stop")
                self.wait()
        finally:
            self._close()

    def wait(self) -> None:
        """Lets the window run to its end, and saves the result."""
        while self._state():
            time.sleep(0.02)
        while GLib.MainContext.default().iteration(False):
            pass
        result = self._finished.get(self._job, {"message": "sqttd ended during the capture"})
        if "verdict" not in result:
            raise CaptureFailed(result["message"])
        Path(f"{self._path}.json").write_text(json.dumps(result))
        self.result = result

    def _close(self) -> None:
        self._bus.signal_unsubscribe(self._subscription)
        if not self.result:
            if self._job:
                self._call_job(JOB, "Cancel")
            self._path.unlink()

    def _on_finished(self, *signal: Any) -> None:
        job, result = signal[-1].unpack()
        self._finished[job] = result

    def _state(self) -> str | None:
        reply = self._call_job("org.freedesktop.DBus.Properties", "Get",
                               GLib.Variant("(ss)", (JOB, "State")))
        return str(reply[0]) if reply else None

    def _call_job(self, interface: str, method: str, arguments: Any = None) -> Any:
        """None once the job is gone, which is after its JobFinished was sent."""
        try:
            return self._bus.call_sync(NAME, self._job, interface, method, arguments, None,
                                       Gio.DBusCallFlags.NO_AUTO_START, -1)
        except GLib.Error:
            return None


def main() -> int:
    parser = argparse.ArgumentParser(description="Capture a running process through sqttd.")
    parser.add_argument("--pid", type=int, help="default: your busiest GPU process")
    parser.add_argument("--duration", help="such as 20ms")
    parser.add_argument("file", type=Path)
    options = {key: value for key, value in vars(parser.parse_args()).items() if value is not None}

    try:
        with Capture(options.pop("file"), **options) as capture:
            capture.wait()
    except (OSError, GLib.Error, CaptureFailed) as error:
        print(getattr(error, "message", error), file=sys.stderr)
        return 1
    print(capture.result["verdict"])
    return 0 if capture.result["verdict"] == "complete" else 3


if __name__ == "__main__":
    sys.exit(main())
