/* SPDX-License-Identifier: MIT */
/* The events that have bars. They are most of a page, so they are written column by column. */

#include "export/page/data.h"

#define MILLION 1e6

struct events {
	struct page *page;
	const struct slice *const *slices;
	size_t count;
	/* Room for a value for each stage of each event. */
	double *column;
};

static const struct model_event *event_at(const struct events *events, size_t i) {
	return &events->page->timeline->model->events[events->slices[i]->index];
}

/* 0 stands for what is unknown or not worth showing, and so any other value is one higher. */
static double pack_value(const struct figure *figure, struct figure_value value, unsigned axis) {
	if (!value.known || value.usual)
		return 0;
	if (figure->unit == UNIT_SIZE)
		return value.size[axis] + 1.0;
	return (unit_is_real(figure->unit) ? rint(value.real * MILLION) : (double)value.number) + 1;
}

static void emit_figure(const struct events *events, const struct figure *figure) {
	static const char *const units[UNIT_COUNTERS] = {
		[UNIT_COUNT] = "count",      [UNIT_BYTES] = "bytes", [UNIT_DURATION] = "duration",
		[UNIT_MOMENT] = "moment",    [UNIT_BOOL] = "flag",   [UNIT_FLAG] = "flag",
		[UNIT_SHARE] = "ratio",      [UNIT_RATIO] = "ratio", [UNIT_PERCENT] = "percent",
		[UNIT_MEAN_BYTES] = "bytes", [UNIT_SIZE] = "size",
	};
	struct page *page = events->page;
	struct figure_row row;

	if (figure->unit == UNIT_COUNTERS || !units[figure->unit])
		return;
	emit_row(page->json, NULL);
	emit_string(page->json, "key", figure->key);
	emit_string(page->json, "unit", units[figure->unit]);
	emit_string(page->json, "heading", figure->heading);
	emit_double(page->json, "divisor", unit_is_real(figure->unit) ? MILLION : 1);
	emit_list(page->json, "columns");
	for (unsigned axis = 0; axis < (figure->unit == UNIT_SIZE ? 3 : 1); axis++) {
		for (size_t i = 0; i < events->count; i++) {
			figure_row_of_event(&row, &page->timeline->summary,
					    events->slices[i]->index);
			events->column[i] = pack_value(figure, figure->get(&row), axis);
		}
		page_emit_column(page, NULL, events->column, events->count);
	}
	emit_end(page->json);
	emit_end(page->json);
}

/* For each event, its number of shaders and then those. The one that stands for it comes first. */
static void emit_shaders(const struct events *events) {
	size_t length = 0;

	for (size_t i = 0; i < events->count; i++) {
		const struct model_event *event = event_at(events, i);
		double *count = &events->column[length++];

		*count = 0;
		for (int stage = -1; stage < RGP_STAGE_COUNT; stage++) {
			uint32_t shader = stage < 0 ? event->shader : event->shaders[stage];

			if (shader == MODEL_NONE || (stage >= 0 && shader == event->shader))
				continue;
			events->page->shaders[shader] = true;
			events->column[length++] = shader;
			++*count;
		}
	}
	page_emit_column(events->page, "shaders", events->column, length);
}

int page_emit_events(struct page *page, const struct slice *const *slices, size_t count) {
	_cleanup_free_ double *column = calloc(count * (RGP_STAGE_COUNT + 2) + 1, sizeof(*column));
	struct events events = {page, slices, count, column};
	struct figure_list figures;

	if (!column)
		return -ENOMEM;
	emit_row(page->json, "eventBars");
	PAGE_EMIT_COLUMN("number", slices[i]->index);
	PAGE_EMIT_COLUMN("track", slices[i]->track);
	PAGE_EMIT_COLUMN("name", slices[i]->name);
	PAGE_EMIT_COLUMN("pid", page_slice_pid(page, slices[i]));
	PAGE_EMIT_COLUMN("label", (int32_t)event_at(&events, i)->label);
	emit_shaders(&events);
	emit_list(page->json, "figures");
	figure_list_init(&figures, EVENT_PAGE);
	FOREACH_ARRAY (figure, figures.items, figures.count)
		emit_figure(&events, figure);
	emit_end(page->json);
	emit_end(page->json);
	return 0;
}
