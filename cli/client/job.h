/* SPDX-License-Identifier: MIT */
#pragma once

#include "cli/client/bus.h"
#include "cli/client/session.h"

enum job_flags {
	/* This applies only on a terminal that shows no log. */
	JOB_SHOW_PROGRESS = 1 << 0,
	/* An interrupt that leaves nothing to keep is no failure, and gives no result. */
	JOB_MAY_BE_INTERRUPTED = 1 << 1,
};

/* Has the daemon capture into `fd`, and waits for the result. The first interrupt ends the window
 * and keeps what is there, or the try before it; the second gives up. */
int job_run(struct connection *connection, struct session *session, int fd,
	    const struct request *request, enum job_flags flags, json_object **ret_result);

/* What a watch tells its client. */
struct watcher {
	/* A file is written. It sets `*ret_next` to the descriptor of the next, or leaves it. False
	 * ends the watch. */
	bool (*saved)(void *userdata, json_object *result, int *ret_next);
	void (*status)(void *userdata, json_object *status);
	void *userdata;
	/* A line that can be read from it fires the watch; or -EBADF. */
	int keyboard;
};

/* The same for a watch, whose result tells how it ended. */
int job_watch(struct connection *connection, struct session *session, int fd,
	      const struct request *request, const struct watcher *watcher,
	      json_object **ret_result);
