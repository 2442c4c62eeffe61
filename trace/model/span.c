/* SPDX-License-Identifier: MIT */
#include "trace/model/span.h"
#include "common/util/array.h"

size_t spans_find(const struct model_span *spans, size_t count, uint64_t time) {
	size_t first = 0;

	while (first < count) {
		size_t middle = first + (count - first) / 2;

		if (span_end(spans[middle]) <= time)
			first = middle + 1;
		else
			count = middle;
	}
	return first;
}

uint64_t spans_overlap_from(const struct model_span *spans, size_t count, size_t first,
			    struct model_span within) {
	uint64_t total = 0, end = span_end(within);

	for (size_t i = first; i < count && spans[i].start_ns < end; i++)
		total += span_cut(spans[i], within.start_ns, end).duration_ns;
	return total;
}

uint64_t spans_overlap_near(const struct model_span *spans, size_t count, struct model_span within,
			    size_t *hint) {
	size_t first = *hint;

	if (count == 0)
		return 0;
	if (first < count && span_end(spans[first]) <= within.start_ns)
		first++;
	if ((first > 0 && span_end(spans[first - 1]) > within.start_ns) ||
	    (first < count && span_end(spans[first]) <= within.start_ns))
		first = spans_find(spans, count, within.start_ns);
	*hint = first;
	return spans_overlap_from(spans, count, first, within);
}

void span_list_done(struct span_list *list) {
	free(list->items);
	*list = (struct span_list){0};
}

uint64_t span_list_total(const struct span_list *list) {
	uint64_t total = 0;

	FOREACH_ARRAY (span, list->items, list->count)
		total += span->duration_ns;
	return total;
}

static void append(struct span_list *list, struct model_span span) {
	if (span.duration_ns > 0)
		list->items[list->count++] = span;
}

int span_list_init(struct span_list *list, const struct model_span *spans, size_t count,
		   struct model_span within) {
	*list = (struct span_list){array_new(count, sizeof(*list->items))};
	if (!list->items)
		return -ENOMEM;
	FOREACH_ARRAY (span, spans, count)
		append(list, span_cut(*span, within.start_ns, span_end(within)));
	return 0;
}

int span_list_subtract(struct span_list *list, const struct model_span *spans, size_t count) {
	if (count == 0)
		return 0;

	struct span_list rest = {calloc(list->count + count, sizeof(*rest.items))};
	if (!rest.items)
		return -ENOMEM;
	FOREACH_ARRAY (span, list->items, list->count) {
		uint64_t from = span->start_ns;

		for (size_t i = spans_find(spans, count, from);
		     i < count && spans[i].start_ns < span_end(*span); i++) {
			append(&rest, span_cut(*span, from, spans[i].start_ns));
			from = span_end(spans[i]);
		}
		append(&rest, span_cut(*span, from, UINT64_MAX));
	}
	free(list->items);
	*list = rest;
	return 0;
}
