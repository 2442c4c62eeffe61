/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/util/error.h"
#include "trace/scan/record.h"
#include "trace/tokens/summary.h"

/* The fast way through whole streams. Threads frame blocks of them in any order and keep the tokens
 * that matter; a consumer then gets those of each stream in order. */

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
	/* If not NULL, the consumer may be spared REG tokens for other registers. */
	const struct register_set *registers;
	/* If not NULL, this stream goes by `more_registers` instead. */
	const struct token_stream *thorough_stream;
	const struct register_set *more_registers;
};

/* Fills one summary per stream. */
int scan_streams(const struct scan_request *request, struct stream_summary *summaries);
