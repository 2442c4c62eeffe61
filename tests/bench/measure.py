# SPDX-License-Identifier: MIT
"""What the benchmarks share: timing commands in turns, and a table that shows missed targets."""

import argparse
import math
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

MIB = 1 << 20
CORES = 2
INCOMPLETE = 3


class Cost(NamedTuple):
    seconds: float = math.inf
    peak_bytes: int = 0


def parse_options(description, names, size_help, size, cpu_time=True):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--shared", type=Path, help="without it, the real inputs are left out")
    parser.add_argument("--size", type=int, default=size, help=size_help)
    parser.add_argument("--runs", type=int, default=5, help="the best of so many counts")
    if cpu_time:
        parser.add_argument("--cpu-time", action="store_true",
                            help="on a busy machine: CPU time per core instead of wall time")
    parser.add_argument("--keep", type=Path, help="leave the inputs in this directory")
    parser.add_argument("names", nargs="*", help=f"of rows, among {', '.join(names)}")
    options = parser.parse_args()
    if unknown := set(options.names) - set(names):
        parser.error(f"no row is called {', '.join(sorted(unknown))}; there are {', '.join(names)}")
    options.names = options.names or list(names)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    return options


def run(options, *command, cores=CORES):
    """The output goes through a pipe only with one core: grep stops early if it is discarded."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL if cores > 1 else subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in (0, INCOMPLETE):
        sys.exit(f"{' '.join(map(str, command))} exited with {child.returncode}")
    return Cost((usage.ru_utime + usage.ru_stime) / cores if options.cpu_time else wall,
                usage.ru_maxrss * 1024)


def best_in_turns(works):
    """Takes for each name a function that gives a Cost, and how often to call it. They take turns,
    so that a slow spell of the machine hits all alike. Gives the least time and the most memory."""
    best = dict.fromkeys(works, Cost())
    for turn in range(max(runs for _, runs in works.values())):
        for name, (work, runs) in works.items():
            if turn < runs:
                cost = work()
                best[name] = Cost(min(best[name].seconds, cost.seconds),
                                  max(best[name].peak_bytes, cost.peak_bytes))
    return best


class Table:
    """Prints Markdown as it goes."""

    def __init__(self, *headings):
        self.missed = False
        self.row(*headings)
        self.row("---", *["--:"] * (len(headings) - 1))

    def row(self, *cells):
        print("| " + " | ".join(cells) + " |", flush=True)

    def cell(self, figure, digits=2, at_least=None, at_most=None):
        if figure is None:
            return "-"
        text = f"{figure:,.{digits}f}"
        if at_least is not None and figure < at_least:
            text += f" (misses {at_least})"
        elif at_most is not None and figure > at_most:
            text += f" (misses {at_most})"
        self.missed |= text.endswith(")")
        return text
