/* SPDX-License-Identifier: MIT */
/*
 * The memory that one engine's thread trace goes to.
 *
 * A real GPU fills it faster than a CPU can. So that the simulator keeps up with its clock, lines
 * of filler are only counted at first, and they and what follows them wait in a backlog. The write
 * pointer moves, and a missing mapping faults, as if they had been written.
 */
#pragma once

#include "sim/gpu/gpu.h"

#define TRACE_LINE 32 /* bytes; the hardware writes, and counts, whole lines */
#define FILLER_BYTES 4096

struct trace_buffer {
	unsigned vmid;
	uint64_t base, size;
	uint64_t written, produced; /* bytes; what did not fit was produced but not written */
	bool full, write_failed;

	uint8_t filler[FILLER_BYTES]; /* its lines may follow each other in any order */
	uint8_t *backlog;             /* ends at `written`; each run is a header and its bytes */
	size_t backlog_size, backlog_capacity;
};

/* How many more bytes fit. */
uint64_t trace_buffer_room(const struct sim_gpu *gpu, const struct trace_buffer *buffer);

/* Appends whole lines: those at `data` or, if that is NULL, filler. */
void trace_buffer_append(struct sim_gpu *gpu, struct trace_buffer *buffer, const void *data,
			 size_t size);

/* Writes the backlog to memory. */
void trace_buffer_flush(struct sim_gpu *gpu, struct trace_buffer *buffer);

/* Drops the backlog. */
void trace_buffer_done(struct trace_buffer *buffer);
