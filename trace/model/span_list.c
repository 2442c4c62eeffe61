/* SPDX-License-Identifier: MIT */
#include "trace/model/span_list.h"
#include "common/util/array.h"

static bool is_gap(const struct span_list *list, uint64_t start) {
	uint64_t end = span_list_last(list)->end;

	return start > end && start - end > list->closed_gap;
}

static void close_short_gaps(struct span_list *list) {
	while (list->count > list->limit / 2) {
		size_t count = list->count;

		list->closed_gap = list->closed_gap * 2 + 1;
		list->count = 1;
		for (size_t i = 1; i < count; i++)
			if (is_gap(list, list->items[i].start))
				list->items[list->count++] = list->items[i];
			else
				span_list_last(list)->end = list->items[i].end;
	}
}

int span_list_add(struct span_list *list, uint64_t start, uint64_t end) {
	struct span span = {start, MAX(start, end)};

	if (list->count == list->limit)
		close_short_gaps(list);
	for (; list->count > 0 && !is_gap(list, span.start); list->count--) {
		span.start = MIN(span.start, span_list_last(list)->start);
		span.end = MAX(span.end, span_list_last(list)->end);
	}
	if (!ARRAY_GROW(list->items, list->capacity, list->count + 1))
		return -ENOMEM;
	list->items[list->count++] = span;
	return 0;
}
