/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/model/engine.h"
#include "trace/model/events.h"
#include "trace/model/storage.h"

/* The steps that make a model of a capture or a stream, in their order. All fail only with
 * -ENOMEM. */

struct build {
	struct model *model;
	struct model_options options;

	/* One for each of the model's engines. Those that cannot be decoded have no format. */
	struct engine_pass *passes;
	/* The engine that saw the most launches, from which the events come; NULL if none can be
	 * decoded. */
	struct engine_pass *primary;
	struct event_builder *events;

	/* Of the GPU's constant-rate clock: the length of a tick, and a reading with its time. */
	double ns_per_tick;
	uint64_t base_ticks;
	double base_ns;
	/* The first sample in any stream, which is time 0 until the clocks are placed. */
	const struct engine_clock *first_sampled;
	/* The capture's window tells roughly when waves ran, also without aligned clocks. */
	bool placed_by_window;
};

/* capture.c: Builds, judges and finds the frames. For the second, the model has its capture, and
 * `result` and `paths` are those of result_file_load(). */
int build_from_streams(struct model *model, const struct rgp_stream *sources, size_t count,
		       const struct model_options *options, struct error *error);
int build_from_capture(struct model *model, json_object *result, const char *const *paths,
		       const struct model_options *options, struct error *error);

/* jobs.c: For a model that has nothing but its jobs, and perhaps a result. */
int build_from_jobs(struct model *model);

/* Takes all the steps. The model has its capture, code, result and jobs, where there are any. */
int build_model(struct model *model, const struct rgp_stream *sources, size_t count,
		const struct model_options *options);

/* align.c: Starts the engines' clocks and gives each launch of each engine its event. */
int build_align_engines(struct build *build);

/* timeline.c: Puts the engines on one axis with the container's timestamps and the kernel's. */
void build_place_clocks(struct build *build);
double build_ticks_to_ns(const struct build *build, uint64_t ticks);
bool build_is_timestamp(uint64_t ticks);

/* activity.c: Occupancy, idle time, stalls and lost spans. */
int build_activity(struct build *build);

/* times.c: Times events, command buffers, labels and barriers. */
int build_times(struct build *build);

/* counter.c */
int build_counters(struct build *build);

/* context.c: Queues and their events, processes, disturbed spans. */
int build_context(struct build *build);
/* Processes alone, as a job trace needs them. */
int build_processes(struct model *model);
