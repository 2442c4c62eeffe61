/* SPDX-License-Identifier: MIT */
#pragma once

#include "rgp/code.h"
#include "trace/tokens/token.h"

/* Draws and dispatches as the hardware logs them, with or without a driver's markers. Only writes
 * are logged, so what was set before the trace began is unknown. */

/* After the values of enum rgp_stage, for a wave whose token does not say. */
#define STAGE_UNKNOWN RGP_STAGE_COUNT
#define STAGE_SLOTS (RGP_STAGE_COUNT + 1)

enum launch_kind {
	LAUNCH_DRAW,
	LAUNCH_DISPATCH,
};

/* The program registers of one hardware stage. */
struct launch_program {
	uint32_t low, high, rsrc1, rsrc2;
	bool has_low, has_high, has_rsrc1, has_rsrc2;
	/* 32 or 64; 0 if unknown. */
	uint32_t wave_size;
	/* What the API calls the stage that runs there, as in "vs"; NULL if unknown. */
	const char *api_stage;
};

/* What a program's low register holds of its address. A trace may lack the write of the rest. */
#define LOW_ADDRESS_BITS 40
#define LOW_ADDRESS_MASK ((UINT64_C(1) << LOW_ADDRESS_BITS) - 1)

/* Without has_high, the bits above those are 0. */
static inline uint64_t launch_address(const struct launch_program *program) {
	return (uint64_t)(program->high & 0xff) << 40 | (uint64_t)program->low << 8;
}

/* As allocated, so rounded up. RGP_UNKNOWN for what the registers do not tell. */
struct rgp_resources launch_resources(enum gfx_level level, enum rgp_stage stage,
				      const struct launch_program *program);

struct launch {
	enum launch_kind kind;
	/* Counts the launches of its stream from 0. */
	uint64_t number;
	/* The token that launched it, before which its markers belong. */
	uint64_t position, time;
	/* See TOKEN_QUEUES. */
	unsigned queue;
	/* -1 if unknown. */
	int vmid;
	/* Lost packets may have held the writes that set it up. */
	bool doubtful;

	/* Bits of enum rgp_stage: those that run and whose has_low is set. */
	unsigned stages;
	struct launch_program programs[RGP_STAGE_COUNT];

	/* Of a dispatch. Compute queues do not log the number of groups. */
	bool has_num_groups, has_local_size;
	uint32_t num_groups[3], local_size[3];
};

/* The register state of one stream's queues. */
struct launch_tracker;

/* NULL when out of memory. */
struct launch_tracker *launch_tracker_new(const struct token_format *format);
void launch_tracker_free(struct launch_tracker *tracker);
DEFINE_CLEANUP(struct launch_tracker *, launch_tracker_free)

/* The tokens that a tracker needs; it ignores others. */
#define LAUNCH_KINDS                                                                               \
	(TOKEN_BIT(TOKEN_REG) | TOKEN_BIT(TOKEN_REG_CS) | TOKEN_BIT(TOKEN_REG_INIT) |              \
	 TOKEN_BIT(TOKEN_HEADER))

/* Adds the registers that a tracker needs, and those of markers. */
void launch_want_registers(const struct token_format *format, struct register_set *set);

/* Gives the launch that this token begins, or NULL. It is valid until the next call. */
const struct launch *launch_tracker_feed(struct launch_tracker *tracker, const struct token *token);

/* Makes the next launch of each queue doubtful, and later ones until their programs are set anew.
 */
void launch_tracker_lose_packets(struct launch_tracker *tracker);

struct wave_origin {
	/* The latest draw or dispatch that fits the wave's queue and stage, or NULL. Valid until
	 * the tracker is fed again. */
	const struct launch *launch;
	/* An enum rgp_stage, or STAGE_UNKNOWN. */
	unsigned stage;
	/* Where the wave begins, or NULL. */
	const struct launch_program *program;
};

/* Takes the bits of a WAVE_START. */
struct wave_origin launch_tracker_origin(const struct launch_tracker *tracker, uint64_t bits);
