# SPDX-License-Identifier: MIT
"""Runs each cmocka program of tests/unit."""

import subprocess
from pathlib import Path

import pytest

PROGRAMS = sorted(path.stem for path in (Path(__file__).parent / "unit").glob("*.c"))


@pytest.mark.parametrize("program", [*PROGRAMS, "test_scan_emulated"])
def test_program(program, build, tmp_path):
    done = subprocess.run([build / "tests" / program], cwd=tmp_path, text=True, errors="replace",
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=600)
    assert done.returncode == 0, done.stdout
    if "[  SKIPPED ]" in done.stdout:
        pytest.skip("some cases need the reference recordings (--shared)")
