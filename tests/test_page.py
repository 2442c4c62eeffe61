# SPDX-License-Identifier: MIT
"""The HTML page, in Chromium and in Firefox with the network off."""

import functools
import os
import random
import re
import shlex
import shutil

import pytest
from selenium.webdriver import Keys

import browsers
from games import Work, save_frames
from helpers import run, sqttctl, sqttctl_json
from made_up import BYTES, MONOTONIC_START_NS, PERCENT, MadeUpCapture, random_capture
from page import Page
from reports import exported, job_lines, report
from simulator import wait_for

pytestmark = pytest.mark.slow

STEAMVR = "data/jobs/steamvr-4.11.report.txt"
FRAME = [Work(1, 10000), Work(2, 3000, count=3), Work(3, 5000)]


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    with getattr(browsers, request.param)(tmp_path_factory.mktemp(request.param)) as started:
        yield started


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("pages")


@pytest.fixture(scope="module")
def written(folder):
    """Both browsers get the same page. Without a PATH, `view` starts no third."""
    @functools.cache
    def write(*arguments):
        path = folder / f"{write.cache_info().misses}.html"
        done = run(shutil.which("sqttctl"), "view", "-o", path, *arguments, code=None,
                   env={**os.environ, "PATH": ""})
        assert done.returncode in (0, 3), done.stderr
        return path.as_uri()
    return write


@pytest.fixture
def visit(browser, written):
    yield lambda *arguments: Page(browser, written(*arguments))
    assert browser.script(
        "return [navigator.onLine, performance.getEntriesByType('resource').length]") == [False, 0]


@pytest.fixture(scope="module")
def three_events(folder):
    made_up = MadeUpCapture()
    made_up.dispatch(0, 1000, 0x10000, waves=2)
    made_up.draw(1000, 4000, 0x20000, 0x30000, waves=6)
    made_up.dispatch(4000, 6000, 0x10000, waves=9)
    made_up.counter(b"Fetch size", BYTES, 1000, [10, 20, 30, 40, 50, 60])
    made_up.counter(b"L2 cache hit", PERCENT, 1000, [90, 10, 50, 50, 50, 50],
                    [[10, 90, 2, 2, 2, 2], [9, 9, 1, 1, 1, 1]])
    return made_up.save(folder / "three.rgp")


@pytest.fixture(scope="module")
def game(folder):
    """Frame 7 is slow."""
    return save_frames(folder / "game.rgp",
                       [FRAME] * 7 + [[Work(1, 90000), *FRAME[1:]]] + [FRAME] * 4)


@pytest.fixture(scope="module")
def simulated(folder):
    """Two programs, with kernel jobs and every counter."""
    run("sqttd-sim", "--workloads=2", "--", "sqttctl", "capture", "--all", "--duration=60ms", "-o",
        folder / "all.rgp", code=None)
    return folder / "all.rgp"


def section(arguments, title, *columns):
    """The first columns of a report's table. It leaves out one in which nothing is known."""
    text = sqttctl("report", "--top=9999", *arguments, code=None).stdout
    found = re.search(rf"^{title}.*\n((?:.+\n)+)", text, re.MULTILINE)
    head, *rows = [["–" if cell == "-" else cell for cell in re.split(r"\s{2,}", line.strip())]
                   for line in (found[1].splitlines() if found else [""])]
    return [[dict(zip(head, row)).get(column, "–") for column in columns] for row in rows]


def assert_as_reported(page, path):
    """Runs the command that the page gives for its stretch. Gives the number of figures."""
    *command, name = shlex.split(page.text("#details code"))
    assert command[:2] == ["sqttctl", "report"] and name == path.name
    assert command[3::2] == [end.replace(" ", "") for end in page.stretch()]
    arguments = [*command[2:], path]

    shown = page.details()
    counters = dict(section(["--by=counter", *arguments], "Counters$", "COUNTER", "VALUE"))
    assert shown == {name: counters[name] for name in shown}

    shaders = section(["--by=shader", *arguments], "Costliest shaders", "SHADER", "SHARE", "COST",
                      "EVENTS")
    top = page.summary("Costliest shaders")
    assert [row[1:3] for row in top] == [row[1:3] for row in shaders[:4]]
    if "Shaders" in page.texts("#tabs [aria-pressed=true]"):
        assert sorted([row.get(key, "–") for key in ("Shader", "Share", "Cost", "Events")]
                      for row in page.rows()) == sorted(shaders)

    processes = [[name if pid == "–" else f"{name} (pid {pid})", *figures]
                 for name, pid, *figures in section(arguments, "Kernel jobs by process", "PROCESS",
                                                    "PID", "BUSY", "TIME", "JOBS")]
    assert page.summary("Process") == processes
    return len(shown), len(top), len(processes)


