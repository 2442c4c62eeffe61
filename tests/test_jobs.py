# SPDX-License-Identifier: MIT
"""Kernel jobs from text and from tracefs's binary pages."""

import json
import random
import re
import shutil
import struct
from collections import Counter

import pytest

from helpers import causes, run, sqttctl, sqttctl_json

STEAMVR = "steamvr-4.11.report.txt"
TRACES = [STEAMVR, "desktop-6.x.perf-script.txt", "one-job-6.17.rendered.txt"]
FIELDS = "sched_job=5, timeline=gfx_0.0.0, context=9, seqno=1, ring_name=gfx_0.0.0, num_ibs=1"
SUBMIT = f"game-10 [000] 1.000001: amdgpu_cs_ioctl: {FIELDS}\n"
RUN = f"kworker/u8:1-20 [001] 1.000002: amdgpu_sched_run_job: {FIELDS}\n"
DONE = "<idle>-0 [002] 1.000005: dma_fence_signaled: driver=x timeline=y context=9 seqno=1\n"


def parse(text):
    return json.loads(run("dump_jobs", input=text).stdout)["jobs"]


def paired(jobs):
    return [job for job in jobs if "start_ns" in job]


def busy(jobs):
    return sum(job["done_ns"] - job["start_ns"] for job in paired(jobs))


def assert_expected(trace, expected):
    jobs = trace["list"]
    assert (len(jobs), len(paired(jobs))) == (expected["jobs"], expected["paired"])
    assert trace["strays"] == []

    rings = {}
    for index, ring in enumerate(trace["rings"]):
        own = [job for job in jobs if job["ring"] == index]
        rings[ring["name"]] = {
            "jobs": len(own), "paired": len(paired(own)), "unmatched": len(own) - len(paired(own)),
            "seen": Counter("+".join(step for step in ("submit", "run", "done")
                                     if f"{step}_ns" in job) for job in own),
            "waited_behind_previous": sum(job["start_ns"] > job["run_ns"] for job in paired(own)),
            "run_to_done_ns": sum(job["done_ns"] - job["run_ns"] for job in paired(own)),
            "busy_ns": busy(own)}
    assert rings == expected["rings"]

    for tid, figures in expected["by_submitter"].items():
        own = [job for job in jobs if str(job.get("tid", "unknown")) == tid]
        assert (len(own), len(paired(own)), busy(own)) == \
            (figures["jobs"], figures["paired"], figures["busy_ns"])

    by_end = sorted(paired(jobs), key=lambda job: job["done_ns"])
    for job, wanted in (by_end[0], expected["first_paired"]), (by_end[-1], expected["last_paired"]):
        assert (job["context"], job["seqno"], job["tid"], trace["rings"][job["ring"]]["name"]) == \
            (wanted["context"], wanted["seqno"], wanted["pid"], wanted["ring"])
        assert all(job[f"{key}_ns"] == wanted[key] for key in ("submit", "run", "start", "done"))


@pytest.fixture(scope="module")
def expected(shared):
    return json.loads((shared / "data/jobs/expected.json").read_text())["traces"]


@pytest.mark.parametrize("name", TRACES)
def test_real_traces_in_any_order(name, shared, expected):
    lines = (shared / "data/jobs" / name).read_text().splitlines(keepends=True)
    trace = parse("".join(lines))
    assert_expected(trace, expected[name])
    first = expected[name]["first_paired"]
    assert {"pid": first["pid"], "name": first["comm"]} in trace["processes"]
    for seed in range(3):
        random.Random(seed).shuffle(lines)
        assert parse("".join(lines)) == trace


def test_text_as_editors_save_it():
    text = SUBMIT + RUN + DONE
    assert parse("\ufeff" + text.replace("\n", "\r\n\r\n")) == parse(text) == parse(text.rstrip())


