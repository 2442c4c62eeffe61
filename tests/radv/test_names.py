# SPDX-License-Identifier: MIT
"""The names that real, unmodified Mesa prints of shaders, lent to attached captures."""

import re
import subprocess
import sys

import pytest

import opengl_app
import radv
from helpers import sqttctl_json
from simulator import Simulator

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("in_empty_directory")]


def names(path, *options):
    shaders = sqttctl_json("isa", "--sort", "address", *options, path)["shaders"]
    return {shader["shader_id"]: shader["name"] for shader in shaders}


@pytest.mark.parametrize("version", radv.VERSIONS)
def test_an_attached_capture_borrows_the_names_of_a_run(version, capture_jobs):
    with Simulator("--chip", "navi21", "--workloads", 0) as sim:
        sim.sqttctl("run", "--frame", 2, "--no-counters", "--shader-log", "mesa.log", "-o",
                    "run.rgp", "--", radv.app(), "--present", "--frames", 4,
                    env=radv.environment(version))
        attached = capture_jobs(sim, radv.start(sim, version).pid, 4, "--no-counters")

    assert not any(names(attached).values())
    for lender in "run.rgp", "mesa.log":
        shaders = sqttctl_json("isa", "--sort", "address", "--names-from", lender, attached)
        uses_lds = {row["shader"] for row in shaders["instructions"] if "s_barrier" in row["text"]}
        assert {(shader["name"], shader["stage"], shader["stage"] == "cs" and index in uses_lds)
                for index, shader in enumerate(shaders["shaders"])} == {
            ("scale.comp", "cs", False), ("gather.comp", "cs", True),
            ("triangle.vert", "gs", False), ("triangle.frag", "ps", False)}

    wanted = {number: f"shader {index}" for index, number in enumerate(names(attached))}
    with open("names", "w") as file:
        file.writelines(f"{number} {name}\n" for number, name in wanted.items())
    assert names(attached, "--names-from", "names") == wanted


def test_opengl_shaders_have_their_programs_labels(capture_jobs):
    variables = {"MESA_SHADER_CACHE_DISABLE": "true", "LSAN_OPTIONS": "detect_leaks=0",
                 "AMD_DEBUG": "vs,tcs,tes,gs,ps,cs,noir,nir,asm"}
    with Simulator("--chip", "vangogh", "--workloads", 0) as sim, open("mesa.log", "w") as log:
        target = sim.spawn(sys.executable, "-IS", opengl_app.__file__, 3, env=variables,
                           stdout=subprocess.PIPE, stderr=log)
        with target.stdout:
            assert target.stdout.readline() == b"ready\n"
        attached = capture_jobs(sim, target.pid, 12, "--no-counters")

    profile = sqttctl_json("isa", "--sort", "address", "--names-from", "mesa.log", attached)
    assert {int(mark, 16): profile["shaders"][row["shader"]]["name"]
            for row in profile["instructions"] for mark in re.findall("0x42f0.000", row["text"])} \
        == {opengl_app.mark(number): f"program {number}" for number in range(3)}


def test_shaders_that_threads_compile_at_once_get_no_name(capture_jobs):
    with Simulator("--chip", "navi21", "--workloads", 0) as sim:
        log = sim.run(radv.app(), "--frames", 1,
                      env={**radv.environment("25.0.7"), "RADV_DEBUG": "shaders,spirv"}).stderr
        attached = capture_jobs(sim, radv.start(sim, "25.0.7").pid, 4, "--no-counters")

    # The second kernel's SPIR-V comes before the first one's NIR.
    parts = re.split(r"(?m)^(?=; SPIR-V$|shader: MESA)", log)
    parts[2], parts[3] = parts[3], parts[2]
    with open("mesa.log", "w") as file:
        file.writelines(parts)
    assert set(names(attached, "--names-from", "mesa.log").values()) == \
        {None, "triangle.vert", "triangle.frag"}
