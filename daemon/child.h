/* SPDX-License-Identifier: MIT */
#pragma once

/* A worker, as the main process sees it. */

#include "daemon/call_log.h"
#include "daemon/channel.h"

struct child;

struct child_handlers {
	/* Any message but the last. May be NULL. */
	void (*message)(void *userdata, struct message *message);
	/* The process is gone. `outcome` is its MESSAGE_DONE, or one that says how it ended
	 * without. The child is freed by then. */
	void (*ended)(void *userdata, struct message *outcome);
};

/* Starts a fresh process and sends it `order`, a MESSAGE_ORDER. `log` may be NULL. */
int child_start(struct loop *loop, const struct message *order, const struct call_log *log,
		const struct child_handlers *handlers, void *userdata, struct child **ret,
		struct error *error);

/* Lets it run to its end without a word to its handlers. */
void child_disown(struct child *child);

/* A worker that cannot be reached is about to be reported as ended. */
void child_send(struct child *child, const struct message *message);

/* Expects word within `ns`, plus what the GPU may cost it. Otherwise the worker gets SIGTERM, and
 * later SIGABRT. Never SIGKILL, which would destroy the queues of a file that it has borrowed. */
void child_expect(struct child *child, uint64_t ns);