def test_a_stretch_has_the_figures_of_the_report(visit, folder, simulated):
    generator = random.Random(1)
    for path, most in ((random_capture(1).save(folder / "random.rgp"), (3, 3, 0)),
                       (simulated, (12, 1, 1))):
        page, end, counts = visit(path), report(path, code=None)["duration_ns"], []
        page.press("Shaders")
        for start, stop in [(0, end), *(sorted(generator.sample(range(end), 2)) for _ in range(5))]:
            page.mark(f"{start}ns", f"{stop}ns")
            counts.append(assert_as_reported(page, path))
        assert all(count >= least for count, least in zip(counts[0], most))


def test_a_stretch_of_kernel_jobs_leaves_out_what_was_lost(visit, shared, folder):
    lines, path = (shared / STEAMVR).read_text().splitlines(), folder / "lossy.txt"
    path.write_text("\n".join([*lines[:1999], "CPU:1 [LOST 900 EVENTS]", *lines[2900:]]) + "\n")
    page, (lost,) = visit(path), report(path, code=3)["unknown"]
    assert page.colours() > 5 and page.text("#verdict") == "lossy"
    for start, end in ((0, "9s"), ("2000ms", "2020ms"),
                       (f"{lost['start_ns'] + 10**8}ns", f"{lost['start_ns'] + 10**9}ns")):
        page.mark(start, end)
        assert assert_as_reported(page, path)[2] > 0
    page.press("Clear")
    page.press("Gaps")
    assert page.column("Cause")[0] == report(path, code=3)["gaps"][0]["cause"]


def test_a_stretch_is_marked_by_dragging_and_by_keys(visit, three_events):
    page = visit(three_events)
    assert page.legend()["l2_hit_rate"] == "20.4%" and page.stretch() == ("", "")

    page.drag(page.at(2.5, "events"), page.at(1, "events"), page.at(0.5, "events"))
    assert [float(end.split()[0]) for end in page.stretch()] == pytest.approx([0.5, 2.5], abs=0.01)
    assert assert_as_reported(page, three_events) == (2, 2, 0)
    assert page.legend()["l2_hit_rate"] != "20.4%"
    start = page.stretch()[0]
    page.drag(page.at(2.5, "events"), page.at(5, "events"))
    assert page.stretch()[0] == start and float(page.stretch()[1][:-3]) == pytest.approx(5, 0.01)

    page.point_at((5, 5))
    page.keys(Keys.ESCAPE, Keys.ARROW_RIGHT, Keys.ARROW_RIGHT, "m")
    assert page.stretch() == ("1 us", "4 us") and page.details()["fetch_bytes"] == "90 B"
    page.keys(Keys.ARROW_RIGHT, "]")
    assert page.stretch() == ("1 us", "6 us")
    page.keys("[")
    assert page.stretch() == ("4 us", "6 us")

    page.type("#from", "0")
    page.type("#to", "2000ns", Keys.ENTER)
    assert page.details() == {"fetch_bytes": "30 B", "l2_hit_rate": "18.0%"}
    assert page.legend()["l2_hit_rate"] == "18.0%"
    page.mark("soon", "3us")
    assert "Give a time" in page.get("#from", "validationMessage")
    assert page.details()["fetch_bytes"] == "30 B"


def test_a_click_on_a_chart_pins_the_time_and_keeps_the_selection(visit, three_events):
    page = visit(three_events)
    page.click_at(page.at(0.5, "events"))
    assert page.details()["Waves"] == "2" and page.details()["fetch_bytes"] == "10 B"
    assert page.chosen()["#"] == "0"

    page.point_at(page.at(0.5, "Counters"))
    assert re.fullmatch(r"at 0\.(49|5)\d* us", page.text(".axis .value"))
    assert page.legend()["l2_hit_rate"] == "90.0%"
    page.click_at(page.at(1.5, "Counters"))
    page.point_at((5, 5))
    assert re.fullmatch(r"pinned at 1\.(49|5)\d* us", page.text(".axis .value"))
    assert page.legend()["l2_hit_rate"] == "10.0%" and page.chosen()["#"] == "0"
    page.keys("p")
    assert page.text(".axis .value") == "values over the view"


