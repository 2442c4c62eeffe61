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

/* A whole command buffer, which ends once the waves have. `va` is aligned to 4 KiB. */
int dispatch_build(const struct chip *chip, uint64_t va, unsigned groups, bool compute_ring,
		   struct pm4 *ret, struct error *error);
