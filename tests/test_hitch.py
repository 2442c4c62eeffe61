# SPDX-License-Identifier: MIT
"""What `report` says of a watch's slow frame, in made-up files whose cause is known."""

import pytest

from helpers import sqttctl, sqttctl_json
from made_up import MONOTONIC_START_NS, MadeUpCapture

MS = 10**6
SLOW = 12


def hitch_of(tmp_path, pause=0, wait=0, work=0, thread=None, lost=False, stalled=False, moved=0):
    """Frames of 10 ms with one job each. In one, so many more ms go to each stage."""
    jobs, done = [], MONOTONIC_START_NS
    for frame in range(20):
        submit = done + 2 * MS + pause * MS * (frame == SLOW + 1)
        start = submit + wait * MS * (frame == SLOW + 1)
        done = start + 8 * MS + work * MS * (frame == SLOW)
        jobs.append({"ring": 0, "process": 0, "tid": 7, "submit_ns": submit, "run_ns": start,
                     "start_ns": start, "done_ns": done, "presented": True})
    slow = {"start_ns": jobs[SLOW]["start_ns"], "end_ns": jobs[SLOW + 1]["start_ns"]}
    idle = jobs[SLOW]["done_ns"]
    samples = [{"tid": 7, "time_ns": idle + step * (pause + 2) * MS,
                "running_ns": step * thread[0] * MS, "waiting_ns": step * thread[1] * MS}
               for step in (0, 1) if thread]
    made_up = MadeUpCapture()
    made_up.dispatch(1000, 2000, 0x10000)
    path = made_up.save(
        tmp_path / "x.rgp", target={"pid": 7, "name": "game"},
        watch={"start_ns": MONOTONIC_START_NS, "end_ns": done,
               "trigger": {"kind": "frame", **slow}},
        disturbed=[{**slow, "cause": "renewing the trace"}] * stalled,
        threads={"list": [{"tid": 7, "name": "render"}], "samples": samples},
        jobs={"rings": [{"name": "gfx_0.0.0"}], "processes": [{"pid": 7, "name": "game"}],
              "list": jobs, "unknown": [{"start_ns": idle, "end_ns": idle + MS}] * lost,
              "evictions": [{"time_ns": idle, "evicted_bytes": moved}] * (moved > 0)})
    hitch = sqttctl_json("report", path, code=None)["hitch"]
    assert hitch["message"] in " ".join(sqttctl("report", path, code=None).stdout.split())
    return hitch


@pytest.mark.parametrize("made, cause, extra", [
    ({"work": 100}, "gpu", 100), ({"wait": 100}, "fence", 100),
    ({"pause": 100}, "nothing submitted", 100), ({"work": 60, "pause": 40}, "gpu", 60),
    ({"wait": 50, "pause": 50, "moved": 1 << 30}, "eviction", 100),
    ({"pause": 100, "moved": 4096}, "nothing submitted", 100),
    ({"work": 100, "moved": 1 << 30}, "gpu", 100)])
def test_the_cause_has_most_of_the_extra_time(tmp_path, made, cause, extra):
    hitch = hitch_of(tmp_path, **made)
    assert (hitch["frame"], hitch["duration_ns"], hitch["typical_ns"]) == (SLOW, 110 * MS, 10 * MS)
    assert (hitch["cause"], hitch["extra_ns"]) == (cause, extra * MS)


@pytest.mark.parametrize("made, words", [
    ({"work": 40, "wait": 30, "pause": 30}, "No one cause"), ({}, "no slower"),
    ({"pause": 100, "lost": True}, "were lost"), ({"pause": 100, "stalled": True}, "own calls")])
def test_where_it_cannot_tell_it_says_so(tmp_path, made, words):
    hitch = hitch_of(tmp_path, **made)
    assert (hitch["cause"], hitch["extra_ns"]) == (None, None) and words in hitch["message"]


@pytest.mark.parametrize("thread, state", [
    ((90, 5), "running"), ((5, 90), "waiting for a CPU"), ((5, 5), "asleep"), ((40, 30), None),
    (None, None)])
def test_a_thread_has_the_state_in_which_it_spent_most_of_the_pause(tmp_path, thread, state):
    assert hitch_of(tmp_path, pause=100, thread=thread)["thread_state"] == state
