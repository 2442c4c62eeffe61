/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/query/filter.h"

/* Events taken together, and what they cost.
 *
 * Events overlap, so their durations add up to more than the time that passed. An event's cost is
 * its part of that time: each moment is shared among the events that run in it, in proportion to
 * their mean numbers of resident waves. Costs add up to the time in which any event ran. */

/* One cost for each of the model's events, malloc'ed. NULL when out of memory. */
double *event_costs(const struct model *model);
/* The times between events in which none ran, in order, malloc'ed. NULL when out of memory. */
struct model_span *event_gaps(const struct model *model, size_t *ret_count);

enum group_key {
	/* The shader that stands for the event. Those with one id are one group, and events without
	 * a shader go by their name. */
	GROUP_BY_SHADER,
	/* The path of the innermost label. */
	GROUP_BY_LABEL,
	/* The same, but a group also holds the events of the groups nested in it. */
	GROUP_BY_LABEL_TREE,
};

struct group {
	/* shader_title(), an event's name or a label's path. NULL for events without a label. */
	char *name;
	/* Of its first event, or MODEL_NONE. In a tree, `label` is the group's own. */
	uint32_t shader, label;
	/* How many labels enclose it. */
	uint32_t depth;
	/* Indices of the model's events, rising. At least one. */
	uint32_t *events;
	size_t n_events;

	double cost_ns;
	uint64_t waves, wave_ns;
	/* Of the events' durations. The others leave out unfinished events, unless all are. */
	uint64_t total_ns;
	uint64_t min_ns, median_ns, max_ns;
};

struct grouping {
	/* The costliest first. In a tree, each is followed by those nested in it. */
	struct group *groups;
	size_t n_groups;
	/* Of all selected events. */
	double cost_ns;

	/* Private. */
	uint32_t *members;
};

/* `costs` come from event_costs(). Fails only with -ENOMEM. */
int grouping_init(struct grouping *grouping, const struct selection *selection, const double *costs,
		  enum group_key key);
void grouping_done(struct grouping *grouping);

/* The mean number of waves that one of its events had resident; NAN without a duration. */
double group_occupancy(const struct group *group);
