/* SPDX-License-Identifier: MIT */
#include <inttypes.h>

#include "common/util/parallel.h"
#include "common/util/text.h"
#include "trace/model/build.h"

/* Memory for all engines together. */
#define LAUNCHES_PER_EVENT 4
#define ALL_AREAS (UINT32_C(1) << 19)
#define ALL_SPANS (UINT32_C(1) << 21)

/* tinygrad's converter gives every GPU the name and the figures of this one. */
#define CONSTANT_NAME "NAVI31"

static bool contradicts(const struct rgp_asic *asic, enum gfx_level level) {
	enum gfx_level stated = streq(asic->name, CONSTANT_NAME) ? GFX11 : asic->level;

	return level != GFX_UNKNOWN && stated != GFX_UNKNOWN &&
	       token_format_get(level) != token_format_get(stated);
}

static void describe_gpu(struct model *model) {
	const struct rgp_asic *asic =
		model->capture && model->capture->asic.present ? &model->capture->asic : NULL;
	struct model_gpu *gpu = &model->gpu;

	gpu->level = model->n_engines > 0 ? model->engines[0].stream.level : GFX_UNKNOWN;
	if (!asic || contradicts(asic, gpu->level))
		return;

	gpu->asic = asic;
	gpu->level = asic->level ?: gpu->level;
	gpu->name = asic->name[0] ? asic->name : NULL;
}

/* Some drivers write a stream also for an engine that is fused off, and others number the engines
 * that are left without a gap. So an engine without units counts only if it ran waves. */
static void count_wave_slots(struct model *model) {
	const struct rgp_asic *asic = model->gpu.asic;

	FOREACH_ARRAY (engine, model->engines, asic ? model->n_engines : 0) {
		uint64_t cus = model_engine_cus(asic, engine->se)
				       ?: engine->summary.waves > 0 ? asic->cus_per_engine
								    : 0;
		double slots = (double)cus * asic->simds_per_cu * asic->waves_per_simd;

		engine->wave_slots = slots <= MAX_WAVE_SLOTS ? (uint32_t)slots : 0;
		model->gpu.wave_slots += engine->wave_slots;
	}
}

static int add_engines(struct model *model, const struct rgp_stream *sources, size_t count) {
	model->engines = calloc(count + 1, sizeof(*model->engines));
	if (!model->engines)
		return -ENOMEM;

	for (const struct rgp_stream *source = sources; model->n_engines < count; source++) {
		struct model_engine *engine = &model->engines[model->n_engines++];

		token_stream_init(&engine->stream, source->data, source->size, source->level);
		engine->se = source->engine;
		engine->unit = engine->stream.unit >= 0 || !model->capture ? engine->stream.unit
									   : (int)source->unit;
	}
	describe_gpu(model);
	return 0;
}

struct reading {
	struct engine_pass *passes;
	struct register_set registers[ENGINE_NEEDS];
};

static int feed_pass(void *userdata, size_t stream, const struct scan_batch *batch) {
	return engine_pass_feed(((struct reading *)userdata)->passes + stream, batch);
}

static const struct register_set *choose_registers(void *userdata, size_t stream) {
	struct reading *reading = userdata;

	return &reading->registers[engine_pass_needs(&reading->passes[stream])];
}

static int start_pass(struct build *build, size_t index) {
	struct model *model = build->model;
	const struct token_stream *stream = &model->engines[index].stream;
	struct engine_pass *pass = &build->passes[index];
	size_t max_events = build->options.max_events;
	struct engine_limits limits = {
		.launches = MIN(max_events,
				DIV_ROUND_UP(max_events * LAUNCHES_PER_EVENT, model->n_engines)),
		.areas = MIN(2 * MODEL_MAX_BINS, ALL_AREAS / model->n_engines / 2 * 2),
		.spans = ALL_SPANS / model->n_engines,
		.path = build->options.tuning.path,
	};

	engine_pass_done(pass);
	if (pass == build->primary) {
		event_builder_free(build->events);
		build->events = event_builder_new(model, stream, max_events);
		if (!build->events)
			return -ENOMEM;
	}
	return stream->format ? engine_pass_init(pass, stream, limits,
						 pass == build->primary ? build->events : NULL)
			      : 0;
}

