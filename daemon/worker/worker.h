/* SPDX-License-Identifier: MIT */
#pragma once

/* A worker: a fresh process that carries out one order. It opens all that needs privilege first,
 * drops that privilege, and only then touches a borrowed file or parses a trace. */

#include "common/util/json.h"
#include "daemon/channel.h"
#include "daemon/failure.h"

struct worker {
	struct order order;
	int fds[MESSAGE_FDS];
	int signals;
	/* End the window and keep what is there; end it and keep nothing. */
	bool stopped, cancelled;
	/* When the caller ended an armed capture, or asked a watch to save, and why; otherwise 0.
	 */
	uint64_t asked_ns;
	char reason[128];
};

int worker_main(void);

void worker_tell(const struct message *message);
void worker_enter(enum phase phase, uint64_t length_ns);

/* Gives the reply's code. `ret` may be NULL if the reply brings no descriptor. */
int worker_ask(struct worker *worker, const struct message *question, struct message *ret,
	       struct error *error);

/* Asks polkit, unless the caller is known to have the permission. */
int worker_authorise(struct worker *worker, enum permission permission, struct error *error);

/* Sleeps until a moment on CLOCK_MONOTONIC, and says whether it came. A stop, a cancellation, or
 * the end of the process `pidfd`, which may be -EBADF, cuts the sleep short. */
bool worker_sleep_until(struct worker *worker, uint64_t moment, int pidfd);

/* Likewise, but any message ends it too. */
void worker_wait(struct worker *worker, uint64_t moment, int pidfd);

/* A sleep before the window, where a stop leaves nothing to keep: FAILURE_CANCELLED. */
int worker_pause(struct worker *worker, uint64_t length_ns, struct error *error);

/* Gives a memfd with the JSON, for MESSAGE_DONE or MESSAGE_SAVED. */
int store_answer(json_object *answer, int *ret_fd, struct error *error);

/* Gives up every capability and root, for good. */
int drop_privileges(struct error *error);

/* Refuses the kernel's own files, which pass for regular ones and would act on what we write. */
int check_output_file_system(int fd, struct error *error);

/* The tasks. Each gives the answer for the bus. */
int task_capture(struct worker *worker, json_object *answer, struct error *error);
int task_watch(struct worker *worker, json_object *answer, struct error *error);
int task_arm(struct worker *worker, json_object *answer, struct error *error);
int task_recheck(struct worker *worker, json_object *answer, struct error *error);
int task_remove_recording(struct worker *worker, json_object *answer, struct error *error);
int task_self_test(struct worker *worker, json_object *answer, struct error *error);
int task_list_gpus(struct worker *worker, json_object *answer, struct error *error);
int task_list_processes(struct worker *worker, json_object *answer, struct error *error);
int task_list_counters(struct worker *worker, json_object *answer, struct error *error);
int task_diagnose(struct worker *worker, json_object *answer, struct error *error);
int task_clean_up(struct worker *worker, json_object *answer, struct error *error);
