/* SPDX-License-Identifier: MIT */
#pragma once

/* Which counters saw all of the work. The blocks around the shaders count a compute wave only if
 * its queue has COMPUTE_PERFCOUNT_ENABLE set. We can set that on the gfx ring alone, and some
 * drivers clear it in every submit. */

#include "rgp/capture.h"
#include "spm/data.h"
#include "trace/jobs/jobs.h"

struct uncounted {
	/* A bit for each enum spm_block that missed work, and why they did. */
	uint64_t blocks;
	const char *reason;
};

/* Takes the series of those blocks out of `samples`. `stream` is any engine's. Both it and `jobs`
 * may be NULL. Fails only with -ENOMEM. */
int drop_uncounted(struct spm_data *samples, const struct rgp_stream *stream,
		   const struct job_trace *jobs, struct uncounted *ret);

/* Those of `counters` that need a block that missed work. */
spm_set uncounted_among(const struct uncounted *uncounted, enum gfx_level level, spm_set counters);
