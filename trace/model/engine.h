/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/model/clock.h"
#include "trace/scan/scan.h"
#include "trace/tokens/launch.h"
#include "trace/tokens/marker.h"

/* What one pass keeps of an engine's stream, all in its own cycles: sums over the waves of each
 * launch, occupancy, busy spans and clock samples. Nothing is kept per wave. */

struct tally {
	uint64_t issued, first, last;
	/* The ends of its waves less their starts. */
	uint64_t cycles;
	uint32_t waves;
	/* Equal for one launch as different engines saw it. */
	uint16_t fingerprint;
	uint8_t queue;
	bool unfinished;
};

/* The tallies before those of the launches. */
enum {
	TALLY_NONE,
	TALLY_UNMATCHED,
	TALLY_UNLISTED,
	/* Waves that came back after preemption. They fill slots, but were counted before. */
	TALLY_RESTORED,
	TALLY_LAUNCHES,
};

/* The lifetimes of all waves up to some moment, by stage. */
struct area {
	uint64_t cycles[STAGE_SLOTS];
};

struct busy_span {
	uint64_t start, end;
};

struct engine_limits {
	size_t launches, areas, spans;
};

struct engine_pass {
	const struct token_format *format;
	struct engine_limits limits;
	/* Gets the launches and markers of this engine, if not NULL. */
	struct event_builder *events;

	struct tally *tallies;
	size_t n_tallies, tallies_capacity;
	uint64_t waves, n_launches, ends_without_start, starts_without_end;

	/* Area i is taken `i * area_step` after the first span's start, but the last at the last
	 * span's end. */
	struct area *areas;
	size_t n_areas, areas_capacity;
	uint64_t area_step;

	/* When at least one wave was resident. Gaps below `min_gap` have been closed. */
	struct busy_span *spans;
	size_t n_spans, spans_capacity;
	uint64_t min_gap;

	struct engine_clock clock;
	/* As ROCm states it; otherwise 0. */
	uint64_t realtime_hz;
	bool has_markers;

	struct engine_state *state;
};

uint32_t engine_pass_kinds(void);

/* These fail only with -ENOMEM. */
int engine_pass_init(struct engine_pass *pass, const struct token_format *format,
		     struct engine_limits limits, struct event_builder *events);
int engine_pass_feed(struct engine_pass *pass, const struct scan_batch *batch);
/* Ends the waves that are still running when the stream does. */
int engine_pass_finish(struct engine_pass *pass, uint64_t cycles);
void engine_pass_done(struct engine_pass *pass);

static inline size_t engine_pass_listed(const struct engine_pass *pass) {
	return pass->n_tallies - MIN(pass->n_tallies, TALLY_LAUNCHES);
}
