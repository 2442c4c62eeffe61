# SPDX-License-Identifier: MIT
"""`sqttctl isa` on made-up traces: what no recording shows, and how it is presented."""

import os
import random
import re
from collections import Counter

import pytest
from helpers import run, sqttctl, sqttctl_json
from programs import E_FLAGS, LOAD_ADDRESS, Trace, assemble
from simulator import Simulator

LEVELS = [9, 10, 11, 12]
RDNA = [10, 11, 12]

SCALAR, VECTOR, NOP, END = "s_mov_b32 s0, 1", "v_mov_b32_e32 v0, 1", "s_nop 0", "s_endpgm"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "trace.rgp"


def program(level, *lines):
    return assemble(level, "\n".join(lines))


def wave(level, **options):
    return Trace(level, **options).dispatch().start()


def listing(path, *keys, code=0):
    rows = sqttctl_json("isa", "--sort", "address", path, code=code)["instructions"]
    return [tuple(row[key] for key in keys) if len(keys) > 1 else row[keys[0]] for row in rows]


def random_program(level, rng):
    """Lines of (text, size, token). The last three are a function."""
    straight = [(SCALAR, 4, "scalar"), ("s_mov_b32 s0, 0x12345", 8, "scalar"),
                (VECTOR, 4, "vector"), ("v_fma_f32 v0, v1, v2, v3", 8, "vector"),
                ("s_load_dword s0, s[0:1], 0", 8, "smem"), ("ds_read_b32 v0, v0", 8, "lds"),
                ("global_load_dword v0, v[0:1], off", 12 if level == 12 else 8, "load"),
                ("exp mrt0 v0, v0, v0, v0", 8, "export"), (NOP, 4, "immediate"),
                ("s_swappc_b64 s[30:31], s[0:1]", 4, "call")]
    if level >= 11:
        straight.append(("s_delay_alu 0", 4, None))
    lines = []
    for index in range(80):
        to = rng.randrange(max(index - 10, 0), min(index + 10, 80))
        lines.append((f"s_cbranch_scc0 .L{to}", 4, to) if rng.random() < 0.15
                     else rng.choice(straight))
    return lines + [(END, 4, "end"), (VECTOR, 4, "vector"), ("s_setpc_b64 s[30:31]", 4, "back")]


def run_wave(trace, slot, lines, addresses, rng, hits):
    """Yields after each instruction. The targets of jumps come late."""
    index, link, owed = 0, None, []
    trace.start(slot)
    while (token := lines[index][2]) != "end":
        hits[addresses[index]] += token is not None
        index += 1
        if isinstance(token, int):
            taken = rng.random() < 0.4
            trace.inst("taken" if taken else "not taken", slot)
            index = token if taken else index
        elif token in ("call", "back"):
            trace.inst("jump", slot)
            index, link = (len(lines) - 2, index) if token == "call" else (link, None)
            owed.append(LOAD_ADDRESS + addresses[index])
        elif token == "immediate" or (trace.level > 9 and token == "load" and rng.random() < 0.3):
            trace.immediate(slot, masked=rng.random() < 0.5)
        elif token:
            trace.inst(token, slot)
        if token == "export" and trace.level == 9:
            trace.inst("grant", slot)
        if token == "lds" and trace.level > 9:
            trace.inst("other simd", slot)
        if owed and rng.random() < 0.3:
            trace.target(owed.pop(0), slot)
        yield
    hits[addresses[index]] += 1
    trace.finish(slot)
    for address in owed:
        trace.target(address, slot)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("seed", range(3))
