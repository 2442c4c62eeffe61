# SPDX-License-Identifier: MIT
"""What the daemon's safety rests on, asked of the model and of the real amdgpu alike. Where they
answer differently, the driver is right."""

import contextlib
import errno
import re
import select
import signal

import pytest

import drm_client as drm
from drm_client import DrmClient
from drm_user import TARGET_ADDRESS, TRACE_ADDRESS, User, fails
from real_driver import LEVEL, LIMITS

# Long enough for any job that is not held up, also on an emulated machine.
MOMENT = 0.5
UNRESERVED_VMIDS = 7


class Attribute:
    def __init__(self, client, path):
        self.client, self.fd = client, client.open(str(path))

    def read(self):
        return self.client.read_at_start(self.fd)

    def write(self, *lines):
        for line in lines:
            self.client.write_at_start(self.fd, f"{line}\n")


def outcome_of_a_submit(user, context):
    try:
        return "runs" if user.wait(context, user.queue(context=context), 4) else "never ends"
    except OSError as error:
        return errno.errorcode[error.errno]


def close_a_duplicate(user):
    user.client.os("close", user.client.os("dup", user.fd))


def open_another_file(user):
    user.fd = user.client.open()
    user.context, user.commands = user.create_context(), user.create_buffer()
    user.map(user.commands, user.address)


def test_objects_belong_to_the_file_and_numbers_are_reused_lowest_first(kernel):
    target = User(kernel)
    worker = User(kernel, target)
    worker.run()
    assert (worker.context, worker.commands) == (target.context + 1, target.commands + 1)
    with fails(errno.EINVAL):
        worker.map(worker.commands, TARGET_ADDRESS)
    worker.end(signal.SIGTERM)

    assert target.create_buffer() == worker.commands + 1
    target.close_buffer(worker.commands)
    target.free_context(worker.context)
    assert (target.create_context(), target.create_buffer()) == (worker.context, worker.commands)
    # Closing the handle has removed the mapping.
    target.map(worker.commands, worker.address)
    target.run()


def test_a_file_that_lies_unread_in_a_socket_outlives_its_opener(kernel):
    opener, keeper = DrmClient(kernel), DrmClient(kernel)
    fd = opener.open()
    context = opener.create_context(fd)
    borrowed = keeper.borrow(opener.pid, fd)
    keeper.park(borrowed)
    keeper.os("close", borrowed)
    opener.process.terminate()
    opener.process.wait()
    assert keeper.create_context(keeper.unpark()) == context + 1


def test_a_reservation_is_a_flag_and_exclusive_only_on_6_1(kernel):
    client = DrmClient(kernel)
    first, second = client.open(), client.open()
    client.reserve(first)
    client.reserve(first)
    with fails(errno.EINVAL) if kernel.version == "6.1" else contextlib.nullcontext():
        client.reserve(second)
    client.unreserve(first)
    client.reserve(second)


def test_a_reserved_vmid_serves_the_whole_file_and_no_other(kernel):
    target, other = User(kernel), User(kernel)
    target.run()
    worker = User(kernel, target)
    worker.reserve()
    worker.run()
    reserved = kernel.last_vmid(worker)

    # With more files than VMIDs, each VMID that is not reserved changes hands.
    seen = set()
    for _ in range(2 * UNRESERVED_VMIDS):
        open_another_file(other)
        other.run()
        seen.add(kernel.last_vmid(other))
    assert len(seen) > 1 and reserved not in seen
    target.run()
    assert kernel.last_vmid(target) == reserved

    # A rescue through another file counts on getting the same one.
    worker.client.handle_sigterm(blocked=True)
    worker.unreserve()
    worker.client.handle_sigterm(blocked=False)
    other.reserve()
    other.run()
    assert kernel.last_vmid(other) == reserved


@pytest.mark.parametrize("number, steps, harm_on_6_1", [
    (signal.SIGKILL, "", False),
    (signal.SIGKILL, "target closes", True),
    (signal.SIGTERM, "target closes", False),
    (signal.SIGKILL, "target closes, target submits", False),
    (signal.SIGKILL, "worker submits", False),
    (signal.SIGKILL, "worker submits, worker closes", False),
    (signal.SIGKILL, "worker submits, worker closes, target submits", False),
])
def test_the_death_of_a_borrower(kernel, number, steps, harm_on_6_1):
    users = {"target": (target := User(kernel))}
    target.run()
    users["worker"] = User(kernel, target)
    for who, action in map(str.split, filter(None, steps.split(", "))):
        (close_a_duplicate if action == "closes" else User.run)(users[who])
    users["worker"].end(number)

    harmed = harm_on_6_1 and kernel.version == "6.1"
    assert outcome_of_a_submit(target, target.context) == ("never ends" if harmed else "runs")
    target.map(target.create_buffer(), TRACE_ADDRESS)
    assert outcome_of_a_submit(target, target.create_context()) == "runs"


