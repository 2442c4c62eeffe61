/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/isa/tally.h"

/* Follows one wave through its code, and books each instruction that it reports. */

/* One reported instruction. */
struct step {
	uint64_t latency, stall, idle;
	/* Where a jump goes, once `has_target`. */
	uint64_t target;
	uint8_t class; /* enum isa_class */
	bool has_target;
	/* It may be no instruction at all, and counts only if the code has such a one here. */
	bool doubtful;
	/* It began outside the window, and only moves the wave on. */
	bool outside;
};

static inline bool step_lacks_target(const struct step *step) {
	return step->class == ISA_JUMP && !step->has_target;
}

/* False if the step has no use for it. */
static inline bool step_give_target(struct step *step, uint64_t address) {
	if (!step_lacks_target(step))
		return false;
	step->target = address;
	step->has_target = true;
	return true;
}

/* Where a wave stands. Without a table, that is not known. */
struct position {
	struct tally_table *table;
	/* May lie outside the table, even before it. */
	int64_t word;
	/* GFX9: the barrier that it has entered, and whose end it reports next. */
	struct tally_cell *barrier;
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

struct walk_rules {
	/* Tokens are those of GFX9. */
	bool gcn;
	bool hides_barrier_wait;
};

/* The cycles in which an instruction has to begin if it is to count. */
struct walk_window {
	uint64_t start, length;
};

/* Set the first three members and zero the rest. It serves wave after wave. */
struct walk {
	struct tally *tally;
	struct walk_rules rules;
	struct walk_window window;

	struct position position;
	/* Where the wave began, until it is counted there. */
	struct tally_table *origin;
	/* With `quick`, it is both, and its horizon is known. */
	bool selected, counted, quick;
	/* The end of the latest instruction, or the start of the wave. */
	uint64_t horizon;

	/* Steps that wait for a jump's target, or for more steps to settle a doubt. */
	struct step *queue;
	size_t first, n_queued, queue_capacity;
	/* While there are any, the steps have yet to show which it was. */
	struct entries entries;
};

#define WALK_NO_TIME UINT64_MAX

/* Takes at least one entry. `time` is WALK_NO_TIME if unknown. */
void walk_begin(struct walk *walk, const struct entries *entries, uint64_t time);

static inline void walk_forget_time(struct walk *walk) {
	walk->horizon = WALK_NO_TIME;
	walk->quick = false;
}

static inline bool walk_is_in_window(const struct walk *walk, uint64_t time) {
	return time - walk->window.start < walk->window.length;
}

/* The general case of walk_step(). */
void walk_step_slow(struct walk *walk, struct step step, uint64_t time);

/* For each class, the kinds of instruction on which it needs no second look. */
extern const uint32_t walk_plain_kinds[ISA_CLASS_COUNT];

/* Gives the step's idle time, and moves the horizon past it. */
static inline uint64_t walk_pass_time(struct walk *walk, const struct step *step, uint64_t time) {
	uint64_t horizon = walk->horizon;

	walk->horizon = MAX(horizon, time + step->latency);
	return MAX(time, horizon) - horizon;
}

/* Takes an instruction that began at `time`. Classes come in no order that a processor could
 * predict, so the usual case does not branch on them. */
static _always_inline_ void walk_step(struct walk *walk, struct step step, uint64_t time) {
	struct position *at = &walk->position;
	uint32_t kinds = walk_plain_kinds[step.class];
	struct isa_cost *cost = NULL;

	if (likely(walk->quick && walk->n_queued == 0 && !at->barrier && kinds != 0 &&
		   walk_is_in_window(walk, time))) {
		if (!at->table)
			cost = &walk->tally->unplaced[step.class];
		else if (likely((uint64_t)at->word < at->table->n_cells)) {
			struct tally_cell *cell = &at->table->cells[at->word];
			int32_t taken = -(step.class == ISA_BRANCH_TAKEN);

			if (likely(kinds >> cell->decoded.kind & 1)) {
				cost = &cell->cost;
				at->word += (cell->decoded.size +
					     (cell->decoded.branch_offset & taken)) >>
					    2;
			}
		}
	}

	if (likely(cost))
		isa_cost_add(cost, &(struct isa_cost){1, step.latency, step.stall,
						      walk_pass_time(walk, &step, time)});
	else
		walk_step_slow(walk, step, time);
}

/* The wave goes on at an address that walk_give_target() will give, as after a trap. */
void walk_resume(struct walk *walk);

/* Gives the oldest jump that lacks one its target, which can come after later instructions, and
 * after the wave's end. False if there is no such jump. */
bool walk_give_target(struct walk *walk, uint64_t address);

/* The wave is at an address, though it did not jump. */
void walk_move(struct walk *walk, uint64_t address);

/* Books what is waiting, and forgets where the wave is. */
void walk_flush(struct walk *walk);

void walk_done(struct walk *walk);
