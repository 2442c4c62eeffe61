/* SPDX-License-Identifier: MIT */
#include "common/util/array.h"
#include "trace/annotate/annotation.h"

/* Stages keep their distances within a code object. Those further apart than a driver's padding and
 * constants explain get one each, under the same pipeline. */
#define MAX_GAP KIB

struct group {
	struct shader *shaders[RGP_STAGE_COUNT];
	size_t count;
};

static struct group shaders_of(const struct annotation *annotation, const struct pipeline *pipeline,
			       bool only_read) {
	struct group group = {0};

	for (enum rgp_stage stage = 0; stage < RGP_STAGE_COUNT; stage++) {
		struct shader *shader = annotation_shader(annotation, pipeline, stage);

		if (shader && (shader->code || !only_read))
			group.shaders[group.count++] = shader;
	}
	return group;
}

static uint64_t hash_number(uint64_t hash, uint64_t number) {
	return rgp_hash_bytes(hash, &number, sizeof(number));
}

/* Hashes the code where that is known, so as to be the same in every run. `code` may be NULL. */
static uint64_t pipeline_hash(const struct annotation *annotation, const struct pipeline *pipeline,
			      const struct rgp_code *code) {
	const struct rgp_shader *const *members;
	struct group all = shaders_of(annotation, pipeline, false);
	uint64_t hash = RGP_HASH_START, drivers = 0;

	for (size_t i = 0; i < all.count; i++) {
		const struct shader *shader = all.shaders[i];
		const struct rgp_shader *known = code ? rgp_code_find(code, shader->address) : NULL;

		hash = hash_number(hash, known ? known->id : shader->id ?: shader->address);
		if (known && drivers == 0)
			drivers = known->api_hash;
	}
	if (all.count == 0)
		return 0;
	return drivers != 0 && rgp_code_find_pipeline(code, hash, &members) == 0 ? drivers : hash;
}

int annotation_name_pipelines(struct annotation *annotation, struct error *error) {
	_cleanup_(rgp_code_freep) struct rgp_code *code = NULL;

	annotation->api_hashes = calloc(annotation->n_pipelines + 1, sizeof(uint64_t));
	if (!annotation->api_hashes)
		return error_oom(error);

	int r = rgp_code_load(annotation->capture, &code, error);
	if (r < 0)
		return r;
	for (size_t i = 0; i < annotation->n_pipelines; i++)
		annotation->api_hashes[i] =
			pipeline_hash(annotation, &annotation->pipelines[i], code);
	return 0;
}

/* The shaders come in the order of their addresses. */
static int add_code_object(struct annotation *annotation, const struct group *group) {
	struct rgp_capture *capture = annotation->capture;
	uint64_t base = group->shaders[0]->address;
	struct rgp_hash hash = {RGP_HASH_START, base};
	struct rgp_shader stages[RGP_STAGE_COUNT];
	uint8_t *elf;
	size_t size;

	for (size_t i = 0; i < group->count; i++) {
		const struct shader *shader = group->shaders[i];

		stages[i] = (struct rgp_shader){
			.stage = shader->stage,
			.id = shader->id,
			.elf_address = shader->address - base,
			.code = shader->code,
			.size = shader->size,
			.resources = shader->resources,
		};
		hash.low = hash_number(hash_number(hash.low, shader->id), shader->stage);
	}
	if (rgp_elf_build(annotation->level, hash, stages, group->count, &elf, &size) < 0 ||
	    !rgp_capture_keep(capture, elf) ||
	    !ARRAY_GROW(capture->code_objects, capture->code_objects_capacity,
			capture->n_code_objects + 1) ||
	    !ARRAY_GROW(capture->loader_events, capture->loader_events_capacity,
			capture->n_loader_events + 1))
		return -ENOMEM;

	capture->code_objects[capture->n_code_objects++] =
		(struct rgp_code_object){elf, size, hash};
	/* When it was loaded is not known; at time 0 it is there before any wave. */
	capture->loader_events[capture->n_loader_events++] =
		(struct rgp_loader_event){.address = base, .hash = hash};
	for (size_t i = 0; i < group->count; i++)
		group->shaders[i]->object = hash;
	return 0;
}

static int add_group(struct annotation *annotation, uint64_t api_hash, const struct group *group) {
	struct rgp_capture *capture = annotation->capture;
	const struct shader *first = group->shaders[0];

	if (rgp_hash_equal(first->object, (struct rgp_hash){0}) &&
	    add_code_object(annotation, group) < 0)
		return -ENOMEM;

	struct rgp_correlation *correlation = ARRAY_PUSH(
		capture->correlations, capture->n_correlations, capture->correlations_capacity);
	if (!correlation)
		return -ENOMEM;
	correlation->api_hash = api_hash;
	correlation->hash = first->object;
	return 0;
}

static int compare_addresses(const void *left, const void *right) {
	const struct shader *const *a = left, *const *b = right;

	return CMP((*a)->address, (*b)->address) ?: CMP(*a, *b);
}

static bool belong_together(const struct shader *first, const struct shader *second) {
	return first->users == 1 && second->users == 1 &&
	       second->address - (first->address + first->size) <= MAX_GAP;
}

static int add_pipeline(struct annotation *annotation, const struct pipeline *pipeline) {
	struct group all = shaders_of(annotation, pipeline, true), group = {0};

	if (all.count == 0)
		return 0;

	uint64_t api_hash = pipeline_hash(annotation, pipeline, NULL);
	annotation->api_hashes[pipeline - annotation->pipelines] = api_hash;
	ARRAY_SORT(all.shaders, all.count, compare_addresses);

	for (size_t i = 0; i < all.count; i++) {
		group.shaders[group.count++] = all.shaders[i];
		if (i + 1 < all.count && belong_together(all.shaders[i], all.shaders[i + 1]))
			continue;
		if (add_group(annotation, api_hash, &group) < 0)
			return -ENOMEM;
		group.count = 0;
	}
	return 0;
}

static int compare_pipelines(const void *left, const void *right) {
	const struct pipeline *const *a = left, *const *b = right;

	return memcmp((*a)->keys, (*b)->keys, sizeof((*a)->keys));
}

int annotation_pack_code(struct annotation *annotation) {
	size_t count = annotation->n_pipelines;
	_cleanup_free_ struct pipeline **ordered = calloc(count + 1, sizeof(*ordered));
	if (!ordered)
		return -ENOMEM;

	/* Threads found them in no fixed order. */
	for (size_t i = 0; i < count; i++)
		ordered[i] = &annotation->pipelines[i];
	ARRAY_SORT(ordered, count, compare_pipelines);
	for (size_t i = 0; i < count; i++)
		if (add_pipeline(annotation, ordered[i]) < 0)
			return -ENOMEM;
	return 0;
}
