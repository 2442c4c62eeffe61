/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/isa/walk.h"
#include "trace/scan/scan.h"

/* Turns the instruction tokens of one family into timed steps. The rules are those of AMD's
 * rocprof-trace-decoder, so that the figures can be compared with what its tools show. */

/* RDNA reports on the 32 slots of one SIMD, and GFX9 on 16 slots of each of four. */
#define TIMING_SLOTS 64

struct timing_family {
	/* How many of the slots each traced SIMD has. */
	unsigned simd_slots;
	/* The tokens that feed() needs. */
	uint32_t kinds;
	/* Gives a malloc'ed state for a stream, or NULL. The TIMING_SLOTS walks outlive it. */
	void *(*create)(const struct token_stream *stream, struct walk *walks);
	unsigned (*slot)(struct wave_place place);
	/* Takes the records from `index` on, as far as they are of instructions, and gives the
	 * index of the first that is not. */
	size_t (*feed)(void *state, const struct scan_batch *batch, size_t index);
	/* After walk_begin(). */
	void (*begin)(void *state, unsigned slot);
	/* A WAVE_START that saves or restores a wave. */
	void (*preempt)(void *state, unsigned slot, enum wave_start_kind kind, uint64_t time);
	void (*end)(void *state, unsigned slot, uint64_t time);
	/* Hands on what it still holds of a slot, since no more will be heard of that. */
	void (*flush)(void *state, unsigned slot);
	/* After that, where packets were lost: forgets since when the wave has waited. */
	void (*lose)(void *state, unsigned slot);
};

extern const struct timing_family timing_gcn, timing_rdna;

/* Whether issuing it keeps the SIMD busy, and so hides the latency of other waves. */
static inline bool class_is_work(enum isa_class class) {
	return class <= ISA_EXPORT;
}

/* Time can run backwards in a damaged or joined stream. */
static inline uint64_t cycles_between(uint64_t from, uint64_t to) {
	return to > from ? to - from : 0;
}
