/* SPDX-License-Identifier: MIT */
#include <amdgpu_drm.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/util/io.h"
#include "common/util/text.h"
#include "daemon/failure.h"
#include "daemon/log.h"
#include "daemon/vgem_fence.h"
#include "daemon/worker/device/obstacles.h"

#define PARAMETERS "/sys/module/amdgpu/parameters/"
#define USER_QUEUES_ONLY 2
#define YAMA_NO_ATTACH 3
/* These are bits of ids_flags, which Debian's headers are too old to have. */
#define MODE_MASK 0x300U
#define MODE_VIRTUAL_FUNCTION 0x100U

void obstacles_add(struct obstacles *obstacles, const char *id, int blocks, const char *remedy,
		   const char *format, ...) {
	struct obstacle *obstacle = &obstacles->list[obstacles->count];
	va_list args;

	assert(obstacles->count < ELEMENTSOF(obstacles->list));
	obstacles->count++;
	*obstacle = (struct obstacle){.id = id, .blocks = blocks, .remedy = remedy};
	va_start(args, format);
	(void)vsnprintf(obstacle->message, sizeof(obstacle->message), format, args);
	va_end(args);
	log_step("Noted %s: %s", id, obstacle->message);
}

static void allow_force(struct obstacles *obstacles) {
	obstacles->list[obstacles->count - 1].forcible = true;
}

/* Takes over the descriptor. A module's boolean reads as Y or N; what is absent, as 0. */
static long read_setting(int fd) {
	char text[32] = "";
	ssize_t size = fd < 0 ? 0 : read(fd, text, sizeof(text) - 1);

	safe_close(fd);
	return size <= 0 ? 0 : text[0] == 'Y' ? 1 : strtol(text, NULL, 10);
}

static long read_setting_at(const char *path) {
	return read_setting(open(path, O_RDONLY | O_CLOEXEC));
}

static bool isolation_is_on(const struct gpu *gpu) {
	int fd = gpu_open_attribute(&gpu->node, "enforce_isolation", O_RDONLY);

	return (fd >= 0 ? read_setting(fd) : read_setting_at(PARAMETERS "enforce_isolation")) > 0;
}

static void check_machine(struct obstacles *obstacles, const struct gpu *gpu) {
	const struct driver_version *driver = &gpu->driver;

	if (driver_may_be(driver, 0, KERNEL(6, 1, 0)))
		obstacles_add(obstacles, "kernel-old", FAILURE_UNSUPPORTED,
			      "Use Linux 6.1 or later", "%s is too old", driver->name);
	if (driver_may_be(driver, KERNEL(6, 5, 0), KERNEL(6, 15, 0)) && isolation_is_on(gpu))
		obstacles_add(obstacles, "isolation", FAILURE_UNSUPPORTED,
			      "Turn amdgpu's enforce_isolation off, or use Linux 6.15 or later",
			      "with process isolation on, %s runs every process on the VMID that a "
			      "trace must have to itself",
			      driver->name);
	if (gpu->chip.level >= GFX11 &&
	    read_setting_at(PARAMETERS "user_queue") == USER_QUEUES_ONLY)
		obstacles_add(obstacles, "user-queues", FAILURE_UNSUPPORTED,
			      "Boot without amdgpu.user_queue=2",
			      "the kernel's rings are turned off in favour of user queues");
	if ((gpu->chip.answers.dev_info.ids_flags & MODE_MASK) == MODE_VIRTUAL_FUNCTION)
		obstacles_add(obstacles, "virtual-function", FAILURE_UNSUPPORTED,
			      "Pass the whole GPU through, or trace on the host",
			      "this is a virtual function of a GPU that is shared through SR-IOV");
}

/* From 6.2 to 6.18 the kernel lets a second profiler share the reserved VMID, or pretends to, and
 * says nothing. Only a process's environment gives it away. */
static bool shares_vmid(const struct gpu *gpu) {
	return driver_may_be(&gpu->driver, KERNEL(6, 2, 0), KERNEL(6, 19, 0));
}

static const char *find_profiler(const struct gpu_node *node) {
	_cleanup_(clients_done) struct clients clients = {0};
	const char *variable = NULL;

	(void)clients_scan(&clients, 0, NULL);
	for (size_t i = 0; i < clients.count && !variable; i++)
		if (streq(clients.list[i].fdinfo.gpu.text, node->pci.text))
			variable = process_tracing_variable(clients.list[i].process.pid);
	return variable;
}

static void check_profilers(struct obstacles *obstacles, const struct gpu *gpu,
			    const struct inspection *inspection, const struct client *target) {
	const char *variable = target ? process_tracing_variable(target->process.pid) : NULL;

	if (variable)
		obstacles_add(obstacles, "target-traces", FAILURE_BUSY,
			      "Start it without that variable, or use its driver's trigger",
			      "the GPU is busy: the target was started with %s, so its driver may "
			      "hold the reserved VMID",
			      variable);
	else if (inspection->profiler && shares_vmid(gpu))
		obstacles_add(
			obstacles, "other-profiler", FAILURE_BUSY, "End that program first",
			"the GPU is busy: a program that was started with %s is running, and %s "
			"would let it share the reserved VMID",
			inspection->profiler, gpu->driver.name);
	else
		return;
	allow_force(obstacles);
}

/* CVE-2024-39486: two processes that take turns on one DRM file can hit a use-after-free. It is in
 * the DRM core, which amdgpu-dkms does not replace. */
static bool races_on_shared_files(const struct driver_version *driver) {
	struct driver_version core = *driver;

	if (driver->out_of_tree)
		core.oldest = core.newest = kernel_running().version;
	return driver_may_be(&core, KERNEL(6, 6, 0), KERNEL(6, 6, 37)) ||
	       driver_may_be(&core, KERNEL(6, 7, 0), KERNEL(6, 9, 8));
}

