/* SPDX-License-Identifier: MIT */
#include <string.h>

#include "common/util/array.h"
#include "trace/isa/walk.h"

/* How many steps settle a doubt, and how many of them must fit to justify a repair. */
#define LOOKAHEAD 32
#define MIN_EVIDENCE 8
/* How many steps usually tell one shader from another. If they do not, twice as many are tried. */
#define ENTRY_LOOKAHEAD 128
/* How many steps wait for a jump's target before it is given up. */
#define MAX_QUEUED 4096
#define MAX_SILENT 32
#define MAX_STEPPED_OVER 8

#define KIND(name) (1U << INSTRUCTION_##name)

/* The kinds of instruction that a class stands for. */
static const uint32_t usual_kinds[ISA_CLASS_COUNT] = {
	[ISA_SCALAR] = KIND(SCALAR) | KIND(CONTROL),
	[ISA_SCALAR_MEMORY] = KIND(SCALAR_MEMORY),
	[ISA_VECTOR] = KIND(VECTOR),
	[ISA_VECTOR_MEMORY] = KIND(VECTOR_MEMORY),
	[ISA_LDS] = KIND(LDS),
	/* Access to the global data share takes the path of exports. */
	[ISA_EXPORT] = KIND(EXPORT) | KIND(LDS),
	[ISA_BRANCH_TAKEN] = KIND(BRANCH),
	[ISA_BRANCH_NOT_TAKEN] = KIND(BRANCH),
	[ISA_JUMP] = KIND(JUMP) | KIND(BRANCH),
	[ISA_MESSAGE] = KIND(CONTROL) | KIND(BARRIER) | KIND(END),
	[ISA_IMMEDIATE] = KIND(CONTROL) | KIND(ALU_WAIT) | KIND(BARRIER) | KIND(TRAP),
	[ISA_BARRIER] = KIND(BARRIER),
	[ISA_TRAP] = KIND(TRAP),
	[ISA_END] = KIND(END),
	[ISA_OTHER] = ~(KIND(INVALID) | KIND(PADDING)),
};

const uint32_t walk_plain_kinds[ISA_CLASS_COUNT] = {
	[ISA_SCALAR] = KIND(SCALAR),
	[ISA_SCALAR_MEMORY] = KIND(SCALAR_MEMORY),
	[ISA_VECTOR] = KIND(VECTOR),
	[ISA_VECTOR_MEMORY] = KIND(VECTOR_MEMORY),
	[ISA_LDS] = KIND(LDS),
	[ISA_EXPORT] = KIND(EXPORT),
	[ISA_BRANCH_TAKEN] = KIND(BRANCH),
	[ISA_BRANCH_NOT_TAKEN] = KIND(BRANCH),
	[ISA_IMMEDIATE] = KIND(CONTROL),
};

/* Some scalar instructions need no unit, and on RDNA neither does vector work without a lane. */
#define IMMEDIATE_KINDS (KIND(SCALAR) | KIND(SCALAR_MEMORY) | KIND(HINT))
#define LANE_KINDS (KIND(VECTOR) | KIND(VECTOR_MEMORY) | KIND(LDS) | KIND(EXPORT))

#define STRAIGHT_KINDS (IMMEDIATE_KINDS | LANE_KINDS | KIND(CONTROL) | KIND(BARRIER))

static bool is_among(const struct tally_cell *cell, unsigned kinds) {
	return kinds >> cell->decoded.kind & 1;
}

static bool is_usual(const struct step *step, const struct tally_cell *cell) {
	return is_among(cell, usual_kinds[step->class]);
}

static bool fits(const struct walk *walk, const struct step *step, const struct tally_cell *cell) {
	return is_usual(step, cell) ||
	       (step->class == ISA_IMMEDIATE &&
		is_among(cell, IMMEDIATE_KINDS | (walk->rules.gcn ? 0 : LANE_KINDS)));
}

/* Whether the instruction leaves no token, as a rule. */
static bool is_silent(const struct walk *walk, const struct step *step,
		      const struct tally_cell *cell) {
	return cell->decoded.kind == INSTRUCTION_HINT ||
	       (cell->decoded.kind == INSTRUCTION_ALU_WAIT && step->class != ISA_IMMEDIATE) ||
	       (cell->decoded.kind == INSTRUCTION_BARRIER && walk->rules.hides_barrier_wait &&
		step->class != ISA_BARRIER);
}

static bool is_return(const struct step *step) {
	return step->class == ISA_JUMP && step->doubtful;
}

static struct position locate(struct tally *tally, uint64_t address) {
	address &= RGP_ADDRESS_MASK;

