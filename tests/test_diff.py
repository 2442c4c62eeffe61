# SPDX-License-Identifier: MIT
"""`sqttctl diff` on made-up frames, whose times are known, and on real captures."""

import functools
import itertools
import json
import random
import re
from dataclasses import dataclass, replace

import pytest
from helpers import sqttctl, sqttctl_json
from programs import assemble, code_chunks
from made_up import MadeUpCapture
from simulator import Simulator

PASS, FAILED, USAGE, INCONCLUSIVE, REGRESSION = 0, 1, 2, 3, 4


@dataclass(frozen=True)
class Kernel:
    code: int
    time: int
    waves: int = 4
    vgprs: int = 8
    lds: int = 0
    wave_size: int = 64
    name: str = "_amdgpu_cs_main"
    label: str = ""


A, B, C, D = Kernel(1, 4000), Kernel(2, 10000), Kernel(3, 6000), Kernel(4, 8000)
FRAME = [A, B, C, D]


def edited(kernel, factor=1.2):
    return replace(kernel, code=kernel.code + 100, time=int(kernel.time * factor),
                   waves=kernel.waves * 2, wave_size=32, vgprs=64, lds=1024)


@functools.cache
def elf(code, name):
    return assemble(11, f"s_mov_b32 s0, {code}\ns_endpgm", name)


