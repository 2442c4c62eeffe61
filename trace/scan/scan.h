/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/util/error.h"
#include "trace/scan/record.h"
#include "trace/tokens/summary.h"

/* The fast way through whole streams. Threads frame blocks of them in any order and keep the tokens
 * that matter; a consumer then gets those of each stream in order. */

#define SCAN_MAX_REGISTER_SETS 3

struct scan_request {
	const struct token_stream *streams;
	size_t n_streams;
	/* TOKEN_BIT() bits of what the consumer wants. It gets the marks of lost packets too, and
	 * perhaps others, but never INVALID, NOP or TIME. */
	uint32_t kinds;
	/* Runs on any thread, for several streams at once, but for one stream in order. A negative
	 * errno ends the scan and is its result. May be NULL. */
	int (*consume)(void *userdata, size_t stream, const struct scan_batch *batch);
	void *userdata;
	struct scan_tuning tuning;
	/* The summaries' `waves` stay 0, which saves time. */
	bool consumer_counts_waves;
	/* Their `cycles` stay 0, which saves more. It takes no `kinds` and no consumer. */
	bool untimed;
	/* If not NULL, the consumer may be spared REG tokens for other registers. */
	const struct register_set *registers;
	/* If not NULL, it is asked in place of that, between calls of `consume` for the stream,
	 * what later blocks may go by. It gives one of at most SCAN_MAX_REGISTER_SETS. */
	const struct register_set *(*choose_registers)(void *userdata, size_t stream);
};

/* Fills one summary per stream. */
int scan_streams(const struct scan_request *request, struct stream_summary *summaries);
