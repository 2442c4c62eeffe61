/* SPDX-License-Identifier: MIT */
#pragma once

/* The main process's end of the log of one call; daemon/log.h has the workers' end. They append to
 * memfds that no client ever holds, and the text is passed on from here. */

#include "daemon/log.h"
#include "daemon/loop.h"

struct call_log {
	struct log_order order;
	int steps, files;
	/* The call, if its sender wants the signal Log. */
	sd_bus_message *listener;
	uint64_t call_id;
	/* How much has gone to the sender, and to the journal. */
	off_t sent, journalled;
	struct event *timer;
};

#define CALL_LOG_NONE ((struct call_log){.steps = -EBADF, .files = -EBADF})

/* Opens what the caller and the journal's level ask for, which may be nothing. */
int call_log_open(struct call_log *log, struct loop *loop, uint64_t call_id,
		  sd_bus_message *listener, bool keep_files);
void call_log_done(struct call_log *log);

void call_log_step(struct call_log *log, const char *format, ...) _printf_(2, 3);

/* Passes on what is new. A timer does so too. */
void call_log_flush(struct call_log *log);
