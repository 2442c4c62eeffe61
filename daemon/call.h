/* SPDX-License-Identifier: MIT */
#pragma once

/* One method call on its way: who is calling, what polkit says, the worker, and the answer. After
 * StartCapture it is what the bus calls a job. */

#include "daemon/polkit.h"
#include "daemon/service.h"

/* What a watch or an armed capture has beyond other calls. */
struct series {
	/* The call that brought the file which the worker has, or NULL; and that file. */
	sd_bus_message *output_message;
	int output;
	/* That call is a Begin, which has no reply yet. */
	bool beginning;
	/* The worker was told to end or to save this file. A flood of such messages would fill its
	 * socket, and a cancellation could then be lost. */
	bool asked;
	struct series_status status;
	struct child *checker;
};

struct call {
	struct service *service;
	uint64_t id;
	sd_bus_message *message;
	/* A MESSAGE_ORDER. Its descriptors are the bus message's, but for ORDER_CALLER. */
	struct message order;
	/* The reply is a job's path, and the answer a signal; and that reply has gone out. */
	bool as_job, announced;
	bool identified;

	sd_bus_slot *departure, *credentials;
	struct polkit_query polkit;
	struct child *worker;
	struct gpu_lock *gpu_lock;
	struct call_log log;
	int fence;
	struct event *fence_timer;

	struct series series;

	enum phase phase;
	uint64_t window_start, window_length;
	/* Why it was cancelled, or NULL. */
	const char *cancelled;
	bool stopped;
	/* A MESSAGE_DONE. */
	struct message outcome;
	/* What could not be cleaned up, if there is a message. */
	struct error leftover;

	LIST_ENTRY(call) link;
};

/* Takes on a call whose arguments are valid, and replies to it later. `output` may be -EBADF. */
int call_start(struct service *service, sd_bus_message *message, enum task task,
	       const struct request *request, int output, bool as_job, struct error *error);

void call_stop(struct call *call);
/* May free the call. `reason` is a string constant. */
void call_cancel(struct call *call, const char *reason);
void calls_cancel_all(struct service *service, const char *reason);

double call_progress(const struct call *call);
