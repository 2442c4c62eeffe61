/* SPDX-License-Identifier: MIT */
/* Makes jobs of the events that were joined by their fences. */
#include "common/util/text.h"
#include "trace/jobs/events.h"

/* The state of one pairing. */
struct pairing {
	struct job_events *events;
	uint64_t from_ns;
	struct job_trace *trace;
	/* One for each job. */
	struct job_place *places;
	size_t n_places;
	/* The trace's ring for each pair of a ring's name and a device, and for each fence context.
	 */
	struct index_map rings, contexts;
	/* For each thread: first whether it has a job, and then the trace's process. */
	uint32_t *processes;
	/* Until the jobs are sorted: the job of each chain, or JOB_NONE. */
	uint32_t *jobs;
};

static void pairing_done(struct pairing *pairing) {
	job_trace_free(pairing->trace);
	free(pairing->places);
	index_map_done(&pairing->rings);
	index_map_done(&pairing->contexts);
	free(pairing->processes);
	free(pairing->jobs);
}

static bool chain_is_job(const struct job_chain *chain) {
	return chain->times[JOB_SUBMIT] != JOB_NO_TIME || chain->times[JOB_RUN] != JOB_NO_TIME;
}

static uint32_t chain_submitter(const struct job_chain *chain) {
	return chain->from_kernel ? JOB_NONE : chain->thread;
}

static int list_jobs(struct pairing *pairing) {
	const struct job_events *events = pairing->events;

	pairing->places = array_new(events->chains.count, sizeof(*pairing->places));
	pairing->jobs = array_new(events->chains.count, sizeof(*pairing->jobs));
	pairing->processes = array_new(events->threads.count, sizeof(*pairing->processes));
	if (!pairing->places || !pairing->jobs || !pairing->processes)
		return -ENOMEM;
	FOREACH_ARRAY (chain, events->chains.items, events->chains.count) {
		pairing->jobs[chain - events->chains.items] = JOB_NONE;
		if (!chain_is_job(chain) || chain->times[JOB_DONE] < pairing->from_ns)
			continue;
		pairing->places[pairing->n_places++] = (struct job_place){
			chain, chain->ring, chain->device,
			!chain->repeated && chain->times[JOB_RUN] != JOB_NO_TIME &&
				chain->times[JOB_DONE] != JOB_NO_TIME};
		if (chain_submitter(chain) != JOB_NONE)
			pairing->processes[chain->thread] = true;
	}
	return 0;
}

static int compare_ring(const void *left, const void *right) {
	const struct job_ring *a = left, *b = right;

	return strcmp(a->device, b->device) ?: strcmp(a->name, b->name);
}

static struct job_ring ring_of(const struct pairing *pairing, const struct job_place *place) {
	struct job_ring ring = {0};

	snprintf(ring.name, sizeof(ring.name), "%s",
		 job_name(&pairing->events->rings, place->ring));
	snprintf(ring.device, sizeof(ring.device), "%s",
		 job_name(&pairing->events->devices, place->device));
	text_sanitize(ring.name);
	text_sanitize(ring.device);
	job_ring_classify(&ring);
	return ring;
}

/* A job without a device, as at the edge of a recording, joins a ring of its name that has a PCI
 * address. */
static uint32_t find_ring(const struct job_trace *trace, const struct job_ring *ring) {
	for (size_t i = 0; i < trace->n_rings; i++)
		if (streq(trace->rings[i].name, ring->name) &&
		    (streq(trace->rings[i].device, ring->device) ||
		     (!ring->device[0] && strchr(trace->rings[i].device, ':'))))
			return i;
	return JOB_NONE;
}

static uint64_t hash_place(const struct job_place *place) {
	return hash_add(0, (uint64_t)place->ring << 16 | place->device);
}

static int gather_rings(struct pairing *pairing) {
	_cleanup_free_ struct job_place *distinct = NULL;
	struct job_trace *trace = pairing->trace;
	size_t count = 0, capacity = 0;

	FOREACH_ARRAY (place, pairing->places, pairing->n_places) {
		int number = index_map_number(&pairing->rings, hash_place(place));

		if (number >= 0 && (size_t)number < count)
			continue;
		if (number < 0 || !ARRAY_GROW(distinct, capacity, count + 1))
			return -ENOMEM;
		distinct[count++] = *place;
	}

	for (int with_device = 1; with_device >= 0; with_device--) {
		FOREACH_ARRAY (place, distinct, count) {
			struct job_ring ring = ring_of(pairing, place);

			if ((place->device != 0) != with_device ||
			    find_ring(trace, &ring) != JOB_NONE)
				continue;
			if (trace->n_rings == JOB_MAX_RINGS)
				return -E2BIG;
			if (!ARRAY_GROW(trace->rings, trace->rings_capacity, trace->n_rings + 1))
				return -ENOMEM;
			trace->rings[trace->n_rings++] = ring;
		}
		ARRAY_SORT(trace->rings, trace->n_rings, compare_ring);
	}
	FOREACH_ARRAY (place, distinct, count) {
		struct job_ring ring = ring_of(pairing, place);

		index_map_slot(&pairing->rings, hash_place(place))->index = find_ring(trace, &ring);
	}
	return 0;
}

