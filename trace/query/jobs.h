/* SPDX-License-Identifier: MIT */
#pragma once

/* What the kernel jobs in a window add up to. */

#include "trace/jobs/jobs.h"
#include "trace/query/filter.h"

struct job_tally {
	/* Of the ring or the process. */
	uint32_t index;
	uint64_t jobs, paired, busy_ns, waited_ns, longest_ns, mean_ns, mean_wait_ns;
	/* How much of the summary's span it was busy. */
	double share;
};

/* The jobs that were first seen in the window. */
struct job_summary {
	const struct selection *selection;
	const struct job_trace *trace;
	/* The time that shares are of. */
	struct model_span span;
	struct job_tally total;
	/* As many as the trace has, the busiest first. */
	struct job_tally *rings, *processes;

	/* Whose gaps these are, or JOB_NONE. Longest first, without the disturbed ones. */
	uint32_t process;
	struct job_gap *gaps;
	size_t n_gaps;
	uint64_t gap_ns[JOB_GAP_CAUSES];
};

/* -ESRCH if `pid` is not 0 and has no job. */
int job_summary_init(struct job_summary *summary, const struct selection *selection, uint32_t pid,
		     struct error *error);
void job_summary_done(struct job_summary *summary);

bool job_summary_has(const struct job_summary *summary, const struct job *job);
/* Its paired jobs, longest first, in a malloc'ed array that ends with NULL. */
const struct job **job_summary_longest(const struct job_summary *summary);

/* A job's time as a model time. A job may have been submitted before a capture began. */
static inline int64_t job_model_time(const struct model *model, uint64_t time_ns) {
	return (int64_t)(time_ns - (uint64_t)model->clock.monotonic_offset_ns);
}

static inline bool job_time_selected(const struct selection *selection, uint64_t time_ns) {
	int64_t time = job_model_time(selection->model, time_ns);

	return filter_has_time(&selection->filter, (uint64_t)MAX(time, 0));
}

/* From its submit, or else from its run, to its start. Only for a paired job. */
static inline uint64_t job_waited(const struct job *job) {
	return job->start_ns - MIN(job_first_seen(job), job->start_ns);
}

static inline uint64_t job_executed(const struct job *job) {
	return job->done_ns - job->start_ns;
}
