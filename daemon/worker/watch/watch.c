/* SPDX-License-Identifier: MIT */
/* A watch: it keeps the last seconds of kernel jobs, and saves them when a trigger fires. */
#include <stdio.h>

#include "common/util/io.h"
#include "daemon/worker/watch/hold.h"
#include "daemon/worker/watch/renewal.h"

/* A late look loses nothing of the jobs. A trace has to be stopped before its buffer is full. */
#define LOOK_PERIOD_NS (500 * NSEC_PER_MSEC)
#define TRACED_LOOK_PERIOD_NS (100 * NSEC_PER_MSEC)
#define FORGET_PERIOD_NS (2 * NSEC_PER_SEC)
/* The kernel's buffers bridge a look's period, or the writing of a file. */
#define RECORDER_NS (3 * NSEC_PER_SEC)
/* A file goes on after the trigger, for so long and so many frames. */
#define TAIL_NS (200 * NSEC_PER_MSEC)
#define TAIL_FRAMES 4
#define LONGEST_TAIL_NS (2 * NSEC_PER_SEC)

struct watch {
	struct capture capture;
	struct lookout lookout;
	struct renewal renewal;
	struct trigger trigger;
	struct series_status status;
	/* Nothing before `forgotten_ns` is kept. */
	uint64_t began_ns, forgotten_ns, files;
	const char *ending;
};

static void watch_done(struct watch *watch) {
	lookout_done(&watch->lookout);
	capture_done(&watch->capture);
}

static int open_recorder(struct capture *capture, struct error *error) {
	struct error cause;

	if (recorder_open(TRACEFS_ROOT, capture->worker->order.recording, RECORDER_NS,
			  &capture->recorder, &cause) < 0)
		return error_set(error, FAILURE_UNSUPPORTED,
				 "a watch needs the kernel's jobs, but %s", cause.message);
	recorder_events(capture->recorder)->own_pid = (uint32_t)capture->target.pid;
	return 0;
}

static int prepare(struct watch *watch, struct error *error) {
	struct capture *capture = &watch->capture;
	int r = capture_admit(capture, error) ?: capture_choose(capture, error);

	if (r < 0)
		return r;
	if (capture->request->trace) {
		capture->worker->order.request.duration = RENEWAL_LONGEST_WINDOW_NS;
		return capture_examine(capture, error) ?: open_recorder(capture, error) ?: capture_acquire(capture, error) ?: renewal_start(&watch->renewal, error);
	}
	r = capture_attaches(capture) ? target_follow(&capture->target, capture->worker, error) : 0;
	return r ?: open_recorder(capture, error) ?: drop_privileges(error);
}

static void tell_status(struct watch *watch) {
	struct series_status *status = &watch->status;
	const struct tracer *tracer = &watch->capture.attempt.tracer;
	bool traces = watch->renewal.state != RENEWAL_OFF;
	/* Writing the last file is no part of the watch. */
	uint64_t watched_ns = (watch->ending ? watch->lookout.looked_ns : now_ns(CLOCK_MONOTONIC)) -
			      watch->began_ns;
	uint64_t *latest = &status->recent_ns[STATUS_FRAMES - 1];

	if (watched_ns / LOOK_PERIOD_NS != status->watched_ns / LOOK_PERIOD_NS) {
		memmove(status->recent_ns, status->recent_ns + 1,
			(STATUS_FRAMES - 1) * sizeof(*latest));
		*latest = 0;
	}
	*latest = MAX(*latest, watch->lookout.worst_ns);
	status->watched_ns = watched_ns;
	status->median_ns = watch->lookout.median_ns;
	status->worst_ns = MAX(status->worst_ns, watch->lookout.worst_ns);
	status->limit_ns = watch->capture.request->watch_duration;
	status->buffer_bytes = traces ? tracer->plan.device_size : 0;
	status->stall_ns = traces ? tracer->start_call.end_ns - tracer->start_call.start_ns : 0;
	status->traced_ns = MIN(renewal_traced_ns(&watch->renewal), watched_ns);
	(void)snprintf(status->untraced, sizeof(status->untraced), "%s",
		       watch->renewal.given_up.message);
	worker_tell(&MESSAGE(MESSAGE_STATUS, .status = *status));
}

