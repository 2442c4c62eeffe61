/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "common/util/array.h"
#include "common/util/text.h"
#include "export/report/summary.h"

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

static uint64_t overlap(uint64_t start, uint64_t end, uint64_t other_start, uint64_t other_end) {
	uint64_t from = MAX(start, other_start), to = MIN(end, other_end);

	return to > from ? to - from : 0;
}

static struct model_span cut_to_window(const struct filter *filter, struct model_span span) {
	return (struct model_span){
		.start_ns = MAX(span.start_ns, filter->from),
		.duration_ns = overlap(span.start_ns, span.start_ns + span.duration_ns,
				       filter->from, filter_end(filter)),
	};
}

static void find_key_counters(struct summary *summary) {
	const struct model *model = summary->model;

	for (size_t i = 0; i < model->n_counters; i++)
		for (unsigned key = 0; key < KEY_COUNTERS; key++)
			if (!summary->counters[key] &&
			    streq(model->counters[i].name, key_counter_names[key]))
				summary->counters[key] = &model->counters[i];
}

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
}

static uint64_t disturbed_within(const struct summary *summary, struct model_span span) {
	const struct model *model = summary->model;
	uint64_t total = 0;

	if (summary->selection->filter.keep_disturbed)
		return 0;
	for (size_t i = 0; i < model->n_disturbed; i++)
		total += overlap(span.start_ns, span.start_ns + span.duration_ns,
				 model->disturbed[i].start_ns,
				 model->disturbed[i].start_ns + model->disturbed[i].duration_ns);
	return total;
}

/* The gaps are still in the order of time. */
static void add_barrier(struct summary *summary, uint32_t index) {
	const struct model_barrier *barrier = &summary->model->barriers[index];
	uint64_t end = barrier->start_ns + barrier->duration_ns;
	size_t first = 0;

	for (size_t last = summary->n_gaps; first < last;) {
		size_t middle = first + (last - first) / 2;

		if (summary->gaps[middle].start_ns + summary->gaps[middle].duration_ns <=
		    barrier->start_ns)
			first = middle + 1;
		else
			last = middle;
	}

	for (size_t i = first; i < summary->n_gaps && summary->gaps[i].start_ns < end; i++) {
		struct idle_gap *gap = &summary->gaps[i];
		uint64_t shared = overlap(MAX(gap->start_ns, gap->barrier_end_ns),
					  gap->start_ns + gap->duration_ns, barrier->start_ns, end);

		if (shared == 0)
			continue;
		gap->barrier_ns =
			MIN(gap->barrier_ns + shared, gap->duration_ns - gap->disturbed_ns);
		gap->barrier = index;
		gap->barrier_end_ns = end;
	}
}

bool summary_has_barrier(const struct summary *summary, const struct model_barrier *barrier) {
	return filter_has_time(&summary->selection->filter, barrier->start_ns) &&
	       selection_has_label(summary->selection, barrier->label);
}

/* Fills `gaps`, `idle_ns` and `barrier_idle_ns` from spans that are in the order of time. */
static int measure_gaps(struct summary *summary, const struct model_span *spans, size_t count) {
	const struct model *model = summary->model;

	summary->gaps = calloc(count + 1, sizeof(*summary->gaps));
	if (!summary->gaps)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		struct model_span span = cut_to_window(&summary->selection->filter, spans[i]);
		uint64_t disturbed_ns = disturbed_within(summary, span);

		summary->idle_ns += span.duration_ns - disturbed_ns;
		if (span.duration_ns > disturbed_ns)
			summary->gaps[summary->n_gaps++] = (struct idle_gap){
				.start_ns = span.start_ns,
				.duration_ns = span.duration_ns,
				.disturbed_ns = disturbed_ns,
				.barrier = MODEL_NONE,
			};
	}

	for (uint32_t i = 0; i < model->n_barriers; i++)
		if (model->barriers[i].ended)
			add_barrier(summary, i);
	for (size_t i = 0; i < summary->n_gaps; i++)
		summary->barrier_idle_ns += summary->gaps[i].barrier_ns;
	return 0;
}

/* The model has only a total for the gaps that it does not list. Where every wave is an event's,
 * the gaps between events are idle too, and tell which of it lies in a window or in barriers. */
static int add_unlisted_gaps(struct summary *summary, uint64_t unlisted_ns) {
	const struct model *model = summary->model;
	struct summary between = {.model = model, .selection = summary->selection};
	bool whole = summary->active.duration_ns == model->active.duration_ns;
	size_t count;

	if (whole)
		summary->idle_ns += unlisted_ns;
	if ((whole && model->n_barriers == 0) || model->unmatched_waves || model->unlisted_waves)
		return 0;

	_cleanup_free_ struct model_span *spans = event_gaps(model, &count);
	if (!spans || measure_gaps(&between, spans, count) < 0)
		return -ENOMEM;
	free(between.gaps);
	summary->idle_ns = MAX(summary->idle_ns, between.idle_ns);
	summary->barrier_idle_ns = MAX(summary->barrier_idle_ns, between.barrier_idle_ns);
	return 0;
}

static int compare_gaps(const void *left, const void *right) {
	const struct idle_gap *a = left, *b = right;

	return CMP(b->duration_ns - b->disturbed_ns, a->duration_ns - a->disturbed_ns)
		       ?: CMP(a->start_ns, b->start_ns);
}

