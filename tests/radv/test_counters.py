# SPDX-License-Identifier: MIT
"""Exported counters are what the simulated GPU counted, on every live instance."""

import collections
import csv
import json
import struct

import pytest

import containers
import radv
from helpers import sqttctl, sqttctl_json
from simulator import Simulator

pytestmark = pytest.mark.slow

SPM = 8
# A longer window would get fewer counters.
WINDOW = ("--duration", "1s")

# Our names, where they are not the simulator's. The last three are maxima, and the others sums.
NAMES = {"instruction_duplicate_misses": "instruction_duplicates",
         "scalar_duplicate_misses": "scalar_duplicates", "lds_conflict_cycles": "lds_conflicts",
         "reads_32": "reads_0", "reads_64": "reads_1", "reads_96": "reads_2",
         "reads_128": "reads_3", "ray_box_nodes_fp16": "ray_box_16",
         "ray_box_nodes_fp32": "ray_box_32", "ray_triangle_nodes": "ray_triangle",
         "memory_busy_cycles": "memory_busy", "memory_stall_cycles": "memory_stalled",
         "write_stall_cycles": "write_stalled"}
NAMES_GFX12 = {**NAMES, "reads_128": "reads_2", "reads_256": "reads_3"}
MAXIMA = list(NAMES)[-3:]


def harvested(shared, chip, directory):
    """A part with an engine, two workgroup processors and an L2 slice fused off."""
    device = json.loads((shared / "data/radv/26.2.6" / chip / "device.json").read_text())
    info = device["from_real_chip"]["dev_info"]
    units = info["cu_bitmap"]
    if chip != "navi10":
        units[1][:2] = [0, 0]
    units[0][0] &= ~0b11
    units[0][1] &= ~0b1100
    info["cu_active_number"] = sum(mask.bit_count() for row in units for mask in row)
    info["tcc_disabled_mask"] = 0b100
    path = directory / "device.json"
    path.write_text(json.dumps(device))
    return path


def exported(path):
    table = path.with_suffix(".csv")
    sqttctl("export", path, "--table", "counters", "-o", table, code=None)
    series = collections.defaultdict(list)
    with open(table) as file:
        assert next(file).strip() == "counter,unit,time_ns,value"
        for name, _, _, value in csv.reader(file):
            series[name].append(float(value) if value else None)
    return series


def assert_equal_to_truth(path, truth, chip):
    """Returns the timestamps of the file's samples."""
    _, times, _ = containers.raw_counters(containers.first(path.read_bytes(), SPM))
    times = [time for time, in struct.iter_unpack("<Q", times)]
    samples = {sample["timestamp"]: sample for sample in truth["sample"]}
    assert times == list(samples)[-len(times):]

    names = NAMES_GFX12 if chip == "gfx1201" else NAMES
    columns = [counter["name"] for counter in truth["counting"][0]["counters"]]
    series = exported(path)
    raw = [counter["name"] for counter in sqttctl_json("report", path, code=None)["counters"]
           if counter["raw"]]
    assert len(raw) >= 24
    for name in raw:
        key, column = "maxima" if name in MAXIMA else "sums", columns.index(names.get(name, name))
        assert series[name] == [samples[time][key][column] for time in times], name
    assert any(series["l0_requests"]) and any(series["instruction_hits"])
    assert series["l0_hit_rate"] == pytest.approx(
        [100 * (1 - misses / requests) if requests else None
         for requests, misses in zip(series["l0_requests"], series["l0_misses"])], abs=1e-4)
    return times


@pytest.mark.parametrize("chip", ["navi10", "navi21", "navi31", "gfx1201"])
def test_values_on_a_harvested_chip(chip, shared, truth, capture_jobs, tmp_path):
    with Simulator("--chip", harvested(shared, chip, tmp_path), "--truth", truth.path) as sim:
        path = capture_jobs(sim, sim.workload_pid, 4, *WINDOW)
    times = assert_equal_to_truth(path, truth, chip)
    assert len(times) == len(truth["sample"])


