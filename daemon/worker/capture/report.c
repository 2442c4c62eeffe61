/* SPDX-License-Identifier: MIT */
#include "daemon/worker/capture/report.h"
#include "common/util/io.h"
#include "common/util/text.h"
#include "common/util/units.h"
#include "daemon/worker/capture/faults.h"

#define RESULT_SCHEMA 1

void report_gpu(const struct gpu *gpu, json_object *object) {
	json_set_string(object, "pci", gpu->node.pci.text);
	json_set_string(object, "name", gpu->name);
	if (gpu->chip.level != GFX_UNKNOWN)
		json_set_string(object, "generation", gfx_level_name(gpu->chip.level));
	json_set_u64(object, "device_id", gpu->node.device_id);
}

static void add_names(json_object *list, spm_set counters) {
	SPM_FOREACH (id, counters)
		json_set_string(list, NULL, spm_counter_get(id)->name);
}

static void report_settings(const struct capture *capture, json_object *object) {
	const struct setup *setup = &capture->setup;
	json_object *counters;

	json_set_u64(object, "duration_ns", capture->request->duration);
	json_set_u64(object, "delay_ns", capture->request->delay);
	if (!setup->settings.no_thread_trace)
		json_set_u64(object, "buffer_size", setup->settings.buffer_size);
	json_set_bool(object, "instructions", setup->settings.instructions);
	counters = json_set_array(object, "counters");
	add_names(counters, setup->counters.counters);
	for (unsigned i = 0; i < setup->counters.events.count; i++)
		json_set_stringf(counters, NULL, "%s:%#x",
				 spm_block_name(setup->counters.events.list[i].block),
				 setup->counters.events.list[i].event);
	if (setup->layout)
		json_set_u64(object, "interval_cycles", spm_layout_interval(setup->layout));
	json_set_string(object, "clocks", clocks_name(capture->request->clocks));
	json_set_bool(object, "raw", capture->request->raw);
}

static void report_engines(const struct capture *capture, json_object *list) {
	for (unsigned i = 0; i < capture->tracer.trace.n_engines; i++) {
		const struct sqtt_engine *engine = &capture->tracer.trace.engines[i];
		json_object *entry = json_set_object(list, NULL);

		json_set_u64(entry, "se", engine->se);
		json_set_u64(entry, "unit", engine->unit);
		json_set_u64(entry, "bytes", engine->size);
		if (capture->summaries[i].decoded)
			json_set_u64(entry, "waves", capture->summaries[i].waves);
	}
}

static void report_window(const struct capture *capture, json_object *object) {
	uint64_t monotonic = now_ns(CLOCK_MONOTONIC);

	json_set_u64(object, "start_ns", capture->window.start_ns);
	json_set_u64(object, "end_ns", capture->window.end_ns);
	json_set_bool(object, "stopped_early", capture->stopped_early);
	json_set_u64(object, "tries", capture->tries);
	json_set_u64(object, "retry_delay_ns", capture->window.start_ns - capture->first_start_ns);
	json_set_u64(object, "boottime_offset_ns", now_ns(CLOCK_BOOTTIME) - monotonic);
}

static void report_reading(struct gpu_clocks clocks, json_object *object) {
	if (clocks.shader_mhz > 0)
		json_set_u64(object, "shader_mhz", clocks.shader_mhz);
	if (clocks.memory_mhz > 0)
		json_set_u64(object, "memory_mhz", clocks.memory_mhz);
}

static void report_clocks(const struct capture *capture, json_object *object) {
	json_set_string(object, "mode",
			capture->session.clocks_free ? "free"
						     : clocks_name(capture->request->clocks));
	json_set_string(object, "level_before", capture->session.level_before);
	report_reading(capture->session.clocks_before, json_set_object(object, "before"));
	report_reading(capture->clocks_during, json_set_object(object, "during"));
}

static void add_span(json_object *list, uint64_t start, uint64_t end, const char *cause) {
	json_object *entry = json_set_object(list, NULL);

	json_set_u64(entry, "start_ns", start);
	json_set_u64(entry, "end_ns", MAX(start, end));
	json_set_string(entry, "cause", cause);
}

/* A call on a borrowed file waits out an RCU grace period, and then so does the target's next one,
 * which may be a frame away. Ours shows how long such a period is here. */
static void report_disturbances(const struct capture *capture, json_object *list) {
	struct span start = capture->tracer.start_call, stop = capture->tracer.stop_call;
	uint64_t settled = start.end_ns + 2 * (start.end_ns - start.start_ns);

	if (capture->setup.route != ROUTE_ATTACH)
		return;
	add_span(list, start.start_ns, MAX(settled, capture->window.start_ns),
		 "starting the trace");
	add_span(list, stop.start_ns, MAX(stop.end_ns, capture->window.end_ns),
		 "stopping the trace");
}

