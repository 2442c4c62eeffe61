/* SPDX-License-Identifier: MIT */
/* The events that belong to no job, but tell where frames end or why they were late. */
#include "common/util/array.h"
#include "trace/jobs/events.h"

/* The kernel's TTM_PL_SYSTEM, TTM_PL_TT and TTM_PL_VRAM. */
enum place {
	PLACE_SYSTEM,
	PLACE_GTT,
	PLACE_VRAM
};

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
			 const struct job_events *events, const struct job_mark *marks,
			 size_t count) {
	bool sorted = false;

	FOREACH_ARRAY (mark, marks, count) {
		if (mark->step != JOB_PRESENT)
			continue;
		if (!TAKE(sorted, true))
			ARRAY_SORT(jobs, trace->n_jobs, compare_submits);

		const struct job_thread *thread = &events->threads.items[mark->thread];
		struct job key = {
			.submit_ns = mark->time_ns,
			.process = job_trace_find_process(trace, thread->pid ?: thread->tid)};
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
			     const struct job_mark *marks, size_t count) {
	bool sorted = false;

	FOREACH_ARRAY (mark, marks, count) {
		if (mark->step != JOB_DEPENDENCY)
			continue;
		if (!TAKE(sorted, true))
			ARRAY_SORT(jobs, trace->n_jobs, compare_fences);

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

/* A new buffer comes from system memory, which is no eviction. One that leaves VRAM for system
 * memory goes by way of GTT, and counts once. */
static int add_move(struct job_trace *trace, const struct job_mark *move,
		    const struct job_mark *before) {
	bool second_hop = before && before->fence == move->fence && before->context == PLACE_VRAM;
	bool evicted = (move->context == PLACE_VRAM && move->seqno < PLACE_VRAM) ||
		       (move->context == PLACE_GTT && move->seqno == PLACE_SYSTEM && !second_hop);
	struct job_eviction *last =
		trace->n_evictions > 0 ? &trace->evictions[trace->n_evictions - 1] : NULL;

	if (!evicted && !(move->context == PLACE_GTT && move->seqno == PLACE_VRAM))
		return 0;
	if (!last || move->time_ns - last->time_ns >= NSEC_PER_MSEC) {
		last = ARRAY_PUSH(trace->evictions, trace->n_evictions, trace->evictions_capacity);
		if (!last)
			return -ENOMEM;
		last->time_ns = move->time_ns;
	}
	*(evicted ? &last->evicted_bytes : &last->restored_bytes) += move->id;
	return 0;
}

static int compare_marks(const void *left, const void *right) {
	const struct job_mark *a = left, *b = right;

	return CMP(a->time_ns, b->time_ns) ?: CMP(b->context, a->context) ?: CMP(a->fence, b->fence);
}

int job_trace_add_marks(struct job_trace *trace, const struct job_events *events,
			uint64_t from_ns) {
	if (events->marks.count == 0)
		return 0;

	_cleanup_free_ struct job **jobs = calloc(trace->n_jobs + 1, sizeof(*jobs));
	_cleanup_free_ struct job_mark *marks = malloc(events->marks.count * sizeof(*marks));
	const struct job_mark *move = NULL;
	size_t count = 0;

	if (!jobs || !marks)
		return -ENOMEM;
	for (size_t i = 0; i < trace->n_jobs; i++)
		jobs[i] = &trace->jobs[i];
	FOREACH_ARRAY (mark, events->marks.items, events->marks.count)
		if (mark->time_ns >= from_ns)
			marks[count++] = *mark;
	ARRAY_SORT(marks, count, compare_marks);
	add_presents(trace, jobs, events, marks, count);
	add_dependencies(trace, jobs, marks, count);

	FOREACH_ARRAY (mark, marks, count) {
		if (mark->step == JOB_MOVE && add_move(trace, mark, TAKE(move, mark)) < 0)
			return -ENOMEM;
		if ((mark->step == JOB_VBLANK || mark->step == JOB_FLIP) &&
		    add_vblank(trace, (struct job_vblank){mark->time_ns, mark->context,
							  mark->step == JOB_FLIP}) < 0)
			return -ENOMEM;
	}
	return 0;
}
