/* SPDX-License-Identifier: MIT */
#pragma once

/* What a vector path finds in a strip: the next few bytes of each reader's piece. */

#include "trace/scan/vector.h"

/* A step takes a byte of every reader, or on GFX9 a word. A place is the number of a step in its
 * strip, times the readers, plus that of a reader. With so many, a strip stays in the first cache,
 * and its deltas fit in 16 bits. */
#define STRIP_PLACES 4096
#define STRIP_MASKS (STRIP_PLACES / 64)
/* A strip is a multiple of this, which is transposed at a time. */
#define TILE_BYTES 32
/* A REG is this long, so at most one begins in a group. */
#define GROUP_BYTES 8
/* The address of a REG ends within so many bytes after its first. */
#define AHEAD_BYTES 4

struct strip {
	/* By reader: nibbles from its next byte to its next token, and its next bytes. */
	_Alignas(64) uint8_t ahead[VECTOR_MAX_READERS];
	uint8_t next_bytes[AHEAD_BYTES][VECTOR_MAX_READERS];
	/* By place: the deltas of the strip so far, and 4 if a token that begins there does so in
	 * the high nibble. */
	uint16_t sums[STRIP_PLACES];
	uint8_t shifts[STRIP_PLACES];
	/* A bit for each place: a single begins there; a REG does. */
	uint8_t singles[STRIP_PLACES / 8], regs[STRIP_PLACES / 8];
	/* By group: a bit for each reader whose REG may be wanted, repeated to fill 64. */
	uint64_t wanted[STRIP_MASKS];
	struct vector_job *job;
};

/* The processor does not follow so many streams by itself. Each tile asks for half of them. */
static _always_inline_ void strip_prefetch(const uint8_t *bytes, size_t stride, size_t readers) {
#pragma GCC unroll 32
	for (size_t i = 0; i < readers; i += 2)
		__builtin_prefetch(bytes + (i + (uintptr_t)bytes / TILE_BYTES % 2) * stride +
				   4 * TILE_BYTES);
}

/* Calls function(strip, words, timed, ...) with constants, so that each form has a loop of its own.
 */
#define STRIP_FRAME_IN_FORM(function, strip, ...)                                                  \
	do {                                                                                       \
		bool words_ = (strip)->job->table->frames->format->level == GFX9;                  \
		if (words_ && (strip)->job->table->timed)                                          \
			function(strip, true, true, __VA_ARGS__);                                  \
		else if (words_)                                                                   \
			function(strip, true, false, __VA_ARGS__);                                 \
		else if ((strip)->job->table->timed)                                               \
			function(strip, false, true, __VA_ARGS__);                                 \
		else                                                                               \
			function(strip, false, false, __VA_ARGS__);                                \
	} while (0)
