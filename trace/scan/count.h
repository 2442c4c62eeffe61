/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/scan/record.h"

/* Counts the waves of a stream, for a consumer that does not follow them itself. */

#define WAVE_COUNT_KINDS (TOKEN_BIT(TOKEN_WAVE_START) | TOKEN_BIT(TOKEN_WAVE_END))

/* Zeroed, it is ready. */
struct wave_count {
	uint64_t waves;
	/* Slots are unknown again after each header and each loss. These count them, in steps of 2:
	 * so far, and up to the latest header. */
	uint64_t breaks, breaks_at_header;
	bool any_saved;
	/* 0 if no token has named the slot. Otherwise `breaks` at the latest, plus 2, plus 1 if
	 * that left it occupied. */
	uint64_t slots[MAX_WAVE_SLOTS];
};

void wave_count_feed(struct wave_count *count, const struct token_format *format,
		     const struct scan_batch *batch);
