# SPDX-License-Identifier: MIT
"""The fixture `kernel` is each model of Linux 6.1 and 6.12 in turn, or with --real-driver the
guest's own kernel."""

import re
from pathlib import Path

import pytest

from real_driver import LEVEL, SIM_COMPUTE_DELAY_MS, TRACEFS, RealDriver
from simulator import Simulator


class Model(Simulator):
    device = Path("/sys/class/drm/renderD128/device")

    def __init__(self, version):
        super().__init__("--no-daemon", "--polkit", "absent", "--workloads", 0, "--chip", "vangogh",
                         "--kernel", version)
        self.version = version

    def last_vmid(self, user):
        return next(process["last_vmid"] for process in self.state()["processes"]
                    if process["pid"] == user.pid)

    def slow_down_compute(self, milliseconds):
        """The model always takes the worst case, in which the compute ring is busy."""

    def close(self):
        """The questions do harm on purpose."""
        for child in self._children:
            child.terminate()
            child.wait()
        self.control("reset")
        self.take_violations()
        super().close()


class Real(RealDriver):
    instance = TRACEFS / "instances/questions"

    def __init__(self):
        super().__init__()
        self.run("modprobe", "vgem")
        self.instance.mkdir(exist_ok=True)
        (self.instance / "events/amdgpu/amdgpu_vm_grab_id/enable").write_text("1")

    def last_vmid(self, user):
        pasid = re.search(r"pasid:\s+(\d+)", Path(f"/proc/{user.pid}/fdinfo/{user.fd}").read_text())
        return int(re.findall(rf"pasid={pasid[1]}, ring=(?:gfx|comp)\S*, id=(\d+)",
                              (self.instance / "trace").read_text())[-1])

    def slow_down_compute(self, milliseconds):
        self.write_register(SIM_COMPUTE_DELAY_MS, milliseconds)

    def close(self):
        self.slow_down_compute(0)
        super().close()
        (self.device / LEVEL).write_text("auto")


def pytest_generate_tests(metafunc):
    if not metafunc.config.getoption("--real-driver"):
        metafunc.parametrize("kernel", ["6.1", "6.12"], indirect=True)


@pytest.fixture
def kernel(request):
    machine = Real() if request.config.getoption("--real-driver") else Model(request.param)
    yield machine
    machine.close()
