# SPDX-License-Identifier: MIT
"""Options and fixtures for every test. The built programs are put on PATH."""

import os
from pathlib import Path

import pytest

from helpers import run
from real_driver import is_guest
from truth import Truth

ROOT = Path(__file__).resolve().parent.parent


def pytest_addoption(parser):
    parser.addoption("--build", default=ROOT / "build", type=Path, help="meson build directory")
    parser.addoption("--shared", type=Path, help="directory of the reference recordings")
    parser.addoption("--all", action="store_true", help="run the slow tests too")
    parser.addoption("--full-matrix", action="store_true",
                     help="run every cell of the fault matrix, and not a sample")
    parser.addoption("--real-driver", action="store_true",
                     help="inside ./dev amdgpu: test the installed programs on its kernel")


def pytest_ignore_collect(collection_path, config):
    if collection_path == ROOT / "tests/amdgpu" and not config.getoption("--real-driver"):
        return True


def pytest_collection_modifyitems(config, items):
    if config.getoption("--all") or config.getoption("--real-driver"):
        return
    slow = [item for item in items if item.get_closest_marker("slow")]
    config.hook.pytest_deselected(items=slow)
    items[:] = [item for item in items if not item.get_closest_marker("slow")]


def pytest_configure(config):
    if config.getoption("--real-driver"):
        if not is_guest():
            raise pytest.UsageError("--real-driver changes the whole machine; use ./dev amdgpu")
        run("systemctl", "stop", "sample-workload", code=None)
        return
    build = config.getoption("--build").resolve()
    programs = [str(build / folder) for folder in ("cli", "sim", "daemon", "tests")]
    os.environ["PATH"] = os.pathsep.join(programs + [os.environ["PATH"]])
    # Only a bus that a test starts itself may ever be reached.
    os.environ["DBUS_SYSTEM_BUS_ADDRESS"] = "unix:path=/nonexistent"
    if config.getoption("--shared"):
        os.environ["SQTTD_TEST_SHARED"] = str(config.getoption("--shared").resolve())


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build(pytestconfig):
    return pytestconfig.getoption("--build").resolve()


@pytest.fixture(scope="session")
def shared(pytestconfig):
    path = pytestconfig.getoption("--shared")
    if not path:
        pytest.skip("needs the reference recordings (--shared)")
    return path.resolve()


@pytest.fixture
def truth(tmp_path):
    return Truth(tmp_path / "truth")


@pytest.fixture
def in_empty_directory(tmp_path, monkeypatch):
    (tmp_path / "out").mkdir()
    monkeypatch.chdir(tmp_path / "out")
