# SPDX-License-Identifier: MIT
"""sqttctl selftest, on healthy and on faulty simulated GPUs."""

import re

import pytest

from simulator import Simulator

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("in_empty_directory")]

COUNTING = {"counters", "counting-window", "counting-off"}
ALL_VMID = {"all-vmid-bit", "foreign-work", "compute-ring"}


def with_status(answer, status):
    return {test["id"]: test["detail"] for test in answer["tests"] if test["status"] == status}


@pytest.mark.parametrize("chip, lacking", [
    ("navi21", set()), ("phoenix", set()), ("gfx1201", ALL_VMID | {"counting-window"}),
    ("raven", COUNTING), ("stoney", COUNTING | ALL_VMID - {"all-vmid-bit"})])
def test_every_test_passes_that_the_generation_can_run(chip, lacking):
    with Simulator("--chip", chip) as sim:
        answer = sim.sqttctl_json("selftest", "--yes")
        sim.sqttctl("capture", "--duration", "30ms")
    assert set(with_status(answer, "not run")) == lacking
    assert set(with_status(answer, "pass")) == (
        {"own-work", "attach", "idle", "killed-worker"} | COUNTING | ALL_VMID) - lacking


@pytest.mark.parametrize("typed, risky", [("", False), ("maybe\n", False), ("Yes\r\n", True)])
def test_what_could_hang_needs_a_yes(typed, risky):
    with Simulator("--chip", "raven") as sim:
        done = sim.sqttctl("selftest", input=typed)
    assert "hang the GPU" in done.stderr
    assert re.search(r"pass +.*\(own-work\)", done.stdout)
    assert re.search(rf"{'pass' if risky else 'not run'} +.*\(all-vmid-bit\)", done.stdout)


@pytest.mark.parametrize("chip, fault, test, words", [
    ("navi10", "all-vmid", "all-vmid-bit", "did not stick"),
    ("phoenix", "all-vmid", "all-vmid-bit", "did not stick"),
    ("navi10", "dead-counter", "counters", "TCP instance 1 "),
    ("phoenix", "trace-dies", "idle", "died"),
    ("phoenix", "window-closes", "counting-window", "l0_requests stayed 0")])
def test_a_fault_is_named(chip, fault, test, words):
    with Simulator("--chip", chip, "--fault", fault) as sim:
        failed = with_status(sim.sqttctl_json("selftest", "--yes", code=1), "fail")
    assert test in failed and all(words in detail for detail in failed.values()), failed


@pytest.mark.parametrize("machine, words", [
    ([], "FORCE_EN made"), (["--fault", "no-force-en"], "FORCE_EN did not make")])
def test_it_tells_what_counts_under_a_driver_that_switches_counting_off(machine, words):
    with Simulator("--chip", "gfx1201", *machine) as sim:
        passed = with_status(sim.sqttctl_json("selftest", "--safe"), "pass")
    assert words in passed["counting-off"]


def test_uncounted_work_of_another_program_is_no_failure():
    with Simulator("--chip", "phoenix", "--workload", "--rocm") as sim:
        answer = sim.sqttctl_json("selftest", "--safe")
    assert "counters" in with_status(answer, "pass")
    assert "another program's" in with_status(answer, "not run")["counting-window"]
