/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/isa/tally.h"

/* The operations that one wave has outstanding. Zeroed, it has none. */

/* No counter goes higher, so a wave with more has seen the oldest return. */
#define PENDING_MAX 64

struct pending {
	uint8_t count[WAIT_COUNTERS], end[WAIT_COUNTERS];
	/* For tally_add_cause(). */
	uint32_t last_cause;
	struct tally_operation rings[WAIT_COUNTERS][PENDING_MAX];
};

static inline void pending_clear(struct pending *pending) {
	for (unsigned i = 0; i < WAIT_COUNTERS; i++)
		pending->count[i] = 0;
	pending->last_cause = UINT32_MAX;
}

static inline void pending_push(struct pending *pending, enum wait_counter counter,
				struct tally_operation operation) {
	pending->rings[counter][pending->end[counter]++ % PENDING_MAX] = operation;
	pending->count[counter] += pending->count[counter] < PENDING_MAX;
}

static inline void pending_add(struct pending *pending, const struct tally_code *code, size_t word,
			       enum access access) {
	struct tally_operation operation = {code->index, word};

	pending_push(pending, access_counter(code->shader->level, access), operation);
	if (access == ACCESS_FLAT_LOAD || access == ACCESS_FLAT_STORE)
		pending_push(pending, WAIT_FLAT, operation);
}

/* Ends the operations that the wait at this word waits for. Unless `cost` is NULL, it shares the
 * wait among them, in the code's table, which the tally holds. */
void pending_wait(struct pending *pending, struct tally *tally, const struct tally_code *code,
		  size_t word, const struct isa_cost *cost, bool is_end);
