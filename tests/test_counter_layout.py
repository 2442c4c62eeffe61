# SPDX-License-Identifier: MIT
"""The counter layout, read back from command streams as the hardware would read it."""

import json
import struct
from collections import Counter, namedtuple

import pytest

import streams
from helpers import run
from streams import CHIPS, COUNTER_CHIPS, Port, Write

# The container's number for a block, and SELECT and SELECT1 of its first module.
Block = namedtuple("Block", "number select select1")
CPF, GL2C = Block(0x00, 0x3601c, 0x36018), Block(0x26, 0x36e00, 0x36e04)
GCEA, EA_CPWD = Block(0x1d, 0x36800, 0x36804), Block(0x36, 0x36800, 0x36804)
EA_SE = Block(0x37, 0x36880, 0x36884)
TA, TD, TCP = (Block(0x08, 0x36b00, 0x36b04), Block(0x09, 0x36c00, 0x36c04),
               Block(0x0a, 0x36d00, 0x36d04))
GL1C, SQ, SQ_WGP = Block(0x23, 0x36e80, 0x36e84), Block(0x06, 0x36700, 0), Block(0x31, 0x36700, 0)

# `engine` is None in the global segment.
Wire = namedtuple("Wire", "slot block engine array instance counter")


class Programmed:
    """What a start stream has set up."""

    def __init__(self, operations, level):
        self.level = level
        self.registers, self.rams = {}, {}
        global_port, engine_port = (0x37228, 0x37220) if level < 110 else (0x37224, 0x3722c)
        for index, op in streams.with_index(operations):
            if isinstance(op, Write):
                self.registers[index, op.register] = op.value
            elif isinstance(op, Port):
                assert op.register in (global_port, engine_port)
                ram = self.rams.setdefault(None if op.register == global_port else index >> 16 & 7,
                                           [])
                assert self.registers[index, op.register - 4] * 2 == len(ram)
                ram += struct.unpack("<16H", struct.pack("<8I", *op.dwords))
        self.lines, self.segments = self._segments()

    def _segments(self):
        """The length of a sample, and the first line of each segment."""
        if self.level < 110:
            sizes = self.registers[streams.BROADCAST, 0x37280]
            total, lines = sizes & 0xff, [sizes >> 8]
            lines += struct.pack("<I", self.registers[streams.BROADCAST, 0x3727c])
            engines = range(4)
        else:
            sizes = self.registers[streams.BROADCAST, 0x3721c]
            total, lines = sizes & 0xffff, [sizes >> 16 & 0xff]
            count = (total - lines[0]) // (sizes >> 24) if sizes >> 24 else 0
            lines += [sizes >> 24] * count
            engines = range(count) if self.level < 120 else sorted(set(self.rams) - {None})
        assert sum(lines) == total
        return total, {engine: sum(lines[:i]) for i, engine in enumerate([None, *engines])}

    def _wire(self, slot, engine, selector):
        if self.level >= 110:
            counter, instance, code = selector & 31, selector >> 5 & 31, selector >> 11
            array = selector >> 10 & 1
        else:
            counter, instance = selector & 63, selector >> 11
            code, array = (selector >> 6 & 31, 0) if engine is None else (selector >> 6 & 15,
                                                                          selector >> 10 & 1)
        blocks = ({2: CPF, 8: GL2C, 11: GCEA if self.level < 120 else EA_CPWD, 19: EA_SE}
                  if engine is None else {5: TA, 6: TD, 7: TCP, 9: SQ, 12: GL1C, 17: SQ_WGP})
        assert slot // 16 % 2 == counter % 2, "a counter on a line that it cannot reach"
        return Wire(self.segments[engine] * 16 + slot, blocks[code], engine, array, instance,
                    counter)

    def wires(self):
        timestamp = [0xf0f0] * 4 if self.level < 110 else [0xf840, 0xf841, 0xf842, 0xf843]
        assert self.rams[None][:4] == timestamp
        return [self._wire(slot, engine, selector) for engine, ram in self.rams.items()
                for slot, selector in enumerate(ram)
                if selector and not (engine is None and slot < 4)]

    def event(self, wire, index=None):
        """What the instance at GRBM_GFX_INDEX `index`, or any instance, counts on a wire."""
        block, counter = wire.block, wire.counter
        if block.select1:
            register = (block.select1 if counter & 2 else block.select) + counter // 4 * 8
            shift, mask = counter % 2 * 10, 0x3ff
        else:
            register, shift, mask = block.select + 4 * (counter >> (block == SQ)), 0, 0x1ff
        if index is None:
            index = next(i for i, written in self.registers if written == register)
        return self.registers[index, register] >> shift & mask

    def taps(self, index_of=lambda wire: None):
        """[slot] or [slot, high slot] by block, instance as a file numbers it, and event."""
        wires = sorted(self.wires(), key=lambda wire: wire[1:2] + (wire.engine or 0,) + wire[3:])
        taps, positions = {}, {}
        for wire in wires:
            seen = positions.setdefault(wire.block, {})
            instance = seen.setdefault((wire.engine, wire.array, wire.instance), len(seen))
            key = wire.block.number, instance, self.event(wire, index_of(wire))
            taps.setdefault(key, []).append(wire.slot)
        return taps


