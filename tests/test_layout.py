# SPDX-License-Identifier: MIT
"""Data flows one way through the folders, as docs/architecture.md describes."""

import re

import pytest

LAYERS = ["common", "spm", "rgp", "trace", "export", "daemon", "cli"]
ALLOWED = {folder: set(LAYERS[:index + 1]) for index, folder in enumerate(LAYERS)}
# The client reaches the daemon only over the bus.
ALLOWED["cli"].remove("daemon")
# One wrong constant must not pass on both sides of a test.
ALLOWED["sim"] = {"sim"}

PRINTS = r"\b(printf|puts|putchar|perror)\(|\b(stdout|stderr)\b"
TOUCHES_A_DEVICE = r"\b(ioctl|drmIoctl|drmCommand\w+)\(|\"/dev/(?!null)|\"/sys/"


def sources(root, folder):
    paths = sorted((root / folder).rglob("*.[ch]"))
    assert paths
    return paths


def code(path):
    return re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.S)


def matches(root, folder, pattern):
    return [f"{path.relative_to(root)}: {match[0]}" for path in sources(root, folder)
            for match in re.finditer(pattern, code(path))]


@pytest.mark.parametrize("folder", ALLOWED)
def test_a_folder_includes_only_from_those_beneath_it(root, folder):
    wrong = []
    for path in sources(root, folder):
        for name in re.findall(r'#\s*include\s*["<]([^">]+)', code(path)):
            first = name.split("/")[0]
            if ".." in name or (first in [*ALLOWED, "tests"] and first not in ALLOWED[folder]):
                wrong.append(f"{path.relative_to(root)} includes {name}")
    assert not wrong


@pytest.mark.parametrize("folder", ["common", "spm", "rgp", "trace"])
def test_libraries_neither_print_nor_touch_a_device(root, folder):
    assert not matches(root, folder, f"{PRINTS}|{TOUCHES_A_DEVICE}")


def test_the_daemon_has_no_disassembler_and_no_simulator(root):
    assert not matches(root, "daemon", r"trace/disasm|llvm-c/|SQTTD_SIM|SQTTD_TEST")


def test_views_do_not_decode(root):
    assert not matches(root, "export", r'#include "trace/(token|scan)\.h"|\bscan_streams\(')
