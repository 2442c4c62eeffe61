/* SPDX-License-Identifier: MIT */
/* Until the last step here, each `duration_ns` holds an end. */

#include "trace/model/build.h"

struct reader {
	const struct engine_clock *clock;
	size_t hint;
	uint64_t ceiling;
};

static struct reader reader_for(const struct build *build, const struct engine_pass *pass) {
	return (struct reader){.clock = &pass->clock, .ceiling = build->model->duration_ns};
}

static uint64_t read_time(struct reader *reader, uint64_t cycles) {
	uint64_t ns = clock_round(engine_clock_read(reader->clock, cycles, &reader->hint));

	return MIN(ns, reader->ceiling);
}

#define CONVERT(reader, items, count)                                                              \
	for (size_t i_ = 0; i_ < (count); i_++) {                                                  \
		(items)[i_].start_ns = read_time(reader, (items)[i_].start_ns);                    \
		(items)[i_].duration_ns = read_time(reader, (items)[i_].duration_ns);              \
	}

#define COVER(outer, inner)                                                                        \
	do {                                                                                       \
		(outer)->start_ns = MIN((outer)->start_ns, (inner)->start_ns);                     \
		(outer)->duration_ns = MAX((outer)->duration_ns, (inner)->duration_ns);            \
	} while (0)

#define ENDS_TO_DURATIONS(items, count)                                                            \
	for (size_t i_ = 0; i_ < (count); i_++)                                                    \
		(items)[i_].duration_ns -= MIN((items)[i_].duration_ns, (items)[i_].start_ns);

/* The lifetimes of a tally's waves. On GFX9 time can step back, and with it the sum below 0. */
static uint64_t wave_time(const struct tally *tally, double ns_per_cycle) {
	return clock_round((double)(int64_t)tally->cycles * ns_per_cycle);
}

static void add_to_event(struct model_event *event, const struct tally *tally,
			 struct reader *reader) {
	struct model_span span = {read_time(reader, tally->first)};

	span.duration_ns = read_time(reader, MAX(tally->first, tally->last));
	if (event->waves == 0) {
		event->start_ns = span.start_ns;
		event->duration_ns = span.duration_ns;
	}
	COVER(event, &span);
	event->waves += tally->waves;
	event->unfinished |= tally->unfinished;
	if (tally->last > tally->first)
		event->wave_ns += wave_time(tally, (double)(span.duration_ns - span.start_ns) /
							   (double)(tally->last - tally->first));
}

static void add_unmatched(struct model *model, const struct engine_pass *pass,
			  const struct tally *tally) {
	model->unmatched_waves += tally->waves;
	model->unmatched_wave_ns += wave_time(tally, pass->clock.ns_per_cycle);
}

static void add_engine(struct build *build, const struct engine_pass *pass,
		       const struct model_engine *engine) {
	struct model *model = build->model;
	struct reader reader = reader_for(build, pass);

	add_unmatched(model, pass, &pass->tallies[TALLY_UNMATCHED]);
	model->unlisted_waves += pass->tallies[TALLY_UNLISTED].waves;
	for (size_t i = 0; i < engine->n_launches; i++) {
		const struct tally *tally = &pass->tallies[TALLY_LAUNCHES + i];
		uint32_t event = engine->event_of_launch[i];

		if (event != MODEL_NONE && tally->waves > 0)
			add_to_event(&model->events[event], tally, &reader);
		else if (event_builder_overflowed(build->events))
			model->unlisted_waves += tally->waves;
		else
			add_unmatched(model, pass, tally);
	}
}

static void time_events(struct build *build) {
	static const char *const names[] = {"draw", "dispatch", "command"};
	struct model *model = build->model;
	struct reader reader = reader_for(build, build->primary);

	for (size_t i = 0; i < model->n_engines; i++)
		if (build->passes[i].format)
			add_engine(build, &build->passes[i], &model->engines[i]);

	for (size_t i = 0; i < model->n_events; i++) {
		struct model_event *event = &model->events[i];

		event->name = event->name ?: names[event->kind];
		if (event->waves == 0)
			event->start_ns = event->duration_ns = read_time(&reader, event->start_ns);
		if (event->command_buffer != MODEL_NONE)
			COVER(&model->command_buffers[event->command_buffer], event);
		if (event->label != MODEL_NONE)
			COVER(&model->labels[event->label], event);
		event->duration_ns -= event->start_ns;
	}
}

void build_spans(struct build *build) {
	struct model *model = build->model;

	if (!build->primary)
		return;

	struct reader reader = reader_for(build, build->primary);
	CONVERT(&reader, model->command_buffers, model->n_command_buffers)
	CONVERT(&reader, model->labels, model->n_labels)
	CONVERT(&reader, model->barriers, model->n_barriers)
	time_events(build);

	for (size_t i = 0; i < model->n_barriers; i++) {
		const struct model_barrier *barrier = &model->barriers[i];

		if (barrier->command_buffer != MODEL_NONE)
			COVER(&model->command_buffers[barrier->command_buffer], barrier);
		if (barrier->label != MODEL_NONE)
			COVER(&model->labels[barrier->label], barrier);
	}
	for (size_t i = model->n_labels; i-- > 0;)
		if (model->labels[i].parent != MODEL_NONE)
			COVER(&model->labels[model->labels[i].parent], &model->labels[i]);

	ENDS_TO_DURATIONS(model->command_buffers, model->n_command_buffers)
	ENDS_TO_DURATIONS(model->labels, model->n_labels)
	ENDS_TO_DURATIONS(model->barriers, model->n_barriers)
}
