/* SPDX-License-Identifier: MIT */
/* An armed capture: all is prepared, and the caller begins and ends each window. */
#include "common/util/io.h"
#include "common/util/units.h"
#include "daemon/worker/capture/tries.h"
#include "daemon/worker/watch/hold.h"

#define POLL_NS (2 * NSEC_PER_MSEC)
/* The recorder's buffers hold a second more than a window. */
#define READ_PERIOD_NS (500 * NSEC_PER_MSEC)

/* Where the target's jobs lie around a moment. */
struct work {
	/* When those that were submitted by then were all done; JOB_NO_TIME while one is not. */
	uint64_t done_ns;
	/* The first submit after it, or JOB_NO_TIME. */
	uint64_t next_submit_ns;
};

/* Without the kernel's jobs, it allows the work two frames. */
static struct work find_work(struct capture *capture, uint64_t moment_ns) {
	struct work work = {moment_ns, JOB_NO_TIME};

	if (!capture->recorder || recorder_read(capture->recorder, NULL) < 0)
		return (struct work){moment_ns + DRAIN_NS, JOB_NO_TIME};

	struct job_events *events = recorder_events(capture->recorder);
	(void)job_events_join_signals(events);
	FOREACH_ARRAY (chain, events->chains.items, events->chains.count) {
		if (chain->thread == JOB_NONE ||
		    events->threads.items[chain->thread].pid != (uint32_t)capture->target.pid)
			continue;
		if (chain->times[JOB_SUBMIT] <= moment_ns)
			work.done_ns = MAX(work.done_ns, chain->times[JOB_DONE]);
		else
			work.next_submit_ns = MIN(work.next_submit_ns, chain->times[JOB_SUBMIT]);
	}
	return work;
}

/* Our stop has a queue of its own, so it could overtake the jobs that the caller wants. Says
 * whether the caller has ended the window and they are done. */
static bool sit_out_window(struct capture *capture) {
	uint64_t deadline = now_ns(CLOCK_MONOTONIC) + capture->request->duration;
	struct worker *worker = capture->worker;

	while (!worker->cancelled && !hold_ending(capture, deadline)) {
		uint64_t done_ns = find_work(capture, worker->asked_ns).done_ns,
			 now = now_ns(CLOCK_MONOTONIC);

		if (worker->asked_ns > 0 && done_ns <= now)
			return true;
		worker_wait(worker,
			    MIN(deadline, now + (worker->asked_ns > 0 ? POLL_NS : READ_PERIOD_NS)),
			    capture->target.pidfd);
	}
	return false;
}

static int add_unended(struct capture *capture) {
	struct fault fault = {.cause = "not-ended",
			      .where = "window",
			      .engine = -1,
			      .remedy = "End it sooner, or arm with a longer duration."};

	SET_TEXT(fault.message,
		 "The window ran out after %s, before it was ended and the work until then was "
		 "done.",
		 format_duration(capture->request->duration).text);
	return verdict_add_fault(&capture->result.verdict, VERDICT_TRUNCATED, &fault);
}

/* The window reaches up to the next submit, so that the mark of the next frame can close the last.
 */
static int end_window(struct capture *capture, bool ended) {
	struct attempt *attempt = &capture->attempt;
	struct work work = find_work(capture, capture->worker->asked_ns);

	if (attempt_measure(attempt, false) < 0)
		return -ENOMEM;
	attempt->stopped_early = !ended && hold_ending(capture, UINT64_MAX);
	if (!ended)
		return attempt->stopped_early ? 0 : add_unended(capture);
	if (marks_end_frame(&capture->target.marks, capture->worker->asked_ns,
			    work.next_submit_ns) < 0)
		return -ENOMEM;
	if (attempt->buffer_full && attempt->window.end_ns >= work.done_ns)
		attempt_forgive_overflow(attempt);
	return attempt_cut(attempt, MAX(work.done_ns, MIN(work.next_submit_ns - 1,
							  attempt->tracer.stop_call.start_ns)));
}

