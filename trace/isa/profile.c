/* SPDX-License-Identifier: MIT */
#include "common/util/array.h"
#include "trace/isa/stitch.h"

const char *isa_class_name(enum isa_class class) {
	static const char *const names[ISA_CLASS_COUNT] = {
		[ISA_SCALAR] = "scalar",
		[ISA_SCALAR_MEMORY] = "scalar memory",
		[ISA_VECTOR] = "vector",
		[ISA_VECTOR_MEMORY] = "vector memory",
		[ISA_LDS] = "LDS",
		[ISA_EXPORT] = "export",
		[ISA_BRANCH_TAKEN] = "branch taken",
		[ISA_BRANCH_NOT_TAKEN] = "branch not taken",
		[ISA_JUMP] = "jump",
		[ISA_MESSAGE] = "message",
		[ISA_IMMEDIATE] = "wait or no-op",
		[ISA_BARRIER] = "barrier",
		[ISA_TRAP] = "trap",
		[ISA_END] = "end",
		[ISA_OTHER] = "other",
	};

	return names[class];
}

const char *isa_status_name(enum isa_status status) {
	static const char *const names[] = {
		[ISA_TRACED] = "traced",
		[ISA_NOT_REQUESTED] = "not-requested",
		[ISA_NOT_SUPPORTED] = "not-supported",
		[ISA_NO_WAVE] = "no-wave",
	};

	return names[status];
}

struct builder {
	const struct model *model;
	const struct isa_options *options;
	atomic_size_t code_bytes;
	/* An instruction goes by its own time, and not by its event's. */
	struct selection any_time;

	/* For the engines that may have traced instructions. */
	struct stitcher *stitchers;
	struct token_stream *streams;
	size_t n_streams;

	struct tally tally;
	uint64_t unit_waves, selected_waves;
};

static void builder_done(struct builder *builder) {
	for (size_t i = 0; i < builder->n_streams; i++)
		stitcher_done(&builder->stitchers[i]);
	free(builder->stitchers);
	free(builder->streams);
	tally_done(&builder->tally);
}

/* Whether the capture says that an engine was told not to trace instructions. Mesa's "off" says
 * nothing, since it has long written that whatever it traced. */
static bool is_switched_off(const struct model *model, const struct model_engine *engine) {
	const struct rgp_api *api = model->capture ? &model->capture->api : NULL;

	if (engine->summary.has_instructions)
		return false;
	if (model->instructions_requested == 0)
		return true;
	return api && api->instruction_mode == RGP_INSTRUCTIONS_ALL &&
	       api->instruction_filter != 0 && engine->se < 64 &&
	       !(api->instruction_filter >> engine->se & 1);
}

bool isa_engine_traced(const struct model *model, const struct model_engine *engine) {
	return engine->stream.format && !is_switched_off(model, engine);
}

static int consume(void *userdata, size_t stream, const struct scan_batch *batch) {
	struct builder *builder = userdata;

	return stitcher_feed(&builder->stitchers[stream], batch);
}

static int add_engine(struct builder *builder, const struct model_engine *engine) {
	struct stitcher *stitcher = &builder->stitchers[builder->n_streams];

	builder->streams[builder->n_streams++] = engine->stream;
	stitcher->model = builder->model;
	stitcher->engine = engine;
	stitcher->to_ns = UINT64_MAX;
	if (builder->options->selection) {
		stitcher->selection = &builder->any_time;
		stitcher->from_ns = builder->options->selection->asked.from;
		stitcher->to_ns = filter_end(&builder->options->selection->asked);
	}
	stitcher->tally = (struct tally){builder->model->code, &builder->code_bytes};
	return stitcher_start(stitcher);
}

static int stitch_engines(struct builder *builder) {
	const struct model *model = builder->model;
	struct scan_request request = {
		.consume = consume,
		.userdata = builder,
		.tuning = builder->options->tuning,
	};
	_cleanup_free_ struct stream_summary *summaries =
		calloc(model->n_engines + 1, sizeof(*summaries));
	int r;

	builder->stitchers = calloc(model->n_engines + 1, sizeof(*builder->stitchers));
	builder->streams = calloc(model->n_engines + 1, sizeof(*builder->streams));
	if (!summaries || !builder->stitchers || !builder->streams)
		return -ENOMEM;

	for (size_t i = 0; i < model->n_engines; i++) {
		if (!isa_engine_traced(model, &model->engines[i]))
			continue;
		r = add_engine(builder, &model->engines[i]);
		if (r < 0)
			return r;
		request.kinds |= stitcher_kinds(model->engines[i].stream.format);
	}

	request.streams = builder->streams;
	request.n_streams = builder->n_streams;
	r = scan_streams(&request, summaries);
	if (r < 0)
		return r;

	for (size_t i = 0; i < builder->n_streams; i++) {
		struct stitcher *stitcher = &builder->stitchers[i];

		stitcher_flush(stitcher);
		builder->unit_waves += stitcher->unit_waves;
		builder->selected_waves += stitcher->selected_waves;
		r = tally_merge(&builder->tally, &stitcher->tally);
		if (r < 0)
			return r;
	}
	return 0;
}

