/* SPDX-License-Identifier: MIT */
#include "common/util/array.h"
#include "common/util/sort.h"
#include "common/util/text.h"
#include "trace/jobs/events.h"

const char *job_step_name(enum job_step step) {
	static const char *const names[] = {"submit", "run", "done"};

	return names[step];
}

void job_trace_free(struct job_trace *trace) {
	if (!trace)
		return;
	free(trace->rings);
	free(trace->processes);
	free(trace->jobs);
	free(trace->strays);
	free(trace->vblanks);
	free(trace->evictions);
	free(trace->unknown);
	free(trace);
}

void job_ring_classify(struct job_ring *ring) {
	ring->type = startswith(ring->name, "gfx")    ? RGP_QUEUE_UNIVERSAL
		     : startswith(ring->name, "comp") ? RGP_QUEUE_COMPUTE
		     : startswith(ring->name, "sdma") ? RGP_QUEUE_DMA
						      : RGP_QUEUE_UNKNOWN;
}

static inline int compare_job(const void *left, const void *right) {
	const struct job *a = left, *b = right;
	int order = CMP(job_is_paired(b), job_is_paired(a));

	if (order == 0 && job_is_paired(a))
		order = CMP(a->ring, b->ring) ?: CMP(a->start_ns, b->start_ns) ?: CMP(a->done_ns, b->done_ns) ?: CMP(a->run_ns, b->run_ns);
	return order ?: CMP(job_first_seen(a), job_first_seen(b)) ?: CMP(a->context, b->context) ?: CMP(a->seqno, b->seqno);
}

static int compare_stray(const void *left, const void *right) {
	const struct job_stray *a = left, *b = right;

	return CMP(a->time_ns, b->time_ns) ?: CMP(a->context, b->context) ?: CMP(a->seqno, b->seqno) ?: CMP(a->step, b->step);
}

static int compare_vblank(const void *left, const void *right) {
	const struct job_vblank *a = left, *b = right;

	return CMP(a->time_ns, b->time_ns) ?: CMP(a->crtc, b->crtc) ?: CMP(a->flip, b->flip);
}

static void cover(struct job_trace *trace, uint64_t time_ns) {
	if (time_ns == JOB_NO_TIME)
		return;
	trace->start_ns = MIN(trace->start_ns, time_ns);
	trace->end_ns = MAX(trace->end_ns, time_ns);
}

static void count_job(struct job_trace *trace, const struct job *job) {
	bool paired = job_is_paired(job);
	uint64_t busy_ns = paired ? job->done_ns - job->start_ns : 0;
	struct job_ring *ring = &trace->rings[job->ring];

	trace->n_paired += paired;
	ring->jobs++;
	ring->paired += paired;
	ring->busy_ns += busy_ns;
	if (job->process != JOB_NONE) {
		struct job_process *process = &trace->processes[job->process];

		process->jobs++;
		process->paired += paired;
		process->busy_ns += busy_ns;
	}
	cover(trace, job->submit_ns);
	cover(trace, job->run_ns);
	cover(trace, job->start_ns);
	cover(trace, job->done_ns);
}

void job_trace_sort(struct job_trace *trace) {
	ARRAY_SORT_RUNS(trace->jobs, trace->n_jobs, compare_job);
	ARRAY_SORT_RUNS(trace->strays, trace->n_strays, compare_stray);
	ARRAY_SORT_RUNS(trace->vblanks, trace->n_vblanks, compare_vblank);
}

void job_trace_add_up(struct job_trace *trace) {
	for (size_t i = 0; i < trace->n_rings; i++)
		trace->rings[i].jobs = trace->rings[i].paired = trace->rings[i].busy_ns = 0;
	for (size_t i = 0; i < trace->n_processes; i++)
		trace->processes[i].jobs = trace->processes[i].paired =
			trace->processes[i].busy_ns = 0;
	trace->n_paired = 0;
	trace->start_ns = JOB_NO_TIME;
	trace->end_ns = 0;

	for (size_t i = 0; i < trace->n_jobs; i++)
		count_job(trace, &trace->jobs[i]);
	for (size_t i = 0; i < trace->n_strays; i++)
		cover(trace, trace->strays[i].time_ns);
	trace->start_ns = MIN(trace->start_ns, trace->end_ns);
}

static int compare_pid(const void *key, const void *item) {
	return CMP(*(const uint32_t *)key, ((const struct job_process *)item)->pid);
}

uint32_t job_trace_find_process(const struct job_trace *trace, uint32_t pid) {
	if (trace->n_processes == 0)
		return JOB_NONE;

	const struct job_process *found =
		bsearch(&pid, trace->processes, trace->n_processes, sizeof(*found), compare_pid);
	return found ? (uint32_t)(found - trace->processes) : JOB_NONE;
}

