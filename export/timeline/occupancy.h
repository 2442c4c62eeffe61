/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/model/model.h"

/* Occupancy from `start_ns` to `end_ns`, in finer bins than the model's where that is cheap or a
 * narrow window calls for it; otherwise the model's own. */
struct occupancy {
	struct model_occupancy bins;
	float *storage;
};

/* Fails only with -ENOMEM. */
int occupancy_init(struct occupancy *occupancy, const struct model *model, uint64_t start_ns,
		   uint64_t end_ns);
void occupancy_done(struct occupancy *occupancy);
