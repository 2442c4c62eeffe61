/* SPDX-License-Identifier: MIT */
#include "trace/query/summary.h"

static void count_events(struct summary *summary) {
	const struct selection *selection = summary->selection;
	const struct model *model = summary->model;

	for (size_t i = 0; i < model->n_events; i++)
		if (filter_has_time(&selection->filter, model->events[i].start_ns) &&
		    (!model->events[i].disturbed || selection->filter.keep_disturbed))
			summary->window_cost_ns += summary->costs[i];

	for (size_t i = 0; i < selection->n_events; i++) {
		const struct model_event *event = &model->events[selection->events[i]];

		summary->draws += event->kind == MODEL_EVENT_DRAW;
		summary->dispatches += event->kind == MODEL_EVENT_DISPATCH;
		summary->others += event->kind == MODEL_EVENT_OTHER;
		summary->inferred += event->inferred;
		summary->waves += event->waves;
	}
	if (!filter_narrows(&selection->filter))
		summary->waves = model->verdict.waves;
}

int summary_init(struct summary *summary, const struct selection *selection, uint32_t pid,
		 struct error *error) {
	const struct model *model = selection->model;

	*summary = (struct summary){
		.model = model,
		.selection = selection,
		.costs = event_costs(model),
	};
	if (!summary->costs || activity_init(&summary->activity, selection) < 0 ||
	    grouping_init(&summary->shaders, selection, summary->costs, GROUP_BY_SHADER) < 0)
		return error_oom(error);
	if (model->n_labels > 0 &&
	    grouping_init(&summary->labels, selection, summary->costs, GROUP_BY_LABEL_TREE) < 0)
		return error_oom(error);
	for (enum key_counter key = 0; key < KEY_COUNTERS; key++)
		summary->counters[key] = key_counter_find(model, key);
	count_events(summary);
	for (size_t i = 0; i < model->n_barriers; i++)
		summary->n_barriers += selection_has_barrier(selection, &model->barriers[i]);
	return job_summary_init(&summary->jobs, selection, pid, error);
}

void summary_done(struct summary *summary) {
	job_summary_done(&summary->jobs);
	grouping_done(&summary->shaders);
	grouping_done(&summary->labels);
	free(summary->costs);
	activity_done(&summary->activity);
}

double summary_share(const struct summary *summary, double cost_ns) {
	return ratio(cost_ns, summary->window_cost_ns);
}

double summary_label_floor(const struct summary *summary, size_t top) {
	const struct grouping *labels = &summary->labels;
	double floor = INFINITY;

	if (top >= labels->n_groups)
		return 0;
	for (size_t taken = 0; taken < top;) {
		double next = -1;
		size_t ties = 0;

		for (size_t i = 0; i < labels->n_groups; i++) {
			double cost = labels->groups[i].cost_ns;

			if (cost < floor && cost >= next) {
				ties = cost > next ? 1 : ties + 1;
				next = cost;
			}
		}
		if (ties == 0 || (taken > 0 && taken + ties > top))
			break;
		floor = next;
		taken += ties;
	}
	return floor;
}

static int compare_costs(const void *left, const void *right, void *costs) {
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return CMP(((const double *)costs)[b], ((const double *)costs)[a]) ?: CMP(a, b);
}

/* Whenever twice as many as are wanted have gathered, the cheaper half goes, so a few rows out of a
 * million cost one pass. */
uint32_t *summary_costliest_events(const struct summary *summary, size_t top) {
	const struct selection *selection = summary->selection;
	uint32_t *best = calloc(2 * top + 1, sizeof(*best));
	double floor = -1;
	size_t count = 0;

	for (size_t i = 0; best && i < selection->n_events; i++) {
		if (summary->costs[selection->events[i]] > floor)
			best[count++] = selection->events[i];
		if (count == 2 * top || i + 1 == selection->n_events) {
			qsort_r(best, count, sizeof(*best), compare_costs, summary->costs);
			count = top;
			floor = summary->costs[best[top - 1]];
		}
	}
	return best;
}