static int take_window(struct capture *capture, struct error *error) {
	struct attempt *attempt = &capture->attempt;
	struct tracer *tracer = &attempt->tracer;
	int r;

	attempt->clocks = gpu_read_clocks(&capture->gpu);
	r = tracer_start(tracer, error);
	if (r < 0)
		return r;
	worker_enter(PHASE_TRACING, attempt->duration);
	worker_tell(&MESSAGE(MESSAGE_BEGUN, .code = capture->target.client.fd,
			     .value = MAX(tracer_disturbance(tracer->start_call).end_ns,
					  now_ns(CLOCK_MONOTONIC))));

	bool ended = sit_out_window(capture);
	r = tracer_halt(tracer, error);
	if (r < 0 || capture->worker->cancelled)
		return r;
	r = tracer_read(tracer, error);
	if (r < 0)
		return r;
	if (end_window(capture, ended) < 0)
		return error_oom(error);
	r = hold_gather(capture, error);
	return r < 0 ? r : hold_save(capture, error);
}

static int forget_the_past(struct capture *capture, struct error *error) {
	uint64_t before_ns = now_ns(CLOCK_MONOTONIC) - READ_PERIOD_NS;

	if (marks_read(&capture->target.marks) < 0)
		return error_oom(error);
	marks_forget(&capture->target.marks, before_ns - HOLD_PERIOD_NS);
	if (!capture->recorder)
		return 0;
	return recorder_read(capture->recorder, error)
		       ?: job_events_forget(recorder_events(capture->recorder), before_ns, error);
}

static int arm(struct capture *capture, struct error *error) {
	int r = capture_admit(capture, error) ?: capture_choose(capture, error) ?: capture_examine(capture, error) ?: capture_acquire(capture, error);

	if (r < 0)
		return r;
	if (capture->recorder && recorder_start(capture->recorder, &capture->no_jobs) < 0)
		recorder_free(TAKE_PTR(capture->recorder));
	return hold_prepare(capture, error);
}

static int serve(struct capture *capture, const char **ret_ending, uint64_t *files,
		 struct error *error) {
	struct worker *worker = capture->worker;
	struct series_status status = hold_status(capture);
	uint64_t checked_ns = now_ns(CLOCK_MONOTONIC);
	uint64_t deadline = checked_ns + worker->order.config.limits.armed_duration;

	status.buffer_bytes = capture->attempt.tracer.plan.device_size;
	status.limit_ns = worker->order.config.limits.armed_duration;
	worker_tell(&MESSAGE(MESSAGE_STATUS, .status = status));
	worker_enter(PHASE_ARMED, status.limit_ns);
	worker_tell(&MESSAGE(MESSAGE_ACCEPTED));

	for (int r = 0;;) {
		if (worker->cancelled)
			return error_set(error, FAILURE_CANCELLED, "cancelled");
		*ret_ending = hold_ending(capture, deadline);
		if (r < 0 || *ret_ending)
			return *ret_ending && (r == FAILURE_CANCELLED || r == FAILURE_NO_PROCESS)
				       ? 0
				       : r;

		if (now_ns(CLOCK_MONOTONIC) >= checked_ns + HOLD_PERIOD_NS) {
			r = hold_recheck(capture, error);
			checked_ns = now_ns(CLOCK_MONOTONIC);
		} else if (worker->fds[ORDER_OUTPUT] >= 0) {
			r = take_window(capture, error);
			*files += r >= 0;
			if (r >= 0 && !hold_ending(capture, deadline))
				r = hold_prepare(capture, error);
			worker_enter(PHASE_ARMED, status.limit_ns);
		} else {
			r = forget_the_past(capture, error);
			worker_wait(worker, now_ns(CLOCK_MONOTONIC) + READ_PERIOD_NS,
				    capture->target.pidfd);
		}
	}
}

int task_arm(struct worker *worker, json_object *answer, struct error *error) {
	_cleanup_(capture_done) struct capture capture;
	const char *ending = NULL;
	uint64_t files = 0;

	capture_init(&capture, worker);
	int r = arm(&capture, error) ?: serve(&capture, &ending, &files, error);
	return hold_finish(&capture, r, ending, files, answer);
}
