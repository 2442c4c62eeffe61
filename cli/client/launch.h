/* SPDX-License-Identifier: MIT */
#pragma once

#include "cli/client/bus.h"
#include "cli/client/session.h"

/* Waits until a process that the session started keeps a GPU busy, and aims `request` at it: at the
 * process, or at its GPU if the request is for a whole one. */
int launch_await_work(struct connection *connection, struct session *session,
		      struct request *request);
