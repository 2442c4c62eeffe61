/* SPDX-License-Identifier: MIT */
#pragma once

/* What a selection adds up to. Every view begins with this. */

#include "trace/query/activity.h"
#include "trace/query/counters.h"
#include "trace/query/group.h"
#include "trace/query/jobs.h"
#include "trace/query/occupancy.h"

struct summary {
	const struct model *model;
	const struct selection *selection;
	const struct model_counter *counters[KEY_COUNTERS];

	/* By the model's events; and added up over the window, whatever their shader or label. */
	double *costs, window_cost_ns;
	struct grouping shaders, labels;
	/* Of the selected events. */
	uint64_t draws, dispatches, others, inferred, n_barriers;
	/* Those of the selected events; without a filter, all. */
	uint64_t waves;

	struct activity activity;

	/* Its `trace` is NULL without kernel jobs. */
	struct job_summary jobs;
};

/* `pid` is as for job_summary_init(). Use as:
 * _cleanup_(summary_done) struct summary summary = {0}; */
int summary_init(struct summary *summary, const struct selection *selection, uint32_t pid,
		 struct error *error);
void summary_done(struct summary *summary);

/* A cost as a part of all the window's. */
double summary_share(const struct summary *summary, double cost_ns);

/* The least cost that leaves no more than `top` labels, ties aside. A label costs at least as much
 * as those nested in it, so the ones that are left form a tree. */
double summary_label_floor(const struct summary *summary, size_t top);
/* The `top` costliest selected events in order, malloc'ed. There must be that many. */
uint32_t *summary_costliest_events(const struct summary *summary, size_t top);