static bool gangs_hang(const struct gpu *gpu) {
	return driver_may_be(&gpu->driver, 0, KERNEL(6, 11, 0)) && gpu->chip.level >= GFX10_3;
}

/* A gang submit, as for task shaders, runs on the gfx ring and a compute ring at once. A program
 * that has ever used both may make one at any time. */
static void check_gangs(struct obstacles *obstacles, const struct gpu *gpu,
			const struct client *target) {
	bool hangs = gangs_hang(gpu);
	bool fails = driver_may_be(&gpu->driver, KERNEL(6, 11, 0), KERNEL_FUTURE) &&
		     chip_has(&gpu->chip, CHIP_GANG_REFUSES_RESERVED_VMID);

	if (!(hangs || fails) ||
	    (target && (target->fdinfo.gfx_ns == 0 || target->fdinfo.compute_ns == 0)))
		return;
	obstacles_add(
		obstacles, "gang-submits", target ? FAILURE_UNSUPPORTED : 0,
		hangs ? "Use Linux 6.11 or later, or --force if the program has no task shaders"
		      : "Use --force if the program has no task shaders",
		"%s both gfx and compute queues may make gang submits, which with %s would %s "
		"during a trace",
		target ? "a target that has used" : "a program that uses", gpu->driver.name,
		hangs ? "hang the GPU" : "fail");
	allow_force(obstacles);
}

static void check_attach(struct obstacles *obstacles, const struct gpu *gpu,
			 const struct config *config, const struct client *target) {
	if (read_setting_at("/proc/sys/kernel/yama/ptrace_scope") >= YAMA_NO_ATTACH)
		obstacles_add(
			obstacles, "yama", FAILURE_UNSUPPORTED,
			"Set kernel.yama.ptrace_scope to 2 or less and reboot, or use sqttctl run",
			"Yama forbids every process to attach to another");
	if (races_on_shared_files(&gpu->driver) && !config->service.trust_kernel) {
		obstacles_add(
			obstacles, "kernel-race", FAILURE_UNSUPPORTED,
			"Use Linux 6.6.37, 6.9.8 or later; if yours has the fix, use --force or "
			"set trust_kernel in " CONFIG_PATH,
			"attaching can crash %s unless it has the fix for CVE-2024-39486",
			gpu->driver.name);
		allow_force(obstacles);
	}
	check_gangs(obstacles, gpu, target);
}

static void check_whole_gpu(struct obstacles *obstacles, const struct gpu *gpu, enum route route,
			    const struct inspection *inspection) {
	const struct chip *chip = &gpu->chip;

	if (inspection->no_vgem.message[0])
		obstacles_add(obstacles, "vgem", FAILURE_UNSUPPORTED,
			      "Load it with: sudo modprobe vgem",
			      "%.200s, and without it nothing holds the trace buffer in place",
			      inspection->no_vgem.message);
	if (route == ROUTE_COUNTERS && !chip_has_counters(chip))
		obstacles_add(obstacles, "no-counters", FAILURE_UNSUPPORTED,
			      "Capture waves instead",
			      "streaming counters need GFX10 or later, and %s is %s", chip->name,
			      gfx_level_name(chip->level));
	if (route == ROUTE_ALL && !chip_has(chip, CHIP_HAS_ALL_VMID))
		obstacles_add(
			obstacles, "counters-only", 0, "Attach to a process for its waves",
			"%s cannot be told to trace every process, so only counters are captured",
			gfx_level_name(chip->level));
}

static void check_route(struct obstacles *obstacles, const struct gpu *gpu, enum route route,
			const struct config *config, const struct inspection *inspection,
			const struct client *target) {
	check_machine(obstacles, gpu);
	check_profilers(obstacles, gpu, inspection, target);
	if (route == ROUTE_ATTACH)
		check_attach(obstacles, gpu, config, target);
	else if (route != ROUTE_DRIVER)
		check_whole_gpu(obstacles, gpu, route, inspection);
}

void obstacles_collect(struct obstacles *obstacles, const struct gpu *gpu, enum route route,
		       const struct config *config, const struct client *target) {
	struct inspection inspection = {shares_vmid(gpu) ? find_profiler(&gpu->node) : NULL};

	if (route == ROUTE_ALL || route == ROUTE_COUNTERS)
		(void)vgem_probe(&inspection.no_vgem);
	check_route(obstacles, gpu, route, config, &inspection, target);
}

/* In so long a time, a program may well make its first gang submit. */
void obstacles_add_lasting(struct obstacles *obstacles, const struct gpu *gpu) {
	if (!gangs_hang(gpu))
		return;
	obstacles_add(
		obstacles, "lasting-gang-submits", FAILURE_UNSUPPORTED,
		"Use Linux 6.11 or later, or --force if the program has no task shaders",
		"with %s, a gang submit would hang the GPU for as long as a trace is kept ready",
		gpu->driver.name);
	allow_force(obstacles);
}

void obstacles_inspect(struct inspection *ret, const struct gpu_node *node) {
	*ret = (struct inspection){find_profiler(node)};
	(void)vgem_probe(&ret->no_vgem);
}

void obstacles_judge(struct obstacles *obstacles, const struct gpu *gpu, enum route route,
		     const struct config *config, const struct inspection *inspection) {
	check_route(obstacles, gpu, route, config, inspection, NULL);
}

int obstacles_refuse(const struct obstacles *obstacles, bool force, struct error *error) {
	FOREACH_ARRAY (obstacle, obstacles->list, obstacles->count)
		if (obstacle->blocks && !(force && obstacle->forcible))
			return error_set(error, obstacle->blocks, "%s. %s", obstacle->message,
					 obstacle->remedy);
	return 0;
}
