/* SPDX-License-Identifier: MIT */
#pragma once

/* The ioctls that make, use and release objects on a DRM file, our own or a borrowed one. libdrm
 * cannot serve: given a second file of a GPU, it goes on using the first. On a borrowed file each
 * call may stall the target for an RCU grace period, so none is made that can be spared. */

#include "common/chip.h"
#include "daemon/undo_log.h"

struct drm_file {
	int fd;
	struct holdings *held;
};

/* Records an object whose maker was killed inside the call. */
void holdings_settle(struct holdings *held);

int drm_create_context(struct drm_file *file, enum held_object context, int priority,
		       struct error *error);
/* Any operation on a context but creating and freeing it. Gives the kernel's errno. */
int drm_ask_context(struct drm_file *file, uint32_t op, uint32_t flags,
		    union drm_amdgpu_ctx_out *ret);

/* FAILURE_BUSY where the kernel says that another has the one reserved VMID. */
int drm_reserve_vmid(struct drm_file *file, struct error *error);
int drm_unreserve_vmid(struct drm_file *file, struct error *error);

struct drm_buffer {
	enum held_object object;
	uint64_t size, domains, flags;
	/* Set by drm_create_buffers(); `data` is NULL with AMDGPU_GEM_CREATE_NO_CPU_ACCESS. */
	uint64_t address;
	void *data;
};

/* Creates always-valid buffers, and maps them side by side, far from where drivers allocate. */
int drm_create_buffers(struct drm_file *file, const struct chip *chip, struct drm_buffer *buffers,
		       size_t count, struct error *error);
/* A CPU mapping stays valid after its buffer is released, until this. */
void drm_buffer_unmap(struct drm_buffer *buffer);

struct drm_job {
	/* As an error should name it. */
	const char *name;
	uint32_t ip; /* AMDGPU_HW_IP_GFX or _COMPUTE */
	uint64_t address;
	size_t dwords;
	enum held_object context;
	/* Buffers of the file's owner, to be listed beside ours. */
	const uint32_t *handles;
	size_t n_handles;
	/* A sync file that the job waits for. Only for a file of our own. */
	bool waits_for_fence;
	int fence;
	/* Set by drm_submit(). */
	uint64_t sequence;
};

int drm_submit(struct drm_file *file, struct drm_job *job, struct error *error);
/* Waits for a job, which must be the last of its context. -ETIME after `timeout_ns`. */
int drm_wait(struct drm_file *file, const struct drm_job *job, uint64_t timeout_ns,
	     struct error *error);

/* Waits for the gfx jobs of a context, and fails only with -ETIME. While one is still queued,
 * freeing the context or closing the file would wait for it under the lock that all submits take,
 * and releasing a buffer would make the owner's later mappings wait. */
int drm_drain(struct drm_file *file, enum held_object context, uint64_t timeout_ns,
	      struct error *error);

int drm_release(struct drm_file *file, enum held_object object, struct error *error);
/* The hardware must have stopped, and the contexts must be drained. */
int drm_release_all(struct drm_file *file, struct error *error);
