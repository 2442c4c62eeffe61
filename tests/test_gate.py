# SPDX-License-Identifier: MIT
"""`sqttctl diff` as a gate: it judges the frame, and holds up under noise."""

import itertools
import random
from collections import Counter
from dataclasses import replace

import pytest
from games import Work, save_frames
from helpers import sqttctl, sqttctl_json
from made_up import MadeUpCapture
from reports import unpacked

PASS, INCONCLUSIVE, REGRESSION = 0, 3, 4
A, B, C = Work(1, 100000), Work(2, 100000), Work(3, 20000)
SMALL = [Work(10 + index, 1000) for index in range(300)]


@pytest.fixture
def capture(tmp_path):
    numbers = itertools.count()

    def save(frame, count=8, **options):
        number = next(numbers)
        return save_frames(tmp_path / f"{number}.rgp", [frame] * count, seed=number, **options)

    return save


def slower(works, factor):
    return [replace(work, time=work.time * factor) for work in works]


@pytest.mark.parametrize("old, new, change", [
    pytest.param([A, B, C], [A, replace(B, count=3), C], 200 / 220, id="count"),
    pytest.param([C] + SMALL, [C] + slower(SMALL, 1.5), 150 / 320, id="tail"),
    pytest.param([A, replace(C, count=10)],
                 [A, replace(C, count=6), replace(C, count=4, time=100000)], 320 / 300,
                 id="bimodal"),
    pytest.param([A, B], [A, replace(C, count=2), B], 0.2, id="added"),
    pytest.param([A, replace(B, waves=8)], [A, replace(B, time=35000, count=4, waves=2)], 0.2,
                 id="split"),
    pytest.param([A, replace(B, time=35000, count=4, waves=2)], [A, replace(B, waves=8)], -1 / 6,
                 id="batch"),
    pytest.param([A, replace(B, waves=8)], [A, replace(B, time=25000, count=4, waves=2)], 0,
                 id="split for free"),
])
def test_the_frames_time_decides(capture, old, new, change):
    result = sqttctl_json("diff", capture(old), capture(new),
                          code=REGRESSION if change > 0 else PASS)
    assert (result["basis"], result["change"]) == ("frames", pytest.approx(change, abs=0.01))


@pytest.mark.parametrize("name", ["count", "tail", "bimodal", "added", "split", "barriers", "batch",
                                  "shifted"])
def test_the_reference_pairs(shared, tmp_path, name):
    old, new = (unpacked(shared / f"data/faults/diff/{name}-{side}.rgp.xz", tmp_path)
                for side in ("old", "new"))
    sqttctl("diff", old, new, code=PASS if name in ("batch", "shifted") else REGRESSION)


def test_the_change_is_explained_as_count_times_cost(capture):
    result = sqttctl_json("diff", capture([A, B, C]), capture([A, replace(B, count=3), C]),
                          code=REGRESSION)
    assert [(group["old"]["count"], group["new"]["count"], group["new"]["cost_ns"])
            for group in result["groups"] if group["new"]["count"] != 1] == [(1, 3, 300000)]


def test_lost_overlap_shows(tmp_path):
    def save(name, step):
        made_up = MadeUpCapture()
        for frame, index in itertools.product(range(8), range(10)):
            start = 100 + 200000 * frame + step * index
            made_up.dispatch(start, start + 10000, 0x10000 * (1 + index), 1)
        return made_up.save(tmp_path / name)

    result = sqttctl_json("diff", save("old.rgp", 100), save("new.rgp", 10100), code=REGRESSION)
    assert result["change"] == pytest.approx(100000 / 10900 - 1, rel=0.01)


def test_one_slower_shader_is_a_regression_in_a_frame_that_hides_it(capture):
    result = sqttctl_json("diff", capture([A, B, C]), capture([A, B] + slower([C], 1.5)),
                          code=REGRESSION)
    assert not result["slower"] and sum(group["regression"] for group in result["groups"]) == 1


def test_a_shader_of_two_costs_passes_in_any_window(capture):
    frame = [A, replace(C, time=5000), B, replace(C, time=50000)]
    old = capture(frame, 20, cut=True)
    for _ in range(6):
        sqttctl("diff", old, capture(frame, 20, cut=True), code=PASS)


