/* SPDX-License-Identifier: MIT */
#include "export/perfetto/packets.h"

#include <stdbool.h>

/* Far above the small numbers that Perfetto's own recorder gives its sequences, so that this file
 * can be appended to one of its traces. */
#define SEQUENCE 0x53515454

enum {
	PERFETTO_MONOTONIC = 3,
	PERFETTO_BOOTTIME = 6,
};

enum {
	STATE_CLEARED = 1,
	NEEDS_STATE = 2,
};

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *data) {
	(void)fwrite_unlocked(data, 1, size, ((struct packet_writer *)buffer)->out);
}

struct packet_writer packet_writer(FILE *out) {
	return (struct packet_writer){{append}, out};
}

/* Traces that follow each other are one trace, so each packet goes out by itself. */
static void put_untimed(struct packet_writer *writer, Pf__Packet *packet) {
	Pf__Trace trace = PF__TRACE__INIT;

	packet->sequence = SEQUENCE;
	trace.n_packet = 1;
	trace.packet = &packet;
	pf__trace__pack_to_buffer(&trace, &writer->buffer);
}

void packet_put(struct packet_writer *writer, Pf__Packet *packet, uint64_t timestamp) {
	packet->has_timestamp = packet->has_clock = packet->has_flags = true;
	packet->timestamp = timestamp;
	packet->clock = PERFETTO_MONOTONIC;
	packet->flags = writer->n_packets++ == 0 ? STATE_CLEARED : NEEDS_STATE;
	put_untimed(writer, packet);
}

/* The two clocks differ by the time spent suspended. Where that is unknown, the snapshots of a
 * trace that this one is joined to can still tell. */
void packet_put_clocks(struct packet_writer *writer, uint64_t timestamp,
		       const int64_t *boottime_offset_ns) {
	Pf__Clock monotonic = PF__CLOCK__INIT, boottime = PF__CLOCK__INIT;
	Pf__Clock *both[] = {&monotonic, &boottime};
	Pf__Clocks clocks = PF__CLOCKS__INIT;
	Pf__Packet packet = PF__PACKET__INIT;

	monotonic.id = clocks.primary = PERFETTO_MONOTONIC;
	monotonic.timestamp = timestamp;
	boottime.id = PERFETTO_BOOTTIME;
	boottime.timestamp = monotonic.timestamp + (boottime_offset_ns ? *boottime_offset_ns : 0);
	clocks.n_clocks = boottime_offset_ns ? 2 : 1;
	clocks.clocks = both;
	packet.clocks = &clocks;
	put_untimed(writer, &packet);
}

void packet_put_specification(struct packet_writer *writer, uint64_t timestamp, uint64_t iid,
			      const char *name, const char *description) {
	Pf__Specification specification = PF__SPECIFICATION__INIT;
	Pf__Interned interned = PF__INTERNED__INIT;
	Pf__Packet packet = PF__PACKET__INIT;

	specification.iid = iid;
	specification.name = (char *)name;
	specification.description = (char *)description;
	interned.specification = &specification;
	packet.interned = &interned;
	packet_put(writer, &packet, timestamp);
}
