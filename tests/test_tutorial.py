# SPDX-License-Identifier: MIT
"""The tutorial's commands run as they are printed, and give what it shows and says."""

import os
import re
import shutil
from pathlib import Path

import pytest

import radv
from helpers import run, sqttctl_json

pytestmark = pytest.mark.slow

TEXT = (Path(__file__).resolve().parent.parent / "docs/tutorial.md").read_text()
# Each command, with the lines that are shown for it.
STEPS = [(command, [line for line in shown if line])
         for block in re.findall(r"^```console\n(.*?)^```", TEXT, re.M | re.S)
         for command, *shown in map(str.splitlines, re.split(r"^\$ ", block, flags=re.M)[1:])]
FIGURE = r"(?<![\w:.])[<>+-]?\d[\d,.]*(%| [nmu]?s\b| [KMG]iB\b|\b)"
END = "-- end of a step --\n"


def words(line):
    """A line without its figures, which differ from run to run."""
    return re.sub(FIGURE, "#", line).split()


@pytest.fixture(scope="module")
def sitting(root, build, tmp_path_factory):
    """Gives the directory that the reader ends in, and the output of each step."""
    checkout = tmp_path_factory.mktemp("a checkout")
    (checkout / "build").mkdir()
    for name in "cli", "sim":
        (checkout / "build" / name).symlink_to(build / name)
    (checkout / "contrib").symlink_to(root / "contrib")
    # No browser is to open.
    (checkout / "xdg-open").symlink_to(shutil.which("true"))
    script = "".join(f"{command}\necho {END}" for command, _ in STEPS)

    # If the machine stands still for long, a capture rightly misses its frames or its hitch.
    for _ in range(3):
        done = run("bash", "-c", f"exec 2>&1; trap 'echo failed: $? $BASH_COMMAND' ERR\n{script}",
                   cwd=checkout, env={**os.environ, "PATH": f"{checkout}:/usr/bin:/bin"})
        if not re.search("^failed: 3 sqttd-sim|nothing was saved", done.stdout, re.M):
            break
    assert re.findall("^failed: (.*)", done.stdout, re.M) == ["4 sqttctl diff new.rgp old.rgp"], \
        done.stdout
    return checkout / "build/tutorial", done.stdout.split(END)[:-1]


def test_each_line_that_is_shown_is_printed(sitting):
    _, outputs = sitting
    assert len(outputs) == len(STEPS) > 10
    for (command, shown), output in zip(STEPS, outputs):
        printed = [words(line) for line in output.splitlines()]
        assert [line for line in shown if words(line) not in printed] == [], f"{command}\n{output}"


def test_the_kernel_is_most_of_the_frame_and_the_edit_halves_it(sitting):
    folder, _ = sitting
    report = sqttctl_json("report", "--names-from", "old.hsaco", "old.rgp", cwd=folder)
    kernel = report["by_shader"][0]
    assert report["frame_summary"]["median_gpu_ns"] > 15e6
    assert (kernel["name"], kernel["vgprs"]) == ("lighting", 8) and kernel["share"] > 0.5

    line = sqttctl_json("isa", "--names-from", "old.hsaco", "--shader", "lighting", "--by", "line",
                        "old.rgp", cwd=folder)["lines"][0]
    assert line["source"][0]["line"] == 8
    diff = sqttctl_json("diff", "old.rgp", "new.rgp", cwd=folder)
    assert diff["change"] < -0.5 and all(each["old"] and each["new"] for each in diff["passes"])
    assert "lighting" in (folder / "gain.html").read_text()


def test_the_hitch_is_the_one_that_was_made(sitting):
    hitch = sqttctl_json("report", sitting[0] / "hitch.rgp")["hitch"]
    assert hitch["cause"] == "gpu" and hitch["extra_ns"] > 100e6


def test_a_windowed_program_runs_on_the_simulator(tmp_path):
    [command] = re.findall(r"^MESA_VK_WSI_DEBUG=.*", TEXT, re.M)
    variables = {**os.environ, **radv.environment("22.3.6")}
    del variables["MESA_VK_WSI_DEBUG"]
    run("xvfb-run", "-a", "sh", "-c", command, cwd=tmp_path, env=variables)
    report = sqttctl_json("report", tmp_path / "cube.rgp")
    assert report["target"]["name"] == "vkcube" and report["waves"] > 0
    assert (500, 500) in {(each["width"], each["height"]) for each in report["passes"]}
