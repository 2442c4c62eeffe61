/* SPDX-License-Identifier: MIT */
/* Jobs in a capture: as the container's queue timings, and in its result. */
#include <stdio.h>

#include "common/util/array.h"
#include "common/util/text.h"
#include "trace/jobs/events.h"

static uint64_t gpu_time(const struct rgp_capture *capture, uint64_t time_ns) {
	const struct rgp_calibration *first = &capture->calibrations[0];
	__int128 ticks =
		((__int128)time_ns - first->cpu_time) * capture->asic.timestamp_hz / NSEC_PER_SEC;

	return MAX(ticks + first->gpu_time, 0);
}

static uint8_t engine_type(enum rgp_queue_type type) {
	static const uint8_t engines[] = {
		[RGP_QUEUE_UNIVERSAL] = RGP_ENGINE_UNIVERSAL,
		[RGP_QUEUE_COMPUTE] = RGP_ENGINE_COMPUTE,
		[RGP_QUEUE_DMA] = RGP_ENGINE_DMA,
	};

	return engines[type];
}

static int compare_submit(const void *left, const void *right) {
	const struct rgp_queue_event *a = left, *b = right;

	return CMP(a->cpu_time, b->cpu_time) ?: CMP(a->handle, b->handle);
}

int job_trace_to_queue_timings(const struct job_trace *trace, struct rgp_capture *capture) {
	size_t first_queue = capture->n_queues;

	if (capture->n_calibrations == 0 || capture->asic.timestamp_hz == 0)
		return -ENODATA;
	if (!ARRAY_GROW(capture->queues, capture->queues_capacity,
			capture->n_queues + trace->n_rings) ||
	    !ARRAY_GROW(capture->queue_events, capture->queue_events_capacity,
			capture->n_queue_events + trace->n_paired))
		return -ENOMEM;

	for (size_t i = 0; i < trace->n_rings; i++)
		capture->queues[capture->n_queues++] = (struct rgp_queue){
			.handle = i + 1,
			.context = i + 1,
			.type = trace->rings[i].type,
			.engine = engine_type(trace->rings[i].type),
		};
	for (size_t i = 0; i < trace->n_paired; i++) {
		const struct job *job = &trace->jobs[i];

		capture->queue_events[capture->n_queue_events++] = (struct rgp_queue_event){
			.type = RGP_QUEUE_SUBMIT,
			.queue = first_queue + job->ring,
			.handle = (uint64_t)job->context << 32 | job->seqno,
			.cpu_time = job_first_seen(job),
			.gpu_start = gpu_time(capture, job->start_ns),
			.gpu_end = gpu_time(capture, job->done_ns),
		};
	}
	ARRAY_SORT(capture->queue_events, capture->n_queue_events, compare_submit);
	return 0;
}

static void set_unless(json_object *object, const char *key, uint64_t value, uint64_t unknown) {
	if (value != unknown)
		json_set_u64(object, key, value);
}

static void job_to_json(const struct job *job, json_object *object) {
	json_set_u64(object, "ring", job->ring);
	set_unless(object, "process", job->process, JOB_NONE);
	set_unless(object, "tid", job->tid, 0);
	json_set_u64(object, "context", job->context);
	json_set_u64(object, "seqno", job->seqno);
	set_unless(object, "submit_ns", job->submit_ns, JOB_NO_TIME);
	set_unless(object, "run_ns", job->run_ns, JOB_NO_TIME);
	set_unless(object, "start_ns", job->start_ns, JOB_NO_TIME);
	set_unless(object, "done_ns", job->done_ns, JOB_NO_TIME);
	if (job->presented)
		json_set_bool(object, "presented", true);
	if (job->awaited)
		json_set_bool(object, "awaited", true);
}

static void vblanks_to_json(const struct job_trace *trace, size_t limit, json_object *jobs) {
	json_object *list = trace->n_vblanks > 0 ? json_set_array(jobs, "vblanks") : NULL;

	FOREACH_ARRAY (vblank, trace->vblanks, MIN(trace->n_vblanks, limit)) {
		json_object *object = json_set_object(list, NULL);

		json_set_u64(object, "time_ns", vblank->time_ns);
		json_set_u64(object, "crtc", vblank->crtc);
		json_set_bool(object, "flip", vblank->flip);
	}
}

