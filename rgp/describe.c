/* SPDX-License-Identifier: MIT */
#include <ctype.h>
#include <stdio.h>

#include "common/util/array.h"
#include "common/util/io.h"
#include "common/util/text.h"
#include "rgp/classic.h"
#include "rgp/describe.h"

#define HARDWARE_CONTEXTS 8
#define IP_LEVEL_11_7 17
#define MARKER_VERSION 1
#define MARKER_API_VERSION 5

static uint32_t memory_type(uint32_t vram_type) {
	/* By AMDGPU_VRAM_TYPE_*. */
	static const uint8_t types[] = {
		[2] = 2, [3] = 0x10, [4] = 0x11, [5] = 0x12,  [6] = 0x20,  [7] = 3,
		[8] = 4, [9] = 0x13, [10] = 5,   [11] = 0x30, [12] = 0x31,
	};

	return vram_type < ELEMENTSOF(types) ? types[vram_type] : 0;
}

void rgp_describe_chip(struct rgp_capture *capture, const struct chip *chip, uint64_t shader_hz,
		       uint64_t memory_hz) {
	const struct chip_dev_info *device = &chip->answers.dev_info;
	struct rgp_asic *asic = &capture->asic;

	*asic = (struct rgp_asic){
		.present = true,
		.level = chip->level,
		.ip_level = chip->ip_major == 11 && chip->ip_minor == 7
				    ? IP_LEVEL_11_7
				    : rgp_level_to_ip(chip->level),
		.flags = chip->level < GFX9 ? RGP_ASIC_PACKER_NUMBERING_DEFECT
					    : RGP_ASIC_PS1_EVENT_TOKENS,
		.device_id = device->device_id,
		.revision = device->pci_rev,
		.gpu_type = chip->integrated ? RGP_GPU_INTEGRATED : RGP_GPU_DISCRETE,
		.timestamp_hz = chip->timestamp_hz,
		/* Zeros upset RGP's timing. */
		.trace_shader_hz = shader_hz ?: chip->max_shader_hz,
		.trace_memory_hz = memory_hz ?: chip->max_memory_hz,
		.peak_shader_hz = chip->max_shader_hz,
		.peak_memory_hz = chip->max_memory_hz,
		.engines = chip->engines,
		.cus_per_engine = chip->cus_per_engine,
		.simds_per_cu = chip->simds_per_cu,
		.waves_per_simd = chip->waves_per_simd,
		.vgprs_per_simd = chip->vgprs_per_simd,
		.min_vgprs = chip->vgpr_minimum,
		.vgpr_step = chip->vgpr_granularity,
		.sgprs_per_simd = chip->sgprs_per_simd,
		.min_sgprs = chip->sgpr_minimum,
		.sgpr_step = chip->sgpr_granularity,
		.lds_bytes = chip->lds_size,
		.lds_step = chip->lds_granularity,
		.hardware_contexts = HARDWARE_CONTEXTS,
		.vram_bytes = chip->vram_size,
		.vram_bus_bits = device->vram_bit_width,
		.memory_ops_per_clock = chip->memory_ops_per_clock,
		.memory_type = memory_type(device->vram_type),
		.vector_cache_bytes = chip->l0_size,
		.gl1_bytes = chip->l1_size,
		.l2_bytes = chip->l2_size,
		.mall_bytes = chip->mall_size,
		.instruction_cache_bytes = chip->instruction_cache_size,
		.scalar_cache_bytes = chip->scalar_cache_size,
		.primitives_per_clock = chip->primitives_per_clock,
	};
	for (size_t i = 0; i < sizeof(chip->name); i++)
		asic->name[i] = toupper((unsigned char)chip->name[i]);
	for (size_t se = 0; se < CHIP_MAX_ENGINES; se++)
		for (size_t sa = 0; sa < CHIP_MAX_ARRAYS; sa++)
			asic->cu_mask[se][sa] = chip->cu_mask[se][sa];

	capture->api = (struct rgp_api){.present = true, .type = RGP_API_VULKAN};
}

