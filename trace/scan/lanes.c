/* SPDX-License-Identifier: MIT */
#include "trace/scan/lanes.h"

/* Timestamps up to this width go by the tables. A lane's time has room for any number of them. */
#define SHORT_STAMP_BITS 16

static uint64_t rare_bits(const struct token_format *format, unsigned first,
			  bool seek_instructions) {
	const struct token_shape *shape = &format->shapes[first];

	/* None of these begins with a zero byte. */
	if (shape->kind == TOKEN_INVALID || shape->delta_shift == TOKEN_WIDE_DELTA ||
	    (seek_instructions && token_is_issue(shape->kind)))
		return first;
	if (shape->kind == format->loss_kind)
		return format->loss.mask;
	if ((first & format->irregular.mask) == (format->irregular.value & 0xff))
		return format->irregular.mask & ~UINT64_C(0xff);
	return 0;
}

static void set_delta(struct sieve *sieve, unsigned key, unsigned shift, uint64_t mask) {
	unsigned time_shift = 32 + sieve->format->step_shift;

	sieve->multiplier[key] = mask ? UINT64_C(1) << (time_shift - shift) : 0;
	sieve->delta_mask[key] = mask << time_shift;
}

/* Where the key tells what a timestamp is, only its other bits can make it rare. */
static void set_timestamp(struct sieve *sieve, unsigned key) {
	const struct token_format *format = sieve->format;
	uint64_t stamp = ((UINT64_C(1) << format->stamp.width) - 1) << format->stamp.shift;

	if (token_matches(key, format->stamp_is_realtime)) {
		sieve->rare[key] = format->stamp_is_realtime.mask & ~(uint64_t)SIEVE_KEY;
		if (sieve->kinds & SCAN_REALTIME)
			sieve->kept[key] = sizeof(struct scan_record);
	} else if (token_matches(key, format->stamp_is_delta)) {
		sieve->rare[key] = (format->loss.mask & ~(uint64_t)SIEVE_KEY) |
				   (stamp & stamp << SHORT_STAMP_BITS);
		set_delta(sieve, key, format->stamp.shift, (1U << SHORT_STAMP_BITS) - 1);
	}
}

void sieve_init(struct sieve *sieve, const struct token_format *format, uint32_t kinds,
		bool seek_instructions) {
	sieve->format = format;
	sieve->kinds =
		kinds & ~(SCAN_KIND(TOKEN_INVALID) | SCAN_KIND(TOKEN_NOP) | SCAN_KIND(TOKEN_TIME));
	for (unsigned key = 0; key <= SIEVE_KEY; key++) {
		const struct token_shape *shape = &format->shapes[key & 0xff];

		set_delta(sieve, key, shape->delta_shift, shape->delta_mask);
		sieve->advance[key] = (uint64_t)shape->delta_bias << 32 | shape->nibbles;
		sieve->kept[key] =
			sieve->kinds & SCAN_KIND(shape->kind) ? sizeof(struct scan_record) : 0;
		sieve->address_masks[key & 0xff] = shape->kind == TOKEN_REG ? UINT16_MAX : 0;
		sieve->rare[key] = rare_bits(format, key & 0xff, seek_instructions);
		if (shape->delta_shift == TOKEN_WIDE_DELTA)
			set_timestamp(sieve, key);
		/* Padding goes by two at a time. */
		if (shape->kind == TOKEN_NOP && (key & 0xff) == 0)
			sieve->advance[key] *= 2;
	}
}

static _always_inline_ uint64_t usual_delta(const struct sieve *sieve, uint64_t bits, size_t key) {
	return bits * sieve->multiplier[key] & sieve->delta_mask[key];
}

/* Adds the token's delta, and says whether to record it in any case. It makes no call, which would
 * cost the loop its registers. */
