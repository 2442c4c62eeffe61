# SPDX-License-Identifier: MIT
"""A target owns the file that we borrow, and can do to our objects what it likes."""

import os
import re

import pytest

from bus import Client
from drm_client import DrmClient
from matrix import Bench
from simulator import Simulator

pytestmark = pytest.mark.slow

ROUTES = pytest.mark.parametrize("route", ["attach", "attach-discrete"])
GTT = 2
# In the page of results: the words that mark each step, and then each engine's registers.
STEPS, REGISTERS, PAGE = 32, 44, 4096


def ours(bench, kind):
    """The target's client id, and what the worker has made in its file."""
    file, = bench.files(bench.workload_pid)
    return file["client"], [entry for entry in file[kind] if entry["creator"] != bench.workload_pid]


def overwrite_after_the_stop(bench, offset, size, value):
    bench.trap("hold", call="WAIT_CS")
    capture = bench.start()
    bench.wait_held()
    client, handles = ours(bench, "handles")
    host, = (handle for handle in handles if handle["domains"] == GTT)
    bench.control("poke", client=client, handle=host["id"], offset=offset,
                  size=size or host["size"] - offset, value=value)
    bench.release()
    return bench.finish(capture)


@ROUTES
def test_forged_results(tmp_path, route):
    with Bench(tmp_path, route) as bench:
        for pointer in 0xffffffff, 0x10000000, (4 << 20) // 32 + 1:
            error = overwrite_after_the_stop(bench, REGISTERS, PAGE - REGISTERS, pointer)
            assert re.match(r"Failed: shader engine 0 reports \d+ bytes in a buffer of", error)
        assert "left no results" in overwrite_after_the_stop(bench, STEPS, REGISTERS - STEPS, 0)
        bench.assert_unharmed()


def test_a_forged_trace_and_counter_ring(tmp_path):
    with Bench(tmp_path, "attach-discrete") as bench:
        for value in 0, 0xffffffff, 0x9e3779b9:
            error = overwrite_after_the_stop(bench, PAGE, None, value)
            assert error is None or re.match("Failed: .*counter", error)
        bench.assert_unharmed()


@ROUTES
@pytest.mark.parametrize("kind, command, key", [("handles", "close-handle", "handle"),
                                                ("contexts", "free-context", "context")])
def test_our_objects_are_closed_in_the_window(tmp_path, route, kind, command, key):
    with Bench(tmp_path, route) as bench:
        bench.trap("hold", call="CS")
        capture = bench.start()
        bench.wait_held()
        bench.wait_tracing()
        client, objects = ours(bench, kind)
        for entry in objects:
            bench.control(command, client=client, **{key: entry["id"]})
        bench.release()
        assert re.match("Failed: the kernel refused the stop of the trace", bench.finish(capture))
        # The faults of writing to what it has unmapped are the target's own doing.
        own_doing = f"process {bench.workload_pid} unmapped|has not mapped for writing"
        bench.assert_unharmed(tolerated=own_doing if kind == "handles" else "^$")


@pytest.mark.parametrize("replacement", [None, os.devnull, "/dev/dri/renderD128",
                                         "/dev/dri/renderD129"])
def test_a_descriptor_is_swapped_after_it_was_chosen(tmp_path, replacement):
    with Simulator("--chip", "vangogh", "--chip", "vangogh", "--workloads", 0) as sim, \
            Client(sim) as client:
        target = DrmClient(sim)
        fd = target.open()
        sim.record_calls()
        sim.trap("hold", call="VERSION")
        job = client.start(tmp_path / "x.rgp", pid=target.pid,
                           client=sim.files(target.pid)[0]["client"])
        sim.wait_held()
        if replacement:
            target.os("dup2", target.open(replacement), fd)
        else:
            target.os("close", fd)
        sim.release()
        assert "has closed or replaced its GPU file" in client.result(job)["message"]
        assert not any(call["borrowed"] and call["call"].isupper() for call in sim.calls())
        assert not client.call("ListGpus")[0]["busy"]
