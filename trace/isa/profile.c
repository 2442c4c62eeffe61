/* SPDX-License-Identifier: MIT */
#include "trace/isa/listing.h"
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

const char *isa_step_state(const struct isa_step *step) {
	return step->class == ISA_IMMEDIATE || step->class == ISA_BARRIER || step->class == ISA_END
		       ? "waiting"
		       : "stalled";
}

struct builder {
	const struct model *model;
	const struct isa_options *options;
	struct tally_store store;
	atomic_size_t n_steps;
	/* An instruction goes by its own time, and not by its event's. */
	struct selection any_time;

	/* For the engines that may have traced instructions. */
	struct stitcher *stitchers;
	struct token_stream *streams;
	size_t n_streams;

	uint64_t unit_waves, selected_waves;
};

static void builder_done(struct builder *builder) {
	for (size_t i = 0; i < builder->n_streams; i++)
		stitcher_done(&builder->stitchers[i]);
	free(builder->stitchers);
	free(builder->streams);
	tally_store_done(&builder->store);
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
	stitcher->tally.store = &builder->store;
	stitcher->lives = (struct life_log){builder->options, engine - builder->model->engines,
					    &builder->n_steps};
	return stitcher_start(stitcher);
}

/* Gives whether it has cut them. */
static bool limit_streams(struct builder *builder) {
	uint64_t bytes = 0, most = builder->options->max_bytes;

	FOREACH_ARRAY (stream, builder->streams, builder->n_streams)
		bytes += stream->size;
	if (most == 0 || bytes <= most)
		return false;
	FOREACH_ARRAY (stream, builder->streams, builder->n_streams)
		stream->size = (size_t)((double)stream->size * (double)most / (double)bytes);
	return true;
}

static int add_sums(struct builder *builder, struct stitcher *stitcher,
		    struct isa_profile *profile) {
	const struct tally *tally = &stitcher->tally;

	stitcher_finish(stitcher);
	builder->unit_waves += stitcher->unit_waves;
	builder->selected_waves += stitcher->selected_waves;
	profile->waves += tally->waves;
	profile->stepped_over += tally->stepped_over;
	for (size_t i = 0; i < ISA_CLASS_COUNT; i++) {
		isa_cost_add(&profile->unplaced[i], &tally->unplaced[i]);
		isa_cost_add(&profile->cost, &tally->unplaced[i]);
	}
	return tally->error ?: life_log_hand_over(&stitcher->lives, profile);
}

static int stitch_engines(struct builder *builder, struct isa_profile *profile) {
	const struct model *model = builder->model;
	_cleanup_free_ struct register_set *registers = calloc(1, sizeof(*registers));
	struct scan_request request = {
		.consume = consume,
		.userdata = builder,
		.tuning = builder->options->tuning,
		.consumer_counts_waves = true,
		.registers = registers,
	};
	_cleanup_free_ struct stream_summary *summaries =
		calloc(model->n_engines + 1, sizeof(*summaries));
	int r;

	builder->stitchers = calloc(model->n_engines + 1, sizeof(*builder->stitchers));
	builder->streams = calloc(model->n_engines + 1, sizeof(*builder->streams));
	if (!registers || !summaries || !builder->stitchers || !builder->streams)
		return -ENOMEM;

	for (size_t i = 0; i < model->n_engines; i++) {
		if (!isa_engine_traced(model, &model->engines[i]))
			continue;
		r = add_engine(builder, &model->engines[i]);
		if (r < 0)
			return r;
		request.kinds |= stitcher_kinds(model->engines[i].stream.format);
		launch_want_registers(model->engines[i].stream.format, registers);
	}

	profile->partial = limit_streams(builder);
	request.streams = builder->streams;
	request.n_streams = builder->n_streams;
	r = scan_streams(&request, summaries);
	for (size_t i = 0; r >= 0 && i < builder->n_streams; i++)
		r = add_sums(builder, &builder->stitchers[i], profile);
	return r;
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
	int r = tally_store_init(&builder->store, builder->model->code);
	if (r < 0)
		return r;
	r = stitch_engines(builder, profile);
	if (r < 0 || !builder->model->code)
		return r;
	return listing_build(builder->model, builder->options, &builder->store, profile);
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
	int r = fill_profile(&builder, profile);
	if (r == -E2BIG)
		return error_set(
			error, r,
			"the traced waves reach more than %s of code; narrow them down with "
			"--shader or --label",
			format_size(ISA_MAX_CODE).text);
	if (r == -EFBIG)
		return error_set(error, -E2BIG,
				 "the waves have more than %d million instructions; narrow them "
				 "down with --shader, --from or --to",
				 ISA_MAX_STEPS / 1000000);
	if (r < 0)
		return error_errno(error, r, "cannot follow the waves");

	struct model_span window = {0, model->duration_ns};
	if (builder.options->selection)
		window = span_cut(window, builder.options->selection->asked.from,
				  filter_end(&builder.options->selection->asked));
	profile->stalled_ns = spans_overlap(model->stalls, model->n_stalls, window);
	if (profile->cost.hits == 0)
		explain(&builder, profile);

	*ret = TAKE_PTR(profile);
	return 0;
}

void isa_profile_free(struct isa_profile *profile) {
	if (!profile)
		return;

	FOREACH_ARRAY (shader, profile->shaders, profile->n_shaders) {
		free(shader->instructions);
		free(shader->causes);
	}
	FOREACH_ARRAY (wave, profile->lives, profile->n_lives)
		free(wave->steps);
	free(profile->lives);
	free(profile->shaders);
	free(profile);
}
