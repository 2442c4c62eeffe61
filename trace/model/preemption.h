/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/util/macro.h"

/* A preempted wave can come back in any slot, and its token does not say whose it is. That is known
 * only while all the saved waves have one owner. Zeroed, this is ready. */
struct saved_waves {
	bool any;
	uint64_t count;
	/* 0 if it is not known. */
	uint64_t owner;
};

static inline void saved_waves_add(struct saved_waves *saved, uint64_t owner) {
	saved->owner = saved->count++ == 0 || saved->owner == owner ? owner : 0;
	saved->any = true;
}

/* Gives the owner of a wave that is restored. */
static inline uint64_t saved_waves_take(struct saved_waves *saved) {
	if (saved->count == 0)
		return 0;
	saved->count--;
	return saved->owner;
}
