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

uint64_t spans_overlap(const struct model_span *spans, size_t count, struct model_span within) {
	uint64_t total = 0, end = span_end(within);

	for (size_t i = spans_find(spans, count, within.start_ns);
	     i < count && spans[i].start_ns < end; i++)
		total += span_cut(spans[i], within.start_ns, end).duration_ns;
	return total;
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
	*list = (struct span_list){calloc(count + 1, sizeof(*list->items))};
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

static int compare_timed(const void *left, const void *right) {
	const struct timed_index *a = left, *b = right;

	return CMP(a->time, b->time) ?: CMP(a->index, b->index);
}

/* There may be a million items, and then qsort() would outlast the decoding. */
/* Merges each two neighbouring runs that are in order. */
static void merge_runs(const struct timed_index *from, size_t count, struct timed_index *to) {
	for (size_t left = 0, end; left < count; left = end) {
		size_t middle = left + 1, right;

		while (middle < count && from[middle - 1].time <= from[middle].time)
			middle++;
		for (end = right = middle;
		     end < count && (end == middle || from[end - 1].time <= from[end].time);)
			end++;
		while (left < middle || right < end)
			*to++ = right == end || (left < middle &&
						 from[left].time <= from[right].time)
					? from[left++]
					: from[right++];
	}
}

int timed_index_sort(struct timed_index **items, size_t count) {
	enum {
		WORTH_A_RADIX_SORT = 256,
		/* As those of a few rings or queues, one after the other. */
		FEW_RUNS = 4,
		BITS = 11,
		BUCKETS = 1 << BITS
	};
	uint64_t any_bits = 0;
	size_t runs = 1;

	for (size_t i = 0; i < count; i++) {
		any_bits |= (*items)[i].time;
		runs += i > 0 && (*items)[i - 1].time > (*items)[i].time;
	}
	if (runs == 1)
		return 0;
	if (count < WORTH_A_RADIX_SORT) {
		ARRAY_SORT(*items, count, compare_timed);
		return 0;
	}

	_cleanup_free_ struct timed_index *spare = calloc(count, sizeof(*spare));
	if (!spare)
		return -ENOMEM;
	for (; runs > 1 && runs <= FEW_RUNS; runs = DIV_ROUND_UP(runs, 2)) {
		merge_runs(*items, count, spare);
		*items = TAKE(spare, *items);
	}
	for (unsigned shift = 0; runs > 1 && shift < 64 && any_bits >> shift != 0; shift += BITS) {
		struct timed_index *from = *items;
		size_t next[BUCKETS + 1] = {0};

		for (size_t i = 0; i < count; i++)
			next[(from[i].time >> shift) % BUCKETS + 1]++;
		for (size_t i = 1; i < BUCKETS; i++)
			next[i] += next[i - 1];
		for (size_t i = 0; i < count; i++)
			spare[next[(from[i].time >> shift) % BUCKETS]++] = from[i];
		*items = spare;
		spare = from;
	}
	return 0;
}
