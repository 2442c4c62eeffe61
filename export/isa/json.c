/* SPDX-License-Identifier: MIT */
#include "export/figures.h"
#include "export/header.h"
#include "export/isa/rows.h"
#include "trace/isa/disasm/demangle.h"
#include "trace/isa/disasm/lines.h"

static void emit_cost(struct emitter *json, const struct isa_cost *cost) {
	emit_u64(json, "hits", cost->hits);
	emit_u64(json, "latency", cost->latency);
	emit_u64(json, "stall", cost->stall);
	emit_u64(json, "idle", cost->idle);
	emit_u64(json, "hidden", cost->hidden);
	emit_u64(json, "exposed", isa_exposed(cost));
}

static void emit_source(struct emitter *json, const struct source_line *line) {
	if (!line) {
		emit_null(json, "source");
		return;
	}
	emit_list(json, "source");
	for (; line; line = line->caller) {
		emit_row(json, NULL);
		emit_string(json, "file", line->file->path);
		EMIT_IF(line->number > 0, emit_u64, json, "line", line->number);
		emit_string(json, "function", line->function);
		emit_end(json);
	}
	emit_end(json);
}

static void emit_units(struct emitter *json, const struct model *model) {
	emit_array(json, "traced_units");
	for (size_t i = 0; i < model->n_engines; i++) {
		const struct model_engine *engine = &model->engines[i];

		if (!isa_engine_traced(model, engine))
			continue;
		emit_row(json, NULL);
		emit_u64(json, "se", engine->se);
		EMIT_IF(engine->stream.sa >= 0, emit_i64, json, "sa", engine->stream.sa);
		EMIT_IF(engine->unit >= 0, emit_i64, json, "unit", engine->unit);
		EMIT_IF(engine->stream.simd_mask != 0, emit_u64, json, "simd_mask",
			engine->stream.simd_mask);
		emit_end(json);
	}
	emit_end(json);
}

static void emit_shader(struct emitter *json, const struct model *model,
			const struct isa_shader *shader) {
	const struct rgp_shader *code = shader->code;
	char name[1024];

	emit_row(json, NULL);
	emit_hex(json, "shader_id", code->id);
	emit_string(json, "name",
		    shader->shader != MODEL_NONE ? model->shaders[shader->shader].name
						 : demangle_name(code->name, name, sizeof(name)));
	emit_string(json, "symbol", code->symbol[0] ? code->symbol : NULL);
	emit_string(json, "stage", rgp_stage_name(code->stage));
	emit_string(json, "target", code->target);
	EMIT_IF(shader->wave_size != RGP_UNKNOWN, emit_u64, json, "wave_size", shader->wave_size);
	emit_hex(json, "address", code->elf_address);
	EMIT_IF(code->loaded, emit_hex, json, "gpu_address", code->address);
	emit_u64(json, "waves", shader->waves);
	emit_cost(json, &shader->cost);
	emit_u64(json, "mismatches", shader->mismatches);
	emit_end(json);
}

static void emit_causes(struct emitter *json, const struct isa_view *view,
			const struct isa_rows *rows, const struct isa_instruction *wait) {
	if (!wait || wait->access != ACCESS_WAIT) {
		emit_null(json, "waits_for");
		return;
	}
	emit_list(json, "waits_for");
	FOREACH_ARRAY (cause, wait->causes, wait->n_causes) {
		emit_row(json, NULL);
		emit_hex(json, "address", isa_address(cause->shader, cause->instruction));
		emit_string(json, "text", isa_cause_text(rows, cause));
		emit_string(json, "kind", access_name(cause->instruction->access));
		emit_u64(json, "shader", cause->shader - view->profile->shaders);
		emit_u64(json, "hits", cause->hits);
		emit_u64(json, "stall", cause->stall);
		emit_u64(json, "exposed", cause->exposed);
		emit_source(json, isa_line(view, cause->shader, cause->instruction));
		emit_end(json);
	}
	emit_end(json);
}

static void emit_instruction(struct emitter *json, const struct isa_view *view,
			     const struct isa_rows *rows, const struct isa_row *row) {
	const struct isa_profile *profile = view->profile;
	uint64_t target = 0;

	emit_row(json, NULL);
	EMIT_IF(row->shader, emit_hex, json, "address", isa_address(row->shader, row->instruction));
	emit_string(json, "text", row->text);
	emit_cost(json, row->cost);
	EMIT_IF(row->shader, emit_u64, json, "shader", row->shader - profile->shaders);
	EMIT_IF(row->shader, emit_u64, json, "bytes", row->instruction->decoded.size);
	EMIT_IF(isa_row_target(row, &target), emit_hex, json, "branch_target", target);
	emit_u64(json, "mismatches", row->shader ? row->instruction->mismatches : 0);
	emit_bool(json, "raw", row->raw);
	EMIT_IF(row->shader, emit_u64, json, "caused", row->instruction->caused);
	emit_causes(json, view, rows, row->instruction);
	emit_source(json, isa_line(view, row->shader, row->instruction));
	emit_end(json);
}