	const struct rgp_shader *shader = tally->code ? rgp_code_find(tally->code, address) : NULL;
	if (!shader || (address - shader->address) / 4 >= shader->size / 4)
		return (struct position){0};
	return (struct position){tally_table(tally, shader), (address - shader->address) / 4};
}

static struct tally_cell *load_cell(struct tally *tally, struct position *at) {
	if (at->table && (uint64_t)at->word >= at->table->n_cells) {
		const struct rgp_shader *code = at->table->code;

		*at = code->loaded ? locate(tally, code->address + (uint64_t)at->word * 4)
				   : (struct position){0};
	}
	if (!at->table)
		return NULL;

	struct tally_cell *cell = &at->table->cells[at->word];
	cell->decoded = tally_decode(at->table->code, at->word);
	return cell;
}

/* NULL if the position is unknown, or has left the code. */
static inline struct tally_cell *cell_at(struct tally *tally, struct position *at) {
	if (!at->table)
		return NULL;
	if (likely((uint64_t)at->word < at->table->n_cells &&
		   at->table->cells[at->word].decoded.size > 0))
		return &at->table->cells[at->word];
	return load_cell(tally, at);
}

static void pass(struct position *at, const struct tally_cell *cell) {
	at->word += cell->decoded.size / 4;
}

/* The instruction that a step is laid on, and what came just before it. */
struct match {
	struct tally_cell *cell, *hidden_barrier;
	bool after_silent;
};

static inline struct match seek(const struct walk *walk, struct position *at,
				const struct step *step) {
	struct match match = {.cell = cell_at(walk->tally, at)};

	for (unsigned i = 0; match.cell && is_silent(walk, step, match.cell) && i < MAX_SILENT;
	     i++) {
		if (match.cell->decoded.kind == INSTRUCTION_BARRIER)
			match.hidden_barrier = match.cell;
		match.after_silent = true;
		pass(at, match.cell);
		match.cell = cell_at(walk->tally, at);
	}
	return match;
}

static inline void advance(const struct walk *walk, struct position *at, const struct step *step,
			   struct tally_cell *cell) {
	bool enters_barrier = walk->rules.gcn && step->class == ISA_MESSAGE &&
			      cell->decoded.kind == INSTRUCTION_BARRIER;

	at->barrier = enters_barrier ? cell : NULL;
	pass(at, cell);
	if (step->class == ISA_BRANCH_TAKEN || step->class == ISA_JUMP)
		at->word += cell->decoded.branch_offset / 4;
	if (is_among(cell, KIND(JUMP) | KIND(END)))
		*at = (struct position){0};
}

static bool leaves_barrier(const struct position *at, const struct step *step) {
	return at->barrier && step->class == ISA_IMMEDIATE;
}

/* How many of the steps would fit, with the first on the instruction at `at`. */
static size_t rehearse(const struct walk *walk, struct position at, const struct step *steps,
		       size_t count) {
	for (size_t i = 0; i < count; i++) {
		const struct step *step = &steps[i];

		if (i > 0 && leaves_barrier(&at, step)) {
			at.barrier = NULL;
			continue;
		}

		struct tally_cell *cell =
			i == 0 ? cell_at(walk->tally, &at) : seek(walk, &at, step).cell;
		if (!cell || !fits(walk, step, cell))
			return step->doubtful ? count : i;
		if (step->class == ISA_JUMP)
			break;
		advance(walk, &at, step, cell);
	}
	return count;
}

static inline void book(struct walk *walk, struct isa_cost *cost, const struct step *step) {
	if (step->outside)
		return;
	isa_cost_add(cost, &(struct isa_cost){1, step->latency, step->stall, step->idle});
	walk->quick = walk->horizon != WALK_NO_TIME;
	if (likely(walk->counted))
		return;

	walk->counted = true;
	walk->tally->waves++;
	if (walk->origin)
		walk->origin->waves++;
}

static inline void commit(struct walk *walk, struct position at, const struct step *step,
			  struct match match) {
	book(walk, &match.cell->cost, step);
	if (match.hidden_barrier && !step->outside) {
		match.hidden_barrier->cost.latency += step->idle;
		match.cell->cost.idle -= step->idle;
	}
	advance(walk, &at, step, match.cell);
	walk->position = at;
}

static void commit_unplaced(struct walk *walk, const struct step *step) {
	walk->position = (struct position){0};
	if (!step->doubtful)
		book(walk, &walk->tally->unplaced[step->class], step);
}

/* An immediate step can be a neighbour's: a silent instruction does report at times, and an ALU
 * wait is not known always to. */
