/* SPDX-License-Identifier: MIT */
#pragma once

/* Samples how long the target's threads have run and have waited for a CPU, from their schedstat
 * files. Tracing the scheduler instead would add to every context switch of the machine. A thread
 * of ours does it, so that no call to the GPU leaves a hole. */

#include "trace/model/result.h"

struct threads;

/* Call it after privileges are dropped, which would leave its thread out. NULL if it cannot start.
 */
struct threads *threads_start(pid_t pid);
void threads_free(struct threads *threads);

/* Samples this one more often from now on. */
void threads_note_submitter(struct threads *threads, uint32_t tid);
void threads_forget(struct threads *threads, uint64_t before_ns);
/* Fails only with -ENOMEM. */
int threads_report(struct threads *threads, uint64_t from_ns, struct result *result);
