/* SPDX-License-Identifier: MIT */
#include "sim/gpu/counters.h"

#include "sim/gpu/device.h"

#define GL1C_PER_ARRAY 4

const struct metric_info metrics[METRIC_COUNT] = {
	[L0_REQUESTS] = {"l0_requests", BLOCK_TCP, {0x9, 0x9, 0x9, 0x9}},
	[L0_MISSES] = {"l0_misses", BLOCK_TCP, {0x12, 0x12, 0x11, 0x11}},
	[L1_REQUESTS] = {"l1_requests", BLOCK_GL1C, {0xe, 0xe, 0xe}},
	[L1_MISSES] = {"l1_misses", BLOCK_GL1C, {0x12, 0x12, 0x12}},
	[L2_REQUESTS] = {"l2_requests", BLOCK_GL2C, {0x3, 0x3, 0x3, 0x3}},
	[L2_MISSES] = {"l2_misses", BLOCK_GL2C, {0x23, 0x2b, 0x2b, 0x2a}},
	[SCALAR_HITS] = {"scalar_hits", BLOCK_SQ, {0x14f, 0x14f, 0x126, 0x146}},
	[SCALAR_MISSES] = {"scalar_misses", BLOCK_SQ, {0x150, 0x150, 0x127, 0x147}},
	[SCALAR_DUPLICATES] = {"scalar_duplicates", BLOCK_SQ, {0x151, 0x151, 0x128, 0x148}},
	[INSTRUCTION_HITS] = {"instruction_hits", BLOCK_SQ, {0x12c, 0x12c, 0x10e, 0x12e}},
	[INSTRUCTION_MISSES] = {"instruction_misses", BLOCK_SQ, {0x12d, 0x12d, 0x10f, 0x12f}},
	[INSTRUCTION_DUPLICATES] = {"instruction_duplicates",
				    BLOCK_SQ,
				    {0x12e, 0x12e, 0x110, 0x130}},
	[BUSY_CYCLES] = {"busy_cycles", BLOCK_CPF, {0x18, 0x18, 0x18, 0x18}},
	[LDS_CONFLICTS] = {"lds_conflicts", BLOCK_SQ, {0x11d, 0x11d, 0x100, 0x120}},
	[READS_0] = {"reads_0", BLOCK_GL2C, {0x59, 0x63, 0x63, 0x92}},
	[READS_1] = {"reads_1", BLOCK_GL2C, {0x5a, 0x64, 0x64, 0x93}},
	[READS_2] = {"reads_2", BLOCK_GL2C, {0x5b, 0x65, 0x65, 0x94}},
	[READS_3] = {"reads_3", BLOCK_GL2C, {0x5c, 0x66, 0x66, 0x95}},
	[WRITES] = {"writes", BLOCK_GL2C, {0x4b, 0x53, 0x53, 0x6c}},
	[WRITES_64] = {"writes_64", BLOCK_GL2C, {0x4c, 0x55, 0x55, 0x72}},
	[VRAM_REQUESTS] = {"vram_requests", BLOCK_EA, {0x37, 0x37, 0x37}},
	[PCIE_REQUESTS] = {"pcie_requests", BLOCK_EA, {0x39, 0x39, 0x39}},
	[VRAM_READS] = {"vram_reads", BLOCK_EA_SE, {0, 0, 0, 0x3}},
	[VRAM_WRITES] = {"vram_writes", BLOCK_EA_SE, {0, 0, 0, 0x4}},
	[PCIE_READS] = {"pcie_reads", BLOCK_EA_SE, {0, 0, 0, 0x1}},
	[PCIE_WRITES] = {"pcie_writes", BLOCK_EA_SE, {0, 0, 0, 0x2}},
	[CP_VRAM_READS] = {"cp_vram_reads", BLOCK_EA, {0, 0, 0, 0x3}},
	[MEMORY_BUSY] = {"memory_busy", BLOCK_TA, {0xf, 0xf, 0xf, 0xf}},
	[MEMORY_STALLED] = {"memory_stalled", BLOCK_TCP, {0x24, 0x24, 0x27, 0x27}},
	[WRITE_STALLED] = {"write_stalled", BLOCK_GL2C, {0, 0, 0, 0x7a}},
	[RAY_BOX_16] = {"ray_box_16", BLOCK_TD, {0, 0x74, 0x74, 0x74}},
	[RAY_BOX_32] = {"ray_box_32", BLOCK_TD, {0, 0x75, 0x75, 0x75}},
	[RAY_TRIANGLE] = {"ray_triangle", BLOCK_TD, {0, 0x76, 0x76, 0x76}},
};

