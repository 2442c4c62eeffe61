/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdatomic.h>

#include "trace/isa/profile.h"

/* Keeps the lives of one engine's waves. Set the first three members and zero the rest. */
struct life_log {
	const struct isa_options *options;
	uint32_t engine;
	/* Of all engines. */
	atomic_size_t *n_steps;

	struct isa_wave *waves;
	size_t n_waves, capacity;
	/* -ENOMEM, or -EFBIG past ISA_MAX_STEPS. */
	int error;
};

/* The life of the wave in one slot. Zeroed, it keeps none. */
struct life {
	struct life_log *log;
	struct isa_wave wave;
	size_t capacity;
	bool has_hits;
};

/* Takes the wave's serial, place and start. */
void life_begin(struct life *life, struct life_log *log, struct isa_wave wave);

/* These need a life that has a log. */
void life_add(struct life *life, const struct isa_step *step);
void life_end(struct life *life);

/* Appends the log's waves to the profile's. */
int life_log_hand_over(struct life_log *log, struct isa_profile *profile);
void life_log_done(struct life_log *log);
