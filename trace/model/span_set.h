/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/util/macro.h"

struct span {
	uint64_t start, end;
};

/* Spans by time, which do not touch. Past `limit` of them, the shortest gaps are closed. */
struct span_set {
	struct span *items;
	size_t count, capacity, limit;
	/* Gaps up to this long have been closed. */
	uint64_t closed_gap;
};

/* Adds a span that begins before the set's end or after it, but does not end before the last one
 * begins. Fails only with -ENOMEM. */
int span_set_add(struct span_set *set, uint64_t start, uint64_t end);

static inline struct span *span_set_last(const struct span_set *set) {
	return &set->items[set->count - 1];
}

static inline void span_set_done(struct span_set *set) {
	free(set->items);
}
