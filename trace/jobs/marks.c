/* SPDX-License-Identifier: MIT */
/* The events that belong to no job, but tell where frames end or why they were late. */
#include "common/util/array.h"
#include "common/util/sort.h"
#include "trace/jobs/events.h"

/* The kernel's TTM_PL_SYSTEM, TTM_PL_TT and TTM_PL_VRAM. */
enum place {
	PLACE_SYSTEM,
	PLACE_GTT,
	PLACE_VRAM
};

/* A present follows the last job that its process had submitted by then. */
static int add_presents(struct job_trace *trace, const struct job_events *events,
			const struct job_mark *marks, size_t count) {
	_cleanup_free_ struct timed_index *submits = array_new(trace->n_jobs, sizeof(*submits));
	_cleanup_free_ struct job **latest = array_new(trace->n_processes, sizeof(*latest));
	size_t n_submits = 0, next = 0;

	if (!submits || !latest)
		return -ENOMEM;
	for (uint32_t i = 0; i < trace->n_jobs; i++)
		if (trace->jobs[i].process != JOB_NONE)
			submits[n_submits++] = (struct timed_index){trace->jobs[i].submit_ns, i};
	if (timed_index_sort(&submits, n_submits) < 0)
		return -ENOMEM;
	FOREACH_ARRAY (mark, marks, count) {
		if (mark->step != JOB_PRESENT)
			continue;
		for (; next < n_submits && submits[next].time <= mark->time_ns; next++)
			latest[trace->jobs[submits[next].index].process] =
				&trace->jobs[submits[next].index];

		const struct job_thread *thread = &events->threads.items[mark->thread];
		uint32_t process = job_trace_find_process(trace, thread->pid ?: thread->tid);

		if (process != JOB_NONE && latest[process])
			latest[process]->presented = true;
	}
	return 0;
}

static void add_dependency(struct job_trace *trace, const struct job_events *events,
			   const uint32_t *job_of_chain, const struct job_mark *mark) {
	int own = sequence_map_get(&events->chain_index, mark->context, mark->seqno);
	int other = sequence_map_get(&events->chain_index, mark->fence, mark->id);

	if (own < 0 || other < 0 || job_of_chain[own] == JOB_NONE ||
	    job_of_chain[other] == JOB_NONE)
		return;

	uint32_t waiter = trace->jobs[job_of_chain[own]].process;
	struct job *job = &trace->jobs[job_of_chain[other]];

	job->awaited |= waiter != JOB_NONE && waiter != job->process;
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
			const uint32_t *job_of_chain, uint64_t from_ns) {
	_cleanup_free_ struct job_mark *marks = array_new(events->marks.count, sizeof(*marks));
	const struct job_mark *move = NULL;
	bool has_presents = false;
	size_t count = 0;

	if (!marks)
		return -ENOMEM;
	FOREACH_ARRAY (mark, events->marks.items, events->marks.count)
		if (mark->time_ns >= from_ns) {
			marks[count++] = *mark;
			has_presents |= mark->step == JOB_PRESENT;
		}
	ARRAY_SORT_RUNS(marks, count, compare_marks);
	if (has_presents && add_presents(trace, events, marks, count) < 0)
		return -ENOMEM;
	FOREACH_ARRAY (mark, marks, count) {
		if (mark->step == JOB_DEPENDENCY)
			add_dependency(trace, events, job_of_chain, mark);
		if (mark->step == JOB_MOVE && add_move(trace, mark, TAKE(move, mark)) < 0)
			return -ENOMEM;
		if ((mark->step == JOB_VBLANK || mark->step == JOB_FLIP) &&
		    add_vblank(trace, (struct job_vblank){mark->time_ns, mark->context,
							  mark->step == JOB_FLIP}) < 0)
			return -ENOMEM;
	}
	return 0;
}
