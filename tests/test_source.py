# SPDX-License-Identifier: MIT
"""Kernels that clang compiles and the simulator runs, from a stall to its line."""

import functools
import json
import os
import random
import re
import shutil
import struct
from pathlib import Path

import pytest
from helpers import run, sqttctl, sqttctl_json
from waits import assert_replayed

KERNELS = Path(__file__).resolve().parent / "kernels"
CHIPS = {"gfx900": "vega10", "gfx1030": "navi21", "gfx1100": "navi31", "gfx1201": "gfx1201"}


def compile_kernel(target, output, *options, source=KERNELS / "light.cl"):
    run("clang-19", "-g", "-O2", "--target=amdgcn-amd-amdhsa", f"-mcpu={target}", "-nogpulib",
        "-mwavefrontsize64", *options, source, "-o", output)
    return output


@pytest.fixture(scope="module")
def captured(tmp_path_factory):
    """Gives the code object and an attached capture of a program that runs it."""
    @functools.cache
    def capture(target="gfx1030", inlined=True):
        folder = tmp_path_factory.mktemp(target)
        kernel = compile_kernel(target, folder / "light.hsaco", *["-DINLINED"] * inlined)
        run("sqttd-sim", "--chip", CHIPS[target],
            "--workload", f"--scene compute --shader {kernel}",
            "--", "sqttctl", "capture", "--instructions", "--no-counters", "--frames", 1,
            "--engines", 0, "-o", folder / "light.rgp")
        return kernel, folder / "light.rgp"
    return capture


def marked(name, word):
    lines = (KERNELS / name).read_text().splitlines()
    return name, 1 + next(i for i, line in enumerate(lines) if line.endswith(f"// {word}"))


def chain(source):
    return [(Path(line["file"]).name, line["line"]) for line in source]


def isa(kernel, path, *options):
    return sqttctl_json("isa", "--names-from", kernel, "--shader", "light", *options, path)


INLINED = [marked("fetch.cl", "load"), marked("fetch.cl", "call"), marked("light.cl", "call")]


@pytest.mark.parametrize("inlined", [False, True])
@pytest.mark.parametrize("target", CHIPS)
def test_the_stall_is_on_the_load_and_its_line(captured, target, inlined):
    kernel, path = captured(target, inlined)
    profile = isa(kernel, path)
    cause = profile["instructions"][0]["waits_for"][0]
    assert re.match("global_load", cause["text"]) and cause["kind"] == "load"
    assert chain(cause["source"]) == (INLINED if inlined else [marked("light.cl", "load")])
    assert cause["exposed"] > 0.75 * profile["totals"]["exposed"]
    line = max(isa(kernel, path, "--by", "line")["lines"], key=lambda line: line["caused"])
    assert line["source"] == cause["source"] and line["text"].endswith("// load")

    symbols = run("llvm-nm-19", kernel).stdout
    start = int(re.search(r"^(\w+) T light$", symbols, re.M)[1], 16)
    listing = isa(kernel, path, "--sort", "address")
    first = int(listing["shaders"][0]["address"], 16)
    addresses = [hex(int(row["address"], 16) - first + start) for row in listing["instructions"]]
    theirs = json.loads(run("llvm-symbolizer-19", "--output-style=JSON", "--functions=short",
                            f"--obj={kernel}", *addresses).stdout)
    assert [row["source"] for row in listing["instructions"]] == [
        [{"file": frame["FileName"], "line": frame["Line"] or None,
          "function": frame["FunctionName"]} for frame in place["Symbol"]] for place in theirs]


def test_gfx9s_waves_equal_the_plain_replay(captured):
    path = captured("gfx900", True)[1]
    whole = sqttctl_json("isa", "--wave", "all", path)
    assert whole["waves"]
    hidden, causes = assert_replayed(sqttctl_json("isa", path), whole)
    assert hidden > 0 and causes > 5


def test_why_names_the_line(captured):
    kernel, path = captured()
    assert re.search(r"- light: \d\d% of it is spent waiting for the load at "
                     f"fetch.cl:{INLINED[0][1]}, inlined at light.cl:{INLINED[2][1]}",
                     sqttctl("report", "--names-from", kernel, "--shader", "light", path).stdout)


def test_the_source_has_the_cost_of_what_is_inlined_beside_it(captured):
    kernel, path = captured()
    text = sqttctl("isa", "--source", "--names-from", kernel, "--shader", "light", path).stdout
    hot = [line for line in text.splitlines() if re.match(r" *[89]\d\.\d%", line)]
    assert [line.rsplit("// ")[-1] for line in hot] == ["load", "call", "call"]
    assert "#pragma nounroll" in text
    assert "Compile it with -g" in sqttctl("isa", "--source", path).stdout


def test_folded_stacks_go_from_the_kernel_through_its_callers(captured):
    kernel, path = captured()
    lines = sqttctl("export", "--format", "folded", "--names-from", kernel, "--shader", "light",
                    path, "-o", "-").stdout.splitlines()
    frames = max(lines, key=lambda line: int(line.split()[-1])).split(";")
    assert frames[:4] == ["light", *(f"{function} {name}:{number}" for function, (name, number)
                                     in zip(["light", "attenuated", "fetch"], INLINED[::-1]))]


