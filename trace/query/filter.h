/* SPDX-License-Identifier: MIT */
#pragma once

#include <math.h>

#include "trace/query/names.h"

/* NAN if there is no whole. */
static inline double ratio(double part, double whole) {
	return whole > 0 ? part / whole : NAN;
}

static inline uint64_t span_end(struct model_span span) {
	return span.start_ns + span.duration_ns;
}

/* How much of a span lies between two moments. */
static inline uint64_t span_overlap(struct model_span span, uint64_t from, uint64_t to) {
	from = MAX(span.start_ns, from);
	to = MIN(span_end(span), to);
	return to > from ? to - from : 0;
}

/* What the user asked to see. Zeroed, it lets everything through but disturbed events. */
struct filter {
	/* Part of a shader's name in any letter case, the first hex digits of its id, or its
	 * address. An event passes if any of its shaders does. */
	const char *shader;
	/* Part of a label's path ("frame/shadows"), in any letter case. What is nested passes too.
	 */
	const char *label;
	/* In model time. An event passes if it begins at or after `from` and before `to`, so that
	 * adjoining windows share none. A `to` of 0 is the end. */
	uint64_t from, to;
	bool keep_disturbed;
};

static inline uint64_t filter_end(const struct filter *filter) {
	return filter->to > 0 ? filter->to : UINT64_MAX;
}

static inline bool filter_has_time(const struct filter *filter, uint64_t time) {
	return time >= filter->from && time < filter_end(filter);
}

static inline struct model_span filter_cut(const struct filter *filter, struct model_span span) {
	return (struct model_span){MAX(span.start_ns, filter->from),
				   span_overlap(span, filter->from, filter_end(filter)),
				   span.cause};
}

static inline bool filter_picks_events(const struct filter *filter) {
	return filter->shader || filter->label;
}

static inline bool filter_narrows(const struct filter *filter) {
	return filter_picks_events(filter) || filter->from > 0 || filter->to > 0;
}

/* The part of a model that passes a filter. */
struct selection {
	const struct model *model;
	struct filter filter;
	/* Indices of the model's events, rising. */
	uint32_t *events;
	size_t n_events;
	/* For each of the model's shaders and labels, whether it passes `shader` or `label`. */
	bool *shaders, *labels;
	/* Events that were left out only because the capture itself disturbed them. */
	size_t n_disturbed;
};

/* -ENOENT if `shader` or `label` matches nothing in the model, -ERANGE if `from` is past its end.
 * The model and the filter's strings must outlive the selection. */
int selection_init(struct selection *selection, const struct model *model,
		   const struct filter *filter, struct error *error);
void selection_done(struct selection *selection);

/* Whether the model's event with this index passes. Constant time. MODEL_NONE, for what belongs to
 * no event, passes unless a shader or a label was asked for. */
bool selection_has_event(const struct selection *selection, uint32_t event);

/* Whether what lies under this label, which may be MODEL_NONE, passes `label`. */
bool selection_has_label(const struct selection *selection, uint32_t label);

bool selection_has_barrier(const struct selection *selection, const struct model_barrier *barrier);
