/* SPDX-License-Identifier: MIT */
/* The power level, set through a context or through sysfs, and what can be set under "manual". */
#include "sim/kernel/amdgpu.h"

/* As on a Steam Deck. */
#define MIN_GPU_MHZ 200
#define MIN_CPU_MHZ 1400
#define MAX_CPU_MHZ 3500

#define MEMORY_STATES 4
#define ALL_MEMORY_STATES ((1U << MEMORY_STATES) - 1)
/* The GPU counts as busy for so long after a job. */
#define BUSY_NS (500 * NSEC_PER_MSEC)

static const char *const profile_names[] = {
	"BOOTUP_DEFAULT", "3D_FULL_SCREEN", "POWER_SAVING", "VIDEO", "VR", "COMPUTE"};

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

static bool has_cpu_limits(const struct device *device) {
	return streq(device->chip->name, "vangogh");
}

static void set_level(struct device *device, enum power_level level) {
	struct power *power = &device->power;
	struct clock_limits defaults = default_limits(device);

	power->level = level;
	sim_gpu_set_profile_level(device->gpu, level >= POWER_PROFILE_STANDARD);
	/* This one only allows changes, so the clocks stay where the last level put them. */
	if (level == POWER_MANUAL)
		return;

	power->profile = 0;
	power->memory_states = level == POWER_AUTO ? ALL_MEMORY_STATES
			       : level == POWER_LOW || level == POWER_PROFILE_MIN_MCLK
				       ? 1
				       : 1U << (MEMORY_STATES - 1);
	power->edited = defaults;
	memcpy(power->gpu_mhz, defaults.gpu, sizeof(defaults.gpu));
	for (size_t core = 0; core < CPU_CORES; core++)
		memcpy(power->cpu_mhz[core], defaults.cpu, sizeof(defaults.cpu));
}

void power_init(struct device *device) {
	set_level(device, POWER_AUTO);
	set_level(device, device->kernel->config->power_level);
}

unsigned power_get_pstate(const struct device *device) {
	enum power_level level = device->power.level;

	return level >= POWER_PROFILE_STANDARD ? level - POWER_MANUAL
					       : AMDGPU_CTX_STABLE_PSTATE_NONE;
}

int power_set_pstate(struct device *device, struct context *context, unsigned pstate, int error) {
	struct power *power = &device->power;

	if (power->owner_freed || (power->owner && power->owner != context))
		return -EBUSY;
	if (pstate == power_get_pstate(device))
		return error;
	if (pstate > AMDGPU_CTX_STABLE_PSTATE_PEAK)
		return -EINVAL;
	/* The driver notes the owner whether or not the level could be set. */
	power->owner = pstate == AMDGPU_CTX_STABLE_PSTATE_NONE ? NULL : context;
	if (error == 0)
		set_level(device, power->owner ? POWER_MANUAL + pstate : POWER_AUTO);
	return error;
}

void power_forget_context(struct device *device, struct context *context) {
	struct power *power = &device->power;
	bool only_owner = kernel_is_update_of(device->kernel, 6, 1) ||
			  kernel_is_update_of(device->kernel, 6, 12);
	bool never_set =
		power->owner == context && context->saved_pstate == power_get_pstate(device);

	if (power->owner == context || !only_owner)
		(void)power_set_pstate(device, context, context->saved_pstate, 0);
	if (power->owner != context)
		return;
	power->owner = NULL;
	power->owner_freed = never_set;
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
	device->power.owner_freed = false;
	return 0;
}

/* Before 6.19 each of the table's six parts returns its length plus the offset that it began at,
 * and the caller adds that to the offset. The gaps are NUL. */
static void end_part(const struct device *device, FILE *out, long *offset) {
	for (long i = 0; i < *offset && !kernel_from(device->kernel, 6, 19); i++)
		fputc('\0', out);
	*offset = ftell(out);
}