def test_waves_are_followed_through_branches_and_calls(path, level, seed):
    rng = random.Random(seed)
    lines = random_program(level, rng)
    addresses = [sum(line[1] for line in lines[:index]) for index in range(len(lines))]
    trace, hits, running, waiting = Trace(level).dispatch(), Counter(), {}, 30
    while running or waiting:
        slot = rng.randrange(8)
        if slot not in running and waiting:
            running[slot] = run_wave(trace, slot, lines, addresses, rng, hits)
            waiting -= 1
        if slot in running and next(running[slot], "done"):
            del running[slot]
        trace.wait(4)
    trace.save(path, program(level, *(f".L{i}: {line[0]}" for i, line in enumerate(lines))))

    profile = sqttctl_json("isa", "--sort", "address", path)
    assert [(row["address"], row["hits"]) for row in profile["instructions"]] == \
        [(hex(address), hits[address]) for address in addresses]
    assert [row["branch_target"] for row in profile["instructions"]] == \
        [hex(addresses[line[2]]) if isinstance(line[2], int) else None for line in lines]
    assert (profile["totals"]["waves"], profile["totals"]["stepped_over"]) == (30, 0)


@pytest.mark.parametrize("level, lead", [(11, 1), (12, 0)])
def test_rdna_timing(path, level, lead):
    trace = wave(level).wait(10).inst("scalar").wait(5).ready().wait(20)
    trace.inst("transcendental", wide=True).wait(50).immediate().wait(7).end()
    trace.save(path, program(level, SCALAR, "v_exp_f32 v0, v0", NOP, END))
    assert listing(path, "latency", "stall", "idle") == [
        (1, 0, 10), (28 + lead, 20 + lead, 4 - lead), (43, 42, 0), (6, 0, 0)]


@pytest.mark.parametrize("ready, after", [(False, (1, 0, 0)), (True, (22, 21, 1))])
def test_gfx10_logs_a_wait_when_it_begins(path, ready, after):
    trace = wave(10).inst("scalar").wait(3).immediate().wait(300)
    (trace.ready().wait(20) if ready else trace).inst("vector").wait(1).immediate().wait(80).end()
    trace.save(path, program(10, SCALAR, "s_waitcnt 0", VECTOR, "s_waitcnt 0", END))
    wait = 300 if ready else 302
    assert listing(path, "latency", "stall", "idle")[1:] == [
        (wait, wait - 1, 0), after, (80, 79, 0), (0, 0, 0)]


def test_a_late_target_does_not_end_a_gfx10_wait(path):
    trace = wave(10).inst("jump").wait(1).immediate().wait(10).target(LOAD_ADDRESS + 4)
    trace.wait(290).inst("vector").finish()
    trace.save(path, program(10, "s_setpc_b64 s[0:1]", "s_waitcnt 0", VECTOR, END))
    assert listing(path, "latency", "idle")[1:3] == [(300, 0), (1, 0)]


@pytest.mark.parametrize("level", [10, 11])
def test_a_ready_token_goes_first_in_its_cycle(path, level):
    """So many that some cycles lie across the pieces in which a stream is read."""
    trace = wave(level)
    for _ in range(20000):
        trace.wait(10).inst("scalar").ready().wait(10).inst("vector")
    rows = sqttctl_json("isa", trace.finish().save(path))["instructions"]
    assert {row["text"]: row["stall"] for row in rows} == {"scalar": 20000, "vector": 0, "end": 0}


@pytest.mark.parametrize("level", RDNA)
def test_only_work_per_thread_takes_two_passes(path, level):
    trace = wave(level)
    for name in ("scalar", "smem", "vector", "load"):
        trace.wait(10).inst(name, wide=True)
    rows = sqttctl_json("isa", trace.finish().save(path))["instructions"]
    assert {row["text"]: row["latency"] for row in rows if row["text"] != "end"} == {
        "scalar": 1, "scalar memory": 1, "vector": 2, "vector memory": 2}


def test_gfx9_timing(path):
    trace = wave(9).wait(12).inst("scalar").wait(8).ready().wait(20).inst("vector")
    trace.wait(40).immediate().wait(100).inst("message").wait(4).end()
    trace.save(path, program(9, SCALAR, VECTOR, NOP, END))
    assert listing(path, "latency", "stall", "idle") == [
        (4, 0, 12), (24, 20, 4), (40, 40, 0), (100, 0, 0)]


@pytest.mark.parametrize("level", [10, 11])
def test_a_barrier_lasts_until_the_next_instruction(path, level):
    trace = wave(level).inst("scalar").wait(1).inst("barrier").wait(300).inst("scalar").finish()
    trace.save(path, program(level, SCALAR, "s_barrier", SCALAR, END))
    assert listing(path, "hits", "latency", "idle")[1:3] == [(1, 300, 0), (1, 1, 0)]


