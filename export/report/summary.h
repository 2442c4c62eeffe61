/* SPDX-License-Identifier: MIT */
#pragma once

/* The figures of a report, before they are put in words or in JSON. */

#include "export/report/jobs.h"
#include "export/report/report.h"
#include "trace/query/group.h"

/* The counters that the text speaks of. */
enum key_counter {
	KEY_INSTRUCTION_HITS,
	KEY_SCALAR_HITS,
	KEY_L0_HITS,
	KEY_L1_HITS,
	KEY_L2_HITS,
	KEY_READ,
	KEY_WRITTEN,
	KEY_MEMORY_BUSY,
	KEY_MEMORY_STALLED,
	KEY_LDS_CONFLICTS,
	KEY_COUNTERS,
};

/* A time in which no wave ran, cut to the window. */
struct idle_gap {
	uint64_t start_ns, duration_ns;
	/* How much of it the capture itself caused, and how much lies in barriers. */
	uint64_t disturbed_ns, barrier_ns;
	/* The last barrier that overlaps it, or MODEL_NONE, and where that overlap ends. */
	uint32_t barrier;
	uint64_t barrier_end_ns;
};

struct summary {
	const struct model *model;
	const struct selection *selection;
	const struct model_counter *counters[KEY_COUNTERS];

	/* By the model's events; and added up over the window, whatever their shader or label. */
	double *costs, window_cost_ns;
	struct grouping shaders, labels;
	/* Of the selected events. */
	uint64_t draws, dispatches, others, inferred, waves;

	/* From the first wave's start to the last one's end, cut to the window. The three times
	 * add up to its duration. */
	struct model_span active;
	uint64_t busy_ns, idle_ns, disturbed_ns;
	uint64_t barrier_idle_ns, n_barriers;
	/* The model lists only the longest gaps. If there are more, barrier_idle_ns is a lower
	 * bound, and within a window so is idle_ns. */
	bool all_gaps_listed;
	/* Longest first, not counting what was disturbed. */
	struct idle_gap *gaps;
	size_t n_gaps;

	/* Its `trace` is NULL without kernel jobs. */
	struct job_summary jobs;
};

/* Use as: _cleanup_(summary_done) struct summary summary = {0}; */
int summary_init(struct summary *summary, const struct selection *selection,
		 const struct report_options *options, struct error *error);
void summary_done(struct summary *summary);

bool summary_has_barrier(const struct summary *summary, const struct model_barrier *barrier);

/* "draw", "dispatch" or "other". */
const char *event_kind_name(const struct model_event *event);
/* For MODEL_NONE, a shader of which nothing is known. */
const struct model_shader *shader_or_none(const struct model *model, uint32_t index);

/* Each of the rest gives NAN for what is not known, and takes NULL for a counter. */

/* A cost as a part of all the window's. */
double summary_share(const struct summary *summary, double cost_ns);

/* Resident waves as a part of the wave slots, and the most of that which a shader can reach. */
double occupancy_share(const struct model *model, double waves);
double occupancy_limit(const struct model_shader *shader);

/* The mean number of resident waves over a span, going by the model's bins. */
double mean_resident_waves(const struct model *model, uint64_t start_ns, uint64_t end_ns);

/* A counter over the time in which any of some events ran. */
double events_counter(const struct model *model, const uint32_t *events, size_t n_events,
		      const struct model_counter *counter);
/* Over the selected events if a shader or a label was asked for, and else over the window. */
double summary_counter(const struct summary *summary, const struct model_counter *counter);
