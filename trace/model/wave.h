/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/model/model.h"

struct wave {
	const struct model_engine *engine;
	struct wave_place place;
	/* In the stream's own cycles. model_engine_time() converts them. */
	uint64_t start, end;
	/* If not, it began before the trace or amid lost packets, and `start` is when those ended.
	 */
	bool started;
	/* It is the rest of a wave that was preempted, whose first part came earlier. */
	bool restored;
	/* If not, the trace stopped or lost packets first, and `end` is when it was last known to
	 * run. */
	bool ended;
	/* An enum rgp_stage, or STAGE_UNKNOWN. */
	unsigned stage;
	/* An index into the model's events, or MODEL_NONE. */
	uint32_t event;
};

/* Streams the waves of a model in constant memory: engine by engine, as their ends become known. */
struct wave_iterator;

/* NULL when out of memory. The model must outlive it. */
struct wave_iterator *wave_iterator_new(const struct model *model);
void wave_iterator_free(struct wave_iterator *iterator);
DEFINE_CLEANUP(struct wave_iterator *, wave_iterator_free)

/* 1 with a wave, 0 at the end, or -ENOMEM. */
int wave_iterator_next(struct wave_iterator *iterator, struct wave *ret);
