/* SPDX-License-Identifier: MIT */
/* Joins events by their fence as they come, so that memory grows with the jobs alone. */
#include "trace/jobs/events.h"

#include "common/util/text.h"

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
	{"amdgpu", "amdgpu_bo_move", JOB_MOVE, JOB_SOURCE_MARK},
};

#define SIGNAL_TRACEPOINT 2

void job_events_done(struct job_events *events) {
	free(events->rings.items);
	free(events->devices.items);
	free(events->threads.items);
	free(events->chains.items);
	index_map_done(&events->thread_index);
	sequence_map_done(&events->chain_index);
	free(events->signals.items);
	free(events->old.items);
	free(events->marks.items);
	free(events->repeats.items);
	free(events->losses.items);
	*events = (struct job_events){0};
}

int job_names_add(struct job_names *names, const char *name) {
	if (!name[0])
		return 0;
	for (size_t i = 0; i < names->count; i++)
		if (streq(names->items[i], name))
			return (int)i + 1;
	if (names->count == JOB_MAX_RINGS)
		return -E2BIG;
	if (!ARRAY_GROW(names->items, names->capacity, names->count + 1))
		return -ENOMEM;
	snprintf(names->items[names->count++], sizeof(*names->items), "%s", name);
	return (int)names->count;
}

/* hash_add() maps 64 bits one to one, so equal hashes mean equal pairs. */
static uint64_t hash_pair(uint32_t high, uint32_t low) {
	return hash_add(0, (uint64_t)high << 32 | low);
}

static int add_thread(struct job_events *events, const struct job_event *event) {
	int index = index_map_number(&events->thread_index, hash_pair(event->pid, event->tid));

	if (index < 0)
		return index;
	if ((size_t)index == events->threads.count) {
		if (!JOB_PUSH(events->threads))
			return -ENOMEM;
		events->threads.items[index] = (struct job_thread){
			JOB_NO_TIME, .tid = event->tid, .pid = event->pid, .uid = JOB_NONE};
	}

	struct job_thread *thread = &events->threads.items[index];
	if (event->tracepoint->step == JOB_SUBMIT && !event->from_kernel &&
	    event->time_ns < thread->first_ns) {
		thread->first_ns = event->time_ns;
		if (!thread->looked_up)
			memcpy(thread->name, event->comm, sizeof(thread->name));
	}
	return index;
}

int job_events_add_chain(struct job_events *events, uint32_t context, uint32_t seqno) {
	if (!ARRAY_GROW(events->chains.items, events->chains.capacity, events->chains.count + 1))
		return -ENOMEM;
	events->chains.items[events->chains.count] = (struct job_chain){
		{JOB_NO_TIME, JOB_NO_TIME, JOB_NO_TIME}, 0, context, seqno, JOB_NONE};
	return (int)events->chains.count++;
}

int job_events_add_step(struct job_events *events, uint32_t index, unsigned tracepoint,
			uint64_t time_ns, uint32_t thread, unsigned ring) {
	struct job_chain *chain = &events->chains.items[index];
	enum job_step step = job_tracepoints[tracepoint].step;

	if (chain->seen >> tracepoint & 1) {
		struct job_stray *repeat = JOB_PUSH(events->repeats);

		if (!repeat)
			return -ENOMEM;
		*repeat = (struct job_stray){MAX(time_ns, chain->times[step]), step, chain->context,
					     chain->seqno, index};
		chain->repeated = true;
	}
	if (step != JOB_DONE &&
	    (chain->ring == 0 || time_ns < MIN(chain->times[JOB_SUBMIT], chain->times[JOB_RUN])))
		chain->ring = ring ?: chain->ring;
	if (step == JOB_SUBMIT && time_ns < chain->times[step])
		chain->thread = thread;
	chain->times[step] = MIN(chain->times[step], time_ns);
	chain->seen |= 1U << tracepoint;
	return 0;
}

