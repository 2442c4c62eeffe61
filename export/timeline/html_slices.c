/* SPDX-License-Identifier: MIT */
#include "common/util/array.h"
#include "common/util/text.h"
#include "export/timeline/html.h"

/* Past this, the longest slices are kept and the others are merged into crowds. */
#define MAX_SLICES 60000
#define CROWDS_PER_TRACK 2048

/* Slices that are not listed, and begin close together on one track. */
struct crowd {
	uint32_t track;
	int64_t start_ns, end_ns;
	uint64_t count;
};

static uint64_t duration_of(const struct slice *slice) {
	return slice->end_ns - slice->start_ns;
}

static size_t count_longer(const struct scene *scene, uint64_t duration_ns) {
	size_t count = 0;

	for (size_t i = 0; i < scene->n_slices; i++)
		count += duration_of(&scene->slices[i]) > duration_ns;
	return count;
}

/* The least duration that at most MAX_SLICES exceed. */
static uint64_t find_threshold(const struct scene *scene) {
	uint64_t low = 0, high = 0;

	while (count_longer(scene, high) > MAX_SLICES) {
		low = high + 1;
		high = high < UINT64_MAX / 32 ? low * 16 : UINT64_MAX;
	}
	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (count_longer(scene, middle) > MAX_SLICES)
			low = middle + 1;
		else
			high = middle;
	}
	return high;
}

static void emit_sizes(struct emitter *json, bool known, uint32_t x, uint32_t y, uint32_t z) {
	if (known)
		emit_triple(json, NULL, true, x, y, z);
	else
		emit_u64(json, NULL, 0);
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
	const struct scene *scene = page->scene;
	const struct model_event *event = &scene->model->events[index];
	struct emitter *json = &page->json;

	if (event->label != MODEL_NONE)
		labels[event->label] = true;
	emit_u64(json, NULL, index);
	emit_u64(json, NULL, event->kind);
	emit_i64(json, NULL, (int32_t)event->label);
	emit_event_shaders(page, event);
	emit_u64(json, NULL, event->waves);
	page_emit_number(page, model_event_occupancy(event));
	page_emit_number(page, page->costs[index]);
	emit_u64(json, NULL,
		 event->indirect | event->inferred << 1 | event->disturbed << 2 |
			 event->unfinished << 3);
	emit_sizes(json, event->has_num_groups, event->num_groups[0], event->num_groups[1],
		   event->num_groups[2]);
	emit_sizes(json, event->has_local_size, event->local_size[0], event->local_size[1],
		   event->local_size[2]);
	for (size_t i = 0; i < scene->n_event_series; i++)
		page_emit_number(page, model_event_counter(scene->model, event,
							   scene->event_series[i]->counter));
}

static void emit_arguments(struct page *page, const struct slice *slice) {
	struct arguments arguments;

	slice_arguments(page->scene, slice, &arguments);
	emit_row(&page->json, NULL);
	FOREACH_ARRAY (item, arguments.items, arguments.count)
		if (!streq(item->name, "kind") && !streq(item->name, "pid") &&
		    !streq(item->name, "process"))
			emit_string(&page->json, item->name, item->value);
	emit_end(&page->json);
}

static void emit_slice(struct page *page, const struct slice *slice, bool *labels) {
	struct model_process process = slice_process(page->scene, slice);
	struct emitter *json = &page->json;

	emit_list(json, NULL);
	emit_u64(json, NULL, slice->kind);
	emit_u64(json, NULL, slice->track);
	emit_u64(json, NULL, slice->name);
	emit_i64(json, NULL, slice->start_ns);
	emit_u64(json, NULL, duration_of(slice));
	emit_i64(json, NULL, process.name ? (int64_t)process.pid : -1);
	if (slice->kind == SLICE_EVENT)
		emit_event(page, slice->index, labels);
	else if (slice->kind == SLICE_LABEL)
		emit_u64(json, NULL, page->scene->model->labels[slice->index].depth);
	else
		emit_arguments(page, slice);
	emit_end(json);
}

struct crowds {
	struct crowd *items;
	size_t count;
	/* By track: one more than the index of its latest crowd. */
	size_t *latest;
};

static void crowds_done(struct crowds *crowds) {
	free(crowds->items);
	free(crowds->latest);
}

static int join_crowd(const struct scene *scene, struct crowds *crowds, const struct slice *slice) {
	size_t *latest = &crowds->latest[slice->track];
	struct crowd *crowd = *latest > 0 ? &crowds->items[*latest - 1] : NULL;

	if (!crowd || slice->start_ns - crowd->start_ns >
			      (scene->end_ns - scene->start_ns) / CROWDS_PER_TRACK) {
		crowd = ARRAY_APPEND(crowds->items, crowds->count);
		if (!crowd)
			return -ENOMEM;
		*crowd = (struct crowd){slice->track, slice->start_ns, slice->end_ns};
		*latest = crowds->count;
	}
	crowd->end_ns = MAX(crowd->end_ns, slice->end_ns);
	crowd->count++;
	return 0;
}

static void emit_crowds(struct emitter *json, const struct crowds *crowds) {
	emit_list(json, "crowds");
	for (size_t i = 0; i < crowds->count; i++) {
		const struct crowd *crowd = &crowds->items[i];

		emit_list(json, NULL);
		emit_u64(json, NULL, crowd->track);
		emit_i64(json, NULL, crowd->start_ns);
		emit_i64(json, NULL, crowd->end_ns - crowd->start_ns);
		emit_u64(json, NULL, crowd->count);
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
	const struct scene *scene = page->scene;

	emit_row(&page->json, "names");
	for (size_t i = 0; i < scene->n_names; i++)
		if (names[i])
			emit_numbered(page, i, scene->names[i]);
	emit_end(&page->json);

	emit_row(&page->json, "labels");
	for (size_t i = 0; i < scene->model->n_labels; i++)
		if (labels[i])
			emit_numbered(page, i, scene->model->labels[i].name);
	emit_end(&page->json);

	emit_row(&page->json, "processes");
	for (size_t i = 0; i < scene->model->n_processes; i++)
		emit_numbered(page, scene->model->processes[i].pid,
			      scene->model->processes[i].name);
	emit_end(&page->json);
}

int page_emit_slices(struct page *page) {
	const struct scene *scene = page->scene;
	_cleanup_free_ bool *names = calloc(scene->n_names + 1, sizeof(*names));
	_cleanup_free_ bool *labels = calloc(scene->model->n_labels + 1, sizeof(*labels));
	_cleanup_(crowds_done) struct crowds crowds = {
		.latest = calloc(scene->n_tracks, sizeof(*crowds.latest))};
	uint64_t threshold_ns = find_threshold(scene);
	size_t room = MAX_SLICES - count_longer(scene, threshold_ns);

	if (!names || !labels || !crowds.latest)
		return -ENOMEM;
	emit_list(&page->json, "slices");
	for (size_t i = 0; i < scene->n_slices; i++) {
		const struct slice *slice = &scene->slices[i];

		if (duration_of(slice) > threshold_ns ||
		    (duration_of(slice) == threshold_ns && room > 0)) {
			room -= duration_of(slice) == threshold_ns;
			names[slice->name] = true;
			emit_slice(page, slice, labels);
		} else if (join_crowd(scene, &crowds, slice) < 0) {
			return -ENOMEM;
		}
	}
	emit_end(&page->json);
	emit_crowds(&page->json, &crowds);
	emit_names(page, names, labels);
	return 0;
}
