/* SPDX-License-Identifier: MIT */
#include "common/chip_json.h"

#include <string.h>

#define PCI_VENDOR_AMD 0x1002

/* A number of 4 or 8 bytes, or a bitmap of 4 by 4 dwords. A list ends with a NULL name. */
struct field {
	const char *name;
	size_t offset, size;
};

#define NAMED(name, type, member)                                                                  \
	{ name, offsetof(struct type, member), sizeof(((struct type *)NULL)->member) }
#define DEV(member) NAMED(#member, chip_dev_info, member)
#define IP(member) NAMED(#member, chip_hw_ip, member)

/* clang-format off */
static const struct field dev_info_fields[] = {
	DEV(device_id), DEV(chip_rev), DEV(external_rev), DEV(pci_rev), DEV(family),
	DEV(num_shader_engines), DEV(num_shader_arrays_per_engine), DEV(gpu_counter_freq),
	DEV(max_engine_clock), DEV(max_memory_clock), DEV(cu_active_number), DEV(cu_ao_mask),
	DEV(cu_bitmap), DEV(enabled_rb_pipes_mask), DEV(num_rb_pipes), DEV(num_hw_gfx_contexts),
	DEV(pcie_gen), DEV(ids_flags), DEV(virtual_address_offset), DEV(virtual_address_max),
	DEV(virtual_address_alignment), DEV(pte_fragment_size), DEV(gart_page_size),
	DEV(ce_ram_size), DEV(vram_type), DEV(vram_bit_width), DEV(vce_harvest_config),
	DEV(gc_double_offchip_lds_buf), DEV(prim_buf_gpu_addr), DEV(pos_buf_gpu_addr),
	DEV(cntl_sb_buf_gpu_addr), DEV(param_buf_gpu_addr), DEV(prim_buf_size), DEV(pos_buf_size),
	DEV(cntl_sb_buf_size), DEV(param_buf_size), DEV(wave_front_size),
	DEV(num_shader_visible_vgprs), DEV(num_cu_per_sh), DEV(num_tcc_blocks),
	DEV(gs_vgt_table_depth), DEV(gs_prim_buffer_depth), DEV(max_gs_waves_per_vgt),
	DEV(pcie_num_lanes), DEV(cu_ao_bitmap), DEV(high_va_offset), DEV(high_va_max),
	DEV(pa_sc_tile_steering_override), DEV(pad), DEV(tcc_disabled_mask), DEV(min_engine_clock),
	DEV(min_memory_clock), DEV(tcp_cache_size), DEV(num_sqc_per_wgp), DEV(sqc_data_cache_size),
	DEV(sqc_inst_cache_size), DEV(gl1c_cache_size), DEV(gl2c_cache_size), DEV(mall_size),
	DEV(enabled_rb_pipes_mask_hi), DEV(shadow_size), DEV(shadow_alignment), DEV(csa_size),
	DEV(csa_alignment), DEV(userq_ip_mask), {NULL},
};

static const struct field hw_ip_fields[] = {
	IP(hw_ip_version_major), IP(hw_ip_version_minor), IP(capabilities_flags),
	IP(ib_start_alignment), IP(ib_size_alignment), IP(available_rings),
	IP(ip_discovery_version), IP(userq_num_slots), {NULL},
};

static const struct field firmware_fields[] = {
	NAMED("ver", chip_firmware, ver), NAMED("feature", chip_firmware, feature), {NULL},
};

static const struct field heap_fields[] = {
	NAMED("vram", chip_answers, vram_size),
	NAMED("cpu_accessible_vram", chip_answers, visible_vram_size),
	NAMED("gtt", chip_answers, gtt_size), {NULL},
};
/* clang-format on */

static const struct section {
	const char *group, *name;
	size_t offset;
	const struct field *fields;
} sections[] = {
	{NULL, "dev_info", offsetof(struct chip_answers, dev_info), dev_info_fields},
	{"hw_ip", "gfx", offsetof(struct chip_answers, gfx), hw_ip_fields},
	{"hw_ip", "compute", offsetof(struct chip_answers, compute), hw_ip_fields},
	{"firmware", "gfx_me", offsetof(struct chip_answers, me), firmware_fields},
	{"firmware", "gfx_pfp", offsetof(struct chip_answers, pfp), firmware_fields},
	{"firmware", "gfx_mec", offsetof(struct chip_answers, mec), firmware_fields},
	{NULL, "heap_total_size", 0, heap_fields},
};

static void write_field(json_object *object, const struct field *field, const void *value) {
	if (field->size == sizeof(uint32_t)) {
		json_set_u64(object, field->name, *(const uint32_t *)value);
	} else if (field->size == sizeof(uint64_t)) {
		json_set_u64(object, field->name, *(const uint64_t *)value);
	} else {
		json_object *rows = json_set_array(object, field->name), *row = NULL;

		for (size_t i = 0; i < 16; i++) {
			if (i % 4 == 0)
				row = json_set_array(rows, NULL);
			json_set_u64(row, NULL, ((const uint32_t *)value)[i]);
		}
	}
}

static void read_field(json_object *object, const struct field *field, void *value) {
	if (field->size == sizeof(uint32_t)) {
		*(uint32_t *)value = json_get_u64(object, field->name, 0);
	} else if (field->size == sizeof(uint64_t)) {
		*(uint64_t *)value = json_get_u64(object, field->name, 0);
	} else {
		json_object *rows = json_get(object, field->name, json_type_array), *row, *cell;

		JSON_FOREACH (row, rows)
			JSON_FOREACH (cell, row)
				if (row_index < 4 && cell_index < 4)
					((uint32_t *)value)[row_index * 4 + cell_index] =
						json_object_get_uint64(cell);
	}
}

json_object *chip_answers_to_json(const struct chip_answers *answers, const char *name) {
	json_object *device = json_object_new_object();

	json_set_string(device, "chip", name);
	json_object *real = json_set_object(device, "from_real_chip");
	json_object *pci = json_set_object(real, "pci");
	json_set_u64(pci, "vendor", PCI_VENDOR_AMD);
	json_set_u64(pci, "device", answers->dev_info.device_id);
	json_set_u64(pci, "revision", answers->dev_info.pci_rev);

	for (const struct section *s = sections; s < sections + ELEMENTSOF(sections); s++) {
		json_object *group = real;

		if (s->group)
			group = json_get(real, s->group, json_type_object)
					?: json_set_object(real, s->group);
		json_object *object = json_set_object(group, s->name);
		for (const struct field *field = s->fields; field->name; field++)
			write_field(object, field,
				    (const char *)answers + s->offset + field->offset);
	}
	return device;
}

int chip_answers_from_json(json_object *device, struct chip_answers *ret, struct error *error) {
	json_object *real = json_get(device, "from_real_chip", json_type_object);

	if (!json_get(real, "dev_info", json_type_object))
		return error_set(error, -EINVAL, "the description has no from_real_chip.dev_info");

	memset(ret, 0, sizeof(*ret));
	for (const struct section *s = sections; s < sections + ELEMENTSOF(sections); s++) {
		json_object *group = s->group ? json_get(real, s->group, json_type_object) : real;
		json_object *object = json_get(group, s->name, json_type_object);

		for (const struct field *field = s->fields; field->name; field++)
			read_field(object, field, (char *)ret + s->offset + field->offset);
	}
	return 0;
}
