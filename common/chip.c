/* SPDX-License-Identifier: MIT */
#include "common/chip.h"

#include <stdio.h>

#define IDS_FLAGS_FUSION 1

enum family {
	FAMILY_VI = 130,
	FAMILY_CZ = 135,
	FAMILY_AI = 141,
	FAMILY_RV = 142,
	FAMILY_NV = 143,
	FAMILY_VGH = 144,
	FAMILY_GC_11_0_0 = 145,
	FAMILY_YC = 146,
	FAMILY_GC_11_0_1 = 148,
	FAMILY_GC_10_3_6 = 149,
	FAMILY_GC_11_5_0 = 150,
	FAMILY_GC_10_3_7 = 151,
	FAMILY_GC_12_0_0 = 152,
};

/* What the kernel does not say about a part. A part that is missing here still works: it takes its
 * generation's values, as does any member that is 0. */
static const struct part {
	enum family family;
	unsigned first_revision, end_revision;
	enum gfx_level level;
	const char *name, *target;
	uint32_t quirks;
	unsigned waves_per_simd, fixed_sgprs, l2_slice_kib, mall_slice_mib;
} parts[] = {
	/* clang-format off */
	{FAMILY_VI, 0x01, 0x14, GFX8, "iceland", "gfx802", .fixed_sgprs = 96, .l2_slice_kib = 128},
	{FAMILY_VI, 0x14, 0x28, GFX8, "tonga", "gfx802", .fixed_sgprs = 96, .l2_slice_kib = 64},
	{FAMILY_VI, 0x3c, 0x50, GFX8, "fiji", "gfx803", .l2_slice_kib = 128},
	{FAMILY_VI, 0x50, 0x5a, GFX8, "polaris10", "gfx803", .waves_per_simd = 8},
	{FAMILY_VI, 0x5a, 0x64, GFX8, "polaris11", "gfx803", .waves_per_simd = 8},
	{FAMILY_VI, 0x64, 0x6e, GFX8, "polaris12", "gfx803", .waves_per_simd = 8,
	 .l2_slice_kib = 128},
	{FAMILY_VI, 0x6e, 0xff, GFX8, "vegam", "gfx803", .waves_per_simd = 8, .l2_slice_kib = 128},
	{FAMILY_CZ, 0x01, 0x21, GFX8, "carrizo", "gfx801", .l2_slice_kib = 128},
	{FAMILY_CZ, 0x61, 0xff, GFX8, "stoney", "gfx810", .l2_slice_kib = 64},
	{FAMILY_AI, 0x01, 0x14, GFX9, "vega10", "gfx900"},
	{FAMILY_AI, 0x14, 0x28, GFX9, "vega12", "gfx904"},
	{FAMILY_AI, 0x28, 0x32, GFX9, "vega20", "gfx906"},
	{FAMILY_AI, 0x32, 0x3c, GFX9, "mi100", "gfx908"},
	{FAMILY_AI, 0x3c, 0x46, GFX9, "mi200", "gfx90a"},
	{FAMILY_RV, 0x01, 0x81, GFX9, "raven", "gfx902"},
	{FAMILY_RV, 0x81, 0x91, GFX9, "raven2", "gfx909", .l2_slice_kib = 64},
	{FAMILY_RV, 0x91, 0xff, GFX9, "renoir", "gfx90c"},
	{FAMILY_NV, 0x01, 0x0a, GFX10, "navi10", "gfx1010",
	 CHIP_SPLIT_SHADER_ARRAY | CHIP_GANG_REFUSES_RESERVED_VMID},
	{FAMILY_NV, 0x0a, 0x14, GFX10, "navi12", "gfx1011", CHIP_SPLIT_SHADER_ARRAY},
	{FAMILY_NV, 0x14, 0x28, GFX10, "navi14", "gfx1012",
	 CHIP_SPLIT_SHADER_ARRAY | CHIP_GANG_REFUSES_RESERVED_VMID},
	{FAMILY_NV, 0x28, 0x32, GFX10_3, "navi21", "gfx1030", .mall_slice_mib = 8},
	{FAMILY_NV, 0x32, 0x3c, GFX10_3, "navi22", "gfx1031", .mall_slice_mib = 8},
	{FAMILY_NV, 0x3c, 0x46, GFX10_3, "navi23", "gfx1032", CHIP_FINISH_STATUS_UNRELIABLE,
	 .mall_slice_mib = 4},
	{FAMILY_NV, 0x46, 0x50, GFX10_3, "navi24", "gfx1034", CHIP_FINISH_STATUS_UNRELIABLE,
	 .mall_slice_mib = 4},
	{FAMILY_NV, 0x82, 0x86, GFX10, "gfx1013", "gfx1013"},
	{FAMILY_VGH, 0x01, 0xff, GFX10_3, "vangogh", "gfx1033",
	 CHIP_FINISH_STATUS_UNRELIABLE},
	{FAMILY_YC, 0x01, 0xff, GFX10_3, "rembrandt", "gfx1035", CHIP_FINISH_STATUS_UNRELIABLE,
	 .l2_slice_kib = 512},
	{FAMILY_GC_10_3_6, 0x01, 0xff, GFX10_3, "raphael_mendocino", "gfx1036", .l2_slice_kib = 128},
	{FAMILY_GC_10_3_7, 0x01, 0xff, GFX10_3, "raphael_mendocino", "gfx1036", .l2_slice_kib = 128},
	{FAMILY_GC_11_0_0, 0x01, 0x10, GFX11, "navi31", "gfx1100"},
	{FAMILY_GC_11_0_0, 0x10, 0x20, GFX11, "navi33", "gfx1102", .mall_slice_mib = 4},
	{FAMILY_GC_11_0_0, 0x20, 0xff, GFX11, "navi32", "gfx1101"},
	{FAMILY_GC_11_0_1, 0x01, 0x80, GFX11, "phoenix", "gfx1103", .l2_slice_kib = 512},
	{FAMILY_GC_11_0_1, 0x80, 0xc0, GFX11, "phoenix2", "gfx1103"},
	{FAMILY_GC_11_0_1, 0xc0, 0xf0, GFX11, "phoenix", "gfx1103", .l2_slice_kib = 512},
	{FAMILY_GC_11_0_1, 0xf0, 0xff, GFX11, "phoenix2", "gfx1103"},
	{FAMILY_GC_11_5_0, 0x01, 0x40, GFX11_5, "strix1", "gfx1150"},
	{FAMILY_GC_11_5_0, 0x40, 0x50, GFX11_5, "krackan1", "gfx1152"},
	{FAMILY_GC_11_5_0, 0xc0, 0xff, GFX11_5, "strix_halo", "gfx1151"},
	{FAMILY_GC_12_0_0, 0x20, 0x50, GFX12, "gfx1200", "gfx1200"},
	{FAMILY_GC_12_0_0, 0x50, 0xff, GFX12, "gfx1201", "gfx1201"},
	/* clang-format on */
};

