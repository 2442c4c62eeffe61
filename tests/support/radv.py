# SPDX-License-Identifier: MIT
"""Real, unmodified RADV on the simulator, under the program tests/radv/vulkan_app.c.

    sim.run(radv.app(), "--frames", 3, env=radv.environment("25.0.7"))
    process = radv.start(sim, "22.3.6", "--present")
"""

import glob
import os
import shutil
import subprocess
from pathlib import Path

import pytest

# Debian 12's own, and the one that tests/radv/unpack-backport puts in the build directory.
VERSIONS = ["22.3.6", "25.0.7"]


def _build():
    return Path(shutil.which("sqttd-sim")).parent.parent


def app():
    path = _build() / "tests/radv/vulkan-app"
    if not path.exists():
        pytest.skip("needs the Vulkan headers and glslang at build time")
    # Mesa names its files in /tmp after the program, so each test process needs a name of its own.
    link = path.with_name(f"vulkan-{os.environ.get('PYTEST_XDIST_WORKER', 'main')}")
    if not link.is_symlink():
        link.symlink_to(path.name)
    return link


def environment(version):
    """The variables that choose this driver. None of them arms its tracing."""
    variables = {
        "MESA_SHADER_CACHE_DISABLE": "true",
        "MESA_VK_WSI_DEBUG": "sw,linear",
        "NODEVICE_SELECT": "1",
        # The program leaves its objects to the end of the process.
        "LSAN_OPTIONS": "detect_leaks=0",
    }
    if version == "22.3.6":
        manifests = glob.glob("/usr/share/vulkan/icd.d/radeon_icd*.json")
        if not manifests:
            pytest.skip("needs mesa-vulkan-drivers")
        return {**variables, "VK_ICD_FILENAMES": ":".join(manifests)}
    directory = _build() / f"radv-{version}"
    if not directory.exists():
        pytest.skip(f"needs RADV {version}: run tests/radv/unpack-backport {_build()}")
    return {**variables, "VK_ICD_FILENAMES": str(directory / "icd.json"),
            "LD_LIBRARY_PATH": str(directory)}


def start(sim, version, *arguments, env=None):
    """Starts the program, and returns its process once it has drawn a frame."""
    process = sim.spawn(app(), *arguments, env={**environment(version), **(env or {})},
                        stdout=subprocess.PIPE)
    with process.stdout:
        assert process.stdout.readline() == b"ready\n", sim.log()
    return process
