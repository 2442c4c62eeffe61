# SPDX-License-Identifier: MIT
"""--from and --to: adjoining windows add up, no share exceeds 100%, and the views agree."""

import random
import re
from collections import Counter

import pytest

from made_up import BYTES, MONOTONIC_START_NS, WAVE_SLOTS, MadeUpCapture, random_capture
from reports import csv_rows, job_lines, line_of, page_data, page_events, pick, report, words

STEAMVR = "data/jobs/steamvr-4.11.report.txt"


def tiles(seed, start, end, count=4):
    """Options for windows that together cover everything, and are cut between two moments."""
    cuts = sorted(random.Random(seed).sample(range(start + 1, end), count - 1))
    return [[f"--from={start}ns"] + ([f"--to={end}ns"] if end else [])
            for start, end in zip([0, *cuts], [*cuts, None])]


def totals(found):
    """Every figure of a report that is an amount."""
    sums = Counter(waves=found["waves"] or 0)
    activity = found["activity"] or {}
    for key in ("duration", "busy", "idle", "barrier_idle", "disturbed", "unknown", "trace_stall",
                "eventless"):
        sums[key] = activity.get(f"{key}_ns") or 0
    for counter in found["counters"]:
        if counter["unit"] == "bytes":
            sums[counter["name"]] += counter["value"] or 0
    for row in found["by_shader"] + found["by_label"]:
        for key in ("cost_ns", "total_ns", "busy_ns", "span_ns", "waves"):
            sums[row["name"], key] += row.get(key) or 0
        sums[row["name"], "bytes"] += row["counters"].get("fetch_bytes") or 0
    for event in found["events"]:
        sums[event["index"], "cost"] += event["cost_ns"]
        sums[event["index"], "time"] += event["in_window_ns"]
    for row in found["jobs"] and [found["jobs"], *found["jobs"]["rings"],
                                  *found["jobs"]["processes"]] or []:
        for key in ("busy_ns", "waited_ns", "unknown_ns"):
            sums[row.get("name"), row.get("pid"), key] += row.get(key) or 0
    for gap in found["gaps"] or []:
        for key in ("duration_ns", "nothing_submitted_ns", "waiting_ns", "another_process_ns"):
            sums["gaps", key] += gap[key]
    return sums


def shares(tree):
    if isinstance(tree, dict):
        yield from (tree[key] for key in ("share", "occupancy") if tree.get(key) is not None)
        tree = list(tree.values())
    if isinstance(tree, list):
        for item in tree:
            yield from shares(item)


def assert_tiles_add_up(path, windows, code=0):
    whole, parts = totals(report(path, code=code)), Counter()
    for window in windows:
        found = report(*window, path, code=code)
        parts.update(totals(found))
        assert all(0 <= share <= 1 for share in shares(found))
        text = "\n".join(words(*window, path, code=code))
        assert all(float(percent) <= 100 for percent in re.findall(r"([\d.]+)%", text))
    assert any(whole.values())
    assert dict(parts) == pytest.approx(dict(whole), abs=len(windows) / 2 + 1)


@pytest.mark.parametrize("seed", range(6))
def test_windows_that_tile_a_capture_add_up_to_it(tmp_path, seed):
    made_up, result = random_capture(seed), {}
    if seed % 3 == 1:
        result["disturbed"] = [{"start_ns": MONOTONIC_START_NS + 1000,
                                "end_ns": MONOTONIC_START_NS + 2500, "cause": "submit"}]
    if seed % 3 == 2:
        made_up.lose_packets(5000)
    assert_tiles_add_up(made_up.save(tmp_path / "x.rgp", **result), tiles(seed, 0, 9000),
                        code=3 if seed % 3 == 2 else 0)


@pytest.mark.parametrize("seed", range(4))
def test_windows_that_tile_a_job_trace_add_up_to_it(tmp_path, seed):
    generator, text, free = random.Random(seed), "", {"gfx_0.0.0": 0, "comp_1.0.0": 0}
    for context in range(1, 60):
        ring, (name, pid) = generator.choice(list(free)), generator.choice([("a", 10), ("b", 20)])
        queued = max(0, free[ring] + generator.randint(-3000, 1500))
        run = max(queued, free[ring]) + generator.randint(1, 300)
        free[ring] = run + generator.randint(1, 4000)
        text += job_lines(name, pid, context, queued, run, free[ring], ring)
    (tmp_path / "jobs").write_text(text)
    assert_tiles_add_up(tmp_path / "jobs", tiles(seed, 0, min(free.values()) - 2000, 6))


@pytest.mark.parametrize("name", [STEAMVR, "data/captures/gfx1100/radv_exp_chain/capture.rgp",
                                  "data/captures/gfx1100/gemm_run0/capture.rgp"])
def test_windows_that_tile_a_real_trace_add_up_to_it(shared, name):
    found = report(shared / name)
    span = found["activity"] or found["jobs"]
    assert_tiles_add_up(shared / name,
                        tiles(0, span["start_ns"], span["start_ns"] + span["duration_ns"]))


def test_real_jobs_count_their_part_of_a_window(shared):
    def busy(*window):
        return float(line_of(words(*window, shared / STEAMVR), "gfx ").split()[1].rstrip("%"))

    assert 0 < busy("--from=2966ms", "--to=2968ms") <= 100
    window = ("--from=2968ms", "--to=2971ms")
    assert busy(*window) == 100
    assert "Only from 2.968 s, until 2.971 s" in words(*window, shared / STEAMVR)
    running, = [job for job in report(*window, shared / STEAMVR)["jobs"]["list"]
                if job["start_ns"] < 2971 * 10**6]
    assert running["cut"] and running["done_ns"] - running["start_ns"] > 3 * 10**6