static void evictions_to_json(const struct job_trace *trace, size_t limit, json_object *jobs) {
	json_object *list = trace->n_evictions > 0 ? json_set_array(jobs, "evictions") : NULL;

	FOREACH_ARRAY (eviction, trace->evictions, MIN(trace->n_evictions, limit)) {
		json_object *object = json_set_object(list, NULL);

		json_set_u64(object, "time_ns", eviction->time_ns);
		json_set_u64(object, "evicted_bytes", eviction->evicted_bytes);
		json_set_u64(object, "restored_bytes", eviction->restored_bytes);
	}
}

static void stray_to_json(const struct job_stray *stray, json_object *object) {
	json_set_string(object, "step", job_step_name(stray->step));
	json_set_u64(object, "time_ns", stray->time_ns);
	json_set_u64(object, "context", stray->context);
	json_set_u64(object, "seqno", stray->seqno);
	set_unless(object, "ring", stray->ring, JOB_NONE);
}

static size_t count_until(const struct job_trace *trace, uint64_t time_ns) {
	size_t count = 0;

	for (size_t i = 0; i < trace->n_jobs; i++)
		count += job_first_seen(&trace->jobs[i]) < time_ns;
	for (size_t i = 0; i < trace->n_strays; i++)
		count += trace->strays[i].time_ns < time_ns;
	return count;
}

/* The moment before which all fits in a result. Cutting by time leaves no false gap on any ring. */
static uint64_t find_cut(const struct job_trace *trace, size_t limit) {
	uint64_t low = 0, high = trace->end_ns + 1;

	while (low < high) {
		uint64_t middle = high - (high - low) / 2;

		if (count_until(trace, middle) <= limit)
			low = middle;
		else
			high = middle - 1;
	}
	return low;
}

static void add_span(json_object *list, uint64_t start_ns, uint64_t end_ns) {
	json_object *span = json_set_object(list, NULL);

	json_set_u64(span, "start_ns", start_ns);
	json_set_u64(span, "end_ns", end_ns);
}

void job_trace_to_json(const struct job_trace *trace, size_t max_jobs, json_object *result) {
	json_object *jobs = json_set_object(result, "jobs");
	json_object *rings = json_set_array(jobs, "rings");
	json_object *processes = json_set_array(jobs, "processes");
	json_object *list = json_set_array(jobs, "list");
	json_object *strays = json_set_array(jobs, "strays");
	uint64_t cut_ns = find_cut(trace, max_jobs);

	for (size_t i = 0; i < trace->n_rings; i++) {
		json_object *ring = json_set_object(rings, NULL);

		json_set_string(ring, "name", trace->rings[i].name);
		if (trace->rings[i].device[0])
			json_set_string(ring, "device", trace->rings[i].device);
	}
	for (size_t i = 0; i < trace->n_processes; i++) {
		json_object *process = json_set_object(processes, NULL);

		set_unless(process, "pid", trace->processes[i].pid, 0);
		json_set_string(process, "name", trace->processes[i].name);
	}
	for (size_t i = 0; i < trace->n_jobs; i++)
		if (job_first_seen(&trace->jobs[i]) < cut_ns)
			job_to_json(&trace->jobs[i], json_set_object(list, NULL));
	for (size_t i = 0; i < trace->n_strays; i++)
		if (trace->strays[i].time_ns < cut_ns)
			stray_to_json(&trace->strays[i], json_set_object(strays, NULL));

	vblanks_to_json(trace, max_jobs, jobs);
	evictions_to_json(trace, max_jobs / 2, jobs);

	json_object *unknown = json_set_array(jobs, "unknown");
	FOREACH_ARRAY (span, trace->unknown, trace->n_unknown)
		add_span(unknown, span->start_ns, span->end_ns);
	if (cut_ns <= trace->end_ns)
		add_span(unknown, cut_ns, trace->end_ns);

	json_set_u64(jobs, "covered_from_ns", trace->covered_from_ns);
	json_set_u64(jobs, "lost_events", trace->lost_events);
	json_set_u64(jobs, "omitted", trace->omitted_jobs + trace->n_jobs - json_length(list));
}

