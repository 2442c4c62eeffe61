/* SPDX-License-Identifier: MIT */
/*
 * What really happened while tracing or counting, for tests to compare a capture with: one JSON
 * object a line, told apart by "kind".
 *
 * - start: a trace began. vmid, time_ns.
 * - launch: a dispatch or a stage of a draw, traced or not, that had not ended when the trace
 *   began. client, vmid, queue ("gfx" or "compute"), ring, stage ("cs", "vs", "gs" or "ps"),
 *   address, waves, start_ns, end_ns, traced, counted (by the shader engines' counters), and for a
 *   dispatch groups[3] and threads (of one group).
 * - stream: an engine was switched off. engine, bytes, full, and what its buffer holds: waves
 *   (that started), in_flight (waves that started before the trace), restored (waves),
 *   instructions, stall (their cycles, exact from GFX10), end_ns (of the last token).
 * - stall: an engine marked one. engine, cause ("trace" or "power"), start_ns, end_ns.
 * - loss: an engine dropped tokens. engine, start_ns and end_ns (of the first and the last).
 * - copy: a job copied with DMA_DATA. client, bytes, and the job's start_ns and end_ns.
 * - counting: the counters began. interval, capacity (the ring's, in samples), and counters[] with
 *   name, block and event.
 * - sample: timestamp, and sums[] and maxima[] in the order of counters[]. They cover every live
 *   instance, selected or not, and all work, counted or not. missed has bit i set if the hardware
 *   saw less of counter i. Samples that the ring overwrote may be missing.
 */
#pragma once

#include "sim/gpu/counters.h"
#include "sim/gpu/stream.h"

/* The weights of each block's live instances. */
struct truth_weights {
	size_t count;
	uint32_t largest;
	uint32_t weights[SIM_MAX_ENGINES * SIM_MAX_ARRAYS * BLOCK_MAX_INSTANCES];
};

void truth_start(struct sim_gpu *gpu, const struct queue *queue);
void truth_launch(struct sim_gpu *gpu, const struct launch *launch, bool traced);
void truth_stream(struct sim_gpu *gpu, const struct stream *stream);
/* The stall begins with the stream's last token. */
void truth_stall(struct sim_gpu *gpu, const struct stream *stream, enum stall_mark mark,
		 uint64_t cycles);
void truth_loss(struct sim_gpu *gpu, const struct stream *stream, uint64_t end);
void truth_copy(struct sim_gpu *gpu, const struct queue *queue, const struct sim_job_times *times);
void truth_counting(struct sim_gpu *gpu);
void truth_sample(struct sim_gpu *gpu, uint64_t timestamp, const struct levels *levels);
