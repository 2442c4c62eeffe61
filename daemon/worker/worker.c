/* SPDX-License-Identifier: MIT */
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "common/util/io.h"
#include "daemon/log.h"
#include "daemon/worker/worker.h"

#define NOBODY 65534
#define FOR_EVER UINT64_MAX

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
	[TASK_SELF_TEST] = {task_self_test},
	[TASK_LIST_GPUS] = {task_list_gpus, true},
	[TASK_LIST_PROCESSES] = {task_list_processes, true},
	[TASK_LIST_COUNTERS] = {task_list_counters, true},
	[TASK_DIAGNOSE] = {task_diagnose},
	[TASK_CLEAN_UP] = {task_clean_up},
	[TASK_HAND_OVER_FILES] = {task_hand_over_files},
};

void worker_tell(const struct message *message) {
	(void)channel_send(CHANNEL_FD, message);
}

void worker_enter(enum phase phase, uint64_t length_ns) {
	log_step("Now %s", phase_name(phase));
	worker_tell(&MESSAGE(MESSAGE_PHASE, .code = phase, .value = length_ns));
}

/* Waits for one event and takes note of it. Gives 1 for a reply, -ESRCH when the process has ended,
 * and -EPIPE when the main process has. */
static int attend(struct worker *worker, uint64_t until, int pidfd, struct message *ret_reply) {
	struct pollfd fds[] = {{CHANNEL_FD, POLLIN}, {worker->signals, POLLIN}, {pidfd, POLLIN}};
	uint64_t now = now_ns(CLOCK_MONOTONIC), left = until > now ? until - now : 0;
	struct timespec timeout = {(time_t)(left / NSEC_PER_SEC), (long)(left % NSEC_PER_SEC)};
	struct signalfd_siginfo info;
	struct message message;

	if (ppoll(fds, ELEMENTSOF(fds), until == FOR_EVER ? NULL : &timeout, NULL) <= 0)
		return 0;
	if (fds[1].revents && read(worker->signals, &info, sizeof(info)) > 0)
		worker->stopped = true;
	if (!fds[0].revents)
		return fds[2].revents ? -ESRCH : 0;

	if (channel_receive(CHANNEL_FD, 0, &message) < 0) {
		worker->cancelled = true;
		return -EPIPE;
	}
	worker->stopped |= message.type == MESSAGE_STOP;
	worker->cancelled |= message.type == MESSAGE_CANCEL;
	if (message.type == MESSAGE_REPLY && ret_reply) {
		*ret_reply = message;
		return 1;
	}
	message_done(&message);
	return 0;
}

static int check_interrupted(const struct worker *worker, struct error *error) {
	if (worker->cancelled)
		return error_set(error, FAILURE_CANCELLED, "cancelled");
	if (worker->stopped)
		return error_set(error, FAILURE_CANCELLED, "stopped before anything was captured");
	return 0;
}

int worker_ask(struct worker *worker, const struct message *question, struct message *ret,
	       struct error *error) {
	struct message reply;
	int r;

	worker_tell(question);
	do {
		r = check_interrupted(worker, error);
		if (r < 0)
			return r;
	} while (attend(worker, FOR_EVER, -EBADF, &reply) != 1);

	if (reply.code < 0)
		return error_set(error, reply.code, "%s", reply.error.message);
	if (ret)
		*ret = reply;
	return 0;
}

int worker_authorise(struct worker *worker, enum permission permission, struct error *error) {
	int r;

	if (worker->order.caller.permission >= permission)
		return 0;
	r = worker_ask(worker, &MESSAGE(MESSAGE_AUTHORISE, .value = permission), NULL, error);
	if (r < 0)
		return r;
	worker->order.caller.permission = permission;
	return 0;
}

bool worker_sleep_until(struct worker *worker, uint64_t moment, int pidfd) {
	do
		if (worker->stopped || worker->cancelled || attend(worker, moment, pidfd, NULL) < 0)
			return false;
	while (now_ns(CLOCK_MONOTONIC) < moment);
	return true;
}

int worker_pause(struct worker *worker, uint64_t length_ns, struct error *error) {
	(void)worker_sleep_until(worker, now_ns(CLOCK_MONOTONIC) + length_ns, -EBADF);
	return check_interrupted(worker, error);
}

int drop_privileges(struct error *error) {
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

	/* EINVAL: a user namespace in which root is the only user. */
	if (geteuid() == 0 &&
	    (setresgid(NOBODY, NOBODY, NOBODY) < 0 || setgroups(0, NULL) < 0 ||
	     setresuid(NOBODY, NOBODY, NOBODY) < 0) &&
	    errno != EINVAL)
		return error_errno(error, -errno, "cannot give up root");
	/* Not dumpable, so that one worker cannot take another's files. Until then, only its
	 * capabilities prevent that. */
	if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0 || syscall(SYS_capset, &header, none) < 0 ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return error_errno(error, -errno, "cannot drop capabilities");
	log_step("Dropped all capabilities");
	return 0;
}

int check_output_file_system(int fd, struct error *error) {
	static const long kinds[] = {PROC_SUPER_MAGIC, SYSFS_MAGIC,         DEBUGFS_MAGIC,
				     TRACEFS_MAGIC,    CGROUP2_SUPER_MAGIC, CGROUP_SUPER_MAGIC,
				     SECURITYFS_MAGIC};
	struct statfs status;

	if (fstatfs(fd, &status) < 0)
		return 0;
	for (size_t i = 0; i < ELEMENTSOF(kinds); i++)
		if (status.f_type == kinds[i])
			return error_set(error, FAILURE_INVALID,
					 "the output must be a regular file or a memfd");
	return 0;
}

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

static int store_answer(json_object *answer, int *ret_fd, struct error *error) {
	const char *text = json_object_to_json_string_ext(answer, JSON_C_TO_STRING_PLAIN);
	_cleanup_close_ int fd = memfd_create("answer", MFD_CLOEXEC);
	int r = fd < 0 ? -errno : !text ? -ENOMEM : write_all(fd, text, strlen(text));

	if (r < 0)
		return error_errno(error, r, "cannot store the answer");
	*ret_fd = TAKE_FD(fd);
	return 0;
}

int worker_main(void) {
	struct message outcome = MESSAGE(MESSAGE_DONE);
	json_object *answer;
	struct worker worker;
	int r;

	(void)prctl(PR_SET_NAME, "sqttd-worker", 0, 0, 0);
	r = take_order(&worker);
	if (r < 0) {
		log_error("A worker got no order: %s", strerror(-r));
		return EXIT_FAILURE;
	}

	answer = tasks[worker.order.task].gives_list ? json_object_new_array()
						     : json_object_new_object();
	r = answer ? tasks[worker.order.task].run(&worker, answer, &outcome.error)
		   : error_oom(&outcome.error);
	if (r >= 0)
		r = store_answer(answer, &outcome.fds[0], &outcome.error);
	if (r < 0 && worker.order.task == TASK_CAPTURE &&
	    ftruncate(worker.fds[ORDER_OUTPUT], 0) < 0)
		log_warning("Cannot empty the output of a failed capture");

	outcome.code = MIN(r, 0);
	worker_tell(&outcome);
	/* Exit handlers of libraries would run without the privileges that they began with. */
	_exit(EXIT_SUCCESS);
}
