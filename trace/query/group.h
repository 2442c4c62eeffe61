/* SPDX-License-Identifier: MIT */
#pragma once

/* Events taken together, and what they cost. */

#include "trace/query/activity.h"

enum group_key {
	/* The shader that stands for the event. Those with one id are one group, and events without
	 * a shader go by their name. */
	GROUP_BY_SHADER,
	/* The path of the innermost label. */
	GROUP_BY_LABEL,
	/* The same, but a group also holds the events of the groups nested in it. */
	GROUP_BY_LABEL_TREE,
	/* The role of the event's pass. Events that are in no pass are in no group. */
	GROUP_BY_PASS,
};

struct group {
	/* shader_title(), an event's name or a label's path. NULL for events without a label,
	 * and for passes. */
	char *name;
	/* A shader's group has its first event's, or MODEL_NONE. A label's has only `label`. */
	uint32_t shader, label;
	/* A role's group has the last of its passes, and their number. Others have no passes. */
	uint32_t pass, n_passes;
	/* What the shaders of a shader's group have in common, and whether they differ in anything.
	 * One kernel can be launched with more or less LDS, for example. */
	struct model_shader common;
	bool varies;
	/* How many labels enclose it. */
	uint32_t depth;
	/* Indices of the model's events, in the order of their starts. Only a label's may be none.
	 */
	uint32_t *events;
	size_t n_events;

	/* These count what lies inside the window: the waves that begin there, the events' times
	 * added up, and the time in which any of them ran. */
	double cost_ns;
	uint64_t waves, total_ns, busy_ns;
	/* The waves' lifetimes and the busy time of those events that lost no packets. */
	uint64_t sound_wave_ns, sound_busy_ns;
	/* In a tree: the time under its labels, how much of that was idle, and how much of that lay
	 * under labels that launch no waves. */
	uint64_t span_ns, idle_ns, waveless_ns;

	/* Of the true durations of its whole events, or of all if there is none. */
	uint64_t min_ns, median_ns, max_ns;
	size_t n_whole, n_unfinished;
};

/* What groups are ordered by. That of a label is at least that of any label nested in it. */
static inline double group_rank(const struct group *group) {
	return group->cost_ns + (double)group->waveless_ns;
}

struct grouping {
	/* The costliest first. In a tree, each is followed by those nested in it. */
	struct group *groups;
	size_t n_groups;
	/* Of all selected events. */
	double cost_ns;

	/* Private. */
	uint32_t *members;
};

/* Zeroed, groups get nothing but their names and their events; a tree needs all three. */
struct group_sources {
	/* From event_costs(). */
	const double *costs;
	const struct occupancy *occupancy;
	const struct activity *activity;
};

/* Fails only with -ENOMEM. */
int grouping_init(struct grouping *grouping, const struct selection *selection,
		  struct group_sources sources, enum group_key key);
void grouping_done(struct grouping *grouping);

/* The mean number of its waves that were resident while any of its events ran; NAN if unknown. */
double group_occupancy(const struct group *group);
/* The first few that event_purpose() gives for its events, joined by commas. */
struct shader_title group_purposes(const struct model *model, const struct group *group);
