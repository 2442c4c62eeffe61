/* SPDX-License-Identifier: MIT */
#include <inttypes.h>

#include "export/facts.h"
#include "export/table.h"
#include "export/verdict.h"
#include "trace/query/filter.h"

static const char *container_name(const struct model *model) {
	if (!model->capture)
		return NULL;
	return model->capture->container == RGP_RDF ? "rdf" : "classic";
}

static const char *api_name(const struct model *model) {
	const struct rgp_capture *capture = model->capture;

	return capture && capture->api.present ? rgp_api_name(capture->api.type) : NULL;
}

static size_t count_samples(const struct model *model) {
	size_t most = 0;

	for (size_t i = 0; i < model->n_counters; i++)
		most = MAX(most, model->counters[i].n_samples);
	return most;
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
		phrase_add(&line, "%zu engine%s traced", model->n_engines,
			   plural(model->n_engines));
	if (model->clock.shader_hz > 0)
		phrase_add(&line, "%.0f MHz", (double)model->clock.shader_hz / 1e6);
	text_field(out, VERDICT_MARGIN, "GPU", "%s", line.text);
}

static void print_source(FILE *out, const struct model *model) {
	struct phrase line = {0};

	if (model->target < model->n_processes) {
		const struct model_process *target = &model->processes[model->target];

		if (target->pid != 0)
			phrase_add(&line, "%s (pid %u)", target->name, target->pid);
		else
			phrase_add(&line, "%s", target->name);
	}
	if (model->source != MODEL_CAPTURE)
		phrase_add(&line, model->source == MODEL_JOBS ? "kernel jobs" : "one raw stream");
	if (model->duration_ns > 0)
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

int facts_print_head(FILE *out, const struct model *model) {
	_cleanup_json_ json_object *verdict = verdict_tree(model);

	if (!verdict)
		return -ENOMEM;
	print_gpu(out, model);
	print_source(out, model);
	verdict_print(out, verdict);
	return 0;
}

static void print_container(FILE *out, const struct model *model) {
	const struct rgp_capture *capture = model->capture;
	struct phrase line = {0};

	phrase_add(&line, "%s", format_size(model->file_size).text);
	if (capture && capture->container == RGP_RDF)
		phrase_add(&line, "RDF container");
	else if (capture)
		phrase_add(&line, "classic container %u.%u", capture->major, capture->minor);
	if (capture)
		phrase_add(&line, "%zu chunk%s", capture->n_chunks, plural(capture->n_chunks));
	if (api_name(model))
		phrase_add(&line, "%s", api_name(model));
	text_field(out, VERDICT_MARGIN, "File", "%s", line.text);
}

/* Radeon GPU Profiler lists what markers announce, whatever else the streams hold. */
static bool lacks_markers(const struct model *model) {
	for (size_t i = 0; i < model->n_engines; i++)
		if (model->engines[i].summary.has_markers)
			return false;
	return model->source == MODEL_CAPTURE && model->verdict.waves_known;
}

static void print_content(FILE *out, const struct model *model) {
	struct phrase line = {0};

	if (model->verdict.waves_known) {
		phrase_count(&line, model->verdict.waves, "wave", "waves");
		phrase_count(&line, model->n_events + model->unlisted_events, "event", "events");
	}
	if (model->capture)
		phrase_count(&line, model->capture->n_code_objects, "code object", "code objects");
	phrase_count(&line, count_samples(model), "counter sample", "counter samples");
	text_field(out, VERDICT_MARGIN, "Content", "%s", line.text);

	if (lacks_markers(model))
		text_field(out, VERDICT_MARGIN, "Warning",
			   "No events are marked, and Radeon GPU Profiler is reported to refuse "
			   "such a file.%s",
			   model->n_events > 0 ? " 'sqttctl annotate' marks them." : "");
}

static int print_engines(FILE *out, const struct model *model) {
	_cleanup_table_ struct table table = {0};

	table_columns(&table, ">ENGINE", ">SIZE", ">WAVES", ">CYCLES", "INSTRUCTIONS");
	for (size_t i = 0; i < model->n_engines; i++) {
		const struct model_engine *engine = &model->engines[i];
		const struct stream_summary *summary = &engine->summary;

		table_cell(&table, "%u", engine->se);
		table_text(&table, format_size(engine->stream.size).text);
		table_text(&table, summary->decoded ? format_count(summary->waves).text : NULL);
		table_text(&table, summary->decoded ? format_count(summary->cycles).text : NULL);
		if (summary->has_instructions && engine->unit >= 0)
			table_cell(&table, "on %s %d", engine->stream.level >= GFX10 ? "WGP" : "CU",
				   engine->unit);
		else
			table_text(&table, summary->has_instructions ? "yes" : NULL);
	}
	if (model->n_engines > 0)
		(void)fputc('\n', out);
	table_hide_unknown(&table);
	return table_print(&table, out);
}

static int print_chunks(FILE *out, const struct rgp_capture *capture) {
	_cleanup_table_ struct table table = {0};

	table_columns(&table, ">OFFSET", ">BYTES", "CHUNK", "VERSION");
	for (size_t i = 0; i < capture->n_chunks; i++) {
		const struct rgp_chunk *chunk = &capture->chunks[i];

		table_cell(&table, "%" PRIu64, chunk->offset);
		table_cell(&table, "%" PRIu64, chunk->size);
		table_text(&table, chunk->name);
		table_cell(&table, "%u.%u", chunk->major, chunk->minor);
	}
	(void)fputc('\n', out);
	return table_print(&table, out);
}

int facts_print_all(FILE *out, const struct model *model, bool chunks) {
	print_container(out, model);
	int r = facts_print_head(out, model);
	if (r < 0)
		return r;
	print_content(out, model);
	r = print_engines(out, model);
	if (r < 0)
		return r;
	return chunks && model->capture ? print_chunks(out, model->capture) : 0;
}

void emit_time(struct emitter *json, const struct model *model, const char *ns_key,
	       const char *cycles_key, uint64_t time) {
	bool in_cycles = model->clock.basis == MODEL_CLOCK_CYCLES;

	if (in_cycles)
		emit_null(json, ns_key);
	EMIT_IF(time != MODEL_NO_TIME, emit_u64, json, in_cycles ? cycles_key : ns_key, time);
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

static void emit_trees(struct emitter *json, const char *key, json_object *parent) {
	json_object *array = json_get(parent, key, json_type_array), *item;

	emit_array(json, key);
	JSON_FOREACH (item, array)
		emit_tree(json, NULL, item);
	emit_end(json);
}

int facts_emit(struct emitter *json, const struct model *model) {
	_cleanup_json_ json_object *verdict = verdict_tree(model);

	if (!verdict)
		return -ENOMEM;
	emit_u64(json, "schema", REPORT_SCHEMA);
	emit_string(json, "verdict", verdict_name(model->verdict.state));
	emit_trees(json, "faults", verdict);
	emit_trees(json, "notes", verdict);
	emit_file(json, model);
	emit_gpu(json, &model->gpu);
	emit_clock(json, model);
	emit_tree(json, "target", json_get(model->result, "target", json_type_object));
	EMIT_TIME(json, model, "duration", model->duration_ns);

	emit_array(json, "engines");
	for (size_t i = 0; i < model->n_engines; i++)
		emit_engine(json, &model->engines[i]);
	emit_end(json);
	return 0;
}

void facts_emit_chunks(struct emitter *json, const struct model *model) {
	const struct rgp_capture *capture = model->capture;

	emit_array(json, "chunks");
	for (size_t i = 0; capture && i < capture->n_chunks; i++) {
		emit_row(json, NULL);
		emit_string(json, "name", capture->chunks[i].name);
		emit_u64(json, "offset", capture->chunks[i].offset);
		emit_u64(json, "bytes", capture->chunks[i].size);
		emit_u64(json, "major", capture->chunks[i].major);
		emit_u64(json, "minor", capture->chunks[i].minor);
		emit_end(json);
	}
	emit_end(json);

	emit_array(json, "problems");
	for (size_t i = 0; capture && i < capture->n_problems; i++) {
		emit_row(json, NULL);
		emit_string(json, "chunk", capture->problems[i].chunk);
		emit_u64(json, "offset", capture->problems[i].offset);
		emit_string(json, "reason", capture->problems[i].reason);
		emit_end(json);
	}
	emit_end(json);
}
