/* SPDX-License-Identifier: MIT */
#pragma once

/* The main process. It serves the bus, never blocks and never opens a GPU. */

#include "daemon/gpu_lock.h"

struct service {
	struct config config;
	struct loop loop;
	LIST_HEAD(, call) calls;
	LIST_HEAD(, gpu_lock) gpu_locks;
	uint64_t last_call_id;
	/* Workers that are removing the recording of a watch. */
	unsigned n_removers;

	enum {
		SERVICE_RUNNING,
		/* It has given up its name, and serves what was on the way. */
		SERVICE_RETIRING,
		SERVICE_RETIRED,
		/* It refuses new work and cancels the rest. */
		SERVICE_STOPPING,
	} state;
	struct event *signals[3], *watchdog, *idle;
};

/* Returns when all work has ended after a signal, the loss of the bus, or with `idle_exit`, a time
 * without calls. */
int service_run(const struct config *config, bool idle_exit, struct error *error);
