/* SPDX-License-Identifier: MIT */
/* What the driver tells about a device and a client: AMDGPU_INFO and fdinfo. */
#include <inttypes.h>

#include "sim/kernel/amdgpu.h"
#include "sim/kernel/uapi.h"

#define MAX_MMR_READS 128

int amdgpu_drm_minor(const struct kernel *kernel) {
	static const struct {
		unsigned major, minor;
		int drm_minor;
	} releases[] = {{6, 16, 64}, {6, 15, 63}, {6, 14, 61}, {6, 12, 59}, {6, 11, 58},
			{6, 8, 57},  {6, 7, 56},  {6, 5, 54},  {6, 3, 52},  {6, 1, 49}};

	if (kernel_is_update_of(kernel, 6, 12))
		return 61;
	for (size_t i = 0; i < ELEMENTSOF(releases); i++)
		if (kernel_from(kernel, releases[i].major, releases[i].minor))
			return releases[i].drm_minor;
	return 48;
}

static int reply(struct call *call, const void *data, size_t size) {
	const struct drm_amdgpu_info *info = call->argument;

	call_copy_out(call, info->return_pointer, data, MIN(size, info->return_size));
	return 0;
}

static int reply_u32(struct call *call, uint32_t value) {
	return reply(call, &value, sizeof(value));
}

static int reply_u64(struct call *call, uint64_t value) {
	return reply(call, &value, sizeof(value));
}

static int reply_dev_info(const struct device *device, struct call *call) {
	bool has_caches = amdgpu_drm_minor(device->kernel) >= 52;

	return reply(call, &device->chip->dev_info,
		     has_caches ? sizeof(struct sim_dev_info)
				: offsetof(struct sim_dev_info, min_engine_clock));
}

static int reply_hw_ip(const struct sim_chip *chip, struct call *call, unsigned type) {
	static const struct sim_hw_ip absent;

	return reply(call,
		     type == AMDGPU_HW_IP_GFX       ? &chip->gfx_ip
		     : type == AMDGPU_HW_IP_COMPUTE ? &chip->compute_ip
						    : &absent,
		     sizeof(absent));
}

static int reply_firmware(const struct sim_chip *chip, struct call *call, unsigned type) {
	static const struct sim_firmware absent;

	return reply(call,
		     type == AMDGPU_INFO_FW_GFX_ME    ? &chip->me
		     : type == AMDGPU_INFO_FW_GFX_PFP ? &chip->pfp
		     : type == AMDGPU_INFO_FW_GFX_MEC ? &chip->mec
						      : &absent,
		     sizeof(absent));
}

static int reply_registers(const struct sim_chip *chip, struct call *call) {
	const struct drm_amdgpu_info *info = call->argument;
	uint32_t values[MAX_MMR_READS], count = info->read_mmr_reg.count;

	if (count > MAX_MMR_READS)
		return -EINVAL;
	for (uint32_t i = 0; i < count; i++)
		values[i] = sim_chip_read_mmr(chip, info->read_mmr_reg.dword_offset + i,
					      info->read_mmr_reg.instance);
	return reply(call, values, count * sizeof(*values));
}

static struct drm_amdgpu_heap_info heap(uint64_t size, uint64_t usage) {
	return (struct drm_amdgpu_heap_info){size, size, MIN(usage, size), size / 4 * 3};
}

static int reply_memory(const struct device *device, struct call *call) {
	const struct sim_chip *chip = device->chip;
	const struct drm_amdgpu_memory_info memory = {
		heap(chip->vram_size, device->vram_usage),
		heap(chip->visible_vram_size, device->vram_usage),
		heap(chip->gtt_size, device->gtt_usage),
	};

	return reply(call, &memory, sizeof(memory));
}

/* The GPU has one speed, which every fixed level reports. Left to itself it reads lower. */
static int reply_sensor(const struct device *device, struct call *call, unsigned type) {
	const struct sim_chip *chip = device->chip;
	bool fixed = device->power.level >= POWER_PROFILE_STANDARD;

	switch (type) {
	case AMDGPU_INFO_SENSOR_GFX_SCLK:
		return reply_u32(call, fixed ? chip->sclk_mhz : chip->sclk_mhz * 3 / 4);
	case AMDGPU_INFO_SENSOR_STABLE_PSTATE_GFX_SCLK:
		return reply_u32(call, chip->sclk_mhz);
	case AMDGPU_INFO_SENSOR_GFX_MCLK:
	case AMDGPU_INFO_SENSOR_STABLE_PSTATE_GFX_MCLK:
		return reply_u32(call, chip->mclk_mhz);
	default:
		return -EINVAL;
	}
}