def raw_chunk(path):
    """The timestamps, and values by block, instance and event, of a file's version 2.0 chunk."""
    data, offset = path.read_bytes(), 56
    while data[offset] != 8:
        offset += struct.unpack_from("<I", data, offset + 8)[0]
    fixed, samples, count, size = struct.unpack_from("<4I", data, offset + 20)
    start = offset + fixed
    series = {}
    for i in range(count):
        *key, position = struct.unpack_from("<4I", data, start + 8 * samples + i * size)
        series[tuple(key)] = struct.unpack_from(f"<{samples}H", data, start + position)
    return struct.unpack_from(f"<{samples}Q", data, start), series


@pytest.mark.parametrize("chip", [chip for chip in COUNTER_CHIPS if CHIPS[chip] <= 110])
def test_radv_ring_decodes_to_radv_file(shared, chip):
    directory = shared / "data/radv/25.0.7" / chip
    programmed = Programmed(streams.parse_file(directory / "start.bin"), CHIPS[chip])
    taps = programmed.taps()
    lines = run("decode_ring", directory / "device.json", directory / "spm_ring.bin",
                programmed.lines * 32, *(slot for slot, in taps.values())).stdout.splitlines()
    timestamps, *values = (tuple(map(int, line.split())) for line in lines)
    assert (timestamps, dict(zip(taps, values))) == raw_chunk(directory / "capture.rgp")


@pytest.mark.parametrize("chip", COUNTER_CHIPS)
def test_same_events_as_radv(shared, chip):
    def selected(operations):
        found = set()
        for op in operations:
            if isinstance(op, Write) and op.cam and op.register in (0x36018, 0x3601c, *range(
                    0x36700, 0x36740), *range(0x36800, 0x36f00)):
                shifts, mask = ((0,), 0x1ff) if op.register >> 8 == 0x367 else ((0, 10), 0x3ff)
                found |= {(op.register >> 7, op.value >> shift & mask) for shift in shifts}
        return {(block, event) for block, event in found if event}

    recorded = streams.parse_file(shared / "data/radv/26.2.6" / chip / "start.bin")
    ours = streams.build(streams.device(shared, chip), "counters")["start"]
    # Mesa counts video memory at the command processor's EA on GFX12, and we at L2's.
    moved = {(EA_CPWD.select >> 7, event): (EA_SE.select >> 7, event) for event in (3, 4)}
    assert selected(ours) == {moved.get(event, event) for event in selected(recorded)}


# Chips as they are, and with WGPs, whole engines and L2 slices fused off.
PARTS = {chip: (chip, {}) for chip in COUNTER_CHIPS} | {
    "navi10-holes": ("navi10", {"cu_bitmap": [[0x3fc, 0x33f, 0, 0], [0x3cf, 0x0ff, 0, 0]],
                                "tcc_disabled_mask": 0x0f0}),
    "navi21-full": ("navi21", {"cu_bitmap": [[0x3ff, 0x3ff, 0, 0]] * 4}),
    "navi31-holes": ("navi31", {"cu_bitmap": [[0, 0, 0xf3, 0xff], [0xfc, 0x3f, 0xff, 0xcf],
                                              [0, 0, 0, 0], [0xff, 0xff, 0, 0]],
                                "tcc_disabled_mask": 0xf00}),
    "gfx1201-holes": ("gfx1201", {"cu_bitmap": [[0xfc, 0xff, 0, 0], [0, 0, 0, 0],
                                                [0xff, 0xf3, 0, 0], [0x3f, 0xff, 0, 0]]}),
}


