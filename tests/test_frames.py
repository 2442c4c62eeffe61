# SPDX-License-Identifier: MIT
"""Frames and passes: of made-up programs, of the sample workload, and in real traces."""

import csv
import json
import random
from dataclasses import replace

import pytest
import radv
from games import Work, save_frames
from helpers import sqttctl, sqttctl_json
from made_up import MONOTONIC_START_NS, MadeUpCapture
from reports import assert_frames_as_logged, job_lines, words
from simulator import Simulator

pytestmark = pytest.mark.usefixtures("in_empty_directory")

STEAMVR = "data/jobs/steamvr-4.11.report.txt"
CP_VMID = 0xa0da
A, B, C = Work(1, 100000), Work(2, 50000), Work(3, 20000)


@pytest.fixture
def loop(tmp_path):
    return save_frames(tmp_path / "loop.rgp", [[B, C]] + [[A, B, C]] * 8 + [[A]], pause=130000)


def test_a_loops_iterations_are_its_frames(loop):
    report = sqttctl_json("report", loop)
    summary = report["frame_summary"]
    assert [frame["whole"] for frame in report["frames"]] == [False] + [True] * 8 + [False]
    assert [summary[key] for key in ("evidence", "median_ns", "median_gpu_ns", "bound")] == [
        "event_period", 300300, 170000, "cpu"]
    assert report["frames"][-1]["duration_ns"] is None
    assert "Frames 8 whole and 2 cut, by the period of its events" in words(loop)


def test_a_loop_that_never_rests_is_bound_by_the_gpu(tmp_path):
    path = save_frames(tmp_path / "x.rgp", [[A, B, C]] * 8, pause=1000)
    assert sqttctl_json("report", path)["frame_summary"]["bound"] == "gpu"


def test_work_that_does_not_repeat_has_no_frames(tmp_path):
    rng = random.Random(1)
    path = save_frames(tmp_path / "x.rgp", [[Work(rng.randrange(1, 20), rng.randrange(500, 90000))
                                             for _ in range(200)]])
    report = sqttctl_json("report", path)
    assert (report["frame_summary"], report["frames"]) == (None, [])
    assert "no frames" in sqttctl("report", "--frame", 0, path, code=1).stderr


def test_the_programs_marks_outrank_the_period(tmp_path):
    made_up = MadeUpCapture()
    for index in range(24):
        if index % 6 == 0:
            made_up.push(1000 * index, f"Frame {index // 6}".encode())
        made_up.dispatch(1000 * index, 1000 * index + 900, 0x10000 * (1 + index % 3))
        if index % 6 == 5:
            made_up.pop(1000 * index + 900)
    report = sqttctl_json("report", made_up.save(tmp_path / "x.rgp"))
    assert report["frame_summary"]["evidence"] == "labels"
    assert [frame["events"] for frame in report["frames"]] == [6] * 4


def test_a_pass_is_a_run_of_draws_on_one_target(tmp_path):
    made_up = MadeUpCapture()
    for index, target in enumerate([(1, 512, 512), None, (2, 512, 512), (3, 1920, 1080), None]):
        if target:
            made_up.render_to(1000 * index, *target)
        made_up.draw(1000 * index + 10, 1000 * index + 900, 0x10000, 0x20000 * (1 + index))
    passes = sqttctl_json("report", made_up.save(tmp_path / "x.rgp"))["passes"]
    assert [(each["width"], each["height"], each["events"]) for each in passes] == [
        (512, 512, 2), (512, 512, 1), (1920, 1080, 2)]


@pytest.mark.parametrize("odd, wait, kind", [
    ([A, replace(B, time=300000), C], 0, "pass"),
    ([A, replace(B, count=6), C], 0, "count"),
    ([A, Work(9, 300000), B, C], 0, "new shader"),
    ([A, B, C], 900000, "wait")])
def test_a_frame_that_stands_out_is_named_with_the_reason(tmp_path, odd, wait, kind):
    path = save_frames(tmp_path / "x.rgp", [[A, B, C]] * 7 + [odd] + [[A, B, C]] * 7, noise=0.01,
                       pause=lambda index: 50000 + wait * (index == 7))
    outlier, = sqttctl_json("report", path)["frame_summary"]["outliers"]
    assert outlier["frame"] == 7 and kind in [each["kind"] for each in outlier["differences"]]