def test_a_borrower_still_submits_after_the_opener_is_killed(kernel):
    target = User(kernel)
    worker = User(kernel, target)
    worker.run()
    target.run()
    target.end(signal.SIGKILL)
    assert outcome_of_a_submit(worker, worker.context) == "runs"


def test_on_6_1_a_gangs_leader_on_the_reserved_vmid_waits_for_its_member(kernel):
    """Members that wait for each other, as a task and a mesh shader do, would hang the GPU."""
    user = User(kernel)
    user.run()
    user.reserve()
    kernel.slow_down_compute(3000)

    def leader_is_held_up():
        # The second finds the compute ring busy. On an idle one, the leader mostly wins the race.
        for _ in range(2):
            sequence = user.queue(ips=(drm.COMPUTE, drm.GFX))
        return not user.wait(user.context, sequence, 4)

    if kernel.version == "6.1":
        assert any(leader_is_held_up() for _ in range(5))
    else:
        assert not leader_is_held_up()


def test_no_request_lists_handles_or_mappings(kernel):
    user = User(kernel)
    with fails(errno.EINVAL):
        user.list_handles(2)
    with fails(errno.EINVAL):
        user.list_mappings(user.commands)


def test_a_job_that_waits_for_a_fence_holds_up_closes_and_jobs_that_follow_a_remap(kernel):
    target = User(kernel)
    worker = User(kernel, target)
    fence, signal_fence = worker.held_fence()
    worker.queue(wait=fence)
    target.run()

    spare = target.create_buffer()
    target.map(spare, TRACE_ADDRESS)
    target.close_buffer(spare)
    target.run()
    # Changes to the page tables keep their order, and a job waits for the last mapping.
    target.map(target.create_buffer(), TRACE_ADDRESS)
    sequence = target.queue()
    assert not target.wait(target.context, sequence, MOMENT)
    target.client.begin("os", "close", target.client.os("dup", target.fd))
    assert not select.select([target.client.process.stdout], [], [], MOMENT)[0]

    signal_fence()
    target.client.finish()
    assert target.wait(target.context, sequence)


def test_closing_vgem_signals_its_fence(kernel):
    user = User(kernel)
    vgem, _, sync_file = user.client.create_fence()
    sequence = user.queue(wait=(user.create_syncobj(sync_file), 0))
    assert not user.wait(user.context, sequence, MOMENT)
    user.client.os("close", vgem)
    # It would signal by itself after 10 s.
    assert user.wait(user.context, sequence, 5)


def test_one_context_owns_the_power_level_until_it_is_freed(kernel):
    owner, other = User(kernel), User(kernel)
    level = Attribute(other.client, kernel.device / LEVEL)
    owner.set_pstate(owner.context, drm.PSTATE_PEAK)
    for pstate in (drm.PSTATE_STANDARD, drm.PSTATE_PEAK):
        with fails(errno.EBUSY):
            other.set_pstate(other.context, pstate)
    other.free_context(other.context)
    assert level.read() == "profile_peak\n"
    owner.end(signal.SIGKILL)
    assert level.read() == "auto\n"


@pytest.mark.parametrize("steps, final", [
    ("auto, create, profile_peak, free", "profile_peak"),
    ("profile_peak, create, auto, free", "auto"),
    ("high, create, pin, free", "auto"),
    ("manual, create, pin, free", "auto"),
    ("profile_standard, create, pin, free", "profile_standard"),
    ("auto, create, pin, low, free", "low"),
    ("auto, create, pin, profile_peak, free", "profile_peak"),
    ("profile_peak, create, pin, auto, free", "auto"),
])
def test_the_level_that_a_freed_context_leaves(kernel, steps, final):
    client = DrmClient(kernel)
    fd, level = client.open(), Attribute(client, kernel.device / LEVEL)
    for step in steps.split(", "):
        if step == "create":
            context = client.create_context(fd)
        elif step == "pin":
            client.set_pstate(fd, context, drm.PSTATE_PEAK)
        elif step == "free":
            client.free_context(fd, context)
        else:
            level.write(step)
    assert level.read() == f"{final}\n"


