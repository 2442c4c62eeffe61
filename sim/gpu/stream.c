/* SPDX-License-Identifier: MIT */
#include "sim/gpu/stream.h"

#include <stdlib.h>
#include <string.h>

#include "sim/gpu/device.h"

#define REALTIME_PERIOD (1 << 19)
#define ENGINE_SKEW 1536 /* cycle 0 is not the same instant on every engine */
#define LOSS_PERIOD 4096
#define LOSS_START 256
#define LOSS_LENGTH 24

static const struct token_format *format_of(const struct stream *stream) {
	return stream->encoder.gfx >= SIM_GFX10 ? &rdna_tokens : &gcn_tokens;
}

static void write_lines(struct sim_gpu *gpu, struct stream *stream, const void *data, size_t size) {
	/* From GFX10 the last line is never used, and the trace simply ends there. */
	bool rdna = gpu->chip.gfx >= SIM_GFX10;
	uint64_t limit = stream->settings.size - (rdna ? STREAM_LINE : 0);
	size_t fits = MIN(size, limit - MIN(stream->written, limit));

	stream->produced += size;
	if (fits < size)
		stream->full = true;
	if (stream->write_failed)
		return;
	if (gpu_write(gpu, stream->settings.vmid, stream->settings.base + stream->written, data,
		      fits, "the thread trace") < 0)
		stream->write_failed = true;
	else
		stream->written += fits;
}

static void drain(struct sim_gpu *gpu, struct stream *stream) {
	struct encoder *encoder = &stream->encoder;
	size_t size = encoder->nibbles / 2 / STREAM_LINE * STREAM_LINE;

	if (size == 0)
		return;
	write_lines(gpu, stream, encoder->bytes, size);
	encoder->nibbles -= size * 2;
	memmove(encoder->bytes, encoder->bytes + size, DIV_ROUND_UP(encoder->nibbles, 2));
}

void stream_finish(struct sim_gpu *gpu, struct stream *stream) {
	while (stream->encoder.nibbles % ((size_t)STREAM_LINE * 2))
		encoder_put(&stream->encoder, 0, 4);
	drain(gpu, stream);
}

void stream_push(struct sim_gpu *gpu, struct stream *stream, const struct cursor *cursor) {
	size_t at = stream->n_cursors;

	if (!stream->running)
		return;
	if (at == stream->capacity) {
		struct cursor *heap = reallocarray(stream->heap, at * 2 + 256, sizeof(*heap));

		if (!heap) {
			(void)gpu_out_of_memory(gpu);
			return;
		}
		stream->heap = heap;
		stream->capacity = at * 2 + 256;
	}
	for (; at > 0 && stream->heap[(at - 1) / 2].time > cursor->time; at = (at - 1) / 2)
		stream->heap[at] = stream->heap[(at - 1) / 2];
	stream->heap[at] = *cursor;
	stream->n_cursors++;
}

static void replace_first(struct stream *stream, const struct cursor *cursor) {
	struct cursor *heap = stream->heap;
	size_t at = 0;

	for (size_t child = 1; child < stream->n_cursors; child = at * 2 + 1) {
		child += child + 1 < stream->n_cursors && heap[child + 1].time < heap[child].time;
		if (heap[child].time >= cursor->time)
			break;
		heap[at] = heap[child];
		at = child;
	}
	heap[at] = *cursor;
}

static void remove_first(struct stream *stream) {
	stream->n_cursors--;
	replace_first(stream, &stream->heap[stream->n_cursors]);
}

static void push_lanes(struct sim_gpu *gpu, struct stream *stream, struct cursor cursor) {
	cursor.kind = CURSOR_WAVE_START;
	for (cursor.wave = 0; cursor.wave < cursor.launch->n_lanes; cursor.wave++) {
		cursor.place = launch_place(gpu, cursor.launch, cursor.wave);
		if (cursor.place.unit.engine != stream->engine)
			continue;
		cursor.time = launch_wave_start(cursor.launch, cursor.wave);
		stream_push(gpu, stream, &cursor);
	}
}

static bool is_detailed(const struct stream_settings *settings, const struct cursor *cursor) {
	return settings->instructions && cursor->place.unit.array == settings->detailed.array &&
	       cursor->place.unit.index == settings->detailed.index &&
	       bit(settings->detailed_simds, cursor->place.simd) &&
	       bit(settings->detailed_stages, cursor->launch->stage) &&
	       (cursor->launch->own || settings->foreign_detail);
}

/* Points the cursor at its instruction number `step`, or past the last at the wave's end. */
static void aim_at_step(const struct stream *stream, struct cursor *cursor) {
	const struct program *program = &cursor->launch->program;
	const struct step *step;

	if (cursor->step >= program->n_steps) {
		cursor->kind = CURSOR_WAVE_END;
		cursor->time = launch_wave_end(cursor->launch, cursor->wave);
		return;
	}
	step = &program->steps[cursor->step];
	cursor->kind = CURSOR_INSTRUCTION;
	cursor->time =
		cursor->wave_start + step->working + (step->waiting * cursor->wait_scale >> 16);
	if (step->stall && stream->settings.stalls) {
		cursor->kind = CURSOR_READY;
		cursor->time -= step->stall;
	}
}