long info_ioctl(struct file *file, struct call *call) {
	static const uint32_t max_ibs[INFO_MAX_IBS_COUNT] = {192, 125, 16, 16, 16,
							     16,  16,  16, 16, 16};
	const struct drm_amdgpu_info *info = call->argument;
	const struct device *device = file->device;
	const struct sim_chip *chip = device->chip;

	if (!info->return_pointer || info->return_size == 0)
		return -EINVAL;
	switch (info->query) {
	case AMDGPU_INFO_ACCEL_WORKING:
		return reply_u32(call, true);
	case AMDGPU_INFO_DEV_INFO:
		return reply_dev_info(device, call);
	case AMDGPU_INFO_HW_IP_INFO:
		return reply_hw_ip(chip, call, info->query_hw_ip.type);
	case AMDGPU_INFO_HW_IP_COUNT:
		return reply_u32(call, info->query_hw_ip.type < IP_COUNT);
	case AMDGPU_INFO_FW_VERSION:
		return reply_firmware(chip, call, info->query_fw.fw_type);
	case AMDGPU_INFO_READ_MMR_REG:
		return reply_registers(chip, call);
	case AMDGPU_INFO_TIMESTAMP:
		return reply_u64(call, sim_gpu_timestamp(device->gpu, now_ns()));
	case AMDGPU_INFO_MEMORY:
		return reply_memory(device, call);
	case AMDGPU_INFO_VRAM_GTT:
		return reply(call,
			     &(struct drm_amdgpu_info_vram_gtt){
				     chip->vram_size, chip->visible_vram_size, chip->gtt_size},
			     sizeof(struct drm_amdgpu_info_vram_gtt));
	case AMDGPU_INFO_GDS_CONFIG:
		return reply(call, &(struct drm_amdgpu_info_gds){.gds_total_size = 1 << 16},
			     sizeof(struct drm_amdgpu_info_gds));
	case AMDGPU_INFO_VRAM_USAGE:
		return reply_u64(call, MIN(device->vram_usage, chip->vram_size));
	case AMDGPU_INFO_VIS_VRAM_USAGE:
		return reply_u64(call, MIN(device->vram_usage, chip->visible_vram_size));
	case AMDGPU_INFO_GTT_USAGE:
		return reply_u64(call, device->gtt_usage);
	case AMDGPU_INFO_NUM_EVICTIONS:
		return reply_u64(call, device->evictions);
	case AMDGPU_INFO_NUM_BYTES_MOVED:
	case AMDGPU_INFO_NUM_VRAM_CPU_PAGE_FAULTS:
		return reply_u64(call, 0);
	case AMDGPU_INFO_VRAM_LOST_COUNTER:
		return reply_u32(call, device->vram_losses);
	case AMDGPU_INFO_SENSOR:
		return reply_sensor(device, call, info->sensor_info.type);
	case INFO_MAX_IBS:
		return amdgpu_drm_minor(device->kernel) >= 54
			       ? reply(call, max_ibs, sizeof(max_ibs))
			       : -EINVAL;
	default:
		return -EINVAL;
	}
}

/* As drm_print_memory_stats(): the largest unit that divides it. */
static void show_size(FILE *out, const char *key, const char *region, uint64_t size) {
	static const char *const units[] = {"", " KiB", " MiB"};
	size_t unit = 0;

	for (; unit + 1 < ELEMENTSOF(units) && size > 0 && size % 1024 == 0; unit++)
		size /= 1024;
	fprintf(out, "drm-%s-%s:\t%" PRIu64 "%s\n", key, region, size, units[unit]);
}

static void show_region(FILE *out, const char *region, uint64_t size) {
	show_size(out, "total", region, size);
	show_size(out, "shared", region, 0);
	show_size(out, "resident", region, size);
	show_size(out, "purgeable", region, 0);
}

static void show_memory(const struct file *file, FILE *out) {
	const struct kernel *kernel = file->device->kernel;
	uint64_t vram = 0, gtt = 0;

	TABLE_FOREACH (id, &file->handles) {
		const struct buffer *buffer = handle_buffer(&file->handles, id);

		*(buffer->domains & AMDGPU_GEM_DOMAIN_VRAM ? &vram : &gtt) += buffer->size;
	}
	if (kernel_from(kernel, 6, 13)) {
		show_region(out, "cpu", 0);
		show_region(out, "gtt", gtt);
		show_region(out, "vram", vram);
	}
	fprintf(out, "drm-memory-vram:\t%" PRIu64 " KiB\n", vram / 1024);
	fprintf(out, "drm-memory-gtt: \t%" PRIu64 " KiB\n", gtt / 1024);
	fprintf(out, "drm-memory-cpu: \t0 KiB\n");
	if (kernel_from(kernel, 6, 4)) {
		fprintf(out, "amd-evicted-vram:\t0 KiB\n");
		fprintf(out, "amd-requested-vram:\t%" PRIu64 " KiB\n", vram / 1024);
		fprintf(out, "amd-requested-gtt:\t%" PRIu64 " KiB\n", gtt / 1024);
	}
}

/* A job that is still running counts up to the present. */
static uint64_t engine_time(const struct file *file, unsigned ip) {
	const struct device *device = file->device;
	uint64_t ns = file->engine_ns[ip];

	for (size_t i = 0; i < RING_COUNT; i++) {
		const struct job *job = device->rings[i].job;

		if (job && job->file == file && job->ip == ip && !job->kfd &&
		    device->clock > job->start_ns)
			ns += device->clock - job->start_ns;
	}
	return ns;
}

void file_show_fdinfo(const struct file *file, FILE *out) {
	static const char *const engines[IP_COUNT] = {"gfx", "compute"};
	uint64_t pasid = FIRST_PASID + file->client_id;
	const char *pci = file->device->pci;

	if (kernel_from(file->device->kernel, 6, 5))
		fprintf(out,
			"drm-driver:\tamdgpu\ndrm-client-id:\t%" PRIu64
			"\ndrm-pdev:\t%s\npasid:\t%" PRIu64 "\n",
			file->client_id, pci, pasid);
	else
		fprintf(out,
			"pasid:\t%" PRIu64 "\ndrm-driver:\tamdgpu\ndrm-pdev:\t%s\n"
			"drm-client-id:\t%" PRIu64 "\n",
			pasid, pci, file->client_id);
	show_memory(file, out);
	for (unsigned ip = 0; ip < IP_COUNT; ip++)
		if (engine_time(file, ip) > 0)
			fprintf(out, "drm-engine-%s:\t%" PRIu64 " ns\n", engines[ip],
				engine_time(file, ip));
}
