/* SPDX-License-Identifier: MIT */
#include "trace/tokens/token.h"

/* How far ahead a cursor looks for restarts. */
#define LOOKAHEAD_NIBBLES 4096
/* token_next() loads nine bytes. */
#define LOAD_NIBBLES 18

static bool is_software_header(uint64_t header) {
	uint64_t tag = token_bits(header, 12, 0), version = token_bits(header, 15, 13);

	return (tag == 0 || tag == 0x11) && version >= 4 && version <= 6 && header >> 48 == 0;
}

static bool is_hardware_header(uint64_t header) {
	uint64_t version = token_bits(header, 12, 7);

	return token_bits(header, 6, 0) == 0x11 && version >= 1 && version <= 5;
}

bool token_stream_detect(const void *data, size_t size) {
	return size >= sizeof(uint64_t) &&
	       (is_software_header(rgp_load_u64(data)) || is_hardware_header(rgp_load_u64(data)));
}

static void read_software_header(struct token_stream *stream) {
	stream->level = GFX9;
	stream->prefix = sizeof(stream->header);
	stream->data += stream->prefix;
	stream->size -= stream->prefix;
	stream->simd_mask = token_bits(stream->header, 19, 16);
	stream->sa = 0;
	stream->unit = (int)token_bits(stream->header, 24, 20);
	stream->engine = (int)token_bits(stream->header, 31, 26);
}

static void read_hardware_header(struct token_stream *stream) {
	/* Version 5 is the MI400's, whose tokens are others. */
	static const enum gfx_level levels[] = {GFX_UNKNOWN, GFX10, GFX10,
						GFX11,       GFX12, GFX_UNKNOWN};
	enum gfx_level level = levels[token_bits(stream->header, 12, 7)];

	if (token_format_get(level) != token_format_get(stream->level))
		stream->level = level;
	stream->simd_mask = 1U << token_bits(stream->header, 14, 13);
	stream->unit = (int)token_bits(stream->header, 17, 15);
	stream->sa = (int)token_bits(stream->header, 19, 19);
	stream->hides_barrier_wait = level == GFX12 && token_bits(stream->header, 59, 59);
}

void token_stream_init(struct token_stream *stream, const void *data, size_t size,
		       enum gfx_level level) {
	*stream = (struct token_stream){
		.level = level,
		.data = data ?: "",
		.size = size,
		.engine = -1,
		.sa = -1,
		.unit = -1,
		.simd_mask = 0xf,
	};
	if (level != GFX8 && token_stream_detect(stream->data, size)) {
		stream->header = rgp_load_u64(stream->data);
		if (is_software_header(stream->header))
			read_software_header(stream);
		else
			read_hardware_header(stream);
	}
	stream->format = token_format_get(stream->level);
}

uint64_t token_stream_find_restart(const struct token_stream *stream, uint64_t after,
				   uint64_t limit) {
	if (stream->header == 0 || stream->prefix > 0)
		return limit;

	uint64_t end = MIN(limit, (stream->size - sizeof(stream->header)) * 2 + 1);
	for (uint64_t line = ALIGN_UP(after + 1, LINE_NIBBLES); line < end; line += LINE_NIBBLES)
		if (unlikely(rgp_load_u64(stream->data + line / 2) == stream->header))
			return line;
	return limit;
}

/* Where a token that would reach from `start` to `end` has to stop. */
static uint64_t find_wall(const struct token_stream *stream, uint64_t start, uint64_t end) {
	return token_stream_find_restart(stream, start, MIN(end, stream->size * 2));
}

/* An extended wave start goes on, a byte at a time, while the next bit is set. */
static uint64_t skip_extensions(const struct token_stream *stream, uint64_t end) {
	while ((token_stream_bits(stream, end) & 1) && find_wall(stream, end - 1, end + 1) > end)
		end = find_wall(stream, end, end + 2);
	return end;
}

