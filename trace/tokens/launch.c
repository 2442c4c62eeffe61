/* SPDX-License-Identifier: MIT */
#include "trace/tokens/launch_state.h"

#define REG_DRAW_INITIATOR 0xa1fc

#define INIT_TYPE_DRAW 1
#define INIT_TYPE_DISPATCH 2

/* COMPUTE_DISPATCH_INITIATOR */
#define DISPATCH_ENABLE (1U << 0)
#define DISPATCH_START_AT_ZERO (1U << 2)
#define DISPATCH_IN_THREADS (1U << 5)
#define DISPATCH_WAVE32 (1U << 15)

/* VGT_SHADER_STAGES_EN */
#define STAGES_HS (1U << 2)
#define STAGES_GS (1U << 5)
#define STAGES_NGG (1U << 13)
#define STAGES_FAST_LAUNCH (3U << 19)
#define STAGES_FAST_LAUNCH_GFX12 (1U << 19)
#define STAGES_HS_WAVE32 21
#define STAGES_GS_WAVE32 22
#define STAGES_VS_WAVE32 23

/* SPI_PS_IN_CONTROL */
#define PS_WAVE32 15

#define PROGRAM(stage) (SLOT_PROGRAMS + 4 * RGP_STAGE_##stage)

/* From GFX9 on, LS is merged into HS and ES into GS, and the merged program has the earlier stage's
 * address. The addresses are those of GFX9, of GFX10 and GFX11, and of GFX12. */
static const struct {
	uint8_t slot, count;
	uint16_t addresses[3];
} registers[] = {
	{PROGRAM(PS), 4, {0x2c08, 0x2c08, 0x2c08}},
	{PROGRAM(VS), 4, {0x2c48, 0x2c48, 0}},
	{PROGRAM(GS), 1, {0x2c84, 0x2cc8, 0x2c89}},
	{PROGRAM(GS) + 1, 1, {0x2c85, 0x2cc9, 0x2c86}},
	{PROGRAM(GS) + 2, 2, {0x2c8a, 0x2c8a, 0x2c8a}},
	{PROGRAM(HS), 1, {0x2d04, 0x2d48, 0x2d09}},
	{PROGRAM(HS) + 1, 1, {0x2d05, 0x2d49, 0x2d06}},
	{PROGRAM(HS) + 2, 2, {0x2d0a, 0x2d0a, 0x2d0a}},
	{PROGRAM(CS), 2, {0x2e0c, 0x2e0c, 0x2e0c}},
	{PROGRAM(CS) + 2, 2, {0x2e12, 0x2e12, 0x2e12}},
	{SLOT_DIM, 9, {0x2e01, 0x2e01, 0x2e01}},
	{SLOT_VMID, 1, {0x2e14, 0x2e14, 0x2e14}},
	{SLOT_STAGES, 1, {0xa2d5, 0xa2d5, 0xa2a6}},
	{SLOT_PS_CONTROL, 1, {0, 0xa1b6, 0xa190}},
	{SLOT_DRAW, 1, {REG_DRAW_INITIATOR, REG_DRAW_INITIATOR, REG_DRAW_INITIATOR}},
	{SLOT_DISPATCH, 1, {REG_COMPUTE_BASE, 0, 0}},
};

static unsigned address_of(const struct token_format *format, size_t row) {
	return registers[row].addresses[(format->level > GFX9) + (format->level >= GFX12)];
}

struct launch_tracker *launch_tracker_new(const struct token_format *format) {
	struct launch_tracker *tracker = calloc(1, sizeof(*tracker));

	if (!tracker)
		return NULL;
	tracker->format = format;
	for (size_t row = 0; row < ELEMENTSOF(registers); row++)
		for (unsigned i = 0; address_of(format, row) != 0 && i < registers[row].count; i++)
			tracker->slots[address_of(format, row) + i] = registers[row].slot + i;
	return tracker;
}

