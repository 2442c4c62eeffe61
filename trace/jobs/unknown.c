/* SPDX-License-Identifier: MIT */
/* The times of a trace in which events are missing. */
#include "common/util/array.h"
#include "trace/jobs/events.h"

/* The scheduler gives a ring two jobs at a time, or a few more, so only some can be cut by the ends
 * of a recording. */
#define MOST_JOBS_IN_FLIGHT 64

int job_trace_add_unknown(struct job_trace *trace, uint64_t start_ns, uint64_t end_ns) {
	struct job_span *span =
		ARRAY_PUSH(trace->unknown, trace->n_unknown, trace->unknown_capacity);

	if (!span)
		return -ENOMEM;
	*span = (struct job_span){start_ns, end_ns};
	return 0;
}

static int compare_start(const void *left, const void *right) {
	const struct job_span *a = left, *b = right;

	return CMP(a->start_ns, b->start_ns);
}

void job_trace_limit_unknown(struct job_trace *trace, uint64_t from_ns, uint64_t to_ns) {
	struct job_span *spans = trace->unknown;
	size_t count = 0;

	ARRAY_SORT(spans, trace->n_unknown, compare_start);
	for (size_t i = 0; i < trace->n_unknown; i++) {
		struct job_span span = {MAX(spans[i].start_ns, from_ns),
					MIN(spans[i].end_ns, to_ns)};
		struct job_span *last = count > 0 ? &spans[count - 1] : NULL;

		if (span.end_ns <= span.start_ns)
			continue;
		if (last && span.start_ns <= last->end_ns) {
			last->end_ns = MAX(last->end_ns, span.end_ns);
			continue;
		}
		span.earlier_ns = last ? last->earlier_ns + last->end_ns - last->start_ns : 0;
		spans[count++] = span;
	}
	trace->n_unknown = count;
}

/* How many of the first `count` spans begin at `time_ns` or before. */
static size_t count_begun(const struct job_span *spans, size_t count, uint64_t time_ns) {
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (spans[middle].start_ns <= time_ns)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

static uint64_t unknown_until(const struct job_trace *trace, uint64_t time_ns) {
	size_t begun = count_begun(trace->unknown, trace->n_unknown, time_ns);

	if (begun == 0)
		return 0;

	const struct job_span *span = &trace->unknown[begun - 1];
	return span->earlier_ns + MIN(time_ns, span->end_ns) - span->start_ns;
}

uint64_t job_trace_unknown_ns(const struct job_trace *trace, uint64_t from_ns, uint64_t to_ns) {
	return from_ns < to_ns ? unknown_until(trace, to_ns) - unknown_until(trace, from_ns) : 0;
}

/* The index of the first paired job that is on a later ring, or on this one and for which the time
 * of the step is after `time_ns`. A ring runs and ends its jobs in one order. */
static size_t first_after(const struct job_trace *trace, uint32_t ring, enum job_step step,
			  uint64_t time_ns) {
	size_t low = 0, high = trace->n_paired;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct job *job = &trace->jobs[middle];
		uint64_t job_ns = step == JOB_RUN ? job->run_ns : job->done_ns;

		if ((CMP(job->ring, ring) ?: CMP(job_ns, time_ns)) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* A job without an end may have run until the next loss, unless a later one ended before that. */
static int add_lost_end(struct job_trace *trace, size_t n_losses, uint32_t ring, uint64_t run_ns) {
	size_t loss = count_begun(trace->unknown, n_losses, run_ns);
	size_t next = first_after(trace, ring, JOB_RUN, run_ns);

	if (loss == n_losses || (next < trace->n_paired && trace->jobs[next].ring == ring &&
				 trace->jobs[next].done_ns < trace->unknown[loss].start_ns))
		return 0;
	return job_trace_add_unknown(trace, run_ns, trace->unknown[loss].start_ns);
}

/* An end without a run may have run since the last loss, unless an earlier job began after that. */
static int add_lost_run(struct job_trace *trace, size_t n_losses, uint32_t ring, uint64_t done_ns) {
	size_t losses = count_begun(trace->unknown, n_losses, done_ns);
	size_t next = first_after(trace, ring, JOB_DONE, done_ns);

	if (losses == 0 || ring == JOB_NONE ||
	    (next > 0 && trace->jobs[next - 1].ring == ring &&
	     trace->jobs[next - 1].run_ns > trace->unknown[losses - 1].end_ns))
		return 0;
	return job_trace_add_unknown(trace, trace->unknown[losses - 1].end_ns, done_ns);
}

int job_trace_widen_unknown(struct job_trace *trace) {
	job_trace_limit_unknown(trace, 0, JOB_MAX_TIME);

	size_t n_losses = trace->n_unknown;
	for (size_t i = trace->n_paired; i < trace->n_jobs; i++) {
		const struct job *job = &trace->jobs[i];

		if (job_first_seen(job) < trace->covered_from_ns)
			continue;
		if (job->run_ns != JOB_NO_TIME && job->done_ns == JOB_NO_TIME &&
		    add_lost_end(trace, n_losses, job->ring, job->run_ns) < 0)
			return -ENOMEM;
		if (job->run_ns == JOB_NO_TIME && job->done_ns != JOB_NO_TIME &&
		    add_lost_run(trace, n_losses, job->ring, job->done_ns) < 0)
			return -ENOMEM;
	}
	FOREACH_ARRAY (stray, trace->strays, trace->n_strays)
		if (stray->step == JOB_DONE &&
		    add_lost_run(trace, n_losses, stray->ring, stray->time_ns) < 0)
			return -ENOMEM;
	job_trace_limit_unknown(trace, 0, JOB_MAX_TIME);
	return 0;
}

static void count_unexplained(const struct job_trace *trace, uint64_t time_ns, uint64_t *count,
			      struct job_span *span) {
	/* A span's end counts too, since it may have been widened to this event. */
	if (time_ns < trace->covered_from_ns ||
	    job_trace_unknown_ns(trace, time_ns - (time_ns > 0), time_ns + 1) > 0)
		return;
	(*count)++;
	*span = (struct job_span){MIN(span->start_ns, time_ns), MAX(span->end_ns, time_ns)};
}

int job_trace_infer_losses(struct job_trace *trace) {
	struct job_span span = {JOB_NO_TIME, 0};
	uint64_t count = 0;

	for (size_t i = trace->n_paired; i < trace->n_jobs; i++) {
		const struct job *job = &trace->jobs[i];

		if ((job->run_ns == JOB_NO_TIME) != (job->done_ns == JOB_NO_TIME))
			count_unexplained(trace, MIN(job->run_ns, job->done_ns), &count, &span);
	}
	FOREACH_ARRAY (stray, trace->strays, trace->n_strays)
		if (stray->step == JOB_DONE && stray->ring != JOB_NONE)
			count_unexplained(trace, stray->time_ns, &count, &span);
	if (count <= MOST_JOBS_IN_FLIGHT)
		return 0;
	trace->lost_events += count;
	return job_trace_add_unknown(trace, span.start_ns, span.end_ns);
}
