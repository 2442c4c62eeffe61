/* SPDX-License-Identifier: MIT */
#include "trace/scan/vector.h"

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))
#define TILE_BYTES 32

/* Tables of 16 bytes, for a shuffle. All but two go by a token's first nibble. */
struct rows {
	/* By the lowest bit of the second nibble; and by all of it, where the first is 1 or 6. */
	uint8_t lengths[2][16], lengths_1[16], lengths_6[16];
	/* A delta is a constant, and masks of the second nibble as it is, doubled and halved. */
	uint8_t constant[16], same[16], doubled[16], halved[16];
	/* Such tokens are looked at singly, and have no delta here. */
	uint8_t single[16];
};

struct tile {
	/* Byte i of every reader. The last is the first of the next tile. */
	__m256i columns[TILE_BYTES + 1];
	/* Nibbles from each reader's next byte to its next token. */
	__m256i ahead;
	/* By byte: the readers in which a single token begins, and those in which it is in the high
	 * nibble. */
	uint32_t single[TILE_BYTES], odd[TILE_BYTES];
	/* By byte and reader: the deltas within the tile so far. */
	_Alignas(32) uint16_t steps[TILE_BYTES][VECTOR_READERS];
};

bool vector_is_available(void) {
	return __builtin_cpu_supports("avx2");
}

static bool is_single(const struct frame_table *table, unsigned low) {
	const struct token_format *format = table->format;
	/* frame_words() knows which MISC tokens are rare. */
	bool known = format->level == GFX9 && format->shapes[low].kind == TOKEN_MISC;

	for (unsigned first = low; first < 256; first += 16) {
		const struct token_shape *shape = &format->shapes[first];

		if (table->kept[first] || (table->rare[first] && !known) ||
		    shape->delta_shift > 5 || shape->delta_shift != format->shapes[low].delta_shift)
			return true;
	}
	return false;
}

/* No two tokens but padding may begin in one byte, so an invalid one has to be wrong. */
static uint8_t length_of(const struct token_shape *shape) {
	return shape->kind == TOKEN_INVALID ? 2 : shape->nibbles;
}

static struct rows make_rows(const struct frame_table *table) {
	const struct token_shape *shapes = table->format->shapes;
	struct rows rows = {};

	for (unsigned nibble = 0; nibble < 16; nibble++) {
		const struct token_shape *shape = &shapes[nibble];

		rows.lengths[0][nibble] = length_of(shape);
		rows.lengths[1][nibble] = length_of(&shapes[0x10 | nibble]);
		rows.lengths_1[nibble] = length_of(&shapes[nibble << 4 | 1]);
		rows.lengths_6[nibble] = length_of(&shapes[nibble << 4 | 6]);
		if (is_single(table, nibble)) {
			rows.single[nibble] = UINT8_MAX;
			continue;
		}
		rows.constant[nibble] =
			shape->delta_bias + (shape->delta_shift == 3 ? nibble >> 3 : 0);
		rows.doubled[nibble] = shape->delta_shift == 3 ? shape->delta_mask : 0;
		rows.same[nibble] = shape->delta_shift == 4 ? shape->delta_mask : 0;
		rows.halved[nibble] = shape->delta_shift == 5 ? shape->delta_mask : 0;
	}
	return rows;
}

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
#define CHOOSE(condition, yes, no) _mm256_blendv_epi8(no, yes, condition)

static AVX2 _always_inline_ void add_steps(uint16_t *to, __m256i sums[2], __m256i deltas) {
	sums[0] = _mm256_add_epi16(sums[0], _mm256_cvtepu8_epi16(_mm256_castsi256_si128(deltas)));
	sums[1] = _mm256_add_epi16(sums[1],
				   _mm256_cvtepu8_epi16(_mm256_extracti128_si256(deltas, 1)));
	_mm256_store_si256((void *)to, sums[0]);
	_mm256_store_si256((void *)(to + 16), sums[1]);
}

static AVX2 void frame_nibbles(struct tile *restrict tile, const struct rows *restrict rows) {
	__m256i ahead = tile->ahead, sums[2] = {};

	for (size_t i = 0; i < TILE_BYTES; i++) {
		__m256i low = LOW(tile->columns[i]), high = HIGH(tile->columns[i]);
		__m256i begins = _mm256_cmpgt_epi8(ALL(2), ahead);
		/* A token begins in the high nibble also after a NOP in the low one. */
		__m256i odd = IS(ahead, 1) | IS(low, 0);
		__m256i first = CHOOSE(odd, high, low),
			second = CHOOSE(odd, LOW(tile->columns[i + 1]), high);

		__m256i length =
			CHOOSE(_mm256_slli_epi16(second, 7), LOOK_UP(rows->lengths[1], first),
			       LOOK_UP(rows->lengths[0], first));
		length = CHOOSE(IS(first, 1), LOOK_UP(rows->lengths_1, second), length);
		length = CHOOSE(IS(first, 6), LOOK_UP(rows->lengths_6, second), length);
		ahead = _mm256_sub_epi8(CHOOSE(begins, _mm256_sub_epi8(length, odd), ahead),
					ALL(2));

		__m256i delta = (second & LOOK_UP(rows->same, first)) |
				(_mm256_add_epi8(second, second) & LOOK_UP(rows->doubled, first)) |
				(_mm256_srli_epi16(second, 1) & LOOK_UP(rows->halved, first));
		add_steps(tile->steps[i], sums,
			  _mm256_add_epi8(delta, LOOK_UP(rows->constant, first)) & begins);
		tile->single[i] = _mm256_movemask_epi8(LOOK_UP(rows->single, first) & begins);
		tile->odd[i] = _mm256_movemask_epi8(odd);
	}
	tile->ahead = ahead;
}

