/* SPDX-License-Identifier: MIT */
#pragma once

/* Private to sqtt*.c: the registers of each generation, and the results page. */

#include "common/sqtt.h"

/* The hardware counts trace data in these units. */
#define SQTT_UNIT 32
/* Of the seven stages in RDNA's MASK. */
#define SQTT_STAGES_SHIFT 10

/* A register that is 0 does not exist. */
struct sqtt_registers {
	uint32_t base, base_high, size, mask, token_mask;
	uint32_t mode; /* the one that turns the trace on: MODE, or from GFX10 CTRL */
	uint32_t write_pointer, status, counter;
	void (*write)(struct pm4 *pm4, uint32_t reg, uint32_t value);
	void (*select)(struct pm4 *pm4, uint32_t reg, uint32_t value); /* for GRBM_GFX_INDEX */
};

struct sqtt_generation {
	struct sqtt_registers reg;
	void (*set_buffer)(struct pm4 *pm4, const struct sqtt_registers *reg, uint64_t page,
			   uint32_t pages);

	uint32_t mask, token_mask, mode_on, mode_off;
	uint32_t instruction_tokens; /* bits of TOKEN_MASK that exclude them */
	uint32_t thinning;   /* those that are flipped to keep only what names passes and shaders */
	unsigned unit_shift; /* of the traced unit in MASK */
	bool traces_last_unit;
	uint32_t all_vmid_in_mask, all_vmid_in_mode;
	bool clears_status;

	uint32_t write_pointer_bits;
	/* Bits of STATUS. */
	uint32_t finish_pending, finish_done, busy, full, write_error, owner_vmid;
	bool awaits_finish; /* before it is turned off */

	uint32_t perfmon_clock; /* a register that keeps the blocks' clocks running */
	struct {
		uint32_t reg, on, off;
		bool privileged;
	} events; /* what makes the SPI report to the trace */
	bool always_resets_counters;
};

const struct sqtt_generation *sqtt_generation(const struct chip *chip);

/* Registers as the streams found them. */
struct sqtt_engine_results {
	uint32_t start_mask, start_mode, start_status;
	uint32_t finish_mode, finish_status; /* before the trace was turned off */
	uint32_t write_pointer, status, counter;
};

#define SQTT_STEP_DONE 0x53515454U

struct sqtt_results {
	uint64_t start_timestamp, stop_timestamp;
	uint64_t copy_start_timestamp, copy_end_timestamp;
	uint32_t steps[SQTT_STEP_COUNT];
	uint32_t may_restart; /* written by the CPU */
	struct sqtt_engine_results engines[CHIP_MAX_ENGINES];
};

#define SQTT_RESULTS_SIZE SQTT_BUFFER_ALIGNMENT
static_assert(sizeof(struct sqtt_results) <= SQTT_RESULTS_SIZE, "one page");

/* Where an engine's trace begins in the device buffer. */
static inline uint64_t sqtt_engine_offset(const struct sqtt_plan *plan, unsigned se) {
	uint32_t earlier = plan->settings.engines & ((1U << se) - 1);

	return __builtin_popcount(earlier) * plan->settings.buffer_size;
}
