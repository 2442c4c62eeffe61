# SPDX-License-Identifier: MIT
"""The report's text says what its JSON knows, and what it says under "Why" is true."""

import re

import pytest

from made_up import MONOTONIC_START_NS, MadeUpCapture
from reports import csv_rows, line_of, pick, report, unpacked, words

SHADER, OTHER = 0x10000, 0x20000


def why(path):
    return [line[2:] for line in words(path) if line.startswith("- ")]


@pytest.fixture
def mesa_capture(shared, tmp_path):
    return lambda name: unpacked(shared / f"data/faults/report/{name}.rgp.xz", tmp_path)


def test_events_have_their_api_names_and_every_stage(mesa_capture):
    path = mesa_capture("cube")
    lines = words("--by=event", path)
    assert line_of(lines, "#1").startswith("#1 render pass colour clear vs 9d1f79a8, ps c36649df ")
    assert line_of(lines, "#3").startswith("#3 vkCmdDraw vs 960fe264, ps 51a6ace1 ")
    assert csv_rows(path)[3]["stages"] == "vs 960fe264, ps 51a6ace1"

    lines = words("--by=shader", path)
    assert line_of(lines, "ps c36649df").endswith(" render pass colour clear")
    assert line_of(lines, "vs 960fe264") == "vs 960fe264 vs 1 100% 64 24 4 KiB"
    for name in ("vs 960fe264", "gs 960fe264"):
        assert pick(report("--shader", name, path)["events"], "index") == [(3,)]


def test_labels_that_launch_no_waves_explain_idle_time(tmp_path):
    made_up = MadeUpCapture()
    for index in range(8):
        made_up.push(100 * index, b"pass %d" % index)
        made_up.dispatch(100 * index, 100 * index + 100, SHADER)
        made_up.pop(100 * index + 50)
    made_up.push(750, b"upload")
    made_up.push(760, b"textures")
    made_up.pop(4000)
    made_up.pop(4800)
    made_up.dispatch(4900, 5000, SHADER)
    path = made_up.save(tmp_path / "x.rgp")
    assert pick(report(path)["by_label"][:2], "name", "events", "median_ns", "span_ns",
                "idle_ns") == [("upload", 0, None, 4050, 4000),
                               ("upload/textures", 0, None, 3240, 3200)]
    assert line_of(words(path), "upload").endswith(" 4.05 us 4 us")
    assert why(path) == ["No wave runs for 82% of the time, mostly under labels that launch none, "
                         "such as upload."]


def test_mesas_copies_are_named(mesa_capture):
    path = mesa_capture("copy")
    assert [line.split()[0] for line in words(path) if re.match("fill |copy ", line)] == [
        "fill", "copy"]
    assert why(path)[0].endswith("under labels that launch none, such as fill, copy.")


def test_a_long_name_is_cut_between_words(mesa_capture, tmp_path):
    path, names = mesa_capture("cube"), tmp_path / "names"
    name = "shade<" + ", ".join(["material_parameters"] * 6) + ">"
    names.write_text("".join(f"{shader['shader_id']} {name}\n"
                             for shader in report(path)["shaders"]))
    text = " ".join(words("--names-from", names, path))
    assert "- shade<material_parameters, material_parameters, ... " in text.replace("...:", "... ")


def test_a_limit_of_less_than_two_waves(mesa_capture):
    path = mesa_capture("lds20k")
    assert " 9.4% LDS " in line_of(words("--by", "shader", path), "cs ")
    assert report(path)["shaders"][0]["occupancy_limit"] == 1.5 / 16
    assert why(path) == ["cs ddb1531e: 49% of it is spent waiting for the load at 0x1c; it is held "
                         "to 1.5 of 16 waves a SIMD by its LDS."]


def test_real_workgroups_that_leave_waves_half_empty(shared):
    assert "its workgroups of 16 threads leave half of each wave of 32 empty" in why(
        shared / "data/captures/gfx1100/gemm_run0/capture.rgp")[0]


@pytest.mark.parametrize("threads, advice", [
    (64, None), (60, None), (32, "32 threads leave half of each wave of 64 empty"),
    (1, "1 thread leave 98% of each wave of 64 empty"),
    (65, "65 threads leave 49% of their waves of 64 empty")])
def test_empty_threads(tmp_path, threads, advice):
    made_up = MadeUpCapture()
    made_up.dispatch(0, 1000, SHADER, waves=128, threads=threads)
    assert why(made_up.save(tmp_path / "x.rgp")) == (
        [f"cs @0x10000: its workgroups of {advice}."] if advice else [])


@pytest.mark.parametrize("launches, advice", [
    ([(1000, 4), (1000, 4)], "4 waves"),
    ([(1000, 2), (1000, 40)], "2 to 40 waves"),
    # The mean is small, but the launch that takes the time fills the GPU.
    ([(10, 1)] * 9 + [(5000, 128)], None),
    ([(5000, 3), (10, 128)], "3 waves"),
])
def test_a_launchs_size_is_no_mean(tmp_path, launches, advice):
    made_up, time = MadeUpCapture(), 0
    for duration, waves in launches:
        made_up.dispatch(time, time := time + duration, SHADER, waves)
    assert why(made_up.save(tmp_path / "x.rgp")) == (
        [f"cs @0x10000: it launches {advice} where 128 would fit, too few to fill the GPU."]
        if advice else [])


def test_small_launches_that_fill_the_gpu_together_are_not_too_small(tmp_path):
    made_up = MadeUpCapture()
    for index in range(8):
        made_up.dispatch(index, 1000, SHADER if index % 2 else OTHER, waves=16)
    assert why(made_up.save(tmp_path / "x.rgp")) == []


def test_a_launch_that_the_traces_end_cut_has_no_known_size(tmp_path):
    made_up = MadeUpCapture()
    made_up.dispatch(0, None, SHADER)
    made_up.pop(1000)
    assert "too few" not in " ".join(words(made_up.save(tmp_path / "x.rgp"), code=None))


def test_on_an_idle_gpu_the_idle_time_comes_first(tmp_path):
    made_up = MadeUpCapture()
    made_up.dispatch(0, 250, SHADER, threads=32)
    made_up.dispatch(9750, 10000, SHADER, threads=32)
    first, second = why(made_up.save(tmp_path / "x.rgp"))
    assert first == "No wave runs for 95% of the time." and "too few" not in second


def test_idle_time_before_and_after_the_work_counts_in_our_own_capture(tmp_path):
    made_up = MadeUpCapture()
    made_up.dispatch(4000, 4500, SHADER)
    made_up.pop(10000)
    path = made_up.save(tmp_path / "x.rgp", window={"start_ns": MONOTONIC_START_NS,
                                                    "end_ns": MONOTONIC_START_NS + 10000})
    assert why(path) == ["No wave runs for 95% of the capture's window."]
