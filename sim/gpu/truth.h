/* SPDX-License-Identifier: MIT */
/*
 * What really happened while tracing or counting, for tests to compare a capture with: one JSON
 * object a line, told apart by "kind".
 *
 *   start     a trace began: vmid, time_ns
 *   launch    a dispatch, or a stage of a draw, traced or not: client, vmid, queue ("gfx" or
 *             "compute"), ring, stage ("cs", "vs", "gs", "ps"), address, waves, start_ns, end_ns,
 *             counted (by the shader blocks' counters), traced, and for a dispatch groups[3] and
 * threads (of one group) stream    an engine was switched off: engine, the waves and instructions
 * in its buffer, bytes, full, end_ns (of the last token there) loss      an engine dropped tokens:
 * engine, start_ns, end_ns (of the first and the last) copy      a job that copied with DMA_DATA:
 * client, bytes, and the job's start_ns and end_ns counting  the counters began: interval, capacity
 * (the ring's, in samples), and counters[] with name, block and event sample    timestamp, and
 * sums[] and maxima[] in the order of counters[]. They cover every live instance, whether it was
 * selected or not, and all work, whether it was counted or not. missed has bit i set where the
 * hardware saw less of counter i. Samples that the ring overwrote may be missing.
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
void truth_launch(struct sim_gpu *gpu, const struct launch *launch, uint64_t address,
		  const uint32_t groups[3], bool traced);
void truth_stream(struct sim_gpu *gpu, const struct stream *stream);
void truth_loss(struct sim_gpu *gpu, const struct stream *stream, uint64_t end);
void truth_copy(struct sim_gpu *gpu, const struct queue *queue, const struct sim_job_times *times);
void truth_counting(struct sim_gpu *gpu);
void truth_sample(struct sim_gpu *gpu, uint64_t timestamp, const struct levels *levels);