static uint32_t thread_pid(const struct job_thread *thread) {
	return thread->pid ?: thread->tid;
}

static int compare_threads(const void *left, const void *right) {
	const struct job_thread *a = *(struct job_thread *const *)left;
	const struct job_thread *b = *(struct job_thread *const *)right;

	return CMP(thread_pid(a), thread_pid(b)) ?: CMP(a->first_ns, b->first_ns) ?: CMP(a->tid, b->tid);
}

static int gather_processes(struct pairing *pairing) {
	struct job_thread *threads = pairing->events->threads.items;
	size_t n_threads = pairing->events->threads.count, count = 0, capacity = 0;
	_cleanup_free_ struct job_thread **submitters = calloc(n_threads + 1, sizeof(*submitters));
	struct job_trace *trace = pairing->trace;

	if (!submitters)
		return -ENOMEM;
	for (size_t i = 0; i < n_threads; i++)
		if (pairing->processes[i])
			submitters[count++] = &threads[i];
	ARRAY_SORT(submitters, count, compare_threads);

	for (size_t i = 0; i < count; i++) {
		const struct job_thread *thread = submitters[i];

		if (i == 0 || thread_pid(thread) != thread_pid(submitters[i - 1])) {
			struct job_process *process =
				ARRAY_PUSH(trace->processes, trace->n_processes, capacity);

			if (!process)
				return -ENOMEM;
			*process = (struct job_process){thread_pid(thread), thread->uid};
			snprintf(process->name, sizeof(process->name), "%.*s",
				 (int)sizeof(thread->name), thread->name);
			text_sanitize(process->name);
		}
		/* A process that has become another user's is no one user's. */
		if (trace->processes[trace->n_processes - 1].uid != thread->uid)
			trace->processes[trace->n_processes - 1].uid = JOB_NONE;
		pairing->processes[thread - threads] = trace->n_processes - 1;
	}
	return 0;
}

static uint32_t ring_of_place(const struct pairing *pairing, const struct job_place *place) {
	return (uint32_t)index_map_get(&pairing->rings, hash_place(place));
}

/* The paired ones are placed ring by ring and the others behind them, which leaves them nearly
 * sorted. */
static int add_jobs(struct pairing *pairing) {
	struct job_trace *trace = pairing->trace;
	size_t next[JOB_MAX_RINGS + 2] = {0};

	if (!ARRAY_GROW(trace->jobs, trace->jobs_capacity, pairing->n_places))
		return -ENOMEM;
	FOREACH_ARRAY (place, pairing->places, pairing->n_places)
		next[ring_of_place(pairing, place) + 1] += place->paired;
	for (size_t ring = 1; ring <= trace->n_rings; ring++)
		next[ring] += next[ring - 1];

	FOREACH_ARRAY (place, pairing->places, pairing->n_places) {
		const struct job_chain *chain = place->chain;
		uint32_t thread = chain_submitter(chain);
		uint32_t ring = ring_of_place(pairing, place);
		size_t index = next[place->paired ? ring : trace->n_rings]++;
		uint64_t context = hash_add(0, chain->context);

		pairing->jobs[chain - pairing->events->chains.items] = index;
		trace->jobs[index] = (struct job){
			.submit_ns = chain->times[JOB_SUBMIT],
			.run_ns = chain->times[JOB_RUN],
			/* So far it only marks the job as paired, and orders it by its end. */
			.start_ns = place->paired ? chain->times[JOB_DONE] : JOB_NO_TIME,
			.done_ns = chain->times[JOB_DONE],
			.context = chain->context,
			.seqno = chain->seqno,
			.ring = ring,
			.process = thread != JOB_NONE ? pairing->processes[thread] : JOB_NONE,
			.tid = thread != JOB_NONE ? pairing->events->threads.items[thread].tid : 0,
		};
		if (chain->context != JOB_UNNAMED_CONTEXT &&
		    index_map_get(&pairing->contexts, context) < 0 &&
		    index_map_add(&pairing->contexts, context, (int)ring) < 0)
			return -ENOMEM;
	}
	trace->n_jobs = pairing->n_places;
	return 0;
}

static uint32_t ring_of_context(const struct pairing *pairing, uint32_t context) {
	return (uint32_t)MAX(index_map_get(&pairing->contexts, hash_add(0, context)), -1);
}

static int add_stray(struct pairing *pairing, struct job_stray stray) {
	struct job_trace *trace = pairing->trace;

	if (stray.time_ns < pairing->from_ns)
		return 0;
	if (!ARRAY_GROW(trace->strays, trace->strays_capacity, trace->n_strays + 1))
		return -ENOMEM;
	trace->strays[trace->n_strays++] = stray;
	return 0;
}

/* A lone signal is a job's end only if other jobs use its context. The rest are the fences of the
 * hardware, of other drivers, and the ones that tell that a job was scheduled. */
