/* SPDX-License-Identifier: MIT */
/* The encodings of each generation, as tables. */

#include <pthread.h>

#include "trace/tokens/token.h"

/* A token is the one whose first `width` bits are `code`. Later rows replace earlier ones. */
struct encoding {
	enum gfx_level since;
	enum token_kind kind;
	uint8_t code, width, bits;
	struct token_field delta;
	uint8_t bias;
};

static const struct encoding gfx9_encodings[] = {
	{GFX9, TOKEN_MISC, 0, 4, 16, {4, 8}},         {GFX9, TOKEN_TIMESTAMP, 1, 4, 64},
	{GFX9, TOKEN_REG, 2, 4, 64, {4, 1}},          {GFX9, TOKEN_WAVE_START, 3, 4, 32, {4, 1}},
	{GFX9, TOKEN_WAVE_ALLOC, 4, 4, 16, {4, 1}},   {GFX9, TOKEN_REG_CS, 5, 4, 48, {4, 1}},
	{GFX9, TOKEN_WAVE_END, 6, 4, 16, {4, 1}},     {GFX9, TOKEN_EVENT, 7, 4, 16, {4, 1}},
	{GFX9, TOKEN_EVENT, 8, 4, 16, {4, 1}},        {GFX9, TOKEN_EVENT, 9, 4, 16, {4, 1}},
	{GFX9, TOKEN_INST, 10, 4, 16, {4, 1}},        {GFX9, TOKEN_NEW_PC, 11, 4, 64, {4, 1}},
	{GFX9, TOKEN_SHADER_DATA, 12, 4, 48, {4, 1}}, {GFX9, TOKEN_ISSUE, 13, 4, 32, {4, 1}},
	{GFX9, TOKEN_PERF, 14, 4, 64, {4, 1}},        {GFX9, TOKEN_REG_CS, 15, 4, 48, {4, 1}},
};

static const struct encoding rdna_encodings[] = {
	{GFX10, TOKEN_INVALID, 0, 0, 4},
	{GFX10, TOKEN_NOP, 0x0, 4, 4},
	{GFX10, TOKEN_INST, 0x2, 3, 20, {4, 3}},
	{GFX10, TOKEN_VALU_INST, 0x3, 3, 12, {3, 3}},
	{GFX10, TOKEN_TIME, 0x8, 4, 8, {4, 4}, 4},
	{GFX10, TOKEN_REG, 0x9, 4, 64, {4, 3}},
	{GFX10, TOKEN_IMM_ONE, 0xd, 4, 12, {4, 3}},
	{GFX10, TOKEN_ALU_EXEC, 0xe, 4, 8, {4, 2}},
	{GFX10, TOKEN_MEM_EXEC, 0xf, 4, 8, {4, 2}},
	{GFX10, TOKEN_IMM_MASK, 0x04, 5, 24, {5, 3}},
	{GFX10, TOKEN_WAVE_READY, 0x14, 5, 24, {5, 3}},
	{GFX10, TOKEN_WAVE_ALLOC, 0x05, 5, 20, {5, 3}},
	{GFX10, TOKEN_WAVE_END, 0x15, 5, 20, {5, 3}},
	{GFX10, TOKEN_WAVE_START, 0x0c, 5, 32, {5, 2}},
	{GFX10, TOKEN_WAVE_START, 0x1c, 5, 48, {5, 2}},
	{GFX10, TOKEN_SHADER_DATA, 0x06, 5, 52, {5, 3}},
	{GFX10, TOKEN_SHADER_DATA, 0x16, 5, 28, {5, 3}},
	{GFX10, TOKEN_TIMESTAMP, 0x01, 7, 64, {TOKEN_WIDE_DELTA}},
	{GFX10, TOKEN_HEADER, 0x11, 7, 64},
	{GFX10, TOKEN_NEW_PC, 0x21, 7, 64, {8, 3}},
	{GFX10, TOKEN_PERF, 0x31, 7, 64, {7, 2}},
	{GFX10, TOKEN_PERF, 0x41, 7, 96, {7, 3}},
	{GFX10, TOKEN_MISC, 0x51, 7, 24, {7, 9}},
	{GFX10, TOKEN_EVENT, 0x61, 8, 24, {8, 3}},
	{GFX10, TOKEN_EVENT_SYNC, 0xe1, 8, 32, {8, 3}},
	{GFX10, TOKEN_REG_INIT, 0x71, 7, 64, {7, 3}},

	{GFX11, TOKEN_TIMESTAMP, 0x01, 7, 48, {TOKEN_WIDE_DELTA}},
	{GFX11, TOKEN_PERF, 0x31, 7, 48, {7, 2}},
	{GFX11, TOKEN_INVALID, 0x41, 7, 4},

	{GFX12, TOKEN_INST, 0x2, 3, 20, {3, 3}},
	{GFX12, TOKEN_WAVE_ALLOC, 0x05, 5, 24, {5, 3}},
	{GFX12, TOKEN_WAVE_START, 0x1c, 5, 40, {5, 2}},
	{GFX12, TOKEN_INVALID, 0x6, 4, 4},
	{GFX12, TOKEN_SHADER_DATA, 0x06, 7, 56, {7, 3}},
	{GFX12, TOKEN_SHADER_DATA, 0x46, 7, 32, {7, 3}},
	{GFX12, TOKEN_EXEC_POPCOUNT, 0x66, 7, 24, {7, 3}},
	{GFX12, TOKEN_EXEC_POPCOUNT, 0x16, 6, 48, {6, 3}},
	{GFX12, TOKEN_TIMESTAMP, 0x01, 7, 64, {TOKEN_WIDE_DELTA}},
	{GFX12, TOKEN_NEW_PC, 0x21, 7, 72, {8, 3}},
};

