# SPDX-License-Identifier: MIT
"""Where a capture would put the target or the machine at risk, it is refused before it begins."""

import errno
import json
import re
import select
import socket
import subprocess

import pytest

from drm_client import COMPUTE, PSTATE_PEAK, PSTATE_STANDARD, DrmClient
from drm_user import User
from simulator import Simulator, wait_for

KERNELS = ["6.1", "6.6", "6.12", "6.17", "6.18.0", "6.18", "7.0"]
VIRTUAL_FUNCTION = 0x100

pytestmark = pytest.mark.usefixtures("in_empty_directory")


def capture(sim, *arguments, code=0):
    return sim.sqttctl("capture", "--json", "--raw", "--buffer-size", "8MiB", "-o", "x.rgp",
                       *arguments, code=code)


def assert_captures(sim, *arguments):
    result = json.loads(capture(sim, *arguments).stdout)
    assert result["waves"] > 0
    return " ".join(result["notes"])


def assert_refused(sim, words, *arguments):
    def state():
        gpu = sim.gpu()
        return [gpu["power_level"], gpu["power_owner"], gpu["reserved_vmid"],
                [file["reserved"] for file in gpu["files"]]]
    before = state()
    sim.record_calls()
    assert re.search(words, capture(sim, *arguments, code=1).stderr)
    assert not any(call["call"] == "CS" or call["borrowed"] and call["call"].isupper()
                   for call in sim.calls())
    assert state() == before


def assert_only_forced(sim, words):
    assert_refused(sim, words)
    assert re.search(f"Forced: .*{words}", assert_captures(sim, "--force"))


def assert_never(sim, words, *arguments):
    assert_refused(sim, words, *arguments)
    assert_refused(sim, words, *arguments, "--force")


def deck(kernel, *options):
    return Simulator("--chip", "vangogh", "--kernel", kernel, *options)


@pytest.mark.slow
@pytest.mark.parametrize("kernel, races", [("6.5.13", False), ("6.6.0", True), ("6.6.36", True),
                                           ("6.6.37", False), ("6.7.0", True), ("6.9.7", True),
                                           ("6.9.8", False)])
def test_kernels_on_which_a_shared_file_races(kernel, races):
    with deck(kernel) as sim:
        if races:
            assert_only_forced(sim, "CVE-2024-39486")
        assert "Forced" not in assert_captures(sim, *["--all"] * races)


@pytest.mark.slow
def test_an_administrator_vouches_for_such_a_kernel(tmp_path):
    (tmp_path / "conf").write_text("[service]\ntrust_kernel = yes\n")
    with deck("6.8.0", "--config", tmp_path / "conf") as sim:
        assert "Forced" not in assert_captures(sim)


@pytest.mark.slow
@pytest.mark.parametrize("kernel, refused", [("6.5", True), ("6.12", True), ("6.14", True),
                                             ("6.15", False)])
def test_process_isolation(kernel, refused):
    with deck(kernel, "--isolation") as sim:
        if refused:
            assert_never(sim, "enforce_isolation")
            assert_never(sim, "enforce_isolation", "--all")
        else:
            assert_captures(sim)


def test_a_kernel_that_is_too_old():
    with deck("6.0.19") as sim:
        assert_never(sim, r"Linux 6.0.19\S* is too old")


def set_versions(sim, release, module):
    """Gives the kernel another name than its amdgpu would suggest."""
    sim.path("/proc/sys/kernel/osrelease").write_text(f"{release}\n")
    if module:
        sim.path("/sys/module/amdgpu/version").write_text(f"{module}\n")


@pytest.mark.slow
@pytest.mark.parametrize("driver, release, module, words", [
    ("6.12", "5.14.0-570.el9.x86_64", None, None),
    ("6.12", "5.15.0-140-generic", "6.12.12", None),
    # The bug is in the DRM core, which an enterprise kernel replaces and amdgpu-dkms does not.
    ("6.8", "5.14.0-503.el9.x86_64", None, "amdgpu 3.57 on Linux 5.14.*CVE-2024-39486"),
    ("6.8", "5.15.0-140-generic", "6.8.5", None),
    ("6.12", "6.8.0-60-generic", "6.12.12", "CVE-2024-39486"),
])
def test_the_driver_is_judged_by_its_own_version(driver, release, module, words):
    with deck(driver) as sim:
        set_versions(sim, release, module)
        if words:
            assert_refused(sim, words)
        else:
            assert "Forced" not in assert_captures(sim)


