/* SPDX-License-Identifier: MIT */
#pragma once

/* One worker at a time programs a GPU. The lock keeps the undo log and the parked DRM files, and
 * lasts until all in the undo log is undone, by a clean-up worker if need be. */

#include <sys/queue.h>

#include "daemon/child.h"

struct service;

struct gpu_lock {
	struct service *service;
	struct pci_address gpu;
	int fds[MESSAGE_FDS]; /* enum gpu_lock_fd */
	/* Whether a request holds it, and whether that request is about to end. */
	bool held, ending;

	struct child *cleaner;
	unsigned clean_ups;
	struct event *retry;
	/* Why the GPU could not be put back. The lock then stays, and holds the files. */
	struct error failure;
	void (*released)(void *userdata, const struct error *failure);
	void *userdata;
	/* The log of the call that waits for `released`, or NULL. */
	const struct call_log *log;

	LIST_ENTRY(gpu_lock) link;
};

/* FAILURE_BUSY while another request has the GPU; -EAGAIN while it is being cleaned up. */
int gpu_lock_take(struct service *service, const struct pci_address *gpu, struct gpu_lock **ret,
		  struct error *error);

/* Calls `released`, which may be NULL, perhaps at once, when the GPU is as before or cannot be made
 * so. */
void gpu_lock_release(struct gpu_lock *lock,
		      void (*released)(void *userdata, const struct error *failure),
		      void *userdata);

/* Cleans up after an earlier daemon. */
int gpu_locks_recover(struct service *service, struct error *error);

bool gpu_locks_cleaning(const struct service *service);
/* Leaves the undo logs for the next daemon. */
void gpu_locks_abandon(struct service *service);