static const struct generation {
	unsigned ip_major, ip_minor;
	unsigned simds_per_cu, waves_per_simd, vgprs, lds_granularity, l0_kib, l1_kib;
	uint32_t quirks;
} generations[GFX_LEVEL_COUNT] = {
	[GFX8] = {8, 0, 4, 10, 256, 512, 16, 128,
		  CHIP_HAS_ALL_VMID | CHIP_GANG_REFUSES_RESERVED_VMID},
	[GFX9] = {9, 0, 4, 10, 256, 512, 16, 128, CHIP_HAS_ALL_VMID},
	[GFX10] = {10, 1, 2, 20, 1024, 512, 16, 128,
		   CHIP_HAS_ALL_VMID | CHIP_NEVER_STOP_SQ_COUNTERS},
	[GFX10_3] = {10, 3, 2, 16, 1024, 1024, 16, 128,
		     CHIP_HAS_ALL_VMID | CHIP_NEVER_STOP_SQ_COUNTERS},
	[GFX11] = {11, 0, 2, 16, 1024, 1024, 32, 256,
		   CHIP_HAS_ALL_VMID | CHIP_WPTR_COUNTS_FROM_BASE |
			   CHIP_NEVER_SEND_PERFCOUNTER_STOP},
	[GFX11_5] = {11, 5, 2, 16, 1024, 1024, 32, 256, CHIP_HAS_ALL_VMID},
	[GFX12] = {12, 0, 2, 16, 1536, 1024, 32, 256},
};

