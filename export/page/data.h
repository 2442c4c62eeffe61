/* SPDX-License-Identifier: MIT */
#pragma once

#include "export/figures.h"
#include "trace/compare/compare.h"
#include "trace/query/timeline.h"

/* The parts of the page's data, which capture.js reads. Each writes members into an open object,
 * and keeps to a budget, so that the page stays small whatever the capture. Those without an
 * `error` fail only with -ENOMEM. */

#define PAGE_MAX_GROUPS 20000

struct page {
	const struct timeline *timeline;
	struct emitter *json;
	/* One flag for each of the model's shaders: something on the page refers to it. */
	bool *shaders;
};

/* Many numbers, none of them rounded to fewer than six decimals. */
void page_emit_column(struct page *page, const char *key, const double *values, size_t count);
/* The same for the caller's `page`, `column` and `count`. The expression gives the `i`th value. */
#define PAGE_EMIT_COLUMN(key, value)                                                               \
	do {                                                                                       \
		for (size_t i = 0; i < count; i++)                                                 \
			column[i] = (double)(value);                                               \
		page_emit_column(page, key, column, count);                                        \
	} while (false)
/* -1 if its process is unknown. */
int64_t page_slice_pid(const struct page *page, const struct slice *slice);
/* Cut to a length that a page can show. */
void page_emit_name(struct page *page, const char *key, const char *name);
/* Members of an open object, under the figures' keys. */
void page_emit_figures(struct page *page, const struct figure_list *list, struct figure_row *row);

/* A flag for each slice, malloc'ed: it gets a bar of its own. NULL when out of memory. */
bool *page_choose_slices(const struct timeline *timeline);

/* "series": occupancy and the counters. */
int page_emit_series(struct page *page);
/* "work" and "jobWork": the little of every event and job that a stretch's figures need. */
int page_emit_work(struct page *page);
/* "eventBars". Their times are in "work". */
int page_emit_events(struct page *page, const struct slice *const *slices, size_t count);
/* That, and "slices", "merged", "kinds", "names" and "labels". */
int page_emit_slices(struct page *page);
/* "groups" and "shaders"; after the slices. */
void page_emit_shaders(struct page *page);
/* "listings" and what goes with them; after the shaders. */
int page_emit_listings(struct page *page, struct error *error);
/* "diff" and "pairs". */
void page_emit_comparison(struct emitter *json, const struct comparison *comparison);
