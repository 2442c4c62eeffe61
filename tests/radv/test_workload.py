# SPDX-License-Identifier: MIT
"""The sample workload, as a capture shows it."""

import statistics

import pytest

from helpers import run, sqttctl, sqttctl_json
from simulator import Simulator


@pytest.mark.parametrize("chip", ["navi21", *(
    pytest.param(chip, marks=pytest.mark.slow)
    for chip in ("vega10", "renoir", "navi10", "phoenix", "gfx1201"))])
def test_a_capture_has_every_wave_and_instruction(chip, truth, capture_jobs):
    with Simulator("--chip", chip, "--truth", truth.path) as sim:
        path = capture_jobs(sim, sim.workload_pid, 4, "--instructions", "--no-counters")
    report = sqttctl_json("report", path)
    assert [(engine["se"], engine["waves"]) for engine in report["engines"]] == \
        [(stream["engine"], stream["waves"]) for stream in truth["stream"]]
    assert report["unmatched_waves"] == 0
    assert not any(engine["ends_without_start"] or engine["starts_without_end"]
                   for engine in report["engines"])

    launches = [launch for launch in truth["launch"] if launch["traced"] and "groups" in launch]
    events = [event for event in report["events"] if event["kind"] == "dispatch"]
    assert [event["waves"] for event in events] == [launch["waves"] for launch in launches]
    assert [event["duration_ns"] for event in events] == pytest.approx(
        [launch["end_ns"] - launch["start_ns"] for launch in launches], rel=0.25)
    assert sqttctl_json("isa", path)["totals"]["mismatches"] == 0


@pytest.mark.slow
def test_the_slower_kernel_is_a_fifth_slower_and_diff_says_so(capture_jobs, tmp_path):
    paths, medians = [], []
    compute = "--scene compute"
    with Simulator("--workload", compute, "--workload", f"{compute} --slower") as sim:
        for pid in sim.workload_pids[:1] + sim.workload_pids:
            path = capture_jobs(sim, pid, 12, "--no-counters")
            paths.append(path.rename(tmp_path / f"{len(paths)}.rgp"))
            medians.append(statistics.median(
                event["duration_ns"] for event in sqttctl_json("report", paths[-1])["events"]
                if event["local_size"][0] == 16))
    assert medians[2] / medians[0] == pytest.approx(1.2, abs=0.04)
    sqttctl("diff", paths[0], paths[1])
    sqttctl("diff", paths[0], paths[2], code=4)


def test_it_ends_by_itself(build):
    workload = build / "sim/workload/sqttd-sim-workload"
    done = run("sqttd-sim", "--workloads", 0, "--no-daemon", "--", workload, "--delay", 10,
               "--run-for", 50)
    assert done.stdout == "ready\n"
    assert "milliseconds" in run(workload, "--run-for", "1s", code=2).stderr
