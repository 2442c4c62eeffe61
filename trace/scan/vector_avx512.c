/* SPDX-License-Identifier: MIT */
/* The steps of vector framing for 64 readers. VBMI's permutes look up a whole byte. */

#include "trace/scan/strip.h"

#ifdef __x86_64__

/* The tests also compile this file for other processors, with intrinsics in plain C. */
#ifndef AVX512
#include <immintrin.h>

#define AVX512 __attribute__((target("avx512f,avx512bw,avx512vbmi")))
#define HAS_AVX512 (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi"))
#endif

#define LANES 64

#define ALL(value) _mm512_set1_epi8((char)(value))
#define AND(a, b) _mm512_and_si512(a, b)
#define LOW(bytes) AND(bytes, ALL(0xf))
#define HIGH(bytes) LOW(_mm512_srli_epi16(bytes, 4))
#define IS(bytes, value) _mm512_cmpeq_epi8_mask(bytes, ALL(value))
#define HAS(bytes, bits) _mm512_test_epi8_mask(bytes, ALL(bits))
#define CHOOSE(condition, yes, no) _mm512_mask_blend_epi8(condition, no, yes)
#define LOAD_16(bytes) _mm_loadu_si128((const void *)(bytes))
#define LOOK_UP_NIBBLES(table, nibbles)                                                            \
	_mm512_shuffle_epi8(_mm512_broadcast_i32x4(LOAD_16(table)), nibbles)

/* Byte i of every reader, of which the last ones are the first of the next tile; and the same a
 * nibble later. */
struct tile {
	__m512i columns[TILE_BYTES + AHEAD_BYTES], shifted[TILE_BYTES + AHEAD_BYTES];
};

/* What goes from one step to the next. */
struct lanes {
	__m512i ahead, sums[2], address[2];
};

/* Turns 16 bytes of each reader into 16 columns. */
static AVX512 void transpose(__m512i columns[16], const uint8_t *bytes, size_t stride) {
	__m512i rows[16], mixed[16];

#pragma GCC unroll 16
	for (size_t i = 0; i < 16; i++) {
		rows[i] = _mm512_broadcast_i32x4(LOAD_16(bytes + i * stride));
		rows[i] = _mm512_inserti32x4(rows[i], LOAD_16(bytes + (i + 16) * stride), 1);
		rows[i] = _mm512_inserti32x4(rows[i], LOAD_16(bytes + (i + 32) * stride), 2);
		rows[i] = _mm512_inserti32x4(rows[i], LOAD_16(bytes + (i + 48) * stride), 3);
	}
#pragma GCC unroll 4
	for (unsigned round = 0; round < 4; round++) {
#pragma GCC unroll 8
		for (size_t i = 0; i < 8; i++) {
			mixed[2 * i] = _mm512_unpacklo_epi8(rows[i], rows[i + 8]);
			mixed[2 * i + 1] = _mm512_unpackhi_epi8(rows[i], rows[i + 8]);
		}
#pragma GCC unroll 16
		for (size_t i = 0; i < 16; i++)
			rows[i] = mixed[i];
	}
#pragma GCC unroll 16
	for (size_t i = 0; i < 16; i++)
		columns[i] = rows[i];
}

/* Gives 0 for the readers that are not among `where`. */
static AVX512 _always_inline_ __m512i look_up(const uint8_t table[256], uint64_t where,
					      __m512i bytes) {
	__m512i low = _mm512_maskz_permutex2var_epi8(where, _mm512_loadu_si512(table), bytes,
						     _mm512_loadu_si512(table + 64));
	__m512i high = _mm512_maskz_permutex2var_epi8(where, _mm512_loadu_si512(table + 128), bytes,
						      _mm512_loadu_si512(table + 192));

	return CHOOSE(_mm512_movepi8_mask(bytes), high, low);
}

static AVX512 _always_inline_ void mark(uint8_t *bits, size_t step, uint64_t mask) {
	memcpy(bits + step * sizeof(mask), &mask, sizeof(mask));
}

/* Adds `plain`, and `scaled` times `scale`. */
static AVX512 _always_inline_ void add_deltas(struct strip *strip, struct lanes *lanes, size_t step,
					      __m512i plain, __m512i scaled, short scale) {
	/* Unpacking works within 16 bytes, and this puts the readers back in order. */
	const __m512i order[2] = {_mm512_set_epi64(11, 10, 3, 2, 9, 8, 1, 0),
				  _mm512_set_epi64(15, 14, 7, 6, 13, 12, 5, 4)};
	const __m512i weights = _mm512_set1_epi16((short)(scale << 8 | 1));

	lanes->sums[0] = _mm512_add_epi16(
		lanes->sums[0], _mm512_maddubs_epi16(_mm512_unpacklo_epi8(plain, scaled), weights));
	lanes->sums[1] = _mm512_add_epi16(
		lanes->sums[1], _mm512_maddubs_epi16(_mm512_unpackhi_epi8(plain, scaled), weights));
#pragma GCC unroll 2
	for (size_t i = 0; i < 2; i++)
		_mm512_storeu_si512(
			&strip->sums[step * LANES + i * LANES / 2],
			_mm512_permutex2var_epi64(lanes->sums[0], order[i], lanes->sums[1]));
}

