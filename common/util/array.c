/* SPDX-License-Identifier: MIT */
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/util/array.h"

#define HUGE_PAGE_BYTES (2 * MIB)
#define LARGE_BYTES (HUGE_PAGE_BYTES / 2)
/* At least what malloc() puts before and behind an array in its mapping. */
#define MALLOC_OVERHEAD 64

static bool uses_huge_pages;

void arrays_use_huge_pages(void) {
	uses_huge_pages = true;
	/* Each gets a mapping of its own, which grows without a copy and is given back when freed.
	 */
	(void)mallopt(M_MMAP_THRESHOLD, LARGE_BYTES);
}

static bool wants_huge_pages(size_t size) {
	return uses_huge_pages && size >= LARGE_BYTES;
}

/* It takes in the partial pages at both ends, since realloc() can move only a whole mapping. */
static void *advise(void *array, int advice) {
	size_t before = (uintptr_t)array % getpagesize();

	if (array)
		(void)madvise((char *)array - before, before + malloc_usable_size(array), advice);
	return array;
}

void *array_new(size_t count, size_t item_size) {
	if (count > SIZE_MAX / 2 / item_size)
		return NULL;
	if (!wants_huge_pages(count * item_size))
		return calloc(MAX(count, 1), item_size);

	size_t size = ALIGN_UP(count * item_size, HUGE_PAGE_BYTES);
	void *array = aligned_alloc(HUGE_PAGE_BYTES, size);

	/* That zeroes it without touching it, unless it is locked. */
	if (array && madvise(array, size, MADV_DONTNEED) < 0)
		memset(array, 0, size);
	return advise(array, MADV_HUGEPAGE);
}

void *array_new_sparse(size_t count, size_t item_size) {
	void *array = reallocarray(NULL, MAX(count, 1), item_size);

	return count * item_size >= HUGE_PAGE_BYTES ? advise(array, MADV_NOHUGEPAGE) : array;
}

int array_grow(void **array, size_t *capacity, size_t needed, size_t item_size) {
	if (needed > SIZE_MAX / 2 / item_size)
		return -ENOMEM;

	size_t size = MAX(needed + needed / 2, 4) * item_size;
	bool huge = wants_huge_pages(size);

	/* The kernel aligns a mapping of whole huge pages, and then moves them without a split. */
	if (huge)
		size = ALIGN_UP(size + MALLOC_OVERHEAD, HUGE_PAGE_BYTES) - MALLOC_OVERHEAD;

	void *grown = realloc(*array, size);
	if (!grown)
		return -ENOMEM;
	*array = huge ? advise(grown, MADV_HUGEPAGE) : grown;
	*capacity = size / item_size;
	return 0;
}
