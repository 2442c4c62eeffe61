/* SPDX-License-Identifier: MIT */
#include "rgp/classic.h"
#include "common/util/text.h"

#define ABSENT UINT16_MAX
/* Classic offsets count from the chunk's header. */
#define FIELD(member, classic, rdf)                                                                \
	{                                                                                          \
		offsetof(struct rgp_asic, member), sizeof(((struct rgp_asic *)NULL)->member), {    \
			[RGP_CLASSIC] = (classic) - sizeof(struct chunk_header), [RGP_RDF] = (rdf) \
		}                                                                                  \
	}

static const struct asic_field {
	uint16_t member, size, offsets[2];
} asic_fields[] = {
	FIELD(flags, 16, ABSENT),
	FIELD(trace_shader_hz, 24, 8),
	FIELD(trace_memory_hz, 32, 16),
	FIELD(device_id, 40, 48),
	FIELD(revision, 44, 52),
	FIELD(vgprs_per_simd, 48, 56),
	FIELD(sgprs_per_simd, 52, 60),
	FIELD(engines, 56, 64),
	FIELD(cus_per_engine, 60, 68),
	FIELD(simds_per_cu, 64, 72),
	FIELD(waves_per_simd, 68, 76),
	FIELD(min_vgprs, 72, 80),
	FIELD(vgpr_step, 76, 84),
	FIELD(min_sgprs, 80, 88),
	FIELD(sgpr_step, 84, 92),
	FIELD(hardware_contexts, 88, 96),
	FIELD(gpu_type, 92, 100),
	FIELD(ip_level, 96, ABSENT),
	FIELD(gpu_index, 100, 112),
	FIELD(gds_bytes, 104, ABSENT),
	FIELD(gds_bytes_per_engine, 108, ABSENT),
	FIELD(ce_ram_bytes, 112, 116),
	FIELD(ce_ram_graphics_bytes, 116, 120),
	FIELD(ce_ram_compute_bytes, 120, 124),
	FIELD(reserved_cus, 124, 128),
	FIELD(vram_bytes, 128, 136),
	FIELD(vram_bus_bits, 136, 144),
	FIELD(l2_bytes, 140, 148),
	FIELD(vector_cache_bytes, 144, 152),
	FIELD(lds_bytes, 148, 156),
	FIELD(name, 152, 160),
	FIELD(alu_per_clock, 408, 416),
	FIELD(texels_per_clock, 412, 420),
	FIELD(primitives_per_clock, 416, 424),
	FIELD(pixels_per_clock, 420, 428),
	FIELD(timestamp_hz, 424, 24),
	FIELD(peak_shader_hz, 432, 32),
	FIELD(peak_memory_hz, 440, 40),
	FIELD(memory_ops_per_clock, 448, 432),
	FIELD(memory_type, 452, 436),
	FIELD(lds_step, 456, 440),
	FIELD(cu_mask, 460, 444),
	FIELD(packer_mask, 716, 572),
	FIELD(gl1_bytes, 748, 588),
	FIELD(instruction_cache_bytes, 752, 592),
	FIELD(scalar_cache_bytes, 756, 596),
	FIELD(mall_bytes, 760, 600),
};

void rgp_asic_unpack(struct rgp_asic *asic, enum rgp_container container, const uint8_t *bytes,
		     size_t size) {
	*asic = (struct rgp_asic){.present = true};
	for (size_t i = 0; i < ELEMENTSOF(asic_fields); i++) {
		const struct asic_field *field = &asic_fields[i];
		size_t offset = field->offsets[container];

		if (offset != ABSENT && offset + field->size <= size)
			memcpy((char *)asic + field->member, bytes + offset, field->size);
	}
	asic->name[sizeof(asic->name) - 1] = '\0';
	text_sanitize(asic->name);
}

void rgp_asic_pack(const struct rgp_asic *asic, uint8_t bytes[static CLASSIC_ASIC_SIZE]) {
	memset(bytes, 0, CLASSIC_ASIC_SIZE);
	for (size_t i = 0; i < ELEMENTSOF(asic_fields); i++) {
		const struct asic_field *field = &asic_fields[i];

		memcpy(bytes + field->offsets[RGP_CLASSIC], (const char *)asic + field->member,
		       field->size);
	}
}

/* The first row that fits is taken, in either direction. */
static const struct level_numbers {
	enum gfx_level level;
	uint32_t ip_level, token_format;
} levels[] = {
	{GFX8, 3, 5},    {GFX8, 4, 5},      {GFX9, 5, 6},      {GFX10, 7, 7},   {GFX10_3, 9, 7},
	{GFX11, 12, 11}, {GFX11_5, 13, 11}, {GFX11_5, 17, 11}, {GFX12, 16, 12},
};

enum gfx_level rgp_level_from_ip(uint32_t ip_level) {
	for (size_t i = 0; i < ELEMENTSOF(levels); i++)
		if (levels[i].ip_level == ip_level)
			return levels[i].level;
	return GFX_UNKNOWN;
}

enum gfx_level rgp_level_from_token_format(uint32_t token_format) {
	for (size_t i = 0; i < ELEMENTSOF(levels); i++)
		if (levels[i].token_format == token_format)
			return levels[i].level;
	return GFX_UNKNOWN;
}

static struct level_numbers numbers_of(enum gfx_level level) {
	for (size_t i = 0; i < ELEMENTSOF(levels); i++)
		if (levels[i].level == level)
			return levels[i];
	return (struct level_numbers){0};
}

uint32_t rgp_level_to_ip(enum gfx_level level) {
	return numbers_of(level).ip_level;
}

uint32_t rgp_level_to_token_format(enum gfx_level level) {
	return numbers_of(level).token_format;
}