/* By AMDGPU_VRAM_TYPE_*. */
static const uint8_t memory_ops_per_clock[] = {
	[2] = 2 /* DDR2 */,    [5] = 4 /* GDDR5 */,  [6] = 2 /* HBM */,   [7] = 2 /* DDR3 */,
	[8] = 2 /* DDR4 */,    [9] = 16 /* GDDR6 */, [10] = 4 /* DDR5 */, [11] = 2 /* LPDDR4 */,
	[12] = 4 /* LPDDR5 */, [13] = 2 /* HBM3E */,
};

static struct part find_part(const struct chip_dev_info *info) {
	struct part unknown = {0};

	for (const struct part *part = parts; part < parts + ELEMENTSOF(parts); part++) {
		if (part->family != info->family)
			continue;
		if (info->external_rev >= part->first_revision &&
		    info->external_rev < part->end_revision)
			return *part;
		/* A new revision is of the generation of the one before it. */
		if (info->external_rev >= part->first_revision || !unknown.level)
			unknown.level = part->level;
	}
	return unknown;
}

static enum gfx_level level_of_version(unsigned major, unsigned minor) {
	enum gfx_level found = GFX_UNKNOWN;

	/* GFX12.1 is another design, which has no graphics pipeline. */
	if (major == 12 && minor > 0)
		return GFX_UNKNOWN;
	for (enum gfx_level level = GFX8; level < GFX_LEVEL_COUNT; level++)
		if (generations[level].ip_major == major && generations[level].ip_minor <= minor)
			found = level;
	return found;
}

/* Old kernels give no discovery version, and a minor number that is wrong on GFX10. */
static void identify(struct chip *chip, const struct part *part) {
	const struct chip_hw_ip *ip =
		chip->answers.gfx.hw_ip_version_major ? &chip->answers.gfx : &chip->answers.compute;
	uint32_t version = ip->ip_discovery_version;

	if (version == 0 && part->level)
		version = generations[part->level].ip_major << 16 |
			  generations[part->level].ip_minor << 8;
	if (version == 0)
		version = (ip->hw_ip_version_major & 0xff) << 16 | (ip->hw_ip_version_minor & 0xff)
									   << 8;
	chip->ip_major = version >> 16 & 0xff;
	chip->ip_minor = version >> 8 & 0xff;
	chip->level = level_of_version(chip->ip_major, chip->ip_minor);
	(void)snprintf(chip->target, sizeof(chip->target), "gfx%u%x%x", chip->ip_major,
		       chip->ip_minor, version & 0xff);
}

static int find_units(struct chip *chip, struct error *error) {
	const struct chip_dev_info *info = &chip->answers.dev_info;
	unsigned group = chip->level >= GFX10 ? 2 : 1;

	chip->engines = info->num_shader_engines;
	chip->arrays_per_engine = info->num_shader_arrays_per_engine;
	if (chip->engines > CHIP_MAX_ENGINES || chip->arrays_per_engine > CHIP_MAX_ARRAYS)
		return error_set(
			error, -EOPNOTSUPP,
			"%s has %u shader engines of %u arrays; at most %u of %u are supported",
			chip->name, chip->engines, chip->arrays_per_engine, CHIP_MAX_ENGINES,
			CHIP_MAX_ARRAYS);

	for (unsigned se = 0; se < chip->engines; se++) {
		for (unsigned sa = 0; sa < chip->arrays_per_engine; sa++) {
			chip->cu_mask[se][sa] = info->cu_bitmap[se % 4][se / 4 * 2 + sa];
			chip->compute_units += __builtin_popcount(chip->cu_mask[se][sa]);
		}
		if (chip->cu_mask[se][0])
			chip->active_engines |= 1U << se;
	}
	unsigned arrays = __builtin_popcount(chip->active_engines) * chip->arrays_per_engine;
	if (arrays == 0)
		return error_set(error, -EOPNOTSUPP, "%s reports no active compute unit",
				 chip->name);

	chip->cus_per_engine =
		chip->compute_units / arrays / group * group * chip->arrays_per_engine;
	chip->primitives_per_clock = chip->engines * (chip->level == GFX10 ? 2 : 1);
	return 0;
}

