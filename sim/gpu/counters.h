/* SPDX-License-Identifier: MIT */
/* What the hardware blocks count, and plausible amounts of it for the launches that run. */
#pragma once

#include "sim/gpu/chip.h"

#define BLOCK_MAX_INSTANCES 32 /* in one scope */
#define BLOCK_MAX_SELECTS 16

struct sim_gpu;

enum block {
	BLOCK_CPF,
	BLOCK_GL2C,
	BLOCK_EA, /* GCEA; on GFX12 EA_CPWD */
	BLOCK_EA_SE,
	BLOCK_TA,
	BLOCK_TD,
	BLOCK_TCP,
	BLOCK_GL1C,
	BLOCK_SQ, /* from GFX11 SQ_WGP */
	BLOCK_COUNT,
};

enum scope {
	SCOPE_GLOBAL,
	SCOPE_ENGINE,
	SCOPE_ARRAY
};

/* Units and workgroup processors have their physical numbers. What a scope lacks is 0. */
struct instance {
	enum block block;
	unsigned engine, array, index;
};

/* clang-format off */
enum metric {
	L0_REQUESTS, L0_MISSES, L1_REQUESTS, L1_MISSES, L2_REQUESTS, L2_MISSES,
	SCALAR_HITS, SCALAR_MISSES, SCALAR_DUPLICATES,
	INSTRUCTION_HITS, INSTRUCTION_MISSES, INSTRUCTION_DUPLICATES,
	BUSY_CYCLES, LDS_CONFLICTS, READS_0, READS_1, READS_2, READS_3, WRITES, WRITES_64,
	VRAM_REQUESTS, PCIE_REQUESTS, VRAM_READS, VRAM_WRITES, PCIE_READS, PCIE_WRITES,
	CP_VRAM_READS,
	MEMORY_BUSY, MEMORY_STALLED, WRITE_STALLED, RAY_BOX_16, RAY_BOX_32, RAY_TRIANGLE,
	METRIC_COUNT,
};
/* clang-format on */

struct metric_info {
	const char *name;
	enum block block;
	uint16_t events[4]; /* on GFX10, GFX10.3, GFX11 and GFX12; 0 for none */
};

extern const struct metric_info metrics[METRIC_COUNT];

unsigned metric_event(enum metric metric, enum sim_gfx gfx);

enum scope block_scope(enum block block, enum sim_gfx gfx);

/* Steps through the live instances of a block. Start with an index of -1. */
bool instance_next(const struct sim_chip *chip, struct instance *instance);

/* The share of a level that an instance counts, in 65536ths. 0 if it is fused off or dead. */
uint32_t instance_weight(const struct sim_gpu *gpu, struct instance instance);

/* The most of each metric on one instance: what happened, and the part that the hardware saw. */
struct levels {
	uint16_t real[METRIC_COUNT], counted[METRIC_COUNT];
};

/* Measures the `interval` cycles before `cycle`. */
void counters_measure(const struct sim_gpu *gpu, uint64_t cycle, uint32_t interval,
		      struct levels *ret);

static inline uint32_t counter_value(uint16_t level, uint32_t weight) {
	return (uint64_t)level * weight >> 16;
}
