/* SPDX-License-Identifier: MIT */
#pragma once

/* The process that is attached to: who it is, whether the caller may, and its DRM file. */

#include "daemon/worker/target/addresses.h"
#include "daemon/worker/target/clients.h"
#include "daemon/worker/target/marks.h"

struct target {
	/* 0 until it is known. */
	pid_t pid;
	int pidfd;
	struct client client;
	struct marks marks;

	/* The rest serves to read shader code. A descriptor that cannot be had is negative. */
	int maps;
	struct mapping_events mapping_events;
	/* The drivers that it has loaded. */
	bool vulkan, radeonsi;
	/* Why code may be missing and what would get it, as a clause; or NULL. */
	const char *code_obstacle;
};

#define TARGET_NONE                                                                                \
	((struct target){.pidfd = -EBADF,                                                          \
			 .marks = {.fd = -EBADF},                                                  \
			 .maps = -EBADF,                                                           \
			 .mapping_events = {-EBADF, -EBADF}})

void target_done(struct target *target);

/* Authorises the caller as far as the request names a target. Until then nothing is told of it but
 * that it exists. */
int target_admit(struct target *target, struct worker *worker, struct error *error);

/* Finds the process, if the request gave no number, and the file that it keeps busy. */
int target_choose(struct target *target, struct worker *worker, struct error *error);

/* Opens its marks, and authorises the caller for what the process is by now. It leaves the file
 * alone. */
int target_follow(struct target *target, struct worker *worker, struct error *error);

/* Gives a copy of that file, after authorising the caller for what the process is by now. */
int target_borrow(struct target *target, struct worker *worker, struct error *error);

/* A copy of a client's file, checked to be the file that was seen. */
int borrow_file(int pidfd, const struct client *client, struct error *error);
