# SPDX-License-Identifier: MIT
"""Has tests/lib/engine.c make calls of libsqttd between its frames."""

import re
from collections import namedtuple
from subprocess import PIPE

from helpers import run

WAIT = 1

Answer = namedtuple("Answer", "frame result message")


class Engine:
    def __init__(self, machine, program, *options, **keywords):
        self.process = machine.spawn(program, *options, stdin=PIPE, stdout=PIPE, text=True,
                                     errors="surrogateescape", **keywords)
        self.pid = self.process.pid
        assert self.process.stdout.readline() == "ready\n"

    def call(self, name, flags=WAIT, argument=""):
        print(name, flags, argument, file=self.process.stdin, flush=True)
        frame, result, message = self.process.stdout.readline().rstrip("\n").split(" ", 2)
        return Answer(int(frame), int(result), message)

    def do(self, *call):
        """Gives the number of the frame that follows a call that succeeded."""
        answer = self.call(*call)
        assert answer.result == 0, answer
        return answer.frame

    def exit(self):
        self.process.communicate("exit 0 \n", timeout=120)
        assert self.process.returncode == 0


def sanitizer_preload(sim, build):
    """The variables for a program that was built without the sanitizer that the library has."""
    runtime = re.findall(r"=> (\S+libasan\S+)", run("ldd", build / "lib/libsqttd.so").stdout)
    return {"LD_PRELOAD": " ".join([*runtime, sim.env["LD_PRELOAD"]])}
