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
#define BURST_PERIOD_NS 16000000
#define BURST_LENGTH 200
#define STALL_PERIOD_NS 4000000
#define STALL_NS 100000
#define PREEMPTION_PERIOD 16 /* waves */
#define FILLER_PERIOD 4096   /* cycles */
#define LINE_NIBBLES ((size_t)TRACE_LINE * 2)
#define LAST_FILLER_NIBBLE (LINE_NIBBLES - 4)

static const struct token_format *format_of(const struct stream *stream) {
	return stream->encoder.gfx >= SIM_GFX10 ? &rdna_tokens : &gcn_tokens;
}

static void drain(struct sim_gpu *gpu, struct stream *stream) {
	struct encoder *encoder = &stream->encoder;
	size_t size = encoder->nibbles / 2 / TRACE_LINE * TRACE_LINE;

	if (size == 0)
		return;
	trace_buffer_append(gpu, &stream->buffer, encoder->bytes, size);
	encoder->nibbles -= size * 2;
	memmove(encoder->bytes, encoder->bytes + size, DIV_ROUND_UP(encoder->nibbles, 2));
}

void stream_finish(struct sim_gpu *gpu, struct stream *stream) {
	while (stream->encoder.nibbles % LINE_NIBBLES)
		encoder_put(&stream->encoder, 0, 4);
	drain(gpu, stream);
}

/*
 * Fills the rest of a line. Its last token is always the same and in the same place, so that any
 * such line may follow another although, from GFX10, that token reaches into the next line.
 */
static void fill_line(const struct token_format *format, struct encoder *encoder, uint32_t seed) {
	while (encoder->nibbles % LINE_NIBBLES + 6 <= LAST_FILLER_NIBBLE)
		format->filler(encoder, encoder->time, mix(seed, encoder->nibbles));
	while (encoder->nibbles % LINE_NIBBLES != LAST_FILLER_NIBBLE)
		encoder_put(encoder, 0, 4);
	format->filler(encoder, encoder->time, UINT32_MAX);
}

static void make_filler(struct stream *stream) {
	struct encoder encoder = {.gfx = stream->encoder.gfx};

	/* The first line lacks the end of a token before it, and is left out. */
	while (encoder.nibbles / 2 < TRACE_LINE + FILLER_BYTES)
		fill_line(format_of(stream), &encoder, stream->engine);
	memcpy(stream->buffer.filler, encoder.bytes + TRACE_LINE, FILLER_BYTES);
}

