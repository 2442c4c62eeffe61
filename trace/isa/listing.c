/* SPDX-License-Identifier: MIT */
#include "trace/isa/listing.h"

#include <assert.h>
#include <string.h>

#include "common/util/array.h"

/* What is known of one of the capture's shaders. */
struct code_use {
	/* One more than the index of the model's shader, or 0. */
	uint32_t shader;
	bool wanted;
	const struct tally_table *table;
	/* The highest rank among its instructions. */
	uint64_t highest;
	struct isa_shader *profiled;
};

struct listing {
	const struct model *model;
	const struct isa_options *options;
	struct isa_profile *profile;
	struct tally tally;
	struct code_use *uses;
};

static struct code_use *use_of(const struct listing *listing, const struct rgp_shader *code) {
	return &listing->uses[code - listing->model->code->shaders];
}

static int want_untraced(struct listing *listing) {
	const struct model *model = listing->model;
	const struct selection *selection = listing->options->selection;

	for (uint32_t i = 0; i < model->n_events; i++) {
		if (selection && !selection_has_event(selection, i))
			continue;
		for (unsigned stage = 0; stage < RGP_STAGE_COUNT; stage++) {
			uint32_t index = model->events[i].shaders[stage];
			const struct rgp_shader *code =
				index != MODEL_NONE ? model->shaders[index].code : NULL;

			if (!code || (selection && !selection->shaders[index]))
				continue;
			use_of(listing, code)->wanted = true;
			if (!tally_code(&listing->tally, code))
				return listing->tally.error;
		}
	}
	return 0;
}

static void sum_shader(const struct listing *listing, struct isa_shader *shader,
		       struct code_use *use) {
	enum isa_order order = listing->options->order;

	shader->waves = use->table->waves;
	for (size_t word = 0; word < shader->code->size / 4; word++) {
		struct tally_wide_cell cell = tally_read(use->table, word);

		isa_cost_add(&shader->cost, &cell.cost);
		shader->mismatches += cell.mismatches;
		shader->n_reached += isa_reached(&cell.cost, cell.mismatches);
		use->highest = MAX(use->highest, isa_rank(&cell.cost, order));
	}
}

static void add_shader(struct listing *listing, struct tally_code *code) {
	const struct model *model = listing->model;
	struct isa_profile *profile = listing->profile;
	struct code_use *use = use_of(listing, code->shader);
	struct isa_shader shader = {
		.code = code->shader,
		.shader = use->shader > 0 ? use->shader - 1 : MODEL_NONE,
		.wave_size = use->shader > 0 ? model->shaders[use->shader - 1].resources.wave_size
					     : code->shader->resources.wave_size,
	};

	use->table = tally_finish(&listing->tally, code);
	if (use->table)
		sum_shader(listing, &shader, use);
	if (!use->wanted && shader.waves == 0 && shader.n_reached == 0)
		return;
	isa_cost_add(&profile->cost, &shader.cost);
	profile->mismatches += shader.mismatches;
	profile->shaders[profile->n_shaders++] = shader;
}

static struct tally_wide_cell read_cell(const struct tally_table *table, size_t word) {
	return table ? tally_read(table, word) : (struct tally_wide_cell){0};
}

static bool was_reached(const struct tally_table *table, size_t word) {
	struct tally_wide_cell cell = read_cell(table, word);

	return isa_reached(&cell.cost, cell.mismatches);
}

/* Decodes from the front, but never across a word at which a wave found an instruction. */
static int list_instructions(struct isa_shader *shader, const struct tally_table *table) {
	const struct rgp_shader *code = shader->code;
	assert(code);
	size_t unpadded = 0, n_words = code->size / 4;

	shader->instructions = malloc((n_words + 1) * sizeof(*shader->instructions));
	if (!shader->instructions)
		return -ENOMEM;
	for (size_t word = 0; word < n_words;) {
		struct tally_wide_cell cell = read_cell(table, word);
		struct instruction decoded = tally_decode(code, word);
		size_t end = word + decoded.size / 4;

		shader->instructions[shader->n_instructions++] = (struct isa_instruction){
			.offset = word * 4,
			.decoded = decoded,
			.access = access_decode(code->level, decoded.kind, code->code + word * 4),
			.cost = cell.cost,
			.mismatches = cell.mismatches,
		};
		if (decoded.kind != INSTRUCTION_PADDING || was_reached(table, word))
			unpadded = shader->n_instructions;
		for (word++; word < end && !was_reached(table, word); word++)
			;
	}
	shader->n_instructions = unpadded;
	return 0;
}

static int compare_offset(const void *offset, const void *instruction) {
	return CMP(*(const uint32_t *)offset,
		   ((const struct isa_instruction *)instruction)->offset);
}

static struct isa_instruction *find_instruction(const struct isa_shader *shader, uint32_t offset) {
	return shader && shader->n_instructions > 0
		       ? bsearch(&offset, shader->instructions, shader->n_instructions,
				 sizeof(*shader->instructions), compare_offset)
		       : NULL;
}

static int compare_causes(const void *left, const void *right) {
	const struct tally_cause *a = left, *b = right;

	return CMP(a->wait, b->wait) ?: CMP(b->exposed, a->exposed) ?: CMP(b->stall, a->stall) ?: CMP(a->operation.shader, b->operation.shader) ?: CMP(a->operation.word, b->operation.word);
}