@pytest.mark.parametrize("head, name, pid", [
    ("   my game-1 x-10    [000] d.h1.  1.000001: ", "my game-1 x", 10),
    ("  Render:0-10      (      7) [000] ..... 1.000001: ", "Render:0", 7),
    ("  Render:0-10      (-------) [000] ..... 1.000001: ", "Render:0", 10),
    ("  game-10      3d.h1. 1.000001: ", "game", 10),
    ("  a [1] 2.5: b-10 [000] 1.000001000: ", "a [1] 2.5: b", 10),
    ("   Web Content 2    10 [003]  1.000001: amdgpu:", "Web Content 2", 10),
    ("   game.exe     7/10    [003]  1.000001:          1 amdgpu:", "game.exe", 7),
    ("   game.exe    10  1.000001: amdgpu:", "game.exe", 10),
    ("\x1b[2Jgame-10 [000] 1.000001: ", "?[2Jgame", 10),
])
def test_columns(head, name, pid):
    trace = parse(f"# tracer: nop\n#\n{head}amdgpu_cs_ioctl: {FIELDS}\n{RUN}{DONE}")
    assert trace["processes"] == [{"pid": pid, "name": name}]
    assert (trace["list"][0]["tid"], trace["list"][0]["submit_ns"]) == (10, 1000001000)


def test_two_of_a_kind_and_leftovers_become_points():
    trace = parse(SUBMIT + RUN + RUN.replace("1.000002", "1.000003") + DONE
                  + DONE.replace("seqno=1", "seqno=0") + DONE.replace("context=9", "context=8"))
    assert len(trace["list"]) == 1 and not paired(trace["list"])
    assert [(stray["step"], stray["seqno"]) for stray in trace["strays"]] == \
        [("run", 1), ("done", 0)]


def test_tracepoints_of_one_step_are_one_job():
    fields = "dev=0000:04:00.0, fence=4294967305:1, ring=gfx_0.0.0, job count:0, client_id:"
    text = (SUBMIT + RUN + DONE + f"game-10 [000] 1.000001: drm_sched_job_queue: {fields}3\n"
            f"w-20 [001] 1.000002: drm_sched_job_run: {fields}3\n"
            "w-20 [001] 1.000004: drm_sched_job_done: fence=4294967305:1 signaled\n")
    trace = parse(text)
    assert trace["rings"] == [{"name": "gfx_0.0.0", "device": "0000:04:00.0"}]
    assert (len(trace["list"]), busy(trace["list"]), trace["strays"]) == (1, 2000, [])
    assert parse(text.replace("client_id:3", f"client_id:{2**64 - 2}"))["processes"] == []


def test_old_scheduler_events_reuse_addresses():
    def job(number, at):
        fields = f"entity=ffff1, id={number}, fence=0xffff88aa, ring=gfx_0.0.0, job count:0"
        return (f"game-10 [000] {at}.000001: drm_sched_job: {fields}\n"
                f"w-20 [001] {at}.000002: drm_run_job: {fields}\n"
                f"w-20 [001] {at}.000005: drm_sched_process_job: fence=0xffff88aa signaled\n")

    for text in job(6, 2) + job(5, 1), job(6, 2) + job(5, 1) + SUBMIT + RUN + DONE:
        trace = parse(text)
        assert (len(trace["list"]), busy(trace["list"]), trace["strays"]) == (2, 6000, [])


def test_lost_events_are_counted():
    trace = parse(f"CPU:1 [LOST 12 EVENTS]\n{SUBMIT}CPU:2 [30 EVENTS DROPPED]\n{RUN}{DONE[:-12]}")
    assert trace["lost_events"] == 43


def job_text(seqno, run_ms, done_ms, context=9):
    """A job that is submitted and run on CPU 0, and ends on CPU 2."""
    return [line.replace("seqno=1", f"seqno={seqno}").replace("[001]", "[000]")
            .replace("job=5", f"job={seqno}").replace("context=9", f"context={context}")
            .replace(line.split()[2], f"{1 + ms / 1000:.6f}:")
            for line, ms in [(SUBMIT, run_ms), (RUN, run_ms), (DONE, done_ms)]]


@pytest.mark.parametrize("mark", ["CPU:2 [LOST 9 EVENTS]", "CPU:2 [9 EVENTS DROPPED]",
                                  "  swapper 0 [002]  1.04: PERF_RECORD_LOST lost 9"])