def test_the_strip_chooses_a_frame_and_its_passes(visit, game):
    page, found = visit(game), report(game)
    assert page.text("#details h2").startswith(f"Frame {found['frame_summary']['typical']} ")
    assert page.colours(".strip canvas") > 3
    assert any(name.startswith("passes on ") for name in page.legend())

    strip = page.box(".strip canvas")
    page.click_at((strip["x"] + 48 * 7.5, strip["y"] + 30))
    frame = found["frames"][7]
    assert [float(end[:-3]) * 1000 for end in page.stretch()] == pytest.approx(
        [frame["start_ns"], frame["start_ns"] + frame["duration_ns"]])
    assert found["frame_summary"]["outliers"][0]["differences"][0]["message"] in page.tooltip()
    passes = section(["--by=pass", "--frame=7", game], "Frame 7", "PASS", "SHARE", "COST")
    assert passes and sorted([row["Pass"], row["Share"], row["Cost"]] for row in page.rows()) \
        == sorted(passes)
    assert_as_reported(page, game)

    page.keys(".")
    assert set(page.column("Frame")) == {"8"}
    page.press("frame 7", "#remarks")
    page.press("Frames")
    assert (page.chosen()["Frame"], page.chosen()["Note"]) == ("7", "stands out")


@pytest.fixture(scope="module")
def watched(folder):
    """On a busy machine, the watch may miss the first hitches, or catch one of the machine's."""
    hitches = " ".join(f"--hitch {1500 * index}ms:200ms" for index in range(1, 17))
    run("sqttd-sim", "--workload", hitches, "--", "sqttctl", "watch", "--when=frame>150ms",
        "--duration=50s", "-o", folder / "hitch.rgp")
    return folder / "hitch.rgp"


def test_a_watch_opens_on_its_hitch_with_the_cause(visit, watched):
    page, hitch = visit(watched), report(watched)["hitch"]
    assert [round(float(end[:-3]) * 10**6) for end in page.stretch()] == \
        [hitch["start_ns"], hitch["start_ns"] + hitch["duration_ns"]]
    assert f"Cause {hitch['message']}" in page.texts("#remarks .finding")
    assert hitch["frame"] is None or page.text("#details h2").startswith(f"Frame {hitch['frame']} ")
    assert assert_as_reported(page, watched)[2] > 0


def test_a_programs_spans_are_a_row_and_a_table(visit, folder):
    made_up = MadeUpCapture()
    made_up.dispatch(0, 6000, 0x10000)
    page = visit(made_up.save(folder / "spans.rgp", marks={"spans": [
        {"name": "physics", "tid": 7, "depth": 0, "start_ns": MONOTONIC_START_NS + 1000,
         "end_ns": MONOTONIC_START_NS + 3000}]}))
    page.click_at(page.at(2, "spans of thread 7, depth 0"))
    assert [page.chosen()[key] for key in ("Span", "Duration")] == ["physics", "2 us"]


def test_two_captures_are_paired_as_diff_pairs_them(visit, folder):
    old = save_frames(folder / "old.rgp", [FRAME] * 8)
    new = save_frames(folder / "new.rgp", [[Work(9, 15000), *FRAME[1:]]] * 8)
    page, found = visit(old, new), sqttctl_json("diff", old, new, code=4)
    assert page.text("#verdict") == "regression"
    assert f"{found['change']:+.1%}" in page.text("#remarks")
    assert sorted((row["Shader"], row["Outcome"], row["Paired by"]) for row in page.rows()) == \
        sorted((" → ".join(dict.fromkeys([row["old"]["name"], row["new"]["name"]])),
                row["outcome"], row["paired_by"]) for row in found["groups"])
    assert [page.chosen()[key] for key in ("Change", "Old", "New")] == ["+5 us", "10 us", "15 us"]
    assert ["Median", "10 us", "15 us"] in page.summary("Figure")

    plots = page.box(".plot"), page.box(".timeline + .timeline .plot")
    assert plots[0]["y"] < plots[1]["y"] < page.box("main")["y"]
    page.keys("w")
    length = page.view().split("(")[1]
    page.press("Old", "#sides")
    assert page.view().split("(")[1] == length
    page.press("Passes")
    assert len(page.rows()) == len(found["passes"])
    page.click("#table tbody tr")
    pair = page.text("#details h2")
    assert Page(page.browser, page.copied("#copy-link")).text("#details h2") == pair

    by_hand = visit("--pair=0x10000=0x90000", old, new)
    assert by_hand.chosen()["Paired by"] == "manual"