/* Takes the first processor for all. */
static void read_cpuinfo(struct rgp_cpu *cpu) {
	_cleanup_(fclosep) FILE *file = fopen("/proc/cpuinfo", "re");
	char line[256];

	while (file && fgets(line, sizeof(line), file) && line[0] != '\n') {
		const char *value = strstr(line, ": ");

		if (!value)
			continue;
		value += 2;
		line[strcspn(line, "\n")] = '\0';
		if (startswith(line, "vendor_id"))
			(void)snprintf(cpu->vendor, sizeof(cpu->vendor), "%s", value);
		else if (startswith(line, "model name"))
			(void)snprintf(cpu->model, sizeof(cpu->model), "%s", value);
		else if (startswith(line, "cpu MHz"))
			cpu->mhz = strtoul(value, NULL, 10);
		else if (startswith(line, "cpu cores"))
			cpu->physical_cores = strtoul(value, NULL, 10);
	}
}

void rgp_describe_host(struct rgp_capture *capture) {
	time_t now = time(NULL);
	struct tm date = {0};

	capture->cpu = (struct rgp_cpu){
		.present = true,
		.timestamp_hz = NSEC_PER_SEC,
		.logical_cores = sysconf(_SC_NPROCESSORS_ONLN),
		.ram_mib = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / MIB,
	};
	read_cpuinfo(&capture->cpu);

	(void)localtime_r(&now, &date);
	const int32_t fields[] = {date.tm_sec,  date.tm_min,  date.tm_hour,
				  date.tm_mday, date.tm_mon,  date.tm_year,
				  date.tm_wday, date.tm_yday, date.tm_isdst};
	memcpy(capture->date, fields, sizeof(capture->date));
}

int rgp_describe_stream(struct rgp_capture *capture, unsigned engine, unsigned unit,
			bool has_instructions, const void *data, size_t size) {
	struct rgp_stream *stream =
		ARRAY_PUSH(capture->streams, capture->n_streams, capture->streams_capacity);
	if (!stream)
		return -ENOMEM;

	*stream = (struct rgp_stream){
		.engine = engine,
		.level =
			rgp_level_from_token_format(rgp_level_to_token_format(capture->asic.level)),
		.unit = unit,
		.marker_version = MARKER_VERSION,
		.marker_api_version = MARKER_API_VERSION,
		.data = data,
		.size = size,
	};
	if (has_instructions) {
		capture->api.instruction_mode = RGP_INSTRUCTIONS_ALL;
		capture->api.instruction_filter |= UINT64_C(1) << engine;
	}
	return 0;
}

static int describe_derived(struct rgp_derived_counters *to, const struct spm_derived *from) {
	to->groups = calloc(SPM_MAX_GROUPS, sizeof(*to->groups));
	to->counters = calloc(SPM_MAX_CURVES, sizeof(*to->counters));
	to->components = calloc(SPM_MAX_COMPONENTS, sizeof(*to->components));
	if (!to->groups || !to->counters || !to->components)
		return -ENOMEM;

	for (const struct spm_group *group = from->groups; to->n_groups < from->n_groups; group++)
		to->groups[to->n_groups++] = (struct rgp_series){
			.name = group->title,
			.description = group->description ?: "",
			.members = group->curves,
			.n_members = group->n_curves,
		};
	for (const struct spm_curve *curve = from->curves; to->n_counters < from->n_curves; curve++)
		to->counters[to->n_counters++] = (struct rgp_series){
			.name = curve->title,
			.description = curve->description ?: "",
			.unit = curve->unit,
			.members = curve->components,
			.n_members = curve->n_components,
			.values = (const uint8_t *)curve->values,
		};
	for (const struct spm_component *component = from->components;
	     to->n_components < from->n_components; component++)
		to->components[to->n_components++] = (struct rgp_series){
			.name = component->title,
			.description = component->description ?: "",
			.unit = component->unit,
			.values = (const uint8_t *)component->values,
		};
	return 0;
}

int rgp_describe_counters(struct rgp_capture *capture, const struct spm_data *data,
			  const struct spm_derived *derived) {
	struct rgp_raw_counters *raw = &capture->raw;

	raw->samples = capture->derived.samples = (struct rgp_samples){
		.count = data->n_samples,
		.interval_cycles = data->interval,
		.times = (const uint8_t *)data->timestamps,
	};
	raw->counters = calloc(data->n_series + 1, sizeof(*raw->counters));
	if (!raw->counters)
		return -ENOMEM;
	for (const struct spm_series *series = data->series; raw->n_counters < data->n_series;
	     series++)
		raw->counters[raw->n_counters++] = (struct rgp_raw_counter){
			series->block,      series->instance, series->event,
			series->value_size, series->values,
		};
	return describe_derived(&capture->derived, derived);
}
