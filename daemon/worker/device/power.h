/* SPDX-License-Identifier: MIT */
#pragma once

/* Pinning the clocks. Outside a profile level, power gating can hang a GPU that is tracing. The
 * level is held through a context, since any process can undo one that was set through sysfs. */

#include "daemon/worker/device/drm.h"
#include "daemon/worker/device/manual_clocks.h"

/* The sysfs files, which take privilege to open for writing. */
struct power {
	/* Negative if the service may not write it. */
	int level;
	struct manual_clocks manual;
};

#define POWER_NONE ((struct power){-EBADF, {-EBADF, -EBADF}})

/* What to do about settings that pinning would destroy. */
#define POWER_LOSS_REMEDY "Use --reset-clock-limits, and set them again afterwards"

int power_open(struct power *power, const struct gpu *gpu, struct error *error);
void power_close(struct power *power);

/* "auto", "manual" and so on. */
int power_read_level(const struct gpu *gpu, struct saved_power *ret, struct error *error);

/* Notes all that pinning destroys, and changes nothing. `ret_lost` says which settings cannot be
 * noted, as a clause for a message, or is NULL. */
int power_save(const struct gpu *gpu, struct saved_power *ret, const char **ret_lost,
	       struct error *error);

/* FAILURE_BUSY if another context holds the level. With `only_probe`, changes nothing. */
int power_pin(struct drm_file *file, enum clocks clocks, bool only_probe, struct error *error);

/* Releases the context and puts back what was saved. */
int power_restore(const struct power *power, struct drm_file *file, struct saved_power *saved,
		  struct error *error);
