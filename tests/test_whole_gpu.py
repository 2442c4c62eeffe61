# SPDX-License-Identifier: MIT
"""capture --all, counters as data, stat and doctor, on the simulator."""

import csv
import json
import os
import re
import signal
import subprocess
import time

import pytest

import radv
import streams
from helpers import causes, run, sqttctl, sqttctl_json
from simulator import Simulator

SHORT = ("--duration", "30ms")
# In kHz. It keeps the number of samples that the simulator has to make and write down small.
SLOW_CLOCK = 100_000

pytestmark = pytest.mark.usefixtures("in_empty_directory")


@pytest.fixture(scope="module")
def sim():
    with Simulator("--chip", "vangogh") as simulator:
        yield simulator


@pytest.mark.slow
@pytest.mark.parametrize("chip", ["vega10", "navi21", "navi31"])
def test_all_holds_both_clients_and_pid_only_one(chip, tmp_path):
    def dispatch_sizes(*target):
        sim.sqttctl("capture", *target, "--no-counters", "-o", "x.rgp")
        return {(*event["num_groups"], *event["local_size"])
                for event in sqttctl_json("report", "x.rgp")["events"]
                if event["waves"] and event.get("num_groups") and event.get("local_size")}

    with Simulator("--chip", chip, "--workload", "--scene frame",
                   "--workload", "--scene compute --slower") as sim:
        game, kernels = (dispatch_sizes("--pid", pid) for pid in sim.workload_pids)
        everyone = dispatch_sizes("--all")
    assert game - kernels and kernels - game
    assert everyone == game | kernels


def test_all_is_labelled_experimental_and_sees_rocm():
    with Simulator("--chip", "vangogh", "--workload", "--rocm") as sim:
        assert "experimental" in sim.sqttctl("capture", "--all", *SHORT, "-o", "x.rgp").stdout
    assert sqttctl_json("check", "x.rgp")["waves"] > 0


def test_gfx12_gives_counters_only(tmp_path):
    with Simulator("--chip", "gfx1201", "--log-ibs", tmp_path / "ibs") as sim:
        result = sim.sqttctl_json("capture", "--all", *SHORT)
    assert result["route"] == "counters" and result["counters"]["samples"] > 0
    registers = {op.register for path in (tmp_path / "ibs").iterdir()
                 for op in streams.parse_file(path) if isinstance(op, streams.Write)}
    assert registers and 0x8c28 not in registers


def exported(path):
    sqttctl("export", "--format", "csv", "--table", "counters", path, "-o", "x.csv", code=None)
    series = {}
    with open("x.csv", newline="") as stream:
        for row in csv.DictReader(stream):
            series.setdefault(row["counter"], []).append(float(row["value"] or "nan"))
    return series


def assert_equal_to_truth(series, names, truth):
    """Each raw counter must be one of the GPU's own series, whose names are not ours."""
    count = len(series[names[0]])
    samples = truth.of_last_capture("sample")[-count:]
    sums, maxima = (list(zip(*(sample[key] for sample in samples))) for key in ("sums", "maxima"))
    for name in names:
        busiest = name in ("memory_busy_cycles", "memory_stall_cycles", "write_stall_cycles")
        assert tuple(series[name]) in (maxima if busiest else sums), name
    assert sum(any(series[name]) for name in names) > len(names) / 2


@pytest.mark.slow
@pytest.mark.parametrize("chip, masks", [
    ("navi10", [[0x3fc, 0x33f, 0, 0], [0x3cf, 0x0ff, 0, 0]]),
    ("navi21", [[0, 0, 0, 0], [0x3fc, 0x3ff, 0, 0], [0x33f, 0x3cf, 0, 0], [0x3ff, 0x3ff, 0, 0]]),
    ("navi31", [[0, 0, 0xf3, 0xff], [0xfc, 0x3f, 0xff, 0xcf], [0, 0, 0, 0], [0xff, 0xff, 0, 0]]),
    ("gfx1201", [[0xfc, 0xff, 0, 0], [0, 0, 0, 0], [0xff, 0xf3, 0, 0], [0x3f, 0xff, 0, 0]]),
])
def test_exported_counters_are_the_gpus_with_units_fused_off(shared, tmp_path, truth, chip, masks):
    masks = masks + [[0] * 4] * (4 - len(masks))
    device = streams.altered_device(shared, chip, tmp_path, cu_bitmap=masks, tcc_disabled_mask=0x30,
                                    max_engine_clock=SLOW_CLOCK,
                                    cu_active_number=sum(bin(m).count("1") for m in sum(masks, [])))
    with Simulator("--chip", device, "--truth", truth.path) as sim:
        names = [c["name"] for c in sim.sqttctl_json("counters")["counters"] if not c["derived"]]
        result = sim.sqttctl_json("capture", *SHORT, "-o", "x.rgp")
    assert result["counters"]["samples"] == len(truth.of_last_capture("sample"))
    assert_equal_to_truth(exported("x.rgp"), names, truth)