def test_a_gfx9_barrier_is_one_hit_with_two_tokens(path):
    trace = wave(9).play("message").wait(200).immediate().play("immediate", "vector").finish()
    trace.save(path, program(9, "s_barrier", NOP, VECTOR, END))
    assert listing(path, "hits", "latency")[:3] == [(1, 204), (1, 8), (1, 4)]


@pytest.mark.parametrize("after, tokens, barrier_hits", [
    ([VECTOR, SCALAR], ["vector", "scalar"], 0),
    ([VECTOR, SCALAR], ["immediate", "vector", "scalar"], 1),
    ([VECTOR, SCALAR], ["immediate", "scalar"], 0),
    ([NOP, SCALAR], ["immediate", "scalar"], 0),
    ([NOP, SCALAR], ["immediate", "immediate", "scalar"], 1),
    ([VECTOR] * 100, ["immediate"] + ["vector"] * 100, 1),
])
def test_a_hidden_barrier_may_report_or_not(path, after, tokens, barrier_hits):
    trace = wave(12, hides_barrier_wait=True).play("scalar", *tokens).finish()
    trace.save(path, program(12, SCALAR, "s_barrier_wait -1", *after, END))
    assert listing(path, "hits") == [1, barrier_hits] + [1] * (len(after) + 1)


@pytest.mark.parametrize("level", [10, 11])
@pytest.mark.parametrize("reports", [0, 1])
@pytest.mark.parametrize("after, token", [(NOP, "immediate"), (VECTOR, "vector")])
def test_an_alu_wait_may_report_or_not(path, level, reports, after, token):
    tokens = (["immediate"] * reports + [token, "vector"]) * 30
    wave(level).play(*tokens).finish().save(
        path, program(level, *["s_waitcnt_depctr 0xfff", after, VECTOR] * 30, END))
    assert listing(path, "hits") == [reports, 1, 1] * 30 + [1]


def test_a_hidden_barrier_gets_the_time_spent_at_it(path):
    trace = wave(12, hides_barrier_wait=True).inst("scalar").wait(301).inst("vector").finish()
    trace.save(path, program(12, SCALAR, "s_barrier_wait -1", VECTOR, END))
    assert listing(path, "latency", "idle")[1:3] == [(300, 0), (1, 0)]


def test_gfx9_neighbours_may_come_swapped_and_replayed(path):
    trace = wave(9).play("scalar", "immediate", "load", "replay", "vector").finish()
    trace.save(path, program(9, SCALAR, "flat_load_dword v0, v[0:1]", NOP, VECTOR, END))
    assert listing(path, "hits", "stall") == [(1, 0), (1, 0), (1, 8), (1, 0), (1, 0)]


@pytest.mark.parametrize("level", LEVELS)
def test_an_instruction_without_a_token_is_stepped_over(path, level):
    wave(level).play("scalar", "vector").finish().save(
        path, program(level, SCALAR, NOP, VECTOR, END))
    assert listing(path, "hits") == [1, 0, 1, 1]
    assert sqttctl_json("isa", path)["totals"]["stepped_over"] == 1


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("by_instruction", [False, True])
def test_the_trap_handler_is_left_out(path, level, by_instruction):
    lines = [SCALAR] + ["s_trap 2"] * by_instruction + [VECTOR, END]
    trace = wave(level).play("scalar", "trap", "scalar", "smem", "return")
    trace.target(LOAD_ADDRESS + 4 + 4 * by_instruction).play("vector").finish()
    trace.save(path, program(level, *lines))
    assert listing(path, "hits") == [1] * len(lines)


@pytest.mark.parametrize("level", RDNA)
def test_a_preempted_wave_goes_on_in_another_slot(path, level):
    trace = wave(level).play("scalar").start(count=66).play("smem").wait(8).end()
    trace.wait(100).start(3, count=68).inst("smem", 3).inst("return", 3)
    trace.target(LOAD_ADDRESS + 4, 3).inst("vector", 3).finish(3)
    trace.save(path, program(level, SCALAR, VECTOR, END))
    assert listing(path, "hits") == [1, 1, 1]


