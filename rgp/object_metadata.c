/* SPDX-License-Identifier: MIT */
#include <msgpack.h>

#include "common/util/array.h"
#include "rgp/object.h"

/* Unpacked, a note takes up to 24 times its size. Libraries of thousands of kernels stay below. */
#define MAX_NOTE_SIZE (8 * MIB)

static bool take_length(struct span *bytes, size_t width, uint64_t *ret) {
	struct span digits;

	if (!span_take(bytes, 1, width, &digits))
		return false;
	*ret = 0;
	for (size_t i = 0; i < width; i++)
		*ret = *ret << 8 | digits.data[i];
	return true;
}

/* msgpack-c allocates for as many items as a list states, so first see that they are all there. */
static bool is_whole(struct span bytes) {
	/* For leading bytes from 0xc0: the width of the length, and the bytes that always follow.
	 */
	static const uint8_t widths[32] = {
		[4] = 1, 2, 4, 1, 2, 4, [25] = 1, 2, 4, 2, 4, 2, 4,
	};
	static const uint8_t fixed[32] = {
		[7] = 1, 1, 1, 4, 8, 1, 2, 4, 8, 1, 2, 4, 8, 2, 3, 5, 9, 17,
	};

	for (uint64_t pending = 1; pending > 0; pending--) {
		uint64_t length = 0;
		struct span skipped;
		uint8_t lead;

		if (pending > bytes.size || !SPAN_READ(&bytes, lead))
			return false;
		if (lead >= 0x80 && lead < 0xc0)
			length = lead & (lead < 0xa0 ? 0x0f : 0x1f);
		else if (lead >> 5 == 0xc0 >> 5 &&
			 (!take_length(&bytes, widths[lead & 31], &length) ||
			  !span_take(&bytes, 1, fixed[lead & 31], &skipped)))
			return false;

		if (lead >> 4 == 0x8 || lead == 0xde || lead == 0xdf)
			pending += 2 * length;
		else if (lead >> 4 == 0x9 || lead == 0xdc || lead == 0xdd)
			pending += length;
		else if (!span_take(&bytes, 1, length, &skipped))
			return false;
	}
	return true;
}

static int compare_text(const msgpack_object_str *text, const char *other) {
	size_t length = strnlen(other, (size_t)text->size + 1);

	return memcmp(text->ptr, other, MIN(text->size, length)) ?: CMP(text->size, length);
}

/* Each of these takes NULL, and gives nothing for what has another type. */

static msgpack_object_map as_map(const msgpack_object *object) {
	return object && object->type == MSGPACK_OBJECT_MAP ? object->via.map
							    : (msgpack_object_map){0};
}

static msgpack_object_array as_array(const msgpack_object *object) {
	return object && object->type == MSGPACK_OBJECT_ARRAY ? object->via.array
							      : (msgpack_object_array){0};
}

static const msgpack_object_str *as_text(const msgpack_object *object) {
	return object && object->type == MSGPACK_OBJECT_STR ? &object->via.str : NULL;
}

static uint64_t as_number(const msgpack_object *object, uint64_t fallback) {
	return object && object->type == MSGPACK_OBJECT_POSITIVE_INTEGER ? object->via.u64
									 : fallback;
}

static const msgpack_object *member(const msgpack_object *object, const char *key) {
	msgpack_object_map map = as_map(object);

	for (size_t i = 0; i < map.size; i++)
		if (as_text(&map.ptr[i].key) && compare_text(&map.ptr[i].key.via.str, key) == 0)
			return &map.ptr[i].val;
	return NULL;
}

static uint32_t figure(const msgpack_object *object) {
	uint64_t value = as_number(object, RGP_UNKNOWN);

	return MIN(value, RGP_UNKNOWN);
}

static int compare_symbols(const void *left, const void *right) {
	const struct rgp_shader *a = left, *b = right;

	return strcmp(a->symbol, b->symbol) ?: CMP(a->code, b->code);
}