def test_a_loss_is_unknown_from_the_last_event_of_its_cpu(mark):
    before = job_text(1, 0, 5) + job_text(2, 10, 12)[:2] + job_text(3, 20, 22)[:2]
    trace = parse("".join(before) + f"{mark}\n" + "".join(job_text(4, 40, 45)))
    assert trace["unknown"] == [{"start_ns": 1_005_000_000, "end_ns": 1_040_000_000}]


def test_jobs_that_lost_one_end_widen_the_unknown_span():
    other = "x-1 [001] 1.0{}000: sched_switch: a\n"
    lines = ([other.format("00")] + job_text(1, 0, 5) + job_text(2, 10, 25)[:2]
             + [other.format(20), "CPU:1 [LOST EVENTS]\n", other.format(30)]
             + job_text(3, 26, 35)[2:] + job_text(4, 40, 45))
    assert parse("".join(lines))["unknown"] == [{"start_ns": 1_010_000_000,
                                                 "end_ns": 1_035_000_000}]


def report(text, code):
    return sqttctl_json("report", "-", input=text, code=code)


@pytest.mark.parametrize("mark", ["CPU:1 [LOST 900 EVENTS]\n", "CPU:1 [900 EVENTS DROPPED]\n"])
def test_a_hole_is_lossy_and_no_gap(shared, mark):
    lines = (shared / "data/jobs" / STEAMVR).read_text().splitlines(keepends=True)
    whole = report("".join(lines), 0)
    holed = report("".join(lines[:1999] + [mark] + lines[2900:]), 3)
    assert (holed["verdict"], causes(holed)) == ("lossy", {"lost-events"})
    assert re.search(r"900 kernel events .* For 6[34]\d ms", holed["faults"][0]["message"])
    assert holed["gaps"][0]["duration_ns"] <= whole["gaps"][0]["duration_ns"]


def test_a_cpu_that_falls_silent_is_a_loss(shared):
    lines = (shared / "data/jobs" / STEAMVR).read_text().splitlines(keepends=True)
    text = "".join(lines[:2000] + [line for line in lines[2000:] if "[001]" not in line])
    assert causes(report(text, 3)) == {"lost-events"}


@pytest.mark.parametrize("event, code", [("dma_fence_signaled", 3), ("amdgpu_sched_run_job", 3),
                                         ("amdgpu_cs_ioctl", 0)])
def test_an_event_that_was_not_recorded_is_named(shared, event, code):
    lines = (shared / "data/jobs" / STEAMVR).read_text().splitlines(keepends=True)
    text = "".join(line for line in lines if event not in line)
    assert f"The recording lacks {event}" in sqttctl("report", "-", input=text, code=code).stdout


def test_the_missing_event_is_of_the_family_that_was_recorded():
    text = "w-20 [001] 1.000002: drm_sched_job_run: dev=0000:04:00.0, fence=5:1, ring=gfx_0.0.0\n"
    assert [fault["where"] for fault in report(text, 3)["faults"]] == ["drm_sched_job_done"]


def test_rings_of_two_gpus_are_told_apart_by_their_numbers():
    def two_gpus(first):
        return "".join(line for n in range(4) for line in job_text(1 + n, 10 * n, 10 * n + 8)
                       + job_text(first + n, 10 * n + 1, 10 * n + 4, context=20))

    trace = parse(two_gpus(500))
    assert {ring["name"]: busy(job for job in trace["list"] if job["ring"] == index)
            for index, ring in enumerate(trace["rings"])} == \
        {"gfx_0.0.0": 32_000_000, "gfx_0.0.0 #2": 12_000_000}
    assert causes(report(two_gpus(2), 3)) == {"mixed-devices"}
    assert len(parse("".join(job_text(1, 0, 5) + job_text(500, 10, 15)))["rings"]) == 1


def test_the_text_of_ts_diff(shared):
    text = (shared / "data/faults/verdict/ts-diff.txt").read_text()
    assert parse(text) == parse(re.sub(r"\(\+\d+\)", "", text))
    assert len(parse(text)["list"]) >= text.count("amdgpu_cs_ioctl") > 10
    assert "No job has both its run and its end" in report(text, 0)["notes"][0]


