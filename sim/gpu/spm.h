/* SPDX-License-Identifier: MIT */
/* Streaming counters, from GFX10: selects, the muxsel RAM, and the ring that samples go to. */
#pragma once

#include "sim/gpu/counters.h"

#define SPM_LINE_VALUES 16
#define SPM_MAX_LINES 255 /* in a segment */
#define SPM_SEGMENT_VALUES (SPM_MAX_LINES * SPM_LINE_VALUES)
#define SPM_GLOBAL SIM_MAX_ENGINES
#define SPM_SEGMENTS (SIM_MAX_ENGINES + 1)

struct launch;
struct queue;

struct muxsel_ram {
	uint32_t address; /* in dwords */
	uint16_t selectors[SPM_SEGMENT_VALUES];
};

/* Where one 16-bit value of a sample comes from. */
struct spm_source {
	uint32_t weight;
	uint8_t metric;
	uint8_t word; /* which 16 bits of the number */
	bool is_timestamp;
};

struct spm {
	unsigned vmid;
	bool counting, window_open, write_failed;
	uint64_t base, size, position; /* the position counts from the end of the ring's header */
	uint32_t interval;
	uint64_t next_sample, idle_samples;
	size_t n_values, timestamp_end;
	uint16_t levels[METRIC_COUNT]; /* of the last sample, like the values */
	uint16_t values[SPM_SEGMENTS * SPM_SEGMENT_VALUES];
	struct spm_source sources[SPM_SEGMENTS * SPM_SEGMENT_VALUES];
	struct muxsel_ram rams[SPM_SEGMENTS];
	uint32_t selects[BLOCK_COUNT][SIM_MAX_ENGINES][SIM_MAX_ARRAYS][BLOCK_MAX_INSTANCES]
			[BLOCK_MAX_SELECTS];
};

/* Whether GRBM_GFX_INDEX decides where a write to this register goes. */
bool spm_register_is_banked(enum sim_gfx gfx, uint32_t reg);

/* To be told of each write to a user-config register. */
void spm_write(struct sim_gpu *gpu, const struct queue *queue, uint32_t reg, uint32_t value);

void spm_begin_job(struct sim_gpu *gpu, struct queue *queue);

/*
 * Decides whether the blocks of the shader engines count a new launch: a draw's only between the
 * events PERFCOUNTER_START and _STOP, and a dispatch's only if its queue has
 * COMPUTE_PERFCOUNT_ENABLE set. The other blocks count all work.
 */
void spm_mark_launch(const struct sim_gpu *gpu, struct launch *launch);

/* Writes the samples that are due by `cycle`. */
void spm_advance(struct sim_gpu *gpu, uint64_t cycle);
