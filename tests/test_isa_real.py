# SPDX-License-Identifier: MIT
"""`sqttctl isa` on traces from real GPUs, against what other decoders made of them."""

import json
import re
from collections import Counter

import pytest
from helpers import sqttctl, sqttctl_json
from reports import unpacked


@pytest.fixture(scope="module")
def captures(shared):
    return shared / "data/captures"


def expected(folder):
    return list(json.loads((folder / "expected.json").read_text())["se"].values())


def hits_by_address(profile):
    return +Counter({int(row["address"], 16): row["hits"] for row in profile["instructions"]})


def test_every_address_is_tinygrads(captures):
    checked = 0
    for path in sorted(captures.glob("*/*/capture.rgp")):
        engines = expected(path.parent)
        if any("tinygrad_wrong" in engine for engine in engines) or "radv" in path.parent.name:
            continue
        engines = [engine for engine in engines if "insts" in engine]
        profile = sqttctl_json("isa", path)
        listed = Counter(pc for engine in engines for _, _, pc in engine["first_time_slot_pc"])
        total = sum(engine["insts"] for engine in engines)
        ours = hits_by_address(profile)
        assert profile["totals"]["hits"] == total, path
        assert profile["totals"]["waves"] == sum(
            wave.get("insts", 0) > 0 for engine in engines for wave in engine["waves"]), path
        # Only the first 500 of an engine are listed.
        assert ours == listed if listed.total() == total else listed <= ours, path
        checked += 1
    assert checked == 19


def test_every_token_fits_the_code(captures):
    paths = sorted(captures.glob("*/*/capture.rgp"))
    assert len(paths) == 28
    for path in paths:
        profile = sqttctl_json("isa", path)
        totals = profile["totals"]
        assert (totals["mismatches"], totals["stepped_over"]) == (0, 0), path
        assert all(row["address"] for row in profile["instructions"]), path
        # These two fill unused operands with registers, which LLVM refuses.
        assert bool(profile["raw_reasons"]) == (path.parent.name in ("ops_run0", "py_run0")), path
        assert totals["waves"] == sum(row["hits"] for row in profile["instructions"]
                                      if row["text"] == "s_endpgm"), path


def test_totals_are_amds(captures):
    folder = captures / "gfx950/dense_rocprofv3"
    amd = expected(folder)[0]["instruction_totals"]
    profile = sqttctl_json("isa", folder / "se0.sqtt")
    totals = profile["totals"]
    assert (totals["hits"], totals["stall"]) == (amd["hitcount"], amd["stall"])
    # One tick of 17 million cycles is idle time to us and latency to AMD.
    assert (totals["latency"], totals["idle"]) == (amd["latency"] - 4, amd["idle"] + 4)
    for key in ("hits", "latency", "stall", "idle"):
        assert sum(row[key] for row in profile["instructions"]) == totals[key]
    assert "lacks the code" in sqttctl("isa", folder / "se0.sqtt").stdout


def test_instructions_begin_when_amd_says(captures):
    folder = captures / "gfx1200/plus_run0"
    engine = expected(folder)[1]
    time, begins = engine["waves"][0]["start"], []
    for row in sqttctl_json("isa", "--sort", "address", folder / "capture.rgp")["instructions"]:
        if row["hits"]:
            begins.append(time + row["idle"])
            time = begins[-1] + row["latency"]
    assert begins == engine["amd_inst_begin_times"]
    assert time == engine["waves"][0]["end"]


def test_radvs_wave64_shaders_use_the_whole_vcc(captures):
    profile = sqttctl_json("isa", captures / "gfx1100/radv_cmp_chain/capture.rgp")
    texts = " ".join(row["text"] for row in profile["instructions"])
    assert profile["shaders"][0]["wave_size"] == 64
    assert re.search(r"\bvcc\b", texts) and "vcc_lo" not in texts


def test_radvs_alu_waits_have_their_tokens(captures):
    rows = sqttctl_json("isa", captures / "gfx1100/radv_exp_chain/capture.rgp")["instructions"]
    waits = [(row["hits"], row["stall"]) for row in rows if "depctr" in row["text"]]
    assert waits == [(12, 216)] * 2


@pytest.mark.parametrize("name, stall", [("ops_run0", 1804), ("py_run0", 11707)])
def test_stalls_follow_amds_order_of_tokens(captures, name, stall):
    profile = sqttctl_json("isa", captures / "gfx1100" / name / "capture.rgp")
    assert profile["totals"]["stall"] == stall


def test_gfx10s_waits_rank_its_shaders(shared, tmp_path):
    path = unpacked(shared / "data/faults/streams/gfx10-wait.rgp.xz", tmp_path)
    profile = sqttctl_json("isa", path)
    assert profile["totals"]["latency"] == pytest.approx(1186e6, rel=1e-3)
    assert profile["totals"]["idle"] < 1e6
    assert profile["shaders"][0]["latency"] == pytest.approx(700.4e6, rel=1e-3)
    assert {row["text"] for row in profile["instructions"][:10]} == {"s_waitcnt vmcnt(0)"}


def test_joined_traces_add_up(captures):
    parts = [sqttctl_json("isa", path)["totals"]
             for path in captures.glob("gfx1100/gemmold_run0_d?/capture.rgp")]
    joined = sqttctl_json("isa", captures / "gfx1100/gemmold_run0_d0/capture_merged.rgp")
    assert joined["totals"] == {key: sum(part[key] for part in parts) for key in parts[0]}


def test_raw_streams_cost_what_the_capture_does(captures):
    folder = captures / "gfx1100/gemm_run0"
    whole = sqttctl_json("isa", folder / "capture.rgp")["totals"]
    parts = [sqttctl_json("isa", folder / f"se{se}.sqtt")["totals"] for se in (0, 1)]
    assert whole == {key: sum(part[key] for part in parts) for key in whole}


@pytest.mark.parametrize("name, status", [("gfx1100/gemmold_run0_d1/capture.rgp", "no-wave"),
                                          ("gfx1100/sync_run0_d1/se2.sqtt", "not-requested")])
def test_absence_is_explained(captures, name, status):
    profile = sqttctl_json("isa", captures / name)
    assert (profile["status"], profile["instructions"]) == (status, [])
