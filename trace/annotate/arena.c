/* SPDX-License-Identifier: MIT */
#include <limits.h>

#include "common/util/array.h"
#include "rgp/code.h"
#include "rgp/instruction.h"
#include "trace/annotate/arena.h"

/* Data that looks like code can send each walk far. Real code is walked about once. */
#define MAX_PASSES 8

/* Arrays of floats often decode as a program, but do not have the compiler's padding behind it. */
static bool has_end_markers(const uint8_t *bytes, size_t size) {
	static const uint32_t markers[] = {RGP_END_MARKER, RGP_END_MARKER, RGP_END_MARKER,
					   RGP_END_MARKER};

	return size >= sizeof(markers) && memcmp(bytes, markers, sizeof(markers)) == 0;
}

#define STAGE(name) (1U << RGP_STAGE_##name)

/* A vertex shader has to export, and so has a pixel shader before GFX10; a geometry shader has at
 * least to send a message. Any of them may jump to another part that does it. */
static unsigned possible_stages(enum gfx_level level, const struct rgp_walk *walk) {
	if (walk->exports_pixels)
		return STAGE(PS);
	if (walk->exports_vertices)
		return STAGE(VS) | STAGE(GS) | STAGE(ES);
	if (walk->jumps)
		return UINT_MAX;
	return ~(STAGE(VS) | (walk->sends_messages ? 0 : STAGE(GS)) |
		 (level < GFX10 ? STAGE(PS) : 0));
}

/* Drivers put each shader behind the last, so programs are looked for only between programs.
 * Returns whether there are any, or whether one may reach past `size`. */
static int list_programs(struct arena *arena, enum gfx_level level, const uint8_t *bytes,
			 size_t size) {
	int64_t budget = MAX_PASSES * (int64_t)size + 1;
	bool open_ended = false, padded = false;

	arena->n_programs = 0;
	for (size_t offset = 0; offset < size && budget > 0;) {
		size_t room = MIN(size - offset, ANNOTATION_MAX_SHADER_SIZE);
		struct rgp_walk walk = rgp_shader_walk(level, bytes + offset, room);

		budget -= (int64_t)walk.walked;
		open_ended |= walk.waits && room - walk.walked < INSTRUCTION_MAX_SIZE;
		if (walk.extent == 0) {
			/* A program that began within this walk would have ended in it. */
			size_t barren = walk.passed_end ? 0 : walk.walked / SHADER_ALIGNMENT;
			offset += MAX(barren, 1) * SHADER_ALIGNMENT;
			continue;
		}

		struct arena_program *program =
			ARRAY_PUSH(arena->programs, arena->n_programs, arena->capacity);
		if (!program)
			return -ENOMEM;
		*program = (struct arena_program){rgp_extent_id(bytes + offset, walk.extent),
						  offset, possible_stages(level, &walk)};
		padded |= has_end_markers(bytes + offset + walk.extent, room - walk.extent);
		offset += ALIGN_UP(walk.extent, SHADER_ALIGNMENT);
	}
	if (!padded || budget <= 0)
		arena->n_programs = 0;
	return arena->n_programs > 0 || open_ended;
}

int arena_survey(struct arena *arena, const struct code_source *source, enum gfx_level level) {
	size_t probe = MIN(source->size, ANNOTATION_PROBE_SIZE);

	*arena = (struct arena){.source = source};
	if (source->size == 0 || source->size > ANNOTATION_MAX_SOURCE_SIZE)
		return 0;

	_cleanup_free_ uint8_t *bytes = malloc(source->size);
	if (!bytes)
		return -ENOMEM;
	if (source->read(source, 0, bytes, probe) < 0)
		return 0;

	int r = list_programs(arena, level, bytes, probe);
	if (r <= 0 || probe == source->size)
		return MIN(r, 0);

	arena->n_programs = 0;
	if (source->read(source, probe, bytes + probe, source->size - probe) < 0)
		return 0;
	r = list_programs(arena, level, bytes, source->size);
	return MIN(r, 0);
}

static int compare_offset(const void *offset, const void *program) {
	return CMP(*(const uint64_t *)offset, ((const struct arena_program *)program)->offset);
}

const struct arena_program *arena_find(const struct arena *arena, uint64_t offset) {
	if (arena->n_programs == 0)
		return NULL;
	return bsearch(&offset, arena->programs, arena->n_programs, sizeof(*arena->programs),
		       compare_offset);
}
