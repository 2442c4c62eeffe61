# SPDX-License-Identifier: MIT
"""Attaching to real, unmodified radeonsi, which keeps none of its shaders mapped."""

import collections
import errno
import re
import subprocess
import sys

import pytest

import opengl_app
from helpers import sqttctl_json
from simulator import Simulator, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("in_empty_directory")]

PROGRAMS = 6
CAPTURE = "capture", "--no-counters", "--buffer-size", "8MiB", "--duration", "300ms", "-o", "x.rgp"
INSTANCES = "/sys/kernel/tracing/instances"


def start(sim, programs=PROGRAMS):
    variables = {"MESA_SHADER_CACHE_DISABLE": "true", "LSAN_OPTIONS": "detect_leaks=0"}
    process = sim.spawn(sys.executable, "-IS", opengl_app.__file__, programs, env=variables,
                        stdout=subprocess.PIPE)
    with process.stdout:
        assert process.stdout.readline() == b"ready\n", sim.log()
    sim.wait_submitting(process.pid)
    return process


def simulator(chip="vangogh", kernel="6.12", *options):
    return Simulator("--chip", chip, "--kernel", kernel, "--workloads", 0, *options)


def assert_left_alone(sim, target):
    wait_for(lambda: not any(sim.path(INSTANCES).iterdir()), "the clean-up")
    file, = (file for file in sim.files(target.pid) if file["handles"])
    assert {entry["creator"] for kind in ("handles", "mappings", "contexts")
            for entry in file[kind]} == {target.pid}
    sim.wait_submitting(target.pid)


@pytest.mark.parametrize("chip, kernel", [("vangogh", "6.1"), ("vangogh", "6.12"),
                                          ("vega10", "6.17"), ("navi21", "7.0")])
def test_each_draw_gets_its_own_shaders_code(chip, kernel, capture_jobs):
    with simulator(chip, kernel) as sim:
        target = start(sim)
        path = capture_jobs(sim, target.pid, 12, "--instructions", "--no-counters")
        assert_left_alone(sim, target)

    listing = sqttctl_json("isa", path)
    assert listing["totals"]["mismatches"] == 0
    hits = collections.Counter()
    for row in listing["instructions"]:
        for literal in re.findall(r"0x42f\w{5}\b", row["text"]):
            hits[int(literal, 16)] += row["hits"]
    # Programs 0 and 3 differ only in their marks, as do 1 and 4, and 2 and 5.
    once = hits[opengl_app.mark(0)]
    assert once > 0
    assert hits == {opengl_app.mark(number): (number + 1) * once for number in range(PROGRAMS)}


def test_without_tracefs_the_result_names_the_route_that_works():
    with simulator("vangogh", "6.12", "--no-tracefs") as sim:
        code = sim.sqttctl_json(*CAPTURE, "--pid", start(sim, 1).pid)["code"]
    assert code["found"] == 0 < code["shaders"]
    assert re.search("tracefs.*sqttctl run", code["reason"])


def test_trouble_during_the_search_harms_nobody():
    with simulator() as sim:
        target = start(sim, 1)
        # The start and the stop come first.
        search = {"call": "CS", "nth": 4}

        sim.trap("fail", **search, error=errno.ENOENT)
        code = sim.sqttctl_json(*CAPTURE)["code"]
        assert code["found"] == code["shaders"] > 0
        assert_left_alone(sim, target)

        sim.trap("fail", **search)
        code = sim.sqttctl_json(*CAPTURE)["code"]
        assert code["found"] == 0 and "did not tell where" in code["reason"]
        assert_left_alone(sim, target)

        sim.trap("hold", **search)
        client = sim.spawn("sqttctl", *CAPTURE)
        sim.kill(sim.wait_held())
        assert client.wait(60) == 1
        assert_left_alone(sim, target)
