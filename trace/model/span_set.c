/* SPDX-License-Identifier: MIT */
#include "trace/model/span_set.h"
#include "common/util/array.h"

static bool is_gap(const struct span_set *set, uint64_t start) {
	uint64_t end = span_set_last(set)->end;

	return start > end && start - end > set->closed_gap;
}

static void close_short_gaps(struct span_set *set) {
	while (set->count > set->limit / 2) {
		size_t count = set->count;

		set->closed_gap = set->closed_gap * 2 + 1;
		set->count = 1;
		for (size_t i = 1; i < count; i++)
			if (is_gap(set, set->items[i].start))
				set->items[set->count++] = set->items[i];
			else
				span_set_last(set)->end = set->items[i].end;
	}
}

int span_set_add(struct span_set *set, uint64_t start, uint64_t end) {
	struct span span = {start, MAX(start, end)};

	if (set->count == set->limit)
		close_short_gaps(set);
	for (; set->count > 0 && !is_gap(set, span.start); set->count--) {
		span.start = MIN(span.start, span_set_last(set)->start);
		span.end = MAX(span.end, span_set_last(set)->end);
	}
	if (!ARRAY_GROW(set->items, set->capacity, set->count + 1))
		return -ENOMEM;
	set->items[set->count++] = span;
	return 0;
}
