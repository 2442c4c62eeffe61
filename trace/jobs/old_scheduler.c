/* SPDX-License-Identifier: MIT */
/* Before Linux 6.17 the scheduler's events name no fence. Its submit and its run have the job's
 * number on its ring, as amdgpu's have, and its end has only the address of the fence. */
#include "common/util/sort.h"
#include "trace/jobs/events.h"

#define EVENTS_AHEAD 32

static int compare_times(const void *left, const void *right) {
	const struct job_old_event *a = left, *b = right;

	return CMP(a->time_ns, b->time_ns) ?: CMP(a->tracepoint, b->tracepoint) ?: CMP(a->fence, b->fence);
}

struct joiner {
	struct job_events *events;
	/* Chains, by their ring and number, and by the address of a fence that has not signalled.
	 */
	struct sequence_map by_number;
	struct index_map by_address;
	uint32_t unnamed;
};

static void joiner_done(struct joiner *joiner) {
	sequence_map_done(&joiner->by_number);
	index_map_done(&joiner->by_address);
}

static int add_unnamed(struct joiner *joiner) {
	return job_events_add_chain(joiner->events, JOB_UNNAMED_CONTEXT, ++joiner->unnamed);
}

/* An address is used again, so an end belongs to the latest beginning that had it. */
static int find_ended(struct joiner *joiner, const struct job_old_event *event) {
	uint64_t hash = hash_add(0, event->fence);
	int chain = index_map_get(&joiner->by_address, hash);

	if (chain < 0)
		return add_unnamed(joiner);
	index_map_slot(&joiner->by_address, hash)->index = JOB_NONE;
	return chain;
}

static int find_begun(struct joiner *joiner, const struct job_old_event *event) {
	uint64_t address = hash_add(0, event->fence);
	int next = (int)joiner->events->chains.count;
	int chain = event->ring != 0
			    ? sequence_map_add(&joiner->by_number, event->ring, event->id, next)
			    : next;

	if (chain < 0)
		return chain;
	if (chain == next) {
		if (add_unnamed(joiner) < 0)
			return -ENOMEM;
		joiner->events->chains.items[chain].id = event->id;
	}
	if (index_map_get(&joiner->by_address, address) == -ENOENT)
		return index_map_add(&joiner->by_address, address, chain);
	index_map_slot(&joiner->by_address, address)->index = chain;
	return chain;
}

int job_events_join_old(struct job_events *events) {
	_cleanup_(joiner_done) struct joiner joiner = {events};

	if (events->old.count == 0)
		return 0;
	ARRAY_SORT_RUNS(events->old.items, events->old.count, compare_times);
	FOREACH_ARRAY (chain, events->chains.items, events->chains.count)
		if (chain->ring != 0 && sequence_map_add(&joiner.by_number, chain->ring, chain->id,
							 (int)(chain - events->chains.items)) < 0)
			return -ENOMEM;

	FOREACH_ARRAY (event, events->old.items, events->old.count) {
		if (event + EVENTS_AHEAD < events->old.items + events->old.count)
			sequence_map_prefetch(&joiner.by_number, event[EVENTS_AHEAD].ring,
					      event[EVENTS_AHEAD].id);

		bool ends = job_tracepoints[event->tracepoint].step == JOB_DONE;
		int chain = (ends ? find_ended : find_begun)(&joiner, event);

		if (chain < 0 ||
		    job_events_add_step(events, chain, event->tracepoint, event->time_ns,
					event->thread, event->ring) < 0)
			return -ENOMEM;
	}
	free(TAKE_PTR(events->old.items));
	events->old.count = events->old.capacity = 0;
	return 0;
}
