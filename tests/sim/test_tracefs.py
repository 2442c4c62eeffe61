# SPDX-License-Identifier: MIT
"""The simulated tracefs, read with nothing but its own format files."""

import re
import struct

import pytest

from simulator import Simulator

INSTANCE = "/sys/kernel/tracing/instances/test"
MISSED_EVENTS = 1 << 31


def record(sim, jobs, *settings):
    sim.run("sh", "-ec", f"""mkdir {INSTANCE}; echo 0 >{INSTANCE}/tracing_on
        echo mono >{INSTANCE}/trace_clock
        {"; ".join(f"echo {value} >{INSTANCE}/{name}" for name, value in settings)}
        for switch in {INSTANCE}/events/*/*/enable; do echo 1 >$switch; done
        echo 1 >{INSTANCE}/tracing_on""")
    sim.wait_submitting(sim.workload_pid, jobs)
    sim.run("sh", "-c", f"echo 0 >{INSTANCE}/tracing_on")


def pages(sim, tmp_path, cpu):
    sim.run("/usr/bin/python3", "-c", f"""if True:
        import os, contextlib
        fd = os.open("{INSTANCE}/per_cpu/cpu{cpu}/trace_pipe_raw", os.O_NONBLOCK)
        with open("pages", "wb") as out, contextlib.suppress(BlockingIOError):
            while True:
                out.write(os.read(fd, 4096))""", cwd=tmp_path)
    return list(struct.iter_unpack("QQ4080s", (tmp_path / "pages").read_bytes()))


def formats(sim):
    texts = sim.run("sh", "-c", f"cat {INSTANCE}/events/*/*/format").stdout.split("name: ")[1:]
    return {int(re.search(r"ID: (\d+)", text)[1]):
            (text.split()[0], re.findall(r"field:(.*) (\w+);\toffset:(\d+);\tsize:(\d+)", text))
            for text in texts}


def decode(layouts, time, commit, data):
    position = 0
    while position < commit & ~MISSED_EVENTS:
        header, extension = struct.unpack_from("II", data, position)
        time += header >> 5
        if header & 31 == 30:
            time += extension << 27
            position += 8
            continue
        body = data[position + 4:position + 4 + 4 * (header & 31)]
        position += 4 + len(body)
        name, fields = layouts[int.from_bytes(body[:2], "little")]
        event = {"event": name, "time": time}
        for kind, field, offset, size in fields:
            value = int.from_bytes(body[int(offset):int(offset) + int(size)], "little")
            event[field] = body[value & 0xffff:][:(value >> 16) - 1].decode() \
                if kind.startswith("__data_loc") else value
        yield event


@pytest.mark.parametrize("kernel, scheduler_events", [
    ("6.12", {"drm_sched_job", "drm_run_job", "drm_sched_process_job"}),
    ("6.17", {"drm_sched_job_queue", "drm_sched_job_run", "drm_sched_job_done"})])
def test_each_job_is_submitted_run_and_signalled(tmp_path, kernel, scheduler_events):
    with Simulator("--no-daemon", "--kernel", kernel) as sim:
        record(sim, 40)
        layouts = formats(sim)
        events = [event for cpu in range(3) for page in pages(sim, tmp_path, cpu)
                  for event in decode(layouts, *page)]
        pid = sim.workload_pid
        assert sim.run("cat", "/sys/kernel/tracing/saved_cmdlines").stdout == f"{pid} sample-game\n"
        sim.run("rmdir", INSTANCE)
        assert sim.run("ls", "/sys/kernel/tracing/instances").stdout == ""

    assert {event["event"] for event in events} == scheduler_events | {
        "amdgpu_cs_ioctl", "amdgpu_sched_run_job", "amdgpu_vm_grab_id", "dma_fence_signaled"}
    submitted, ran, done = ({(event["context"], event["seqno"]): event
                             for event in events if event["event"] == name}
                            for name in ("amdgpu_cs_ioctl", "amdgpu_sched_run_job",
                                         "dma_fence_signaled"))
    whole = submitted.keys() & done.keys()
    assert len(whole) >= 30
    for context, sequence in whole:
        job = context, sequence
        assert submitted[job]["time"] <= ran[job]["time"] < done[job]["time"]
        assert done[context - 1, sequence]["time"] == ran[job]["time"]
        assert (submitted[job]["common_pid"], ran[job]["common_pid"]) == (pid, 0)
        assert re.fullmatch(r"gfx_0\.0\.0|comp_1\.0\.0", submitted[job]["timeline"])
        assert ("sched_job_id" in submitted[job]) == (kernel == "6.12")


def test_a_full_buffer_says_that_it_missed_events(tmp_path):
    with Simulator("--no-daemon") as sim:
        record(sim, 40, ("buffer_size_kb", 4))
        (_, commit, _), = pages(sim, tmp_path, 1)
        assert commit & MISSED_EVENTS


def test_an_instance_that_is_open_cannot_be_removed():
    with Simulator("--no-daemon", "--workloads", 0) as sim:
        script = f"mkdir {INSTANCE}; rmdir {INSTANCE} 3<{INSTANCE}/tracing_on"
        assert "busy" in sim.run("sh", "-c", script, code=1, env={"LC_ALL": "C"}).stderr
        sim.run("rmdir", INSTANCE)
