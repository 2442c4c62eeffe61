# SPDX-License-Identifier: MIT
"""How engines, clocks, markers and the result file become one model."""

import csv
import io
import json
import math
import struct

import pytest

from containers import pack_chunk
from helpers import sqttctl, sqttctl_json
from made_up import (BYTES, FIRST_TICK, MONOTONIC_START_NS, NS_PER_TICK, PERCENT, WAVE_SLOTS,
                     MadeUpCapture, asic_chunk, encode)
from reports import unpacked

HEADER = (0, 64, 0x11 | 3 << 7)
LOSS = 48, 0x101


def save_engines(path, *streams, numbers=None):
    data = struct.pack("<5I36x", 0x50303042, 1, 6, 1, 56) + asic_chunk(b"test")
    data += pack_chunk(3, (0, 2), struct.pack("<I540x", 1))
    for engine, stream in zip(numbers or range(len(streams)), streams):
        data += pack_chunk(1, (0, 2), struct.pack("<iIhhi", engine, 11, 1, 5, 0))
        data += pack_chunk(2, (0, 0), struct.pack("<ii", len(data) + 24, len(stream)) + stream)
    path.write_bytes(data)
    return path


def engine(starts, late=0, sampled=True, first_tick=FIRST_TICK, lost=()):
    """One wave of 500 ns at each start. Its cycle 0 is `late`, and it misses those in `lost`."""
    made_up = MadeUpCapture()
    for start in starts:
        if start in lost:
            made_up.tokens.append((start - late, *LOSS))
        else:
            made_up.dispatch(start - late, start - late + 500, 0x1000, waves=1)
    for time in range(late, max(starts) + 10_000, 4000) if sampled else ():
        ticks = (first_tick + time // NS_PER_TICK) % (1 << 36)
        made_up.tokens.append((time - late, 48, 0x201 | ticks << 12))
    return encode([HEADER] + sorted(made_up.tokens, key=lambda token: token[0]))


def timing(report):
    return [(event["start_ns"], event["duration_ns"], event["waves"]) for event in report["events"]]


STARTS = [30_000, 40_000, 50_000, 60_000]


@pytest.mark.parametrize("options", [{}, {"sampled": False}, {"first_tick": (1 << 36) - 1000}],
                         ids=["sampled", "by its launches", "across a wrap"])
def test_an_engine_that_started_late_is_put_on_the_same_clock(tmp_path, options):
    first = engine(STARTS, first_tick=options.get("first_tick", FIRST_TICK))
    path = save_engines(tmp_path / "x.rgp", first, engine(STARTS, late=24_000, **options))
    report = sqttctl_json("report", path)
    assert timing(report) == [(start, 500, 2) for start in STARTS]
    assert report["activity"]["busy_ns"] == 4 * 500


def test_time_follows_a_shader_clock_that_changes(tmp_path):
    made_up = MadeUpCapture()
    made_up.dispatch(1000, 3000, 0x1000, waves=1)
    made_up.dispatch(11_000, 13_000, 0x1000, waves=1)
    for cycles, ticks in ((0, 0), (10_000, 1000), (20_000, 1500)):
        made_up.tokens.append((cycles, 48, 0x201 | (FIRST_TICK + ticks) << 12))
    stream = encode([HEADER] + sorted(made_up.tokens, key=lambda token: token[0]))
    report = sqttctl_json("report", save_engines(tmp_path / "x.rgp", stream))
    assert timing(report) == [(1000, 2000, 1), (10_500, 1000, 1)]


@pytest.mark.parametrize("short, counts", [
    (STARTS[:2], [2, 2, 1, 1]),
    (STARTS[1:], [1, 2, 2, 2]),
], ids=["its buffer filled", "it missed the first"])
@pytest.mark.parametrize("order", [1, -1])
def test_an_engine_with_fewer_launches(tmp_path, short, counts, order):
    path = save_engines(tmp_path / "x.rgp", *[engine(short), engine(STARTS)][::order])
    assert timing(sqttctl_json("report", path)) == [
        (start, 500, count) for start, count in zip(STARTS, counts)]


@pytest.mark.parametrize("sampled", [True, False])
def test_a_lost_launch_does_not_shift_the_later_ones(tmp_path, sampled):
    path = save_engines(tmp_path / "x.rgp", engine(STARTS, sampled=sampled),
                        engine(STARTS, sampled=sampled, lost=[40_000]))
    report = sqttctl_json("report", path, code=3)
    assert timing(report) == [(start, 500, count) for start, count in zip(STARTS, [2, 1, 2, 2])]
    assert report["verdict"] == "lossy"
    [fault] = report["faults"]
    assert (fault["cause"], fault["engine"]) == ("lost-packets", 1)


def test_occupancy_and_idle_time_of_many_overlapping_waves(tmp_path):
    made_up, lifetimes = MadeUpCapture(), []
    for index in range(300):
        start, count = 100 + index * 100 + index // 50 * 5000, 1 + index * 7 % 20
        lifetimes.append(count * (150 + index % 3 * 100))
        made_up.dispatch(start, start + lifetimes[-1] // count, 0x1000, waves=count)
    report = sqttctl_json("report", made_up.save(tmp_path / "x.rgp"))
    assert [round(event["resident_waves"] * event["duration_ns"])
            for event in report["events"]] == lifetimes
    assert len(report["activity"]["idle"]) == 5
    activity = report["activity"]
    area = activity["resident_waves"] * activity["duration_ns"]
    assert area == pytest.approx(sum(lifetimes), 1e-3)


def test_waves_at_the_edges_and_preempted_ones(tmp_path):
    made_up = MadeUpCapture()
    made_up.tokens.append((50, 20, 0x15 | 9 << 15))
    made_up.dispatch(100, 200, 0x1000, waves=1)
    save, restore = (0x0c | 6 << 18 | 1 << 24 | count << 25 for count in (66, 68))
    made_up.tokens += [(190, 32, save), (300, 32, restore), (400, 20, 0x15)]
    made_up.dispatch(500, None, 0x1000, waves=2)
    made_up.barrier(600, 900)
    report = sqttctl_json("report", made_up.save(tmp_path / "x.rgp"))
    assert report["waves"] == 4
    assert [(event["duration_ns"], event["unfinished"]) for event in report["events"]] == [
        (300, False), (410, True)]
    assert report["activity"]["idle_ns"] == 50 + 100 + 100
    assert (report["engines"][0]["ends_without_start"],
            report["engines"][0]["starts_without_end"]) == (1, 2)


def test_engines_that_share_a_number_keep_their_own_clocks(tmp_path):
    path = save_engines(tmp_path / "x.rgp", engine(STARTS), engine(STARTS, late=24_000),
                        numbers=[0, 0])
    rows = csv.DictReader(io.StringIO(sqttctl("waves", path).stdout))
    assert [int(row["start_ns"]) for row in rows] == STARTS * 2


def test_an_engine_without_units_or_waves_has_no_slots(tmp_path):
    def slots(second):
        path = save_engines(tmp_path / "x.rgp", engine(STARTS), second)
        return sqttctl_json("report", path)["gpu"]["wave_slots"]

    assert slots(b"") == slots(encode([HEADER])) == WAVE_SLOTS
    assert slots(engine(STARTS)) == 2 * WAVE_SLOTS


def test_radeonsis_fused_off_engine(shared, tmp_path):
    path = unpacked(shared / "data/faults/report/radeonsi.rgp.xz", tmp_path)
    assert sqttctl_json("report", path)["gpu"]["wave_slots"] == 1920


def test_each_launch_has_its_own_workgroup_and_lds(tmp_path):
    made_up = MadeUpCapture()
    launches = [(0, 64), (20 * 1024, 64), (0, 32), (20 * 1024, 64)]
    for index, (lds, threads) in enumerate(launches):
        made_up.dispatch(100 + 200 * index, 200 + 200 * index, 0x1000, lds=lds, wave_size=threads)
    report = sqttctl_json("report", made_up.save(tmp_path / "x.rgp"))
    shaders = [report["shaders"][event["shaders"]["cs"]] for event in report["events"]]
    assert [(shader["lds_bytes"], shader["wave_size"]) for shader in shaders] == launches
    assert [shader["occupancy_limit"] for shader in shaders] == [1, 0.09375, 1, 0.09375]
    assert len(report["shaders"]) == 3


@pytest.mark.parametrize("stages, name", [(0, "vs"), (1 << 2, "ds"), (1 << 5, "gs"),
                                          (1 << 5 | 2 << 19, "ms"), (None, None)])
def test_the_registers_tell_what_runs_on_the_geometry_stage(tmp_path, stages, name):
    made_up = MadeUpCapture()
    made_up.draw(100, 200, 0x1000, 0x2000)
    if stages is not None:
        made_up.register(250, 0xa2d5, stages)
    made_up.draw(300, 400, 0x1000, 0x2000)
    shaders = sqttctl_json("report", made_up.save(tmp_path / "x.rgp"))["shaders"]
    assert [(shader["stage"], shader["api_stage"]) for shader in shaders] == [
        ("gs", name), ("ps", "ps")]


def test_a_sample_that_is_missing_or_no_number_is_not_zero(tmp_path):
    made_up = MadeUpCapture()
    for start in (100, 300, 500):
        made_up.dispatch(start, start + 200, 0x1000 * start)
    made_up.counter(b"Fetch size", BYTES, 100, [8, 8, 8, 8, math.nan, 8])
    made_up.counter(b"L2 cache hit", PERCENT, 100, [50, 50, 50, 50, math.nan, 50])
    events = sqttctl_json("report", made_up.save(tmp_path / "x.rgp"))["events"]
    assert [event["counters"]["fetch_bytes"] for event in events] == [16, None, None]
    assert [event["counters"]["l2_hit_rate"] for event in events[:2]] == [50, 50]


@pytest.mark.parametrize("full, events", [(True, 1), (False, 2)])
def test_a_full_buffer_ends_the_window(tmp_path, full, events):
    made_up = MadeUpCapture()
    made_up.dispatch(100, 200, 0x1000)
    made_up.dispatch(300, 400, 0x1000)
    window = {"start_ns": MONOTONIC_START_NS, "end_ns": MONOTONIC_START_NS + 250,
              "buffer_full": full}
    report = sqttctl_json("report", made_up.save(tmp_path / "x.rgp", window=window))
    assert (len(report["events"]), report["activity"]["busy_ns"]) == (events, 100 * events)


def test_gfx9s_privileged_register_is_no_dispatch(shared, tmp_path):
    def write(kind):
        return struct.pack("<HI", kind | 1 << 7, 0x0e400801)

    path = tmp_path / "x.att"
    path.write_bytes(struct.pack("<Q", 0x1f8011) + write(5) + write(15) + write(5)
                     + struct.pack("<IH", 0x13, 0x16))
    assert [event["waves"] for event in sqttctl_json("report", path)["events"]] == [1]
    real = sqttctl_json("report", shared / "data/faults/streams/phantom-dispatch.att", code=None)
    assert [event["waves"] for event in real["events"]] == [20]


def test_markers_and_their_launches(tmp_path):
    made_up = MadeUpCapture()
    made_up.register(5, 0xc343, 0x80000300)  # The trace begins inside a marker.
    made_up.marker(10, 8 << 7, 0, 0)  # A copy that launches nothing.
    made_up.marker(20, 0x6 | 1 << 27)
    made_up.draw(100, 200, 0x1000, 0x2000)
    made_up.tokens.append((150, 64, 0x71 | 1 << 18))  # A multi-draw.
    made_up.waves(150, 300, 1, stage=0)
    made_up.marker(310, 0x6 | 1 << 27)
    made_up.tokens.append((400, 64, 0x71 | 1 << 18))
    made_up.waves(400, 500, 1, stage=0)
    events = sqttctl_json("report", made_up.save(tmp_path / "x.rgp"))["events"]
    assert [(event["name"], event["waves"], event["duration_ns"], event["inferred"])
            for event in events] == [
        ("vkCmdCopyBuffer", 0, 0, False), ("vkCmdDraw", 6, 200, False), ("draw", 1, 100, True)]
    assert set(events[1]["shaders"]) == {"gs", "ps"}


def test_labels_past_the_deepest_do_not_unbalance_the_rest(tmp_path):
    made_up = MadeUpCapture()
    for _ in range(100):
        made_up.push(10, b"x")
    for _ in range(99):
        made_up.pop(20)
    made_up.dispatch(30, 40, 0x1000)
    report = sqttctl_json("report", made_up.save(tmp_path / "x.rgp"))
    assert len(report["labels"]) == 64
    assert report["events"][0]["label"] == 0


def test_gfx9_follows_its_time_resets(tmp_path):
    def reset(stamp):
        return struct.pack("<HQ", 0x2000, 1 | stamp << 16)

    path = tmp_path / "x.att"
    path.write_bytes(struct.pack("<Q", 0x1f8011) + reset(5000) + struct.pack("<HI", 0xa0, 0x13)
                     + reset(9002) + struct.pack("<H", 0x16))
    [wave] = csv.DictReader(io.StringIO(sqttctl("waves", path).stdout))
    assert (wave["start"], wave["end"]) == ("44", "4000")


RESULT = {
    "verdict": "truncated",
    "faults": [{"cause": "overflow", "where": "engine 0", "message": "Full.", "remedy": "Grow."}],
    "target": {"pid": 7, "name": "gäme"},
    "clocks": {"mode": "peak"},
    "disturbed": [{"start_ns": MONOTONIC_START_NS + 150, "end_ns": MONOTONIC_START_NS + 160}],
}


@pytest.fixture
def capture(tmp_path):
    made_up = MadeUpCapture()
    made_up.dispatch(100, 200, 0x1000)
    made_up.dispatch(300, 400, 0x1000)
    return made_up.save(tmp_path / "x.rgp", **RESULT)


@pytest.mark.parametrize("change", [
    lambda text: text.replace("\n", "\r\n"),
    lambda text: "\ufeff" + text,
    lambda text: "\n\n" + text.replace("\n", "\n\n\t") + "\n \n",
    lambda text: text.replace("truncated", "Truncated").replace("peak", "PEAK"),
], ids=["CRLF", "byte-order mark", "blank lines", "letter case"])
def test_a_result_reads_the_same_however_it_was_saved(capture, change):
    clean = sqttctl_json("report", capture, code=3)
    assert clean["verdict"] == "truncated" and clean["target"]["name"] == "gäme"
    assert [event["disturbed"] for event in clean["events"]] == [True, False]

    result = capture.with_suffix(".rgp.json")
    text = json.dumps(json.loads(result.read_text()), indent=1, ensure_ascii=False)
    result.write_bytes(change(text).encode())
    assert sqttctl_json("report", capture, code=3) == clean


@pytest.mark.parametrize("change, cause", [
    (lambda data: data[:40], "line 1"),
    (lambda data: data.decode().encode("utf-16"), "UTF-16"),
    (lambda data: data.replace(b'"verdict"', b'"Verdict"'), "lower case"),
    (lambda data: data.replace(b'"bytes": ', b'"bytes": 1'), "describes a file of"),
    (lambda data: data.replace(b'"schema": 1', b'"schema": 2'), "later release"),
])
def test_a_result_that_is_not_used_is_named(capture, change, cause):
    result = capture.with_suffix(".rgp.json")
    result.write_bytes(change(result.read_bytes()))
    report = sqttctl_json("report", capture)
    assert report["target"] is None
    assert [note for note in report["notes"] if "not used" in note and cause in note]


def test_names_are_borrowed_by_shader_id(shared, tmp_path):
    donor = shared / "data/captures/gfx1100/radv_cmp_chain/capture.rgp"
    data = bytearray(donor.read_bytes())
    offset = 56
    while data[offset] != 11:
        offset += struct.unpack_from("<i", data, offset + 8)[0]
    struct.pack_into("64s", data, offset + 32 + 24, b"compare chain")
    named = tmp_path / "named.rgp"
    named.write_bytes(data)

    def name(path):
        return sqttctl_json("report", "--names-from", named, path)["shaders"][0]["name"]

    assert name(donor) == "compare chain"
    assert name(shared / "data/captures/gfx1100/radv_data_deps/capture.rgp") is None


def test_a_converters_constant_chip_is_not_believed(shared):
    report = sqttctl_json("report", shared / "data/captures/gfx1200/wmma_run0/capture.rgp")
    assert (report["gpu"]["name"], report["gpu"]["generation"]) == (None, "GFX12")
    assert report["shaders"][0]["limiter"] is None
