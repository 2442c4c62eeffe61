# SPDX-License-Identifier: MIT
"""The size of the HTML page and the time to write it, for captures of five million waves."""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "support"))

from made_up import BYTES, PERCENT, MadeUpCapture  # noqa: E402

WAVES = 5_000_000
EVENTS_A_FRAME = 500
SAMPLES = 25_000
MAX_BYTES = 20_000_000
MAX_RATIO = 3


def build_capture(path, waves_an_event):
    generator = random.Random(1)
    made_up = MadeUpCapture(repeats=WAVES // waves_an_event // EVENTS_A_FRAME)
    start = 10
    for index in range(EVENTS_A_FRAME):
        if index % 20 == 0:
            made_up.push(start, b"pass %d" % (index // 20))
        end = start + generator.randint(200, 4000)
        made_up.dispatch(start, end, 0x10000 * generator.randint(1, 200), waves=waves_an_event)
        start = end + 10
        if index % 20 == 19:
            made_up.barrier(start, start + 400)
            made_up.pop(start + 400)
            start += 410

    interval = start * made_up.repeats // SAMPLES // 10 * 10
    for number in range(6):
        values = [generator.uniform(0, 100) for _ in range(SAMPLES)]
        made_up.counter(b"Traffic %d" % number, BYTES, interval, [1e4 * value for value in values])
        made_up.counter(b"Cache %d hit" % number, PERCENT, interval, values,
                        [[100] * SAMPLES, values])
    return made_up.save(path)


def seconds(*command):
    """The least of five runs."""
    times = []
    for _ in range(5):
        started = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - started)
    return min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--shared", help="not needed")
    sqttctl = parser.parse_args().build / "cli/sqttctl"
    missed = False

    print(f"Targets: under {MAX_BYTES // 10**6} MB, in at most {MAX_RATIO} times report's time")
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "page.html"
        for waves_an_event in 125, 10:
            path = build_capture(Path(folder) / "waves.rgp", waves_an_event)
            report = seconds(sqttctl, "report", path)
            ratio = seconds(sqttctl, "export", path, "-o", page) / report
            size = page.stat().st_size
            print(f"{WAVES} waves in {WAVES // waves_an_event:6} events: {size / 1e6:4.1f} MB, "
                  f"{ratio:.2f} times report's {report:.2f} s")
            missed |= size >= MAX_BYTES or ratio > MAX_RATIO
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
