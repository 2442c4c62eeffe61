# SPDX-License-Identifier: MIT
"""Reads PM4 command streams, ours and RADV's alike, as lists of what they do."""

import json
import struct
from collections import namedtuple

from helpers import run

Write = namedtuple("Write", "method register value cam")
Event = namedtuple("Event", "number")
Poll = namedtuple("Poll", "register function reference mask")
Read = namedtuple("Read", "register")
Flush = namedtuple("Flush", "opcode body")
Port = namedtuple("Port", "register dwords")
Store = namedtuple("Store", "address")
Copy = namedtuple("Copy", "source destination size")
Other = namedtuple("Other", "opcode")

GRBM_GFX_INDEX = 0x30800
BROADCAST = 0xe0000000

# Generation by chip, as major * 10 + minor.
CHIPS = {"polaris10": 80, "stoney": 80, "vega10": 90, "raven": 90, "renoir": 90, "navi10": 101,
         "navi21": 103, "vangogh": 103, "rembrandt": 103, "navi31": 110, "phoenix": 110,
         "strix1": 115, "gfx1201": 120}
COUNTER_CHIPS = [chip for chip, level in CHIPS.items() if level >= 100]


def _operations(opcode, cam, body):
    if opcode in (0x76, 0x79):
        method, base = ("sh", 0xb000) if opcode == 0x76 else ("uconfig", 0x30000)
        return [Write(method, base + 4 * ((body[0] & 0xffff) + i), value, cam)
                for i, value in enumerate(body[1:])]
    if opcode == 0xbe:
        return [Write("pair", 0x30000 + 4 * offset, value, cam)
                for offset, value in zip(body[::2], body[1::2])]
    if opcode == 0x40 and body[0] & 0xf0f == 0x405:
        return [Write(f"copy {body[0]:#x}", body[3] * 4, body[1], cam)]
    if opcode == 0x40:
        return [Read(body[1] * 4) if body[0] & 0xf == 4 else Store(body[3] | body[4] << 32)]
    if opcode == 0x37:
        to_memory = body[0] & 0xf00
        return [Store(body[1] | body[2] << 32) if to_memory else Port(body[1] * 4, body[3:])]
    if opcode == 0x46:
        return [Event(body[0])]
    if opcode == 0x3c:
        return [Poll(body[1] * 4, body[0], body[3], body[4])]
    if opcode in (0x42, 0x43, 0x58):
        return [Flush(opcode, body)]
    if opcode == 0x50:
        return [Copy(body[1] | body[2] << 32, body[3] | body[4] << 32, body[5] & 0x3ffffff)]
    return [] if opcode in (0x10, 0x28) else [Other(opcode)]


def parse(dwords):
    """Leaves out padding and CONTEXT_CONTROL."""
    operations, position = [], 0
    while position < len(dwords):
        header = dwords[position]
        assert header >> 30 == 3
        length = 0 if header == 0xffff1000 else (header >> 16 & 0x3fff) + 1
        body = tuple(dwords[position + 1:position + 1 + length])
        assert len(body) == length
        operations += _operations(header >> 8 & 0xff, bool(header & 4), body)
        position += 1 + length
    return operations


def parse_file(path):
    return parse([dword for dword, in struct.iter_unpack("<I", path.read_bytes())])


def build(device, *options, address=0x400000000):
    """What tests/tools/dump_streams.c prints, with the streams parsed."""
    built = json.loads(run("dump_streams", device, address, *options).stdout)
    for name in ("start", "stop", "recovery"):
        assert len(built[name]) % 8 == 0
        built[name] = parse(built[name])
    return built


def with_index(operations):
    """Pairs each operation with the GRBM_GFX_INDEX that is in force."""
    index = BROADCAST
    for operation in operations:
        if isinstance(operation, Write) and operation.register == GRBM_GFX_INDEX:
            index = operation.value
        else:
            yield index, operation


def writes(operations, register):
    return [op.value for op in operations if isinstance(op, Write) and op.register == register]


def device(shared, chip):
    return shared / "data/radv/26.2.6" / chip / "device.json"


def altered_device(shared, chip, directory, version=None, **dev_info):
    """A description of `chip` with other answers from the kernel."""
    description = json.loads(device(shared, chip).read_text())
    description["from_real_chip"]["dev_info"].update(dev_info)
    if version is not None:
        for ring in description["from_real_chip"]["hw_ip"].values():
            ring["ip_discovery_version"] = version
    path = directory / f"altered-{chip}.json"
    path.write_text(json.dumps(description))
    return path
