/* SPDX-License-Identifier: MIT */
#include <string.h>

#include "common/util/array.h"

int array_grow(void **array, size_t *capacity, size_t needed, size_t item_size) {
	if (*array && *capacity >= needed)
		return 0;
	if (needed > SIZE_MAX / 2 / item_size)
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
	if (array_grow(array, capacity, *count + 1, item_size) < 0)
		return NULL;
	return memset((char *)*array + (*count)++ * item_size, 0, item_size);
}
