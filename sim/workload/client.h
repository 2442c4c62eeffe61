/* SPDX-License-Identifier: MIT */
#pragma once
/* A client of libdrm_amdgpu, with the workload's shaders uploaded. A failure ends the process. */

#include <amdgpu.h>
#include <amdgpu_drm.h>

#include "sim/workload/commands.h"

#define EXIT_USAGE 2

struct buffer {
	amdgpu_bo_handle bo;
	amdgpu_va_handle range;
	uint64_t address;
	void *data;
};

enum {
	SHADERS,
	DATA,
	COMMANDS,
	BUFFER_COUNT
};

struct client {
	/* A code object whose kernel takes the place of the costliest, or NULL. */
	const char *kernel;
	amdgpu_device_handle device;
	amdgpu_context_handle context;
	struct buffer buffers[BUFFER_COUNT];
	struct drm_amdgpu_bo_list_entry list[BUFFER_COUNT];
	struct commands commands;
	unsigned frame;
	/* The GPU's timestamps count so many in a millisecond. */
	uint32_t ticks_per_ms;
	/* A syncobj that the next job waits for, or 0. */
	uint32_t dependency;
};

void check(int result, const char *action);
long long now_ns(void);
void sleep_ms(double milliseconds);

void client_open(struct client *client, const char *path, struct workload_settings *settings);
/* Submits one of `commands`. */
struct amdgpu_cs_fence client_submit(struct client *client, size_t index);
void client_wait(struct amdgpu_cs_fence *fence);
