/* SPDX-License-Identifier: MIT */
#include "daemon/worker/capture/tries.h"
#include "common/util/io.h"
#include "common/util/units.h"
#include "daemon/log.h"
#include "daemon/worker/capture/frames.h"

/* Well within the 5 s after which an idle GPU is suspended. */
#define KEEP_AWAKE_NS NSEC_PER_SEC
#define FENCE_SLACK_NS (500 * NSEC_PER_MSEC)

static void switch_recorder(struct capture *capture,
			    int (*turn)(struct recorder *, struct error *)) {
	if (capture->recorder && turn(capture->recorder, &capture->no_jobs) < 0)
		recorder_free(TAKE_PTR(capture->recorder));
}

static void sit_out_window(struct capture *capture, struct attempt *attempt) {
	uint64_t now = now_ns(CLOCK_MONOTONIC), length = attempt->duration;
	uint64_t end = now + length, next = now + MIN(length / 2, KEEP_AWAKE_NS);

	worker_enter(PHASE_TRACING, length);
	for (;; next += KEEP_AWAKE_NS) {
		attempt->stopped_early =
			!worker_sleep_until(capture->worker, MIN(next, end), capture->target.pidfd);
		if (attempt->stopped_early || next >= end)
			return;
		attempt->clocks = gpu_read_clocks(&capture->gpu);
	}
}

static int run_window(struct capture *capture, struct attempt *attempt, struct error *error) {
	struct tracer *tracer = &attempt->tracer;
	int r;

	r = worker_pause(capture->worker, DRAIN_NS, error);
	if (r < 0)
		return r;
	if (!capture_attaches(capture)) {
		r = tracer_hold_stop(tracer, attempt->duration + FENCE_SLACK_NS, error);
		if (r < 0)
			return r;
	}
	attempt->clocks = gpu_read_clocks(&capture->gpu);

	r = tracer_start(tracer, error);
	if (r < 0)
		return r;
	sit_out_window(capture, attempt);
	return tracer_stop(tracer, error);
}

static void keep_for_debugging(const struct attempt *attempt, unsigned number) {
	const struct sqtt_trace *trace = &attempt->tracer.trace;
	const struct sqtt_counters *counters = attempt->tracer.plan.settings.counters;

	FOREACH_ARRAY (engine, trace->engines, trace->n_engines)
		log_file(engine->data, engine->size, "try%u-se%u.sqtt", number, engine->se);
	if (counters)
		log_file(trace->ring, counters->used_size(counters, trace->ring), "try%u-ring.bin",
			 number);
}

static int try_once(struct capture *capture, struct attempt *attempt, struct error *error) {
	struct session *session = &capture->session;
	int r;

	log_step("Try %u, with %s per engine", ++capture->tries,
		 format_size(capture->setup.settings.buffer_size).text);
	r = tracer_prepare(&attempt->tracer, session,
			   capture_attaches(capture) ? &session->borrowed : &session->own,
			   &capture->setup.settings, error);
	if (r < 0)
		return r;
	session_shed_queue_marks(session);

	switch_recorder(capture, recorder_start);
	r = run_window(capture, attempt, error);
	switch_recorder(capture, recorder_stop);
	if (r < 0)
		return r;

	keep_for_debugging(attempt, capture->tries);
	if (attempt_measure(attempt, capture->tries > 1) < 0)
		return error_oom(error);
	log_step("Try %u covers %s%s", capture->tries,
		 format_duration(attempt_length(attempt)).text,
		 attempt->buffer_full ? ", when a buffer was full" : "");
	if (capture->request->frames == 0)
		return 0;
	worker_enter(PHASE_PREPARING, 0);
	return frames_count(capture, attempt, error);
}

/* Zeros if there is to be no other try. Ask while the buffers still exist: the kernel frees memory
 * some time after its release. */
static struct try_plan plan_next(struct capture *capture) {
	const struct config *config = &capture->worker->order.config;
	const struct attempt *attempt = &capture->attempt;
	bool overflowed = attempt->tracer.trace.faults & SQTT_OVERFLOW;
	uint64_t largest;

