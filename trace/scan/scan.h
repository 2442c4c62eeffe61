/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/util/error.h"
#include "trace/tokens/token.h"

/* The fast way through whole streams. Threads frame blocks of them in any order and keep the tokens
 * that matter; a consumer then gets those of each stream in order. */

#define SCAN_KIND(kind) (UINT32_C(1) << (kind))
/* Of the timestamps, only samples of the realtime clock. */
#define SCAN_REALTIME SCAN_KIND(TOKEN_KIND_COUNT)

/* What any scan learns about a stream. */
struct stream_summary {
	/* False for GFX8 and unknown formats, of which only `blank` is known. */
	bool decoded;
	/* Nothing but zeros, or no bytes at all. */
	bool blank;
	bool has_instructions;
	uint64_t waves, cycles;
	/* Marks of lost packets and tokens without a meaning, each with the byte offset of the
	 * first. */
	uint64_t losses, first_loss;
	uint64_t invalid, first_invalid;

	/* The rest takes following the waves, as trace/model/engine.h does. */

	/* It holds event or command buffer markers. */
	bool has_markers;
	/* Ends in a slot that was known to be vacant. Waves from before the trace and lost packets
	 * are not among them, so a sound stream has none. */
	uint64_t stray_ends;
	/* The waves that were resident when the stream ended. */
	uint64_t waves_at_end;
};

/* How the work is split, which never changes a result. Zeros choose well. */
struct scan_tuning {
	unsigned threads;
	size_t block_bytes;
	/* Uses trace/scan/sweep.h wherever it can be used, also where it is slower. */
	bool always_sweeps;
};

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
	/* The stream's. */
	const uint8_t *data;
};

/* By the address field of a REG, its bits 16 to 31. Address 0 has to be wanted. */
struct scan_registers {
	bool wanted[UINT16_MAX + 1];
};

struct scan_request {
	const struct token_stream *streams;
	size_t n_streams;
	/* SCAN_KIND() bits of what the consumer wants. It gets the marks of lost packets too, and
	 * perhaps others, but never INVALID, NOP or TIME. */
	uint32_t kinds;
	/* Runs on any thread, for several streams at once, but for one stream in order. A negative
	 * errno ends the scan and is its result. May be NULL. */
	int (*consume)(void *userdata, size_t stream, const struct scan_batch *batch);
	void *userdata;
	struct scan_tuning tuning;
	/* The summaries' `waves` stay 0, which saves time. */
	bool consumer_counts_waves;
	/* If not NULL, the consumer may be spared REG tokens for other registers. */
	const struct scan_registers *registers;
};

/* Fills one summary per stream. */
int scan_streams(const struct scan_request *request, struct stream_summary *summaries);

/* Bits past the token's length are arbitrary. */
static inline struct token scan_token(const struct token_format *format,
				      const struct scan_batch *batch, size_t index) {
	const struct scan_record *record = &batch->records[index];
	const struct token_shape *shape = &format->shapes[record->bits & 0xff];

	struct token token = {
		.kind = shape->kind,
		.nibbles = shape->nibbles,
		.bits = record->bits,
		.position = batch->position + record->position,
		.time = batch->time + record->time,
	};

	if (token.nibbles >= 16)
		token.bits |= (batch->data[(token.position + 15) / 2] & -(token.position & 1))
			      << 60;
	return token;
}
