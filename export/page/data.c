/* SPDX-License-Identifier: MIT */
#include "export/page/data.h"

int64_t page_slice_pid(const struct page *page, const struct slice *slice) {
	struct model_process process = slice_process(page->timeline, slice);

	return process.name ? (int64_t)process.pid : -1;
}

/* So that a browser can still tell the differences exactly. */
static bool are_small_integers(const double *values, size_t count) {
	FOREACH_ARRAY (value, values, count)
		if (!(fabs(*value) < 0x1p50) || *value != (double)(int64_t)*value)
			return false;
	return true;
}

/* Each number is its difference from the one before, with the sign as its lowest bit. A character
 * holds five bits, the lowest first, and its sixth says that more follow. */
static void put_packed(FILE *out, const double *values, size_t count) {
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	int64_t before = 0;

	(void)putc_unlocked('"', out);
	FOREACH_ARRAY (value, values, count) {
		int64_t difference = (int64_t)*value - before;
		uint64_t bits = (uint64_t)llabs(difference) << 1 | (difference < 0);

		for (; bits >= 32; bits >>= 5)
			(void)putc_unlocked(digits[32 + bits % 32], out);
		(void)putc_unlocked(digits[bits], out);
		before += difference;
	}
	(void)putc_unlocked('"', out);
}

void page_emit_column(struct page *page, const char *key, const double *values, size_t count) {
	emit_list(page->json, key);
	if (are_small_integers(values, count))
		put_packed(page->json->out, values, count);
	else
		FOREACH_ARRAY (value, values, count)
			emit_double(page->json, NULL, *value);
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
