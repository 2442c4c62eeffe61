/* SPDX-License-Identifier: MIT */
#include "trace/model/build.h"
#include "trace/model/span.h"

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

static void cover(struct logged *outer, const struct logged *inner) {
	outer->start = MIN(outer->start, inner->start);
	outer->end = MAX(outer->end, inner->end);
}

/* The lifetimes of a tally's waves. On GFX9 time can step back, and with it the sum below 0. */
static uint64_t wave_time(const struct tally *tally, double ns_per_cycle) {
	return clock_round((double)(int64_t)tally->cycles * ns_per_cycle);
}

static void add_to_event(struct model_event *event, struct logged *times, const struct tally *tally,
			 struct reader *reader) {
	struct logged span = {read_time(reader, tally->first),
			      read_time(reader, MAX(tally->first, tally->last)), times->pipe};

	if (event->waves == 0)
		*times = span;
	cover(times, &span);
	event->waves += tally->waves;
	event->unfinished |= tally->unfinished;
	if (tally->last > tally->first)
		event->wave_ns += wave_time(tally, (double)(span.end - span.start) /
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
	struct logged *times = event_builder_list(build->events, LIST_EVENTS)->items;

	add_unmatched(model, pass, &pass->waves->tallies[TALLY_UNMATCHED]);
	model->unlisted_waves += pass->waves->tallies[TALLY_UNLISTED].waves;
	for (size_t i = 0; i < engine->n_launches; i++) {
		const struct tally *tally = &pass->waves->tallies[TALLY_LAUNCHES + i];
		uint32_t event = engine->event_of_launch[i];

		if (event != MODEL_NONE)
			model->events[event].lossy |= tally->lossy;
		if (event != MODEL_NONE && tally->waves > 0)
			add_to_event(&model->events[event], &times[event], tally, &reader);
		else if (event_builder_overflowed(build->events))
			model->unlisted_waves += tally->waves;
		else
			add_unmatched(model, pass, tally);
	}
}

static struct logged *convert(struct build *build, enum event_list which) {
	struct logged_list *list = event_builder_list(build->events, which);
	struct reader reader = reader_for(build, build->primary);

	FOREACH_ARRAY (item, list->items, list->count) {
		item->start = read_time(&reader, item->start);
		item->end = which == LIST_EVENTS ? item->start : read_time(&reader, item->end);
	}
	return list->items;
}

static void cover_at(struct logged *list, uint32_t index, const struct logged *inner) {
	if (index != MODEL_NONE)
		cover(&list[index], inner);
}

/* `totals` has the length of the stalls before each one. */
static uint64_t stalled_before(const struct model *model, const uint64_t *totals, uint64_t ns) {
	size_t index = spans_find(model->stalls, model->n_stalls, ns);

	return totals[index] +
	       (index < model->n_stalls ? ns - MIN(ns, model->stalls[index].start_ns) : 0);
}

static void add_stalls_and_losses(const struct model *model, struct model_event *event,
				  const uint64_t *totals) {
	uint64_t end = event->start_ns + event->duration_ns;

	if (model->n_stalls > 0)
		event->stalled_ns = stalled_before(model, totals, end) -
				    stalled_before(model, totals, event->start_ns);
	if (model->n_lost > 0) {
		size_t lost = spans_find(model->lost, model->n_lost,
					 event->start_ns - (event->start_ns > 0));

		event->lossy |= lost < model->n_lost &&
				model->lost[lost].start_ns < end + (event->duration_ns == 0);
	}
}

#define SET_TIME(item, time)                                                                       \
	((item).start_ns = (time).start,                                                           \
	 (item).duration_ns = MAX((time).end, (time).start) - (time).start)
#define SET_TIMES(items, count, times)                                                             \
	for (size_t i_ = 0; i_ < (count); i_++)                                                    \
		SET_TIME((items)[i_], (times)[i_]);

int build_times(struct build *build) {
	static const char *const names[] = {"draw", "dispatch", "command"};
	struct model *model = build->model;

	if (!build->primary)
		return 0;

	_cleanup_free_ uint64_t *totals = array_new(model->n_stalls + 1, sizeof(*totals));

	if (!totals)
		return -ENOMEM;
	for (size_t i = 0; i < model->n_stalls; i++)
		totals[i + 1] = totals[i] + model->stalls[i].duration_ns;

	struct logged *events = convert(build, LIST_EVENTS), *labels = convert(build, LIST_LABELS);
	struct logged *command_buffers = convert(build, LIST_COMMAND_BUFFERS);
	struct logged *barriers = convert(build, LIST_BARRIERS);

	for (size_t i = 0; i < model->n_engines; i++)
		if (build->passes[i].format)
			add_engine(build, &build->passes[i], &model->engines[i]);
	for (size_t i = 0; i < model->n_events; i++) {
		struct model_event *event = &model->events[i];

		event->name = event->name ?: names[event->kind];
		cover_at(command_buffers, event->command_buffer, &events[i]);
		cover_at(labels, event->label, &events[i]);
		SET_TIME(*event, events[i]);
		add_stalls_and_losses(model, event, totals);
	}
	for (size_t i = 0; i < model->n_barriers; i++) {
		cover_at(command_buffers, model->barriers[i].command_buffer, &barriers[i]);
		cover_at(labels, model->barriers[i].label, &barriers[i]);
	}
	for (size_t i = model->n_labels; i-- > 0;)
		cover_at(labels, model->labels[i].parent, &labels[i]);

	SET_TIMES(model->command_buffers, model->n_command_buffers, command_buffers)
	SET_TIMES(model->labels, model->n_labels, labels)
	SET_TIMES(model->barriers, model->n_barriers, barriers)
	return 0;
}