@pytest.mark.slow
def test_an_old_driver_on_a_new_kernel_keeps_its_faults():
    with deck("6.10", "--workload", "--scene queues") as sim:
        set_versions(sim, "6.11.0-26-generic", "6.10.5")
        assert_refused(sim, "would hang the GPU")


def test_a_gpu_without_acceleration():
    with deck("6.18", "--workloads", 0) as sim:
        sim.trap("fail", call="INFO", error=errno.EBADF)
        assert_refused(sim, "acceleration off", "--all")


@pytest.mark.slow
def test_user_queues_only():
    with Simulator("--chip", "phoenix", "--user-queue", 2, "--workloads", 0) as sim:
        assert_never(sim, "user_queue=2", "--all")
    with Simulator("--chip", "phoenix", "--user-queue", 1) as sim:
        assert_captures(sim)


@pytest.mark.slow
def test_a_virtual_function(tmp_path):
    with deck("6.18", "--workloads", 0) as sim:
        device = sim.sqttctl_json("doctor")["gpus"][0]["device"]
    text = device if isinstance(device, str) else json.dumps(device)
    (tmp_path / "device.json").write_text(re.sub(
        r'("ids_flags": *)(\d+)', lambda key: f"{key[1]}{int(key[2]) | VIRTUAL_FUNCTION}", text))
    with Simulator("--chip", tmp_path / "device.json") as sim:
        assert_never(sim, "SR-IOV")


@pytest.mark.slow
@pytest.mark.parametrize("option, words, blocked, usable", [
    ("--no-ptrace", "Yama", [], ["--all"]),
    ("--no-vgem", "modprobe vgem", ["--all"], []),
])
def test_what_blocks_one_route_leaves_the_other(option, words, blocked, usable):
    with deck("6.18", option) as sim:
        assert_never(sim, words, *blocked)
        assert_captures(sim, *usable)


@pytest.mark.slow
def test_vgem_is_asked_for_only_by_a_capture_of_the_whole_gpu():
    with deck("6.12") as sim, socket.socket(socket.AF_UNIX) as loader:
        vgem = sim.path("/sys/devices/platform/vgem")
        unloaded = vgem.rename(vgem.with_name("unloaded"))
        loader.bind(f"{sim.directory}/sqttd-vgem.socket")
        loader.listen()

        routes = sim.sqttctl_json("doctor")["gpus"][0]["routes"]
        assert [route["state"] for route in routes if route["route"] == "all"] == ["experimental"]
        assert_captures(sim)
        assert not select.select([loader], [], [], 0)[0]

        def capture_all(modprobe):
            client = sim.spawn("sqttctl", "capture", "--all", "--buffer-size", "8MiB", "-o",
                               "x.rgp", stderr=subprocess.PIPE, text=True)
            loader.settimeout(60)
            with loader.accept()[0] as connection:
                modprobe(connection)
            return client.communicate(timeout=60)[1], client.returncode
        message, code = capture_all(lambda output: output.send(b"Module vgem not found.\n"))
        assert "cannot load the vgem module: Module vgem not found" in message and code == 1
        assert capture_all(lambda _: unloaded.rename(vgem))[1] == 0


@pytest.mark.slow
def test_counters_alone_need_a_gpu_that_has_them():
    with Simulator("--chip", "raven") as sim:
        assert "need GFX10" in sim.sqttctl("capture", "--counters-only", code=1).stderr


@pytest.mark.slow
@pytest.mark.parametrize("chip, kernel, words", [
    ("vangogh", "6.10", "would hang the GPU"), ("vangogh", "6.11", None),
    ("navi10", "6.10", None), ("navi10", "6.11", "would fail"),
])
def test_a_target_that_may_make_gang_submits(chip, kernel, words):
    with Simulator("--chip", chip, "--kernel", kernel, "--workload", "--scene queues") as sim:
        if words:
            assert_only_forced(sim, words)
        else:
            assert_captures(sim)


