/* SPDX-License-Identifier: MIT */
/* The events that belong to no job, but tell where frames end. */
#include "common/util/array.h"
#include "trace/jobs/events.h"

static bool is_mark(const struct job_event *event) {
	return event->tracepoint->source == JOB_SOURCE_MARK;
}

size_t job_events_set_marks_aside(struct job_events *events) {
	size_t all = events->count;

	events->count = 0;
	FOREACH_ARRAY (event, events->items, all)
		if (!is_mark(event)) {
			*event = TAKE(events->items[events->count], *event);
			events->count++;
		}
	return all - events->count;
}

static int compare_submits(const void *left, const void *right) {
	const struct job *a = *(struct job *const *)left, *b = *(struct job *const *)right;

	return CMP(a->process, b->process) ?: CMP(a->submit_ns, b->submit_ns);
}

static int compare_fences(const void *left, const void *right) {
	const struct job *a = *(struct job *const *)left, *b = *(struct job *const *)right;

	return CMP(a->context, b->context) ?: CMP(a->seqno, b->seqno);
}

/* The last job that the process had submitted by then, or NULL. */
static struct job *find_last_submit(struct job **jobs, size_t count, const struct job *key) {
	size_t low = 0;

	for (size_t high = count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (compare_submits(&jobs[middle], &key) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low > 0 && key->process != JOB_NONE && jobs[low - 1]->process == key->process
		       ? jobs[low - 1]
		       : NULL;
}

static void add_presents(const struct job_trace *trace, struct job **jobs,
			 const struct job_event *marks, size_t count) {
	ARRAY_SORT(jobs, trace->n_jobs, compare_submits);
	FOREACH_ARRAY (mark, marks, count) {
		if (mark->tracepoint->step != JOB_PRESENT)
			continue;

		struct job key = {.submit_ns = mark->time_ns,
				  .process = job_trace_find_process(trace, mark->pid ?: mark->tid)};
		struct job *job = find_last_submit(jobs, trace->n_jobs, &key);
		if (job)
			job->presented = true;
	}
}

static struct job *find_fence(struct job **jobs, size_t count, uint64_t context, uint64_t seqno) {
	const struct job *key = &(struct job){.context = context, .seqno = seqno};
	struct job **found = bsearch(&key, jobs, count, sizeof(*jobs), compare_fences);

	return found ? *found : NULL;
}

static void add_dependencies(const struct job_trace *trace, struct job **jobs,
			     const struct job_event *marks, size_t count) {
	ARRAY_SORT(jobs, trace->n_jobs, compare_fences);
	FOREACH_ARRAY (mark, marks, count) {
		if (mark->tracepoint->step != JOB_DEPENDENCY)
			continue;

		const struct job *waiter =
			find_fence(jobs, trace->n_jobs, mark->context, mark->seqno);
		struct job *job = find_fence(jobs, trace->n_jobs, mark->fence, mark->id);
		if (job && waiter && waiter->process != JOB_NONE && waiter->process != job->process)
			job->awaited = true;
	}
}

static int add_vblank(struct job_trace *trace, struct job_vblank vblank) {
	if (!ARRAY_GROW(trace->vblanks, trace->vblanks_capacity, trace->n_vblanks + 1))
		return -ENOMEM;
	trace->vblanks[trace->n_vblanks++] = vblank;
	return 0;
}

int job_trace_add_marks(struct job_trace *trace, const struct job_event *marks, size_t count) {
	_cleanup_free_ struct job **jobs = calloc(trace->n_jobs + 1, sizeof(*jobs));

	if (!jobs)
		return -ENOMEM;
	for (size_t i = 0; i < trace->n_jobs; i++)
		jobs[i] = &trace->jobs[i];
	add_presents(trace, jobs, marks, count);
	add_dependencies(trace, jobs, marks, count);

	FOREACH_ARRAY (mark, marks, count) {
		enum job_step step = mark->tracepoint->step;

		if ((step == JOB_VBLANK || step == JOB_FLIP) &&
		    add_vblank(trace, (struct job_vblank){mark->time_ns, mark->context,
							  step == JOB_FLIP}) < 0)
			return -ENOMEM;
	}
	return 0;
}