void launch_want_registers(const struct token_format *format, struct register_set *set) {
	for (size_t row = 0; row < ELEMENTSOF(registers); row++)
		for (unsigned i = 0; address_of(format, row) != 0 && i < registers[row].count;
		     i++) {
			unsigned address = address_of(format, row) + i;

			set->wanted[address] = true;
			/* The compute pipe's own copy. */
			if (address - REG_COMPUTE_BASE < 0x100)
				set->wanted[address - REG_COMPUTE_BASE] = true;
		}
	set->wanted[0] = set->wanted[REG_USERDATA_2] = set->wanted[REG_USERDATA_3] = true;
}

void launch_tracker_free(struct launch_tracker *tracker) {
	free(tracker);
}

static bool all_three_known(const struct launch_queue *queue, unsigned slot) {
	return queue->known[slot] && queue->known[slot + 1] && queue->known[slot + 2];
}

static _always_inline_ void add_program(struct launch *launch, const struct launch_queue *queue,
					enum rgp_stage stage, uint32_t wave_size,
					const char *api_stage) {
	unsigned slot = SLOT_PROGRAMS + 4 * stage;
	const uint32_t *values = queue->values + slot;

	launch->programs[stage] = (struct launch_program){
		.low = values[0],
		.high = values[1],
		.rsrc1 = values[2],
		.rsrc2 = values[3],
		.has_low = queue->known[slot],
		.has_high = queue->known[slot + 1],
		.has_rsrc1 = queue->known[slot + 2],
		.has_rsrc2 = queue->known[slot + 3],
		.wave_size = wave_size,
		.api_stage = api_stage,
	};
	launch->doubtful |= queue->known[slot] == VALUE_DOUBTFUL;
	launch->stages |= (unsigned)launch->programs[stage].has_low << stage;
}

static uint32_t wave_size(enum gfx_level level, const struct launch_queue *queue, unsigned slot,
			  unsigned bit) {
	if (level == GFX9)
		return 64;
	if (!queue->known[slot])
		return 0;
	return queue->values[slot] >> bit & 1 ? 32 : 64;
}

/* The hardware's GS and VS run whichever of the API's stages comes last before rasterisation. A
 * mesh shader counts as a geometry shader that is launched fast. */
static const char *last_geometry_stage(enum gfx_level level, uint32_t stages) {
	bool fast = stages & (level >= GFX12 ? STAGES_FAST_LAUNCH_GFX12 : STAGES_FAST_LAUNCH);

	if (stages & STAGES_GS)
		return fast ? "ms" : "gs";
	return stages & STAGES_HS ? "ds" : "vs";
}

static void describe_draw(struct launch *launch, enum gfx_level level,
			  const struct launch_queue *queue) {
	bool known = queue->known[SLOT_STAGES];
	uint32_t stages = queue->values[SLOT_STAGES];
	bool ngg = level >= GFX11 || (level > GFX9 && (stages & STAGES_NGG));
	const char *last = known ? last_geometry_stage(level, stages) : NULL;

	launch->programs[RGP_STAGE_HS] = launch->programs[RGP_STAGE_GS] =
		launch->programs[RGP_STAGE_VS] = (struct launch_program){0};
	if (!known || (stages & STAGES_HS))
		add_program(launch, queue, RGP_STAGE_HS,
			    wave_size(level, queue, SLOT_STAGES, STAGES_HS_WAVE32), "hs");
	if (!known || ngg || (stages & STAGES_GS))
		add_program(launch, queue, RGP_STAGE_GS,
			    wave_size(level, queue, SLOT_STAGES, STAGES_GS_WAVE32), last);
	if (!known || !ngg)
		add_program(launch, queue, RGP_STAGE_VS,
			    wave_size(level, queue, SLOT_STAGES, STAGES_VS_WAVE32), last);
	add_program(launch, queue, RGP_STAGE_PS,
		    wave_size(level, queue, SLOT_PS_CONTROL, PS_WAVE32), "ps");
}

