/* SPDX-License-Identifier: MIT */
/* The steps of vector framing for 32 readers. A shuffle looks up one nibble. */

#include "trace/scan/strip.h"

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))
#define LANES 32

/* Turns 16 bytes of each reader into 16 columns. */
static AVX2 void transpose(__m256i columns[16], const uint8_t *bytes, size_t stride) {
	__m256i rows[16], mixed[16];

#pragma GCC unroll 16
	for (size_t i = 0; i < 16; i++)
		rows[i] = _mm256_loadu2_m128i((const void *)(bytes + (i + 16) * stride),
					      (const void *)(bytes + i * stride));
#pragma GCC unroll 4
	for (unsigned round = 0; round < 4; round++) {
#pragma GCC unroll 8
		for (size_t i = 0; i < 8; i++) {
			mixed[2 * i] = _mm256_unpacklo_epi8(rows[i], rows[i + 8]);
			mixed[2 * i + 1] = _mm256_unpackhi_epi8(rows[i], rows[i + 8]);
		}
#pragma GCC unroll 16
		for (size_t i = 0; i < 16; i++)
			rows[i] = mixed[i];
	}
#pragma GCC unroll 16
	for (size_t i = 0; i < 16; i++)
		columns[i] = rows[i];
}

#define ALL(value) _mm256_set1_epi8(value)
#define LOW(bytes) _mm256_and_si256(bytes, ALL(0xf))
#define HIGH(bytes) LOW(_mm256_srli_epi16(bytes, 4))
#define IS(bytes, value) _mm256_cmpeq_epi8(bytes, ALL(value))
#define LOOK_UP(table, nibbles)                                                                    \
	_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)(table))),   \
			    nibbles)
#define ADD(a, b) _mm256_add_epi8(a, b)
#define CHOOSE(condition, yes, no) _mm256_blendv_epi8(no, yes, condition)

/* Byte i of every reader, of which the last ones are the first of the next tile; and the same a
 * nibble later. */
struct tile {
	__m256i columns[TILE_BYTES + AHEAD_BYTES], shifted[TILE_BYTES + AHEAD_BYTES];
};

/* What goes from one step to the next. */
struct lanes {
	__m256i ahead, sums[2], address[2];
};

static AVX2 _always_inline_ void mark(uint8_t *bits, size_t step, __m256i top_bits) {
	uint32_t mask = _mm256_movemask_epi8(top_bits);

	memcpy(bits + step * sizeof(mask), &mask, sizeof(mask));
}

static AVX2 _always_inline_ void add_deltas(struct strip *strip, struct lanes *lanes, size_t step,
					    __m256i low, __m256i high) {
	__m128i *to = (__m128i *)&strip->sums[step * LANES];

	lanes->sums[0] = _mm256_add_epi16(lanes->sums[0], _mm256_unpacklo_epi8(low, high));
	lanes->sums[1] = _mm256_add_epi16(lanes->sums[1], _mm256_unpackhi_epi8(low, high));
	_mm256_storeu2_m128i(to + 2, to, lanes->sums[0]);
	_mm256_storeu2_m128i(to + 3, to + 1, lanes->sums[1]);
}

static AVX2 _always_inline_ void latch_address(struct strip *strip, struct lanes *lanes,
					       size_t step, __m256i is_reg, __m256i low,
					       __m256i high) {
	mark(strip->regs, step, is_reg);
	lanes->address[0] = CHOOSE(is_reg, low, lanes->address[0]);
	lanes->address[1] = CHOOSE(is_reg, high, lanes->address[1]);
}

static AVX2 _always_inline_ uint64_t may_be_wanted(const struct lanes *lanes,
						   const struct register_filter *filter) {
	__m256i boxes = LOOK_UP(filter->boxes[0], LOW(lanes->address[0])) &
			LOOK_UP(filter->boxes[1], HIGH(lanes->address[0])) &
			LOOK_UP(filter->boxes[2], LOW(lanes->address[1])) &
			LOOK_UP(filter->boxes[3], HIGH(lanes->address[1]));
	uint64_t wanted = ~(uint32_t)_mm256_movemask_epi8(IS(boxes, 0));

	return wanted << LANES | wanted;
}

