/* SPDX-License-Identifier: MIT */
#pragma once

/* When waves ran, and when none did. */

#include "trace/query/filter.h"

/* A time in which no wave ran, cut to the window. */
struct idle_gap {
	uint64_t start_ns, duration_ns;
	/* How much of it the capture itself caused, and how much lies in barriers. */
	uint64_t disturbed_ns, barrier_ns;
	/* The last barrier that overlaps it, or MODEL_NONE, and where that overlap ends. */
	uint32_t barrier;
	uint64_t barrier_end_ns;
};

struct activity {
	const struct selection *selection;
	/* From the first wave's start to the last one's end, cut to the window. The three times
	 * add up to its duration. */
	struct model_span span;
	uint64_t busy_ns, idle_ns, disturbed_ns;
	uint64_t barrier_idle_ns;
	/* The model lists only the longest gaps. If there are more, barrier_idle_ns is a lower
	 * bound, and within a window so is idle_ns. */
	bool all_gaps_listed;
	/* Longest first, not counting what was disturbed. */
	struct idle_gap *gaps;
	size_t n_gaps;
	/* The mean over the span. */
	double resident_waves;
};

/* Fails only with -ENOMEM. */
int activity_init(struct activity *activity, const struct selection *selection);
void activity_done(struct activity *activity);

/* The last event with waves to end before a gap's middle, and the first to begin after it. Either
 * may be MODEL_NONE. */
void gap_neighbours(const struct model *model, const struct idle_gap *gap, uint32_t ret[2]);