static void describe_dispatch(struct launch *launch, enum gfx_level level,
			      struct launch_queue *queue, uint32_t initiator) {
	add_program(launch, queue, RGP_STAGE_CS,
		    level > GFX9 && (initiator & DISPATCH_WAVE32) ? 32 : 64, "cs");
	launch->has_local_size = all_three_known(queue, SLOT_THREADS);
	launch->has_num_groups = all_three_known(queue, SLOT_DIM);

	for (unsigned i = 0; i < 3; i++) {
		/* The high half is the size of a last, partial group. */
		uint32_t threads = queue->values[SLOT_THREADS + i] & 0x1fff;
		uint64_t extent = queue->values[SLOT_DIM + i];

		if (!(initiator & DISPATCH_START_AT_ZERO))
			extent -= MIN(extent, queue->values[SLOT_START + i]);
		if ((initiator & DISPATCH_IN_THREADS) && threads == 0)
			launch->has_num_groups = false;
		else if (initiator & DISPATCH_IN_THREADS)
			extent = DIV_ROUND_UP(extent, threads);
		launch->local_size[i] = threads;
		launch->num_groups[i] = extent;
	}
	/* Each dispatch brings its own. */
	memset(queue->known + SLOT_DIM, VALUE_UNKNOWN, 3);
}

static const struct launch *begin_launch(struct launch_tracker *tracker, const struct token *token,
					 enum launch_kind kind, enum launch_form form,
					 unsigned number, uint32_t initiator) {
	struct launch_queue *queue = &tracker->queues[number];
	bool graphics = token_queue_is_graphics(number);
	unsigned entry = graphics ? 0 : number;
	struct launch *launch = kind == LAUNCH_DRAW ? &tracker->draw : &tracker->dispatches[entry];

	/* Without that bit, it saves or restores the queue. */
	if (kind == LAUNCH_DISPATCH ? !(initiator & DISPATCH_ENABLE) : !graphics)
		return NULL;
	if (queue->forms[kind] != FORM_NONE && queue->forms[kind] != form)
		return NULL;
	queue->forms[kind] = form;

	/* What a kind of launch never sets is still zero. */
	launch->kind = kind;
	launch->number = tracker->n_launches++;
	launch->position = token->position;
	launch->time = token->time;
	launch->queue = number;
	launch->doubtful = TAKE(queue->lost_since_launch, false);
	launch->vmid = queue->known[SLOT_VMID] ? (int)(queue->values[SLOT_VMID] & 0xf) : -1;
	launch->stages = 0;
	/* Compute queues leave this field 0. */
	if (form == FORM_INIT && graphics)
		launch->vmid = (int)token_bits(token->bits, 13, 10);

	if (kind == LAUNCH_DRAW) {
		describe_draw(launch, tracker->format->level, queue);
		tracker->has_draw = true;
	} else {
		describe_dispatch(launch, tracker->format->level, queue, initiator);
		tracker->has_dispatch |= 1U << entry;
	}
	return launch;
}

const struct launch *launch_tracker_begin(struct launch_tracker *tracker, const struct token *token,
					  const struct token_register *write) {
	unsigned slot = tracker->slots[write->address];

	return begin_launch(tracker, token, slot == SLOT_DRAW ? LAUNCH_DRAW : LAUNCH_DISPATCH,
			    write->compute ? FORM_COMPUTE_WRITE : FORM_WRITE, write->queue,
			    write->value);
}

