# SPDX-License-Identifier: MIT
"""The simulated kernel's files, address spaces and fences behave as amdgpu's do."""

import contextlib
import errno
import re
import signal
import time

import pytest

import drm_client as drm
from drm_client import DrmClient
from drm_user import (START, STOP, TARGET_ADDRESS, TRACE_ADDRESS, TRACE_SIZE, User, expect, fails,
                      machine)
from simulator import wait_for


def test_a_file_lives_until_its_last_close_in_any_process_or_socket(sim):
    first, second = DrmClient(sim), DrmClient(sim)
    fd = first.open()
    assert first.create_context(fd) == 1
    borrowed = second.borrow(first.pid, fd)
    first.process.terminate()
    first.process.wait()
    assert second.create_context(second.os("dup", borrowed)) == 2

    second.park(borrowed)
    second.os("closerange", borrowed, borrowed + 2)
    unparked = second.unpark()
    assert second.create_context(unparked) == 3
    second.park(unparked)
    second.os("close", unparked)
    assert len(sim.gpu()["files"][0]["contexts"]) == 3
    second.discard_parked()
    assert sim.gpu()["files"] == []


def test_objects_outlive_their_maker_and_numbers_are_reused_lowest_first(sim):
    target = User(sim)
    before = sim.objects(target.pid)
    worker = User(sim, target)
    worker.reserve()
    worker.end(signal.SIGTERM)
    sim.control("check-leftovers")
    expect(sim, "left a buffer", "left a context", "left a mapping", "left a VMID reservation")

    cleaner = DrmClient(sim)
    fd = cleaner.borrow(target.pid, target.fd)
    assert cleaner.create_buffer(fd) == 3
    cleaner.close_buffer(fd, worker.commands)
    assert cleaner.create_buffer(fd) == worker.commands
    for handle in (worker.commands, 3):
        cleaner.close_buffer(fd, handle)
    cleaner.free_context(fd, worker.context)
    cleaner.unreserve(fd)
    assert sim.objects(target.pid) == before


def test_proc_shows_a_drm_file_and_its_mappings(sim):
    user = User(sim)
    offset = user.write_buffer(user.commands, [0x12345678])
    proc = f"/proc/{user.pid}"
    assert sim.run("readlink", f"{proc}/fd/{user.fd}").stdout == "/dev/dri/renderD128\n"
    assert sim.run("stat", "-Lc%F %Hr:%Lr", f"{proc}/fd/{user.fd}").stdout == \
        "character special file 226:128\n"
    line, = sim.run("grep", "/dev/dri", f"{proc}/maps").stdout.splitlines()
    assert int(line.split()[2], 16) == offset
    with open(f"{proc}/mem", "rb", buffering=0) as memory:
        memory.seek(int(line.split("-")[0], 16))
        assert memory.read(4) == bytes.fromhex("78563412")

    def fdinfo():
        return dict(re.findall(r"(.*):\s+(.*)", sim.run("cat", f"{proc}/fdinfo/{user.fd}").stdout))
    idle = fdinfo()
    assert (idle["drm-driver"], idle["drm-pdev"], idle["drm-memory-gtt"]) == \
        ("amdgpu", "0000:04:00.0", "4 KiB")
    assert "drm-engine-gfx" not in idle
    user.run()
    assert int(fdinfo()["drm-engine-gfx"].removesuffix(" ns")) > 0


def test_unreserved_vmids_rotate(sim):
    user = User(sim)
    user.set_pstate(user.context, drm.PSTATE_PEAK)
    user.map(user.create_buffer(TRACE_SIZE), TRACE_ADDRESS, TRACE_SIZE)
    for _ in range(3):
        user.run(START + STOP)
    expect(sim, "VMID 1, which is not", "VMID 2, which is not", "VMID 3, which is not")


@pytest.mark.parametrize("kernel, error, reserved", [
    ("6.1", errno.EINVAL, False), ("6.6", 0, True), ("6.17", 0, True), ("6.18.0", 0, False),
    ("6.18", errno.ENOENT, False), ("7.0", errno.ENOENT, False)])
def test_a_second_reservation_follows_the_kernel(kernel, error, reserved):
    with machine("--kernel", kernel) as sim:
        client = DrmClient(sim)
        first, second = client.open(), client.open()
        client.reserve(first)
        client.reserve(first)
        with fails(error) if error else contextlib.nullcontext():
            client.reserve(second)
        assert [file["reserved"] for file in sim.gpu()["files"]] == [True, reserved]
        client.unreserve(first)
        assert not sim.gpu()["files"][0]["reserved"], "it is a flag, not a count"


