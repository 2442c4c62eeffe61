# SPDX-License-Identifier: MIT
"""How long a capture holds its target up on the real amdgpu:

    ./dev amdgpu -- python3 tests/bench/holdup.py

A thread that waits for the GPU sleeps interruptibly. One that waits for a lock or an RCU grace
period does not, so those sleeps of the sample workload are added up. The guest is emulated, so they
are also given in grace periods, as measured in the same run."""

import ctypes
import json
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

INSTANCE = Path("/sys/kernel/tracing/instances/holdup")
CAPTURES = 10
SYS_MEMBARRIER, MEMBARRIER_CMD_GLOBAL = 324, 1
TASK_UNINTERRUPTIBLE = 2


def grace_period():
    began = time.monotonic()
    assert ctypes.CDLL(None).syscall(SYS_MEMBARRIER, MEMBARRIER_CMD_GLOBAL, 0, 0) == 0
    return time.monotonic() - began


def record_sleeps_of(pid):
    INSTANCE.mkdir(exist_ok=True)
    (INSTANCE / "trace_clock").write_text("mono")
    for event, rule in {"sched_switch": f"prev_pid == {pid} && prev_state & {TASK_UNINTERRUPTIBLE}",
                        "sched_waking": f"pid == {pid}"}.items():
        (INSTANCE / "events/sched" / event / "filter").write_text(rule)
        (INSTANCE / "events/sched" / event / "enable").write_text("1")


def take_sleeps():
    """The start and the end of each, in seconds."""
    events = re.findall(r" (\d+\.\d+): sched_(\w+):", (INSTANCE / "trace").read_text())
    (INSTANCE / "trace").write_text("")
    return [(float(start), float(end)) for (start, kind), (end, _) in zip(events, events[1:])
            if kind == "switch"]


def overlap(sleeps, *spans):
    """How much of the sleeps lies in all the spans."""
    first, last = max(span["start_ns"] for span in spans), min(span["end_ns"] for span in spans)
    return sum(max(0, min(end, last / 1e9) - max(start, first / 1e9)) for start, end in sleeps)


def main():
    if not Path("/srv/host/start").exists():
        sys.exit(__doc__)
    pid = subprocess.check_output(["pgrep", "sample-game"], text=True).strip()
    grace = statistics.median(grace_period() for _ in range(100))
    record_sleeps_of(pid)
    take_sleeps()
    time.sleep(5)
    print(f"grace period {1e3 * grace:.1f} ms; "
          f"{len(take_sleeps())} hold-ups in 5 s without a capture")

    captures, inside, unmarked = [], [], []
    for _ in range(CAPTURES):
        result = json.loads(subprocess.check_output(
            ["sqttctl", "capture", "--json", "--pid", pid, "--duration", "500ms",
             "-o", "/tmp/x.rgp"]))
        time.sleep(0.5)
        sleeps = take_sleeps()
        captures.append([end - start for start, end in sleeps])
        window = result["window"]
        inside.append(overlap(sleeps, window))
        marked = sum(overlap(sleeps, window, span) for span in result["disturbed"])
        unmarked.append(inside[-1] - marked)

    counts = list(map(len, captures))
    print(f"hold-ups in a capture: {min(counts)} to {max(counts)}, "
          f"median {statistics.median(counts)}")
    for name, values in {"one hold-up": sum(captures, []),
                         "all of a capture": list(map(sum, captures)),
                         "inside the window": inside, "there, but not marked": unmarked}.items():
        median, longest = statistics.median(values), max(values)
        print(f"{name}: median {1e3 * median:.1f} ms ({median / grace:.1f} grace periods), "
              f"longest {1e3 * longest:.1f} ms ({longest / grace:.1f})")


if __name__ == "__main__":
    main()
