# SPDX-License-Identifier: MIT
"""Times `report` on traces of a million kernel jobs, against `grep -c` for an event's name."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import job_inputs
from measure import MIB, Table, best_in_turns, parse_options, run

# The title, the writer, and the event of a submit.
INPUTS = {
    "amdgpu": ("amdgpu's events", job_inputs.made_up(job_inputs.amdgpu_events), "amdgpu_cs_ioctl"),
    "old": ("The scheduler's before Linux 6.17",
            job_inputs.made_up(job_inputs.old_scheduler_events), "drm_sched_job"),
    "new": ("The scheduler's from 6.17, with presents",
            job_inputs.made_up(job_inputs.scheduler_events), "drm_sched_job_queue"),
    "steamvr": ("Real SteamVR, repeated", job_inputs.steamvr, "amdgpu_cs_ioctl"),
}


def measure(options, table, name, folder):
    title, write, event = INPUTS[name]
    report = partial(run, options, options.build / "cli/sqttctl", "report")
    path, small = folder / f"{name}.txt", folder / f"small-{name}.txt"
    write(options, path, options.size)
    write(options, small, options.size // 10)
    size = path.stat().st_size
    best = best_in_turns({
        "grep": (partial(run, options, "grep", "-c", event, path, cores=1), options.runs),
        "report": (partial(report, path), options.runs),
        "small": (partial(report, small), options.runs),
    })
    seconds, peak = best["report"]
    table.row(title, table.cell(size / MIB, 0), table.cell(best["grep"].seconds),
              table.cell(seconds), table.cell(seconds / best["grep"].seconds, 1, at_most=5),
              table.cell((peak - size) / MIB, 0, at_most=256),
              table.cell(seconds / best["small"].seconds, 1, at_most=12))


def main():
    options = parse_options(__doc__, INPUTS, "the number of jobs", 1_000_000)
    table = Table(f"{options.size:,} kernel jobs", "Text, MiB", "`grep -c`, s", "`report`, s",
                  "Against `grep -c`", "Memory, MiB", "Time for 10 times the input")
    for name in options.names:
        if name != "steamvr" or options.shared:
            with tempfile.TemporaryDirectory() as scratch:
                measure(options, table, name, options.keep or Path(scratch))
    return int(table.missed)


if __name__ == "__main__":
    sys.exit(main())
