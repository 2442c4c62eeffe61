# SPDX-License-Identifier: MIT
"""The text of `trace-cmd report` for about `count` kernel jobs, as the benchmark's inputs."""

import re
from typing import NamedTuple

RINGS = ["gfx_0.0.0"] * 3 + ["comp_1.0.0"] + ["gfx_0.0.0"] * 5
GAME, COMPOSITOR, WORKER, IDLE = "game-4242", "kwin_wayland-900", "kworker/u16:1-77", "<idle>-0"
GAME_CONTEXT, COMPUTE_CONTEXT, COMPOSITOR_CONTEXT = 10, 20, 30


class Job(NamedTuple):
    """`number` counts the jobs of its ring, and `awaited` is the game's latest seqno."""
    task: str
    ring: str
    number: int
    context: int
    seqno: int
    awaited: int
    submit_ns: int
    run_ns: int
    done_ns: int


def each_job(count):
    """A game at 100 frames a second with eight jobs a frame, one of them on a compute ring, and a
    compositor with one."""
    seqnos = dict.fromkeys([*RINGS, GAME_CONTEXT, COMPUTE_CONTEXT, COMPOSITOR_CONTEXT], 0)
    for index in range(count):
        frame, step = divmod(index, len(RINGS))
        ring, last = RINGS[step], step == len(RINGS) - 1
        context = COMPOSITOR_CONTEXT if last else GAME_CONTEXT if "gfx" in ring else COMPUTE_CONTEXT
        seqnos[context] += 1
        seqnos[ring] += 1
        ns = 10**12 + frame * 10**7 + step * 900_000 + index * 2654435761 % 50_000
        yield Job(COMPOSITOR if last else GAME, ring, seqnos[ring], context, seqnos[context],
                  seqnos[GAME_CONTEXT], ns, ns + 20_001, ns + 300_002 + step * 50_000)


def amdgpu_events(job):
    fields = (f"sched_job={job.number}, timeline={job.ring}, context={job.context}, "
              f"seqno={job.seqno}, ring_name={job.ring}, num_ibs=2")
    yield job.submit_ns, job.task, "amdgpu_cs_ioctl", fields
    yield job.run_ns, WORKER, "amdgpu_sched_run_job", fields
    yield (job.done_ns, IDLE, "dma_fence_signaled",
           f"driver=drm_sched timeline={job.ring} context={job.context} seqno={job.seqno}")


def old_scheduler_events(job):
    """The kernel uses a fence's address again."""
    fence = f"fence=0xffff8c2e{job.context:04x}{job.seqno % 64 * 256:04x}"
    fields = (f"entity=0xffff8c2d0000{job.context:04x}, id={job.number}, {fence}, ring={job.ring}, "
              "job count:0, hw job count:0")
    yield job.submit_ns, job.task, "drm_sched_job", fields
    yield job.run_ns, WORKER, "drm_run_job", fields
    yield job.done_ns, IDLE, "drm_sched_process_job", f"{fence} signaled"


def scheduler_events(job):
    """From Linux 6.17 on, with all that marks a frame."""
    fence = f"fence={job.context}:{job.seqno}"
    fields = (f"dev=0000:03:00.0, {fence}, ring={job.ring}, job count:0, hw job count:0, "
              f"client_id:{job.context}")
    if job.task == COMPOSITOR:
        yield job.submit_ns - 2000, GAME, "sys_enter_ioctl", "fd: 0x09, cmd: 0x40086203, arg: 0x10"
    yield job.submit_ns, job.task, "drm_sched_job_queue", fields
    if job.task == COMPOSITOR:
        yield (job.submit_ns + 500, job.task, "drm_sched_job_add_dep",
               f"{fence} depends on fence={GAME_CONTEXT}:{job.awaited}")
    yield job.run_ns, WORKER, "drm_sched_job_run", fields
    yield job.done_ns, IDLE, "drm_sched_job_done", f"{fence} signaled"
    if job.task == COMPOSITOR:
        yield job.done_ns + 900_000, IDLE, "drm_vblank_event", f"crtc=0, seq={job.seqno}"


def made_up(events_of):
    """The recording begins and ends with a job in flight."""
    def write(options, path, count):
        with open(path, "w") as file:
            file.write("cpus=4\n")
            for index, job in enumerate(each_job(count)):
                for ns, task, name, fields in list(events_of(job))[
                        index == 0:-1 if index == count - 1 else None]:
                    file.write(f"{task:>22} [00{ns % 4}] {ns // 10**9}.{ns % 10**9:09}: {name}: "
                               f"{fields}\n")
    return write


def steamvr(options, path, count):
    """The reference recording over and over, with later seconds and higher numbers each time."""
    text = (options.shared / "data/jobs/steamvr-4.11.report.txt").read_text()
    parts = re.split(r"((?:(?<=\] )|(?<=sched_job=)|(?<=seqno=))\d+)", text)
    numbers = [(int(number), 4 if before.endswith("] ") else 1000)
               for before, number in zip(parts[::2], parts[1::2])]
    with open(path, "w") as file:
        for turn in range(count // text.count("amdgpu_cs_ioctl")):
            parts[1::2] = [str(number + turn * step) for number, step in numbers]
            file.write("".join(parts))