/* GFX9. A MISC has eight bits of delta, and is rare unless the top three of its word are 0. */
static AVX2 void frame_words(struct tile *restrict tile, const struct rows *restrict rows) {
	__m256i ahead = tile->ahead, sums[2] = {};

	for (size_t i = 0; i < TILE_BYTES; i += 2) {
		__m256i first = LOW(tile->columns[i]), upper = tile->columns[i + 1],
			begins = IS(ahead, 0);
		__m256i single = LOOK_UP(rows->single, first) |
				 (IS(first, 0) & ~IS(upper & ALL((char)0xe0), 0));
		__m256i delta = HIGH(tile->columns[i]) | _mm256_slli_epi16(LOW(upper), 4);

		ahead = _mm256_sub_epi8(CHOOSE(begins, LOOK_UP(rows->lengths[0], first), ahead),
					ALL(4));
		add_steps(tile->steps[i], sums,
			  delta & LOOK_UP(rows->same, first) & begins & ~single);
		tile->single[i] = _mm256_movemask_epi8(single & begins);
	}
	memcpy(tile->steps[TILE_BYTES - 1], sums, sizeof(sums));
	tile->ahead = ahead;
}

static AVX2 void frame_tile(struct tile *tile, const struct rows *rows, bool words,
			    const uint8_t *bytes, size_t stride) {
	/* The processor does not follow so many streams by itself. Each tile asks for half of them.
	 */
	for (size_t i = (uintptr_t)bytes / TILE_BYTES % 2; i < VECTOR_READERS; i += 2)
		__builtin_prefetch(bytes + i * stride + 4 * TILE_BYTES);

	tile->columns[0] = tile->columns[TILE_BYTES];
	transpose(tile->columns + 1, bytes + 1, stride);
	transpose(tile->columns + 17, bytes + 17, stride);
	if (words)
		frame_words(tile, rows);
	else
		frame_nibbles(tile, rows);
}

struct vector_pass {
	const struct frame_table *table;
	const uint8_t *base;
	uint32_t length;
	struct reader *readers;
	/* By reader: the deltas of earlier tiles, in time steps. Those of single tokens are in its
	 * state. */
	uint32_t steps[VECTOR_READERS];
	struct tile tile;
};

static uint64_t time_of(const struct vector_pass *pass, uint64_t steps) {
	return steps << (32 + pass->table->format->step_shift);
}

static AVX2 size_t take_singles(struct vector_pass *pass, uint32_t position) {
	struct tile *tile = &pass->tile;
	uint32_t bytes = 0;
	size_t count = 0;

	for (unsigned i = 0; i < TILE_BYTES; i += 8) {
		__m256i none =
			_mm256_cmpeq_epi32(_mm256_loadu_si256((void *)&tile->single[i]), ALL(0));

		bytes |= (_mm256_movemask_ps(_mm256_castsi256_ps(none)) ^ 0xffU) << i;
	}
	for (; bytes != 0; count++) {
		unsigned byte = __builtin_ctz(bytes), index = __builtin_ctz(tile->single[byte]);
		uint64_t passed = time_of(pass, pass->steps[index] + tile->steps[byte][index]);
		struct reader *reader = &pass->readers[index];

		tile->single[byte] &= tile->single[byte] - 1;
		bytes &= bytes - (tile->single[byte] == 0);
		reader->state += passed + position + index * pass->length + byte * 2 +
				 (tile->odd[byte] >> index & 1);
		/* This voids its times, so that its piece is framed again. */
		if (reader_step(pass->table, pass->base, reader) == TOKEN_INVALID)
			reader->stamped = READER_MAX_STAMPED + 1;
		reader->state = (reader->state - passed) >> 32 << 32;
	}
	return count;
}

AVX2 size_t vector_frame(const struct frame_table *table, const uint8_t *base, uint32_t first,
			 uint32_t length, struct reader readers[VECTOR_READERS],
			 uint32_t starts[VECTOR_READERS]) {
	struct vector_pass pass = {table, base, length, readers};
	const uint8_t *ahead = (const uint8_t *)&pass.tile.ahead;
	const struct rows rows = make_rows(table);
	bool words = table->format->level == GFX9;
	size_t singles = 0;

	for (uint32_t at = first - VECTOR_LEAD_NIBBLES; at < first; at += 2 * TILE_BYTES)
		frame_tile(&pass.tile, &rows, words, base + at / 2, length / 2);
	for (unsigned i = 0; i < VECTOR_READERS; i++)
		starts[i] = first + i * length + ahead[i];

	for (uint32_t at = first; at < first + length; at += 2 * TILE_BYTES) {
		frame_tile(&pass.tile, &rows, words, base + at / 2, length / 2);
		singles += take_singles(&pass, at);
		for (unsigned i = 0; i < VECTOR_READERS; i++)
			pass.steps[i] += pass.tile.steps[TILE_BYTES - 1][i];
	}
	for (unsigned i = 0; i < VECTOR_READERS; i++)
		readers[i].state +=
			time_of(&pass, pass.steps[i]) + first + (i + 1) * length + ahead[i];
	return singles;
}

#else

bool vector_is_available(void) {
	return false;
}

size_t vector_frame(const struct frame_table *table, const uint8_t *base, uint32_t first,
		    uint32_t length, struct reader readers[VECTOR_READERS],
		    uint32_t starts[VECTOR_READERS]) {
	abort();
}

#endif
