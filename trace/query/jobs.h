/* SPDX-License-Identifier: MIT */
#pragma once

/* What the kernel jobs in a window add up to. */

#include "trace/jobs/jobs.h"
#include "trace/model/result.h"
#include "trace/query/filter.h"

/* Of the jobs that touch the window, from when they were first seen until they were done. */
struct job_tally {
	/* Of the ring or the process. */
	uint32_t index;
	uint64_t jobs, paired;
	/* The time in the summary's span in which any of them is known to have executed, and their
	 * waits inside the window, added up. */
	uint64_t busy_ns, waited_ns;
	/* `busy_ns` as a part of the time that is known; and whether events were lost all the time.
	 */
	double share;
	bool unknown;
	/* Of the true times of those that executed in the window; JOB_NO_TIME if none did. */
	uint64_t longest_ns, mean_ns, mean_wait_ns;

	/* Private. */
	uint64_t n_executed, busy_until;
};

struct job_summary {
	const struct selection *selection;
	const struct job_trace *trace;
	/* The part of the window that was recorded, and whether that is much less than the whole.
	 */
	struct model_span span;
	bool began_late;
	/* Where the kernel lost events. That time is neither busy nor idle. */
	struct span_list unknown;
	uint64_t unknown_ns;

	struct job_tally total;
	/* As many as the trace has, the busiest first. */
	struct job_tally *rings, *processes;

	/* Whose gaps these are, or JOB_NONE. Cut to the window, by time, and without the
	 * disturbed ones. */
	uint32_t process;
	struct job_gap *gaps;
	size_t n_gaps;
	uint64_t gap_ns[JOB_GAP_CAUSES];
};

/* -ESRCH if `pid` is not 0 and has no job. */
int job_summary_init(struct job_summary *summary, const struct selection *selection, uint32_t pid,
		     struct error *error);
void job_summary_done(struct job_summary *summary);

bool selection_has_job(const struct selection *selection, const struct job *job);
/* Whether some of its execution lies outside the window. */
bool selection_cuts_job(const struct selection *selection, const struct job *job);
bool selection_has_vblank(const struct selection *selection, const struct job_vblank *vblank);
/* The `top` jobs that executed in the window, by start or the longest first, in a malloc'ed array
 * that ends with NULL. */
const struct job **job_summary_sorted(const struct job_summary *summary, bool longest, size_t top);
/* The same for gaps. */
const struct job_gap **job_summary_longest_gaps(const struct job_summary *summary, size_t top);
/* A time that a result gives by its two ends, as far as it lies in the model. Without an end it
 * lasts to the model's. */
struct model_span result_model_span(const struct model *model, struct optional start_ns,
				    struct optional end_ns);
/* The time that a watch's jobs cover. False for any other input. */
bool watch_span(const struct model *model, struct model_span *ret);

/* MODEL_NONE for a job of another process than the one whose frames the model has. */
uint32_t job_frame(const struct model *model, const struct job *job);

/* A job's time as a model time. A job may have been submitted before a capture began. */
static inline int64_t job_model_time(const struct model *model, uint64_t time_ns) {
	return (int64_t)(time_ns - (uint64_t)model->clock.monotonic_offset_ns);
}

/* What of the time between two of a job's moments lies after the model's start. */
static inline struct model_span job_model_span(const struct model *model, uint64_t from_ns,
					       uint64_t to_ns) {
	uint64_t from = MAX(job_model_time(model, from_ns), 0);
	uint64_t to = MAX(job_model_time(model, to_ns), 0);

	return (struct model_span){from, to - MIN(from, to)};
}

/* JOB_NO_TIME unless both moments were seen. */
static inline uint64_t job_interval(uint64_t from_ns, uint64_t to_ns) {
	return from_ns == JOB_NO_TIME || to_ns == JOB_NO_TIME ? JOB_NO_TIME
							      : to_ns - MIN(from_ns, to_ns);
}

/* From its submit, or else from its run, to its start. Only for a paired job. */
static inline uint64_t job_waited(const struct job *job) {
	return job->start_ns - MIN(job_first_seen(job), job->start_ns);
}

static inline uint64_t job_executed(const struct job *job) {
	return job->done_ns - job->start_ns;
}
