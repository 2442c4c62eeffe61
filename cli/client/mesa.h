/* SPDX-License-Identifier: MIT */
#pragma once

/* Arming the tracing of Mesa's drivers, from 22.3 to 26.2, through the environment. */

#include "common/util/macro.h"

/* The drivers write nowhere else. */
#define MESA_OUTPUT_DIRECTORY "/tmp"

struct mesa_tracing {
	bool no_radv, no_radeonsi;
	/* If not NULL, the drivers print their shaders, and this file has the program's stderr. */
	const char *shader_log;
	/* One of these three, or for RADV the first two. */
	const char *trigger_file;
	uint64_t frame;
	bool per_submit;

	uint64_t buffer_size; /* 0 leaves the driver's default */
	bool no_instructions, no_counters;
	/* The PCI address of the GPU to use, and the power level for RADV to ask for; or NULL. */
	const char *gpu, *radv_pstate;
};

static inline bool mesa_arms_radeonsi(const struct mesa_tracing *tracing) {
	return !tracing->no_radeonsi && !tracing->per_submit;
}

/* Changes our own environment, for a program to inherit. False when out of memory. */
bool mesa_arm(const struct mesa_tracing *tracing);

/* For the name of a capture by Mesa, the length of the program's name at its start; otherwise 0. */
size_t mesa_program_length(const char *file_name);
