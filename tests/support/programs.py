# SPDX-License-Identifier: MIT
"""Captures of assembled programs, with instruction tokens that a test has chosen."""

import struct
import subprocess
import tempfile
from pathlib import Path

from containers import pack_chunk
from made_up import asic_chunk

LOAD_ADDRESS = 0x8000100000
TARGETS = {9: "gfx900", 10: "gfx1030", 11: "gfx1100", 12: "gfx1201"}
E_FLAGS = 48

# The class of the INST token on RDNA and on GFX9.
CLASSES = {"scalar": (0, 1), "smem": (1, 0), "taken": (3, 12), "not taken": (4, 13), "jump": (5, 7),
           "trap": (6, 29), "message": (9, 15), "vector": (10, 5), "transcendental": (11, 5),
           "barrier": (19, 15), "export": (21, 9), "lds": (41, 6), "load": (47, 2),
           "other simd": (80, None), "return": (117, 7), "replay": (None, 21), "grant": (None, 10)}


def assemble(level, source, symbol="kernel"):
    """An ELF object whose function begins at address 0."""
    text = f".text\n.globl {symbol}\n.type {symbol},@function\n{symbol}:\n{source}\n"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "kernel.o"
        subprocess.run(["llvm-mc-19", "-triple=amdgcn-amd-amdhsa", f"-mcpu={TARGETS[level]}",
                        "-filetype=obj", "-o", path], input=text, text=True, check=True)
        return path.read_bytes()


def code_chunks(offset, objects):
    """`objects` maps each load address to an ELF file, and the chunks will lie at `offset`."""
    padded = [elf + bytes(-len(elf) % 4) for elf in objects.values()]
    records = b"".join(struct.pack("<I", len(elf)) + elf for elf in padded)
    database = pack_chunk(9, (0, 0),
                          struct.pack("<4I", offset, 0, 32 + len(records), len(objects)) + records)
    loads = b"".join(struct.pack("<8xQQQ8x", address, address, address) for address in objects)
    head = struct.pack("<4I", offset + len(database), 0, 40, len(objects))
    return database + pack_chunk(10, (1, 0), head + loads)


class Trace:
    """One engine's tokens. Each goes at the present time, which wait() moves on. Waves run on
    SIMD 0 of unit 0, which is the traced one, unless told otherwise."""

    def __init__(self, level, hides_barrier_wait=False):
        self.level = level
        self.nibbles = []
        self.time = 0
        if level > 9:
            self.put(64, 0x11 | (level - 8) << 7 | hides_barrier_wait << 59)
        self.wait(100)

    def put(self, bits, value):
        self.nibbles.append(f"{value:0{bits // 4}x}")

    def wait(self, cycles):
        self.time += cycles
        if self.level == 9:
            assert cycles % 4 == 0 and cycles < 1024
            self.put(16, cycles // 4 << 4)
        else:
            assert cycles < 512
            self.put(24, 0x51 | cycles << 7)
        return self

    def dispatch(self, address=LOAD_ADDRESS, wave_size=32):
        initiator = 1 | (wave_size == 32 and self.level > 9) << 15
        for offset, value in [(0x0c, address >> 8 & 0xffffffff), (0x0d, address >> 40),
                              (0x00, initiator)]:
            if self.level == 9:
                self.put(48, 15 | 1 << 7 | offset << 9 | value << 16)
            elif offset:
                self.put(64, 9 | 1 << 9 | 1 << 15 | offset << 16 | value << 32)
            else:
                self.put(64, 0x71 | 1 << 16 | 2 << 18 | value << 20)
        return self

    def start(self, slot=0, unit=0, count=64):
        if self.level == 9:
            self.put(32, 3 | unit << 6 | slot << 10 | count << 22)
        elif self.level == 12:
            self.put(32, 0x0c | unit << 10 | slot << 15 | 1 << 22 | count << 25)
        else:
            self.put(32, 0x0c | unit << 10 | slot << 13 | 1 << 23 | count << 25)
        return self

    def draw(self, vertex, pixel):
        """GFX11 only, as is the next."""
        for register, address in [(0x2cc8, vertex), (0x2c08, pixel)]:
            self.put(64, 9 | register << 16 | (address >> 8 & 0xffffffff) << 32)
            self.put(64, 9 | register + 1 << 16 | address >> 40 << 32)
        self.put(64, 0x71 | 1 << 18)
        return self

    def start_pixels(self):
        self.put(32, 0x0c | 1 << 24 | 64 << 25)
        return self

    def end(self, slot=0, unit=0):
        if self.level == 9:
            self.put(16, 6 | unit << 6 | slot << 10)
        else:
            self.put(20, 0x15 | unit << 11 | slot << 15)
        return self

    def issue(self, state, slot=0):
        self.put(32, 13 | state << 8 + 2 * slot)
        return self

    def inst(self, name, slot=0, wide=False):
        number = CLASSES[name][self.level == 9]
        if self.level == 9:
            if name != "grant":
                self.issue(2, slot)
            self.put(16, 10 | slot << 5 | number << 11)
        elif name == "vector":
            self.put(12, 3 | wide << 6 | slot << 7)
        else:
            self.put(20, 2 | (wide | slot << 1 | number << 6) << (6 if self.level == 12 else 7))
        return self

    def immediate(self, slot=0, masked=False):
        if self.level == 9:
            self.issue(3, slot)
        elif masked:
            self.put(24, 0x04 | 1 << 8 + slot)
        else:
            self.put(12, 0xd | slot << 7)
        return self

    def ready(self, slot=0):
        if self.level == 9:
            return self.issue(1, slot)
        self.put(24, 0x14 | 1 << 8 + slot)
        return self

    def target(self, address, slot=0):
        if self.level == 9:
            self.put(64, 11 | slot << 5 | address // 4 << 16)
        else:
            self.put(72 if self.level == 12 else 64, 0x21 | slot << 11 | address // 4 << 16)
        return self

    def lose_packets(self):
        self.put(*{9: (16, 2 << 13), 10: (24, 0x51 | 1 << 16), 11: (48, 0x101),
                   12: (64, 0x101)}[self.level])
        return self

    def play(self, *names):
        """One token every 8 cycles."""
        for name in names:
            self.wait(8)
            self.immediate() if name == "immediate" else self.inst(name)
        return self

    def finish(self, slot=0):
        """What s_endpgm leaves."""
        if self.level == 9:
            self.wait(8).inst("message", slot)
        return self.wait(8).end(slot)

    def save(self, path, objects=None):
        """`objects` is one ELF file, or what code_chunks() takes."""
        text = "".join(reversed(self.nibbles))
        stream = bytes.fromhex("0" * (-len(text) % 64) + text)[::-1]
        asic = bytearray(asic_chunk(b"TEST"))
        struct.pack_into("<i", asic, 96, {8: 3, 9: 5, 10: 9, 11: 12, 12: 16}[self.level])
        version = {8: 5, 9: 6, 10: 7, 11: 11, 12: 12}[self.level]
        data = struct.pack("<5I36x", 0x50303042, 1, 6, 1, 56) + asic
        if objects:
            data += code_chunks(len(data),
                                objects if isinstance(objects, dict) else {LOAD_ADDRESS: objects})
        data += pack_chunk(1, (0, 2), struct.pack("<iIhhi", 0, version, 1, 5, 0))
        data += pack_chunk(2, (0, 0), struct.pack("<ii", len(data) + 24, len(stream)) + stream)
        path.write_bytes(data)
        return path
