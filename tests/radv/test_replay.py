# SPDX-License-Identifier: MIT
"""Streams of real GPUs pass through the simulator, the daemon and the writer unchanged."""

import pytest

import containers
from helpers import run, sqttctl_json
from simulator import Simulator

RECORDINGS = ["gfx1100/radv_branch_cost", "gfx1100/radv_single_wave", "gfx1100/gemm_run0",
              "gfx1200/plus_run0", "gfx1200/gemmold_run0_d0"]


@pytest.mark.slow
@pytest.mark.parametrize("name", RECORDINGS)
def test_each_stream_comes_out_byte_for_byte(name, shared, tmp_path):
    original, path = shared / "data/captures" / name / "capture.rgp", tmp_path / "replayed.rgp"
    with Simulator("--replay", original) as sim:
        sim.sqttctl("capture", "--raw", "--no-counters", "-o", path)
    assert containers.streams(path.read_bytes()) == containers.streams(original.read_bytes())
    assert sqttctl_json("check", path)["waves"] == sqttctl_json("check", original)["waves"] > 0


def test_streams_with_markers_need_no_option(shared, tmp_path):
    original, path = shared / "data/captures" / RECORDINGS[0] / "capture.rgp", tmp_path / "x.rgp"
    run("sqttd-sim", "--replay", original, "--", "sqttctl", "capture", "-o", path)
    assert containers.streams(path.read_bytes()) == containers.streams(original.read_bytes())


@pytest.mark.parametrize("chip, words", [("navi21", "from GFX11"), ("phoenix", "6 streams")])
def test_a_chip_that_does_not_fit_is_refused(chip, words, shared):
    original = shared / "data/captures" / RECORDINGS[0] / "capture.rgp"
    done = run("sqttd-sim", "--chip", chip, "--replay", original, "--", "true", code=None)
    assert done.returncode != 0 and words in done.stderr