static bool has_rival(const struct walk *walk, struct position at, const struct step *step,
		      struct match match) {
	if (match.cell->decoded.kind != INSTRUCTION_ALU_WAIT)
		return match.hidden_barrier || (match.after_silent && !is_usual(step, match.cell));

	pass(&at, match.cell);
	const struct tally_cell *next = seek(walk, &at, step).cell;
	return next && is_usual(step, next);
}

/* Books a step unless there is doubt about its place. */
static inline bool take(struct walk *walk, const struct step *step) {
	struct position at = walk->position;

	if (unlikely(leaves_barrier(&at, step))) {
		book(walk, &at.barrier->cost, step);
		at.barrier->cost.hits -= !step->outside;
		walk->position.barrier = NULL;
		return true;
	}

	struct match match = seek(walk, &at, step);
	if (!match.cell) {
		commit_unplaced(walk, step);
		return true;
	}
	if (unlikely(!fits(walk, step, match.cell)))
		return step->doubtful;

	if (step->class == ISA_IMMEDIATE && has_rival(walk, at, step, match))
		return false;

	commit(walk, at, step, match);
	return true;
}

/* One way to place a step. */
struct reading {
	struct position at;
	struct match match;
	size_t reach;
	/* The higher wins between readings that reach equally far. */
	unsigned likelihood;
	unsigned stepped_over;
};

static unsigned likelihood(const struct walk *walk, const struct step *step,
			   const struct tally_cell *cell) {
	if (cell->decoded.kind == INSTRUCTION_HINT)
		return 0;
	if (is_silent(walk, step, cell))
		return 2;
	return is_usual(step, cell) ? 3 : 1;
}

/* Tries the first step on the next instruction that reports, and on the silent ones before it.
 * While none fits, it steps over up to `max_stepped_over` others. */
static struct reading best_reading(const struct walk *walk, const struct step *steps, size_t count,
				   unsigned max_stepped_over) {
	struct reading best = {0}, next = {.at = walk->position};

	for (unsigned i = 0; i <= MAX_SILENT; i++) {
		struct tally_cell *cell = next.match.cell = cell_at(walk->tally, &next.at);
		if (!cell)
			break;

		next.reach = rehearse(walk, next.at, steps, count);
		next.likelihood = likelihood(walk, steps, cell);
		if (next.stepped_over > 0 && next.reach < MIN(count, MIN_EVIDENCE))
			next.reach = 0;
		if ((CMP(next.reach, best.reach) ?: CMP(next.likelihood, best.likelihood)) > 0)
			best = next;

		if (!is_silent(walk, steps, cell) && cell->decoded.kind != INSTRUCTION_ALU_WAIT) {
			if (best.reach > 0 || !is_among(cell, STRAIGHT_KINDS) ||
			    next.stepped_over++ == max_stepped_over)
				break;
		} else if (cell->decoded.kind == INSTRUCTION_BARRIER)
			next.match.hidden_barrier = cell;
		pass(&next.at, cell);
	}
	return best;
}

static void swap_first_two(struct step *steps) {
	struct step first = steps[0];

	steps[0] = steps[1];
	steps[1] = first;
}

/* Books the first step by the reading under which most of the steps behind it fit. */
static void settle(struct walk *walk, struct step *steps, size_t count) {
	struct reading best = best_reading(walk, steps, count, MAX_STEPPED_OVER);

	/* GFX9 can report two neighbours in the wrong order. */
	if (walk->rules.gcn && count >= 2 && steps[0].class != ISA_JUMP &&
	    steps[1].class != ISA_JUMP && !steps[1].doubtful) {
		swap_first_two(steps);

		struct reading swapped = best_reading(walk, steps, count, 0);
		if (swapped.reach >= MAX(best.reach, MIN(count, MIN_EVIDENCE)))
			best = swapped;
		else
			swap_first_two(steps);
	}

	if (best.reach > 0) {
		walk->tally->stepped_over += steps->outside ? 0 : best.stepped_over;
		commit(walk, best.at, steps, best.match);
		return;
	}

	struct tally_cell *cell = seek(walk, &walk->position, steps).cell;
	if (cell && !steps->outside)
		cell->mismatches++;
	commit_unplaced(walk, steps);
}

static struct position entry_position(struct walk *walk, const struct entry *entry) {
	return (struct position){entry->code ? tally_table(walk->tally, entry->code) : NULL,
				 (int64_t)(entry->offset / 4)};
}

static void enter(struct walk *walk, const struct entry *entry) {
	walk->selected = entry->selected;
	walk->position = entry->selected ? entry_position(walk, entry) : (struct position){0};
	walk->origin = walk->position.table;
	walk->entries.count = 0;
	if (!entry->selected)
		walk->n_queued = 0;
}

