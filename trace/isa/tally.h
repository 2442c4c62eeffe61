/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdatomic.h>

#include "trace/isa/profile.h"

/* Sums for each word of code. Words are decoded when a wave reaches them, so that data amid the
 * code cannot put the decoding out of step. Engines are followed in parallel, and take turns with a
 * shader's table; a second one is made only if two need it at once. */

/* What following a wave takes of an instruction. */
struct op {
	/* 0 where there is no code. */
	uint8_t words, kind; /* enum instruction_kind */
	uint16_t access;     /* enum access */
};

/* A game has millions of these, so they are narrow, and overflow into a wide cell. */
struct tally_cell {
	uint32_t hits, latency, stall, idle, hidden;
};

struct tally_wide_cell {
	struct isa_cost cost;
	uint64_t mismatches;
};

/* An operation, by the index of its shader among the capture's. */
struct tally_operation {
	uint32_t shader, word;
};

/* How much one wait has waited for one operation. */
struct tally_cause {
	struct tally_operation operation;
	uint32_t wait;
	/* The index of the cause that a wave met next, the last time. */
	uint32_t next;
	uint64_t hits, stall, exposed;
};

struct tally_table {
	struct tally_table *next;
	atomic_bool taken;
	uint64_t waves;
	/* NULL until it is needed. */
	struct tally_wide_cell *wide;
	/* In the order in which they first came, and a hash table of their indices plus 1. */
	struct tally_cause *causes;
	uint32_t *cause_slots;
	uint32_t n_causes, n_cause_slots;
	struct tally_cell cells[];
};

struct tally_code {
	const struct rgp_shader *shader;
	uint32_t index;
	size_t n_words;
	_Atomic(struct tally_table *) tables;
	_Atomic struct op ops[];
};

/* What all engines share. */
struct tally_store {
	/* May be NULL. */
	const struct rgp_code *code;
	/* By the index of the shader. */
	_Atomic(struct tally_code *) *codes;
	atomic_size_t code_bytes;
};

int tally_store_init(struct tally_store *store, const struct rgp_code *code);
void tally_store_done(struct tally_store *store);

/* One engine's part. Set the first member and zero the rest. */
struct tally {
	struct tally_store *store;
	struct isa_cost unplaced[ISA_CLASS_COUNT];
	uint64_t waves, stepped_over;
	/* The first failure, after which the sums are of no use. */
	int error;
	/* Code has few different waits, so they are decoded once. */
	struct known_wait {
		uint32_t word;
		enum gfx_level level;
		struct wait_limits limits;
	} known_waits[256];
	/* The one table that this engine has taken. */
	const struct tally_code *held_code;
	struct tally_table *held;
};

/* Both make it at need, and give NULL after setting `error`. A table is the caller's until it asks
 * for another. */
struct tally_code *tally_code(struct tally *tally, const struct rgp_shader *shader);
struct tally_table *tally_table(struct tally *tally, struct tally_code *code);

/* The instruction at a word of a shader. One that the end cuts short is an invalid word. */
struct instruction tally_decode(const struct rgp_shader *shader, size_t word);

struct op tally_load_op(struct tally_code *code, size_t word);

static _always_inline_ struct op tally_op(struct tally_code *code, size_t word) {
	struct op op = atomic_load_explicit(&code->ops[word], memory_order_relaxed);

	return likely(op.words > 0) ? op : tally_load_op(code, word);
}

/* Adds to a wide cell of the table that is held. */
void tally_add_wide(struct tally *tally, size_t word, struct tally_wide_cell more);

/* Adds to a cell of the table that is held. Stall and hidden cycles are parts of the latency. */
static _always_inline_ void tally_add(struct tally *tally, struct tally_cell *cells, size_t word,
				      struct isa_cost cost) {
	struct tally_cell *cell = &cells[word];
	uint64_t hits = cell->hits + cost.hits, latency = cell->latency + cost.latency,
		 idle = cell->idle + cost.idle;

	if (likely((hits | latency | idle) >> 32 == 0)) {
		*cell = (struct tally_cell){hits, latency, cell->stall + cost.stall, idle,
					    cell->hidden + cost.hidden};
		return;
	}
	tally_add_wide(tally, word,
		       (struct tally_wide_cell){{hits, latency, cell->stall + cost.stall, idle,
						 cell->hidden + cost.hidden}});
	*cell = (struct tally_cell){0};
}

static inline bool tally_cause_is(const struct tally_cause *a, const struct tally_cause *b) {
	return ((a->wait ^ b->wait) | (a->operation.word ^ b->operation.word) |
		(a->operation.shader ^ b->operation.shader)) == 0;
}

/* The index of a cause in the table that is held, which gains it at need; or -ENOMEM. */
int64_t tally_find_cause(struct tally *tally, struct tally_cause key);

/* Adds to the table that is held, and gives the cause's index. Waves mostly go the same way, so
 * `last`, which this gave for the wave's last cause, tells where to look first. */
static _always_inline_ uint32_t tally_add_cause(struct tally *tally, uint32_t last,
						const struct tally_cause *more) {
	struct tally_table *table = tally->held;
	bool follows = last < table->n_causes;
	int64_t index = follows ? table->causes[last].next : 0;

	if (unlikely(table->n_causes == 0 || !tally_cause_is(&table->causes[index], more))) {
		index = tally_find_cause(tally, *more);
		if (index < 0)
			return 0;
		if (follows)
			table->causes[last].next = index;
	}
	table->causes[index].hits += more->hits;
	table->causes[index].stall += more->stall;
	table->causes[index].exposed += more->exposed;
	return index;
}

/* Once all engines are done: adds up a shader's tables into one, and gives that. NULL if there is
 * none, or after setting `error`. */
const struct tally_table *tally_finish(struct tally *tally, struct tally_code *code);

static inline struct tally_wide_cell tally_read(const struct tally_table *table, size_t word) {
	const struct tally_cell *cell = &table->cells[word];
	struct tally_wide_cell sum = {
		{cell->hits, cell->latency, cell->stall, cell->idle, cell->hidden}};

	if (table->wide) {
		isa_cost_add(&sum.cost, &table->wide[word].cost);
		sum.mismatches = table->wide[word].mismatches;
	}
	return sum;
}
