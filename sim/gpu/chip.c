/* SPDX-License-Identifier: MIT */
#include "sim/gpu/chip.h"

#include <json-c/json.h>
#include <string.h>

#include "sim/gpu/builtin.h"
#include "sim/gpu/util.h"

#define MC_ARB_RAMCFG 0x9d8
#define CC_RB_BACKEND_DISABLE 0x263d
#define GB_ADDR_CONFIG 0x263e
#define GB_TILE_MODE0 0x2644
#define PA_SC_RASTER_CONFIG 0xa0d4
#define ANY_INSTANCE UINT32_MAX
#define FAMILY_NAVI 143
#define FIRST_GFX10_3_REVISION 0x28

/* For kernels that do not tell the clocks. */
#define FALLBACK_SCLK_MHZ 1600
#define FALLBACK_MCLK_MHZ 800

/* A member of a structure that a JSON key of the same name fills in. */
struct field {
	const char *name;
	size_t offset, size;
};

#define FIELD(type, member)                                                                        \
	{ #member, offsetof(type, member), sizeof(((type *)0)->member) }
#define INFO(member) FIELD(struct sim_dev_info, member)
#define IP(member) FIELD(struct sim_hw_ip, member)

/* clang-format off */
static const struct field info_fields[] = {
	INFO(device_id), INFO(chip_rev), INFO(external_rev), INFO(pci_rev), INFO(family),
	INFO(num_shader_engines), INFO(num_shader_arrays_per_engine), INFO(gpu_counter_freq),
	INFO(max_engine_clock), INFO(max_memory_clock), INFO(cu_active_number), INFO(cu_ao_mask),
	INFO(enabled_rb_pipes_mask), INFO(num_rb_pipes), INFO(num_hw_gfx_contexts), INFO(pcie_gen),
	INFO(ids_flags), INFO(virtual_address_offset), INFO(virtual_address_max),
	INFO(virtual_address_alignment), INFO(pte_fragment_size), INFO(gart_page_size),
	INFO(ce_ram_size), INFO(vram_type), INFO(vram_bit_width), INFO(vce_harvest_config),
	INFO(gc_double_offchip_lds_buf), INFO(wave_front_size), INFO(num_shader_visible_vgprs),
	INFO(num_cu_per_sh), INFO(num_tcc_blocks), INFO(gs_vgt_table_depth),
	INFO(gs_prim_buffer_depth), INFO(max_gs_waves_per_vgt), INFO(pcie_num_lanes),
	INFO(high_va_offset), INFO(high_va_max), INFO(pa_sc_tile_steering_override),
	INFO(tcc_disabled_mask), INFO(min_engine_clock), INFO(min_memory_clock),
	INFO(tcp_cache_size), INFO(num_sqc_per_wgp), INFO(sqc_data_cache_size),
	INFO(sqc_inst_cache_size), INFO(gl1c_cache_size), INFO(gl2c_cache_size), INFO(mall_size),
	INFO(enabled_rb_pipes_mask_hi), INFO(shadow_size), INFO(shadow_alignment), INFO(csa_size),
	INFO(csa_alignment), INFO(userq_ip_mask), {0},
};

static const struct field ip_fields[] = {
	IP(hw_ip_version_major), IP(hw_ip_version_minor), IP(capabilities_flags),
	IP(ib_start_alignment), IP(ib_size_alignment), IP(available_rings),
	IP(ip_discovery_version), IP(userq_num_slots), {0},
};

static const struct field firmware_fields[] = {
	FIELD(struct sim_firmware, ver), FIELD(struct sim_firmware, feature), {0},
};

static const struct field mmr_fields[] = {
	FIELD(struct sim_mmr_reg, dword_offset), FIELD(struct sim_mmr_reg, instance),
	FIELD(struct sim_mmr_reg, value), {0},
};
/* clang-format on */

const char *sim_gfx_name(enum sim_gfx gfx) {
	static const char *const names[SIM_GFX_COUNT] = {"GFX8",  "GFX9",    "GFX10", "GFX10.3",
							 "GFX11", "GFX11.5", "GFX12"};

	return names[gfx];
}

const char *sim_chip_builtin_name(size_t index) {
	return index < SIM_BUILTIN_COUNT ? sim_builtins[index].name : NULL;
}

uint32_t sim_chip_read_mmr(const struct sim_chip *chip, uint32_t dword_offset, uint32_t instance) {
	for (size_t i = 0; i < chip->n_mmr_regs; i++) {
		const struct sim_mmr_reg *reg = &chip->mmr_regs[i];

		if (reg->dword_offset == dword_offset &&
		    (reg->instance == instance || reg->instance == ANY_INSTANCE))
			return reg->value;
	}
	return 0;
}

uint32_t sim_chip_cu_mask(const struct sim_chip *chip, unsigned engine, unsigned array) {
	const struct sim_dev_info *info = &chip->dev_info;

	if (engine >= info->num_shader_engines || array >= info->num_shader_arrays_per_engine)
		return 0;
	return info->cu_bitmap[engine % 4][(engine / 4) * 2 + array];
}

bool sim_chip_engine_is_live(const struct sim_chip *chip, unsigned engine) {
	return sim_chip_cu_mask(chip, engine, 0) != 0;
}

static unsigned count_units(const struct sim_chip *chip) {
	unsigned count = 0;

	for (unsigned engine = 0; engine < SIM_MAX_ENGINES; engine++)
		for (unsigned array = 0; array < SIM_MAX_ARRAYS; array++)
			count += __builtin_popcount(
				bits(sim_chip_cu_mask(chip, engine, array), 15, 0));
	return count;
}

/* A chip outside GFX8 to GFX12 is run as the nearest: it is for the client to refuse it. */
static enum sim_gfx find_generation(const struct sim_chip *chip) {
	uint32_t discovered = chip->gfx_ip.ip_discovery_version;
	unsigned major = discovered ? bits(discovered, 23, 16) : chip->gfx_ip.hw_ip_version_major;
	unsigned minor = bits(discovered, 15, 8);

	if (major <= 8)
		return SIM_GFX8;
	if (major == 9)
		return SIM_GFX9;
	if (major == 10 && discovered)
		return minor >= 3 ? SIM_GFX10_3 : SIM_GFX10;
	if (major == 10)
		return chip->dev_info.family == FAMILY_NAVI &&
				       chip->dev_info.external_rev < FIRST_GFX10_3_REVISION
			       ? SIM_GFX10
			       : SIM_GFX10_3;
	if (major == 11)
		return minor >= 5 ? SIM_GFX11_5 : SIM_GFX11;
	return SIM_GFX12;
}

static void derive_facts(struct sim_chip *chip) {
	chip->gfx = find_generation(chip);
	chip->sclk_mhz = chip->dev_info.max_engine_clock / 1000 ?: FALLBACK_SCLK_MHZ;
	chip->mclk_mhz = chip->dev_info.max_memory_clock / 1000 ?: FALLBACK_MCLK_MHZ;
}

static void add_mmr(struct sim_chip *chip, uint32_t dword_offset, uint32_t value) {
	chip->mmr_regs[chip->n_mmr_regs++] =
		(struct sim_mmr_reg){dword_offset, ANY_INSTANCE, value};
}

static void add_tiling(struct sim_chip *chip, const struct sim_gfx8_tiling *tiling) {
	add_mmr(chip, CC_RB_BACKEND_DISABLE, 0);
	add_mmr(chip, MC_ARB_RAMCFG, tiling->memory_config);
	for (unsigned i = 0; i < ELEMENTSOF(tiling->raster_config); i++)
		add_mmr(chip, PA_SC_RASTER_CONFIG + i, tiling->raster_config[i]);
	for (unsigned i = 0; i < ELEMENTSOF(tiling->tile_modes); i++)
		add_mmr(chip, GB_TILE_MODE0 + i, tiling->tile_modes[i]);
}

static void load_builtin(const struct sim_builtin *builtin, struct sim_chip *chip) {
	struct sim_dev_info *info = &chip->dev_info;

	*chip = (struct sim_chip){
		.dev_info = builtin->info,
		.gfx_ip = {.hw_ip_version_major = builtin->ip_major,
			   .hw_ip_version_minor = builtin->ip_minor,
			   .ib_start_alignment = 32,
			   .ib_size_alignment = 32,
			   .available_rings = 0x1,
			   .ip_discovery_version = builtin->ip_discovery},
		.me = {builtin->me, builtin->feature},
		.pfp = {builtin->pfp, builtin->feature},
		.mec = {builtin->mec, builtin->feature},
		.vram_size = builtin->vram,
		.visible_vram_size = builtin->visible_vram,
		.gtt_size = builtin->gtt,
	};
	chip->compute_ip = chip->gfx_ip;
	chip->compute_ip.available_rings = 0xf;
	(void)snprintf(chip->name, sizeof(chip->name), "%s", builtin->name);
	(void)snprintf(chip->marketing_name, sizeof(chip->marketing_name),
		       "AMD Radeon %s (simulated)", builtin->product);
	derive_facts(chip);

	info->cu_active_number = count_units(chip);
	info->num_hw_gfx_contexts = 8;
	info->virtual_address_alignment = info->gart_page_size = 4096;
	info->pte_fragment_size = 2 << 20;
	info->wave_front_size = chip->gfx >= SIM_GFX10 ? 32 : 64;
	if (chip->gfx >= SIM_GFX9) {
		/* The kernels that free the lowest addresses reserve more at the top. */
		uint64_t reserved = info->virtual_address_offset == 0x10000 ? 0x402000 : 0x200000;

		info->high_va_offset = UINT64_C(0xffff800000000000);
		info->high_va_max = -reserved;
	}
	add_mmr(chip, GB_ADDR_CONFIG, builtin->address_config);
	if (builtin->tiling)
		add_tiling(chip, builtin->tiling);
}

static json_object *member(json_object *parent, const char *key) {
	return json_object_object_get(parent, key);
}

static json_object *element(json_object *array, size_t index) {
	return json_object_is_type(array, json_type_array) ? json_object_array_get_idx(array, index)
							   : NULL;
}

static void read_fields(json_object *object, const struct field *fields, void *structure) {
	for (const struct field *field = fields; field->name; field++) {
		uint64_t value = json_object_get_uint64(member(object, field->name));

		memcpy((char *)structure + field->offset, &value, field->size);
	}
}

static void read_bitmap(json_object *rows, uint32_t bitmap[4][4]) {
	for (size_t i = 0; i < 4; i++)
		for (size_t j = 0; j < 4; j++)
			bitmap[i][j] = json_object_get_uint64(element(element(rows, i), j));
}

static void read_device(json_object *root, struct sim_chip *chip) {
	json_object *real = member(root, "from_real_chip"), *info = member(real, "dev_info");
	json_object *ips = member(real, "hw_ip"), *firmware = member(real, "firmware");
	json_object *heaps = member(real, "heap_total_size"), *reg;

	*chip = (struct sim_chip){
		.vram_size = json_object_get_uint64(member(heaps, "vram")),
		.visible_vram_size = json_object_get_uint64(member(heaps, "cpu_accessible_vram")),
		.gtt_size = json_object_get_uint64(member(heaps, "gtt")),
	};
	(void)snprintf(chip->name, sizeof(chip->name), "%s",
		       json_object_get_string(member(root, "chip")) ?: "unnamed");
	(void)snprintf(chip->marketing_name, sizeof(chip->marketing_name),
		       "AMD Radeon %s (simulated)", chip->name);
	read_fields(info, info_fields, &chip->dev_info);
	read_bitmap(member(info, "cu_bitmap"), chip->dev_info.cu_bitmap);
	read_bitmap(member(info, "cu_ao_bitmap"), chip->dev_info.cu_ao_bitmap);
	read_fields(member(ips, "gfx"), ip_fields, &chip->gfx_ip);
	read_fields(member(ips, "compute"), ip_fields, &chip->compute_ip);
	read_fields(member(firmware, "gfx_me"), firmware_fields, &chip->me);
	read_fields(member(firmware, "gfx_pfp"), firmware_fields, &chip->pfp);
	read_fields(member(firmware, "gfx_mec"), firmware_fields, &chip->mec);
	while (chip->n_mmr_regs < SIM_MAX_MMR_REGS &&
	       (reg = element(member(real, "mmr_regs"), chip->n_mmr_regs)))
		read_fields(reg, mmr_fields, &chip->mmr_regs[chip->n_mmr_regs++]);
	derive_facts(chip);
}

/* The member of a device file that the simulator cannot work with, if there is one. */
static const char *find_unusable(const struct sim_chip *chip) {
	const struct sim_dev_info *info = &chip->dev_info;

	if (info->num_shader_engines < 1 || info->num_shader_engines > SIM_MAX_ENGINES)
		return "dev_info.num_shader_engines";
	if (info->num_shader_arrays_per_engine < 1 ||
	    info->num_shader_arrays_per_engine > SIM_MAX_ARRAYS)
		return "dev_info.num_shader_arrays_per_engine";
	if (count_units(chip) == 0)
		return "dev_info.cu_bitmap";
	if (info->gpu_counter_freq == 0)
		return "dev_info.gpu_counter_freq";
	if (info->max_engine_clock > 10000000)
		return "dev_info.max_engine_clock";
	if (info->virtual_address_max == 0)
		return "dev_info.virtual_address_max";
	if (chip->vram_size == 0 || chip->gtt_size == 0)
		return "heap_total_size";
	return NULL;
}

static json_object *parse_file(FILE *file, enum json_tokener_error *ret_error) {
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	static char text[256 * 1024];
	size_t size = fread(text, 1, sizeof(text) - 1, file);

	text[size] = '\0';
	return json_tokener_parse_verbose(text + (strncmp(text, byte_order_mark, 3) == 0 ? 3 : 0),
					  ret_error);
}

static int load_file(const char *path, struct sim_chip *ret_chip, char error[SIM_ERROR_SIZE]) {
	enum json_tokener_error syntax;
	struct sim_chip chip;
	const char *unusable;
	json_object *root;
	FILE *file = fopen(path, "re");

	if (!file)
		return SIM_FAIL(error, -ENOENT, "'%s' is no built-in chip, nor a file: %m", path);
	root = parse_file(file, &syntax);
	(void)fclose(file);
	if (!root)
		return SIM_FAIL(error, -EINVAL, "%s is no JSON file: %s", path,
				json_tokener_error_desc(syntax));
	/* What `sqttctl doctor --json` prints holds a device file for each GPU. */
	read_device(member(element(member(root, "gpus"), 0), "device") ?: root, &chip);
	json_object_put(root);

	if ((chip.dev_info.high_va_offset | chip.dev_info.high_va_max) % 4096 != 0)
		return SIM_FAIL(error, -EINVAL,
				"%s: its 64-bit addresses were rounded, as jq 1.6 does; give the "
				"output of 'sqttctl doctor --json' unchanged",
				path);

	unusable = find_unusable(&chip);
	if (unusable)
		return SIM_FAIL(error, -EINVAL, "%s: from_real_chip.%s is missing or out of range",
				path, unusable);
	*ret_chip = chip;
	return 0;
}

int sim_chip_load(const char *name_or_path, struct sim_chip *ret_chip, char error[SIM_ERROR_SIZE]) {
	for (size_t i = 0; i < SIM_BUILTIN_COUNT; i++)
		if (strcasecmp(name_or_path, sim_builtins[i].name) == 0) {
			load_builtin(&sim_builtins[i], ret_chip);
			return 0;
		}
	return load_file(name_or_path, ret_chip, error);
}