@pytest.mark.slow
@pytest.mark.parametrize("chip", ["vangogh", "phoenix"])
def test_exported_counters_are_the_gpus_after_the_ring_has_wrapped(shared, tmp_path, truth, chip):
    device = streams.altered_device(shared, chip, tmp_path, max_engine_clock=SLOW_CLOCK)
    with Simulator("--chip", device, "--truth", truth.path) as sim:
        names = [c["name"] for c in sim.sqttctl_json("counters")["counters"] if not c["derived"]]
        client = sim.spawn("sqttctl", "capture", "--duration", "500ms", "--interval", "65000cycles",
                           "--raw", "-o", "x.rgp", stdout=subprocess.PIPE, text=True)
        sim.wait_tracing()
        # The ring has room for a stop that is two seconds late.
        worker, = (p["pid"] for p in sim.state()["processes"] if p["parent"] == sim.daemon_pid)
        os.kill(worker, signal.SIGSTOP)
        time.sleep(3)
        os.kill(worker, signal.SIGCONT)
        text = client.communicate(timeout=120)[0]
    assert client.returncode == 3 and "ring wrapped" in text and "--interval" in text
    series = exported("x.rgp")
    assert len(series[names[0]]) < len(truth.of_last_capture("sample"))
    assert_equal_to_truth(series, names, truth)


@pytest.mark.slow
def test_chosen_counters_and_interval(shared, tmp_path, truth):
    device = streams.altered_device(shared, "phoenix", tmp_path, max_engine_clock=SLOW_CLOCK)
    with Simulator("--chip", device, "--truth", truth.path) as sim:
        result = sim.sqttctl_json("capture", "--counters-only", "--counters", "l2_hit_rate",
                                  "--interval", "50000cycles", *SHORT, "-o", "x.rgp")
    assert truth.of_last_capture("counting")[0]["interval"] == 50000
    assert result["engines"] == [] and "waves" not in result
    series = exported("x.rgp")
    assert {name for name in series if ":" not in name} == {"l2_hit_rate", "l2_requests",
                                                            "l2_misses"}
    assert_equal_to_truth(series, ["l2_requests", "l2_misses"], truth)


def test_stat_once(sim):
    text = sim.sqttctl("stat", *SHORT).stdout
    assert re.search(r"Busy +[\d.]+%", text) and re.search(r"l2_hit_rate +[\d.]+%", text)
    assert re.search(r"fetch_bytes +[\d.]+ \wiB +[\d.]+ \wiB/s", text)
    assert re.search(r"ray_box_tests +0 .*never moved", text)

    counters = {c["name"]: c for c in sim.sqttctl_json("stat", *SHORT)["counters"]}
    requests, misses = counters["l2_requests"]["value"], counters["l2_misses"]["value"]
    assert counters["l2_hit_rate"]["value"] == pytest.approx(100 * (1 - misses / requests))


@pytest.mark.slow
def test_stat_repeats_until_ctrl_c(sim):
    heading, *rows = sim.sqttctl("stat", *SHORT, "--count", 2, "--every", "0s").stdout.splitlines()
    assert heading.split()[:3] == ["time", "busy", "icache"] and len(rows) == 2

    chosen = sim.sqttctl("stat", *SHORT, "--count", 1, "--counters", "l2_hit_rate,L0_Misses").stdout
    assert chosen.splitlines()[0].split() == ["time", "busy", "L2", "l0_misses"]

    client = sim.spawn("sqttctl", "stat", *SHORT, "--every", "10min", "--json",
                       stdout=subprocess.PIPE)
    assert json.loads(client.stdout.readline())["verdict"] == "complete"
    client.send_signal(signal.SIGINT)
    assert client.communicate(timeout=120)[0] == b"" and client.returncode == 0


@pytest.mark.slow
def test_a_ratio_over_zero_is_null_and_the_counter_is_flagged():
    with Simulator("--chip", "vangogh", "--workloads", 0) as sim:
        counters = {c["name"]: c for c in sim.sqttctl_json("stat", *SHORT)["counters"]}
        empty = sim.sqttctl_json("capture", "--all", *SHORT, code=3)
    assert counters["l0_hit_rate"]["value"] is None and counters["l0_requests"]["unmoved"]
    assert empty["verdict"] == "empty" and "l0_requests" in empty["counters"]["unmoved"]


