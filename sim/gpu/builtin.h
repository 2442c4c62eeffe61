/* SPDX-License-Identifier: MIT */
/* The table of built-in chips. What is the same on all of them, or follows, is left to chip.c. */
#pragma once

#include "sim/gpu/chip.h"

#define SIM_BUILTIN_COUNT 13

/* Registers that libdrm reads on GFX8 only. */
struct sim_gfx8_tiling {
	uint32_t raster_config[2], memory_config;
	uint32_t tile_modes[48]; /* GB_TILE_MODE0 to 31, then GB_MACROTILE_MODE0 to 15 */
};

struct sim_builtin {
	const char *name, *product;
	uint32_t ip_major, ip_minor, ip_discovery;
	uint32_t me, pfp, mec, feature; /* firmware versions */
	uint64_t vram, visible_vram, gtt;
	uint32_t address_config;
	const struct sim_gfx8_tiling *tiling;
	struct sim_dev_info info;
};

extern const struct sim_builtin sim_builtins[SIM_BUILTIN_COUNT];
