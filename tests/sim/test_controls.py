# SPDX-License-Identifier: MIT
"""What a test can make the simulated kernel and its clients do."""

import errno

from drm_user import User, fails, machine


def test_traps_fail_and_hold_the_chosen_call(sim):
    user = User(sim)
    sim.record_calls(user.pid)
    sim.trap("fail", 2, of=user.pid, error=errno.ENOMEM)
    user.create_buffer()
    with fails(errno.ENOMEM):
        user.create_buffer()

    sim.trap("hold", of=user.pid, call="CTX")
    user.create_buffer()
    user.client.begin("create_context", user.fd)
    assert sim.wait_held() == user.pid
    assert len(sim.files(user.pid)[0]["contexts"]) == 2
    sim.release()
    assert user.client.finish() == 2
    assert [(call["call"], call["result"]) for call in sim.calls()] == [
        ("GEM_CREATE", 0), ("GEM_CREATE", -errno.ENOMEM), ("GEM_CREATE", 0), ("CTX", 0)]


def test_a_stalled_job_waits_and_a_hung_one_ends_in_a_reset(sim):
    user, bystander = User(sim), User(sim)
    sim.trap("stall", of=user.pid)
    sequence = user.queue()
    bystander.run()
    assert not user.wait(user.context, sequence, 0)
    sim.release()
    assert user.wait(user.context, sequence)

    sim.trap("hang", of=user.pid, timeout_ms=20)
    with fails(errno.ECANCELED):
        user.run()
    assert (user.reset_flags(user.context), bystander.reset_flags(bystander.context)) == (5, 1)
    with fails(errno.ECANCELED):
        user.queue()
    bystander.run()
    sim.control("reset", vram_lost=True)
    with fails(errno.ECANCELED):
        bystander.queue()


def test_a_test_can_play_a_hostile_target(sim):
    target = User(sim)
    worker = User(sim, target)
    buffer = {"client": sim.files(target.pid)[0]["client"], "handle": worker.commands}
    worker.write_buffer(worker.commands, [1, 2, 3])
    sim.control("poke", **buffer, offset=4, size=4, value=0xffffffff)
    assert sim.control("peek", **buffer, size=12)["words"] == [1, 0xffffffff, 3]
    sim.control("close-handle", **buffer)
    sim.control("free-context", **buffer, context=worker.context)
    with fails(errno.EINVAL):
        worker.close_buffer(worker.commands)
    with fails(errno.EINVAL):
        worker.free_context(worker.context)


def test_yama_can_forbid_borrowing():
    with machine("--no-ptrace") as sim:
        assert sim.run("cat", "/proc/sys/kernel/yama/ptrace_scope").stdout == "3\n"
        with fails(errno.EPERM):
            User(sim, User(sim))


def test_rocm_work_stays_off_the_reserved_vmid_and_out_of_fdinfo(truth):
    with machine("--chip", "vega10", "--truth", truth.path, "--workload", "--rocm") as sim:
        worker = User(sim)
        worker.start_trace()
        sim.wait_submitting(sim.workload_pid)
        worker.stop_trace()
        # A descriptor may close between the listing and its turn.
        text = sim.run("sh", "-c", f"cat /proc/{sim.workload_pid}/fdinfo/*", code=None).stdout
        assert "drm-driver" in text and "drm-engine" not in text
    launches = truth["launch"]
    assert launches and all(launch["vmid"] >= 8 and not launch["traced"] for launch in launches)
