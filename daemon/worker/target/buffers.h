/* SPDX-License-Identifier: MIT */
#pragma once

/* The buffers of a borrowed DRM file, and reading them with the CPU. */

#include "common/util/error.h"

struct target_buffer {
	/* 0 where it is not known, or has been closed. */
	uint32_t handle;
	uint64_t size;
	/* What mmap() takes to map it from the DRM file. */
	uint64_t offset;
	/* Where the GPU sees it; 0 where that is not known. */
	uint64_t address;
};

struct target_buffers {
	struct target_buffer *list;
	size_t count, capacity;
};

void buffers_done(struct target_buffers *buffers);

/* Lists those that the target has mapped, from its open /proc/PID/maps. It makes no ioctl, and so
 * learns no handle. */
int buffers_list_mapped(struct target_buffers *buffers, int fd, int maps);

/* Lists those in VRAM that the CPU may map and that have at most `max_size`, in the order of their
 * handles. It costs the target about one hitch. */
int buffers_probe(struct target_buffers *buffers, int fd, uint64_t max_size);

/* Probes again, and takes the handle from each that the target has closed since. */
int buffers_recheck(struct target_buffers *buffers, int fd);

/* Reads through a mapping of our own. Through /proc/PID/mem, the kernel would copy VRAM page by
 * page with a GPU job, and hold the lock that the target's submits need while it waits for each. */
int buffer_read(int fd, uint64_t buffer_offset, uint64_t start, void *data, size_t size);
