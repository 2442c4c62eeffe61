/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/util/json.h"
#include "rgp/capture.h"

/* Kernel jobs: what was submitted to the GPU's rings, by whom, and when it ran. See docs/jobs.md.
 * Times are nanoseconds on the recording's clock, which for sqttd's own is CLOCK_MONOTONIC. Text is
 * sanitized. Nothing depends on the order in which the events arrived. */

#define JOB_NO_TIME UINT64_MAX
#define JOB_NONE UINT32_MAX

enum job_step {
	JOB_SUBMIT,
	JOB_RUN,
	JOB_DONE,
	/* The rest are no steps of a job, but tell where frames end or why they were late. */
	JOB_PRESENT,
	JOB_DEPENDENCY,
	JOB_VBLANK,
	JOB_FLIP,
	JOB_MOVE,
};

/* "submit", "run" or "done". */
const char *job_step_name(enum job_step step);

struct job_ring {
	char name[32];
	/* A PCI address; empty before Linux 6.17. */
	char device[16];
	enum rgp_queue_type type;
	/* `busy_ns` adds up the execution of its paired jobs. */
	uint64_t jobs, paired, busy_ns;
};

struct job_process {
	/* The thread's id where the recording does not give its process. 0 for "other". */
	uint32_t pid;
	/* JOB_NONE if unknown. */
	uint32_t uid;
	char name[64];
	uint64_t jobs, paired, busy_ns;
};

/* It waits in the scheduler from `submit_ns` to `run_ns`, waits in the ring until `start_ns`, and
 * executes until `done_ns`. What was not seen is JOB_NO_TIME. */
struct job {
	uint64_t submit_ns, run_ns, start_ns, done_ns;
	/* Of the fence that signals its end. */
	uint32_t context, seqno;
	uint32_t ring;
	/* JOB_NONE and 0 for the kernel's own jobs, and where the submit was not seen. */
	uint32_t process, tid;
	/* Its process presented before its next submit; a job of another process depends on it. */
	bool presented, awaited;
};

/* Only a paired job has a start. Any other is a point, at job_first_seen(). */
static inline bool job_is_paired(const struct job *job) {
	return job->start_ns != JOB_NO_TIME;
}

static inline uint64_t job_first_seen(const struct job *job) {
	return MIN(MIN(job->submit_ns, job->run_ns), job->done_ns);
}

/* How long two times overlap. */
static inline uint64_t time_shared(uint64_t start_ns, uint64_t end_ns, uint64_t from_ns,
				   uint64_t to_ns) {
	return MIN(end_ns, to_ns) - MIN(MAX(start_ns, from_ns), MIN(end_ns, to_ns));
}

/* An event that is in no job: the second of its kind, or an end without a beginning. */
struct job_stray {
	uint64_t time_ns;
	enum job_step step;
	uint32_t context, seqno;
	/* JOB_NONE if unknown. */
	uint32_t ring;
};

/* A display's refresh, or with `flip` the news to a program that its image is now shown. The
 * kernel names no device for either. */
struct job_vblank {
	uint64_t time_ns;
	uint32_t crtc;
	bool flip;
};

/* The buffers that the kernel moved within a millisecond: out of the GPU's reach or its VRAM, and
 * back into VRAM. The kernel names neither their owner nor their device. */
struct job_eviction {
	uint64_t time_ns, evicted_bytes, restored_bytes;
};

/* A time of which it is not known what the GPU did, because events are missing. */
struct job_span {
	uint64_t start_ns, end_ns;
	/* Private: the length of all earlier spans together. */
	uint64_t earlier_ns;
};

struct job_trace {
	/* By device and name; by pid. */
	struct job_ring *rings;
	struct job_process *processes;
	size_t n_rings, rings_capacity, n_processes;
	/* The `n_paired` paired jobs come first, by ring and then by start; the others by time. */
	struct job *jobs;
	size_t n_jobs, jobs_capacity, n_paired;
	/* By time. */
	struct job_stray *strays;
	struct job_vblank *vblanks;
	struct job_eviction *evictions;
	size_t n_strays, strays_capacity, n_vblanks, vblanks_capacity, n_evictions,
		evictions_capacity;

	/* The first and the last moment of any job or stray; both 0 if there is none. */
	uint64_t start_ns, end_ns;
	/* Jobs before this may lack events, because not every CPU was recording yet. */
	uint64_t covered_from_ns;
	/* Events that the kernel's buffers lost (at least), and jobs that a result had no room for.
	 */
	uint64_t lost_events, omitted_jobs;
	/* By time, and not overlapping. They count as neither idle nor busy. */
	struct job_span *unknown;
	size_t n_unknown, unknown_capacity;
	/* Two GPUs' rings of one name could not be told apart, so all is unknown. */
	bool devices_mixed;
	/* By step: the event that someone else's recording lacks altogether, or NULL. */
	const char *missing_events[JOB_DONE + 1];
};

