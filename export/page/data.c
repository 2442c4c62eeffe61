/* SPDX-License-Identifier: MIT */
#include "export/page/data.h"

void page_emit_number(struct page *page, double value) {
	double scale = 1;

	while (scale < 1e6 && fabs(value) * scale < 1e4)
		scale *= 10;
	emit_double(&page->json, NULL, rint(value * scale) / scale);
}

void page_emit_name(struct page *page, const char *key, const char *name) {
	char text[128];

	copy_text(text, sizeof(text), name ?: "");
	emit_string(&page->json, key, text);
}

void page_emit_figures(struct page *page, const struct figure_list *list, struct figure_row *row) {
	FOREACH_ARRAY (figure, list->items, list->count)
		emit_figure_value(&page->json, figure->key, figure->unit, figure->get(row));
}
