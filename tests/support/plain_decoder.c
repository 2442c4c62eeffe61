/* SPDX-License-Identifier: MIT */
#include "tests/support/plain_decoder.h"
#include "common/util/array.h"
#include "trace/model/wave.h"

struct plain {
	const uint8_t *data;
	size_t size;
	/* 9 to 12. */
	int generation;
	bool has_header;
	struct token *tokens;
	size_t n_tokens, capacity;
	/* In bits. */
	uint64_t at;
};

static void plain_done(struct plain *plain) {
	free(plain->tokens);
}

static uint64_t field(uint64_t bits, unsigned high, unsigned low) {
	uint64_t value = 0;

	for (unsigned bit = low; bit <= high; bit++)
		value |= (bits >> bit & 1) << (bit - low);
	return value;
}

static uint64_t peek(const struct plain *plain, uint64_t at) {
	uint64_t bits = 0;

	for (uint64_t bit = at; bit < at + 64 && bit < plain->size * 8; bit++)
		bits |= (uint64_t)(plain->data[bit / 8] >> bit % 8 & 1) << (bit - at);
	return bits;
}

static struct token made(enum token_kind kind, unsigned bits, uint64_t delta) {
	return (struct token){.kind = kind, .nibbles = bits / 4, .time = delta};
}

static struct token read_gfx9(uint64_t b) {
	static const uint8_t lengths[] = {16, 64, 64, 32, 16, 48, 16, 16,
					  16, 16, 16, 64, 48, 32, 64, 48};
	static const enum token_kind kinds[] = {
		TOKEN_MISC,        TOKEN_TIMESTAMP, TOKEN_REG,      TOKEN_WAVE_START,
		TOKEN_WAVE_ALLOC,  TOKEN_REG_CS,    TOKEN_WAVE_END, TOKEN_EVENT,
		TOKEN_EVENT,       TOKEN_EVENT,     TOKEN_INST,     TOKEN_NEW_PC,
		TOKEN_SHADER_DATA, TOKEN_ISSUE,     TOKEN_PERF,     TOKEN_REG_CS,
	};
	uint64_t type = field(b, 3, 0);

	return made(kinds[type], lengths[type],
		    4 * (type == 0   ? field(b, 11, 4)
			 : type == 1 ? 0
				     : field(b, 4, 4)));
}

static struct token read_timestamp(int generation, uint64_t b) {
	if (generation == 10)
		return made(TOKEN_TIMESTAMP, 64, field(b, 15, 14) == 1 ? field(b, 59, 16) : 0);
	if (generation == 11)
		return made(TOKEN_TIMESTAMP, 48, field(b, 9, 9) ? 0 : field(b, 47, 12));
	return made(TOKEN_TIMESTAMP, 64, field(b, 7, 7) ? 0 : field(b, 59, 12));
}

static struct token read_nibble_1(int generation, uint64_t b) {
	switch (field(b, 6, 4)) {
	case 0:
		return read_timestamp(generation, b);
	case 1:
		return made(TOKEN_HEADER, 64, 0);
	case 2:
		return made(TOKEN_NEW_PC, generation == 12 ? 72 : 64, field(b, 10, 8));
	case 3:
		return made(TOKEN_PERF, generation == 10 ? 64 : 48, field(b, 8, 7));
	case 4:
		return generation == 10 ? made(TOKEN_PERF, 96, field(b, 9, 7))
					: made(TOKEN_INVALID, 4, 0);
	case 5:
		return made(TOKEN_MISC, 24, field(b, 15, 7));
	case 6:
		return field(b, 7, 7) ? made(TOKEN_EVENT_SYNC, 32, field(b, 10, 8))
				      : made(TOKEN_EVENT, 24, field(b, 10, 8));
	default:
		return made(TOKEN_REG_INIT, 64, field(b, 9, 7));
	}
}

static struct token read_nibble_6(int generation, uint64_t b) {
	if (generation < 12)
		return made(TOKEN_SHADER_DATA, field(b, 4, 4) ? 28 : 52, field(b, 7, 5));
	if (field(b, 5, 0) == 0x16)
		return made(TOKEN_EXEC_POPCOUNT, 48, field(b, 8, 6));
	if (field(b, 6, 0) == 0x66)
		return made(TOKEN_EXEC_POPCOUNT, 24, field(b, 9, 7));
	if (field(b, 5, 0) == 0x06)
		return made(TOKEN_SHADER_DATA, field(b, 6, 6) ? 32 : 56, field(b, 9, 7));
	return made(TOKEN_INVALID, 4, 0);
}

