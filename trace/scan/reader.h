/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/scan/record.h"

/* The innermost loop of the scan. Where the next token begins depends on this one through two
 * loads, so one reader leaves the processor mostly waiting. Several, in turn and without a branch
 * on the kind of token, keep it busy. */

#define READERS 5
/* Roughly what a token takes, in quarters of a nanosecond on the benchmark's machine. */
#define READER_TOKEN_COST 12
/* A step may load this much, however short its token. */
#define READER_LOAD_NIBBLES 18

/* The first eight bits of a token, and the one that makes a GFX11 timestamp a realtime sample. */
#define TABLE_KEY 0x2ffU

/* What to do with the tokens of one format, as tables over that key. */
struct frame_table {
	/* (bits * multiplier) & delta_mask is the token's delta, in the high half. */
	uint64_t multiplier[TABLE_KEY + 1], delta_mask[TABLE_KEY + 1];
	/* Its length, and in the high half what every such token adds to its delta. */
	uint64_t advance[TABLE_KEY + 1];
	/* The size of a record if it is kept, or else 0. */
	uint64_t kept[TABLE_KEY + 1];
	/* With any of these bits set, the tables do not tell all. */
	uint64_t rare[TABLE_KEY + 1];
	/* By the first eight bits alone: all ones for a REG, or else 0. */
	uint16_t address_masks[256];

	const struct token_format *format;
	uint32_t kinds;
};

/* Without `seek_instructions`, readers pass over instruction tokens without notice. */
void frame_table_init(struct frame_table *table, const struct token_format *format, uint32_t kinds,
		      bool seek_instructions);

struct reader {
	/* Cycles in the high half, and the position from the base in the low one. */
	uint64_t state;
	struct scan_record *next;
	/* No token may reach past this position. */
	uint32_t limit;
	/* It has recorded a rare token, whether that is to be kept or not. */
	bool needs_review;
	/* The deltas of timestamps. Past READER_MAX_STAMPED, its times are void. */
	uint64_t stamped;
};

#define READER_MAX_STAMPED (UINT64_C(1) << 30)

/* Takes each reader to within one token of its limit, READERS of them at a time. Gives the number
 * of tokens. */
size_t readers_run(const struct frame_table *table, const uint8_t *base, struct reader *readers,
		   unsigned count);

static _always_inline_ uint64_t reader_usual_delta(const struct frame_table *table, uint64_t bits,
						   size_t key) {
	return bits * table->multiplier[key] & table->delta_mask[key];
}

/* Adds the token's delta, and says whether to record it in any case. It makes no call, which would
 * cost the loop its registers. */
static _always_inline_ bool reader_take_rare(const struct frame_table *table, struct reader *reader,
					     uint64_t *state, uint64_t bits) {
	const struct token_format *format = table->format;

	if (format->shapes[bits & 0xff].delta_shift == TOKEN_WIDE_DELTA) {
		if (token_matches(bits, format->stamp_is_realtime))
			return table->kinds & SCAN_REALTIME;

		uint64_t delta = token_stamp_delta(format, bits);
		reader->stamped += MIN(delta, UINT32_MAX);
		*state += delta << 32;
		if (format->loss_kind != TOKEN_TIMESTAMP || !token_matches(bits, format->loss))
			return false;
	} else
		*state += reader_usual_delta(table, bits, bits & 0xff);
	reader->needs_review = true;
	return true;
}
