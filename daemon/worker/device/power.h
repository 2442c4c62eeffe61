/* SPDX-License-Identifier: MIT */
#pragma once

/* Pinning the clocks. Outside a profile level, power gating can hang a GPU that is tracing. The
 * level is held through a context, since any process can undo one that was set through sysfs. */

#include "daemon/worker/device/drm.h"
#include "daemon/worker/device/gpu.h"

struct power {
	/* The sysfs files, which take privilege to open for writing. */
	int level, clock_limits;
	bool writable;
};

#define POWER_NONE ((struct power){-EBADF, -EBADF})

int power_open(struct power *power, const struct gpu *gpu, struct error *error);
void power_close(struct power *power);

/* "auto", "manual" and so on. */
int power_read_level(const struct power *power, struct saved_power *ret, struct error *error);

/* Notes all that pinning destroys. */
int power_save(const struct power *power, struct saved_power *saved, struct error *error);

/* FAILURE_BUSY if another context holds the level. With `only_probe`, changes nothing. */
int power_pin(struct drm_file *file, enum clocks clocks, bool only_probe, struct error *error);

/* Releases the context and puts back what was saved. */
int power_restore(const struct power *power, struct drm_file *file, struct saved_power *saved,
		  struct error *error);