static void enter_wave(const struct stream *stream, struct cursor *cursor) {
	const struct program *program = &cursor->launch->program;

	cursor->step = program->n_steps;
	if (is_detailed(&stream->settings, cursor)) {
		uint64_t length = launch_wave_end(cursor->launch, cursor->wave) - cursor->time;

		cursor->step = 0;
		cursor->wave_start = cursor->time;
		cursor->wait_scale = ((length - program->working) << 16) / program->waiting;
	}
	aim_at_step(stream, cursor);
}

/* Moves a cursor on to its next token. False if there is none. */
static bool move_on(const struct stream *stream, struct cursor *cursor) {
	switch (cursor->kind) {
	case CURSOR_REALTIME:
		cursor->time += REALTIME_PERIOD;
		return true;
	case CURSOR_WAVE_START:
		enter_wave(stream, cursor);
		return true;
	case CURSOR_READY:
		cursor->kind = CURSOR_INSTRUCTION;
		cursor->time += cursor->launch->program.steps[cursor->step].stall;
		return true;
	case CURSOR_INSTRUCTION:
		cursor->step++;
		aim_at_step(stream, cursor);
		return true;
	case CURSOR_WAVE_END:
		cursor->kind = CURSOR_WAVE_START;
		cursor->wave += cursor->launch->n_lanes;
		cursor->time = launch_wave_start(cursor->launch, cursor->wave);
		return cursor->wave < cursor->launch->n_waves;
	default:
		return false;
	}
}

static bool is_lost(struct stream *stream, uint64_t time) {
	uint64_t position = stream->tokens++ % LOSS_PERIOD;

	if (position == LOSS_START)
		format_of(stream)->lost(&stream->encoder, time);
	return position >= LOSS_START && position < LOSS_START + LOSS_LENGTH;
}

static void encode(struct sim_gpu *gpu, struct stream *stream, const struct cursor *cursor) {
	const struct token_format *format = format_of(stream);
	struct encoder *encoder = &stream->encoder;
	uint64_t time = MAX(cursor->time, encoder->time);

	if (cursor->time < stream->start || (stream->loses_packets && is_lost(stream, time)))
		return;
	switch (cursor->kind) {
	case CURSOR_REGISTER:
		format->write(encoder, time, cursor->source, cursor->reg, cursor->value);
		break;
	case CURSOR_INITIATOR:
		format->initiator(encoder, time, cursor->source, cursor->reg, cursor->value);
		break;
	case CURSOR_REALTIME:
		format->realtime(encoder, time, gpu_timestamp(gpu, time));
		break;
	case CURSOR_WAVE_START:
		stream->waves++;
		format->wave_start(encoder, time, cursor->source, cursor->place, cursor->launch,
				   launch_wave_threads(cursor->launch, cursor->wave));
		break;
	case CURSOR_READY:
		format->ready(encoder, time, cursor->place);
		break;
	case CURSOR_INSTRUCTION:
		stream->instructions++;
		format->instruction(encoder, time, cursor->place,
				    cursor->launch->program.steps[cursor->step].op,
				    cursor->launch->wave32);
		break;
	case CURSOR_WAVE_END:
		format->wave_end(encoder, time, cursor->place);
		break;
	default:
		break;
	}
}

void stream_advance(struct sim_gpu *gpu, struct stream *stream, uint64_t cycle) {
	while (stream->n_cursors > 0 && stream->heap[0].time <= cycle) {
		struct cursor cursor = stream->heap[0];

		if (cursor.kind == CURSOR_LAUNCH) {
			remove_first(stream);
			push_lanes(gpu, stream, cursor);
			continue;
		}
		encode(gpu, stream, &cursor);
		if (move_on(stream, &cursor))
			replace_first(stream, &cursor);
		else
			remove_first(stream);

		if (stream->encoder.nibbles / 2 < TOKEN_BUFFER_SIZE)
			continue;
		drain(gpu, stream);
		/* Only GFX8 and GFX9 go on counting what they cannot write. */
		if (stream->full && gpu->chip.gfx >= SIM_GFX10)
			stream_stop(stream);
	}
	drain(gpu, stream);
}

static void write_replay(struct sim_gpu *gpu, struct stream *stream,
			 const struct sim_replay_stream *replay) {
	size_t whole = replay->size / STREAM_LINE * STREAM_LINE;

	write_lines(gpu, stream, replay->data, whole);
	for (size_t i = whole; i < replay->size; i++)
		encoder_put(&stream->encoder, replay->data[i], 8);
}

void stream_start(struct sim_gpu *gpu, struct stream *stream, uint64_t cycle,
		  const struct sim_replay_stream *replay) {
	const struct stream_settings *settings = &stream->settings;
	struct place detailed = {settings->detailed, __builtin_ctz(settings->detailed_simds | 8)};
	uint64_t skew = gpu->chip.gfx >= SIM_GFX10 ? (uint64_t)stream->engine * ENGINE_SKEW : 0;

	stream->start = cycle;
	stream->encoder.gfx = gpu->chip.gfx;
	stream->encoder.time = cycle - MIN(skew, cycle);
	if (replay) {
		write_replay(gpu, stream, replay);
		return;
	}
	stream->running = true;
	format_of(stream)->begin(&stream->encoder, detailed);
	stream_push(gpu, stream, &(struct cursor){.time = cycle, .kind = CURSOR_REALTIME});
}

void stream_stop(struct stream *stream) {
	stream->running = false;
	stream->n_cursors = 0;
}
