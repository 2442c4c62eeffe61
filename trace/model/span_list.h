/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/util/macro.h"

struct span {
	uint64_t start, end;
};

/* Spans by time, which do not touch. Past `limit` of them, the shortest gaps are closed. */
struct span_list {
	struct span *items;
	size_t count, capacity, limit;
	/* Gaps up to this long have been closed. */
	uint64_t closed_gap;
};

/* Adds a span that begins before the list's end or after it, but does not end before the last one
 * begins. Fails only with -ENOMEM. */
int span_list_add(struct span_list *list, uint64_t start, uint64_t end);

static inline struct span *span_list_last(const struct span_list *list) {
	return &list->items[list->count - 1];
}

static inline void span_list_done(struct span_list *list) {
	free(list->items);
}
