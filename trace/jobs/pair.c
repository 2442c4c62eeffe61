/* SPDX-License-Identifier: MIT */
#include <stdio.h>

#include "common/util/array.h"
#include "common/util/text.h"
#include "trace/jobs/events.h"

const struct job_tracepoint job_tracepoints[JOB_TRACEPOINTS] = {
	{"amdgpu", "amdgpu_cs_ioctl", JOB_SUBMIT, JOB_SOURCE_AMDGPU},
	{"amdgpu", "amdgpu_sched_run_job", JOB_RUN, JOB_SOURCE_AMDGPU},
	{"dma_fence", "dma_fence_signaled", JOB_DONE, JOB_SOURCE_FENCE},
	{"gpu_scheduler", "drm_sched_job_queue", JOB_SUBMIT, JOB_SOURCE_SCHEDULER},
	{"gpu_scheduler", "drm_sched_job_run", JOB_RUN, JOB_SOURCE_SCHEDULER},
	{"gpu_scheduler", "drm_sched_job_done", JOB_DONE, JOB_SOURCE_SCHEDULER},
	{"gpu_scheduler", "drm_sched_job", JOB_SUBMIT, JOB_SOURCE_OLD_SCHEDULER},
	{"gpu_scheduler", "drm_run_job", JOB_RUN, JOB_SOURCE_OLD_SCHEDULER},
	{"gpu_scheduler", "drm_sched_process_job", JOB_DONE, JOB_SOURCE_OLD_SCHEDULER},
	{"syscalls", "sys_enter_ioctl", JOB_PRESENT, JOB_SOURCE_MARK},
	{"gpu_scheduler", "drm_sched_job_add_dep", JOB_DEPENDENCY, JOB_SOURCE_MARK},
	{"drm", "drm_vblank_event", JOB_VBLANK, JOB_SOURCE_MARK},
	{"drm", "drm_vblank_event_delivered", JOB_FLIP, JOB_SOURCE_MARK},
};

/* Stands for the fence of a job that is known only by its address. The kernel hands out context 0
 * to no scheduler. */
#define UNNAMED_CONTEXT 0

void job_events_done(struct job_events *events) {
	free(events->items);
	free(events->losses);
	*events = (struct job_events){0};
}

int job_events_add(struct job_events *events, const struct job_event *event, struct error *error) {
	if (events->count >= JOB_MAX_EVENTS)
		return error_set(error, -E2BIG, "more than %d job events", JOB_MAX_EVENTS);
	if (event->time_ns >= JOB_MAX_TIME)
		return error_set(error, -EBADMSG, "an event's time is out of range");

	struct job_event *copy = ARRAY_PUSH(events->items, events->count, events->capacity);
	if (!copy)
		return error_oom(error);
	*copy = *event;
	text_sanitize(copy->ring);
	text_sanitize(copy->device);
	text_sanitize(copy->comm);
	return 0;
}

int job_events_add_loss(struct job_events *events, uint64_t count, uint64_t from_ns, uint64_t to_ns,
			struct error *error) {
	struct job_span *loss =
		ARRAY_PUSH(events->losses, events->n_losses, events->losses_capacity);

	if (!loss)
		return error_oom(error);
	*loss = (struct job_span){MIN(from_ns, JOB_MAX_TIME), MIN(to_ns, JOB_MAX_TIME)};
	events->lost += CLAMP(count, 1, UINT32_MAX);
	return 0;
}

static bool is_old(const struct job_event *event) {
	return event->tracepoint->source == JOB_SOURCE_OLD_SCHEDULER;
}

static int compare_time(const struct job_event *a, const struct job_event *b) {
	return CMP(a->time_ns, b->time_ns)                             ?:
	       CMP(a->tracepoint->step, b->tracepoint->step)           ?:
	       CMP(a->tracepoint->source, b->tracepoint->source)       ?:
	       CMP(a->tid, b->tid);
}

static int compare_address(const void *left, const void *right) {
	const struct job_event *a = left, *b = right;

	return CMP(a->fence, b->fence) ?: compare_time(a, b);
}

static int compare_id(const void *left, const void *right) {
	const struct job_event *a = left, *b = right;

	return CMP(a->id, b->id) ?: strcmp(a->ring, b->ring) ?: CMP(is_old(a), is_old(b)) ?: compare_time(a, b);
}

static int compare_fence(const void *left, const void *right) {
	const struct job_event *a = left, *b = right;

	return CMP(a->context, b->context) ?: CMP(a->seqno, b->seqno) ?: compare_time(a, b);
}

