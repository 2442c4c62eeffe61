/* SPDX-License-Identifier: MIT */
/*
 * The waves of one dispatch, or of one stage of a draw. A launch holds the same few wave slots on
 * every SIMD for its whole life. Each such slot runs one wave after the other, so any wave's slot
 * and time follow from its number and nothing is stored per wave.
 */
#pragma once

#include "sim/gpu/program.h"

#define SIMDS_PER_UNIT 4
#define WAVE_SPACING 2 /* cycles between the first waves of two slots */
#define WAVE_GAP 8     /* cycles between two waves of one slot */
#define MAX_UNITS (SIM_MAX_ENGINES * SIM_MAX_ARRAYS * 16)

struct queue;

enum stage {
	STAGE_PS = 0,
	STAGE_VS = 1,
	STAGE_GS = 2,
	STAGE_CS = 6
};

/* A compute unit or, from GFX10, a workgroup processor. */
struct unit {
	uint8_t engine, array, index;
};

/* Where a wave runs, as its register HW_ID has it. */
struct hw_id {
	struct unit unit;
	uint8_t simd, slot;
};

struct launch {
	struct launch *next;
	const struct queue *queue;
	unsigned vmid;
	enum stage stage;
	struct program program;
	uint64_t address; /* of the program */
	bool wave32;
	uint32_t groups[3]; /* of a dispatch */
	bool counted;       /* by the blocks of the shader engines */
	bool forced;        /* counted by the SQ in any case */
	uint32_t group_threads, group_waves;
	uint64_t n_waves;
	uint32_t slots, vgprs; /* a mask, and what those slots take of each SIMD's registers */
	uint32_t n_resident;   /* the waves that run at once; wave i + n_resident follows wave i */
	uint32_t period, seed;
	uint64_t start, launched, end; /* cycles; by `launched` every wave has started */
};

/* Both advance the queue's clock until it may go on, and return -EIO after a violation. */
int launch_dispatch(struct sim_gpu *gpu, struct queue *queue, const uint32_t size[3],
		    uint32_t initiator);
int launch_draw(struct sim_gpu *gpu, struct queue *queue, uint32_t vertices, uint32_t initiator);

/* Frees the launches that have ended before `cycle`. */
void launches_retire(struct sim_gpu *gpu, uint64_t cycle);

static inline unsigned wave_size(const struct launch *launch) {
	return launch->wave32 ? 32 : 64;
}

static inline uint32_t jitter_limit(const struct launch *launch) {
	return launch->program.waiting / 4;
}

/* wave.c. wave_hw_id() takes one of the first n_resident waves. */
struct hw_id wave_hw_id(const struct sim_gpu *gpu, const struct launch *launch, uint32_t wave);
uint64_t wave_start_time(const struct launch *launch, uint64_t wave);
uint64_t wave_end_time(const struct launch *launch, uint64_t wave);
unsigned wave_threads(const struct launch *launch, uint64_t wave);
