/* SPDX-License-Identifier: MIT */
/* Fences, and what carries them: sync files, syncobjs and dma-bufs. */
#pragma once

#include "sim/kernel/kernel.h"

struct fence {
	unsigned refs;
	bool signalled;
	int error;
	uint64_t expires;       /* it signals by itself then */
	struct fence *parts[2]; /* of a merged fence */
	struct event *external; /* watches a sync file of the real kernel */
};

struct fence *fence_new(void);
struct fence *fence_new_signalled(void);

/* These three take NULL, which counts as signalled. */
struct fence *fence_ref(struct fence *fence);
void fence_unref(struct fence *fence);
bool fence_is_signalled(struct kernel *kernel, struct fence *fence);

void fence_signal(struct fence *fence, int error);

/* Puts a new reference to `fence` into a slot. */
void fence_set(struct fence **slot, struct fence *fence);

/* Makes the fence in a slot stand for `fence` as well. */
void fence_add(struct kernel *kernel, struct fence **slot, struct fence *fence);

/* Gives the caller a sync file, and stores its number at `fd_address`. */
int sync_file_export(struct call *call, uint64_t fd_address, struct fence *fence);

/* A reference to the fence of the sync file that the caller passed, ours or a real one; or NULL. */
struct fence *sync_file_import(struct call *call);

/* Makes the sync files of signalled fences readable. */
void sync_files_update(struct kernel *kernel);

/* syncobj.c */

struct syncobj;

uint32_t syncobj_create(struct table *syncobjs);
void syncobjs_free(struct table *syncobjs);

/* Point 0 is the binary use. */
void syncobj_attach(struct kernel *kernel, struct syncobj *syncobj, uint64_t point,
		    struct fence *fence);

/* Whether the point has been submitted. If so, its fence may be NULL: long signalled. */
bool syncobj_find_fence(const struct syncobj *syncobj, uint64_t point, struct fence **ret_fence);

/* Returns -ENOTTY for a request that is not about syncobjs. */
long syncobj_ioctl(struct table *syncobjs, struct call *call);