/* An address is used again, so an end belongs to the latest beginning that had it. */
static void identify_old_ends(struct job_events *events) {
	const struct job_event *begin = NULL;

	ARRAY_SORT(events->items, events->count, compare_address);
	FOREACH_ARRAY (event, events->items, events->count) {
		if (!is_old(event))
			continue;
		if (event->tracepoint->step != JOB_DONE) {
			begin = event;
			continue;
		}
		if (begin && begin->fence == event->fence) {
			event->id = begin->id;
			memcpy(event->ring, begin->ring, sizeof(event->ring));
		}
		begin = NULL;
	}
}

/* Gives the old scheduler's events a fence: the one that amdgpu's events name for the same job, or
 * else a number of their own. */
static void name_old_fences(struct job_events *events) {
	const struct job_event *previous = NULL;
	uint32_t unnamed = 0;

	identify_old_ends(events);
	ARRAY_SORT(events->items, events->count, compare_id);
	FOREACH_ARRAY (event, events->items, events->count) {
		if (is_old(event)) {
			bool same = previous && event->ring[0] && previous->id == event->id &&
				    streq(previous->ring, event->ring);

			event->context = same ? previous->context : UNNAMED_CONTEXT;
			event->seqno = same ? previous->seqno : ++unnamed;
		}
		if (is_old(event) || event->tracepoint->source == JOB_SOURCE_AMDGPU)
			previous = event;
	}
}

/* The events of one fence. Several tracepoints can tell of one step, and the earliest counts. */
struct chain {
	const struct job_event *first, *end;
	const struct job_event *steps[JOB_DONE + 1];
	const char *ring, *device;
	bool from_kernel, end_of_job;
};

static bool is_foreign_fence(const struct job_event *event) {
	return event->tracepoint->source == JOB_SOURCE_FENCE && event->context == UNNAMED_CONTEXT;
}

static bool next_chain(const struct job_events *events, struct chain *chain) {
	const struct job_event *event = chain->end ?: events->items;

	if (events->count == 0 || event == events->items + events->count)
		return false;
	*chain = (struct chain){.first = event, .ring = "", .device = ""};
	for (; event < events->items + events->count && event->context == chain->first->context &&
	       event->seqno == chain->first->seqno;
	     event++) {
		enum job_step step = event->tracepoint->step;

		if (is_foreign_fence(event))
			continue;
		if (!chain->steps[step])
			chain->steps[step] = event;
		if (step != JOB_DONE && !chain->ring[0])
			chain->ring = event->ring;
		if (!chain->device[0])
			chain->device = event->device;
		chain->from_kernel |= event->from_kernel;
		chain->end_of_job |= event->tracepoint->source != JOB_SOURCE_FENCE;
	}
	chain->end = event;
	return true;
}

static bool chain_is_job(const struct chain *chain) {
	return chain->steps[JOB_SUBMIT] || chain->steps[JOB_RUN];
}

static const struct job_event *chain_submitter(const struct chain *chain) {
	return chain->from_kernel ? NULL : chain->steps[JOB_SUBMIT];
}

static uint32_t event_pid(const struct job_event *event) {
	return event->pid ?: event->tid;
}

static int compare_ring(const void *left, const void *right) {
	const struct job_ring *a = left, *b = right;

	return strcmp(a->device, b->device) ?: strcmp(a->name, b->name);
}

/* A chain without a device, as at the edge of a recording, joins a ring of its name that has a PCI
 * address. */
static uint32_t find_ring(const struct job_trace *trace, const struct chain *chain) {
	for (size_t i = 0; i < trace->n_rings; i++)
		if (streq(trace->rings[i].name, chain->ring) &&
		    (streq(trace->rings[i].device, chain->device) ||
		     (!chain->device[0] && strchr(trace->rings[i].device, ':'))))
			return i;
	return JOB_NONE;
}

static int gather_rings(struct job_trace *trace, const struct job_events *events, bool with_device,
			struct error *error) {
	for (struct chain chain = {0}; next_chain(events, &chain);) {
		if (!chain_is_job(&chain) || (chain.device[0] != '\0') != with_device ||
		    find_ring(trace, &chain) != JOB_NONE)
			continue;
		if (trace->n_rings == JOB_MAX_RINGS)
			return error_set(error, -E2BIG, "more than %d rings", JOB_MAX_RINGS);

		struct job_ring *ring =
			ARRAY_PUSH(trace->rings, trace->n_rings, trace->rings_capacity);
		if (!ring)
			return error_oom(error);
		snprintf(ring->name, sizeof(ring->name), "%s", chain.ring);
		snprintf(ring->device, sizeof(ring->device), "%s", chain.device);
		job_ring_classify(ring);
	}
	ARRAY_SORT(trace->rings, trace->n_rings, compare_ring);
	return 0;
}

static int compare_submitter(const void *left, const void *right) {
	const struct job_event *a = *(const struct job_event *const *)left;
	const struct job_event *b = *(const struct job_event *const *)right;

	return CMP(event_pid(a), event_pid(b)) ?: compare_time(a, b) ?: strcmp(a->comm, b->comm);
}

