/* SPDX-License-Identifier: MIT */
#include <stdlib.h>

#include "trace/scan/vector.h"

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,bmi2,popcnt")))
/* A REG is this long, so at most one begins in a group. */
#define GROUP_BYTES 8
/* So much of each piece is transposed at a time, and so much is framed before its singles are
 * taken. The deltas of a strip fit in 15 bits. */
#define TILE_BYTES 32
#define STRIP_BYTES 192
/* The address of a REG ends within so many bytes after its first. */
#define AHEAD_BYTES 4
#define ODD 0x8000U

struct pass {
	struct vector_job *job;
	size_t n_singles, n_records;
	/* Byte i of every reader. The last ones are the first of the next tile. */
	__m256i columns[TILE_BYTES + AHEAD_BYTES];
	/* The same, a nibble later. */
	__m256i shifted[TILE_BYTES + AHEAD_BYTES];
	/* Nibbles from each reader's next byte to its next token. */
	__m256i ahead;
	/* By byte of the strip and place_of() a reader: the deltas so far, and ODD if a token that
	 * begins in the byte does so in its high nibble. */
	union {
		__m256i vectors[2];
		uint16_t places[VECTOR_READERS];
	} steps[STRIP_BYTES];
	/* By group and reader: a bit for each byte in which a single begins. */
	union {
		__m256i vector;
		uint8_t readers[VECTOR_READERS];
	} marks[STRIP_BYTES / GROUP_BYTES];
};

