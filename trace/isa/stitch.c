/* SPDX-License-Identifier: MIT */
#include "trace/isa/stitch.h"

#include "common/util/array.h"

static const struct timing_family *family_of(const struct token_format *format) {
	return format->level == GFX9 ? &timing_gcn : &timing_rdna;
}

uint32_t stitcher_kinds(const struct token_format *format) {
	return family_of(format)->kinds | LAUNCH_KINDS | TOKEN_BIT(TOKEN_WAVE_START) |
	       TOKEN_BIT(TOKEN_WAVE_END);
}

/* Of a draw, only the stages that were asked for count. */
static bool is_selected(const struct selection *selection, uint32_t event, uint32_t shader) {
	if (!selection)
		return true;
	return selection_has_event(selection, event) &&
	       (!selection->filter.shader || (shader != MODEL_NONE && selection->shaders[shader]));
}

static void begin_wave(struct stitcher *stitcher, unsigned slot, const struct entries *entries,
		       uint64_t time) {
	stitcher->family->flush(stitcher->timing, slot);
	walk_begin(&stitcher->walks[slot], entries, time);
	stitcher->family->begin(stitcher->timing, slot);
}

/* A wave that ran before the trace began has no start, so nor has its first instruction a gap. */
static void forget_waves(struct stitcher *stitcher) {
	struct entries entries = {.count = 1, .first_presumed = true};

	entries.items[0].selected = is_selected(stitcher->selection, MODEL_NONE, MODEL_NONE);
	for (unsigned slot = 0; slot < TIMING_SLOTS; slot++)
		begin_wave(stitcher, slot, &entries, WALK_NO_TIME);
	stitcher->occupied = stitcher->saved_from = 0;
	stitcher->saved = (struct saved_waves){};
}

