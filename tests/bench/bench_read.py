# SPDX-License-Identifier: MIT
"""Times `report` and `isa` on large captures, against a bare loop that only frames their tokens.

Prints the table of docs/performance.md, and fails if a target is missed.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MIB = 1 << 20

# Title, least or most, and the limit. The first three are throughputs over the bare loop's.
TARGETS = [
    ("`report`, 2 cores", "at least", 1.0),
    ("`report`, 1 core", "at least", 0.55),
    ("`isa`, 2 cores", "at least", 0.1),
    ("Memory, MiB", "at most", 256),
    ("Time for 10 times the input", "at most", 12),
]


def list_inputs(shared):
    """Each input's name, title, number of engines and recipe for make_large."""
    inputs = []
    if shared:
        captures = shared / "data/captures"
        gfx11, gfx12 = (["real", *sorted(captures.glob(f"{chip}/*/capture.rgp"))]
                        for chip in ("gfx1100", "gfx1200"))
        dense = ["repeat", captures / "gfx950/dense_rocprofv3/se0.sqtt"]
        inputs += [
            ("gfx11", "Real GFX11 streams, 6 engines", 6, gfx11),
            ("gfx11-one", "Real GFX11 streams, 1 engine", 1, gfx11),
            ("gfx12", "Real GFX12 streams, 4 engines", 4, gfx12),
            ("dense", "Real busy MI355, 1 engine", 1, dense),
        ]
    return inputs + [
        ("seeded", "Seeded instructions, 4 engines", 4, ["instructions"]),
        ("seeded-one", "Seeded instructions, 1 engine", 1, ["instructions"]),
        ("waves", "Seeded waves alone, 4 engines", 4, ["waves"]),
        ("waves-one", "Seeded waves alone, 1 engine", 1, ["waves"]),
    ]


def run_once(command, cores, turn=0):
    """Gives the wall time, the CPU time and the peak resident bytes. Turns take other cores."""
    allowed = sorted(os.sched_getaffinity(0))
    cpus = {allowed[(turn + i) % len(allowed)] for i in range(cores)}
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL,
                             preexec_fn=lambda: os.sched_setaffinity(0, cpus))
    _, status, usage = os.wait4(child.pid, 0)
    wall = time.perf_counter() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        sys.exit(f"{command} exited with {child.returncode}")
    return wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def read(options, verb, path, cores, turn=0):
    """Gives the time, and the memory beyond the mapped input, all of which is read."""
    wall, cpu, peak = run_once([options.build / "cli/sqttctl", verb, path], cores, turn)
    return cpu / cores if options.cpu_time else wall, (peak - path.stat().st_size) / MIB


def frame_only(options, path):
    """Gives the bytes, the tokens, the share of instruction tokens and the time."""
    output = subprocess.check_output([options.build / "tests/frame_only", path])
    return [float(word) for word in output.split()]


def measure(options, path, engines, recipe):
    def make(size):
        subprocess.run([options.build / "tests/make_large", path, str(size), str(engines), *recipe],
                       check=True)
        with open(path, "rb") as file:
            os.fsync(file.fileno())
        return path.stat().st_size

    small_size = make(options.size * MIB // 10)
    small = min(read(options, "report", path, 2, turn)[0] for turn in range(options.runs))
    scale = make(options.size * MIB) / small_size

    # In turns, so that a slow spell of the machine hits all alike.
    bare = two = one = math.inf
    memory = 0
    for turn in range(options.runs):
        size, _, instructions, seconds = frame_only(options, path)
        bare = min(bare, seconds)
        seconds, peak = read(options, "report", path, 2, turn)
        two, memory = min(two, seconds), max(memory, peak)
        one = min(one, read(options, "report", path, 1, turn)[0])

    isa = read(options, "isa", path, 2)[0] if instructions and options.isa else None
    cells = [f"{instructions:.0%}", f"{size / bare / 1e6:,.0f}", f"{size / two / 1e6:,.0f}"]
    return cells, [bare / two, bare / one, isa and bare / isa, memory, two / small * 10 / scale]


def row(cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--shared", type=Path, help="without it, the real inputs are left out")
    parser.add_argument("--size", type=int, default=1024, help="of each input, in MiB")
    parser.add_argument("--runs", type=int, default=5, help="the best of so many counts")
    parser.add_argument("--cpu-time", action="store_true",
                        help="on a busy machine: CPU time per core instead of wall time")
    parser.add_argument("--no-isa", dest="isa", action="store_false")
    parser.add_argument("--keep", type=Path, help="leave the inputs in this directory")
    parser.add_argument("names", nargs="*", help="of inputs; by default, all")
    options = parser.parse_args()

    inputs = list_inputs(options.shared)
    if unknown := set(options.names) - {name for name, *_ in inputs}:
        parser.error(f"no input is called {', '.join(sorted(unknown))}")
    if not options.shared:
        print("The real inputs need the reference recordings (--shared), and are left out.\n")

    row([f"Input of {options.size:,} MiB", "Instruction tokens", "Bare loop, MB/s",
         "`report`, MB/s", *(title for title, _, _ in TARGETS)])
    row(["---"] + ["--:"] * (3 + len(TARGETS)))
    row(["Target", "", "", "", *(f"{side} {limit}" for _, side, limit in TARGETS)])
    missed = 0
    with tempfile.TemporaryDirectory() as scratch:
        for name, title, engines, recipe in inputs:
            if options.names and name not in options.names:
                continue
            path = options.keep / f"{name}.rgp" if options.keep else Path(scratch) / "input.rgp"
            cells, figures = measure(options, path, engines, recipe)
            for figure, (_, side, limit) in zip(figures, TARGETS):
                if figure is None:
                    cells.append("-")
                    continue
                met = figure >= limit if side == "at least" else figure <= limit
                digits = 0 if limit > 100 else 1 if limit > 10 else 2
                cells.append(f"{figure:.{digits}f}" + ("" if met else " MISSED"))
                missed += not met
            row([title, *cells])
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
