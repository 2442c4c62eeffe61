# SPDX-License-Identifier: MIT
"""What a capture does not tell is shown as unknown, and is never counted as zero or twice."""

import pytest

from made_up import BYTES, GEOMETRY, PERCENT, WAVE_SLOTS, MadeUpCapture
from reports import csv_rows, line_of, page_data, pick, report, unpacked, words

SHADER = 0x10000


def test_events_without_samples_do_not_lower_a_shaders_bytes(tmp_path):
    made_up = MadeUpCapture()
    for start in (0, 2000, 4000, 6000):
        made_up.dispatch(start, start + 1000, SHADER)
    made_up.first_sample = 25
    made_up.counter(b"Fetch size", BYTES, 100, [1024] * 50)
    made_up.counter(b"Write size", BYTES, 100, [0] * 50)
    made_up.counter(b"L2 cache hit", PERCENT, 100, [50] * 50, [[4] * 50, [2] * 50])
    path = made_up.save(tmp_path / "x.rgp")
    found = report(path)
    assert [event["counters"]["fetch_bytes"] for event in found["events"]] == [
        None, None, 10240, 10240]
    group, = found["by_shader"]
    assert group["bytes_per_event"] == 10240
    assert pick([group["counters"]], "fetch_bytes", "l2_hit_rate") == [(None, 50)]
    assert pick(found["counters"][:1], "start_ns", "duration_ns") == [(2500, 5000)]
    lines = words(path)
    assert line_of(lines, "cs @").endswith(" 10 KiB")
    assert "Counters sampled only from 2.500 us to 7.500 us" in lines


def test_overlapping_events_count_once_even_if_they_are_no_neighbours(tmp_path):
    made_up = MadeUpCapture()
    made_up.push(0, b"all")
    made_up.dispatch(0, 1000, SHADER, waves=8)
    # The draw is issued between the dispatches, but its waves begin after both have ended.
    made_up.draw(10, None, 0x20000, 0x30000, waves=None)
    made_up.dispatch(20, 1000, SHADER, waves=8)
    made_up.pop(30)
    made_up.waves(2000, 3000, 16, GEOMETRY)
    made_up.counter(b"Fetch size", BYTES, 100, [100] * 30)
    found = report(made_up.save(tmp_path / "x.rgp"))
    assert [event["start_ns"] for event in found["events"]] == [0, 2000, 20]
    label, = found["by_label"]
    assert (label["counters"]["fetch_bytes"], label["busy_ns"]) == (2000, 2000)
    assert label["occupancy"] == pytest.approx((24 * 1000 + 8 * 980) / 2000 / WAVE_SLOTS, 1e-4)


def test_a_shader_has_the_lds_of_each_launch(tmp_path):
    made_up = MadeUpCapture()
    made_up.dispatch(0, 1000, SHADER, lds=1024)
    made_up.dispatch(1000, 9000, SHADER, waves=16, lds=16384)
    path = made_up.save(tmp_path / "x.rgp")
    assert pick(report(path)["by_shader"], "events", "vgprs", "lds_bytes", "occupancy_limit") == [
        (2, 8, None, None)]
    assert [row["lds_bytes"] for row in csv_rows(path)] == ["1024", "16384"]
    lines = words(path)
    assert line_of(lines, "cs @").endswith(" varies 8 varies")
    assert line_of(lines, "- cs @").endswith("it is held to 2 of 16 waves a SIMD by its LDS.")


def test_the_median_of_unfinished_events_is_a_lower_bound(tmp_path):
    made_up = MadeUpCapture()
    made_up.dispatch(0, None, SHADER)
    made_up.pop(990)
    path = made_up.save(tmp_path / "x.rgp")
    assert pick(report(path, code=None)["by_shader"], "events", "whole_events") == [(1, 0)]
    assert " 1 > 1 us " in line_of(words(path, code=None), "cs @")


def test_a_fused_off_engine_has_no_wave_slots(shared, tmp_path):
    path = unpacked(shared / "data/faults/report/radeonsi.rgp.xz", tmp_path)
    found = report(path)
    assert found["gpu"]["wave_slots"] == page_data(path)["waveSlots"] == 1920
    assert found["activity"]["occupancy"] == pytest.approx(
        found["activity"]["resident_waves"] / 1920, abs=1e-5)
    assert "3 engines traced" in words(path)[0]


