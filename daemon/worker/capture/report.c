/* SPDX-License-Identifier: MIT */
#include "daemon/worker/capture/report.h"
#include "common/util/io.h"
#include "common/util/text.h"
#include "common/util/units.h"
#include "daemon/worker/capture/faults.h"
#include "daemon/worker/capture/output.h"
#include "daemon/worker/capture/remedy.h"

static struct result_gpu describe_gpu(const struct gpu *gpu) {
	return (struct result_gpu){
		.pci = gpu->node.pci.text,
		.name = gpu->name,
		.generation =
			gpu->chip.level != GFX_UNKNOWN ? gfx_level_name(gpu->chip.level) : NULL,
		.device_id = KNOWN(gpu->node.device_id),
	};
}

void report_gpu(const struct gpu *gpu, json_object *object) {
	_cleanup_json_ json_object *members =
		result_member_to_json(&(struct result){.gpu = describe_gpu(gpu)}, "gpu");

	if (!members)
		return;
	json_object_object_foreach (members, key, value)
		json_set(object, key, json_object_get(value));
}

static int add_name(struct result_names *names, const char *name) {
	const char **item = name ? RESULT_PUSH(*names) : NULL;

	if (!item)
		return -ENOMEM;
	*item = name;
	return 0;
}

static int add_counter_names(struct result_names *names, spm_set counters) {
	SPM_FOREACH (id, counters)
		if (add_name(names, spm_counter_get(id)->name) < 0)
			return -ENOMEM;
	return 0;
}

static const char *event_name(struct result *result, const struct spm_event *event) {
	return result_text(result, "%s:%#x", spm_block_name(event->block), event->event);
}

static int report_settings(const struct capture *capture, struct result *result) {
	const struct request *request = capture->request;
	const struct setup *setup = &capture->setup;
	struct result_names *names = &result->settings.counters;

	result->settings = (struct result_settings){
		.duration_ns = KNOWN(capture->attempt.duration),
		.frames = KNOWN_IF(request->frames > 0, request->frames),
		.delay_ns = KNOWN(request->delay),
		.buffer_size = KNOWN_IF(!setup->settings.no_thread_trace,
					capture->attempt.tracer.plan.settings.buffer_size),
		.instructions = KNOWN(setup->settings.instructions),
		.counters.known = true,
		.interval_cycles = KNOWN_IF(setup->layout, spm_layout_interval(setup->layout)),
		.clocks = clocks_name(request->clocks),
		.raw = KNOWN(request->raw),
	};
	if (add_counter_names(names, setup->counters.counters) < 0 ||
	    add_counter_names(&result->settings.counters_left_out, setup->left_out) < 0)
		return -ENOMEM;
	FOREACH_ARRAY (event, setup->counters.events.list, setup->counters.events.count)
		if (add_name(names, event_name(result, event)) < 0)
			return -ENOMEM;
	return 0;
}

static int report_engines(const struct capture *capture, struct result *result) {
	result->engines.known = true;
	for (unsigned i = 0; i < capture->attempt.tracer.trace.n_engines; i++) {
		const struct sqtt_engine *engine = &capture->attempt.tracer.trace.engines[i];
		const struct stream_summary *summary = &capture->summaries[i];
		struct result_engine *entry = RESULT_PUSH(result->engines);

		if (!entry)
			return -ENOMEM;
		*entry = (struct result_engine){
			.se = KNOWN(engine->se),
			.unit = KNOWN(engine->unit),
			.bytes = KNOWN(engine->size),
			.waves = KNOWN_IF(summary->decoded, summary->waves),
			.losses = KNOWN_IF(summary->losses > 0, summary->losses),
		};
	}
	return 0;
}

static int report_losses(struct capture *capture, struct result *result) {
	_cleanup_(stream_times_freep) struct stream_times *times = NULL;
	struct span window = capture->attempt.window, spans[MAX_LOST_SPANS];

	for (size_t i = 0; i < result->engines.count; i++) {
		struct result_engine *engine = &result->engines.items[i];
		uint64_t lost_ns;

		if (!engine->losses.known)
			continue;
		if (!times && attempt_scan(&capture->attempt, &times) < 0)
			return -ENOMEM;
		if (!times)
			return 0;

		size_t count = stream_times_lost(times, i, spans, &lost_ns);
		engine->lost_ns = KNOWN(lost_ns);
		FOREACH_ARRAY (span, spans, count) {
			struct result_span *entry = RESULT_PUSH(result->lost);

			if (!entry)
				return -ENOMEM;
			*entry = (struct result_span){
				.start_ns = KNOWN(MIN(span->start_ns, window.end_ns)),
				.end_ns = KNOWN(MIN(span->end_ns, window.end_ns)),
				.engine = engine->se};
		}
	}
	return 0;
}

