/* SPDX-License-Identifier: MIT */
#pragma once

/* What stands in a route's way on this machine. A capture is refused for the same reasons, and in
 * the same words, that Diagnose gives. */

#include "daemon/worker/device/gpu.h"
#include "daemon/worker/target/clients.h"

#define KERNEL(major, minor, patch) ((uint32_t)(major) << 22 | (minor) << 12 | (patch))

struct kernel {
	uint32_t version; /* as KERNEL() */
	char release[65];
};

struct kernel kernel_running(void);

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

/* Fails with the first that blocks. */
int obstacles_refuse(const struct obstacles *obstacles, bool force, struct error *error);