static void find_registers(struct chip *chip, const struct part *part) {
	const struct generation *generation = &generations[chip->level];

	chip->simds_per_cu = generation->simds_per_cu;
	chip->waves_per_simd = part->waves_per_simd ?: generation->waves_per_simd;
	chip->vgprs_per_simd = chip->answers.dev_info.num_shader_visible_vgprs ?: generation->vgprs;
	chip->vgpr_minimum = chip->level >= GFX10_3 ? chip->vgprs_per_simd / 128 : 4;
	chip->vgpr_granularity = chip->vgpr_minimum * (chip->level >= GFX10 ? 2 : 1);

	/* From GFX10 every wave has SGPRs of its own. */
	chip->sgpr_minimum = chip->level >= GFX10 ? 108 : part->fixed_sgprs ?: 16;
	chip->sgpr_granularity = chip->sgpr_minimum;
	chip->sgprs_per_simd = chip->level >= GFX10 ? 108 * chip->waves_per_simd : 800;

	chip->lds_size = 64 * KIB;
	chip->lds_granularity = generation->lds_granularity;
}

static void find_memory(struct chip *chip, const struct part *part) {
	const struct chip_dev_info *info = &chip->answers.dev_info;
	const struct generation *generation = &generations[chip->level];

	chip->l2_slice_mask = (UINT64_C(1) << MIN(info->num_tcc_blocks, 63)) - 1;
	if (chip->level >= GFX10)
		chip->l2_slice_mask &= ~info->tcc_disabled_mask;
	unsigned slices = __builtin_popcountll(chip->l2_slice_mask);

	/* Only GFX11 and later report their caches, and a part with a MALL size in the table above
	 * has firmware that reports them wrongly. */
	if (chip->level >= GFX11 && info->gl2c_cache_size && !part->mall_slice_mib) {
		chip->l0_size = info->tcp_cache_size * KIB;
		chip->l1_size = info->gl1c_cache_size * KIB;
		chip->l2_size = info->gl2c_cache_size * KIB;
	} else {
		chip->l0_size = generation->l0_kib * KIB;
		chip->l1_size = generation->l1_kib * KIB;
		chip->l2_size = slices * (part->l2_slice_kib ?: 256) * KIB;
	}
	chip->mall_size =
		part->mall_slice_mib ? slices * part->mall_slice_mib * MIB : info->mall_size;
	chip->instruction_cache_size = info->sqc_inst_cache_size * KIB;
	chip->scalar_cache_size = info->sqc_data_cache_size * KIB;

	chip->vram_size = ALIGN_UP(chip->answers.vram_size, 256 * MIB);
	if (info->vram_type < ELEMENTSOF(memory_ops_per_clock))
		chip->memory_ops_per_clock = memory_ops_per_clock[info->vram_type];
}

static bool has_fused_render_backends(const struct chip_dev_info *info) {
	unsigned enabled = __builtin_popcount(info->enabled_rb_pipes_mask) +
			   __builtin_popcount(info->enabled_rb_pipes_mask_hi);

	return enabled != info->num_rb_pipes;
}

int chip_init(struct chip *chip, const struct chip_answers *answers, struct error *error) {
	const struct chip_dev_info *info = &answers->dev_info;
	struct part part = find_part(info);
	struct chip made = {
		.answers = *answers,
		.integrated = info->ids_flags & IDS_FLAGS_FUSION,
		.max_shader_hz = info->max_engine_clock * 1000,
		.max_memory_hz = info->max_memory_clock * 1000,
		.timestamp_hz = info->gpu_counter_freq * UINT64_C(1000),
	};

	identify(&made, &part);
	if (part.level != made.level)
		part = (struct part){0};
	if (part.target)
		(void)snprintf(made.target, sizeof(made.target), "%s", part.target);
	(void)snprintf(made.name, sizeof(made.name), "%s", part.name ?: made.target);

	if (made.level == GFX_UNKNOWN)
		return error_set(
			error, -EOPNOTSUPP,
			"GPU 1002:%04x is GFX%u.%u (family %u); only GFX8 to GFX12.0 can be traced",
			info->device_id, made.ip_major, made.ip_minor, info->family);
	if (answers->gfx.available_rings == 0)
		return error_set(error, -EOPNOTSUPP,
				 "%s (1002:%04x) has no graphics ring, which tracing needs",
				 made.name, info->device_id);

	int r = find_units(&made, error);
	if (r < 0)
		return r;
	find_registers(&made, &part);
	find_memory(&made, &part);
	made.quirks = generations[made.level].quirks | part.quirks;
	if (!has_fused_render_backends(info))
		made.quirks &= ~(uint32_t)CHIP_FINISH_STATUS_UNRELIABLE;

	*chip = made;
	return 0;
}