bool token_frame(const struct token_stream *stream, uint64_t *position, struct token *ret) {
	const struct token_format *format = stream->format;
	uint64_t start = *position, bits = token_stream_bits(stream, start), delta;
	const struct token_shape *shape = &format->shapes[bits & 0xff];

	*position = find_wall(stream, start, start + shape->nibbles);
	if (*position < start + shape->nibbles)
		return false;
	if (shape->kind == TOKEN_WAVE_START && token_matches(bits, format->irregular))
		*position = skip_extensions(stream, *position);

	if (shape->delta_shift == TOKEN_WIDE_DELTA)
		delta = token_stamp_delta(format, bits);
	else
		delta = ((bits >> shape->delta_shift) & shape->delta_mask) + shape->delta_bias;
	*ret = (struct token){
		.kind = shape->kind,
		.nibbles = *position - start,
		.bits = bits,
		.position = start,
		.time = delta << format->step_shift,
	};
	return true;
}

uint64_t token_reset_time(const struct token_stream *stream, struct token_resets *resets,
			  uint64_t position, uint64_t time) {
	struct token token;

	do {
		if (position >= stream->size * 2 || !token_frame(stream, &position, &token) ||
		    token_is_reset(stream->format, token.bits))
			return time;
	} while (token.kind != TOKEN_TIMESTAMP);

	uint64_t stamp = token_field_get(token.bits, stream->format->stamp);
	/* Stamps only rise, so one that does not belongs to another trace, joined on. */
	if (!resets->based || stamp <= resets->last)
		*resets = (struct token_resets){.based = true, .base = stamp - time + 4};
	resets->last = stamp;
	return (int64_t)(stamp - resets->base) > 0 ? (stamp - resets->base) & ~UINT64_C(3) : time;
}

void token_cursor_init(struct token_cursor *cursor, const struct token_stream *stream) {
	assert(stream->format);
	*cursor = (struct token_cursor){.stream = stream, .format = stream->format};
}

bool token_next_slow(struct token_cursor *cursor, struct token *ret) {
	const struct token_stream *stream = cursor->stream;

	do {
		if (cursor->position >= stream->size * 2)
			return false;
	} while (!token_frame(stream, &cursor->position, ret));

	cursor->time += ret->time;
	if (token_is_reset(cursor->format, ret->bits))
		cursor->time =
			token_reset_time(stream, &cursor->resets, cursor->position, cursor->time);
	ret->time = cursor->time;

	if (cursor->position >= cursor->safe) {
		uint64_t wall =
			find_wall(stream, cursor->position, cursor->position + LOOKAHEAD_NIBBLES);
		uint64_t margin = MAX(cursor->format->longest, LOAD_NIBBLES);

		cursor->safe = wall - MIN(wall, margin);
	}
	return true;
}

enum wave_start_kind token_start_kind(const struct token_format *format, uint64_t bits,
				      bool occupied) {
	/* By count, from the first that means preemption. */
	static const uint64_t saves = 0x033, restores = 0x3cc;
	uint64_t count = token_field_get(bits, format->start_count);

	if (!token_start_is_preemption(format, bits))
		return WAVE_START_NEW;
	if (format->level == GFX9)
		return occupied ? WAVE_START_SAVE : WAVE_START_RESTORE;
	count -= format->preemption_first;
	if (saves >> count & 1)
		return WAVE_START_SAVE;
	return restores >> count & 1 ? WAVE_START_RESTORE : WAVE_START_OTHER;
}

unsigned token_start_queue(const struct token_format *format, uint64_t bits) {
	unsigned me = token_field_get(bits, format->start_me);

	if (token_field_get(bits, format->start_graphics))
		return 0;
	if (format->level == GFX9)
		me = (me + 1) % 4;
	else if (me == 0 && format->level < GFX12)
		me = 2; /* Only its low bit is logged. GFX12 has no second compute engine. */
	return me * 4 + token_field_get(bits, format->start_pipe);
}
