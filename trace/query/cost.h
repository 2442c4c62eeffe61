/* SPDX-License-Identifier: MIT */
#pragma once

/* Events overlap, so their durations add up to more than the time that passed. An event's cost is
 * its part of that time: each moment is shared among the events that run in it, in proportion to
 * their mean numbers of resident waves. Costs add up to the time in which any event ran. */

#include "trace/query/filter.h"

/* An event's claim on each of its moments. It does not depend on the window, so an event's costs in
 * adjoining windows add up. The event must have a duration. */
uint64_t event_weight(const struct model_event *event);

/* For each of the model's events, its cost inside the selection's window, in a malloc'ed array.
 * NULL when out of memory. */
double *event_costs(const struct selection *selection);

/* For qsort_r() on indices into an array of costs: the costliest first, and else by index. */
int compare_by_cost(const void *left, const void *right, void *costs);
