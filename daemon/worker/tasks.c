/* SPDX-License-Identifier: MIT */
/* A worker's life: it takes its order, runs the task, and reports the outcome. */

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include "common/util/io.h"
#include "daemon/worker/worker.h"

/* The caller's file may never take the data, so this is left to a worker that holds nothing. */
static int task_hand_over_files(struct worker *worker, json_object *answer, struct error *error) {
	int output = worker->fds[ORDER_OUTPUT], r;
	struct stat status;
	void *data;

	r = drop_privileges(error);
	if (r < 0)
		return r;
	r = check_output_file_system(output, error);
	if (r < 0)
		return r;
	if (fstat(LOG_FILES_FD, &status) < 0 || ftruncate(output, 0) < 0)
		return error_errno(error, -errno, "cannot write the debug output");
	if (status.st_size == 0)
		return 0;
	data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, LOG_FILES_FD, 0);
	r = data == MAP_FAILED ? -errno : pwrite_all(output, data, (size_t)status.st_size, 0);
	return r < 0 ? error_errno(error, r, "cannot write the debug output") : 0;
}

static const struct {
	int (*run)(struct worker *worker, json_object *answer, struct error *error);
	bool gives_list;
} tasks[] = {
	[TASK_CAPTURE] = {task_capture},
	[TASK_WATCH] = {task_watch},
	[TASK_ARM] = {task_arm},
	[TASK_SELF_TEST] = {task_self_test},
	[TASK_LIST_GPUS] = {task_list_gpus, true},
	[TASK_LIST_PROCESSES] = {task_list_processes, true},
	[TASK_LIST_COUNTERS] = {task_list_counters, true},
	[TASK_DIAGNOSE] = {task_diagnose},
	[TASK_CLEAN_UP] = {task_clean_up},
	[TASK_HAND_OVER_FILES] = {task_hand_over_files},
	[TASK_RECHECK] = {task_recheck},
	[TASK_REMOVE_RECORDING] = {task_remove_recording},
};

static int take_order(struct worker *worker) {
	struct message message;
	sigset_t blocked;
	int r;

	(void)poll(&(struct pollfd){CHANNEL_FD, POLLIN}, 1, -1);
	r = channel_receive(CHANNEL_FD, 0, &message);
	if (r < 0)
		return r;
	if (message.type != MESSAGE_ORDER || (size_t)message.order.task >= ELEMENTSOF(tasks))
		return -EBADMSG;
	*worker = (struct worker){.order = message.order};
	memcpy(worker->fds, message.fds, sizeof(worker->fds));
	log_set_level(worker->order.config.service.log_level);
	log_open_steps(&worker->order.log);

	(void)sigprocmask(SIG_BLOCK, NULL, &blocked);
	worker->signals = signalfd(-1, &blocked, SFD_CLOEXEC | SFD_NONBLOCK);
	return worker->signals < 0 ? -errno : 0;
}

static int run_task(struct worker *worker, int *ret_answer_fd, struct error *error) {
	enum task task = worker->order.task;
	_cleanup_json_ json_object *answer =
		tasks[task].gives_list ? json_object_new_array() : json_object_new_object();
	int r;

	if (!answer)
		return error_oom(error);
	r = tasks[task].run(worker, answer, error);
	return r < 0 ? r : store_answer(answer, ret_answer_fd, error);
}

int worker_main(void) {
	struct message outcome = MESSAGE(MESSAGE_DONE);
	struct worker worker;
	int r;

	(void)prctl(PR_SET_NAME, "sqttd-worker", 0, 0, 0);
	r = take_order(&worker);
	if (r < 0) {
		log_error("A worker got no order: %s", strerror(-r));
		return EXIT_FAILURE;
	}

	r = run_task(&worker, &outcome.fds[0], &outcome.error);
	if (r < 0 &&
	    (worker.order.task == TASK_CAPTURE ||
	     (task_is_series(worker.order.task) && worker.fds[ORDER_OUTPUT] >= 0)) &&
	    ftruncate(worker.fds[ORDER_OUTPUT], 0) < 0)
		log_warning("Cannot empty the output of a failed capture");

	outcome.code = MIN(r, 0);
	worker_tell(&outcome);
	/* Exit handlers of libraries would run without the privileges that they began with. */
	_exit(EXIT_SUCCESS);
}
