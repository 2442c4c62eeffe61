/* SPDX-License-Identifier: MIT */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "common/util/text.h"
#include "daemon/log.h"
#include "daemon/worker/target/target.h"
#include "daemon/worker/target/trust.h"

/* A program is idle if it runs nothing in a second. Most show within the first reading. */
#define READING_NS (40 * NSEC_PER_MSEC)
#define READINGS 25

#define COMM_LENGTH 15
#define FIRST_RENDER_MINOR 128

void target_done(struct target *target) {
	safe_close(target->pidfd);
	marks_done(&target->marks);
	safe_close(target->maps);
	mapping_events_close(&target->mapping_events);
	*target = TARGET_NONE;
}

static int gone(pid_t pid, struct error *error) {
	return error_set(error, FAILURE_NO_PROCESS, "process %d has exited", pid);
}

static int authorise_any(struct worker *worker, pid_t pid, const char *obstacle,
			 struct error *error) {
	struct error cause;
	int r = worker_authorise(worker, PERMISSION_ANY, &cause);

	if (r == FAILURE_DENIED || r == FAILURE_NEEDS_PROMPT)
		return error_set(error, r, "%s, which is needed because process %d %s",
				 cause.message, pid, obstacle);
	return r < 0 ? error_set(error, r, "%s", cause.message) : 0;
}

static int authorise(const struct target *target, struct worker *worker, struct error *error) {
	const struct caller *caller = &worker->order.caller;
	const char *obstacle =
		caller->permission == PERMISSION_ANY
			? NULL
			: trust_obstacle(caller, worker->fds[ORDER_CALLER], target->pid);

	if (!process_alive(target->pidfd))
		return gone(target->pid, error);
	return obstacle ? authorise_any(worker, target->pid, obstacle, error)
			: worker_authorise(worker, PERMISSION_OWN, error);
}

static int pin_process(struct target *target, pid_t pid, struct error *error) {
	target->pid = pid;
	target->pidfd = pidfd_open(pid, 0);
	if (target->pidfd >= 0)
		return 0;
	if (errno == ESRCH)
		return error_set(error, FAILURE_NO_PROCESS, "there is no process %d", pid);
	if (errno == EINVAL || errno == ENOENT)
		return error_set(error, FAILURE_NO_PROCESS, "%d is a thread, not a process", pid);
	return error_errno(error, -errno, "cannot open process %d", pid);
}

int target_admit(struct target *target, struct worker *worker, struct error *error) {
	pid_t pid = (pid_t)worker->order.request.pid;
	int r;

	if (pid > 0) {
		if (!trust_same_numbers(&worker->order.caller))
			return error_set(
				error, FAILURE_INVALID,
				"the caller has process numbers of its own, so it must name "
				"the target with the option 'pidfd'");
		r = pin_process(target, pid, error);
		if (r < 0)
			return r;
	} else if (worker->fds[ORDER_TARGET] >= 0) {
		target->pidfd = TAKE_FD(worker->fds[ORDER_TARGET]);
		r = process_from_pidfd(target->pidfd);
		if (r == -ESRCH)
			return error_set(error, FAILURE_NO_PROCESS, "the process has exited");
		if (r < 0)
			return error_set(error, FAILURE_INVALID, "option 'pidfd' is no pidfd");
		target->pid = r;
	} else {
		return worker_authorise(worker, PERMISSION_OWN, error);
	}
	return authorise(target, worker, error);
}

static bool has_name(const struct process *process, const char *name) {
	return strcasecmp(process->name, name) == 0 || strcasecmp(process->comm, name) == 0 ||
	       (strlen(process->comm) == COMM_LENGTH &&
		strncmp(process->comm, name, COMM_LENGTH) == 0);
}

static bool fits(const struct client *client, const struct order *order, pid_t pid) {
	const struct request *request = &order->request;

	if (request->gpu.text[0] && !streq(request->gpu.text, client->fdinfo.gpu.text))
		return false;
	if (request->client > 0 && request->client != client->fdinfo.id)
		return false;
	if (pid > 0)
		return true;
	if (!client_is_visible(client, &order->caller))
		return false;
	if (request->name[0])
		return has_name(&client->process, request->name);
	/* An administrator's default is their own process too, but root's is anyone's. */
	return !client->compositor &&
	       (order->caller.uid == 0 || client->process.uid == order->caller.uid);
}

