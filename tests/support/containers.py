# SPDX-License-Identifier: MIT
"""Takes classic files apart and builds both containers, sharing nothing with rgp/."""

import json
import struct
import subprocess
from collections import namedtuple

ASIC, DESC, DATA, API, TIMINGS, CALIBRATION, CPU, RAW, CODE, LOADS, CORRELATIONS, DERIVED = \
    0, 1, 2, 3, 5, 6, 7, 8, 9, 10, 11, 128
RESULT = 240

Chunk = namedtuple("Chunk", "type ordinal version offset body")
Entry = namedtuple("Entry", "name version header data")


def chunks(data):
    found, offset = [], 56
    while offset < len(data):
        kind, ordinal, minor, major, size = struct.unpack_from("<BBxxHHi", data, offset)
        assert 16 <= size <= len(data) - offset
        found.append(Chunk(kind, ordinal, (major, minor), offset, data[offset + 16:offset + size]))
        offset += size
    return found


def first(data, kind):
    return next(chunk for chunk in chunks(data) if chunk.type == kind)


def streams(data):
    return [chunk.body[8:] for chunk in chunks(data) if chunk.type == DATA]


def result(data):
    body = first(data, RESULT).body
    assert body.startswith(b"sqttd result")
    return json.loads(body[12:])


def pack_chunk(kind, version, body):
    return struct.pack("<BxxxHHixxxx", kind, version[1], version[0], 16 + len(body)) + body


def code_objects(body):
    offset = 16
    for _ in range(struct.unpack_from("<I", body, 12)[0]):
        size, = struct.unpack_from("<I", body, offset)
        yield body[offset + 4:offset + 4 + size]
        offset += 4 + size


def records(body, size):
    return [body[offset:offset + size] for offset in range(0, len(body), size)]


def raw_counters(chunk):
    """The interval, the times, and (block, instance, event, value size, values) of each."""
    if chunk.version == (2, 0):
        _, _, samples, count, _, interval = struct.unpack_from("<6I", chunk.body)
        rest = chunk.body[24:]
        rows = [struct.unpack_from("<5I", rest, 8 * samples + 20 * i) for i in range(count)]
    else:
        _, samples, count, interval = struct.unpack_from("<4I", chunk.body)
        rest = chunk.body[16:]
        rows = [struct.unpack_from("<4I", rest, 8 * samples + 16 * i) for i in range(count)]
        rows = [(block, instance, event, offset, 2) for block, instance, offset, event in rows]
    return interval, rest[:8 * samples], [
        (block, instance, event, size, rest[offset:offset + size * samples])
        for block, instance, event, offset, size in rows]


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


def pack_rdf(entries, compress=False):
    payload, index = bytearray(), bytearray()
    for entry in entries:
        data = zstd(entry.data) if compress else entry.data
        start = 32 + len(payload)
        index += struct.pack("<16sBxxxI5q", entry.name.encode(), compress, entry.version, start,
                             len(entry.header), start + len(entry.header), len(data),
                             len(entry.data) if compress else 0)
        payload += entry.header + data
    return struct.pack("<8sIIqq", b"AMD_RDF ", 3, 0, 32 + len(payload), len(index)) \
        + payload + index


def rdf_asic(body):
    """Of a GFX11 chip with GDDR6."""
    def at(start, end):
        return body[start - 16:end - 16]
    return (bytes(8) + at(24, 40) + at(424, 448) + at(40, 96) + struct.pack("<3Hxx", 11, 0, 0)
            + at(100, 104) + at(112, 128) + bytes(4) + at(128, 424) + at(448, 452)
            + struct.pack("<I", 9) + at(456, 588) + at(716, 732) + at(748, 768))


def rdf_derived(body):
    """Numbers the components first, so that a reader has to sort them out."""
    _, _, samples, groups, counters, components, interval = struct.unpack_from("<7I", body)
    offset, values = 28 + 8 * samples, len(body) - 8 * samples * (counters + components)
    yield Entry("SpmSession", 2, struct.pack("<5I", 0, 0, interval, samples, 0), body[28:offset])
    for index in range(groups + counters + components):
        size, start, name, description, *more = struct.unpack_from("<6I", body, offset)
        end = offset + start + name + description
        text, members = body[offset + start:end], body[end:offset + size]
        offset += size
        if index < groups:
            members = b"".join(struct.pack("<I", member + components)
                               for member, in struct.iter_unpack("<I", members))
            yield Entry("DerivedSpmGroup", 1,
                        struct.pack("<5I", 0, index, more[0], name, description), members + text)
            continue
        number = (index - groups + components) % (counters + components)
        unit = more[1] if number >= components else more[0]
        yield Entry("DerivedSpmCtr", 1,
                    struct.pack("<6I", 0, number, len(members) // 4, unit, name, description),
                    body[values:values + 8 * samples] + members + text)
        values += 8 * samples


def rdf_timings(body):
    _, size, _, _ = struct.unpack_from("<4I", body)
    queues = records(body[16:16 + size], 24)
    for queue in queues:
        yield Entry("QueueInfo", 1, b"", bytes(8) + queue)
    for event in records(body[16 + size:], 56):
        queue = queues[struct.unpack_from("<I", event, 16)[0]]
        yield Entry("QueueEvent", 1, b"",
                    bytes(8) + queue[:8] + event[:16] + event[20:24] + bytes(4) + event[24:])


def rdf_raw(chunk):
    interval, times, counters = raw_counters(chunk)
    yield Entry("SpmSession", 2,
                struct.pack("<5I", 0, 0, interval, len(times) // 8, len(counters)), times)
    for *description, values in counters:
        yield Entry("SpmCounterData", 2, struct.pack("<5I", 0, *description), values)


def to_rdf(data):
    """What a classic file of RADV's for Navi 31 holds, as RDF entries."""
    yield Entry("TraceConfig", 1, b"", b"{}")
    for chunk in chunks(data):
        body = chunk.body
        if chunk.type == ASIC:
            yield Entry("AsicInfo", 3, b"", rdf_asic(body))
        elif chunk.type == API:
            yield Entry("ApiInfo", 2, b"", struct.pack("<IHH", 4, 0, 0))
        elif chunk.type == DESC:
            description = struct.unpack("<IIHHI", body)
        elif chunk.type == DATA:
            yield Entry("SqttData", 5, struct.pack("<6IQ8x", 0, *description, 1 << 20), body[8:])
        elif chunk.type == CODE:
            yield from (Entry("CodeObject", 2, bytes(24), elf) for elf in code_objects(body))
        elif chunk.type == LOADS:
            yield Entry("COLoadEvent", 3, body[12:16],
                        b"".join(bytes(4) + load[:4] + load[8:] for load in records(body[16:], 40)))
        elif chunk.type == CORRELATIONS:
            yield Entry("PsoCorrelation", 3, body[12:16],
                        b"".join(bytes(8) + record for record in records(body[16:], 88)))
        elif chunk.type == CALIBRATION:
            yield Entry("ClockCalibration", 2, b"", bytes(8) + body[:16])
        elif chunk.type == TIMINGS:
            yield from rdf_timings(body)
        elif chunk.type == RAW:
            yield from rdf_raw(chunk)
        elif chunk.type == DERIVED:
            yield from rdf_derived(body)
