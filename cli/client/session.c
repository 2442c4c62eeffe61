/* SPDX-License-Identifier: MIT */
#include "cli/client/session.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "cli/client/agent.h"
#include "common/util/io.h"
#include "common/util/text.h"

#define MAX_POLL_FDS 4

int session_open(struct session *session) {
	static const int watched[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGCHLD};
	sigset_t signals;

	/* Under an inherited SIG_IGN there would be no exit status to collect. */
	(void)signal(SIGCHLD, SIG_DFL);
	(void)sigemptyset(&signals);
	for (size_t i = 0; i < ELEMENTSOF(watched); i++) {
		struct sigaction action;

		/* nohup asks us not to notice a hang-up. */
		(void)sigaction(watched[i], NULL, &action);
		if (watched[i] != SIGHUP || action.sa_handler != SIG_IGN)
			(void)sigaddset(&signals, watched[i]);
	}
	session->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	if (session->signal_fd < 0)
		return cli_fail("cannot watch for signals: %s", strerror(errno));
	(void)sigprocmask(SIG_BLOCK, &signals, &session->original_mask);
	return EXIT_DONE;
}

/* The signals stay blocked, so that a late one cannot cut short the last of the output. */
void session_done(struct session *session) {
	session->signal_fd = safe_close(session->signal_fd);
}

int session_launch(struct session *session, char **argv) {
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;

	/* A launcher may exit and leave the real program behind; that then becomes our child. */
	(void)prctl(PR_SET_CHILD_SUBREAPER, 1);
	int error = posix_spawn_file_actions_init(&actions) ?: posix_spawnattr_init(&attributes);
	if (error == 0) {
		(void)posix_spawnattr_setsigmask(&attributes, &session->original_mask);
		(void)posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
		if (session->program_stderr > 0)
			error = posix_spawn_file_actions_adddup2(&actions, session->program_stderr,
								 STDERR_FILENO);
		error = error
				?: posix_spawnp(&session->program, argv[0], &actions, &attributes,
						argv, environ);
		(void)posix_spawn_file_actions_destroy(&actions);
		(void)posix_spawnattr_destroy(&attributes);
	}
	if (error != 0) {
		session->program = 0;
		return cli_fail("cannot start %s: %s", argv[0], strerror(error));
	}
	session->has_descendants = true;
	return EXIT_DONE;
}

static pid_t parent_of(pid_t pid) {
	_cleanup_free_ char *text = NULL;
	char path[32];

	(void)snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	if (read_file_at(AT_FDCWD, path, 4 * KIB, &text, NULL) < 0)
		return 0;
	/* "PID (NAME) STATE PARENT", where the name can hold anything. */
	const char *end_of_name = strrchr(text, ')');
	return end_of_name && strlen(end_of_name) > 4 ? (pid_t)strtol(end_of_name + 4, NULL, 10)
						      : 0;
}

/* Orphans become our children, so without another child than the agent there is no descendant. */
static bool has_child_but(pid_t other) {
	_cleanup_(closedirp) DIR *processes = opendir("/proc");

	for (const struct dirent *entry; processes && (entry = readdir(processes));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0 && pid != other && parent_of(pid) == getpid())
			return true;
	}
	return false;
}

static void reap(struct session *session) {
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
		if (pid == session->program) {
			session->program = 0;
			session->program_status = status;
		}
	if (pid < 0 || (!session->program && agent_pid() && !has_child_but(agent_pid())))
		session->has_descendants = false;
}

static void take_signals(struct session *session) {
	struct signalfd_siginfo info;

	while (read(session->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD) {
			reap(session);
			continue;
		}
		session->interrupts++;
		/* What is typed on the terminal has reached the program already. */
		bool typed = info.ssi_code == SI_KERNEL && info.ssi_signo != SIGHUP;
		if (session->program && !typed)
			(void)kill(session->program, (int)info.ssi_signo);
	}
}

void session_poll(struct session *session, struct pollfd *fds, size_t n_fds, int timeout_ms) {
	struct pollfd all[MAX_POLL_FDS + 1] = {{.fd = session->signal_fd, .events = POLLIN}};

	assert(n_fds <= MAX_POLL_FDS);
	for (size_t i = 0; i < n_fds; i++)
		all[i + 1] = (struct pollfd){.fd = fds[i].fd, .events = fds[i].events};
	(void)poll(all, n_fds + 1, timeout_ms);
	for (size_t i = 0; i < n_fds; i++)
		fds[i].revents = all[i + 1].revents;
	take_signals(session);
}

bool session_sleep_until(struct session *session, uint64_t moment_ns) {
	take_signals(session);
	for (uint64_t now; !session->interrupts && (now = now_ns(CLOCK_MONOTONIC)) < moment_ns;)
		session_poll(session, NULL, 0,
			     MIN(DIV_ROUND_UP(moment_ns - now, NSEC_PER_MSEC), INT32_MAX));
	return !session->interrupts;
}

int session_program_code(const struct session *session) {
	int status = session->program_status;

	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

bool session_owns(pid_t pid) {
	while (pid > 1 && pid != getpid())
		pid = parent_of(pid);
	return pid == getpid();
}