def test_frames_are_a_window_for_every_reader(loop):
    assert {event["frame"] for event in sqttctl_json("report", "--frame", "2-3", loop)["events"]
            } == {2, 3}
    assert len(sqttctl("waves", "--frame", 2, loop).stdout.splitlines()) == 1 + 3
    for table in "frames", "passes":
        rows = csv.DictReader(sqttctl("export", "--frame", "2-3", "--format", "csv", "--table",
                                      table, "-o", "-", loop).stdout.splitlines())
        assert [(row["index"], row["events"]) for row in rows] == [("2", "3"), ("3", "3")]
    assert "9" in sqttctl("report", "--frame", 10, loop, code=1).stderr


def test_a_late_fence_moves_no_event_to_the_frame_before(tmp_path):
    made_up, jobs = MadeUpCapture(), []
    for frame in range(6):
        start = 1000 + 4000 * frame
        made_up.register(start, CP_VMID, 1)
        for index in range(4):
            made_up.dispatch(start + 1000 * index, start + 1000 * index + 900, 0x10000)
        start += MONOTONIC_START_NS
        jobs.append({"ring": 0, "process": 0, "submit_ns": start - 900, "run_ns": start - 800,
                     "start_ns": jobs[-1]["done_ns"] if jobs else start - 800,
                     "done_ns": start + 4000 + 1500 * (frame % 2), "presented": True})
    report = sqttctl_json("report", made_up.save(
        tmp_path / "x.rgp", target={"pid": 7, "name": "game"},
        jobs={"rings": [{"name": "gfx_0.0.0"}], "list": jobs,
              "processes": [{"pid": 7, "name": "game"}]}))
    assert report["frame_summary"]["evidence"] == "kernel_presents"
    assert [frame["events"] for frame in report["frames"]] == [4] * 6


def test_a_late_fence_of_another_process_takes_no_event_from_a_marked_frame(tmp_path):
    def job(process, submit, start, done):
        times = {"submit_ns": submit, "run_ns": start, "start_ns": start, "done_ns": done}
        return {"ring": 0, "process": process,
                **{key: MONOTONIC_START_NS + time for key, time in times.items()}}

    made_up = MadeUpCapture()
    for start in 3000, 4000, 5000:
        made_up.dispatch(start, start + 900, 0x10000)
    window = {"start_ns": MONOTONIC_START_NS, "end_ns": MONOTONIC_START_NS + 9000}
    report = sqttctl_json("report", made_up.save(
        tmp_path / "x.rgp", target={"pid": 7, "name": "game"}, window=window,
        marks={"frames": [{"start_ns": MONOTONIC_START_NS + time, "number": number}
                          for number, time in [(7, 500), (8, 8000)]]},
        jobs={"rings": [{"name": "gfx_0.0.0"}],
              "list": [job(1, 100, 200, 3800), job(0, 1000, 3800, 6500)],
              "processes": [{"pid": 7, "name": "game"}, {"pid": 8, "name": "other"}]}))
    assert [(frame["number"], frame["events"]) for frame in report["frames"]] == [(7, 3)]


@pytest.mark.parametrize("evidence, mark", [
    ("job_period", None),
    ("kernel_presents",
     "game-7 [000] 5.{submitted:09}: sys_ioctl(fd: 9, cmd: 40086203, arg: 7ffc10)"),
    ("kernel_presents",
     "game-7 [000] 5.{submitted:09}: sys_enter_ioctl: fd: 0x00000009, cmd: 0x40086203, arg: 0x10"),
    ("job_period", "game-7 [000] 5.{submitted:09}: sys_ioctl(fd: 9, cmd: c0186444, arg: 7ffc10)"),
    ("compositor",
     "kwin-8 [000] 5.{submitted:09}: drm_sched_job_add_dep: fence=2:{count} depends on "
     "fence=1:{count}"),
    ("flips",
     "<idle>-0 [000] 5.{done:09}: drm_vblank_event_delivered: file=0x1, crtc=0, seq={count}")])
