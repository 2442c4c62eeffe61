/* SPDX-License-Identifier: MIT */

#include "trace/model/shaders.h"
#include "common/util/array.h"
#include "common/util/index_map.h"
#include "common/util/text.h"
#include "trace/model/limiter.h"
#include "trace/model/storage.h"

#define RSRC1_WGP_MODE (1U << 29)

/* What the launches with one key run. */
struct binding {
	uint32_t pipeline, shader;
	const uint32_t *shaders;
};

struct shader_table {
	struct model *model;
	const struct token_stream *stream;
	/* By what a launch shows; by code and address; by API hash. */
	struct index_map by_launch, shaders, pipelines;
	struct binding *bindings;
	size_t bindings_capacity;
	/* The values that bits 40 to 47 have among the addresses of the capture's code. */
	uint8_t regions[256];
	size_t n_regions;
	/* Those of the model's arrays. */
	size_t shaders_capacity, pipelines_capacity;
};

const uint32_t no_shaders[RGP_STAGE_COUNT] = {MODEL_NONE, MODEL_NONE, MODEL_NONE, MODEL_NONE,
					      MODEL_NONE, MODEL_NONE, MODEL_NONE};

struct shader_table *shader_table_new(struct model *model, const struct token_stream *stream) {
	struct shader_table *table = calloc(1, sizeof(*table));

	if (!table)
		return NULL;
	table->model = model;
	table->stream = stream;
	for (size_t i = 0; model->code && i < model->code->n_loaded; i++) {
		uint8_t region = model->code->shaders[i].address >> LOW_ADDRESS_BITS;

		if (!memchr(table->regions, region, table->n_regions))
			table->regions[table->n_regions++] = region;
	}
	return table;
}

void shader_table_free(struct shader_table *table) {
	if (!table)
		return;
	index_map_done(&table->by_launch);
	index_map_done(&table->shaders);
	index_map_done(&table->pipelines);
	free(table->bindings);
	free(table);
}

/* Drivers set the high bits once, often before the trace. Then only a unique fit counts. */
static const struct rgp_shader *code_at(const struct shader_table *table,
					const struct launch_program *program) {
	const struct rgp_shader *fit = NULL;

	if (program->has_high)
		return rgp_code_find(table->model->code, launch_address(program));
	for (size_t i = 0; i < table->n_regions; i++) {
		uint64_t region = (uint64_t)table->regions[i] << LOW_ADDRESS_BITS;
		const struct rgp_shader *code =
			rgp_code_find(table->model->code, region | launch_address(program));

		if (code && fit)
			return NULL;
		fit = code ?: fit;
	}
	return fit;
}

static bool covers(const struct rgp_shader *code, const struct launch_program *program) {
	return code->loaded &&
	       ((launch_address(program) - code->address) & LOW_ADDRESS_MASK) < code->size;
}

/* An address can hold different code over time, so the bound pipeline decides where it fits. */
static const struct rgp_shader *find_code(const struct shader_table *table, enum rgp_stage stage,
					  const struct launch_program *program, uint64_t api_hash) {
	const struct rgp_shader *const *bound, *only = NULL;
	size_t n_bound = 0, n_of_stage = 0;

	if (!table->model->code)
		return NULL;
	if (api_hash != 0)
		n_bound = rgp_code_find_pipeline(table->model->code, api_hash, &bound);
	for (size_t i = 0; i < n_bound; i++) {
		if (bound[i]->stage != stage)
			continue;
		if (program->has_low && covers(bound[i], program))
			return bound[i];
		n_of_stage += !only || only->code != bound[i]->code;
		only = bound[i];
	}

	if (!program->has_low)
		return n_of_stage == 1 ? only : NULL;
	return code_at(table, program) ?: n_of_stage == 1 && !only->loaded ? only : NULL;
}

/* CDNA has its own units. ROCm's header names MI300 with version 5 and MI350 with 6, but version 4
 * is found on any of them. */
