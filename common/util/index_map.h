/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/util/macro.h"

/* Maps well-mixed hashes other than 0 to indices. It is looked up once a launch, so it is kept
 * dense enough to stay in the cache. Zeroed, it is empty. */
struct index_map {
	struct index_slot {
		uint64_t hash;
		uint32_t index;
	} _packed_ *slots;
	size_t n_slots, count;
};

static inline void index_map_done(struct index_map *map) {
	free(map->slots);
}

/* Mixes a value into a hash, which may begin as 0. The result is never 0. */
static inline uint64_t hash_add(uint64_t hash, uint64_t value) {
	hash = (hash ^ value ^ UINT64_C(0x2545f4914f6cdd1d)) * UINT64_C(0x9e3779b97f4a7c15);
	return (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93) ?: 1;
}

static inline struct index_slot *index_map_slot(const struct index_map *map, uint64_t hash) {
	for (size_t at = hash >> 32;; at++) {
		struct index_slot *slot = &map->slots[at & (map->n_slots - 1)];

		if (slot->hash == hash || slot->hash == 0)
			return slot;
	}
}

static inline void index_map_prefetch(const struct index_map *map, uint64_t hash) {
	if (map->count > 0)
		__builtin_prefetch(&map->slots[(hash >> 32) & (map->n_slots - 1)]);
	/* gcc drops a function that does nothing but prefetch. */
	__asm__ volatile("");
}

/* -ENOENT if it is not there. */
static inline int index_map_get(const struct index_map *map, uint64_t hash) {
	const struct index_slot *slot = map->count > 0 ? index_map_slot(map, hash) : NULL;

	return slot && slot->hash == hash ? (int)slot->index : -ENOENT;
}

/* Returns the index, or -ENOMEM. */
int index_map_add(struct index_map *map, uint64_t hash, int index);

/* Numbers hashes from 0 in the order in which they first come. Returns the number, or -ENOMEM. */
static inline int index_map_number(struct index_map *map, uint64_t hash) {
	int index = index_map_get(map, hash);

	return index >= 0 ? index : index_map_add(map, hash, (int)map->count);
}
