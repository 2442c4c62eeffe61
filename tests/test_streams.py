# SPDX-License-Identifier: MIT
"""Our start and stop streams against those that RADV submitted."""

import re
import struct

import pytest

import streams
from helpers import run
from streams import (BROADCAST, CHIPS, COUNTER_CHIPS, GRBM_GFX_INDEX, Copy, Event, Flush, Other,
                     Poll, Port, Read, Store, Write)

THREAD_TRACE_START, THREAD_TRACE_STOP, THREAD_TRACE_FINISH = Event(51), Event(52), Event(55)
PERFCOUNTER_START, PERFCOUNTER_STOP = Event(23), Event(24)
PS_PARTIAL_FLUSH = Event(0x410)
CP_PERFMON_CNTL, SQ_PERFCOUNTER_CTRL2, RLC_SPM_PERFMON_CNTL = 0x36020, 0x36788, 0x37200
FINISH_PENDING, FINISH_DONE = 0xfff, 0xfff000
BASE_REGISTERS = (0x30cc0, 0x8d00, 0x367a0)


def written(operation, *registers):
    return isinstance(operation, Write) and operation.register in registers


def without_layout(operations):
    """Leaves out ring, multiplexers and selects: all between the interval and the first engine."""
    if not streams.writes(operations, RLC_SPM_PERFMON_CNTL):
        return operations
    first = next(i for i, op in enumerate(operations) if written(op, RLC_SPM_PERFMON_CNTL))
    last = next(i for i, op in enumerate(operations)
                if written(op, GRBM_GFX_INDEX) and op.value >> 28 == 4)
    return operations[:first + 1] + operations[last:]


def bare(operations):
    """The capture's own commands: from the first wait for idle to the last register that is no
    marker. What follows is the copy out of VRAM. Reads and stores change no register."""
    kept = [op for op in operations
            if not isinstance(op, (Read, Store)) and not written(op, 0x30d08, 0x30d0c)]
    last = max(i for i, op in enumerate(kept) if isinstance(op, Write) or op == THREAD_TRACE_START)
    return without_layout(kept[kept.index(PS_PARTIAL_FLUSH):last + 1])


# Each difference in docs/internals/hardware.md, as an edit that turns RADV's stream into ours.

def no_poll_that_can_hang(operations, level):
    """FINISH_DONE never comes for a trace that has died, and a poll has no timeout. We idle, and
    poll until nothing is pending."""
    if level < 100 or THREAD_TRACE_FINISH not in operations:
        return operations
    after = operations.index(THREAD_TRACE_FINISH) + 1
    return operations[:after] + operations[:3] + [
        Poll(op.register, 3, 0, FINISH_PENDING)
        if isinstance(op, Poll) and op.mask == FINISH_DONE else op for op in operations[after:]]


def pointer_corrected_by_the_cpu(operations, level):
    """RADV subtracts the buffer's address from GFX11.0's write pointer with ATOMIC_MEM."""
    return [op for op in operations if op != Other(0x1e)]


def every_queue_counted(operations, level):
    """An unprepared program's queues do not enable counting, so FORCE_EN overrides them."""
    vmids = 0x1fffe if level >= 110 else 0
    edited = []
    for op in operations:
        if written(op, RLC_SPM_PERFMON_CNTL):
            edited.append(Write("uconfig", SQ_PERFCOUNTER_CTRL2, vmids | 1, False))
        edited.append(op)
        if (written(op, CP_PERFMON_CNTL) and op.value == 0 and THREAD_TRACE_STOP in edited
                and len(streams.writes(edited, CP_PERFMON_CNTL)) == 2):
            edited.append(Write("uconfig", SQ_PERFCOUNTER_CTRL2, vmids, False))
    return edited


def no_perfcounter_stop_on_gfx11(operations, level):
    """The event can leave GFX11.0's counters stuck at 0. RADV 26.2.6 does not send it either."""
    return [op for op in operations if level != 110 or op != PERFCOUNTER_STOP]


