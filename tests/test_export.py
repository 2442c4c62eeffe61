# SPDX-License-Identifier: MIT
"""`sqttctl waves`, the CSV tables, and the options of `export` and `view`."""

import csv
import io
import json
import os
import resource
import shutil
import signal

import pytest

from helpers import run, sqttctl, sqttctl_json
from made_up import BYTES, PERCENT, MadeUpCapture


@pytest.fixture
def capture(tmp_path):
    made_up = MadeUpCapture()
    made_up.push(100, b"first")
    made_up.dispatch(100, 200, 0x10000, waves=2)
    made_up.pop(200)
    made_up.draw(300, 500, 0x20000, 0x30000, waves=1)
    made_up.counter(b"Fetch size", BYTES, 100, [32, 64, 96, 128, 160])
    requests, hits = [0, 4, 4, 4, 4], [0, 1, 2, 3, 4]
    made_up.counter(b"L2 cache hit", PERCENT, 100, [0, 25, 50, 75, 100], [requests, hits])
    return made_up.save(tmp_path / "x.rgp")


def table(text, *columns):
    rows = list(csv.DictReader(io.StringIO(text), strict=True))
    assert all(None not in row and None not in row.values() for row in rows)
    return [tuple(row[column] for column in columns) for row in rows]


def export_csv(*arguments, **options):
    return sqttctl("export", "--format=csv", "-o", "-", *arguments, **options).stdout


def test_waves(capture):
    text = sqttctl("waves", capture).stdout
    assert table(text, "simd", "start", "end", "stage", "event", "start_ns", "end_ns") == [
        ("0", "100", "200", "cs", "0", "100", "200"), ("1", "100", "200", "cs", "0", "100", "200"),
        ("2", "300", "500", "gs", "1", "300", "500"), ("3", "300", "500", "ps", "1", "300", "500")]
    assert export_csv("--table=waves", capture) == text
    assert table(sqttctl("waves", "--label=first", capture).stdout, "simd") == [("0",), ("1",)]
    assert table(sqttctl("waves", "--from=250ns", capture).stdout, "simd") == [("2",), ("3",)]


def test_a_wave_that_outlasts_the_trace_has_no_end(tmp_path):
    made_up = MadeUpCapture()
    made_up.dispatch(100, None, 0x10000, waves=1)
    text = sqttctl("waves", made_up.save(tmp_path / "x.rgp"), code=None).stdout
    assert table(text, "start", "end", "end_ns") == [("100", "", "")]


def test_waves_of_a_busy_gpu_equal_those_of_amds_decoder(shared):
    folder = shared / "data/captures/gfx950/dense_rocprofv3"
    expected = json.loads((folder / "expected.json").read_text())["se"]["se0"]["waves"]
    text = sqttctl("waves", folder / "se0.sqtt").stdout
    assert sorted(table(text, "unit", "simd", "slot", "start", "end")) == sorted(
        tuple(str(wave[key]) for key in ("cu", "simd", "slot", "start", "end"))
        for wave in expected)


def test_gfx8_has_no_waves_to_list(shared):
    done = sqttctl("waves", shared / "data/radv/25.0.7/polaris10/capture.rgp", code=1)
    assert "GFX8" in done.stderr and not done.stdout


def test_events(capture):
    assert table(export_csv(capture), "name", "start_ns", "duration_ns", "waves", "num_groups_x",
                 "label", "fetch_bytes", "l2_hit_rate") == [
        ("vkCmdDispatch", "100", "100", "2", "2", "first", "64", "25"),
        ("vkCmdDraw", "300", "200", "2", "", "", "288", "87.5")]
    assert table(export_csv("--from=200ns", capture), "index") == [("1",)]


def test_counters(capture):
    rows = table(export_csv("--table=counters", "--from=100ns", "--to=300ns", capture),
                 "counter", "unit", "time_ns", "value")
    assert rows[:4] == [
        ("fetch_bytes", "bytes", "100", "32"), ("fetch_bytes", "bytes", "200", "64"),
        ("l2_hit_rate", "percent", "100", ""), ("l2_hit_rate", "percent", "200", "25")]


def test_real_counters_are_all_there_and_repeat_exactly(shared):
    path = shared / "data/captures/gfx1100/radv_exp_chain/capture.rgp"
    text = export_csv("--table=counters", path)
    assert table(text, "counter", "unit") == [
        (counter["name"], counter["unit"]) for counter in sqttctl_json("report", path)["counters"]
        for _ in range(counter["samples"])]
    assert export_csv("--table=counters", path) == text