static int add_strays(struct pairing *pairing) {
	const struct job_events *events = pairing->events;
	bool failed = false;

	FOREACH_ARRAY (signal, events->signals.items, events->signals.count) {
		uint32_t ring = signal->time_ns < pairing->from_ns
					? JOB_NONE
					: ring_of_context(pairing, signal->context);

		if (ring != JOB_NONE)
			failed |= add_stray(pairing, (struct job_stray){signal->time_ns, JOB_DONE,
									signal->context,
									signal->seqno, ring});
	}
	FOREACH_ARRAY (chain, events->chains.items, events->chains.count)
		if (pairing->jobs[chain - events->chains.items] == JOB_NONE && !chain_is_job(chain))
			failed |= add_stray(
				pairing,
				(struct job_stray){chain->times[JOB_DONE], JOB_DONE, chain->context,
						   chain->seqno,
						   ring_of_context(pairing, chain->context)});
	FOREACH_ARRAY (repeat, events->repeats.items, events->repeats.count) {
		uint32_t job = pairing->jobs[repeat->ring];
		struct job_stray stray = *repeat;

		stray.ring = job != JOB_NONE ? pairing->trace->jobs[job].ring
					     : ring_of_context(pairing, repeat->context);
		failed |= add_stray(pairing, stray);
	}
	return failed ? -ENOMEM : 0;
}

/* A ring executes one job at a time. Clocks of different CPUs can put an end before its run. The
 * jobs stay in order. */
static void infer_starts(struct job_trace *trace) {
	for (size_t i = 0; i < trace->n_jobs && job_is_paired(&trace->jobs[i]); i++) {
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
	for (size_t i = 0; broken > 0 && i < trace->n_paired; i++)
		if (job_first_seen(&trace->jobs[i]) > broken)
			whole = MIN(whole, job_first_seen(&trace->jobs[i]));
	return whole != JOB_NO_TIME ? MIN(whole, last_cpu_began_ns) : trace->start_ns;
}

static int add_losses(struct pairing *pairing) {
	struct job_trace *trace = pairing->trace;

	FOREACH_ARRAY (loss, pairing->events->losses.items, pairing->events->losses.count) {
		if (loss->end_ns < pairing->from_ns)
			continue;
		trace->lost_events += loss->earlier_ns;
		if (job_trace_add_unknown(trace, loss->start_ns, loss->end_ns) < 0)
			return -ENOMEM;
	}
	if (trace->devices_mixed && job_trace_add_unknown(trace, 0, JOB_MAX_TIME) < 0)
		return -ENOMEM;
	return job_trace_widen_unknown(trace);
}

static int pair(struct pairing *pairing) {
	struct job_events *events = pairing->events;
	struct job_trace *trace = pairing->trace = calloc(1, sizeof(*trace));
	int r;

	if (!trace || job_events_join_signals(events) < 0 || job_events_join_old(events) < 0 ||
	    list_jobs(pairing) < 0)
		return -ENOMEM;
	r = job_events_split_devices(events, pairing->places, pairing->n_places);
	if (r < 0)
		return r;
	trace->devices_mixed = r == 0;
	r = gather_rings(pairing);
	if (r < 0)
		return r;
	if (gather_processes(pairing) < 0 || add_jobs(pairing) < 0 || add_strays(pairing) < 0)
		return -ENOMEM;
	free(TAKE_PTR(pairing->places));
	if (job_trace_add_marks(trace, events, pairing->jobs, pairing->from_ns) < 0)
		return -ENOMEM;
	job_trace_sort(trace);
	infer_starts(trace);
	job_trace_add_up(trace);
	trace->covered_from_ns = find_coverage(trace, events->last_cpu_began_ns);
	return add_losses(pairing);
}

int job_events_pair(struct job_events *events, uint64_t from_ns, struct job_trace **ret,
		    struct error *error) {
	_cleanup_(pairing_done) struct pairing pairing = {events, from_ns};
	int r = pair(&pairing);

	if (r == -E2BIG)
		return error_set(error, r, "more than %d rings", JOB_MAX_RINGS);
	if (r < 0)
		return error_oom(error);
	*ret = TAKE_PTR(pairing.trace);
	return 0;
}

/* Of each step that has no event at all, names the one in the row of those that were recorded. */
static void find_missing_events(struct job_trace *trace, const struct job_events *events) {
	const struct job_tracepoint *row = NULL;
	bool seen[JOB_DONE + 1] = {0};

	FOREACH_ARRAY (tracepoint, job_tracepoints, JOB_TRACEPOINTS) {
		if (tracepoint->step > JOB_DONE ||
		    !(events->seen >> (tracepoint - job_tracepoints) & 1))
			continue;
		seen[tracepoint->step] = true;
		if (tracepoint->step != JOB_DONE)
			row = tracepoint - tracepoint->step;
	}
	for (enum job_step step = JOB_SUBMIT; step <= JOB_DONE; step++)
		trace->missing_events[step] =
			seen[step] ? NULL : (row ?: job_tracepoints)[step].name;
}

int job_events_pair_recording(struct job_events *events, struct job_trace **ret,
			      struct error *error) {
	_cleanup_(job_trace_freep) struct job_trace *trace = NULL;

	int r = job_events_pair(events, 0, &trace, error);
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
