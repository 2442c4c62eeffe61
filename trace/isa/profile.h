/* SPDX-License-Identifier: MIT */
#pragma once

#include "rgp/instruction.h"
#include "trace/query/filter.h"

/* Where the waves of the traced units spent their time, instruction by instruction. Tokens say only
 * that a wave issued something of some class, so each wave is followed through its code. */

/* Sums over all executions, in shader cycles, as AMD's own tools define them. */
struct isa_cost {
	uint64_t hits;
	/* From when the wave was ready for the instruction until it had issued. */
	uint64_t latency;
	/* The part of the latency in which the wave was held back, or waited. */
	uint64_t stall;
	/* The gap since the instruction before it, which is no part of the latency. */
	uint64_t idle;
};

static inline void isa_cost_add(struct isa_cost *sum, const struct isa_cost *cost) {
	sum->hits += cost->hits;
	sum->latency += cost->latency;
	sum->stall += cost->stall;
	sum->idle += cost->idle;
}

/* A barrier that the hardware leaves out of the trace has a latency but no hits. */
static inline bool isa_reached(const struct isa_cost *cost, uint64_t mismatches) {
	return cost->hits > 0 || cost->latency > 0 || mismatches > 0;
}

struct isa_instruction {
	/* In bytes from the start of its shader's code. */
	uint32_t offset;
	struct instruction decoded;
	struct isa_cost cost;
	/* Waves that could not be followed further, since their token does not fit this. */
	uint64_t mismatches;
};

struct isa_shader {
	const struct rgp_shader *code;
	/* An index into the model's shaders; MODEL_NONE for a function that is only called. */
	uint32_t shader;
	/* 32 or 64; RGP_UNKNOWN if neither the code object nor the trace says. */
	uint32_t wave_size;
	/* The traced waves that began in it. */
	uint64_t waves;
	struct isa_cost cost;
	uint64_t mismatches;
	/* By address, with those that no wave reached. */
	struct isa_instruction *instructions;
	size_t n_instructions;
};

/* What a token says about an instruction. */
enum isa_class {
	ISA_SCALAR,
	ISA_SCALAR_MEMORY,
	ISA_VECTOR,
	ISA_VECTOR_MEMORY,
	ISA_LDS,
	ISA_EXPORT,
	ISA_BRANCH_TAKEN,
	ISA_BRANCH_NOT_TAKEN,
	ISA_JUMP,
	ISA_MESSAGE,
	/* Needed no unit: a wait, a no-op, or work that was skipped since no lane was active. */
	ISA_IMMEDIATE,
	ISA_BARRIER,
	ISA_TRAP,
	ISA_END,
	ISA_OTHER,
	ISA_CLASS_COUNT,
};

/* "vector memory" and so on. */
const char *isa_class_name(enum isa_class class);

enum isa_status {
	ISA_TRACED,
	ISA_NOT_REQUESTED,
	ISA_NOT_SUPPORTED,
	/* No wave ran on a traced unit, or none of those that were selected. */
	ISA_NO_WAVE,
};

/* "traced", "not-requested", "not-supported", "no-wave". */
const char *isa_status_name(enum isa_status status);

struct isa_profile {
	enum isa_status status;
	/* Unless ISA_TRACED: one sentence on why there is nothing, and what to do. */
	const char *reason;

	/* The waves that reported instructions, and all that those cost. */
	uint64_t waves;
	struct isa_cost cost;
	/* The part of that with no known address: the code is not in the capture, the wave began
	 * before the trace, packets were lost, or the tokens do not fit the code. */
	struct isa_cost unplaced[ISA_CLASS_COUNT];
	/* Waves that could not be followed further, and instructions that were stepped over since
	 * the tokens made sense only without them. */
	uint64_t mismatches, stepped_over;
	/* For how long the trace itself, or the power limit, held waves back within the window. */
	uint64_t stalled_ns;

	/* Those with code that a traced wave reached, highest latency first. */
	struct isa_shader *shaders;
	size_t n_shaders;
};

/* Zeros choose well. */
struct isa_options {
	/* Only the waves of these events count, with the instructions that begin in its window.
	 * NULL for all. */
	const struct selection *selection;
	/* Also list the shaders of those events that no traced wave reached. */
	bool untraced_shaders;
	struct scan_tuning tuning;
};

/* The code that traced waves reach, counted once for each engine. */
#define ISA_MAX_CODE (256 * MIB)

/* Reads the streams once more. The model must outlive the result, and `options` may be NULL. Fails
 * with -ENOMEM, or -E2BIG past ISA_MAX_CODE. */
int isa_profile_build(const struct model *model, const struct isa_options *options,
		      struct isa_profile **ret, struct error *error);
void isa_profile_free(struct isa_profile *profile);
DEFINE_CLEANUP(struct isa_profile *, isa_profile_free)

/* False for an engine that is known to report no instructions. */
bool isa_engine_traced(const struct model *model, const struct model_engine *engine);