def test_a_target_that_used_its_compute_queue_only_once_counts_too():
    with deck("6.1", "--workloads", 0) as sim:
        target = User(sim)
        target.queue(ips=(COMPUTE,))
        target.run()
        wait_for(lambda: sim.state()["processes"][0]["finished"] == 2, "both jobs")
        assert_refused(sim, "would hang the GPU", "--pid", target.pid,
                       "--client", sim.files(target.pid)[0]["client"])


@pytest.mark.slow
@pytest.mark.parametrize("kernel", ["6.1", "7.0"])
def test_doctors_do_not_take_each_other_for_a_profiler(kernel):
    with deck(kernel) as sim:
        sim.trap("hold", call="VM")
        doctors = [sim.spawn("sqttctl", "doctor", "--json", stdout=subprocess.PIPE)]
        first = sim.wait_held()
        doctors += [sim.spawn("sqttctl", "doctor", "--json", stdout=subprocess.PIPE)
                    for _ in range(3)]
        # The first has the VMID until the others have got as far as they can.
        wait_for(lambda: all(doctor.poll() is not None for doctor in doctors[1:]) or
                 len({file["opener"] for file in sim.gpu()["files"]} - {first, sim.workload_pid})
                 == 3, "the other doctors")
        sim.run("sqttctl", "gpus")
        sim.release()
        for doctor in doctors:
            attach = json.loads(doctor.communicate()[0])["gpus"][0]["routes"][0]
            assert attach["state"] == "ready", attach


@pytest.mark.slow
@pytest.mark.parametrize("variable, value, traces", [
    ("MESA_VK_TRACE", "rmv,rgp", True), ("MESA_VK_TRACE", "rmv", False),
    ("RADV_THREAD_TRACE_TRIGGER", "trigger", True), ("RADV_THREAD_TRACE", "", False),
    ("AMD_DEBUG", "nodcc,reserve_vmid", True),
])
def test_a_target_whose_driver_may_trace(monkeypatch, variable, value, traces):
    monkeypatch.setenv(variable, value)
    with deck("7.0") as sim:
        if traces:
            assert_only_forced(sim, f"the target was started with {variable},")
        else:
            assert_captures(sim)


@pytest.mark.slow
@pytest.mark.parametrize("kernel", KERNELS)
def test_another_profiler(kernel):
    with deck(kernel) as sim:
        profiler = DrmClient(sim, env={"MESA_VK_TRACE": "rgp"})
        fd = profiler.open()
        if kernel in ("6.1", "7.0"):
            # These kernels tell when the VMID is held, so there is no need to guess.
            assert_captures(sim)
            profiler.reserve(fd)
            assert_never(sim, "holds its reserved VMID")
            assert_never(sim, "holds its reserved VMID", "--all")
            profiler.unreserve(fd)
            assert_captures(sim)
        else:
            assert_only_forced(sim, "a program that was started with MESA_VK_TRACE")


@pytest.mark.slow
@pytest.mark.parametrize("kernel", ["6.1", "6.18", "7.0"])
def test_a_target_that_holds_the_vmid_keeps_it(kernel):
    with deck(kernel, "--workloads", 0) as sim:
        target = DrmClient(sim)
        target.reserve(target.open())
        assert_never(sim, "holds its reserved VMID", "--pid", target.pid,
                     "--client", sim.files(target.pid)[0]["client"])


@pytest.mark.slow
@pytest.mark.parametrize("kernel, pstate", [("6.1", PSTATE_STANDARD), ("6.12", PSTATE_PEAK),
                                            ("7.0", PSTATE_STANDARD), ("7.0", PSTATE_PEAK)])
def test_a_held_power_level_stays_its_holders(kernel, pstate):
    with deck(kernel) as sim:
        profiler = DrmClient(sim)
        fd = profiler.open()
        context = profiler.create_context(fd)
        profiler.set_pstate(fd, context, pstate)
        held = sim.gpu()["power_level"], sim.gpu()["power_owner"]
        assert_refused(sim, "holds its power level", "--all")
        assert_only_forced(sim, "holds (its|the) power level")
        assert (sim.gpu()["power_level"], sim.gpu()["power_owner"]) == held
        profiler.free_context(fd, context)
        assert_captures(sim)
