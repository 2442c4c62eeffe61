/* SPDX-License-Identifier: MIT */
/* The machine's devices, as libdrm and users find them in /dev and /sys. */
#include "sim/kernel/amdgpu.h"

#define PCI_DEVICES "/sys/devices/simulated"
#define VGEM_DEVICE "/sys/devices/platform/vgem"
#define AMDGPU_MODULE "/sys/module/amdgpu"
#define FIRST_RENDER_MINOR 128
/* Leaves the low numbers to the cards of a real system. */
#define FIRST_CARD_BESIDE_REAL 8

typedef int open_function(struct node *node, struct call *call);

struct minors {
	unsigned card, render;
};

static void add_minor(struct kernel *kernel, const char *device, unsigned minor,
		      open_function *open, void *data) {
	_cleanup_free_ char *name =
		format("%s%u", minor < FIRST_RENDER_MINOR ? "card" : "renderD", minor);
	_cleanup_free_ char *directory = format("%s/drm/%s", device, name);
	_cleanup_free_ char *number = format("%d:%u", SIM_DRM_MAJOR, minor);

	tree_add_node(kernel, "/dev/dri", name, open, data);
	tree_add_file(kernel, directory, "dev", "%s\n", number);
	tree_add_file(kernel, directory, "uevent", "MAJOR=%d\nMINOR=%u\nDEVNAME=dri/%s\n",
		      SIM_DRM_MAJOR, minor, name);
	tree_add_link(kernel, directory, "device", device, false);
	tree_add_link(kernel, "/sys/dev/char", number, directory, false);
	tree_add_link(kernel, "/sys/class/drm", name, directory, false);
}

struct pci_device {
	const char *address, *driver;
	unsigned vendor, device, revision;
	open_function *open;
	void *data;
};

static void add_pci_device(struct kernel *kernel, const struct pci_device *pci,
			   struct minors *minors) {
	_cleanup_free_ char *directory = format(PCI_DEVICES "/%s", pci->address);
	_cleanup_free_ char *driver = format("/sys/bus/pci/drivers/%s", pci->driver);

	tree_add_file(kernel, directory, "vendor", "0x%04x\n", pci->vendor);
	tree_add_file(kernel, directory, "device", "0x%04x\n", pci->device);
	tree_add_file(kernel, directory, "revision", "0x%02x\n", pci->revision);
	tree_add_file(kernel, directory, "subsystem_vendor", "0x%04x\n", pci->vendor);
	tree_add_file(kernel, directory, "subsystem_device", "0x0000\n");
	tree_add_file(kernel, directory, "class", "0x030000\n");
	tree_add_file(kernel, directory, "uevent",
		      "DRIVER=%s\nPCI_CLASS=30000\nPCI_ID=%04X:%04X\nPCI_SLOT_NAME=%s\n",
		      pci->driver, pci->vendor, pci->device, pci->address);
	tree_add_link(kernel, directory, "subsystem", "/sys/bus/pci", false);
	tree_add_link(kernel, directory, "driver", driver, false);
	tree_add_link(kernel, driver, pci->address, directory, false);
	tree_add_link(kernel, "/sys/bus/pci/devices", pci->address, directory, false);
	add_minor(kernel, directory, minors->card++, pci->open, pci->data);
	add_minor(kernel, directory, minors->render++, pci->open, pci->data);
}

static void show_isolation(void *data, FILE *out) {
	fprintf(out, "%d\n", ((struct device *)data)->isolation);
}

static int store_isolation(void *data, const char *text) {
	unsigned value;

	if (parse_number(text, 1, &value) < 0)
		return -EINVAL;
	((struct device *)data)->isolation = value;
	return 0;
}

static const struct attribute_ops isolation_ops = {show_isolation, store_isolation};

static void add_radeon(struct device *device, struct minors *minors) {
	_cleanup_free_ char *directory = format(PCI_DEVICES "/%s", device->pci);
	const struct sim_dev_info *info = &device->chip->dev_info;

	snprintf(device->render_node, sizeof(device->render_node), "/dev/dri/renderD%u",
		 minors->render);
	add_pci_device(device->kernel,
		       &(struct pci_device){device->pci, "amdgpu", 0x1002, info->device_id,
					    info->pci_rev, amdgpu_open, device},
		       minors);
	power_add_attributes(device, directory);
	if (kernel_from(device->kernel, 6, device->chip->gfx == SIM_GFX9 ? 12 : 13))
		tree_add_attribute(device->kernel, directory, "enforce_isolation", &isolation_ops,
				   device);
}

