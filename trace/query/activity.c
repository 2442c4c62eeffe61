/* SPDX-License-Identifier: MIT */
#include "trace/query/activity.h"
#include "common/util/array.h"
#include "trace/query/group.h"
#include "trace/query/occupancy.h"

static uint64_t disturbed_within(const struct activity *activity, struct model_span span) {
	const struct model *model = activity->selection->model;
	uint64_t total = 0;

	if (activity->selection->filter.keep_disturbed)
		return 0;
	for (size_t i = 0; i < model->n_disturbed; i++)
		total += span_overlap(model->disturbed[i], span.start_ns, span_end(span));
	return total;
}

/* The gaps are still in the order of time. */
static void add_barrier(struct activity *activity, uint32_t index) {
	const struct model_barrier *barrier = &activity->selection->model->barriers[index];
	uint64_t end = barrier->start_ns + barrier->duration_ns;
	size_t first = 0;

	for (size_t last = activity->n_gaps; first < last;) {
		size_t middle = first + (last - first) / 2;

		if (activity->gaps[middle].start_ns + activity->gaps[middle].duration_ns <=
		    barrier->start_ns)
			first = middle + 1;
		else
			last = middle;
	}

	for (size_t i = first; i < activity->n_gaps && activity->gaps[i].start_ns < end; i++) {
		struct idle_gap *gap = &activity->gaps[i];
		uint64_t shared = span_overlap((struct model_span){gap->start_ns, gap->duration_ns},
					       MAX(barrier->start_ns, gap->barrier_end_ns), end);

		if (shared == 0)
			continue;
		gap->barrier_ns =
			MIN(gap->barrier_ns + shared, gap->duration_ns - gap->disturbed_ns);
		gap->barrier = index;
		gap->barrier_end_ns = end;
	}
}

/* Fills `gaps`, `idle_ns` and `barrier_idle_ns` from spans that are in the order of time. */
static int measure_gaps(struct activity *activity, const struct model_span *spans, size_t count) {
	const struct model *model = activity->selection->model;

	activity->gaps = calloc(count + 1, sizeof(*activity->gaps));
	if (!activity->gaps)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		struct model_span span = filter_cut(&activity->selection->filter, spans[i]);
		uint64_t disturbed_ns = disturbed_within(activity, span);

		activity->idle_ns += span.duration_ns - disturbed_ns;
		if (span.duration_ns > disturbed_ns)
			activity->gaps[activity->n_gaps++] = (struct idle_gap){
				.start_ns = span.start_ns,
				.duration_ns = span.duration_ns,
				.disturbed_ns = disturbed_ns,
				.barrier = MODEL_NONE,
			};
	}

	for (uint32_t i = 0; i < model->n_barriers; i++)
		if (model->barriers[i].ended)
			add_barrier(activity, i);
	for (size_t i = 0; i < activity->n_gaps; i++)
		activity->barrier_idle_ns += activity->gaps[i].barrier_ns;
	return 0;
}

/* The model has only a total for the gaps that it does not list. Where every wave is an event's,
 * the gaps between events are idle too, and tell which of it lies in a window or in barriers. */
static int add_unlisted_gaps(struct activity *activity, uint64_t unlisted_ns) {
	const struct model *model = activity->selection->model;
	struct activity between = {.selection = activity->selection};
	bool whole = activity->span.duration_ns == model->active.duration_ns;
	size_t count;

	if (whole)
		activity->idle_ns += unlisted_ns;
	if ((whole && model->n_barriers == 0) || model->unmatched_waves || model->unlisted_waves)
		return 0;

	_cleanup_free_ struct model_span *spans = event_gaps(model, &count);
	if (!spans || measure_gaps(&between, spans, count) < 0)
		return -ENOMEM;
	free(between.gaps);
	activity->idle_ns = MAX(activity->idle_ns, between.idle_ns);
	activity->barrier_idle_ns = MAX(activity->barrier_idle_ns, between.barrier_idle_ns);
	return 0;
}

static int compare_gaps(const void *left, const void *right) {
	const struct idle_gap *a = left, *b = right;

	return CMP(b->duration_ns - b->disturbed_ns, a->duration_ns - a->disturbed_ns)
		       ?: CMP(a->start_ns, b->start_ns);
}

int activity_init(struct activity *activity, const struct selection *selection) {
	const struct model *model = selection->model;
	uint64_t unlisted_ns = model->idle_ns;

	*activity = (struct activity){selection};
	for (size_t i = 0; i < model->n_idle; i++)
		unlisted_ns -= MIN(unlisted_ns, model->idle[i].duration_ns);
	activity->all_gaps_listed = unlisted_ns == 0;
	activity->span = filter_cut(&activity->selection->filter, model->active);
	activity->disturbed_ns = disturbed_within(activity, activity->span);

	if (measure_gaps(activity, model->idle, model->n_idle) < 0 ||
	    (unlisted_ns > 0 && add_unlisted_gaps(activity, unlisted_ns) < 0))
		return -ENOMEM;
	ARRAY_SORT(activity->gaps, activity->n_gaps, compare_gaps);

	uint64_t counted_ns = activity->span.duration_ns - activity->disturbed_ns;
	activity->idle_ns = MIN(activity->idle_ns, counted_ns);
	activity->busy_ns = counted_ns - activity->idle_ns;
	activity->resident_waves =
		mean_resident_waves(model, activity->span.start_ns, span_end(activity->span));
	return 0;
}

void activity_done(struct activity *activity) {
	free(activity->gaps);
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
