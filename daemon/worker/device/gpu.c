/* SPDX-License-Identifier: MIT */
#include <amdgpu_drm.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <xf86drm.h>

#include "common/util/array.h"
#include "common/util/io.h"
#include "common/util/text.h"
#include "daemon/failure.h"
#include "daemon/log.h"
#include "daemon/worker/device/gpu.h"

#define VENDOR_AMD 0x1002
#define CALIBRATION_TRIES 5

DEFINE_CLEANUP(drmVersionPtr, drmFreeVersion)

static int compare_nodes(const void *a, const void *b) {
	return strcmp(((const struct gpu_node *)a)->pci.text,
		      ((const struct gpu_node *)b)->pci.text);
}

int gpu_list(struct gpu_node ret[static MAX_GPUS], struct error *error) {
	drmDevicePtr devices[MAX_GPUS];
	int total = drmGetDevices2(0, devices, MAX_GPUS), count = 0;

	if (total == -ENOENT)
		return 0;
	if (total < 0)
		return error_errno(error, total, "cannot list the GPUs");
	total = MIN(total, MAX_GPUS);

	for (int i = 0; i < total; i++) {
		const drmDevice *device = devices[i];
		const drmPciBusInfo *bus = device->businfo.pci;

		if (device->bustype != DRM_BUS_PCI ||
		    device->deviceinfo.pci->vendor_id != VENDOR_AMD ||
		    !(device->available_nodes >> DRM_NODE_RENDER & 1))
			continue;

		struct gpu_node *node = &ret[count++];

		*node = (struct gpu_node){.device_id = device->deviceinfo.pci->device_id};
		(void)snprintf(node->pci.text, sizeof(node->pci.text), "%04x:%02x:%02x.%x",
			       bus->domain, bus->bus, bus->dev, bus->func);
		(void)snprintf(node->path, sizeof(node->path), "%s",
			       device->nodes[DRM_NODE_RENDER]);
	}
	drmFreeDevices(devices, total);
	ARRAY_SORT(ret, count, compare_nodes);
	return count;
}

int gpu_find(const struct pci_address *pci, struct gpu_node *ret, struct error *error) {
	struct gpu_node nodes[MAX_GPUS];
	char known[MAX_GPUS * (sizeof(pci->text) + 2)], *end = known;
	int count = gpu_list(nodes, error);

	if (count < 0)
		return count;
	if (count == 0)
		return error_set(error, FAILURE_NO_GPU,
				 "no AMD GPU was found; is the amdgpu driver loaded?");

	for (int i = 0; i < count; i++) {
		if (pci->text[0] ? streq(pci->text, nodes[i].pci.text) : count == 1) {
			*ret = nodes[i];
			return 0;
		}
		end = stpcpy(stpcpy(end, i > 0 ? ", " : ""), nodes[i].pci.text);
	}
	if (pci->text[0])
		return error_set(error, FAILURE_NO_GPU, "no AMD GPU is at %s; there is %s",
				 pci->text, known);
	return error_set(error, FAILURE_AMBIGUOUS, "there are several AMD GPUs, so name one: %s",
			 known);
}

int gpu_open_file(const struct gpu_node *node, struct error *error) {
	int fd = LOG_CALL(open(node->path, O_RDWR | O_CLOEXEC), "open %s", node->path);

	return fd < 0 ? error_errno(error, -errno, "cannot open %s", node->path) : fd;
}

int gpu_open_attribute(const struct gpu_node *node, const char *name, int flags) {
	char path[128];
	int fd;

	(void)snprintf(path, sizeof(path), "/sys/bus/pci/devices/%s/%s", node->pci.text, name);
	fd = LOG_CALL(open(path, flags | O_CLOEXEC), "open %s", path);
	return fd < 0 ? -errno : fd;
}

int attribute_read(int fd, struct attribute *ret) {
	ssize_t size = LOG_CALL(pread(fd, ret->text, sizeof(ret->text) - 1, 0), "fd %d: read", fd);
	size_t kept = 0;

	if (size < 0)
		return -errno;
	for (ssize_t i = 0; i < size; i++)
		if (ret->text[i] != '\0')
			ret->text[kept++] = ret->text[i];
	ret->text[kept] = '\0';
	return 0;
}

int gpu_read_attribute(const struct gpu_node *node, const char *name, struct attribute *ret) {
	_cleanup_close_ int fd = gpu_open_attribute(node, name, O_RDONLY);

	return fd < 0 ? fd : attribute_read(fd, ret);
}

