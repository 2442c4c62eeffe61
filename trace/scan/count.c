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

void wave_count_init(struct wave_count *waves, const struct token_format *format) {
	struct wave_reading *readings = waves->readings;
	struct token_field count = format->start_count;

	for (unsigned key = 0; key < WAVE_KEYS; key++) {
		bool start = token_matches(key, format->start_slot.kind);
		const struct token_slot_form *form =
			start ? &format->start_slot : &format->end_slot;

		readings[key] = (struct wave_reading){form->mask, form->doubled, form->shift, start,
						      .n_rare = !token_matches(key, form->kind)};
		if (!start)
			continue;
		readings[key].count_mask = ((1U << count.width) - 1) << count.shift;
		readings[key].first_rare = (uint32_t)format->preemption_first << count.shift;
		readings[key].n_rare = (format->preemption_last - format->preemption_first + 1U)
				       << count.shift;
	}
}

size_t wave_count_feed(struct wave_count *count, const struct token_format *format,
		       struct scan_record *records, size_t n_records, bool drops) {
	struct scan_record *next = records;
	uint64_t starts = 0, now = count->breaks + 2;

	FOREACH_ARRAY (record, records, n_records) {
		uint32_t bits = record->bits;
		const struct wave_reading *reading = &count->readings[bits % WAVE_KEYS];

		if ((bits & reading->count_mask) - reading->first_rare < reading->n_rare) {
			if (reading->start) {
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
		unsigned slot =
			((bits & reading->mask) + (bits & reading->doubled)) >> reading->shift;

		if (unlikely(count->named[slot] != now)) {
			count->waves += !reading->start && !is_occupied(count, slot);
			count->named[slot] = now;
		}
		count->occupied[slot] = reading->start;
		starts += reading->start;
	}
	count->waves += starts;
	return drops ? (size_t)(next - records) : n_records;
}
