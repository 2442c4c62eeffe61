# SPDX-License-Identifier: MIT
"""`sqttctl report`, on captures whose figures are known and on real ones."""

import json
import os
import pty
import random
import re
import subprocess
import termios

import pytest

from helpers import sqttctl
from made_up import BYTES, MONOTONIC_START_NS, PERCENT, WAVE_SLOTS, MadeUpCapture
from reports import job_lines, pick, report, words
from simulator import Simulator

CULL, BLUR, VERTEX, PIXEL = 0x10000, 0x20000, 0x30000, 0x40000


def frame():
    made_up = MadeUpCapture()
    made_up.push(1000, b"frame")
    made_up.push(1000, b"cull")
    made_up.dispatch(1000, 2000, CULL, waves=4)
    made_up.pop(2000)
    made_up.barrier(2000, 2800)
    made_up.push(3000, b"Post")
    made_up.dispatch(3000, 5000, BLUR, waves=64, vgprs=96)
    made_up.dispatch(5000, 9000, BLUR, waves=64, vgprs=96)
    made_up.pop(9000)
    made_up.pop(9000)
    made_up.draw(9500, 11000, VERTEX, PIXEL, waves=7)
    made_up.counter(b"Fetch size", BYTES, 1000, [1024] * 11)
    made_up.counter(b"Write size", BYTES, 1000, [0] * 11)
    requests, hits = [0] + [100] * 10, [0, 90, 0] + [25] * 8
    made_up.counter(b"L2 cache hit", PERCENT, 1000, hits, [requests, hits])
    return made_up


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    return frame().save(tmp_path_factory.mktemp("report") / "frame.rgp")


def test_events(capture):
    found = report(capture)
    assert pick([found], "schema", "verdict", "waves") == [(1, "complete", 140)]
    assert pick(found["events"], "name", "waves", "start_ns", "duration_ns", "num_groups",
                "local_size", "shader_id") == [
        ("vkCmdDispatch", 4, 1000, 1000, [4, 1, 1], [64, 1, 1], None),
        ("vkCmdDispatch", 64, 3000, 2000, [64, 1, 1], [64, 1, 1], None),
        ("vkCmdDispatch", 64, 5000, 4000, [64, 1, 1], [64, 1, 1], None),
        ("vkCmdDraw", 8, 9500, 1500, None, None, None)]


def test_groups(capture):
    found = report(capture)
    assert pick(found["by_shader"], "name", "events", "cost_ns", "median_ns", "occupancy") == [
        ("cs @0x20000", 2, 6000, 3000, 64 / WAVE_SLOTS),
        ("ps @0x40000", 1, 1500, 1500, 8 / WAVE_SLOTS),
        ("cs @0x10000", 1, 1000, 1000, 4 / WAVE_SLOTS)]
    assert pick(found["by_label"], "name", "depth", "events", "cost_ns") == [
        ("frame", 0, 3, 7000), ("frame/Post", 1, 2, 6000), ("frame/cull", 1, 1, 1000),
        (None, 0, 1, 1500)]


def test_idle_time_and_barriers(capture):
    activity = report(capture)["activity"]
    assert pick([activity], "busy_ns", "idle_ns", "barrier_idle_ns") == [(8500, 1500, 800)]
    assert pick(activity["idle"], "start_ns", "duration_ns", "barrier_ns") == [
        (2000, 1000, 800), (9000, 500, 0)]
    assert activity["resident_waves"] == pytest.approx((4000 + 64 * 6000 + 8 * 1500) / 10000, 1e-3)


def test_more_gaps_than_are_listed_still_add_up(tmp_path):
    made_up = MadeUpCapture(repeats=6000)
    made_up.dispatch(10, 50, CULL, waves=1)
    made_up.barrier(50, 99)
    path = made_up.save(tmp_path / "x.rgp")
    assert pick([report(path)["activity"]], "all_idle_listed", "idle_ns", "barrier_idle_ns") == [
        (False, 5999 * 60, 5999 * 49)]
    assert report("--from=10ns", "--to=500.01us", path)["activity"]["idle_ns"] == 5000 * 60
    assert len(report(path)["activity"]["idle"]) == 4096


def test_counters_by_event(capture):
    found = report(capture)
    assert [pick([event["counters"]], "fetch_bytes", "l2_hit_rate")[0]
            for event in found["events"]] == [(1024, 90), (2048, 25), (4096, 25), (1536, 25)]
    counters = {counter["name"]: counter for counter in found["counters"]}
    assert pick([counters["fetch_bytes"]], "unit", "samples", "value") == [("bytes", 11, 11264)]
    lines = words("--by=counter", capture)
    assert "fetch_bytes 11 KiB bytes" in lines and "write_bytes 0 B bytes never moved" in lines
    assert "Memory read 11 KiB (977 MiB/s), wrote 0 B" in lines
    assert "Memory read 2 KiB (977 MiB/s), wrote 0 B" in words("--from=1us", "--to=3us", capture)