def test_a_source_that_moved_is_found_and_stays_text(captured, tmp_path):
    kernel, path = captured()
    old, new = tmp_path / "old", tmp_path / "new"
    shutil.copytree(KERNELS, old / "gpu")
    kernel = compile_kernel("gfx1030", tmp_path / "moved.hsaco", "-DINLINED",
                            source=old / "gpu/light.cl")
    old.rename(new)

    def top(*options):
        profile = isa(kernel, path, "--by", "line", *options)
        assert chain(profile["lines"][0]["source"]) == INLINED
        return profile["lines"][0]["text"], " ".join(profile["source_notes"])

    text, notes = top()
    assert text is None and "fetch.cl is not here" in notes
    for directory in new, new / "gpu":
        assert top("--source-dir", directory)[0] == "return values[index]; // load"

    header = new / "gpu/fetch.cl"
    header.write_bytes(b"\xef\xbb\xbf" + header.read_bytes().replace(b"\n", b"\r\n")
                       .replace(b"// load", b"// \x1b[2J"))
    os.utime(header, (path.stat().st_mtime + 5,) * 2)
    text, notes = top("--source-dir", new)
    assert text == "return values[index]; // ?[2J" and "newer than the capture" in notes
    header.unlink()
    os.mkfifo(header)
    assert top("--source-dir", new)[0] is None
    assert "no directory" in sqttctl("isa", "--source-dir", old, path, code=1).stderr


def sections(kernel):
    return {name: (int(offset, 16), int(size, 16)) for name, offset, size in re.findall(
        r"(\.debug_\w+) +PROGBITS +\w+ (\w+) (\w+)", run("llvm-readelf-19", "-S", kernel).stdout)}


@pytest.mark.parametrize("section", [".debug_line", ".debug_info", ".debug_abbrev"])
def test_damaged_dwarf_costs_only_the_lines(captured, tmp_path, section):
    kernel, path = captured()
    data, (offset, size) = bytearray(kernel.read_bytes()), sections(kernel)[section]
    data[offset:offset + size] = b"\xff" * size
    (tmp_path / "damaged").write_bytes(data)
    profile = isa(tmp_path / "damaged", path)
    assert profile["totals"] == isa(kernel, path)["totals"]
    assert not any(row["source"] for row in profile["instructions"])
    assert "Source lines are missing for light" in profile["source_notes"][0]


def test_any_damage_to_dwarf_is_survived(captured, tmp_path):
    kernel, path = captured()
    rng, places = random.Random(1), list(sections(kernel).values())
    for _ in range(12):
        data = bytearray(kernel.read_bytes())
        for offset, size in rng.sample(places, 3):
            data[offset + rng.randrange(size)] = rng.randrange(256)
        (tmp_path / "damaged").write_bytes(data)
        assert isa(tmp_path / "damaged", path, "--by", "line")["lines"][0]["hits"] > 0


@pytest.mark.parametrize("option", ["-gdwarf-4", "-gz", "-gline-tables-only"])
def test_other_forms_of_dwarf_give_the_same_lines(captured, tmp_path, option):
    kernel = compile_kernel("gfx1030", tmp_path / "other.hsaco", "-DINLINED", option)
    assert chain(isa(kernel, captured()[1])["instructions"][0]["source"]) == INLINED


def test_an_edited_kernel_lends_nothing(captured):
    done = sqttctl("isa", "--by", "line", "--names-from", captured("gfx1030", False)[0],
                   captured()[1])
    assert "has no name" in done.stderr and "light.cl" not in done.stdout


def test_a_shaders_elf_is_one_that_llvm_reads(captured, tmp_path):
    kernel, path = captured()
    assert "choose one" in sqttctl("export", path, "-o", tmp_path / "x.elf", code=1).stderr
    sqttctl("export", "--names-from", kernel, "--shader", "light", path, "-o", tmp_path / "x.elf")
    theirs = re.findall(r"^\t(\w+).*// (\w+):",
                        run("llvm-objdump-19", "-d", tmp_path / "x.elf").stdout, re.M)
    ours = [(row["text"].split()[0], int(row["address"], 16))
            for row in isa(kernel, path, "--sort", "address")["instructions"]]
    assert [(mnemonic, int(address, 16)) for mnemonic, address in theirs[:len(ours)]] == ours


@pytest.mark.parametrize("form", ["{id} {name}\n", "\ufeff# Mine\r\n\r\n  {short},\t{name} \r\n",
                                  "cs {short} = {name}"])
def test_a_list_of_ids_names_shaders(captured, tmp_path, form):
    path, names = captured()[1], tmp_path / "names"
    shaders = sqttctl_json("report", path)["shaders"]
    number = int(shaders[0]["shader_id"], 16)
    names.write_text(form.format(id=hex(number), short=f"{number >> 32:08X}", name="my <blur>"))
    named = sqttctl_json("report", "--names-from", names, path)["shaders"]
    assert [shader["name"] for shader in named] == \
        ["my <blur>", *(shader["name"] for shader in shaders[1:])]


@pytest.mark.parametrize("content, words", [
    (b"# Names\n12ab blur\n", "line 2"), (b"12345678\n", "line 1"),
    ("12345678 blur".encode("utf-16"), "UTF-16"), (b"\x7fELF" + bytes(99), "ELF"),
    (struct.pack("<4I", 1, 2, 3, 4), "has no names")])
def test_a_bad_list_is_refused(captured, tmp_path, content, words):
    (tmp_path / "names").write_bytes(content)
    assert words in sqttctl("report", "--names-from", tmp_path / "names", captured()[1],
                            code=1).stderr