# The ring's pointer counts lines on the first, and bytes on the second.
@pytest.mark.parametrize("chip", ["navi31", "gfx1201"])
def test_values_after_the_ring_has_wrapped(chip, shared, truth, tmp_path):
    path, config = tmp_path / "wrapped.rgp", tmp_path / "conf"
    # Making so many samples can put the simulated GPU far behind the clock.
    config.write_text("[service]\ngpu_timeout = 120s\n")
    with Simulator("--chip", harvested(shared, chip, tmp_path), "--truth", truth.path,
                   "--config", config) as sim:
        # Once it has submitted the start, the worker is held for longer than the ring lasts.
        sim.trap("hold", call="CS")
        client = sim.spawn("sqttctl", "capture", "--duration", "10ms", "--interval", "65535cycles",
                           "-o", path)
        sim.wait_held()
        sim.wait_tracing()
        sim.wait_submitting(sim.workload_pid)
        capacity = truth["counting"][0]["capacity"]
        while truth.count("sample") < capacity * 1.1:
            sim.wait_submitting(sim.workload_pid, 12)
        sim.release()
        assert client.wait(300) == 3
    faults = sqttctl_json("check", path, code=3)["faults"]
    assert [fault["cause"] for fault in faults] == ["ring-wrapped"]
    times = assert_equal_to_truth(path, truth, chip)
    assert truth["sample"][0]["timestamp"] < times[0]


def true_or_null(path, truth, chip):
    """Returns the raw counters that have no value. All others equal the work that the GPU did."""
    result = json.loads(path.with_suffix(".rgp.json").read_text())
    unknown = {counter["name"]: counter["reason"]
               for counter in result["counters"].get("unknown", [])}
    assert result["verdict"] == "complete" and all(unknown.values())

    names = NAMES_GFX12 if chip == "gfx1201" else NAMES
    columns = [counter["name"] for counter in truth["counting"][0]["counters"]]
    raw = [name for name in result["settings"]["counters"]
           if names.get(name, name) in columns and name not in names.values()]
    samples, series = truth["sample"], exported(path)
    assert len(raw) >= 24 and any(series["l2_requests"])
    for name in unknown:
        assert all(value is None for value in series[name]), name
    for name in set(raw) - set(unknown):
        key, column = "maxima" if name in MAXIMA else "sums", columns.index(names.get(name, name))
        assert series[name] == [sample[key][column] for sample in samples], name
    return set(raw) & set(unknown)


@pytest.mark.parametrize("chip, arguments, counted", [
    ("gfx1201", [], False), ("navi31", [], True), ("navi31", ["--queues"], False)])
def test_real_radv_is_counted_or_null(chip, arguments, counted, truth, capture_jobs):
    with Simulator("--chip", chip, "--workloads", 0, "--truth", truth.path) as sim:
        path = capture_jobs(sim, radv.start(sim, "25.0.7", *arguments).pid, 8, *WINDOW)
    unknown = true_or_null(path, truth, chip)
    assert any(sample["missed"] for sample in truth["sample"]) != counted
    assert not unknown if counted else "l0_requests" in unknown


@pytest.mark.parametrize("options, arguments, null", [
    (["--workload", "--uncounted"], [], {"l0_requests"}),
    (["--workload", "--uncounted"], ["--counters-only"], {"l0_requests"}),
    (["--workload", "--uncounted", "--fault", "no-force-en"], [], {"l0_requests", "scalar_hits"}),
    (["--workload", "--uncounted --reopens"], [], set()),
    (["--workload", "--scene queues"], ["--counters-only"], {"l0_requests"}),
    (["--fault", "window-closes"], [], {"l0_requests"}),
])
def test_work_that_was_not_counted_gives_null(options, arguments, null, truth, tmp_path):
    path = tmp_path / "x.rgp"
    with Simulator("--chip", "phoenix", *options, "--truth", truth.path) as sim:
        sim.sqttctl("capture", *arguments, "-o", path)
    unknown = true_or_null(path, truth, "phoenix")
    assert unknown >= null and bool(unknown) == bool(null)