static void get_text(json_object *object, const char *key, char *text, size_t size) {
	snprintf(text, size, "%s", json_get_string(object, key, ""));
	text_sanitize(text);
}

static uint32_t get_index(json_object *object, const char *key) {
	return MIN(json_get_u64(object, key, JOB_NONE), JOB_NONE);
}

static bool is_time(uint64_t time_ns) {
	return time_ns < JOB_MAX_TIME || time_ns == JOB_NO_TIME;
}

static bool job_from_json(const struct job_trace *trace, json_object *object, struct job *job) {
	*job = (struct job){
		.submit_ns = json_get_u64(object, "submit_ns", JOB_NO_TIME),
		.run_ns = json_get_u64(object, "run_ns", JOB_NO_TIME),
		.start_ns = json_get_u64(object, "start_ns", JOB_NO_TIME),
		.done_ns = json_get_u64(object, "done_ns", JOB_NO_TIME),
		.context = json_get_u64(object, "context", 0),
		.seqno = json_get_u64(object, "seqno", 0),
		.ring = get_index(object, "ring"),
		.process = get_index(object, "process"),
		.tid = json_get_u64(object, "tid", 0),
		.presented = json_get_bool(object, "presented"),
		.awaited = json_get_bool(object, "awaited"),
	};
	if (job_is_paired(job) && (job->run_ns == JOB_NO_TIME || job->done_ns == JOB_NO_TIME ||
				   job->start_ns > job->done_ns))
		return false;
	return job->ring < trace->n_rings &&
	       (job->process == JOB_NONE || job->process < trace->n_processes) &&
	       is_time(job->submit_ns) && is_time(job->run_ns) && is_time(job->done_ns) &&
	       job_first_seen(job) != JOB_NO_TIME;
}

static bool stray_from_json(const struct job_trace *trace, json_object *object,
			    struct job_stray *stray) {
	const char *step = json_get_string(object, "step", "");

	*stray = (struct job_stray){
		.time_ns = json_get_u64(object, "time_ns", JOB_NO_TIME),
		.step = streq(step, "submit") ? JOB_SUBMIT
			: streq(step, "run")  ? JOB_RUN
					      : JOB_DONE,
		.context = json_get_u64(object, "context", 0),
		.seqno = json_get_u64(object, "seqno", 0),
		.ring = get_index(object, "ring"),
	};
	return stray->time_ns < JOB_MAX_TIME &&
	       (stray->ring == JOB_NONE || stray->ring < trace->n_rings);
}