@pytest.mark.parametrize("written", ["profile_peak", "low"])
def test_a_write_to_sysfs_takes_the_level_from_its_owner(kernel, written):
    user = User(kernel)
    user.set_pstate(user.context, drm.PSTATE_PEAK)
    Attribute(user.client, kernel.device / LEVEL).write(written)
    user.set_pstate(user.create_context(), drm.PSTATE_STANDARD)


def test_each_change_of_level_resets_a_steam_decks_limits(kernel):
    user = User(kernel)
    level, limits = (Attribute(user.client, kernel.device / name) for name in (LEVEL, LIMITS))
    level.write("manual")
    defaults = limits.read()
    limits.write("s 0 400", "s 1 1200", "p 0 0 1600", "p 0 1 2800", "c")
    text = limits.read()
    assert (len(text), text.index("CCLK_RANGE")) == (1575, 760)
    assert text.replace("\0", "") == (
        "OD_SCLK:\n0:        400Mhz\n1:       1200Mhz\n"
        "OD_RANGE:\nSCLK:     200Mhz       1600Mhz\nCCLK:    1400Mhz       3500Mhz\n"
        "CCLK_RANGE in Core0:\n0:       1600Mhz\n1:       2800Mhz\n")

    user.set_pstate(user.context, drm.PSTATE_PEAK)
    user.free_context(user.context)
    with fails(errno.EINVAL):
        limits.write("s 0 400")
    level.write("manual")
    assert limits.read() == defaults


def test_proc_shows_a_file_its_work_and_its_mapped_memory(kernel):
    user = User(kernel)
    proc = f"/proc/{user.pid}"

    def fdinfo():
        text = kernel.run("cat", f"{proc}/fdinfo/{user.fd}").stdout
        return dict(re.findall(r"(.*?):\s+(.*)", text))
    idle = fdinfo()
    assert kernel.run("readlink", f"{proc}/fd/{user.fd}").stdout == "/dev/dri/renderD128\n"
    assert idle["drm-driver"] == "amdgpu"
    assert re.fullmatch(r"0000:\w\w:\w\w\.0", idle["drm-pdev"]) and int(idle["drm-client-id"]) > 0
    assert re.fullmatch(r"\d+ KiB", idle["drm-memory-vram"])
    user.create_buffer(3 << 20)
    before, after = (int(info["drm-memory-gtt"].removesuffix(" KiB")) for info in (idle, fdinfo()))
    assert after - before == 3072
    assert "drm-engine-gfx" not in idle
    user.run()
    assert int(fdinfo()["drm-engine-gfx"].removesuffix(" ns")) > 0
    assert "drm-engine-compute" not in fdinfo()

    shaders = user.create_buffer(domain=drm.VRAM, flags=drm.CPU_ACCESS_REQUIRED)
    offset = user.write_buffer(shaders, [0x12345678])
    mappings = [line.split() for line in kernel.run("cat", f"{proc}/maps").stdout.splitlines()]
    (addresses, *_), = [fields for fields in mappings
                        if fields[-1] == "/dev/dri/renderD128" and int(fields[2], 16) == offset]
    with open(f"{proc}/mem", "rb", buffering=0) as memory:
        memory.seek(int(addresses.split("-")[0], 16))
        assert memory.read(4) == bytes.fromhex("78563412")


def test_the_tracepoints_have_the_fields_that_are_recorded(kernel):
    def fields(event):
        text = kernel.run("cat", f"/sys/kernel/tracing/events/{event}/format").stdout
        return " ".join(f"{name}@{offset}+{size}" for name, offset, size in
                        re.findall(r" (\w+);\toffset:(\d+);\tsize:(\d+)", text)
                        if not name.startswith("common_"))
    job = "sched_job_id@8+8 timeline@16+4 context@20+4 seqno@24+4"
    scheduled = "entity@8+8 fence@16+8 name@24+4 id@32+8 job_count@40+4 hw_job_count@44+4"
    assert fields("amdgpu/amdgpu_cs_ioctl") == f"{job} fence@32+8 ring@40+4 num_ibs@44+4"
    assert fields("amdgpu/amdgpu_sched_run_job") == f"{job} ring@28+4 num_ibs@32+4"
    assert fields("gpu_scheduler/drm_sched_job") == fields("gpu_scheduler/drm_run_job") == scheduled
    assert fields("gpu_scheduler/drm_sched_process_job") == "fence@8+8"
    assert fields("dma_fence/dma_fence_signaled") == \
        "driver@8+4 timeline@12+4 context@16+4 seqno@20+4"
