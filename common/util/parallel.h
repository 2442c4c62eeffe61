/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/util/macro.h"

/* The processors that this process may run on. */
unsigned parallel_cpus(void);

/* Calls work(userdata, 0) to work(userdata, count - 1) on up to `threads` threads, the caller's
 * among them; 0 means parallel_cpus(). Stops early at a negative errno, and returns it. */
int parallel_for(size_t count, unsigned threads, int (*work)(void *userdata, size_t index),
		 void *userdata);

/* The `threads` for work on so many events or the like. For a few, no thread is worth starting. */
static inline unsigned parallel_threads_for(size_t items) {
	return items < 2048 ? 1 : 0;
}
