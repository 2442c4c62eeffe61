/* SPDX-License-Identifier: MIT */
#pragma once

/* Sorting for arrays with millions of items, where qsort() would outlast the decoding. */

#include <stdlib.h>

#include "common/util/array.h"

/* An item that belongs no further back than this is moved there, and does not end a run. */
#define SORT_REACH 16

struct sorter {
	char *items, *spare;
	size_t count, size;
	int (*compare)(const void *, const void *);
};

static _always_inline_ char *sorter_item(struct sorter sorter, size_t index) {
	return sorter.items + index * sorter.size;
}

static _always_inline_ bool sorter_is_less(struct sorter sorter, const void *item, size_t index) {
	return sorter.compare(item, sorter_item(sorter, index)) < 0;
}

/* Gives the end of the run that begins at `first`. */
static _always_inline_ size_t sorter_make_run(struct sorter sorter, size_t first) {
	size_t end = first + 1;

	for (; end < sorter.count; end++) {
		size_t at = end;

		if (!sorter_is_less(sorter, sorter_item(sorter, end), end - 1))
			continue;
		if (end - first > SORT_REACH &&
		    sorter_is_less(sorter, sorter_item(sorter, end), end - SORT_REACH - 1))
			break;
		memcpy(sorter.spare, sorter_item(sorter, end), sorter.size);
		do
			memcpy(sorter_item(sorter, at), sorter_item(sorter, at - 1), sorter.size);
		while (--at > first && sorter_is_less(sorter, sorter.spare, at - 1));
		memcpy(sorter_item(sorter, at), sorter.spare, sorter.size);
	}
	return end;
}

/* Merges two neighbouring runs from the back. Only the part in which they overlap is moved. */
static _always_inline_ void sorter_merge(struct sorter sorter, size_t first, size_t middle,
					 size_t end) {
	for (size_t low = middle; low < end;) {
		size_t probe = low + (end - low) / 2;

		if (sorter_is_less(sorter, sorter_item(sorter, probe), middle - 1))
			low = probe + 1;
		else
			end = probe;
	}
	memcpy(sorter.spare, sorter_item(sorter, middle), (end - middle) * sorter.size);
	while (end > middle) {
		const char *last = sorter.spare + (end - middle - 1) * sorter.size;

		if (middle > first && sorter_is_less(sorter, last, middle - 1))
			last = sorter_item(sorter, --middle);
		memcpy(sorter_item(sorter, --end), last, sorter.size);
	}
}

static _always_inline_ void sorter_run(struct sorter sorter) {
	_cleanup_free_ char *spare = sorter.spare = malloc(sorter.count * sorter.size);
	/* Of the runs that wait to be merged. They pair up as the bits of their number carry. */
	size_t starts[64], depth = 0;

	if (!spare) {
		qsort(sorter.items, sorter.count, sorter.size, sorter.compare);
		return;
	}
	for (size_t end = 0, n_runs = 1; end < sorter.count; n_runs++) {
		starts[depth++] = end;
		end = sorter_make_run(sorter, end);
		for (size_t bits = n_runs; depth > 1 && (bits % 2 == 0 || end == sorter.count);
		     bits /= 2, depth--)
			sorter_merge(sorter, starts[depth - 2], starts[depth - 1], end);
	}
}

/* Takes linear time if the items are nearly in order, or are a few runs that are. */
#define ARRAY_SORT_RUNS(array, count, compare)                                                     \
	((count) > 1 ? sorter_run((struct sorter){(char *)(array), NULL, count, sizeof(*(array)),  \
						  compare})                                        \
		     : (void)0)

struct timed_index {
	uint64_t time;
	uint32_t index;
} _packed_;

/* Sorts a malloc'ed array, which it may replace, by time. The indices must rise, and those of one
 * time still do. Fails only with -ENOMEM. */
int timed_index_sort(struct timed_index **items, size_t count);

/* Picks the `wanted` items with the least times out of many, and among equal ones the first. */
struct shortlist {
	struct timed_index *items;
	size_t count, wanted;
	/* No item with this time or a later one can be among them. */
	uint64_t worst;
};

/* These fail only with -ENOMEM. `offered` is the most that will be. Times are below UINT64_MAX, and
 * indices rise. */
int shortlist_init(struct shortlist *list, size_t wanted, size_t offered);
int shortlist_offer(struct shortlist *list, struct timed_index item);
/* Leaves them in order. */
int shortlist_finish(struct shortlist *list);

static inline void shortlist_done(struct shortlist *list) {
	free(list->items);
}