static int measure_idle(struct summary *summary) {
	const struct model *model = summary->model;
	uint64_t unlisted_ns = model->idle_ns;

	for (size_t i = 0; i < model->n_idle; i++)
		unlisted_ns -= MIN(unlisted_ns, model->idle[i].duration_ns);
	summary->all_gaps_listed = unlisted_ns == 0;
	summary->active = cut_to_window(&summary->selection->filter, model->active);
	summary->disturbed_ns = disturbed_within(summary, summary->active);

	if (measure_gaps(summary, model->idle, model->n_idle) < 0 ||
	    (unlisted_ns > 0 && add_unlisted_gaps(summary, unlisted_ns) < 0))
		return -ENOMEM;
	ARRAY_SORT(summary->gaps, summary->n_gaps, compare_gaps);

	uint64_t counted_ns = summary->active.duration_ns - summary->disturbed_ns;
	summary->idle_ns = MIN(summary->idle_ns, counted_ns);
	summary->busy_ns = counted_ns - summary->idle_ns;
	return 0;
}

int summary_init(struct summary *summary, const struct selection *selection,
		 const struct report_options *options, struct error *error) {
	const struct model *model = selection->model;

	*summary = (struct summary){
		.model = model,
		.selection = selection,
		.costs = event_costs(model),
	};
	if (!summary->costs || measure_idle(summary) < 0 ||
	    grouping_init(&summary->shaders, selection, summary->costs, GROUP_BY_SHADER) < 0)
		return error_oom(error);
	if (model->n_labels > 0 &&
	    grouping_init(&summary->labels, selection, summary->costs, GROUP_BY_LABEL_TREE) < 0)
		return error_oom(error);
	find_key_counters(summary);
	count_events(summary);
	for (size_t i = 0; i < model->n_barriers; i++)
		summary->n_barriers += summary_has_barrier(summary, &model->barriers[i]);
	return job_summary_init(&summary->jobs, selection, options->pid, error);
}

void summary_done(struct summary *summary) {
	job_summary_done(&summary->jobs);
	grouping_done(&summary->shaders);
	grouping_done(&summary->labels);
	free(summary->costs);
	free(summary->gaps);
}

const char *event_kind_name(const struct model_event *event) {
	static const char *const names[] = {
		[MODEL_EVENT_DRAW] = "draw",
		[MODEL_EVENT_DISPATCH] = "dispatch",
		[MODEL_EVENT_OTHER] = "other",
	};

	return names[event->kind];
}

const struct model_shader *shader_or_none(const struct model *model, uint32_t index) {
	static const struct model_shader none = {
		.resources = {RGP_UNKNOWN, RGP_UNKNOWN, RGP_UNKNOWN, RGP_UNKNOWN, RGP_UNKNOWN},
	};

	return index != MODEL_NONE ? &model->shaders[index] : &none;
}

double summary_share(const struct summary *summary, double cost_ns) {
	return summary->window_cost_ns > 0 ? cost_ns / summary->window_cost_ns : NAN;
}

double occupancy_share(const struct model *model, double waves) {
	return model->gpu.wave_slots > 0 ? waves / model->gpu.wave_slots : NAN;
}

double occupancy_limit(const struct model_shader *shader) {
	return shader->max_waves_per_simd > 0 && shader->limiter != MODEL_LIMITER_UNKNOWN
		       ? (double)shader->waves_per_simd / shader->max_waves_per_simd
		       : NAN;
}

double mean_resident_waves(const struct model *model, uint64_t start_ns, uint64_t end_ns) {
	const struct model_occupancy *bins = &model->occupancy;
	double wave_ns = 0;

	if (end_ns <= start_ns || bins->n_bins == 0)
		return NAN;
	for (size_t i = 0; i < bins->n_bins; i++) {
		/* The outermost bins reach beyond the waves that they hold. */
		uint64_t bin_start = bins->start_ns + i * bins->bin_ns;
		uint64_t from = MAX(bin_start, model->active.start_ns);
		uint64_t to = MIN(bin_start + bins->bin_ns,
				  model->active.start_ns + model->active.duration_ns);
		uint64_t shared = overlap(from, to, start_ns, end_ns);

		for (unsigned stage = 0; shared > 0 && stage < STAGE_SLOTS; stage++)
			if (bins->waves[stage])
				wave_ns += bins->waves[stage][i] * (double)bins->bin_ns *
					   (double)shared / (double)(to - from);
	}
	return wave_ns / (double)(end_ns - start_ns);
}

double events_counter(const struct model *model, const uint32_t *events, size_t n_events,
		      const struct model_counter *counter) {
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

double summary_counter(const struct summary *summary, const struct model_counter *counter) {
	const struct selection *selection = summary->selection;
	const struct filter *filter = &selection->filter;
	struct model_counter_sum sum = {0};

	if (!counter)
		return NAN;
	if (!filter_narrows(filter))
		return model_counter_total(counter);
	if (filter->shader || filter->label)
		return events_counter(summary->model, selection->events, selection->n_events,
				      counter);

	uint64_t end = MIN(filter_end(filter), summary->model->duration_ns);
	model_counter_add(counter, filter->from, end - filter->from, &sum);
	return model_counter_value(counter, &sum);
}