static int gather_processes(struct job_trace *trace, const struct job_events *events) {
	_cleanup_free_ const struct job_event **submits = NULL;
	size_t n_submits = 0, submits_capacity = 0, processes_capacity = 0;

	for (struct chain chain = {0}; next_chain(events, &chain);) {
		if (!chain_submitter(&chain))
			continue;
		if (!ARRAY_GROW(submits, submits_capacity, n_submits + 1))
			return -ENOMEM;
		submits[n_submits++] = chain_submitter(&chain);
	}
	ARRAY_SORT(submits, n_submits, compare_submitter);

	for (size_t i = 0; i < n_submits; i++) {
		if (i > 0 && event_pid(submits[i]) == event_pid(submits[i - 1]))
			continue;

		struct job_process *process =
			ARRAY_PUSH(trace->processes, trace->n_processes, processes_capacity);
		if (!process)
			return -ENOMEM;
		process->pid = event_pid(submits[i]);
		process->uid = JOB_NONE;
		snprintf(process->name, sizeof(process->name), "%s", submits[i]->comm);
	}
	return 0;
}

static int add_stray(struct job_trace *trace, const struct job_event *event, uint32_t ring) {
	struct job_stray *stray =
		ARRAY_PUSH(trace->strays, trace->n_strays, trace->strays_capacity);

	if (!stray)
		return -ENOMEM;
	*stray = (struct job_stray){event->time_ns, event->tracepoint->step, event->context,
				    event->seqno, ring};
	return 0;
}

/* Makes a stray of each event whose tracepoint already fired for this fence; gives their number. */
static int add_repeats(struct job_trace *trace, const struct chain *chain, uint32_t ring) {
	bool seen[JOB_TRACEPOINTS] = {0};
	int repeats = 0;

	for (const struct job_event *event = chain->first; event < chain->end; event++) {
		bool *fired = &seen[event->tracepoint - job_tracepoints];

		if (*fired && !is_foreign_fence(event)) {
			if (add_stray(trace, event, ring) < 0)
				return -ENOMEM;
			repeats++;
		}
		*fired = true;
	}
	return repeats;
}

static uint64_t step_time(const struct chain *chain, enum job_step step) {
	return chain->steps[step] ? chain->steps[step]->time_ns : JOB_NO_TIME;
}

static int add_job(struct job_trace *trace, const struct chain *chain) {
	const struct job_event *submit = chain_submitter(chain);
	uint32_t ring = find_ring(trace, chain);

	int repeats = add_repeats(trace, chain, ring);
	if (repeats < 0)
		return repeats;

	struct job *job = ARRAY_PUSH(trace->jobs, trace->n_jobs, trace->jobs_capacity);
	if (!job)
		return -ENOMEM;
	*job = (struct job){
		.submit_ns = step_time(chain, JOB_SUBMIT),
		.run_ns = step_time(chain, JOB_RUN),
		.start_ns = JOB_NO_TIME,
		.done_ns = step_time(chain, JOB_DONE),
		.context = chain->first->context,
		.seqno = chain->first->seqno,
		.ring = ring,
		.process = submit ? job_trace_find_process(trace, event_pid(submit)) : JOB_NONE,
		.tid = submit ? submit->tid : 0,
	};
	/* At this stage it only marks the job as paired, and puts it in the order of completion. */
	if (repeats == 0 && chain->steps[JOB_RUN] && chain->steps[JOB_DONE])
		job->start_ns = job->done_ns;
	return 0;
}

static int compare_context(const void *key, const void *item) {
	return CMP(*(const uint32_t *)key, ((const struct job *)item)->context);
}

/* A lone signal is a job's end only if other jobs use its context. The rest are the fences of the
 * hardware, of other drivers, and the ones that tell that a job was scheduled. */
static int add_lone_end(struct job_trace *trace, const struct chain *chain) {
	const struct job_event *done = chain->steps[JOB_DONE];
	const struct job *sibling = NULL;

	if (!done)
		return 0;
	if (done->context != UNNAMED_CONTEXT && trace->n_jobs > 0)
		sibling = bsearch(&done->context, trace->jobs, trace->n_jobs, sizeof(*sibling),
				  compare_context);
	if (!sibling && !chain->end_of_job)
		return 0;

	uint32_t ring = sibling ? sibling->ring : JOB_NONE;
	return add_stray(trace, done, ring) < 0 || add_repeats(trace, chain, ring) < 0 ? -ENOMEM
										       : 0;
}

