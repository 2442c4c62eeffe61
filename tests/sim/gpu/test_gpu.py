# SPDX-License-Identifier: MIT
"""The simulated GPU by itself, and the workload's machine code."""

import json
import shutil

import pytest

from helpers import run


@pytest.mark.parametrize("program", ["test_violations", "test_hardware", "test_tokens"])
def test_program(program, build):
    if "[  SKIPPED ]" in run(build / "tests/sim/gpu" / program).stdout:
        pytest.skip("some cases need the reference recordings (--shared)")


@pytest.mark.parametrize("generation, target", [
    (0, "gfx803"), (1, "gfx900"), (2, "gfx1010"), (2, "gfx1030"), (3, "gfx1100"), (3, "gfx1150"),
    (4, "gfx1201")])
def test_llvm_reads_the_workloads_shaders(build, generation, target):
    if not shutil.which("llvm-mc-19"):
        pytest.skip("needs llvm-mc-19")
    shaders = run(build / "tests/sim/gpu/dump-shaders", generation).stdout.splitlines()
    code = "\n".join(line.replace(" 0x00 0x00 0x9f 0xbf", "") for line in shaders)
    done = run("llvm-mc-19", "--disassemble", "-triple=amdgcn", f"-mcpu={target}", input=code)
    assert not done.stderr
    assert done.stdout.count("s_endpgm") == len(set(shaders)) == 10


@pytest.mark.parametrize("key, value", [("num_shader_engines", 9), ("cu_bitmap", [[1 << 20]]),
                                        ("cu_bitmap", "all"), ("gpu_counter_freq", None)])
def test_an_unusable_device_file_is_refused_by_key(key, value, shared, tmp_path):
    device = json.loads((shared / "data/radv/26.2.6/navi21/device.json").read_text())
    device["from_real_chip"]["dev_info"][key] = value
    path = tmp_path / "device.json"
    path.write_text(json.dumps(device, indent=1), encoding="utf-8-sig", newline="\r\n")
    done = run("sqttd-sim", "--chip", path, "--", "true", code=None)
    assert done.returncode != 0 and f"dev_info.{key} is missing or out of range" in done.stderr
