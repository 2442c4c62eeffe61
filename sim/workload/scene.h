/* SPDX-License-Identifier: MIT */
/* What the workload submits, again and again, as the command buffers that a driver would build. */
#pragma once

#include <stdbool.h>

#include "sim/workload/shaders.h"

#define SCENE_MAX_JOBS 6
#define JOB_MAX_DWORDS 1024

enum scene_kind {
	SCENE_FRAME,   /* a game's draws and dispatches, on the graphics queue */
	SCENE_COMPUTE, /* three kernels in one command buffer */
	SCENE_QUEUES,  /* three command buffers on each of two queues */
};

struct scene_settings {
	enum scene_kind kind;
	enum generation generation;
	unsigned compute_units; /* sizes follow it, so a frame takes about as long on any GPU */
	bool slower, compute_queue_only;
	bool uncounted;                       /* each job clears COMPUTE_PERFCOUNT_ENABLE */
	bool reopens;                         /* each job switches counting on */
	uint64_t shaders[SHADER_COUNT], data; /* GPU addresses */
};

struct job {
	bool compute_queue;
	uint32_t dwords;
	uint32_t commands[JOB_MAX_DWORDS];
};

struct scene {
	size_t n_jobs;
	struct job jobs[SCENE_MAX_JOBS];
};

void scene_record(const struct scene_settings *settings, struct scene *ret);
