/* SPDX-License-Identifier: MIT */
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/util/array.h"

#define HUGE_PAGE_BYTES (2 * MIB)

static bool uses_huge_pages;

void arrays_use_huge_pages(void) {
	uses_huge_pages = true;
	/* Each gets a mapping of its own, which grows without a copy and is given back when freed.
	 */
	(void)mallopt(M_MMAP_THRESHOLD, HUGE_PAGE_BYTES);
}

/* It takes in the partial pages at both ends, since realloc() can move only a whole mapping. */
static void *advise(void *array, size_t size, int advice) {
	size_t before = (uintptr_t)array % getpagesize();

	if (array && size >= HUGE_PAGE_BYTES && (uses_huge_pages || advice != MADV_HUGEPAGE))
		(void)madvise((char *)array - before, before + malloc_usable_size(array), advice);
	return array;
}

void *array_new(size_t count, size_t item_size) {
	return advise(calloc(MAX(count, 1), item_size), count * item_size, MADV_HUGEPAGE);
}

void *array_new_sparse(size_t count, size_t item_size) {
	return advise(reallocarray(NULL, MAX(count, 1), item_size), count * item_size,
		      MADV_NOHUGEPAGE);
}

int array_grow(void **array, size_t *capacity, size_t needed, size_t item_size) {
	if (needed > SIZE_MAX / 2 / item_size)
		return -ENOMEM;

	size_t room = MAX(needed + needed / 2, 4);
	void *grown = reallocarray(*array, room, item_size);
	if (!grown)
		return -ENOMEM;
	*array = advise(grown, room * item_size, MADV_HUGEPAGE);
	*capacity = room;
	return 0;
}
