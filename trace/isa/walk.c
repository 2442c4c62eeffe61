/* SPDX-License-Identifier: MIT */
#include <string.h>

#include "common/util/array.h"
#include "rgp/bytes.h"
#include "trace/isa/walk.h"

/* How many steps settle a doubt, and how many of them must fit to justify a repair. */
#define LOOKAHEAD 32
#define MIN_EVIDENCE 8
/* How many steps usually tell one shader from another. If they do not, twice as many are tried. */
#define ENTRY_LOOKAHEAD 128
/* How many steps wait for a jump's target before it is given up. */
#define MAX_QUEUED 4096
#define RUN_STEPS 64
#define SCALED_PRODUCT_WORDS 4
#define CACHE_LINE 64
#define PREFETCHED 1024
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

/* Those on which it needs no second look. */
static const uint32_t plain_kinds[ISA_CLASS_COUNT] = {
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

static bool is_among(struct op op, unsigned kinds) {
	return kinds >> op.kind & 1;
}

static bool is_usual(const struct step *step, struct op op) {
	return is_among(op, usual_kinds[step->class]);
}

static bool fits(const struct walk *walk, const struct step *step, struct op op) {
	return is_usual(step, op) ||
	       (step->class == ISA_IMMEDIATE &&
		is_among(op, IMMEDIATE_KINDS | (walk->rules.gcn ? 0 : LANE_KINDS)));
}

/* Whether the instruction leaves no token, as a rule. */
static bool is_silent(const struct walk *walk, const struct step *step, struct op op) {
	return op.kind == INSTRUCTION_HINT ||
	       (op.kind == INSTRUCTION_ALU_WAIT && step->class != ISA_IMMEDIATE) ||
	       (op.kind == INSTRUCTION_BARRIER && walk->rules.hides_barrier_wait &&
		step->class != ISA_BARRIER);
}

static bool step_lacks_target(const struct step *step) {
	return step->class == ISA_JUMP && !step->has_target;
}

static bool is_return(const struct step *step) {
	return step->class == ISA_JUMP && step->doubtful;
}

static struct place locate(struct tally *tally, uint64_t address) {
	const struct rgp_code *code = tally->store->code;

	address &= RGP_ADDRESS_MASK;
	const struct rgp_shader *shader = code ? rgp_code_find(code, address) : NULL;
	if (!shader || (address - shader->address) / 4 >= shader->size / 4)
		return (struct place){0};
	return (struct place){tally_code(tally, shader), (int64_t)(address - shader->address) / 4};
}

/* Of no words if the place is unknown, or has left the code. */
static _always_inline_ struct op op_at(struct tally *tally, struct place *at) {
	if (unlikely(at->code && (uint64_t)at->word >= at->code->n_words)) {
		const struct rgp_shader *shader = at->code->shader;

		*at = shader->loaded ? locate(tally, shader->address + (uint64_t)at->word * 4)
				     : (struct place){0};
	}
	return at->code ? tally_op(at->code, at->word) : (struct op){0};
}

/* In words from the end of the branch. */
static inline int64_t branch_distance(struct place at) {
	return (int16_t)rgp_load_u32(at.code->shader->code + at.word * 4);
}

/* The instruction that a step is laid on, and what came just before it. */
struct match {
	struct place at, hidden_barrier;
	struct op op;
	bool after_silent;
};

static _always_inline_ struct match seek(const struct walk *walk, struct place at,
					 const struct step *step) {
	struct match match = {.at = at};

	match.op = op_at(walk->tally, &match.at);
	for (unsigned i = 0; is_silent(walk, step, match.op) && i < MAX_SILENT; i++) {
		if (match.op.kind == INSTRUCTION_BARRIER)
			match.hidden_barrier = match.at;
		match.after_silent = true;
		match.at.word += match.op.words;
		match.op = op_at(walk->tally, &match.at);
	}
	return match;
}

static inline struct position advance(const struct walk *walk, struct place at, struct op op,
				      const struct step *step) {
	struct position after = {{at.code, at.word + op.words}};

	if (is_among(op, KIND(JUMP) | KIND(END)))
		return (struct position){0};
	if (op.kind == INSTRUCTION_BRANCH &&
	    (step->class == ISA_BRANCH_TAKEN || step->class == ISA_JUMP))
		after.next.word += branch_distance(at);
	if (walk->rules.gcn && step->class == ISA_MESSAGE && op.kind == INSTRUCTION_BARRIER)
		after.barrier = at;
	return after;
}

static bool leaves_barrier(const struct position *at, const struct step *step) {
	return at->barrier.code && step->class == ISA_IMMEDIATE;
}

/* The instruction at a word, or behind a hint there, if the step needs no second look on it.
 * Otherwise one of no words, and the word stays. */
static _always_inline_ struct op plain_op(struct tally_code *code, size_t n_words, int64_t *word,
					  const struct step *step) {
	if (unlikely((uint64_t)*word >= n_words - 1))
		return (struct op){0};
	struct op op = tally_op(code, *word);
	bool hint = op.kind == INSTRUCTION_HINT;

	if (hint)
		op = tally_op(code, *word + 1);
	if (unlikely(!is_among(op, plain_kinds[step->class])))
		return (struct op){0};
	*word += hint;
	return op;
}

/* Gives the number of steps that fit without a second look, and moves past them. */
static size_t rehearse_plain(struct place *at, const struct step *steps, size_t count) {
	struct tally_code *code = at->code;
	int64_t word = at->word;
	size_t i = 0, n_words = MAX(code->n_words, 1);

	for (struct op op; i < count && (op = plain_op(code, n_words, &word, &steps[i])).words > 0;
	     i++) {
		if (steps[i].class == ISA_BRANCH_TAKEN)
			word += branch_distance((struct place){at->code, word});
		word += op.words;
	}
	at->word = word;
	return i;
}

/* How many of the steps would fit, with the first on the instruction at `first`. */
static size_t rehearse(const struct walk *walk, struct place first, const struct step *steps,
		       size_t count) {
	struct position at = {first};

	for (size_t i = 0; i < count; i++) {
		if (i > 0 && at.next.code && !at.barrier.code)
			i += rehearse_plain(&at.next, steps + i, count - i);
		if (i == count)
			break;
		const struct step *step = &steps[i];

		if (leaves_barrier(&at, step)) {
			at.barrier.code = NULL;
			continue;
		}
		struct match match = {.at = at.next};
		if (i == 0)
			match.op = op_at(walk->tally, &match.at);
		else
			match = seek(walk, at.next, step);
		if (match.op.words == 0 || !fits(walk, step, match.op))
			return step->doubtful ? count : i;
		if (step->class == ISA_JUMP)
			break;
		at = advance(walk, match.at, match.op, step);
	}
	return count;
}

static _always_inline_ struct isa_cost cost_of(const struct walk *walk, const struct step *step) {
	uint64_t held = isa_held(step->class, step->latency, step->stall);

	return (struct isa_cost){1, step->latency, step->stall, step->idle,
				 held > 0 ? busy_count(walk->busy, step->begin, held) : 0};
}

/* Of a game's many shaders, few are in the cache. */
static void prefetch(const void *bytes, size_t size) {
	for (size_t i = 0; i < MIN(size, PREFETCHED); i += CACHE_LINE)
		__builtin_prefetch((const char *)bytes + i);
	/* gcc drops a function that does nothing but prefetch. */
	__asm__ volatile("");
}

static void count_wave(struct walk *walk) {
	struct tally_table *table = walk->origin ? tally_table(walk->tally, walk->origin) : NULL;

	walk->counted = true;
	walk->tally->waves++;
	if (!table)
		return;
	table->waves++;
	prefetch(table->cells, walk->origin->n_words * sizeof(*table->cells));
	prefetch(table->causes, table->n_causes * sizeof(*table->causes));
}

/* The tally then holds the place's table, unless this gives false. */
static bool book(struct walk *walk, struct place at, enum isa_class class, uint64_t begin,
		 struct isa_cost cost) {
	if (!walk->counted)
		count_wave(walk);
	struct tally_table *table = at.code ? tally_table(walk->tally, at.code) : NULL;

	if (table)
		tally_add(walk->tally, table->cells, at.word, cost);
	else
		isa_cost_add(&walk->tally->unplaced[class], &cost);
	if (walk->life.log)
		life_add(&walk->life, &(struct isa_step){at.code ? at.code->shader : NULL,
							 at.word * 4, class, begin, cost});
	return table;
}

/* `cost` is NULL if the step does not count. An operation that no lane needs is skipped. */
static _always_inline_ void track(struct walk *walk, struct place at, struct op op,
				  const struct step *step, const struct isa_cost *cost) {
	if (op.access == ACCESS_WAIT)
		pending_wait(&walk->pending, walk->tally, at.code, at.word, cost,
			     op.kind == INSTRUCTION_END);
	else if (op.access != ACCESS_NONE &&
		 (step->class != ISA_IMMEDIATE || !is_among(op, LANE_KINDS)))
		pending_add(&walk->pending, at.code, at.word, op.access);
}

/* CDNA 4's scaled matrix product is two instructions with one token. As AMD does, this gives it a
 * tick of the idle time on either side. */
static inline void add_silent_half(struct walk *walk, struct step *step, struct op op) {
	if (likely(op.words != SCALED_PRODUCT_WORDS) || !walk->rules.gcn)
		return;
	uint64_t before = MIN(step->idle, GCN_TICK), after = 0;

	if (step + 1 < walk->queue + walk->n_queued) {
		after = MIN(step[1].idle, GCN_TICK);
		step[1].idle -= after;
	}
	step->begin -= before;
	step->idle -= before;
	step->latency += before + after;
}

static void commit(struct walk *walk, struct step *step, const struct match *match) {
	add_silent_half(walk, step, match->op);
	struct isa_cost cost = cost_of(walk, step);
	uint64_t entered = step->begin - step->idle;

	if (match->hidden_barrier.code && !step->outside)
		book(walk, match->hidden_barrier, ISA_BARRIER, entered,
		     (struct isa_cost){.latency = TAKE(cost.idle, 0),
				       .hidden = busy_count(walk->busy, entered, step->idle)});
	bool booked = !step->outside && book(walk, match->at, step->class, step->begin, cost);
	track(walk, match->at, match->op, step, booked ? &cost : NULL);
	walk->position = advance(walk, match->at, match->op, step);
}

static void lose_position(struct walk *walk) {
	walk->position = (struct position){0};
	pending_clear(&walk->pending);
}

static void commit_unplaced(struct walk *walk, const struct step *step) {
	lose_position(walk);
	if (!step->doubtful && !step->outside)
		book(walk, (struct place){0}, step->class, step->begin, cost_of(walk, step));
}

/* These two book the first steps, as far as they need no second look, and give their number. */
static size_t commit_plain_unplaced(struct walk *walk, const struct step *steps, size_t count) {
	struct isa_cost *unplaced = walk->tally->unplaced;
	uint8_t held[RUN_STEPS];
	size_t i = 0, n_held = 0;

	for (; i < MIN(count, RUN_STEPS) && steps[i].class != ISA_JUMP && !steps[i].doubtful &&
	       !steps[i].outside;
	     i++) {
		const struct step *step = &steps[i];

		isa_cost_add(&unplaced[step->class],
			     &(struct isa_cost){1, step->latency, step->stall, step->idle});
		held[n_held] = i;
		n_held += isa_held(step->class, step->latency, step->stall) > 0;
	}
	for (size_t j = 0; j < n_held; j++)
		unplaced[steps[held[j]].class].hidden += cost_of(walk, &steps[held[j]]).hidden;
	if (i > 0)
		lose_position(walk);
	return i;
}

static size_t commit_plain(struct walk *walk, struct step *steps, size_t count) {
	struct place at = walk->position.next;
	struct tally_table *table = tally_table(walk->tally, at.code);
	size_t i = 0, n_words = MAX(at.code->n_words, 1);

	for (; table && i < count && !steps[i].outside; i++) {
		struct step *step = &steps[i];
		struct op op = plain_op(at.code, n_words, &at.word, step);

		if (op.words == 0)
			break;
		add_silent_half(walk, step, op);
		struct isa_cost cost = {1, step->latency, 0, step->idle};

		/* Most neither stall nor touch a counter. */
		if (step->stall == 0 && op.access == ACCESS_NONE) {
			tally_add(walk->tally, table->cells, at.word, cost);
		} else {
			cost = cost_of(walk, step);
			tally_add(walk->tally, table->cells, at.word, cost);
			track(walk, at, op, step,
			      &(struct isa_cost){.stall = cost.stall, .hidden = cost.hidden});
		}
		if (step->class == ISA_BRANCH_TAKEN)
			at.word += branch_distance(at);
		at.word += op.words;
	}
	walk->position.next = at;
	return i;
}

/* An immediate step can be a neighbour's: a silent instruction does report at times, and an ALU
 * wait is not known always to. */
static bool has_rival(const struct walk *walk, const struct step *step, const struct match *match) {
	if (match->op.kind != INSTRUCTION_ALU_WAIT)
		return match->hidden_barrier.code ||
		       (match->after_silent && !is_usual(step, match->op));
	struct op next =
		seek(walk, (struct place){match->at.code, match->at.word + match->op.words}, step)
			.op;
	return next.words > 0 && is_usual(step, next);
}

/* Books a step unless there is doubt about its place. */
static bool take(struct walk *walk, struct step *step) {
	if (leaves_barrier(&walk->position, step)) {
		struct isa_cost cost = cost_of(walk, step);

		cost.hits = 0;
		if (!step->outside)
			book(walk, walk->position.barrier, ISA_BARRIER, step->begin, cost);
		walk->position.barrier.code = NULL;
		return true;
	}

	struct match match = seek(walk, walk->position.next, step);
	if (match.op.words == 0) {
		commit_unplaced(walk, step);
		return true;
	}
	if (!fits(walk, step, match.op))
		return step->doubtful;
	if (step->class == ISA_IMMEDIATE && has_rival(walk, step, &match))
		return false;
	commit(walk, step, &match);
	return true;
}

/* One way to place a step. */
struct reading {
	struct match match;
	size_t reach;
	/* The higher wins between readings that reach equally far. */
	unsigned likelihood;
	unsigned stepped_over;
};

static unsigned likelihood(const struct walk *walk, const struct step *step, struct op op) {
	if (op.kind == INSTRUCTION_HINT)
		return 0;
	if (is_silent(walk, step, op))
		return 2;
	return is_usual(step, op) ? 3 : 1;
}

/* Tries the first step on the next instruction that reports, and on the silent ones before it.
 * While none fits, it steps over up to `max_stepped_over` others. */
static struct reading best_reading(const struct walk *walk, const struct step *steps, size_t count,
				   unsigned max_stepped_over) {
	struct reading best = {0}, next = {.match.at = walk->position.next};

	for (unsigned i = 0; i <= MAX_SILENT; i++) {
		struct op op = next.match.op = op_at(walk->tally, &next.match.at);
		if (op.words == 0)
			break;

		next.reach = rehearse(walk, next.match.at, steps, count);
		next.likelihood = likelihood(walk, steps, op);
		if (next.stepped_over > 0 && next.reach < MIN(count, MIN_EVIDENCE))
			next.reach = 0;
		if ((CMP(next.reach, best.reach) ?: CMP(next.likelihood, best.likelihood)) > 0)
			best = next;

		if (!is_silent(walk, steps, op) && op.kind != INSTRUCTION_ALU_WAIT) {
			if (best.reach > 0 || !is_among(op, STRAIGHT_KINDS) ||
			    next.stepped_over++ == max_stepped_over)
				break;
		} else if (op.kind == INSTRUCTION_BARRIER)
			next.match.hidden_barrier = next.match.at;
		next.match.at.word += op.words;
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
		commit(walk, steps, &best.match);
		return;
	}

	struct place at = seek(walk, walk->position.next, steps).at;
	if (at.code && !steps->outside && tally_table(walk->tally, at.code))
		tally_add_wide(walk->tally, at.word, (struct tally_wide_cell){.mismatches = 1});
	commit_unplaced(walk, steps);
}

static struct place entry_place(struct walk *walk, const struct entry *entry) {
	return (struct place){entry->code ? tally_code(walk->tally, entry->code) : NULL,
			      (int64_t)(entry->offset / 4)};
}

static void enter(struct walk *walk, const struct entry *entry) {
	walk->selected = entry->selected;
	walk->position =
		(struct position){entry->selected ? entry_place(walk, entry) : (struct place){0}};
	walk->origin = walk->position.next.code;
	walk->entries.count = 0;
	if (!entry->selected)
		walk->n_queued = walk->due = 0;
}

static bool fits_queue(struct walk *walk, const struct entry *entry) {
	struct match match = seek(walk, entry_place(walk, entry), walk->queue);

	return match.op.words > 0 &&
	       rehearse(walk, match.at, walk->queue, walk->n_queued) == walk->n_queued;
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

/* Gives the number of steps that it booked, which is 0 if it needs more of them. */
static size_t book_some(struct walk *walk, struct step *steps, size_t count, bool all) {
	size_t plain = 0;

	if (walk->counted && !walk->life.log && !walk->position.barrier.code)
		plain = walk->position.next.code ? commit_plain(walk, steps, count)
						 : commit_plain_unplaced(walk, steps, count);
	if (plain == count)
		return plain;
	steps += plain;
	count -= plain;

	if (step_lacks_target(steps) && !all && count < MAX_QUEUED)
		return plain;
	if (is_return(steps))
		walk->position = (struct position){0};
	else if (!take(walk, steps)) {
		if (count < LOOKAHEAD && !all)
			return plain;
		settle(walk, steps, MIN(count, LOOKAHEAD));
	}
	if (steps->has_target)
		walk->position = (struct position){locate(walk->tally, steps->target)};
	return plain + 1;
}

static void drain(struct walk *walk, bool all) {
	size_t done = 0;

	if (walk->entries.count > 0) {
		bool due = walk->n_queued >= ENTRY_LOOKAHEAD &&
			   __builtin_popcountll(walk->n_queued) == 1;
		struct entry entry;

		if ((!due && !all) ||
		    !choose_entry(walk, all || walk->n_queued >= MAX_QUEUED, &entry))
			return;
		enter(walk, &entry);
	}

	/* Booking a step can change the next. */
	size_t count = walk->n_queued - (!all && walk->n_queued > 0);
	for (size_t more = 1; done < count && more > 0; done += more)
		more = book_some(walk, walk->queue + done, count - done, all);
	walk->n_queued -= done;
	if (done > 0)
		memmove(walk->queue, walk->queue + done, walk->n_queued * sizeof(*walk->queue));
}

bool walk_make_room(struct walk *walk) {
	if (walk->selected)
		drain(walk, false);
	if (!walk->selected)
		return false;
	if (!ARRAY_GROW(walk->queue, walk->queue_capacity, walk->n_queued + RUN_STEPS)) {
		walk->tally->error = -ENOMEM;
		return false;
	}
	walk->due = walk->n_queued + RUN_STEPS;
	return true;
}

void walk_begin(struct walk *walk, const struct entries *entries, uint64_t time) {
	const struct rgp_shader *likeliest = entries->items->code;
	const struct tally_code *code =
		likeliest ? walk->tally->store->codes[likeliest - walk->tally->store->code->shaders]
			  : NULL;

	if (code) {
		prefetch(likeliest->code, likeliest->size);
		prefetch((const void *)code->ops, likeliest->size);
	}
	walk_end(walk);
	walk->counted = false;
	walk->due = 0;
	walk->horizon = time;
	if (entries->count == 1 && entries->first_presumed) {
		enter(walk, entries->items);
		return;
	}
	walk->entries.count = entries->count;
	walk->entries.first_presumed = entries->first_presumed;
	memcpy(walk->entries.items, entries->items, entries->count * sizeof(*entries->items));
	walk->selected = true;
}

void walk_resume(struct walk *walk) {
	if (walk->n_queued < walk->due || walk_make_room(walk))
		walk->queue[walk->n_queued++] = (struct step){.class = ISA_JUMP, .doubtful = true};
}

bool walk_give_target(struct walk *walk, uint64_t address) {
	FOREACH_ARRAY (step, walk->queue, walk->n_queued)
		if (step_lacks_target(step)) {
			step->target = address;
			step->has_target = true;
			return true;
		}
	return false;
}

void walk_move(struct walk *walk, uint64_t address) {
	walk_resume(walk);
	(void)walk_give_target(walk, address);
}

void walk_catch_up(struct walk *walk) {
	bool lacks_target = false;

	for (size_t i = 0; i < walk->n_queued; i++)
		lacks_target |= step_lacks_target(&walk->queue[i]);
	drain(walk, !lacks_target && walk->n_queued > 0 &&
			    walk->queue[walk->n_queued - 1].class == ISA_END);
}

void walk_flush(struct walk *walk) {
	drain(walk, true);
	lose_position(walk);
}

void walk_end(struct walk *walk) {
	walk_flush(walk);
	if (walk->life.log)
		life_end(&walk->life);
}

void walk_done(struct walk *walk) {
	free(walk->life.wave.steps);
	free(walk->queue);
}
