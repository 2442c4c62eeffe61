/* SPDX-License-Identifier: MIT */
#include "export/page/data.h"

int64_t page_slice_pid(const struct page *page, const struct slice *slice) {
	struct model_process process = slice_process(page->timeline, slice);

	return process.name ? (int64_t)process.pid : -1;
}

/* What makes whole numbers of them, so small that a browser can tell their differences exactly. 0
 * if nothing does, or if millionths would be too coarse. */
static double find_factor(const double *values, size_t count) {
	double largest = 0;
	bool whole = true;

	FOREACH_ARRAY (value, values, count) {
		if (!(fabs(*value) < 0x1p50))
			return 0;
		whole &= *value == (double)(int64_t)*value;
		largest = MAX(largest, fabs(*value));
	}
	return whole ? 1 : largest >= 1 && largest < 0x1p30 ? 1e6 : 0;
}

/* Each number is its difference from the one before, with the sign as its lowest bit. A character
 * holds five bits, the lowest first, and its sixth says that more follow. */
static void put_packed(FILE *out, const double *values, size_t count, double factor) {
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	int64_t before = 0;

	(void)putc_unlocked('"', out);
	FOREACH_ARRAY (value, values, count) {
		int64_t difference = (int64_t)(*value * factor + copysign(0.5, *value)) - before;
		uint64_t bits = (uint64_t)llabs(difference) << 1 | (difference < 0);

		for (; bits >= 32; bits >>= 5)
			(void)putc_unlocked(digits[32 + bits % 32], out);
		(void)putc_unlocked(digits[bits], out);
		before += difference;
	}
	(void)putc_unlocked('"', out);
}

void page_emit_column(struct page *page, const char *key, const double *values, size_t count) {
	double factor = find_factor(values, count);

	emit_list(page->json, key);
	if (factor > 0) {
		put_packed(page->json->out, values, count, factor);
		(void)fprintf(page->json->out, ", %.0f", factor);
	} else {
		FOREACH_ARRAY (value, values, count)
			emit_double(page->json, NULL, *value);
	}
	emit_end(page->json);
}

void page_emit_name(struct page *page, const char *key, const char *name) {
	char text[256];

	copy_text(text, sizeof(text), name ?: "");
	emit_string(page->json, key, text);
}

void page_emit_figures(struct page *page, const struct figure_list *list, struct figure_row *row) {
	FOREACH_ARRAY (figure, list->items, list->count)
		emit_figure_value(page->json, figure->key, figure->unit, figure->get(row));
}