unsigned metric_event(enum metric metric, enum sim_gfx gfx) {
	return metrics[metric].events[gfx == SIM_GFX12   ? 3
				      : gfx >= SIM_GFX11 ? 2
							 : gfx == SIM_GFX10_3];
}

enum scope block_scope(enum block block, enum sim_gfx gfx) {
	if (block <= BLOCK_EA_SE)
		return SCOPE_GLOBAL;
	return block == BLOCK_SQ && gfx < SIM_GFX11 ? SCOPE_ENGINE : SCOPE_ARRAY;
}

static bool instance_is_live(const struct sim_chip *chip, struct instance instance) {
	const struct sim_dev_info *info = &chip->dev_info;
	uint32_t units = sim_chip_cu_mask(chip, instance.engine, instance.array);
	enum scope scope = block_scope(instance.block, chip->gfx);
	bool gfx12 = chip->gfx == SIM_GFX12;
	bool slice = instance.index < info->num_tcc_blocks &&
		     !(info->tcc_disabled_mask >> instance.index & 1);

	if ((scope == SCOPE_GLOBAL && instance.engine) || (scope != SCOPE_ARRAY && instance.array))
		return false;
	switch (instance.block) {
	case BLOCK_CPF:
		return instance.index == 0;
	case BLOCK_GL2C:
		return slice;
	case BLOCK_EA:
		return gfx12 ? instance.index == 0 : slice;
	case BLOCK_EA_SE:
		return gfx12 && slice;
	case BLOCK_GL1C:
		return !gfx12 && units && instance.index < GL1C_PER_ARRAY;
	case BLOCK_SQ:
		if (scope == SCOPE_ENGINE)
			return units && instance.index == 0;
		return instance.index < 16 && bit(units, instance.index * 2);
	default:
		return bit(units, instance.index);
	}
}

bool instance_next(const struct sim_chip *chip, struct instance *instance) {
	do {
		if (++instance->index < BLOCK_MAX_INSTANCES)
			continue;
		instance->index = 0;
		if (++instance->array < SIM_MAX_ARRAYS)
			continue;
		instance->array = 0;
		if (++instance->engine == chip->dev_info.num_shader_engines)
			return false;
	} while (!instance_is_live(chip, *instance));
	return true;
}

uint32_t instance_weight(const struct sim_gpu *gpu, struct instance instance) {
	unsigned number =
		(instance.engine * SIM_MAX_ARRAYS + instance.array) * BLOCK_MAX_INSTANCES +
		instance.index;
	/* Instances differ, so that mixing two up shows. */
	uint32_t weight = 0x10000 - mix(instance.block, number) % 0x3000;

	if (!instance_is_live(&gpu->chip, instance))
		return 0;
	if (gpu->faults & SIM_FAULT_DEAD_COUNTER && instance.block == BLOCK_TCP && number == 1)
		return 0;
	if (instance.block == BLOCK_CPF)
		return 0x10000;
	/* An SQ that serves a whole engine counts for all its processors, past 16 bits. */
	if (block_scope(instance.block, gpu->chip.gfx) == SCOPE_ENGINE)
		return weight *
		       __builtin_popcount(sim_chip_cu_mask(&gpu->chip, instance.engine, 0));
	return weight;
}

/* A number between `low` and `high` that is always the same for one shader. */
static double trait(const struct program *program, unsigned which, double low, double high) {
	return low + (high - low) * (mix(program->hash, which) % 1024) / 1024;
}

/* The share of a program's instructions that lies in a range of kinds. */
static double share(const struct program *program, enum op first, enum op last) {
	double part = 0, all = 1;

	for (enum op op = 0; op < OP_COUNT; op++) {
		all += program->counts[op];
		part += op >= first && op <= last ? program->counts[op] : 0;
	}
	return part / all;
}

