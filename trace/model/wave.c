/* SPDX-License-Identifier: MIT */
#include "trace/model/wave.h"
#include "trace/model/preemption.h"

/* The rules are those of residency.h. */

struct slot {
	struct wave wave;
	/* One more than the number of the wave's launch, or 0. */
	uint64_t launch;
	/* What `breaks` was at the latest token that named the slot. */
	uint64_t breaks;
	bool occupied;
};

struct wave_iterator {
	const struct model *model;
	/* NULL before the first and between two engines. */
	struct launch_tracker *tracker;
	const struct model_engine *engine;
	struct token_cursor cursor;
	bool at_end;

	struct slot slots[MAX_WAVE_SLOTS];
	size_t n_occupied;
	struct saved_waves saved;
	/* Counts the starts of traces and the losses. After each, what the slots hold is unknown.
	 */
	uint64_t breaks, unknown_since;
	/* The slots that were named since. */
	uint16_t known[MAX_WAVE_SLOTS];
	size_t n_known;
	/* When the latest token came that told more than the time. */
	uint64_t heard;
	/* Where a trace ends: the next slot to look at for a wave that is left over. */
	size_t left_over;
};

struct wave_iterator *wave_iterator_new(const struct model *model) {
	struct wave_iterator *iterator = calloc(1, sizeof(*iterator));

	if (iterator) {
		iterator->model = model;
		iterator->engine = model->engines;
		iterator->left_over = MAX_WAVE_SLOTS;
	}
	return iterator;
}

void wave_iterator_free(struct wave_iterator *iterator) {
	if (iterator)
		launch_tracker_free(iterator->tracker);
	free(iterator);
}

static bool is_known(const struct wave_iterator *iterator, const struct slot *slot) {
	return slot->breaks == iterator->breaks;
}

static void make_known(struct wave_iterator *iterator, struct slot *slot) {
	if (TAKE(slot->breaks, iterator->breaks) != iterator->breaks)
		iterator->known[iterator->n_known++] = slot - iterator->slots;
}

/* The waves that are resident are last known to be so at `last`. */
static void forget_slots(struct wave_iterator *iterator, uint64_t last, uint64_t since) {
	while (iterator->n_known > 0)
		iterator->slots[iterator->known[--iterator->n_known]].wave.end = last;
	iterator->breaks++;
	iterator->unknown_since = since;
}

static bool take_wave(struct wave_iterator *iterator, struct slot *slot, bool ended,
		      struct wave *ret) {
	if (!TAKE(slot->occupied, false))
		return false;
	iterator->n_occupied--;
	*ret = slot->wave;
	if (ended || is_known(iterator, slot))
		ret->end = iterator->cursor.time;
	ret->ended = ended;
	return true;
}

static struct wave new_wave(const struct wave_iterator *iterator, struct wave_place place) {
	return (struct wave){.engine = iterator->engine,
			     .place = place,
			     .stage = STAGE_UNKNOWN,
			     .event = MODEL_NONE};
}

static bool read_end(struct wave_iterator *iterator, const struct token *token, struct wave *ret) {
	struct wave_place place = token_place(iterator->cursor.format, token);
	struct slot *slot = &iterator->slots[wave_place_index(place)];
	bool known = is_known(iterator, slot);

	make_known(iterator, slot);
	if (take_wave(iterator, slot, true, ret))
		return true;
	*ret = new_wave(iterator, place);
	ret->start = MIN(iterator->unknown_since, token->time);
	ret->end = token->time;
	ret->ended = true;
	return !known;
}

/* True if it displaces a wave whose end was lost. */
static bool read_start(struct wave_iterator *iterator, const struct token *token,
		       struct wave *ret) {
	struct wave_place place = token_place(iterator->cursor.format, token);
	struct slot *slot = &iterator->slots[wave_place_index(place)];
	enum wave_start_kind kind =
		token_start_kind(iterator->cursor.format, token->bits, slot->occupied);
	bool restored = kind == WAVE_START_RESTORE && !(slot->occupied && is_known(iterator, slot));

	if (kind == WAVE_START_SAVE)
		saved_waves_add(&iterator->saved, slot->occupied ? slot->launch : 0);
	if (kind != WAVE_START_NEW && !restored)
		return false;

	struct wave_origin origin = launch_tracker_origin(iterator->tracker, token->bits);
	bool displaced = take_wave(iterator, slot, false, ret);

	make_known(iterator, slot);
	slot->launch = restored        ? saved_waves_take(&iterator->saved)
		       : origin.launch ? origin.launch->number + 1
				       : 0;
	slot->wave = new_wave(iterator, place);
	slot->wave.start = token->time;
	slot->wave.started = true;
	slot->wave.restored = restored && iterator->saved.any;
	slot->wave.stage = origin.stage;
	if (slot->launch > 0)
		slot->wave.event = model_engine_event(iterator->engine, slot->launch - 1);
	slot->occupied = true;
	iterator->n_occupied++;
	return displaced;
}

/* Reads up to the next wave's end. False at the end of a trace. */
static bool read_wave(struct wave_iterator *iterator, struct wave *ret) {
	const struct token_format *format = iterator->cursor.format;
	struct token token;

	while (token_next(&iterator->cursor, &token)) {
		if (token_is_only_time(format, &token))
			continue;

		uint64_t heard = TAKE(iterator->heard, token.time);
		if (token.kind == TOKEN_WAVE_END) {
			if (read_end(iterator, &token, ret))
				return true;
		} else if (token.kind == TOKEN_WAVE_START) {
			if (read_start(iterator, &token, ret))
				return true;
		} else if (TOKEN_BIT(token.kind) & LAUNCH_KINDS) {
			launch_tracker_feed(iterator->tracker, &token);
			if (token.kind == TOKEN_HEADER && token.position > 0)
				return false;
		} else if (token_is_loss(format, &token))
			forget_slots(iterator, heard, token.time);
	}
	iterator->at_end = true;
	return false;
}

static bool next_left_over(struct wave_iterator *iterator, struct wave *ret) {
	while (iterator->n_occupied > 0 && iterator->left_over < MAX_WAVE_SLOTS)
		if (take_wave(iterator, &iterator->slots[iterator->left_over++], false, ret))
			return true;
	iterator->left_over = MAX_WAVE_SLOTS;
	return false;
}

static void begin_trace(struct wave_iterator *iterator, uint64_t time) {
	forget_slots(iterator, iterator->cursor.time, time);
	iterator->saved = (struct saved_waves){};
}

int wave_iterator_next(struct wave_iterator *iterator, struct wave *ret) {
	const struct model *model = iterator->model;

	while (model->n_engines > 0 && iterator->engine < model->engines + model->n_engines) {
		const struct token_stream *stream = &iterator->engine->stream;

		if (next_left_over(iterator, ret))
			return 1;
		if (iterator->at_end || !stream->format) {
			launch_tracker_free(TAKE_PTR(iterator->tracker));
			iterator->at_end = false;
			iterator->engine++;
			continue;
		}
		if (!iterator->tracker) {
			iterator->tracker = launch_tracker_new(stream->format);
			if (!iterator->tracker)
				return -ENOMEM;
			token_cursor_init(&iterator->cursor, stream);
			iterator->heard = 0;
			begin_trace(iterator, 0);
		}
		if (read_wave(iterator, ret))
			return 1;
		begin_trace(iterator, iterator->cursor.time + 1);
		iterator->left_over = 0;
	}
	return 0;
}
