/* SPDX-License-Identifier: MIT */
#pragma once

/* A made-up GFX11 game: what it submits, and what an engine logs of that. */

#include "rgp/code.h"
#include "tests/bench/writer.h"

#define GAME_ENGINES 4
#define GAME_PIPELINES 3000
#define GAME_COMPUTE_PIPELINES 200
#define GAME_CYCLES_PER_TICK 25
/* The constant-rate clock at cycle 0. */
#define GAME_FIRST_TICK UINT64_C(1000000000)

enum operation {
	VECTOR,
	SCALAR,
	WAIT,
	LOAD,
	/* A branch over the next SKIPPED operations. */
	SKIP,
	/* A branch back to the first of the LOOPED operations before it. */
	LOOP,
	END,
};
#define SKIPPED 24
#define LOOPED 16

struct program {
	uint8_t *operations;
	uint64_t address;
	struct rgp_shader shader;
};

/* One for compute has only the second program. */
struct pipeline {
	struct program programs[2];
	uint64_t hash;
};

struct pass {
	const char *name;
	/* Draws, or dispatches if it has no width. */
	unsigned events, width, height, colors;
	bool depth, submits;
};

enum command_type {
	COMMAND_BEGIN_BUFFER,
	COMMAND_END_BUFFER,
	COMMAND_BEGIN_PASS,
	COMMAND_END_PASS,
	COMMAND_LAUNCH,
};

struct command {
	enum command_type type;
	const struct pass *pass;
	const struct pipeline *pipeline;
	/* `waves` are those of each engine. */
	uint32_t frame, waves;
	uint64_t cycle;
};

struct game {
	bool markers;
	/* The mean of a launch, on each engine. */
	unsigned waves;
	/* Games of different seeds have the same scene, but cull and run it differently. */
	uint64_t seed;
	struct pipeline pipelines[GAME_PIPELINES];
	struct command *commands;
	size_t n_commands, capacity;
};

void game_make_pipelines(struct game *game);
/* Replaces the commands with those of so many launches. */
void game_plan(struct game *game, size_t launches);
void game_write_stream(const struct game *game, unsigned engine, struct writer *writer);
