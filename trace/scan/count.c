/* SPDX-License-Identifier: MIT */
#include "trace/scan/count.h"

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

size_t wave_count_feed(struct wave_count *count, const struct token_format *format,
		       struct scan_record *records, size_t n_records, bool drops) {
	struct scan_record *next = records;
	uint64_t starts = 0, now = count->breaks + 2;

	FOREACH_ARRAY (record, records, n_records) {
		uint32_t bits = record->bits;
		const struct token_wave_form *form = &format->wave_forms[bits % WAVE_KEYS];

		if (!token_is_usual_wave(form, bits)) {
			if (form->is_start) {
				feed_preemption(count, format, bits);
				continue;
			}
			feed_other(count, format,
				   &(struct token){format->shapes[bits & 0xff].kind,
						   .bits = record->bits});
			now = count->breaks + 2;
			if (drops)
				*next++ = *record;
			continue;
		}

		/* Starts and ends come in no order that could be predicted. */
		unsigned slot = token_wave_slot(form, bits);

		if (unlikely(count->named[slot] != now)) {
			count->waves += !form->is_start && !is_occupied(count, slot);
			count->named[slot] = now;
		}
		count->occupied[slot] = form->is_start;
		starts += form->is_start;
	}
	count->waves += starts;
	return drops ? (size_t)(next - records) : n_records;
}