static int begin(struct watch *watch, struct error *error) {
	struct capture *capture = &watch->capture;
	int r = prepare(watch, error) ?: recorder_start(capture->recorder, error);

	if (r < 0)
		return r;
	watch->began_ns = watch->forgotten_ns = watch->lookout.from_ns = now_ns(CLOCK_MONOTONIC);
	if (capture_attaches(capture))
		watch->lookout.threads = threads_start(capture->target.pid);
	watch->status = hold_status(capture);
	tell_status(watch);
	worker_enter(PHASE_WATCHING, 0);
	worker_tell(&MESSAGE(MESSAGE_ACCEPTED));
	return 0;
}

static int add_span(struct result_spans *spans, struct span span, const char *cause) {
	if (span.end_ns <= span.start_ns)
		return 0;

	struct result_span *entry = RESULT_PUSH(*spans);
	if (!entry)
		return -ENOMEM;
	*entry = (struct result_span){
		.start_ns = KNOWN(span.start_ns), .end_ns = KNOWN(span.end_ns), .cause = cause};
	return 0;
}

static int add_spans(struct watch *watch, struct span kept) {
	const struct attempt *attempt = &watch->capture.attempt;
	struct result *result = &watch->capture.result;

	result->disturbed.known = true;
	FOREACH_ARRAY (call, watch->lookout.disturbances, watch->lookout.n_disturbances)
		if (call->span.end_ns > kept.start_ns && call->span.start_ns < kept.end_ns &&
		    add_span(&result->disturbed, call->span, call->cause) < 0)
			return -ENOMEM;
	if (watch->capture.untraced)
		return add_span(&result->watch.blind, kept, "not traced");
	return add_span(&result->watch.blind,
			(struct span){kept.start_ns, attempt->window.start_ns},
			"before the last renewal")
		       ?: add_span(&result->watch.blind,
				   (struct span){attempt->window.end_ns, kept.end_ns},
				   attempt->buffer_full ? "the buffer was full"
							: "the trace was stopped");
}

/* A trace ends a little after `end_ns`, and may begin before `keep`. Jobs cover all of it. */
static int describe(struct watch *watch, uint64_t end_ns, struct error *error) {
	const struct trigger *trigger = &watch->trigger;
	struct capture *capture = &watch->capture;
	struct attempt *attempt = &capture->attempt;
	uint64_t start_ns =
		trigger->span.start_ns - MIN(trigger->span.start_ns, capture->request->keep);
	int r = renewal_take(&watch->renewal, start_ns, error);

	if (r < 0)
		return r;

	struct span kept = {MAX(start_ns, watch->forgotten_ns), end_ns};
	if (capture->untraced) {
		attempt->window = kept;
		r = gpu_calibrate(&capture->gpu, &attempt->tracer.calibrations[0], error);
		if (r < 0)
			return r;
		attempt->tracer.calibrations[1] = attempt->tracer.calibrations[0];
	} else {
		kept = (struct span){
			MAX(MIN(kept.start_ns, attempt->window.start_ns), watch->forgotten_ns),
			MAX(end_ns, attempt->stop_ns)};
	}

	capture->result.watch = (struct result_watch){
		.known = true,
		.start_ns = KNOWN(kept.start_ns),
		.end_ns = KNOWN(kept.end_ns),
		.watched_ns = KNOWN(kept.end_ns - watch->began_ns),
		.traced_ns =
			KNOWN_IF(capture->request->trace, MIN(renewal_traced_ns(&watch->renewal),
							      kept.end_ns - watch->began_ns)),
		.trigger = {.kind = trigger_name(trigger->kind),
			    .start_ns = KNOWN(trigger->span.start_ns),
			    .end_ns = KNOWN(trigger->span.end_ns),
			    .limit_ns = KNOWN_IF(trigger->limit_ns > 0, trigger->limit_ns)},
	};
	if (trigger->kind == WHEN_REQUEST && capture->worker->reason[0])
		capture->result.watch.trigger.reason =
			result_text(&capture->result, "%s", capture->worker->reason);
	watch->lookout.quiet_until_ns = kept.end_ns;
	if (add_spans(watch, kept) < 0 ||
	    threads_report(watch->lookout.threads, kept.start_ns, &capture->result) < 0)
		return error_oom(error);
	return 0;
}

/* Copying a trace and writing it hold up the GPU and the CPUs, which must not fire the next
 * trigger. */
