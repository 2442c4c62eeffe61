/* SPDX-License-Identifier: MIT */
/* /sys/kernel/tracing, with instances that record the scheduler's events. */
#pragma once

#include "sim/kernel/kernel.h"

struct buffer;
struct job;

enum job_event {
	JOB_SUBMITTED,
	JOB_STARTED,
	JOB_DONE,
	BUFFER_EVICTED,
};

/* Also writes /proc/mounts. */
void tracefs_populate(struct kernel *kernel);
void tracefs_free(struct tracefs *tracefs);

int tracefs_mkdir(struct kernel *kernel, const char *path);
int tracefs_rmdir(struct kernel *kernel, const char *path);

/* amdgpu_vm_bo_mapping, which a thread's submit raises for the mappings that it brings up to date.
 */
void tracefs_mapping_event(struct kernel *kernel, pid_t thread, uint64_t address, uint64_t size);

void tracefs_job_event(const struct job *job, enum job_event event, uint64_t time);
void tracefs_eviction_event(struct kernel *kernel, pid_t thread, const struct buffer *buffer);
