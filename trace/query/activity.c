/* SPDX-License-Identifier: MIT */
#include "trace/query/activity.h"
#include "common/util/array.h"
#include "common/util/text.h"

/* Of the idle time, and of a gap. */
#define NOTABLE_GAP 0.005
#define NOTABLE_LABEL 0.1

static int compare_starts(const void *left, const void *right) {
	const struct model_span *a = left, *b = right;

	return CMP(a->start_ns, b->start_ns) ?: CMP(a->duration_ns, b->duration_ns);
}

/* Makes a list of spans that may overlap, and gives the idle time in it. */
static uint64_t idle_within(const struct activity *activity, struct span_list *list) {
	uint64_t covered_until = 0, idle_ns = 0;
	size_t count = TAKE(list->count, 0);

	ARRAY_SORT(list->items, count, compare_starts);
	for (size_t i = 0; i < count; i++) {
		struct model_span part = span_new_part(list->items[i], &covered_until);

		if (part.duration_ns > 0)
			list->items[list->count++] = part;
		idle_ns += spans_overlap(activity->idle.items, activity->idle.count, part);
	}
	return idle_ns;
}

static int measure_barriers(struct activity *activity) {
	const struct model *model = activity->selection->model;
	_cleanup_(span_list_done) struct span_list barriers = {
		calloc(model->n_barriers + 1, sizeof(*barriers.items))};

	if (!barriers.items)
		return -ENOMEM;
	FOREACH_ARRAY (barrier, model->barriers, model->n_barriers)
		if (barrier->ended)
			barriers.items[barriers.count++] = (struct model_span){
				barrier->start_ns, barrier->duration_ns, barrier->reason};
	activity->barrier_idle_ns = idle_within(activity, &barriers);

	FOREACH_ARRAY (gap, activity->gaps, activity->n_gaps) {
		gap->barrier_ns = spans_overlap(barriers.items, barriers.count, SPAN_OF(gap));
		for (size_t i = spans_find(barriers.items, barriers.count, gap->start_ns);
		     i < barriers.count && barriers.items[i].start_ns < span_end(SPAN_OF(gap)); i++)
			gap->barrier_reason = barriers.items[i].cause;
	}
	return 0;
}

bool activity_label_is_waveless(const struct activity *activity, uint32_t index) {
	uint32_t parent = activity->selection->model->labels[index].parent;

	return !activity->label_has_waves[index] &&
	       (parent == MODEL_NONE || activity->label_has_waves[parent]);
}

static int measure_labels(struct activity *activity) {
	const struct model *model = activity->selection->model;
	bool *has_waves = activity->label_has_waves = calloc(model->n_labels + 1, sizeof(bool));
	_cleanup_(span_list_done) struct span_list waveless = {
		calloc(model->n_labels + 1, sizeof(*waveless.items))};

	if (!has_waves || !waveless.items)
		return -ENOMEM;
	FOREACH_ARRAY (event, model->events, model->n_labels > 0 ? model->n_events : 0)
		for (uint32_t label = event->label;
		     event->waves > 0 && label != MODEL_NONE && !has_waves[label];
		     label = model->labels[label].parent)
			has_waves[label] = true;
	for (uint32_t i = 0; i < model->n_labels; i++)
		if (activity_label_is_waveless(activity, i))
			waveless.items[waveless.count++] = SPAN_OF(&model->labels[i]);
	activity->waveless_idle_ns = idle_within(activity, &waveless);
	return 0;
}

static int compare_gaps(const void *left, const void *right) {
	const struct idle_gap *a = left, *b = right;

	return CMP(b->duration_ns, a->duration_ns) ?: CMP(a->start_ns, b->start_ns);
}

/* Gives the length that a gap must exceed from now on. */
static uint64_t keep_longest(struct activity *activity) {
	ARRAY_SORT(activity->gaps, activity->n_gaps, compare_gaps);
	if (activity->n_gaps <= MAX_LISTED_GAPS)
		return 0;
	activity->n_gaps = MAX_LISTED_GAPS;
	return activity->gaps[MAX_LISTED_GAPS - 1].duration_ns;
}

static int list_gaps(struct activity *activity) {
	size_t room = MIN(activity->idle.count + 1, 2 * MAX_LISTED_GAPS);
	uint64_t shortest = 0;

	activity->gaps = calloc(room, sizeof(*activity->gaps));
	if (!activity->gaps)
		return -ENOMEM;
	FOREACH_ARRAY (span, activity->idle.items, activity->idle.count) {
		if (span->duration_ns > shortest)
			activity->gaps[activity->n_gaps++] =
				(struct idle_gap){span->start_ns, span->duration_ns};
		if (activity->n_gaps == room)
			shortest = keep_longest(activity);
	}
	keep_longest(activity);
	FOREACH_ARRAY (gap, activity->gaps, activity->n_gaps)
		activity->n_notable_gaps +=
			(double)gap->duration_ns >= NOTABLE_GAP * (double)activity->idle_ns;
	return 0;
}

