/* SPDX-License-Identifier: MIT */
#pragma once

/* Chips for tests that run without the reference recordings. */

#include "common/chip.h"

/* A discrete part of no known family, at 2 GHz: three engines of two arrays with 8 CUs each, of
 * which engine 1 is fused off. */
static inline struct chip_answers made_answers(unsigned major, unsigned minor) {
	return (struct chip_answers){
		.dev_info = {.device_id = 0x1234,
			     .num_shader_engines = 3,
			     .num_shader_arrays_per_engine = 2,
			     .cu_bitmap = {{0xff, 0xff}, {0}, {0xff, 0xff}},
			     .num_tcc_blocks = 8,
			     .max_engine_clock = 2000000,
			     .gpu_counter_freq = 100000},
		.gfx = {.hw_ip_version_major = major,
			.available_rings = 1,
			.ip_discovery_version = major << 16 | minor << 8},
		.vram_size = 8 * GIB - 16 * MIB,
	};
}

static inline struct chip made_chip(unsigned major, unsigned minor) {
	struct chip_answers answers = made_answers(major, minor);
	struct chip chip;

	if (chip_init(&chip, &answers, NULL) < 0)
		abort();
	return chip;
}
