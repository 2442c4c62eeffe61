# SPDX-License-Identifier: MIT
"""Builds GFX11 captures whose every figure a test has chosen. The shader clock is 1 GHz, so a
cycle is a nanosecond. There is one engine, of 2 WGPs with 128 wave slots together."""

import heapq
import json
import random
import struct

from containers import pack_chunk

WAVE_SLOTS = 128
NS_PER_TICK = 10
FIRST_TICK = 1_000_000
MONOTONIC_START_NS = 5_000_000_000

PIXEL, GEOMETRY, COMPUTE = 0, 2, 6
PERCENT, BYTES = 1, 4


def asic_chunk(name):
    body = bytearray(768)
    struct.pack_into("<QQ", body, 24, 10**9, 10**9)
    struct.pack_into("<15i", body, 40, 0x744c, 0, 1536, 1728, 1, 4, 2, 16, 12, 24, 108, 108, 8, 2,
                     12)
    struct.pack_into("<i", body, 148, 65536)
    struct.pack_into("256s", body, 152, name)
    struct.pack_into("<QQQ", body, 424, 10**9 // NS_PER_TICK, 10**9, 10**9)
    struct.pack_into("<IH", body, 456, 1024, 0xf)
    return pack_chunk(0, (0, 5), bytes(body[16:]))


def realtime(time):
    return 0, 48, 0x201 | (FIRST_TICK + time // NS_PER_TICK) << 12


def encode(tokens):
    """Each token is its time, its length in bits and its value."""
    nibbles, now = [], 0
    for time, bits, value in tokens:
        if time > now:
            nibbles.append(f"{1 | (time - now) << 12:012x}")
        nibbles.append(f"{value:0{bits // 4}x}")
        now = time
    text = "".join(reversed(nibbles))
    return bytes.fromhex("0" * (len(text) % 2) + text)[::-1]


class MadeUpCapture:
    """Commands are given in the order of their times, which are nanoseconds."""

    def __init__(self, gpu=b"NAVI31", repeats=1):
        self.gpu = gpu
        self.repeats = repeats
        self.tokens = []
        self.free_slots = [(0, slot) for slot in range(WAVE_SLOTS)]
        self.counters = []
        self.interval = None
        self.first_sample = 0

    def register(self, time, address, value):
        self.tokens.append((time, 64, 0x9 | address << 16 | value << 32))

    def marker(self, time, *dwords):
        for index, dword in enumerate(dwords):
            self.register(time, 0xc342 + index % 2, dword)

    def push(self, time, label):
        text = label + bytes(-len(label) % 4)
        self.marker(time, 0x2005, len(text), *struct.unpack(f"<{len(text) // 4}I", text))

    def pop(self, time):
        self.marker(time, 0x1005)

    def barrier(self, start, end):
        self.marker(start, 3, 1)
        self.marker(end, 4, 0)

    def stall(self, start, end, power=False):
        begins = 1 << (22 if power else 20)
        self.tokens += [(start, 24, 0x51 | begins), (end, 24, 0x51 | begins << 1)]

    def lose_packets(self, time):
        self.tokens.append((time, 48, 0x101))

    def waves(self, start, end, count, stage=COMPUTE):
        """Without an end, they outlast the trace."""
        for _ in range(count):
            free_since, slot = heapq.heappop(self.free_slots)
            assert free_since <= start, "the GPU is full"
            heapq.heappush(self.free_slots, (end or 1 << 62, slot))
            simd, wgp, slot = slot & 3, slot >> 2 & 1, slot >> 3
            self.tokens.append((start, 32, 0x0c | simd << 8 | wgp << 10 | slot << 13 | stage << 18
                                | 1 << 24 | 64 << 25))
            if end:
                self.tokens.append((end, 20, 0x15 | simd << 9 | wgp << 11 | slot << 15))

    def program(self, time, first_register, address):
        self.register(time, first_register, address >> 8)
        self.register(time, first_register + 1, 0)

    def dispatch(self, start, end, address, waves=4, vgprs=8, lds=0, wave_size=64, threads=None):
        """Each workgroup is one wave, which is full unless `threads` says otherwise."""
        self.program(start, 0x2e0c, address)
        self.register(start, 0x2e12, vgprs * wave_size // 256 - 1)
        self.register(start, 0x2e13, lds // 512 << 15)
        for index, value in enumerate([waves, 1, 1, 0, 0, 0, threads or wave_size, 1, 1]):
            self.register(start, 0x2e01 + index, value)
        self.marker(start, 0x80000300, 0, 0, waves, 1, 1)
        initiator = 1 | (wave_size == 32) << 15
        self.tokens.append((start, 64, 0x71 | 2 << 18 | initiator << 20))
        self.waves(start, end, waves)

    def draw(self, start, end, vertex, pixel, waves=4):
        """One vertex wave and the pixel waves, or with `waves` of None neither."""
        self.program(start, 0x2cc8, vertex)
        self.program(start, 0x2c08, pixel)
        self.marker(start, 0, 0, 0)
        self.tokens.append((start, 64, 0x71 | 1 << 18))
        if waves is not None:
            self.waves(start, end, 1, GEOMETRY)
            self.waves(start, end, waves, PIXEL)

    def render_to(self, time, image, width, height):
        """Binds one RGBA8 target, by its number."""
        for register, value in [(0xa318, 0x1000 * image), (0xa31c, 10), (0xa010, 0),
                                (0xa3b0, width - 1 << 14 | height - 1),
                                (0xa082, width | height << 16)]:
            self.register(time, register, value)

    def counter(self, title, unit, interval, values, components=()):
        """Sample i begins at `first_sample` + i intervals. A percentage has two lists as
        components: the denominator and the numerator."""
        self.interval = interval
        self.counters.append((title, unit, values, components))

    def stream(self):
        last = max((token[0] for token in self.tokens), default=0)
        period = (last // NS_PER_TICK + 1) * NS_PER_TICK
        body = encode(sorted(self.tokens, key=lambda token: token[0]) + [(period, 4, 0)])
        data = encode([(0, 64, 0x11 | 3 << 7), realtime(0)]) + body * self.repeats
        data += encode([realtime(period * self.repeats)])
        return data + bytes(-len(data) % 32)

    def counter_chunk(self):
        count = len(self.counters[0][2])
        entries, parts = b"", []
        for title, unit, _, components in self.counters:
            members = struct.pack(f"<{len(components)}I",
                                  *range(len(parts), len(parts) + len(components)))
            entries += struct.pack("<6I", 24 + len(title) + len(members), 24, len(title), 0,
                                   len(components), unit) + title + members
            parts += components
        for index in range(len(parts)):
            entries += struct.pack("<5I", 24, 20, 4, 0, 5) + b"p%03d" % index
        times = (FIRST_TICK + (self.first_sample + index + 1) * self.interval // NS_PER_TICK
                 for index in range(count))
        series = [counter[2] for counter in self.counters] + parts
        head = struct.pack("<7I", 44, 0, count, 0, len(self.counters), len(parts), self.interval)
        return pack_chunk(128, (0, 0),
                          head + struct.pack(f"<{count}Q", *times) + entries
                          + b"".join(struct.pack(f"<{count}d", *values) for values in series))

    def save(self, path, **result):
        """Keywords go into the result beside the file."""
        data = struct.pack("<5I36x", 0x50303042, 1, 6, 1, 56)
        data += pack_chunk(7, (0, 0), struct.pack("<72xQ16x", 10**9)) + asic_chunk(self.gpu)
        data += pack_chunk(3, (0, 2), struct.pack("<I540x", 1))
        data += pack_chunk(6, (0, 0), struct.pack("<QQ8x", MONOTONIC_START_NS, FIRST_TICK))
        data += pack_chunk(1, (0, 2), struct.pack("<iIhhi", 0, 11, 1, 5, 0))
        stream = self.stream()
        data += pack_chunk(2, (0, 0), struct.pack("<ii", len(data) + 24, len(stream)) + stream)
        if self.counters:
            data += self.counter_chunk()
        path.write_bytes(data)
        if result:
            path.with_name(path.name + ".json").write_text(json.dumps(
                {"schema": 1, "verdict": "complete", "bytes": len(data), **result}))
        return path


def random_capture(seed):
    """10 us of labelled events that overlap, in waves of unequal lives, with gaps and barriers."""
    generator, made_up, time = random.Random(seed), MadeUpCapture(), 50
    while time < 8000:
        end = time + generator.randint(20, 1500)
        made_up.push(time, generator.choice([b"near", b"far"]))
        made_up.dispatch(time, end, 0x10000 * generator.randint(1, 3), generator.randint(1, 4))
        made_up.waves(time + 5, generator.randint(time + 6, end), generator.randint(1, 4))
        made_up.pop(time + 6)
        if generator.random() < 0.3:
            made_up.barrier(time + 7, end + 40)
            time = end
        time += generator.randint(50, 500)
    made_up.stall(3000, 3000 + generator.randint(1, 2000))
    requests = [generator.randint(1, 99) for _ in range(100)]
    hits = [generator.randint(0, count) for count in requests]
    made_up.counter(b"Fetch size", BYTES, 100, [64 * count for count in requests])
    made_up.counter(b"Write size", BYTES, 100, hits)
    made_up.counter(b"L2 cache hit", PERCENT, 100,
                    [100 * hit / count for hit, count in zip(hits, requests)], [requests, hits])
    return made_up
