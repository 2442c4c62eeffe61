/* SPDX-License-Identifier: MIT */
#include "trace/query/summary.h"
#include "common/util/parallel.h"
#include "trace/query/cost.h"

static void count_events(struct summary *summary) {
	const struct selection *selection = summary->selection;
	const struct model *model = summary->model;

	for (uint32_t i = 0; i < model->n_events; i++) {
		const struct model_event *event = &model->events[i];
		bool counts = !event->disturbed || selection->filter.keep_disturbed;

		if (counts)
			summary->window_cost_ns += summary->costs[i];
		/* A disturbed event is in no group, but its waves ran. */
		if (!selection_lists_event(selection, i))
			continue;
		summary->waves += occupancy_of_event(&summary->occupancy, i).waves;
		if (!counts)
			continue;
		summary->draws += event->kind == MODEL_EVENT_DRAW;
		summary->dispatches += event->kind == MODEL_EVENT_DISPATCH;
		summary->others += event->kind == MODEL_EVENT_OTHER;
		summary->inferred += event->inferred;
		summary->n_cut += filter_cuts(&selection->asked, SPAN_OF(event));
		summary->n_lossy += event->lossy;
	}
	if (selection_has_event(selection, MODEL_NONE)) {
		summary->waves += summary->occupancy.other_waves;
		summary->unmatched_waves =
			MIN(summary->occupancy.other_waves, model->unmatched_waves);
	}
	FOREACH_ARRAY (barrier, model->barriers, model->n_barriers)
		summary->n_barriers += selection_has_barrier(selection, barrier);
}

static uint64_t wave_time_between(const struct model *model, struct model_span within,
				  uint64_t from, uint64_t to) {
	struct model_span span = span_cut(within, from, to);

	return span.duration_ns - spans_overlap(model->idle, model->n_idle, span);
}

static int measure_eventless(struct summary *summary) {
	const struct model *model = summary->model;
	const struct filter *asked = &summary->selection->asked;
	struct filter any_event = {.from = asked->from, .to = asked->to, .keep_disturbed = true};
	_cleanup_(selection_done) struct selection wider = {0};
	const struct selection *all = summary->selection;
	struct model_span span = summary->activity.span;
	uint64_t covered_until = 0;

	if (model->unmatched_waves == 0 && model->unlisted_waves == 0)
		return 0;
	if (all->n_events < model->n_events) {
		if (selection_init(&wider, model, &any_event, NULL) < 0)
			return -ENOMEM;
		all = &wider;
	}
	FOREACH_ARRAY (index, all->events_by_start, all->n_events) {
		struct model_span event = SPAN_OF(&model->events[*index]);

		summary->eventless_ns +=
			wave_time_between(model, span, covered_until, event.start_ns);
		covered_until = MAX(covered_until, span_end(event));
	}
	summary->eventless_ns += wave_time_between(model, span, covered_until, UINT64_MAX);
	return 0;
}

struct parts {
	struct summary *summary;
	uint32_t pid;
	/* Only the jobs can fail for another reason than memory. */
	int jobs_result;
	struct error *error;
};

enum {
	PART_FRAMES,
	PART_JOBS,
	PART_LABELS,
	PART_SHADERS,
	PART_TOTALS,
	PARTS,
};

/* None of the parts needs another. */
static int add_part(void *userdata, size_t part) {
	struct parts *parts = userdata;
	struct summary *summary = parts->summary;
	const struct selection *selection = summary->selection;
	struct group_sources sources = {summary->costs, &summary->occupancy, &summary->activity};

	switch (part) {
	case PART_LABELS:
		return summary->model->n_labels > 0 ? grouping_init(&summary->labels, selection,
								    sources, GROUP_BY_LABEL_TREE)
						    : 0;
	case PART_SHADERS:
		return grouping_init(&summary->shaders, selection, sources, GROUP_BY_SHADER);
	case PART_FRAMES:
		return frame_summary_init(&summary->frames, selection, summary->costs);
	case PART_TOTALS:
		count_events(summary);
		return measure_eventless(summary);
	default:
		parts->jobs_result =
			job_summary_init(&summary->jobs, selection, parts->pid, parts->error);
		return 0;
	}
}

static int add_costs_or_activity(void *userdata, size_t which) {
	struct summary *summary = userdata;

	if (which == 0)
		return (summary->costs = event_costs(summary->selection)) ? 0 : -ENOMEM;
	return occupancy_init(&summary->occupancy, summary->selection)
		       ?: activity_init(&summary->activity, &summary->occupancy);
}

int summary_init(struct summary *summary, const struct selection *selection, uint32_t pid,
		 struct error *error) {
	const struct model *model = selection->model;
	unsigned threads =
		parallel_threads_for(model->n_events + (model->jobs ? model->jobs->n_jobs : 0));
	struct parts parts = {summary, pid, .error = error};

	*summary = (struct summary){.model = model, .selection = selection};
	for (enum key_counter key = 0; key < KEY_COUNTERS; key++)
		summary->counters[key] = key_counter_find(model, key);
	summary->absent_counters = absent_counters(model, &summary->n_absent_counters);
	if (!summary->absent_counters ||
	    parallel_for(2, threads, add_costs_or_activity, summary) < 0 ||
	    parallel_for(PARTS, threads, add_part, &parts) < 0)
		return error_oom(error);
	return parts.jobs_result;
}

void summary_done(struct summary *summary) {
	job_summary_done(&summary->jobs);
	frame_summary_done(&summary->frames);
	grouping_done(&summary->shaders);
	grouping_done(&summary->labels);
	activity_done(&summary->activity);
	occupancy_done(&summary->occupancy);
	free(summary->absent_counters);
	free(summary->costs);
}

int summary_group_passes(const struct summary *summary, struct grouping *ret) {
	struct group_sources sources = {summary->costs, &summary->occupancy, &summary->activity};

	return grouping_init(ret, summary->selection, sources, GROUP_BY_PASS);
}

double summary_event_occupancy(const struct summary *summary, uint32_t index) {
	const struct model_event *event = &summary->model->events[index];

	if (event->lossy)
		return NAN;
	return ratio((double)occupancy_of_event(&summary->occupancy, index).wave_ns,
		     (double)filter_cut(&summary->selection->filter, SPAN_OF(event)).duration_ns);
}

uint64_t *summary_earlier_stages(const struct summary *summary) {
	const struct selection *selection = summary->selection;
	uint64_t *draws = calloc(summary->model->n_shaders + 1, sizeof(*draws));

	for (size_t i = 0; draws && i < selection->n_events; i++) {
		const struct model_event *event = &summary->model->events[selection->events[i]];

		FOREACH_ARRAY (shader, event->shaders, RGP_STAGE_COUNT)
			if (*shader != MODEL_NONE && *shader != event->shader)
				draws[*shader]++;
	}
	return draws;
}

bool summary_counters_are_partial(const struct summary *summary, struct model_span *ret) {
	const struct model *model = summary->model;
	struct model_span span = summary->activity.span;

	if (model->n_engines == 0 && capture_window(model, &span))
		span = filter_cut(&summary->selection->filter, span);
	if (model->n_counters == 0 || !model->clock.aligned || span.duration_ns == 0)
		return false;
	*ret = selection_sampled(summary->selection, model->counters);
	return !counter_covers(model->counters, span);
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
			double cost = group_rank(&labels->groups[i]);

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
			qsort_r(best, count, sizeof(*best), compare_by_cost, summary->costs);
			count = top;
			floor = summary->costs[best[top - 1]];
		}
	}
	return best;
}