static struct result_cost describe_cost(const struct tracer_cost *cost) {
	return (struct result_cost){
		.allocation_ns = KNOWN(cost->allocation_ns),
		.copy_bytes = KNOWN_IF(cost->copy_bytes > 0, cost->copy_bytes),
		.copy_ns = KNOWN_IF(cost->copy_bytes > 0, cost->copy_ns),
		.longest_copy_ns = KNOWN_IF(cost->copy_bytes > 0, cost->longest_copy_ns),
	};
}

/* A watch goes on after a full buffer, and has a blind span for that. */
static struct result_window describe_window(const struct capture *capture,
					    const struct attempt *attempt) {
	bool full = attempt->buffer_full && !capture->result.watch.known;
	uint64_t monotonic = now_ns(CLOCK_MONOTONIC);

	return (struct result_window){
		.start_ns = KNOWN(attempt->window.start_ns),
		.end_ns = KNOWN(attempt->window.end_ns),
		.stopped_early = KNOWN(attempt->stopped_early),
		.buffer_full = KNOWN_IF(full, true),
		.stop_ns = KNOWN_IF(full, attempt->stop_ns),
		.tries = KNOWN(capture->tries),
		.retry_delay_ns = KNOWN(attempt->window.start_ns - capture->first_start_ns),
		.boottime_offset_ns = KNOWN(now_ns(CLOCK_BOOTTIME) - monotonic),
	};
}

static struct result_reading describe_reading(struct gpu_clocks clocks) {
	return (struct result_reading){
		.known = true,
		.shader_mhz = KNOWN_IF(clocks.shader_mhz > 0, clocks.shader_mhz),
		.memory_mhz = KNOWN_IF(clocks.memory_mhz > 0, clocks.memory_mhz),
	};
}

static struct result_clocks describe_clocks(const struct capture *capture) {
	return (struct result_clocks){
		.mode = capture->session.clocks_free ? "free"
						     : clocks_name(capture->request->clocks),
		.level_before = capture->session.level_before,
		.before = describe_reading(capture->session.clocks_before),
		.during = describe_reading(capture->attempt.clocks),
	};
}

static int add_disturbance(struct result *result, uint64_t start, uint64_t end, const char *cause) {
	struct result_span *span = RESULT_PUSH(result->disturbed);

	if (!span)
		return -ENOMEM;
	*span = (struct result_span){
		.start_ns = KNOWN(start), .end_ns = KNOWN(MAX(start, end)), .cause = cause};
	return 0;
}

/* A watch lists its own. */
static int report_disturbances(const struct capture *capture, const struct attempt *attempt,
			       struct result *result) {
	struct span start = attempt->tracer.start_call, stop = attempt->tracer.stop_call;
	uint64_t settled = tracer_disturbance(start).end_ns;
	int r;

	result->disturbed.known = true;
	if (capture->setup.route != ROUTE_ATTACH || result->watch.known)
		return 0;
	r = add_disturbance(result, start.start_ns, MAX(settled, attempt->window.start_ns),
			    "starting the trace");
	/* The window can end before the stop. */
	if (r < 0 ||
	    ((attempt->buffer_full || attempt->cut) && attempt->window.end_ns <= stop.start_ns))
		return r;
	return add_disturbance(result, stop.start_ns, MAX(stop.end_ns, attempt->stop_ns),
			       "stopping the trace");
}

static const char *missing_code(const struct capture *capture,
				const struct annotation_result *found) {
	if (capture->setup.route != ROUTE_ATTACH)
		return "only attaching reaches a process's memory";
	if (!process_alive(capture->target.pidfd))
		return "the target has exited";
	if (capture->gpu_was_reset)
		return "the GPU was reset after the window";
	return capture->target.code_obstacle ?: found->missing_code ?: "no buffer of the target's holds it";
}

static int report_annotation(const struct capture *capture, struct result *result) {
	const struct annotation_result *found = annotation_result(capture->annotation);

	result->events.count = KNOWN(found->unmarked ? 0 : found->draws + found->dispatches);
	if (found->unmarked && result->verdict.waves > 0 &&
	    verdict_add_note(&result->verdict, "No markers were inserted: %s.", found->unmarked) <
		    0)
		return -ENOMEM;

	result->code.shaders = KNOWN(found->shaders);
	result->code.found = KNOWN(found->shaders_read);
	if (found->shaders_read == found->shaders)
		return 0;
	result->code.reason = missing_code(capture, found);
	return verdict_add_note(&result->verdict, "The code of %zu of %zu shaders is missing: %s.",
				found->shaders - found->shaders_read, found->shaders,
				result->code.reason);
}

