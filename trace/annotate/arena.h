/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/annotate/annotate.h"

/* The hardware takes shader addresses in these steps. */
#define SHADER_ALIGNMENT 256

struct arena_program {
	uint64_t id;
	uint32_t offset;
	/* Bits of enum rgp_stage: those that it could run as. */
	unsigned stages;
};

/* A buffer, and the offsets in it at which programs begin. */
struct arena {
	const struct code_source *source;
	/* By offset. */
	struct arena_program *programs;
	size_t n_programs, capacity;
};

/* What cannot be read, or is no code, has no programs. Fails only with -ENOMEM. */
int arena_survey(struct arena *arena, const struct code_source *source, enum gfx_level level);

/* NULL if no program begins there. */
const struct arena_program *arena_find(const struct arena *arena, uint64_t offset);