def test_a_link_holds_the_view(visit, game):
    def state():
        return (page.view(), page.stretch(), page.rows(), page.chosen(), page.text("#details"),
                page.texts("[aria-pressed=true]"), page.get("#filter", "value"),
                page.text(".axis .value"))

    page = visit(game)
    first = state()
    page.keys("..")
    page.wheel(page.middle(".axis canvas"), -200)
    page.click(".axis canvas")
    page.press("Events")
    page.type("#filter", "0x20000")
    page.press("Start")
    page.click("#table tbody tr:nth-child(2)")
    link, wanted = page.copied("#copy-link"), state()
    assert all(part != before for part, before in zip(wanted, first))

    wait_for(lambda: page.script("return location.href") == link, "the address")
    page.reload()
    assert state() == wanted
    page = Page(page.browser, link)
    assert state() == wanted

    page.script("location.hash = 'view=x_1&stretch=9_9&select=a:b&tab=None&counters=7&pane=c'")
    wait_for(lambda: page.stretch() == ("", ""), "the new link")
    page.settle()
    assert page.view().startswith("0") and len(page.rows()) == 3


def test_the_filter_finds_numbers_and_every_stage(visit, three_events):
    page = visit(three_events)
    page.press("Events")
    for text, numbers in (("#2", ["2"]), ("0x20000", ["1"]), ("DISPATCH cs", ["2", "0"])):
        page.type("#filter", text)
        assert page.column("#") == numbers
    page.type("#filter", "bloom")
    assert page.text("#table").strip() == "Nothing here matches “bloom”."

    page.press("Shaders")
    page.type("#filter", "0x20000")
    assert page.column("Shader") == ["ps @0x30000"]
    page.mark(5, 6)
    page.press("Clear the stretch to see 1.")
    page.type("#filter", "#1")
    page.press("Events has 1.")
    assert page.column("#") == ["1"]


def test_ids_are_found_and_instructions_say_whose_they_are(visit, shared):
    path = shared / "data/captures/gfx1100/radv_branch_cost/capture.rgp"
    page, found = visit(path), report(path)
    assert page.text("#verdict") == "complete" and page.colours() > 20
    event = max(found["events"], key=lambda event: event["duration_ns"])
    page.press("Events")
    page.type("#filter", event["shader_id"])
    assert str(event["index"]) in page.column("#")
    page.click("#table tbody tr")
    page.press("Instructions", "#details")
    assert re.search(rf"those of event {event['index']},|the shader's.*not in event",
                     page.text("#caption"))

    wanted = [line for line in sqttctl_json("isa", path)["instructions"] if line["hits"]]
    head, *rows = [line.split("\t") for line in page.copied("#copy-table").splitlines()]
    assert wanted and {(row[1], row[head.index("Hits")]) for row in rows} >= \
        {(line["text"], f"{line['hits']:,}") for line in wanted}
    assert page.chosen()["Instruction"] == max(wanted, key=lambda line: line["latency"])["text"]
    page.press("Stall")
    assert page.column("Stall")[0] == f"{max(line['stall'] for line in wanted):,}"


@pytest.fixture(scope="module")
def kernel(root, folder):
    """A capture of a kernel, its code object, and one that gives a private file as its source."""
    shutil.copy(root / "tests/kernels/light.cl", folder / "private")
    for name, source in ("light", root / "tests/kernels/light.cl"), ("other", folder / "private"):
        run("clang-19", "-g", "-O2", "--target=amdgcn-amd-amdhsa", "-mcpu=gfx1030", "-nogpulib",
            "-mwavefrontsize64", "-DINLINED", "-I", root / "tests/kernels", "-xcl", source, "-o",
            folder / f"{name}.hsaco")
    run("sqttd-sim", "--chip=navi21", f"--workload=--scene compute --shader {folder}/light.hsaco",
        "--", "sqttctl", "capture", "--instructions", "--no-counters", "--frames=2", "--engines=0",
        "-o", folder / "light.rgp")
    return folder / "light.rgp", folder / "light.hsaco", folder / "other.hsaco"