static int add_signal(struct job_events *events, const struct job_event *event) {
	int index = sequence_map_get(&events->chain_index, event->context, event->seqno);

	if (event->context == JOB_UNNAMED_CONTEXT)
		return 0;
	if (index >= 0)
		return job_events_add_step(events, index, SIGNAL_TRACEPOINT, event->time_ns,
					   JOB_NONE, 0);
	if (!ARRAY_GROW(events->signals.items, events->signals.capacity, events->signals.count + 1))
		return -ENOMEM;
	events->signals.items[events->signals.count++] =
		(struct job_signal){event->time_ns, event->context, event->seqno};
	return 0;
}

static int add_to_chain(struct job_events *events, const struct job_event *event, uint32_t thread,
			unsigned ring) {
	int device = job_names_add(&events->devices, event->device);
	int index = sequence_map_add(&events->chain_index, event->context, event->seqno,
				     (int)events->chains.count);

	if (device < 0 || index < 0)
		return MIN(device, index);
	if ((size_t)index == events->chains.count &&
	    job_events_add_chain(events, event->context, event->seqno) < 0)
		return -ENOMEM;

	struct job_chain *chain = &events->chains.items[index];
	chain->device = chain->device ?: device;
	chain->id = chain->id ?: event->id;
	chain->from_kernel |= event->from_kernel;
	return job_events_add_step(events, index, event->tracepoint - job_tracepoints,
				   event->time_ns, thread, ring);
}

static int add_event(struct job_events *events, const struct job_event *event) {
	const struct job_tracepoint *tracepoint = event->tracepoint;
	bool has_thread = tracepoint->step == JOB_SUBMIT || tracepoint->step == JOB_PRESENT;

	if (tracepoint->source == JOB_SOURCE_FENCE)
		return add_signal(events, event);

	int thread = has_thread ? add_thread(events, event) : 0;
	int ring = job_names_add(&events->rings, event->ring);
	if (thread < 0 || ring < 0)
		return MIN(thread, ring);

	if (tracepoint->source == JOB_SOURCE_MARK) {
		struct job_mark *mark = JOB_PUSH(events->marks);

		if (!mark)
			return -ENOMEM;
		*mark = (struct job_mark){event->time_ns,  event->id,
					  event->context,  event->seqno,
					  event->fence,    has_thread ? (uint32_t)thread : JOB_NONE,
					  tracepoint->step};
		return 0;
	}
	if (tracepoint->source != JOB_SOURCE_OLD_SCHEDULER)
		return add_to_chain(events, event, thread, ring);

	struct job_old_event *old = JOB_PUSH(events->old);
	if (!old)
		return -ENOMEM;
	*old = (struct job_old_event){event->time_ns, event->fence, event->id,
				      thread,         ring,         tracepoint - job_tracepoints};
	return 0;
}

int job_events_add(struct job_events *events, const struct job_event *event, struct error *error) {
	if (events->count++ >= JOB_MAX_EVENTS)
		return error_set(error, -E2BIG, "more than %d job events", JOB_MAX_EVENTS);
	if (event->time_ns >= JOB_MAX_TIME)
		return error_set(error, -EBADMSG, "an event's time is out of range");

	events->seen |= 1U << (event->tracepoint - job_tracepoints);
	int r = add_event(events, event);
	if (r == -E2BIG)
		return error_set(error, r, "more than %d rings", JOB_MAX_RINGS);
	return r < 0 ? error_oom(error) : 0;
}

void job_events_expect(const struct job_events *events, const struct job_event *event) {
	sequence_map_prefetch(&events->chain_index, event->context, event->seqno);
}

int job_events_add_loss(struct job_events *events, uint64_t count, uint64_t from_ns, uint64_t to_ns,
			struct error *error) {
	struct job_span *loss = JOB_PUSH(events->losses);

	if (!loss)
		return error_oom(error);
	*loss = (struct job_span){MIN(from_ns, JOB_MAX_TIME), MIN(to_ns, JOB_MAX_TIME),
				  CLAMP(count, 1, UINT32_MAX)};
	return 0;
}

