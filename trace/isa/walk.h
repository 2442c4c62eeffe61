/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/isa/busy.h"
#include "trace/isa/life.h"
#include "trace/isa/pending.h"

/* Follows one wave through its code, and books each instruction that it reports. Waves take
 * turns in a stream, so steps are queued and then booked in runs, which a processor can predict. */

/* One reported instruction. */
struct step {
	uint64_t begin, latency, stall, idle;
	/* Where a jump goes, once `has_target`. */
	uint64_t target;
	uint8_t class; /* enum isa_class */
	bool has_target;
	/* It may be no instruction at all, and counts only if the code has such a one here. */
	bool doubtful;
	/* It began outside the window, and only moves the wave on. */
	bool outside;
};

/* A word of code. Without the code, it is not known. */
struct place {
	struct tally_code *code;
	/* May lie outside the code, even before it. */
	int64_t word;
};

/* Where a wave stands. */
struct position {
	struct place next;
	/* GFX9: the barrier that it has entered, and whose end it reports next. */
	struct place barrier;
};

/* A place at which a wave may have begun. */
struct entry {
	/* NULL if unknown. */
	const struct rgp_shader *code;
	uint64_t offset;
	/* If not, a wave that began here books nothing. */
	bool selected;
};

#define MAX_ENTRIES 16

struct entries {
	/* The likeliest first. */
	struct entry items[MAX_ENTRIES];
	size_t count;
	/* The first holds unless the tokens speak against it, and for another. */
	bool first_presumed;
};

/* GFX9 counts time in so many cycles. */
#define GCN_TICK 4

struct walk_rules {
	/* Tokens are those of GFX9. */
	bool gcn;
	bool hides_barrier_wait;
};

/* The cycles in which an instruction has to begin if it is to count. */
struct walk_window {
	uint64_t start, length;
};

/* Set the first four members and zero the rest. It serves wave after wave. */
struct walk {
	struct tally *tally;
	/* Of its SIMD. */
	struct busy *busy;
	struct walk_rules rules;
	struct walk_window window;

	/* The end of the latest instruction, or the start of the wave. */
	uint64_t horizon;
	/* They are booked once there are `due` of them, as far as no jump lacks its target and
	 * there are enough to settle a doubt. */
	struct step *queue;
	size_t n_queued, due, queue_capacity;
	bool selected, counted;

	struct position position;
	/* Where the wave began, until it is counted there. */
	struct tally_code *origin;
	struct life life;
	/* While there are any, the steps have yet to show which it was. */
	struct entries entries;
	struct pending pending;
};

#define WALK_NO_TIME UINT64_MAX

/* Takes at least one entry. `time` is WALK_NO_TIME if unknown. */
void walk_begin(struct walk *walk, const struct entries *entries, uint64_t time);

static inline void walk_forget_time(struct walk *walk) {
	walk->horizon = WALK_NO_TIME;
}

/* Makes room for another step. False if there is no use for it. */
bool walk_make_room(struct walk *walk);

/* Takes an instruction that began at `time`. */
static _always_inline_ void walk_step(struct walk *walk, struct step step, uint64_t time) {
	if (unlikely(walk->n_queued >= walk->due) && !walk_make_room(walk))
		return;
	uint64_t horizon = walk->horizon == WALK_NO_TIME ? time : walk->horizon;
	struct step *queued = &walk->queue[walk->n_queued++];

	__builtin_prefetch(queued + 3, 1);
	walk->horizon = MAX(horizon, time + step.latency);
	queued->begin = time;
	queued->latency = step.latency;
	queued->stall = step.stall;
	queued->idle = MAX(time, horizon) - horizon;
	queued->class = step.class;
	queued->has_target = step.has_target;
	queued->doubtful = step.doubtful;
	queued->outside = time - walk->window.start >= walk->window.length;
	if (step.has_target)
		queued->target = step.target;
}

/* The wave goes on at an address that walk_give_target() will give, as after a trap. */
void walk_resume(struct walk *walk);

/* Gives the oldest jump that lacks one its target, which can come after later instructions, and
 * after the wave's end. False if there is no such jump. */
bool walk_give_target(struct walk *walk, uint64_t address);

/* The wave is at an address, though it did not jump. */
void walk_move(struct walk *walk, uint64_t address);

/* Books what is queued, as far as it can. Worth calling when the wave has ended, since a SIMD's
 * record of its work fades. */
void walk_catch_up(struct walk *walk);

/* Books what is waiting, and forgets where the wave is. */
void walk_flush(struct walk *walk);

/* The same, and ends the wave's life. */
void walk_end(struct walk *walk);

void walk_done(struct walk *walk);
