/* SPDX-License-Identifier: MIT */
#pragma once

/* The spans that a program marked through libsqttd. */

#include "trace/query/filter.h"

struct marked_span {
	const struct result_mark *mark;
	struct model_span span;
	/* How long the jobs ran that the program submitted meanwhile; MODEL_NO_TIME if unknown. */
	uint64_t gpu_ns;
};

/* The spans of one name that have ended. */
struct marked_group {
	const char *name;
	uint64_t count, total_ns, mean_ns, longest_ns, mean_gpu_ns;
};

struct marked_spans {
	/* Those that touch the window, by start; and the groups, the longest in all first. */
	struct marked_span *spans;
	struct marked_group *groups;
	size_t n_spans, n_groups;
};

/* Fails only with -ENOMEM. */
int marked_spans_init(struct marked_spans *marked, const struct selection *selection);
void marked_spans_done(struct marked_spans *marked);
