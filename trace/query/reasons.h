/* SPDX-License-Identifier: MIT */
#pragma once

/* What the figures say about the costliest shaders and about the idle time. The rules are in
 * docs/internals/analysis.md. */

#include "trace/query/summary.h"

enum reason_kind {
	/* Launches have from `value` to `up_to` waves where `of` would fit. */
	REASON_SMALL_LAUNCH,
	/* The resource `limiter` allows `value` waves on a SIMD, out of `of`. */
	REASON_LIMITED,
	/* A workgroup has `value` threads, and leaves a share `up_to` of its waves of `of` empty.
	 */
	REASON_EMPTY_THREADS,
	/* For these two, `value` is a percentage of the time in which the shader runs. */
	REASON_MEMORY_BUSY,
	REASON_LDS_CONFLICTS,
	REASON_SCRATCH,
	/* Its instructions were traced, so a profile may tell what it waits for. */
	REASON_WAITS,

	/* No wave runs for a share `value` of the time, or of the capture's whole window. One of
	 * the next four may follow. */
	REASON_IDLE,
	REASON_IDLE_WINDOW,
	REASON_IN_BARRIERS,
	REASON_IN_WAVELESS_LABELS,
	/* `value` is an enum job_gap_cause. */
	REASON_JOB_GAPS,
	/* `value` is the duration of the longest. */
	REASON_MANY_GAPS,

	/* Waves are held up for a share `value` of the time. */
	REASON_TRACE_STALL,
	REASON_POWER_STALL,
};

struct reason {
	enum reason_kind kind;
	/* The shader that it is about, or NULL. */
	const struct group *group;
	double value, of, up_to;
	enum model_limiter limiter;
	/* It goes on with the sentence of the one before it. */
	bool continues;
};

struct reasons {
	struct reason items[32];
	size_t count;
};

void reasons_find(const struct summary *summary, struct reasons *ret);
