/* SPDX-License-Identifier: MIT */
/* Where and when each wave of a launch runs. */
#include "sim/gpu/device.h"

struct hw_id wave_hw_id(const struct sim_gpu *gpu, const struct launch *launch, uint32_t wave) {
	/* Neighbours in a workgroup share a unit, and groups are dealt out to the units in turn. */
	unsigned together = launch->group_waves >= 4 ? 4 : launch->group_waves >= 2 ? 2 : 1;
	unsigned on_unit = wave / (together * gpu->n_units) * together + wave % together;
	uint32_t slots = lowest_bits(launch->slots, on_unit / SIMDS_PER_UNIT + 1);

	return (struct hw_id){
		.unit = gpu->units[wave / together % gpu->n_units],
		.simd = on_unit % SIMDS_PER_UNIT,
		.slot = 31 - __builtin_clz(slots),
	};
}

uint64_t wave_start_time(const struct launch *launch, uint64_t wave) {
	uint64_t round = wave / launch->n_resident, nth = wave % launch->n_resident;
	uint32_t jitter = mix(launch->seed, wave / launch->group_waves) % jitter_limit(launch);

	return launch->start + nth * WAVE_SPACING + round * launch->period + (round ? jitter : 0);
}

uint64_t wave_end_time(const struct launch *launch, uint64_t wave) {
	return wave_start_time(launch, wave + launch->n_resident) - WAVE_GAP;
}

unsigned wave_threads(const struct launch *launch, uint64_t wave) {
	unsigned before = wave % launch->group_waves * wave_size(launch);

	return MIN(launch->group_threads - before, wave_size(launch));
}
