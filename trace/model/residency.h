/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/model/areas.h"
#include "trace/model/preemption.h"
#include "trace/model/slots.h"
#include "trace/model/span_set.h"

/* Follows the waves of one engine in and out of their slots, and keeps only sums, all in the
 * engine's own cycles.
 *
 * What a slot holds is unknown when a trace begins, and again after lost packets. If the next token
 * that names it is an end, a wave was there all along, and is added then. */

/* The waves of one launch. */
struct tally {
	uint64_t issued, first, last;
	/* The ends of its waves less their starts. */
	uint64_t cycles;
	uint32_t waves;
	/* Equal for one launch as different engines saw it. */
	uint16_t fingerprint;
	uint8_t queue;
	bool unfinished : 1, lossy : 1;
};

/* The tallies before those of the launches. */
enum {
	TALLY_NONE,
	TALLY_UNMATCHED,
	TALLY_UNLISTED,
	TALLY_LAUNCHES,
};

/* A wave that was resident when packets were lost, and may have ended then. */
struct doubtful_wave {
	uint64_t since;
	uint32_t owner;
	/* The entry is void unless this is the current one. */
	uint32_t trace;
};

struct residency {
	const struct token_format *format;
	struct tally *tallies;
	size_t n_tallies, tallies_capacity;
	struct areas areas;
	/* When at least one wave was resident. */
	struct span_set busy;
	uint64_t ends_without_start, starts_without_end, stray_ends;

	struct slot_table slots;
	struct saved_waves saved;
	/* Since when the slots that are UNKNOWN have been so. The others are listed. */
	uint64_t unknown_since;
	uint16_t known[MAX_WAVE_SLOTS];
	size_t n_known;
	/* Counts the traces that are joined in the stream, from 1. */
	uint32_t trace;
	struct doubtful_wave doubtful[MAX_WAVE_SLOTS];
};

/* NULL when out of memory. The rest fail only with -ENOMEM. */
struct residency *residency_new(const struct token_format *format, size_t max_areas,
				size_t max_spans, enum scan_path path);
void residency_free(struct residency *residency);

/* Takes a WAVE_START. If that is a new wave, it belongs to `tally`. */
int residency_start(struct residency *residency, const struct token *token, size_t tally,
		    unsigned stage);
int residency_end(struct residency *residency, const struct token *token);
/* Takes the usual starts and ends of a batch from `first` on, and gives their number. */
size_t residency_take(struct residency *residency, const struct scan_batch *batch, size_t first);
/* Adds what chunk_take() has taken. The chunk's times count from `time`. */
void residency_add_chunk(struct residency *residency, struct chunk *chunk, uint64_t time);

int residency_lose_packets(struct residency *residency, struct span span);
/* The waves that are resident end with the trace. Another trace may follow. */
int residency_end_trace(struct residency *residency, uint64_t time);
