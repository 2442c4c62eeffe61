/* SPDX-License-Identifier: MIT */
#pragma once

/* Private to spm/: the counters by number, and how the derived ones are made. */

#include "spm/catalogue.h"

enum counter_id {
	INSTRUCTION_HITS,
	INSTRUCTION_MISSES,
	INSTRUCTION_DUPLICATES,
	SCALAR_HITS,
	SCALAR_MISSES,
	SCALAR_DUPLICATES,
	LDS_CONFLICTS,
	L0_REQUESTS,
	L0_MISSES,
	L1_REQUESTS,
	L1_MISSES,
	L2_REQUESTS,
	L2_MISSES,
	READS_32,
	READS_64,
	READS_96,
	READS_128,
	READS_256,
	WRITES,
	WRITES_64,
	VRAM_REQUESTS,
	PCIE_REQUESTS,
	VRAM_READS,
	VRAM_WRITES,
	PCIE_READS,
	PCIE_WRITES,
	BUSY_CYCLES,
	MEMORY_BUSY_CYCLES,
	MEMORY_STALL_CYCLES,
	WRITE_STALL_CYCLES,
	RAY_BOX_FP16,
	RAY_BOX_FP32,
	RAY_TRIANGLES,
	RAW_COUNT,

	INSTRUCTION_HIT_RATE = RAW_COUNT,
	SCALAR_HIT_RATE,
	L0_HIT_RATE,
	L1_HIT_RATE,
	L2_HIT_RATE,
	LDS_CONFLICT_RATE,
	FETCH_BYTES,
	WRITE_BYTES,
	VRAM_BYTES,
	PCIE_BYTES,
	MEMORY_BUSY,
	MEMORY_STALLED,
	WRITE_STALLED,
	RAY_BOX_TESTS,
	RAY_TRIANGLE_TESTS,
	COUNTER_COUNT,
};
static_assert(COUNTER_COUNT <= 64, "a set is a 64-bit mask");

#define COUNTER_BIT(id) ((spm_set)1 << (id))

enum formula_kind {
	/* The terms are hits, then kinds of misses. */
	FORMULA_HITS_AND_MISSES,
	/* The terms are requests and misses. */
	FORMULA_REQUESTS_AND_MISSES,
	/* The terms are the GPU's busy cycles, and the cycles of which the share is wanted. */
	FORMULA_SHARE,
	/* The same, where the second term is a sum over all SIMDs. */
	FORMULA_SHARE_PER_SIMD,
	/* A weighted sum of those terms that the generation has. */
	FORMULA_SUM,
};

enum counter_group {
	GROUP_CACHE,
	GROUP_LDS,
	GROUP_BYTES,
	GROUP_SHARES,
	GROUP_RAYS,
	GROUP_COUNT
};

struct formula {
	enum counter_group group;
	const char *title;
	enum formula_kind kind;
	struct term {
		enum counter_id id;
		unsigned weight; /* 0 ends the list */
	} terms[6];
	const char *component; /* for a share, the title of the second term */
};

/* `id` is a derived counter. */
const struct formula *spm_formula(unsigned id);

/* The raw counters that a derived one needs; none if the generation lacks it. */
spm_set spm_formula_inputs(unsigned id, enum gfx_level level);
