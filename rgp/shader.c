/* SPDX-License-Identifier: MIT */
#include "rgp/code.h"
#include "rgp/instruction.h"

/* The high halves of that instruction. */
#define S_SENDMSG 0xbf90
#define S_SENDMSG_GFX11 0xbfb6

const char *rgp_stage_name(enum rgp_stage stage) {
	static const char *const names[RGP_STAGE_COUNT] = {"ls", "hs", "es", "gs",
							   "vs", "ps", "cs"};

	return names[stage];
}

/* To a colour, to depth, to nothing, or for dual-source blending. */
static bool exports_pixel(uint32_t word) {
	unsigned target = word >> 4 & 0x3f;

	return target <= 9 || target == 21 || target == 22;
}

/* A program ends at the first instruction that nothing follows and no branch passes. */
struct rgp_walk rgp_shader_walk(enum gfx_level level, const uint8_t *code, size_t size) {
	struct rgp_walk walk = {0};
	size_t furthest = 0;

	while (size - walk.walked >= sizeof(uint32_t)) {
		const uint8_t *at = code + walk.walked;
		struct instruction instruction =
			rgp_instruction_decode(level, at, size - walk.walked);
		uint32_t word = rgp_load_u32(at);

		if (word == 0 || word == RGP_END_MARKER || instruction.size == 0 ||
		    instruction.kind == INSTRUCTION_INVALID)
			break;
		walk.walked += instruction.size;
		walk.waits |= instruction.kind == INSTRUCTION_CONTROL;
		walk.sends_messages |= word >> 16 == (level >= GFX11 ? S_SENDMSG_GFX11 : S_SENDMSG);
		walk.jumps |= instruction.kind == INSTRUCTION_JUMP;
		if (instruction.kind == INSTRUCTION_EXPORT) {
			walk.exports_pixels |= exports_pixel(word);
			walk.exports_vertices |= !exports_pixel(word);
		}
		if (instruction.kind == INSTRUCTION_BRANCH && instruction.branch_offset >= 0)
			furthest = MAX(furthest, walk.walked + instruction.branch_offset);
		if (instruction.falls_through)
			continue;
		walk.passed_end = true;
		if (furthest < walk.walked) {
			walk.extent = walk.walked;
			break;
		}
	}
	return walk;
}

size_t rgp_shader_extent(enum gfx_level level, const uint8_t *code, size_t size) {
	return rgp_shader_walk(level, code, size).extent;
}

uint64_t rgp_hash_bytes(uint64_t hash, const void *data, size_t size) {
	const uint8_t *bytes = data;

	for (size_t i = 0; i < size; i++)
		hash = (hash ^ bytes[i]) * UINT64_C(0x100000001b3);
	return hash;
}

uint64_t rgp_extent_id(const uint8_t *code, size_t extent) {
	return rgp_hash_bytes(RGP_HASH_START, code, extent) ?: 1;
}

uint64_t rgp_shader_id(enum gfx_level level, const uint8_t *code, size_t size) {
	return rgp_extent_id(code, rgp_shader_extent(level, code, size) ?: size);
}