def test_trace_dat_gives_the_jobs_of_its_text(shared, expected):
    dat = shared / "data/jobs/steamvr-4.11.dat"
    with dat.open("rb") as file:
        assert_expected(json.loads(run("dump_jobs", stdin=file).stdout)["jobs"], expected[STEAMVR])
    found, wanted = ([(process["pid"], process["name"], process["busy_ns"])
                      for process in sqttctl_json("report", path)["jobs"]["processes"]]
                     for path in (dat, shared / "data/jobs" / STEAMVR))
    assert found == wanted


@pytest.mark.parametrize("after_a_pause", [False, True])
def test_a_loss_in_trace_dat(shared, steamvr_tree, tmp_path, after_a_pause):
    data = bytearray((shared / "data/jobs/steamvr-4.11.dat").read_bytes())
    pages = (steamvr_tree / "template/per_cpu/cpu1/trace_pipe_raw").read_bytes()
    offset = data.index(pages[-20 * 4096:][:4096])
    first, size = struct.unpack_from("<QI", data, offset)
    events = data[offset + 16:offset + 16 + size]
    if after_a_pause:
        events = TIME_EXTEND + events[:4 + 4 * (events[0] & 31)]
    data[offset:offset + 4096] = \
        (struct.pack("<QQ", first, len(events) | 1 << 31) + events).ljust(4096, b"\0")
    (tmp_path / "trace.dat").write_bytes(data)
    assert causes(sqttctl_json("report", tmp_path / "trace.dat", code=3)) == {"lost-events"}


@pytest.mark.slow
def test_a_cut_or_damaged_trace_dat_gets_a_message(shared, tmp_path):
    data, path = (shared / "data/jobs/steamvr-4.11.dat").read_bytes(), tmp_path / "trace.dat"
    generator = random.Random(1)
    for size in [12, len(data) - 4096, len(data) - 1] + generator.sample(range(len(data)), 5):
        path.write_bytes(data[:size])
        assert "cut short or damaged" in sqttctl("report", path, code=1).stderr, size
    for _ in range(15):
        damaged = bytearray(data)
        for _ in range(200):
            damaged[generator.randrange(10, len(data))] = generator.choice([0, 0x7f, 0xff])
        path.write_bytes(damaged)
        assert sqttctl("report", path, code=None).returncode in (0, 1, 3)


@pytest.mark.parametrize("text, message", [
    ("Dear diary\n", "not recognised"),
    ("sh-1 [000] 1.000001: sched_switch: a ==> b\n", "record the events amdgpu:amdgpu_cs_ioctl"),
    (SUBMIT + RUN.replace("context", "c") + DONE, "line 2: this amdgpu_sched_run_job event lacks"),
])
def test_refusals(text, message):
    assert message in run("dump_jobs", input=text, code=1).stderr


def make_template(root):
    """Adds what the kernel puts in a new instance, and moves the pages there."""
    (root / "instances").mkdir()
    shutil.copytree(root / "events", root / "template/events")
    (root / "per_cpu").rename(root / "template/per_cpu")
    for name in "tracing_on", "trace_clock", "buffer_size_kb":
        (root / "template" / name).touch()
    for event in root.glob("template/events/*/*/"):
        (event / "enable").touch()
    return root


@pytest.fixture
def steamvr_tree(shared, tmp_path):
    run("tar", "-xf", shared / "data/jobs/steamvr-4.11.tracefs.tar.xz", "-C", tmp_path)
    return make_template(tmp_path / "steamvr-4.11.tracefs")


def record(build, root, code=0):
    done = run(build / "tests/daemon/record_jobs", root, code=code)
    assert not list(root.glob("instances/*"))
    return done.stderr if code else json.loads(done.stdout)["jobs"]