def no_execution_tokens(operations, level):
    """They name no wave, and cost up to a third of an instruction trace."""
    return [op._replace(value=op.value | 3) if written(op, 0x8d18, 0x367b8) else op
            for op in operations]


DIFFERENCES = [no_poll_that_can_hang, pointer_corrected_by_the_cpu, every_queue_counted,
               no_perfcounter_stop_on_gfx11, no_execution_tokens]


def recording(shared, chip, variant):
    return shared / "data/radv" / ("26.2.6" if chip == "gfx1201" else "25.0.7") / chip / variant


def comparable(operations, keep_addresses):
    # Tuples of different types must not compare equal.
    return [(type(op).__name__,
             op._replace(value=None) if written(op, *BASE_REGISTERS) and not keep_addresses else op)
            for op in operations]


@pytest.mark.parametrize("variant", ["sqtt-only", "."])
@pytest.mark.parametrize("chip", CHIPS)
def test_same_commands_as_radv(shared, chip, variant):
    directory = recording(shared, chip, variant)
    header = (directory / "start.txt").read_text()
    options = ["instructions"] if "instruction timing on" in header else []
    options += [] if "spm_ring none" in header else ["counters"]
    address = int(re.search(r"trace_se0 va=(\w+)", header)[1], 16)
    ours = streams.build(streams.device(shared, chip), *options, address=address)
    # RADV leaves a gap for the fused-off engine of this chip.
    same_addresses = chip != "navi21"

    for name in ("start", "stop"):
        recorded = streams.parse_file(directory / f"{name}.bin")
        expected = bare(recorded)
        for difference in DIFFERENCES:
            expected = difference(expected, CHIPS[chip])
        assert comparable(bare(ours[name]), same_addresses) == comparable(expected, same_addresses)

        reads = (op for op in streams.with_index(ours[name]) if isinstance(op[1], Read))
        assert all(op in reads for op in streams.with_index(recorded) if isinstance(op[1], Read))


@pytest.mark.parametrize("difference", DIFFERENCES)
def test_each_listed_difference_exists(shared, difference):
    recorded = [bare(streams.parse_file(recording(shared, "navi31", name)))
                for name in ("start.bin", "stop.bin")]
    assert [difference(operations, 110) for operations in recorded] != recorded


@pytest.mark.parametrize("chip", [chip for chip in CHIPS if chip != "gfx1201"])
def test_all_vmid_changes_one_bit_per_engine(shared, chip):
    plain, everyone = (streams.build(streams.device(shared, chip), *options)["start"]
                       for options in ([], ["all"]))
    changed = [(a.register, a.value ^ b.value) for a, b in zip(plain, everyone) if a != b]
    level = CHIPS[chip]
    bit = (0x30cc8, 1 << 12) if level < 100 else (0x8d1c if level < 110 else 0x367b0, 1 << 2)
    assert changed == [bit] * len(streams.writes(plain, bit[0]))


def test_gfx12_refuses_all_vmid_and_leaves_its_privileged_register_alone(shared):
    device = streams.device(shared, "gfx1201")
    assert "one process" in run("dump_streams", device, 0, "all", code=1).stderr
    built = streams.build(device, "all", "no-trace", "counters")
    for name in ("start", "stop", "recovery"):
        assert all(op.register >= 0xb000 for op in built[name] if isinstance(op, (Write, Read)))
    assert THREAD_TRACE_START not in built["start"] and PERFCOUNTER_START in built["start"]


@pytest.mark.parametrize("chip", CHIPS)
def test_recovery_turns_off_what_the_stop_does_without_waiting(shared, chip):
    built = streams.build(streams.device(shared, chip), "counters")

    def final_state(operations):
        return {(index, op.register): op.value for index, op in streams.with_index(operations)
                if isinstance(op, Write) and op.method != "sh"}

    assert all(isinstance(op, Write) for op in built["recovery"])
    assert final_state(built["recovery"]) == final_state(built["stop"])
    for name in ("start", "stop", "recovery"):
        assert streams.writes(built[name], GRBM_GFX_INDEX)[-1] == BROADCAST


