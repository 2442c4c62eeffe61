/* SPDX-License-Identifier: MIT */
#include "common/util/sequence_map.h"
#include "common/util/array.h"

void sequence_map_done(struct sequence_map *map) {
	index_map_done(&map->block_index);
	free(map->blocks);
	*map = (struct sequence_map){0};
}

int sequence_map_add(struct sequence_map *map, uint32_t sequence, uint32_t number, int index) {
	uint64_t hash = sequence_hash(sequence, number);
	int block = index_map_get(&map->block_index, hash);

	if (block < 0) {
		block = (int)map->block_index.count;
		if (!ARRAY_GROW(map->blocks, map->capacity, map->block_index.count + 1) ||
		    index_map_add(&map->block_index, hash, block) < 0)
			return -ENOMEM;
		memset(map->blocks[block], 0, sizeof(*map->blocks));
	}

	uint32_t *entry = &map->blocks[block][number % SEQUENCE_BLOCK];

	*entry = *entry ?: (uint32_t)index + 1;
	return (int)*entry - 1;
}
