/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/query/filter.h"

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

/* Resident waves as a part of the wave slots, and the most of that which a shader can reach. */
double occupancy_share(const struct model *model, double waves);
double occupancy_limit(const struct model_shader *shader);

/* The mean number of resident waves over a span, going by the model's bins. */
double mean_resident_waves(const struct model *model, uint64_t start_ns, uint64_t end_ns);
/* Fills `columns` with that mean for equal parts of a span, and gives the highest. */
double occupancy_chart(const struct model *model, struct model_span span, double *columns,
		       unsigned count);
