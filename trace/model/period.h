/* SPDX-License-Identifier: MIT */
#pragma once

/* Finds where a sequence of events or of jobs begins anew. Its rounds may differ, and both of its
 * ends may be cut. docs/internals/analysis.md gives the rules. */

#include "common/util/macro.h"

struct period_item {
	uint64_t start_ns, duration_ns;
	/* How long nothing happened before it. */
	uint64_t pause_ns;
	/* Hashes from hash_add(): of what it runs, and of that together with its size. */
	uint64_t kind, sized_kind;
	/* The address that the last draw before it rendered to; 0 if unknown. */
	uint64_t previous_target;
	bool may_begin_round, begins_submit;
};

struct period {
	/* The first item of each round, and last the end of the last round. Malloc'ed. */
	uint32_t *starts;
	/* 0 if there is no period. */
	size_t n_rounds;
	/* The first round is like the others from its beginning. Otherwise it may be cut. */
	bool first_is_whole;
	/* Pauses, submits or a swapchain show where rounds end, and not their content alone. */
	bool delimited;
};

void period_done(struct period *period);

/* With `by_content`, items of one kind are known to do the same work, which is not so of jobs.
 * Fails only with -ENOMEM. */
int period_find(const struct period_item *items, size_t count, bool by_content, struct period *ret);
