/* SPDX-License-Identifier: MIT */
#pragma once

/* The self-test's GPU work: a small dispatch, here or in a process that stands in for a target. */

#include "common/dispatch.h"
#include "daemon/worker/device/drm.h"
#include "daemon/worker/device/gpu.h"

#define WORK_GROUPS 1024

struct work {
	struct holdings holdings;
	struct drm_file file;
	struct drm_buffer buffer;
	struct drm_job jobs[DISPATCH_STYLE_COUNT];
	uint64_t timeout_ns;
};

/* Makes a context and a buffer on `fd`. `buffer.address` is then that of the code. */
int work_prepare(struct work *work, int fd, const struct chip *chip, uint64_t timeout_ns,
		 struct error *error);
/* Runs the dispatch to its end. */
int work_run(struct work *work, enum dispatch_style style, struct error *error);
void work_done(struct work *work);

struct test_target {
	pid_t pid;
	int channel;
	/* Its own descriptor's number, and where its code is. */
	int fd;
	uint64_t address;
};

#define TEST_TARGET_NONE ((struct test_target){.channel = -EBADF})

/* Forks. Its file can be borrowed until its first run, for which it drops its privileges. */
int test_target_start(struct test_target *test_target, struct gpu *gpu, uint64_t timeout_ns,
		      struct error *error);
int test_target_run(struct test_target *test_target, enum dispatch_style style,
		    struct error *error);
void test_target_end(struct test_target *test_target);