class Part:
    def __init__(self, device, chip, *options):
        self.chip, self.level = chip, CHIPS[chip]
        self.built = streams.build(device, *options)
        self.programmed = Programmed(self.built["start"], self.level)
        info = json.loads(device.read_text())["from_real_chip"]["dev_info"]
        self.cus = {(row + column // 2 * 4, column % 2, cu)
                    for row, masks in enumerate(info["cu_bitmap"])
                    for column, mask in enumerate(masks) for cu in range(16) if mask >> cu & 1}
        self.slices = {(None, 0, i) for i in range(info["num_tcc_blocks"])
                       if not info["tcc_disabled_mask"] >> i & 1}

    def sampled(self, block):
        """The instances of a block, each of which must have every one of its wires once."""
        counts = Counter((wire.engine, wire.array, wire.instance)
                         for wire in self.programmed.wires() if wire.block == block)
        assert len(set(counts.values())) <= 1
        return set(counts)

    def index_of(self, wire):
        """The GRBM_GFX_INDEX of the instance that a wire comes from, as PAL encodes it."""
        if wire.engine is None:
            return 0xa0000000 | wire.instance
        if wire.block == SQ:
            return 0x60000000 | wire.engine << 16
        instance, wgp = wire.instance, wire.instance // 2
        if wire.block != GL1C:
            far = self.chip == "navi10" and wgp >= 3
            instance = wire.instance % 2 | (wgp - 3 * far) << 2 | far << 5
        return wire.engine << 16 | wire.array << 8 | instance


@pytest.fixture(scope="module", params=PARTS)
def part(request, shared, tmp_path_factory):
    chip, answers = PARTS[request.param]
    device = streams.altered_device(shared, chip, tmp_path_factory.mktemp("part"), **answers)
    return Part(device, chip, "counters")


def test_decoder_looks_where_the_stream_puts_each_counter(part):
    """Also shows that each instance is programmed at its own address, and that the counters of a
    second module have numbers of their own."""
    taps = {(block, instance, event): [slot, high] if high else [slot]
            for block, instance, event, slot, high in part.built["taps"]}
    assert len(taps) == len(part.built["taps"])
    assert part.programmed.taps(part.index_of) == taps
    assert part.programmed.lines * 32 == part.built["sample_size"]


def test_l0_is_sampled_on_every_live_cu_and_no_other(part):
    assert part.sampled(TCP) == part.sampled(TA) == part.cus
    assert part.sampled(TD) == (part.cus if part.level > 101 else set())


def test_l1_is_sampled_on_four_caches_per_array(part):
    assert part.sampled(GL1C) == {(se, sa, i) for se, sa, _ in part.cus for i in range(4)
                                  if part.level < 120}


def test_l2_is_sampled_on_every_live_slice(part):
    assert part.sampled(GL2C) == part.sampled(GCEA if part.level < 120 else EA_SE) == part.slices


def test_sq_is_sampled_on_physical_engines_and_wgps(part):
    if part.level < 110:
        assert part.sampled(SQ) == {(se, 0, 0) for se, _, _ in part.cus}
    else:
        assert part.sampled(SQ_WGP) == {(se, sa, cu & ~1) for se, sa, cu in part.cus}


def test_no_write_to_an_instance_can_be_dropped_as_a_repeat(part):
    indexed = [op for index, op in streams.with_index(part.built["start"])
               if index != streams.BROADCAST and isinstance(op, Write)
               and not op.method.startswith("copy")]
    assert len(indexed) > len(part.cus) and all(op.cam for op in indexed)


def test_every_shader_stage_is_counted(part):
    stages = [0x55 if part.level >= 110 else 0x7f]
    assert streams.writes(part.built["start"], 0x36780) == stages
    assert streams.writes(part.built["start"], 0x36760) == (stages if part.level >= 110 else [])


def test_chosen_counters_bring_only_what_they_need(shared):
    part = Part(streams.device(shared, "navi31"), "navi31", "counters= L2_Hit_Rate, tcp:0x2a,TA:7")
    assert {(block, event) for block, _, event in part.programmed.taps(part.index_of)} == {
        (GL2C.number, 0x3), (GL2C.number, 0x2b), (TCP.number, 0x2a), (TA.number, 7)}


@pytest.mark.parametrize("chip, names, message", [
    ("navi21", "fetch_bytes,write_bytes,l2_hit_rate,GL2C:1", "block GL2C is full"),
    ("navi31", "memory_busy,TA:1,TA:2,TA:3,TA:4", "block TA is full"),
    ("navi31", "SQ:1", "block SQ cannot be sampled on GFX11"),
    ("navi31", "TCP:0x400", "no event 0x400"),
    ("navi31", "TCP:", "not an event"),
    ("navi31", "XYZ:1", "unknown block 'XYZ'"),
    ("navi31", "l3_hit_rate", "unknown counter 'l3_hit_rate'"),
    ("navi31", ",", "empty"),
    ("gfx1201", "l1_hit_rate", "GFX12 has no counter 'l1_hit_rate'"),
    ("vega10", "TCP:1", "GFX10 or later"),
])
def test_refusals(shared, chip, names, message):
    done = run("dump_streams", streams.device(shared, chip), 0, f"counters={names}", code=1)
    assert message in done.stderr
