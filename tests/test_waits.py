# SPDX-License-Identifier: MIT
"""What waits wait for, which latency is hidden, and the lives of single waves."""

import pytest
from helpers import sqttctl, sqttctl_json
from programs import LOAD_ADDRESS, Trace, assemble
from waits import assert_replayed

LOAD, STORE = "global_load_dword v0, v[0:1], off", "global_store_dword v[0:1], v0, off"
SCALAR_LOAD, LDS = "s_load_dword s0, s[0:1], 0", "ds_read_b32 v0, v0"
SAMPLE = "image_sample v0, v0, s[0:7], s[8:11] dmask:1"
SAMPLE_1D = SAMPLE + " dim:SQ_RSRC_IMG_1D"
EXPORT, VECTOR = "exp mrt0 v0, v0, v0, v0", "v_mov_b32_e32 v0, 1"
ONE_WAIT = f"{LOAD}\ns_waitcnt vmcnt(0)\ns_endpgm"
TOKENS = {"global": "load", "flat": "load", "image": "load", "s_load": "smem", "ds_": "lds",
          "exp": "export", "s_wait": "immediate"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "trace.rgp"


def test_real_traces_equal_a_plain_replay(shared):
    paths = sorted(shared.glob("data/captures/*/*/capture.rgp"))
    totals = [assert_replayed(sqttctl_json("isa", path), sqttctl_json("isa", "--wave=all", path))
              for path in paths]
    assert len(paths) == 28
    assert sum(hidden > 0 for hidden, _ in totals) >= 10
    assert sum(causes for _, causes in totals) > 200


# Each program, and for each of its waits the lines that it names. The last is s_endpgm.
@pytest.mark.parametrize("level, lines, named", [
    (9, [LOAD, STORE, SAMPLE, "s_waitcnt vmcnt(1)", "s_waitcnt vmcnt(0)"], [[0, 1], [2], []]),
    (9, [EXPORT, LOAD, "s_waitcnt expcnt(0)"], [[0], [1]]),
    (10, [LOAD, STORE, SAMPLE_1D, "s_waitcnt vmcnt(0)", "s_waitcnt_vscnt null, 0"],
     [[0, 2], [1], []]),
    (10, [SCALAR_LOAD, LDS, LDS, "s_waitcnt lgkmcnt(1)", "s_waitcnt lgkmcnt(0)"],
     [[1], [0, 2], []]),
    (11, [SAMPLE_1D, STORE, EXPORT, "s_waitcnt vmcnt(0)"], [[0], [1, 2]]),
    (11, ["flat_load_b32 v0, v[0:1]", LDS, "s_waitcnt vmcnt(0) lgkmcnt(0)"], [[0, 1], []]),
    (11, ["global_atomic_add_u32 v[0:1], v0, off", "global_atomic_add_u32 v0, v[0:1], v0, off glc",
          "s_waitcnt vmcnt(0)"], [[1], [0]]),
    (12, [LOAD, SAMPLE_1D, LDS, SCALAR_LOAD, STORE, "s_wait_samplecnt 0", "s_wait_loadcnt_dscnt 0",
          "s_wait_kmcnt 0", "s_wait_storecnt 0"], [[1], [0, 2], [3], [4], []]),
])
def test_each_counter_has_its_own_operations(path, level, lines, named):
    tokens = [next(token for start, token in TOKENS.items() if line.startswith(start))
              for line in lines]
    trace = Trace(level).dispatch().start().play(*tokens).finish()
    trace.save(path, assemble(level, "\n".join([*lines, "s_endpgm"])))
    rows = sqttctl_json("isa", "--sort", "address", path)["instructions"]
    addresses = [row["address"] for row in rows]
    assert [sorted(addresses.index(cause["address"]) for cause in row["waits_for"])
            for row in rows if row["waits_for"] is not None] == named
    for row in rows[:-1]:
        assert not row["waits_for"] or sum(c["stall"] for c in row["waits_for"]) == row["stall"]


def two_waits(path):
    """A wave waits for 399 cycles while another works in 300 of them, and then for 199 alone."""
    lines = ["s_cbranch_scc0 .Lwork", LOAD, "s_waitcnt vmcnt(0)", LOAD, "s_waitcnt vmcnt(0)",
             "s_endpgm", ".Lwork:", *[VECTOR] * 300, "s_endpgm"]
    trace = Trace(11).dispatch().start(0).start(1).inst("taken", 1).inst("not taken").play("load")
    for _ in range(300):
        trace.wait(1).inst("vector", 1)
    trace.wait(1).end(1).wait(99).immediate().play("load").wait(200).immediate().finish()
    return trace.save(path, assemble(11, "\n".join(lines)))


def test_the_wait_that_nothing_hides_ranks_first(path):
    def first(*options):
        row = sqttctl_json("isa", *options, two_waits(path))["instructions"][0]
        return row["stall"], row["hidden"], row["exposed"], row["waits_for"][0]["exposed"]

    assert first() == (199, 0, 200, 199)
    assert first("--sort", "latency") == (399, 300, 100, 99)


def test_only_work_of_the_same_simd_hides_latency_on_gfx9(path):
    def hidden(simd):
        trace = Trace(9).dispatch().start().play("load")
        for _ in range(10):
            trace.wait(4).put(32, 13 | simd << 5 | 2 << 10)
            trace.put(16, 10 | (simd << 4 | 1) << 5 | 5 << 11)
        trace.wait(100).immediate().finish()
        trace.save(path, assemble(9, ONE_WAIT))
        return sqttctl_json("isa", path)["instructions"][0]["hidden"]

    assert (hidden(0), hidden(1)) == (40, 0)


def test_sums_go_past_32_bits(path):
    trace = Trace(11).dispatch()
    for _ in range(3):
        trace.start().play("load").put(48, 1 | 3 << 30 << 12)
        trace.immediate().finish()
    trace.save(path, assemble(11, ONE_WAIT))
    row = sqttctl_json("isa", path)["instructions"][0]
    assert (row["hits"], row["latency"], row["waits_for"][0]["stall"]) == \
        (3, 9 << 30, (9 << 30) - 3)


def test_a_wave_is_chosen_by_its_lifetime(path):
    trace = Trace(11).dispatch()
    for cycles in 300, 100, 500, 200, 400:
        trace.start().play("load").wait(cycles).immediate().finish()
    trace.save(path, assemble(11, ONE_WAIT))

    for which, number, cycles in ("typical", 0, 300), ("slowest", 2, 500), (3, 3, 200):
        wave, = sqttctl_json("isa", "--wave", which, path)["waves"]
        assert (wave["number"], wave["end"] - wave["start"]) == (number, cycles + 16)
        assert [(step["idle"], step["latency"]) for step in wave["steps"]] == \
            [(8, 1), (0, cycles), (0, 7)]
    assert "from 0 to 4" in sqttctl("isa", "--wave", 5, path, code=1).stderr
    assert "typical" in sqttctl("isa", "--wave", "some", path, code=2).stderr
    lines = sqttctl("isa", "--wave", 1, path).stdout.splitlines()
    assert lines[-2].split() == ["9", "99", "1", "0x8", "s_waitcnt", "vmcnt(0)"]


def test_a_ranking_is_the_head_of_the_whole_one(path):
    addresses, trace = [LOAD_ADDRESS + 0x1000 * index for index in range(6)], Trace(11)
    for index, address in enumerate(addresses):
        trace.dispatch(address).start().play("load").wait(50 + index * 77 % 200)
        trace.immediate().finish()
    trace.save(path, dict.fromkeys(addresses, assemble(11, ONE_WAIT)))
    rows = sqttctl_json("isa", path)["instructions"]
    assert len({row["shader"] for row in rows}) == 6
    for top in 1, 2, 8:
        assert sqttctl_json("isa", "--top", top, path)["instructions"] == rows[:top]
    assert f"{len(rows) - 1} more" in sqttctl("isa", "--top", 1, path).stdout


def test_folded_stacks_add_up_to_the_exposed_latency(path):
    lines = sqttctl("export", "--format", "folded", two_waits(path), "-o", "-").stdout.splitlines()
    stacks = dict(line.rsplit(" ", 1) for line in lines)
    assert sum(map(int, stacks.values())) == sqttctl_json("isa", path)["totals"]["exposed"]
    assert stacks["kernel;0x18 s_waitcnt vmcnt(0);load at 0x10"] == "199"


def test_a_scaled_matrix_product_has_a_tick_on_either_side(path):
    """So AMD's decoder has it, in its published results for such kernels."""
    product = ".long 0xd3ac0000, 0x00020100, 0xd3ad0000, 0x04020100"
    trace = Trace(9).dispatch().start()
    for cycles in 4, 4, 4, 8, 16, 16:
        trace.wait(cycles).inst("vector")
    trace.finish().save(path, assemble(9, "\n".join([VECTOR, product] * 3 + ["s_endpgm"])))
    rows = sqttctl_json("isa", "--sort", "address", path)["instructions"]
    assert [(row["idle"], row["latency"]) for row in rows[:6]] == \
        [(4, 4), (0, 4), (0, 4), (0, 12), (8, 4), (8, 8)]