static void show_limits(void *data, FILE *out) {
	const struct device *device = data;
	const struct clock_limits *now = &device->power.edited, widest = default_limits(device);
	long offset = 0;

	fprintf(out,
		streq(device->chip->name, "renoir") ? "OD_SCLK\n0:%10uMhz\n1:%10uMhz\n"
						    : "OD_SCLK:\n0: %10uMhz\n1: %10uMhz\n",
		now->gpu[0], now->gpu[1]);
	/* An APU has nothing to say in the next three parts. */
	for (unsigned part = 0; part < 4; part++)
		end_part(device, out, &offset);

	fprintf(out, "OD_RANGE:\nSCLK: %7uMhz %10uMhz\n", widest.gpu[0], widest.gpu[1]);
	if (has_cpu_limits(device))
		fprintf(out, "CCLK: %7uMhz %10uMhz\n", widest.cpu[0], widest.cpu[1]);
	end_part(device, out, &offset);

	if (has_cpu_limits(device))
		fprintf(out, "CCLK_RANGE in Core%u:\n0: %10uMhz\n1: %10uMhz\n",
			device->power.edited_core, now->cpu[0], now->cpu[1]);
	end_part(device, out, &offset);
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

	if (device->power.level != POWER_MANUAL || n < 1)
		return -EINVAL;
	if (n == 3 && streq(words[0], "s"))
		return edit_limit(edited->gpu, widest.gpu, words[1], words[2]);
	if (n == 4 && streq(words[0], "p") && has_cpu_limits(device) &&
	    parse_number(words[1], CPU_CORES - 1, &device->power.edited_core) == 0)
		return edit_limit(edited->cpu, widest.cpu, words[2], words[3]);
	if (n == 1 && streq(words[0], "r")) {
		*edited = widest;
		return 0;
	}
	if (n > 1 || !streq(words[0], "c") || edited->gpu[0] > edited->gpu[1])
		return -EINVAL;
	memcpy(device->power.gpu_mhz, edited->gpu, sizeof(edited->gpu));
	memcpy(device->power.cpu_mhz[device->power.edited_core], edited->cpu, sizeof(edited->cpu));
	return 0;
}

static void show_profiles(void *data, FILE *out) {
	for (unsigned i = 0; i < ELEMENTSOF(profile_names); i++)
		fprintf(out, "%2u %14s%s\n", i, profile_names[i],
			i == ((struct device *)data)->power.profile ? "*" : " ");
}

static int store_profile(void *data, const char *text) {
	struct power *power = &((struct device *)data)->power;

	if (power->level != POWER_MANUAL)
		return -EINVAL;
	return parse_number(text, ELEMENTSOF(profile_names) - 1, &power->profile) < 0 ? -EINVAL : 0;
}

static bool is_busy(const struct device *device) {
	for (size_t i = 0; i < RING_COUNT; i++)
		if (device->rings[i].job)
			return true;
	return device->last_job_end > 0 && device->clock < device->last_job_end + BUSY_NS;
}

static void show_load(void *data, FILE *out) {
	fprintf(out, "%d\n", is_busy(data) ? 99 : 0);
}

/* The star marks the present state. Nothing shows which states are allowed. */
static void show_memory_states(void *data, FILE *out) {
	const struct device *device = data;
	unsigned allowed = device->power.memory_states;
	int present = is_busy(device) ? 31 - __builtin_clz(allowed) : __builtin_ctz(allowed);

	for (int i = 0; i < MEMORY_STATES; i++)
		fprintf(out, "%d: %uMhz %s\n", i, device->chip->mclk_mhz * (i + 1) / MEMORY_STATES,
			i == present ? "*" : "");
}

static int store_memory_states(void *data, const char *text) {
	struct power *power = &((struct device *)data)->power;
	unsigned allowed = 0;

	for (; *text; text++)
		if (*text >= '0' && *text < '0' + MEMORY_STATES)
			allowed |= 1U << (*text - '0');
		else if (*text != ' ')
			return -EINVAL;
	if (power->level != POWER_MANUAL || allowed == 0)
		return -EINVAL;
	power->memory_states = allowed;
	return 0;
}

void power_add_attributes(struct device *device, const char *directory) {
	static const struct attribute_ops level = {show_level, store_level};
	static const struct attribute_ops limits = {show_limits, store_limits};
	static const struct attribute_ops profiles = {show_profiles, store_profile};
	static const struct attribute_ops states = {show_memory_states, store_memory_states};
	static const struct attribute_ops load = {show_load};
	struct kernel *kernel = device->kernel;
	bool apu = device_is_integrated(device);

	tree_add_attribute(kernel, directory, "power_dpm_force_performance_level", &level, device);
	tree_add_attribute(kernel, directory, "pp_power_profile_mode", &profiles, device);
	tree_add_attribute(kernel, directory, apu ? "pp_dpm_fclk" : "pp_dpm_mclk", &states, device);
	tree_add_attribute(kernel, directory, "gpu_busy_percent", &load, device);
	/* A discrete card has this file only if overclocking was enabled at boot. */
	if (apu)
		tree_add_attribute(kernel, directory, "pp_od_clk_voltage", &limits, device);
}