@pytest.mark.parametrize("slot", [0, 3])
def test_gfx9s_save_mark_ends_the_waves_own_instructions(path, slot):
    trace = wave(9).play("scalar")
    trace.put(16, 6 << 13)
    trace.play("smem", "scalar").start(count=65).play("smem").wait(8).end()
    trace.wait(100).start(slot, count=65).inst("smem", slot).inst("jump", slot)
    trace.target(LOAD_ADDRESS + 4, slot).wait(8).inst("vector", slot).finish(slot)
    trace.save(path, program(9, SCALAR, VECTOR, END))
    assert listing(path, "hits") == [1, 1, 1]
    assert sqttctl_json("isa", path)["totals"]["waves"] == 1


@pytest.mark.parametrize("level", LEVELS)
def test_lost_time_is_no_instructions(path, level):
    trace = wave(level).inst("scalar").wait(400).lose_packets().immediate().play("vector")
    totals = sqttctl_json("isa", trace.finish().save(path), code=3)["totals"]
    assert totals["hits"] == 4 and totals["latency"] + totals["idle"] < 40


@pytest.mark.parametrize("level", LEVELS)
def test_after_lost_packets_no_address_is_guessed(path, level):
    trace = wave(level).play("vector").lose_packets().play("vector").finish()
    trace.save(path, program(level, VECTOR, VECTOR, VECTOR, END))
    assert listing(path, "address", "hits", code=3) == [
        ("0x0", 1), ("0x4", 0), ("0x8", 0), ("0xc", 0), (None, 1), (None, 1)]


@pytest.mark.parametrize("level", LEVELS)
def test_a_wave_is_found_again_at_a_jump_into_known_code(path, level):
    trace = Trace(level).dispatch(LOAD_ADDRESS + 0x10000).start().play("scalar", "jump", "vector")
    trace.target(LOAD_ADDRESS).finish().save(path, program(level, VECTOR, END))
    assert listing(path, "address", "hits") == [("0x0", 1), ("0x4", 1), (None, 1), (None, 1)]


def test_a_pixel_wave_may_be_an_earlier_draws(path):
    first, second, vertex = (LOAD_ADDRESS + offset for offset in (0, 0x1000, 0x2000))
    trace = Trace(11).draw(vertex, first).wait(10).draw(vertex, second)
    for tokens in (["vector", "scalar"], ["vector", "vector"], ["vector", "vector"]):
        trace.start_pixels().play(*tokens).finish()
    trace.save(path, {first: assemble(11, f"{VECTOR}\n{SCALAR}\n{END}", "_amdgpu_ps_main"),
                      second: assemble(11, f"{VECTOR}\n{VECTOR}\n{END}", "_amdgpu_ps_main")})
    assert listing(path, "text", "hits") == [(VECTOR, 2), (VECTOR, 2), (END, 2),
                                             (VECTOR, 1), (SCALAR, 1), (END, 1)]
    chosen = sqttctl_json("isa", "--shader", hex(first), path)
    assert (chosen["totals"]["waves"], chosen["totals"]["hits"]) == (1, 3)


def test_shaders_that_begin_alike_are_told_apart(path):
    first, second, vertex = (LOAD_ADDRESS + offset for offset in (0, 0x1000, 0x2000))
    trace = Trace(11).draw(vertex, first).wait(10).draw(vertex, second)
    trace.start_pixels().play(*["vector"] * 300, "scalar").finish()
    alike = f"{VECTOR}\n" * 300
    trace.save(path, {address: assemble(11, f"{alike}{last}\n{END}", "_amdgpu_ps_main")
                      for address, last in [(first, SCALAR), (second, VECTOR)]})
    [shader] = sqttctl_json("isa", path)["shaders"]
    assert (shader["gpu_address"], shader["hits"], shader["mismatches"]) == (hex(first), 302, 0)