static int none_fits(const struct request *request, pid_t pid, struct error *error) {
	char where[96] = "an AMD GPU";

	if (request->gpu.text[0])
		(void)snprintf(where, sizeof(where), "GPU %s", request->gpu.text);
	if (request->client > 0)
		(void)snprintf(where + strlen(where), sizeof(where) - strlen(where),
			       " as client %" PRIu64, request->client);
	if (pid > 0)
		return error_set(error, FAILURE_IDLE, "process %d does not use %s", pid, where);
	if (request->name[0])
		return error_set(error, FAILURE_NO_PROCESS,
				 "no process called '%s' that you may see uses %s", request->name,
				 where);
	return error_set(error, FAILURE_NO_PROCESS,
			 "no process of yours uses %s, compositors aside", where);
}

static int none_is_busy(const struct clients *clients, bool named, struct error *error) {
	const struct process *first = &clients->list[0].process;

	for (size_t i = 0; i < clients->count; i++)
		if (clients->list[i].rocm)
			return error_set(
				error, FAILURE_UNSUPPORTED,
				"%s (pid %d) uses ROCm, whose waves run in an address space "
				"that attaching cannot reach; capture the whole GPU with --all "
				"or --counters-only",
				clients->list[i].process.name, clients->list[i].process.pid);
	if (!named)
		return error_set(error, FAILURE_IDLE,
				 "every process of yours on the GPU is idle, compositors aside");
	return error_set(error, FAILURE_IDLE,
			 "%s (pid %d) is idle: it ran nothing on the GPU in 1 s", first->name,
			 first->pid);
}

/* Names the busy ones, if there are several with files of their own. */
static int check_unique(const struct clients *clients, const struct request *request,
			struct error *error) {
	char names[768] = "";
	bool several = false, one_process = true;
	size_t length = 0;

	for (size_t i = 0; i < clients->count && client_is_busy(&clients->list[i]); i++) {
		const struct client *client = &clients->list[i];

		several |= !clients_share_file(client, &clients->list[0]);
		one_process &= client->process.pid == clients->list[0].process.pid;
		if (length < sizeof(names))
			length += (size_t)snprintf(names + length, sizeof(names) - length,
						   "%s%s (pid %d, GPU %s, client %" PRIu64 ")",
						   i > 0 ? ", " : "", client->process.name,
						   client->process.pid, client->fdinfo.gpu.text,
						   client->fdinfo.id);
	}
	if (!several)
		return 0;
	if (one_process)
		return error_set(error, FAILURE_AMBIGUOUS,
				 "the process has several busy GPU clients, so choose one: %s",
				 names);
	return error_set(error, FAILURE_AMBIGUOUS, "'%s' is ambiguous, so choose by pid: %s",
			 request->name, names);
}

static bool has_worked(const struct client *client) {
	return client->fdinfo.gfx_ns > 0 || client->fdinfo.compute_ns > 0;
}

/* A program that arms may be waiting for just that. Its file is the only one that has ever had
 * work, or else the only one. Moves that to the front, and says whether there is such a file. */
static bool find_only_file(struct clients *clients) {
	struct client *only = clients->list;

	FOREACH_ARRAY (client, clients->list, clients->count)
		if (has_worked(client) && !has_worked(only))
			only = client;
	FOREACH_ARRAY (client, clients->list, clients->count)
		if ((client->rocm && !has_worked(only)) ||
		    (has_worked(client) == has_worked(only) && !clients_share_file(client, only)))
			return false;
	clients->list[0] = TAKE(*only, clients->list[0]);
	return true;
}

