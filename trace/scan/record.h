/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/tokens/token.h"

/* The tokens that a scan keeps for its consumer. It asks for them by TOKEN_BIT(), and by these. */

/* Of the timestamps, only samples of the realtime clock. */
#define SCAN_REALTIME TOKEN_BIT(TOKEN_KIND_COUNT)
/* Of the MISC tokens, only those that token_is_mark() holds for. */
#define SCAN_MARKS TOKEN_BIT(TOKEN_KIND_COUNT + 1)

/* A kept token. Its position and time count from its batch's. Only 60 of its bits are certain;
 * scan_token() gives the rest. */
struct scan_record {
	uint64_t bits;
	uint32_t position, time;
};

/* So many more can be read behind a batch's records, with arbitrary content. */
#define SCAN_SPARE_RECORDS 52

struct scan_batch {
	const struct scan_record *records;
	size_t count;
	uint64_t position, time;
	/* The stream's; or NULL if the records have all 64 bits. */
	const uint8_t *data;
};

/* For a token that is known to be of this kind, and 64 bits long. */
static inline struct token scan_long_token(enum token_kind kind, const struct scan_batch *batch,
					   size_t index) {
	const struct scan_record *record = &batch->records[index];
	uint64_t position = batch->position + record->position;

	return (struct token){
		.kind = kind,
		.nibbles = 16,
		.bits = record->bits |
			(batch->data ? (batch->data[(position + 15) / 2] & -(position & 1)) << 60
				     : 0),
		.position = position,
		.time = batch->time + record->time,
	};
}

/* Bits past the token's length are arbitrary. */
static inline struct token scan_token(const struct token_format *format,
				      const struct scan_batch *batch, size_t index) {
	const struct scan_record *record = &batch->records[index];
	const struct token_shape *shape = &format->shapes[record->bits & 0xff];

	return (struct token){
		.kind = shape->kind,
		.nibbles = shape->nibbles,
		.bits = shape->nibbles >= 16 ? scan_long_token(shape->kind, batch, index).bits
					     : record->bits,
		.position = batch->position + record->position,
		.time = batch->time + record->time,
	};
}
