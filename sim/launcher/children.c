/* SPDX-License-Identifier: MIT */
/* Starting, watching and ending the processes of a simulation. */
#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/launcher/launcher.h"

#define STOP_TIMEOUT (30 * NSEC_PER_SEC)
#define ORPHAN_TIMEOUT (3 * NSEC_PER_SEC)
#define POLL_INTERVAL (10 * NSEC_PER_MSEC)

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

static struct child *find_child(struct launcher *launcher, pid_t pid) {
	struct child *const named[] = {&launcher->command, &launcher->bus, &launcher->polkit,
				       &launcher->daemon};

	for (size_t i = 0; i < ELEMENTSOF(named); i++)
		if (named[i]->pid == pid)
			return named[i];
	for (size_t i = 0; i < MAX_WORKLOADS; i++)
		if (launcher->workloads[i].pid == pid)
			return &launcher->workloads[i];
	return NULL;
}

/* Users and tests may end a service, or take its bus away. It must not fail by itself. */
static void check_service_exit(struct launcher *launcher, const struct child *child) {
	int status = child->status, signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;

	if (status == 0 || signal == SIGTERM || signal == SIGKILL || signal == SIGINT)
		return;
	if (launcher->bus_stopped && WIFEXITED(status) && WEXITSTATUS(status) == EXIT_FAILURE)
		return;
	launcher->service_failed = true;
	if (signal)
		kernel_violation(launcher->kernel, "%s died of SIG%s", child->title,
				 sigabbrev_np(signal));
	else
		kernel_violation(launcher->kernel, "%s exited with status %d", child->title,
				 WEXITSTATUS(status));
}

static void reap(struct launcher *launcher) {
	pid_t pid;
	int status;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		struct process *process = process_find(launcher->kernel, pid);
		struct child *child = find_child(launcher, pid);

		if (process)
			process->killed |= status == SIGKILL;
		if (!child)
			continue;
		child->pid = 0;
		child->status = status;
		if (child != &launcher->command)
			check_service_exit(launcher, child);
	}
}

static void on_signal(evutil_socket_t fd, short what, void *data) {
	struct launcher *launcher = data;
	struct signalfd_siginfo info;

	while (read(fd, &info, sizeof(info)) == sizeof(info))
		if (info.ssi_signo == SIGCHLD)
			reap(launcher);
		else if (launcher->command.pid == 0)
			launcher->interrupted = (int)info.ssi_signo;
		else if (info.ssi_code != SI_KERNEL || info.ssi_signo == SIGHUP)
			/* The terminal sends Ctrl-C to the command by itself. */
			kill(launcher->command.pid, (int)info.ssi_signo);
}

static sigset_t watched_signals(void) {
	static const int signals[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP};
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ELEMENTSOF(signals); i++)
		sigaddset(&set, signals[i]);
	return set;
}

void children_block_signals(struct launcher *launcher) {
	sigset_t set = watched_signals();

	sigaddset(&set, SIGPIPE);
	(void)signal(SIGCHLD, SIG_DFL);
	(void)sigprocmask(SIG_BLOCK, &set, &launcher->signal_mask);
}

int children_watch(struct launcher *launcher) {
	sigset_t set = watched_signals();
	int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);

	if (fd < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
		return say(-errno, "cannot watch over children: %m");
	launcher->signals =
		kernel_watch(launcher->kernel, fd, PRIORITY_NOTICE, on_signal, launcher);
	return 0;
}

static void become_service(const struct launcher *launcher, const struct child *child, int output) {
	/* The bus prints only warnings about its limits, so --verbose leaves it out. */
	int log = launcher->options.verbose && child != &launcher->bus ? STDERR_FILENO
								       : launcher->log;

	(void)setsid();
	(void)dup2(output >= 0 ? output : log, STDOUT_FILENO);
	(void)dup2(log, STDERR_FILENO);
	(void)dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	(void)close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
}

int child_start(struct launcher *launcher, struct child *child, char *const *argv, int output) {
	pid_t pid = fork();

	if (pid < 0)
		return say(-errno, "cannot start %s: %m", argv[0]);
	if (pid > 0) {
		child->pid = pid;
		return 0;
	}

	(void)prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (child != &launcher->command)
		become_service(launcher, child, output);
	(void)umask(launcher->umask);
	(void)setrlimit(RLIMIT_NOFILE, &launcher->file_limit);
	(void)sigprocmask(SIG_SETMASK, &launcher->signal_mask, NULL);
	execvp(argv[0], argv);
	_exit(say(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s: %m",
		  argv[0]));
}

void child_stop(struct launcher *launcher, struct child *child) {
	uint64_t deadline = now_ns() + STOP_TIMEOUT;

	if (child->pid == 0)
		return;
	/* In this order: a late SIGCONT would cancel the stop that a leak check makes at exit. */
	kill(child->pid, SIGCONT);
	kill(child->pid, SIGTERM);
	while (child->pid != 0) {
		if (now_ns() >= deadline) {
			kernel_violation(launcher->kernel, "%s did not end on SIGTERM",
					 child->title);
			kill(child->pid, SIGKILL);
			deadline = NEVER;
		}
		kernel_run_once(launcher->kernel, deadline);
	}
}

static void signal_children(int signal) {
	DIR *proc = opendir("/proc");
	const struct dirent *entry;

	while (proc && (entry = readdir(proc))) {
		struct process_status status;
		unsigned pid;

		if (parse_number(entry->d_name, INT32_MAX, &pid) == 0 &&
		    process_status_read((pid_t)pid, &status) == 0 && status.parent == getpid())
			kill((pid_t)pid, signal);
	}
	if (proc)
		closedir(proc);
}

/* Each orphan becomes our child. When it has ended, its children do, so this takes rounds. */
void children_stop_orphans(struct launcher *launcher) {
	uint64_t deadline = now_ns() + ORPHAN_TIMEOUT;
	siginfo_t info;

	while (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0) {
		uint64_t next_round = now_ns() + POLL_INTERVAL;

		signal_children(now_ns() < deadline ? SIGTERM : SIGKILL);
		while (now_ns() < next_round)
			kernel_run_once(launcher->kernel, next_round);
	}
}
