/* SPDX-License-Identifier: MIT */
#include "common/util/sort.h"

#define RADIX_BITS 11
#define BUCKETS (1 << RADIX_BITS)
/* A radix sort pays from so many items on, if one in so many is far out of order. */
#define WORTH_A_RADIX_SORT 256
#define DISORDER 8

static int compare_times(const void *left, const void *right) {
	const struct timed_index *a = left, *b = right;

	return a->time < b->time ? -1 : a->time > b->time ? 1 : CMP(a->index, b->index);
}

static bool is_scattered(const struct timed_index *items, size_t count) {
	size_t far = 0, tried = 0;

	for (size_t i = SORT_REACH; i < count; i += SORT_REACH + 1, tried++)
		far += items[i].time < items[i - SORT_REACH].time;
	return far * DISORDER > tried;
}

static int radix_sort(struct timed_index **items, size_t count) {
	_cleanup_free_ struct timed_index *spare = array_new(count, sizeof(*spare));
	uint64_t least = UINT64_MAX, most = 0;

	if (!spare)
		return -ENOMEM;
	FOREACH_ARRAY (item, *items, count) {
		least = MIN(least, item->time);
		most = MAX(most, item->time);
	}
	for (unsigned shift = 0; shift < 64 && (most - least) >> shift != 0; shift += RADIX_BITS) {
		struct timed_index *from = *items;
		size_t next[BUCKETS + 1] = {0};

		for (size_t i = 0; i < count; i++)
			next[((from[i].time - least) >> shift) % BUCKETS + 1]++;
		for (size_t i = 1; i < BUCKETS; i++)
			next[i] += next[i - 1];
		for (size_t i = 0; i < count; i++)
			spare[next[((from[i].time - least) >> shift) % BUCKETS]++] = from[i];
		*items = TAKE(spare, from);
	}
	return 0;
}

int timed_index_sort(struct timed_index **items, size_t count) {
	if (count >= WORTH_A_RADIX_SORT && is_scattered(*items, count))
		return radix_sort(items, count);
	ARRAY_SORT_RUNS(*items, count, compare_times);
	return 0;
}

int shortlist_init(struct shortlist *list, size_t wanted, size_t offered) {
	wanted = MIN(wanted, offered);
	*list = (struct shortlist){array_new(MIN(2 * wanted + 1, offered), sizeof(*list->items)),
				   .wanted = wanted, .worst = UINT64_MAX};
	return list->items ? 0 : -ENOMEM;
}

/* Whenever it is full, the worse half goes. */
int shortlist_offer(struct shortlist *list, struct timed_index item) {
	if (item.time >= list->worst)
		return 0;
	list->items[list->count++] = item;
	if (list->count <= 2 * list->wanted)
		return 0;
	if (shortlist_finish(list) < 0)
		return -ENOMEM;
	list->worst = list->count > 0 ? list->items[list->count - 1].time : 0;
	return 0;
}

int shortlist_finish(struct shortlist *list) {
	if (timed_index_sort(&list->items, list->count) < 0)
		return -ENOMEM;
	list->count = MIN(list->count, list->wanted);
	return 0;
}
