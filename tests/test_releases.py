# SPDX-License-Identifier: MIT
"""What a release wrote still opens, and what it printed is still there.

For a new release, make tests/releases/VERSION, and in it run

    sqttd-sim --chip vangogh --workload '--scene compute' -- sqttctl capture --duration 12ms \\
        --instructions --counters l2_hit_rate --interval 65504cycles -o capture.rgp

and each command of OUTPUTS into its file. Never change the folder of an earlier one.
"""

import json
from pathlib import Path

import pytest

from helpers import sqttctl, sqttctl_json

RELEASES = sorted((Path(__file__).parent / "releases").iterdir())
OUTPUTS = {
    "check.json": "check --json capture.rgp",
    "report.json": "report --json capture.rgp",
    "isa.json": "isa --json --top 1 capture.rgp",
    "diff.json": "diff --json capture.rgp capture.rgp",
    "events.csv": "export capture.rgp --format csv -o -",
}

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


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


@pytest.mark.parametrize("output", OUTPUTS)
def test_no_key_or_column_is_gone(release, output):
    today = sqttctl(*OUTPUTS[output].split(), cwd=release).stdout
    assert names(output, (release / output).read_text()) - names(output, today) == set()


def test_the_capture_holds_what_it_did(release):
    def content(report):
        return (report["verdict"], report["target"], report["jobs"]["paired"],
                [(event["shader_id"], event["waves"]) for event in report["events"]],
                {counter["name"]: counter["samples"] for counter in report["counters"]})

    assert content(sqttctl_json("report", release / "capture.rgp")) == \
        content(json.loads((release / "report.json").read_text()))
