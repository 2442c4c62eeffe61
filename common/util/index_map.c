/* SPDX-License-Identifier: MIT */
#include "common/util/index_map.h"
#include "common/util/array.h"

int index_map_add(struct index_map *map, uint64_t hash, int index) {
	if (2 * map->count >= map->n_slots) {
		struct index_map grown = {.n_slots = MAX(2 * map->n_slots, 64),
					  .count = map->count};

		grown.slots = array_new(grown.n_slots, sizeof(*grown.slots));
		if (!grown.slots)
			return -ENOMEM;
		for (size_t i = 0; i < map->n_slots; i++)
			if (map->slots[i].hash != 0)
				*index_map_slot(&grown, map->slots[i].hash) = map->slots[i];
		free(map->slots);
		*map = grown;
	}
	*index_map_slot(map, hash) = (struct index_slot){hash, index};
	map->count++;
	return index;
}