static int scan_engines(struct build *build, size_t first, size_t count) {
	struct model_engine *engines = build->model->engines + first;
	struct engine_pass *passes = build->passes + first;
	_cleanup_free_ struct token_stream *streams = calloc(count + 1, sizeof(*streams));
	_cleanup_free_ struct stream_summary *summaries = calloc(count + 1, sizeof(*summaries));
	_cleanup_free_ struct reading *reading = calloc(1, sizeof(*reading));
	struct scan_request request = {
		.streams = streams,
		.n_streams = count,
		.kinds = engine_pass_kinds(),
		.consume = feed_pass,
		.userdata = reading,
		.tuning = build->options.tuning,
		.consumer_counts_waves = true,
		.choose_registers = choose_registers,
	};

	if (!streams || !summaries || !reading)
		return -ENOMEM;
	reading->passes = passes;
	for (size_t i = 0; i < count; i++) {
		streams[i] = engines[i].stream;
		if (streams[i].format)
			engine_pass_want_registers(streams[i].format, reading->registers);
		if (start_pass(build, first + i) < 0)
			return -ENOMEM;
	}
	if (scan_streams(&request, summaries) < 0)
		return -ENOMEM;

	for (size_t i = 0; i < count; i++) {
		engines[i].summary = summaries[i];
		if (!passes[i].format)
			continue;
		if (engine_pass_finish(&passes[i], &engines[i].summary) < 0)
			return -ENOMEM;
		engines[i].ends_without_start = passes[i].waves->ends_without_start;
		engines[i].starts_without_end = passes[i].waves->starts_without_end;
		build->model->has_instructions |= summaries[i].has_instructions;
	}
	return 0;
}

static bool is_better_primary(const struct engine_pass *pass, const struct engine_pass *other) {
	return pass->format && (CMP(pass->n_launches, other->n_launches)
					?: CMP(other->lost.count > 0, pass->lost.count > 0)) > 0;
}

/* Events are built from the first engine. If another saw more, that one is read again. */
static int read_engines(struct build *build) {
	struct model *model = build->model;

	build->passes = calloc(model->n_engines + 1, sizeof(*build->passes));
	if (!build->passes)
		return -ENOMEM;
	for (size_t i = model->n_engines; i-- > 0;)
		if (model->engines[i].stream.format)
			build->primary = &build->passes[i];

	int r = scan_engines(build, 0, model->n_engines);
	if (r < 0 || !build->primary)
		return r;

	const struct engine_pass *first = build->primary;
	for (size_t i = 0; i < model->n_engines; i++)
		if (is_better_primary(&build->passes[i], build->primary))
			build->primary = &build->passes[i];
	return build->primary == first ? 0 : scan_engines(build, build->primary - build->passes, 1);
}

static int judge(struct build *build, const struct rgp_stream *sources) {
	struct model *model = build->model;
	_cleanup_free_ struct stream_summary *summaries =
		calloc(model->n_engines + 1, sizeof(*summaries));

	if (!summaries)
		return -ENOMEM;
	for (size_t i = 0; i < model->n_engines; i++)
		summaries[i] = model->engines[i].summary;
	return verdict_add_streams(&model->verdict, sources, summaries, model->n_engines);
}

static int note_limit(struct build *build) {
	struct model *model = build->model;

	if (!build->primary || !event_builder_overflowed(build->events))
		return 0;

	const struct model_engine *engine = &model->engines[build->primary - build->passes];
	model->unlisted_events = build->primary->n_launches;
	for (size_t i = 0; i < engine->n_launches; i++)
		model->unlisted_events -= engine->event_of_launch[i] != MODEL_NONE;
	return verdict_add_note(&model->verdict,
				"Events, labels, barriers and command buffers are listed up to a "
				"limit, which was reached: "
				"%zu events are listed, and %" PRIu64
				" later draws and dispatches are not.",
				model->n_events, model->unlisted_events);
}

static void keep_clocks(struct build *build) {
	for (size_t i = 0; i < build->model->n_engines; i++) {
		struct model_engine *engine = &build->model->engines[i];

		engine->clock = TAKE_PTR(build->passes[i].clock.points);
		engine->n_clock_points = build->passes[i].clock.n_points;
		engine->end_ns = model_engine_time(engine, engine->summary.cycles);
	}
}

static void build_done(struct build *build) {
	for (size_t i = 0; build->passes && i < build->model->n_engines; i++)
		engine_pass_done(&build->passes[i]);
	free(build->passes);
	event_builder_free(build->events);
}

/* Timing the events takes nothing from the model's storage, so the two can run side by side. */
static int time_events_or_counters(void *build, size_t which) {
	return which == 0 ? build_times(build) : build_counters(build);
}

int build_model(struct model *model, const struct rgp_stream *sources, size_t count,
		const struct model_options *options) {
	_cleanup_(build_done) struct build build = {.model = model};

	if (options)
		build.options = *options;
	/* The owner of a wave has to fit in 32 bits. */
	build.options.max_events =
		MIN(build.options.max_events ?: MODEL_DEFAULT_MAX_EVENTS, UINT32_MAX / 256);

	if (add_engines(model, sources, count) < 0 || read_engines(&build) < 0 ||
	    judge(&build, sources) < 0 || build_align_engines(&build) < 0 || note_limit(&build) < 0)
		return -ENOMEM;
	count_wave_slots(model);
	build_place_clocks(&build);
	if (build_activity(&build) < 0 ||
	    parallel_for(2, parallel_threads_for(model->n_events), time_events_or_counters,
			 &build) < 0 ||
	    build_context(&build) < 0)
		return -ENOMEM;
	keep_clocks(&build);
	return 0;
}