static _always_inline_ bool step_rare(const struct sieve *sieve, struct lane *lane, uint64_t *state,
				      uint64_t bits) {
	const struct token_format *format = sieve->format;

	if (format->shapes[bits & 0xff].delta_shift == TOKEN_WIDE_DELTA) {
		if (token_matches(bits, format->stamp_is_realtime))
			return sieve->kinds & SCAN_REALTIME;

		uint64_t delta = token_stamp_delta(format, bits);
		lane->stamped += MIN(delta, UINT32_MAX);
		*state += delta << 32;
		if (format->loss_kind != TOKEN_TIMESTAMP || !token_matches(bits, format->loss))
			return false;
	} else
		*state += usual_delta(sieve, bits, bits & 0xff);
	lane->needs_review = true;
	return true;
}

static _always_inline_ void step(const struct sieve *sieve, const uint8_t *base, bool nibbles,
				 struct lane *const *lane, uint64_t *state, char **next) {
	uint64_t bits = rgp_load_u64(base + (uint32_t)*state / 2) >> (nibbles ? *state * 4 & 4 : 0);
	size_t key = bits & (nibbles ? SIEVE_KEY : 0xff);

	/* Every token is written down, and the next overwrites one that is not kept. */
	memcpy(*next, &bits, sizeof(bits));
	if (unlikely(bits & sieve->rare[key])) {
		bool recorded = step_rare(sieve, *lane, state, bits);

		memcpy(*next + sizeof(bits), state, sizeof(*state));
		*next += sieve->kept[key] | recorded * sizeof(struct scan_record);
	} else {
		*state += usual_delta(sieve, bits, key);
		memcpy(*next + sizeof(bits), state, sizeof(*state));
		*next += sieve->kept[key];
	}
	*state += sieve->advance[key];
}

static _always_inline_ void step_lanes(const struct sieve *sieve, const uint8_t *base, bool nibbles,
				       struct lane *const *lanes, unsigned count, uint32_t steps) {
	uint64_t states[LANES];
	char *next[LANES];

#pragma GCC unroll 8
	for (unsigned i = 0; i < count; i++) {
		states[i] = lanes[i]->state;
		next[i] = (char *)lanes[i]->next;
	}
	do {
#pragma GCC unroll 8
		for (unsigned i = 0; i < count; i++)
			step(sieve, base, nibbles, &lanes[i], &states[i], &next[i]);
	} while (--steps > 0);
#pragma GCC unroll 8
	for (unsigned i = 0; i < count; i++) {
		lanes[i]->state = states[i];
		lanes[i]->next = (struct scan_record *)next[i];
	}
}

/* Each number of lanes is a loop of its own, so that their state stays in registers. */
#define DEFINE_STEPPER(count)                                                                      \
	static void step_##count(const struct sieve *sieve, const uint8_t *base,                   \
				 struct lane *const *lanes, uint32_t steps) {                      \
		if (sieve->format->level == GFX9)                                                  \
			step_lanes(sieve, base, false, lanes, count, steps);                       \
		else                                                                               \
			step_lanes(sieve, base, true, lanes, count, steps);                        \
	}
DEFINE_STEPPER(1)
DEFINE_STEPPER(2)
DEFINE_STEPPER(3)
DEFINE_STEPPER(4)
DEFINE_STEPPER(5)

void lanes_run(const struct sieve *sieve, const uint8_t *base, struct lane *lanes, unsigned count) {
	static __typeof__(step_1) *const steppers[] = {step_1, step_2, step_3, step_4, step_5};
	uint32_t longest = sieve->format->longest;

	for (;;) {
		struct lane *live[LANES];
		uint32_t room = UINT32_MAX;
		unsigned n_live = 0;

		for (struct lane *lane = lanes; lane < lanes + count && n_live < LANES; lane++)
			if ((uint32_t)lane->state + longest <= lane->limit) {
				room = MIN(room, lane->limit - (uint32_t)lane->state);
				live[n_live++] = lane;
			}
		if (n_live == 0)
			return;
		steppers[n_live - 1](sieve, base, live, room / longest);
	}
}

enum token_kind lane_step(const struct sieve *sieve, const uint8_t *base, struct lane *lane) {
	const struct scan_record *written = lane->next;

	step_lanes(sieve, base, true, &lane, 1, 1);
	return sieve->format->shapes[written->bits & 0xff].kind;
}