static int save(struct watch *watch, struct error *error) {
	struct capture *capture = &watch->capture;
	uint64_t end_ns = now_ns(CLOCK_MONOTONIC);
	bool traced = watch->renewal.state != RENEWAL_OFF;
	int r = describe(watch, end_ns, error) ?: hold_gather(capture, error);

	if (r < 0)
		return r;
	if (!capture->result.jobs.trace)
		return error_set(error, -EIO, "%s", capture->no_jobs.message);
	if (++watch->files == capture->request->count)
		watch->ending = "count";

	/* The result tells of the session, which is therefore not unlocked yet. */
	if (watch->ending && traced) {
		tracer_unmap(&capture->attempt.tracer);
		(void)session_return(&capture->session, NULL);
	}
	r = hold_save(capture, error);
	if (r < 0)
		return r;

	watch->trigger = (struct trigger){0};
	worker_enter(PHASE_WATCHING, 0);
	if (traced)
		watch->lookout.quiet_until_ns = now_ns(CLOCK_MONOTONIC);
	return traced ? lookout_add_disturbance(
				&watch->lookout,
				(struct span){end_ns, watch->lookout.quiet_until_ns},
				"saving a file", error)
		      : 0;
}

static int look(struct watch *watch, struct error *error) {
	struct worker *worker = watch->capture.worker;
	bool may_fire = !watch->trigger.fired && worker->fds[ORDER_OUTPUT] >= 0;
	int r = lookout_look(&watch->lookout, may_fire ? &watch->trigger : NULL, error);

	if (may_fire && !watch->trigger.fired && worker->asked_ns > 0)
		watch->trigger =
			(struct trigger){true, WHEN_REQUEST, {worker->asked_ns, worker->asked_ns}};
	return r;
}

/* A pause may turn out to be a slow frame, which needs the time before it. */
static int forget(struct watch *watch, uint64_t now, struct error *error) {
	uint64_t keep = watch->capture.request->keep + RENEWAL_LONGEST_WINDOW_NS / 2;
	uint64_t anchor = watch->trigger.fired
				  ? watch->trigger.span.start_ns
				  : MAX(watch->lookout.last_done_ns, now - MIN(now, keep));

	if (anchor < watch->forgotten_ns + keep + FORGET_PERIOD_NS)
		return 0;
	watch->forgotten_ns = anchor - keep;
	return lookout_forget(&watch->lookout, watch->forgotten_ns, error);
}

static uint64_t end_of_tail(const struct watch *watch) {
	uint64_t tail_ns = CLAMP(TAIL_FRAMES * watch->lookout.median_ns, TAIL_NS, LONGEST_TAIL_NS);

	return watch->trigger.fired ? watch->trigger.span.end_ns + tail_ns : UINT64_MAX;
}

static int run(struct watch *watch, struct error *error) {
	struct capture *capture = &watch->capture;
	uint64_t deadline = watch->began_ns + capture->request->watch_duration;

	/* The first look comes soon, to find the threads that submit. */
	for (uint64_t next = watch->began_ns + TRACED_LOOK_PERIOD_NS; !watch->ending;) {
		worker_wait(capture->worker, MIN(MIN(next, deadline), end_of_tail(watch)),
			    capture->target.pidfd);
		if (capture->worker->cancelled)
			return error_set(error, FAILURE_CANCELLED, "cancelled");
		watch->ending = hold_ending(capture, deadline);

		int r = look(watch, error);
		if (r < 0)
			return r;
		uint64_t now = watch->lookout.looked_ns;
		if (watch->trigger.fired)
			r = watch->ending || now >= end_of_tail(watch) ? save(watch, error) : 0;
		else if (!watch->ending)
			r = renewal_attend(&watch->renewal, error);
		if (r < 0 && !(r == FAILURE_CANCELLED && capture->worker->stopped))
			return r;

		next = now + (r > 0                                 ? 0
			      : watch->renewal.state != RENEWAL_OFF ? TRACED_LOOK_PERIOD_NS
								    : LOOK_PERIOD_NS);
		tell_status(watch);
		r = forget(watch, now, error);
		if (r < 0)
			return r;
	}
	return watch->renewal.state == RENEWAL_RUNNING ? renewal_release(&watch->renewal, error)
						       : 0;
}

int task_watch(struct worker *worker, json_object *answer, struct error *error) {
	_cleanup_(watch_done) struct watch watch = {.lookout = {&watch.capture},
						    .renewal = {&watch.lookout}};

	capture_init(&watch.capture, worker);
	int r = begin(&watch, error) ?: run(&watch, error);
	if (r < 0) {
		renewal_abandon(&watch.renewal);
	} else {
		json_set_u64(answer, "watched_ns", watch.status.watched_ns);
		if (worker->order.request.trace)
			json_set_u64(answer, "traced_ns", watch.status.traced_ns);
	}
	return hold_finish(&watch.capture, r, watch.ending, watch.files, answer);
}
