/* SPDX-License-Identifier: MIT */
#include <search.h>

#include "common/util/array.h"
#include "common/util/text.h"
#include "trace/model/limiter.h"
#include "trace/model/shaders.h"
#include "trace/model/storage.h"

#define RSRC1_WGP_MODE (1U << 29)

/* A node in a tree of tsearch(3). What is not part of a key is 0. */
struct node {
	uint64_t key[RGP_STAGE_COUNT + 1];
	uint32_t index;
	const uint32_t *shaders;
};

struct shader_table {
	struct model *model;
	const struct token_stream *stream;
	/* By what a launch shows; by code and address; by API hash. */
	void *bindings, *shaders, *pipelines;
	/* The values that bits 40 to 47 have among the addresses of the capture's code. */
	uint8_t regions[256];
	size_t n_regions;
	/* Those of the model's arrays. */
	size_t shaders_capacity, pipelines_capacity;
};

const uint32_t no_shaders[RGP_STAGE_COUNT] = {MODEL_NONE, MODEL_NONE, MODEL_NONE, MODEL_NONE,
					      MODEL_NONE, MODEL_NONE, MODEL_NONE};

static int compare_nodes(const void *left, const void *right) {
	const struct node *a = left, *b = right;

	return memcmp(a->key, b->key, sizeof(a->key));
}

/* A new node has the index MODEL_NONE. NULL when out of memory. */
static struct node *find_node(void **tree, const struct node *key) {
	struct node **found = tfind(key, tree, compare_nodes);
	if (found)
		return *found;

	_cleanup_free_ struct node *node = malloc(sizeof(*node));
	if (!node)
		return NULL;
	*node = *key;
	node->index = MODEL_NONE;
	return tsearch(node, tree, compare_nodes) ? TAKE_PTR(node) : NULL;
}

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
	tdestroy(table->bindings, free);
	tdestroy(table->shaders, free);
	tdestroy(table->pipelines, free);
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
static struct node shader_key(const struct model_shader *shader) {
	const struct rgp_resources *resources = &shader->resources;

	if (shader->stage != RGP_STAGE_CS)
		return (struct node){{shader->stage, (uintptr_t)shader->code, shader->address}};
	return (struct node){{shader->stage, (uintptr_t)shader->code, shader->address,
			      shader->workgroup_threads, resources->lds_bytes, resources->wave_size,
			      resources->vgprs}};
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

	struct node key = shader_key(&shader), *node = find_node(&table->shaders, &key);
	if (!node)
		return -ENOMEM;
	if (node->index == MODEL_NONE) {
		if (!ARRAY_GROW(model->shaders, table->shaders_capacity, model->n_shaders + 1))
			return -ENOMEM;
		node->index = model->n_shaders;
		model->shaders[model->n_shaders++] = shader;
	}
	/* The first draws of a trace may come before the write that tells. */
	if (!model->shaders[node->index].api_stage)
		model->shaders[node->index].api_stage = shader.api_stage;
	*ret = node->index;
	return 0;
}

static int find_pipeline(struct shader_table *table, uint64_t api_hash, uint32_t *ret) {
	struct model *model = table->model;
	struct node *node = find_node(&table->pipelines, &(struct node){{api_hash}});

	if (!node)
		return -ENOMEM;
	if (node->index == MODEL_NONE) {
		struct model_pipeline *pipeline =
			ARRAY_PUSH(model->pipelines, model->n_pipelines, table->pipelines_capacity);
		const struct rgp_shader *const *bound;

		if (!pipeline)
			return -ENOMEM;
		pipeline->api_hash = api_hash;
		if (model->code && rgp_code_find_pipeline(model->code, api_hash, &bound) > 0)
			pipeline->name = bound[0]->name;
		node->index = model->n_pipelines - 1;
	}
	*ret = node->index;
	return 0;
}

static int fill_binding(struct shader_table *table, const struct launch *launch, uint64_t api_hash,
			struct node *binding) {
	uint32_t *shaders = model_allocate(table->model, 1, sizeof(no_shaders));

	if (!shaders)
		return -ENOMEM;
	binding->shaders = memcpy(shaders, no_shaders, sizeof(no_shaders));

	if (api_hash != 0 && find_pipeline(table, api_hash, &binding->index) < 0)
		return -ENOMEM;
	for (unsigned stage = 0; stage < RGP_STAGE_COUNT; stage++)
		if ((stage == RGP_STAGE_CS) == (launch->kind == LAUNCH_DISPATCH) &&
		    find_shader(table, launch, stage, api_hash, &shaders[stage]) < 0)
			return -ENOMEM;
	return 0;
}

