/* SPDX-License-Identifier: MIT */
#pragma once

/* What a GPU is, worked out from the kernel's answers alone. */

#include "common/gfx.h"
#include "common/util/error.h"

/* AMDGPU_INFO_DEV_INFO in its newest layout. An older kernel fills less, so zero it first. */
struct chip_dev_info {
	uint32_t device_id, chip_rev, external_rev, pci_rev, family;
	uint32_t num_shader_engines, num_shader_arrays_per_engine;
	uint32_t gpu_counter_freq;                   /* kHz */
	uint64_t max_engine_clock, max_memory_clock; /* kHz */
	uint32_t cu_active_number, cu_ao_mask, cu_bitmap[4][4];
	uint32_t enabled_rb_pipes_mask, num_rb_pipes, num_hw_gfx_contexts, pcie_gen;
	uint64_t ids_flags, virtual_address_offset, virtual_address_max;
	uint32_t virtual_address_alignment, pte_fragment_size, gart_page_size, ce_ram_size;
	uint32_t vram_type, vram_bit_width, vce_harvest_config, gc_double_offchip_lds_buf;
	uint64_t prim_buf_gpu_addr, pos_buf_gpu_addr, cntl_sb_buf_gpu_addr, param_buf_gpu_addr;
	uint32_t prim_buf_size, pos_buf_size, cntl_sb_buf_size, param_buf_size;
	uint32_t wave_front_size, num_shader_visible_vgprs, num_cu_per_sh, num_tcc_blocks;
	uint32_t gs_vgt_table_depth, gs_prim_buffer_depth, max_gs_waves_per_vgt, pcie_num_lanes;
	uint32_t cu_ao_bitmap[4][4];
	uint64_t high_va_offset, high_va_max;
	uint32_t pa_sc_tile_steering_override, pad;
	uint64_t tcc_disabled_mask, min_engine_clock, min_memory_clock;
	uint32_t tcp_cache_size, num_sqc_per_wgp, sqc_data_cache_size, sqc_inst_cache_size;
	uint32_t gl1c_cache_size, gl2c_cache_size; /* These caches are in KiB, */
	uint64_t mall_size;                        /* but this one is in bytes. */
	uint32_t enabled_rb_pipes_mask_hi, shadow_size, shadow_alignment, csa_size, csa_alignment;
	uint32_t userq_ip_mask, reserved[2];
};
static_assert(sizeof(struct chip_dev_info) == 448, "kernel ABI");

/* AMDGPU_INFO_HW_IP_INFO, likewise. */
struct chip_hw_ip {
	uint32_t hw_ip_version_major, hw_ip_version_minor;
	uint64_t capabilities_flags;
	uint32_t ib_start_alignment, ib_size_alignment, available_rings;
	uint32_t ip_discovery_version, userq_num_slots, pad;
};
static_assert(sizeof(struct chip_hw_ip) == 40, "kernel ABI");

/* AMDGPU_INFO_FW_VERSION. */
struct chip_firmware {
	uint32_t ver, feature;
};

struct chip_answers {
	struct chip_dev_info dev_info;
	struct chip_hw_ip gfx, compute;
	struct chip_firmware me, pfp, mec;
	/* total_heap_size of AMDGPU_INFO_MEMORY. */
	uint64_t vram_size, visible_vram_size, gtt_size;
};

enum chip_quirk {
	/* A trace can be told to record every address space. */
	CHIP_HAS_ALL_VMID = 1 << 0,
	/* The kernel rejects a gang submit from a process that holds the reserved VMID. */
	CHIP_GANG_REFUSES_RESERVED_VMID = 1 << 1,
	/* The trace's write pointer starts from the buffer's address and not from 0. */
	CHIP_WPTR_COUNTS_FROM_BASE = 1 << 2,
	/* With render backends fused off, the status register cannot tell a finished trace. */
	CHIP_FINISH_STATUS_UNRELIABLE = 1 << 3,
	/* Stopped SQ counters can stay dead until reboot: go from counting straight to reset. */
	CHIP_NEVER_STOP_SQ_COUNTERS = 1 << 4,
	/* The PERFCOUNTER_STOP event can leave counters stuck at 0. */
	CHIP_NEVER_SEND_PERFCOUNTER_STOP = 1 << 5,
	/* Only three WGPs of a shader array are on the near side of its SPI. */
	CHIP_SPLIT_SHADER_ARRAY = 1 << 6,
};

#define CHIP_MAX_ENGINES 8
#define CHIP_MAX_ARRAYS 2

/* Holds no pointers, so it can be copied. Sizes are in bytes, and 0 where there is no such part. */
struct chip {
	struct chip_answers answers;

	char name[24];   /* "navi21", or the target for a part that has no name here */
	char target[16]; /* as compilers call it: "gfx1030" */
	enum gfx_level level;
	unsigned ip_major, ip_minor; /* tells 11.7 from 11.5, which share a level */
	uint32_t quirks;
	bool integrated;

	unsigned engines; /* including those that are fused off */
	unsigned arrays_per_engine;
	uint32_t active_engines; /* a mask of those that can be traced */
	uint32_t cu_mask[CHIP_MAX_ENGINES][CHIP_MAX_ARRAYS];
	unsigned compute_units;
	unsigned cus_per_engine; /* the average, rounded down as a .rgp file wants it */
	unsigned simds_per_cu, waves_per_simd;
	unsigned vgprs_per_simd, vgpr_minimum, vgpr_granularity;
	unsigned sgprs_per_simd, sgpr_minimum, sgpr_granularity;
	unsigned lds_size, lds_granularity;
	unsigned primitives_per_clock;

	uint64_t l2_slice_mask; /* those that are present */
	uint32_t l0_size, l1_size, l2_size, instruction_cache_size, scalar_cache_size, mall_size;
	uint64_t vram_size; /* rounded up to 256 MiB, for the kernel keeps some back */
	unsigned memory_ops_per_clock;

	uint64_t max_shader_hz, max_memory_hz, timestamp_hz;
};

/* -EOPNOTSUPP, with a message that names the part, unless it is GFX8 to GFX12 with a gfx ring. */
int chip_init(struct chip *chip, const struct chip_answers *answers, struct error *error);

static inline bool chip_has(const struct chip *chip, enum chip_quirk quirk) {
	return chip->quirks & quirk;
}

static inline bool chip_has_counters(const struct chip *chip) {
	return chip->level >= GFX10;
}

/* Loops over the set bits of a mask of engines. */
#define FOREACH_ENGINE(se, mask)                                                                   \
	for (unsigned se = 0; (se) < CHIP_MAX_ENGINES; (se)++)                                     \
		if ((mask) >> (se)&1)
