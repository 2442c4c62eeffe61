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
	/* Whether it may use AVX2. */
	bool wide;
	/* By slot: 0 if no token has named it, or else `breaks` at the latest, plus 2; and whether
	 * that left it occupied. Apart, the first is seldom written and the second seldom read, so
	 * that no token has to wait for the one before it. */
	uint64_t named[MAX_WAVE_SLOTS + 1];
	bool occupied[MAX_WAVE_SLOTS];
};

/* Gives the number of records that are left: with `drops`, it takes the starts and ends out. */
size_t wave_count_feed(struct wave_count *count, const struct token_format *format,
		       struct scan_record *records, size_t n_records, bool drops);
