/* SPDX-License-Identifier: MIT */
#pragma once

/* What a request means for one GPU: engines, counters, and buffers that fit its free memory. */

#include "daemon/channel.h"
#include "daemon/worker/device/gpu.h"
#include "spm/layout.h"

struct setup {
	/* Not the request's where the chip can only give counters. */
	enum route route;
	struct sqtt_settings settings;
	struct spm_request counters;
	/* Default counters for which the ring has no room. */
	spm_set left_out;
	/* NULL without counters. */
	struct spm_layout *layout;
};

/* Refuses what cannot work however much memory is free. */
int setup_init(struct setup *setup, const struct gpu *gpu, const struct order *order,
	       struct error *error);
void setup_done(struct setup *setup);

/* Shrinks what the caller left to us until it fits, and refuses a buffer size that the caller gave.
 * Evicting the target's memory to make room would change what is measured. */
int setup_fit_memory(struct setup *setup, const struct gpu *gpu, const struct order *order,
		     struct error *error);

/* The largest buffer per engine that limits and free memory allow, when `in_use` more bytes of
 * trace buffer are about to be freed. */
int setup_largest_buffer(const struct setup *setup, const struct gpu *gpu,
			 const struct config *config, uint64_t in_use, uint64_t *ret,
			 struct error *error);
