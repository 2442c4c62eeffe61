/* SPDX-License-Identifier: MIT */
#include <inttypes.h>

#include "export/check/check.h"
#include "export/header.h"
#include "export/table.h"
#include "export/verdict.h"

static size_t count_samples(const struct model *model) {
	size_t most = 0;

	for (size_t i = 0; i < model->n_counters; i++)
		most = MAX(most, model->counters[i].n_samples);
	return most;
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
	if (capture && capture->api.present)
		phrase_add(&line, "%s", rgp_api_name(capture->api.type));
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

int check_write_text(const struct model *model, bool chunks, FILE *out) {
	print_container(out, model);
	header_print(out, model);
	print_content(out, model);
	int r = print_engines(out, model);
	if (r < 0)
		return r;
	return chunks && model->capture ? print_chunks(out, model->capture) : 0;
}

static void emit_chunks(struct emitter *json, const struct model *model) {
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

int check_write_json(const struct model *model, FILE *out) {
	struct emitter json = {.out = out};
	bool decoded = model->verdict.waves_known;

	emit_object(&json, NULL);
	int r = header_emit(&json, model);
	if (r < 0)
		return r;
	EMIT_IF(decoded, emit_u64, &json, "waves", model->verdict.waves);
	EMIT_IF(decoded, emit_u64, &json, "event_count", model->n_events + model->unlisted_events);
	emit_chunks(&json, model);
	emit_end(&json);
	return 0;
}
