/* SPDX-License-Identifier: MIT */
#pragma once

/* A small compute dispatch that needs no driver or compiler, for the self-test. Each group is one
 * wave of 64 threads. Each thread loads a dword of its own, adds 1 and stores it back. */

#include "common/chip.h"
#include "common/pm4.h"

#define DISPATCH_MAX_GROUPS 65535U

/* The size of the one buffer that it needs, a multiple of 4 KiB. */
uint64_t dispatch_buffer_size(unsigned groups);

/* Writes the code into the mapped buffer and zeroes the data. The GPU's mapping must be readable,
 * writable and executable. */
void dispatch_fill_buffer(const struct chip *chip, void *buffer, unsigned groups);

/* Where it runs, and which driver's treatment of the counters it imitates. */
enum dispatch_style {
	/* On the gfx ring, leaving the counters alone, as Mesa does before GFX12. */
	DISPATCH_PLAIN,
	DISPATCH_COMPUTE_RING,
	/* It switches counting on in its own command buffer, as RADV 26 does when it profiles. */
	DISPATCH_COUNTED,
	/* It switches counting off, as Mesa does on GFX12 and AMD's drivers do from GFX10. */
	DISPATCH_UNCOUNTED,
	DISPATCH_STYLE_COUNT,
};

/* A whole command buffer, which ends once the waves have. `va` is aligned to 4 KiB. */
int dispatch_build(const struct chip *chip, uint64_t va, unsigned groups, enum dispatch_style style,
		   struct pm4 *ret, struct error *error);
