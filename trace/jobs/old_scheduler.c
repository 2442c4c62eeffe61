/* SPDX-License-Identifier: MIT */
/* Before Linux 6.17 the scheduler's events name no fence. Its submit and its run have the job's
 * number on its ring, as amdgpu's have, and its end has only the address of the fence. */
#include "trace/jobs/events.h"

static int compare_times(const void *left, const void *right) {
	const struct job_old_event *a = left, *b = right;

	return CMP(a->time_ns, b->time_ns) ?: CMP(a->tracepoint, b->tracepoint) ?: CMP(a->fence, b->fence);
}

static uint64_t hash_number(unsigned ring, uint32_t id) {
	return hash_add(0, (uint64_t)ring << 32 | id);
}

struct joiner {
	struct job_events *events;
	/* Chains, by their ring and number, and by the address of a fence that has not signalled.
	 */
	struct index_map by_number, by_address;
	uint32_t unnamed;
};

static void joiner_done(struct joiner *joiner) {
	index_map_done(&joiner->by_number);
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
	uint64_t number = hash_number(event->ring, event->id), address = hash_add(0, event->fence);
	int chain = event->ring != 0 ? index_map_get(&joiner->by_number, number) : -ENOENT;

	if (chain < 0) {
		chain = add_unnamed(joiner);
		if (chain < 0 ||
		    (event->ring != 0 && index_map_add(&joiner->by_number, number, chain) < 0))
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
	index_map_done(&events->chain_index);
	events->chain_index = (struct index_map){0};

	for (size_t i = 1; i < events->old.count; i++)
		if (events->old.items[i - 1].time_ns > events->old.items[i].time_ns ||
		    (events->old.items[i - 1].fence == events->old.items[i].fence &&
		     compare_times(&events->old.items[i - 1], &events->old.items[i]) > 0)) {
			ARRAY_SORT(events->old.items, events->old.count, compare_times);
			break;
		}

	FOREACH_ARRAY (chain, events->chains.items, events->chains.count) {
		uint64_t number = hash_number(chain->ring, chain->id);

		if (chain->ring != 0 && index_map_get(&joiner.by_number, number) < 0 &&
		    index_map_add(&joiner.by_number, number, (int)(chain - events->chains.items)) <
			    0)
			return -ENOMEM;
	}
	FOREACH_ARRAY (event, events->old.items, events->old.count) {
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
