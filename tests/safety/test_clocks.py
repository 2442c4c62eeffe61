# SPDX-License-Identifier: MIT
"""What users set by hand comes back after a capture, or the capture is refused."""

import errno

import pytest

from drm_client import PSTATE_PEAK, DrmClient
from simulator import Simulator

pytestmark = pytest.mark.usefixtures("in_empty_directory")

LIMITS, PROFILE = "pp_od_clk_voltage", "pp_power_profile_mode"
SET_PSTATE = 6


def manual(chip, kernel="6.12"):
    return Simulator("--chip", chip, "--kernel", kernel, "--power-level", "manual")


def settings(sim):
    gpu = sim.gpu()
    return {key: gpu[key] for key in ("power_level", "power_owner", "power_owner_freed",
                                      "power_profile", "memory_states", "gpu_mhz", "cpu_mhz")}


def capture(sim, *arguments, code=0):
    return sim.sqttctl("capture", "--raw", "--no-counters", "--buffer-size", "8MiB", "--duration",
                       "30ms", "-o", "x.rgp", *arguments, code=code)


def assert_refused_untouched(sim, words):
    before = settings(sim)
    sim.record_calls()
    for arguments in [], ["--force"]:
        message = capture(sim, *arguments, code=1).stderr
        assert words in message and "--reset-clock-limits" in message
    assert not any(call["op"] == SET_PSTATE or "/pci/" in call["path"] and call["call"] == "write"
                   for call in sim.calls())
    assert settings(sim) == before

    attach = sim.sqttctl_json("doctor", code=None)["gpus"][0]["routes"][0]
    assert attach["state"] == "blocked" and words in attach["findings"][0]["message"]


@pytest.mark.parametrize("chip, kernel", [
    ("vangogh", "6.12"),
    *(pytest.param(*case, marks=pytest.mark.slow) for case in [
        ("vangogh", "7.0"), ("renoir", "6.1"), ("rembrandt", "6.12"), ("phoenix", "6.12"),
        ("strix1", "6.18")])])
def test_an_apus_limits_and_power_profile_come_back(chip, kernel):
    with manual(chip, kernel) as sim:
        sim.write_attribute(LIMITS, "s 0 400", "s 1 1000", "c")
        sim.write_attribute(PROFILE, "4")
        before = settings(sim)
        assert (before["gpu_mhz"], before["power_profile"]) == ([400, 1000], 4)
        capture(sim)
        assert settings(sim) == before


@pytest.mark.slow
def test_a_steam_decks_cpu_limits_are_given_up_only_on_request():
    with manual("vangogh") as sim:
        sim.write_attribute(LIMITS, "s 1 1000", "p 1 0 1500", "p 1 1 2000", "c",
                            "p 0 0 1600", "p 0 1 2800", "c")
        before = settings(sim)
        assert before["cpu_mhz"][:2] == [[1600, 2800], [1500, 2000]]
        assert_refused_untouched(sim, "CPU clock limits are in use")

        # Only the core that was set last can be read back.
        capture(sim, "--reset-clock-limits")
        before["cpu_mhz"][1] = [1400, 3500]
        assert settings(sim) == before


@pytest.mark.slow
@pytest.mark.parametrize("chip, name", [("navi21", "pp_dpm_mclk"), ("vangogh", "pp_dpm_fclk")])
def test_forced_clock_states_are_given_up_only_on_request(chip, name):
    with manual(chip) as sim:
        free = settings(sim)
        sim.write_attribute(name, "0 1")
        sim.wait_submitting(sim.workload_pid)
        assert_refused_untouched(sim, "pp_dpm_")
        capture(sim, "--reset-clock-limits")
        assert settings(sim) == free


@pytest.mark.slow
@pytest.mark.parametrize("level", ["auto", "high"])
def test_a_pin_that_fails_does_not_block_the_next_profiler(level):
    with Simulator("--chip", "vangogh", "--power-level", level) as sim:
        before = settings(sim)
        sim.record_calls()
        capture(sim)
        operations = [call["op"] for call in sim.calls() if call["call"] == "CTX"]
        sim.trap("fail", operations.index(SET_PSTATE) + 1, call="CTX", error=errno.ETIME)
        assert "cannot pin the GPU's clocks" in capture(sim, code=1).stderr
        assert settings(sim) == before

        profiler = DrmClient(sim)
        fd = profiler.open()
        profiler.set_pstate(fd, profiler.create_context(fd), PSTATE_PEAK)


def test_doctor_warns_of_a_level_that_mesa_would_lose():
    with Simulator("--chip", "vangogh", "--power-level", "high") as sim:
        routes = sim.sqttctl_json("doctor", code=None)["gpus"][0]["routes"]
    assert [route["route"] for route in routes if route["state"] == "blocked"] == ["driver"]
