/* SPDX-License-Identifier: MIT */
#include "common/util/array.h"
#include "common/util/text.h"
#include "export/arguments.h"
#include "export/page/data.h"

/* Past this, the longest slices are kept and the others are merged. */
#define MAX_SLICES 60000
#define BARS_PER_TRACK 2048

/* Slices that are not listed, and begin close together on one track. */
struct merged_bar {
	uint32_t track;
	int64_t start_ns, end_ns;
	uint64_t count;
};

static uint64_t duration_of(const struct slice *slice) {
	return slice->end_ns - slice->start_ns;
}

/* Frames and passes last longer than their events, but must not crowd those out. */
static uint64_t rank_of(const struct timeline *timeline, const struct slice *slice) {
	size_t alike = slice->kind == SLICE_FRAME  ? timeline->model->n_frames
		       : slice->kind == SLICE_PASS ? timeline->model->n_passes
						   : 0;

	return alike > MAX_SLICES / 4 ? 0 : duration_of(slice);
}

static size_t count_longer(const struct timeline *timeline, uint64_t duration_ns) {
	size_t count = 0;

	for (size_t i = 0; i < timeline->n_slices; i++)
		count += rank_of(timeline, &timeline->slices[i]) > duration_ns;
	return count;
}

/* The least duration that at most MAX_SLICES exceed. */
static uint64_t find_threshold(const struct timeline *timeline) {
	uint64_t low = 0, high = 0;

	while (count_longer(timeline, high) > MAX_SLICES) {
		low = high + 1;
		high = high < UINT64_MAX / 32 ? low * 16 : UINT64_MAX;
	}
	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (count_longer(timeline, middle) > MAX_SLICES)
			low = middle + 1;
		else
			high = middle;
	}
	return high;
}

static bool is_flag(const struct figure *figure) {
	return figure->unit == UNIT_FLAG || figure->unit == UNIT_BOOL;
}

/* What the numbers of an event mean. */
static void emit_event_figures(struct page *page) {
	static const char *const units[UNIT_COUNTERS] = {
		[UNIT_COUNT] = "count",      [UNIT_BYTES] = "bytes", [UNIT_DURATION] = "duration",
		[UNIT_MOMENT] = "moment",    [UNIT_BOOL] = "flag",   [UNIT_FLAG] = "flag",
		[UNIT_SHARE] = "ratio",      [UNIT_RATIO] = "ratio", [UNIT_PERCENT] = "percent",
		[UNIT_MEAN_BYTES] = "bytes", [UNIT_SIZE] = "size",
	};
	struct emitter *json = &page->json;

	emit_list(json, "figures");
	FOREACH_ARRAY (figure, page->event_figures.items, page->event_figures.count) {
		emit_row(json, NULL);
		emit_string(json, "key", figure->key);
		emit_string(json, "unit", units[figure->unit]);
		emit_string(json, "heading", figure->heading);
		emit_end(json);
	}
	emit_end(json);
}

/* The one that stands for the event comes first. */
static void emit_event_shaders(struct page *page, const struct model_event *event) {
	emit_list(&page->json, NULL);
	for (int stage = -1; stage < RGP_STAGE_COUNT; stage++) {
		uint32_t shader = stage < 0 ? event->shader : event->shaders[stage];

		if (shader == MODEL_NONE || (stage >= 0 && shader == event->shader))
			continue;
		page->shaders[shader] = true;
		emit_u64(&page->json, NULL, shader);
	}
	emit_end(&page->json);
}

static void emit_event(struct page *page, uint32_t index, bool *labels) {
	const struct timeline *timeline = page->timeline;
	const struct model_event *event = &timeline->model->events[index];
	struct emitter *json = &page->json;
	struct figure_row row;
	uint64_t flags = 0, n_flags = 0;

	if (event->label != MODEL_NONE)
		labels[event->label] = true;
	emit_u64(json, NULL, index);
	emit_u64(json, NULL, event->kind);
	emit_i64(json, NULL, (int32_t)event->label);
	emit_event_shaders(page, event);

	figure_row_of_event(&row, &timeline->summary, index);
	FOREACH_ARRAY (figure, page->event_figures.items, page->event_figures.count) {
		struct figure_value value = figure->get(&row);

		if (is_flag(figure))
			flags |= (uint64_t)(value.known && value.number) << n_flags++;
		else if (value.usual)
			emit_null(json, NULL);
		else if (value.known && unit_is_real(figure->unit))
			page_emit_number(page, value.real);
		else
			emit_figure_value(json, NULL, figure->unit, value);
	}
	emit_u64(json, NULL, flags);
	FOREACH_ARRAY (series, timeline->event_series, timeline->n_event_series)
		page_emit_number(page, figure_counter(&row, (*series)->counter));
}

static void emit_arguments(struct page *page, const struct slice *slice) {
	struct arguments arguments;

	slice_arguments(page->timeline, slice, &arguments);
	emit_row(&page->json, NULL);
	FOREACH_ARRAY (item, arguments.items, arguments.count)
		if (!streq(item->name, "kind") && !streq(item->name, "pid") &&
		    !streq(item->name, "process") && !streq(item->name, "start_ns") &&
		    !streq(item->name, "duration_ns"))
			emit_string(&page->json, item->name, item->value);
	emit_end(&page->json);
}