int attribute_write(int fd, const char *format, ...) {
	char text[64];
	va_list args;
	size_t length;

	va_start(args, format);
	(void)vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	length = strlen(text);
	text[length] = '\n';
	if (LOG_CALL(pwrite(fd, text, length + 1, 0), "fd %d: write '%.*s'", fd, (int)length,
		     text) < 0)
		return -errno;
	return 0;
}

/* libdrm's own structures are too old for some of the answers. */
static int ask(const struct gpu *gpu, struct drm_amdgpu_info query, void *ret, size_t size) {
	query.return_pointer = (uintptr_t)ret;
	query.return_size = (uint32_t)size;
	return log_ioctl(gpu->fd, DRM_IOCTL_AMDGPU_INFO, &query);
}

#define ASK(gpu, ret, ...)                                                                         \
	ask(gpu, (struct drm_amdgpu_info){.query = __VA_ARGS__}, ret, sizeof(*(ret)))

static int ask_firmware(const struct gpu *gpu, unsigned type, struct chip_firmware *ret) {
	return ASK(gpu, ret, AMDGPU_INFO_FW_VERSION, .query_fw.fw_type = type);
}

static int ask_chip(const struct gpu *gpu, struct chip_answers *ret) {
	struct drm_amdgpu_memory_info memory = {0};
	int r;

	r = ASK(gpu, &ret->dev_info, AMDGPU_INFO_DEV_INFO);
	if (r < 0)
		return r;
	r = ASK(gpu, &ret->gfx, AMDGPU_INFO_HW_IP_INFO, .query_hw_ip.type = AMDGPU_HW_IP_GFX);
	if (r < 0)
		return r;
	r = ASK(gpu, &ret->compute, AMDGPU_INFO_HW_IP_INFO,
		.query_hw_ip.type = AMDGPU_HW_IP_COMPUTE);
	if (r < 0)
		return r;
	r = ask_firmware(gpu, AMDGPU_INFO_FW_GFX_ME, &ret->me);
	if (r < 0)
		return r;
	r = ask_firmware(gpu, AMDGPU_INFO_FW_GFX_PFP, &ret->pfp);
	if (r < 0)
		return r;
	r = ask_firmware(gpu, AMDGPU_INFO_FW_GFX_MEC, &ret->mec);
	if (r < 0)
		return r;
	r = ASK(gpu, &memory, AMDGPU_INFO_MEMORY);
	if (r < 0)
		return r;
	ret->vram_size = memory.vram.total_heap_size;
	ret->visible_vram_size = memory.cpu_accessible_vram.total_heap_size;
	ret->gtt_size = memory.gtt.total_heap_size;
	return 0;
}

static int check_driver(struct gpu *gpu, struct error *error) {
	_cleanup_(drmFreeVersionp) drmVersionPtr version = drmGetVersion(gpu->fd);

	if (!version)
		return error_errno(error, -errno, "cannot ask %s for its driver", gpu->node.path);
	if (!streq(version->name, "amdgpu"))
		return error_set(error, FAILURE_UNSUPPORTED, "GPU %s has the driver %s, not amdgpu",
				 gpu->node.pci.text, version->name);
	gpu->driver = driver_version_of((unsigned)version->version_minor);
	log_step("GPU %s has amdgpu %d.%d, taken for that of %s", gpu->node.pci.text,
		 version->version_major, version->version_minor, gpu->driver.name);
	return 0;
}

int gpu_open_node(struct gpu *gpu, const struct gpu_node *node, struct error *error) {
	*gpu = (struct gpu){.node = *node, .fd = gpu_open_file(node, error)};
	(void)snprintf(gpu->name, sizeof(gpu->name), "AMD GPU %04x", node->device_id);
	return MIN(gpu->fd, 0);
}

static int query_device(struct gpu *gpu, struct chip_answers *ret) {
	uint32_t major, minor;
	int r;

	r = LOG_CALL(amdgpu_device_initialize(gpu->fd, &major, &minor, &gpu->device),
		     "fd %d: amdgpu_device_initialize", gpu->fd);
	if (r < 0)
		return r;
	return ask_chip(gpu, ret);
}

