/* SPDX-License-Identifier: MIT */
/* The tokens of GFX9. Those of GFX8 are not documented, so it gets junk of the same lengths. */
#include "sim/gpu/token.h"

#define MISC 0
#define TIMESTAMP 1
#define REG 2
#define WAVE_START 3
#define WAVE_ALLOC 4
#define REG_CS_PRIV 5
#define WAVE_END 6
#define INST 10
#define ISSUE 13
#define REG_CS 15

#define MISC_TIME_RESET (1 << 13)
#define MISC_PACKETS_LOST (2 << 13)
#define MISC_STALL_BEGINS (4 << 13)
#define MISC_STALL_ENDS (5 << 13)
#define CYCLES_PER_STEP 4
#define FILLER_IDS 0xddc0 /* any SIMD, and the first eight slots and units */
#define GFX8_BITS UINT64_C(0x5e5e5e5e5e5e5e5e)

#define COMPUTE_BASE 0xb800
#define COMPUTE_EVENT 0x7f
#define VGT_DRAW_INITIATOR 0x287f0
#define VGT_EVENT_INITIATOR 0x28a90

enum register_type {
	TYPE_EVENT,
	TYPE_DRAW,
	TYPE_USER_DATA = 3,
	TYPE_CONTEXT = 5,
	TYPE_SHADER,
	TYPE_OTHER
};
enum issue_state {
	ISSUE_STALLED = 1,
	ISSUE_ISSUED,
	ISSUE_IMMEDIATE
};

static const uint8_t classes[OP_COUNT] = {
	[OP_SMEM] = 0,         [OP_SALU] = 1,         [OP_BUFFER_READ] = 2,
	[OP_GLOBAL_READ] = 2,  [OP_IMAGE_SAMPLE] = 2, [OP_IMAGE_READ] = 2,
	[OP_BUFFER_WRITE] = 3, [OP_GLOBAL_WRITE] = 3, [OP_IMAGE_WRITE] = 3,
	[OP_FLAT_WRITE] = 4,   [OP_VALU] = 5,         [OP_TRANSCENDENTAL] = 5,
	[OP_INTERPOLATE] = 5,  [OP_LDS_READ] = 6,     [OP_LDS_WRITE] = 6,
	[OP_EXPORT] = 8,       [OP_BRANCH] = 12,      [OP_CONDITIONAL] = 13,
	[OP_FLAT_READ] = 14,   [OP_MESSAGE] = 15,
};

static void put(struct encoder *encoder, uint64_t token, unsigned length) {
	encoder_put(encoder, encoder->gfx == SIM_GFX8 ? GFX8_BITS >> (64 - length) : token, length);
}

static void reset_time(struct encoder *encoder) {
	put(encoder, MISC | 0xff << 4 | MISC_TIME_RESET, 16);
	put(encoder, TIMESTAMP | encoder->time / CYCLES_PER_STEP * CYCLES_PER_STEP << 16, 64);
}

/* Moves on to `time`, and returns the next token's one-bit delta, in its id. */
static uint64_t advance(struct encoder *encoder, uint64_t time) {
	uint64_t steps = time / CYCLES_PER_STEP - encoder->time / CYCLES_PER_STEP;

	encoder->time = time;
	if (steps <= 1)
		return steps << 4;
	if (steps <= 0xff)
		put(encoder, MISC | steps << 4, 16);
	else
		reset_time(encoder);
	return 0;
}

static void begin(struct encoder *encoder, struct hw_id detailed) {
	reset_time(encoder);
}

/* There is no such token, but an idle engine keeps telling the time. */
static void realtime(struct encoder *encoder, uint64_t time, uint64_t timestamp) {
	if (time - encoder->time > (uint64_t)0xff * CYCLES_PER_STEP)
		advance(encoder, time);
}

static void lost(struct encoder *encoder, uint64_t time) {
	put(encoder, MISC | advance(encoder, time) | MISC_PACKETS_LOST, 16);
}

