# SPDX-License-Identifier: MIT
"""The HTML page, in Chromium with the network off."""

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.by import By

from helpers import sqttctl, sqttctl_json
from made_up import BYTES, MadeUpCapture
from simulator import wait_for

pytestmark = pytest.mark.slow


class Page:
    def __init__(self, driver):
        self.driver = driver

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(node => node.textContent)",
            selector)

    def press(self, label):
        self.driver.find_element(By.XPATH, f"//button[text()='{label}']").click()

    def column(self, title, table="#table"):
        return self.texts(f"{table} td:nth-child({self.texts(f'{table} th').index(title) + 1})")

    def details(self):
        return dict(zip(self.texts("#details dt"), self.texts("#details dd")))

    def range(self):
        return self.find("#range").text

    def colours(self):
        """How many the timeline has, once it is drawn."""
        return self.driver.execute_async_script("""
            requestAnimationFrame(() => {
              const plot = document.getElementById("plot");
              const image = plot.getContext("2d").getImageData(0, 0, plot.width, plot.height);
              arguments[0](new Set(new Uint32Array(image.data.buffer)).size);
            })""")


@pytest.fixture(scope="module")
def driver():
    options = webdriver.ChromeOptions()
    for argument in ("--headless=new", "--no-sandbox", "--disable-dev-shm-usage",
                     "--window-size=1400,1000", "--host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options) as chromium:
        chromium.set_network_conditions(offline=True, latency=0, throughput=0)
        yield chromium


@pytest.fixture
def visit(driver, tmp_path):
    def load(source, *options, code=0):
        sqttctl("export", source, "-o", tmp_path / "page.html", *options, code=code)
        driver.get((tmp_path / "page.html").as_uri())
        return Page(driver)
    yield load
    assert [entry for entry in driver.get_log("browser") if entry["level"] == "SEVERE"] == []
    assert driver.execute_script("return performance.getEntriesByType('resource')") == []


@pytest.fixture
def three_events(tmp_path):
    made_up = MadeUpCapture()
    made_up.dispatch(0, 1000, 0x10000, waves=2)
    made_up.draw(1000, 4000, 0x20000, 0x30000, waves=6)
    made_up.dispatch(4000, 6000, 0x10000, waves=9)
    made_up.counter(b"Fetch size", BYTES, 1000, [10, 20, 30, 40, 50, 60])
    return made_up.save(tmp_path / "x.rgp")


def test_zoom_select_and_read_instructions(visit, driver, shared):
    path = shared / "data/captures/gfx1100/radv_branch_cost/capture.rgp"
    page = visit(path)
    assert page.find("#verdict").text == "complete" and page.colours() > 20

    whole = page.range()
    middle = ScrollOrigin(page.find("#plot"), 0, 0)
    ActionChains(driver).scroll_from_origin(middle, 0, -400).perform()
    wait_for(lambda: page.range() != whole, "the zoom")

    page.find("#plot").send_keys(Keys.ESCAPE)
    assert page.texts("#instructions td") == []
    page.find("#table tbody tr").click()
    shown = set(zip(*(page.column(title, "#instructions") for title in ("Instruction", "Hits"))))
    wanted = [line for line in sqttctl_json("isa", path)["instructions"] if line["hits"]]
    assert wanted and shown >= {(line["text"], f"{line['hits']:,}") for line in wanted}

    page.press("Stall")
    stalls = page.column("Stall", "#instructions")
    assert stalls[0] == f"{max(line['stall'] for line in wanted):,}"
    worst = page.find("#instructions tbody tr")
    assert worst.value_of_css_property("background-color").endswith("0.6)")


def test_timeline_and_tables_are_linked(visit, driver, three_events):
    page = visit(three_events)
    assert page.column("Waves") == ["7", "9", "2"]
    page.press("Waves")
    assert page.column("Waves") == ["9", "7", "2"]

    plot = page.find("#plot")
    ActionChains(driver).move_to_element_with_offset(
        plot, -plot.size["width"] * 3 // 7, 30 - plot.size["height"] // 2).click().perform()
    assert page.details()["Waves"] == "2" and page.details()["fetch_bytes"] == "10 B"
    assert page.texts("#table [aria-current] td")[0] == "0"

    page.press("Shaders")
    assert sorted(page.column("Events")) == ["1", "2"]
    page.find("#filter").send_keys("ps")
    assert page.column("Waves") == ["7"]


def test_keyboard_and_theme(visit, three_events):
    page = visit(three_events)
    whole, plot = page.range(), page.find("#plot")
    plot.send_keys(Keys.ARROW_RIGHT)
    assert page.details()["Waves"] == "9"
    plot.send_keys("f")
    fitted = page.range()
    assert fitted.endswith("(3 µs)")
    plot.send_keys("a")
    assert page.range() != fitted and page.range().endswith("(3 µs)")
    plot.send_keys("0")
    assert page.range() == whole
    page.find("#table [aria-current]").send_keys(Keys.ARROW_DOWN)
    assert page.details()["Waves"] == "2"

    before = page.find("body").value_of_css_property("background-color")
    page.find("#theme").send_keys(Keys.ENTER)
    assert page.find("body").value_of_css_property("background-color") != before


def test_text_stays_text(visit, tmp_path):
    labels = ["</script><img src=x onerror=\"document.title='owned'\">", "<!--<script>", "=1+1"]
    made_up = MadeUpCapture(gpu=b"<b>GPU</b>")
    for index, label in enumerate(labels):
        made_up.push(100 * index, label.encode())
        made_up.dispatch(100 * index, 100 * index + 50, 0x10000)
        made_up.pop(100 * index + 50)
    made_up.counter(b"<i>size</i>", BYTES, 100, [1, 2, 3])
    page = visit(made_up.save(tmp_path / "<u>.rgp", notes=["<img src=y>"]))
    assert page.column("Label") == labels
    assert page.texts("img, b, i, u") == []
    assert page.find("#title").text == "<u>.rgp" and "<b>GPU</b>" in page.find("#summary").text


def test_job_trace_and_window(visit, shared):
    path = shared / "data/jobs/steamvr-4.11.report.txt"
    page = visit(path)
    assert "783 jobs" in page.find("#summary").text and page.colours() > 5
    assert page.details()["Ring"] == "gfx"
    page.press("Gaps")
    assert page.column("Cause")[0] == sqttctl_json("report", path)["gaps"][0]["cause"]
    assert visit(path, "--from=2s", "--to=2.05s").range().endswith("(50 ms)")


def test_a_window_keeps_true_times_and_tells_what_is_unknown(visit, tmp_path):
    made_up = MadeUpCapture()
    made_up.dispatch(0, 4000, 0x10000, waves=32, lds=1024)
    made_up.dispatch(4000, 6000, 0x10000, waves=32, lds=8192)
    made_up.stall(3000, 3500)
    path = made_up.save(tmp_path / "x.rgp", counters={
        "unknown": [{"name": "l0_hit_rate", "reason": "the driver closed the window"}]})
    page = visit(path, "--from=3us", "--to=5us")
    assert (page.column("Duration"), page.column("In window")) == (["4 µs", "2 µs"], ["1 µs"] * 2)
    assert "cut by the window" in page.find("#details h2").text
    assert (page.details()["Stalled"], page.details()["Occupancy"]) == ("500 ns", "25.0%")
    assert "Stalls" in page.find("#gutter").text
    assert "l0_hit_rate: the driver closed" in page.find("#remarks").get_attribute("textContent")
    page.press("Shaders")
    assert (page.column("GPU time"), page.column("Share")) == (["2 µs"], ["100.0%"])
    assert "LDS" not in page.texts("#table th")


def test_a_crowded_capture_is_merged(visit, tmp_path):
    made_up = MadeUpCapture(repeats=700)
    for index in range(100):
        made_up.dispatch(100 * index, 100 * index + (90 if index == 99 else 10), 0x10000, waves=1)
    page = visit(made_up.save(tmp_path / "x.rgp"))
    assert "The 150,000 shortest" in page.find("#remarks").text
    assert set(page.column("Duration")) == {"90 ns"}
    page.press("Shaders")
    assert page.column("Events") == ["70,000"]


def test_inputs_without_a_clock_or_without_waves(visit, shared, tmp_path):
    assert "cycles" in visit(shared / "data/captures/gfx950/plus_run0/se0.sqtt", code=None).range()
    assert visit(MadeUpCapture().save(tmp_path / "x.rgp"), code=3).find("#verdict").text == "empty"