void job_trace_free(struct job_trace *trace);
DEFINE_CLEANUP(struct job_trace *, job_trace_free)

/* Whether the bytes look like the text of `trace-cmd report`, of `perf script` or of the kernel's
 * `trace` file, with or without GPU events. */
bool job_text_recognise(const void *data, size_t size);
/* Reads such text. -ENODATA, with the events to record in the message, if it has no job. */
int job_trace_from_text(const void *data, size_t size, struct job_trace **ret, struct error *error);

/* The same for trace-cmd's own file, trace.dat. It is parsed in a child process. */
bool job_dat_recognise(const void *data, size_t size);
int job_trace_from_dat(const void *data, size_t size, struct job_trace **ret, struct error *error);

/* How much of the time from `from_ns` to `to_ns` is unknown. Logarithmic time. */
uint64_t job_trace_unknown_ns(const struct job_trace *trace, uint64_t from_ns, uint64_t to_ns);

/* Keeps what touches the window, on the rings of this PCI device and on those that name none. */
int job_trace_narrow(struct job_trace *trace, const char *device, uint64_t from_ns, uint64_t to_ns);

/* Merges into one process, "other", all that are not known to be `uid`'s, except `shown_pid`. */
int job_trace_hide(struct job_trace *trace, uint32_t uid, uint32_t shown_pid);

/* Indices into `processes`, or JOB_NONE. */
uint32_t job_trace_find_process(const struct job_trace *trace, uint32_t pid);
uint32_t job_trace_busiest_process(const struct job_trace *trace);

/* The job that ran the waves of a span: of those on rings of this type (any, if unknown), the one
 * whose execution overlaps it most. Compute rings can be narrowed to a micro engine and a pipe, as
 * in comp_ME.PIPE.QUEUE; -1 is any. NULL if none overlaps, or if a job of another process on
 * another ring fits as well. Logarithmic in the number of jobs. */
const struct job *job_trace_attribute(const struct job_trace *trace, enum rgp_queue_type type,
				      int me, int pipe, uint64_t start_ns, uint64_t end_ns);

enum job_gap_cause {
	JOB_GAP_NOTHING_SUBMITTED,
	/* Submitted, and held up by a dependency or the scheduler while its ring was free. */
	JOB_GAP_WAITING,
	/* Submitted, while its ring executed a job of another process or of the kernel. */
	JOB_GAP_OTHER_PROCESS,
	JOB_GAP_CAUSES,
};

/* "nothing submitted", "waiting" or "another process". */
const char *job_gap_cause_name(enum job_gap_cause cause);

/* A time between two jobs of a process in which none of its jobs executed, on any ring. */
struct job_gap {
	uint64_t start_ns, duration_ns;
	/* These add up to the duration, and `cause` is the largest. */
	uint64_t share_ns[JOB_GAP_CAUSES];
	enum job_gap_cause cause;
	/* The ring of the job that ended the gap. */
	uint32_t ring;
	/* The process of the longest job in the way; JOB_NONE if none, or if it was the kernel's.
	 */
	uint32_t other;
};

/* Visits the gaps of a process that touch no unknown time, by time, until `visit` fails. */
int job_trace_each_gap(const struct job_trace *trace, uint32_t process,
		       int (*visit)(void *userdata, const struct job_gap *gap), void *userdata);
/* The same gaps in a malloc'ed array. */
int job_trace_gaps(const struct job_trace *trace, uint32_t process, struct job_gap **ret,
		   size_t *ret_count);

/* Adds a queue for each ring and a submit for each paired job. The capture needs a calibration and
 * asic.timestamp_hz already: -ENODATA otherwise. */
int job_trace_to_queue_timings(const struct job_trace *trace, struct rgp_capture *capture);

/* A result must fit in one bus message. That of a watch goes without its lists. */
#define JOB_RESULT_MAX_JOBS 32768
#define JOB_WATCH_MAX_JOBS 98304

/* Sets "jobs" in a capture's result, with the first `max_jobs` of them; it holds no null. */
void job_trace_to_json(const struct job_trace *trace, size_t max_jobs, json_object *result);
/* Reads it back. Gives 0 and NULL if the result has no jobs, and -EBADMSG if they are malformed. */
int job_trace_from_json(json_object *result, struct job_trace **ret, struct error *error);
