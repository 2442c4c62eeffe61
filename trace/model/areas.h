/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/tokens/launch.h"

/* An engine's occupancy over time, in constant memory. */

/* The lifetimes of all waves up to some moment, by stage. */
struct area {
	uint64_t cycles[STAGE_SLOTS];
};

/* Set `limit`, an even number, and zero the rest. */
struct areas {
	size_t limit;
	/* Area i is taken at `origin + i * step`, but the one of areas_finish() at `time`. */
	struct area *items;
	size_t count, capacity;
	uint64_t origin, step, time;

	/* By stage: the waves in flight, and the ends of all waves less their starts. The area at
	 * any moment follows from the two. */
	uint64_t resident[STAGE_SLOTS], cycles[STAGE_SLOTS];
	/* Before the origin, so many waves of no known stage were resident since `early_start`. */
	uint64_t early_waves, early_start;
};

/* Takes the areas that are due before a wave starts or ends at `time`. This and the next fail only
 * with -ENOMEM. */
int areas_advance(struct areas *areas, uint64_t time);
int areas_finish(struct areas *areas, uint64_t time);

/* Adds a wave that only its end made known, after areas_advance() to that end. */
void areas_add_past(struct areas *areas, unsigned stage, uint64_t start, uint64_t end);