static AVX512 _always_inline_ uint64_t may_be_wanted(const struct lanes *lanes,
						     const struct register_filter *filter) {
	return _mm512_test_epi8_mask(
		AND(LOOK_UP_NIBBLES(filter->boxes[0], LOW(lanes->address[0])),
		    LOOK_UP_NIBBLES(filter->boxes[1], HIGH(lanes->address[0]))),
		AND(LOOK_UP_NIBBLES(filter->boxes[2], LOW(lanes->address[1])),
		    LOOK_UP_NIBBLES(filter->boxes[3], HIGH(lanes->address[1]))));
}

static AVX512 _always_inline_ void take_step(const struct byte_rows *rows, bool words, bool timed,
					     struct strip *strip, struct lanes *lanes,
					     const struct tile *tile, size_t column, size_t step) {
	uint64_t begins = _mm512_cmpgt_epi8_mask(ALL(2), lanes->ahead);
	/* A token begins in the high nibble also after a NOP in the low one. */
	uint64_t odd =
		words ? 0 : IS(lanes->ahead, 1) | (begins & ~HAS(tile->columns[column], 0xf));
	__m512i bytes[AHEAD_BYTES];

#pragma GCC unroll 4
	for (size_t i = 0; i < AHEAD_BYTES; i++)
		bytes[i] =
			words ? tile->columns[column + i]
			      : CHOOSE(odd, tile->shifted[column + i], tile->columns[column + i]);

	__m512i length = look_up(rows->lengths, begins, bytes[0]),
		flags = look_up(rows->flags, begins, bytes[0]);

	lanes->ahead = _mm512_add_epi8(
		_mm512_sub_epi8(CHOOSE(odd, ALL(1), lanes->ahead), ALL(words ? 4 : 2)),
		AND(length, ALL(ROW_LENGTH)));
	if (!words)
		_mm512_storeu_si512(&strip->shifts[step * LANES],
				    _mm512_maskz_mov_epi8(odd, ALL(4)));
	mark(strip->singles, step,
	     HAS(length, ROW_SINGLE) |
		     (HAS(flags, BYTE_MISC) & HAS(bytes[words ? 1 : 2], rows->rare)));
	if (!timed)
		return;

	uint64_t is_reg = HAS(flags, BYTE_REG), is_scaled = HAS(flags, BYTE_SCALED);
	__m512i second = AND(bytes[1], look_up(rows->delta_bits, begins, bytes[0]));
	__m512i first = AND(flags, ALL(BYTE_DELTA));

	mark(strip->regs, step, is_reg);
	lanes->address[0] = CHOOSE(is_reg, bytes[2], lanes->address[0]);
	lanes->address[1] = CHOOSE(is_reg, bytes[3], lanes->address[1]);
	add_deltas(strip, lanes, step, CHOOSE(is_scaled, first, _mm512_add_epi8(first, second)),
		   _mm512_maskz_mov_epi8(is_scaled, second), words ? 16 : 2);
}

static AVX512 _always_inline_ void load_tile(struct strip *strip, struct tile *tile, bool words,
					     const uint8_t *bytes) {
	size_t stride = strip->job->length / 2;
	uint64_t alike = UINT64_MAX;

	strip_prefetch(bytes, stride, LANES);
#pragma GCC unroll 4
	for (unsigned i = 0; i < AHEAD_BYTES; i++) {
		tile->columns[i] = _mm512_loadu_si512(strip->next_bytes[i]);
		alike &= IS(tile->columns[i], strip->job->header >> 8 * i);
	}
	strip->job->restarts |= alike;
	transpose(tile->columns + AHEAD_BYTES, bytes + AHEAD_BYTES, stride);
	transpose(tile->columns + AHEAD_BYTES + 16, bytes + AHEAD_BYTES + 16, stride);
#pragma GCC unroll 4
	for (unsigned i = 0; i < AHEAD_BYTES; i++)
		_mm512_storeu_si512(strip->next_bytes[i], tile->columns[TILE_BYTES + i]);
	if (!words)
#pragma GCC unroll 5
		for (unsigned i = 0; i < TILE_BYTES + AHEAD_BYTES - 1; i++)
			tile->shifted[i] = _mm512_or_si512(
				HIGH(tile->columns[i]),
				AND(_mm512_slli_epi16(tile->columns[i + 1], 4), ALL(0xf0)));
}

static AVX512 _always_inline_ void frame_in_form(struct strip *strip, bool words, bool timed,
						 const uint8_t *bytes, size_t size) {
	const struct byte_rows *rows = &strip->job->table->bytes;
	struct lanes lanes = {_mm512_loadu_si512(strip->ahead)};
	struct tile tile;

	for (size_t at = 0; at < size; at += GROUP_BYTES) {
		size_t column = at % TILE_BYTES;

		if (column == 0)
			load_tile(strip, &tile, words, bytes + at);
#pragma GCC unroll 8
		for (size_t i = 0; i < GROUP_BYTES; i += 1 + words)
			take_step(rows, words, timed, strip, &lanes, &tile, column + i,
				  (at >> words) + (i >> words));
		if (timed)
			strip->wanted[at / GROUP_BYTES] = may_be_wanted(&lanes, strip->job->filter);
	}
	_mm512_storeu_si512(strip->ahead, lanes.ahead);
}

static AVX512 void frame_avx512(struct strip *strip, const uint8_t *bytes, size_t size) {
	STRIP_FRAME_IN_FORM(frame_in_form, strip, bytes, size);
}

static bool has_avx512(void) {
	return HAS_AVX512;
}

const struct vector_path vector_avx512 = {has_avx512, frame_avx512, LANES, .cost = 400};

#endif
