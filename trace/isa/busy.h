/* SPDX-License-Identifier: MIT */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/util/macro.h"

/* The cycles in which one SIMD issued work. The latest half million cycles, at the least, are
 * kept exactly, and older ones ever more coarsely. */

#define BUSY_WORDS 16384

struct busy_word {
	/* A bit for each of the 64 cycles from 64 times `index`, and the bits of all before. */
	uint64_t index, bits, before;
};

struct busy {
	/* By index. Long gaps are left out. */
	struct busy_word *last;
	struct busy_word words[BUSY_WORDS];
};

static inline void busy_init(struct busy *busy) {
	busy->last = busy->words;
	*busy->last = (struct busy_word){0};
}

void busy_mark_slow(struct busy *busy, uint64_t time, uint64_t cycles);

/* Marks may come a little out of order. */
static _always_inline_ void busy_mark(struct busy *busy, uint64_t time, uint64_t cycles) {
	uint64_t bit = time - busy->last->index * 64;

	if (likely((bit | (bit + cycles)) < 64))
		busy->last->bits |= ((UINT64_C(1) << cycles) - 1) << bit;
	else
		busy_mark_slow(busy, time, cycles);
}

/* How many of these cycles are marked. */
uint64_t busy_count(const struct busy *busy, uint64_t time, uint64_t cycles);
