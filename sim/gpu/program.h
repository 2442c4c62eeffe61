/* SPDX-License-Identifier: MIT */
/*
 * The path that every wave of a launch takes through its shader. Nothing is computed, so
 * conditions are not known: a backward branch is taken, and a forward one is not, except on each
 * eighth visit. Every loop thus runs eight times.
 */
#pragma once

#include "sim/gpu/isa.h"

/* A longer path is cut off. */
#define PROGRAM_MAX_STEPS 16384

struct sim_gpu;

/* Times are cycles since the wave began, in two parts: only waiting differs from wave to wave. */
struct step {
	uint32_t working, waiting;
	uint16_t stall; /* the last cycles of `working`, in which it was ready but held back */
	uint8_t op;     /* enum op */
};

struct program {
	uint32_t working, waiting; /* at the end; neither is 0 */
	struct {
		uint32_t before; /* the step that follows it; n_steps for the wave's end */
		uint32_t working, waiting, length;
	} longest_wait;
	uint32_t hash;
	uint32_t counts[OP_COUNT];
	size_t n_steps;
	struct step *steps;
};

/* The steps are valid until the next call. Returns -EIO after a violation. */
int program_walk(struct sim_gpu *gpu, unsigned vmid, uint64_t address, struct program *ret);
