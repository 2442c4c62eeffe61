# SPDX-License-Identifier: MIT
"""The daemon's configuration file, as people save and mistype it."""

import re

import pytest

from bus import Client, refusal
from helpers import run
from simulator import Simulator

CLEAN = "[defaults]\nduration = 20ms\nclocks = standard\ncounters = no\n[limits]\nduration = 1s\n"


def check(tmp_path, content, code):
    path = tmp_path / "sqttd.conf"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return run("sqttd", "--check-config", "--config", path, code=code).stderr


@pytest.mark.slow
@pytest.mark.parametrize("content", [
    CLEAN,
    "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "\n\n  [Defaults]\r\tDURATION=20 MS # short\r\t  Clocks = Standard ; cool\r  counters = OFF\r"
    f"# {'long ' * 200}\r[LIMITS]\r duration = 1000ms",
], ids=["clean", "windows", "typed"])
def test_defaults_and_limits_apply(tmp_path, content):
    (tmp_path / "conf").write_bytes(content.encode())
    with Simulator("--config", tmp_path / "conf") as sim, Client(sim) as client:
        settings = client.capture(tmp_path / "x.rgp")["settings"]
        assert (settings["duration_ns"], settings["clocks"], settings["counters"]) == \
            (20_000_000, "standard", [])
        assert re.match(r"LimitsExceeded: .*limit of 1 s \(duration under",
                        refusal(client.capture, tmp_path / "x.rgp", duration="2s"))


@pytest.mark.parametrize("content, message", [
    ("[defaults]\n\nduration = 100\n", "line 3: .*ms"),
    ("[defaults]\r\nduraton = 1s\r\n", "line 2: there is no setting 'duraton'"),
    ("tries = 2\n", r"line 1: tries belongs in a section such as \[limits\]"),
    ("[limits]\ntries = 2\n# more\ntries = 3\n", "line 4: tries was set on line 2 already"),
    ("[limits]\nwhole_gpu_duration = 10s\n", "line 2: .* must be from 1 ms to 9 s"),
    ("[limits]\ntries\n", "line 2: neither"),
    ("[limits\ntries = 1\n", "line 1: neither"),
    ("[service]\ntrust_kernel = maybe\n", "line 2: 'maybe' is neither yes nor no"),
    ("[defaults]\nclocks = " + "x" * 300, "line 2: longer than"),
    ("[limits]\n".encode("utf-16"), "UTF-16"),
    ("#" * 70000, "over the limit of 64 KiB"),
], ids=lambda value: str(value)[:30])
def test_a_wrong_line_is_named(tmp_path, content, message):
    assert re.search(message, check(tmp_path, content, 1))


def test_a_missing_file_is_named(tmp_path):
    done = run("sqttd", "--check-config", "--config", tmp_path / "none", code=1)
    assert "none: No such file" in done.stderr


def test_the_manual_has_every_setting_with_a_valid_default(root, tmp_path):
    lines = []
    for line in (root / "docs/man/sqttd.conf.5.scd").read_text().splitlines():
        if line.startswith("# ["):
            lines.append(line[2:])
        lines += [f"{key} = {value}" for key, value in re.findall(r"\*(\w+)\* = (\w+)", line)]
    assert check(tmp_path, "\n".join(lines), 0) == ""
    settings = re.findall(r"{KEY\(", (root / "daemon/config.c").read_text())
    defaults = re.findall(r"{FIELD\(.*FOR_CONFIG", (root / "common/request.c").read_text())
    assert sum("=" in line for line in lines) == len(settings + defaults) and settings and defaults
    sample = re.findall(r"^#(\w+ = \w+)$|^(\[\w+\])$",
                        (root / "contrib/system/sqttd.conf").read_text(), re.M)
    assert ["".join(groups) for groups in sample] == lines
