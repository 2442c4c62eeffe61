/* SPDX-License-Identifier: MIT */
#pragma once

#include "rgp/access.h"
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
	/* The part of the latency in which the wave did not issue, and its SIMD did other work. */
	uint64_t hidden;
};

/* The latency that no other work hid, which is what costs time. */
static inline uint64_t isa_exposed(const struct isa_cost *cost) {
	return cost->latency - cost->hidden;
}

static inline void isa_cost_add(struct isa_cost *sum, const struct isa_cost *cost) {
	sum->hits += cost->hits;
	sum->latency += cost->latency;
	sum->stall += cost->stall;
	sum->idle += cost->idle;
	sum->hidden += cost->hidden;
}

/* A barrier that the hardware leaves out of the trace has a latency but no hits. */
static inline bool isa_reached(const struct isa_cost *cost, uint64_t mismatches) {
	return cost->hits > 0 || cost->latency > 0 || mismatches > 0;
}

/* An operation that a wait has waited for. Each time, the wait's stall is shared equally among the
 * operations that it ends. The end of a program waits too, for all of its latency. */
struct isa_cause {
	const struct isa_shader *shader;
	const struct isa_instruction *instruction;
	/* `exposed` is the part of the stall that was not hidden. */
	uint64_t hits, stall, exposed;
};

struct isa_instruction {
	/* In bytes from the start of its shader's code. */
	uint32_t offset;
	struct instruction decoded;
	enum access access;
	struct isa_cost cost;
	/* Waves that could not be followed further, since their token does not fit this. */
	uint64_t mismatches;
	/* Of a wait, the most exposed first. */
	struct isa_cause *causes;
	size_t n_causes;
	/* Of an operation, the exposed cycles of all waits for it. */
	uint64_t caused;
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
	/* By address, with those that no wave reached. None if the options leave the shader out. */
	struct isa_instruction *instructions;
	size_t n_instructions;
	/* How many a wave reached, listed or not. */
	size_t n_reached;
	/* Private. */
	struct isa_cause *causes;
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

/* One execution of an instruction. Times are the engine's cycles. */
struct isa_step {
	/* The pointers are NULL if the address is not known. */
	const struct rgp_shader *code;
	uint32_t offset;
	enum isa_class class;
	uint64_t begin;
	/* It has no hit if it is the time in a barrier that has no token, or a second one. */
	struct isa_cost cost;
	const struct isa_shader *shader;
	const struct isa_instruction *instruction;
};

/* A wave that began on a traced unit and reported instructions. */
struct isa_wave {
	/* An index into the model's engines, and a count of that engine's traced waves. */
	uint32_t engine;
	uint64_t serial;
	/* Counts the selected waves of all engines from 0. */
	uint64_t number;
	uint8_t simd, slot;
	/* From its start to the end of its last instruction. */
	uint64_t start, end;
	/* Where it began; NULL if unknown. */
	const struct rgp_shader *code;
	/* The trace has its end. */
	bool whole;
	struct isa_step *steps;
	size_t n_steps;
};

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

	/* Those with code that a traced wave reached, the most exposed latency first. */
	struct isa_shader *shaders;
	size_t n_shaders;
	/* `max_bytes` has left some out. */
	bool partial;
	/* If the options ask for them; by engine, and then by start. */
	struct isa_wave *lives;
	size_t n_lives;
};

enum isa_order {
	ISA_BY_EXPOSED,
	ISA_BY_LATENCY,
	ISA_BY_STALL,
	ISA_BY_IDLE,
	ISA_BY_HITS,
	/* Whole shaders, also the instructions that no wave reached. */
	ISA_BY_ADDRESS,
	ISA_ORDER_COUNT,
};

/* What an order ranks by, the highest first. */
static inline uint64_t isa_rank(const struct isa_cost *cost, enum isa_order order) {
	const uint64_t values[ISA_ORDER_COUNT] = {
		[ISA_BY_EXPOSED] = isa_exposed(cost), [ISA_BY_LATENCY] = cost->latency,
		[ISA_BY_STALL] = cost->stall,         [ISA_BY_IDLE] = cost->idle,
		[ISA_BY_HITS] = cost->hits,
	};

	return values[order];
}

enum isa_lives {
	ISA_LIVES_NONE,
	ISA_LIVES_WITHOUT_STEPS,
	ISA_LIVES_WITH_STEPS,
};

/* Zeros choose well. */
struct isa_options {
	/* Only the waves of these events count, with the instructions that begin in its window.
	 * NULL for all. */
	const struct selection *selection;
	/* Also list the shaders of those events that no traced wave reached. */
	bool untraced_shaders;
	/* If not 0, a shader's instructions need be listed only if one is among so many of the
	 * first in a ranking. */
	size_t top;
	enum isa_order order;
	/* If not 0, only the beginning of each stream is read, so many bytes in all. */
	uint64_t max_bytes;
	/* With lives, only the shaders of their steps are listed. */
	enum isa_lives lives;
	/* If not NULL, only the wave with this engine and serial has its life kept. */
	const struct isa_wave *only_life;
	struct scan_tuning tuning;
};

/* The code that traced waves reach, and the steps of all lives together. */
#define ISA_MAX_CODE (256 * MIB)
#define ISA_MAX_STEPS 4000000

/* Reads the streams once more. The model must outlive the result, and `options` may be NULL. Fails
 * with -ENOMEM, or -E2BIG past those limits. */
int isa_profile_build(const struct model *model, const struct isa_options *options,
		      struct isa_profile **ret, struct error *error);
void isa_profile_free(struct isa_profile *profile);
DEFINE_CLEANUP(struct isa_profile *, isa_profile_free)

/* False for an engine that is known to report no instructions. */
bool isa_engine_traced(const struct model *model, const struct model_engine *engine);

/* What a wave does in the stall of a step, and for an end or a barrier in all its latency:
 * "waiting" or "stalled". */
const char *isa_step_state(const struct isa_step *step);

/* The cycles of that state. For the rest of its latency, the wave issues. */
static inline uint64_t isa_held(enum isa_class class, uint64_t latency, uint64_t stall) {
	return class == ISA_BARRIER || class == ISA_END ? latency : stall;
}