static void emit_slice(struct page *page, const struct slice *slice, bool *labels) {
	struct model_process process = slice_process(page->timeline, slice);
	struct emitter *json = &page->json;

	emit_list(json, NULL);
	emit_u64(json, NULL, slice->kind);
	emit_u64(json, NULL, slice->track);
	emit_u64(json, NULL, slice->name);
	emit_i64(json, NULL, slice->true_start_ns);
	emit_u64(json, NULL, slice->true_end_ns - slice->true_start_ns);
	emit_i64(json, NULL, process.name ? (int64_t)process.pid : -1);
	if (slice->kind == SLICE_EVENT)
		emit_event(page, slice->index, labels);
	else if (slice->kind == SLICE_LABEL)
		emit_u64(json, NULL, page->timeline->model->labels[slice->index].depth);
	else
		emit_arguments(page, slice);
	emit_end(json);
}

struct merged_bars {
	struct merged_bar *items;
	size_t count, capacity;
	/* By track: one more than the index of its latest bar. */
	size_t *latest;
};

static void bars_done(struct merged_bars *bars) {
	free(bars->items);
	free(bars->latest);
}

static int merge_slice(const struct timeline *timeline, struct merged_bars *bars,
		       const struct slice *slice) {
	size_t *latest = &bars->latest[slice->track];
	struct merged_bar *bar = *latest > 0 ? &bars->items[*latest - 1] : NULL;

	if (!bar || slice->start_ns - bar->start_ns >
			    (timeline->end_ns - timeline->start_ns) / BARS_PER_TRACK) {
		bar = ARRAY_PUSH(bars->items, bars->count, bars->capacity);
		if (!bar)
			return -ENOMEM;
		*bar = (struct merged_bar){slice->track, slice->start_ns, slice->end_ns};
		*latest = bars->count;
	}
	bar->end_ns = MAX(bar->end_ns, slice->end_ns);
	bar->count++;
	return 0;
}

static void emit_bars(struct emitter *json, const struct merged_bars *bars) {
	emit_list(json, "merged");
	for (size_t i = 0; i < bars->count; i++) {
		const struct merged_bar *bar = &bars->items[i];

		emit_list(json, NULL);
		emit_u64(json, NULL, bar->track);
		emit_i64(json, NULL, bar->start_ns);
		emit_i64(json, NULL, bar->end_ns - bar->start_ns);
		emit_u64(json, NULL, bar->count);
		emit_end(json);
	}
	emit_end(json);
}

static void emit_numbered(struct page *page, size_t number, const char *name) {
	char key[24];

	snprintf(key, sizeof(key), "%zu", number);
	page_emit_name(page, key, name);
}

static void emit_names(struct page *page, const bool *names, const bool *labels) {
	const struct timeline *timeline = page->timeline;

	emit_row(&page->json, "names");
	for (size_t i = 0; i < timeline->n_names; i++)
		if (names[i])
			emit_numbered(page, i, timeline->names[i]);
	emit_end(&page->json);

	emit_row(&page->json, "labels");
	for (size_t i = 0; i < timeline->model->n_labels; i++)
		if (labels[i])
			emit_numbered(page, i, timeline->model->labels[i].name);
	emit_end(&page->json);

	emit_row(&page->json, "processes");
	for (size_t i = 0; i < timeline->model->n_processes; i++)
		emit_numbered(page, timeline->model->processes[i].pid,
			      timeline->model->processes[i].name);
	emit_end(&page->json);
}

int page_emit_slices(struct page *page) {
	const struct timeline *timeline = page->timeline;
	_cleanup_free_ bool *names = calloc(timeline->n_names + 1, sizeof(*names));
	_cleanup_free_ bool *labels = calloc(timeline->model->n_labels + 1, sizeof(*labels));
	_cleanup_(bars_done) struct merged_bars bars = {
		.latest = calloc(timeline->n_tracks, sizeof(*bars.latest))};
	uint64_t threshold_ns = find_threshold(timeline);
	size_t room = MAX_SLICES - count_longer(timeline, threshold_ns);

	if (!names || !labels || !bars.latest)
		return -ENOMEM;
	figure_list_init(&page->event_figures, EVENT_PAGE);
	emit_event_figures(page);
	emit_list(&page->json, "slices");
	for (size_t i = 0; i < timeline->n_slices; i++) {
		const struct slice *slice = &timeline->slices[i];
		uint64_t rank = rank_of(timeline, slice);

		if (rank > threshold_ns || (rank == threshold_ns && room > 0)) {
			room -= rank == threshold_ns;
			names[slice->name] = true;
			emit_slice(page, slice, labels);
		} else if (merge_slice(timeline, &bars, slice) < 0) {
			return -ENOMEM;
		}
	}
	emit_end(&page->json);
	emit_bars(&page->json, &bars);
	emit_names(page, names, labels);
	return 0;
}
