# SPDX-License-Identifier: MIT
"""Defaults and retries on a GPU that writes as fast as real ones, or that has little to spare."""

import errno
import json
import os
import re
import signal
import subprocess

import pytest

import streams
from helpers import causes, sqttctl_json
from simulator import Simulator

MIB = 1 << 20
DENSE = ("--rate", 1900)
slow = pytest.mark.slow

pytestmark = pytest.mark.usefixtures("in_empty_directory")


@pytest.fixture
def config(tmp_path_factory):
    def options(buffer_size="64MiB", tries=4):
        path = tmp_path_factory.mktemp("config") / "sqttd.conf"
        # Making so many tokens can put the simulated GPU far behind the clock.
        path.write_text(f"[defaults]\nbuffer_size = {buffer_size}\n[limits]\ntries = {tries}\n"
                        "[service]\ngpu_timeout = 120s\n")
        return "--config", path
    return options


def length(result):
    return result["window"]["end_ns"] - result["window"]["start_ns"]


def noted(result, words):
    return any(words in note for note in result["notes"])


@slow
@pytest.mark.parametrize("chip, engines", [("navi31", []), ("navi10", ["--engines", 0]),
                                           ("vangogh", []), ("gfx1201", ["--engines", 0])])
def test_the_first_try_holds_two_dense_frames(chip, engines):
    with Simulator("--chip", chip, *DENSE) as sim:
        result = sim.sqttctl_json("capture", "--instructions", *engines, "-o", "x.rgp")
    os.remove("x.rgp")
    assert result["verdict"] == "complete" and result["window"]["tries"] == 1
    assert length(result) >= 30e6 and result["bytes"] < 512 * MIB


@slow
@pytest.mark.parametrize("chip", ["vega10", "navi21", "gfx1201"])
def test_a_full_buffer_ends_the_window_for_all_engines(chip, config, truth):
    with Simulator("--chip", chip, "--rate", 100, "--truth", truth.path,
                   *config("1MiB", tries=1)) as sim:
        result = sim.sqttctl_json("capture", "--instructions", "-o", "x.rgp")
    window = result["window"]
    assert result["verdict"] == "complete" and window["buffer_full"] and noted(result, "was full")
    assert window["end_ns"] < window["stop_ns"]

    report = sqttctl_json("report", "x.rgp")
    assert report["verdict"] == "complete" and report["waves"] == result["waves"] > 0
    spans = [(e["start_ns"], e["start_ns"] + e["duration_ns"]) for e in report["events"]
             if e["waves"]]
    assert max(end for _, end in spans) - min(spans)[0] < length(result) + 200e3
    # GFX9 has no counters, and goes on counting tokens once its buffer is full.
    if chip != "vega10":
        full = min(s["end_ns"] for s in truth.of_last_capture("stream") if s["full"])
        assert length(result) == pytest.approx(full - truth["start"][-1]["time_ns"], abs=200e3)
        taken = len(truth.of_last_capture("sample"))
        share = length(result) / (window["stop_ns"] - window["start_ns"])
        assert result["counters"]["samples"] == pytest.approx(taken * share, rel=0.02)


@slow
def test_a_window_under_20_ms_is_taken_again(config):
    with Simulator("--chip", "vangogh", "--rate", 200, *config("1MiB")) as sim:
        result = sim.sqttctl_json("capture", "--instructions")
    assert result["verdict"] == "complete" and result["window"]["tries"] > 1
    assert length(result) >= 20e6


@slow
def test_the_second_try_is_sized_by_how_soon_the_first_was_full(config):
    with Simulator("--chip", "vangogh", "--rate", 100, *config("1MiB")) as sim:
        result = sim.sqttctl_json("capture", "--instructions", "--duration", "300ms")
    # Growing by a fixed factor of four would take four tries. A stalled workload can cost a third.
    assert result["verdict"] == "complete" and 2 <= result["window"]["tries"] <= 3
    assert 16 * MIB < result["settings"]["buffer_size"] < 128 * MIB and length(result) >= 300e6


def test_a_failed_retry_keeps_the_first_trace(config):
    with Simulator("--chip", "vangogh", *config("64KiB")) as sim:
        before = sim.objects(sim.workload_pid)
        sim.trap("fail", 3, call="GEM_CREATE", error=errno.ENOMEM)
        result = sim.sqttctl_json("capture", "--duration", "50ms", "--instructions", "-o", "x.rgp",
                                  code=3)
        assert sim.objects(sim.workload_pid) == before
    assert causes(result) == {"overflow"} and noted(result, "was not kept: cannot allocate")
    assert result["settings"]["buffer_size"] == 64 << 10 and result["window"]["retry_delay_ns"] == 0
    assert sqttctl_json("check", "x.rgp", code=3)["waves"] == result["waves"] > 0


@slow
def test_ctrl_c_between_tries_keeps_the_first_trace(config):
    with Simulator("--chip", "vangogh", *config("64KiB")) as sim:
        sim.trap("hold", 3, call="GEM_CREATE")
        client = sim.spawn("sqttctl", "capture", "--duration", "200ms", "--instructions", "--json",
                           "-o", "x.rgp", stdout=subprocess.PIPE)
        sim.wait_held()
        client.send_signal(signal.SIGINT)
        sim.wait_submitting(sim.workload_pid, 60)
        sim.release()
        result = json.loads(client.communicate(timeout=120)[0])
    assert client.returncode == 3 and noted(result, "was not kept: it was stopped")
    assert sqttctl_json("check", "x.rgp", code=3)["waves"] == result["waves"] > 0