static void correct_for_cdna(struct rgp_resources *resources, const struct token_stream *stream) {
	uint64_t version = token_bits(stream->header, 15, 13);

	if (resources->vgprs != RGP_UNKNOWN)
		resources->vgprs = version > 4 ? resources->vgprs * 2 : RGP_UNKNOWN;
	if (resources->lds_bytes != RGP_UNKNOWN && resources->lds_bytes > 0 && version != 5)
		resources->lds_bytes =
			version == 6 ? resources->lds_bytes / 512 * 1280 : RGP_UNKNOWN;
}

static uint32_t prefer(uint32_t stated, uint32_t traced) {
	return stated != RGP_UNKNOWN ? stated : traced;
}

static struct rgp_resources find_resources(const struct shader_table *table,
					   const struct model_shader *shader,
					   const struct launch_program *program) {
	struct rgp_resources traced =
		launch_resources(table->stream->level, shader->stage, program);

	if (table->stream->prefix > 0)
		correct_for_cdna(&traced, table->stream);
	if (!shader->code)
		return traced;

	struct rgp_resources stated = shader->code->resources;
	/* A kernel can be given more LDS at its launch than its code asks for. */
	if (stated.lds_bytes != RGP_UNKNOWN && traced.lds_bytes != RGP_UNKNOWN &&
	    traced.lds_bytes >= (uint64_t)stated.lds_bytes + 2 * KIB)
		stated.lds_bytes = RGP_UNKNOWN;
	return (struct rgp_resources){
		.vgprs = prefer(stated.vgprs, traced.vgprs),
		.sgprs = prefer(stated.sgprs, traced.sgprs),
		.lds_bytes = prefer(stated.lds_bytes, traced.lds_bytes),
		.scratch_bytes = prefer(stated.scratch_bytes, traced.scratch_bytes),
		.wave_size = prefer(stated.wave_size, traced.wave_size),
	};
}

static bool is_on_wgp(const struct launch_program *program) {
	return !program->has_rsrc1 || (program->rsrc1 & RSRC1_WGP_MODE);
}

static uint64_t workgroup_threads(const struct launch *launch) {
	return launch->has_local_size ? (uint64_t)launch->local_size[0] * launch->local_size[1] *
						launch->local_size[2]
				      : 0;
}

static void describe_shader(const struct shader_table *table, struct model_shader *shader,
			    const struct launch *launch) {
	const struct launch_program *program = &launch->programs[shader->stage];

	shader->api_stage = program->api_stage;
	if (shader->code) {
		shader->id = shader->code->id;
		shader->name = shader->code->name;
		/* The registers cannot tell a task shader from a compute shader. */
		if (!shader->api_stage || shader->stage == RGP_STAGE_CS)
			shader->api_stage = shader->code->api_stage ?: shader->api_stage;
	}
	shader->workgroup_threads = workgroup_threads(launch);
	shader->resources = find_resources(table, shader, program);
	limiter_find(&table->model->gpu, is_on_wgp(program), shader);
}

/* A dispatch chooses its workgroup size and LDS, so the same code can be several shaders. */
static uint64_t shader_key(const struct model_shader *shader) {
	const struct rgp_resources *resources = &shader->resources;
	uint64_t key = hash_add(hash_add(hash_add(0, shader->stage), (uintptr_t)shader->code),
				shader->address);

	if (shader->stage != RGP_STAGE_CS)
		return key;
	key = hash_add(hash_add(key, shader->workgroup_threads), resources->lds_bytes);
	return hash_add(key, (uint64_t)resources->wave_size << 32 | resources->vgprs);
}

static int find_shader(struct shader_table *table, const struct launch *launch,
		       enum rgp_stage stage, uint64_t api_hash, uint32_t *ret) {
	const struct launch_program *program = &launch->programs[stage];
	struct model *model = table->model;
	struct model_shader shader = {
		.stage = stage,
		.code = find_code(table, stage, program, api_hash),
		.has_address = program->has_low,
		.address = launch_address(program),
	};

	if (!shader.code && !program->has_low)
		return 0;
	if (shader.code && shader.code->loaded) {
		shader.has_address = true;
		shader.address = program->has_low ? (shader.code->address & ~LOW_ADDRESS_MASK) |
							    (shader.address & LOW_ADDRESS_MASK)
						  : shader.code->address;
	}
	describe_shader(table, &shader, launch);

	int index = index_map_number(&table->shaders, shader_key(&shader));
	if (index < 0 || !ARRAY_GROW(model->shaders, table->shaders_capacity, model->n_shaders + 1))
		return -ENOMEM;
	if ((size_t)index == model->n_shaders)
		model->shaders[model->n_shaders++] = shader;
	/* The first draws of a trace may come before the write that tells. */
	if (!model->shaders[index].api_stage)
		model->shaders[index].api_stage = shader.api_stage;
	*ret = index;
	return 0;
}