/* The names of counters in a sentence. Raw counters are named only where no derived one is. */
static struct error list_counters(spm_set counters) {
	struct error list = {0};
	spm_set derived = 0;

	SPM_FOREACH (id, counters)
		derived |= (spm_set)spm_counter_get(id)->derived << id;
	SPM_FOREACH (id, derived ?: counters) {
		struct error before = list;

		error_format(&list, "%s%s%s", before.message, before.message[0] ? ", " : "",
			     spm_counter_get(id)->name);
	}
	return list;
}

static int add_unknown(struct result *result, const char *name, const char *reason) {
	struct result_unknown_counter *entry = name ? RESULT_PUSH(result->counters.unknown) : NULL;

	if (!entry)
		return -ENOMEM;
	*entry = (struct result_unknown_counter){.name = name, .reason = reason};
	return 0;
}

static int report_uncounted(const struct capture *capture, struct result *result) {
	const struct spm_request *asked = &capture->setup.counters;
	const struct uncounted *uncounted = &capture->uncounted;
	spm_set unknown = uncounted_among(uncounted, capture->gpu.chip.level, asked->counters);

	SPM_FOREACH (id, unknown)
		if (add_unknown(result, spm_counter_get(id)->name, uncounted->reason) < 0)
			return -ENOMEM;
	FOREACH_ARRAY (event, asked->events.list, asked->events.count)
		if ((uncounted->blocks >> event->block & 1) &&
		    add_unknown(result, event_name(result, event), uncounted->reason) < 0)
			return -ENOMEM;
	if (result->counters.unknown.count == 0)
		return 0;
	return verdict_add_note(
		&result->verdict, "Some counters have no value, because %s: %s.", uncounted->reason,
		unknown ? list_counters(unknown).message : result->counters.unknown.items[0].name);
}

static int report_counters(struct capture *capture, struct result *result) {
	struct spm_health health;

	spm_data_health(&capture->samples, &health);
	result->counters.samples = KNOWN(capture->samples.n_samples);
	result->counters.wrapped = KNOWN(capture->samples.wrapped);
	result->counters.unmoved.known = true;
	if (add_counter_names(&result->counters.unmoved, health.unmoved) < 0 ||
	    report_uncounted(capture, result) < 0)
		return -ENOMEM;
	if (capture->setup.left_out &&
	    verdict_add_note(
		    &result->verdict,
		    "So that the counter ring holds the whole window, these were left out: %s.",
		    list_counters(capture->setup.left_out).message) < 0)
		return -ENOMEM;
	if (faults_of_sampling(&result->verdict, &capture->samples, &capture->attempt,
			       result->jobs.trace) < 0)
		return -ENOMEM;
	/* A watch keeps the newest samples that fit. */
	capture->samples.wrapped &= !result->watch.known;
	return faults_of_counters(&result->verdict, &capture->samples, &health,
				  capture->setup.settings.no_thread_trace);
}

static int judge_frames(const struct capture *capture, struct verdict *verdict) {
	const struct attempt *attempt = &capture->attempt;
	const struct request *request = capture->request;
	struct fault fault = {.cause = "too-few-frames", .where = "window", .engine = -1};

	if (attempt->frames >= request->frames || verdict->state == VERDICT_EMPTY)
		return 0;
	SET_TEXT(fault.message, "Its %s hold %ju of the %ju whole frames that were asked for%s.",
		 format_duration(attempt_length(attempt)).text, (uintmax_t)attempt->frames,
		 (uintmax_t)request->frames,
		 attempt->buffer_full     ? ", since a buffer was full"
		 : attempt->stopped_early ? ", since it ended early"
		 : attempt->frame_ns == 0 ? ": nothing marks any, and the work does not repeat"
					  : "");
	SET_TEXT(fault.remedy, "%s",
		 attempt->frame_ns == 0 && !attempt->buffer_full && !attempt->stopped_early
			 ? "Ask for a length of time instead."
			 : REMEDY("", "fewer --frames",
				  attempt->buffer_full
					  ? IF_NAMED(request, buffer_size, "a larger --buffer-size")
					  : NULL)
				   .text);
	return verdict_add_fault(verdict, VERDICT_TRUNCATED, &fault);
}