/* Rates are per cycle and instance. Each cache is asked for what the one before it missed. */
static void add_memory(const struct sim_gpu *gpu, const struct program *program, double load,
		       double wobble, double rates[METRIC_COUNT]) {
	const struct sim_chip *chip = &gpu->chip;
	double units_per_slice = 2.0 * gpu->n_units / MAX(chip->dev_info.num_tcc_blocks, 1);
	double intensity = MIN(0.1 + 4 * share(program, OP_BUFFER_READ, OP_IMAGE_WRITE), 0.95);
	double l0 = 0.25 * load * intensity;
	double l0_misses = l0 * trait(program, 0, 0.12, 0.55) * wobble;
	double l1 = l0_misses * chip->dev_info.num_cu_per_sh / GL1C_PER_ARRAY;
	double l1_miss_rate = trait(program, 1, 0.45, 0.8) * wobble;
	double l2 = l0_misses * l1_miss_rate * units_per_slice;
	double l2_misses = l2 * trait(program, 2, 0.15, 0.6) * wobble;
	double writes = l2 * trait(program, 3, 0.08, 0.3);
	double traffic = 3 * l2_misses + 1.8 * writes;

	rates[L0_REQUESTS] += l0;
	rates[L0_MISSES] += l0_misses;
	rates[L1_REQUESTS] += l1;
	rates[L1_MISSES] += l1 * l1_miss_rate;
	rates[L2_REQUESTS] += l2;
	rates[L2_MISSES] += l2_misses;
	rates[READS_0] += l2_misses * 0.15;
	rates[READS_1] += l2_misses * 0.25;
	rates[READS_2] += l2_misses * 0.05;
	rates[READS_3] += l2_misses * 0.55;
	rates[WRITES] += writes;
	rates[WRITES_64] += writes * 0.8;
	rates[VRAM_REQUESTS] += traffic;
	rates[PCIE_REQUESTS] += traffic * 0.02;
	/* GFX12 reads 32, 64, 128 and 256 bytes, which in these shares makes 5.25 units of 32. */
	rates[VRAM_READS] += 5.25 * l2_misses;
	rates[VRAM_WRITES] += 1.8 * writes;
	rates[CP_VRAM_READS] += load * 0.002;
	rates[PCIE_READS] += l2_misses * 0.06;
	rates[PCIE_WRITES] += writes * 0.04;
	rates[MEMORY_BUSY] += load * intensity * 0.9;
	rates[MEMORY_STALLED] += load * intensity * trait(program, 4, 0.05, 0.3);
	rates[WRITE_STALLED] += load * trait(program, 5, 0.005, 0.04);
}

static void add_shader(const struct program *program, double load, double wobble,
		       double rates[METRIC_COUNT]) {
	double scalar = load * (0.02 + share(program, OP_SMEM, OP_SMEM));
	double fetches = load * 0.4;

	rates[SCALAR_HITS] += scalar;
	rates[SCALAR_MISSES] += scalar * trait(program, 6, 0.02, 0.12) * wobble;
	rates[SCALAR_DUPLICATES] += scalar * 0.02;
	rates[INSTRUCTION_HITS] += fetches;
	rates[INSTRUCTION_MISSES] += fetches * trait(program, 7, 0.004, 0.03) * wobble;
	rates[INSTRUCTION_DUPLICATES] += fetches * 0.004;
	rates[LDS_CONFLICTS] += load * share(program, OP_LDS_READ, OP_LDS_WRITE);
}

static bool block_counts(enum block block, const struct launch *launch) {
	return block < BLOCK_TA || launch->counted || (block == BLOCK_SQ && launch->forced);
}

void counters_measure(const struct sim_gpu *gpu, uint64_t cycle, uint32_t interval,
		      struct levels *ret) {
	double real[METRIC_COUNT] = {0}, counted[METRIC_COUNT] = {0}, busy;
	double waves_when_full = 8.0 * gpu->n_units * SIMDS_PER_UNIT;

	for (const struct launch *launch = gpu->launches; launch; launch = launch->next) {
		uint64_t from = MAX(launch->start, cycle - interval), to = MIN(launch->end, cycle);

		if (from >= to)
			continue;

		double active = (double)(to - from) / interval;
		double wobble = 0.94 + 0.12 * (mix(launch->seed, cycle) % 256) / 256;
		double load = active * MIN(0.2 + launch->n_resident / waves_when_full, 1) * wobble;
		double rates[METRIC_COUNT] = {[BUSY_CYCLES] = active};

		add_memory(gpu, &launch->program, load, wobble, rates);
		add_shader(&launch->program, load, wobble, rates);
		for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
			real[metric] += rates[metric];
			if (block_counts(metrics[metric].block, launch))
				counted[metric] += rates[metric];
		}
	}
	*ret = (struct levels){0};
	busy = MIN(real[BUSY_CYCLES], 1);
	for (enum metric metric = 0; busy > 0 && metric < METRIC_COUNT; metric++) {
		ret->real[metric] = (uint16_t)(MIN(real[metric], busy) * interval);
		ret->counted[metric] = (uint16_t)(MIN(counted[metric], busy) * interval);
	}
}
