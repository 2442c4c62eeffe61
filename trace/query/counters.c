/* SPDX-License-Identifier: MIT */
#include "trace/query/counters.h"
#include "common/util/text.h"

static const char *const key_counter_names[KEY_COUNTERS] = {
	[KEY_INSTRUCTION_HITS] = "instruction_hit_rate",
	[KEY_SCALAR_HITS] = "scalar_hit_rate",
	[KEY_L0_HITS] = "l0_hit_rate",
	[KEY_L1_HITS] = "l1_hit_rate",
	[KEY_L2_HITS] = "l2_hit_rate",
	[KEY_READ] = "fetch_bytes",
	[KEY_WRITTEN] = "write_bytes",
	[KEY_MEMORY_BUSY] = "memory_busy",
	[KEY_MEMORY_STALLED] = "memory_stalled",
	[KEY_LDS_CONFLICTS] = "lds_conflict_rate",
};

const struct model_counter *key_counter_find(const struct model *model, enum key_counter key) {
	FOREACH_ARRAY (counter, model->counters, model->n_counters)
		if (streq(counter->name, key_counter_names[key]))
			return counter;
	return NULL;
}

double events_counter(const struct selection *selection, const uint32_t *events, size_t n_events,
		      const struct model_counter *counter) {
	const struct model *model = selection->model;
	struct model_counter_sum sum = {0};

	if (!counter || !model->clock.aligned)
		return NAN;
	for (size_t i = 0; i < n_events;) {
		uint64_t start = model->events[events[i]].start_ns, end = start;

		/* Neighbours that overlap are one span, so that no byte counts twice. */
		for (; i < n_events; i++) {
			const struct model_event *event = &model->events[events[i]];

			if (event->start_ns > end || event->start_ns + event->duration_ns < start)
				break;
			start = MIN(start, event->start_ns);
			end = MAX(end, event->start_ns + event->duration_ns);
		}
		model_counter_add(counter, start, end - start, &sum);
	}
	return model_counter_value(counter, &sum);
}

double selection_counter(const struct selection *selection, const struct model_counter *counter) {
	const struct filter *filter = &selection->filter;
	struct model_counter_sum sum = {0};

	if (!counter)
		return NAN;
	if (!filter_narrows(filter))
		return model_counter_total(counter);
	if (filter_picks_events(filter))
		return events_counter(selection, selection->events, selection->n_events, counter);

	uint64_t end = MIN(filter_end(filter), selection->model->duration_ns);
	model_counter_add(counter, filter->from, end - filter->from, &sum);
	return model_counter_value(counter, &sum);
}

double selection_counter_rate(const struct selection *selection,
			      const struct model_counter *counter) {
	const struct filter *filter = &selection->filter;

	if (!counter || filter_picks_events(filter) || counter->n_samples < 2 ||
	    selection->model->clock.basis == MODEL_CLOCK_CYCLES)
		return NAN;

	double first = 2 * (double)counter->times_ns[0] - (double)counter->times_ns[1];
	double last = (double)MIN(counter->times_ns[counter->n_samples - 1], filter_end(filter));
	return ratio(selection_counter(selection, counter),
		     (last - fmax(first, (double)filter->from)) / NSEC_PER_SEC);
}