def test_a_wait_leads_to_its_load_and_its_line(visit, kernel):
    path, names, other = kernel
    wait = sqttctl_json("isa", "--names-from", names, "--shader=light", path)["instructions"][0]
    load = wait["waits_for"][0]
    page = visit(path, f"--names-from={names}")
    page.press("Clear")
    page.press("Shaders")
    page.type("#filter", "light")
    page.click("#table tbody tr")
    page.press("Instructions", "#details")
    assert page.text("#caption").startswith("The figures are the shader's")
    source, instructions = page.box(".table"), page.box(".instructions")
    assert source["x"] + source["width"] <= instructions["x"] and source["y"] == instructions["y"]

    assert page.chosen(".instructions")["Instruction"] == wait["text"]
    page.click(".instructions [aria-current] a")
    chosen = page.chosen(".instructions")
    assert int(chosen["PC"], 16) == int(load["address"], 16)
    assert chosen["Instruction"] == load["text"]
    line = page.chosen(".table:first-child")
    assert line["Line"] == str(load["source"][0]["line"])
    assert line["Source"].endswith("// load") and float(line["Share"][:-1]) > 75

    rows = page.rows()
    assert any("#pragma nounroll" in row["Source"] for row in rows)
    page.script("document.querySelector('.table').scrollTop = 0")
    page.click("td", next(row["Source"] for row in rows if "albedo[pixel]" in row["Source"]))
    related = page.texts(".instructions .related td:nth-child(2)")
    assert any(text.startswith("global_load") for text in related) and load["text"] not in related

    html = exported("html", f"--names-from={other}", path)
    assert "/private" in html and "#pragma nounroll" not in html


def test_values_are_copied_and_text_stays_text(visit, folder):
    labels = ["</script><img src=x onerror=\"document.title='owned'\">", "<!--<script>", "=1+1"]
    made_up = MadeUpCapture(gpu=b"<b>GPU</b>")
    for index, label in enumerate(labels):
        made_up.push(100 * index, label.encode())
        made_up.dispatch(100 * index, 100 * index + 50, 0x10000)
        made_up.pop(100 * index + 50)
    made_up.counter(b"<i>size</i>", BYTES, 100, [1, 2, 3])
    path = made_up.save(folder / "<u>'$x.rgp", notes=["<img src=y>"])
    page = visit(path)
    page.press("Events")
    assert page.column("Label") == labels
    assert page.text("#title") == path.name and "<b>GPU</b>" in page.text("#summary")

    head, *rows = [line.split("\t") for line in page.copied("#copy-table").splitlines()]
    assert [row[head.index("Label")] for row in rows] == [*labels[:2], "'=1+1"]
    page.mark("100ns", "300ns")
    assert_as_reported(page, path)
    assert "<i>size</i>\t5 B\n" in page.copied("#copy-details")
    page.press("1 note")
    assert "<img src=y>" in page.text("#details") and page.texts("img, i, u") == []


@pytest.fixture(scope="module")
def crowded(folder):
    """110,000 events under labels that last longer, and more samples than the page holds."""
    made_up = MadeUpCapture(repeats=1100)
    for index in range(100):
        made_up.push(100 * index, b"label")
        made_up.dispatch(100 * index, 100 * index + (90 if index == 98 else 10 + index % 7),
                         0x10000 * (1 + index % 3), waves=1)
        made_up.pop(100 * index + 95)
    for name in range(12):
        made_up.counter(b"Size %d" % name, BYTES, 100, [index % 7 for index in range(90000)])
    return made_up.save(folder / "crowded.rgp")


def test_many_labels_and_events_cost_no_table_and_no_figure(visit, crowded):
    page = visit(crowded)
    page.press("Shaders")
    page.mark("8000400ns", "8888000ns")
    assert assert_as_reported(page, crowded) == (12, 3, 0)
    page.mark("8000401ns", "8888000ns")
    assert all(value.startswith("≈") for value in page.details().values())

    page.press("Clear")
    page.press("Events")
    assert page.column("Duration")[0] == "90 ns"
    page.press("Findings")
    assert re.search(r"95,000 short labels.*merged", page.text("#details"))
    assert "10,000 short events" in page.text("#details")


def test_the_job_that_waited_longest_is_kept(visit, folder):
    path = folder / "jobs.txt"
    if not path.exists():
        path.write_text("".join(
            job_lines("game", 10, 1, *(9000 * index + time for time in (0, 10, 5000)))
            .replace("fence=1:1", f"fence=1:{index + 1}") for index in range(62000))
            + job_lines("late", 20, 2, 100_000_000, 600_000_000, 600_000_100))
    page = visit(path)
    page.mark(0, "")
    page.press("Jobs")
    assert page.text("#caption").startswith("60,000 of")
    page.press("Waited")
    assert [page.rows()[0][key] for key in ("Process", "Waited")] == ["late (pid 20)", "500 ms"]
    assert assert_as_reported(page, path)[2] == 2


