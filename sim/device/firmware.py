#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Writes what Linux's amdgpu reads before it trusts the simulated Van Gogh: a video BIOS, the IP
discovery table, and firmware files that are a header and zeros. None of it is AMD's.

Usage: firmware.py DIRECTORY PCI-REVISION
"""

import sys
from pathlib import Path
from struct import pack
from typing import NamedTuple

VENDOR, DEVICE = 0x1002, 0x163f


class Block(NamedTuple):
    hardware_id: int
    version: tuple[int, int, int]
    register_bases: list[int]


GC_BASES = [0x1260, 0xa000, 0x2402c00]
MP_BASES = [0x16000, 0x243fc00, 0xdc0000, 0xe00000, 0xe40000]
BLOCKS = {
    "GC": Block(11, (10, 3, 1), GC_BASES),
    "SDMA0": Block(42, (5, 2, 1), GC_BASES),
    "MP0": Block(255, (11, 5, 0), MP_BASES),
    "MP1": Block(1, (11, 5, 0), MP_BASES),
    "MMHUB": Block(34, (2, 3, 0), [0x13200, 0x1a000, 0x2408800]),
    "ATHUB": Block(35, (2, 3, 0), [0xc00, 0x13300, 0x2408c00]),
    "OSSSYS": Block(40, (5, 2, 1), [0x10a0, 0x240a000]),
    "HDP": Block(41, (5, 2, 0), [0xf20, 0x240a400]),
    "NBIF": Block(108, (7, 2, 0), [0, 0x14, 0xd20, 0x10400, 0x241b000, 0x4040000]),
    "THM": Block(3, (11, 5, 0), [0x16600, 0x2400c00]),
    "SMUIO": Block(4, (11, 5, 0), [0x16800, 0x16a00, 0x2401000, 0x440000]),
    "VCN": Block(12, (3, 0, 2), [0x7800, 0x7e00, 0x2403000]),
}

# The members of the kernel's gc_info_v1_0, in their order.
GC_INFO = dict(
    num_se=1, num_wgp0_per_sa=2, num_wgp1_per_sa=2, num_rb_per_se=2, num_gl2c=4, num_gprs=1024,
    num_max_gs_thds=32, gs_table_depth=32, gsprim_buff_depth=1792, parameter_cache_depth=512,
    double_offchip_lds_buffer=1, wave_size=32, max_waves_per_simd=16, max_scratch_slots_per_cu=32,
    lds_size=64, num_sc_per_se=1, num_sa_per_se=1, num_packer_per_sc=2, num_gl2a=4)

# The version and the feature level of each firmware, by which Mesa chooses packets.
FIRMWARE = dict(pfp=(95, 41), me=(64, 41), ce=(37, 41), mec=(98, 41), mec2=(98, 41), rlc=(1, 1),
                sdma=(1, 52), toc=(1, 1), asd=(1, 1))


def atom_table(size: int, major: int, minor: int, body: bytes = b"") -> bytes:
    return pack("<HBB", size, major, minor) + body


def video_bios() -> bytes:
    size, blocks = 0x10000, 0x80
    pci_data, header, commands, data, asic_init = 0x180, 0x200, 0x300, 0x400, 0x500
    # The code type is not x86, so that the guest's BIOS does not run it.
    efi_code, last_image, end_of_table = 3, 0x80, 0x5b
    parts = {
        0x00: bytes([0x55, 0xaa, blocks]),
        0x18: pack("<H", pci_data),
        0x30: b" 761295520",
        0x48: pack("<H", header),
        0x80: b"113-SQTTD-SIMULATED\0",
        pci_data: b"PCIR" + pack("<4HB3sHHBB", VENDOR, DEVICE, 0, 24, 0, b"\0\x80\3", blocks, 0,
                                 efi_code, last_image),
        header: atom_table(0x28, 2, 2, b"ATOM" + bytes(22) + pack("<HH", commands, data)),
        commands: atom_table(0xa6, 2, 1, pack("<H", asic_init)),
        # The driver runs this after a reset.
        asic_init: atom_table(7, 2, 1, bytes([0, 8, end_of_table])),
        data: atom_table(74, 2, 1),
    }

    # Clocks are in units of 10 kHz. The memory is DDR5, as in sim/gpu's Van Gogh: with LPDDR5,
    # Mesa 22.3 crashes when it writes a capture.
    bios_scratch_0, ddr5, channels = 0x4c, 0x22, 4
    firmware_info, smu_info, integrated_system_info = 4, 8, 30
    tables = {
        firmware_info: atom_table(0x800, 3, 1, pack("<6I", 1, 160000, 80000, 0, 0, bios_scratch_0)),
        smu_info: atom_table(0x800, 3, 1, bytes(12) + pack("<I", 10000)),
        integrated_system_info: atom_table(0x800, 2, 1, bytes(22) + bytes([ddr5, channels])),
    }
    for number, (index, table) in enumerate(tables.items(), 1):
        parts[data + 4 + 2 * index] = pack("<H", 0x1000 * number)
        parts[0x1000 * number] = table

    rom = bytearray(size)
    for offset, part in parts.items():
        rom[offset:offset + len(part)] = part
    return bytes(rom)


def checksum(data: bytes) -> int:
    return sum(data) & 0xffff


def discovery_table() -> bytes:
    binary_signature, header_size, ip_header_size = 0x28211407, 60, 80
    die = pack("<HH", 0, len(BLOCKS))
    for hardware_id, version, bases in BLOCKS.values():
        die += pack(f"<HBB3Bx{len(bases)}I", hardware_id, 0, len(bases), *version, *bases)
    ip_header = b"IPDS" + pack("<HHIHHH", 1, ip_header_size + len(die), 0, 1, 0,
                               header_size + ip_header_size)
    tables = [
        ip_header.ljust(ip_header_size, b"\0") + die,
        b"GC\0\0" + pack(f"<HHI{len(GC_INFO)}I", 1, 0, 12 + 4 * len(GC_INFO), *GC_INFO.values()),
        b"HARV".ljust(136, b"\0"),
    ]

    index, offset = b"", header_size
    for table in tables:
        index += pack("<4H", offset, checksum(table), len(table), 0)
        offset += len(table)
    summed = pack("<H", offset) + index.ljust(header_size - 12, b"\0") + b"".join(tables)
    return pack("<IHHH", binary_signature, 1, 0, checksum(summed)) + summed


def firmware(name: str, version: int, feature: int) -> bytes:
    header_size, code_size, jump_table = 256, 1024, (192, 64)
    header_version, ip_version = (2 if name == "rlc" else 1, 0), (10, 3)
    header = pack("<II4H7I", header_size + code_size, header_size, *header_version, *ip_version,
                  version, code_size, header_size, 0, feature, *jump_table)
    return header.ljust(header_size + code_size, b"\0")


def main(directory: Path, revision: int) -> None:
    files = {f"amdgpu/vangogh_{name}.bin": firmware(name, *versions)
             for name, versions in FIRMWARE.items()}
    files["vbios.rom"] = video_bios()
    files["discovery.bin"] = discovery_table()
    # libdrm names a GPU by this table, and no product has this revision.
    files["amdgpu.ids"] = \
        f"1.0.0\n{DEVICE:04X},\t{revision:02X},\tAMD Van Gogh (simulated)\n".encode()
    # VRAM is hidden from the kernel's allocator. The model has no display and no video engines.
    files["cmdline"] = b"memmap=1G$4G amdgpu.dc=0 amdgpu.ip_block_mask=0x7f\n"
    (directory / "amdgpu").mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (directory / name).write_bytes(content)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2], 0))