def test_a_borrower_must_leave_the_targets_objects_alone(sim):
    target = User(sim)
    target.reserve()
    worker = User(sim, target)
    with fails(errno.EINVAL):
        worker.map(worker.commands, TARGET_ADDRESS)
    expect(sim)
    worker.map(0, TRACE_ADDRESS, operation=drm.CLEAR)
    expect(sim, "REPLACE or CLEAR")
    worker.map(worker.commands, TARGET_ADDRESS, operation=drm.REPLACE)
    expect(sim, "REPLACE or CLEAR", "released a mapping")
    worker.close_buffer(target.commands)
    worker.free_context(target.context)
    worker.unreserve()
    expect(sim, "released a buffer", "released a context", "released the VMID reservation")
    worker.detach()


def test_clear_splits_a_mapping(sim):
    user = User(sim)
    handle = user.create_buffer(3 * 4096)
    user.map(handle, TRACE_ADDRESS, 3 * 4096)
    user.map(0, TRACE_ADDRESS + 4096, operation=drm.CLEAR)
    assert sorted(user.list_mappings(handle)) == [[TRACE_ADDRESS, 4096],
                                                  [TRACE_ADDRESS + 8192, 4096]]


def test_a_gfx8_address_space_can_be_as_small_as_64_gib():
    with machine("--chip", "stoney") as sim:
        user = User(sim)
        user.map(user.commands, 63 << 30)
        with fails(errno.EINVAL):
            user.map(user.commands, 64 << 30)


@pytest.mark.parametrize("kernel", ["6.17", "6.18"])
def test_the_list_requests_came_in_6_18(kernel):
    with machine("--kernel", kernel) as sim:
        user = User(sim)
        user.create_buffer(8192, drm.VRAM, 0)
        if kernel == "6.17":
            with fails(errno.EINVAL):
                user.list_handles(2)
            with fails(errno.EINVAL):
                user.list_mappings(user.commands)
            return
        assert user.list_handles(1) == [2, [[0, 0, 0, 0]]]
        assert user.list_handles(2) == [2, [[1, 4096, drm.GTT, drm.ALWAYS_VALID],
                                            [2, 8192, drm.VRAM, 0]]]
        assert user.list_mappings(user.commands) == [[TARGET_ADDRESS, 4096]]


def test_a_borrower_must_not_ask_where_a_buffer_is_mapped(sim):
    target = User(sim)
    worker = User(sim, target)
    worker.list_mappings(target.commands)
    expect(sim, "crashes the kernel")
    worker.detach()


def test_closing_vgem_signals_its_fence_and_timelines_advance_in_order(sim):
    user = User(sim)
    vgem, _, sync_file = user.client.create_fence()
    timeline = user.create_syncobj()
    user.run(signal=(timeline, 1))
    sequence = user.queue(wait=(user.create_syncobj(sync_file), 0), signal=(timeline, 5))
    assert not user.client.is_readable(sync_file)
    assert user.timeline_value(timeline) == 1
    user.client.os("close", vgem)
    assert user.client.is_readable(sync_file, 50) and user.wait(user.context, sequence)
    assert user.timeline_value(timeline) == 5


@pytest.mark.parametrize("signalled", [True, False])
def test_a_waiting_stop_outlives_the_last_close_for_a_while(sim, signalled):
    keeper, user = DrmClient(sim), User(sim)
    user.start_trace()
    vgem, fence, sync_file = keeper.create_fence()
    syncobj = user.create_syncobj(user.client.borrow(keeper.pid, sync_file))
    user.queue_stop(wait=(syncobj, 0))
    killed_at = time.monotonic()
    user.end(signal.SIGKILL)
    if signalled:
        keeper.signal_fence(vgem, fence)
    # The kernel waits for a second. A busy machine may not have signalled the fence by then.
    in_time = signalled and time.monotonic() - killed_at < 1
    wait_for(lambda: not sim.gpu()["files"])
    if in_time:
        assert not sim.gpu()["tracing"]
        return
    violations = sim.take_violations()
    assert signalled or "closed for good" in violations[0]
    sim.control("reset")
    sim.take_violations()