#define NEVER                                                                                      \
	{ .mask = 0, .value = 1 }

#define FLAG(bit)                                                                                  \
	{ UINT64_C(1) << (bit), UINT64_C(1) << (bit) }
#define GFX9_MISC_TYPE(type)                                                                       \
	{ 0xe000, (type) << 13 }

#define RDNA_MARKS                                                                                 \
	.misc_marks = 0xf80000, .context_save = FLAG(19), .stall_begins = {FLAG(20), FLAG(22)},    \
	.stall_ends = {FLAG(21), FLAG(23)}

#define RDNA_WAVES .start_count = {25, 7}, .preemption_first = 66, .preemption_last = 89

#define GFX10_WAVES                                                                                \
	RDNA_WAVES, .start_place = {{7, 1}, {10, 3}, {8, 2}, {13, 5}},                             \
		    .end_place = {{8, 1}, {11, 3}, {9, 2}, {15, 5}}, .start_pipe = {21, 2},        \
		    .start_me = {23, 1}, .start_graphics = {24, 1}, .start_stage = {18, 4},        \
		    .start_origin = {18, 7}

/* No source says where GFX9 and GFX12 put a graphics wave's stage. */
static struct token_format formats[] = {
	{
		.level = GFX9,
		.step_shift = 2,
		.irregular = {0xe00f, 0x2000},
		.stamp = {16, 48},
		.stamp_is_delta = NEVER,
		.stamp_is_realtime = NEVER,
		.loss_kind = TOKEN_MISC,
		.loss = GFX9_MISC_TYPE(2),
		.misc_marks = 0x8000,
		.stall_begins = {GFX9_MISC_TYPE(4), NEVER},
		.stall_ends = {GFX9_MISC_TYPE(5), NEVER},
		.context_save = GFX9_MISC_TYPE(6),
		.start_place = {{5, 1}, {6, 4}, {14, 2}, {10, 4}},
		.end_place = {{5, 1}, {6, 4}, {14, 2}, {10, 4}},
		.start_pipe = {16, 2},
		.start_me = {18, 2},
		.start_graphics = {20, 1},
		.start_origin = {16, 5},
		.start_count = {22, 7},
		.preemption_first = 65,
		.preemption_last = 127,
	},
	{
		.level = GFX10,
		.irregular = NEVER,
		.stamp = {16, 48},
		.stamp_is_delta = {0xc000, 0x4000},
		.stamp_is_realtime = {0xc000, 0x8000},
		.loss_kind = TOKEN_MISC,
		.loss = FLAG(16),
		RDNA_MARKS,
		GFX10_WAVES,
	},
	{
		.level = GFX11,
		.irregular = NEVER,
		.stamp = {12, 36},
		.stamp_is_delta = {0x200, 0},
		.stamp_is_realtime = {0x300, 0x200},
		.loss_kind = TOKEN_TIMESTAMP,
		.loss = {0x300, 0x100},
		RDNA_MARKS,
		GFX10_WAVES,
	},
	{
		.level = GFX12,
		.irregular = {UINT64_C(1) << 40 | 0x1f, UINT64_C(1) << 40 | 0x1c},
		.stamp = {12, 52},
		.stamp_is_delta = {0x80, 0},
		.stamp_is_realtime = {0x180, 0x80},
		.loss_kind = TOKEN_TIMESTAMP,
		.loss = {0x180, 0x100},
		.start_place = {{7, 1}, {10, 4}, {8, 2}, {15, 5}},
		.end_place = {{8, 1}, {11, 4}, {9, 2}, {15, 5}},
		.start_pipe = {20, 2},
		.start_me = {22, 1},
		.start_graphics = {24, 1},
		.start_origin = {20, 5},
		RDNA_MARKS,
		RDNA_WAVES,
	},
};

