/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/util/index_map.h"

#define SEQUENCE_BLOCK 8

/* Maps a sequence and a number in it to an index. Numbers that follow each other lie side by side,
 * so that with millions of them most lookups still hit the cache. Zeroed, it is empty. */
struct sequence_map {
	struct index_map block_index;
	/* Each index plus 1, or 0. */
	uint32_t (*blocks)[SEQUENCE_BLOCK];
	size_t capacity;
};

/* Leaves it empty. */
void sequence_map_done(struct sequence_map *map);

/* hash_add() maps 64 bits one to one, so equal hashes mean equal blocks. */
static inline uint64_t sequence_hash(uint32_t sequence, uint32_t number) {
	return hash_add(0, (uint64_t)sequence << 32 | number / SEQUENCE_BLOCK);
}

/* A hint that the number will soon be looked up. */
static inline void sequence_map_prefetch(const struct sequence_map *map, uint32_t sequence,
					 uint32_t number) {
	index_map_prefetch(&map->block_index, sequence_hash(sequence, number));
}

/* -ENOENT if it is not there. */
static inline int sequence_map_get(const struct sequence_map *map, uint32_t sequence,
				   uint32_t number) {
	int block = index_map_get(&map->block_index, sequence_hash(sequence, number));
	uint32_t entry = block >= 0 ? map->blocks[block][number % SEQUENCE_BLOCK] : 0;

	return entry > 0 ? (int)entry - 1 : -ENOENT;
}

/* Returns the index that it already has, or else `index`; or -ENOMEM. */
int sequence_map_add(struct sequence_map *map, uint32_t sequence, uint32_t number, int index);