def test_the_kernels_events_end_frames(tmp_path, evidence, mark):
    def job(process, pid, context, count, *times):
        lines = job_lines(process, pid, context, *times)
        return lines.replace(f"={context}:1", f"={context}:{count}")

    text = ""
    for count in range(1, 21):
        start = 10_000_000 * ((count + 1) // 2) + 100_000 * (1 - count % 2)
        done = start + 2_000_000 * (2 - count % 2)
        text += job("game", 7, 1, count, start, start + 1000, done)
        if count % 2 == 0 and mark:
            text += mark.format(submitted=start + 5000, done=done + 900_000, count=count) + "\n"
            text += job("kwin", 8, 2, count, start + 6000, done + 1000, done + 90_000)
    path = tmp_path / "trace"
    path.write_text("".join(sorted(text.splitlines(True), key=lambda line: line.split()[2])))
    report = sqttctl_json("report", path)
    summary = report["frame_summary"]
    assert (summary["evidence"], summary["median_ns"]) == (evidence, 10_000_000)
    assert [job["frame"] for job in report["jobs"]["list"] if job["pid"] == 7] == [
        index // 2 for index in range(20)]


def test_a_few_stalls_do_not_make_frames_of_a_bursts_parts(tmp_path):
    lines, start = [], 0
    for count in range(1, 6 * 80 + 1):
        context, ring = (1, "gfx_0.0.0") if count % 2 else (2, "comp_1.0.0")
        start += 8_000_000 if count % 6 == 1 or count % 150 == 4 else 80_000
        job = job_lines("game", 7, context, start, start + 1000, start + 70_000, ring)
        lines.append(job.replace(f"={context}:1", f"={context}:{count}"))
    (tmp_path / "trace").write_text("".join(lines))
    assert sqttctl_json("report", tmp_path / "trace")["frame_summary"]["median_ns"] == 8_400_000


def test_a_real_job_trace_has_the_frames_of_its_headset(shared):
    report = sqttctl_json("report", shared / STEAMVR)
    summary = report["frame_summary"]
    assert (summary["process"], summary["bound"]) == ("RenderThread", "display")
    assert 1e9 / summary["median_ns"] == pytest.approx(90, abs=1)
    assert len(report["jobs"]["vblanks"]) == 247


@pytest.mark.slow
@pytest.mark.parametrize("chip", ["vega10", "navi21", "navi31", "gfx1201"])
def test_the_sample_workload_has_the_frames_and_passes_that_it_logs(chip, tmp_path):
    log = tmp_path / "log"
    with Simulator("--chip", chip, "--workload", f"--vary 7 --log {log}") as sim:
        result = sim.sqttctl_json("capture", "--frames", 12, "--no-counters", "-o", "x.rgp")
    assert result["frames"] >= 12 and result["settings"]["frames"] == 12
    assert_frames_as_logged(sqttctl_json("report", "x.rgp"), log, 12)


@pytest.mark.slow
def test_an_attached_capture_compares_with_one_of_the_whole_gpu():
    with Simulator() as sim:
        sim.sqttctl("capture", "--frames", 10, "--no-counters", "-o", "old.rgp")
        sim.sqttctl("capture", "--all", "--frames", 10, "--no-counters", "-o", "new.rgp")
    result = sqttctl_json("diff", "old.rgp", "new.rgp")
    assert result["basis"] == "frames" and result["change"] == pytest.approx(0, abs=0.05)


@pytest.mark.slow
def test_frames_that_do_not_fit_the_buffer_are_missed_aloud():
    with Simulator() as sim:
        result = sim.sqttctl_json("capture", "--frames", 500, "--buffer-size", "1MiB",
                                  "--no-counters", "-o", "x.rgp", code=3)
    assert result["frames"] < 500
    assert "too-few-frames" in [fault["cause"] for fault in result["faults"]]


@pytest.mark.slow
@pytest.mark.parametrize("options", [("--frame", "3-5"), ("--frames", 3, "--delay", "1ms")])
@pytest.mark.parametrize("version", radv.VERSIONS)
def test_run_takes_several_frames(version, options):
    with Simulator("--workloads", 0) as sim:
        done = sim.sqttctl("run", *options, "--json", "-o", "x.rgp", "--", radv.app(), "--present",
                           "--frames", 200, env=radv.environment(version))
    files = [json.loads(line)["file"] for line in done.stdout.splitlines() if line != "ready"]
    summaries = [sqttctl_json("report", path)["frame_summary"] for path in set(files)]
    assert [(each["evidence"], each["whole"]) for each in summaries] == [("presents", 1)] * 3