def test_jobs(shared):
    rows = table(export_csv(shared / "data/jobs/steamvr-4.11.report.txt"), "ring", "executed_ns")
    assert len(rows) == 783
    assert sum(int(time) for ring, time in rows if ring == "gfx" and time) == 1160221398


@pytest.mark.parametrize("label, cell", [
    (b"=1+1", "'=1+1"), (b"+1", "'+1"), (b"-1", "'-1"), (b"@SUM(A1)", "'@SUM(A1)"),
    (b" =1", "' =1"), (b"\t=1", "?=1"), (b'a,"b"\r\nc', 'a,"b"??c'), (b"a-b", "a-b"),
    (b"</script><img onerror=x>", "</script><img onerror=x>"), ("тень".encode(), "тень"),
])
def test_a_label_stays_text(tmp_path, label, cell):
    made_up = MadeUpCapture()
    made_up.push(100, label)
    made_up.dispatch(100, 200, 0x10000)
    made_up.pop(200)
    assert table(export_csv(made_up.save(tmp_path / "x.rgp")), "label") == [(cell,)]


@pytest.mark.parametrize("name, form", [("a.pftrace", "perfetto"), ("a.perfetto-trace", "perfetto"),
                                        ("a.syscap", "sysprof"), ("a.b.HTML", "html"),
                                        ("a.csv", "csv")])
def test_the_suffix_chooses_the_format(capture, tmp_path, name, form):
    sqttctl("export", capture, "-o", tmp_path / name)
    sqttctl("export", "--format", form, capture, "-o", tmp_path / "chosen.htm")
    by_suffix, chosen = (tmp_path / name).read_bytes(), (tmp_path / "chosen.htm").read_bytes()
    assert (by_suffix[:8], len(by_suffix)) == (chosen[:8], len(chosen)) and chosen


def test_the_window_reaches_the_timeline(capture, tmp_path):
    for window, expected in [([], (True, True)), (["--to=250ns"], (True, False)),
                             (["--from=250ns"], (False, True))]:
        sqttctl("export", *window, capture, "-o", tmp_path / "a.syscap")
        data = (tmp_path / "a.syscap").read_bytes()
        assert (b"vkCmdDispatch" in data, b"vkCmdDraw" in data) == expected


@pytest.mark.parametrize("options, code, message", [
    ([], 2, "an output is needed"),
    (["-o", "a.json"], 2, "give --format"),
    (["-o", "a.csv", "--format=xml"], 2, "'xml' is not"),
    (["-o", "a.html", "--table=events"], 2, "only for CSV"),
    (["-o", "./x.rgp", "--format=csv"], 2, "is the input"),
    (["-o", "a.csv", "--table=jobs"], 1, "no kernel jobs"),
    (["-o", "none/a.csv"], 1, "cannot create none/a.csv"),
    (["-o", "/dev/full", "--format=csv"], 1, "No space left"),
])
def test_a_refusal_leaves_no_file(capture, tmp_path, options, code, message):
    before = capture.read_bytes()
    assert message in sqttctl("export", capture, *options, code=code, cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == [capture] and capture.read_bytes() == before


def test_a_failed_write_keeps_the_older_file(capture, tmp_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    output = tmp_path / "a.csv"
    output.write_text("older")
    done = sqttctl("export", capture, "-o", output, code=1, preexec_fn=limit_file_size)
    assert "File too large" in done.stderr
    assert output.read_text() == "older" and len(list(tmp_path.iterdir())) == 2


def view(tmp_path, *arguments):
    """With no other programs than those that the test has put in its directory."""
    return run(shutil.which("sqttctl"), "view", *arguments, cwd=tmp_path,
               env={**os.environ, "PATH": str(tmp_path)})


def test_view_opens_the_page(capture, tmp_path):
    opener = tmp_path / "xdg-open"
    opener.write_text('#!/bin/sh\nprintf "%s\\n" "$@" > opened\n')
    opener.chmod(0o755)
    capture.rename(tmp_path / "-a b;c.rgp")
    view(tmp_path, "--", "-a b;c.rgp")
    page = tmp_path / "-a b;c.rgp.html"
    assert (tmp_path / "opened").read_text() == f"{page}\n"
    assert page.read_text().lower().startswith("<!doctype html>")


def test_view_without_a_browser_says_where_the_page_is(capture, tmp_path):
    done = view(tmp_path, capture, "-o", "page.html")
    assert str(tmp_path / "page.html") in done.stderr and "xdg-open" in done.stderr
    assert (tmp_path / "page.html").exists()