@pytest.mark.slow
def test_counters_are_listed_with_units_and_meanings(sim):
    assert re.search(r"l0_requests +items +TCP x8 +Requests", sim.sqttctl("counters").stdout)
    with Simulator("--chip", "raven") as old:
        assert "GFX10" in old.sqttctl("counters", code=1).stderr
        assert "GFX10" in old.sqttctl("stat", code=1).stderr


def routes(report):
    return {route["route"]: (route["state"], {f["id"] for f in route["findings"] if f["blocks"]})
            for route in report["gpus"][0]["routes"]}


@pytest.mark.slow
def test_doctor_describes_a_gpu_that_the_simulator_can_be(tmp_path):
    with Simulator("--chip", "navi21") as sim:
        assert re.search(r"attach +ready.*\n +all +experimental", sim.sqttctl("doctor").stdout)
        text = sim.sqttctl("doctor", "--json").stdout
    assert "sample-game" not in text and str(tmp_path) not in text
    path = tmp_path / "doctor.json"
    path.write_text(text)
    with Simulator("--chip", path) as copy:
        result = copy.sqttctl_json("capture", *SHORT)
    assert [engine["se"] for engine in result["engines"]] == [0, 2, 3]

    # As from a tool that holds every number in a double.
    path.write_text(re.sub(r"(?<=\b\d{17})\d{3}\b", "000", text))
    assert "rounded" in run("sqttd-sim", "--chip", path, "--", "true", code=None).stderr


@pytest.mark.slow
@pytest.mark.parametrize("options, route, obstacle, code", [
    (["--no-vgem"], "all", "vgem", 0),
    (["--no-ptrace"], "attach", "yama", 1),
    (["--isolation", "--kernel", "6.12"], "attach", "isolation", 1),
    (["--chip", "navi31", "--user-queue", 2, "--workloads", 0], "attach", "user-queues", 1),
])
def test_doctor_names_what_blocks_a_route(options, route, obstacle, code):
    with Simulator(*options) as sim:
        assert routes(sim.sqttctl_json("doctor", code=code))[route] == ("blocked", {obstacle})
        assert re.search(r"Cause .*\n +Remedy ", sim.sqttctl("doctor", code=code).stdout)


@pytest.mark.slow
def test_doctor_notices_another_profiler():
    with Simulator("--chip", "vangogh", "--workloads", 0) as sim:
        radv.start(sim, "22.3.6", env={"RADV_THREAD_TRACE_TRIGGER": "/nonexistent"})
        state, obstacles = routes(sim.sqttctl_json("doctor", code=1))["attach"]
    assert state == "blocked" and {"power-held", "other-profiler"} <= obstacles


@pytest.mark.parametrize("option, obstacle", [("--no-daemon", "service-not-installed"),
                                              ("--no-gpu", "no-gpu")])
def test_doctor_without_service_or_gpu(option, obstacle):
    with Simulator(option) as sim:
        assert [f["id"] for f in sim.sqttctl_json("doctor", code=1)["findings"]] == [obstacle]


@pytest.mark.slow
@pytest.mark.parametrize("fault, arguments, found", [
    ("all-vmid", ["--all"], "all-vmid-ignored"),
    ("dead-counter", [], "dead-counter"),
    ("trace-dies", [], "trace-died"),
    ("counters-die", ["--duration", "500ms"], "lost-samples"),
    ("counters-astray", [], "lost-samples"),
])
@pytest.mark.parametrize("chip", ["navi10", "phoenix"])
def test_the_verdict_names_the_fault(chip, fault, arguments, found):
    with Simulator("--chip", chip, "--fault", fault) as sim:
        result = sim.sqttctl_json("capture", *arguments, code=3)
    assert causes(result) - {"no-waves"} == {found}


def test_samples_that_went_astray_are_not_zeros(tmp_path):
    path = tmp_path / "astray.rgp"
    with Simulator("--fault", "counters-astray") as sim:
        result = sim.sqttctl_json("capture", "-o", path, code=3)
    assert result["faults"][0]["message"].startswith("100 of the counter samples")
    window = result["window"]["end_ns"] - result["window"]["start_ns"]
    for counter in sqttctl_json("report", path, code=3)["counters"]:
        if counter["samples"]:
            assert counter["samples"] == result["counters"]["samples"]
            assert counter["duration_ns"] < 1.1 * window


@pytest.mark.slow
def test_dead_trace_is_noticed_on_gfx9():
    with Simulator("--chip", "raven", "--fault", "trace-dies") as sim:
        assert causes(sim.sqttctl_json("capture", code=3)) - {"no-waves"} == {"trace-died"}
