/* SPDX-License-Identifier: MIT */
#pragma once

/* What a user can set under the power level "manual", and loses when the level changes: an APU's
 * limits in pp_od_clk_voltage, the power profile, and states forced through pp_dpm_*. */

#include "daemon/undo_log.h"
#include "daemon/worker/device/gpu.h"

struct manual_clocks {
	/* The sysfs files, open for writing; negative where the GPU has none. */
	int limits, profile;
};

/* Needs privilege. */
int manual_clocks_open(struct manual_clocks *files, const struct gpu *gpu, struct error *error);
void manual_clocks_close(struct manual_clocks *files);

/* Notes what can be read back. `ret_lost` says which settings are in use and cannot be, as a clause
 * for a message, or is NULL. */
int manual_clocks_save(const struct gpu *gpu, struct saved_power *saved, const char **ret_lost,
		       struct error *error);

/* The level must be "manual" again. */
int manual_clocks_restore(const struct manual_clocks *files, const struct saved_power *saved);