/* A ring executes one job at a time. Clocks of different CPUs can put an end before its run. */
static void infer_starts(struct job_trace *trace) {
	for (size_t i = 0; i < trace->n_paired; i++) {
		struct job *job = &trace->jobs[i];
		uint64_t ring_free = i > 0 && job[-1].ring == job->ring ? job[-1].done_ns : 0;

		job->start_ns = MIN(MAX(job->run_ns, ring_free), job->done_ns);
	}
}

/* A CPU whose first event comes late may have had its buffer overwritten, or may have been idle.
 * Unmatched jobs ahead of that event, with whole ones after them, tell the two apart. */
static uint64_t find_coverage(const struct job_trace *trace, uint64_t last_cpu_began_ns) {
	uint64_t broken = 0, whole = JOB_NO_TIME;

	for (size_t i = trace->n_paired; i < trace->n_jobs; i++)
		if (job_first_seen(&trace->jobs[i]) < last_cpu_began_ns)
			broken = job_first_seen(&trace->jobs[i]);
	for (size_t i = 0; i < trace->n_paired; i++)
		if (job_first_seen(&trace->jobs[i]) > broken)
			whole = MIN(whole, job_first_seen(&trace->jobs[i]));
	return broken > 0 && whole != JOB_NO_TIME ? MIN(whole, last_cpu_began_ns) : trace->start_ns;
}

int job_events_pair(struct job_events *events, struct job_trace **ret, struct error *error) {
	_cleanup_(job_trace_freep) struct job_trace *trace = calloc(1, sizeof(*trace));
	size_t n_old = 0, n_marks = job_events_set_marks_aside(events);

	if (!trace)
		return error_oom(error);
	for (size_t i = 0; i < events->count; i++)
		n_old += is_old(&events->items[i]);
	if (n_old > 0)
		name_old_fences(events);
	trace->devices_mixed = !job_events_split_devices(events);
	ARRAY_SORT(events->items, events->count, compare_fence);

	int r = gather_rings(trace, events, true, error);
	if (r < 0)
		return r;
	r = gather_rings(trace, events, false, error);
	if (r < 0)
		return r;
	if (gather_processes(trace, events) < 0)
		return error_oom(error);
	for (struct chain chain = {0}; next_chain(events, &chain);)
		if (chain_is_job(&chain) && add_job(trace, &chain) < 0)
			return error_oom(error);
	for (struct chain chain = {0}; next_chain(events, &chain);)
		if (!chain_is_job(&chain) && add_lone_end(trace, &chain) < 0)
			return error_oom(error);

	if (n_marks > 0 && job_trace_add_marks(trace, events->items + events->count, n_marks) < 0)
		return error_oom(error);

	job_trace_settle(trace);
	infer_starts(trace);
	job_trace_settle(trace);
	trace->covered_from_ns = find_coverage(trace, events->last_cpu_began_ns);
	trace->lost_events = events->lost;
	trace->unknown = TAKE_PTR(events->losses);
	trace->n_unknown = TAKE(events->n_losses, 0);
	trace->unknown_capacity = TAKE(events->losses_capacity, 0);
	if ((trace->devices_mixed && job_trace_add_unknown(trace, 0, JOB_MAX_TIME) < 0) ||
	    job_trace_widen_unknown(trace) < 0)
		return error_oom(error);
	*ret = TAKE_PTR(trace);
	return 0;
}

/* Of each step that has no event at all, names the one in the row of those that were recorded. */
static void find_missing_events(struct job_trace *trace, const struct job_events *events) {
	const struct job_tracepoint *row = job_tracepoints;
	bool seen[JOB_DONE + 1] = {0};

	FOREACH_ARRAY (event, events->items, events->count) {
		seen[event->tracepoint->step] = true;
		if (event->tracepoint->step != JOB_DONE)
			row = event->tracepoint - event->tracepoint->step;
	}
	for (enum job_step step = JOB_SUBMIT; step <= JOB_DONE; step++)
		trace->missing_events[step] = seen[step] ? NULL : row[step].name;
}

int job_events_pair_recording(struct job_events *events, struct job_trace **ret,
			      struct error *error) {
	_cleanup_(job_trace_freep) struct job_trace *trace = NULL;

	int r = job_events_pair(events, &trace, error);
	if (r < 0)
		return r;
	if (trace->n_jobs == 0)
		return error_set(error, -ENODATA,
				 "a kernel trace without GPU jobs; record the events "
				 "amdgpu:amdgpu_cs_ioctl, "
				 "amdgpu:amdgpu_sched_run_job and dma_fence:dma_fence_signaled");
	find_missing_events(trace, events);
	r = trace->n_paired == 0 ? job_trace_add_unknown(trace, trace->start_ns, trace->end_ns)
				 : job_trace_infer_losses(trace);
	if (r < 0)
		return error_oom(error);
	job_trace_limit_unknown(trace, trace->start_ns, trace->end_ns);
	*ret = TAKE_PTR(trace);
	return 0;
}