static struct token read_rdna(int generation, uint64_t b) {
	bool gfx12 = generation == 12, other = field(b, 4, 4);

	switch (field(b, 3, 0)) {
	case 0x0:
		return made(TOKEN_NOP, 4, 0);
	case 0x1:
		return read_nibble_1(generation, b);
	case 0x2:
	case 0xa:
		return made(TOKEN_INST, 20, gfx12 ? field(b, 5, 3) : field(b, 6, 4));
	case 0x3:
	case 0xb:
		return made(TOKEN_VALU_INST, 12, field(b, 5, 3));
	case 0x4:
		return made(other ? TOKEN_WAVE_READY : TOKEN_IMM_MASK, 24, field(b, 7, 5));
	case 0x5:
		return made(other ? TOKEN_WAVE_END : TOKEN_WAVE_ALLOC, gfx12 && !other ? 24 : 20,
			    field(b, 7, 5));
	case 0x6:
		return read_nibble_6(generation, b);
	case 0x8:
		return made(TOKEN_TIME, 8, field(b, 7, 4) + 4);
	case 0x9:
		return made(TOKEN_REG, 64, field(b, 6, 4));
	case 0xc:
		return made(TOKEN_WAVE_START, !other ? 32 : gfx12 ? 40 : 48, field(b, 6, 5));
	case 0xd:
		return made(TOKEN_IMM_ONE, 12, field(b, 6, 4));
	case 0xe:
		return made(TOKEN_ALU_EXEC, 8, field(b, 5, 4));
	case 0xf:
		return made(TOKEN_MEM_EXEC, 8, field(b, 5, 4));
	default:
		return made(TOKEN_INVALID, 4, 0);
	}
}

static bool is_wall(const struct plain *plain, uint64_t at) {
	return at == plain->size * 8 ||
	       (plain->has_header && at % 256 == 0 && at + 64 <= plain->size * 8 &&
		peek(plain, at) == peek(plain, 0));
}

/* False if a wall comes first. */
static bool advance(struct plain *plain, unsigned nibbles) {
	do
		plain->at += 4;
	while (--nibbles > 0 && !is_wall(plain, plain->at));
	return nibbles == 0;
}

static bool is_misc_type(const struct plain *plain, const struct token *token, uint64_t type) {
	return plain->generation == 9 && token->kind == TOKEN_MISC &&
	       field(token->bits, 15, 13) == type;
}

static void add_up_times(struct plain *plain) {
	int64_t base = 0, last = INT64_MAX;
	uint64_t time = 0;

	for (size_t i = 0; i < plain->n_tokens; i++) {
		time += plain->tokens[i].time;
		for (size_t j = i + 1;
		     is_misc_type(plain, &plain->tokens[i], 1) && j < plain->n_tokens &&
		     !is_misc_type(plain, &plain->tokens[j], 1);
		     j++) {
			int64_t stamp = (int64_t)field(plain->tokens[j].bits, 63, 16);

			if (plain->tokens[j].kind != TOKEN_TIMESTAMP)
				continue;
			if (stamp <= TAKE(last, stamp))
				base = stamp - (int64_t)time + 4;
			if (stamp > base)
				time = (stamp - base) / 4 * 4;
			break;
		}
		plain->tokens[i].time = time;
	}
}

static struct plain decode(const struct token_stream *stream) {
	struct plain plain = {
		.data = stream->data,
		.size = stream->size,
		.generation = stream->level >= GFX12   ? 12
			      : stream->level >= GFX11 ? 11
			      : stream->level >= GFX10 ? 10
						       : 9,
		.has_header = stream->header != 0 && stream->prefix == 0,
	};

