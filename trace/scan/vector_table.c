/* SPDX-License-Identifier: MIT */
#include "trace/scan/vector.h"

#define THIRD_BYTE UINT64_C(0xff0000)
/* In its second byte. */
#define GFX9_MISC_TYPE_BITS 0xe0

static bool is_extended(const struct token_format *format, unsigned first) {
	return format->level != GFX9 && first % 16 == EXTENDED_NIBBLE;
}

/* Whether the rows can give the deltas of the tokens that begin with this byte. */
static bool is_delta_in_rows(const struct token_format *format, unsigned first) {
	unsigned shift = format->shapes[first].delta_shift;

	if (is_extended(format, first))
		return shift != TOKEN_WIDE_DELTA;
	for (unsigned other = first % 16; other < 256; other += 16)
		if (format->shapes[other].delta_shift != shift)
			return false;
	return shift <= 5;
}

/* The step functions know which MISC tokens are rare, and filter REG tokens. */
static bool is_single(const struct frame_table *frames, unsigned first) {
	const struct token_format *format = frames->format;
	enum token_kind kind = format->shapes[first].kind;
	uint64_t rare = frames->rare[first];

	if (is_extended(format, first))
		rare &= ~THIRD_BYTE;
	else if (kind == TOKEN_MISC)
		rare = 0;
	return (frames->kept[first] && kind != TOKEN_REG) || rare ||
	       !is_delta_in_rows(format, first);
}

/* For all tokens whose first `bits` bits are those of `first`. No two tokens but padding may begin
 * in one byte, so an invalid one has to be wrong. */
static uint8_t length_of(const struct frame_table *frames, unsigned first, unsigned bits) {
	const struct token_shape *shape = &frames->format->shapes[first];
	uint8_t length = shape->kind == TOKEN_INVALID ? 2 : shape->nibbles;

	for (unsigned other = first; other < 256; other += 1U << bits)
		length |= is_single(frames, other) ? ROW_SINGLE : 0;
	return length;
}

static void fill_extended_row(struct vector_table *table, unsigned second) {
	const struct frame_table *frames = table->frames;
	unsigned first = second << 4 | EXTENDED_NIBBLE;
	const struct token_shape *shape = &frames->format->shapes[first];
	struct extended_rows *rows = &table->extended;
	bool doubled = shape->delta_shift == 7;

	rows->lengths[second] = length_of(frames, first, 8);
	rows->rare[second] = frames->rare[first] >> 16;
	if (!is_delta_in_rows(frames->format, first))
		return;
	rows->flags[second] = doubled ? ROW_DOUBLED | second >> 3 : 0;
	rows->delta_bits[second] = shape->delta_mask >> doubled;
}

static void fill_row(struct vector_table *table, unsigned low) {
	const struct frame_table *frames = table->frames;
	const struct token_shape *shape = &frames->format->shapes[low];
	struct vector_rows *rows = &table->rows;

	rows->lengths[0][low] = length_of(frames, low, 5);
	rows->lengths[1][low] = length_of(frames, 0x10 | low, 5);
	if (frames->kept[low] && shape->kind == TOKEN_REG)
		table->reg = low;
	if (!is_delta_in_rows(frames->format, low))
		return;
	rows->flags[low] = shape->delta_shift == 3 ? ROW_DOUBLED | low >> 3 : shape->delta_bias;
	rows->delta_bits[low] = shape->delta_shift == 3   ? shape->delta_mask >> 1
				: shape->delta_shift == 5 ? 0x80 | shape->delta_mask << 1
							  : shape->delta_mask;
}

/* A delta lies in the first two bytes. */
static void fill_byte_row(struct vector_table *table, unsigned first) {
	const struct frame_table *frames = table->frames;
	const struct token_shape *shape = &frames->format->shapes[first];
	struct byte_rows *rows = &table->bytes;

	rows->lengths[first] = length_of(frames, first, 8);
	if (frames->kept[first] && shape->kind == TOKEN_REG)
		rows->flags[first] = BYTE_REG;
	if (shape->kind == TOKEN_MISC) {
		rows->flags[first] = BYTE_MISC;
		rows->rare = frames->format->level == GFX9 ? GFX9_MISC_TYPE_BITS
							   : frames->rare[first] >> 16;
	}
	if (!is_delta_in_rows(frames->format, first))
		return;
	rows->delta_bits[first] = shape->delta_mask << shape->delta_shift >> 8;
	rows->flags[first] |=
		((first >> shape->delta_shift & shape->delta_mask) + shape->delta_bias) |
		(shape->delta_shift < 8 ? BYTE_SCALED : 0);
}

static void fill_single(struct vector_table *table, unsigned key) {
	const struct frame_table *frames = table->frames;
	unsigned time_shift = 32 + frames->format->step_shift;

	table->rare[key] = frames->rare[key];
	table->kept[key] = frames->kept[key];
	if (frames->multiplier[key] != 0 && !is_delta_in_rows(frames->format, key & 0xff))
		table->fields[key] = (time_shift - __builtin_ctzll(frames->multiplier[key])) |
				     __builtin_popcountll(frames->delta_mask[key]) << 8;
}

void vector_table_init(struct vector_table *table, const struct frame_table *frames,
		       const struct vector_path *path, bool timed) {
	*table = (struct vector_table){frames, path, timed, .reg = 16};
	for (unsigned nibble = 0; nibble < 16; nibble++) {
		if (!is_extended(frames->format, nibble))
			fill_row(table, nibble);
		fill_extended_row(table, nibble);
		table->rows.lengths_6[nibble] = length_of(frames, nibble << 4 | 6, 8);
	}
	for (unsigned first = 0; first < 256; first++)
		fill_byte_row(table, first);
	for (unsigned key = 0; key <= TABLE_KEY; key++)
		fill_single(table, key);
}
