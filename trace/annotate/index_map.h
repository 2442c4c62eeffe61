/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/util/macro.h"

/* Maps well-mixed hashes other than 0 to indices. It is looked up once a launch, so it is kept
 * dense enough to stay in the cache. Zeroed, it is empty; free `slots` afterwards. */
struct index_map {
	struct index_slot {
		uint64_t hash;
		uint32_t index;
	} _packed_ *slots;
	size_t n_slots, count;
};

static inline struct index_slot *index_map_slot(const struct index_map *map, uint64_t hash) {
	for (size_t at = hash >> 32;; at++) {
		struct index_slot *slot = &map->slots[at & (map->n_slots - 1)];

		if (slot->hash == hash || slot->hash == 0)
			return slot;
	}
}

/* -ENOENT if it is not there. */
static inline int index_map_get(const struct index_map *map, uint64_t hash) {
	const struct index_slot *slot = map->count > 0 ? index_map_slot(map, hash) : NULL;

	return slot && slot->hash == hash ? (int)slot->index : -ENOENT;
}

/* Returns the index, or -ENOMEM. */
int index_map_add(struct index_map *map, uint64_t hash, int index);
