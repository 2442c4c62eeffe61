/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/model/span.h"
#include "trace/query/names.h"

/* What the user asked to see. Zeroed, it lets everything through but disturbed events. */
struct filter {
	/* Part of a shader's name in any letter case, the first hex digits of its id, or its
	 * address. An event passes if any of its shaders does. */
	const char *shader;
	/* Part of a label's path ("frame/shadows"), in any letter case. What is nested passes too.
	 */
	const char *label;
	/* The window, in model time, which holds `from` but not `to`. A `to` of 0 is the end. What
	 * touches it passes, and its part inside counts, so that adjoining windows add up. */
	uint64_t from, to;
	/* In place of that, the window of `n_frames` frames, with the events of no other frame. */
	uint32_t first_frame, n_frames;
	bool keep_disturbed;
};

static inline uint64_t filter_end(const struct filter *filter) {
	return filter->to > 0 ? filter->to : UINT64_MAX;
}

static inline bool filter_has_time(const struct filter *filter, uint64_t time) {
	return time >= filter->from && time < filter_end(filter);
}

static inline bool filter_touches(const struct filter *filter, struct model_span span) {
	return span_touches(span, filter->from, filter_end(filter));
}

static inline struct model_span filter_cut(const struct filter *filter, struct model_span span) {
	return span_cut(span, filter->from, filter_end(filter));
}

/* Whether some of a span lies outside the window. */
static inline bool filter_cuts(const struct filter *filter, struct model_span span) {
	return filter_cut(filter, span).duration_ns < span.duration_ns;
}

static inline bool filter_picks_events(const struct filter *filter) {
	return filter->shader || filter->label;
}

static inline bool filter_has_window(const struct filter *filter) {
	return filter->from > 0 || filter->to > 0 || filter->n_frames > 0;
}

static inline bool filter_narrows(const struct filter *filter) {
	return filter_picks_events(filter) || filter_has_window(filter);
}

/* The engines that were traced, less those that are fused off. */
size_t live_engines(const struct model *model);

/* The span that all engines cover, as the capture's result states it. False if it states none. */
bool capture_window(const struct model *model, struct model_span *ret);

/* The part of a model that passes a filter. */
struct selection {
	const struct model *model;
	/* `filter` is `asked`, but ends no later than a window that a full buffer ended. Both have
	 * the times of the frames that were asked for. */
	struct filter asked, filter;
	/* Indices of the model's events: rising, and the same in the order of their starts. */
	uint32_t *events, *events_by_start;
	size_t n_events;
	/* For each of the model's shaders and labels, whether it passes `shader` or `label`. */
	bool *shaders, *labels;
	/* For each of its passes, whether any of its events was asked for. */
	bool *passes;
	/* Events that were left out only because the capture itself disturbed them. */
	size_t n_disturbed;
};

/* -ENOENT if `shader` or `label` matches nothing in the model, -ERANGE if `from` or a frame is past
 * its end. The model and the filter's strings must outlive the selection. */
int selection_init(struct selection *selection, const struct model *model,
		   const struct filter *filter, struct error *error);
void selection_done(struct selection *selection);

/* The window, up to the model's end. */
struct model_span selection_window(const struct selection *selection);

/* Whether the model's event with this index passes. Constant time. MODEL_NONE, for what belongs to
 * no event, passes unless a shader or a label was asked for. */
bool selection_has_event(const struct selection *selection, uint32_t event);

/* The same, but also for one that is left out only because it is disturbed. */
bool selection_lists_event(const struct selection *selection, uint32_t event);
/* A wave goes by its own start, a model time, so that it is in one of two adjoining windows. */
bool selection_has_wave(const struct selection *selection, uint32_t event, uint64_t start);

/* Whether what lies under this label, which may be MODEL_NONE, passes `label`. */
bool selection_has_label(const struct selection *selection, uint32_t label);

/* Frames and passes are listed also where they are cut or disturbed. */
bool selection_has_frame(const struct selection *selection, uint32_t frame);
static inline bool selection_has_pass(const struct selection *selection, uint32_t pass) {
	return selection->passes[pass];
}

/* Whether a frame's times are true: it is whole and inside the window, and nothing spoils them. */
bool selection_measures_frame(const struct selection *selection, uint32_t frame);

bool selection_has_barrier(const struct selection *selection, const struct model_barrier *barrier);

/* The trace has all its waves from start to end, so its duration and its size are true. */
static inline bool event_is_whole(const struct model_event *event) {
	return !event->unfinished && !event->lossy;
}
