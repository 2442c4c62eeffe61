/* SPDX-License-Identifier: MIT */
#pragma once

#include "cli/client/bus.h"
#include "cli/client/session.h"

/* Waits until a process that the session started keeps a GPU busy, and aims `request` at it: at the
 * process, or at its GPU if the request is for a whole one. */
int launch_await_work(struct connection *connection, struct session *session,
		      struct request *request);

/* After the options: takes "-- PROGRAM...", or gives NULL without it. */
int launch_parse(int argc, char **argv, const struct request *request, char ***ret_program);
int launch_start(struct connection *connection, struct session *session, char **program);
/* Leaves the bus, and waits for the program if it still runs. */
void launch_await_end(struct connection *connection, struct session *session, char **program);
