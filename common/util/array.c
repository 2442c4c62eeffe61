/* SPDX-License-Identifier: MIT */
#include <malloc.h>
#include <string.h>

#include "common/util/array.h"

void *array_grow(void **array, size_t needed, size_t item_size) {
	size_t bytes;

	if (__builtin_mul_overflow(needed, item_size, &bytes) || bytes > SIZE_MAX / 2)
		return NULL;
	if (*array && malloc_usable_size(*array) >= bytes)
		return *array;

	void *grown = realloc(*array, MAX(bytes + bytes / 2, 64));
	if (grown)
		*array = grown;
	return grown;
}

void *array_append(void **array, size_t *count, size_t item_size) {
	if (!array_grow(array, *count + 1, item_size))
		return NULL;
	return memset((char *)*array + (*count)++ * item_size, 0, item_size);
}

int array_grow_capacity(void **array, size_t *capacity, size_t needed, size_t item_size) {
	if (*array && *capacity >= needed)
		return 0;
	if (needed > SIZE_MAX / 2)
		return -ENOMEM;

	size_t room = MAX(needed + needed / 2, 4);
	void *grown = reallocarray(*array, room, item_size);
	if (!grown)
		return -ENOMEM;
	*array = grown;
	*capacity = room;
	return 0;
}

void *array_push(void **array, size_t *count, size_t *capacity, size_t item_size) {
	if (array_grow_capacity(array, capacity, *count + 1, item_size) < 0)
		return NULL;
	return memset((char *)*array + (*count)++ * item_size, 0, item_size);
}
