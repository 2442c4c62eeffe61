# SPDX-License-Identifier: MIT
"""From the stop to the answer, for a trace in memory: as it is, and with its events and shader
code. Both include the verdict. Measured against a plain write of the trace and a bare framing loop.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import inputs
from measure import MIB, Table, parse_options

WORKLOADS = {
    "game": "Game without markers",
    "waves": "Small draws without instructions",
    "instructions": "Mostly instructions",
    "real": "Real GFX11 streams",
}


def make_sources(options, workload, folder):
    if workload == "real":
        return sorted(options.shared.glob("data/captures/gfx1100/*/se*.sqtt"))
    if workload != "game":
        return []
    inputs.game("unmarked")(options, folder / "game.rgp", options.size * MIB * 1.15)
    return [folder / "game.rgp"]


def measure(options, workload, folder):
    command = [options.build / "tests/write_capture", folder, str(options.size), workload]
    figures = json.loads(subprocess.check_output(command + make_sources(options, workload, folder)))
    command = [options.build / "tests/frame_only", folder / "bench.rgp"]
    figures["bare_ns"] = 1e9 * min(float(subprocess.check_output(command).split()[-1])
                                   for _ in range(options.runs))
    return figures


def main():
    options = parse_options(__doc__, WORKLOADS, "of each trace, in MiB", 256, cpu_time=False)
    table = Table(f"Trace of {options.size} MiB", "Plain write, ms", "Bare loop, ms",
                  "With events, against both", "`--raw`, against the write",
                  "Memory beyond the trace, MiB")
    for workload in options.names:
        if workload == "real" and not options.shared:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            figures = measure(options, workload, options.keep or Path(scratch))
        plain, bare, raw, events = (figures[f"{name}_ns"] / 1e6
                                    for name in ("plain", "bare", "raw", "events"))
        table.row(WORKLOADS[workload], table.cell(plain, 0), table.cell(bare, 0),
                  table.cell(events / (plain + bare), at_most=1.5),
                  table.cell(raw / plain, at_most=1.5),
                  table.cell(figures["extra_bytes"] / MIB, 0, at_most=128))
    return int(table.missed)


if __name__ == "__main__":
    sys.exit(main())
