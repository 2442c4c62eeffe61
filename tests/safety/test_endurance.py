# SPDX-License-Identifier: MIT
"""A thousand captures from fifty clients."""

import contextlib
import os
import re
from pathlib import Path

import dbus
import pytest

from bus import MANAGER, Client
from simulator import Simulator, wait_for

pytestmark = pytest.mark.slow

CAPTURES, CLIENTS, WARM_UP = 1000, 50, 200
# Each GPU takes one capture at a time. Only the first has work and kernel jobs, which are costly.
GPUS = 4
OPTIONS = {"duration": "1ms", "buffer_size": "1MiB", "raw": True, "counters": False}


def footprint(pid):
    """Open descriptors, and private memory in KiB."""
    status = Path(f"/proc/{pid}/status").read_text()
    return len(os.listdir(f"/proc/{pid}/fd")), int(re.search(r"RssAnon:\s*(\d+)", status)[1])


def capture_round(clients, slots, first):
    """One capture on each GPU at once, and a question to the daemon meanwhile."""
    started = []
    for number, (output, target) in enumerate(slots, first):
        client = clients[number % len(clients)]
        started.append((client, client.start(output, **target, **OPTIONS)))
    assert clients[first % len(clients) - 1].call("Get", "ss", MANAGER, "Version",
                                                  interface=dbus.PROPERTIES_IFACE)
    for (client, job), (output, _) in zip(started, slots):
        result = client.result(job)
        assert result.get("bytes") == os.fstat(output).st_size > 0, result


def test_descriptors_and_memory_stay_flat(tmp_path, monkeypatch):
    # This cache of freed blocks fills so slowly that it would look like a leak.
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0")
    options = ["--chip", "vangogh"] * GPUS + ["--workload", "--scene compute"]
    for gpu in range(1, GPUS):
        options += ["--workload", f"--idle --device /dev/dri/renderD{128 + gpu}"]
    with Simulator(*options) as sim, contextlib.ExitStack() as stack:
        daemon, targets = sim.daemon_pid, sim.workload_pids
        clients = [stack.enter_context(Client(sim)) for _ in range(CLIENTS)]
        slots = [(stack.enter_context(open(tmp_path / f"{pid}.rgp", "w+b")).fileno(),
                  {"pid": pid, "client": sim.files(pid)[0]["client"], "jobs": pid == targets[0]})
                 for pid in targets]
        objects = [sim.objects(pid) for pid in targets]
        descriptors = footprint(daemon)[0]

        for first in range(0, CAPTURES, GPUS):
            if first == WARM_UP:
                warm = footprint(daemon)[1]
            capture_round(clients, slots, first)

        wait_for(lambda: footprint(daemon)[0] == descriptors, "as many descriptors as before")
        memory = footprint(daemon)[1]
        print(f"{descriptors} descriptors; {warm} KiB after {WARM_UP} captures, then {memory} KiB")
        # AddressSanitizer holds on to freed memory.
        if b"__asan_init" not in Path(f"/proc/{daemon}/exe").read_bytes():
            assert memory - warm <= 24
        assert not Path(f"/proc/{daemon}/task/{daemon}/children").read_text()
        assert [sim.objects(pid) for pid in targets] == objects
        assert sim.files(targets[0])[0]["refused_submits"] == 0
        sim.wait_submitting(targets[0])
