/* SPDX-License-Identifier: MIT */
#pragma once

#include "export/emit.h"
#include "export/timeline/scene.h"

/* The parts of the page's data, which page/model.js reads. Each writes members into an open object,
 * and keeps to a budget, so that the page stays small whatever the capture. */

struct page {
	const struct scene *scene;
	struct emitter json;
	/* From event_costs(). */
	const double *costs;
	/* One flag for each of the model's shaders: something on the page refers to it. */
	bool *shaders;
};

/* A number to five significant digits, which is more than a chart or a table shows. */
void page_emit_number(struct page *page, double value);
/* Cut to a length that a page can show. */
void page_emit_name(struct page *page, const char *key, const char *name);

/* "slices", "crowds", "names", "labels" and "processes". */
int page_emit_slices(struct page *page);
/* "groups", "shaders" and "listings"; after the slices. */
int page_emit_shaders(struct page *page, const struct timeline_options *options,
		      struct error *error);
