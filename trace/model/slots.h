/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/scan/record.h"
#include "trace/tokens/summary.h"

/* Whose wave is in each slot of an engine, and the fast way through the usual starts and ends.
 * Which of the two comes next cannot be predicted, so that way has no branch on it: vectors take
 * the records apart, a short loop moves owners in and out of slots, and vectors add up the times.
 */

/* A slot is VACANT, or TAKEN with the owner of its wave: a number above 0 and below VACANT. One
 * comparison then tells that a start found its slot vacant, or that an end found it taken. */
#define TAKEN (UINT32_C(1) << 31)
#define VACANT (UINT32_C(1) << 30)
/* No token has named it since the trace began or lost packets. Neither a start nor an end fits. */
#define UNKNOWN (TAKEN | VACANT)
/* As a successor, it fits no slot. */
#define BOTH (TAKEN | VACANT)

#define CHUNK_RECORDS 256
/* The values of a wave start's origin. */
#define ORIGINS 128
enum {
	ORIGIN_END = ORIGINS,
	ORIGIN_STOP,
	ORIGIN_COUNT,
};

struct slot_table {
	uint32_t owners[MAX_WAVE_SLOTS];
	struct wave_layout layout;
	uint32_t origin_shift, origin_mask;
	/* Whether chunks may use AVX2. */
	bool wide;

	uint64_t n_resident;

	/* What a record leaves in its slot: by a start's origin; then for an end, and for records
	 * that need a closer look. */
	uint32_t successors[ORIGIN_COUNT];
	uint16_t known_origins[ORIGINS];
	size_t n_known_origins;
};

/* Takes zeroed memory. */
void slot_table_init(struct slot_table *slots, const struct token_format *format,
		     enum scan_path path);

/* The index into `owners` for a start or an end. */
static inline unsigned slot_table_find(const struct slot_table *slots, const struct token *token) {
	return token_slot_number(token->kind == TOKEN_WAVE_START ? &slots->layout.start
								 : &slots->layout.end,
				 token->bits);
}

/* Starts like this one have that owner, until they are forgotten, as they must be whenever no wave
 * is resident. */
void slot_table_remember(struct slot_table *slots, uint64_t bits, uint32_t owner);
void slot_table_forget(struct slot_table *slots);

struct chunk {
	/* Each is padded to whole vectors. Times count from the first record's. */
	_Alignas(32) uint32_t slots[CHUNK_RECORDS];
	uint32_t origins[CHUNK_RECORDS], times[CHUNK_RECORDS];
	/* 1 for a start, -1 for an end, otherwise 0. */
	int32_t signs[CHUNK_RECORDS];
	/* Of the waves that have been taken and not summed, with both flags; otherwise 0. */
	uint32_t owners[CHUNK_RECORDS];
	size_t count;
	bool wide;
};

/* Longer spans of time might overflow a sum. */
#define CHUNK_MAX_CYCLES (UINT32_C(1) << 22)

/* Reads up to CHUNK_RECORDS records of a batch. */
void chunk_read(struct chunk *chunk, const struct slot_table *slots,
		const struct scan_record *records, size_t count);

/* Takes records from `index` on, and gives the index of the first that the caller has to see to:
 * any that is unusual, and the end of the last resident wave. */
size_t chunk_take(struct chunk *chunk, struct slot_table *slots, size_t index);

struct chunk_sum {
	uint32_t owner, starts, ends, last;
	/* The times of its ends less those of its starts. */
	int32_t cycles;
};

/* Sums up the waves that were taken, and gives the number of owners. */
size_t chunk_sum(struct chunk *chunk, struct chunk_sum sums[CHUNK_RECORDS]);
