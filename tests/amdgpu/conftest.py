# SPDX-License-Identifier: MIT
"""Tests of the installed service on the real amdgpu. They run inside its guest:

    ./dev amdgpu -- pytest-3 --real-driver tests/amdgpu

Alice is a member of sqttd-users, and Bob is not. Every test ends with a check that the power
settings are as it found them, and that neither the kernel nor the GPU has complained.
"""

import json
from pathlib import Path

import pytest

from helpers import run
from real_driver import DEVICE, LEVEL, TRACEFS, RealDriver, wait_until

WORKLOAD = "/usr/libexec/sqttd/sqttd-sim-workload"


def pytest_collection_modifyitems(items):
    """Other tests reset the GPU. From then on, the kernel's own jobs can take the counters' VMID,
    which a long trace is likely to meet."""
    items.sort(key=lambda item: item.path != Path(__file__).with_name("test_watch.py"))


class Machine(RealDriver):
    def workload(self, *options, user="alice"):
        return self.start(WORKLOAD, *options, user=user)

    def capture(self, *options, user="alice", **keywords):
        """Returns the result, with the file's path under "path"."""
        path = Path("/home" if user else "/tmp", user or "", "capture.rgp")
        done = self.sqttctl("capture", "--json", "-o", path, *options, user=user, **keywords)
        return {**json.loads(done.stdout), "path": path}

    def wait_cleaned_up(self):
        wait_until(lambda: not any(Path("/run/sqttd").iterdir()), "the clean-up")
        assert not list(TRACEFS.glob("instances/sqttd*"))
        assert not self.is_tracing()


@pytest.fixture(scope="session", autouse=True)
def users():
    for user, groups in {"alice": "render,sqttd-users", "bob": "render"}.items():
        if not Path("/home", user).exists():
            run("useradd", "--create-home", "--groups", groups, user)


@pytest.fixture
def machine():
    guest = Machine()
    yield guest
    guest.close_programs()
    problems = guest.take_violations() + guest.take_kernel_warnings()
    guest.close()
    level = (DEVICE / LEVEL).read_text()
    (DEVICE / LEVEL).write_text("auto")
    assert (problems, level) == ([], "auto\n")