static int emit_lines(struct emitter *json, const struct isa_view *view) {
	_cleanup_(line_costs_done) struct line_costs lines = {0};

	if (line_costs_rank(view->profile, view->sources, view->order, &lines) < 0)
		return -ENOMEM;
	emit_array(json, "lines");
	FOREACH_ARRAY (line, lines.items, MIN(lines.count, view->top ?: SIZE_MAX)) {
		emit_row(json, NULL);
		emit_source(json, line->line);
		emit_string(json, "text",
			    line->line ? sources_text(view->sources, line->line) : NULL);
		emit_cost(json, &line->cost);
		emit_u64(json, "caused", line->caused);
		emit_u64(json, "shader", line->shader - view->profile->shaders);
		emit_end(json);
	}
	emit_end(json);
	return 0;
}

static void emit_wave(struct emitter *json, const struct isa_view *view,
		      const struct isa_rows *rows, const struct isa_wave *wave) {
	emit_object(json, NULL);
	emit_u64(json, "number", wave->number);
	emit_u64(json, "se", view->model->engines[wave->engine].se);
	emit_u64(json, "simd", wave->simd);
	emit_u64(json, "slot", wave->slot);
	emit_u64(json, "start", wave->start);
	EMIT_IF(wave->whole, emit_u64, json, "end", wave->end);
	emit_array(json, "steps");
	FOREACH_ARRAY (step, wave->steps, MIN(wave->n_steps, view->top ?: SIZE_MAX)) {
		emit_row(json, NULL);
		emit_u64(json, "begin", step->begin);
		EMIT_IF(step->instruction, emit_hex, json, "address",
			isa_address(step->shader, step->instruction));
		emit_string(json, "text", isa_step_text(rows, step));
		emit_string(json, "class", isa_class_name(step->class));
		emit_cost(json, &step->cost);
		EMIT_IF(step->instruction, emit_u64, json, "shader",
			step->shader - view->profile->shaders);
		emit_source(json, isa_line(view, step->shader, step->instruction));
		emit_end(json);
	}
	emit_end(json);
	emit_end(json);
}

static int emit_layout(struct emitter *json, const struct isa_view *view,
		       const struct isa_rows *rows) {
	if (view->layout == ISA_LINES || view->layout == ISA_SOURCE)
		return emit_lines(json, view);
	emit_array(json, view->layout == ISA_WAVES ? "waves" : "instructions");
	FOREACH_ARRAY (row, rows->rows, rows->count)
		emit_instruction(json, view, rows, row);
	FOREACH_ARRAY (wave, view->profile->lives, view->profile->n_lives)
		emit_wave(json, view, rows, wave);
	emit_end(json);
	return 0;
}

int isa_write_json(const struct isa_view *view, FILE *out) {
	const struct isa_profile *profile = view->profile;
	_cleanup_(isa_rows_done) struct isa_rows rows = {0};
	struct emitter json = {.out = out};

	int r = isa_rows_init(&rows, view);
	if (r < 0)
		return r;

	emit_object(&json, NULL);
	r = header_emit(&json, view->model);
	if (r < 0)
		return r;
	emit_string(&json, "status", isa_status_name(profile->status));
	emit_string(&json, "reason", profile->reason);
	emit_units(&json, view->model);
	emit_time(&json, view->model, "stalled", profile->stalled_ns);

	emit_row(&json, "totals");
	emit_u64(&json, "waves", profile->waves);
	emit_cost(&json, &profile->cost);
	emit_u64(&json, "mismatches", profile->mismatches);
	emit_u64(&json, "stepped_over", profile->stepped_over);
	emit_end(&json);

	emit_array(&json, "raw_reasons");
	for (size_t i = 0; i < rows.disasm->n_reasons; i++)
		emit_string(&json, NULL, rows.disasm->reasons[i]);
	emit_end(&json);

	emit_array(&json, "shaders");
	for (size_t i = 0; i < profile->n_shaders; i++)
		emit_shader(&json, view->model, &profile->shaders[i]);
	emit_end(&json);

	r = emit_layout(&json, view, &rows);
	emit_array(&json, "source_notes");
	for (size_t i = 0; i < view->sources->n_notes; i++)
		emit_string(&json, NULL, view->sources->notes[i]);
	emit_end(&json);
	emit_end(&json);
	return r;
}