uint32_t job_trace_busiest_process(const struct job_trace *trace) {
	uint32_t busiest = JOB_NONE;

	for (size_t i = 0; i < trace->n_processes; i++)
		if (busiest == JOB_NONE ||
		    trace->processes[i].busy_ns > trace->processes[busiest].busy_ns)
			busiest = i;
	return busiest;
}

/* Drops the rings and processes that have no job. */
static int drop_unused(struct job_trace *trace) {
	_cleanup_free_ uint32_t *processes = calloc(trace->n_processes + 1, sizeof(*processes));
	uint32_t rings[JOB_MAX_RINGS];
	size_t n_rings = 0, n_processes = 0;

	if (!processes)
		return -ENOMEM;
	job_trace_add_up(trace);
	for (size_t i = 0; i < trace->n_rings; i++) {
		rings[i] = trace->rings[i].jobs > 0 ? n_rings : JOB_NONE;
		if (trace->rings[i].jobs > 0)
			trace->rings[n_rings++] = trace->rings[i];
	}
	for (size_t i = 0; i < trace->n_processes; i++) {
		processes[i] = n_processes;
		if (trace->processes[i].jobs > 0)
			trace->processes[n_processes++] = trace->processes[i];
	}
	trace->n_rings = n_rings;
	trace->n_processes = n_processes;

	for (size_t i = 0; i < trace->n_jobs; i++) {
		struct job *job = &trace->jobs[i];

		job->ring = rings[job->ring];
		if (job->process != JOB_NONE)
			job->process = processes[job->process];
	}
	for (size_t i = 0; i < trace->n_strays; i++)
		if (trace->strays[i].ring != JOB_NONE)
			trace->strays[i].ring = rings[trace->strays[i].ring];
	return 0;
}

static bool is_on_device(const struct job_trace *trace, uint32_t ring, const char *device) {
	return ring == JOB_NONE || !trace->rings[ring].device[0] ||
	       streq(trace->rings[ring].device, device);
}

int job_trace_narrow(struct job_trace *trace, const char *device, uint64_t from_ns,
		     uint64_t to_ns) {
	size_t n_jobs = 0, n_strays = 0, n_vblanks = 0, n_evictions = 0;

	/* A job whose end was not seen may still have been there in the window. */
	for (size_t i = 0; i < trace->n_jobs; i++) {
		const struct job *job = &trace->jobs[i];

		if (is_on_device(trace, job->ring, device) && job_first_seen(job) <= to_ns &&
		    job->done_ns >= from_ns)
			trace->jobs[n_jobs++] = *job;
	}
	for (size_t i = 0; i < trace->n_strays; i++) {
		const struct job_stray *stray = &trace->strays[i];

		if (is_on_device(trace, stray->ring, device) && stray->time_ns >= from_ns &&
		    stray->time_ns <= to_ns)
			trace->strays[n_strays++] = *stray;
	}
	FOREACH_ARRAY (vblank, trace->vblanks, trace->n_vblanks)
		if (vblank->time_ns >= from_ns && vblank->time_ns <= to_ns)
			trace->vblanks[n_vblanks++] = *vblank;
	FOREACH_ARRAY (eviction, trace->evictions, trace->n_evictions)
		if (eviction->time_ns >= from_ns && eviction->time_ns <= to_ns)
			trace->evictions[n_evictions++] = *eviction;
	trace->n_evictions = n_evictions;
	trace->n_vblanks = n_vblanks;
	trace->n_jobs = n_jobs;
	trace->n_strays = n_strays;
	job_trace_limit_unknown(trace, from_ns, to_ns);
	if (trace->n_unknown == 0)
		trace->lost_events = 0;
	return drop_unused(trace);
}

int job_trace_hide(struct job_trace *trace, uint32_t uid, uint32_t shown_pid) {
	struct job_process *processes = calloc(trace->n_processes + 1, sizeof(*processes));

	if (!processes)
		return -ENOMEM;
	processes[0] = (struct job_process){.uid = JOB_NONE, .name = "other"};
	for (size_t i = 0; i < trace->n_processes; i++)
		processes[i + 1] = trace->processes[i];
	free(trace->processes);
	trace->processes = processes;
	trace->n_processes++;

	for (size_t i = 0; i < trace->n_jobs; i++) {
		struct job *job = &trace->jobs[i];

		if (job->process == JOB_NONE)
			continue;

		const struct job_process *owner = &processes[++job->process];
		if (owner->pid == 0 ||
		    (owner->pid != shown_pid && (owner->uid != uid || uid == JOB_NONE))) {
			job->process = job->tid = 0;
			job->presented = job->awaited = false;
		}
	}
	return drop_unused(trace);
}