	while (plain.at < plain.size * 8) {
		uint64_t start = plain.at, bits = peek(&plain, start);
		struct token token =
			plain.generation == 9 ? read_gfx9(bits) : read_rdna(plain.generation, bits);

		if (!advance(&plain, token.nibbles))
			continue;
		while (plain.generation == 12 && field(bits, 4, 0) == 0x1c &&
		       !is_wall(&plain, plain.at) && (peek(&plain, plain.at) & 1))
			advance(&plain, 2);
		token.bits = bits;
		token.position = start / 4;
		token.nibbles = (plain.at - start) / 4;
		if (!ARRAY_GROW(plain.tokens, plain.capacity, plain.n_tokens + 1))
			abort();
		plain.tokens[plain.n_tokens++] = token;
	}
	add_up_times(&plain);
	return plain;
}

static bool is_loss(const struct plain *plain, const struct token *token) {
	if (plain->generation <= 10)
		return is_misc_type(plain, token, 2) ||
		       (plain->generation == 10 && token->kind == TOKEN_MISC &&
			field(token->bits, 16, 16));
	return token->kind == TOKEN_TIMESTAMP &&
	       (plain->generation == 11 ? field(token->bits, 9, 8) == 1
					: field(token->bits, 8, 7) == 2);
}

static bool is_realtime(const struct plain *plain, const struct token *token) {
	if (token->kind != TOKEN_TIMESTAMP || plain->generation == 9)
		return false;
	if (plain->generation == 12)
		return field(token->bits, 8, 7) == 1;
	return (plain->generation == 11 ? field(token->bits, 9, 8) : field(token->bits, 15, 14)) ==
	       2;
}

static bool is_mark(const struct plain *plain, const struct token *token) {
	return token->kind == TOKEN_MISC &&
	       (plain->generation == 9 ? field(token->bits, 15, 13) >= 4
				       : field(token->bits, 23, 19) != 0);
}

static bool is_only_time(const struct plain *plain, const struct token *token) {
	return token->kind >= TOKEN_NOP && token->kind <= TOKEN_MISC &&
	       token->kind != TOKEN_HEADER && !is_mark(plain, token) && !is_loss(plain, token) &&
	       !is_realtime(plain, token) && !is_misc_type(plain, token, 1);
}

static enum wave_start_kind start_kind(const struct plain *plain, const struct token *token,
				       bool occupied) {
	uint64_t count = field(token->bits, 31, 25);

	if (plain->generation == 9)
		return field(token->bits, 28, 22) <= 64 ? WAVE_START_NEW
		       : occupied                       ? WAVE_START_SAVE
							: WAVE_START_RESTORE;
	if (count < 66 || count > 89)
		return WAVE_START_NEW;
	if (count == 66 || count == 67 || count == 70 || count == 71)
		return WAVE_START_SAVE;
	return count <= 75 ? WAVE_START_RESTORE : WAVE_START_OTHER;
}

static struct wave_place read_place(int generation, const struct token *token) {
	uint64_t b = token->bits;
	bool gfx12 = generation == 12;

	if (generation == 9)
		return (struct wave_place){field(b, 5, 5), field(b, 9, 6), field(b, 15, 14),
					   field(b, 13, 10)};
	if (token->kind == TOKEN_WAVE_END)
		return (struct wave_place){field(b, 8, 8), field(b, gfx12 ? 14 : 13, 11),
					   field(b, 10, 9), field(b, 19, 15)};
	return (struct wave_place){field(b, 7, 7), field(b, gfx12 ? 13 : 12, 10), field(b, 9, 8),
				   gfx12 ? field(b, 19, 15) : field(b, 17, 13)};
}

/* Lists the waves of a stream in the order of the wave iterator. */
struct plain_waves {
	struct wave *items, running[MAX_WAVE_SLOTS];
	size_t count, capacity;
	bool occupied[MAX_WAVE_SLOTS], known[MAX_WAVE_SLOTS], any_saved;
};

static void plain_waves_done(struct plain_waves *waves) {
	free(waves->items);
}

static void list_wave(struct plain_waves *waves, size_t slot, uint64_t time, bool ended) {
	if (!TAKE(waves->occupied[slot], false))
		return;
	if (!ARRAY_GROW(waves->items, waves->capacity, waves->count + 1))
		abort();
	if (ended || waves->known[slot])
		waves->running[slot].end = time;
	waves->running[slot].ended = ended;
	waves->items[waves->count++] = waves->running[slot];
}

