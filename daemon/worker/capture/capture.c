/* SPDX-License-Identifier: MIT */
#include "daemon/log.h"
#include "daemon/worker/capture/output.h"
#include "daemon/worker/capture/report.h"
#include "daemon/worker/capture/tries.h"
#include "daemon/worker/target/code.h"
#include "rgp/write.h"

/* A later try for a number of frames may be longer, when the recorder can no longer grow. */
#define FRAMES_GROWTH 5

void capture_init(struct capture *capture, struct worker *worker) {
	*capture = (struct capture){
		.worker = worker,
		.request = &worker->order.request,
		.target = TARGET_NONE,
		.gpu = GPU_NONE,
	};
	session_init(&capture->session, worker, &capture->gpu);
}

void capture_clear_file(struct capture *capture) {
	result_done(&capture->result);
	annotation_free(TAKE_PTR(capture->annotation));
	rgp_capture_free(TAKE_PTR(capture->file));
	spm_derived_done(&capture->derived);
	spm_data_done(&capture->samples);
	capture->derived = (struct spm_derived){0};
	capture->samples = (struct spm_data){0};
	capture->attempt.cut = capture->attempt.buffer_full = capture->attempt.empty = false;
}

void capture_done(struct capture *capture) {
	capture_clear_file(capture);
	attempt_done(&capture->attempt);
	recorder_free(capture->recorder);
	power_close(&capture->session.power);
	setup_done(&capture->setup);
	gpu_close(&capture->gpu);
	target_done(&capture->target);
}

/* What is plainly wrong is said before a password is asked for, and before the delay. */
int capture_admit(struct capture *capture, struct error *error) {
	struct worker *worker = capture->worker;
	struct gpu_node node;
	int r;

	r = check_output_file_system(worker->fds[ORDER_OUTPUT], error);
	if (r < 0)
		return r;
	r = gpu_find(&capture->request->gpu, &node, error);
	if (r < 0 && !(r == FAILURE_AMBIGUOUS && capture_attaches(capture)))
		return r;

	if (!capture_attaches(capture) || capture->request->force) {
		r = worker_authorise(worker, PERMISSION_ANY, error);
		if (r < 0)
			return r;
	}
	if (capture_attaches(capture)) {
		r = target_admit(&capture->target, worker, error);
		if (r < 0)
			return r;
	}
	return 0;
}

static int delay(struct capture *capture, struct error *error) {
	struct worker *worker = capture->worker;
	int r;

	if (capture->request->delay == 0)
		return 0;
	worker_enter(PHASE_WAITING, capture->request->delay);
	r = worker_pause(worker, capture->request->delay, error);
	worker_enter(PHASE_PREPARING, 0);
	return r;
}

int capture_choose(struct capture *capture, struct error *error) {
	const struct order *order = &capture->worker->order;
	const struct client *client = capture_attaches(capture) ? &capture->target.client : NULL;
	struct gpu_node node;
	int r;

	r = client ? target_choose(&capture->target, capture->worker, error) : 0;
	if (r < 0)
		return r;
	r = gpu_find(client ? &client->fdinfo.gpu : &order->request.gpu, &node, error);
	if (r < 0)
		return r;
	return gpu_open(&capture->gpu, &node, error);
}

int capture_examine(struct capture *capture, struct error *error) {
	const struct order *order = &capture->worker->order;
	int r = setup_init(&capture->setup, &capture->gpu, order, error);

	if (r < 0)
		return r;
	obstacles_collect(&capture->obstacles, &capture->gpu, request_route(&order->request),
			  &order->config,
			  capture_attaches(capture) ? &capture->target.client : NULL);
	if (task_is_series(order->task))
		obstacles_add_lasting(&capture->obstacles, &capture->gpu);
	return obstacles_refuse(&capture->obstacles, order->request.force, error);
}

int capture_acquire(struct capture *capture, struct error *error) {
	struct session *session = &capture->session;
	const struct request *request = capture->request;
	const struct client *client = &capture->target.client;
	int r;

	if (capture_attaches(capture)) {
		r = session->borrowed.fd = target_borrow(&capture->target, capture->worker, error);
		if (r < 0)
			return r;
	}
	r = session_take(session, error);
	if (r < 0)
		return r;
	session->undo_log->pid = (uint64_t)client->process.pid;
	session->undo_log->start_time = client->process.start_time;
	session->undo_log->client = client->fdinfo.id;

	error_format(&capture->no_jobs, "they were not asked for");
	/* A watch has a recording of its own. */
	session->undo_log->tracefs = request->jobs && !capture->recorder;
	if (session->undo_log->tracefs &&
	    recorder_open(TRACEFS_ROOT, instance_name(&capture->gpu.node.pci).text,
			  request->duration * (request->frames > 0 ? FRAMES_GROWTH : 1) + DRAIN_NS,
			  &capture->recorder, &capture->no_jobs) < 0)
		session->undo_log->tracefs = false;

	r = setup_fit_memory(&capture->setup, &capture->gpu, &capture->worker->order, error);
	if (r < 0)
		return r;
	if (session->borrowed.fd >= 0 && !request->raw)
		code_prepare(session, &capture->target);
	return session_enter(session, request->clocks, error);
}

static int check_cancelled(struct worker *worker, struct error *error) {
	bool stopped = TAKE(worker->stopped, false);

	(void)worker_sleep_until(worker, 0, -EBADF);
	worker->stopped |= stopped;
	return worker->cancelled ? error_set(error, FAILURE_CANCELLED, "cancelled") : 0;
}

/* All that happens while the GPU and the target are held. */
static int take(struct capture *capture, struct error *error) {
	int r;

	r = capture_admit(capture, error);
	if (r < 0)
		return r;
	worker_tell(&MESSAGE(MESSAGE_ACCEPTED));
	r = delay(capture, error);
	if (r < 0)
		return r;
	r = capture_choose(capture, error);
	if (r < 0)
		return r;
	r = capture_examine(capture, error);
	if (r < 0)
		return r;
	r = capture_acquire(capture, error);
	if (r < 0)
		return r;
	r = tries_take(capture, error);
	if (r < 0)
		return r;
	r = check_cancelled(capture->worker, error);
	if (r < 0)
		return r;
	worker_enter(PHASE_WRITING, WRITING_NS);
	return output_gather(capture, error);
}

int capture_write(struct capture *capture, json_object *answer, struct error *error) {
	int r;

	r = output_write(capture, error);
	if (r < 0)
		return r;
	r = check_cancelled(capture->worker, error);
	if (r < 0)
		return r;
	r = report_capture(capture, answer, error);
	if (r < 0)
		return r;
	return rgp_append_result(capture->worker->fds[ORDER_OUTPUT], answer, error);
}

int task_capture(struct worker *worker, json_object *answer, struct error *error) {
	_cleanup_(capture_done) struct capture capture;
	struct error leftover;

	capture_init(&capture, worker);
	int r = take(&capture, error);
	if (session_return(&capture.session, &leftover) < 0)
		log_warning("Left to a clean-up worker: %s", leftover.message);
	return r < 0 ? r : capture_write(&capture, answer, error);
}
