/* SPDX-License-Identifier: MIT */
/* The token streams of a .rgp file, for the GPU to produce in place of its own. */
#pragma once

#include "sim/gpu/chip.h"

struct sim_replay_stream {
	unsigned engine; /* as the file numbers it */
	uint8_t *data;
	size_t size;
};

struct sim_replay {
	enum sim_gfx gfx;
	size_t n_streams;
	struct sim_replay_stream streams[SIM_MAX_ENGINES];
};

int sim_replay_load(const char *path, struct sim_replay **ret_replay, char error[SIM_ERROR_SIZE]);
void sim_replay_free(struct sim_replay *replay);

/* Fails unless the chip has the streams' token format, and one live engine for each. */
int sim_replay_check_chip(const struct sim_replay *replay, const struct sim_chip *chip,
			  char error[SIM_ERROR_SIZE]);

/* Gives a built-in chip that fits, with engines added or taken away if none does as it is. */
int sim_replay_pick_chip(const struct sim_replay *replay, struct sim_chip *ret_chip,
			 char error[SIM_ERROR_SIZE]);
