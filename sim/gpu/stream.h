/* SPDX-License-Identifier: MIT */
/*
 * One engine's trace on its way to memory. Jobs run ahead of time and queues overlap, so what is
 * to be logged waits in a heap, and is encoded in order of time once that time has come.
 */
#pragma once

#include "sim/gpu/replay.h"
#include "sim/gpu/token.h"
#include "sim/gpu/trace_buffer.h"

enum cursor_kind {
	CURSOR_REGISTER,
	CURSOR_INITIATOR,
	CURSOR_REALTIME,
	CURSOR_FILLER,
	CURSOR_STALL_MARK,
	CURSOR_LAUNCH, /* turns into a cursor for each of its wave slots on the engine */
	CURSOR_WAVE_START,
	CURSOR_READY,
	CURSOR_INSTRUCTION,
	CURSOR_SAVE,
	CURSOR_SAVED,
	CURSOR_RESTORE,
	CURSOR_WAVE_END,
};

/* Something that will yield its next token at `time`. */
struct cursor {
	uint64_t time;
	uint8_t kind;
	struct source source;
	struct hw_id id;
	bool to_be_saved;
	uint16_t step;
	union {
		struct {
			uint32_t reg,
				value; /* reg is also an initiator's type, or a stall's mark */
		};
		struct {
			const struct launch *launch;
			uint64_t wave, wave_start;
			uint64_t wait_scale; /* this wave's waiting to the program's, times 2^16 */
		};
	};
};

/* What the registers ask for when the trace is switched on. */
struct stream_settings {
	bool all_vmids, foreign_detail;
	bool initiators, instructions, stalls;
	bool thin;                /* nothing tells of waves but their starts and ends */
	uint32_t excluded;        /* from GFX10: TOKEN_EXCLUDE */
	uint8_t register_classes; /* as REG_INCLUDE */
	struct unit detailed;
	uint8_t detailed_simds, detailed_stages; /* masks */
};

struct stream {
	unsigned engine;
	struct stream_settings settings;
	struct trace_buffer buffer;
	bool running;
	uint64_t start, end; /* cycles; `end` is that of the last token that fitted */
	uint64_t waves, in_flight, restored, instructions, stall; /* See truth.h. */

	unsigned resident; /* waves */
	uint64_t quota;    /* the bytes that the trace rate asks for so far */
	bool filling;      /* whether a CURSOR_FILLER is in the heap */

	bool loses_packets, preempts;
	uint64_t tokens, next_burst, loss_start;
	unsigned to_lose; /* tokens */

	struct cursor *heap;
	size_t n_cursors, capacity;
	struct encoder encoder;
};

/* Starts to log at `cycle`; with `replay`, that is all that it writes. */
void stream_start(struct sim_gpu *gpu, struct stream *stream, uint64_t cycle,
		  const struct sim_replay_stream *replay);
void stream_push(struct sim_gpu *gpu, struct stream *stream, const struct cursor *cursor);

/* Encodes what is due by `cycle`, and writes out the whole lines. */
void stream_advance(struct sim_gpu *gpu, struct stream *stream, uint64_t cycle);

/* Forgets what is not yet due. */
void stream_stop(struct stream *stream);

/* Pads the last line and writes it. */
void stream_finish(struct sim_gpu *gpu, struct stream *stream);
