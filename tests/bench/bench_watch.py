# SPDX-License-Identifier: MIT
"""What a watch costs on the simulator: its share of a core at 500 jobs a second, its memory over
ten steady minutes, and how much of the time its trace covers on a busy GPU."""

import os
import re
import sys
import tempfile
import time
from pathlib import Path

from measure import MIB, Table, parse_options

sys.path.append(str(Path(__file__).resolve().parent.parent / "support"))

from simulator import Simulator  # noqa: E402
from watches import Watch  # noqa: E402

JOBS_PER_SECOND = 500
# The watch keeps a little more than ten seconds, so by then its memory is full.
WARM_UP = 20
TRACE_SECONDS = 30


def cpu_seconds(pids):
    return sum(int(path.read_text().split()[0]) for pid in pids
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def resident_bytes(pids):
    return sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1])
               for pid in pids) * os.sysconf("SC_PAGESIZE")


def finished_jobs(sim):
    return sum(process["finished"] for process in sim.state()["processes"])


def watch_steadily(seconds):
    """Counts the client, the daemon and its worker."""
    with Simulator("--chip", "navi31", "--workload", "--scene queues --pause 8") as sim:
        watch = Watch(sim, "--count", 100)
        daemon = sim.daemon_pid
        workers = [each["pid"] for each in sim.state()["processes"] if each["parent"] == daemon]
        pids = watch.process.pid, daemon, *workers
        time.sleep(WARM_UP)
        jobs, cpu, memory = finished_jobs(sim), cpu_seconds(pids), resident_bytes(pids)
        time.sleep(seconds)
        figures = ((finished_jobs(sim) - jobs) / seconds, 100 * (cpu_seconds(pids) - cpu) / seconds,
                   (resident_bytes(pids) - memory) / MIB)
        watch.finish()
    return *figures, len(list(Path().glob("*.rgp")))


def trace_busily():
    with Simulator("--rate", 1900, "--grace-period", 15) as sim:
        said = Watch(sim, "--trace", "--when", "never", "--duration",
                     f"{TRACE_SECONDS}s").finish(interrupt=False)
    return float(re.search(r"covered at least ([\d.]+)%", said)[1])


def main():
    options = parse_options(__doc__, ["steady", "trace"], "the seconds of the steady watch", 600,
                            cpu_time=False)
    build = options.build.resolve()
    os.environ["PATH"] = f"{build}/cli:{build}/sim:{os.environ['PATH']}"
    table = Table("A watch", "Figure")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        if "trace" in options.names:
            table.row("Time that `--trace` covers at `--rate 1900`, %",
                      table.cell(trace_busily(), 1, at_least=90))
        if "steady" in options.names:
            rate, share, growth, files = watch_steadily(options.size)
            table.row("Jobs a second", table.cell(rate, 0, at_least=JOBS_PER_SECOND))
            table.row("Share of a core, %", table.cell(share, 2, at_most=1))
            table.row(f"Growth of memory in {options.size} s, MiB",
                      table.cell(growth, 1, at_most=1))
            table.row("Files saved", table.cell(files, 0, at_most=0))
    return int(table.missed)


if __name__ == "__main__":
    sys.exit(main())
