# SPDX-License-Identifier: MIT
"""libsqttd(3) for Python: a program captures and marks its own GPU work.

    sqttd.arm("instructions")
    for step in range(1000):
        with sqttd.capture("step.rgp") if step == 100 else contextlib.nullcontext():
            sqttd.frame(step)
            with sqttd.span("attention"):
                run_attention()
"""

import contextlib
import ctypes
import os
from collections.abc import Iterator

WAIT = 1

_library = ctypes.CDLL("libsqttd.so.0")
_library.sqttd_message.restype = ctypes.c_char_p


def _check(result: int) -> int:
    if result < 0:
        raise OSError(-result, _library.sqttd_message().decode(errors="replace"))
    return result


def arm(options: str = "") -> None:
    _check(_library.sqttd_arm(options.encode(), WAIT))


def disarm() -> None:
    _check(_library.sqttd_disarm(WAIT))


@contextlib.contextmanager
def capture(path: str | os.PathLike[str]) -> Iterator[None]:
    """Traces what the block submits, into a new file. `sqttctl check` gives its verdict."""
    _check(_library.sqttd_begin(os.fsencode(path), WAIT))
    try:
        yield
    finally:
        result = _library.sqttd_end(WAIT)
    _check(result)


def fire(reason: str = "") -> int:
    """Has the watches on this process save a file, and gives their number."""
    return _check(_library.sqttd_fire(reason.encode(), WAIT))


def frame(number: int) -> None:
    _library.sqttd_frame(ctypes.c_uint64(number))


@contextlib.contextmanager
def span(name: str) -> Iterator[None]:
    _library.sqttd_push(name.encode())
    try:
        yield
    finally:
        _library.sqttd_pop()