def test_binary_pages(build, steamvr_tree, expected):
    trace = record(build, steamvr_tree)
    assert_expected(trace, expected[STEAMVR])
    assert trace["covered_from_ns"] == expected[STEAMVR]["all_cpus_recording_from_ns"]
    assert {str(job["tid"]): trace["processes"][job["process"]]["pid"]
            for job in trace["list"] if "tid" in job} == \
        {tid: row["tgid"] for tid, row in expected[STEAMVR]["by_submitter"].items()
         if "tgid" in row}
    assert trace["processes"][0] == {"pid": 1128, "name": "Xorg"}

    instance = steamvr_tree / "template"
    assert (instance / "trace_clock").read_text() == "mono"
    assert (instance / "tracing_on").read_text().startswith("010")
    assert sorted(path.parent.name for path in instance.glob("events/*/*/enable")
                  if path.read_text() == "1") == \
        ["amdgpu_cs_ioctl", "amdgpu_sched_run_job", "dma_fence_signaled", "drm_vblank_event"]


TIME_EXTEND = struct.pack("<II", 30, 0)
DISCARDED = 1 << 5 | 29


# A page begins with a time extend when its first event follows a pause.
@pytest.mark.parametrize("start, length, lost", [
    (b"", 400, 1), (b"", 400, 12), (TIME_EXTEND, 400, 12), (TIME_EXTEND, 4080, 1)],
    ids=["plain", "counted", "extend", "extend-full"])
def test_binary_pages_of_linux_6_17(build, steamvr_tree, start, length, lost):
    events = steamvr_tree / "events"
    old_format = (events / "amdgpu/amdgpu_cs_ioctl/format").read_text()
    common = old_format[old_format.index("format:"):old_format.index("\n\n")]
    fence = [("u64 fence_context", 8), ("u64 fence_seqno", 8)]
    job = fence + [("u64 client_id", 8), ("__data_loc char[] name", 4),
                   ("__data_loc char[] dev", 4)]
    page = start
    for number, (name, fields) in enumerate([("queue", job), ("run", job), ("done", fence)], 1):
        text, offset = f"name: drm_sched_job_{name}\nID: {number}\n{common}\n\n", 8
        for field, size in fields:
            text += f"\tfield:{field};\toffset:{offset};\tsize:{size};\tsigned:0;\n"
            offset += size
        text += '\nprint fmt: ""\n'
        for tree, file in (events, "format"), (steamvr_tree / "template/events", "enable"):
            (tree / f"gpu_scheduler/drm_sched_job_{name}").mkdir(parents=True)
            (tree / f"gpu_scheduler/drm_sched_job_{name}" / file).write_text(text)
        data = struct.pack("<HHiQQQ4H8s16s", number, 0, 1150, 401, 1, 13, 40, 8, 48, 13, b"sdma0",
                           b"0000:04:00.0")
        page += struct.pack("<I", 100 << 5 | len(data) // 4) + data
    for pipe in steamvr_tree.glob("template/per_cpu/*/trace_pipe_raw"):
        pipe.write_bytes(b"")
    page = (page + struct.pack("<II", DISCARDED, length - len(page) - 4)).ljust(length, b"\0")
    missed, count = (3 << 30, struct.pack("<Q", lost)) if lost > 1 else (1 << 31, b"")
    pipe.write_bytes((struct.pack("<QQ", 5000, length | missed) + page + count).ljust(4096, b"\0"))

    trace = record(build, steamvr_tree)
    assert trace["rings"] == [{"name": "sdma0", "device": "0000:04:00.0"}]
    assert trace["list"] == [{"ring": 0, "process": 0, "tid": 1150, "context": 401, "seqno": 1,
                              "submit_ns": 5100, "run_ns": 5200, "start_ns": 5200, "done_ns": 5300}]
    assert (trace["lost_events"], trace["unknown"]) == (lost, [{"start_ns": 0, "end_ns": 5100}])


def test_reasons_for_no_recording(build, steamvr_tree, tmp_path):
    assert "tracefs is not mounted" in record(build, tmp_path, code=1)
    (steamvr_tree / "template/trace_clock").unlink()
    assert "monotonic clock" in record(build, steamvr_tree, code=1)
    shutil.rmtree(steamvr_tree / "events/amdgpu")
    assert "no tracepoints for GPU jobs" in record(build, steamvr_tree, code=1)