bool vector_is_available(void) {
	return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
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
#define ADD(a, b) _mm256_add_epi8(a, b)
#define CHOOSE(condition, yes, no) _mm256_blendv_epi8(no, yes, condition)

/* Where unpacking puts a byte. */
static unsigned place_of(unsigned reader) {
	return (reader & 7) | (reader & 8) << 1 | (reader & 16) >> 1;
}

/* What goes from one byte to the next within a strip. */
struct lanes {
	__m256i ahead, odd, sums[2];
};

/* What is gathered over a group. Marks come in at the top, a bit a byte. */
struct group {
	__m256i unmarked, reg_mark, address[2];
};

static AVX2 _always_inline_ void add_deltas(struct lanes *lanes, __m256i *to, __m256i low,
					    __m256i high) {
	to[0] = lanes->sums[0] = _mm256_add_epi16(lanes->sums[0], _mm256_unpacklo_epi8(low, high));
	to[1] = lanes->sums[1] = _mm256_add_epi16(lanes->sums[1], _mm256_unpackhi_epi8(low, high));
}

static AVX2 _always_inline_ void add_marks(struct group *group, __m256i single, __m256i is_reg) {
	group->unmarked = _mm256_avg_epu8(group->unmarked, IS(single, 0));
	group->reg_mark = _mm256_avg_epu8(group->reg_mark, is_reg);
}

static AVX2 _always_inline_ void latch_address(struct group *group, __m256i is_reg, __m256i low,
					       __m256i high) {
	group->address[0] = CHOOSE(is_reg, low, group->address[0]);
	group->address[1] = CHOOSE(is_reg, high, group->address[1]);
}

static AVX2 _always_inline_ __m256i marks_of(const struct group *group,
					     const struct register_filter *filter) {
	__m256i boxes = LOOK_UP(filter->boxes[0], LOW(group->address[0])) &
			LOOK_UP(filter->boxes[1], HIGH(group->address[0])) &
			LOOK_UP(filter->boxes[2], LOW(group->address[1])) &
			LOOK_UP(filter->boxes[3], HIGH(group->address[1]));

	return ~group->unmarked | (group->reg_mark & ~IS(boxes, 0));
}

static AVX2 _always_inline_ void step_nibbles(const struct vector_table *table, struct lanes *lanes,
					      struct group *group, const __m256i *columns,
					      const __m256i *shifted, __m256i *steps) {
	const struct vector_rows *rows = &table->rows;
	const struct extended_rows *extended = &table->extended;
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

	__m256i flags = LOOK_UP(rows->flags, first) | LOOK_UP(extended->flags, extension);
	__m256i bits = LOOK_UP(rows->delta_bits, first);
	__m256i delta = (second & bits) | (CHOOSE(odd, shifted[1], columns[1]) &
					   LOOK_UP(extended->delta_bits, extension));
	__m256i twice = CHOOSE(flags, delta, ALL(0));

	add_deltas(lanes, steps,
		   ADD(CHOOSE(bits, _mm256_avg_epu8(delta, ALL(0)), ADD(delta, twice)),
		       flags & ALL(ROW_CONSTANT)),
		   _mm256_sub_epi8((odd ^ TAKE(lanes->odd, odd)) & ALL((char)(ODD >> 8)),
				   _mm256_cmpgt_epi8(ALL(0), twice)));

	__m256i third = CHOOSE(odd, shifted[2], columns[2]), is_reg = IS(first, (char)table->reg);

	add_marks(group, (length & ALL(ROW_SINGLE)) | (third & LOOK_UP(extended->rare, extension)),
		  is_reg);
	latch_address(group, is_reg, third, CHOOSE(odd, shifted[3], columns[3]));
}

/* GFX9. A MISC has eight bits of delta, and is rare unless the top three of its word are 0. */
static AVX2 _always_inline_ void step_word(const struct vector_table *table, struct lanes *lanes,
					   struct group *group, const __m256i *columns,
					   __m256i *steps) {
	const struct vector_rows *rows = &table->rows;
	__m256i first = LOW(columns[0]) | _mm256_cmpgt_epi8(lanes->ahead, ALL(0));
	__m256i delta = HIGH(columns[0]) | _mm256_slli_epi16(LOW(columns[1]), 4);
	__m256i is_reg = IS(first, (char)table->reg), length = LOOK_UP(rows->lengths[0], first);

	lanes->ahead = ADD(ADD(lanes->ahead, ALL(-4)), length & ALL(ROW_LENGTH));
	add_deltas(lanes, steps, delta & LOOK_UP(rows->delta_bits, first), ALL(0));
	add_marks(group, (length & ALL(ROW_SINGLE)) | (IS(first, 0) & columns[1] & ALL((char)0xe0)),
		  is_reg);
	add_marks(group, ALL(0), ALL(0));
	latch_address(group, is_reg, columns[2], columns[3]);
}

/* Gives the readers whose tile begins as the header does. */
static AVX2 _always_inline_ uint32_t load_tile(struct pass *pass, bool words,
					       const uint8_t *bytes) {
	size_t stride = pass->job->length / 2;
	__m256i alike = ALL(-1);

	/* The processor does not follow so many streams by itself. Each tile asks for half of them.
	 */
#pragma GCC unroll 16
	for (size_t i = 0; i < VECTOR_READERS; i += 2)
		__builtin_prefetch(bytes + (i + (uintptr_t)bytes / TILE_BYTES % 2) * stride +
				   4 * TILE_BYTES);
#pragma GCC unroll 4
	for (unsigned i = 0; i < AHEAD_BYTES; i++) {
		pass->columns[i] = pass->columns[TILE_BYTES + i];
		alike &= IS(pass->columns[i], (char)(pass->job->header >> 8 * i));
	}
	transpose(pass->columns + AHEAD_BYTES, bytes + AHEAD_BYTES, stride);
	transpose(pass->columns + AHEAD_BYTES + 16, bytes + AHEAD_BYTES + 16, stride);
	if (!words)
#pragma GCC unroll 5
		for (unsigned i = 0; i < TILE_BYTES + AHEAD_BYTES - 1; i++)
			pass->shifted[i] = HIGH(pass->columns[i]) |
					   _mm256_slli_epi16(LOW(pass->columns[i + 1]), 4);
	return _mm256_movemask_epi8(alike);
}

static AVX2 _always_inline_ void frame_strip(struct pass *pass, bool words, const uint8_t *bytes,
					     size_t size) {
	const struct vector_table *table = pass->job->table;
	struct lanes lanes = {pass->ahead};

	for (size_t at = 0; at < size; at += GROUP_BYTES) {
		size_t column = at % TILE_BYTES;
		struct group group = {};

		if (column == 0)
			pass->job->restarts |= load_tile(pass, words, bytes + at);
#pragma GCC unroll 8
		for (size_t i = 0; i < GROUP_BYTES; i += 1 + words)
			if (words)
				step_word(table, &lanes, &group, pass->columns + column + i,
					  pass->steps[at + i].vectors);
			else
				step_nibbles(table, &lanes, &group, pass->columns + column + i,
					     pass->shifted + column + i,
					     pass->steps[at + i].vectors);
		pass->marks[at / GROUP_BYTES].vector = marks_of(&group, pass->job->filter);
	}
	pass->ahead = lanes.ahead;
}

/* Lists the bytes of a strip in which a reader's singles begin. */
static AVX2 _always_inline_ uint8_t *list_singles(const struct pass *pass, unsigned reader,
						  size_t size, uint8_t *next) {
	const uint64_t *set_bits = pass->job->table->set_bits;
	uint64_t first = 0;

	for (size_t tile = 0; tile < size / TILE_BYTES; tile++)
#pragma GCC unroll 4
		for (size_t i = 0; i < TILE_BYTES / GROUP_BYTES; i++) {
			uint64_t marks =
				pass->marks[tile * (TILE_BYTES / GROUP_BYTES) + i].readers[reader];
			uint64_t bytes = set_bits[marks] + first;

			memcpy(next, &bytes, sizeof(bytes));
			next += __builtin_popcountll(marks);
			first += GROUP_BYTES * UINT64_C(0x0101010101010101);
		}
	return next;
}

/* Adds what the rows do not have of its delta, and says whether it is kept. */
static AVX2 _always_inline_ bool take_special(const struct vector_table *table,
					      struct reader *reader, uint64_t bits,
					      unsigned step_shift, uint32_t *time) {
	const struct vector_special *special = &table->specials[bits & TABLE_KEY];
	uint32_t delta = (bits >> special->delta_shift & special->delta_mask) << step_shift;
	uint64_t state = 0;

	if (likely(!(bits & special->rare))) {
		*time += delta;
		return special->kept;
	}

	const struct token_shape *shape = &table->frames->format->shapes[bits & 0xff];
	bool recorded = reader_take_rare(table->frames, reader, &state, bits);

	/* This voids its times, so that its piece is framed again. */
	if (shape->kind == TOKEN_INVALID)
		reader->stamped = READER_MAX_STAMPED + 1;
	*time += shape->delta_shift == TOKEN_WIDE_DELTA ? state >> 32 : delta;
	return special->kept || recorded;
}

/* With `all_special`, there is no branch on whether a single is special or kept. */
static AVX2 _always_inline_ void take_singles(struct pass *pass, bool words, bool all_special,
					      unsigned index, uint32_t position, size_t size) {
	const struct vector_table *table = pass->job->table;
	const uint8_t *bytes = pass->job->base + position / 2;
	const uint16_t *steps = pass->steps->places + place_of(index);
	const unsigned step_shift = words ? 2 : 0;
	const uint64_t specials = table->special;
	struct reader *reader = &pass->job->readers[index];
	struct scan_record *next = reader->next;
	uint32_t time = reader->state >> 32;
	uint8_t singles[STRIP_BYTES + sizeof(uint64_t)];
	const uint8_t *end = list_singles(pass, index, size, singles);

	for (const uint8_t *single = singles; single < end; single++) {
		size_t byte = *single;
		uint32_t step = steps[byte * VECTOR_READERS], odd = words ? 0 : step / ODD;
		uint64_t bits = rgp_load_u64(bytes + byte);
		bool kept = true;

		/* Where the two loads overlap, they agree. */
		if (!words)
			bits = bits >> 4 * odd | rgp_load_u64(bytes + byte + 1) << (8 - 4 * odd);

		if (all_special)
			kept = take_special(table, reader, bits, step_shift, &time);
		else if ((specials >> bits % 64 & 1) &&
			 !take_special(table, reader, bits, step_shift, &time))
			continue;
		*next = (struct scan_record){bits, position + 2 * byte + odd,
					     time + (step % ODD << step_shift)};
		next += kept;
	}
	time += steps[(size - 1 - words) * VECTOR_READERS] % ODD << step_shift;
	pass->n_singles += end - singles;
	pass->n_records += next - reader->next;
	reader->state = (uint64_t)time << 32;
	reader->next = next;
}

/* A function of its own has the registers to itself. */
static AVX2 __attribute__((noinline)) void take_strip(struct pass *pass, bool words,
						      uint32_t position, size_t size) {
	/* Where many singles are not kept, as in quiet times, branches would be mispredicted. */
	bool all_special = pass->n_records * 8 < pass->n_singles * 7;

	for (unsigned i = 0; i < VECTOR_READERS; i++, position += pass->job->length)
		if (words)
			take_singles(pass, true, false, i, position, size);
		else if (all_special)
			take_singles(pass, false, true, i, position, size);
		else
			take_singles(pass, false, false, i, position, size);
}

static AVX2 _always_inline_ void frame_pieces(struct pass *pass, bool words) {
	struct vector_job *job = pass->job;
	const uint8_t *ahead = (const uint8_t *)&pass->ahead;

	frame_strip(pass, words, job->base + (job->first - VECTOR_LEAD_NIBBLES) / 2,
		    VECTOR_LEAD_NIBBLES / 2);
	job->restarts = 0;
	for (unsigned i = 0; i < VECTOR_READERS; i++)
		job->starts[i] = job->first + i * job->length + ahead[i];

	for (uint32_t at = 0; at < job->length; at += 2 * STRIP_BYTES) {
		size_t size = MIN(STRIP_BYTES, (job->length - at) / 2);

		frame_strip(pass, words, job->base + (job->first + at) / 2, size);
		take_strip(pass, words, job->first + at, size);
	}
	for (unsigned i = 0; i < VECTOR_READERS; i++)
		job->readers[i].state += job->first + (i + 1) * job->length + ahead[i];
}

AVX2 void vector_frame(struct vector_job *job) {
	struct pass pass;

	pass.job = job;
	pass.n_singles = pass.n_records = 0;
	pass.ahead = ALL(0);
	memset(pass.columns, 0, sizeof(pass.columns));
	if (job->table->frames->format->level == GFX9)
		frame_pieces(&pass, true);
	else
		frame_pieces(&pass, false);
}

#else

bool vector_is_available(void) {
	return false;
}

void vector_frame(struct vector_job *job) {
	abort();
}

#endif
