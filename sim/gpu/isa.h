/* SPDX-License-Identifier: MIT */
/* Just enough of the instruction set to walk a shader: lengths, and what an instruction does. */
#pragma once

#include "sim/gpu/chip.h"

enum op {
	OP_SALU,
	OP_SMEM,
	OP_VALU,
	OP_TRANSCENDENTAL,
	OP_INTERPOLATE,
	OP_PARAMETER_LOAD,
	OP_LDS_READ,
	OP_LDS_WRITE,
	OP_BUFFER_READ,
	OP_BUFFER_WRITE,
	OP_GLOBAL_READ,
	OP_GLOBAL_WRITE,
	OP_FLAT_READ,
	OP_FLAT_WRITE,
	OP_IMAGE_SAMPLE,
	OP_IMAGE_READ,
	OP_IMAGE_WRITE,
	OP_EXPORT,
	OP_MESSAGE,
	OP_BARRIER,
	OP_BARRIER_SIGNAL,
	OP_BRANCH,      /* always taken */
	OP_CONDITIONAL, /* in a walked program: not taken */
	OP_WAIT,
	OP_IMMEDIATE, /* needs no unit */
	OP_SILENT,    /* leaves no token */
	OP_JUMP,      /* to an address in registers */
	OP_END,
	OP_ILLEGAL,
	OP_COUNT,
};

struct instruction {
	enum op op;
	unsigned dwords;
};

static inline bool op_is_vector_memory(enum op op) {
	return op >= OP_BUFFER_READ && op <= OP_IMAGE_WRITE;
}

/* The queues in which operations return. Before GFX12, samples are in the first. */
enum queue_of_returns {
	RETURNS_VECTOR,
	RETURNS_SAMPLE,
	RETURNS_OTHER, /* LDS and scalar memory */
	RETURNS_COUNT,
};

/* How many operations of a queue an OP_WAIT lets stay outstanding. */
unsigned isa_wait_leaves(enum sim_gfx gfx, uint32_t word, enum queue_of_returns queue);

/* Reads at most two dwords. */
struct instruction isa_decode(enum sim_gfx gfx, const uint32_t code[2]);
