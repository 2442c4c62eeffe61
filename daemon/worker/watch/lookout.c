/* SPDX-License-Identifier: MIT */
#include "daemon/worker/watch/lookout.h"

#include "common/util/io.h"
#include "common/util/statistics.h"
#include "trace/model/model.h"

/* By default a frame fires that is this much slower than the median of those around it, and twice
 * as slow as most of them, which lets a program alternate between long and short ones. */
#define SLOW_FACTOR 3
#define SLOW_MARGIN_NS (30 * NSEC_PER_MSEC)
#define MIN_NEIGHBOURS 8
/* Without frames, jobs and gaps stand in for them. They differ more, so it takes more of them. */
#define MIN_FRAMELESS_NEIGHBOURS 48
/* A look goes back so far, and so many frames. While it finds none, it goes back further. */
#define LOOK_BACK_NS (300 * NSEC_PER_MSEC)
#define LOOK_BACK_FRAMES 24
#define FRAMELESS_LOOK_BACK_NS (4 * NSEC_PER_SEC)
#define FRAMELESS_PATIENCE_NS (100 * NSEC_PER_MSEC)
/* A job whose end has not come for so long is taken to have lost it. */
#define LONGEST_JOB_NS (12 * NSEC_PER_SEC)

/* One look. Its times are the kernel's. */
struct look {
	struct lookout *lookout;
	const struct model *model;
	const struct job_trace *trace;
	uint32_t process;
	/* Until then, all of the process's jobs that began are known to have ended. */
	uint64_t horizon_ns, now;
	struct trigger first;
};

void lookout_done(struct lookout *lookout) {
	threads_free(lookout->threads);
	free(lookout->disturbances);
}

int lookout_add_disturbance(struct lookout *lookout, struct span span, const char *cause,
			    struct error *error) {
	if (!ARRAY_GROW(lookout->disturbances, lookout->capacity, lookout->n_disturbances + 1))
		return error_oom(error);
	lookout->disturbances[lookout->n_disturbances++] = (struct disturbance){span, cause};
	return 0;
}

int lookout_forget(struct lookout *lookout, uint64_t before_ns, struct error *error) {
	size_t kept = 0;

	FOREACH_ARRAY (disturbance, lookout->disturbances, lookout->n_disturbances)
		if (disturbance->span.end_ns >= before_ns)
			lookout->disturbances[kept++] = *disturbance;
	lookout->n_disturbances = kept;
	lookout->from_ns = MAX(lookout->from_ns, before_ns);
	threads_forget(lookout->threads, before_ns);
	marks_forget(&lookout->capture->target.marks, before_ns);
	return job_events_forget(recorder_events(lookout->capture->recorder), before_ns, error);
}

/* How much of a time may be our doing. The GPU feels a stall only once the jobs that were queued
 * have run, so it can show until the first later job begins. */
static uint64_t allowance(const struct look *look, struct span span) {
	uint64_t total = 0;

	FOREACH_ARRAY (call, look->lookout->disturbances, look->lookout->n_disturbances) {
		uint64_t felt_until = JOB_NO_TIME;

		if (call->span.start_ns > span.end_ns)
			continue;
		FOREACH_ARRAY (job, look->trace->jobs, look->trace->n_paired)
			if (job->process == look->process && job->submit_ns > call->span.end_ns)
				felt_until = MIN(felt_until, job->start_ns);
		if (felt_until > span.start_ns)
			total += call->span.end_ns - call->span.start_ns;
	}
	return total;
}

static void consider(struct look *look, enum trigger_kind kind, struct span span,
		     uint64_t limit_ns) {
	uint64_t length = span.end_ns - span.start_ns;

	if (limit_ns == 0 || length <= limit_ns || span.start_ns < look->lookout->quiet_until_ns ||
	    span.end_ns > look->horizon_ns ||
	    (look->first.fired && look->first.span.end_ns <= span.end_ns))
		return;
	if (kind == WHEN_JOB || length > limit_ns + allowance(look, span))
		look->first = (struct trigger){
			true, kind, span,
			REQUEST_NAMES(look->lookout->capture->request, when) ? limit_ns : 0};
}

static struct span frame_span(const struct look *look, const struct model_frame *frame) {
	uint64_t start_ns = frame->start_ns + (uint64_t)look->model->clock.monotonic_offset_ns;

	return (struct span){start_ns, frame->duration_ns != MODEL_NO_TIME
					       ? start_ns + frame->duration_ns
					       : look->now};
}

