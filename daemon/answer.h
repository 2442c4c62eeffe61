/* SPDX-License-Identifier: MIT */
#pragma once

#include "daemon/call.h"

/* Replies to StartCapture with the job's path. */
void answer_announce(struct call *call);

/* Tells the caller and the journal how the call ended. */
void answer_send(struct call *call);

/* Replies with the bus error for a failure. */
int answer_failure(sd_bus_message *message, int code, const struct error *error);

/* Sends the signal Saved, with the JSON that a worker has put into `result_fd`. */
void answer_saved(const struct call *call, int result_fd);