static void list_rest(struct plain_waves *waves, uint64_t time) {
	for (size_t slot = 0; slot < MAX_WAVE_SLOTS; slot++)
		list_wave(waves, slot, time, false);
	memset(waves->known, false, sizeof(waves->known));
	waves->any_saved = false;
}

static void follow_wave(const struct plain *plain, const struct token *token,
			uint64_t unknown_since, struct plain_waves *waves) {
	struct wave_place place = read_place(plain->generation, token);
	size_t slot = wave_place_index(place);
	enum wave_start_kind kind = start_kind(plain, token, waves->occupied[slot]);

	if (token->kind == TOKEN_WAVE_END) {
		if (!waves->known[slot] && !TAKE(waves->occupied[slot], true))
			waves->running[slot] = (struct wave){
				.place = place, .start = MIN(unknown_since, token->time)};
		list_wave(waves, slot, token->time, true);
		waves->known[slot] = true;
	} else if (kind == WAVE_START_NEW ||
		   (kind == WAVE_START_RESTORE && !(waves->occupied[slot] && waves->known[slot]))) {
		list_wave(waves, slot, token->time, false);
		waves->running[slot] =
			(struct wave){.place = place,
				      .start = token->time,
				      .started = true,
				      .restored = kind != WAVE_START_NEW && waves->any_saved};
		waves->occupied[slot] = waves->known[slot] = true;
	} else
		waves->any_saved |= kind == WAVE_START_SAVE;
}

static void list_waves(const struct plain *plain, struct plain_waves *waves) {
	uint64_t heard = 0, unknown_since = 0;

	FOREACH_ARRAY (token, plain->tokens, plain->n_tokens) {
		if (token->kind == TOKEN_HEADER && token->position > 0) {
			list_rest(waves, token->time);
			unknown_since = token->time + 1;
		} else if (token->kind == TOKEN_WAVE_START || token->kind == TOKEN_WAVE_END) {
			follow_wave(plain, token, unknown_since, waves);
		} else if (is_loss(plain, token)) {
			for (size_t slot = 0; slot < MAX_WAVE_SLOTS; slot++)
				if (TAKE(waves->known[slot], false))
					waves->running[slot].end = heard;
			unknown_since = token->time;
		}
		heard = is_only_time(plain, token) ? heard : token->time;
	}
	list_rest(waves, plain->n_tokens > 0 ? plain->tokens[plain->n_tokens - 1].time : 0);
}

static uint64_t count_waves(const struct plain *plain) {
	_cleanup_(plain_waves_done) struct plain_waves waves = {};
	uint64_t count = 0;

	list_waves(plain, &waves);
	FOREACH_ARRAY (wave, waves.items, waves.count)
		count += !wave->restored;
	return count;
}

static bool same_token(const struct token *a, const struct token *b) {
	uint64_t own_bits = b->nibbles < 16 ? (UINT64_C(1) << b->nibbles * 4) - 1 : UINT64_MAX;

	return a->kind == b->kind && ((a->bits ^ b->bits) & own_bits) == 0 &&
	       a->position == b->position && a->time == b->time;
}

static bool same_summary(const struct plain *plain, size_t prefix,
			 const struct stream_summary *got) {
	struct stream_summary sum = {};

	for (size_t i = 0; i < plain->n_tokens; i++) {
		const struct token *token = &plain->tokens[i];

		sum.cycles = token->time;
		if (is_loss(plain, token) && sum.losses++ == 0)
			sum.first_loss = token->position / 2 + prefix;
		if (token->kind == TOKEN_INVALID && sum.invalid++ == 0)
			sum.first_invalid = token->position / 2 + prefix;
		sum.has_instructions |= token->kind == TOKEN_INST ||
					token->kind == TOKEN_VALU_INST ||
					token->kind == TOKEN_IMM_ONE ||
					token->kind == TOKEN_IMM_MASK || token->kind == TOKEN_ISSUE;
	}
	return sum.cycles == got->cycles && count_waves(plain) == got->waves &&
	       sum.losses == got->losses && sum.first_loss == got->first_loss &&
	       sum.invalid == got->invalid && sum.first_invalid == got->first_invalid &&
	       sum.has_instructions == got->has_instructions;
}

