/* SPDX-License-Identifier: MIT */
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "common/util/io.h"
#include "common/util/text.h"
#include "common/util/units.h"
#include "daemon/log.h"
#include "daemon/worker/capture/output.h"
#include "daemon/worker/capture/report.h"

/* Jobs that are on a ring already keep their old VMID and go untraced: allow them two frames. */
#define DRAIN_NS (35 * NSEC_PER_MSEC)
/* Well within the 5 s after which an idle GPU is suspended. */
#define KEEP_AWAKE_NS NSEC_PER_SEC
#define FENCE_SLACK_NS (500 * NSEC_PER_MSEC)
#define WRITING_NS (600 * NSEC_PER_SEC)

static void capture_done(struct capture *capture) {
	result_done(&capture->result);
	annotation_free(capture->annotation);
	rgp_capture_free(capture->file);
	spm_derived_done(&capture->derived);
	spm_data_done(&capture->samples);
	tracer_done(&capture->tracer);
	recorder_free(capture->recorder);
	power_close(&capture->session.power);
	setup_done(&capture->setup);
	gpu_close(&capture->gpu);
	target_done(&capture->target);
}

static bool attaches(const struct capture *capture) {
	return request_route(capture->request) == ROUTE_ATTACH;
}

/* The kernel's own files pass for regular ones, and would act on what we write. */
static int check_output(int fd, struct error *error) {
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

/* What is plainly wrong is said before a password is asked for, and before the delay. */
static int admit(struct capture *capture, struct error *error) {
	struct worker *worker = capture->worker;
	struct gpu_node node;
	int r;

	r = check_output(worker->fds[ORDER_OUTPUT], error);
	if (r < 0)
		return r;
	r = gpu_find(&capture->request->gpu, &node, error);
	if (r < 0 && !(r == FAILURE_AMBIGUOUS && attaches(capture)))
		return r;

	r = !attaches(capture) || capture->request->force
		    ? worker_authorise(worker, PERMISSION_ANY, error)
		    : 0;
	if (r >= 0 && attaches(capture))
		r = target_admit(&capture->target, worker, error);
	if (r < 0)
		return r;
	worker_tell(&MESSAGE(MESSAGE_ACCEPTED));

	if (capture->request->delay == 0)
		return 0;
	worker_enter(PHASE_WAITING, capture->request->delay);
	r = worker_pause(worker, capture->request->delay, error);
	worker_enter(PHASE_PREPARING, 0);
	return r;
}

static int examine(struct capture *capture, struct error *error) {
	const struct order *order = &capture->worker->order;
	const struct client *client = attaches(capture) ? &capture->target.client : NULL;
	struct obstacles obstacles = {0};
	struct gpu_node node;
	int r;

	r = client ? target_choose(&capture->target, capture->worker, error) : 0;
	if (r >= 0)
		r = gpu_find(client ? &client->fdinfo.gpu : &order->request.gpu, &node, error);
	if (r >= 0)
		r = gpu_open(&capture->gpu, &node, error);
	if (r >= 0)
		r = setup_init(&capture->setup, &capture->gpu, order, error);
	if (r < 0)
		return r;

	obstacles_collect(&obstacles, &capture->gpu, request_route(&order->request), &order->config,
			  client);
	r = obstacles_refuse(&obstacles, order->request.force, error);
	for (size_t i = 0; r >= 0 && i < obstacles.count; i++)
		(void)verdict_add_note(&capture->result.verdict, "%s: %s.",
				       obstacles.list[i].blocks ? "Forced" : "Limited",
				       obstacles.list[i].message);
	return r;
}

/* The last steps that need privilege. */
static int acquire(struct capture *capture, struct error *error) {
	struct session *session = &capture->session;
	const struct request *request = capture->request;
	const struct client *client = &capture->target.client;
	int r;

	if (attaches(capture)) {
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
	session->undo_log->tracefs = request->jobs;
	if (request->jobs &&
	    recorder_open(TRACEFS_ROOT, instance_name(&capture->gpu.node.pci).text,
			  request->duration + DRAIN_NS, &capture->recorder, &capture->no_jobs) < 0)
		session->undo_log->tracefs = false;

	r = setup_fit_memory(&capture->setup, &capture->gpu, &capture->worker->order, error);
	return r < 0 ? r : session_enter(session, request->clocks, error);
}

/* Mapping and unmapping make us the last user of the target's page-table queue, which a SIGKILL of
 * this process would then destroy. From Linux 6.18, closing a duplicate clears that mark. Before,
 * it would put more queues at risk. */
static void shed_queue_marks(const struct session *session) {
	if (session->borrowed.fd >= 0 && kernel_running().version >= KERNEL(6, 18, 0))
		safe_close(fcntl(session->borrowed.fd, F_DUPFD_CLOEXEC, 0));
}

static void drop_recorder(struct capture *capture) {
	recorder_free(TAKE_PTR(capture->recorder));
}

static void sit_out_window(struct capture *capture) {
	uint64_t now = now_ns(CLOCK_MONOTONIC), length = capture->request->duration;
	uint64_t end = now + length, next = now + MIN(length / 2, KEEP_AWAKE_NS);

	worker_enter(PHASE_TRACING, length);
	for (;; next += KEEP_AWAKE_NS) {
		capture->stopped_early =
			!worker_sleep_until(capture->worker, MIN(next, end), capture->target.pidfd);
		if (capture->stopped_early || next >= end)
			return;
		capture->clocks_during = gpu_read_clocks(&capture->gpu);
	}
}

static int try_once(struct capture *capture, struct error *error) {
	struct session *session = &capture->session;
	struct tracer *tracer = &capture->tracer;
	int r;

	capture->tries++;
	r = tracer_prepare(tracer, session, attaches(capture) ? &session->borrowed : &session->own,
			   &capture->setup.settings, error);
	if (r < 0)
		return r;
	shed_queue_marks(session);

	if (capture->recorder && recorder_start(capture->recorder, &capture->no_jobs) < 0)
		drop_recorder(capture);
	r = worker_pause(capture->worker, DRAIN_NS, error);
	if (r >= 0 && !attaches(capture))
		r = tracer_hold_stop(tracer, capture->request->duration + FENCE_SLACK_NS, error);
	if (r < 0)
		return r;
	capture->clocks_during = gpu_read_clocks(&capture->gpu);

	r = tracer_start(tracer, error);
	if (r < 0)
		return r;
	sit_out_window(capture);
	r = tracer_stop(tracer, error);
	if (r < 0)
		return r;
	if (capture->recorder && recorder_stop(capture->recorder, &capture->no_jobs) < 0)
		drop_recorder(capture);

	capture->window = (struct span){gpu_time_to_ns(&capture->gpu, &tracer->calibrations[0],
						       tracer->trace.start_timestamp),
					gpu_time_to_ns(&capture->gpu, &tracer->calibrations[1],
						       tracer->trace.stop_timestamp)};
	capture->first_start_ns = capture->first_start_ns ?: capture->window.start_ns;
	return 0;
}

/* The size for another try, or 0 if there is to be none. */
static uint64_t next_buffer_size(struct capture *capture) {
	const struct config *config = &capture->worker->order.config;
	const struct tracer *tracer = &capture->tracer;
	uint64_t size = capture->setup.settings.buffer_size, wanted, largest;
	unsigned engines = tracer->trace.n_engines;

	if (!(tracer->trace.faults & SQTT_OVERFLOW) || capture->request->buffer_size > 0 ||
	    capture->stopped_early || capture->tries >= config->limits.tries ||
	    setup_largest_buffer(&capture->setup, &capture->gpu, config, tracer->plan.device_size,
				 &largest, NULL) < 0)
		return 0;
	/* The next window will not be the same. */
	wanted = ALIGN_UP(tracer->trace.needed_size / 4 * 5, SQTT_BUFFER_ALIGNMENT);
	if (!tracer->trace.engines[0].needed_exact)
		wanted = MAX(tracer->trace.needed_size, 2 * size);
	largest = MIN(largest, OUTPUT_MAX_TRACE_SIZE / engines / MIB * MIB);
	return largest > size ? MIN(wanted, largest) : 0;
}

static int trace(struct capture *capture, struct error *error) {
	for (;;) {
		int r = try_once(capture, error);

		if (r < 0 && r != FAILURE_CANCELLED && attaches(capture) &&
		    !process_alive(capture->target.pidfd)) {
			struct error cause = *error;

			return error_set(error, FAILURE_NO_PROCESS,
					 "process %d ended during the capture, and %s",
					 capture->target.pid, cause.message);
		}
		if (r < 0)
			return r;

		uint64_t size = next_buffer_size(capture);

		/* With the trace in hand, what cannot be released now is a clean-up worker's job.
		 */
		r = session_reset(&capture->session, NULL);
		shed_queue_marks(&capture->session);
		if (r < 0 || size == 0)
			return 0;
		worker_enter(PHASE_PREPARING, 0);
		tracer_done(&capture->tracer);
		capture->setup.settings.buffer_size = size;
	}
}

static int check_cancelled(struct worker *worker, struct error *error) {
	worker->stopped = false;
	(void)worker_sleep_until(worker, 0, -EBADF);
	return worker->cancelled ? error_set(error, FAILURE_CANCELLED, "cancelled") : 0;
}

/* All that happens while the GPU and the target are held. */
static int take(struct capture *capture, struct error *error) {
	int r;

	r = admit(capture, error);
	if (r >= 0)
		r = examine(capture, error);
	if (r >= 0)
		r = acquire(capture, error);
	if (r >= 0)
		r = trace(capture, error);
	if (r >= 0)
		r = check_cancelled(capture->worker, error);
	if (r < 0)
		return r;
	worker_enter(PHASE_WRITING, WRITING_NS);
	return output_gather(capture, error);
}

int task_capture(struct worker *worker, json_object *answer, struct error *error) {
	_cleanup_(capture_done) struct capture capture = {
		.worker = worker,
		.request = &worker->order.request,
		.target = TARGET_NONE,
		.gpu = GPU_NONE,
	};
	struct error leftover;
	int r;

	session_init(&capture.session, worker, &capture.gpu);
	r = take(&capture, error);
	if (session_return(&capture.session, &leftover) < 0)
		log_warning("Left to a clean-up worker: %s", leftover.message);

	if (r >= 0)
		r = output_write(&capture, error);
	if (r >= 0)
		r = check_cancelled(worker, error);
	return r < 0 ? r : report_capture(&capture, answer, error);
}
