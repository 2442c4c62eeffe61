/* SPDX-License-Identifier: MIT */
#include "trace/scan/count.h"

static bool is_occupied(const struct wave_count *count, uint64_t slot) {
	return (slot & 1) & (slot > count->breaks_at_header + 1);
}

static void feed_preemption(struct wave_count *count, const struct token_format *format,
			    uint64_t bits) {
	uint64_t *slot = &count->slots[token_slot_number(&format->start_slot, bits)];
	enum wave_start_kind kind = token_start_kind(format, bits, is_occupied(count, *slot));

	count->any_saved |= kind == WAVE_START_SAVE;
	if (kind != WAVE_START_RESTORE || *slot == count->breaks + 3)
		return;
	count->waves += !count->any_saved;
	*slot = count->breaks + 3;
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

void wave_count_feed(struct wave_count *count, const struct token_format *format,
		     const struct scan_batch *batch) {
	const struct token_slot_form forms[2] = {format->end_slot, format->start_slot};

	FOREACH_ARRAY (record, batch->records, batch->count) {
		struct token token = {.kind = format->shapes[record->bits & 0xff].kind,
				      .bits = record->bits};
		bool start = token.kind == TOKEN_WAVE_START;

		if (!(TOKEN_BIT(token.kind) & WAVE_COUNT_KINDS)) {
			feed_other(count, format, &token);
		} else if (unlikely(start & token_start_is_preemption(format, token.bits))) {
			feed_preemption(count, format, token.bits);
		} else {
			/* Starts and ends come in no order that could be predicted. */
			uint64_t *slot =
				&count->slots[token_slot_number(&forms[start], token.bits)];

			count->waves +=
				start | ((*slot < count->breaks + 2) & !is_occupied(count, *slot));
			*slot = count->breaks + 2 + start;
		}
	}
}
