/* SPDX-License-Identifier: MIT */
#include <string.h>

#include "common/util/array.h"

int array_grow(void **array, size_t *capacity, size_t needed, size_t item_size) {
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