/* All that a launch's shaders depend on. The low byte of a program's address is free for flags. */
static struct node binding_key(const struct launch *launch, uint64_t api_hash) {
	const struct launch_program *compute = &launch->programs[RGP_STAGE_CS];
	struct node key = {.key[RGP_STAGE_COUNT] = api_hash};

	for (unsigned stage = 0; stage < RGP_STAGE_COUNT; stage++) {
		const struct launch_program *program = &launch->programs[stage];

		key.key[stage] = launch_address(program) | (program->api_stage != NULL) << 3 |
				 launch->kind << 2 | program->has_high << 1 | program->has_low;
	}
	/* A dispatch has no use for the entries of the graphics stages. */
	if (launch->kind == LAUNCH_DISPATCH) {
		key.key[0] = workgroup_threads(launch);
		key.key[1] = (uint64_t)compute->rsrc1 << 32 | compute->rsrc2;
		key.key[2] = compute->wave_size << 2 | compute->has_rsrc1 << 1 | compute->has_rsrc2;
	}
	return key;
}

int shader_table_assign(struct shader_table *table, const struct launch *launch, uint64_t api_hash,
			struct model_event *event) {
	struct node key = binding_key(launch, api_hash);
	struct node *binding = find_node(&table->bindings, &key);
	if (!binding || (!binding->shaders && fill_binding(table, launch, api_hash, binding) < 0))
		return -ENOMEM;

	event->pipeline = binding->index;
	event->shaders = binding->shaders;
	for (unsigned stage = 0; stage < RGP_STAGE_COUNT; stage++)
		if (event->shaders[stage] != MODEL_NONE)
			event->shader = event->shaders[stage];
	return 0;
}

struct loan {
	uint64_t id;
	const char *name;
	size_t order;
};

static int compare_loan_ids(const void *a, const void *b) {
	return CMP(((const struct loan *)a)->id, ((const struct loan *)b)->id);
}

static int compare_loans(const void *a, const void *b) {
	return compare_loan_ids(a, b)
		       ?: CMP(((const struct loan *)a)->order, ((const struct loan *)b)->order);
}

/* Gives one name for each id, sorted by id. A shader's own name goes before a label. */
static size_t collect_loans(const struct model *donor, struct loan *loans) {
	size_t n_code = donor->code ? donor->code->n_shaders : 0, count = 0;

	for (size_t i = 0; i < donor->n_events; i++)
		for (unsigned stage = 0; stage < RGP_STAGE_COUNT; stage++) {
			const struct model_event *event = &donor->events[i];
			uint32_t shader = event->shaders[stage];

			if (shader != MODEL_NONE && event->label != MODEL_NONE &&
			    !loans[shader].name)
				loans[shader] =
					(struct loan){donor->shaders[shader].id,
						      donor->labels[event->label].name, n_code + i};
		}
	for (size_t i = 0; i < n_code; i++)
		loans[donor->n_shaders + i] =
			(struct loan){donor->code->shaders[i].id, donor->code->shaders[i].name, i};

	ARRAY_SORT(loans, donor->n_shaders + n_code, compare_loans);
	for (size_t i = 0; i < donor->n_shaders + n_code; i++)
		if (loans[i].id != 0 && loans[i].name &&
		    (count == 0 || loans[count - 1].id != loans[i].id))
			loans[count++] = loans[i];
	return count;
}

int model_borrow_names(struct model *model, const struct model *donor) {
	size_t room = donor->n_shaders + (donor->code ? donor->code->n_shaders : 0);
	_cleanup_free_ struct loan *loans = calloc(room + 1, sizeof(*loans));
	int named = 0;

	if (!loans)
		return -ENOMEM;
	size_t n_loans = collect_loans(donor, loans);
	for (size_t i = 0; i < model->n_shaders; i++) {
		struct model_shader *shader = &model->shaders[i];
		const struct loan *loan = bsearch(&(struct loan){shader->id}, loans, n_loans,
						  sizeof(*loans), compare_loan_ids);

		if (shader->name || !loan)
			continue;
		shader->name = model_intern(model, loan->name, strlen(loan->name));
		if (!shader->name)
			return -ENOMEM;
		named++;
	}
	FOREACH_ARRAY (event, model->events, model->n_events)
		if (event->shader != MODEL_NONE && streq(event->name, "dispatch"))
			event->name = model->shaders[event->shader].name ?: event->name;
	return named;
}