def test_a_process_on_two_rings_is_busy_once(tmp_path):
    (tmp_path / "jobs").write_text(job_lines("game", 100, 1, 0, 0, 8000)
                                   + job_lines("game", 100, 2, 0, 0, 10000, "comp_1.0.0"))
    assert pick(report(tmp_path / "jobs")["jobs"]["processes"], "busy_ns", "share") == [(10000, 1)]


def test_an_event_that_fills_the_window(tmp_path):
    made_up = MadeUpCapture()
    made_up.dispatch(1000, 9000, 0x10000, waves=2)
    made_up.waves(1000, 3000, 62)
    made_up.waves(5000, 9000, 4)
    made_up.counter(b"Fetch size", BYTES, 1000, [1000] * 10)
    path, window = made_up.save(tmp_path / "x.rgp"), ("--from=4us", "--to=6us")
    found = report(*window, path)
    assert pick(found["events"], "start_ns", "duration_ns", "cut", "in_window_ns", "cost_ns",
                "share", "waves", "resident_waves") == [(1000, 8000, True, 2000, 2000, 1, 68, 4)]
    assert found["events"][0]["counters"]["fetch_bytes"] == 2000
    assert (found["waves"], found["activity"]["occupancy"]) == (4, 4 / WAVE_SLOTS)
    assert pick(found["by_shader"], "cost_ns", "median_ns", "waves") == [(2000, 8000, 4)]
    lines = words(*window, path)
    assert "Work 1 dispatch, 1 of them cut by the window, 4 waves that begin in it" in lines
    assert re.search(r" 1\.000 us 8 us 2 us .* cut$", line_of(lines, "#0"))


def test_a_narrow_window_is_printed_with_its_digits(tmp_path):
    made_up = MadeUpCapture()
    made_up.dispatch(1_234_567_010, 1_234_567_050, 0x10000)
    lines = words("--from=1234.567ms", "--to=1234.56704ms", made_up.save(tmp_path / "x.rgp"))
    assert "Only from 1.234567 s, until 1.23456704 s" in lines
    assert " 1234.567010 ms " in line_of(lines, "#0")


def test_every_view_keeps_to_the_window_that_a_full_buffer_ended(tmp_path):
    made_up = MadeUpCapture()
    for start in (1000, 3000, 5000):
        made_up.dispatch(start, start + 1500, 0x10000)
    made_up.counter(b"Fetch size", BYTES, 1000, [100] * 7)
    path = made_up.save(tmp_path / "x.rgp", window={
        "start_ns": MONOTONIC_START_NS, "end_ns": MONOTONIC_START_NS + 4000, "buffer_full": True})
    found = report(path)
    assert found["window"] == {"start_ns": 0, "duration_ns": 4000, "buffer_full": True}
    assert pick(found["events"], "cut", "cost_ns") == [(False, 1500), (True, 1000)]
    assert (found["waves"], found["counters"][0]["value"]) == (8, 400)
    assert "4 us long (until a buffer filled)" in line_of(words(path), "Trace")
    assert (len(csv_rows(path)), len(csv_rows("--table=waves", path))) == (2, 8)
    assert pick([page_data(path)], "end", "events", "waves") == [(4000, 2, 8)]


def from_text(cell):
    number, unit = re.fullmatch(r"([\d.,]+) ?(\S*)", cell).groups()
    return float(number.replace(",", "")) * {"": 1, "ns": 1, "us": 1e3, "%": 0.01, "B": 1,
                                             "KiB": 1024}[unit]


@pytest.mark.parametrize("seed", range(4))
def test_the_views_agree(tmp_path, seed):
    path = random_capture(seed).save(tmp_path / "x.rgp")
    arguments = [*(tiles(seed, 0, 9000, 3)[1] if seed else []), path]
    found, page = report(*arguments), page_data(*arguments)
    events = found["events"]
    assert events and found["waves"] == page["waves"] == len(csv_rows("--table=waves", *arguments))

    keys = ("index", "start_ns", "duration_ns", "cost_ns", "in_window_ns", "stalled_ns", "waves",
            "occupancy", "cut")
    assert [[float(row[key]) for key in (*keys, "fetch_bytes")] for row in csv_rows(*arguments)] \
        == [[event[key] for key in keys] + [event["counters"]["fetch_bytes"]] for event in events]

    bars = page_events(page)
    assert len(bars) == len(events) == page["events"]
    lines = words("--by=event", *arguments)
    for event in events:
        assert pick([bars[event["index"]]], "start", "duration", "cost", "waves", "occupancy")[0] \
            == pytest.approx(pick([event], "start_ns", "duration_ns", "cost_ns", "waves",
                                  "occupancy")[0], rel=1e-4, abs=2e-6)
        cells = re.findall(r"[\d.]+ [un]s", line_of(lines, f"#{event['index']} "))
        assert list(map(from_text, cells[:2])) == pytest.approx(
            [event["start_ns"], event["duration_ns"]], rel=5e-3, abs=5)

    assert pick(page["groups"], "name", "events", "cost", "share", "median", "occupancy") == \
        pick(found["by_shader"], "name", "events", "cost_ns", "share", "median_ns", "occupancy")
    lines = words("--by=shader", *arguments)
    for group in found["by_shader"]:
        cells = re.findall(r"[\d.]+(?:%| [un]s| B| KiB|)",
                           line_of(lines, group["name"]).removeprefix(group["name"]))
        shown = list(map(from_text, cells))
        assert shown[:5] + shown[-1:] == pytest.approx(pick(
            [group], "share", "cost_ns", "events", "median_ns", "occupancy", "bytes_per_event")[0],
            rel=6e-3, abs=0.006)