static bool was_reached(const struct tally_cell *cell) {
	return isa_reached(&cell->cost, cell->mismatches);
}

/* Decodes from the front, but never across a word at which a wave found an instruction. */
static size_t next_word(const struct tally_table *table, size_t word, struct instruction decoded) {
	size_t end = word + decoded.size / 4;

	for (word++; word < end && !was_reached(&table->cells[word]); word++)
		;
	return word;
}

static int list_instructions(struct isa_shader *shader, const struct tally_table *table) {
	size_t unpadded = 0, capacity = 0;

	for (size_t word = 0; word < table->n_cells;) {
		const struct tally_cell *cell = &table->cells[word];
		struct isa_instruction *instruction =
			ARRAY_PUSH(shader->instructions, shader->n_instructions, capacity);
		if (!instruction)
			return -ENOMEM;

		*instruction = (struct isa_instruction){
			.offset = word * 4,
			.decoded = tally_decode(table->code, word),
			.cost = cell->cost,
			.mismatches = cell->mismatches,
		};
		isa_cost_add(&shader->cost, &cell->cost);
		shader->mismatches += cell->mismatches;
		if (instruction->decoded.kind != INSTRUCTION_PADDING || was_reached(cell))
			unpadded = shader->n_instructions;
		word = next_word(table, word, instruction->decoded);
	}
	shader->n_instructions = unpadded;
	return 0;
}

static bool was_run(const struct tally_table *table) {
	for (size_t i = 0; i < table->n_cells && table->waves == 0; i++)
		if (was_reached(&table->cells[i]))
			return true;
	return table->waves > 0;
}

/* What the model knows of one of the capture's shaders. */
struct code_use {
	/* One more than the index of the model's shader, or 0. */
	uint32_t shader;
	bool wanted;
};

static int want_untraced(struct builder *builder, struct code_use *uses) {
	const struct model *model = builder->model;
	const struct selection *selection = builder->options->selection;

	for (uint32_t i = 0; i < model->n_events; i++) {
		if (selection && !selection_has_event(selection, i))
			continue;
		for (unsigned stage = 0; stage < RGP_STAGE_COUNT; stage++) {
			uint32_t index = model->events[i].shaders[stage];
			const struct rgp_shader *code =
				index != MODEL_NONE ? model->shaders[index].code : NULL;

			if (!code || (selection && !selection->shaders[index]))
				continue;
			uses[code - model->code->shaders].wanted = true;
			if (!tally_table(&builder->tally, code))
				return builder->tally.error;
		}
	}
	return 0;
}

static int add_shader(struct isa_profile *profile, const struct model *model,
		      const struct tally_table *table, struct code_use use) {
	struct isa_shader *shader = &profile->shaders[profile->n_shaders++];

	shader->code = table->code;
	shader->shader = use.shader > 0 ? use.shader - 1 : MODEL_NONE;
	shader->wave_size = use.shader > 0 ? model->shaders[shader->shader].resources.wave_size
					   : table->code->resources.wave_size;
	shader->waves = table->waves;

	int r = list_instructions(shader, table);
	isa_cost_add(&profile->cost, &shader->cost);
	profile->mismatches += shader->mismatches;
	return r;
}

static int by_latency(const void *left, const void *right) {
	const struct isa_shader *a = left, *b = right;

	return CMP(b->cost.latency, a->cost.latency) ?: CMP(a->code, b->code);
}