/* The engine's first cycle that is not before a model time. */
static uint64_t cycle_at(const struct model_engine *engine, uint64_t ns) {
	uint64_t low = 0, high = UINT64_C(1) << 62;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (model_engine_time(engine, middle) < ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct walk_window find_window(const struct stitcher *stitcher) {
	uint64_t from = cycle_at(stitcher->engine, stitcher->from_ns);

	if (stitcher->to_ns >= stitcher->model->duration_ns)
		return (struct walk_window){from, UINT64_MAX - from};
	return (struct walk_window){
		from, cycles_between(from, cycle_at(stitcher->engine, stitcher->to_ns))};
}

static void add_field(struct place_pattern *pattern, struct token_field field, unsigned value) {
	pattern->mask |= ((1U << field.width) - 1) << field.shift;
	pattern->value |= value << field.shift;
}

static struct place_pattern find_pattern(const struct model_engine *engine, enum token_kind kind) {
	const struct token_stream *stream = &engine->stream;
	const struct token_place_fields *fields = kind == TOKEN_WAVE_START
							  ? &stream->format->start_place
							  : &stream->format->end_place;
	struct place_pattern pattern = {0};

	if (kind != TOKEN_WAVE_START && kind != TOKEN_WAVE_END)
		return pattern;
	add_field(&pattern, fields->sa, MAX(stream->sa, 0));
	add_field(&pattern, fields->unit, engine->unit);
	if (__builtin_popcount(stream->simd_mask) == 1)
		add_field(&pattern, fields->simd, __builtin_ctz(stream->simd_mask));
	return pattern;
}

int stitcher_start(struct stitcher *stitcher) {
	const struct token_stream *stream = &stitcher->engine->stream;
	struct walk_window window = find_window(stitcher);

	stitcher->family = family_of(stream->format);
	stitcher->timing = stitcher->family->create(stream, stitcher->walks);
	stitcher->launches = launch_tracker_new(stream->format);
	size_t n_simds = TIMING_SLOTS / stitcher->family->simd_slots;
	stitcher->busy = malloc(n_simds * sizeof(*stitcher->busy));
	if (!stitcher->timing || !stitcher->launches || !stitcher->busy)
		return -ENOMEM;
	FOREACH_ARRAY (busy, stitcher->busy, n_simds)
		busy_init(busy);

	for (unsigned slot = 0; slot < TIMING_SLOTS; slot++) {
		stitcher->walks[slot].tally = &stitcher->tally;
		stitcher->walks[slot].busy = &stitcher->busy[slot / stitcher->family->simd_slots];
		stitcher->walks[slot].rules = (struct walk_rules){
			.gcn = stitcher->family == &timing_gcn,
			.hides_barrier_wait = stream->hides_barrier_wait,
		};
		stitcher->walks[slot].window = window;
	}
	for (size_t i = 0; i < ELEMENTSOF(stitcher->ours); i++)
		stitcher->ours[i] = find_pattern(stitcher->engine, stream->format->shapes[i].kind);
	forget_waves(stitcher);
	return 0;
}

static bool is_traced(const struct model_engine *engine, struct wave_place place) {
	const struct token_stream *stream = &engine->stream;

	return place.unit == engine->unit && place.sa == MAX(stream->sa, 0) &&
	       (stream->simd_mask == 0 || (stream->simd_mask >> place.simd & 1));
}

/* The model has weighed markers and loader events; the registers alone serve past its limits. */
static const struct rgp_shader *find_code(const struct model *model, uint32_t shader,
					  const struct launch_program *program) {
	if (shader != MODEL_NONE && model->shaders[shader].code)
		return model->shaders[shader].code;
	if (model->code && program && program->has_high)
		return rgp_code_find(model->code, launch_address(program));
	return NULL;
}

/* A wave need not begin at its symbol: hardware that preloads arguments skips a prologue. */
static uint64_t entry_offset(const struct rgp_shader *code, const struct launch_program *program) {
	if (!code || !code->loaded || !program)
		return 0;

	uint64_t offset = (launch_address(program) - code->address) & LOW_ADDRESS_MASK;
	return offset < code->size ? offset : 0;
}

static struct entry find_entry(const struct stitcher *stitcher, struct wave_origin origin) {
	uint32_t event = origin.launch ? model_engine_event(stitcher->engine, origin.launch->number)
				       : MODEL_NONE;
	uint32_t shader = event != MODEL_NONE && origin.stage != STAGE_UNKNOWN
				  ? stitcher->model->events[event].shaders[origin.stage]
				  : MODEL_NONE;
	const struct rgp_shader *code = find_code(stitcher->model, shader, origin.program);

	return (struct entry){code, entry_offset(code, origin.program),
			      is_selected(stitcher->selection, event, shader)};
}

static void add_entry(const struct stitcher *stitcher, struct entries *entries, uint32_t event,
		      unsigned stage) {
	uint32_t shader = stitcher->model->events[event].shaders[stage];
	const struct rgp_shader *code =
		shader != MODEL_NONE ? stitcher->model->shaders[shader].code : NULL;

	if (!code || entries->count == MAX_ENTRIES)
		return;
	for (size_t i = 0; i < entries->count; i++)
		if (entries->items[i].code == code)
			return;
	entries->items[entries->count++] =
		(struct entry){code, 0, is_selected(stitcher->selection, event, shader)};
}

/* Draws overlap in the pipeline, so a wave can be an earlier one's; and GFX9 and GFX12 log no stage
 * that we can read. So these waves' own tokens must tell which of the recent shaders they run. */
static struct entries find_entries(const struct stitcher *stitcher, uint64_t bits) {
	const struct token_format *format = stitcher->engine->stream.format;
	struct wave_origin origin = launch_tracker_origin(stitcher->launches, bits);
	struct entries entries = {{find_entry(stitcher, origin)}, 1, origin.stage != STAGE_UNKNOWN};
	bool logged = format->start_stage.width > 0;

	if (!token_queue_is_graphics(token_start_queue(format, bits)) ||
	    (entries.first_presumed &&
	     (!entries.items[0].code || (logged && origin.stage == RGP_STAGE_CS))))
		return entries;

	for (size_t age = 1; age <= MIN(stitcher->n_recent, RECENT_EVENTS); age++)
		for (unsigned stage = 0; stage < RGP_STAGE_COUNT; stage++)
			if (!logged || stage == origin.stage)
				add_entry(stitcher, &entries,
					  stitcher->recent[(stitcher->n_recent - age) %
							   RECENT_EVENTS],
					  stage);
	return entries;
}

/* A wave that comes back in another slot is followed from the address that it returns to. */
static void on_restore(struct stitcher *stitcher, unsigned slot) {
	uint64_t owner = saved_waves_take(&stitcher->saved);
	struct entries entries = {.count = 1, .first_presumed = true};

	if (stitcher->saved_from >> slot & 1)
		return;
	entries.items[0].selected =
		owner > 0 ? owner == 2 : is_selected(stitcher->selection, MODEL_NONE, MODEL_NONE);
	begin_wave(stitcher, slot, &entries, WALK_NO_TIME);
	stitcher->walks[slot].counted = entries.items[0].selected && owner > 0;
}

static void on_start(struct stitcher *stitcher, struct wave_place place,
		     const struct token *token) {
	unsigned slot = stitcher->family->slot(place);
	uint64_t bit = UINT64_C(1) << slot;
	enum wave_start_kind kind = token_start_kind(stitcher->engine->stream.format, token->bits,
						     stitcher->occupied & bit);

	if (kind == WAVE_START_SAVE) {
		saved_waves_add(&stitcher->saved, 1 + stitcher->walks[slot].selected);
		stitcher->saved_from |= bit;
	} else if (kind != WAVE_START_OTHER) {
		if (kind == WAVE_START_RESTORE)
			on_restore(stitcher, slot);
		stitcher->occupied |= bit;
		stitcher->saved_from &= ~bit;
	}
	if (kind != WAVE_START_NEW) {
		stitcher->family->preempt(stitcher->timing, slot, kind, token->time);
		return;
	}

	struct entries entries = find_entries(stitcher, token->bits);
	stitcher->unit_waves++;
	stitcher->selected_waves += entries.items[0].selected;
	begin_wave(stitcher, slot, &entries, token->time);
	life_begin(&stitcher->walks[slot].life, &stitcher->lives,
		   (struct isa_wave){.serial = stitcher->unit_waves,
				     .simd = place.simd,
				     .slot = place.slot,
				     .start = token->time});
}

static void on_launch_token(struct stitcher *stitcher, const struct token *token) {
	const struct launch *launch = launch_tracker_feed(stitcher->launches, token);
	if (!launch || !token_queue_is_graphics(launch->queue))
		return;

	uint32_t event = model_engine_event(stitcher->engine, launch->number);
	if (event != MODEL_NONE)
		stitcher->recent[stitcher->n_recent++ % RECENT_EVENTS] = event;
}

static void on_wave(struct stitcher *stitcher, const struct token *token) {
	struct wave_place place = token_place(stitcher->engine->stream.format, token);

	if (!is_traced(stitcher->engine, place))
		return;

	unsigned slot = stitcher->family->slot(place);
	if (token->kind == TOKEN_WAVE_START) {
		on_start(stitcher, place, token);
		return;
	}
	stitcher->occupied &= ~(UINT64_C(1) << slot);
	stitcher->family->end(stitcher->timing, slot, token->time);
	/* On GFX9, what other waves have issued meanwhile is told a little later. */
	walk_catch_up(&stitcher->walks[TAKE(stitcher->last_ended, slot)]);
}

void stitcher_finish(struct stitcher *stitcher) {
	for (unsigned slot = 0; slot < TIMING_SLOTS; slot++) {
		stitcher->family->flush(stitcher->timing, slot);
		walk_end(&stitcher->walks[slot]);
	}
}

/* The gap until a wave's next token holds instructions that were lost, so it is no idle time. */
static void on_loss(struct stitcher *stitcher) {
	for (unsigned slot = 0; slot < TIMING_SLOTS; slot++) {
		stitcher->family->flush(stitcher->timing, slot);
		walk_flush(&stitcher->walks[slot]);
		stitcher->family->lose(stitcher->timing, slot);
		walk_forget_time(&stitcher->walks[slot]);
	}
}

static void on_other(struct stitcher *stitcher, const struct token *token) {
	if (token->kind == TOKEN_WAVE_START || token->kind == TOKEN_WAVE_END)
		on_wave(stitcher, token);
	else if (token_is_loss(stitcher->engine->stream.format, token))
		on_loss(stitcher);
	else
		on_launch_token(stitcher, token);

	/* Another trace was joined on. */
	if (token->kind == TOKEN_HEADER)
		forget_waves(stitcher);
}

/* Most waves run on other units, and their tokens come in no order that could be predicted. So they
 * are dropped without a branch. */
static size_t keep_ours(struct stitcher *stitcher, const struct scan_batch *batch) {
	struct scan_record *next = stitcher->kept;

	for (const struct scan_record *record = batch->records, *end = record + batch->count;
	     record < end; record++) {
		struct place_pattern pattern = stitcher->ours[record->bits & 0xff];
		bool ours = (record->bits & pattern.mask) == pattern.value;

		*next = *record;
		next += ours;
	}
	return next - stitcher->kept;
}

int stitcher_feed(struct stitcher *stitcher, const struct scan_batch *all) {
	struct scan_batch kept = *all, *batch = &kept;

	/* A CU of GFX9 has instructions enough to hide the waves of all others. */
	if (stitcher->family == &timing_rdna) {
		if (!ARRAY_GROW(stitcher->kept, stitcher->kept_capacity, all->count))
			return -ENOMEM;
		kept.count = keep_ours(stitcher, all);
		kept.records = stitcher->kept;
	}
	for (size_t i = 0; (i = stitcher->family->feed(stitcher->timing, batch, i)) < batch->count;
	     i++) {
		struct token token = scan_token(stitcher->engine->stream.format, batch, i);

		on_other(stitcher, &token);
	}
	return stitcher->tally.error ?: stitcher->lives.error;
}

void stitcher_done(struct stitcher *stitcher) {
	for (unsigned slot = 0; slot < TIMING_SLOTS; slot++)
		walk_done(&stitcher->walks[slot]);
	if (stitcher->launches)
		launch_tracker_free(stitcher->launches);
	free(stitcher->timing);
	free(stitcher->busy);
	free(stitcher->kept);
	life_log_done(&stitcher->lives);
}
