# SPDX-License-Identifier: MIT
"""Times `report` on a trace of a million kernel jobs, against `grep -c` for an event's name."""

import sys
import tempfile
from pathlib import Path

import inputs
from measure import MIB, Table, best_in_turns, parse_options, run


def main():
    options = parse_options(__doc__, ["jobs"], "the number of jobs", 1_000_000)
    report = options.build / "cli/sqttctl", "report"
    with tempfile.TemporaryDirectory() as scratch:
        path, small = ((options.keep or Path(scratch)) / name for name in ("jobs.txt", "few.txt"))
        inputs.jobs(path, options.size)
        inputs.jobs(small, options.size // 10)
        size = path.stat().st_size
        best = best_in_turns({
            "grep": (lambda: run(options, "grep", "-c", "amdgpu_cs_ioctl", path, cores=1),
                     options.runs),
            "report": (lambda: run(options, *report, path), options.runs),
            "small": (lambda: run(options, *report, small), options.runs),
        })
    seconds, peak = best["report"]
    table = Table("Input", "`grep -c`, s", "`report`, s", "Against `grep -c`", "Memory, MiB",
                  "Time for 10 times the input")
    table.row(f"{options.size:,} kernel jobs, {size // MIB} MiB",
              table.cell(best["grep"].seconds), table.cell(seconds),
              table.cell(seconds / best["grep"].seconds, 1, at_most=5),
              table.cell((peak - size) / MIB, 0, at_most=256),
              table.cell(seconds / best["small"].seconds, 1, at_most=12))
    return int(table.missed)


if __name__ == "__main__":
    sys.exit(main())
