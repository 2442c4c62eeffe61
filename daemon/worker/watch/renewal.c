/* SPDX-License-Identifier: MIT */
#include "daemon/worker/watch/renewal.h"

#include "common/util/io.h"
#include "common/util/units.h"
#include "daemon/log.h"
#include "daemon/worker/watch/hold.h"

/* Nothing holds the buffer in place while the target is idle. A shorter pause may be a hitch. */
#define IDLE_NS NSEC_PER_SEC
/* A renewal waits so long for a frame that is overdue. */
#define LONGEST_DELAY_NS (2 * NSEC_PER_SEC)
#define CHECK_HOLDS_NS (500 * NSEC_PER_MSEC)
/* The rest of the buffer is for a slow frame and the tail. */
#define PLANNED_SHARE 0.6

static struct tracer *tracer_of(const struct renewal *renewal) {
	return &renewal->lookout->capture->attempt.tracer;
}

uint64_t renewal_traced_ns(const struct renewal *renewal) {
	bool counts = renewal->state == RENEWAL_RUNNING && !renewal->filled;

	return renewal->traced_ns + (counts ? now_ns(CLOCK_MONOTONIC) - renewal->began_ns : 0);
}

/* For the calls from `from_ns` until now, of which the last was like `call`. */
static int note_calls(struct renewal *renewal, uint64_t from_ns, struct span call,
		      const char *cause, struct error *error) {
	uint64_t end_ns = now_ns(CLOCK_MONOTONIC) + tracer_disturbance(call).end_ns - call.end_ns;

	return lookout_add_disturbance(renewal->lookout, (struct span){from_ns, end_ns}, cause,
				       error);
}

static void open_window(struct renewal *renewal) {
	renewal->state = RENEWAL_RUNNING;
	renewal->began_ns = now_ns(CLOCK_MONOTONIC);
	renewal->due_ns = renewal->began_ns + (renewal->period_ns ?: HOLD_PERIOD_NS);
}

/* The next window is as long as the buffer allows, since each renewal stalls the target. */
static void close_window(struct renewal *renewal) {
	const struct capture *capture = renewal->lookout->capture;
	const struct tracer *tracer = tracer_of(renewal);
	uint64_t end_ns = gpu_time_to_ns(&capture->gpu, &tracer->calibrations[1],
					 tracer->trace.stop_timestamp);
	uint64_t length = end_ns - MIN(renewal->began_ns, end_ns), used = 1;

	FOREACH_ARRAY (engine, tracer->trace.engines, tracer->trace.n_engines)
		used = MAX(used, engine->size);
	double lasts = PLANNED_SHARE * (double)length * (double)tracer->plan.settings.buffer_size /
		       (double)used;

	renewal->state = RENEWAL_HALTED;
	renewal->filled = tracer->trace.faults & SQTT_OVERFLOW;
	renewal->traced_ns += renewal->filled ? 0 : length;
	renewal->period_ns = (uint64_t)MIN(
		lasts, (double)MIN(capture->request->keep, RENEWAL_LONGEST_PERIOD_NS));
	renewal->period_ns = MAX(renewal->filled ? 0 : renewal->period_ns, HOLD_PERIOD_NS);
	log_step("A window of %s took %s", format_duration(length).text, format_size(used).text);
}

int renewal_start(struct renewal *renewal, struct error *error) {
	struct capture *capture = renewal->lookout->capture;
	uint64_t from_ns = now_ns(CLOCK_MONOTONIC);
	int r;

	r = hold_prepare(capture, error);
	if (r < 0)
		return r;
	r = tracer_start(tracer_of(renewal), error);
	if (r < 0)
		return r;
	open_window(renewal);
	capture->attempt.clocks = gpu_read_clocks(&capture->gpu);
	return note_calls(renewal, from_ns, tracer_of(renewal)->start_call, "starting the trace",
			  error);
}

static int halt(struct renewal *renewal, struct error *error) {
	uint64_t from_ns = now_ns(CLOCK_MONOTONIC);
	int r;

	if (renewal->state != RENEWAL_RUNNING)
		return 0;
	renewal->state = RENEWAL_OFF;
	r = tracer_halt(tracer_of(renewal), error);
	if (r < 0)
		return r;
	close_window(renewal);
	renewal->due_ns = renewal->began_ns + HOLD_PERIOD_NS;
	return note_calls(renewal, from_ns, tracer_of(renewal)->stop_call, "stopping the trace",
			  error);
}

void renewal_abandon(struct renewal *renewal) {
	(void)halt(renewal, NULL);
}