def test_a_wave_may_begin_behind_its_symbol(path):
    trace = Trace(9).dispatch(LOAD_ADDRESS + 256).start().play("vector").finish()
    trace.save(path, program(9, *[NOP] * 64, VECTOR, END))
    assert listing(path, "hits") == [0] * 64 + [1, 1]


def test_a_jump_without_a_target_does_not_hold_the_wave_for_ever(path):
    trace = wave(11).play("jump", *["vector"] * 10000).finish()
    trace.save(path, program(11, "s_setpc_b64 s[0:1]"))
    assert listing(path, "address", "hits") == [("0x0", 1), (None, 10000), (None, 1)]


@pytest.mark.parametrize("wave_size, register", [(32, "vcc_lo"), (64, "vcc")])
def test_wave_size_is_honoured(path, wave_size, register):
    trace = Trace(11).dispatch(wave_size=wave_size).start().play("vector").finish()
    trace.save(path, program(11, "v_cmp_eq_u32 vcc_lo, v0, v1", END))
    assert listing(path, "text")[0] == f"v_cmp_eq_u32_e32 {register}, v0, v1"


@pytest.mark.parametrize("library, reason", [("/nonexistent/libLLVM.so", "cannot be loaded"),
                                             ("libm.so.6", "is not LLVM 19"), ("", "no LLVM")])
def test_without_llvm_the_hits_are_right(path, library, reason):
    wave(11).play("scalar").finish().save(path, program(11, "s_mov_b32 s0, 0x12345", END))
    environment = {**os.environ, "SQTTCTL_LLVM": library}
    profile = sqttctl_json("isa", "--sort", "address", path, env=environment)
    assert [(row["text"], row["hits"], row["raw"]) for row in profile["instructions"]] == [
        (".long 0xbe8000ff, 0x00012345", 1, True), (".long 0xbfb00000", 1, True)]
    assert reason in profile["raw_reasons"][0]
    assert reason in sqttctl("isa", path, env=environment).stdout


def test_an_unknown_target_gives_raw_words_and_spares_the_others(path):
    elf = program(11, SCALAR, END)
    unknown = elf[:E_FLAGS] + b"\xfe" + elf[E_FLAGS + 1:]
    trace = wave(11).play("scalar").wait(100).finish()
    trace.dispatch(LOAD_ADDRESS + 0x1000).start().play("scalar").finish()
    trace.save(path, {LOAD_ADDRESS: unknown, LOAD_ADDRESS + 0x1000: elf})
    assert listing(path, "text", "hits") == [
        (".long 0xbe800081", 1), (".long 0xbfb00000", 1), (SCALAR, 1), (END, 1)]
    done = sqttctl("isa", path)
    assert "unknown target" in done.stdout and not done.stderr


@pytest.mark.parametrize("level", LEVELS)
def test_junk_code_gives_raw_words_and_a_warning(path, level):
    rng = random.Random(level)
    junk = [".long 0xffffffff"] + [f".long {rng.getrandbits(32)}" for _ in range(20000)]
    wave(level).play("scalar", "smem").finish().save(path, program(level, *junk))
    profile = sqttctl_json("isa", "--sort", "address", path)
    first = profile["instructions"][0]
    assert (first["text"], first["mismatches"]) == (".long 0xffffffff", 1)
    assert profile["raw_reasons"] and profile["totals"]["hits"] == 3
    assert sum(not row["raw"] for row in profile["instructions"][-1000:]) > 100
    done = sqttctl("isa", path)
    assert "do not fit the code" in done.stdout and "0xffffffff" in done.stdout
    assert not done.stderr


def test_three_kinds_of_absence_have_three_messages(tmp_path):
    elf = program(11, SCALAR, END)
    old = Trace(9)
    old.level = 8
    cases = {
        "not requested": wave(11).wait(50).end().save(tmp_path / "a.rgp", elf),
        "not supported": old.save(tmp_path / "b.rgp"),
        "no wave ran on the traced unit":
            Trace(11).dispatch().start(unit=1).wait(50).end(unit=1).save(tmp_path / "c.rgp", elf),
    }
    for message, path in cases.items():
        text = sqttctl("isa", path).stdout.lower()
        assert [each for each in cases if each in text] == [message]
    assert "wgp 0 simd 0 of se 0" in text
    assert [sqttctl_json("isa", path)["status"] for path in cases.values()] == [
        "not-requested", "not-supported", "no-wave"]
    assert listing(cases["not requested"], "text", "hits") == [(SCALAR, 0), (END, 0)]


