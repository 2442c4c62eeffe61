/* SPDX-License-Identifier: MIT */
#include "trace/scan/reader.h"

/* Timestamps up to this width go by the tables. A reader's time has room for any number of them. */
#define SHORT_STAMP_BITS 16

static uint64_t rare_bits(const struct token_format *format, unsigned first,
			  bool seek_instructions) {
	const struct token_shape *shape = &format->shapes[first];

	/* None of these begins with a zero byte. */
	if (shape->kind == TOKEN_INVALID || shape->delta_shift == TOKEN_WIDE_DELTA ||
	    (seek_instructions && token_is_issue(shape->kind)))
		return first;
	if (shape->kind == TOKEN_MISC)
		return format->misc_marks |
		       (format->loss_kind == TOKEN_MISC ? format->loss.mask : 0);
	if ((first & format->irregular.mask) == (format->irregular.value & 0xff))
		return format->irregular.mask & ~UINT64_C(0xff);
	return 0;
}

static void set_delta(struct frame_table *table, unsigned key, unsigned shift, uint64_t mask) {
	unsigned time_shift = 32 + table->format->step_shift;

	table->multiplier[key] = mask ? UINT64_C(1) << (time_shift - shift) : 0;
	table->delta_mask[key] = mask << time_shift;
}

/* Where the key tells what a timestamp is, only its other bits can make it rare. */
static void set_timestamp(struct frame_table *table, unsigned key) {
	const struct token_format *format = table->format;
	uint64_t stamp = ((UINT64_C(1) << format->stamp.width) - 1) << format->stamp.shift;

	if (token_matches(key, format->stamp_is_realtime)) {
		table->rare[key] = format->stamp_is_realtime.mask & ~(uint64_t)TABLE_KEY;
		if (table->kinds & SCAN_REALTIME)
			table->kept[key] = sizeof(struct scan_record);
	} else if (token_matches(key, format->stamp_is_delta)) {
		table->rare[key] = (format->loss.mask & ~(uint64_t)TABLE_KEY) |
				   (stamp & stamp << SHORT_STAMP_BITS);
		set_delta(table, key, format->stamp.shift, (1U << SHORT_STAMP_BITS) - 1);
	}
}

void frame_table_init(struct frame_table *table, const struct token_format *format, uint32_t kinds,
		      bool seek_instructions) {
	table->format = format;
	table->kinds =
		kinds & ~(TOKEN_BIT(TOKEN_INVALID) | TOKEN_BIT(TOKEN_NOP) | TOKEN_BIT(TOKEN_TIME));
	for (unsigned key = 0; key <= TABLE_KEY; key++) {
		const struct token_shape *shape = &format->shapes[key & 0xff];

		set_delta(table, key, shape->delta_shift, shape->delta_mask);
		table->advance[key] = (uint64_t)shape->delta_bias << 32 | shape->nibbles;
		table->kept[key] =
			table->kinds & TOKEN_BIT(shape->kind) ? sizeof(struct scan_record) : 0;
		table->address_masks[key & 0xff] = shape->kind == TOKEN_REG ? UINT16_MAX : 0;
		table->rare[key] = rare_bits(format, key & 0xff, seek_instructions);
		if (shape->delta_shift == TOKEN_WIDE_DELTA)
			set_timestamp(table, key);
		/* Padding goes by two at a time. */
		if (shape->kind == TOKEN_NOP && (key & 0xff) == 0)
			table->advance[key] *= 2;
	}
}

static _always_inline_ void step(const struct frame_table *table, const uint8_t *base, bool nibbles,
				 struct reader *const *reader, uint64_t *state, char **next) {
	uint64_t bits = rgp_load_u64(base + (uint32_t)*state / 2) >> (nibbles ? *state * 4 & 4 : 0);
	size_t key = bits & (nibbles ? TABLE_KEY : 0xff);

	/* Every token is written down, and the next overwrites one that is not kept. */
	memcpy(*next, &bits, sizeof(bits));
	if (unlikely(bits & table->rare[key])) {
		bool recorded = reader_take_rare(table, *reader, state, bits);

		memcpy(*next + sizeof(bits), state, sizeof(*state));
		*next += table->kept[key] | recorded * sizeof(struct scan_record);
	} else {
		*state += reader_usual_delta(table, bits, key);
		memcpy(*next + sizeof(bits), state, sizeof(*state));
		*next += table->kept[key];
	}
	*state += table->advance[key];
}

static _always_inline_ void step_readers(const struct frame_table *table, const uint8_t *base,
					 bool nibbles, struct reader *const *readers,
					 unsigned count, uint32_t steps) {
	uint64_t states[READERS];
	char *next[READERS];

#pragma GCC unroll 8
	for (unsigned i = 0; i < count; i++) {
		states[i] = readers[i]->state;
		next[i] = (char *)readers[i]->next;
	}
	do {
#pragma GCC unroll 8
		for (unsigned i = 0; i < count; i++)
			step(table, base, nibbles, &readers[i], &states[i], &next[i]);
	} while (--steps > 0);
#pragma GCC unroll 8
	for (unsigned i = 0; i < count; i++) {
		readers[i]->state = states[i];
		readers[i]->next = (struct scan_record *)next[i];
	}
}

/* Each number of readers is a loop of its own, so that their state stays in registers. */
#define DEFINE_STEPPER(count)                                                                      \
	static void step_##count(const struct frame_table *table, const uint8_t *base,             \
				 struct reader *const *readers, uint32_t steps) {                  \
		if (table->format->level == GFX9)                                                  \
			step_readers(table, base, false, readers, count, steps);                   \
		else                                                                               \
			step_readers(table, base, true, readers, count, steps);                    \
	}
DEFINE_STEPPER(1)
DEFINE_STEPPER(2)
DEFINE_STEPPER(3)
DEFINE_STEPPER(4)
DEFINE_STEPPER(5)

size_t readers_run(const struct frame_table *table, const uint8_t *base, struct reader *readers,
		   unsigned count) {
	static __typeof__(step_1) *const steppers[] = {step_1, step_2, step_3, step_4, step_5};
	uint32_t longest = table->format->longest;

	for (size_t n_tokens = 0;;) {
		struct reader *live[READERS];
		uint32_t room = UINT32_MAX;
		unsigned n_live = 0;

		for (struct reader *reader = readers; reader < readers + count && n_live < READERS;
		     reader++)
			if ((uint32_t)reader->state + longest <= reader->limit) {
				room = MIN(room, reader->limit - (uint32_t)reader->state);
				live[n_live++] = reader;
			}
		if (n_live == 0)
			return n_tokens;
		steppers[n_live - 1](table, base, live, room / longest);
		n_tokens += (size_t)n_live * (room / longest);
	}
}
