# SPDX-License-Identifier: MIT
"""`sqttctl annotate`, on real captures whose markers were taken out."""

import json
import os
import re

import pytest

import containers
from helpers import sqttctl, sqttctl_json

# A write to USERDATA_2 or _3 as nibbles, lowest first.
MARKER_WRITE = re.compile("(?<=9...)[23](?=43c)")


def nibbles(data):
    return data[::-1].hex()[::-1]


def blank(stream):
    return bytes.fromhex(MARKER_WRITE.sub("0", nibbles(stream))[::-1])[::-1]


def blanked_copy(source, path):
    data = source.read_bytes()
    for stream in containers.streams(data):
        data = data.replace(stream, blank(stream))
    path.write_bytes(data)
    return path


def events(path):
    keys = ("waves", "start_ns", "duration_ns", "shader_id", "num_groups", "local_size")
    return [{key: event[key] for key in keys} for event in sqttctl_json("report", path)["events"]]


@pytest.fixture
def original(shared):
    return shared / "data/captures/gfx1100/radv_branch_cost/capture.rgp"


@pytest.mark.parametrize("name", ["branch_cost", "cmp_chain", "data_deps", "exp_chain",
                                  "single_wave"])
def test_recovered_events_are_radvs(shared, tmp_path, name):
    original = shared / f"data/captures/gfx1100/radv_{name}/capture.rgp"
    ours = tmp_path / "ours.rgp"
    done = sqttctl("annotate", blanked_copy(original, tmp_path / "blank.rgp"), "-o", ours)

    assert "marked 1 dispatch and 0 inferred draws" in done.stderr
    assert events(ours) == events(original) and events(ours)[0]["num_groups"] == [256, 1, 1]
    assert sqttctl_json("report", ours)["events"][0]["name"] == "dispatch"
    assert sqttctl("waves", ours).stdout == sqttctl("waves", original).stdout
    assert sorted(os.listdir(tmp_path)) == ["blank.rgp", "ours.rgp"]


@pytest.mark.parametrize("name", ["gfx1100/gemm_run0", "gfx1100/ops_run0", "gfx1200/gemm_run0",
                                  "gfx1200/handwrittenold_run0"])
def test_instructions_stay_the_same(shared, tmp_path, name):
    original = shared / "data/captures" / name / "capture.rgp"
    ours = blanked_copy(original, tmp_path / "ours.rgp")
    assert "marked 1 dispatch" in sqttctl("annotate", ours, "-o", ours).stderr

    instructions = sqttctl_json("isa", ours)["instructions"]
    assert instructions and instructions == sqttctl_json("isa", original)["instructions"]


def test_capture_with_markers_is_copied(original, tmp_path):
    assert "has markers already" in sqttctl("annotate", original, "-o", tmp_path / "out").stderr
    assert (tmp_path / "out").read_bytes() == original.read_bytes()


@pytest.mark.parametrize("name", ["gfx950/gemm_run0/se0.sqtt", "gfx1200/gemm_run0/se0.sqtt"])
def test_raw_stream_gives_a_raw_stream(shared, tmp_path, name):
    original, raw, ours = shared / "data/captures" / name, tmp_path / "raw", tmp_path / "ours"
    raw.write_bytes(re.sub(b"(?<=[\x80-\xff])[BC](?=\xc3)", b"@", original.read_bytes())
                    if "gfx950" in name else blank(original.read_bytes()))
    assert "marked" in sqttctl("annotate", raw, "-o", ours).stderr
    assert ours.read_bytes()[:8] == raw.read_bytes()[:8]
    assert sqttctl("waves", ours).stdout == sqttctl("waves", raw).stdout
    assert "has markers already" in sqttctl("annotate", ours, "-o", raw).stderr


def test_cut_capture_stays_truncated(original, tmp_path):
    cut, ours = blanked_copy(original, tmp_path / "cut.rgp"), tmp_path / "ours.rgp"
    os.truncate(cut, 20000)
    assert "the file ends" in sqttctl("annotate", cut, "-o", ours, code=3).stderr
    assert sqttctl_json("check", ours, code=3)["verdict"] == "truncated"


def test_result_goes_along(original, tmp_path):
    raw, ours = blanked_copy(original, tmp_path / "raw.rgp"), tmp_path / "ours.rgp"
    result = {"schema": 1, "verdict": "complete", "bytes": raw.stat().st_size,
              "target": {"pid": 7, "name": "game"}}
    (tmp_path / "raw.rgp.json").write_text(json.dumps(result))
    sqttctl("annotate", raw, "-o", ours)

    carried = json.loads((tmp_path / "ours.rgp.json").read_text())
    assert (carried["target"], carried["events"]) == (result["target"], {"count": 1})
    assert carried["bytes"] == ours.stat().st_size


def test_failures_leave_nothing(original, tmp_path):
    (tmp_path / "text").write_text("hello\n")
    assert "-o OUT" in sqttctl("annotate", original, code=2).stderr
    assert "text" in sqttctl("annotate", tmp_path / "text", "-o", tmp_path / "out", code=1).stderr
    assert "regular file" in sqttctl("annotate", original, "-o", "-", code=1).stderr
    assert "No space" in sqttctl("annotate", original, "-o", "/dev/full", code=1).stderr
    assert os.listdir(tmp_path) == ["text"]
