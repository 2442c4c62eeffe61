/* SPDX-License-Identifier: MIT */
#include "trace/model/wave.h"

struct wave_iterator {
	const struct model *model;
	/* NULL before the first and between two engines. */
	struct launch_tracker *tracker;
	size_t engine;
	struct token_cursor cursor;
	bool at_end;

	struct wave waves[MAX_WAVE_SLOTS];
	bool running[MAX_WAVE_SLOTS];
	size_t n_running;
	/* Where a trace ends: the next place to look at for waves that are left. */
	size_t left_over;
};

struct wave_iterator *wave_iterator_new(const struct model *model) {
	struct wave_iterator *iterator = calloc(1, sizeof(*iterator));

	if (iterator) {
		iterator->model = model;
		iterator->left_over = MAX_WAVE_SLOTS;
	}
	return iterator;
}

void wave_iterator_free(struct wave_iterator *iterator) {
	if (iterator)
		launch_tracker_free(iterator->tracker);
	free(iterator);
}

static bool end_wave(struct wave_iterator *iterator, size_t place, bool ended, struct wave *ret) {
	if (!TAKE(iterator->running[place], false))
		return false;
	iterator->n_running--;
	*ret = iterator->waves[place];
	ret->end = iterator->cursor.time;
	ret->ended = ended;
	return true;
}

/* True if it displaces a wave whose end was lost. */
static bool start_wave(struct wave_iterator *iterator, const struct token *token,
		       struct wave *ret) {
	const struct model_engine *engine = &iterator->model->engines[iterator->engine];
	struct wave_origin origin = launch_tracker_origin(iterator->tracker, token->bits);
	struct wave_place place = token_place(iterator->cursor.format, token);
	size_t index = wave_place_index(place);
	bool displaced = end_wave(iterator, index, false, ret);

	iterator->waves[index] = (struct wave){
		.engine = engine,
		.se = engine->se,
		.started = true,
		.place = place,
		.start = token->time,
		.stage = origin.stage,
		.event = origin.launch ? model_engine_event(engine, origin.launch->number)
				       : MODEL_NONE,
	};
	iterator->running[index] = true;
	iterator->n_running++;
	return displaced;
}

/* Reads up to the next wave's end. False at the end of a trace. */
static bool read_wave(struct wave_iterator *iterator, struct wave *ret) {
	const struct token_format *format = iterator->cursor.format;
	struct token token;

	while (token_next(&iterator->cursor, &token)) {
		if (token.kind == TOKEN_WAVE_END) {
			if (end_wave(iterator, wave_place_index(token_place(format, &token)), true,
				     ret))
				return true;
		} else if (token.kind == TOKEN_WAVE_START) {
			if (token_start_kind(format, token.bits) == WAVE_START_NEW &&
			    start_wave(iterator, &token, ret))
				return true;
		} else if (TOKEN_BIT(token.kind) & LAUNCH_KINDS) {
			launch_tracker_feed(iterator->tracker, &token);
			if (token.kind == TOKEN_HEADER)
				return false;
		}
	}
	iterator->at_end = true;
	return false;
}

static bool next_left_over(struct wave_iterator *iterator, struct wave *ret) {
	while (iterator->n_running > 0 && iterator->left_over < MAX_WAVE_SLOTS)
		if (end_wave(iterator, iterator->left_over++, false, ret))
			return true;
	iterator->left_over = MAX_WAVE_SLOTS;
	return false;
}

int wave_iterator_next(struct wave_iterator *iterator, struct wave *ret) {
	while (iterator->engine < iterator->model->n_engines) {
		const struct token_stream *stream =
			&iterator->model->engines[iterator->engine].stream;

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
		}
		if (read_wave(iterator, ret))
			return 1;
		iterator->left_over = 0;
	}
	return 0;
}