const struct launch *launch_tracker_feed(struct launch_tracker *tracker,
					 const struct token *token) {
	struct token_register write;

	if (token->kind == TOKEN_REG || token->kind == TOKEN_REG_CS)
		return token_register(tracker->format, token, &write) &&
				       launch_tracker_store(tracker, &write)
			       ? launch_tracker_begin(tracker, token, &write)
			       : NULL;

	if (token->kind == TOKEN_REG_INIT) {
		uint64_t type = token_bits(token->bits, 19, 18);

		if (type == INIT_TYPE_DRAW || type == INIT_TYPE_DISPATCH)
			return begin_launch(tracker, token,
					    type == INIT_TYPE_DRAW ? LAUNCH_DRAW : LAUNCH_DISPATCH,
					    FORM_INIT, token_bits(token->bits, 17, 14),
					    token_bits(token->bits, 51, 20));
	} else if (token->kind == TOKEN_HEADER) {
		/* Another trace begins, and what happened since the last one is unknown. */
		memset(tracker->queues, 0, sizeof(tracker->queues));
		tracker->has_dispatch = 0;
		tracker->has_draw = false;
	}
	return NULL;
}

void launch_tracker_lose_packets(struct launch_tracker *tracker) {
	FOREACH_ARRAY (queue, tracker->queues, TOKEN_QUEUES) {
		queue->lost_since_launch = true;
		for (unsigned slot = SLOT_PROGRAMS; slot < SLOT_DIM; slot += 4)
			queue->known[slot] = queue->known[slot] ? VALUE_DOUBTFUL : VALUE_UNKNOWN;
	}
}

static unsigned start_stage(const struct token_format *format, uint64_t bits) {
	static const uint8_t stages[] = {RGP_STAGE_PS, RGP_STAGE_VS, RGP_STAGE_GS, RGP_STAGE_GS,
					 RGP_STAGE_HS, RGP_STAGE_HS, RGP_STAGE_CS};
	uint64_t stage = token_field_get(bits, format->start_stage);

	return format->start_stage.width > 0 && stage < ELEMENTSOF(stages) ? stages[stage]
									   : STAGE_UNKNOWN;
}

struct wave_origin launch_tracker_origin(const struct launch_tracker *tracker, uint64_t bits) {
	unsigned queue = token_start_queue(tracker->format, bits);
	bool graphics = token_queue_is_graphics(queue);
	unsigned entry = graphics ? 0 : queue;
	const struct launch *draw = graphics && tracker->has_draw ? &tracker->draw : NULL;
	const struct launch *dispatch =
		tracker->has_dispatch >> entry & 1 ? &tracker->dispatches[entry] : NULL;
	struct wave_origin origin = {
		.stage = graphics ? start_stage(tracker->format, bits) : RGP_STAGE_CS,
	};

	if (origin.stage == STAGE_UNKNOWN && dispatch && (!draw || dispatch->number > draw->number))
		origin.stage = RGP_STAGE_CS;
	origin.launch = origin.stage == RGP_STAGE_CS ? dispatch : draw;
	if (origin.launch && (origin.launch->stages >> origin.stage & 1))
		origin.program = &origin.launch->programs[origin.stage];
	return origin;
}

struct rgp_resources launch_resources(enum gfx_level level, enum rgp_stage stage,
				      const struct launch_program *program) {
	struct rgp_resources resources = {RGP_UNKNOWN, RGP_UNKNOWN, RGP_UNKNOWN, RGP_UNKNOWN,
					  program->wave_size ?: RGP_UNKNOWN};

	if (program->has_rsrc1 && program->wave_size != 0)
		resources.vgprs =
			(token_bits(program->rsrc1, 5, 0) + 1) * (256 / program->wave_size);
	/* Later generations give every wave all of them. */
	if (program->has_rsrc1 && level < GFX10)
		resources.sgprs = (token_bits(program->rsrc1, 9, 6) + 1) * 8;
	if (program->has_rsrc2 && stage == RGP_STAGE_CS)
		resources.lds_bytes = token_bits(program->rsrc2, 23, 15) * 512;
	if (program->has_rsrc2 && !(program->rsrc2 & 1))
		resources.scratch_bytes = 0;
	return resources;
}
