/* SPDX-License-Identifier: MIT */
#pragma once

#include "export/timeline/occupancy.h"
#include "export/timeline/timeline.h"

/* What the three writers draw: the model's window as slices on tracks, and as series of numbers.
 * Times are the model's. */

/* A slice can hold those of later kinds. */
enum slice_kind {
	SLICE_JOB,
	/* A submit, signal, wait or present of the container's queue timings. */
	SLICE_QUEUE_EVENT,
	SLICE_COMMAND_BUFFER,
	SLICE_LABEL,
	SLICE_EVENT,
	SLICE_BARRIER,
	/* Points: a job that lacks its run or its end, and an event that is in no job. */
	SLICE_UNMATCHED_JOB,
	SLICE_STRAY,
	SLICE_DISTURBED,
};

struct slice {
	int64_t start_ns, end_ns;
	/* Into the scene's tracks and names, and into the array of its kind in the model. */
	uint32_t track, name, index;
	uint8_t kind;
};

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

struct scene {
	const struct model *model;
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
	void *name_tree;
	struct occupancy occupancy;
	uint64_t *bin_times_ns;
};

int scene_build(const struct model *model, const struct timeline_options *options,
		struct scene **ret);
void scene_free(struct scene *scene);
DEFINE_CLEANUP(struct scene *, scene_free)

/* A scene time on the recording's clock, if the model knows that. */
uint64_t scene_timestamp(const struct scene *scene, int64_t time_ns);

#define MAX_TOGETHER 256

/* How many series from `first` on have the same times: at least 1, at most MAX_TOGETHER. */
size_t series_sampled_together(const struct scene *scene, size_t first);

/* A quotient over zero is 0 here, as the viewers have no gaps in a curve. */
double series_value(const struct scene *scene, const struct series *series, size_t sample);

/* The name is NULL if the process is unknown, and the pid is 0 if it is unknown or hidden. */
struct model_process slice_process(const struct scene *scene, const struct slice *slice);

#define MAX_ARGUMENTS 48

/* Those known at a slice's start, then those known at its end. No two have the same name. */
struct arguments {
	struct argument {
		char name[144], value[512];
	} items[MAX_ARGUMENTS];
	size_t count;
};

void slice_arguments(const struct scene *scene, const struct slice *slice, struct arguments *ret);

/* Copies as many whole characters as fit. */
void copy_text(char *target, size_t size, const char *text);
