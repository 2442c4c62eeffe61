/* SPDX-License-Identifier: MIT */
#pragma once

#include "rgp/bytes.h"

/* Bytes of a file, to which every access is checked. */
struct span {
	const uint8_t *data;
	size_t size;
};

/* Moves `count` items off the front. False, with nothing moved, if there are fewer. */
static inline bool span_take(struct span *span, uint64_t count, uint64_t item_size,
			     struct span *ret) {
	uint64_t size;

	if (__builtin_mul_overflow(count, item_size, &size) || size > span->size)
		return false;
	*ret = (struct span){span->data, size};
	*span = (struct span){span->data + size, span->size - size};
	return true;
}

static inline bool span_read(struct span *span, void *to, size_t size) {
	struct span taken;

	if (!span_take(span, 1, size, &taken))
		return false;
	memcpy(to, taken.data, size);
	return true;
}

#define SPAN_READ(span, variable) span_read(span, &(variable), sizeof(variable))

/* False if the range is not within the span. */
static inline bool span_slice(struct span span, uint64_t offset, uint64_t size, struct span *ret) {
	if (offset > span.size || size > span.size - offset)
		return false;
	*ret = (struct span){span.data + offset, size};
	return true;
}