@pytest.mark.parametrize("chip", CHIPS)
def test_discrete_gpus_copy_a_small_buffer_out_in_the_stop(shared, chip):
    built = streams.build(streams.device(shared, chip), address=1 << 34)
    copies = [op for op in built["stop"] if isinstance(op, Copy)]
    position = 0
    for copy in copies:
        assert (copy.source, copy.destination) == ((1 << 34) + position, 0x500001000 + position)
        position += copy.size
    discrete = chip in ("polaris10", "vega10", "navi10", "navi21", "navi31", "gfx1201")
    assert position == (built["device_size"] if discrete else 0)
    assert [type(op) for op in built["stop"][-2:]] == [Flush, Store]


@pytest.mark.parametrize("chip", COUNTER_CHIPS)
def test_order_of_trace_and_counters(shared, chip):
    built = streams.build(streams.device(shared, chip), "counters")
    start, stop = built["start"], built["stop"]

    def at(operations, register, value=None):
        return next(i for i, op in enumerate(operations)
                    if written(op, register) and value in (None, op.value))

    first_port = next(i for i, op in enumerate(start) if isinstance(op, Port))
    assert (at(start, CP_PERFMON_CNTL, 0) < at(start, 0x36780) < first_port
            < start.index(THREAD_TRACE_START) < at(start, CP_PERFMON_CNTL, 0x10))
    assert at(stop, CP_PERFMON_CNTL) < stop.index(THREAD_TRACE_STOP) < at(stop, CP_PERFMON_CNTL, 0)
    assert streams.writes(stop, CP_PERFMON_CNTL) == [0x10 if CHIPS[chip] < 110 else 0x20, 0]
    assert (PERFCOUNTER_STOP in stop) == (CHIPS[chip] != 110)


def test_no_finish_poll_with_fused_render_backends(shared, tmp_path):
    def polls(**answers):
        device = streams.altered_device(shared, "vangogh", tmp_path, **answers)
        return [op.mask for op in streams.build(device)["stop"] if isinstance(op, Poll)]

    assert polls() == [FINISH_PENDING, 1 << 25]
    assert polls(enabled_rb_pipes_mask=1) == [1 << 25]


@pytest.mark.parametrize("chip, answers", [
    ("navi21", {"external_rev": 0x60}),
    ("navi21", {"external_rev": 0x33, "version": 0}),
    ("navi10", {"external_rev": 0x15, "version": 0}),
    ("strix1", {"family": 154, "version": 0x0b0700}),
    ("gfx1201", {"external_rev": 0x41}),
    ("polaris10", {"external_rev": 0x30}),
])
def test_unknown_part_gets_its_generations_streams(shared, tmp_path, chip, answers):
    known = streams.build(streams.device(shared, chip), "counters")
    unknown = streams.build(streams.altered_device(shared, chip, tmp_path, **answers), "counters")
    assert (unknown["start"], unknown["stop"]) == (known["start"], known["stop"])


@pytest.mark.parametrize("chip", CHIPS)
def test_self_test_shader_is_what_llvm_reads(shared, chip):
    built = streams.build(streams.device(shared, chip))
    code = struct.pack("<16I", *built["code"]).rstrip(b"\0")
    text = run("llvm-mc-19", "-arch=amdgcn", f"-mcpu={built['target']}", "--disassemble",
               "-mattr=+wavefrontsize64", input=" ".join(hex(byte) for byte in code))
    assert not text.stderr
    program = r"s_lshl_b32 s2, (s2|ttmp9), 8.*_load_.*s_wait.*v_add.*, 1, .*_store_.*s_endpgm"
    assert re.search(program, text.stdout, re.S)