int renewal_release(struct renewal *renewal, struct error *error) {
	struct capture *capture = renewal->lookout->capture;
	int r;

	if (renewal->state == RENEWAL_OFF)
		return 0;
	r = halt(renewal, error);
	if (r < 0)
		return r;

	uint64_t from_ns = now_ns(CLOCK_MONOTONIC);
	renewal->state = RENEWAL_OFF;
	tracer_unmap(tracer_of(renewal));
	mapping_events_close(&capture->target.mapping_events);
	r = session_return(&capture->session, error);
	if (r < 0)
		return r;
	session_unlock(&capture->session);
	return note_calls(renewal, from_ns, tracer_of(renewal)->stop_call, "ending the trace",
			  error);
}

/* The watch goes on with jobs alone. */
static int give_up(struct renewal *renewal, const char *reason, struct error *error) {
	error_format(&renewal->given_up, "%s", reason);
	log_step("Giving up the trace: %s", reason);
	return renewal_release(renewal, error);
}

#define EVICTED                                                                                    \
	"buffers were evicted from GPU memory, where the trace takes room and is not held in "     \
	"place"

static int renew(struct renewal *renewal, struct error *error) {
	const struct lookout *lookout = renewal->lookout;
	struct tracer *tracer = tracer_of(renewal);
	int restarted =
		tracer_renew(tracer, 2 * lookout->median_ns + lookout->patience_ns / 2, error);

	if (restarted < 0) {
		renewal->state = RENEWAL_OFF;
		return restarted;
	}
	close_window(renewal);
	if (restarted)
		open_window(renewal);
	else
		renewal->due_ns = now_ns(CLOCK_MONOTONIC);

	/* The time that it waited behind the target's work is not our doing. */
	return lookout_add_disturbance(renewal->lookout, tracer_disturbance(tracer->stop_call),
				       "renewing the trace", error);
}

int renewal_attend(struct renewal *renewal, struct error *error) {
	const struct lookout *lookout = renewal->lookout;
	uint64_t now = now_ns(CLOCK_MONOTONIC);
	bool idle = !lookout->in_flight &&
		    now > MAX(lookout->last_done_ns,
			      renewal->state == RENEWAL_RUNNING ? renewal->began_ns : 0) +
				    IDLE_NS;
	struct error refusal;
	int r;

	if (renewal->state == RENEWAL_OFF)
		return 0;
	if (tracer_of(renewal)->evicted)
		return give_up(renewal, EVICTED, error);
	if (idle) {
		r = halt(renewal, error);
		renewal->due_ns = MAX(renewal->due_ns, now);
		return r;
	}
	if (now < renewal->due_ns || (lookout->overdue && now < renewal->due_ns + LONGEST_DELAY_NS))
		return 0;

	if (now > renewal->checked_ns + CHECK_HOLDS_NS) {
		r = hold_recheck(lookout->capture, &refusal);
		renewal->checked_ns = now_ns(CLOCK_MONOTONIC);
		if (r == FAILURE_CANCELLED || hold_ending(lookout->capture, UINT64_MAX))
			return 0;
		return r < 0 ? give_up(renewal, refusal.message, error) : 1;
	}
	return renewal->state == RENEWAL_RUNNING ? renew(renewal, error)
						 : renewal_start(renewal, error);
}

static int read_window(struct renewal *renewal, struct error *error) {
	struct attempt *attempt = &renewal->lookout->capture->attempt;
	int r = tracer_read(&attempt->tracer, error);

	if (r < 0)
		return r;
	if (attempt_measure(attempt, true) < 0)
		return error_oom(error);
	if (attempt->buffer_full) {
		attempt_forgive_overflow(attempt);
		renewal->traced_ns += attempt_length(attempt);
	}
	return 0;
}

int renewal_take(struct renewal *renewal, uint64_t from_ns, struct error *error) {
	struct capture *capture = renewal->lookout->capture;
	const char *why = renewal->given_up.message;
	int r = halt(renewal, error);

	if (r < 0)
		return r;
	if (renewal->state == RENEWAL_SAVED)
		why = "it had not been started again since the last file";
	if (renewal->state == RENEWAL_HALTED) {
		renewal->state = RENEWAL_SAVED;
		r = tracer_of(renewal)->evicted ? 0 : read_window(renewal, error);
		if (r < 0)
			return r;
		why = tracer_of(renewal)->evicted ? EVICTED
		      : capture->attempt.empty || capture->attempt.window.end_ns <= from_ns
			      ? "the program was idle"
			      : NULL;
	}

	capture->untraced = why;
	if (why && why[0] &&
	    verdict_add_note(&capture->result.verdict, "There is no thread trace: %s.", why) < 0)
		return error_oom(error);
	return 0;
}
