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

/* Over the time in the window in which any of some events ran, which are given in the order of
 * their starts. A total is unknown unless all that time has samples. */
double events_counter(const struct selection *selection, const uint32_t *events, size_t n_events,
		      const struct model_counter *counter);
/* The same for each event, going by those that have samples. Only for a total. */
double events_counter_mean(const struct selection *selection, const uint32_t *events,
			   size_t n_events, const struct model_counter *counter);

/* Over the selected events if a shader or a label was asked for, and else over the window. */
double selection_counter(const struct selection *selection, const struct model_counter *counter);
/* A total for each second of the window that has samples. */
double selection_counter_rate(const struct selection *selection,
			      const struct model_counter *counter);

/* The part of the window that has samples. */
struct model_span selection_sampled(const struct selection *selection,
				    const struct model_counter *counter);
/* Whether the samples cover a span, but for the little that sampling misses at either end. */
bool counter_covers(const struct model_counter *counter, struct model_span span);

/* A counter that was asked for but has no samples, because it could not see the work or because
 * the ring had no room for it. */
struct absent_counter {
	/* `unit` is NULL for a counter that the catalogue lacks. */
	const char *name, *unit, *reason;
	bool raw;
	/* One of the verdict's notes names it already. */
	bool noted;
};

/* A malloc'ed array; NULL when out of memory. */
struct absent_counter *absent_counters(const struct model *model, size_t *ret_count);