static int choose_client(struct clients *clients, struct worker *worker, pid_t pid,
			 struct error *error) {
	const struct request *request = &worker->order.request;
	bool named = pid > 0 || request->name[0];
	size_t kept = 0;
	int r;

	r = clients_scan(clients, pid, error);
	if (r < 0)
		return r;
	for (size_t i = 0; i < clients->count; i++)
		if (fits(&clients->list[i], &worker->order, pid))
			clients->list[kept++] = clients->list[i];
	clients->count = kept;
	if (kept == 0)
		return none_fits(request, pid, error);
	if (worker->order.task == TASK_ARM && pid > 0 && find_only_file(clients))
		return 0;

	for (unsigned i = 0; i < READINGS && !client_is_busy(&clients->list[0]); i++) {
		r = worker_pause(worker, READING_NS, error);
		if (r < 0)
			return r;
		clients_measure(clients);
		/* The caller has chosen, and may know that work is coming. */
		if (request->client > 0)
			return 0;
	}
	if (!client_is_busy(&clients->list[0]))
		return none_is_busy(clients, named, error);
	return named ? check_unique(clients, request, error) : 0;
}

int target_choose(struct target *target, struct worker *worker, struct error *error) {
	_cleanup_(clients_done) struct clients clients = {0};
	struct process now;
	int r, chosen;

	chosen = choose_client(&clients, worker, target->pid, error);
	/* Even an error message says something about the process, which may have become another
	 * user's during a prompt or a delay. */
	if (target->pid > 0 && chosen != FAILURE_CANCELLED) {
		r = authorise(target, worker, error);
		if (r < 0)
			return r;
	}
	if (chosen < 0)
		return chosen;
	target->client = clients.list[0];
	if (target->pid > 0)
		return 0;

	r = pin_process(target, target->client.process.pid, error);
	if (r < 0)
		return r;
	if (process_describe(target->pid, &now) < 0 ||
	    now.start_time != target->client.process.start_time)
		return gone(target->pid, error);
	return authorise(target, worker, error);
}

int borrow_file(int pidfd, const struct client *client, struct error *error) {
	_cleanup_close_ int fd =
		LOG_CALL(pidfd_getfd(pidfd, client->fd, 0), "pidfd_getfd of the target's GPU file");
	pid_t pid = client->process.pid;
	struct client copy;
	int r;

	if (fd < 0 && errno == ESRCH)
		return gone(pid, error);
	if (fd < 0 && errno == EPERM)
		return error_set(
			error, -EPERM,
			"the kernel does not let the service borrow the GPU file of process "
			"%d; sqttctl doctor may say why",
			pid);
	if (fd < 0 && errno != EBADF)
		return error_errno(error, -errno, "cannot borrow the GPU file of process %d", pid);

	r = fd < 0 ? -ENODEV : client_fdinfo_read(getpid(), fd, &copy.fdinfo);
	if (r == -ENODEV || (r >= 0 && !clients_share_file(&copy, client)))
		return error_set(error, -ESTALE, "process %d has closed or replaced its GPU file",
				 pid);
	if (r < 0)
		return error_errno(error, r, "cannot examine the GPU file of process %d", pid);
	return TAKE_FD(fd);
}

int target_follow(struct target *target, struct worker *worker, struct error *error) {
	marks_open(&target->marks, target->pid, target->pidfd);
	/* It may have executed a set-uid program since the last look. */
	return authorise(target, worker, error);
}

int target_borrow(struct target *target, struct worker *worker, struct error *error) {
	_cleanup_close_ int fd = borrow_file(target->pidfd, &target->client, error);
	struct stat status;
	int r;

	if (fd < 0)
		return fd;
	target->maps = open(process_path(target->pid, "maps").text, O_RDONLY | O_CLOEXEC);

	r = target_follow(target, worker, error);
	if (r < 0)
		return r;
	log_step("The target is %s, pid %d, client %" PRIu64
		 " of GPU %s, with gfx %.1f%% and compute %.1f%% busy",
		 target->client.process.name, target->pid, target->client.fdinfo.id,
		 target->client.fdinfo.gpu.text, 100 * target->client.gfx,
		 100 * target->client.compute);
	if (fstat(fd, &status) < 0)
		return error_errno(error, -errno, "cannot examine the borrowed file");
	/* With a primary node comes its owner's power over the displays. */
	if (minor(status.st_rdev) < FIRST_RENDER_MINOR) {
		r = authorise_any(worker, target->pid, "uses the GPU's primary node", error);
		if (r < 0)
			return r;
	}
	return TAKE_FD(fd);
}
