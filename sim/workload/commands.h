/* SPDX-License-Identifier: MIT */
/* What the workload submits, again and again, as the command buffers that a driver would build. */
#pragma once

#include <stdbool.h>

#include "sim/workload/shaders.h"

#define MAX_JOBS 6
#define MAX_PASSES 3
#define JOB_MAX_DWORDS 1024

enum workload_kind {
	WORKLOAD_FRAME,   /* a game's draws and dispatches, on the graphics queue */
	WORKLOAD_COMPUTE, /* three kernels in one command buffer */
	WORKLOAD_QUEUES,  /* three command buffers on each of two queues */
};

struct workload_settings {
	/* Of a kernel that takes the place of the lighting, or 0. */
	unsigned light_vgprs;
	enum workload_kind kind;
	enum generation generation;
	unsigned compute_units; /* sizes follow it, so a frame takes about as long on any GPU */
	bool slower, compute_queue_only;
	bool uncounted;                       /* each job clears COMPUTE_PERFCOUNT_ENABLE */
	bool reopens;                         /* each job switches counting on */
	uint64_t shaders[SHADER_COUNT], data; /* GPU addresses */
	/* The lighting covers so many screens more than one. */
	double more_light;
	/* Frames differ by chance if this is not NULL. It is the state of erand48(). */
	unsigned short *random;
};

struct job {
	bool compute_queue;
	uint32_t dwords;
	uint32_t packets[JOB_MAX_DWORDS];
};

struct commands {
	size_t n_jobs;
	struct job jobs[MAX_JOBS];
	/* What the program would say that it did: its draws and dispatches, and its render passes.
	 */
	unsigned n_events, n_passes;
	struct size {
		unsigned width, height;
	} passes[MAX_PASSES];
};

void commands_record(const struct workload_settings *settings, unsigned frame,
		     struct commands *ret);
/* The lighting alone. Two timestamps around it are written to `stamps`, unless that is 0. */
void commands_record_lighting(const struct workload_settings *settings, bool compute_queue,
			      uint64_t stamps, struct commands *ret);
