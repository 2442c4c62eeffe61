/* SPDX-License-Identifier: MIT */
#include "trace/query/cost.h"

/* Weights are whole numbers, so that their running sum returns to exactly 0. */
#define WEIGHT_OF_A_WAVE 256

uint64_t event_weight(const struct model_event *event) {
	double waves = (double)event->wave_ns / (double)event->duration_ns;

	return (uint64_t)CLAMP(waves * WEIGHT_OF_A_WAVE, 1, UINT32_MAX);
}

double *event_costs(const struct selection *selection) {
	const struct model *model = selection->model;
	_cleanup_free_ double *costs = array_new(model->n_events, sizeof(*costs));
	_cleanup_free_ struct timed_index *starts = array_new(model->n_events, sizeof(*starts));
	_cleanup_free_ struct timed_index *ends = array_new(model->n_events, sizeof(*ends));
	uint64_t now = 0, running = 0;
	size_t count = 0;
	/* What one unit of weight would have cost since the GPU was last idle. */
	double earned = 0;

	if (!costs || !starts || !ends)
		return NULL;
	for (uint32_t i = 0; i < model->n_events; i++) {
		struct model_span part = filter_cut(&selection->filter, SPAN_OF(&model->events[i]));

		if (part.duration_ns == 0)
			continue;
		starts[count] = (struct timed_index){part.start_ns, i};
		ends[count++] = (struct timed_index){span_end(part), i};
	}
	if (timed_index_sort(&starts, count) < 0 || timed_index_sort(&ends, count) < 0)
		return NULL;

	for (size_t started = 0, ended = 0; ended < count;) {
		bool starting = started < count && starts[started].time < ends[ended].time;
		struct timed_index edge = starting ? starts[started++] : ends[ended++];
		uint64_t weight = event_weight(&model->events[edge.index]);

		earned = running > 0 ? earned + (double)(edge.time - now) / (double)running : 0;
		now = edge.time;
		running = starting ? running + weight : running - weight;
		/* Rounded, so that events of equal cost compare equal. */
		costs[edge.index] =
			starting ? earned
				 : rint((earned - costs[edge.index]) * (double)weight * 64) / 64;
	}
	return TAKE_PTR(costs);
}

int compare_by_cost(const void *left, const void *right, void *costs) {
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return CMP(((const double *)costs)[b], ((const double *)costs)[a]) ?: CMP(a, b);
}
