# SPDX-License-Identifier: MIT
"""From the stop to the closed file, for a trace of 256 MiB in four engines: as it is, and with its
events and shader code. Measured against a plain write of the trace and a bare framing loop."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

MIB = 1 << 20
MAX_EXTRA_MIB = 128


def report(workload, figures):
    """Prints the figures, and returns whether they meet the targets."""
    plain, bare, raw, judged, events = (figures[f"{name}_ns"] / 1e6
                                        for name in ("plain", "bare", "raw", "judged", "events"))
    allowed = 1.5 * plain + 1.5 * bare
    extra = figures["extra_bytes"] / MIB
    print(f"{workload}: {figures['launches']} launches an engine, {figures['shaders']} shaders, "
          f"{figures['file_bytes'] / MIB:.0f} MiB with markers\n"
          f"  plain write {plain:5.0f} ms\n"
          f"  bare loop   {bare:5.0f} ms\n"
          f"  raw         {raw:5.0f} ms, {raw / plain:.2f} times the write (target: at most 1.5)\n"
          f"  and verdict {judged:5.0f} ms, {judged / plain:.2f} times the write\n"
          f"  events      {events:5.0f} ms, {events / (plain + bare):.2f} times write and loop "
          "(target: at most 1.5)\n"
          f"  memory      {extra:5.0f} MiB beyond the trace (target: at most {MAX_EXTRA_MIB})")
    return raw <= 1.5 * plain and events <= allowed and extra <= MAX_EXTRA_MIB


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--shared", type=Path, help="adds a trace made of real streams")
    parser.add_argument("--mib", default="256")
    options = parser.parse_args()
    workloads = {"game": [], "instructions": []}
    if options.shared:
        workloads["real"] = sorted(options.shared.glob("data/captures/gfx1100/*/se*.sqtt"))

    met = True
    for workload, streams in workloads.items():
        with tempfile.TemporaryDirectory() as folder:
            command = [options.build / "tests/write_capture", folder, options.mib, workload]
            figures = json.loads(subprocess.check_output(command + streams))
            command = [options.build / "tests/frame_only", Path(folder) / "bench.rgp"]
            figures["bare_ns"] = 1e9 * min(float(subprocess.check_output(command).split()[-1])
                                           for _ in range(3))
        met &= report(workload, figures)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
