/* SPDX-License-Identifier: MIT */
#include "common/util/array.h"
#include "rgp/instruction.h"
#include "trace/annotate/annotation.h"

/* Reading another process's video memory is slow, and most shaders are short. */
#define FIRST_READ (2 * KIB)

static struct shader make_shader(const struct pipeline *pipeline, enum rgp_stage stage) {
	return (struct shader){
		.address = pipeline->keys[stage] & ~(uint64_t)KEY_FLAGS,
		.whole = pipeline->keys[stage] & KEY_WHOLE,
		.stage = stage,
		.resources = pipeline->resources[stage],
		.users = 1,
	};
}

static int compare_shaders(const void *left, const void *right) {
	const struct shader *a = left, *b = right;

	return CMP(a->address & LOW_ADDRESS_MASK, b->address & LOW_ADDRESS_MASK)
		       ?: CMP(a->address, b->address) ?: CMP(a->whole, b->whole) ?: CMP(a->stage, b->stage);
}

/* Figures that are known come first, whatever the order in which threads found them. */
static int compare_launched(const void *left, const void *right) {
	const struct rgp_resources *a = &((const struct shader *)left)->resources;
	const struct rgp_resources *b = &((const struct shader *)right)->resources;

	return compare_shaders(left, right) ?: CMP(a->vgprs, b->vgprs) ?: CMP(a->lds_bytes, b->lds_bytes) ?: memcmp(a, b, sizeof(*a));
}

int annotation_list_shaders(struct annotation *annotation) {
	size_t count = 0, capacity = 0;

	for (size_t i = 0; i < annotation->n_pipelines; i++)
		for (enum rgp_stage stage = 0; stage < RGP_STAGE_COUNT; stage++) {
			if (annotation->pipelines[i].keys[stage] == 0)
				continue;
			if (!ARRAY_GROW(annotation->shaders, capacity, count + 1))
				return -ENOMEM;
			annotation->shaders[count++] =
				make_shader(&annotation->pipelines[i], stage);
		}

	struct shader *shaders = annotation->shaders;
	ARRAY_SORT(shaders, count, compare_launched);
	for (size_t i = 0; i < count; i++)
		if (i > 0 && compare_shaders(&shaders[annotation->n_shaders - 1], &shaders[i]) == 0)
			shaders[annotation->n_shaders - 1].users++;
		else
			shaders[annotation->n_shaders++] = shaders[i];
	annotation->result.shaders = annotation->n_shaders;
	return 0;
}

struct shader *annotation_shader(const struct annotation *annotation,
				 const struct pipeline *pipeline, enum rgp_stage stage) {
	struct shader key = make_shader(pipeline, stage);

	if (pipeline->keys[stage] == 0)
		return NULL;
	return bsearch(&key, annotation->shaders, annotation->n_shaders, sizeof(key),
		       compare_shaders);
}

static int give_up(struct shader *shader, const char *reason) {
	shader->missing = reason;
	return 0;
}

int annotation_read_shader(struct annotation *annotation, struct shader *shader,
			   const struct code_source *source, uint64_t offset) {
	size_t most = MIN(source->size - offset, ANNOTATION_MAX_SHADER_SIZE), have = 0,
	       capacity = 0;
	_cleanup_free_ uint8_t *code = NULL;
	struct rgp_walk walk = {0};

	while (walk.extent == 0) {
		size_t want = MIN(most, MAX(4 * have, FIRST_READ));

		if (have == most || have - walk.walked >= INSTRUCTION_MAX_SIZE)
			return give_up(shader,
				       "no whole program lies at the traced address any more");
		if (!ARRAY_GROW(code, capacity, want))
			return -ENOMEM;
		if (source->read(source, offset + have, code + have, want - have) < 0)
			return give_up(shader, "the memory at the traced address cannot be read");
		have = want;
		walk = rgp_shader_walk(annotation->level, code, have);
	}
	if (walk.extent > ANNOTATION_MAX_CODE_SIZE - annotation->code_size)
		return give_up(shader, "the shaders are past the limit of 24 MiB");

	shader->code = malloc(walk.extent);
	if (!shader->code)
		return -ENOMEM;
	memcpy(shader->code, code, walk.extent);
	shader->size = walk.extent;
	shader->id = rgp_extent_id(code, walk.extent);
	annotation->code_size += walk.extent;
	return 0;
}

void annotation_count_code(struct annotation *annotation, const char *otherwise) {
	struct annotation_result *result = &annotation->result;
	const char *missing = NULL;

	result->shaders_read = 0;
	for (size_t i = 0; i < annotation->n_shaders; i++)
		if (annotation->shaders[i].code)
			result->shaders_read++;
		else
			missing = missing ?: annotation->shaders[i].missing;
	result->missing_code = result->shaders_read == result->shaders ? NULL : missing ?: otherwise;
}

/* The index of the first shader whose low address bits are not below these. */
static size_t first_shader_from(const struct annotation *annotation, uint64_t address) {
	size_t low = 0, high = annotation->n_shaders;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if ((annotation->shaders[middle].address & LOW_ADDRESS_MASK) <
		    (address & LOW_ADDRESS_MASK))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static uint64_t offset_from(const struct shader *shader, uint64_t address) {
	return (shader->address - address) & (shader->whole ? RGP_ADDRESS_MASK : LOW_ADDRESS_MASK);
}

/* From `*index` on, finds a shader without code in a range. */
static bool find_wanted(const struct annotation *annotation, uint64_t address, uint64_t size,
			size_t *index) {
	for (; *index < annotation->n_shaders; ++*index) {
		const struct shader *shader = &annotation->shaders[*index];

		if (((shader->address - address) & LOW_ADDRESS_MASK) >= size)
			break;
		if (!shader->code && offset_from(shader, address) < size)
			return true;
	}
	return false;
}

int annotation_read_code(struct annotation *annotation, const struct code_source *sources,
			 size_t n_sources, struct error *error) {
	struct holder {
		const struct code_source *source;
		size_t count;
	} *holders _cleanup_free_ = calloc(annotation->n_shaders + 1, sizeof(*holders));
	if (!holders)
		return error_oom(error);

	for (size_t s = 0; s < n_sources; s++)
		for (size_t i = first_shader_from(annotation, sources[s].address);
		     find_wanted(annotation, sources[s].address, sources[s].size, &i); i++)
			holders[i] = (struct holder){&sources[s], holders[i].count + 1};

	for (size_t i = 0; i < annotation->n_shaders; i++) {
		const struct code_source *source = holders[i].source;
		struct shader *shader = &annotation->shaders[i];

		if (holders[i].count > 1)
			shader->missing = "the trace has only part of the address, which fits "
					  "several buffers";
		else if (source && annotation_read_shader(annotation, shader, source,
							  offset_from(shader, source->address)) < 0)
			return error_oom(error);
	}
	annotation_count_code(annotation, "no buffer that can be read lies at the traced address");
	return 0;
}