/* The arrays have their sizes already. */
static bool trace_from_json(struct job_trace *trace, json_object *jobs) {
	json_object *item;

	JSON_FOREACH (item, json_get(jobs, "rings", json_type_array)) {
		struct job_ring *ring = &trace->rings[trace->n_rings++];

		get_text(item, "name", ring->name, sizeof(ring->name));
		get_text(item, "device", ring->device, sizeof(ring->device));
		job_ring_classify(ring);
	}
	JSON_FOREACH (item, json_get(jobs, "processes", json_type_array)) {
		struct job_process *process = &trace->processes[trace->n_processes++];

		process->pid = json_get_u64(item, "pid", 0);
		process->uid = JOB_NONE;
		get_text(item, "name", process->name, sizeof(process->name));
		if (process > trace->processes && process[-1].pid >= process->pid)
			return false;
	}
	JSON_FOREACH (item, json_get(jobs, "list", json_type_array))
		if (!job_from_json(trace, item, &trace->jobs[trace->n_jobs++]))
			return false;
	JSON_FOREACH (item, json_get(jobs, "strays", json_type_array))
		if (!stray_from_json(trace, item, &trace->strays[trace->n_strays++]))
			return false;
	JSON_FOREACH (item, json_get(jobs, "vblanks", json_type_array)) {
		struct job_vblank *vblank = &trace->vblanks[trace->n_vblanks++];

		*vblank = (struct job_vblank){json_get_u64(item, "time_ns", JOB_NO_TIME),
					      get_index(item, "crtc"), json_get_bool(item, "flip")};
		if (vblank->time_ns >= JOB_MAX_TIME)
			return false;
	}
	JSON_FOREACH (item, json_get(jobs, "evictions", json_type_array)) {
		struct job_eviction *eviction = &trace->evictions[trace->n_evictions++];

		*eviction = (struct job_eviction){json_get_u64(item, "time_ns", JOB_NO_TIME),
						  json_get_u64(item, "evicted_bytes", 0),
						  json_get_u64(item, "restored_bytes", 0)};
		if (eviction->time_ns >= JOB_MAX_TIME ||
		    (eviction > trace->evictions && eviction[-1].time_ns > eviction->time_ns))
			return false;
	}

	job_trace_sort(trace);
	job_trace_add_up(trace);
	for (const struct job *job = trace->jobs + 1; job < trace->jobs + trace->n_paired; job++)
		if (job[-1].ring == job->ring && job[-1].done_ns > job->start_ns)
			return false;
	trace->covered_from_ns = MIN(json_get_u64(jobs, "covered_from_ns", 0), trace->end_ns);
	trace->lost_events = json_get_u64(jobs, "lost_events", 0);
	trace->omitted_jobs = json_get_u64(jobs, "omitted", 0);
	return trace->n_rings <= JOB_MAX_RINGS;
}

/* A result of 0.1.0 only counts what was lost. A full buffer gives up its oldest events, and the
 * omitted jobs are the last. */
static int infer_unknown(struct job_trace *trace) {
	if (trace->lost_events > 0 &&
	    job_trace_add_unknown(trace, trace->start_ns, trace->covered_from_ns) < 0)
		return -ENOMEM;
	return trace->omitted_jobs > 0 ? job_trace_add_unknown(trace, trace->end_ns, JOB_MAX_TIME)
				       : 0;
}

static int unknown_from_json(struct job_trace *trace, json_object *list) {
	json_object *item;

	if (!list && infer_unknown(trace) < 0)
		return -ENOMEM;
	JSON_FOREACH (item, list)
		if (job_trace_add_unknown(trace, json_get_u64(item, "start_ns", 0),
					  json_get_u64(item, "end_ns", 0)) < 0)
			return -ENOMEM;
	job_trace_limit_unknown(trace, 0, JOB_MAX_TIME);
	return 0;
}

static void *allocate_for(json_object *jobs, const char *key, size_t item_size) {
	return calloc(json_length(json_get(jobs, key, json_type_array)) + 1, item_size);
}

int job_trace_from_json(json_object *result, struct job_trace **ret, struct error *error) {
	json_object *jobs = json_get(result, "jobs", json_type_object);

	if (!json_get(jobs, "list", json_type_array)) {
		*ret = NULL;
		return 0;
	}

	_cleanup_(job_trace_freep) struct job_trace *trace = calloc(1, sizeof(*trace));
	if (!trace)
		return error_oom(error);
	trace->rings = allocate_for(jobs, "rings", sizeof(*trace->rings));
	trace->processes = allocate_for(jobs, "processes", sizeof(*trace->processes));
	trace->jobs = allocate_for(jobs, "list", sizeof(*trace->jobs));
	trace->strays = allocate_for(jobs, "strays", sizeof(*trace->strays));
	trace->vblanks = allocate_for(jobs, "vblanks", sizeof(*trace->vblanks));
	trace->evictions = allocate_for(jobs, "evictions", sizeof(*trace->evictions));
	if (!trace->evictions || !trace->rings || !trace->processes || !trace->jobs ||
	    !trace->strays || !trace->vblanks)
		return error_oom(error);
	if (!trace_from_json(trace, jobs))
		return error_set(error, -EBADMSG, "its kernel jobs are malformed");
	if (unknown_from_json(trace, json_get(jobs, "unknown", json_type_array)) < 0)
		return error_oom(error);
	*ret = TAKE_PTR(trace);
	return 0;
}
