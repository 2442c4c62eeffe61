/* SPDX-License-Identifier: MIT */
#include "trace/scan/count.h"
#include "trace/scan/wave_vector.h"

#define CHUNK_RECORDS 256
/* Stands for the slot of any record that is no usual start or end. */
#define NO_SLOT MAX_WAVE_SLOTS

static bool is_occupied(const struct wave_count *count, unsigned slot) {
	return count->occupied[slot] && count->named[slot] > count->breaks_at_header;
}

static void feed_preemption(struct wave_count *count, const struct token_format *format,
			    uint64_t bits) {
	unsigned slot = token_slot_number(&format->start_slot, bits);
	enum wave_start_kind kind = token_start_kind(format, bits, is_occupied(count, slot));

	count->any_saved |= kind == WAVE_START_SAVE;
	if (kind != WAVE_START_RESTORE ||
	    (count->occupied[slot] && count->named[slot] == count->breaks + 2))
		return;
	count->waves += !count->any_saved;
	count->named[slot] = count->breaks + 2;
	count->occupied[slot] = true;
}

static void feed_other(struct wave_count *count, const struct token_format *format,
		       const struct token *token) {
	if (token->kind == TOKEN_HEADER || token_is_loss(format, token))
		count->breaks += 2;
	if (token->kind == TOKEN_HEADER) {
		count->breaks_at_header = count->breaks;
		count->any_saved = false;
	}
}

/* A key is twice the slot, plus 1 for a start. */
static _always_inline_ void read_keys(uint32_t *keys, const struct token_format *format,
				      const struct scan_record *records, size_t count) {
	const struct wave_layout layout = wave_layout_of(format);

	for (size_t i = 0; i < count; i += WIDTH) {
		struct wave_vector waves;

		wave_vector_read(&waves, layout, records + i);

		vector plain = waves.usual | waves.ends;

		AT(keys, i) = ((2 * waves.slots - waves.starts) & plain) | (2 * NO_SLOT & ~plain);
	}
}

static WIDE void read_keys_wide(uint32_t *keys, const struct token_format *format,
				const struct scan_record *records, size_t count) {
	read_keys(keys, format, records, count);
}

/* Takes keys from `index` on, and gives the index of the first whose slot is new or is none. */
static size_t take_keys(struct wave_count *count, const uint32_t *keys, size_t index,
			size_t n_keys) {
	const uint64_t now = count->breaks + 2;
	uint64_t starts = 0;

#pragma GCC unroll 4
	for (; index < n_keys; index++) {
		uint32_t key = keys[index];

		if (unlikely(count->named[key / 2] != now))
			break;
		count->occupied[key / 2] = key % 2;
		starts += key % 2;
	}
	count->waves += starts;
	return index;
}

/* Gives whether the record is neither a start nor an end. */
static bool feed_unusual(struct wave_count *count, const struct token_format *format, uint32_t key,
			 uint64_t bits) {
	struct token token = {format->shapes[bits & 0xff].kind, .bits = bits};
	unsigned slot = key / 2;

	if (slot != NO_SLOT) {
		count->waves += key % 2 || !is_occupied(count, slot);
		count->named[slot] = count->breaks + 2;
		count->occupied[slot] = key % 2;
	} else if (token.kind == TOKEN_WAVE_START) {
		feed_preemption(count, format, bits);
	} else {
		feed_other(count, format, &token);
		return true;
	}
	return false;
}

size_t wave_count_feed(struct wave_count *count, const struct token_format *format,
		       struct scan_record *records, size_t n_records, bool drops) {
	size_t left = 0;

	for (size_t first = 0; first < n_records; first += CHUNK_RECORDS) {
		size_t n_keys = MIN(n_records - first, CHUNK_RECORDS);
		uint32_t keys[CHUNK_RECORDS];

		if (count->wide)
			read_keys_wide(keys, format, records + first, n_keys);
		else
			read_keys(keys, format, records + first, n_keys);
		for (size_t i = 0; (i = take_keys(count, keys, i, n_keys)) < n_keys; i++)
			if (feed_unusual(count, format, keys[i], records[first + i].bits) && drops)
				records[left++] = records[first + i];
	}
	return drops ? left : n_records;
}
