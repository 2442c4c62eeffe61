/* SPDX-License-Identifier: MIT */
#include "common/util/array.h"
#include "common/util/text.h"
#include "export/arguments.h"
#include "export/page/data.h"

#define BARS_PER_TRACK 2048
#define MAX_KINDS 32

/* Slices that are not listed, and begin close together on one track. All are of one kind. */
struct merged_bar {
	uint32_t kind, track;
	int64_t start_ns, end_ns;
	uint64_t count;
};

struct writer {
	struct page *page;
	/* Flags for the timeline's names and the model's labels that are used. */
	bool *names, *labels;
	/* By kind: its name, and the keys of its latest arguments. */
	struct kind {
		char name[32], keys[1024];
	} kinds[MAX_KINDS];

	const struct slice **events;
	size_t n_events;

	struct merged_bar *bars;
	size_t n_bars, bars_capacity;
	/* By track and kind: one more than the index of its latest bar. */
	size_t *latest;
};

static void writer_done(struct writer *writer) {
	free(writer->names);
	free(writer->labels);
	free(writer->events);
	free(writer->bars);
	free(writer->latest);
}

static bool has_own_place(const char *argument) {
	return streq(argument, "kind") || streq(argument, "pid") || streq(argument, "process") ||
	       streq(argument, "start_ns") || streq(argument, "duration_ns");
}

/* The keys, or null if they are those of this kind's slice before, and then the values. */
static void emit_arguments(struct writer *writer, const struct slice *slice) {
	struct kind *kind = &writer->kinds[slice->kind];
	struct emitter *json = writer->page->json;
	char keys[sizeof(kind->keys)] = "", *end = keys;
	struct arguments arguments;

	slice_arguments(writer->page->timeline, slice, &arguments);
	copy_text(kind->name, sizeof(kind->name), arguments.items[0].value);
	FOREACH_ARRAY (item, arguments.items, arguments.count)
		if (has_own_place(item->name) ||
		    strlen(item->name) + 2 > sizeof(keys) - (size_t)(end - keys))
			*item->name = '\0';
		else
			end = stpcpy(stpcpy(end, ","), item->name);

	emit_string(json, NULL, streq(keys, kind->keys) ? NULL : keys);
	memcpy(kind->keys, keys, end - keys + 1);
	FOREACH_ARRAY (item, arguments.items, arguments.count)
		if (*item->name)
			emit_string(json, NULL, item->value);
}

static void add_event(struct writer *writer, const struct slice *slice) {
	uint32_t label = writer->page->timeline->model->events[slice->index].label;

	if (label != MODEL_NONE)
		writer->labels[label] = true;
	writer->events[writer->n_events++] = slice;
}

static void emit_slice(struct writer *writer, const struct slice *slice) {
	const struct model *model = writer->page->timeline->model;
	struct emitter *json = writer->page->json;

	emit_list(json, NULL);
	emit_u64(json, NULL, slice->kind);
	emit_u64(json, NULL, slice->track);
	emit_u64(json, NULL, slice->name);
	emit_i64(json, NULL, slice->true_start_ns);
	emit_u64(json, NULL, slice->true_end_ns - slice->true_start_ns);
	emit_i64(json, NULL, page_slice_pid(writer->page, slice));
	emit_u64(json, NULL, slice->index);
	emit_u64(json, NULL, slice->kind == SLICE_LABEL ? model->labels[slice->index].depth : 0);
	emit_arguments(writer, slice);
	emit_end(json);
}

static int merge_slice(struct writer *writer, const struct slice *slice) {
	const struct timeline *timeline = writer->page->timeline;
	size_t *latest = &writer->latest[slice->track * MAX_KINDS + slice->kind];
	struct merged_bar *bar = *latest > 0 ? &writer->bars[*latest - 1] : NULL;

	if (!bar || slice->start_ns - bar->start_ns >
			    (timeline->end_ns - timeline->start_ns) / BARS_PER_TRACK) {
		bar = ARRAY_PUSH(writer->bars, writer->n_bars, writer->bars_capacity);
		if (!bar)
			return -ENOMEM;
		*bar = (struct merged_bar){slice->kind, slice->track, slice->start_ns,
					   slice->end_ns};
		*latest = writer->n_bars;
	}
	bar->end_ns = MAX(bar->end_ns, slice->end_ns);
	bar->count++;
	return 0;
}

static void emit_bars(const struct writer *writer) {
	struct emitter *json = writer->page->json;

	emit_list(json, "merged");
	FOREACH_ARRAY (bar, writer->bars, writer->n_bars) {
		emit_list(json, NULL);
		emit_u64(json, NULL, bar->kind);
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

static void emit_names(const struct writer *writer) {
	struct page *page = writer->page;
	const struct timeline *timeline = page->timeline;

	emit_list(page->json, "kinds");
	for (size_t i = 0; i < MAX_KINDS; i++)
		emit_string(page->json, NULL, i == SLICE_EVENT ? "event" : writer->kinds[i].name);
	emit_end(page->json);

	emit_row(page->json, "names");
	for (size_t i = 0; i < timeline->n_names; i++)
		if (writer->names[i])
			emit_numbered(page, i, timeline->names[i]);
	emit_end(page->json);

	emit_row(page->json, "labels");
	for (size_t i = 0; i < timeline->model->n_labels; i++)
		if (writer->labels[i])
			emit_numbered(page, i, timeline->model->labels[i].name);
	emit_end(page->json);
}

int page_emit_slices(struct page *page) {
	const struct timeline *timeline = page->timeline;
	_cleanup_free_ bool *chosen = page_choose_slices(timeline);
	_cleanup_(writer_done) struct writer writer = {
		.page = page,
		.names = calloc(timeline->n_names + 1, sizeof(*writer.names)),
		.labels = calloc(timeline->model->n_labels + 1, sizeof(*writer.labels)),
		.events = array_new(timeline->model->n_events, sizeof(const struct slice *)),
		.latest = calloc(timeline->n_tracks * MAX_KINDS, sizeof(*writer.latest)),
	};

	if (!chosen || !writer.names || !writer.labels || !writer.events || !writer.latest)
		return -ENOMEM;
	emit_list(page->json, "slices");
	for (size_t i = 0; i < timeline->n_slices; i++) {
		const struct slice *slice = &timeline->slices[i];

		assert(slice->kind < MAX_KINDS);
		writer.names[slice->name] |= chosen[i];
		if (chosen[i])
			(slice->kind == SLICE_EVENT ? add_event : emit_slice)(&writer, slice);
		else if (merge_slice(&writer, slice) < 0)
			return -ENOMEM;
	}
	emit_end(page->json);
	emit_bars(&writer);
	emit_names(&writer);
	return page_emit_events(page, writer.events, writer.n_events);
}