/* Makes up what the last FILLER_PERIOD cycles have given less than the trace rate asks. */
static void fill(struct sim_gpu *gpu, struct stream *stream, uint64_t time) {
	uint64_t due = (uint64_t)gpu->trace_rate * FILLER_PERIOD / gpu->chip.sclk_mhz;

	stream->quota += stream->settings.instructions ? due
			 : stream->settings.thin       ? due / 6
						       : due / 3;
	if (stream->quota < stream->buffer.produced + stream->encoder.nibbles / 2 + TRACE_LINE)
		return;
	format_of(stream)->filler(&stream->encoder, time, mix(0, time));
	fill_line(format_of(stream), &stream->encoder, time);
	drain(gpu, stream);
	if (stream->quota > stream->buffer.produced)
		trace_buffer_append(gpu, &stream->buffer, NULL,
				    (stream->quota - stream->buffer.produced) / TRACE_LINE *
					    TRACE_LINE);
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

static void push_first_waves(struct sim_gpu *gpu, struct stream *stream, struct cursor cursor) {
	cursor.kind = CURSOR_WAVE_START;
	for (cursor.wave = 0; cursor.wave < cursor.launch->n_resident; cursor.wave++) {
		cursor.id = wave_hw_id(gpu, cursor.launch, cursor.wave);
		if (cursor.id.unit.engine != stream->engine)
			continue;
		cursor.time = wave_start_time(cursor.launch, cursor.wave);
		stream_push(gpu, stream, &cursor);
	}
}

static bool is_detailed(const struct stream *stream, const struct cursor *cursor) {
	const struct stream_settings *settings = &stream->settings;

	return settings->instructions && cursor->id.unit.array == settings->detailed.array &&
	       cursor->id.unit.index == settings->detailed.index &&
	       bit(settings->detailed_simds, cursor->id.simd) &&
	       bit(settings->detailed_stages, cursor->launch->stage) &&
	       (cursor->source.vmid == stream->buffer.vmid || settings->foreign_detail);
}

static uint64_t wave_time(const struct cursor *cursor, uint32_t working, uint32_t waiting) {
	return cursor->wave_start + working + (waiting * cursor->wait_scale >> 16);
}

/* A wave is saved, gone and restored after one, two and three quarters of its longest wait. */
static void aim_at_preemption(struct cursor *cursor, enum cursor_kind kind) {
	const struct program *program = &cursor->launch->program;
	unsigned quarters = kind - CURSOR_SAVE + 1;

	cursor->kind = kind;
	cursor->time = wave_time(cursor, program->longest_wait.working,
				 program->longest_wait.waiting +
					 program->longest_wait.length * quarters / 4);
}

/* The cycles from the step's ready token to its issue. GFX10 and GFX11 log it a cycle late. */
static unsigned ready_lead(const struct stream *stream, const struct step *step) {
	if (step->stall == 0 || !stream->settings.stalls)
		return 0;
	return step->stall - (stream->encoder.gfx >= SIM_GFX10 && stream->encoder.gfx < SIM_GFX12);
}

/* Points the cursor at its instruction number `step`, or past the last at the wave's end. */
static void aim_at_step(const struct stream *stream, struct cursor *cursor) {
	const struct program *program = &cursor->launch->program;
	const struct step *step;

	if (cursor->to_be_saved && cursor->step >= program->longest_wait.before) {
		cursor->to_be_saved = false;
		aim_at_preemption(cursor, CURSOR_SAVE);
		return;
	}
	if (cursor->step >= program->n_steps) {
		cursor->kind = CURSOR_WAVE_END;
		cursor->time = wave_end_time(cursor->launch, cursor->wave);
		return;
	}
	step = &program->steps[cursor->step];
	cursor->kind = ready_lead(stream, step) > 0 ? CURSOR_READY : CURSOR_INSTRUCTION;
	cursor->time = wave_time(cursor, step->working, step->waiting) - ready_lead(stream, step);
}

static void enter_wave(const struct stream *stream, struct cursor *cursor) {
	const struct program *program = &cursor->launch->program;

	cursor->step = is_detailed(stream, cursor) ? 0 : program->n_steps;
	cursor->wave_start = cursor->time;
	cursor->to_be_saved = stream->preempts && cursor->launch->stage == STAGE_CS &&
			      mix(cursor->launch->seed, cursor->wave) % PREEMPTION_PERIOD == 0;
	if (cursor->step == 0 || cursor->to_be_saved) {
		uint64_t length = wave_end_time(cursor->launch, cursor->wave) - cursor->time;

		cursor->wait_scale = ((length - program->working) << 16) / program->waiting;
	}
	aim_at_step(stream, cursor);
}

/* Moves a cursor on to its next token. False if there is none. */
static bool move_on(const struct sim_gpu *gpu, struct stream *stream, struct cursor *cursor) {
	switch (cursor->kind) {
	case CURSOR_REALTIME:
		cursor->time += REALTIME_PERIOD;
		return true;
	case CURSOR_FILLER:
		cursor->time += FILLER_PERIOD;
		stream->filling = stream->resident > 0;
		return stream->filling;
	case CURSOR_STALL_MARK:
		cursor->time +=
			gpu_cycles(gpu, cursor->reg % 2 ? STALL_PERIOD_NS - STALL_NS : STALL_NS);
		cursor->reg = (cursor->reg + 1) % (gpu->chip.gfx >= SIM_GFX10 ? 4 : 2);
		return true;
	case CURSOR_WAVE_START:
		enter_wave(stream, cursor);
		return true;
	case CURSOR_READY:
		cursor->kind = CURSOR_INSTRUCTION;
		cursor->time += ready_lead(stream, &cursor->launch->program.steps[cursor->step]);
		return true;
	case CURSOR_INSTRUCTION:
		cursor->step++;
		aim_at_step(stream, cursor);
		return true;
	case CURSOR_SAVE:
	case CURSOR_SAVED:
		aim_at_preemption(cursor, cursor->kind + 1);
		return true;
	case CURSOR_RESTORE:
		aim_at_step(stream, cursor);
		return true;
	case CURSOR_WAVE_END:
		cursor->kind = CURSOR_WAVE_START;
		cursor->wave += cursor->launch->n_resident;
		cursor->time = wave_start_time(cursor->launch, cursor->wave);
		return cursor->wave < cursor->launch->n_waves;
	default:
		return false;
	}
}

static bool is_lost(struct sim_gpu *gpu, struct stream *stream, uint64_t time) {
	unsigned length = 0;

	if (stream->loses_packets && stream->tokens++ % LOSS_PERIOD == LOSS_START)
		length = LOSS_LENGTH;
	if (time >= stream->next_burst) {
		length = BURST_LENGTH;
		stream->next_burst = time + gpu_cycles(gpu, BURST_PERIOD_NS);
	}
	if (length > 0 && stream->to_lose == 0) {
		format_of(stream)->lost(&stream->encoder, time);
		stream->to_lose = length;
		stream->loss_start = time;
	}
	if (stream->to_lose == 0)
		return false;
	if (--stream->to_lose == 0)
		truth_loss(gpu, stream, time);
	return true;
}

static void encode_instruction(struct stream *stream, const struct cursor *cursor, uint64_t time) {
	const struct step *step = &cursor->launch->program.steps[cursor->step];

	format_of(stream)->instruction(&stream->encoder, time, cursor->id, step->op,
				       cursor->launch->wave32);
	/* Within one cycle, the ready token comes after the issue. */
	if (step->stall > 0 && stream->settings.stalls && ready_lead(stream, step) == 0)
		format_of(stream)->ready(&stream->encoder, time, cursor->id);
}

/* Keeps the truth about a token that fitted the buffer. */
static void count_token(struct sim_gpu *gpu, struct stream *stream, const struct cursor *cursor) {
	stream->end = stream->encoder.time;
	stream->waves += cursor->kind == CURSOR_WAVE_START;
	stream->in_flight += cursor->kind == CURSOR_WAVE_END && cursor->wave_start < stream->start;
	stream->restored += cursor->kind == CURSOR_RESTORE;
	stream->instructions += cursor->kind == CURSOR_INSTRUCTION;
	if (cursor->kind == CURSOR_INSTRUCTION && stream->settings.stalls &&
	    cursor->id.slot < READY_SLOTS)
		stream->stall += cursor->launch->program.steps[cursor->step].stall;
	if (cursor->kind == CURSOR_STALL_MARK && cursor->reg % 2 == 0)
		truth_stall(gpu, stream, cursor->reg, gpu_cycles(gpu, STALL_NS));
}

static void encode(struct sim_gpu *gpu, struct stream *stream, const struct cursor *cursor) {
	const struct token_format *format = format_of(stream);
	struct encoder *encoder = &stream->encoder;
	uint64_t time = MAX(cursor->time, encoder->time);

	if (cursor->time < stream->start ||
	    (cursor->kind != CURSOR_FILLER && is_lost(gpu, stream, time)))
		return;
	switch (cursor->kind) {
	case CURSOR_FILLER:
		/* Filler is lost like any token, so that a loss leaves a gap. */
		if (stream->resident > 0 && stream->to_lose == 0)
			fill(gpu, stream, time);
		break;
	case CURSOR_STALL_MARK:
		format->stall(encoder, time, cursor->reg);
		break;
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
		format->wave_start(encoder, time, cursor->source, cursor->id, cursor->launch,
				   wave_threads(cursor->launch, cursor->wave));
		break;
	case CURSOR_READY:
		format->ready(encoder, time, cursor->id);
		break;
	case CURSOR_INSTRUCTION:
		encode_instruction(stream, cursor, time);
		break;
	case CURSOR_SAVE:
	case CURSOR_RESTORE:
		format->wave_start(encoder, time, cursor->source, cursor->id, cursor->launch,
				   cursor->kind == CURSOR_SAVE ? WAVE_SAVE : WAVE_RESTORE);
		break;
	case CURSOR_SAVED:
	case CURSOR_WAVE_END:
		format->wave_end(encoder, time, cursor->id);
		break;
	default:
		break;
	}
	if (DIV_ROUND_UP(encoder->nibbles, 2) <= trace_buffer_room(gpu, &stream->buffer))
		count_token(gpu, stream, cursor);
}

/* An engine is busy, and so writes filler, while it has a wave. */
static void count_resident(struct sim_gpu *gpu, struct stream *stream, enum cursor_kind kind,
			   uint64_t time) {
	if (kind == CURSOR_WAVE_END)
		stream->resident--;
	if (kind != CURSOR_WAVE_START)
		return;
	stream->resident++;
	if (gpu->trace_rate == 0 || stream->filling)
		return;
	stream->filling = true;
	stream->quota = stream->buffer.produced + stream->encoder.nibbles / 2;
	stream_push(gpu, stream,
		    &(struct cursor){.time = time + mix(0, time) % FILLER_PERIOD,
				     .kind = CURSOR_FILLER});
}

void stream_advance(struct sim_gpu *gpu, struct stream *stream, uint64_t cycle) {
	while (stream->n_cursors > 0 && stream->heap[0].time <= cycle) {
		struct cursor cursor = stream->heap[0];
		enum cursor_kind kind = cursor.kind;
		uint64_t time = cursor.time;

		if (kind == CURSOR_LAUNCH) {
			remove_first(stream);
			push_first_waves(gpu, stream, cursor);
			continue;
		}
		encode(gpu, stream, &cursor);
		if (move_on(gpu, stream, &cursor))
			replace_first(stream, &cursor);
		else
			remove_first(stream);
		count_resident(gpu, stream, kind, time);

		if (stream->encoder.nibbles / 2 >= TOKEN_BUFFER_SIZE)
			drain(gpu, stream);
		/* Only GFX8 and GFX9 go on counting what they cannot write. */
		if (stream->buffer.full && gpu->chip.gfx >= SIM_GFX10)
			stream_stop(stream);
	}
	drain(gpu, stream);
}

static void write_replay(struct sim_gpu *gpu, struct stream *stream,
			 const struct sim_replay_stream *replay) {
	size_t whole = replay->size / TRACE_LINE * TRACE_LINE;

	trace_buffer_append(gpu, &stream->buffer, replay->data, whole);
	for (size_t i = whole; i < replay->size; i++)
		encoder_put(&stream->encoder, replay->data[i], 8);
}

void stream_start(struct sim_gpu *gpu, struct stream *stream, uint64_t cycle,
		  const struct sim_replay_stream *replay) {
	const struct stream_settings *settings = &stream->settings;
	struct hw_id detailed = {settings->detailed, __builtin_ctz(settings->detailed_simds | 8)};
	uint64_t skew = gpu->chip.gfx >= SIM_GFX10 ? (uint64_t)stream->engine * ENGINE_SKEW : 0;

	stream->start = stream->end = cycle;
	stream->encoder.gfx = gpu->chip.gfx;
	stream->encoder.excluded = settings->excluded;
	stream->encoder.time = cycle - MIN(skew, cycle);
	if (replay) {
		write_replay(gpu, stream, replay);
		return;
	}
	stream->running = true;
	stream->next_burst = UINT64_MAX;
	if (gpu->faults & SIM_FAULT_LOST_BURSTS)
		stream->next_burst =
			cycle + mix(stream->engine, 0) % gpu_cycles(gpu, BURST_PERIOD_NS);
	stream->preempts = gpu->faults & SIM_FAULT_PREEMPTION;
	make_filler(stream);
	format_of(stream)->begin(&stream->encoder, detailed);
	stream_push(gpu, stream, &(struct cursor){.time = cycle, .kind = CURSOR_REALTIME});
	if (gpu->faults & SIM_FAULT_STALLS)
		stream_push(gpu, stream,
			    &(struct cursor){.time = cycle + gpu_cycles(gpu, STALL_PERIOD_NS / 2),
					     .kind = CURSOR_STALL_MARK,
					     .reg = TRACE_STALL_BEGINS});
}

void stream_stop(struct stream *stream) {
	stream->running = false;
	stream->n_cursors = 0;
}