def test_a_change_within_the_noise_is_no_regression(tmp_path):
    def save(name, factors):
        return save_frames(tmp_path / name, [slower([A, B, C], factor) for factor in factors])

    result = sqttctl_json("diff", save("old.rgp", [1, 0.5, 1.5, 0.5, 1.5, 1, 1, 1]),
                          save("new.rgp", [1, 0.5, 2, 0.5, 2, 1, 1, 1]), code=INCONCLUSIVE)
    assert result["change"] > 0.1 and [each["cause"] for each in result["obstacles"]] == ["noise"]


def game(rng):
    """Some of its short passes are skipped now and then."""
    times = [rng.choice([2000, 5000, 30000]) for _ in range(rng.randrange(8, 16))]
    return [Work(1 + index, time, rng.choice([1, 1, 2, 4]),
                 percent=rng.choice([100, 100, 80]) if index > 2 and time < 30000 else 100)
            for index, time in enumerate(times)]


def costlier(rng, frame, share):
    """The frame with so much more time, spread in one of four ways."""
    extra = share * sum(work.time * work.count * work.percent / 100 for work in frame)
    first, rest = frame[0], frame[1:]
    return rng.choice([
        slower(frame, 1 + share),
        [replace(first, time=first.time + extra / first.count)] + rest,
        [first, Work(99, extra)] + rest,
        [first] + [Work(100 + index, extra / 10) for index in range(10)] + rest])


@pytest.mark.slow
def test_noisy_games(tmp_path):
    same, worse = Counter(), Counter()
    for seed in range(200):
        rng = random.Random(seed)
        frame = game(rng)
        old, again, new = (
            save_frames(tmp_path / f"{index}.rgp", [each] * 32, noise=0.05, cut=True,
                        pause=rng.choice([0, 20000]), seed=3 * seed + index)
            for index, each in enumerate([frame, frame, costlier(rng, frame, 0.15)]))
        same[sqttctl("diff", old, again, code=None).returncode] += 1
        worse[sqttctl("diff", old, new, code=None).returncode] += 1
    assert same[REGRESSION] <= 1 and same[PASS] >= 198, (same, worse)
    assert worse[REGRESSION] >= 199, worse


@pytest.mark.slow
def test_two_thousand_small_shaders_pass_against_themselves(capture):
    frame = [Work(1 + index, 500) for index in range(2000)]
    old, new = (capture(frame, 8, noise=0.03, cut=True) for _ in range(2))
    assert sqttctl_json("diff", old, old, code=PASS)["basis"] == "frames"
    sqttctl("diff", old, new, code=PASS)


@pytest.mark.parametrize("budget, code", [("250us", PASS), ("200us", REGRESSION)])
def test_a_budget_needs_no_baseline(capture, budget, code):
    result = sqttctl_json("diff", "--budget", budget, capture([A, B, C]), code=code)
    assert (result["over_budget"], result["new"]["mean_gpu_ns"]) == (code == REGRESSION, 220000)


def test_a_side_without_events_has_no_times(capture, tmp_path):
    empty = MadeUpCapture().save(tmp_path / "empty.rgp")
    side = sqttctl_json("diff", capture([A, B, C]), empty, code=INCONCLUSIVE)["new"]
    assert [side[f"{kind}_gpu_ns"] for kind in ("mean", "median", "worst")] == [None] * 3


def test_a_budget_is_not_held_without_frames(capture):
    sqttctl("diff", "--budget", "1s", capture([A, B, C], 1), code=INCONCLUSIVE)


def test_a_label_stays_text_in_markdown(tmp_path):
    made_up = MadeUpCapture()
    made_up.push(100, b"<b>|[x](y) @all")
    made_up.dispatch(100, 900, 0x10000)
    made_up.pop(900)
    path = made_up.save(tmp_path / "x.rgp")
    text = sqttctl("diff", "--markdown", path, path).stdout
    assert text.startswith("### GPU time: pass\n") and r"\<b\>\|\[x\]" in text
    assert "@all" not in text
