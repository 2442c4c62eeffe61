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