def test_long_tables_and_the_layout(visit, folder):
    made_up = MadeUpCapture()
    for index in range(1200):
        made_up.dispatch(2000 * index, 2000 * index + 1300 - index, 0x10000 * (index + 1), waves=1)
    page = visit(made_up.save(folder / "long.rgp"))
    page.press("Events")
    page.click("#table tbody tr")
    table, details = page.box("#table"), page.box("#details")
    assert table["x"] + table["width"] <= details["x"] and details["y"] <= table["y"]
    assert details["height"] > 200 and page.get("html", "scrollHeight") == browsers.HEIGHT

    page.keys(Keys.END)
    row = page.box("#table [aria-current]")
    assert page.chosen()["#"] == "1199" and "event 1199" in page.text("#details h2")
    assert table["y"] < row["y"] <= table["y"] + table["height"] - row["height"] + 1
    page.press("Waves")
    assert page.get(".table", "scrollTop") == 0 and page.column("#")[0] == "0"

    page.type("#filter", "#499")
    page.click("#table tbody tr")
    page.type("#filter", Keys.TAB, Keys.TAB, Keys.ARROW_DOWN)
    assert page.chosen()["#"] == "500" and page.get(".table", "scrollTop") > 0
    page.press("Shaders")
    assert page.get(".table", "scrollTop") == 0
    page.press("Events")
    assert page.get(".table", "scrollTop") == 0


def test_keys_menus_tooltips_and_the_theme(visit, three_events):
    page = visit(three_events)
    whole = page.view()
    page.click_at(page.at(4.4, "events"))
    assert page.tooltip().endswith("\n2 us")
    page.keys("f")
    assert page.view().endswith("(3 us)")
    page.keys("aaaaa")
    assert page.view().endswith("(3 us)") and page.tooltip().endswith("\n3 us")
    page.keys("0")
    assert page.view() == whole and page.tooltip().endswith("\n2 us")
    page.point_at(page.middle("#table"))
    assert page.tooltip() is None

    page.click("#picker summary")
    page.click("#picker input[name=fetch_bytes]")
    assert "fetch_bytes" not in page.legend() and page.get("#picker", "open")
    page.keys(Keys.ESCAPE)
    assert not page.get("#picker", "open") and page.details()["Waves"] == "9"
    page.click("#help summary")
    assert page.get("#help", "open")
    page.click("#title")
    assert not page.get("#help", "open")

    background = "return getComputedStyle(document.body).backgroundColor"
    before = page.script(background)
    page.click("#theme")
    assert page.script(background) != before


def test_a_window_keeps_true_times_and_tells_what_is_unknown(visit, folder):
    made_up = MadeUpCapture()
    made_up.dispatch(0, 4000, 0x10000, waves=32, lds=1024)
    made_up.dispatch(4000, 6000, 0x10000, waves=32, lds=8192)
    made_up.stall(3000, 3500)
    path = made_up.save(folder / "window.rgp", counters={
        "unknown": [{"name": "l0_hit_rate", "reason": "the driver closed the window"}]})
    page = visit(path, "--from=3us", "--to=5us")
    assert page.view().endswith("(2 us)") and "stalls" in page.legend()
    assert (page.column("Cost"), page.column("Share")) == (["2 us"], ["100.0%"])
    assert "LDS" not in page.texts("#table th")
    page.press("Events")
    assert (page.column("Duration"), page.column("In window")) == (["4 us", "2 us"], ["1 us"] * 2)
    page.click("#table tbody tr")
    assert "cut by the window" in page.text("#details h2")
    assert (page.details()["Stalled"], page.details()["Occupancy"]) == ("500 ns", "25.0%")
    page.press("Findings")
    assert "l0_hit_rate: the driver closed" in page.text("#details")


def test_inputs_without_a_clock_or_without_waves(visit, shared, folder):
    path = shared / "data/captures/gfx950/gemm_run0/se0.sqtt"
    page = visit(path)
    assert "cycles" in page.view()
    page.keys("m")
    assert assert_as_reported(page, path)[1] > 0
    assert visit(MadeUpCapture().save(folder / "empty.rgp")).text("#verdict") == "empty"
