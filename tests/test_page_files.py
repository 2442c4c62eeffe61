# SPDX-License-Identifier: MIT
"""What `sqttctl view` takes, and what it writes."""

import shutil

import pytest

from helpers import run
from made_up import random_capture
from reports import job_lines


@pytest.fixture
def view(tmp_path):
    """Without a PATH, it starts no browser."""
    for name in ("old.rgp", "new.rgp"):
        random_capture(1).save(tmp_path / name)
    (tmp_path / "jobs.txt").write_text(job_lines("game", 10, 1, 100, 200, 300))
    return lambda *arguments, code=0: run(shutil.which("sqttctl"), "view", *arguments, code=code,
                                          cwd=tmp_path, env={"PATH": ""})


def test_a_comparison_does_not_replace_the_page_of_one_file(view, tmp_path):
    view("new.rgp")
    view("old.rgp", "new.rgp")
    assert {path.name for path in tmp_path.glob("*.html")} == {"new.rgp.html", "new.rgp.diff.html"}


@pytest.mark.parametrize("arguments, code, message", [
    (["old.rgp", "new.rgp", "new.rgp"], 2, "an old and a new one"),
    (["old.rgp", "new.rgp", "--from=1us"], 2, "compared whole"),
    (["old.rgp", "new.rgp", "-o", "old.rgp"], 2, "is the input"),
    (["new.rgp", "--pair=a=b"], 2, "needs an old and a new"),
    (["old.rgp", "new.rgp", "--pair=none=none"], 1, "none"),
    (["old.rgp", "jobs.txt"], 1, "view it alone"),
])
def test_refusals(view, tmp_path, arguments, code, message):
    assert message in view(*arguments, code=code).stderr
    assert not list(tmp_path.glob("*.html"))
