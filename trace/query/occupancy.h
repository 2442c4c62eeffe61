/* SPDX-License-Identifier: MIT */
#pragma once

/* The waves in a window. The model has them only in coarse bins and as totals of events, so for a
 * window that cuts through them the streams are read again. */

#include "trace/query/filter.h"

struct wave_tally {
	/* The waves that begin in the window, and the time that any spend in it. */
	uint64_t waves, wave_ns;
};

struct occupancy {
	const struct selection *selection;
	/* The bins hold the waves' parts inside `span`, though the last may reach beyond it. */
	struct model_occupancy bins;
	struct model_span span;
	/* The waves in the window that belong to no listed event. */
	uint64_t other_waves;

	/* Private. NULL unless the streams were read again. */
	float *storage;
	struct wave_tally *events;
};

/* These fail only with -ENOMEM. The second makes the bins finer, where that is cheap. */
int occupancy_init(struct occupancy *occupancy, const struct selection *selection);
int occupancy_refine(struct occupancy *occupancy);
void occupancy_done(struct occupancy *occupancy);

struct wave_tally occupancy_of_event(const struct occupancy *occupancy, uint32_t event);

/* The time that waves spend in a span, added up, going by the bins. */
double occupancy_wave_time(const struct occupancy *occupancy, struct model_span span);
/* Fills `columns` with the mean resident waves in equal parts of a span. Gives the most that any
 * bin or column has. */
double occupancy_chart(const struct occupancy *occupancy, struct model_span span, double *columns,
		       unsigned count);

/* Resident waves as a part of the wave slots, and the most of that which a shader can reach. */
double occupancy_share(const struct model *model, double waves);
double occupancy_limit(const struct model_shader *shader);
