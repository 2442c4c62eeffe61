/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/model/clock.h"
#include "trace/model/residency.h"
#include "trace/scan/scan.h"
#include "trace/tokens/marker.h"

/* What one pass keeps of an engine's stream, all in its own cycles: sums over the waves of each
 * launch, occupancy, spans and clock samples. Nothing is kept per wave. */

struct engine_limits {
	size_t launches, areas, spans;
	enum scan_path path;
};

struct engine_pass {
	const struct token_stream *stream;
	/* NULL if the stream cannot be decoded, and then the rest is zero too. */
	const struct token_format *format;
	size_t max_launches;
	/* Gets the launches and markers of this engine, if not NULL. */
	struct event_builder *events;

	struct residency *waves;
	uint64_t n_launches;
	struct span_set stalls[STALL_CAUSES], lost;

	struct engine_clock clock;
	/* As ROCm states it; otherwise 0. */
	uint64_t realtime_hz;
	bool has_markers;

	struct engine_state *state;
};

uint32_t engine_pass_kinds(void);

/* The registers that a pass needs from here on. Each includes those before it. */
enum engine_need {
	ENGINE_NEEDS_LAUNCHES,
	ENGINE_NEEDS_MARKERS,
	ENGINE_NEEDS_TARGETS,
	ENGINE_NEEDS,
};

void engine_pass_want_registers(const struct token_format *format,
				struct register_set sets[ENGINE_NEEDS]);

/* Of an engine whose events are not built, markers can only tell that there are any. */
static inline enum engine_need engine_pass_needs(const struct engine_pass *pass) {
	if (pass->events)
		return ENGINE_NEEDS_TARGETS;
	return pass->has_markers ? ENGINE_NEEDS_LAUNCHES : ENGINE_NEEDS_MARKERS;
}

/* These fail only with -ENOMEM. */
int engine_pass_init(struct engine_pass *pass, const struct token_stream *stream,
		     struct engine_limits limits, struct event_builder *events);
int engine_pass_feed(struct engine_pass *pass, const struct scan_batch *batch);
/* Ends what still goes on when the stream ends, and completes the scan's summary. */
int engine_pass_finish(struct engine_pass *pass, struct stream_summary *summary);
void engine_pass_done(struct engine_pass *pass);

/* The launches that have a tally. */
static inline size_t engine_pass_listed(const struct engine_pass *pass) {
	return pass->waves ? pass->waves->n_tallies - TALLY_LAUNCHES : 0;
}
