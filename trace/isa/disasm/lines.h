/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/isa/disasm/source.h"
#include "trace/isa/profile.h"

/* A profile's costs by source line. */

struct line_cost {
	/* NULL for a shader's instructions that have no line. */
	const struct source_line *line;
	const struct isa_shader *shader;
	struct isa_cost cost;
	/* The exposed cycles of the waits, wherever they are, for its operations. */
	uint64_t caused;
};

struct line_costs {
	struct line_cost *items;
	size_t count, capacity;
};

/* One for each shader, line and chain of callers, the highest first. ISA_BY_ADDRESS goes by file
 * and number. These fail only with -ENOMEM. */
int line_costs_rank(const struct isa_profile *profile, struct sources *sources,
		    enum isa_order order, struct line_costs *ret);

/* One for each line of a file, with all that was inlined there. They are by number, and their files
 * in the order of their costliest lines. `shader` and the line's caller are any one of its. */
int line_costs_by_file(const struct isa_profile *profile, struct sources *sources,
		       struct line_costs *ret);

static inline void line_costs_done(struct line_costs *costs) {
	free(costs->items);
}

/* What a shader waits for most. */
struct culprit {
	const struct isa_shader *shader;
	const struct isa_instruction *operation;
	/* Where it is; NULL if unknown. */
	const struct source_line *line;
	/* It stands for so many operations. They are of one line, or else of one wait. */
	size_t count;
	bool of_one_line;
	/* The time is not that of a wait, but its own stall at a unit that is backed up. */
	bool stalls;
	/* Their part of the shader's exposed latency. */
	double share;
};

/* Prefers a line that has at least `notable` as its share. `operation` is NULL if nothing has. */
int culprit_find(const struct isa_shader *shader, struct sources *sources, double notable,
		 struct culprit *ret);