int gpu_identify(struct gpu *gpu, struct error *error) {
	struct chip_answers answers = {0};
	const char *name;
	int r;

	r = check_driver(gpu, error);
	if (r < 0)
		return r;

	r = query_device(gpu, &answers);
	/* libdrm answers so for a GPU whose rings did not start. */
	if (r == -EBADF)
		return error_set(
			error, FAILURE_UNSUPPORTED,
			"amdgpu has turned acceleration off on GPU %s; the kernel's log says why",
			gpu->node.pci.text);
	if (r < 0)
		return error_errno(error, r == -1 ? -EIO : r, "cannot query GPU %s",
				   gpu->node.pci.text);

	r = chip_init(&gpu->chip, &answers, error);
	gpu->chip.answers = answers;
	gpu->answered = true;
	name = amdgpu_get_marketing_name(gpu->device);
	if (name || r >= 0)
		(void)snprintf(gpu->name, sizeof(gpu->name), "%s%s", name ? "" : "AMD ",
			       name ?: gpu->chip.name);
	return r < 0 ? FAILURE_UNSUPPORTED : 0;
}

int gpu_open(struct gpu *gpu, const struct gpu_node *node, struct error *error) {
	int r = gpu_open_node(gpu, node, error);

	return r < 0 ? r : gpu_identify(gpu, error);
}

void gpu_close(struct gpu *gpu) {
	if (gpu->device)
		(void)amdgpu_device_deinitialize(TAKE_PTR(gpu->device));
	gpu->fd = safe_close(gpu->fd);
}

void gpu_abandon(struct gpu *gpu) {
	gpu->device = NULL;
	gpu->fd = -EBADF;
}

static uint32_t read_sensor(const struct gpu *gpu, unsigned sensor) {
	uint32_t value = 0;

	return ASK(gpu, &value, AMDGPU_INFO_SENSOR, .sensor_info.type = sensor) < 0 ? 0 : value;
}

struct gpu_clocks gpu_read_clocks(const struct gpu *gpu) {
	return (struct gpu_clocks){read_sensor(gpu, AMDGPU_INFO_SENSOR_GFX_SCLK),
				   read_sensor(gpu, AMDGPU_INFO_SENSOR_GFX_MCLK)};
}

static uint64_t heap_room(const struct drm_amdgpu_heap_info *heap) {
	return heap->usable_heap_size - MIN(heap->heap_usage, heap->usable_heap_size);
}

int gpu_read_free_memory(const struct gpu *gpu, uint64_t *ret_vram, uint64_t *ret_gtt,
			 struct error *error) {
	struct drm_amdgpu_memory_info memory = {0};
	int r = ASK(gpu, &memory, AMDGPU_INFO_MEMORY);

	if (r < 0)
		return error_errno(error, r, "cannot ask how much GPU memory is free");
	*ret_vram = heap_room(&memory.vram);
	*ret_gtt = heap_room(&memory.gtt);
	return 0;
}

int gpu_count_evictions(const struct gpu *gpu, uint64_t *ret, struct error *error) {
	int r = ASK(gpu, ret, AMDGPU_INFO_NUM_EVICTIONS);

	return r < 0 ? error_errno(error, r, "cannot count the GPU's evictions") : 0;
}

/* The calls are not logged one by one, since that would add to the time that they take. */
int gpu_calibrate(const struct gpu *gpu, struct rgp_calibration *ret, struct error *error) {
	uint64_t tightest = UINT64_MAX;

	for (unsigned i = 0; i < CALIBRATION_TRIES; i++) {
		uint64_t before = now_ns(CLOCK_MONOTONIC), ticks = 0;
		int r = amdgpu_query_info(gpu->device, AMDGPU_INFO_TIMESTAMP, sizeof(ticks),
					  &ticks);
		uint64_t took = now_ns(CLOCK_MONOTONIC) - before;

		if (r < 0)
			return error_errno(error, r, "cannot read the GPU's clock");
		if (took < tightest) {
			tightest = took;
			*ret = (struct rgp_calibration){before + took / 2, ticks};
		}
	}
	log_step("Read the GPU's clock, %" PRIu64 ", within %" PRIu64 " ns", ret->gpu_time,
		 tightest);
	return 0;
}

uint64_t gpu_time_to_ns(const struct gpu *gpu, const struct rgp_calibration *near, uint64_t ticks) {
	__int128 apart = (int64_t)(ticks - near->gpu_time);

	return near->cpu_time + (uint64_t)(apart * NSEC_PER_SEC / MAX(gpu->chip.timestamp_hz, 1));
}
