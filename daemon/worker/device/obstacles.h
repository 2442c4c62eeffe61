/* SPDX-License-Identifier: MIT */
#pragma once

/* What stands in a route's way on this machine. A capture is refused for the same reasons, and in
 * the same words, that Diagnose gives. */

#include "daemon/worker/device/gpu.h"
#include "daemon/worker/target/clients.h"

struct obstacle {
	const char *id;
	/* 0 for what only deserves a word; otherwise the failure. */
	int blocks;
	/* The option `force` overrides it. */
	bool forcible;
	char message[320];
	const char *remedy;
};

struct obstacles {
	struct obstacle list[16];
	size_t count;
};

void obstacles_add(struct obstacles *obstacles, const char *id, int blocks, const char *remedy,
		   const char *format, ...) _printf_(5, 6);

/* Needs privilege, and changes nothing. `target` may be NULL. */
void obstacles_collect(struct obstacles *obstacles, const struct gpu *gpu, enum route route,
		       const struct config *config, const struct client *target);

/* Adds what stands in the way of holding the reserved VMID for minutes. */
void obstacles_add_lasting(struct obstacles *obstacles, const struct gpu *gpu);

/* The same in two steps, for any target. Only the first needs privilege. */
struct inspection {
	/* The variable with which a program on the GPU was told to trace, or NULL. */
	const char *profiler;
	/* Why vgem cannot be had; empty if it can. */
	struct error no_vgem;
};

void obstacles_inspect(struct inspection *ret, const struct gpu_node *node);
void obstacles_judge(struct obstacles *obstacles, const struct gpu *gpu, enum route route,
		     const struct config *config, const struct inspection *inspection);

/* Fails with the first that blocks. */
int obstacles_refuse(const struct obstacles *obstacles, bool force, struct error *error);
