/* SPDX-License-Identifier: MIT */
#include "export/header.h"
#include "export/figures.h"
#include "export/verdict.h"
#include "trace/model/result.h"
#include "trace/query/jobs.h"

static const char *container_name(const struct model *model) {
	if (!model->capture)
		return NULL;
	return model->capture->container == RGP_RDF ? "rdf" : "classic";
}

static const char *api_name(const struct model *model) {
	const struct rgp_capture *capture = model->capture;

	return capture && capture->api.present ? rgp_api_name(capture->api.type) : NULL;
}

static json_object *verdict_tree(const struct model *model) {
	json_object *tree = json_object_new_object();

	if (tree)
		verdict_to_json(&model->verdict, tree);
	return tree;
}

static void print_gpu(FILE *out, const struct model *model) {
	const struct model_gpu *gpu = &model->gpu;
	struct phrase line = {0};

	if (model->source == MODEL_JOBS)
		return;
	if (gpu->name)
		phrase_add(&line, "%s", gpu->name);
	phrase_add(&line, "%s", gpu->level ? gfx_level_name(gpu->level) : "unknown generation");
	if (model->n_engines > 0)
		phrase_add(&line, "%zu engine%s traced", live_engines(model),
			   plural(live_engines(model)));
	if (model->clock.shader_hz > 0)
		phrase_add(&line, "%.0f MHz", (double)model->clock.shader_hz / 1e6);
	text_field(out, VERDICT_MARGIN, "GPU", "%s", line.text);
}

static void print_source(FILE *out, const struct model *model) {
	struct phrase line = {0};
	struct model_span window;

	if (model->target < model->n_processes) {
		const struct model_process *target = &model->processes[model->target];

		if (target->pid != 0)
			phrase_add(&line, "%s (pid %u)", target->name, target->pid);
		else
			phrase_add(&line, "%s", target->name);
	}
	if (model->n_stream_files > 1)
		phrase_add(&line, "%zu raw streams", model->n_stream_files);
	else if (model->source != MODEL_CAPTURE)
		phrase_add(&line, model->source == MODEL_JOBS ? "kernel jobs" : "one raw stream");
	if (watch_span(model, &window))
		phrase_add(&line, "%s of a watch",
			   format_model_time(model, window.duration_ns).text);
	else if (capture_window(model, &window))
		phrase_add(&line, "%s long%s", format_model_time(model, window.duration_ns).text,
			   model->capture_result->window.buffer_full.value
				   ? " (until a buffer filled)"
				   : "");
	else if (model->duration_ns > 0)
		phrase_add(&line, "%s long", format_model_time(model, model->duration_ns).text);
	if (model->clock_mode)
		phrase_add(&line, "%s clocks", model->clock_mode);
	if (model->has_instructions)
		phrase_add(&line, "with instructions%s", model->n_counters ? " and counters" : "");
	else if (model->n_counters > 0)
		phrase_add(&line, "with counters");
	if (line.length > 0)
		text_field(out, VERDICT_MARGIN, "Trace", "%s", line.text);
}

void header_print(FILE *out, const struct model *model) {
	print_gpu(out, model);
	print_source(out, model);
	text_verdict(out, &model->verdict);
}

static void emit_file(struct emitter *json, const struct model *model) {
	static const char *const kinds[] = {
		[MODEL_CAPTURE] = "capture",
		[MODEL_STREAM] = "stream",
		[MODEL_JOBS] = "jobs",
	};

	emit_row(json, "file");
	emit_string(json, "kind", kinds[model->source]);
	emit_string(json, "container", container_name(model));
	emit_u64(json, "bytes", model->file_size);
	emit_string(json, "api", api_name(model));
	emit_bool(json, "instructions", model->has_instructions);
	emit_end(json);
}

static void emit_gpu(struct emitter *json, const struct model_gpu *gpu) {
	emit_row(json, "gpu");
	emit_string(json, "name", gpu->name);
	emit_string(json, "generation", gpu->level ? gfx_level_name(gpu->level) : NULL);
	EMIT_IF(gpu->asic && gpu->asic->device_id, emit_hex, json, "device_id",
		gpu->asic->device_id);
	EMIT_IF(gpu->wave_slots > 0, emit_u64, json, "wave_slots", gpu->wave_slots);
	emit_end(json);
}

static void emit_clock(struct emitter *json, const struct model *model) {
	const struct model_clock *clock = &model->clock;

	emit_row(json, "clock");
	emit_string(json, "basis", model_clock_name(clock->basis));
	emit_string(json, "description", clock->description);
	emit_bool(json, "aligned", clock->aligned);
	emit_string(json, "mode", model->clock_mode);
	EMIT_IF(clock->shader_hz > 0, emit_u64, json, "shader_hz", clock->shader_hz);
	EMIT_IF(clock->has_monotonic, emit_i64, json, "monotonic_offset_ns",
		clock->monotonic_offset_ns);
	emit_end(json);
}

static void emit_engine(struct emitter *json, const struct model_engine *engine) {
	const struct stream_summary *summary = &engine->summary;

	emit_row(json, NULL);
	emit_u64(json, "se", engine->se);
	EMIT_IF(engine->unit >= 0, emit_i64, json, "unit", engine->unit);
	emit_u64(json, "bytes", engine->stream.size + engine->stream.prefix);
	EMIT_IF(summary->decoded, emit_u64, json, "waves", summary->waves);
	EMIT_IF(summary->decoded, emit_u64, json, "cycles", summary->cycles);
	EMIT_IF(summary->decoded, emit_bool, json, "instructions", summary->has_instructions);
	EMIT_IF(summary->decoded, emit_bool, json, "markers", summary->has_markers);
	EMIT_IF(summary->decoded, emit_u64, json, "ends_without_start", engine->ends_without_start);
	EMIT_IF(summary->decoded, emit_u64, json, "starts_without_end", engine->starts_without_end);
	emit_end(json);
}

static void emit_window(struct emitter *json, const struct model *model) {
	struct model_span window;

	if (!capture_window(model, &window)) {
		emit_null(json, "window");
		return;
	}
	emit_row(json, "window");
	emit_time(json, model, "start", window.start_ns);
	emit_time(json, model, "duration", window.duration_ns);
	emit_bool(json, "buffer_full", model->capture_result->window.buffer_full.value);
	emit_end(json);
}

static void emit_trees(struct emitter *json, const char *key, json_object *parent) {
	json_object *array = json_get(parent, key, json_type_array), *item;

	emit_array(json, key);
	JSON_FOREACH (item, array)
		emit_tree(json, NULL, item);
	emit_end(json);
}

int header_emit(struct emitter *json, const struct model *model) {
	_cleanup_json_ json_object *verdict = verdict_tree(model);
	_cleanup_json_ json_object *target =
		model->capture_result ? result_member_to_json(model->capture_result, "target")
				      : NULL;

	if (!verdict)
		return -ENOMEM;
	emit_u64(json, "schema", REPORT_SCHEMA);
	emit_string(json, "verdict", verdict_name(model->verdict.state));
	emit_trees(json, "faults", verdict);
	emit_trees(json, "notes", verdict);
	emit_file(json, model);
	emit_gpu(json, &model->gpu);
	emit_clock(json, model);
	emit_tree(json, "target", target);
	emit_time(json, model, "duration", model->duration_ns);
	emit_window(json, model);

	emit_array(json, "engines");
	for (size_t i = 0; i < model->n_engines; i++)
		emit_engine(json, &model->engines[i]);
	emit_end(json);
	return 0;
}
