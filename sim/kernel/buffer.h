/* SPDX-License-Identifier: MIT */
/* Buffer objects, and what every DRM driver does with them. */
#pragma once

#include <amdgpu_drm.h>

#include "sim/kernel/fence.h"

#define PAGE_BYTES UINT64_C(4096)

struct buffer {
	unsigned refs;
	int memfd;
	uint8_t *data;
	uint64_t size, mmap_offset;
	struct fence *fence; /* of all that uses it */

	/* amdgpu's */
	uint64_t *heap_usage;
	uint64_t alignment, domains, flags;
	struct drm_amdgpu_gem_metadata metadata;
	pid_t slow_reader; /* who mapped it, if it is VRAM that the CPU should not read */
	bool traced;       /* a trace or the counters have written to it */
};

struct handle {
	struct buffer *buffer;
	pid_t creator;
};

/* `node` is the device that /proc/PID/maps names. */
int buffer_new(const char *node, uint64_t size, struct buffer **ret_buffer);
struct buffer *buffer_ref(struct buffer *buffer);
void buffer_unref(struct buffer *buffer);

/* Takes over the reference. */
uint32_t handle_add(struct table *handles, struct buffer *buffer, pid_t creator);
struct buffer *handle_buffer(const struct table *handles, uint32_t id);
int handle_close(struct table *handles, uint32_t id);
void handles_free(struct table *handles);

/* Answers an mmap() of a DRM file, and tells which buffer it was. */
int handles_mmap(const struct table *handles, struct call *call, struct buffer **ret_buffer);

int prime_export(const struct table *handles, struct call *call);
int prime_import(struct table *handles, struct call *call);

/* drm.c */

struct drm_driver {
	const char *name, *description;
	int major, minor;
	bool syncobjs;
};

/* The requests that any driver answers alike; -ENOTTY for the others. */
long drm_core_ioctl(const struct drm_driver *driver, struct table *handles, struct call *call);

/* The `open` of vgem's node, of another vendor's, and of /dev/kfd. */
int vgem_open(struct node *node, struct call *call);
int other_gpu_open(struct node *node, struct call *call);
int kfd_open(struct node *node, struct call *call);
