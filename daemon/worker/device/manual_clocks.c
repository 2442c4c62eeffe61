/* SPDX-License-Identifier: MIT */
#include <ctype.h>
#include <fcntl.h>

#include "common/util/io.h"
#include "common/util/text.h"
#include "daemon/worker/device/manual_clocks.h"

#define LIMITS_FILE "pp_od_clk_voltage"
#define PROFILE_FILE "pp_power_profile_mode"

#define BUSY_PERCENT 50
#define STATE_READINGS 5
#define STATE_READING_NS (10 * NSEC_PER_MSEC)

struct range {
	bool shown;
	unsigned long mhz[2];
};

/* Van Gogh also has the CPU's limits here, but shows only those of the core that was set last. */
struct limits {
	struct range gpu, cpu, widest_cpu;
	unsigned long core;
};

/* A section is a title and two lines such as "0: 200Mhz". Renoir's titles have no colon. OD_RANGE
 * has "CCLK: 1400Mhz 3500Mhz". */
static struct limits parse_limits(const char *table) {
	struct limits limits = {0};
	struct range *section = NULL;

	for (const char *line = table; *line; line += *line == '\n') {
		const char *core = startswith(line, "CCLK_RANGE in Core");
		const char *widest = startswith(line, "CCLK:");
		char *rest;

		if (startswith(line, "OD_SCLK")) {
			section = &limits.gpu;
		} else if (core) {
			section = &limits.cpu;
			limits.core = strtoul(core, NULL, 10);
		} else if (widest) {
			limits.widest_cpu.mhz[0] = strtoul(widest, &rest, 10);
			limits.widest_cpu.mhz[1] = strtoul(strchrnul(rest, ' '), NULL, 10);
		} else if (section && (startswith(line, "0:") || startswith(line, "1:"))) {
			section->mhz[line[0] - '0'] = strtoul(line + 2, NULL, 10);
			section->shown = line[0] == '1';
		} else {
			section = NULL;
		}
		line = strchrnul(line, '\n');
	}
	return limits;
}

/* Each driver has a layout of its own, but all mark the profile as in "1 3D_FULL_SCREEN *". */
static void parse_profile(const char *table, char *ret, size_t room) {
	const char *end = strchr(table, '*') ?: table, *start;

	while (end > table && end[-1] == ' ')
		end--;
	while (end > table && !isspace((unsigned char)end[-1]))
		end--;
	while (end > table && end[-1] == ' ')
		end--;
	for (start = end; start > table && isdigit((unsigned char)start[-1]); start--)
		;
	(void)snprintf(ret, room, "%.*s", (int)(end - start), start);
}

/* The lines are as in "1: 800Mhz *", where the star marks the present state. Gives its clock, or 0
 * if it is the fastest or none is marked. */
static unsigned long read_slow_state(const struct gpu *gpu, const char *name) {
	unsigned long present = 0, fastest = 0;
	struct attribute table;
	char *rest = table.text, *line;

	if (gpu_read_attribute(&gpu->node, name, &table) < 0)
		return 0;
	while ((line = strsep(&rest, "\n"))) {
		const char *colon = strchr(line, ':');
		unsigned long mhz = colon ? strtoul(colon + 1, NULL, 10) : 0;

		fastest = MAX(fastest, mhz);
		if (strchr(line, '*'))
			present = mhz;
	}
	return present < fastest ? present : 0;
}

/* No file shows which states are allowed. But the firmware does not leave a busy GPU's memory in a
 * slow state unless it is told to. */
static bool memory_clock_is_held(const struct gpu *gpu) {
	unsigned long first = read_slow_state(gpu, "pp_dpm_fclk");
	struct attribute load;

	for (unsigned i = 0; first > 0 && i < STATE_READINGS; i++) {
		(void)nanosleep(&(struct timespec){.tv_nsec = STATE_READING_NS}, NULL);
		if (read_slow_state(gpu, "pp_dpm_fclk") != first ||
		    gpu_read_attribute(&gpu->node, "gpu_busy_percent", &load) < 0 ||
		    strtoul(load.text, NULL, 10) < BUSY_PERCENT)
			return false;
	}
	return first > 0;
}