static int add_notes_on_tries(struct capture *capture) {
	const struct attempt *attempt = &capture->attempt;
	struct quantity size = format_size(attempt->tracer.plan.settings.buffer_size);
	uint64_t later = attempt->window.start_ns - capture->first_start_ns;
	struct verdict *verdict = &capture->result.verdict;

	if (later > 0 &&
	    verdict_add_note(verdict,
			     "The trace %s, so it was taken again %s later, with %s per engine.",
			     capture->request->frames > 0 ? "held too few frames" : "overflowed",
			     format_duration(later).text, size.text) < 0)
		return -ENOMEM;
	if (capture->retry_failure.message[0] &&
	    verdict_add_note(verdict, "A later try with a %s was not kept: %s.",
			     capture->request->frames > 0 ? "longer window" : "larger buffer",
			     capture->retry_failure.message) < 0)
		return -ENOMEM;
	if (!attempt->buffer_full || capture->result.watch.known)
		return 0;
	return verdict_add_note(verdict,
				"The window ends after %s, when an engine's buffer of %s was full.",
				format_duration(attempt_length(attempt)).text, size.text);
}

static int add_notes(struct capture *capture) {
	struct verdict *verdict = &capture->result.verdict;
	bool attached = capture->setup.route == ROUTE_ATTACH, failed = false;

	FOREACH_ARRAY (obstacle, capture->obstacles.list, capture->obstacles.count)
		failed |= verdict_add_note(verdict, "%s: %s.",
					   obstacle->blocks ? "Forced" : "Limited",
					   obstacle->message);
	if (attached && capture->attempt.stopped_early && !process_alive(capture->target.pidfd))
		failed |= verdict_add_note(verdict, "The target exited during the window.");
	if (attached && capture->target.client.rocm)
		failed |= verdict_add_note(verdict,
					   "The target also uses ROCm, whose waves are not here. "
					   "--all can see them.");
	if (capture->session.clocks_free)
		failed |= verdict_add_note(verdict, "Forced: another profiler holds the power "
						    "level, so the clocks were not ours to pin.");
	if (capture->session.lost_settings)
		failed |= verdict_add_note(verdict, "Settings were lost: %s. Set them again.",
					   capture->session.lost_settings);
	if (capture->request->jobs && !capture->result.jobs.trace)
		failed |= verdict_add_note(verdict, "Kernel jobs were not recorded: %s.",
					   capture->no_jobs.message);
	return failed ? -ENOMEM : 0;
}

static struct result_target describe_target(const struct capture *capture) {
	const struct client *client = &capture->target.client;

	if (!capture_attaches(capture))
		return (struct result_target){0};
	return (struct result_target){.pid = KNOWN(client->process.pid),
				      .name = client->process.name,
				      .client = KNOWN(client->fdinfo.id)};
}

int report_attempt(struct capture *capture, const struct attempt *attempt, json_object *json) {
	_cleanup_(result_done) struct result result = {
		.target = describe_target(capture),
		.window = describe_window(capture, attempt),
	};

	if (report_disturbances(capture, attempt, &result) < 0 ||
	    output_add_marks(capture, attempt, &result) < 0)
		return -ENOMEM;
	result_to_json(&result, json);
	if (attempt->jobs)
		job_trace_to_json(attempt->jobs, JOB_RESULT_MAX_JOBS, json);
	return 0;
}

static int report_trace(struct capture *capture, struct result *result) {
	result->frames = KNOWN_IF(capture->request->frames > 0, capture->attempt.frames);
	result->waves = KNOWN_IF(result->verdict.waves_known, result->verdict.waves);
	result->clocks = describe_clocks(capture);
	result->cost = describe_cost(&capture->attempt.tracer.cost);

	if (report_settings(capture, result) < 0 || report_engines(capture, result) < 0 ||
	    report_losses(capture, result) < 0 ||
	    report_disturbances(capture, &capture->attempt, result) < 0 ||
	    faults_of_trace(&result->verdict, &capture->attempt.tracer) < 0 ||
	    (capture->setup.layout && report_counters(capture, result) < 0) ||
	    (capture->annotation && report_annotation(capture, result) < 0) ||
	    judge_frames(capture, &result->verdict) < 0 || add_notes_on_tries(capture) < 0 ||
	    add_notes(capture) < 0)
		return -ENOMEM;
	faults_refine(result, &capture->attempt, capture->request);
	return 0;
}

int report_capture(struct capture *capture, json_object *answer, struct error *error) {
	struct result *result = &capture->result;
	enum route route = capture->setup.route;

	result->route = capture->untraced ? "jobs" : route_name(route);
	result->experimental = KNOWN(!capture->untraced && route != ROUTE_ATTACH);
	result->gpu = describe_gpu(&capture->gpu);
	result->kernel = result_text(result, "%s", kernel_running().release);
	result->target = describe_target(capture);
	result->bytes = KNOWN(capture->file_size);
	result->window = describe_window(capture, &capture->attempt);
	if (!result->jobs.trace)
		result->jobs.reason = capture->no_jobs.message;

	if (!capture->untraced && report_trace(capture, result) < 0)
		return error_oom(error);
	result_to_json(result, answer);
	return 0;
}