static const char *missing_code(const struct capture *capture,
				const struct annotation_result *found) {
	if (capture->setup.route != ROUTE_ATTACH)
		return "only attaching reaches a process's memory";
	if (!process_alive(capture->target.pidfd))
		return "the target has exited";
	return found->missing_code ?: "no buffer of the target's holds it";
}

static int report_annotation(struct capture *capture, json_object *result) {
	const struct annotation_result *found = annotation_result(capture->annotation);
	json_object *code;
	int r = 0;

	json_set_u64(json_set_object(result, "events"), "count",
		     found->unmarked ? 0 : found->draws + found->dispatches);
	if (found->unmarked && capture->verdict.waves > 0)
		r = verdict_add_note(&capture->verdict, "No markers were inserted: %s.",
				     found->unmarked);

	code = json_set_object(result, "code");
	json_set_u64(code, "shaders", found->shaders);
	json_set_u64(code, "found", found->shaders_read);
	if (r < 0 || found->shaders_read == found->shaders)
		return r;
	json_set_string(code, "reason", missing_code(capture, found));
	return verdict_add_note(&capture->verdict, "The code of %zu of %zu shaders is missing: %s.",
				found->shaders - found->shaders_read, found->shaders,
				missing_code(capture, found));
}

static int report_counters(struct capture *capture, json_object *object) {
	struct spm_health health;

	spm_data_health(&capture->samples, &health);
	json_set_u64(object, "samples", capture->samples.n_samples);
	json_set_bool(object, "wrapped", capture->samples.wrapped);
	add_names(json_set_array(object, "unmoved"), health.unmoved);
	return faults_of_counters(&capture->verdict, &capture->samples, &health,
				  capture->setup.settings.no_thread_trace);
}

static int add_notes(struct capture *capture) {
	struct verdict *verdict = &capture->verdict;
	bool attached = capture->setup.route == ROUTE_ATTACH, failed = false;

	if (capture->tries > 1)
		failed |= verdict_add_note(
			verdict,
			"The trace overflowed, so it was taken again %s later, with %s per engine.",
			format_duration(capture->window.start_ns - capture->first_start_ns).text,
			format_size(capture->setup.settings.buffer_size).text);
	if (attached && capture->stopped_early && !process_alive(capture->target.pidfd))
		failed |= verdict_add_note(verdict, "The target exited during the window.");
	if (attached && capture->target.client.rocm)
		failed |= verdict_add_note(verdict,
					   "The target also uses ROCm, whose waves are not here. "
					   "--all can see them.");
	if (capture->session.clocks_free)
		failed |= verdict_add_note(verdict, "Forced: another profiler holds the power "
						    "level, so the clocks were not ours to pin.");
	if (streq(capture->session.level_before, "manual") &&
	    capture->session.power.clock_limits < 0)
		failed |= verdict_add_note(
			verdict, "The power level is 'manual' again, but clock states that "
				 "were forced by hand cannot be read back, and may be lost.");
	if (capture->request->jobs && !capture->jobs)
		failed |= verdict_add_note(verdict, "Kernel jobs were not recorded: %s.",
					   capture->no_jobs.message);
	return failed ? -ENOMEM : 0;
}

int report_capture(struct capture *capture, json_object *result, struct error *error) {
	const struct client *client = &capture->target.client;
	enum route route = capture->setup.route;

	/* Entered now for their place, and set last. */
	json_set_u64(result, "schema", RESULT_SCHEMA);
	verdict_to_json(&capture->verdict, result);

	json_set_string(result, "route", route_name(route));
	json_set_bool(result, "experimental", route != ROUTE_ATTACH);
	report_gpu(&capture->gpu, json_set_object(result, "gpu"));
	json_set_string(result, "kernel", kernel_running().release);
	if (route == ROUTE_ATTACH) {
		json_object *target = json_set_object(result, "target");

		json_set_i64(target, "pid", client->process.pid);
		json_set_string(target, "name", client->process.name);
		json_set_u64(target, "client", client->fdinfo.id);
	}
	report_settings(capture, json_set_object(result, "settings"));
	if (capture->verdict.waves_known)
		json_set_u64(result, "waves", capture->verdict.waves);
	json_set_u64(result, "bytes", capture->file_size);
	report_engines(capture, json_set_array(result, "engines"));
	report_window(capture, json_set_object(result, "window"));
	report_clocks(capture, json_set_object(result, "clocks"));
	report_disturbances(capture, json_set_array(result, "disturbed"));

	if (faults_of_trace(&capture->verdict, &capture->tracer) < 0 ||
	    (capture->setup.layout &&
	     report_counters(capture, json_set_object(result, "counters")) < 0) ||
	    (capture->annotation && report_annotation(capture, result) < 0) ||
	    add_notes(capture) < 0)
		return error_oom(error);
	if (capture->jobs)
		job_trace_to_json(capture->jobs, result);
	else
		json_set_string(json_set_object(result, "jobs"), "reason",
				capture->no_jobs.message);
	verdict_to_json(&capture->verdict, result);
	return 0;
}
