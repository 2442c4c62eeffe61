/* SPDX-License-Identifier: MIT */
#include <fcntl.h>
#include <stdarg.h>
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
	power->writable = power->level >= 0;
	if (power->level == -EACCES || power->level == -EROFS)
		power->level = gpu_open_attribute(&gpu->node, LEVEL_FILE, O_RDONLY);
	if (power->level < 0)
		return error_errno(error, power->level, "cannot open the GPU's " LEVEL_FILE);

	if (!power->writable || !chip_has(&gpu->chip, CHIP_LEVEL_RESETS_CLOCK_LIMITS))
		return 0;
	power->clock_limits = gpu_open_attribute(&gpu->node, "pp_od_clk_voltage", O_RDWR);
	if (power->clock_limits < 0 && power->clock_limits != -ENOENT)
		return error_errno(error, power->clock_limits,
				   "cannot open the GPU's clock limits");
	return 0;
}

void power_close(struct power *power) {
	power->level = safe_close(power->level);
	power->clock_limits = safe_close(power->clock_limits);
}

static int read_attribute(int fd, char *text, size_t room) {
	ssize_t size = pread(fd, text, room - 1, 0);

	if (size < 0)
		return -errno;
	text[size] = '\0';
	return 0;
}

_printf_(2, 3) static int write_attribute(int fd, const char *format, ...) {
	char text[64];
	va_list args;

	va_start(args, format);
	(void)vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	return pwrite(fd, text, strlen(text), 0) < 0 ? -errno : 0;
}

int power_read_level(const struct power *power, struct saved_power *ret, struct error *error) {
	int r = read_attribute(power->level, ret->level, sizeof(ret->level));

	if (r < 0)
		return error_errno(error, r, "cannot read the GPU's power level");
	ret->level[strcspn(ret->level, "\n")] = '\0';
	return 0;
}

int power_save(const struct power *power, struct saved_power *saved, struct error *error) {
	struct saved_power now = {0};
	int r;

	r = power_read_level(power, &now, error);
	if (r < 0)
		return r;
	if (!power->writable && !streq(now.level, "auto"))
		return error_set(
			error, -EACCES,
			"the power level is '%s', and the service has no right to put that back",
			now.level);
	if (power->clock_limits >= 0 && streq(now.level, "manual")) {
		r = read_attribute(power->clock_limits, now.clock_limits, sizeof(now.clock_limits));
		if (r < 0)
			return error_errno(error, r, "cannot read the GPU's clock limits");
	}
	*saved = now;
	return 0;
}

static int set_pstate(struct drm_file *file, uint32_t pstate) {
	return drm_ask_context(file, AMDGPU_CTX_OP_SET_STABLE_PSTATE, pstate, NULL);
}

int power_pin(struct drm_file *file, enum clocks clocks, bool only_probe, struct error *error) {
	union drm_amdgpu_ctx_out now = {0};
	int r;

	r = drm_create_context(file, HELD_CONTEXT, AMDGPU_CTX_PRIORITY_NORMAL, error);
	if (r < 0)
		return r;
	r = drm_ask_context(file, AMDGPU_CTX_OP_GET_STABLE_PSTATE, 0, &now);

	/* Asking for the level in force succeeds without making us its owner. */
	if (r >= 0 && !only_probe && now.pstate.flags == pstates[clocks])
		r = set_pstate(file,
			       pstates[clocks == CLOCKS_STANDARD ? CLOCKS_PEAK : CLOCKS_STANDARD]);
	if (r >= 0)
		r = set_pstate(file, only_probe ? now.pstate.flags : pstates[clocks]);

	if (r == -EBUSY)
		return error_set(error, FAILURE_BUSY,
				 "the GPU is busy: another profiler holds its power level");
	return r < 0 ? error_errno(error, r, "cannot pin the GPU's clocks") : 0;
}

/* The table has sections of a title and lines such as "0: 200Mhz". The kernel shows the limits of
 * one CPU core only: the one that was set last. */
static int restore_clock_limits(int fd, const char *table) {
	char command[24] = "";
	int r = 0;

	for (const char *line = table; *line && r >= 0; line += *line == '\n') {
		const char *core = startswith(line, "CCLK_RANGE in Core");

		if (startswith(line, "OD_SCLK:"))
			(void)snprintf(command, sizeof(command), "s");
		else if (core)
			(void)snprintf(command, sizeof(command), "p %lu", strtoul(core, NULL, 10));
		else if (!startswith(line, "0:") && !startswith(line, "1:"))
			command[0] = '\0';
		else if (command[0])
			r = write_attribute(fd, "%s %c %lu\n", command, line[0],
					    strtoul(line + 2, NULL, 10));
		line = strchrnul(line, '\n');
	}
	return r < 0 ? r : write_attribute(fd, "c\n");
}

int power_restore(const struct power *power, struct drm_file *file, struct saved_power *saved,
		  struct error *error) {
	bool pinned = file->held->ids[HELD_CONTEXT] != 0;
	int r;

	/* A context that restores a profile level as it is freed stays on as the level's owner, and
	 * the kernel reads the freed memory. Writing the level first leaves it nothing to restore.
	 */
	if (pinned && power->writable && startswith(saved->level, "profile_"))
		(void)write_attribute(power->level, "%s\n", saved->level);

	/* Freeing the context brings back "auto" or a profile level, but no other. */
	r = drm_release_all(file, error);
	if (r < 0 || saved->level[0] == '\0')
		return r;
	if (power->writable && !(pinned && streq(saved->level, "auto")))
		r = write_attribute(power->level, "%s\n", saved->level);
	if (r >= 0 && saved->clock_limits[0] && power->clock_limits >= 0)
		r = restore_clock_limits(power->clock_limits, saved->clock_limits);
	if (r < 0)
		return error_errno(error, r, "cannot put back the power level '%s'", saved->level);
	*saved = (struct saved_power){0};
	return 0;
}
