/* SPDX-License-Identifier: MIT */
/* A simulated chip, described by what the kernel answers about it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SIM_MAX_ENGINES 8
#define SIM_MAX_ARRAYS 2
#define SIM_MAX_MMR_REGS 96

/* Room for the sentence that a function leaves in its `error` argument when it fails. */
#define SIM_ERROR_SIZE 256

enum sim_gfx {
	SIM_GFX8,
	SIM_GFX9,
	SIM_GFX10,
	SIM_GFX10_3,
	SIM_GFX11,
	SIM_GFX11_5,
	SIM_GFX12,
	SIM_GFX_COUNT,
};

/* The answer to AMDGPU_INFO_DEV_INFO, in the layout of DRM 3.64. Older kernels give a prefix. */
struct sim_dev_info {
	uint32_t device_id, chip_rev, external_rev, pci_rev, family;
	uint32_t num_shader_engines, num_shader_arrays_per_engine;
	uint32_t gpu_counter_freq;                   /* kHz */
	uint64_t max_engine_clock, max_memory_clock; /* kHz; some kernels answer 0 */
	uint32_t cu_active_number, cu_ao_mask;
	uint32_t cu_bitmap[4][4];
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
	uint32_t gl1c_cache_size, gl2c_cache_size;
	uint64_t mall_size;
	uint32_t enabled_rb_pipes_mask_hi, shadow_size, shadow_alignment, csa_size, csa_alignment;
	uint32_t userq_ip_mask;
};

/* The answer to AMDGPU_INFO_HW_IP_INFO, likewise. */
struct sim_hw_ip {
	uint32_t hw_ip_version_major, hw_ip_version_minor;
	uint64_t capabilities_flags;
	uint32_t ib_start_alignment, ib_size_alignment, available_rings, ip_discovery_version;
	uint32_t userq_num_slots, pad;
};

struct sim_firmware {
	uint32_t ver, feature;
};

struct sim_mmr_reg {
	uint32_t dword_offset, instance, value;
};

/* Plain data: it may be copied, and sent to another process. */
struct sim_chip {
	char name[32];           /* "navi21" */
	char marketing_name[96]; /* "AMD Radeon RX 6800 (simulated)" */
	enum sim_gfx gfx;
	struct sim_dev_info dev_info;
	struct sim_hw_ip gfx_ip, compute_ip;
	struct sim_firmware me, pfp, mec;
	uint64_t vram_size, visible_vram_size, gtt_size;
	uint32_t sclk_mhz, mclk_mhz; /* at the peak level; never 0 */
	struct sim_mmr_reg mmr_regs[SIM_MAX_MMR_REGS];
	size_t n_mmr_regs;
};

/* The name of built-in chip `index`, or NULL past the last. */
const char *sim_chip_builtin_name(size_t index);

/* Loads a built-in chip by name, or else a device.json by path. */
int sim_chip_load(const char *name_or_path, struct sim_chip *ret_chip, char error[SIM_ERROR_SIZE]);

/* The answer to AMDGPU_INFO_READ_MMR_REG for one register; 0 for one that is not listed. */
uint32_t sim_chip_read_mmr(const struct sim_chip *chip, uint32_t dword_offset, uint32_t instance);

/* The live compute units of a shader array; 0 for one that is absent or fused off. */
uint32_t sim_chip_cu_mask(const struct sim_chip *chip, unsigned engine, unsigned array);

/* Whether an engine can be traced: its first array has a compute unit. */
bool sim_chip_engine_is_live(const struct sim_chip *chip, unsigned engine);

/* "GFX10.3" */
const char *sim_gfx_name(enum sim_gfx gfx);
