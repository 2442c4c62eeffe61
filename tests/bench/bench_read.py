# SPDX-License-Identifier: MIT
"""Times the reading commands on large inputs, against a bare loop that only frames their tokens.
Prints the tables of docs/internals/performance.md, and fails if a target is missed.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Callable, NamedTuple, Optional

import inputs
from measure import MIB, Cost, Table, best_in_turns, parse_options, run

GFX11, GFX12 = "gfx1100/*/capture.rgp", "gfx1200/*/capture.rgp"
# What `report` should reach on token streams.
FAST = 2.0 if "avx512vbmi" in Path("/proc/cpuinfo").read_text() else 1.5


class Input(NamedTuple):
    """The targets are throughputs over the bare loop's, of which 0 only asks for the figure."""
    title: str
    write: Callable
    report: float
    json: float = 0
    isa: Optional[float] = None
    real: bool = False
    # At most, for `report` and for `isa`.
    memory_mib: tuple = (None, None)


def game(title, write, **targets):
    return Input(title, write, 1.0, memory_mib=(128, 256), **targets)


def real(title, *recipe):
    return Input(title, inputs.streams(*recipe), FAST, json=1.0, isa=0.25, real=True)


INPUTS = {
    "game": game("Game", inputs.game(), isa=0.25),
    "unmarked": game("Game without markers", inputs.game("unmarked")),
    "small-draws": Input("Game of small draws", inputs.game(waves=9), 0),
    "rate": Input("Simulated at `--rate 1900`", inputs.simulated, 0),
    "folder": Input("rocprofv3 folder", inputs.folder, 0, isa=0, real=True),
    "gfx11": real("Real GFX11 streams, 6 engines", 6, "real", GFX11),
    "gfx11-one": real("Real GFX11 streams, 1 engine", 1, "real", GFX11),
    "gfx12": real("Real GFX12 streams, 4 engines", 4, "real", GFX12),
    "dense": real("Real busy MI355, 1 engine", 1, "repeat", "gfx950/dense_rocprofv3/se0.sqtt"),
    "seeded": Input("Seeded instructions, 4 engines", inputs.streams(4, "instructions"), FAST),
    "seeded-one": Input("Seeded instructions, 1 engine", inputs.streams(1, "instructions"), FAST),
    "waves": Input("Seeded waves alone, 4 engines", inputs.streams(4, "waves"), FAST),
    "waves-one": Input("Seeded waves alone, 1 engine", inputs.streams(1, "waves"), FAST),
}


def files_of(path):
    return sorted(path.iterdir()) if path.is_dir() else [path]


def make(options, write, path, size):
    """Gives the true size. The disk is idle afterwards."""
    write(options, path, size)
    for file in files_of(path):
        with open(file, "rb") as opened:
            os.fdatasync(opened.fileno())
    return sum(file.stat().st_size for file in files_of(path))


def frame_only(options, path):
    output = subprocess.check_output([options.build / "tests/frame_only", *files_of(path)])
    return Cost(float(output.split()[-1]))


def sqttctl(options, *arguments):
    return partial(run, options, options.build / "cli/sqttctl", *arguments)


def measure(options, table, row, path):
    small = path.with_stem("small-" + path.stem)
    small_size = make(options, row.write, small, options.size * MIB // 10)
    size = make(options, row.write, path, options.size * MIB)
    best = best_in_turns({
        "bare": (partial(frame_only, options, path), options.runs),
        "report": (sqttctl(options, "report", path), options.runs),
        "small": (sqttctl(options, "report", small), options.runs),
        "json": (sqttctl(options, "report", "--json", path), options.runs),
        "isa": (sqttctl(options, "isa", path),
                0 if row.isa is None else (options.runs + 1) // 2),
    })

    def speed(name, target):
        return table.cell(None if target is None else best["bare"].seconds / best[name].seconds,
                          at_least=target)

    def memory(name, target):
        peak = best[name].peak_bytes
        return table.cell(max(peak - size, 0) / MIB if peak else None, 0, at_most=target)

    growth = best["report"].seconds / best["small"].seconds * 10 * small_size / size
    table.row(row.title, table.cell(best["bare"].seconds), table.cell(best["report"].seconds),
              speed("report", row.report), speed("json", row.json), speed("isa", row.isa),
              memory("report", row.memory_mib[0]), memory("isa", row.memory_mib[1]),
              table.cell(growth, 1, at_most=12))


def measure_views(options, folder):
    paths = [folder / f"game{seed}.rgp" for seed in (1, 2)]
    for seed, path in enumerate(paths, 1):
        make(options, inputs.game(seed=seed), path, options.size * MIB)
    # That is `view` without the browser.
    page = "export", "--format", "html", "-o", folder / "page.html"
    best = best_in_turns({
        "report": (sqttctl(options, "report", paths[0]), options.runs),
        "diff": (sqttctl(options, "diff", *paths), options.runs),
        "view": (sqttctl(options, *page, paths[0]), options.runs),
    })
    table = Table("On the game", "Seconds", "Against `report`")
    for title, name, target in ("`diff` of two", "diff", 2.5), ("`view`", "view", 3):
        table.row(title, table.cell(best[name].seconds),
                  table.cell(best[name].seconds / best["report"].seconds, at_most=target))
    return table.missed


def main():
    options = parse_options(__doc__, [*INPUTS, "views"], "of each input, in MiB", 1024)
    if not options.shared:
        print("The real inputs need the reference recordings (--shared), and are left out.\n")
    table = Table(f"Input of {options.size:,} MiB", "Bare loop, s", "`report`, s", "`report`",
                  "`--json`", "`isa`", "`report`, MiB", "`isa`, MiB", "Time for 10 times the input")
    for name in options.names:
        if name != "views" and INPUTS[name].real and not options.shared:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            folder = options.keep / name if options.keep else Path(scratch)
            folder.mkdir(exist_ok=True)
            if name == "views":
                print()
                table.missed |= measure_views(options, folder)
            else:
                measure(options, table, INPUTS[name], folder / "input.rgp")
    return int(table.missed)


if __name__ == "__main__":
    sys.exit(main())
