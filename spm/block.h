/* SPDX-License-Identifier: MIT */
#pragma once

/* Private to spm/: the hardware blocks that can stream counters, and how to address them. */

#include "common/chip.h"
#include "spm/catalogue.h"

#define BLOCK_MAX_COUNTERS 16
#define BLOCK_MAX_INSTANCES (CHIP_MAX_ENGINES * CHIP_MAX_ARRAYS * 32)

enum block_scope {
	ONE_PER_GPU,
	ONE_PER_L2_SLICE,
	ONE_PER_ENGINE,
	FOUR_PER_ARRAY,
	ONE_PER_WGP,
	ONE_PER_CU,
};

enum block_selects {
	SELECTS_MODULES, /* SELECT and SELECT1 choose four 16-bit counters */
	SELECTS_SQ_16,   /* a register for each 16-bit counter */
	SELECTS_SQ_32,   /* a register for each 32-bit counter, which is streamed in halves */
};

struct block {
	enum spm_block id;
	enum gfx_level first_level, last_level;
	enum block_scope scope;
	unsigned selector_code;
	enum block_selects selects;
	unsigned counters;
	uint32_t select, select1;
};

struct block_instance {
	bool global; /* its values go to the global segment, and not to that of `se` */
	unsigned se, sa;
	unsigned number; /* in a selector */
	uint32_t grbm;   /* the GRBM_GFX_INDEX that reaches it */
};

/* The generation's blocks, from `previous` = NULL until NULL. */
const struct block *block_next(enum gfx_level level, const struct block *previous);
const struct block *block_find(enum gfx_level level, enum spm_block id);

/* Those that are not fused off, with the engine outermost. Gives how many. */
unsigned block_instances(const struct chip *chip, const struct block *block,
			 struct block_instance ret[static BLOCK_MAX_INSTANCES]);

/* What the multiplexer RAM must hold for a slot to show one 16-bit counter of an instance. */
uint16_t block_selector(enum gfx_level level, const struct block *block,
			const struct block_instance *instance, unsigned counter);

unsigned block_max_event(const struct block *block);

struct block_write {
	uint32_t reg, value;
};

/* The writes that make an instance count `events`. Gives how many. */
unsigned block_select(enum gfx_level level, const struct block *block, const unsigned *events,
		      unsigned count, struct block_write ret[static BLOCK_MAX_COUNTERS]);