@pytest.fixture
def two_kernels(path):
    trace = wave(11).wait(50).inst("scalar").wait(200).immediate().finish()
    trace.dispatch(LOAD_ADDRESS + 0x1000)
    for _ in range(3):
        trace.start().play(*["vector"] * 40).finish()
    return trace.save(path, {
        LOAD_ADDRESS: assemble(11, f"{SCALAR}\n{NOP}\n{END}", "waiter"),
        LOAD_ADDRESS + 0x1000: assemble(11, f"{VECTOR}\n" * 40 + END, "worker")})


@pytest.mark.parametrize("key", ["latency", "stall", "idle", "hits"])
def test_rankings(two_kernels, key):
    values = [row[key] for row in sqttctl_json("isa", "--sort", key, two_kernels)["instructions"]]
    assert len(values) == 44 and values == sorted(values, reverse=True)
    top = sqttctl_json("isa", "--sort", key, "--top", 2, two_kernels)["instructions"]
    assert [row[key] for row in top] == values[:2]


def test_text_shows_the_hottest_first(two_kernels):
    text = sqttctl("isa", two_kernels).stdout
    rows = [line for line in text.splitlines() if " 0x" in line]
    assert len(rows) == 25 and "19 more" in text
    assert re.search(r"200 +199 +0 +1 +waiter +0x4 +s_nop 0", rows[0])


@pytest.mark.parametrize("cut", [151, 400, 777])
def test_adjacent_windows_add_up(two_kernels, cut):
    def costs(*window):
        totals = sqttctl_json("isa", *window, two_kernels)["totals"]
        return Counter({key: totals[key] for key in ("hits", "latency", "stall", "idle")})

    before, after = costs("--to", f"{cut}ns"), costs("--from", f"{cut}ns")
    assert before["hits"] and after["hits"] and before + after == costs()


def test_one_shader_can_be_chosen(two_kernels):
    profile = sqttctl_json("isa", "--shader", "work", two_kernels)
    assert [(shader["name"], shader["waves"]) for shader in profile["shaders"]] == [("worker", 3)]
    assert profile["totals"]["hits"] == 3 * 41
    assert "absent" in sqttctl("isa", "--shader", "absent", two_kernels, code=1).stderr


@pytest.mark.parametrize("arguments", [[], ["--sort", "size", "x"], ["--top", "0", "x"]])
def test_wrong_usage(arguments):
    sqttctl("isa", *arguments, code=2)


def test_llvm_is_not_loaded_at_start(build):
    needed = run("readelf", "-d", build / "cli/sqttctl").stdout
    assert "libc.so" in needed and "LLVM" not in needed


@pytest.mark.slow
@pytest.mark.parametrize("chip", ["vega10", "navi10", "navi21", "navi31", "gfx1201"])
def test_the_sample_workload_is_followed_through_every_stage(path, truth, chip):
    with Simulator("--chip", chip, "--truth", truth.path) as sim:
        sim.sqttctl("capture", "--instructions", "--no-counters", "--duration", "30ms", "-o", path)
    profile = sqttctl_json("isa", path)
    assert (profile["totals"]["mismatches"], profile["totals"]["stepped_over"]) == (0, 0)
    assert {shader["stage"] for shader in profile["shaders"]} > {"ps", "cs"}
    assert not profile["raw_reasons"]
    placed = sum(shader["hits"] for shader in profile["shaders"])
    assert placed > 0.9 * profile["totals"]["hits"]
    if chip != "vega10":
        stall = sum(stream["stall"] for stream in truth.of_last_capture("stream"))
        assert stall == sum(row["stall"] for row in profile["instructions"]
                            if not re.match("s_(wait|barrier|nop)", row["text"]))
