# SPDX-License-Identifier: MIT
"""Every wave of the real traces, against what other decoders found in them."""

import collections
import csv
import io
import json

import pytest

from helpers import sqttctl, sqttctl_json


def expected_waves(engine):
    waves = engine.get("reference", {}).get("waves", engine.get("waves"))
    return collections.Counter(
        (wave.get("sa", wave.get("sh", 0)), wave.get("wgp", wave.get("cu")), wave["simd"],
         wave["slot"], wave["start"], wave["end"]) for wave in waves)


def read_waves(path):
    """By engine. A stream without waves is empty, which is exit code 3."""
    done = sqttctl("waves", path, code=None)
    engines = collections.defaultdict(collections.Counter)
    for row in csv.DictReader(io.StringIO(done.stdout)):
        engines[f"se{row['se']}"][tuple(
            int(row[key]) if row[key] else None
            for key in ("sa", "unit", "simd", "slot", "start", "end"))] += 1
    assert done.returncode == (0 if engines else 3), done.stderr
    return engines


def traces(shared, chip):
    found = sorted((shared / "data/captures" / chip).glob("*/expected.json"))
    assert found
    return [(path.parent, json.loads(path.read_text())["se"]) for path in found]


@pytest.mark.parametrize("chip", ["gfx950", "gfx1100", "gfx1200"])
def test_raw_streams(shared, chip):
    for folder, engines in traces(shared, chip):
        for name, engine in engines.items():
            found = sum(read_waves(folder / f"{name}.sqtt").values(), collections.Counter())
            assert found == expected_waves(engine), folder / name


@pytest.mark.parametrize("chip", ["gfx1100", "gfx1200"])
def test_captures(shared, chip):
    for folder, engines in traces(shared, chip):
        found = read_waves(folder / "capture.rgp")
        for name, engine in engines.items():
            assert found[name] == expected_waves(engine), folder / name

        report = sqttctl_json("report", folder / "capture.rgp")
        count = sum(expected_waves(engine).total() for engine in engines.values())
        assert report["verdict"] == "complete"
        assert report["waves"] == count
        assert [event["waves"] for event in report["events"]] == [count], folder


def test_joined_traces_have_the_waves_of_their_parts(shared):
    def lifetimes(waves):
        return collections.Counter((*wave[:4], wave[5] - wave[4]) for wave in waves.elements())

    paths = sorted(shared.glob("data/captures/*/*_d0/capture_merged.rgp"))
    assert paths
    for path in paths:
        parts = [json.loads(part.read_text())["se"] for part in
                 sorted(path.parent.parent.glob(path.parent.name[:-1] + "?/expected.json"))]
        found = read_waves(path)
        for name in parts[0]:
            assert lifetimes(found[name]) == sum(
                (lifetimes(expected_waves(part[name])) for part in parts), collections.Counter())
        assert [event["waves"] for event in sqttctl_json("report", path)["events"]] == [
            sum(expected_waves(engine).total() for engine in part.values()) for part in parts]


@pytest.mark.parametrize("pattern", ["gfx1100/gemm_run0", "gfx1100/radv_cmp_chain",
                                     "gfx1200/gemm_run0", "gfx1100/gemmold_run0_d?"])
def test_engines_joined_with_cat_are_read_as_their_capture_is(shared, tmp_path, pattern):
    folders = sorted((shared / "data/captures").glob(pattern))
    joined = tmp_path / "joined.sqtt"
    joined.write_bytes(b"".join(path.read_bytes() for folder in folders
                                for path in sorted(folder.glob("se*.sqtt"))))
    report = sqttctl_json("report", joined)
    parts = [sqttctl_json("report", folder / "capture.rgp") for folder in folders]
    assert len(report["engines"]) == len(parts[0]["engines"])
    assert [event["waves"] for event in report["events"]] == [part["waves"] for part in parts]
    if len(parts) == 1:
        assert report["activity"]["busy_ns"] == pytest.approx(parts[0]["activity"]["busy_ns"], 0.01)
    assert [note for note in report["notes"] if "engines are joined" in note]


def test_joined_streams_without_a_clock_are_named(shared, tmp_path):
    stream = (shared / "data/faults/streams/cwsr.sqtt").read_bytes()
    (tmp_path / "x.sqtt").write_bytes(stream * 2)
    report = sqttctl_json("report", tmp_path / "x.sqtt")
    assert (report["waves"], report["activity"]["busy_cycles"]) == (2, 2 * 609_900)
    assert "taken to follow one another" in report["notes"][0]
