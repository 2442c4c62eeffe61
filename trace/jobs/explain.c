/* SPDX-License-Identifier: MIT */
/* What the jobs say about other things: whose waves those were, and why a process did not run. */
#include <stdio.h>

#include "common/util/array.h"
#include "common/util/text.h"
#include "trace/jobs/events.h"

/* A draw or dispatch lies in one job. It can overlap a few more, as their ends are logged late. */
#define MAX_JOBS_TOUCHED 8

/* The paired jobs of one ring, which do not overlap. */
struct run {
	const struct job *first, *end;
};

/* From the first job that ends at `time_ns` or later. */
static struct run run_from(struct run run, uint64_t time_ns) {
	for (const struct job *high = run.end; run.first < high;) {
		const struct job *middle = run.first + (high - run.first) / 2;

		if (middle->done_ns < time_ns)
			run.first = middle + 1;
		else
			high = middle;
	}
	return run;
}

static void find_runs(const struct job_trace *trace, struct run runs[JOB_MAX_RINGS]) {
	const struct job *job = trace->jobs;

	for (size_t i = 0; i < trace->n_rings; i++) {
		runs[i].first = job;
		runs[i].end = job += trace->rings[i].paired;
	}
}

/* Compute rings are comp_ME.PIPE.QUEUE, or "comp ME.PIPE.QUEUE" in old kernels. */
static bool ring_fits(const struct job_ring *ring, enum rgp_queue_type type, int me, int pipe) {
	const char *name = ring->name;

	if (ring->type != RGP_QUEUE_UNIVERSAL && ring->type != RGP_QUEUE_COMPUTE)
		return type != RGP_QUEUE_UNKNOWN && ring->type == type;
	if (type != RGP_QUEUE_UNKNOWN && ring->type != type)
		return false;
	if (ring->type != RGP_QUEUE_COMPUTE || strlen(name) < 10 || name[6] != '.' ||
	    name[8] != '.')
		return true;
	return (me < 0 || name[5] - '0' == me) && (pipe < 0 || name[7] - '0' == pipe);
}

const struct job *job_trace_attribute(const struct job_trace *trace, enum rgp_queue_type type,
				      int me, int pipe, uint64_t start_ns, uint64_t end_ns) {
	struct run runs[JOB_MAX_RINGS];
	const struct job *best = NULL;
	uint64_t most = 0;
	bool ambiguous = false;

	if (end_ns < start_ns)
		return NULL;
	find_runs(trace, runs);
	for (size_t i = 0; i < trace->n_rings; i++) {
		if (!ring_fits(&trace->rings[i], type, me, pipe))
			continue;

		struct run run = run_from(runs[i], start_ns);
		for (const struct job *job = run.first;
		     job < run.end && job - run.first < MAX_JOBS_TOUCHED && job->start_ns <= end_ns;
		     job++) {
			uint64_t shared =
				time_shared(job->start_ns, job->done_ns, start_ns, end_ns);

			if (!best || shared > most) {
				best = job;
				most = shared;
				ambiguous = false;
			} else if (shared == most && job->ring != best->ring &&
				   job->process != best->process) {
				ambiguous = true;
			}
		}
	}
	return ambiguous ? NULL : best;
}

const char *job_gap_cause_name(enum job_gap_cause cause) {
	static const char *const names[] = {"nothing submitted", "waiting", "another process"};

	return names[cause];
}

/* The gap from `start_ns` until `next` began to execute. */
static void explain_gap(const struct job_trace *trace, uint64_t start_ns, const struct job *next,
			struct job_gap *ret) {
	uint64_t end_ns = next->start_ns, longest = 0, others_ns = 0;
	uint64_t submitted_ns = CLAMP(job_first_seen(next), start_ns, end_ns);
	const struct job *job = next;

	*ret = (struct job_gap){start_ns, end_ns - start_ns, .ring = next->ring, .other = JOB_NONE};
	while (job > trace->jobs && job[-1].ring == next->ring && job[-1].done_ns >= submitted_ns)
		job--;
	for (; job < next; job++) {
		uint64_t shared = time_shared(job->start_ns, job->done_ns, submitted_ns, end_ns);

		others_ns += shared;
		if (shared > longest) {
			longest = shared;
			ret->other = job->process;
		}
	}
	ret->share_ns[JOB_GAP_NOTHING_SUBMITTED] = submitted_ns - start_ns;
	ret->share_ns[JOB_GAP_WAITING] = end_ns - submitted_ns - others_ns;
	ret->share_ns[JOB_GAP_OTHER_PROCESS] = others_ns;
	for (enum job_gap_cause cause = 0; cause < JOB_GAP_CAUSES; cause++)
		if (ret->share_ns[cause] > ret->share_ns[ret->cause])
			ret->cause = cause;
}

/* Moves the run on to its next job of the process. */
static void skip_others(struct run *run, const struct job_trace *trace, uint32_t process) {
	while (run->first < run->end &&
	       (run->first->process != process || run->first->done_ns < trace->covered_from_ns))
		run->first++;
}

/* The process's next job by start, of all runs; or NULL. Runs that have ended are dropped. */
static const struct job *take_next(struct run *runs, size_t *n_runs, const struct job_trace *trace,
				   uint32_t process) {
	struct run *earliest = NULL;

	for (struct run *run = runs; run < runs + *n_runs;) {
		skip_others(run, trace, process);
		if (run->first == run->end) {
			memmove(run, run + 1, (runs + --*n_runs - run) * sizeof(*run));
			continue;
		}
		if (!earliest || run->first->start_ns < earliest->first->start_ns)
			earliest = run;
		run++;
	}
	return earliest ? earliest->first++ : NULL;
}

int job_trace_each_gap(const struct job_trace *trace, uint32_t process,
		       int (*visit)(void *userdata, const struct job_gap *gap), void *userdata) {
	size_t n_runs = process != JOB_NONE ? trace->n_rings : 0;
	uint64_t busy_until = JOB_NO_TIME;
	struct run runs[JOB_MAX_RINGS];

	find_runs(trace, runs);
	for (const struct job *job; (job = take_next(runs, &n_runs, trace, process));) {
		if (job->start_ns > busy_until &&
		    job_trace_unknown_ns(trace, busy_until, job->start_ns) == 0) {
			struct job_gap gap;

			explain_gap(trace, busy_until, job, &gap);

			int r = visit(userdata, &gap);

			if (r < 0)
				return r;
		}
		busy_until =
			busy_until != JOB_NO_TIME ? MAX(busy_until, job->done_ns) : job->done_ns;
	}
	return 0;
}

struct gap_list {
	struct job_gap *items;
	size_t count, capacity;
};

static int add_gap(void *userdata, const struct job_gap *gap) {
	struct gap_list *list = userdata;

	if (!ARRAY_GROW(list->items, list->capacity, list->count + 1))
		return -ENOMEM;
	list->items[list->count++] = *gap;
	return 0;
}

int job_trace_gaps(const struct job_trace *trace, uint32_t process, struct job_gap **ret,
		   size_t *ret_count) {
	struct gap_list list = {0};

	if (job_trace_each_gap(trace, process, add_gap, &list) < 0) {
		free(list.items);
		return -ENOMEM;
	}
	*ret = list.items;
	*ret_count = list.count;
	return 0;
}
