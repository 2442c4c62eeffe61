/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/isa/timing.h"
#include "trace/model/preemption.h"

/* As many as the graphics pipeline has contexts. */
#define RECENT_EVENTS 8

/* Joins the tokens of one engine to the code. Set the first six members and zero the rest. */
struct stitcher {
	const struct model *model;
	const struct model_engine *engine;
	/* Which waves count, and the model times at which their instructions do. */
	const struct selection *selection;
	uint64_t from_ns, to_ns;

	struct tally tally;
	struct life_log lives;
	/* The waves that began on the traced unit, and those of them that were selected. */
	uint64_t unit_waves, selected_waves;

	const struct timing_family *family;
	void *timing;
	/* For each traced SIMD. */
	struct busy *busy;
	struct launch_tracker *launches;
	/* By a token's first byte, the bits that it has unless it is of a wave on another unit. */
	struct place_pattern {
		uint32_t mask, value;
	} ours[256];
	struct scan_record *kept;
	size_t kept_capacity;
	/* The latest events of the graphics queue, in a ring; `n_recent` counts on. */
	uint32_t recent[RECENT_EVENTS];
	size_t n_recent;
	struct walk walks[TIMING_SLOTS];
	/* Bits of the slots that hold a wave, and of those whose last wave was saved. */
	uint64_t occupied, saved_from;
	unsigned last_ended;
	/* Their owners are 1 if they were not selected, and 2 if they were. */
	struct saved_waves saved;
};

/* The tokens that a stitcher needs of such a stream. */
uint32_t stitcher_kinds(const struct token_format *format);

/* Needs an engine whose stream has a format, and the first members of the tally and the log. */
int stitcher_start(struct stitcher *stitcher);
int stitcher_feed(struct stitcher *stitcher, const struct scan_batch *batch);
/* At the end of the stream. */
void stitcher_finish(struct stitcher *stitcher);
void stitcher_done(struct stitcher *stitcher);