@slow
def test_ten_seconds_get_fewer_counters():
    with Simulator("--chip", "navi31") as sim:
        everything = {counter["name"] for counter in sim.sqttctl_json("counters")["counters"]}
        result = sim.sqttctl_json("capture", "--duration", "10s", "-o", "x.rgp")
    os.remove("x.rgp")
    assert result["verdict"] == "complete" and result["window"]["tries"] == 1
    assert length(result) >= 10e9 and result["bytes"] < 512 * MIB
    taken, left_out = (set(result["settings"][key]) for key in ("counters", "counters_left_out"))
    assert "l2_hit_rate" in taken and left_out == everything - taken
    assert noted(result, "left out: instruction_hit_rate")


@pytest.mark.parametrize("arguments, advice", [
    (["--duration", "30s", "--counters", "instruction_hit_rate,scalar_hit_rate,l0_hit_rate"],
     "Use a shorter --duration, or fewer --counters."),
    (["--interval", "32cycles"], "Use a longer --interval."),
])
def test_a_ring_that_must_wrap_is_refused_beforehand(arguments, advice, tmp_path_factory):
    logged = tmp_path_factory.mktemp("log") / "ibs"
    with Simulator("--chip", "navi31", "--log-ibs", logged) as sim:
        message = sim.sqttctl("capture", *arguments, code=1).stderr
    assert re.search(r"holds only [\d.]+ m?s", message) and advice in message
    assert list(logged.glob("*")) == []


@slow
@pytest.mark.parametrize("megabytes", [100, 24, 6])
def test_little_vram_shrinks_the_buffers(megabytes, shared, tmp_path_factory):
    path = streams.altered_device(shared, "navi31", tmp_path_factory.mktemp("device"))
    device = json.loads(path.read_text())
    heaps = device["from_real_chip"]["heap_total_size"]
    heaps["vram"] = heaps["cpu_accessible_vram"] = megabytes * MIB
    path.write_text(json.dumps(device))
    with Simulator("--chip", path) as sim:
        result = sim.sqttctl_json("capture")
        refusal = sim.sqttctl("capture", "--buffer-size", "32MiB", code=1).stderr
    assert result["verdict"] == "complete" and "l2_hit_rate" in result["settings"]["counters"]
    # With hardly any, they lie in GTT.
    assert 6 * result["settings"]["buffer_size"] <= (megabytes if megabytes > 6 else 128) * MIB
    assert re.findall(r"--[\w-]+", refusal) == ["--buffer-size"]


@slow
def test_a_slow_link_copies_only_what_was_written_in_short_jobs(config, truth):
    with Simulator("--chip", "navi10", *DENSE, "--link-speed", 100, "--truth", truth.path,
                   *config()) as sim:
        result = sim.sqttctl_json("capture", "--raw", "--no-counters")
    copies = truth["copy"]
    times = [copy["end_ns"] - copy["start_ns"] for copy in copies]
    written = sum(stream["bytes"] for stream in truth["stream"])
    assert sum(copy["bytes"] for copy in copies) == result["cost"]["copy_bytes"] == written
    assert times[0] < 200e6 and 0 < max(times[1:]) < 60e6
    assert result["cost"]["longest_copy_ns"] == pytest.approx(max(times), rel=0.05)


@slow
@pytest.mark.parametrize("chip", ["navi10", "phoenix"])
def test_lost_spans_cover_what_was_dropped(chip, truth):
    with Simulator("--chip", chip, "--fault", "lost-bursts", "--truth", truth.path) as sim:
        result = sim.sqttctl_json("capture", "--instructions", code=3)
    shift = result["window"]["start_ns"] - truth["start"][-1]["time_ns"]
    assert causes(result) == {"lost-packets"} and truth["loss"]
    for loss in truth["loss"]:
        assert any(span["engine"] == loss["engine"]
                   and span["start_ns"] - 10e3 <= loss["start_ns"] + shift
                   and loss["end_ns"] + shift <= span["end_ns"] + 10e3 for span in result["lost"])
    for engine in result["engines"]:
        spans = [s["end_ns"] - s["start_ns"] for s in result["lost"] if s["engine"] == engine["se"]]
        assert engine["lost_ns"] == pytest.approx(sum(spans), rel=0.02)
    assert all("% of the window" in fault["message"] for fault in result["faults"])


@slow
@pytest.mark.parametrize("machine, arguments, cause", [
    ([], ["--duration", "50ms"], "overflow"),
    ([], ["--buffer-size", "16KiB"], "overflow"),
    (["--chip", "stoney"], [], "overflow"),
    (["--fault", "lost-packets"], [], "lost-packets"),
    (["--fault", "all-vmid"], ["--all"], "all-vmid-ignored"),
    (["--workloads", 0], ["--all"], "no-waves"),
])
def test_remedies_name_only_options_that_were_given(machine, arguments, cause, config):
    size = "16KiB" if cause == "overflow" else "4MiB"
    chip = [] if "--chip" in machine else ["--chip", "vangogh"]
    with Simulator(*chip, *machine, *config(size, tries=1)) as sim:
        result = sim.sqttctl_json("capture", *arguments, code=3)
    assert cause in causes(result)
    for fault in result["faults"]:
        named = set(re.findall(r"--[\w-]+", fault["remedy"]))
        assert fault["remedy"] and named <= set(arguments)
        assert named or cause != "overflow" or not arguments
