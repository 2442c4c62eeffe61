/* SPDX-License-Identifier: MIT */
/* The tasks that undo what other workers have left. */

#include <sys/pidfd.h>
#include <sys/socket.h>

#include "common/util/io.h"
#include "daemon/worker/capture/recorder.h"
#include "daemon/worker/device/session.h"
#include "daemon/worker/target/target.h"

/* After the daemon died too, nothing is parked, but the target may still have the file. Leaves
 * -EBADF if the file is gone, and all that was made on it with it. */
static int borrow_again(struct session *session, struct error *error) {
	const struct undo_log *undo_log = session->undo_log;
	_cleanup_close_ int pidfd = pidfd_open((pid_t)undo_log->pid, 0);
	_cleanup_(clients_done) struct clients clients = {0};
	struct client wanted = {.fdinfo = {.gpu = session->gpu->node.pci, .id = undo_log->client}};
	int r;

	if (pidfd < 0)
		return errno == ESRCH || errno == EINVAL
			       ? 0
			       : error_errno(error, -errno, "cannot open the former target");
	r = clients_scan(&clients, (pid_t)undo_log->pid, error);
	if (r < 0)
		return process_alive(pidfd) ? r : 0;
	FOREACH_ARRAY (client, clients.list, clients.count) {
		if (client->process.start_time != undo_log->start_time ||
		    !clients_share_file(client, &wanted))
			continue;
		r = session->borrowed.fd = borrow_file(pidfd, client, error);
		return r < 0 && process_alive(pidfd) ? r : 0;
	}
	return 0;
}

static int find_files(struct session *session, struct error *error) {
	struct message parked = MESSAGE(MESSAGE_PARKED);
	struct undo_log *undo_log = session->undo_log;
	int r;

	/* They stay parked, in case this worker dies too. */
	r = channel_receive(session->gpu_lock[GPU_LOCK_PARK_OUT], MSG_PEEK, &parked);
	if (r < 0 && r != -EAGAIN)
		return error_errno(error, r, "cannot take the parked GPU files");
	holdings_settle(&undo_log->borrowed);
	holdings_settle(&undo_log->own);
	holdings_settle(&undo_log->clocks);

	session->borrowed.fd = parked.fds[PARKED_BORROWED];
	if (session->borrowed.fd < 0 && !holdings_empty(&undo_log->borrowed)) {
		r = borrow_again(session, error);
		if (r < 0)
			return r;
	}
	if (session->borrowed.fd < 0)
		undo_log->borrowed = (struct holdings){0};

	session->own.fd = session->clocks.fd = parked.fds[PARKED_OWN];
	if (session->own.fd < 0) {
		session->own.fd = session->clocks.fd = session->gpu->fd;
		undo_log->own = undo_log->clocks = (struct holdings){0};
	} else if (undo_log->tracing) {
		session->spare.fd = gpu_open_file(&session->gpu->node, NULL);
	}
	return 0;
}

static int open_files(struct session *session, const struct gpu_node *node, struct error *error) {
	int r;

	r = gpu_open(session->gpu, node, error);
	if (r < 0)
		return r;
	r = power_open(&session->power, session->gpu, error);
	if (r < 0)
		return r;
	return find_files(session, error);
}

/* The level went with the dead worker's file. The trace is stopped even if it cannot be had. */
static void pin_again(struct session *session) {
	struct saved_power *saved = &session->undo_log->power;
	bool noted = saved->level[0] != '\0';
	const char *lost;

	if (!noted && power_save(session->gpu, saved, &lost, NULL) < 0)
		return;
	if (power_pin(&session->clocks, CLOCKS_PEAK, false, NULL) == FAILURE_BUSY && !noted)
		*saved = (struct saved_power){0};
}

static int remove_instances(const struct pci_address *gpu, struct error *error) {
	int jobs = recorder_remove(TRACEFS_ROOT, instance_name(gpu).text, error);
	int code = recorder_remove(TRACEFS_ROOT, mapping_events_instance(gpu).text, error);

	return jobs < 0 ? jobs : code;
}

int task_clean_up(struct worker *worker, json_object *answer, struct error *error) {
	const struct pci_address *pci = &worker->order.request.gpu;
	_cleanup_(gpu_close) struct gpu gpu = GPU_NONE;
	struct gpu_node node;
	struct undo_log *undo_log;
	struct session session;
	int r, removed = 0;

	session_init(&session, worker, &gpu);
	r = session_adopt(&session, worker->fds, error);
	if (r < 0)
		return r;
	undo_log = session.undo_log;

	/* An instance that someone has open cannot be removed. It records nothing, and the next
	 * capture replaces it. */
	if (undo_log->tracefs)
		removed = remove_instances(pci, error);
	undo_log->tracefs = removed < 0 && removed != -EBUSY;
	if (undo_log_gpu_is_clean(undo_log))
		return removed;

	r = gpu_find(pci, &node, error);
	if (r == FAILURE_NO_GPU) {
		*undo_log = (struct undo_log){.magic = undo_log->magic};
		return 0;
	}
	if (r < 0)
		return r;
	r = open_files(&session, &node, error);
	if (r < 0)
		return r;
	r = drop_privileges(error);
	if (r < 0)
		return r;

	if (undo_log->tracing && undo_log->clocks.ids[HELD_CONTEXT] == 0)
		pin_again(&session);
	r = session_return(&session, error);
	return r < 0 ? r : removed;
}

/* After a daemon's death, its worker may still have the instance open for a moment. */
int task_remove_recording(struct worker *worker, json_object *answer, struct error *error) {
	uint64_t deadline = now_ns(CLOCK_MONOTONIC) + worker->order.config.service.gpu_timeout;
	const char *name = worker->order.recording;
	int r;

	while ((r = recorder_remove(TRACEFS_ROOT, name, error)) == -EBUSY &&
	       now_ns(CLOCK_MONOTONIC) < deadline)
		(void)usleep(20000);
	if (r >= 0)
		(void)unlink(runtime_path(name).text);
	return r;
}
