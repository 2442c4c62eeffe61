# SPDX-License-Identifier: MIT
"""The programs, their help, the man pages and the completions agree, and links lead somewhere."""

import json
import os
import re

import pytest

from helpers import run, sqttctl
from shell import SHELLS, Shell
from simulator import Simulator

LONG_OPTION = r"(?<![\w-])--[a-z][a-z-]*"
PAGES = {"sqttctl": "sqttctl.1", "sqttd": "sqttd.8", "sqttd-sim": "sqttd-sim.1"}


def help_options(*command):
    """Those in the indented lines, but for other commands', which are in quotes."""
    lines = "\n".join(re.findall(r"^ .*", run(*command, "--help").stdout, re.M))
    return set(re.findall(LONG_OPTION, re.sub(r"'sqtt[^']*'", "", lines))) | {"--help"}


def manual_options(text):
    return set(re.findall(rf"\*({LONG_OPTION})\*", text)) | {"--help"}


def manual(root, program):
    return (root / f"docs/man/{PAGES[program]}.scd").read_text()


@pytest.fixture(scope="module")
def verbs():
    """The options of each command of sqttctl."""
    names = re.findall(r"^  (\w+)  ", sqttctl("--help").stdout, re.M)
    assert {"capture", "view"} < set(names)
    return {name: help_options("sqttctl", name) for name in names}


@pytest.fixture(scope="module")
def choices(root):
    """Each command, option and the values that the man page lists for it."""
    found = [(verb, option, values.split("|"))
             for verb, text in manual_sections(root).items()
             for option, values in re.findall(r"^\*(--\w+)\* ([\w-]+(?:\|[\w-]+)+)$", text, re.M)]
    assert len(found) >= 6
    return found


def manual_sections(root):
    return dict(re.findall(r"^## (\w+)(.*?)(?=^#)", manual(root, "sqttctl"), re.M | re.S))


@pytest.fixture(scope="module", params=SHELLS)
def shell(request, root, tmp_path_factory):
    directory = tmp_path_factory.mktemp(request.param)
    (directory / "a frame.rgp").touch()
    with Shell(request.param, root / "contrib/completions", directory, os.environ) as started:
        yield started


def test_the_man_page_has_each_command_with_its_options(root, verbs):
    assert {verb: manual_options(text) for verb, text in manual_sections(root).items()} == verbs


@pytest.mark.parametrize("program", PAGES)
def test_a_programs_own_options(root, shell, program):
    section = re.search(r"^# OPTIONS$(.*?)^# ", manual(root, program), re.M | re.S)[1]
    assert manual_options(section) == help_options(program) == shell.offers(f"{program} --")


def test_each_command_takes_the_options_that_its_help_names(verbs):
    for verb, options in verbs.items():
        for option in options - {"--help"}:
            refusal = sqttctl(verb, option, "--nonesuch", "--nonesuch", code=2).stderr
            assert f"unknown option '{option}'" not in refusal


def test_help_is_a_command_too():
    assert sqttctl("help", "diff").stdout == sqttctl("diff", "--help").stdout


def test_a_switch_with_a_value_is_not_called_unknown():
    assert "'--json' takes no value" in sqttctl("check", "--json=yes", "x.rgp", code=2).stderr
    assert "unknown option '--jason=yes'" in sqttctl("check", "--jason=yes", "x.rgp", code=2).stderr


def test_each_listed_value_is_taken(choices):
    for verb, option, values in choices:
        for value in values:
            assert "'--nonesuch'" in sqttctl(verb, option, value, "--nonesuch", code=2).stderr


def test_commands_and_their_options_are_offered(shell, verbs):
    assert shell.offers("sqttctl ") == set(verbs)
    assert {verb: shell.offers(f"sqttctl {verb} --") for verb in verbs} == verbs


def test_listed_values_are_offered(shell, choices):
    for verb, option, values in choices:
        assert shell.offers(f"sqttctl {verb} {option} ") == set(values)


@pytest.mark.parametrize("line, word", [
    ("sqttctl rep", "report"),
    ("sqttctl report a", "a frame.rgp"),
    ("sqttctl diff --threshold 5% x.rgp --vs a", "a frame.rgp"),
    ("sqttctl export --format=per", "--format=perfetto"),
    ("sqttctl capture -o a", "a frame.rgp"),
    ("sqttctl report --shader a", "a"),
    ("sqttctl run --frame 3 -- sqttd-si", "sqttd-sim"),
    ("sqttd --config a", "a frame.rgp"),
    ("sqttd-sim --chip vang", "vangogh"),
    ("sqttd-sim --kernel=6.1 -- sqttctl capture --clocks st", "standard"),
])
def test_tab_completes(shell, line, word):
    assert shell.tab(line) == word


@pytest.mark.slow
@pytest.mark.parametrize("name", SHELLS)
def test_tab_asks_the_service(name, root, build, tmp_path):
    program = tmp_path / "my $(touch x) game"
    program.symlink_to(build / "sim/workload/sqttd-sim-workload")
    with Simulator("--workloads", 0) as sim, \
            Shell(name, root / "contrib/completions", tmp_path, sim.env) as shell:
        game = sim.spawn(program)
        sim.wait_submitting(game.pid)
        assert shell.tab("sqttctl capture --pid ") == str(game.pid)
        assert shell.tab("sqttctl capture --name m") == program.name
        assert shell.tab("sqttctl stat --gpu 0000:0") == "0000:04:00.0"
        assert shell.tab("sqttctl stat --counters fetch_bytes,l2_hit_r").rstrip(",") == \
            "fetch_bytes,l2_hit_rate"
    assert not (tmp_path / "x").exists()


def test_doctor_says_where_this_builds_bugs_go(build):
    options = json.loads((build / "meson-info/intro-buildoptions.json").read_text())
    [address] = [option["value"] for option in options if option["name"] == "bug_address"]
    with Simulator("--workloads", 0) as sim:
        assert sim.sqttctl_json("doctor")["bug_address"] == (address or None)
        assert re.search(r"^Bugs to +(.*)", sim.sqttctl("doctor").stdout, re.M)[1] == \
            (address or "whoever gave you this build")


def anchors(page):
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", page.read_text(), re.M)}


def test_links_lead_somewhere_and_the_readme_has_every_page(root):
    pages = {*root.glob("docs/**/*.md"), root / "contrib/examples/README.md"}
    broken, listed = [], set()
    for page in [*pages, root / "README.md"]:
        for link in re.findall(r"\]\((?!https://)([^)]+)\)", page.read_text()):
            name, _, anchor = link.partition("#")
            target = (page.parent / name).resolve() if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
            if page.parent == root:
                listed.add(target)
    assert broken == []
    assert listed >= pages | set(root.glob("docs/man/*.scd"))


@pytest.mark.parametrize("pages, limit", [("docs/*.md", 14000), ("docs/man/*", 6000)])
def test_the_manual_stays_short(root, pages, limit):
    assert 0 < sum(len(page.read_text().split()) for page in root.glob(pages)) <= limit