static void fill_shapes(struct token_format *format, const struct encoding *rows, size_t count) {
	for (const struct encoding *row = rows; row < rows + count; row++) {
		if (row->since > format->level)
			continue;
		for (unsigned first = row->code; first < 256; first += 1U << row->width)
			format->shapes[first] = (struct token_shape){
				.kind = row->kind,
				.nibbles = row->bits / 4,
				.delta_shift = row->delta.shift,
				.delta_bias = row->bias,
				.delta_mask = (1U << row->delta.width) - 1,
			};
	}
	for (unsigned first = 0; first < 256; first++)
		format->longest = MAX(format->longest, format->shapes[first].nibbles);
}

static uint32_t field_mask(struct token_field field) {
	return ((1U << field.width) - 1) << field.shift;
}

/* The first bits that all tokens of a kind share. */
static struct token_pattern pattern_of(const struct token_format *format, enum token_kind kind) {
	uint8_t ones = 0xff, zeros = 0xff;

	for (unsigned first = 0; first < 256; first++)
		if (format->shapes[first].kind == kind) {
			ones &= first;
			zeros &= ~first;
		}
	return (struct token_pattern){ones | zeros, ones};
}

/* A start's fields are an end's but for where the slot lies. Doubling one part makes them agree. */
static struct token_slot_form make_slot_form(const struct token_format *format,
					     enum token_kind kind) {
	const struct token_place_fields *end = &format->end_place;
	const struct token_place_fields *fields =
		kind == TOKEN_WAVE_END ? end : &format->start_place;
	uint32_t slot = field_mask(fields->slot);
	uint32_t rest =
		field_mask(fields->sa) | field_mask(fields->unit) | field_mask(fields->simd);
	int distance = fields->slot.shift - fields->sa.shift - (end->slot.shift - end->sa.shift);

	assert(abs(distance) <= 1);
	return (struct token_slot_form){
		.kind = pattern_of(format, kind),
		.mask = slot | rest,
		.doubled = distance < 0   ? slot
			   : distance > 0 ? rest
					  : 0,
		.shift = fields->sa.shift + (distance > 0),
	};
}

static struct token_wave_form make_wave_form(const struct token_format *format, unsigned key) {
	const struct token_slot_form *start = &format->start_slot, *end = &format->end_slot;
	unsigned count_shift = format->start_count.shift;

	if (!token_matches(key, start->kind))
		return (struct token_wave_form){end->mask, end->doubled, end->shift,
						.n_rare = !token_matches(key, end->kind)};
	return (struct token_wave_form){
		start->mask,
		start->doubled,
		start->shift,
		.is_start = 1,
		.count_mask = field_mask(format->start_count),
		.first_rare = (uint32_t)format->preemption_first << count_shift,
		.n_rare = (format->preemption_last - format->preemption_first + 1U) << count_shift,
		.origin_mask = (1U << format->start_origin.width) - 1,
	};
}

static void fill_formats(void) {
	fill_shapes(&formats[0], gfx9_encodings, ELEMENTSOF(gfx9_encodings));
	for (size_t i = 1; i < ELEMENTSOF(formats); i++)
		fill_shapes(&formats[i], rdna_encodings, ELEMENTSOF(rdna_encodings));
	FOREACH_ARRAY (format, formats, ELEMENTSOF(formats)) {
		format->start_slot = make_slot_form(format, TOKEN_WAVE_START);
		format->end_slot = make_slot_form(format, TOKEN_WAVE_END);
		for (unsigned key = 0; key < WAVE_KEYS; key++)
			format->wave_forms[key] = make_wave_form(format, key);
	}
}

const struct token_format *token_format_get(enum gfx_level level) {
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	(void)pthread_once(&once, fill_formats);
	for (size_t i = ELEMENTSOF(formats); i-- > 0;)
		if (level >= formats[i].level)
			return &formats[i];
	return NULL;
}
