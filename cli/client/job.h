/* SPDX-License-Identifier: MIT */
#pragma once

#include "cli/client/bus.h"
#include "cli/client/session.h"

/* Has the daemon capture into `fd`, and waits for the result. The first interrupt ends the window
 * and keeps what is there; the second gives up. `show_progress` applies only on a terminal. */
int job_run(sd_bus **bus, struct session *session, int fd, json_object *options, bool show_progress,
	    json_object **ret_result);

/* EXIT_DONE for a complete capture, and otherwise EXIT_INCOMPLETE. */
int job_exit_code(json_object *result);