static AVX2 _always_inline_ void step_nibbles(const struct vector_table *table, bool timed,
					      struct strip *strip, struct lanes *lanes,
					      const struct tile *tile, size_t column, size_t step) {
	const struct vector_rows *rows = &table->rows;
	const struct extended_rows *extended = &table->extended;
	const __m256i *columns = tile->columns + column, *shifted = tile->shifted + column;
	__m256i within = _mm256_cmpgt_epi8(lanes->ahead, ALL(1));
	/* A token begins in the high nibble also after a NOP in the low one. */
	__m256i odd = IS(lanes->ahead, 1) | IS(LOW(columns[0]), 0);
	__m256i byte = CHOOSE(odd, shifted[0], columns[0]), second = HIGH(byte);
	/* Where a table does not apply, the top bit of its index makes it give 0. */
	__m256i first = LOW(byte) | within;
	__m256i extension = second | ~IS(first, EXTENDED_NIBBLE);
	__m256i length = CHOOSE(_mm256_slli_epi16(byte, 3), LOOK_UP(rows->lengths[1], first),
				LOOK_UP(rows->lengths[0], first));

	length = CHOOSE(IS(first, 6), LOOK_UP(rows->lengths_6, second), length) |
		 LOOK_UP(extended->lengths, extension);
	lanes->ahead = ADD(ADD(CHOOSE(within, lanes->ahead, odd & ALL(1)), ALL(-2)),
			   length & ALL(ROW_LENGTH));
	_mm256_store_si256((__m256i *)&strip->shifts[step * LANES], odd & ALL(4));

	__m256i third = CHOOSE(odd, shifted[2], columns[2]);

	mark(strip->singles, step,
	     length | _mm256_adds_epu8(third & LOOK_UP(extended->rare, extension), ALL(0x7f)));
	if (!timed)
		return;
	latch_address(strip, lanes, step, IS(first, (char)table->reg), third,
		      CHOOSE(odd, shifted[3], columns[3]));

	__m256i flags = LOOK_UP(rows->flags, first) | LOOK_UP(extended->flags, extension);
	__m256i bits = LOOK_UP(rows->delta_bits, first);
	__m256i delta = (second & bits) | (CHOOSE(odd, shifted[1], columns[1]) &
					   LOOK_UP(extended->delta_bits, extension));
	__m256i twice = CHOOSE(flags, delta, ALL(0));

	add_deltas(strip, lanes, step,
		   ADD(CHOOSE(bits, _mm256_avg_epu8(delta, ALL(0)), ADD(delta, twice)),
		       flags & ALL(ROW_CONSTANT)),
		   _mm256_abs_epi8(_mm256_cmpgt_epi8(ALL(0), twice)));
}

/* GFX9. A MISC has eight bits of delta, and is rare unless the top three of its word are 0. */
static AVX2 _always_inline_ void step_word(const struct vector_table *table, bool timed,
					   struct strip *strip, struct lanes *lanes,
					   const __m256i *columns, size_t step) {
	const struct vector_rows *rows = &table->rows;
	__m256i first = LOW(columns[0]) | _mm256_cmpgt_epi8(lanes->ahead, ALL(0));
	__m256i delta = HIGH(columns[0]) | _mm256_slli_epi16(LOW(columns[1]), 4);
	__m256i length = LOOK_UP(rows->lengths[0], first);

	lanes->ahead = ADD(ADD(lanes->ahead, ALL(-4)), length & ALL(ROW_LENGTH));
	mark(strip->singles, step, length | _mm256_adds_epu8(IS(first, 0) & columns[1], ALL(0x60)));
	if (!timed)
		return;
	latch_address(strip, lanes, step, IS(first, (char)table->reg), columns[2], columns[3]);
	add_deltas(strip, lanes, step, delta & LOOK_UP(rows->delta_bits, first), ALL(0));
}

static AVX2 _always_inline_ void load_tile(struct strip *strip, struct tile *tile, bool words,
					   const uint8_t *bytes) {
	size_t stride = strip->job->length / 2;
	__m256i alike = ALL(-1);

	strip_prefetch(bytes, stride, LANES);
#pragma GCC unroll 4
	for (unsigned i = 0; i < AHEAD_BYTES; i++) {
		tile->columns[i] = _mm256_load_si256((const __m256i *)strip->next_bytes[i]);
		alike &= IS(tile->columns[i], (char)(strip->job->header >> 8 * i));
	}
	strip->job->restarts |= (uint32_t)_mm256_movemask_epi8(alike);
	transpose(tile->columns + AHEAD_BYTES, bytes + AHEAD_BYTES, stride);
	transpose(tile->columns + AHEAD_BYTES + 16, bytes + AHEAD_BYTES + 16, stride);
#pragma GCC unroll 4
	for (unsigned i = 0; i < AHEAD_BYTES; i++)
		_mm256_store_si256((__m256i *)strip->next_bytes[i], tile->columns[TILE_BYTES + i]);
	if (!words)
#pragma GCC unroll 5
		for (unsigned i = 0; i < TILE_BYTES + AHEAD_BYTES - 1; i++)
			tile->shifted[i] = HIGH(tile->columns[i]) |
					   _mm256_slli_epi16(LOW(tile->columns[i + 1]), 4);
}

static AVX2 _always_inline_ void frame_in_form(struct strip *strip, bool words, bool timed,
					       const uint8_t *bytes, size_t size) {
	const struct vector_table *table = strip->job->table;
	struct lanes lanes = {_mm256_load_si256((const __m256i *)strip->ahead)};
	struct tile tile;

	for (size_t at = 0; at < size; at += GROUP_BYTES) {
		size_t column = at % TILE_BYTES;

		if (column == 0)
			load_tile(strip, &tile, words, bytes + at);
#pragma GCC unroll 8
		for (size_t i = 0; i < GROUP_BYTES; i += 1 + words)
			if (words)
				step_word(table, timed, strip, &lanes, tile.columns + column + i,
					  at / 2 + i / 2);
			else
				step_nibbles(table, timed, strip, &lanes, &tile, column + i,
					     at + i);
		if (timed)
			strip->wanted[at / GROUP_BYTES] = may_be_wanted(&lanes, strip->job->filter);
	}
	_mm256_store_si256((__m256i *)strip->ahead, lanes.ahead);
}

static AVX2 void frame_avx2(struct strip *strip, const uint8_t *bytes, size_t size) {
	STRIP_FRAME_IN_FORM(frame_in_form, strip, bytes, size);
}

static bool has_avx2(void) {
	return __builtin_cpu_supports("avx2");
}

const struct vector_path vector_avx2 = {has_avx2, frame_avx2, LANES, .cost = 660};

#endif