static const char *find_unreadable(const struct gpu *gpu, const struct limits *limits) {
	/* A discrete card's limits need no "manual", so forced states are the likely reason for it.
	 */
	if (!gpu->chip.integrated)
		return "the power level is 'manual', and clock states forced through pp_dpm_* "
		       "cannot "
		       "be read back";
	if (limits->cpu.shown &&
	    (limits->core != 0 ||
	     memcmp(limits->cpu.mhz, limits->widest_cpu.mhz, sizeof(limits->cpu.mhz)) != 0))
		return "CPU clock limits are in use, and only those of the core that was set last "
		       "can "
		       "be read back";
	if (memory_clock_is_held(gpu))
		return "the memory clock is forced through pp_dpm_*, which cannot be read back";
	return NULL;
}

int manual_clocks_save(const struct gpu *gpu, struct saved_power *saved, const char **ret_lost,
		       struct error *error) {
	struct attribute profiles = {""}, table = {""};
	struct limits limits;
	int r;

	r = gpu_read_attribute(&gpu->node, PROFILE_FILE, &profiles);
	if (r < 0 && r != -ENOENT)
		return error_errno(error, r, "cannot read the GPU's power profile");
	parse_profile(profiles.text, saved->profile, sizeof(saved->profile));

	r = gpu->chip.integrated ? gpu_read_attribute(&gpu->node, LIMITS_FILE, &table) : -ENOENT;
	if (r < 0 && r != -ENOENT)
		return error_errno(error, r, "cannot read the GPU's clock limits");
	if (strlen(table.text) >= sizeof(saved->clock_limits))
		return error_set(error, -EFBIG, "the GPU's " LIMITS_FILE " has an unknown form");
	memcpy(saved->clock_limits, table.text, strlen(table.text) + 1);

	limits = parse_limits(saved->clock_limits);
	*ret_lost = find_unreadable(gpu, &limits);
	return 0;
}

static int restore_limits(int fd, const struct limits *limits) {
	int r;

	for (unsigned end = 0; end < 2; end++) {
		r = attribute_write(fd, "s %u %lu", end, limits->gpu.mhz[end]);
		if (r < 0)
			return r;
	}
	for (unsigned end = 0; limits->cpu.shown && end < 2; end++) {
		r = attribute_write(fd, "p %lu %u %lu", limits->core, end, limits->cpu.mhz[end]);
		if (r < 0)
			return r;
	}
	return attribute_write(fd, "c");
}

/* It is written only if it has changed, since some drivers refuse "custom" without its parameters.
 */
static int restore_profile(int fd, const char *profile) {
	struct attribute table;
	char now[16];
	int r;

	r = attribute_read(fd, &table);
	if (r < 0)
		return r;
	parse_profile(table.text, now, sizeof(now));
	return streq(now, profile) ? 0 : attribute_write(fd, "%s", profile);
}

int manual_clocks_restore(const struct manual_clocks *files, const struct saved_power *saved) {
	struct limits limits = parse_limits(saved->clock_limits);
	int r;

	r = files->limits >= 0 && limits.gpu.shown ? restore_limits(files->limits, &limits) : 0;
	if (r < 0)
		return r;
	return files->profile >= 0 && saved->profile[0]
		       ? restore_profile(files->profile, saved->profile)
		       : 0;
}

int manual_clocks_open(struct manual_clocks *files, const struct gpu *gpu, struct error *error) {
	files->limits = gpu->chip.integrated ? gpu_open_attribute(&gpu->node, LIMITS_FILE, O_RDWR)
					     : -ENOENT;
	if (files->limits < 0 && files->limits != -ENOENT)
		return error_errno(error, files->limits, "cannot open the GPU's clock limits");
	/* EACCES: on some GPUs it is read-only. */
	files->profile = gpu_open_attribute(&gpu->node, PROFILE_FILE, O_RDWR);
	if (files->profile < 0 && files->profile != -ENOENT && files->profile != -EACCES)
		return error_errno(error, files->profile, "cannot open the GPU's power profile");
	return 0;
}

void manual_clocks_close(struct manual_clocks *files) {
	files->limits = safe_close(files->limits);
	files->profile = safe_close(files->profile);
}
