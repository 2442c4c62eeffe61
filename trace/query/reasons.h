/* SPDX-License-Identifier: MIT */
#pragma once

/* What the figures say about the costliest shaders and about the idle time. docs/reports.md lists
 * the rules. */

#include "trace/query/summary.h"

enum reason_kind {
	/* A launch has `value` waves where `of` would fit. */
	REASON_SMALL_LAUNCH,
	/* A resource allows `value` waves on a SIMD, out of `of`. */
	REASON_LIMITED,
	/* For these two, `value` is a percentage of the shader's time. */
	REASON_MEMORY_BUSY,
	REASON_LDS_CONFLICTS,
	REASON_SCRATCH,

	/* No wave runs for a share `value` of the time. One of the next three may follow. */
	REASON_IDLE,
	REASON_IN_BARRIERS,
	/* `value` is an enum job_gap_cause. */
	REASON_JOB_GAPS,
	/* `value` is the duration of the longest. */
	REASON_MANY_GAPS,
};

struct reason {
	enum reason_kind kind;
	/* The shader that it is about, or NULL for the idle time. */
	const struct group *group;
	double value, of;
};

struct reasons {
	/* Those about one thing follow each other. */
	struct reason items[32];
	size_t count;
};

void reasons_find(const struct summary *summary, struct reasons *ret);