@pytest.fixture
def window(tmp_path):
    """Saves `count` events of an endless run of frames, with 2% of noise unless told otherwise."""
    numbers = itertools.count()

    def save(frame, first=0, count=40, noise=0.02, code=True, gpu=b"NAVI31", **result):
        number = next(numbers)
        rng, made_up, time, objects = random.Random(number), MadeUpCapture(gpu), 100, {}
        for index in range(first, first + count):
            kernel = frame[index % len(frame)]
            # Code lies elsewhere in each run.
            address = 0x100000 * (1 + number * code) + 0x1000 * kernel.code
            objects[address] = elf(kernel.code, kernel.name)
            end = time + round(kernel.time * (1 + rng.uniform(-noise, noise)))
            if kernel.label:
                made_up.push(time, kernel.label.format(index // len(frame)).encode())
            made_up.dispatch(time, end, address, kernel.waves, kernel.vgprs, kernel.lds,
                             kernel.wave_size)
            if kernel.label:
                made_up.pop(end)
            time = end + 100
        path = made_up.save(tmp_path / f"{number}.rgp")
        data = bytearray(path.read_bytes())
        if code:
            data += code_chunks(len(data), objects)
        if gpu != b"NAVI31":
            data[data.index(b"\x4c\x74")] += 1
        path.write_bytes(data)
        if result:
            path.with_name(path.name + ".json").write_text(json.dumps(
                {"schema": 1, "verdict": "complete", "bytes": len(data), **result}))
        return path

    return save


def diff(*arguments, code):
    return sqttctl_json("diff", *arguments, code=code)


def outcomes(result):
    return sorted((group["outcome"], group["paired_by"] or "") for group in result["groups"])


def causes(result):
    return [obstacle["cause"] for obstacle in result["obstacles"]]


def only(result, outcome):
    (group,) = [group for group in result["groups"] if group["outcome"] == outcome]
    return group


@pytest.mark.parametrize("first, count", [(1, 40), (2, 19), (3, 101)])
def test_shifted_windows_pass(window, first, count):
    result = diff(window(FRAME), window(FRAME, first, count), code=PASS)
    assert outcomes(result) == [("same", "hash")] * 4
    assert result["old"]["paired_share"] == pytest.approx(1)


@pytest.mark.parametrize("changed", range(4))
@pytest.mark.parametrize("first", [0, 1, 3])
def test_an_edited_kernel_is_found_by_its_position(window, changed, first):
    frame = [edited(kernel) if index == changed else kernel for index, kernel in enumerate(FRAME)]
    result = diff(window(FRAME), window(frame, first, 37), code=REGRESSION)
    assert outcomes(result) == [("same", "hash")] * 3 + [("slower", "position")]
    assert only(result, "slower")["change"] == pytest.approx(0.2, abs=0.04)


def test_figures(window):
    old, new = window([B], count=5, noise=0), window([edited(B)], count=9, noise=0)
    group = only(diff(old, new, code=REGRESSION), "slower")
    keys = ["events", "median_ns", "upper_quartile_ns", "vgprs", "lds_bytes", "waves",
            "local_size", "resident_waves"]
    assert [group["old"][key] for key in keys] == [5, 10000, 10000, 8, 0, 4, [64, 1, 1], 4]
    assert [group["new"][key] for key in keys] == [9, 12000, 12000, 64, 1024, 8, [32, 1, 1], 8]

    text = sqttctl("diff", old, new, code=REGRESSION).stdout
    for line in [r"\+2 us +1 x 10 us +1 x 12 us .*position", r"10 us -> 12 us a frame, \+20\.0%",
                 r"VGPRs +8 +64", r"LDS bytes +0 +1,024", r"workgroup +64x1x1 +32x1x1",
                 r"mean resident waves +4\.0 +8\.0", r"Result +regression"]:
        assert re.search(line, text), text


def test_median_and_quartiles_shrug_off_an_outlier(window):
    frame = [replace(B, time=time) for time in (1000, 2000, 3000, 4000, 900000)]
    path = window(frame, count=5, noise=0)
    group = only(diff(path, path, code=PASS), "same")["new"]
    assert [group[f"{key}_ns"] for key in ("lower_quartile", "median", "upper_quartile")] == [
        2000, 3000, 4000]


@pytest.mark.parametrize("threshold, code", [("19%", REGRESSION), ("20%", PASS)])
def test_threshold(window, threshold, code):
    diff("--threshold", threshold, window([B], noise=0), window([edited(B)], noise=0), code=code)


def test_a_faster_kernel_passes(window):
    result = diff(window(FRAME), window([A, edited(B, 0.5), C, D]), code=PASS)
    assert only(result, "faster")["change"] == pytest.approx(-0.5, abs=0.02)


def test_the_result_says_faster_only_past_the_threshold(window):
    def result(scale):
        text = sqttctl("diff", window(FRAME), window([edited(k, scale) for k in FRAME])).stdout
        return " ".join(text[text.index("Result"):].split())

    assert re.search(r"a frame is faster, taking 5\d\.\d% less", result(0.45))
    assert "faster" not in result(0.95)


def test_neighbours_that_were_both_edited_keep_their_order(window):
    result = diff(window(FRAME, 2), window([A, edited(B, 1), edited(C), D], 1), code=REGRESSION)
    assert outcomes(result) == [("same", "hash")] * 2 + [("same", "position"),
                                                         ("slower", "position")]


@pytest.mark.parametrize("first, count", [(0, 41), (1, 42), (2, 43), (3, 40)])
def test_a_kernel_that_runs_in_two_places_is_found(window, first, count):
    result = diff(window([A, B, C, B]), window([A, edited(B), C, edited(B)], first, count),
                  code=REGRESSION)
    assert outcomes(result) == [("same", "hash")] * 2 + [("slower", "position")]


def test_a_kernel_that_moved_elsewhere_is_not_guessed_at(window):
    result = diff(window(FRAME), window([A, C, edited(B), D]), code=PASS)
    assert outcomes(result) == [("added", ""), ("removed", "")] + [("same", "hash")] * 3


@pytest.mark.parametrize("field, method", [("label", "label"), ("name", "name")])
def test_labels_and_names_outrank_position(window, field, method):
    frame = [replace(kernel, **{field: title}) for kernel, title in zip(FRAME, "abcd")]
    shuffled = [edited(kernel, 1.2 if kernel.code == 3 else 1) for kernel in reversed(frame)]
    result = diff(window(frame), window(shuffled), code=REGRESSION)
    assert outcomes(result) == [("same", method)] * 3 + [("slower", method)]
    assert only(result, "slower")["new"][field] == "c"


def test_one_shader_is_judged_under_each_label(window):
    frame = [replace(B, label=f"cascade {index}") for index in range(4)]
    result = diff(window(frame), window(frame[:3] + [replace(frame[3], time=13000)]),
                  code=REGRESSION)
    assert only(result, "slower")["new"]["label"] == "cascade 3"


@pytest.mark.parametrize("first", [9, 4000])
def test_frame_numbers_in_labels_do_not_matter(window, first):
    frame = [replace(kernel, label="frame {}") for kernel in FRAME]
    result = diff(window(frame), window(frame, first), code=PASS)
    assert [group["new"]["label"] for group in result["groups"]] == ["frame #"] * 4


def test_a_labelled_capture_compares_with_an_unlabelled_one(window):
    labelled = [replace(B, label="x"), replace(B, label="y"), C]
    assert outcomes(diff(window(labelled), window([B, B, C]), code=PASS)) == [("same", "hash")] * 2


def test_a_shader_of_two_sizes_is_compared_size_by_size(window):
    frame = [B, replace(B, waves=40, time=90000)]
    result = diff(window(frame, 0, 21), window(frame, 1, 21), code=PASS)
    assert (result["groups"][0]["sizes"], result["change"]) == (2, pytest.approx(0, abs=0.03))
    result = diff(window(frame, 1, 21), window([edited(kernel) for kernel in frame], 0, 21),
                  code=REGRESSION)
    assert result["change"] == pytest.approx(0.2, abs=0.04)


def test_shaders_without_code_pair_by_address(window):
    result = diff(window(FRAME, code=False), window([A, B, edited(C), D], 2, code=False),
                  code=REGRESSION)
    assert outcomes(result) == [("same", "address")] * 3 + [("slower", "position")]


def test_what_cannot_be_paired_is_judged_by_the_frame_until_it_is_paired_by_hand(window):
    old = window([replace(A, name="first"), replace(B, name="second")])
    new = window([replace(edited(A, 1), name="one"), replace(edited(B), name="two")], 1)
    result = diff(old, new, code=REGRESSION)
    assert result["change"] == pytest.approx(2 / 14, abs=0.02)
    assert outcomes(result) == [("added", "")] * 2 + [("removed", "")] * 2

    result = diff("--pair", "first=one", old, new, code=REGRESSION)
    assert outcomes(result) == [("same", "manual"), ("slower", "position")]
    assert "third" in sqttctl("diff", "--pair", "third=one", old, new, code=FAILED).stderr
    assert "2 old" in sqttctl("diff", "--pair", "s=one", old, new, code=FAILED).stderr


def test_a_new_kernel_counts_in_the_frame(window):
    old, new = window([A, C]), window([A, C, B], count=60)
    assert only(diff(old, new, code=REGRESSION), "added")["old"] is None
    diff(new, old, code=PASS)
    assert causes(diff("--min-paired", "80%", new, old, code=INCONCLUSIVE)) == ["unpaired"]


def test_small_groups_are_ignored(window):
    tiny = Kernel(9, 100)
    old, new = window(FRAME + [tiny]), window(FRAME + [replace(tiny, time=200)])
    assert only(diff(old, new, code=PASS), "ignored")["change"] == pytest.approx(1, abs=0.1)
    diff("--min-share", "0.1%", old, new, code=REGRESSION)
    assert outcomes(diff("--min-share", "90%", old, new, code=PASS)) == [("ignored", "hash")] * 5


def test_a_filter_follows_a_shader_across_its_edit(window):
    old, new = window(FRAME), window([A, edited(B), C, D])
    groups = diff(old, new, code=REGRESSION)["groups"]
    for group in groups:
        code = REGRESSION if group["outcome"] == "slower" else PASS
        chosen = diff("--shader", group["old"]["shader_id"], old, new, code=code)["groups"]
        assert [each["new"]["shader_id"] for each in chosen] == [group["new"]["shader_id"]]
    assert "absent" in sqttctl("diff", "--label", "absent", old, new, code=FAILED).stderr


def test_files_are_pooled_and_one_slow_run_among_them_is_noise(window):
    slow = window([replace(B, time=15000)], count=10)
    result = diff(window([B], count=10), window([B], count=5), "--vs", slow, window([B], count=10),
                  window([B], count=10), code=INCONCLUSIVE)
    assert causes(result) == ["noise"]
    assert [result["groups"][0][side]["events"] for side in ("old", "new")] == [15, 30]


def test_disturbed_events_are_left_out(window):
    frame = [replace(B, time=30000)] * 6 + [B] * 4
    span = {"start_ns": 5_000_000_000, "end_ns": 5_000_180_000, "cause": "test"}
    new = window(frame, count=10, noise=0, disturbed=[span])
    assert diff(window([B]), new, code=PASS)["groups"][0]["new"]["events"] == 4


@pytest.mark.parametrize("slower", [False, True])
@pytest.mark.parametrize("difference, cause", [({"gpu": b"NAVI32"}, "gpu"),
                                               ({"clocks": {"mode": "free"}}, "clock")])
def test_other_conditions_prove_nothing(window, difference, cause, slower):
    old = window([B], clocks={"mode": "peak"})
    new = window([edited(B) if slower else B], **difference)
    assert causes(diff(old, new, code=INCONCLUSIVE)) == [cause]
    assert "Warning" in sqttctl("diff", old, new, code=INCONCLUSIVE).stdout


def test_a_cut_file_is_no_pass(window):
    whole, cut = window(FRAME, code=False), window(FRAME, code=False)
    cut.write_bytes(cut.read_bytes()[:-500])
    for files in ([whole, cut], [cut, whole], [whole, "--vs", whole, cut]):
        assert causes(diff(*files, code=INCONCLUSIVE)) == ["incomplete"]


def test_empty_captures_are_no_pass(window):
    empty = window(FRAME, count=0, code=False)
    assert "unpaired" in causes(diff(empty, empty, code=INCONCLUSIVE))


@pytest.mark.parametrize("arguments", [
    "", "a", "a b c", "--vs a b", "a b --vs", "a --vs b --vs c", "--threshold 10 a b",
    "--min-share 101% a b", "--pair x a b", "--pair =x a b"])
def test_wrong_usage(arguments):
    sqttctl("diff", *arguments.split(), code=USAGE)


def test_a_missing_file_fails(window):
    assert "absent.rgp" in sqttctl("diff", window([B]), "absent.rgp", code=FAILED).stderr


def test_real_captures_do_not_differ_from_themselves(shared):
    captures = shared / "data/captures"
    paths = [*captures.glob("*/*/capture.rgp"), captures / "gfx950/dense_rocprofv3/se0.sqtt"]
    assert len(paths) == 29
    for path in paths:
        assert diff(path, path, code=PASS)["change"] == 0, path


def test_real_captures_of_two_gpus_prove_nothing(shared):
    old, new = (shared / f"data/captures/{gpu}/gemm_run0/capture.rgp"
                for gpu in ("gfx1100", "gfx1200"))
    assert "gpu" in causes(diff(old, new, code=INCONCLUSIVE))


def capture_workload(folder, name, workload, *durations):
    with Simulator("--workload", workload) as sim:
        for duration in durations:
            sim.sqttctl("capture", "--no-counters", "--duration", duration, "-o",
                        folder / f"{name}-{duration}.rgp")
    return [folder / f"{name}-{duration}.rgp" for duration in durations]


def test_stalls_are_taken_out_of_the_times(tmp_path):
    def capture(name, stall, work=1000):
        made_up = MadeUpCapture()
        for start in range(100, 50000, 10000):
            made_up.dispatch(start, start + work + stall, 0x10000)
            if stall:
                made_up.stall(start + 100, start + 100 + stall, power=start > 20000)
        return made_up.save(tmp_path / name)

    old = capture("old.rgp", 0)
    result = diff(old, capture("stalled.rgp", 5000), code=PASS)
    assert only(result, "same")["new"]["median_ns"] == 1000
    assert [note["cause"] for note in result["notes"]] == ["stalls"]
    result = diff(capture("stalled.rgp", 5000), capture("slower.rgp", 0, 1500), code=REGRESSION)
    assert result["change"] == pytest.approx(0.5)


def test_what_a_groups_launches_differ_in_is_unknown(tmp_path):
    made_up = MadeUpCapture()
    made_up.dispatch(100, 200, 0x10000, lds=1024, threads=16)
    made_up.dispatch(300, 400, 0x10000, lds=16384, threads=64)
    path = made_up.save(tmp_path / "x.rgp")
    group = only(diff(path, path, code=PASS), "same")["old"]
    assert [group[key] for key in ("local_size", "lds_bytes", "limiter", "vgprs")] == [
        None, None, None, 8]


@pytest.mark.slow
@pytest.mark.parametrize("workload", ["--scene frame", "--scene compute"])
def test_the_sample_workload(tmp_path, workload):
    first, second = capture_workload(tmp_path, "old", workload, "200ms", "237ms")
    (slower,) = capture_workload(tmp_path, "new", f"{workload} --slower", "213ms")
    assert {group["outcome"] for group in diff(first, second, code=PASS)["groups"]} <= {
        "same", "ignored"}

    group = only(diff(first, slower, code=REGRESSION), "slower")
    assert group["change"] == pytest.approx(0.2, abs=0.08)
    assert group["old"]["local_size"] != group["new"]["local_size"]
    assert only(diff(slower, second, code=PASS), "faster")["paired_by"] == "position"
