/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdatomic.h>

#include "trace/isa/profile.h"

/* One engine's sums. They are kept for each word of code, and words are decoded when a wave reaches
 * them, so that data amid the code cannot put the decoding out of step. */

struct tally_cell {
	struct isa_cost cost;
	/* Of size 0 until it is decoded. */
	struct instruction decoded;
	uint64_t mismatches;
};

struct tally_table {
	const struct rgp_shader *code;
	uint64_t waves;
	size_t n_cells;
	struct tally_cell cells[];
};

/* Set the first two members and zero the rest. */
struct tally {
	/* May be NULL. */
	const struct rgp_code *code;
	/* The bytes of code in the tables of all engines. */
	atomic_size_t *code_bytes;

	struct tally_table **tables;
	size_t n_tables, tables_capacity;
	struct isa_cost unplaced[ISA_CLASS_COUNT];
	uint64_t waves, stepped_over;
	/* The first failure, after which the sums are of no use. */
	int error;

	/* By the index of the shader. */
	struct tally_table **by_shader;
};

/* The table of one of the code's shaders, made at need. NULL after setting `error`. */
struct tally_table *tally_table(struct tally *tally, const struct rgp_shader *shader);

/* The instruction at a word of a shader. One that the end cuts short is an invalid word. */
struct instruction tally_decode(const struct rgp_shader *shader, size_t word);

/* Moves the sums of `other` into `tally`. */
int tally_merge(struct tally *tally, struct tally *other);

void tally_done(struct tally *tally);