static int compare_with_symbol(const void *text, const void *shader) {
	return compare_text(text, ((const struct rgp_shader *)shader)->symbol);
}

/* Pipelines and kernels name some figures differently. */
static struct rgp_shader *describe(struct elf_object *object, const msgpack_object *symbol,
				   const msgpack_object *map) {
	if (!as_text(symbol) || object->n_shaders == 0)
		return NULL;

	struct rgp_shader *shader = bsearch(as_text(symbol), object->shaders, object->n_shaders,
					    sizeof(*shader), compare_with_symbol);
	if (shader)
		shader->resources = (struct rgp_resources){
			.vgprs = figure(member(map, ".vgpr_count")),
			.sgprs = figure(member(map, ".sgpr_count")),
			.lds_bytes = figure(member(map, ".lds_size")
						    ?: member(map, ".group_segment_fixed_size")),
			.scratch_bytes =
				figure(member(map, ".scratch_memory_size")
					       ?: member(map, ".private_segment_fixed_size")),
			.wave_size = figure(member(map, ".wavefront_size")),
		};
	return shader;
}

static const char *find_api_stage(const msgpack_object *shaders, const char *hardware_key) {
	static const struct {
		const char *key, *name;
	} stages[] = {
		{".compute", "cs"},  {".pixel", "ps"},  {".mesh", "ms"}, {".task", "ts"},
		{".geometry", "gs"}, {".domain", "ds"}, {".hull", "hs"}, {".vertex", "vs"},
	};

	FOREACH_ARRAY (stage, stages, ELEMENTSOF(stages)) {
		msgpack_object_array mapping =
			as_array(member(member(shaders, stage->key), ".hardware_mapping"));

		FOREACH_ARRAY (item, mapping.ptr, mapping.size)
			if (as_text(item) && compare_text(as_text(item), hardware_key) == 0)
				return stage->name;
	}
	return NULL;
}

static void apply_pipeline(struct elf_object *object, const msgpack_object *pipeline) {
	msgpack_object_array hash = as_array(member(pipeline, ".internal_pipeline_hash"));
	msgpack_object_map functions = as_map(member(pipeline, ".shader_functions"));
	const msgpack_object *stages = member(pipeline, ".hardware_stages");

	if (hash.size == 2)
		object->hash =
			(struct rgp_hash){as_number(&hash.ptr[0], 0), as_number(&hash.ptr[1], 0)};
	for (size_t i = 0; i < functions.size; i++)
		(void)describe(object, &functions.ptr[i].key, &functions.ptr[i].val);

	for (enum rgp_stage stage = 0; stage < RGP_STAGE_COUNT; stage++) {
		char key[8];

		(void)snprintf(key, sizeof(key), ".%s", rgp_stage_name(stage));
		const msgpack_object *map = member(stages, key);
		struct rgp_shader *shader = describe(
			object, member(map, ".entry_point_symbol") ?: member(map, ".entry_point"),
			map);
		if (!shader)
			continue;
		shader->stage = stage;
		shader->api_stage = find_api_stage(member(pipeline, ".shaders"), key);
	}
}

void elf_object_apply_metadata(struct elf_object *object, struct span note) {
	_cleanup_(msgpack_unpacked_destroy) msgpack_unpacked unpacked = {0};

	if (note.size > MAX_NOTE_SIZE || !is_whole(note) ||
	    msgpack_unpack_next(&unpacked, (const char *)note.data, note.size, NULL) !=
		    MSGPACK_UNPACK_SUCCESS)
		return;
	ARRAY_SORT(object->shaders, object->n_shaders, compare_symbols);

	msgpack_object_array pipelines = as_array(member(&unpacked.data, "amdpal.pipelines"));
	if (pipelines.size > 0)
		apply_pipeline(object, pipelines.ptr);

	msgpack_object_array kernels = as_array(member(&unpacked.data, "amdhsa.kernels"));
	for (size_t i = 0; i < kernels.size; i++)
		(void)describe(object, member(&kernels.ptr[i], ".name"), &kernels.ptr[i]);
}
