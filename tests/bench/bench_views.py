# SPDX-License-Identifier: MIT
"""What the views cost beyond loading the model, which is all that `check` does, on a capture with
half a million overlapping events under labels."""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "support"))

from made_up import BYTES, PERCENT, MadeUpCapture  # noqa: E402

EVENTS_A_FRAME = 2000
FRAME_NS = 1_100_000
SAMPLE_NS = 10_000
# Each command, and the most CPU time that it may take as a multiple of `check`'s.
COMMANDS = [
    (["report"], 2),
    (["report", "--json"], None),
    (["export", "--format=csv", "-o", "-"], None),
    (["waves"], None),
]


def build_capture(path, frames):
    generator = random.Random(1)
    made_up = MadeUpCapture(repeats=frames)
    for index in range(EVENTS_A_FRAME):
        start = 10 + index * 500
        if index % 20 == 0:
            made_up.push(start, b"pass %d" % (index // 20))
        made_up.dispatch(start, start + generator.randint(100, 700),
                         0x10000 * generator.randint(1, 200), waves=generator.randint(1, 32))
        if index % 20 == 19:
            made_up.barrier(start + 10, start + 400)
            made_up.pop(start + 400)
    values = [generator.randint(0, 100) for _ in range(frames * FRAME_NS // SAMPLE_NS)]
    for title in (b"Fetch size", b"Write size"):
        made_up.counter(title, BYTES, SAMPLE_NS, values)
    for title in (b"L0 cache hit", b"L2 cache hit", b"Memory unit busy"):
        made_up.counter(title, PERCENT, SAMPLE_NS, values, [[100] * len(values), values])
    return made_up.save(path)


def cpu_seconds(command):
    """The least of three runs."""
    times = []
    for _ in range(3):
        before = os.times()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        after = os.times()
        times.append(after.children_user + after.children_system
                     - before.children_user - before.children_system)
    return min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--shared", help="not needed")
    parser.add_argument("--frames", type=int, default=250)
    options = parser.parse_args()
    sqttctl = options.build / "cli/sqttctl"
    missed = False

    with tempfile.TemporaryDirectory() as folder:
        path = build_capture(Path(folder) / "events.rgp", options.frames)
        loading = cpu_seconds([sqttctl, "check", path])
        print(f"{options.frames * EVENTS_A_FRAME} events, {path.stat().st_size >> 20} MiB; "
              f"check takes {loading:.2f} s of CPU time")
        for command, target in COMMANDS:
            ratio = cpu_seconds([sqttctl, *command, path]) / loading
            print(f"{' '.join(command):28}{ratio:5.2f} times that"
                  + (f" (target: at most {target})" if target else ""))
            missed |= bool(target) and ratio > target
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
