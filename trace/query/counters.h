/* SPDX-License-Identifier: MIT */
#pragma once

/* Counters over spans of time. Each function gives NAN for what is not known, and takes NULL for a
 * counter. */

#include "trace/query/filter.h"

/* The counters that the text speaks of. */
enum key_counter {
	KEY_INSTRUCTION_HITS,
	KEY_SCALAR_HITS,
	KEY_L0_HITS,
	KEY_L1_HITS,
	KEY_L2_HITS,
	KEY_READ,
	KEY_WRITTEN,
	KEY_MEMORY_BUSY,
	KEY_MEMORY_STALLED,
	KEY_LDS_CONFLICTS,
	KEY_COUNTERS,
};

/* NULL if the model lacks it. */
const struct model_counter *key_counter_find(const struct model *model, enum key_counter key);

/* Over the time in which any of some events ran. */
double events_counter(const struct selection *selection, const uint32_t *events, size_t n_events,
		      const struct model_counter *counter);
/* Over the selected events if a shader or a label was asked for, and else over the window. */
double selection_counter(const struct selection *selection, const struct model_counter *counter);
/* A total for each second of the window that has samples. */
double selection_counter_rate(const struct selection *selection,
			      const struct model_counter *counter);