struct comparison {
	const struct plain *plain;
	const struct token_format *format;
	uint32_t kinds;
	const struct register_set *registers;
	size_t next;
};

static bool is_wanted(const struct comparison *comparison, const struct token *token) {
	if (token->kind == TOKEN_REG && comparison->registers &&
	    !comparison->registers->wanted[field(token->bits, 31, 16)])
		return false;
	return (comparison->kinds & TOKEN_BIT(token->kind)) || is_loss(comparison->plain, token) ||
	       ((comparison->kinds & SCAN_MARKS) && is_mark(comparison->plain, token)) ||
	       ((comparison->kinds & SCAN_REALTIME) && is_realtime(comparison->plain, token));
}

/* False if it would pass a token that the scan should have given. */
static bool skip_to(struct comparison *comparison, uint64_t position) {
	const struct plain *plain = comparison->plain;

	for (; comparison->next < plain->n_tokens &&
	       plain->tokens[comparison->next].position < position;
	     comparison->next++)
		if (is_wanted(comparison, &plain->tokens[comparison->next]))
			return false;
	return true;
}

static int compare_batch(void *userdata, size_t stream, const struct scan_batch *batch) {
	struct comparison *comparison = userdata;

	for (size_t i = 0; i < batch->count; i++) {
		struct token token = scan_token(comparison->format, batch, i);

		if (!skip_to(comparison, token.position) ||
		    comparison->next == comparison->plain->n_tokens ||
		    !same_token(&token, &comparison->plain->tokens[comparison->next++]))
			return -EBADMSG;
	}
	return 0;
}

static const char *check_scan(const struct plain *plain, const struct token_stream *stream,
			      uint32_t kinds, const struct register_set *registers,
			      struct scan_tuning tuning) {
	struct comparison comparison = {plain, stream->format, kinds, registers};
	struct scan_request request = {
		stream, 1, kinds, compare_batch, &comparison, tuning, .registers = registers};
	struct stream_summary summary;

	if (scan_streams(&request, &summary) < 0 || !skip_to(&comparison, UINT64_MAX))
		return registers ? "a token of a scan for some registers" : "a token of the scan";
	if (!same_summary(plain, stream->prefix, &summary))
		return "the summary";
	if (kinds != 0 || registers)
		return NULL;

	uint64_t cycles = summary.cycles;

	if (scan_streams(&(struct scan_request){stream, 1, .tuning = tuning, .untimed = true},
			 &summary) < 0 ||
	    TAKE(summary.cycles, cycles) != 0 || !same_summary(plain, stream->prefix, &summary))
		return "the summary of a scan without times";
	return NULL;
}

/* One in twelve, by a rule that involves each nibble of an address, and that the boxes of a
 * vector's filter cover only roughly. */
static const struct register_set *some_registers(void) {
	static struct register_set set;

	for (unsigned i = set.wanted[0] ? UINT16_MAX + 1 : 0; i <= UINT16_MAX; i++)
		set.wanted[i] = (i & 0x8421) == 0 || ((i & 0x9248) == 0x9248 && i % 3 != 0);
	return &set;
}

const char *plain_check_tokens(const uint8_t *data, size_t size, enum gfx_level level,
			       uint32_t kinds, struct scan_tuning tuning) {
	struct token_stream stream;
	struct token_cursor cursor;
	struct token token;

	token_stream_init(&stream, data, size, level);
	if (!stream.format)
		return NULL;

	_cleanup_(plain_done) struct plain plain = decode(&stream);
	token_cursor_init(&cursor, &stream);
	for (size_t i = 0; i < plain.n_tokens; i++)
		if (!token_next(&cursor, &token) || !same_token(&token, &plain.tokens[i]) ||
		    token.nibbles != plain.tokens[i].nibbles)
			return "a token of the cursor";
	if (token_next(&cursor, &token))
		return "the end of the cursor";

	kinds &= ~(TOKEN_BIT(TOKEN_INVALID) | TOKEN_BIT(TOKEN_NOP) | TOKEN_BIT(TOKEN_TIME));
	return check_scan(&plain, &stream, kinds, NULL, tuning)
		       ?: check_scan(&plain, &stream, kinds, some_registers(), tuning);
}

