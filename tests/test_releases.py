# SPDX-License-Identifier: MIT
"""What a release wrote still opens, and what it printed is still there.

For a new release, make tests/releases/VERSION, and in it run

    sqttd-sim --chip vangogh --grace-period 0 --workload '--scene compute' -- sqttctl capture \\
        --duration 12ms --instructions --counters l2_hit_rate --interval 65504cycles -o capture.rgp
    sqttd-sim --chip vangogh --workload '--scene compute --hitch 1s:300ms:other' -- \\
        sqttctl watch --when 'frame>250ms' --keep 200ms -o watch.rgp && rm watch.rgp.json
    printf '%s\\n' 'arm 1 counters=no' 'begin 1 marks.rgp' 'sleep 1 think' 'end 1' 'exit 0' |
        sqttd-sim --chip vangogh --workloads 0 -- BUILD/tests/lib/engine --scene compute

and each command of OUTPUTS into its file. Never change the folder of an earlier one.
"""

import json
from pathlib import Path

import pytest

from helpers import sqttctl

RELEASES = Path(__file__).parent / "releases"
OUTPUTS = {
    "check.json": "check --json capture.rgp",
    "report.json": "report --json capture.rgp",
    "isa.json": "isa --json --top 1 capture.rgp",
    "diff.json": "diff --json capture.rgp capture.rgp",
    "events.csv": "export capture.rgp --format csv -o -",
    # These are there from 0.2.0 on.
    "watch.json": "report --json watch.rgp",
    "marks.json": "report --json marks.rgp",
    "frames.csv": "export marks.rgp --format csv --table frames -o -",
    "passes.csv": "export marks.rgp --format csv --table passes -o -",
    "jobs.csv": "export marks.rgp --format csv --table jobs -o -",
}


def stored(*outputs):
    """Runs a test for each release's files of those names."""
    paths = [path for output in outputs for path in sorted(RELEASES.glob(f"*/{output}"))]
    assert {path.name for path in paths} == set(outputs)
    return pytest.mark.parametrize("path", paths, ids=lambda path: str(path.relative_to(RELEASES)))


def then_and_today(path):
    return path.read_text(), sqttctl(*OUTPUTS[path.name].split(), cwd=path.parent).stdout


def keys(value, path=""):
    if isinstance(value, list):
        return {key for item in value for key in keys(item, f"{path}[]")}
    if isinstance(value, dict):
        return {key for name, item in value.items()
                for key in {f"{path}.{name}"} | keys(item, f"{path}.{name}")}
    return set()


def names(output, text):
    if output.endswith(".csv"):
        return set(text.splitlines()[0].split(","))
    return keys(json.loads(text))


def test_this_release_is_stored():
    version = sqttctl("--version").stdout.split()[-1]
    assert {path.name for path in (RELEASES / version).iterdir()} >= set(OUTPUTS)


@stored(*OUTPUTS)
def test_no_key_or_column_is_gone(path):
    then, today = then_and_today(path)
    assert names(path.name, then) - names(path.name, today) == set()


@stored("report.json", "watch.json", "marks.json")
def test_the_capture_holds_what_it_did(path):
    def content(report):
        return (report["verdict"], report["target"], report["jobs"]["paired"],
                [(event["shader_id"], event["waves"]) for event in report["events"]],
                {counter["name"]: counter["samples"] for counter in report["counters"]})

    then, today = map(json.loads, then_and_today(path))
    assert content(today) == content(then)


@stored("watch.json")
def test_a_watch_still_has_its_hitch(path):
    then, today = map(json.loads, then_and_today(path))
    assert today["hitch"]["cause"] == "another process"
    for key in "start_ns", "duration_ns", "other":
        assert today["hitch"][key] == then["hitch"][key]


@stored("marks.json")
def test_a_programs_marks_are_still_there(path):
    def marks(report):
        return ([frame["number"] for frame in report["frames"] if frame["whole"]],
                [(span["name"], span["duration_ns"]) for span in report["spans"]])

    then, today = map(json.loads, then_and_today(path))
    assert today["frame_summary"]["evidence"] == "marks"
    assert marks(today) == marks(then) and all(marks(then))
