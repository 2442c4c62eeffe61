/* SPDX-License-Identifier: MIT */
#include "cli/client/pstate.h"

#include <amdgpu_drm.h>
#include <fcntl.h>
#include <stdio.h>
#include <xf86drm.h>

#include "common/util/io.h"
#include "common/util/text.h"

#define VENDOR_AMD 0x1002

static const char *const radv_names[] = {
	[AMDGPU_CTX_STABLE_PSTATE_STANDARD] = "standard",
	[AMDGPU_CTX_STABLE_PSTATE_MIN_SCLK] = "min_sclk",
	[AMDGPU_CTX_STABLE_PSTATE_MIN_MCLK] = "min_mclk",
	[AMDGPU_CTX_STABLE_PSTATE_PEAK] = "peak",
};

static bool runs_amdgpu(int fd) {
	drmVersionPtr version = drmGetVersion(fd);
	bool runs = version && streq(version->name, "amdgpu");

	drmFreeVersion(version);
	return runs;
}

/* What we cannot open, the program cannot use. */
static void add_gpu(struct pstate *pstate, const drmDevice *device,
		    const struct pci_address *only) {
	const drmPciBusInfo *bus = device->businfo.pci;
	struct pstate_gpu gpu = {0};

	if (device->bustype != DRM_BUS_PCI || device->deviceinfo.pci->vendor_id != VENDOR_AMD ||
	    !(device->available_nodes >> DRM_NODE_RENDER & 1))
		return;
	(void)snprintf(gpu.pci.text, sizeof(gpu.pci.text), "%04x:%02x:%02x.%x", bus->domain,
		       bus->bus, bus->dev, bus->func);
	if (only->text[0] && !streq(only->text, gpu.pci.text))
		return;

	_cleanup_close_ int fd = open(device->nodes[DRM_NODE_RENDER], O_RDWR | O_CLOEXEC);
	if (fd < 0 || !runs_amdgpu(fd))
		return;
	gpu.fd = TAKE_FD(fd);
	pstate->gpus[pstate->n_gpus++] = gpu;
}

int pstate_open(struct pstate *pstate, const struct pci_address *only, const char *radv_name,
		struct error *error) {
	drmDevicePtr devices[PSTATE_MAX_GPUS];
	int count = drmGetDevices2(0, devices, PSTATE_MAX_GPUS);

	if (count < 0 && count != -ENOENT)
		return error_errno(error, count, "cannot list the GPUs");
	count = CLAMP(count, 0, PSTATE_MAX_GPUS);
	for (int i = 0; i < count; i++)
		add_gpu(pstate, devices[i], only);
	drmFreeDevices(devices, count);
	if (only->text[0] && pstate->n_gpus == 0)
		return error_set(error, -ENODEV, "no AMD GPU that you may use is at %s",
				 only->text);

	pstate->wanted = AMDGPU_CTX_STABLE_PSTATE_PEAK;
	for (uint32_t i = 0; radv_name && i < ELEMENTSOF(radv_names); i++)
		if (radv_names[i] && streq(radv_name, radv_names[i]))
			pstate->wanted = i;
	return 0;
}

const char *pstate_radv_name(const struct pstate *pstate) {
	return radv_names[pstate->wanted];
}

static int ask(const struct pstate_gpu *gpu, uint32_t operation, uint32_t flags,
	       union drm_amdgpu_ctx_out *ret) {
	union drm_amdgpu_ctx call = {.in = {operation, flags, gpu->context}};

	if (drmIoctl(gpu->fd, DRM_IOCTL_AMDGPU_CTX, &call) < 0)
		return -errno;
	if (ret)
		*ret = call.out;
	return 0;
}

static void release(struct pstate_gpu *gpu) {
	if (gpu->context)
		(void)ask(gpu, AMDGPU_CTX_OP_FREE_CTX, 0, NULL);
	gpu->context = 0;
}