/* The preload library gives this to libdrm in place of its own table. */
static void add_marketing_names(struct kernel *kernel) {
	_cleanup_free_ char *text = NULL;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	for (size_t i = 0; i < kernel->n_devices; i++) {
		const struct sim_chip *chip = kernel->devices[i]->chip;

		fprintf(out, "%04X,\t%02X,\t%s\n", chip->dev_info.device_id, chip->dev_info.pci_rev,
			chip->marketing_name);
	}
	fclose(out);
	tree_add_file(kernel, AMDGPU_MODULE, "amdgpu.ids", "1.0.0\n%s", text);
}

static void add_amdgpu_module(struct kernel *kernel) {
	const char *parameters = AMDGPU_MODULE "/parameters";
	bool isolation = kernel->config->isolation;

	add_marketing_names(kernel);
	tree_add_node(kernel, "/dev", "kfd", kfd_open, NULL);
	tree_add_directory(kernel, parameters);
	if (kernel_from(kernel, 6, 5))
		tree_add_file(kernel, parameters, "enforce_isolation", "%s\n",
			      kernel_from(kernel, 6, 16) ? (isolation ? "1" : "-1")
							 : (isolation ? "Y" : "N"));
	if (kernel_from(kernel, 6, 16))
		tree_add_file(kernel, parameters, "user_queue", "%d\n",
			      kernel->config->user_queue > 0 ? (int)kernel->config->user_queue
							     : -1);
}

static void add_vgem(struct kernel *kernel, struct minors *minors) {
	tree_add_directory(kernel, "/sys/module/vgem");
	tree_add_directory(kernel, "/sys/bus/platform");
	tree_add_file(kernel, VGEM_DEVICE, "uevent", "MODALIAS=platform:vgem\n");
	tree_add_link(kernel, VGEM_DEVICE, "subsystem", "/sys/bus/platform", false);
	add_minor(kernel, VGEM_DEVICE, minors->card++, vgem_open, NULL);
}

/* The module may be loaded later, so the links do not wait for what they point to. */
static void link_real_vgem(struct kernel *kernel) {
	tree_add_link(kernel, "/sys/module", "vgem", "/sys/module/vgem", true);
	tree_add_link(kernel, "/sys/devices/platform", "vgem", VGEM_DEVICE, true);
	tree_add_link(kernel, "/sys/devices/faux", "vgem", "/sys/devices/faux/vgem", true);
	for (unsigned card = 0; card < FIRST_CARD_BESIDE_REAL; card++) {
		_cleanup_free_ char *node = format("/dev/dri/card%u", card);

		tree_add_link(kernel, "/dev/dri", basename(node), node, true);
	}
}

void sysfs_populate(struct kernel *kernel) {
	const struct kernel_config *config = kernel->config;
	struct minors minors = {config->real_system ? FIRST_CARD_BESIDE_REAL : 0,
				FIRST_RENDER_MINOR};

	tree_add_file(kernel, "/proc/sys/kernel", "osrelease", "%u.%u.%u-simulated\n",
		      config->version >> 24, config->version >> 16 & 0xff,
		      config->version & 0xffff);
	if (config->no_attach)
		tree_add_file(kernel, "/proc/sys/kernel/yama", "ptrace_scope", "3\n");
	else
		tree_add_link(kernel, "/proc/sys/kernel", "yama", "/proc/sys/kernel/yama", true);
	tree_add_directory(kernel, "/sys/bus/pci/devices");
	tree_add_directory(kernel, "/sys/class/drm");
	tree_add_directory(kernel, "/sys/kernel/debug");

	if (config->other_gpu)
		add_pci_device(kernel,
			       &(struct pci_device){"0000:00:02.0", "i915", 0x8086, 0x4680, 0x0c,
						    other_gpu_open},
			       &minors);
	for (size_t i = 0; i < kernel->n_devices; i++)
		add_radeon(kernel->devices[i], &minors);
	if (kernel->n_devices > 0)
		add_amdgpu_module(kernel);
	if (config->vgem && config->real_system)
		link_real_vgem(kernel);
	else if (config->vgem)
		add_vgem(kernel, &minors);
}