static bool is_timed(const struct model_frame *frame) {
	return frame->whole && !frame->lossy && frame->duration_ns != MODEL_NO_TIME;
}

/* Gives the length past which a frame is far slower than its neighbours, or 0. */
static int measure_frames(struct look *look, uint64_t *ret_limit_ns) {
	_cleanup_free_ double *lengths = calloc(look->model->n_frames + 1, sizeof(*lengths));
	struct lookout *lookout = look->lookout;
	size_t count = 0;

	if (!lengths)
		return -ENOMEM;
	lookout->worst_ns = 0;
	FOREACH_ARRAY (frame, look->model->frames, look->model->n_frames) {
		if (!is_timed(frame))
			continue;
		lengths[count++] = (double)frame->duration_ns;
		/* A frame is timed only once the next one has run. */
		if (frame_span(look, frame).end_ns + 2 * lookout->median_ns > lookout->looked_ns)
			lookout->worst_ns = MAX(lookout->worst_ns, frame->duration_ns);
	}

	uint64_t median = lookout->median_ns =
		count > 0 ? (uint64_t)quantile(lengths, count, 0.5) : 0;
	uint64_t usual = count > 0 ? (uint64_t)quantile(lengths, count, 0.85) : 0;
	*ret_limit_ns =
		count < MIN_NEIGHBOURS
			? 0
			: MAX(MAX(SLOW_FACTOR * median, median + SLOW_MARGIN_NS), 2 * usual);
	return 0;
}

/* The same for the jobs and the gaps of a program in which no frames are found. */
static int measure_parts(const struct look *look, const struct job_gap *gaps, size_t n_gaps,
			 uint64_t *ret_limit_ns) {
	_cleanup_free_ double *lengths =
		calloc(look->trace->n_paired + n_gaps + 1, sizeof(*lengths));
	size_t count = 0;

	if (!lengths)
		return -ENOMEM;
	FOREACH_ARRAY (job, look->trace->jobs, look->trace->n_paired)
		if (job->process == look->process)
			lengths[count++] = (double)(job->done_ns - job->start_ns);
	FOREACH_ARRAY (gap, gaps, n_gaps)
		lengths[count++] = (double)gap->duration_ns;

	uint64_t usual = count > 0 ? (uint64_t)quantile(lengths, count, 0.97) : 0;
	*ret_limit_ns = count < MIN_FRAMELESS_NEIGHBOURS
				? 0
				: MAX(SLOW_FACTOR * usual, usual + SLOW_MARGIN_NS);
	return 0;
}

static void follow_jobs(struct look *look) {
	struct lookout *lookout = look->lookout;

	lookout->in_flight = false;
	FOREACH_ARRAY (job, look->trace->jobs, look->trace->n_jobs) {
		if (job->process != look->process)
			continue;
		threads_note_submitter(lookout->threads, job->tid);
		if (job->done_ns != JOB_NO_TIME) {
			lookout->last_done_ns = MAX(lookout->last_done_ns, job->done_ns);
		} else if (job_first_seen(job) + LONGEST_JOB_NS > look->now &&
			   job_trace_unknown_ns(look->trace, job_first_seen(job), look->now) == 0) {
			lookout->in_flight = true;
			look->horizon_ns = MIN(look->horizon_ns, job->run_ns);
		}
	}
}

static uint64_t find_patience(const struct request *request, uint64_t default_limit_ns) {
	uint64_t patience = default_limit_ns ?: FRAMELESS_PATIENCE_NS;

	FOREACH_ARRAY (limit, request->when, ELEMENTSOF(request->when))
		patience = *limit > 0 ? MIN(patience, *limit) : patience;
	return patience;
}

/* Frames may be found some time after a long job or gap in them. */
static void note_length(struct look *look, struct span span) {
	look->lookout->overdue |= span.end_ns + LOOK_BACK_NS > look->now &&
				  span.end_ns > span.start_ns + look->lookout->patience_ns;
}

