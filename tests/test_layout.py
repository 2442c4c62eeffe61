# SPDX-License-Identifier: MIT
"""Data flows one way through the folders, as docs/internals/architecture.md describes."""

import functools
import graphlib
import json
import re
from pathlib import Path

import pytest

from helpers import run

ROOT = Path(__file__).resolve().parent.parent
LAYERS = ["common", "spm", "rgp", "trace/tokens", "trace/scan", "trace/jobs", "trace/model",
          "trace/annotate", "trace/query", "trace/isa", "trace/compare", "export", "daemon", "lib",
          "cli"]
ALLOWED = {folder: set(LAYERS[:index + 1]) for index, folder in enumerate(LAYERS)}
# Views lay out what a query gave, and decode nothing.
ALLOWED["export"] -= {"trace/scan", "trace/annotate"}
# The service neither disassembles nor shows anything.
ALLOWED["daemon"] -= {"trace/query", "trace/isa", "trace/compare", "export"}
# The client reaches the daemon only over the bus.
ALLOWED["cli"].remove("daemon")
# The library runs inside other people's programs, and stays small.
ALLOWED["lib"] = {"common", "lib"}
# One wrong constant must not pass on both sides of a test.
ALLOWED["sim"] = {"sim"}

PRINTS = r"\b(printf|puts|putchar|perror)\(|\b(stdout|stderr)\b"
TOUCHES_A_DEVICE = r"\b(ioctl|drmIoctl|drmCommand\w+)\(|\"/dev/(?!null)|\"/sys/"


def sources(folder):
    paths = sorted(path.relative_to(ROOT) for path in (ROOT / folder).rglob("*.[ch]"))
    assert paths
    return paths


@functools.cache
def code(path):
    return re.sub(r"/\*.*?\*/", "", (ROOT / path).read_text(), flags=re.S)


def matches(folder, pattern):
    return [f"{path}: {match[0]}" for path in sources(folder)
            for match in re.finditer(pattern, code(path))]


def folder_of(path):
    return next((folder for folder in ALLOWED if path.is_relative_to(folder)), None)


@functools.cache
def includes(path):
    """The project's headers that the file names. Generated ones are not in the tree."""
    names = re.findall(r'#\s*include\s*["<]([^">]+)', code(path))
    return [found.resolve().relative_to(ROOT) for name in names
            for found in (ROOT / name, (ROOT / path).parent / name) if found.is_file()]


@functools.cache
def chains(path):
    """Maps each header that the file reaches to the includes that lead there."""
    found = {header: [header] for header in includes(path)}
    for header in includes(path):
        found = {last: [header, *chain] for last, chain in chains(header).items()} | found
    return found


def test_every_source_is_in_a_known_folder():
    folders = {folder.split("/")[0] for folder in ALLOWED}
    assert not [path for folder in folders for path in sources(folder) if not folder_of(path)]


@pytest.mark.parametrize("folder", ALLOWED)
def test_a_folder_reaches_only_the_headers_beneath_it(folder):
    assert not [" -> ".join(map(str, [path, *chain])) for path in sources(folder)
                for header, chain in chains(path).items()
                if folder_of(header) not in ALLOWED[folder]]


def test_no_files_call_one_another_in_a_circle(build):
    """The simulated kernel and GPU are left out, for their parts do, as the real ones."""
    objects = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = (build / entry["file"]).resolve()
        if source.is_relative_to(ROOT) and folder_of(source.relative_to(ROOT)) in LAYERS:
            objects[entry["output"]] = source.relative_to(ROOT)
    defined, used = {}, {source: set() for source in objects.values()}
    for line in run("nm", "--extern-only", "--portability", "--print-file-name", *objects,
                    cwd=build).stdout.splitlines():
        path, name, kind = line.split()[:3]
        if kind == "U":
            used[objects[path[:-1]]].add(name)
        else:
            defined[name] = objects[path[:-1]]
    calls = {source: {defined[name] for name in names if name in defined}
             for source, names in used.items()}
    assert sum(map(len, calls.values())) > len(calls) > 100
    graphlib.TopologicalSorter(calls).prepare()


@pytest.mark.parametrize("folder", ["common", "spm", "rgp", "trace"])
def test_libraries_neither_print_nor_touch_a_device(folder):
    assert not matches(folder, f"{PRINTS}|{TOUCHES_A_DEVICE}")


def test_the_daemon_has_no_test_switch():
    assert not matches("daemon", r"SQTTD_SIM|SQTTD_TEST")


def test_every_source_names_its_licence():
    folders = {folder.split("/")[0] for folder in ALLOWED} | {"contrib", "docs", "tests"}
    paths = [path for folder in folders for path in (ROOT / folder).rglob("*")
             if path.suffix in (".c", ".h", ".py", ".js", ".css", ".sh", ".build", ".proto")]
    assert len(paths) > 400
    assert not [path for path in paths
                if "SPDX-License-Identifier: MIT" not in path.read_text()[:200]]
