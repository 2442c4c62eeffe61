/* SPDX-License-Identifier: MIT */
/* One Radeon: the simulated GPU and the driver's state for it. */
#include "sim/kernel/amdgpu.h"

#define FIRST_PCI_BUS 4

static void *translate(void *userdata, unsigned vmid, uint64_t address, bool write,
		       uint64_t *ret_size) {
	struct device *device = userdata;
	struct file *file = device->vmids[vmid % SIM_VMID_COUNT].file;
	const struct session *session = &device->session;
	void *data = file ? vm_translate(file, address, write, ret_size) : NULL;

	/* To stop a trace from another file, the VMID has to move there a moment earlier. Writes in
	 * that moment do not count as faults. */
	if (!data && session->active && session->stop_refused && session->file)
		return vm_translate(session->file, address, write, ret_size);
	return data;
}

static uint64_t untouched(void *userdata, unsigned vmid, uint64_t address) {
	struct file *file = ((struct device *)userdata)->vmids[vmid % SIM_VMID_COUNT].file;

	return file ? vm_untouched(file, address) : 0;
}

static bool is_reserved(void *userdata, unsigned vmid) {
	return vmid != 0 && vmid == ((struct device *)userdata)->reserved_vmid;
}

static void violation(void *userdata, enum sim_violation kind, const char *message) {
	struct device *device = userdata;

	device->hung |= kind == SIM_VIOLATION_HANG;
	kernel_violation(device->kernel, "%s", message);
}

static int open_truth(struct device *device, size_t index) {
	const char *base = device->kernel->config->truth_path;
	_cleanup_free_ char *path = NULL;

	if (!base)
		return 0;
	path = index == 0 ? format("%s", base) : format("%s.%zu", base, index);
	device->truth = fopen(path, "we");
	if (!device->truth)
		return say(-errno, "cannot write %s: %m", path);
	return 0;
}

int device_new(struct kernel *kernel, size_t index, struct device **ret_device) {
	const struct kernel_config *config = kernel->config;
	struct device *device = new0(struct device);
	int r;

	device->kernel = kernel;
	device->chip = &config->chips[index];
	device->isolation = config->isolation;
	device->clock = kernel->now;
	snprintf(device->pci, sizeof(device->pci), "0000:%02zx:00.0", FIRST_PCI_BUS + index);
	TAILQ_INIT(&device->files);
	TAILQ_INIT(&device->queue);
	for (unsigned i = 0; i < SIM_GFX_RINGS; i++)
		snprintf(device->rings[i].name, sizeof(device->rings[i].name), "gfx_0.%u.0", i);
	for (unsigned i = 0; i < SIM_COMPUTE_RINGS; i++)
		snprintf(device->rings[SIM_GFX_RINGS + i].name, sizeof(device->rings[i].name),
			 "comp_1.%u.%u", i % 4, i / 4);

	r = open_truth(device, index);
	if (r < 0) {
		free(device);
		return r;
	}
	device->gpu = must(sim_gpu_new(&(struct sim_gpu_config){
		.chip = device->chip,
		.host = {.userdata = device,
			 .translate = translate,
			 .untouched = untouched,
			 .vmid_is_reserved = is_reserved,
			 .violation = violation},
		.faults = config->faults,
		.replay = index == 0 ? config->replay : NULL,
		.truth = device->truth,
	}));
	power_init(device);
	*ret_device = device;
	return 0;
}

void device_free(struct device *device) {
	device_reset(device, NULL, false);
	TAILQ_FOREACH_SAFE (file, &device->files, link)
		file_free(file);
	sim_gpu_free(device->gpu);
	if (device->truth)
		fclose(device->truth);
	free(device);
}

bool device_is_integrated(const struct device *device) {
	return device->chip->dev_info.ids_flags & AMDGPU_IDS_FLAGS_FUSION;
}

void device_reset(struct device *device, struct context *guilty, bool vram_lost) {
	if (guilty)
		guilty->guilty = true;
	device->resets++;
	device->vram_losses += vram_lost;
	device->hung = false;
	device->session = (struct session){};
	sim_gpu_reset(device->gpu);
	scheduler_abort_running(device);
	kernel_wake_at(device->kernel, 0);
}
