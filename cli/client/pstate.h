/* SPDX-License-Identifier: MIT */
#pragma once

/* The GPUs' power level during `sqttctl run`. Outside a profile level, tracing can hang a GPU.
 *
 * RADV checks the level before each trace. radeonsi checks it only when a context is made, and its
 * first context lets go of the level when it is destroyed, so that a later one traces on free
 * clocks. So we hold the level with a context of our own. That takes no privilege, and the kernel
 * lets go when we end, however we do. */

#include "common/request.h"

#define PSTATE_MAX_GPUS 16

struct pstate_gpu {
	struct pci_address pci;
	int fd;
	/* Our context, which owns the level; 0 if we hold none. */
	uint32_t context;
};

/* Start with it zeroed. */
struct pstate {
	struct pstate_gpu gpus[PSTATE_MAX_GPUS];
	size_t n_gpus;
	/* An AMDGPU_CTX_STABLE_PSTATE_ value. */
	uint32_t wanted;
	bool held;
};

/* Opens the Radeon at `only`, or with empty text all that we may use. `radv_name` is the value of
 * RADV_PROFILE_PSTATE, or NULL: RADV fails if another level than its own is held. */
int pstate_open(struct pstate *pstate, const struct pci_address *only, const char *radv_name,
		struct error *error);
void pstate_done(struct pstate *pstate);

/* The value of RADV_PROFILE_PSTATE for the level that pstate_hold() asks for. */
const char *pstate_radv_name(const struct pstate *pstate);

/* Fails if a level was set by hand. Pinning loses it, and only root could put it back. */
int pstate_check_levels(const struct pstate *pstate, struct error *error);

/* Brings each GPU that is not at a profile level to one. Writing to the level's sysfs file takes it
 * from its owner, so call this again before each trace. */
int pstate_hold(struct pstate *pstate, struct error *error);
