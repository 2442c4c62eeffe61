/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/query/figures.h"

/* What Perfetto, Sysprof and the page draw: a window of the model as slices on tracks, and as
 * series of numbers. Times are the model's. */

/* A slice can hold those of later kinds. */
enum slice_kind {
	SLICE_JOB,
	/* A submit, signal, wait or present of the container's queue timings. */
	SLICE_QUEUE_EVENT,
	SLICE_COMMAND_BUFFER,
	SLICE_LABEL,
	SLICE_EVENT,
	SLICE_BARRIER,
	/* These have tracks of their own. */
	SLICE_FRAME,
	SLICE_PASS,
	/* A span that the program marked, on a track for its thread and depth. */
	SLICE_MARKED_SPAN,
	/* Points: a job that lacks its run or its end, an event that is in no job, and a vblank. */
	SLICE_UNMATCHED_JOB,
	SLICE_STRAY,
	SLICE_VBLANK,
	SLICE_EVICTION,
	/* These concern all tracks. An unknown span lost packets or kernel events, or a watch
	 * did not trace it. */
	SLICE_DISTURBED,
	SLICE_STALL,
	SLICE_UNKNOWN,
};

struct slice {
	/* Cut to the window, and as they truly are. */
	int64_t start_ns, end_ns, true_start_ns, true_end_ns;
	/* Into the timeline's tracks and names, and into the array of its kind in the model. */
	uint32_t track, name, index;
	uint8_t kind;
};

static inline bool slice_is_cut(const struct slice *slice) {
	return slice->start_ns != slice->true_start_ns || slice->end_ns != slice->true_end_ns;
}

struct track {
	char name[96];
	bool used;
};

struct series {
	/* No two are the same. */
	char name[128];
	const char *group, *unit, *description;
	/* A counter's value covers the time up to its sample. Without a counter it is occupancy,
	 * whose value holds from its sample on. */
	const struct model_counter *counter;
	const float *waves;
	const uint64_t *times_ns;
	/* The samples in the window. */
	size_t first, end;
};

struct timeline {
	const struct model *model;
	/* The input's name, without directories. */
	char title[256];
	/* Of the window, without the disturbed events. */
	struct selection selection;
	struct summary summary;
	struct figure_list event_figures, frame_figures, pass_figures;
	/* From the first to the last moment of the model that is in the window. */
	int64_t start_ns, end_ns;

	/* One for each of the model's queues, and then others. */
	struct track *tracks;
	/* By start, with a slice ahead of those that it holds. */
	struct slice *slices;
	const char **names;
	/* Occupancy by stage, and then the model's counters in their order. */
	struct series *series;
	size_t n_tracks, n_slices, n_names, n_series;
	/* The series whose value over an event is worth showing with it. */
	const struct series *event_series[16];
	size_t n_event_series;

	/* Private. */
	size_t tracks_capacity, slices_capacity, names_capacity;
	void *name_tree;
	uint64_t *bin_times_ns;
};

/* Keeps what touches the filter's window, and cuts it to that. Fails only with -ENOMEM. */
int timeline_build(const struct model *model, const struct filter *filter, const char *title,
		   struct timeline **ret);
void timeline_free(struct timeline *timeline);
DEFINE_CLEANUP(struct timeline *, timeline_free)

/* A timeline time on the recording's clock, if the model knows that. */
uint64_t timeline_timestamp(const struct timeline *timeline, int64_t time_ns);

#define MAX_TOGETHER 256

/* How many series from `first` on have the same times: at least 1, at most MAX_TOGETHER. */
size_t series_sampled_together(const struct timeline *timeline, size_t first);

/* NAN for a quotient over zero. */
double series_value(const struct timeline *timeline, const struct series *series, size_t sample);

/* The name is NULL if the process is unknown, and the pid is 0 if it is unknown or hidden. */
struct model_process slice_process(const struct timeline *timeline, const struct slice *slice);
