# SPDX-License-Identifier: MIT
"""A running `sqttctl watch`, on the simulator or the real driver."""

import json
import signal
from pathlib import Path
from subprocess import PIPE

from helpers import sqttctl_json


class Watch:
    def __init__(self, machine, *options, output="x.rgp", **keywords):
        """Returns once it watches."""
        self.output, self.numbered, self.files = Path(output), "--count" in options, 0
        self.process = machine.spawn("sqttctl", "watch", "--json", "-o", output, *options,
                                     stdin=PIPE, stdout=PIPE, stderr=PIPE, text=True, **keywords)
        self.wait_said("watching")

    def wait_said(self, words):
        lines = []
        for line in self.process.stderr:
            lines.append(line)
            if words in line:
                return line
        raise AssertionError("".join(lines))

    def enter(self):
        print(file=self.process.stdin, flush=True)

    def next_report(self):
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        self.result, self.files = json.loads(line), self.files + 1
        assert self.result.get("verdict") == "complete", line
        self.path = (self.output.with_stem(f"{self.output.stem}-{self.files}") if self.numbered
                     else self.output)
        return sqttctl_json("report", self.path)

    def finish(self, interrupt=True):
        """Gives its last words."""
        if interrupt:
            self.process.send_signal(signal.SIGINT)
        _, said = self.process.communicate(timeout=120)
        assert self.process.returncode == 0, said
        return said


def logged_hitches(log):
    """When the sample workload finished each of its slow frames."""
    return [frame["done_ns"] for frame in map(json.loads, Path(log).read_text().split("\n")[:-1])
            if frame.get("hitch")]


def catches(report, log):
    """Whether the frame that the report names is one that the workload made slow. A busy test
    machine makes hitches of its own."""
    hitch = report["hitch"]
    start = hitch["start_ns"] + report["clock"]["monotonic_offset_ns"]
    slack = 2 * (hitch["typical_ns"] or 0)
    return any(start < done < start + hitch["duration_ns"] + slack for done in logged_hitches(log))
