/* SPDX-License-Identifier: MIT */
#pragma once

#include "export/figures.h"
#include "trace/query/timeline.h"

/* The parts of the page's data, which model.js reads. Each writes members into an open object,
 * and keeps to a budget, so that the page stays small whatever the capture. */

struct page {
	const struct timeline *timeline;
	struct emitter json;
	struct figure_list event_figures;
	/* One flag for each of the model's shaders: something on the page refers to it. */
	bool *shaders;
};

/* A number to five significant digits, which is more than a chart or a table shows. */
void page_emit_number(struct page *page, double value);
/* Cut to a length that a page can show. */
void page_emit_name(struct page *page, const char *key, const char *name);
/* Members of an open object, under the figures' keys. */
void page_emit_figures(struct page *page, const struct figure_list *list, struct figure_row *row);

/* "figures", "slices", "merged", "names", "labels" and "processes". */
int page_emit_slices(struct page *page);
/* "groups", "shaders" and "listings"; after the slices. */
int page_emit_shaders(struct page *page, struct error *error);
