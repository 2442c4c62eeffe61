/* SPDX-License-Identifier: MIT */
#include "spm/block.h"

#include "common/pm4.h"

#define CLAMP_16_BITS (1U << 20)
#define CLAMP_32_BITS (3U << 20)
#define ALL_SQC_BANKS (0xfU << 12)
#define NEAR_SIDE_WGPS 3
/* A selector has five bits for the instance. */
#define MAX_SELECTABLE 32

static const struct block blocks[] = {
	{SPM_CPF, GFX10, GFX12, ONE_PER_GPU, 2, SELECTS_MODULES, 4, 0x3601c, 0x36018},
	{SPM_GL2C, GFX10, GFX11_5, ONE_PER_L2_SLICE, 8, SELECTS_MODULES, 8, 0x36e00, 0x36e04},
	{SPM_GL2C, GFX12, GFX12, ONE_PER_L2_SLICE, 8, SELECTS_MODULES, 16, 0x36e00, 0x36e04},
	{SPM_GCEA, GFX10, GFX11_5, ONE_PER_L2_SLICE, 11, SELECTS_MODULES, 4, 0x36800, 0x36804},
	{SPM_EA_CPWD, GFX12, GFX12, ONE_PER_GPU, 11, SELECTS_MODULES, 4, 0x36800, 0x36804},
	{SPM_EA_SE, GFX12, GFX12, ONE_PER_L2_SLICE, 19, SELECTS_MODULES, 4, 0x36880, 0x36884},
	{SPM_SQ, GFX10, GFX10_3, ONE_PER_ENGINE, 9, SELECTS_SQ_32, 16, 0x36700},
	{SPM_SQ_WGP, GFX11, GFX12, ONE_PER_WGP, 17, SELECTS_SQ_16, 16, 0x36700},
	{SPM_TA, GFX10, GFX12, ONE_PER_CU, 5, SELECTS_MODULES, 4, 0x36b00, 0x36b04},
	{SPM_TD, GFX10, GFX12, ONE_PER_CU, 6, SELECTS_MODULES, 4, 0x36c00, 0x36c04},
	{SPM_TCP, GFX10, GFX12, ONE_PER_CU, 7, SELECTS_MODULES, 8, 0x36d00, 0x36d04},
	{SPM_GL1C, GFX10, GFX11_5, FOUR_PER_ARRAY, 12, SELECTS_MODULES, 4, 0x36e80, 0x36e84},
};

const struct block *block_next(enum gfx_level level, const struct block *previous) {
	for (const struct block *block = previous ? previous + 1 : blocks;
	     block < blocks + ELEMENTSOF(blocks); block++)
		if (level >= block->first_level && level <= block->last_level)
			return block;
	return NULL;
}

const struct block *block_find(enum gfx_level level, enum spm_block id) {
	const struct block *block = block_next(level, NULL);

	while (block && block->id != id)
		block = block_next(level, block);
	return block;
}

/* GRBM_GFX_INDEX does not take a flat CU number, as a selector does. */
static uint32_t grbm_instance_of_cu(const struct chip *chip, unsigned cu) {
	unsigned wgp = cu / 2;
	bool far_side = chip_has(chip, CHIP_SPLIT_SHADER_ARRAY) && wgp >= NEAR_SIDE_WGPS;

	return cu % 2 | (far_side ? wgp - NEAR_SIDE_WGPS : wgp) << 2 | far_side << 5;
}

static unsigned array_instances(const struct chip *chip, enum block_scope scope, unsigned se,
				unsigned sa, struct block_instance *ret) {
	uint32_t live = chip->cu_mask[se][sa];
	unsigned count = 0;

	if (scope == ONE_PER_WGP)
		live = (live | live >> 1) & 0x55555555;
	if (scope == FOUR_PER_ARRAY && live)
		live = 0xf;
	for (unsigned i = 0; i < MAX_SELECTABLE; i++)
		if (live >> i & 1)
			ret[count++] = (struct block_instance){
				.se = se,
				.sa = sa,
				.number = i,
				.grbm = GRBM_ENGINE(se) | GRBM_ARRAY(sa) |
					(scope == FOUR_PER_ARRAY ? i
								 : grbm_instance_of_cu(chip, i)),
			};
	return count;
}

unsigned block_instances(const struct chip *chip, const struct block *block,
			 struct block_instance ret[static BLOCK_MAX_INSTANCES]) {
	unsigned count = 0;

	if (block->scope == ONE_PER_GPU || block->scope == ONE_PER_L2_SLICE) {
		uint64_t live = block->scope == ONE_PER_GPU ? 1 : chip->l2_slice_mask;

		for (unsigned i = 0; i < MAX_SELECTABLE; i++)
			if (live >> i & 1)
				ret[count++] = (struct block_instance){
					.global = true,
					.number = i,
					.grbm = GRBM_ALL_ENGINES | GRBM_ALL_ARRAYS | i,
				};
		return count;
	}

	FOREACH_ENGINE (se, chip->active_engines) {
		if (block->scope == ONE_PER_ENGINE)
			ret[count++] = (struct block_instance){
				.se = se,
				.grbm = GRBM_ENGINE(se) | GRBM_ALL_ARRAYS | GRBM_ALL_INSTANCES,
			};
		else
			for (unsigned sa = 0; sa < chip->arrays_per_engine; sa++)
				count += array_instances(chip, block->scope, se, sa, ret + count);
	}
	return count;
}

uint16_t block_selector(enum gfx_level level, const struct block *block,
			const struct block_instance *instance, unsigned counter) {
	if (level >= GFX11)
		return counter | instance->number << 5 | instance->sa << 10 |
		       block->selector_code << 11;
	return counter | block->selector_code << 6 | instance->sa << 10 | instance->number << 11;
}

unsigned block_max_event(const struct block *block) {
	return block->selects == SELECTS_MODULES ? 0x3ff : 0x1ff;
}

unsigned block_select(enum gfx_level level, const struct block *block, const unsigned *events,
		      unsigned count, struct block_write ret[static BLOCK_MAX_COUNTERS]) {
	if (block->selects != SELECTS_MODULES) {
		uint32_t mode = block->selects == SELECTS_SQ_32 ? CLAMP_32_BITS : CLAMP_16_BITS;

		for (unsigned i = 0; i < count; i++)
			ret[i] = (struct block_write){
				block->select + 4 * i,
				events[i] | mode | (level == GFX10 ? ALL_SQC_BANKS : 0),
			};
		return count;
	}

	unsigned modules = DIV_ROUND_UP(count, 4);
	for (unsigned module = 0; module < modules; module++) {
		ret[2 * module] = (struct block_write){block->select + 8 * module, CLAMP_16_BITS};
		ret[2 * module + 1] = (struct block_write){block->select1 + 8 * module, 0};
	}
	for (unsigned i = 0; i < count; i++)
		ret[i / 2].value |= events[i] << (i % 2 * 10);
	return 2 * modules;
}
