# SPDX-License-Identifier: MIT
"""The benchmark's game, made small, but with enough events that their work is shared by threads."""

import json
import os

import pytest

from helpers import run, sqttctl, sqttctl_json

LAUNCHES_A_FRAME = 3800


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    path = tmp_path_factory.mktemp("game") / "game.rgp"
    run("make_game", path, 24_000_000, "marked", 2, 1)
    return path


@pytest.fixture(scope="module")
def text(game):
    return sqttctl("report", "--json", game).stdout


def test_the_game_has_its_frames_and_passes(text):
    report = json.loads(text)
    assert report["verdict"] == "complete"
    assert [event["index"] for event in report["events"]] == list(range(len(report["events"])))
    assert sum(event["waves"] for event in report["events"]) == report["waves"]
    whole = [frame for frame in report["frames"] if frame["whole"]]
    assert len(whole) >= 3
    for frame in whole:
        assert frame["events"] == pytest.approx(LAUNCHES_A_FRAME, rel=0.02)
        assert frame["passes"] == 13


def test_one_processor_gives_the_same_bytes(game, text):
    alone = run("taskset", "-c", min(os.sched_getaffinity(0)), "sqttctl", "report", "--json", game)
    assert alone.stdout == text


def test_a_long_array_may_lack_its_first_and_its_last_items(game, text):
    indices = [event["index"] for event in json.loads(text)["events"] if event["frame"] == 2]
    chosen = sqttctl_json("report", "--frame", 2, game)["events"]
    assert indices[0] > 0 and [event["index"] for event in chosen] == indices