static int list_causes(struct listing *listing, struct isa_shader *shader) {
	const struct tally_table *table = use_of(listing, shader->code)->table;
	size_t count = table ? table->n_causes : 0, kept = 0;

	if (count == 0)
		return 0;
	_cleanup_free_ struct tally_cause *sorted = calloc(count, sizeof(*sorted));
	shader->causes = calloc(count, sizeof(*shader->causes));
	if (!sorted || !shader->causes)
		return -ENOMEM;
	memcpy(sorted, table->causes, count * sizeof(*sorted));
	ARRAY_SORT(sorted, count, compare_causes);

	FOREACH_ARRAY (cause, sorted, count) {
		const struct isa_shader *owner = listing->uses[cause->operation.shader].profiled;
		struct isa_instruction *wait = find_instruction(shader, cause->wait * 4);
		struct isa_instruction *operation =
			find_instruction(owner, cause->operation.word * 4);

		if (!wait || !operation)
			continue;
		operation->caused += cause->exposed;
		if (wait->n_causes++ == 0)
			wait->causes = &shader->causes[kept];
		shader->causes[kept++] = (struct isa_cause){owner, operation, cause->hits,
							    cause->stall, cause->exposed};
	}
	return 0;
}

/* A function can wait for what its caller has loaded, and the other way round. */
static void want_partners(struct listing *listing, struct code_use *use) {
	FOREACH_ARRAY (cause, use->table->causes, use->table->n_causes) {
		struct code_use *owner = &listing->uses[cause->operation.shader];

		if (owner != use)
			owner->wanted = use->wanted = true;
	}
}

static int descending(const void *a, const void *b) {
	return CMP(*(const uint64_t *)b, *(const uint64_t *)a);
}

/* No instruction of a lower rank can be among the first. */
static int find_lowest_rank(const struct listing *listing, uint64_t *ret) {
	const struct isa_profile *profile = listing->profile;
	size_t top = listing->options->top;

	*ret = listing->options->lives != ISA_LIVES_NONE ? UINT64_MAX : 0;
	if (*ret > 0 || top == 0 || top >= profile->n_shaders)
		return 0;
	_cleanup_free_ uint64_t *ranks = calloc(profile->n_shaders + 1, sizeof(*ranks));
	if (!ranks)
		return -ENOMEM;
	for (size_t i = 0; i < profile->n_shaders; i++)
		ranks[i] = use_of(listing, profile->shaders[i].code)->highest;
	ARRAY_SORT(ranks, profile->n_shaders, descending);
	*ret = ranks[top - 1];
	return 0;
}

static int list_shaders(struct listing *listing) {
	struct isa_profile *profile = listing->profile;
	uint64_t lowest;

	if (find_lowest_rank(listing, &lowest) < 0)
		return -ENOMEM;
	FOREACH_ARRAY (wave, profile->lives, profile->n_lives)
		FOREACH_ARRAY (step, wave->steps, wave->n_steps)
			if (step->code)
				use_of(listing, step->code)->wanted = true;
	FOREACH_ARRAY (shader, profile->shaders, profile->n_shaders) {
		struct code_use *use = use_of(listing, shader->code);

		use->profiled = shader;
		use->wanted |= use->highest >= lowest;
		if (use->table && lowest > 0)
			want_partners(listing, use);
	}
	FOREACH_ARRAY (shader, profile->shaders, profile->n_shaders) {
		const struct code_use *use = use_of(listing, shader->code);

		if (use->wanted && list_instructions(shader, use->table) < 0)
			return -ENOMEM;
	}
	FOREACH_ARRAY (shader, profile->shaders, profile->n_shaders)
		if (shader->instructions && list_causes(listing, shader) < 0)
			return -ENOMEM;
	FOREACH_ARRAY (wave, profile->lives, profile->n_lives)
		FOREACH_ARRAY (step, wave->steps, wave->n_steps) {
			step->shader = step->code ? use_of(listing, step->code)->profiled : NULL;
			step->instruction = find_instruction(step->shader, step->offset);
		}
	return 0;
}

static int by_exposed(const void *left, const void *right) {
	const struct isa_shader *a = left, *b = right;

	return CMP(isa_exposed(&b->cost), isa_exposed(&a->cost)) ?: CMP(a->code, b->code);
}

int listing_build(const struct model *model, const struct isa_options *options,
		  struct tally_store *store, struct isa_profile *profile) {
	size_t n_codes = model->code->n_shaders, n_used = 0;
	_cleanup_free_ struct code_use *uses = calloc(n_codes + 1, sizeof(*uses));
	struct listing listing = {model, options, profile, {store}, uses};

	if (!uses)
		return -ENOMEM;
	for (size_t i = model->n_shaders; i > 0; i--)
		if (model->shaders[i - 1].code)
			use_of(&listing, model->shaders[i - 1].code)->shader = i;
	int r = options->untraced_shaders ? want_untraced(&listing) : 0;
	if (r < 0)
		return r;

	for (size_t i = 0; i < n_codes; i++)
		n_used += store->codes[i] != NULL;
	profile->shaders = calloc(n_used + 1, sizeof(*profile->shaders));
	if (!profile->shaders)
		return -ENOMEM;
	for (size_t i = 0; i < n_codes; i++)
		if (store->codes[i])
			add_shader(&listing, store->codes[i]);
	ARRAY_SORT(profile->shaders, profile->n_shaders, by_exposed);
	return listing.tally.error ?: list_shaders(&listing);
}
