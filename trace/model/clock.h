/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/util/macro.h"

/* Turns an engine's cycles into time. The shader clock varies and cycle 0 is another moment on each
 * engine, so where a stream has samples of the constant-rate clock, it goes by those. A stream may
 * be several traces end to end, here "segments", with any amount of time between them. */

struct clock_sample {
	uint64_t cycles;
	/* Since the engine's first sample. */
	uint64_t ticks;
	size_t segment;
};

/* Time at `cycles`, and its rate from there up to the next point. */
struct clock_point {
	uint64_t cycles;
	double ns, ns_per_cycle;
	size_t segment;
	bool sampled;
};

/* Zeroed, it is ready. */
struct engine_clock {
	struct clock_sample *samples;
	size_t n_samples, samples_capacity;
	/* Samples are thinned out to this many cycles apart, and not even looked at within the
	 * second number of the last one. */
	uint64_t spacing, too_soon;
	struct clock_sample last;
	/* As the stream has them: only the low `width` bits. */
	uint64_t first_reading, last_reading;
	unsigned width;
	/* Summed over the steps between samples, for the mean rate. */
	double spanned_cycles, spanned_ticks;

	/* Where each segment but the first begins. */
	uint64_t *restarts;
	size_t n_restarts, restarts_capacity;

	/* Moments that are known, in any order. */
	struct clock_point *anchors;
	size_t n_anchors, anchors_capacity;
	/* By segment: it has an anchor from a sample. */
	bool *sampled;

	struct clock_point *points;
	size_t n_points, points_capacity;
	double ns_per_cycle;
};

void engine_clock_done(struct engine_clock *clock);

/* Whether a sample would be ignored. A long trace has far more of them than are kept. */
static inline bool engine_clock_is_too_soon(const struct engine_clock *clock, uint64_t cycles) {
	return clock->last.segment == clock->n_restarts &&
	       cycles - clock->last.cycles < clock->too_soon;
}

/* While reading the stream. These and the next three fail only with -ENOMEM. */
int engine_clock_sample(struct engine_clock *clock, uint64_t cycles, uint64_t reading,
			unsigned width);
int engine_clock_restart(struct engine_clock *clock, uint64_t cycles);

/* Makes anchors of the samples, the first of which is at `first_ns`; of none if `ns_per_tick` is 0.
 * `ns_per_cycle` serves where there are none. The clock can be read from then on. */
int engine_clock_start(struct engine_clock *clock, double first_ns, double ns_per_tick,
		       double ns_per_cycle);
/* Adds a moment known from another engine, which counts after the next engine_clock_build(). */
int engine_clock_anchor(struct engine_clock *clock, struct clock_point anchor);
int engine_clock_build(struct engine_clock *clock);

/* Adds to every time, once the clock has been built for the last time. */
void engine_clock_shift(struct engine_clock *clock, double ns);

/* `earlier` is the segment of an earlier moment. */
size_t engine_clock_segment(const struct engine_clock *clock, uint64_t cycles, size_t earlier);

/* Never decreases with the cycles. `hint` starts at 0, and makes nearby readings quick. */
double clock_points_read(const struct clock_point *points, size_t count, uint64_t cycles,
			 size_t *hint);

static inline double engine_clock_read(const struct engine_clock *clock, uint64_t cycles,
				       size_t *hint) {
	return clock_points_read(clock->points, clock->n_points, cycles, hint);
}

/* The difference of two readings of a counter that wraps at `width` bits. */
static inline int64_t clock_difference(uint64_t later, uint64_t earlier, unsigned width) {
	return (int64_t)((later - earlier) << (64 - width)) >> (64 - width);
}

/* Rounds to a model time. The ceiling leaves room to add two of them. */
static inline uint64_t clock_round(double ns) {
	return ns > 0 ? (int64_t)MIN(ns + 0.5, 0x1p62) : 0;
}
