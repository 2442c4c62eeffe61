/* SPDX-License-Identifier: MIT */
#pragma once

#include <string.h>

#include "common/util/macro.h"

/* A fresh page costs more than most of what is then done with it, so from here on large arrays ask
 * for huge ones. The kernel may move other programs' pages to find those, so no service calls this.
 */
void arrays_use_huge_pages(void);

/* Zeroed memory, to be freed, for a number of items that may be 0 or millions. NULL when out of
 * memory. */
void *array_new(size_t count, size_t item_size);
/* Memory that is not zeroed, and of which only scattered parts will be touched. */
void *array_new_sparse(size_t count, size_t item_size);

int array_grow(void **array, size_t *capacity, size_t needed, size_t item_size);

static inline bool array_reserve(void **array, size_t *capacity, size_t needed, size_t item_size) {
	return likely(*array && *capacity >= needed) ||
	       array_grow(array, capacity, needed, item_size) >= 0;
}

/* Makes room for `needed` items in a malloc'ed array that has room for `capacity`, a size_t, in
 * amortised constant time. A NULL array has a capacity of 0. False when out of memory, and then the
 * array is as it was. New items are not zeroed. */
#define ARRAY_GROW(array, capacity, needed)                                                        \
	array_reserve((void **)&(array), &(capacity), (needed), sizeof(*(array)))

static inline void *array_push(void **array, size_t *count, size_t *capacity, size_t item_size) {
	if (!array_reserve(array, capacity, *count + 1, item_size))
		return NULL;
	return memset((char *)*array + (*count)++ * item_size, 0, item_size);
}

/* Appends a zeroed item and gives its address, or NULL when out of memory. */
#define ARRAY_PUSH(array, count, capacity)                                                         \
	((__typeof__(array))array_push((void **)&(array), &(count), &(capacity), sizeof(*(array))))

/* qsort() that accepts an empty array that is NULL. */
#define ARRAY_SORT(array, count, compare)                                                          \
	((count) > 1 ? qsort(array, count, sizeof(*(array)), compare) : (void)0)
