/* SPDX-License-Identifier: MIT */
#include <grp.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "common/util/io.h"
#include "daemon/log.h"
#include "daemon/worker/worker.h"

#define NOBODY 65534
#define FOR_EVER UINT64_MAX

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
	if (message.type == MESSAGE_OUTPUT && worker->fds[ORDER_OUTPUT] < 0)
		worker->fds[ORDER_OUTPUT] = TAKE_FD(message.fds[0]);
	if (message.type == MESSAGE_END || message.type == MESSAGE_SAVE) {
		worker->asked_ns = message.value;
		memcpy(worker->reason, message.reason, sizeof(worker->reason));
	}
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

void worker_wait(struct worker *worker, uint64_t moment, int pidfd) {
	if (!worker->stopped && !worker->cancelled)
		(void)attend(worker, moment, pidfd, NULL);
}

int worker_pause(struct worker *worker, uint64_t length_ns, struct error *error) {
	(void)worker_sleep_until(worker, now_ns(CLOCK_MONOTONIC) + length_ns, -EBADF);
	return check_interrupted(worker, error);
}

int store_answer(json_object *answer, int *ret_fd, struct error *error) {
	const char *text = json_object_to_json_string_ext(answer, JSON_C_TO_STRING_PLAIN);
	_cleanup_close_ int fd = memfd_create("answer", MFD_CLOEXEC);
	int r = fd < 0 ? -errno : !text ? -ENOMEM : write_all(fd, text, strlen(text));

	if (r < 0)
		return error_errno(error, r, "cannot store the answer");
	*ret_fd = TAKE_FD(fd);
	return 0;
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