int job_events_join_signals(struct job_events *events) {
	size_t kept = 0;

	FOREACH_ARRAY (signal, events->signals.items, events->signals.count) {
		int index = sequence_map_get(&events->chain_index, signal->context, signal->seqno);

		if (index < 0)
			events->signals.items[kept++] = *signal;
		else if (job_events_add_step(events, index, SIGNAL_TRACEPOINT, signal->time_ns,
					     JOB_NONE, 0) < 0)
			return -ENOMEM;
	}
	events->signals.count = kept;
	return 0;
}

/* Keeps the items of a list for which the condition on `item` holds. */
#define KEEP_IF(list, condition)                                                                   \
	do {                                                                                       \
		size_t kept = 0;                                                                   \
		FOREACH_ARRAY (item, (list).items, (list).count)                                   \
			if (condition)                                                             \
				(list).items[kept++] = *item;                                      \
		(list).count = kept;                                                               \
	} while (0)

static uint64_t last_seen(const struct job_chain *chain) {
	return chain->times[JOB_DONE] != JOB_NO_TIME  ? chain->times[JOB_DONE]
	       : chain->times[JOB_RUN] != JOB_NO_TIME ? chain->times[JOB_RUN]
						      : chain->times[JOB_SUBMIT];
}

/* A thread's number can pass to another process, so one that is forgotten is looked up anew. */
static int forget_threads(struct job_events *events) {
	_cleanup_free_ uint32_t *numbers = calloc(events->threads.count + 1, sizeof(*numbers));
	size_t kept = 0;

	if (!numbers)
		return -ENOMEM;
	FOREACH_ARRAY (chain, events->chains.items, events->chains.count)
		if (chain->thread != JOB_NONE)
			numbers[chain->thread] = 1;
	FOREACH_ARRAY (mark, events->marks.items, events->marks.count)
		if (mark->thread != JOB_NONE)
			numbers[mark->thread] = 1;

	index_map_done(&events->thread_index);
	events->thread_index = (struct index_map){0};
	for (size_t i = 0; i < events->threads.count; i++) {
		if (!numbers[i])
			continue;
		numbers[i] = kept;
		events->threads.items[kept] = events->threads.items[i];
		/* The kernel's own records have no pid. */
		if (index_map_add(&events->thread_index, hash_pair(0, events->threads.items[i].tid),
				  (int)kept++) < 0)
			return -ENOMEM;
	}
	events->threads.count = kept;

	FOREACH_ARRAY (chain, events->chains.items, events->chains.count)
		if (chain->thread != JOB_NONE)
			chain->thread = numbers[chain->thread];
	FOREACH_ARRAY (mark, events->marks.items, events->marks.count)
		if (mark->thread != JOB_NONE)
			mark->thread = numbers[mark->thread];
	return 0;
}

static int index_chains(struct job_events *events) {
	sequence_map_done(&events->chain_index);
	FOREACH_ARRAY (chain, events->chains.items, events->chains.count)
		if (sequence_map_add(&events->chain_index, chain->context, chain->seqno,
				     (int)(chain - events->chains.items)) < 0)
			return -ENOMEM;
	FOREACH_ARRAY (repeat, events->repeats.items, events->repeats.count)
		repeat->ring = (uint32_t)MAX(
			sequence_map_get(&events->chain_index, repeat->context, repeat->seqno), -1);
	KEEP_IF(events->repeats, item->ring != JOB_NONE);
	return 0;
}

int job_events_forget(struct job_events *events, uint64_t before_ns, struct error *error) {
	assert(events->old.count == 0);
	if (job_events_join_signals(events) < 0)
		return error_oom(error);

	KEEP_IF(events->chains, last_seen(item) >= before_ns);
	KEEP_IF(events->signals, item->time_ns >= before_ns);
	KEEP_IF(events->marks, item->time_ns >= before_ns);
	KEEP_IF(events->losses, item->end_ns >= before_ns);
	events->count = events->chains.count + events->signals.count + events->marks.count;
	return index_chains(events) < 0 || forget_threads(events) < 0 ? error_oom(error) : 0;
}