static int add_shaders(struct builder *builder, struct isa_profile *profile) {
	const struct model *model = builder->model;
	_cleanup_free_ struct code_use *uses = calloc(model->code->n_shaders + 1, sizeof(*uses));
	if (!uses)
		return -ENOMEM;

	for (size_t i = model->n_shaders; i > 0; i--)
		if (model->shaders[i - 1].code)
			uses[model->shaders[i - 1].code - model->code->shaders].shader = i;

	int r = builder->options->untraced_shaders ? want_untraced(builder, uses) : 0;
	if (r < 0)
		return r;

	profile->shaders = calloc(builder->tally.n_tables + 1, sizeof(*profile->shaders));
	if (!profile->shaders)
		return -ENOMEM;
	for (size_t i = 0; i < builder->tally.n_tables; i++) {
		const struct tally_table *table = builder->tally.tables[i];
		struct code_use use = uses[table->code - model->code->shaders];

		if ((use.wanted || was_run(table)) && add_shader(profile, model, table, use) < 0)
			return -ENOMEM;
	}
	ARRAY_SORT(profile->shaders, profile->n_shaders, by_latency);
	return 0;
}

static void set_status(struct isa_profile *profile, enum isa_status status, const char *reason) {
	profile->status = status;
	profile->reason = reason;
}

static bool has_window(const struct builder *builder) {
	const struct selection *selection = builder->options->selection;

	return selection && (selection->asked.from > 0 ||
			     filter_end(&selection->asked) < builder->model->duration_ns);
}

static void explain(const struct builder *builder, struct isa_profile *profile) {
	const struct model *model = builder->model;
	bool decodable = false, stated = model->instructions_requested > 0;

	for (size_t i = 0; i < model->n_engines; i++)
		decodable |= model->engines[i].stream.format != NULL;
	if (model->capture && model->capture->api.instruction_mode != RGP_INSTRUCTIONS_OFF)
		stated = true;

	if (model->n_engines > 0 && !decodable)
		set_status(
			profile, ISA_NOT_SUPPORTED,
			"Instruction timing is not supported for this GPU: only the tokens of GFX9 "
			"to GFX12 can be decoded.");
	else if (builder->n_streams == 0 ||
		 (builder->unit_waves > 0 && !model->has_instructions && !stated))
		set_status(
			profile, ISA_NOT_REQUESTED,
			"Instruction timing was not requested for this capture. Capture again with "
			"--instructions.");
	else if (builder->unit_waves > 0 && (builder->selected_waves == 0 || has_window(builder)))
		set_status(profile, ISA_NO_WAVE,
			   "No wave ran on the traced unit among those selected. Select more, or "
			   "capture for longer.");
	else
		set_status(
			profile, ISA_NO_WAVE,
			"No wave ran on the traced unit, the only one of each engine that reports "
			"instructions. Launch more workgroups, or capture for longer.");
}

static int fill_profile(struct builder *builder, struct isa_profile *profile) {
	int r = stitch_engines(builder);
	if (r < 0)
		return r;
	return builder->model->code ? add_shaders(builder, profile) : 0;
}

int isa_profile_build(const struct model *model, const struct isa_options *options,
		      struct isa_profile **ret, struct error *error) {
	static const struct isa_options defaults;
	_cleanup_(builder_done) struct builder builder = {model, options ?: &defaults};
	_cleanup_(isa_profile_freep) struct isa_profile *profile = calloc(1, sizeof(*profile));
	if (!profile)
		return error_oom(error);

	if (builder.options->selection) {
		builder.any_time = *builder.options->selection;
		builder.any_time.filter.from = builder.any_time.filter.to = 0;
		builder.any_time.asked = builder.any_time.filter;
	}
	builder.tally = (struct tally){model->code, &builder.code_bytes};
	int r = fill_profile(&builder, profile);
	if (r == -E2BIG)
		return error_set(
			error, r,
			"the traced waves reach more than %s of code; narrow them down with "
			"--shader or --label",
			format_size(ISA_MAX_CODE).text);
	if (r < 0)
		return error_errno(error, r, "cannot follow the waves");

	struct model_span window = {0, model->duration_ns};
	if (builder.options->selection)
		window = span_cut(window, builder.options->selection->asked.from,
				  filter_end(&builder.options->selection->asked));
	profile->stalled_ns = spans_overlap(model->stalls, model->n_stalls, window);
	profile->waves = builder.tally.waves;
	profile->stepped_over = builder.tally.stepped_over;
	for (size_t i = 0; i < ISA_CLASS_COUNT; i++) {
		profile->unplaced[i] = builder.tally.unplaced[i];
		isa_cost_add(&profile->cost, &profile->unplaced[i]);
	}
	if (profile->cost.hits == 0)
		explain(&builder, profile);

	*ret = TAKE_PTR(profile);
	return 0;
}

void isa_profile_free(struct isa_profile *profile) {
	if (!profile)
		return;

	for (size_t i = 0; i < profile->n_shaders; i++)
		free(profile->shaders[i].instructions);
	free(profile->shaders);
	free(profile);
}
