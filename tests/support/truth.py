# SPDX-License-Identifier: MIT
"""What the simulated GPU says that it did (sqttd-sim --truth), to compare captures with.
sim/gpu/truth.h describes the records."""

import json
import os


def prefix(kind):
    return f'{{"kind":"{kind}"'.encode()


class Truth:
    def __init__(self, path):
        self.path = path

    def __getitem__(self, kind):
        return [json.loads(line) for line in self._lines(kind)]

    def count(self, kind):
        return len(self._lines(kind))

    def of_last_capture(self, kind):
        """The file is whole once the simulator has ended."""
        opening = "counting" if kind in ("counting", "sample") else "start"
        with open(self.path, "rb") as file:
            # On an emulated CPU, reading all earlier captures would take minutes.
            size, tail = file.seek(0, os.SEEK_END), b""
            while prefix(opening) not in tail and len(tail) < size:
                file.seek(max(0, size - 4 * len(tail) - (1 << 20)))
                tail = file.read(size - file.tell())
        lines = tail[tail.rindex(prefix(opening)):].splitlines()
        return [json.loads(line) for line in lines if line.startswith(prefix(kind))]

    def _lines(self, kind):
        with open(self.path, "rb") as lines:
            return [line for line in lines if line.startswith(prefix(kind))]
