/* SPDX-License-Identifier: MIT */
#include "daemon/worker/watch/hold.h"

#include <stdio.h>

#include "common/util/io.h"
#include "daemon/log.h"
#include "daemon/worker/capture/output.h"
#include "daemon/worker/capture/report.h"
#include "daemon/worker/capture/tries.h"
#include "daemon/worker/target/code.h"
#include "daemon/worker/target/trust.h"

int hold_prepare(struct capture *capture, struct error *error) {
	struct tracer *tracer = &capture->attempt.tracer;
	struct session *session = &capture->session;
	int r;

	if (tracer->buffers[TRACER_HOST].data)
		return 0;
	tracer_done(tracer);
	capture->attempt.duration = capture->request->duration;
	r = tracer_prepare(tracer, session, &session->borrowed, &capture->setup.settings, error);
	if (r < 0)
		return r;
	session_shed_queue_marks(session);
	return worker_pause(capture->worker, DRAIN_NS, error);
}

int hold_recheck(struct capture *capture, struct error *error) {
	const struct target *target = &capture->target;

	return worker_ask(capture->worker,
			  &MESSAGE(MESSAGE_RECHECK,
				   .target = {(uint64_t)target->pid, target->client.fdinfo.id}),
			  NULL, error);
}

int task_recheck(struct worker *worker, json_object *answer, struct error *error) {
	const struct order *order = &worker->order;
	pid_t pid = (pid_t)order->request.pid;
	_cleanup_(clients_done) struct clients clients = {0};
	_cleanup_(gpu_close) struct gpu gpu = GPU_NONE;
	const struct client *client = NULL;
	struct obstacles obstacles = {0};
	struct gpu_node node;
	int r;

	(void)clients_scan(&clients, pid, NULL);
	FOREACH_ARRAY (found, clients.list, clients.count)
		if (found->fdinfo.id == order->request.client)
			client = found;
	if (!client)
		return error_set(error, FAILURE_NO_PROCESS, "process %d has closed its GPU file",
				 pid);

	const char *obstacle =
		order->caller.permission == PERMISSION_ANY
			? NULL
			: trust_obstacle(&order->caller, worker->fds[ORDER_CALLER], pid);
	if (obstacle)
		return error_set(error, FAILURE_DENIED,
				 "no longer authorised, because process %d %s", pid, obstacle);

	r = gpu_find(&order->request.gpu, &node, error);
	if (r < 0)
		return r;
	r = gpu_open(&gpu, &node, error);
	if (r < 0)
		return r;
	obstacles_collect(&obstacles, &gpu, ROUTE_ATTACH, &order->config, client);
	return obstacles_refuse(&obstacles, order->request.force, error);
}

int hold_gather(struct capture *capture, struct error *error) {
	struct session *session = &capture->session;
	int r;

	worker_enter(PHASE_WRITING, WRITING_NS);
	capture->tries = 1;
	capture->first_start_ns = capture->attempt.window.start_ns;
	r = output_gather(capture, error);
	if (r < 0 || !capture->annotation ||
	    !code_awaits_release(capture->annotation, &capture->target))
		return r;

	tracer_unmap(&capture->attempt.tracer);
	r = session_reset(session, error);
	if (r < 0)
		return r;
	session_shed_queue_marks(session);
	return code_read(capture->annotation, session, &capture->target, error);
}

/* The long lists would hold up the bus, and the file has them. */
static void drop_lists(json_object *result) {
	json_object_object_del(result, "marks");
	json_object_object_del(result, "threads");
	if (json_get(json_get(result, "jobs", json_type_object), "list", json_type_array))
		json_object_object_del(result, "jobs");
}

int hold_save(struct capture *capture, struct error *error) {
	_cleanup_(message_done) struct message saved = MESSAGE(MESSAGE_SAVED);
	_cleanup_json_ json_object *result = json_object_new_object();
	struct worker *worker = capture->worker;
	int r;

	r = result ? check_output_file_system(worker->fds[ORDER_OUTPUT], error) : error_oom(error);
	if (r < 0)
		return r;
	r = capture_write(capture, result, error);
	if (r < 0)
		return r;
	drop_lists(result);
	r = store_answer(result, &saved.fds[0], error);
	if (r < 0)
		return r;

	worker->fds[ORDER_OUTPUT] = safe_close(worker->fds[ORDER_OUTPUT]);
	worker->asked_ns = 0;
	worker_tell(&saved);
	capture_clear_file(capture);
	tracer_drop_copy(&capture->attempt.tracer);
	return 0;
}

struct series_status hold_status(const struct capture *capture) {
	const struct process *process = &capture->target.client.process;
	struct series_status status = {.pid = capture->target.pid};

	(void)snprintf(status.name, sizeof(status.name), "%s", process->name);
	(void)snprintf(status.comm, sizeof(status.comm), "%s", process->comm);
	return status;
}

const char *hold_ending(const struct capture *capture, uint64_t deadline_ns) {
	if (capture->worker->stopped)
		return "stopped";
	if (capture->target.pidfd >= 0 && !process_alive(capture->target.pidfd))
		return "exited";
	return now_ns(CLOCK_MONOTONIC) >= deadline_ns ? "duration" : NULL;
}

int hold_finish(struct capture *capture, int code, const char *ending, uint64_t files,
		json_object *answer) {
	struct error leftover;

	tracer_unmap(&capture->attempt.tracer);
	if (session_return(&capture->session, &leftover) < 0)
		log_warning("Left to a clean-up worker: %s", leftover.message);
	if (code < 0)
		return code;
	json_set_string(answer, "ended", ending);
	json_set_u64(answer, "files", files);
	json_set_array(answer, "notes");
	report_gpu(&capture->gpu, json_set_object(answer, "gpu"));
	return 0;
}
