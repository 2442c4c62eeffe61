/* SPDX-License-Identifier: MIT */
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

#include "sim/kernel/amdgpu.h"

/* PIDFD_GET_INFO, which from Linux 6.15 tells how a process ended after it has been reaped. */
struct exit_info {
	uint64_t mask, cgroup;
	uint32_t ids[11];
	int32_t exit_status;
};
#define GET_EXIT_INFO _IOWR(0xff, 11, struct exit_info)
#define EXIT_INFO_WANTED 8

/* Most clients are not our children, so wait() cannot tell. */
static bool died_of_sigkill(const struct process *process, int pidfd) {
	struct exit_info info = {.mask = EXIT_INFO_WANTED};
	struct process_status zombie = {};

	if (process_status_read(process->pid, &zombie) < 0)
		(void)ioctl(pidfd, GET_EXIT_INFO, &info);
	return process->killed || zombie.exit_status == SIGKILL || info.exit_status == SIGKILL;
}

static void on_exit_of(evutil_socket_t pidfd, short what, void *data) {
	struct process *process = data;
	struct kernel *kernel = process->kernel;
	bool killed = died_of_sigkill(process, pidfd);

	kernel_advance(kernel);
	for (size_t i = 0; i < kernel->n_devices; i++)
		files_process_exited(kernel->devices[i], process->pid, killed);
	process_free(process);
}

struct process *process_find(struct kernel *kernel, pid_t pid) {
	struct process *process;

	TAILQ_FOREACH (process, &kernel->processes, link)
		if (process->pid == pid)
			return process;
	return NULL;
}

struct process *process_get(struct kernel *kernel, pid_t pid) {
	struct process *process = process_find(kernel, pid);
	struct process_status status;
	int pidfd;

	if (process)
		return process;
	if (process_status_read(pid, &status) < 0)
		return NULL;
	pidfd = pidfd_open(pid, 0);
	if (pidfd < 0)
		return NULL;

	process = new0(struct process);
	process->kernel = kernel;
	process->pid = pid;
	process->parent = status.parent;
	process->exit_event = kernel_watch(kernel, pidfd, PRIORITY_NOTICE, on_exit_of, process);
	TAILQ_INSERT_TAIL(&kernel->processes, process, link);
	return process;
}

void process_free(struct process *process) {
	TAILQ_REMOVE(&process->kernel->processes, process, link);
	kernel_unwatch(process->exit_event);
	free(process);
}