def test_the_overview(capture):
    lines = words(capture)
    assert "Work 1 draw, 3 dispatches, 1 barrier, 140 waves" in lines
    assert "Time busy 8.5 us (85.0%), idle 1.5 us, 800 ns of that in barriers" in lines
    assert "cs @0x20000 70.6% 6 us 2 3 us 50% 50% VGPRs 96 25% 3 KiB" in lines
    assert "- cs @0x20000: it is held to 8 of 16 waves a SIMD by its VGPRs." in lines
    assert "- No wave runs for 15% of the time, mostly in barriers." in lines


@pytest.mark.parametrize("wave_size, vgprs, lds, fit, limiter", [
    (32, 96, 0, 1536 // 96, "slots"),
    (64, 96, 0, 1536 // 2 // 96, "vgprs"),
    (32, 192, 0, 1536 // 192, "vgprs"),
    # A CU's 64 KiB hold four groups of one wave, for two SIMDs.
    (64, 8, 16384, 2, "lds"),
])
def test_the_occupancy_limit(tmp_path, wave_size, vgprs, lds, fit, limiter):
    made_up = MadeUpCapture()
    made_up.dispatch(100, 200, CULL, vgprs=vgprs, lds=lds, wave_size=wave_size)
    assert pick(report(made_up.save(tmp_path / "x.rgp"))["shaders"], "wave_size", "waves_per_simd",
                "max_waves_per_simd", "limiter") == [(wave_size, fit, 16, limiter)]


@pytest.mark.parametrize("seed", range(3))
def test_overlapping_events_share_each_moment_by_their_waves(tmp_path, seed):
    generator = random.Random(seed)
    made_up, events = MadeUpCapture(), []
    for index in range(600):
        start = 10 + index * 20
        events.append((start, start + generator.randint(1, 200), generator.randint(1, 8)))
        made_up.dispatch(*events[-1][:2], CULL, waves=events[-1][2])
    resident = [0] * 13000
    for start, end, waves in events:
        for now in range(start, end):
            resident[now] += waves

    found = report(made_up.save(tmp_path / "x.rgp"))
    assert [event["cost_ns"] for event in found["events"]] == pytest.approx(
        [sum(waves / count for count in resident[start:end]) for start, end, waves in events],
        abs=0.51)
    durations = sorted(end - start for start, end, _ in events)
    assert pick(found["by_shader"], "min_ns", "median_ns", "max_ns") == [
        (durations[0], (durations[299] + durations[300]) // 2, durations[-1])]
    assert found["by_shader"][0]["cost_ns"] == pytest.approx(sum(map(bool, resident)), abs=2)

    lines = words("--by=event", "--top=7", tmp_path / "x.rgp")
    listed = [int(line.split()[0][1:]) for line in lines if line.startswith("#")]
    costs = [event["cost_ns"] for event in found["events"]]
    assert [costs[index] for index in listed] == sorted(costs, reverse=True)[:7]


@pytest.mark.parametrize("options, indices", [
    (["--shader", "0x20000"], [1, 2]),
    (["--shader", "cs @0x20000"], [1, 2]),
    (["--shader", "@0x30000"], [3]),
    (["--label", "post"], [1, 2]),
    (["--label", "frame"], [0, 1, 2]),
    (["--label", "frame/cull"], [0]),
    (["--from", "3us", "--to", "5 us"], [1]),
    (["--from", "5us"], [2, 3]),
    (["--from", "2.5us", "--to", "6us"], [1, 2]),
    (["--label", "frame", "--to", "4us"], [0, 1]),
    (["--label", "cull", "--shader", "20000"], []),
])
def test_narrowing(capture, options, indices):
    found = report(*options, capture)
    assert [event["index"] for event in found["events"]] == indices
    assert found["waves"] == sum(event["waves"] for event in found["events"])
    assert sum(group["events"] for group in found["by_shader"]) == len(indices)
    assert any(line.startswith("Only ") for line in words(*options, capture))


def test_a_narrowed_share_is_still_of_the_whole(capture):
    assert report("--label=cull", capture)["by_shader"][0]["share"] == pytest.approx(1 / 8.5, 1e-4)


@pytest.mark.parametrize("options, code, message", [
    (["--shader", "sky"], 1, "no shader has 'sky'"),
    (["--label", "sky"], 1, "no label has 'sky'"),
    (["--from", "1s"], 1, "after the trace's end"),
    (["--gaps-of", "7"], 1, "no kernel job of pid 7"),
    (["--from", "5"], 2, "has no unit"),
    (["--from", "5cycles"], 2, "has a clock"),
    (["--to", "1us", "--from", "2us"], 2, "window is empty"),
    (["--by", "colour"], 2, "'colour' is not"),
    (["--top", "0"], 2, "at least 1"),
    (["--label", "a", "--label", "b"], 2, "only once"),
    (["--jason"], 2, "unknown option '--jason'"),
    (["other.rgp"], 2, "one file"),
])
def test_refusals(capture, options, code, message):
    done = sqttctl("report", *options, capture, code=code)
    assert message in done.stderr and not done.stdout


def test_disturbed_spans_are_left_out(tmp_path):
    path = frame().save(tmp_path / "x.rgp", disturbed=[
        {"start_ns": MONOTONIC_START_NS + 1500, "end_ns": MONOTONIC_START_NS + 2900,
         "cause": "submit"}])
    found = report(path)
    assert [event["disturbed"] for event in found["events"]] == [True, False, False, False]
    assert pick(found["by_shader"], "name", "share") == [("cs @0x20000", 0.8), ("ps @0x40000", 0.2)]
    assert pick([found["activity"]], "busy_ns", "idle_ns", "disturbed_ns") == [(8000, 600, 1400)]
    assert any(line.startswith("Left out 1.4 us and 1 event ") for line in words(path))
    assert len(report("--keep-disturbed", path)["by_shader"]) == 3


def test_waves_without_an_event_are_counted(tmp_path):
    made_up = MadeUpCapture()
    made_up.waves(100, 200, 3)
    made_up.dispatch(300, 400, CULL, waves=2)
    path = made_up.save(tmp_path / "x.rgp")
    assert pick([report(path)], "waves", "unmatched_waves") == [(5, 3)]
    assert "Work 1 dispatch, 5 waves, of which 3 match no event" in words(path)
    assert report(path)["activity"]["eventless_ns"] == 100
    assert "No event 100 ns in which only waves without an event ran is in no share" in words(path)


def test_a_trace_without_a_clock_gives_no_nanoseconds(tmp_path, shared):
    path = shared / "data/captures/gfx950/plus_run0/se0.sqtt"
    found = report(path, code=None)
    assert found["clock"]["basis"] == "cycles" and found["events"]
    assert all(event["start_ns"] is None and event["duration_ns"] is None
               and event["start_cycles"] > 0 for event in found["events"])
    assert "has no clock" in sqttctl("report", "--from=1us", path, code=2).stderr
    assert report("--to=1 cycles", path, code=None)["events"] == []


def on_a_terminal(*arguments, columns=120, **environment):
    leader, follower = pty.openpty()
    termios.tcsetwinsize(follower, (50, columns))
    with subprocess.Popen(["sqttctl", *arguments], stdout=follower, stdin=subprocess.DEVNULL,
                          env={**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment}):
        os.close(follower)
        output = b""
        with open(leader, "rb", buffering=0) as terminal, pytest.raises(OSError):
            while data := terminal.read(4096):
                output += data
    return output.decode()


def test_labels_stay_text(tmp_path):
    labels = [b"\x1b]0;title\x07\x1b[2J", b"a\nVerdict \"x\"\\", b"\xff\xfe%s%n",
              "影\u202e".encode()]
    made_up = MadeUpCapture(gpu=b"GPU\x1b[31m")
    for index, label in enumerate(labels):
        made_up.push(100 * index + 10, label)
        made_up.dispatch(100 * index + 10, 100 * index + 60, CULL)
        made_up.pop(100 * index + 60)
    path = made_up.save(tmp_path / "x.rgp")

    assert [label["name"] for label in report(path)["labels"]] == [
        "?]0;title??[2J", 'a?Verdict "x"\\', "??%s%n", "影???"]
    text = on_a_terminal("report", path, NO_COLOR="1", LC_ALL="C.UTF-8")
    assert "影" in text and not re.search("[\x00-\x09\x0b\x0c\x0e-\x1f\u202e]", text)


def test_colour_only_on_a_terminal(capture):
    assert "\x1b[" in on_a_terminal("report", capture)
    assert "\x1b" not in sqttctl("report", capture).stdout


def test_a_narrow_terminal_loses_columns_and_not_names(capture):
    lines = on_a_terminal("report", capture, columns=64, NO_COLOR="1").splitlines()
    start = lines.index("Costliest shaders")
    assert max(map(len, lines[start:])) <= 64
    assert lines[start + 2].startswith("cs @0x20000 ") and "MEDIAN" not in lines[start + 1]


def test_many_events_still_fit_one_screen(tmp_path):
    made_up = MadeUpCapture()
    for index in range(500):
        made_up.push(1000 * index + 10, b"pass %d" % (index % 50))
        made_up.dispatch(1000 * index + 10, 1000 * index + 100 + index, CULL * (1 + index % 40))
        made_up.pop(1000 * index + 900)
    path = made_up.save(tmp_path / "x.rgp")
    lines = sqttctl("report", path).stdout.splitlines()
    assert len(lines) <= 45 and max(map(len, lines)) <= 100
    assert sum(line.startswith("cs @") for line in words("--by=shader", path)) == 40
    assert sum(line.startswith("pass ") for line in words("--by=label", path)) == 50


@pytest.mark.slow
def test_real_captures_account_for_every_wave_and_repeat_exactly(shared):
    paths = sorted(shared.glob("data/captures/*/*/capture.rgp"))
    assert len(paths) > 20
    for path in paths:
        text = sqttctl("report", "--json", path, code=None).stdout
        found = json.loads(text)
        engines = json.loads(path.with_name("expected.json").read_text())["se"].values()
        waves = sum(len(engine.get("reference", {}).get("waves", engine["waves"]))
                    for engine in engines)
        assert found["waves"] == waves, path
        assert sum(event["waves"] for event in found["events"]) + found["unmatched_waves"] == waves
        assert sqttctl("report", "--json", path, code=None).stdout == text
        assert not re.search(r"\b(nan|inf|null)\b", sqttctl("report", path, code=None).stdout)


def test_a_real_radv_capture(shared):
    path = shared / "data/captures/gfx1100/radv_exp_chain/capture.rgp"
    found = report(path)
    event, = found["events"]
    assert pick([event], "name", "num_groups") == [("vkCmdDispatch", [256, 1, 1])]
    assert {("l2_hit_rate", "percent"), ("fetch_bytes", "bytes")} <= set(
        pick(found["counters"], "name", "unit"))
    title = found["by_shader"][0]["name"]
    for name in (event["shader_id"], title, title.split()[1].upper()):
        assert report("--shader", name, path)["events"] == [event]


def test_gfx8_gives_the_containers_description(shared):
    path = shared / "data/radv/25.0.7/polaris10/capture.rgp"
    found = report(path, code=None)
    assert (found["gpu"]["generation"], found["waves"], found["events"]) == ("GFX8", None, [])
    text = sqttctl("report", path, code=None).stdout
    assert "POLARIS10" in text and re.search("Note .*GFX8", text)


def test_gaps_between_jobs_name_their_cause(tmp_path):
    path = tmp_path / "jobs.rgp"
    path.write_text(job_lines("game", 100, 1, 0, 0, 9000)
                    + job_lines("game", 100, 2, 13000, 13000, 14000)
                    + job_lines("game", 100, 3, 14000, 17000, 18000)
                    + job_lines("kwin", 200, 4, 17500, 18000, 20000)
                    + job_lines("game", 100, 5, 17600, 20000, 21000))
    assert pick(report(path)["gaps"], "start_ns", "duration_ns", "cause", "other") == [
        (9000, 4000, "nothing submitted", None), (14000, 3000, "waiting", None),
        (18000, 2000, "another process", "kwin")]
    assert "18.00 us 2 us gfx_0.0.0 another process (kwin)" in words(path)
    assert report("--gaps-of=200", path)["gaps"] == []
    assert report("--from=13us", "--to=17us", path)["jobs"]["jobs"] == 2


@pytest.mark.slow
def test_a_capture_of_ours_has_its_targets_gaps(tmp_path):
    path = tmp_path / "x.rgp"
    with Simulator() as simulator:
        simulator.sqttctl("capture", "--duration=300ms", "-o", path)
    result, found = json.loads((tmp_path / "x.rgp.json").read_text()), report(path)
    assert (found["waves"], found["target"]) == (result["waves"], result["target"])
    assert found["gaps"] and {gap["pid"] for gap in found["gaps"]} == {result["target"]["pid"]}
    assert any(line.startswith("Longest gaps in the jobs of ") for line in words(path))


def test_real_job_traces(shared):
    folder = shared / "data/jobs"
    for name, expected in json.loads((folder / "expected.json").read_text())["traces"].items():
        jobs = report(folder / name)["jobs"]
        assert pick([jobs], "jobs", "paired", "unmatched") == pick([expected], "jobs", "paired",
                                                                   "unmatched")
        assert {ring["name"]: ring["busy_ns"] for ring in jobs["rings"]} == {
            name: ring["busy_ns"] for name, ring in expected["rings"].items()}
        assert len(jobs["list"]) == expected["jobs"]
    assert "Jobs 783: 641 paired, 142 unmatched" in words(folder / "steamvr-4.11.report.txt")
