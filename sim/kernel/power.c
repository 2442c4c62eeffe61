/* SPDX-License-Identifier: MIT */
/* The power level, set through a context or through sysfs, and an APU's manual clock limits. */
#include "sim/kernel/amdgpu.h"

/* As on a Steam Deck. */
#define MIN_GPU_MHZ 200
#define MIN_CPU_MHZ 1400
#define MAX_CPU_MHZ 3500
#define CPU_CORES 4

const char *const power_level_names[POWER_LEVEL_COUNT] = {
	"auto",
	"low",
	"high",
	"manual",
	"profile_standard",
	"profile_min_sclk",
	"profile_min_mclk",
	"profile_peak",
};

static struct clock_limits default_limits(const struct device *device) {
	return (struct clock_limits){{MIN_GPU_MHZ, device->chip->sclk_mhz},
				     {MIN_CPU_MHZ, MAX_CPU_MHZ}};
}

static void set_level(struct device *device, enum power_level level) {
	struct power *power = &device->power;

	power->level = level;
	power->edited = power->in_force = default_limits(device);
	sim_gpu_set_profile_level(device->gpu, level >= POWER_PROFILE_STANDARD);
}

void power_init(struct device *device) {
	set_level(device, device->kernel->config->power_level);
}

unsigned power_get_pstate(const struct device *device) {
	enum power_level level = device->power.level;

	return level >= POWER_PROFILE_STANDARD ? level - POWER_MANUAL
					       : AMDGPU_CTX_STABLE_PSTATE_NONE;
}

int power_set_pstate(struct device *device, struct context *context, unsigned pstate) {
	struct power *power = &device->power;

	if (power->owner && power->owner != context)
		return -EBUSY;
	if (pstate == power_get_pstate(device))
		return 0;
	if (pstate > AMDGPU_CTX_STABLE_PSTATE_PEAK)
		return -EINVAL;
	power->owner = pstate == AMDGPU_CTX_STABLE_PSTATE_NONE ? NULL : context;
	set_level(device, power->owner ? POWER_MANUAL + pstate : POWER_AUTO);
	return 0;
}

static void show_level(void *data, FILE *out) {
	fprintf(out, "%s\n", power_level_names[((struct device *)data)->power.level]);
}

static int store_level(void *data, const char *text) {
	int level = find_name(power_level_names, POWER_LEVEL_COUNT, text);
	struct device *device = data;

	if (streq(text, "profile_exit") && device->power.level >= POWER_PROFILE_STANDARD)
		level = POWER_AUTO;
	if (level < 0)
		return level;
	if (level != (int)device->power.level)
		set_level(device, level);
	device->power.owner = NULL;
	return 0;
}

static void show_limits(void *data, FILE *out) {
	const struct device *device = data;
	const struct clock_limits *now = &device->power.edited, widest = default_limits(device);

	fprintf(out, "OD_SCLK:\n0: %10uMhz\n1: %10uMhz\n", now->gpu[0], now->gpu[1]);
	fprintf(out, "OD_RANGE:\nSCLK: %7uMhz %10uMhz\nCCLK: %7uMhz %10uMhz\n", widest.gpu[0],
		widest.gpu[1], widest.cpu[0], widest.cpu[1]);
	fprintf(out, "CCLK_RANGE in Core0:\n0: %10uMhz\n1: %10uMhz\n", now->cpu[0], now->cpu[1]);
}

static int edit_limit(unsigned limits[2], const unsigned widest[2], const char *end_text,
		      const char *mhz_text) {
	unsigned end, mhz;

	if (parse_number(end_text, 1, &end) < 0 || parse_number(mhz_text, widest[1], &mhz) < 0 ||
	    mhz < widest[0])
		return -EINVAL;
	limits[end] = mhz;
	return 0;
}

/* "s END MHZ" and "p CORE END MHZ" edit, "c" commits and "r" restores the defaults. */
static int store_limits(void *data, const char *text) {
	struct device *device = data;
	struct clock_limits *edited = &device->power.edited, widest = default_limits(device);
	char words[4][16];
	int n = sscanf(text, "%15s %15s %15s %15s", words[0], words[1], words[2], words[3]);
	unsigned core;

	if (device->power.level != POWER_MANUAL || n < 1)
		return -EINVAL;
	if (n == 3 && streq(words[0], "s"))
		return edit_limit(edited->gpu, widest.gpu, words[1], words[2]);
	if (n == 4 && streq(words[0], "p") && parse_number(words[1], CPU_CORES - 1, &core) == 0)
		return edit_limit(edited->cpu, widest.cpu, words[2], words[3]);
	if (n == 1 && streq(words[0], "r")) {
		*edited = widest;
		return 0;
	}
	if (n > 1 || !streq(words[0], "c") || edited->gpu[0] > edited->gpu[1])
		return -EINVAL;
	device->power.in_force = *edited;
	return 0;
}

void power_add_attributes(struct device *device, const char *directory) {
	static const struct attribute_ops level_ops = {show_level, store_level};
	static const struct attribute_ops limits_ops = {show_limits, store_limits};

	tree_add_attribute(device->kernel, directory, "power_dpm_force_performance_level",
			   &level_ops, device);
	/* A discrete card has this file only if overclocking was enabled at boot. */
	if (device_is_integrated(device))
		tree_add_attribute(device->kernel, directory, "pp_od_clk_voltage", &limits_ops,
				   device);
}
