/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/scan/vector.h"
#include "trace/tokens/summary.h"

/* The scan's unit of work. Nothing in a stream says where tokens begin, but a reader that starts
 * anywhere soon falls into step. So a block is cut into pieces, each framed from a guess, and a
 * piece counts only if it turns out to begin where the one before it ended. */

/* Records whose times count from one moment. */
struct run {
	struct scan_record *records;
	size_t count;
	uint64_t duration;
	/* Where the time reset that follows the run ends, or 0. */
	uint64_t reset;
};

struct piece {
	/* It has the tokens that begin from `first` up to `limit`. */
	uint64_t first, limit;
	/* Where it took the first of them to begin, and where the last one ends. */
	uint64_t start, end;
	/* Otherwise it is known to have no restart. */
	bool may_restart;
	size_t first_run, n_runs;
	struct scan_record *records;
	struct stream_summary summary;
};

struct block {
	const struct token_stream *stream;
	/* It has to keep headers. */
	const struct frame_table *table;
	/* NULL to do without vectors. */
	const struct vector_table *vectors;
	/* It also does without them where they would be slower. */
	bool adapts;
	const struct register_filter *registers;

	/* Learnt from its earlier uses. */
	bool expects_cuts, prefers_readers;
	/* The tokens that readers last took, and the uses since. */
	size_t n_tokens, since_readers;
	unsigned thinning_pause;
	/* Then its records have all 64 bits, and the registers that are not wanted are gone. */
	bool by_vector;

	/* What the positions in its records count from. */
	uint64_t base;
	struct piece *pieces;
	struct run *runs;
	size_t n_pieces, n_runs, n_records;
	struct scan_record *records;
	size_t pieces_capacity, runs_capacity, records_capacity;
};

void block_done(struct block *block);

/* Frames the tokens that begin from `first` up to `limit`, both on 32-byte boundaries unless the
 * stream ends there. The caller sets the first five fields. A block can be used again. These fail
 * only with -ENOMEM. */
int block_frame(struct block *block, uint64_t first, uint64_t limit);

/* Frames a piece again, from where its first token is known to begin. */
int block_reframe(struct block *block, struct piece *piece, uint64_t start);
