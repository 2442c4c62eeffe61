# SPDX-License-Identifier: MIT
"""What the simulated GPU says that it did (sqttd-sim --truth), to compare captures with.
sim/gpu/truth.h describes the records."""

import json


class Truth:
    def __init__(self, path):
        self.path = path

    def __getitem__(self, kind):
        return [json.loads(line) for line in self._lines(kind)]

    def count(self, kind):
        return len(self._lines(kind))

    def of_last_capture(self, kind):
        """The file is whole once the simulator has ended."""
        records = [json.loads(line) for line in self.path.read_text().splitlines()]
        opening = "counting" if kind in ("counting", "sample") else "start"
        last = max(i for i, record in enumerate(records) if record["kind"] == opening)
        return [record for record in records[last:] if record["kind"] == kind]

    def _lines(self, kind):
        with open(self.path) as lines:
            return [line for line in lines if line.startswith(f'{{"kind":"{kind}"')]
