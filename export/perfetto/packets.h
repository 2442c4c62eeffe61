/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "export/perfetto/perfetto.pb-c.h"

/* Writes a trace packet by packet. Timestamps are of CLOCK_MONOTONIC. */
struct packet_writer {
	ProtobufCBuffer buffer;
	FILE *out;
	/* The packets so far that had a time. */
	size_t n_packets;
};

struct packet_writer packet_writer(FILE *out);

void packet_put(struct packet_writer *writer, Pf__Packet *packet, uint64_t timestamp);

/* Comes first. `boottime_offset_ns` is NULL if it is unknown. */
void packet_put_clocks(struct packet_writer *writer, uint64_t timestamp,
		       const int64_t *boottime_offset_ns);

/* Names a track or a slice. `description` may be NULL. */
void packet_put_specification(struct packet_writer *writer, uint64_t timestamp, uint64_t iid,
			      const char *name, const char *description);
