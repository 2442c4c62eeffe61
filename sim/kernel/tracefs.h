/* SPDX-License-Identifier: MIT */
/* /sys/kernel/tracing, with instances that record the scheduler's events. */
#pragma once

#include "sim/kernel/kernel.h"

struct job;

enum job_event {
	JOB_SUBMITTED,
	JOB_STARTED,
	JOB_DONE
};

/* Also writes /proc/mounts. */
void tracefs_populate(struct kernel *kernel);
void tracefs_free(struct tracefs *tracefs);

int tracefs_mkdir(struct kernel *kernel, const char *path);
int tracefs_rmdir(struct kernel *kernel, const char *path);

void tracefs_job_event(const struct job *job, enum job_event event, uint64_t time);