void pstate_done(struct pstate *pstate) {
	for (; pstate->n_gpus > 0; pstate->n_gpus--) {
		release(&pstate->gpus[pstate->n_gpus - 1]);
		(void)safe_close(pstate->gpus[pstate->n_gpus - 1].fd);
	}
}

struct level {
	char name[32];
};

/* Empty if it cannot be read, as while the GPU sleeps. */
static struct level read_level(const struct pstate_gpu *gpu) {
	_cleanup_free_ char *text = NULL;
	struct level level = {""};
	char path[128];

	(void)snprintf(path, sizeof(path),
		       "/sys/bus/pci/devices/%s/power_dpm_force_performance_level", gpu->pci.text);
	if (read_file_at(AT_FDCWD, path, 4 * KIB, &text, NULL) >= 0)
		(void)snprintf(level.name, sizeof(level.name), "%.*s", (int)strcspn(text, "\n"),
			       text);
	return level;
}

static const char *other_gpu_remedy(const struct pstate *pstate) {
	return pstate->n_gpus > 1 ? ", or name another GPU with --gpu" : "";
}

int pstate_check_levels(const struct pstate *pstate, struct error *error) {
	FOREACH_ARRAY (gpu, pstate->gpus, pstate->n_gpus) {
		struct level level = read_level(gpu);

		if (level.name[0] && !streq(level.name, "auto") &&
		    !startswith(level.name, "profile_"))
			return error_set(error, -EPERM,
					 "the power level of GPU %s is '%s', and Mesa's tracing "
					 "would lose it "
					 "and the clock limits. Use 'sqttctl capture', which puts "
					 "them back, "
					 "or go on with --reset-clock-limits%s",
					 gpu->pci.text, level.name, other_gpu_remedy(pstate));
	}
	return 0;
}

/* A profile level that was set through sysfs is left as it is, since a context that restores such a
 * level stays its owner after it is freed. Asking for the level in force changes nothing, and fails
 * if another context owns it, which might let go at any time. */
static int pin(struct pstate_gpu *gpu, uint32_t wanted) {
	union drm_amdgpu_ctx_out answer = {0};
	int r;

	r = ask(gpu, AMDGPU_CTX_OP_ALLOC_CTX, 0, &answer);
	if (r < 0)
		return r;
	gpu->context = answer.alloc.ctx_id;
	r = ask(gpu, AMDGPU_CTX_OP_GET_STABLE_PSTATE, 0, &answer);
	if (r < 0)
		return r;
	r = ask(gpu, AMDGPU_CTX_OP_SET_STABLE_PSTATE, answer.pstate.flags ?: wanted, NULL);
	if (answer.pstate.flags != AMDGPU_CTX_STABLE_PSTATE_NONE)
		release(gpu);
	return r;
}

static int hold_gpu(struct pstate_gpu *gpu, uint32_t wanted, bool first) {
	struct level level = read_level(gpu);
	bool profile = startswith(level.name, "profile_");
	int r;

	if (profile && !first)
		return 0;
	r = gpu->context ? ask(gpu, AMDGPU_CTX_OP_SET_STABLE_PSTATE, wanted, NULL)
			 : pin(gpu, wanted);
	/* Before Linux 5.18, only sysfs can set the level. */
	return profile && r != -EBUSY ? 0 : r;
}

int pstate_hold(struct pstate *pstate, struct error *error) {
	bool first = !TAKE(pstate->held, true);

	for (size_t i = 0; i < pstate->n_gpus; i++) {
		struct pstate_gpu *gpu = &pstate->gpus[i];
		int r = hold_gpu(gpu, pstate->wanted, first);

		if (r < 0)
			return error_set(
				error, r,
				"cannot pin the clocks of GPU %s (%s), and without that radeonsi's "
				"tracing can hang it. For a Vulkan program use --driver radv%s",
				gpu->pci.text,
				r == -EBUSY ? "another profiler holds them" : strerror(-r),
				other_gpu_remedy(pstate));
	}
	return 0;
}
