/* SPDX-License-Identifier: MIT */
#pragma once

/* What a selection adds up to. Every view begins with this. */

#include "trace/query/activity.h"
#include "trace/query/counters.h"
#include "trace/query/frames.h"
#include "trace/query/group.h"
#include "trace/query/jobs.h"

struct summary {
	const struct model *model;
	const struct selection *selection;
	const struct model_counter *counters[KEY_COUNTERS];
	struct absent_counter *absent_counters;
	size_t n_absent_counters;

	/* By the model's events; and added up over the window, whatever their shader or label. */
	double *costs, window_cost_ns;
	struct grouping shaders, labels;
	/* Of the selected events. */
	uint64_t draws, dispatches, others, inferred, n_cut, n_lossy, n_barriers;
	/* The waves that begin in the window, and how many of those match no event. With a shader
	 * or a label, only those of the selected events. */
	uint64_t waves, unmatched_waves;
	/* The time in which no event ran but other waves did. It is in no cost and no share. */
	uint64_t eventless_ns;

	struct occupancy occupancy;
	struct activity activity;
	struct frame_summary frames;

	/* Its `trace` is NULL without kernel jobs. */
	struct job_summary jobs;
};

/* `pid` is as for job_summary_init(). Use as:
 * _cleanup_(summary_done) struct summary summary = {0}; */
int summary_init(struct summary *summary, const struct selection *selection, uint32_t pid,
		 struct error *error);
void summary_done(struct summary *summary);

/* Fails only with -ENOMEM. */
int summary_group_passes(const struct summary *summary, struct grouping *ret);

/* The mean number of its waves that an event had resident in the window; NAN if unknown. */
double summary_event_occupancy(const struct summary *summary, uint32_t event);

/* For each of the model's shaders, how many selected draws have it as an earlier stage than the one
 * that they count toward. The array is malloc'ed, and NULL when out of memory. */
uint64_t *summary_earlier_stages(const struct summary *summary);

/* The part of the window that has counter samples, if waves ran in the rest. */
bool summary_counters_are_partial(const struct summary *summary, struct model_span *ret);

/* A cost as a part of all the window's. */
double summary_share(const struct summary *summary, double cost_ns);

/* The least group_rank() that leaves no more than `top` labels, ties aside. They form a tree. */
double summary_label_floor(const struct summary *summary, size_t top);
/* The `top` costliest selected events in order, malloc'ed. There must be that many. */
uint32_t *summary_costliest_events(const struct summary *summary, size_t top);