	if ((!overflowed && attempt->frames >= capture->request->frames) ||
	    capture->tries >= config->limits.tries ||
	    setup_largest_buffer(&capture->setup, &capture->gpu, config,
				 attempt->tracer.plan.device_size, &largest, NULL) < 0)
		return (struct try_plan){0};
	if (capture->request->frames > 0)
		return frames_plan_next(capture, largest);
	return (struct try_plan){attempt_next_size(attempt, capture->request, largest),
				 attempt->duration};
}

/* With a trace in hand, what cannot be released now is left to a clean-up worker. */
static bool release_buffers(struct capture *capture) {
	int r = session_reset(&capture->session, NULL);

	session_shed_queue_marks(&capture->session);
	return r >= 0;
}

/* Another window needs another counter ring. `previous` gets the setup that is replaced. */
static int set_up_anew(struct capture *capture, struct try_plan *plan, struct setup *previous,
		       struct error *error) {
	struct order order = capture->worker->order;
	uint64_t largest;
	int r;

	order.request.duration = plan->duration;
	*previous = TAKE(capture->setup, (struct setup){0});
	r = setup_init(&capture->setup, &capture->gpu, &order, error);
	if (r < 0)
		return r;
	r = setup_fit_memory(&capture->setup, &capture->gpu, &order, error);
	if (r < 0)
		return r;
	r = setup_largest_buffer(&capture->setup, &capture->gpu, &order.config, 0, &largest, error);
	if (r < 0)
		return r;
	plan->buffer_size =
		MAX(MIN(plan->buffer_size, largest), capture->setup.settings.buffer_size);
	return 0;
}

/* Says whether the new try has taken the place of the one in hand. If not, the reason is in
 * `capture->retry_failure`. */
static bool try_again(struct capture *capture, struct try_plan plan) {
	_cleanup_(attempt_done) struct attempt next = {.duration = plan.duration};
	_cleanup_(setup_done) struct setup previous = {0};
	bool anew = plan.duration != capture->attempt.duration;
	struct error *why = &capture->retry_failure;
	int r;

	worker_enter(PHASE_PREPARING, 0);
	r = anew ? set_up_anew(capture, &plan, &previous, why) : 0;
	capture->setup.settings.buffer_size = plan.buffer_size;
	if (r >= 0)
		r = try_once(capture, &next, why);
	capture->gpu_was_reset = r == -ECANCELED;

	const char *worse = r == FAILURE_CANCELLED ? "it was stopped before it began"
			    : r < 0                ? NULL
						   : attempt_why_worse(&next, &capture->attempt);
	if (r >= 0 && !worse) {
		next = TAKE(capture->attempt, next);
		return true;
	}
	if (worse)
		error_format(why, "%s", worse);
	(void)release_buffers(capture);
	if (anew)
		previous = TAKE(capture->setup, previous);
	return false;
}

int tries_take(struct capture *capture, struct error *error) {
	capture->attempt.duration = capture->request->duration;

	int r = try_once(capture, &capture->attempt, error);
	if (r < 0 && r != FAILURE_CANCELLED && capture_attaches(capture) &&
	    !process_alive(capture->target.pidfd)) {
		struct error cause = *error;

		return error_set(error, FAILURE_NO_PROCESS,
				 "process %d ended during the capture, and %s", capture->target.pid,
				 cause.message);
	}
	if (r < 0)
		return r;
	capture->first_start_ns = capture->attempt.window.start_ns;

	for (;;) {
		struct try_plan plan = plan_next(capture);

		/* The sleep only tells of a stop that has come meanwhile, or of the target's end.
		 */
		if (!release_buffers(capture) || plan.buffer_size == 0 ||
		    !worker_sleep_until(capture->worker, 0, capture->target.pidfd) ||
		    !try_again(capture, plan))
			break;
	}
	attempt_settle(&capture->attempt, capture->request);
	return 0;
}