static int find_pipeline(struct shader_table *table, uint64_t api_hash, uint32_t *ret) {
	struct model *model = table->model;
	const struct rgp_shader *const *bound;

	int index = index_map_number(&table->pipelines, hash_add(0, api_hash));
	if (index < 0)
		return index;
	*ret = index;
	if ((size_t)index < model->n_pipelines)
		return 0;

	struct model_pipeline *pipeline =
		ARRAY_PUSH(model->pipelines, model->n_pipelines, table->pipelines_capacity);
	if (!pipeline)
		return -ENOMEM;
	pipeline->api_hash = api_hash;
	if (model->code && rgp_code_find_pipeline(model->code, api_hash, &bound) > 0)
		pipeline->name = bound[0]->name;
	return 0;
}

static int fill_binding(struct shader_table *table, const struct launch *launch, uint64_t api_hash,
			struct binding *binding) {
	uint32_t *shaders = model_allocate(table->model, 1, sizeof(no_shaders));

	if (!shaders)
		return -ENOMEM;
	*binding = (struct binding){MODEL_NONE, MODEL_NONE,
				    memcpy(shaders, no_shaders, sizeof(no_shaders))};

	if (api_hash != 0 && find_pipeline(table, api_hash, &binding->pipeline) < 0)
		return -ENOMEM;
	for (unsigned stage = 0; stage < RGP_STAGE_COUNT; stage++) {
		if ((stage == RGP_STAGE_CS) == (launch->kind == LAUNCH_DISPATCH) &&
		    find_shader(table, launch, stage, api_hash, &shaders[stage]) < 0)
			return -ENOMEM;
		if (shaders[stage] != MODEL_NONE)
			binding->shader = shaders[stage];
	}
	return 0;
}

/* All that a launch's shaders depend on. The low byte of a program's address is free for flags. */
static uint64_t binding_key(const struct launch *launch, uint64_t api_hash) {
	const struct launch_program *compute = &launch->programs[RGP_STAGE_CS];
	uint64_t key = hash_add(hash_add(0, launch->kind), api_hash);

	for (unsigned stage = launch->kind == LAUNCH_DRAW ? 0 : RGP_STAGE_CS;
	     stage < RGP_STAGE_COUNT; stage++) {
		const struct launch_program *program = &launch->programs[stage];

		key = hash_add(key, launch_address(program) | (program->api_stage != NULL) << 2 |
					    program->has_high << 1 | program->has_low);
	}
	if (launch->kind == LAUNCH_DRAW)
		return key;
	key = hash_add(key, workgroup_threads(launch));
	key = hash_add(key, (uint64_t)compute->rsrc1 << 32 | compute->rsrc2);
	return hash_add(key,
			compute->wave_size << 2 | compute->has_rsrc1 << 1 | compute->has_rsrc2);
}

int shader_table_assign(struct shader_table *table, const struct launch *launch, uint64_t api_hash,
			struct model_event *event) {
	size_t known = table->by_launch.count;

	int index = index_map_number(&table->by_launch, binding_key(launch, api_hash));
	if (index < 0 || !ARRAY_GROW(table->bindings, table->bindings_capacity, known + 1))
		return -ENOMEM;

	struct binding *binding = &table->bindings[index];

	if ((size_t)index == known && fill_binding(table, launch, api_hash, binding) < 0)
		return -ENOMEM;
	event->pipeline = binding->pipeline;
	event->shader = binding->shader;
	event->shaders = binding->shaders;
	return 0;
}