static int judge(struct look *look) {
	const struct request *request = look->lookout->capture->request;
	struct lookout *lookout = look->lookout;
	_cleanup_free_ struct job_gap *gaps = NULL;
	bool frameless = look->model->n_frames == 0;
	uint64_t default_limit_ns;
	size_t n_gaps = 0;

	follow_jobs(look);
	if (measure_frames(look, &default_limit_ns) < 0 ||
	    job_trace_gaps(look->trace, look->process, &gaps, &n_gaps) < 0 ||
	    (frameless && measure_parts(look, gaps, n_gaps, &default_limit_ns) < 0))
		return -ENOMEM;

	/* Whatever the frames are, one is at least as long as a job or a gap in it. */
	uint64_t frame_limit_ns =
		REQUEST_NAMES(request, when) ? request->when[WHEN_FRAME] : default_limit_ns;
	uint64_t part_limit_ns = frameless ? frame_limit_ns : 0;
	lookout->patience_ns = find_patience(request, default_limit_ns);
	lookout->overdue = false;
	note_length(look, (struct span){lookout->last_done_ns, look->now});

	FOREACH_ARRAY (frame, look->model->frames, look->model->n_frames) {
		note_length(look, frame_span(look, frame));
		if (is_timed(frame))
			consider(look, WHEN_FRAME, frame_span(look, frame), frame_limit_ns);
	}
	FOREACH_ARRAY (job, look->trace->jobs, look->trace->n_paired)
		if (job->process == look->process &&
		    job_trace_unknown_ns(look->trace, job->start_ns, job->done_ns) == 0) {
			note_length(look, (struct span){job->start_ns, job->done_ns});
			consider(look, WHEN_JOB, (struct span){job->start_ns, job->done_ns},
				 request->when[WHEN_JOB]);
			consider(look, WHEN_JOB, (struct span){job->start_ns, job->done_ns},
				 part_limit_ns);
		}
	FOREACH_ARRAY (gap, gaps, n_gaps) {
		struct span span = {gap->start_ns, gap->start_ns + gap->duration_ns};

		note_length(look, span);
		consider(look, WHEN_GAP, span, request->when[WHEN_GAP]);
		consider(look, WHEN_GAP, span, part_limit_ns);
	}
	return 0;
}

static uint64_t find_next_start(const struct look *look) {
	const struct model *model = look->model;
	uint64_t latest = MIN(look->lookout->last_done_ns, look->horizon_ns);

	if (model->n_frames <= LOOK_BACK_FRAMES)
		return model->n_frames > 0 ? 0 : latest - MIN(latest, FRAMELESS_LOOK_BACK_NS);
	return MIN(frame_span(look, &model->frames[model->n_frames - LOOK_BACK_FRAMES]).start_ns,
		   latest - MIN(latest, LOOK_BACK_NS));
}

/* The CPUs' buffers are read one after the other, so only the time before `now` is complete. */
static int build_model(struct lookout *lookout, uint64_t now, struct model **ret,
		       struct error *error) {
	struct capture *capture = lookout->capture;
	struct job_events *events = recorder_events(capture->recorder);
	_cleanup_(result_done) struct result result = {
		.target = {.known = capture->target.pid > 0,
			   .pid = KNOWN((uint64_t)capture->target.pid)},
		.watch = {true, KNOWN(lookout->from_ns), KNOWN(now)},
	};
	int r;

	r = recorder_read(capture->recorder, error);
	if (r < 0)
		return r;
	/* Every CPU has recorded from the start, and a loss would be marked. */
	events->last_cpu_began_ns = 0;
	r = job_events_pair(events, lookout->from_ns, &result.jobs.trace, error);
	if (r < 0)
		return r;
	if (job_trace_narrow(result.jobs.trace, capture->gpu.node.pci.text, lookout->from_ns, now) <
		    0 ||
	    marks_read(&capture->target.marks) < 0 ||
	    marks_report_frames(&capture->target.marks, lookout->from_ns, now, &result) < 0 ||
	    model_from_jobs(&result, ret) < 0)
		return error_oom(error);
	return 0;
}

int lookout_look(struct lookout *lookout, struct trigger *trigger, struct error *error) {
	_cleanup_(model_freep) struct model *model = NULL;
	uint64_t now = now_ns(CLOCK_MONOTONIC);
	int r = build_model(lookout, now, &model, error);

	if (r < 0)
		return r;

	struct look look = {lookout, model, model->jobs, model->frame_process, now, now};
	if (look.process == MODEL_NONE)
		look.process = model->n_processes;
	if (judge(&look) < 0)
		return error_oom(error);
	lookout->looked_ns = now;
	if (!trigger)
		return 0;
	*trigger = look.first;
	if (!trigger->fired)
		lookout->from_ns = MAX(lookout->from_ns, find_next_start(&look));
	return 0;
}