def test_lost_packets_are_unknown_time_and_the_other_figures_hold(tmp_path):
    made_up = MadeUpCapture()
    made_up.dispatch(0, 1000, SHADER, waves=32)
    made_up.dispatch(2000, 9000, SHADER, waves=1)
    made_up.lose_packets(5000)
    # The writes that set up the next launch may be among the lost packets.
    made_up.dispatch(9500, 9600, SHADER, waves=1)
    made_up.dispatch(10000, 11000, SHADER, waves=32)
    path = made_up.save(tmp_path / "x.rgp")
    found = report(path, code=3)
    (lost,), activity = found["unknown"], found["activity"]
    assert lost["cause"] == "lost packets" and 2000 <= lost["start_ns"] <= 5000
    assert activity["unknown_ns"] == lost["duration_ns"] > 0
    assert sum(activity[f"{key}_ns"] for key in ("busy", "idle", "unknown")) == 11000
    assert pick(found["events"], "lossy", "occupancy") == [
        (False, 0.25), (True, None), (True, None), (False, 0.25)]
    assert pick(found["by_shader"], "max_ns", "occupancy") == [(1000, 0.25)]
    lines = words(path, code=3)
    assert "of lost packets, which is neither idle nor busy" in line_of(lines, "Unknown")
    assert line_of(lines, "#1").endswith("lossy")
    assert "lost packets" in page_data(path, code=3)["names"].values()


@pytest.mark.parametrize("mark", ["CPU:1 [LOST 900 EVENTS]", "CPU:1 [900 EVENTS DROPPED]"])
def test_lost_kernel_events_are_neither_idle_nor_busy(shared, tmp_path, mark):
    source = shared / "data/jobs/steamvr-4.11.report.txt"
    lines, path = source.read_text().splitlines(), tmp_path / "lossy.txt"
    path.write_text("\n".join([*lines[:1999], mark, *lines[2900:]]) + "\n")
    found, whole = report(path, code=3), report(source)
    (lost,), jobs = found["unknown"], found["jobs"]
    assert jobs["unknown_ns"] == lost["duration_ns"] > 600 * 10**6
    assert jobs["rings"][0]["share"] == pytest.approx(whole["jobs"]["rings"][0]["share"], abs=0.02)
    assert found["gaps"][0]["duration_ns"] <= whole["gaps"][0]["duration_ns"]
    assert "of lost kernel events" in line_of(words(path, code=3), "Unknown")
    assert "lost kernel events" in page_data(path, code=3)["names"].values()

    middle = lost["start_ns"] + lost["duration_ns"] // 2
    inside = report(f"--from={middle}ns", f"--to={middle + 1000}ns", path, code=3)
    assert pick([inside["jobs"]], "busy_ns", "share") == [(None, None)] and inside["gaps"] == []


def test_stalls_are_shown_by_their_cause(tmp_path):
    made_up = MadeUpCapture()
    made_up.dispatch(0, 10000, SHADER)
    made_up.stall(1000, 7000)
    made_up.stall(8000, 8500, power=True)
    path = made_up.save(tmp_path / "x.rgp")
    found = report(path)
    assert pick([found["activity"]], "trace_stall_ns", "power_stall_ns") == [(6000, 500)]
    assert pick(found["stalls"], "start_ns", "duration_ns", "cause") == [
        (1000, 6000, "trace"), (8000, 500, "power")]
    assert found["events"][0]["stalled_ns"] == 6500
    lines = words(path)
    assert "Stalled 6 us (60.0%) by the trace itself, 500 ns (5.0%) by the power limiter" in lines
    assert lines[lines.index("Why") + 1].startswith("- The trace itself stalls waves for 60% ")


def test_a_raw_stream_that_is_mostly_stalled(shared):
    lines = words(shared / "data/faults/streams/stall.sqtt", code=None)
    assert "899000 cycles (89.9%) by the trace itself" in line_of(lines, "Stalled")


def test_a_counter_without_samples_is_null_with_its_reason(tmp_path):
    made_up = MadeUpCapture()
    made_up.dispatch(0, 1000, SHADER)
    made_up.counter(b"Fetch size", BYTES, 100, [100] * 10)
    path = made_up.save(
        tmp_path / "x.rgp", settings={"counters_left_out": ["scalar_hit_rate"]},
        counters={"unknown": [{"name": "l0_hit_rate", "reason": "it was switched off"}]})
    found = report(path)
    assert pick(found["counters"], "name", "unit", "samples", "value")[1:] == [
        ("l0_hit_rate", "percent", 0, None), ("scalar_hit_rate", "percent", 0, None)]
    assert [counter["reason"] for counter in found["counters"]][:2] == [None, "it was switched off"]
    assert found["events"][0]["counters"] == {
        "fetch_bytes": 1000, "l0_hit_rate": None, "scalar_hit_rate": None}
    assert csv_rows(path)[0]["l0_hit_rate"] == ""
    lines = words("--by=counter", path)
    assert "No counts l0_hit_rate: it was switched off" in lines
    assert line_of(lines, "scalar_hit_rate").startswith("scalar_hit_rate - percent left out")