struct wave_check {
	struct wave_iterator *iterator;
	uint64_t *event_waves;
	uint64_t waves;
	bool agrees;
};

static void check_engine(struct wave_check *check, const struct model_engine *engine) {
	_cleanup_(plain_done) struct plain plain = decode(&engine->stream);
	_cleanup_(plain_waves_done) struct plain_waves waves = {};
	uint64_t unfinished = 0;
	struct wave got;

	list_waves(&plain, &waves);
	FOREACH_ARRAY (wave, waves.items, waves.count) {
		check->waves += !wave->restored;
		unfinished += !wave->ended;
		if (wave_iterator_next(check->iterator, &got) != 1 || got.engine != engine ||
		    wave_place_index(got.place) != wave_place_index(wave->place) ||
		    got.start != wave->start || got.end != wave->end ||
		    got.started != wave->started || got.ended != wave->ended ||
		    got.restored != wave->restored)
			check->agrees = false;
		else if (got.event != MODEL_NONE)
			check->event_waves[got.event] += !got.restored;
	}
	check->agrees &= unfinished == engine->starts_without_end;
}

static bool are_in_order(const struct model *model, const struct model_span *spans, size_t count) {
	uint64_t end = 0;

	FOREACH_ARRAY (span, spans, count)
		if (span->start_ns < TAKE(end, span->start_ns + span->duration_ns))
			return false;
	return end <= model->duration_ns;
}

static bool is_inside(const struct model *model, uint64_t start_ns, uint64_t duration_ns) {
	return start_ns <= model->duration_ns && duration_ns <= model->duration_ns - start_ns;
}

static const char *check_spans(const struct model *model) {
	bool inside = is_inside(model, model->active.start_ns, model->active.duration_ns) &&
		      model->idle_ns <= model->active.duration_ns;

	for (size_t i = 0; i < model->n_events; i++)
		inside &=
			is_inside(model, model->events[i].start_ns, model->events[i].duration_ns) &&
			model->events[i].queue < model->n_queues &&
			model->events[i].stalled_ns <= model->events[i].duration_ns;
	for (size_t i = 0; i < model->n_labels; i++)
		inside &= is_inside(model, model->labels[i].start_ns, model->labels[i].duration_ns);
	for (size_t i = 0; i < model->n_barriers; i++)
		inside &= is_inside(model, model->barriers[i].start_ns,
				    model->barriers[i].duration_ns);
	for (size_t i = 0; i < model->n_command_buffers; i++)
		inside &= is_inside(model, model->command_buffers[i].start_ns,
				    model->command_buffers[i].duration_ns);
	inside &= are_in_order(model, model->disturbed, model->n_disturbed) &&
		  are_in_order(model, model->stalls, model->n_stalls) &&
		  are_in_order(model, model->lost, model->n_lost) &&
		  are_in_order(model, model->idle, model->n_idle);
	for (size_t i = 0; i < model->n_counters; i++)
		inside &= is_inside(
			model, model->counters[i].times_ns[model->counters[i].n_samples - 1], 0);
	return inside ? NULL : "a time outside the model";
}

const char *plain_check_model(const struct model *model) {
	_cleanup_(wave_iterator_freep) struct wave_iterator *iterator = wave_iterator_new(model);
	_cleanup_free_ uint64_t *event_waves = calloc(model->n_events + 1, sizeof(*event_waves));
	struct wave_check check = {
		.iterator = iterator, .event_waves = event_waves, .agrees = true};
	uint64_t placed = model->unmatched_waves + model->unlisted_waves;
	struct wave wave;

	if (!iterator || !event_waves)
		abort();
	for (size_t i = 0; i < model->n_engines; i++)
		if (model->engines[i].stream.format)
			check_engine(&check, &model->engines[i]);
	if (!check.agrees || wave_iterator_next(iterator, &wave) != 0)
		return "a wave";

	for (size_t i = 0; i < model->n_events; i++) {
		if (model->events[i].waves != event_waves[i])
			return "the waves of an event";
		placed += event_waves[i];
	}
	if (placed != check.waves || model->verdict.waves != check.waves)
		return "the number of waves";
	return check_spans(model);
}
