/* SPDX-License-Identifier: MIT */
#include <fcntl.h>
#include <stdio.h>

#include "common/util/text.h"
#include "daemon/failure.h"
#include "daemon/worker/device/power.h"

#define LEVEL_FILE "power_dpm_force_performance_level"

static const uint32_t pstates[CLOCKS_COUNT] = {
	[CLOCKS_PEAK] = AMDGPU_CTX_STABLE_PSTATE_PEAK,
	[CLOCKS_STANDARD] = AMDGPU_CTX_STABLE_PSTATE_STANDARD,
	[CLOCKS_MIN_SHADER] = AMDGPU_CTX_STABLE_PSTATE_MIN_SCLK,
	[CLOCKS_MIN_MEMORY] = AMDGPU_CTX_STABLE_PSTATE_MIN_MCLK,
};

int power_open(struct power *power, const struct gpu *gpu, struct error *error) {
	*power = POWER_NONE;
	power->level = gpu_open_attribute(&gpu->node, LEVEL_FILE, O_RDWR);
	if (power->level == -EACCES || power->level == -EROFS)
		return 0;
	if (power->level < 0)
		return error_errno(error, power->level, "cannot open the GPU's " LEVEL_FILE);
	return manual_clocks_open(&power->manual, gpu, error);
}

void power_close(struct power *power) {
	power->level = safe_close(power->level);
	manual_clocks_close(&power->manual);
}

int power_read_level(const struct gpu *gpu, struct saved_power *ret, struct error *error) {
	struct attribute level;
	int r;

	r = gpu_read_attribute(&gpu->node, LEVEL_FILE, &level);
	if (r < 0)
		return error_errno(error, r, "cannot read the GPU's power level");
	(void)snprintf(ret->level, sizeof(ret->level), "%.*s", (int)strcspn(level.text, "\n"),
		       level.text);
	return 0;
}

int power_save(const struct gpu *gpu, struct saved_power *ret, const char **ret_lost,
	       struct error *error) {
	struct saved_power now = {0};
	const char *lost = NULL;
	int r;

	r = power_read_level(gpu, &now, error);
	if (r < 0)
		return r;
	r = streq(now.level, "manual") ? manual_clocks_save(gpu, &now, &lost, error) : 0;
	if (r < 0)
		return r;
	*ret = now;
	*ret_lost = lost;
	return 0;
}

static int set_pstate(struct drm_file *file, uint32_t pstate) {
	return drm_ask_context(file, AMDGPU_CTX_OP_SET_STABLE_PSTATE, pstate, NULL);
}

static int take_level(struct drm_file *file, enum clocks clocks, bool only_probe) {
	union drm_amdgpu_ctx_out now = {0};
	int r;

	r = drm_ask_context(file, AMDGPU_CTX_OP_GET_STABLE_PSTATE, 0, &now);
	if (r < 0)
		return r;
	if (only_probe)
		return set_pstate(file, now.pstate.flags);

	/* Asking for the level in force succeeds without making us its owner. */
	if (now.pstate.flags == pstates[clocks]) {
		r = set_pstate(file,
			       pstates[clocks == CLOCKS_STANDARD ? CLOCKS_PEAK : CLOCKS_STANDARD]);
		if (r < 0)
			return r;
	}
	return set_pstate(file, pstates[clocks]);
}

int power_pin(struct drm_file *file, enum clocks clocks, bool only_probe, struct error *error) {
	int r;

	r = drm_create_context(file, HELD_CONTEXT, AMDGPU_CTX_PRIORITY_NORMAL, error);
	if (r < 0)
		return r;
	r = take_level(file, clocks, only_probe);
	if (r == -EBUSY)
		return error_set(error, FAILURE_BUSY,
				 "the GPU is busy: another profiler holds its power level");
	return r < 0 ? error_errno(error, r, "cannot pin the GPU's clocks") : 0;
}

static int write_back(const struct power *power, const struct saved_power *saved) {
	int r;

	/* "manual" changes no clock, so coming from a profile level it would keep that one's. */
	r = streq(saved->level, "manual") ? attribute_write(power->level, "auto") : 0;
	if (r < 0)
		return r;
	r = attribute_write(power->level, "%s", saved->level);
	if (r < 0)
		return r;
	return manual_clocks_restore(&power->manual, saved);
}

int power_restore(const struct power *power, struct drm_file *file, struct saved_power *saved,
		  struct error *error) {
	bool writes = saved->level[0] && power->level >= 0;
	int r;

	/* A context stays on as the level's owner after it is freed if its pin failed, or if it
	 * restores a profile level. The kernel then reads the freed memory, and refuses every later
	 * profiler. Writing any level clears the owner. */
	if (writes && file->held->ids[HELD_CONTEXT] != 0)
		(void)attribute_write(power->level, "%s",
				      startswith(saved->level, "profile_") ? saved->level : "auto");
	r = drm_release_all(file, error);
	if (r < 0)
		return r;

	/* Some kernels change the level as any context is freed, so this comes last. */
	r = writes ? write_back(power, saved) : 0;
	if (r < 0)
		return error_errno(error, r, "cannot put back the power level '%s'", saved->level);
	*saved = (struct saved_power){0};
	return 0;
}
