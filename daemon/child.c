/* SPDX-License-Identifier: MIT */
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

#include "daemon/child.h"
#include "daemon/log.h"

#define N_INHERITED 3

struct child {
	pid_t pid;
	int pidfd, channel;
	struct event *readable, *exited, *deadline;
	uint64_t patience;
	bool overdue, done;
	struct message outcome;
	const struct child_handlers *handlers;
	void *userdata;
};

static void child_free(struct child *child) {
	event_freep(&child->readable);
	event_freep(&child->exited);
	event_freep(&child->deadline);
	safe_close(child->channel);
	safe_close(child->pidfd);
	free(child);
}
DEFINE_CLEANUP(struct child *, child_free)

static void read_messages(struct child *child) {
	struct message message;
	int r;

	while ((r = channel_receive(child->channel, 0, &message)) == 0) {
		if (message.type == MESSAGE_DONE && !child->done) {
			message.error.message[sizeof(message.error.message) - 1] = '\0';
			child->outcome = message;
			child->done = true;
			continue;
		}
		if (child->handlers->message)
			child->handlers->message(child->userdata, &message);
		message_done(&message);
	}
	if (r != -EAGAIN)
		(void)event_del(child->readable);
}

static void on_readable(evutil_socket_t fd, short what, void *userdata) {
	read_messages(userdata);
}

static void describe_death(const struct child *child, const siginfo_t *info,
			   struct message *outcome) {
	outcome->code = -ECHILD;
	if (child->overdue)
		error_format(&outcome->error, "the worker did not finish in time and was ended");
	else if (info->si_code == CLD_EXITED)
		error_format(&outcome->error, "the worker exited with status %d", info->si_status);
	else
		error_format(&outcome->error, "the worker died of signal SIG%s",
			     sigabbrev_np(info->si_status) ?: "RT");
}

static void on_exited(evutil_socket_t fd, short what, void *userdata) {
	struct child *child = userdata;
	const struct child_handlers *handlers = child->handlers;
	void *owner = child->userdata;
	siginfo_t info = {0};

	(void)waitid(P_PID, (id_t)child->pid, &info, WEXITED);
	read_messages(child);

	_cleanup_(message_done) struct message outcome = child->outcome;

	if (!child->done)
		describe_death(child, &info, &outcome);
	child_free(child);
	if (handlers->ended)
		handlers->ended(owner, &outcome);
}

static void on_deadline(evutil_socket_t fd, short what, void *userdata) {
	struct child *child = userdata;

	log_warning("Worker %d is overdue", child->pid);
	(void)kill(child->pid, child->overdue ? SIGABRT : SIGTERM);
	if (!child->overdue)
		timer_set(child->deadline, child->patience);
	child->overdue = true;
}

void child_expect(struct child *child, uint64_t ns) {
	if (!child->overdue)
		timer_set(child->deadline, ns + child->patience);
}

void child_disown(struct child *child) {
	static const struct child_handlers none;

	child->handlers = &none;
}

void child_send(struct child *child, const struct message *message) {
	(void)channel_send(child->channel, message);
}

/* By way of copies with higher numbers, so that placing one cannot close the next. */
static int place_fds(posix_spawn_file_actions_t *actions, int copies[static N_INHERITED],
		     const int fds[static N_INHERITED]) {
	static const int targets[N_INHERITED] = {CHANNEL_FD, LOG_STEPS_FD, LOG_FILES_FD};

	for (size_t i = 0; i < N_INHERITED; i++) {
		if (fds[i] < 0)
			continue;
		copies[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, LOG_FILES_FD + 1);
		if (copies[i] < 0)
			return -errno;

		int r = posix_spawn_file_actions_adddup2(actions, copies[i], targets[i]);

		if (r != 0)
			return -r;
	}
	return 0;
}

/* The worker is born with the signals blocked that it takes as "stop", so none can kill it. */
static int spawn(int channel, const struct call_log *log, pid_t *ret) {
	int copies[N_INHERITED] = {-EBADF, -EBADF, -EBADF};
	char name[] = "sqttd", mode[] = "--worker";
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t stops;
	int r;

	(void)sigemptyset(&stops);
	(void)sigaddset(&stops, SIGTERM);
	(void)sigaddset(&stops, SIGINT);
	(void)sigaddset(&stops, SIGHUP);
	/* The watchdog's, which systemd sends to all. One of us must live to stop the trace. */
	(void)sigaddset(&stops, SIGQUIT);
	(void)posix_spawnattr_init(&attributes);
	(void)posix_spawnattr_setsigmask(&attributes, &stops);
	(void)posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	(void)posix_spawn_file_actions_init(&actions);

	r = place_fds(&actions, copies, (int[]){channel, log->steps, log->files});
	if (r == 0)
		r = -posix_spawn(ret, "/proc/self/exe", &actions, &attributes,
				 (char *[]){name, mode, NULL}, environ);
	(void)posix_spawn_file_actions_destroy(&actions);
	(void)posix_spawnattr_destroy(&attributes);
	for (size_t i = 0; i < N_INHERITED; i++)
		safe_close(copies[i]);
	return r;
}

static int watch(struct child *child, struct event_base *base, const struct message *order) {
	child->pidfd = pidfd_open(child->pid, 0);
	if (child->pidfd < 0)
		return -errno;
	child->readable = event_new(base, child->channel, EV_READ | EV_PERSIST, on_readable, child);
	child->exited = event_new(base, child->pidfd, EV_READ, on_exited, child);
	child->deadline = evtimer_new(base, on_deadline, child);
	if (!child->readable || !child->exited || !child->deadline ||
	    event_add(child->readable, NULL) < 0 || event_add(child->exited, NULL) < 0)
		return -ENOMEM;
	return channel_send(child->channel, order);
}

int child_start(struct loop *loop, const struct message *order, const struct call_log *log,
		const struct child_handlers *handlers, void *userdata, struct child **ret,
		struct error *error) {
	_cleanup_(child_freep) struct child *child = malloc(sizeof(*child));
	const struct call_log none = CALL_LOG_NONE;
	struct message whole = *order;
	int ends[2], r;

	if (!child)
		return error_oom(error);
	*child = (struct child){
		.pidfd = -EBADF,
		.channel = -EBADF,
		/* The start, the stop, the recovery and the rescue may each time out. */
		.patience = 4 * order->order.config.service.gpu_timeout + 20 * NSEC_PER_SEC,
		.outcome = MESSAGE(MESSAGE_DONE),
		.handlers = handlers,
		.userdata = userdata,
	};

	log = log ?: &none;
	whole.order.log = log->order;

	r = channel_new(ends);
	if (r < 0)
		return error_errno(error, r, "cannot start a worker");
	child->channel = ends[0];
	r = spawn(ends[1], log, &child->pid);
	safe_close(ends[1]);
	if (r < 0)
		return error_errno(error, r, "cannot start a worker");

	r = watch(child, loop->base, &whole);
	if (r < 0) {
		/* Without an order it holds nothing. */
		(void)kill(child->pid, SIGKILL);
		(void)waitpid(child->pid, NULL, 0);
		return error_errno(error, r, "cannot reach the worker");
	}
	child_expect(child, 0);
	*ret = TAKE_PTR(child);
	return 0;
}
