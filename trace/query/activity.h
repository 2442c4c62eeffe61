/* SPDX-License-Identifier: MIT */
#pragma once

/* When waves ran, and when none did. All times and lists are cut to the window. */

#include "trace/query/occupancy.h"

#define MAX_LISTED_GAPS 4096

/* A time in which no wave ran. */
struct idle_gap {
	uint64_t start_ns, duration_ns;
	/* How much of it lies in barriers, and the reason for the last of those, if it has one. */
	uint64_t barrier_ns;
	const char *barrier_reason;
};

struct stall_time {
	/* Inside the activity's span, and as a part of that. */
	uint64_t duration_ns;
	double share;
};

struct activity {
	const struct selection *selection;
	/* From the first wave's start to the last one's end. The four times add up to its duration.
	 * Where packets were lost, it is unknown whether waves ran. */
	struct model_span span;
	uint64_t busy_ns, idle_ns, disturbed_ns, unknown_ns;
	/* These two are taken over the busy and the idle time. */
	double busy_share, resident_waves;

	struct span_list idle, lost, stalls;
	/* How long a full trace FIFO, and how long the power limiter, held waves up. */
	struct stall_time trace_stall, power_stall;
	/* The idle time in barriers, and that under labels that launch no waves. */
	uint64_t barrier_idle_ns, waveless_idle_ns;

	/* The longest of `idle`, longest first. The first `n_notable_gaps` are more than the usual
	 * pause between two events. */
	struct idle_gap *gaps;
	size_t n_gaps, n_notable_gaps;

	/* Private. */
	bool *label_has_waves;
};

/* Fails only with -ENOMEM. */
int activity_init(struct activity *activity, const struct occupancy *occupancy);
void activity_done(struct activity *activity);

/* Whether no wave lies under a label, and it is the outermost of which that is true. */
bool activity_label_is_waveless(const struct activity *activity, uint32_t label);
/* The names of the first such labels that take a good part of a gap, joined by commas. */
struct shader_title gap_labels(const struct activity *activity, const struct idle_gap *gap);

/* The last event with waves to end before a gap's middle, and the first to begin after it. Either
 * may be MODEL_NONE. */
void gap_neighbours(const struct model *model, const struct idle_gap *gap, uint32_t ret[2]);