static bool fits_queue(struct walk *walk, const struct entry *entry) {
	const struct step *steps = &walk->queue[walk->first];
	struct position at = entry_position(walk, entry);

	return seek(walk, &at, steps).cell &&
	       rehearse(walk, at, steps, walk->n_queued) == walk->n_queued;
}

/* Gives the likeliest entry that all queued steps fit. If they fit other code as well, more steps
 * have to tell, unless these are the `last`; and then it is unknown if that is another stage's. */
static bool choose_entry(struct walk *walk, bool last, struct entry *ret) {
	const struct entries *entries = &walk->entries;
	const struct entry *chosen = NULL;
	struct entry unknown = {.selected = true};

	FOREACH_ARRAY (entry, entries->items, entries->count)
		unknown.selected &= entry->selected;
	*ret = entries->first_presumed ? entries->items[0] : unknown;

	FOREACH_ARRAY (entry, entries->items, walk->n_queued > 0 ? entries->count : 0) {
		if (!fits_queue(walk, entry))
			continue;
		if (!chosen) {
			chosen = entry;
			*ret = *entry;
		} else if (!last) {
			return false;
		} else if (chosen->code->stage != entry->code->stage &&
			   !(chosen == entries->items && entries->first_presumed)) {
			*ret = unknown;
		}
	}
	return true;
}

static void drain(struct walk *walk, bool all) {
	if (walk->entries.count > 0) {
		bool due = walk->n_queued >= ENTRY_LOOKAHEAD &&
			   __builtin_popcountll(walk->n_queued) == 1;
		struct entry entry;

		if ((!due && !all) ||
		    !choose_entry(walk, all || walk->n_queued >= MAX_QUEUED, &entry))
			return;
		enter(walk, &entry);
	}

	while (walk->n_queued > 0) {
		struct step *step = &walk->queue[walk->first];

		if (step_lacks_target(step) && !all && walk->n_queued < MAX_QUEUED)
			break;

		if (is_return(step))
			walk->position = (struct position){0};
		else if (!take(walk, step)) {
			if (walk->n_queued < LOOKAHEAD && !all)
				break;
			settle(walk, step, MIN(walk->n_queued, LOOKAHEAD));
		}
		if (step->has_target)
			walk->position = locate(walk->tally, step->target);
		walk->first++;
		walk->n_queued--;
	}

	if (walk->first > walk->n_queued) {
		memmove(walk->queue, walk->queue + walk->first,
			walk->n_queued * sizeof(*walk->queue));
		walk->first = 0;
	}
}

static void enqueue(struct walk *walk, const struct step *step) {
	if (!ARRAY_GROW(walk->queue, walk->queue_capacity, walk->first + walk->n_queued + 1)) {
		walk->tally->error = -ENOMEM;
		return;
	}
	walk->queue[walk->first + walk->n_queued++] = *step;
	drain(walk, false);
}

void walk_begin(struct walk *walk, const struct entries *entries, uint64_t time) {
	walk_flush(walk);
	walk->counted = walk->quick = false;
	walk->horizon = time;
	if (entries->count == 1 && entries->first_presumed) {
		enter(walk, entries->items);
		return;
	}
	walk->entries = *entries;
	walk->selected = true;
}

void walk_step_slow(struct walk *walk, struct step step, uint64_t time) {
	if (!walk->selected)
		return;

	if (walk->horizon == WALK_NO_TIME)
		walk->horizon = time;
	step.outside = !walk_is_in_window(walk, time);
	step.idle = walk_pass_time(walk, &step, time);
	if (walk->n_queued > 0 || walk->entries.count > 0 || step.class == ISA_JUMP ||
	    !take(walk, &step))
		enqueue(walk, &step);
}

void walk_resume(struct walk *walk) {
	if (walk->selected)
		enqueue(walk, &(struct step){.class = ISA_JUMP, .doubtful = true});
}

bool walk_give_target(struct walk *walk, uint64_t address) {
	for (size_t i = 0; i < walk->n_queued; i++)
		if (step_give_target(&walk->queue[walk->first + i], address)) {
			drain(walk, false);
			return true;
		}
	return false;
}

void walk_move(struct walk *walk, uint64_t address) {
	walk_resume(walk);
	(void)walk_give_target(walk, address);
}

void walk_flush(struct walk *walk) {
	drain(walk, true);
	walk->position = (struct position){0};
}

void walk_done(struct walk *walk) {
	free(walk->queue);
}