/* Takes what was disturbed, and then what was lost, out of the span and out of the idle time. */
static int divide_time(struct activity *activity, const struct occupancy *occupancy) {
	const struct model *model = activity->selection->model;
	size_t n_disturbed = activity->selection->filter.keep_disturbed ? 0 : model->n_disturbed;
	_cleanup_(span_list_done) struct span_list counted = {0};
	double wave_ns = 0;

	if (span_list_init(&counted, &activity->span, 1, activity->span) < 0 ||
	    span_list_init(&activity->idle, model->idle, model->n_idle, activity->span) < 0 ||
	    span_list_subtract(&counted, model->disturbed, n_disturbed) < 0 ||
	    span_list_subtract(&activity->idle, model->disturbed, n_disturbed) < 0)
		return -ENOMEM;
	activity->disturbed_ns = activity->span.duration_ns - span_list_total(&counted);

	if (span_list_subtract(&counted, model->lost, model->n_lost) < 0 ||
	    span_list_subtract(&activity->idle, model->lost, model->n_lost) < 0)
		return -ENOMEM;

	uint64_t counted_ns = span_list_total(&counted);
	activity->unknown_ns = activity->span.duration_ns - activity->disturbed_ns - counted_ns;
	activity->idle_ns = span_list_total(&activity->idle);
	activity->busy_ns = counted_ns - activity->idle_ns;
	activity->busy_share = ratio((double)activity->busy_ns, (double)counted_ns);
	FOREACH_ARRAY (span, counted.items, counted.count)
		wave_ns += occupancy_wave_time(occupancy, *span);
	activity->resident_waves = ratio(wave_ns, (double)counted_ns);
	return 0;
}

static struct stall_time measure_stalls(const struct activity *activity, const char *cause) {
	uint64_t duration_ns = 0;

	FOREACH_ARRAY (stall, activity->stalls.items, activity->stalls.count)
		if (streq(stall->cause, cause))
			duration_ns += stall->duration_ns;
	return (struct stall_time){duration_ns,
				   ratio((double)duration_ns, (double)activity->span.duration_ns)};
}

int activity_init(struct activity *activity, const struct occupancy *occupancy) {
	const struct selection *selection = occupancy->selection;
	const struct model *model = selection->model;
	struct model_span window = selection_window(selection);

	*activity = (struct activity){selection, filter_cut(&selection->filter, model->active)};
	if (span_list_init(&activity->lost, model->lost, model->n_lost, window) < 0 ||
	    span_list_init(&activity->stalls, model->stalls, model->n_stalls, activity->span) < 0 ||
	    divide_time(activity, occupancy) < 0 || list_gaps(activity) < 0 ||
	    measure_barriers(activity) < 0)
		return -ENOMEM;
	FOREACH_ARRAY (span, activity->lost.items, activity->lost.count)
		span->cause = "lost packets";
	activity->trace_stall = measure_stalls(activity, "trace");
	activity->power_stall = measure_stalls(activity, "power");
	return measure_labels(activity);
}

void activity_done(struct activity *activity) {
	span_list_done(&activity->idle);
	span_list_done(&activity->lost);
	span_list_done(&activity->stalls);
	free(activity->gaps);
	free(activity->label_has_waves);
}

struct shader_title gap_labels(const struct activity *activity, const struct idle_gap *gap) {
	const struct model *model = activity->selection->model;
	struct shader_title list = {""};

	for (uint32_t i = 0; i < model->n_labels; i++) {
		struct model_span part =
			span_cut(SPAN_OF(&model->labels[i]), gap->start_ns, span_end(SPAN_OF(gap)));

		if ((double)part.duration_ns >= NOTABLE_LABEL * (double)gap->duration_ns &&
		    activity_label_is_waveless(activity, i))
			title_append(&list, model->labels[i].name);
	}
	return list;
}

void gap_neighbours(const struct model *model, const struct idle_gap *gap, uint32_t ret[2]) {
	uint64_t middle = gap->start_ns + gap->duration_ns / 2, latest = 0, earliest = UINT64_MAX;

	ret[0] = ret[1] = MODEL_NONE;
	for (uint32_t i = 0; i < model->n_events; i++) {
		const struct model_event *event = &model->events[i];
		uint64_t end = event->start_ns + event->duration_ns;

		if (event->waves > 0 && end <= middle && end >= latest) {
			ret[0] = i;
			latest = end;
		}
		if (event->waves > 0 && event->start_ns > middle && event->start_ns < earliest) {
			ret[1] = i;
			earliest = event->start_ns;
		}
	}
}
