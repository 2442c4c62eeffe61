# SPDX-License-Identifier: MIT
"""An ordinary user's capture, through the bus, polkit and the sandboxed service."""

import json
import re
from pathlib import Path

import pytest

import drm_client as drm
from drm_user import TRACE_ADDRESS, User
from real_driver import DEBUGFS, DEVICE, fdinfo, wait_until
from reports import assert_frames_as_logged

PAGE_TABLES = 4 * 4096


def launches_of_last_capture(machine, program):
    return [launch for launch in machine.truth.of_last_capture("launch")
            if launch["client"] == int(fdinfo(program.pid)["pasid"])]


def test_a_member_captures_their_own_program_and_no_other(machine):
    ours, theirs = machine.workload(), machine.workload("--scene", "compute", user="bob")
    machine.run("systemctl", "stop", "sqttd")
    result = machine.capture("--instructions", "--duration", "300ms")
    report = json.loads(machine.sqttctl("report", "--json", result["path"]).stdout)

    assert (result["verdict"], result["target"]["pid"]) == ("complete", ours.pid)
    assert "simulated" in result["gpu"]["name"]
    stream, = machine.truth.of_last_capture("stream")
    assert report["waves"] == stream["waves"] > 0
    assert any(launch["traced"] for launch in launches_of_last_capture(machine, ours))
    foreign = launches_of_last_capture(machine, theirs)
    assert foreign and not any(launch["traced"] for launch in foreign)

    assert result["code"]["found"] == result["code"]["shaders"] > 0
    assert "s_waitcnt" in machine.sqttctl("isa", result["path"]).stdout
    assert report["counters"] and all(counter["samples"] > 0 for counter in report["counters"])
    processes = result["jobs"]["processes"]
    assert {ours.pid, theirs.pid} & {process.get("pid") for process in processes} == {ours.pid}
    assert {"sample-game", "other"} <= {processes[job["process"]]["name"]
                                        for job in result["jobs"]["list"] if "process" in job}
    machine.wait_submitting(ours.pid)
    machine.wait_cleaned_up()


def test_another_users_program_is_refused(machine):
    ours, theirs = machine.workload(), machine.workload(user="bob")
    machine.sqttctl("capture", "--pid", theirs.pid, user="alice", code=5)
    machine.sqttctl("capture", "--all", user="alice", code=5)
    machine.sqttctl("capture", "--pid", theirs.pid, user="bob", code=5)
    listed = re.findall(r"^ *(\d+) ", machine.sqttctl("ps", user="alice").stdout, re.MULTILINE)
    assert listed == [str(ours.pid)]


@pytest.mark.newest_kernel
def test_the_self_test_passes(machine):
    answer = json.loads(machine.sqttctl("selftest", "--json", "--yes").stdout)
    assert {test["name"]: test["status"] for test in answer["tests"]
            if test["status"] != "pass"} == {}


@pytest.mark.newest_kernel
def test_a_page_fault_reaches_the_kernels_log(machine):
    """Linux 6.1 would run the job again after the reset."""
    user = User(machine)
    user.submit(user.context, TRACE_ADDRESS, len(drm.NOP))
    warnings = []
    wait_until(lambda: warnings.extend(machine.take_kernel_warnings()) or
               any("in page starting at" in warning for warning in warnings), "the report")
    assert any(f"address 0x{TRACE_ADDRESS:016x}" in warning for warning in warnings)
    assert any(f"pid {user.pid} " in warning for warning in warnings)

    (DEBUGFS / "amdgpu_gpu_recover").read_text()
    assert len(machine.take_violations()) == 1
    machine.take_kernel_warnings()


def count_objects(machine, program, borrower):
    """The kernel shows no contexts, so their numbers are tried."""
    def is_context(number):
        try:
            borrower.reset_flags(fd, number)
        except OSError:
            return False
        return True

    fd = borrower.borrow(program.pid, machine.drm_descriptor(program.pid))
    contexts = list(filter(is_context, range(1, 17)))
    borrower.os("close", fd)
    return {
        "vram": int((DEVICE / "mem_info_vram_used").read_text()),
        "gtt": int((DEVICE / "mem_info_gtt_used").read_text()),
        "handles": (DEBUGFS / "amdgpu_gem_info").read_text().count(" byte "),
        "files": (DEBUGFS / "clients").read_text().count("\n"),
        "contexts": contexts,
    }


@pytest.mark.newest_kernel
@pytest.mark.timeout(1200)
def test_fifty_captures_leave_the_kernels_counts_where_they_were(machine):
    program, borrower = machine.workload(), drm.DrmClient(machine)
    untouched = count_objects(machine, program, borrower)
    assert untouched["handles"] > 0 and untouched["contexts"]

    def capture(count):
        for _ in range(count):
            assert machine.capture("--pid", program.pid, "--duration", "60ms", "--buffer-size",
                                   "8MiB")["verdict"] == "complete"
        machine.wait_cleaned_up()

    # The kernel frees memory only once the fences on it have signalled.
    def counts_within(vram):
        wait_until(lambda: count_objects(machine, program, borrower)["vram"] <= vram,
                   "the counts", 20)
        return count_objects(machine, program, borrower)

    # It keeps the page tables that it made for our addresses, and uses them again.
    capture(1)
    first = counts_within(untouched["vram"] + PAGE_TABLES)
    assert first | {"vram": None} == untouched | {"vram": None}
    capture(50)
    assert counts_within(first["vram"]) == first


def test_the_sample_workload_has_the_frames_and_passes_that_it_logs(machine):
    log = Path("/home/alice/frames.log")
    machine.workload("--vary", 7, "--log", log)
    result = machine.capture("--frames", 10, "--no-counters")
    assert_frames_as_logged(json.loads(machine.sqttctl("report", "--json", result["path"]).stdout),
                            log, 10)
