/* SPDX-License-Identifier: MIT */
#include "trace/model/areas.h"
#include "common/util/array.h"

#define FIRST_STEP 4

static int take_area(struct areas *areas, uint64_t time) {
	struct area *area = ARRAY_PUSH(areas->items, areas->count, areas->capacity);

	if (!area)
		return -ENOMEM;
	for (unsigned stage = 0; stage < STAGE_SLOTS; stage++)
		area->cycles[stage] = areas->cycles[stage] + areas->resident[stage] * time;
	areas->time = time;
	return 0;
}

int areas_advance(struct areas *areas, uint64_t time) {
	if (areas->count == 0) {
		areas->origin = time;
		areas->step = FIRST_STEP;
		return take_area(areas, time);
	}
	while (time > areas->time && time - areas->time >= areas->step) {
		if (take_area(areas, areas->time + areas->step) < 0)
			return -ENOMEM;
		/* The limit is even, so the latest is among those that stay. */
		if (areas->count > areas->limit) {
			areas->count = areas->count / 2 + 1;
			for (size_t i = 1; i < areas->count; i++)
				areas->items[i] = areas->items[2 * i];
			areas->step *= 2;
		}
	}
	return 0;
}

int areas_finish(struct areas *areas, uint64_t time) {
	return areas->count > 0 ? take_area(areas, time) : 0;
}

void areas_add_past(struct areas *areas, unsigned stage, uint64_t start, uint64_t end) {
	if (start < areas->origin) {
		areas->early_waves++;
		areas->early_start = start;
		start = areas->origin;
	}
	if (end <= start)
		return;
	areas->cycles[stage] += end - start;
	for (size_t i = (start - areas->origin) / areas->step + 1; i < areas->count; i++)
		areas->items[i].cycles[stage] += MIN(areas->origin + i * areas->step, end) - start;
}