static void stall(struct encoder *encoder, uint64_t time, enum stall_mark mark) {
	unsigned type = mark == TRACE_STALL_BEGINS ? MISC_STALL_BEGINS : MISC_STALL_ENDS;

	put(encoder, MISC | advance(encoder, time) | type, 16);
}

static void filler(struct encoder *encoder, uint64_t time, uint32_t random) {
	put(encoder, WAVE_ALLOC | advance(encoder, time) | (random & FILLER_IDS), 16);
}

static void put_register(struct encoder *encoder, uint64_t time, struct source source,
			 enum register_type type, uint64_t reg, uint64_t value) {
	put(encoder,
	    REG | advance(encoder, time) | source.pipe << 5 | source.me << 7 | type << 10 |
		    1 << 15 | reg / 4 << 16 | value << 32,
	    64);
}

static void put_compute(struct encoder *encoder, uint64_t time, struct source source, unsigned kind,
			unsigned offset, uint64_t value) {
	put(encoder,
	    kind | advance(encoder, time) | source.pipe << 5 | source.me << 7 | offset << 9 |
		    value << 16,
	    48);
}

static enum register_type type_of(uint32_t reg) {
	if (reg >= 0x30d00 && reg <= 0x30d0c)
		return TYPE_USER_DATA;
	return reg >= 0x30000 ? TYPE_OTHER : reg >= 0x28000 ? TYPE_CONTEXT : TYPE_SHADER;
}

static void write_register(struct encoder *encoder, uint64_t time, struct source source,
			   uint32_t reg, uint32_t value) {
	if (is_compute_register(reg))
		put_compute(encoder, time, source, REG_CS, (reg - COMPUTE_BASE) / 4, value);
	else
		put_register(encoder, time, source, type_of(reg), reg, value);
}

static void initiator(struct encoder *encoder, uint64_t time, struct source source,
		      enum initiator type, uint32_t value) {
	if (type == TOKEN_DISPATCH) {
		put_compute(encoder, time, source, REG_CS, 0, value);
	} else if (type == TOKEN_DRAW) {
		put_register(encoder, time, source, TYPE_DRAW, VGT_DRAW_INITIATOR, value);
	} else if (source.me == 0) {
		put_register(encoder, time, source, TYPE_EVENT, VGT_EVENT_INITIATOR, value);
	} else {
		put_compute(encoder, time, source, REG_CS_PRIV, COMPUTE_EVENT, value);
	}
}

static uint64_t id_bits(struct hw_id id) {
	return id.unit.array << 5 | id.unit.index << 6 | id.slot << 10 | id.simd << 14;
}

static void wave_start(struct encoder *encoder, uint64_t time, struct source source,
		       struct hw_id id, const struct launch *launch, unsigned threads) {
	unsigned me = (source.me + 3) % 4; /* one lower than in register tokens */

	put(encoder,
	    WAVE_START | advance(encoder, time) | id_bits(id) | source.pipe << 16 | me << 18 |
		    threads << 22,
	    32);
}

static void wave_end(struct encoder *encoder, uint64_t time, struct hw_id id) {
	put(encoder, WAVE_END | advance(encoder, time) | id_bits(id), 16);
}

static void put_issue(struct encoder *encoder, uint64_t time, struct hw_id id,
		      enum issue_state state) {
	put(encoder, ISSUE | advance(encoder, time) | id.simd << 5 | state << (8 + 2 * id.slot),
	    32);
}

static void ready(struct encoder *encoder, uint64_t time, struct hw_id id) {
	put_issue(encoder, time, id, ISSUE_STALLED);
}

static void instruction(struct encoder *encoder, uint64_t time, struct hw_id id, enum op op,
			bool wave32) {
	if (op == OP_WAIT || op == OP_IMMEDIATE || op == OP_BARRIER) {
		put_issue(encoder, time, id, ISSUE_IMMEDIATE);
		return;
	}
	put_issue(encoder, time, id, ISSUE_ISSUED);
	put(encoder, INST | id.slot << 5 | id.simd << 9 | classes[op] << 11, 16);
}

const struct token_format gcn_tokens = {
	begin,     realtime,   lost,     stall, filler,      write_register,
	initiator, wave_start, wave_end, ready, instruction,
};
