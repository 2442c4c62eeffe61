/* SPDX-License-Identifier: MIT */
/* The workload's shaders, as machine code for each generation. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define SHADER_MAX_DWORDS 256

enum generation {
	GFX8,
	GFX9,
	GFX10,
	GFX11,
	GFX12,
	GENERATION_COUNT
};

enum shader {
	SHADER_CULL,
	SHADER_SKIN,     /* vertex */
	SHADER_MATERIAL, /* pixel */
	SHADER_OCCLUSION,
	SHADER_LIGHT,
	SHADER_LIGHT_SLOWER,
	SHADER_BLUR,
	SHADER_PARTICLES,
	SHADER_FULL_SCREEN, /* vertex */
	SHADER_TONE_MAP,    /* pixel */
	SHADER_COUNT,
};

struct shader_info {
	unsigned vgprs, lds_bytes;
	unsigned width, height; /* of a workgroup */
};

const struct shader_info *shader_info(enum shader shader);

/* Returns the number of dwords, which include the padding that a compiler puts at the end. */
size_t shader_assemble(enum shader shader, enum generation generation,
		       uint32_t code[SHADER_MAX_DWORDS]);
