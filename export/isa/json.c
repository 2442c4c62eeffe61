/* SPDX-License-Identifier: MIT */
#include "export/figures.h"
#include "export/header.h"
#include "export/isa/rows.h"

static void emit_cost(struct emitter *json, const struct isa_cost *cost) {
	emit_u64(json, "hits", cost->hits);
	emit_u64(json, "latency", cost->latency);
	emit_u64(json, "stall", cost->stall);
	emit_u64(json, "idle", cost->idle);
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

	emit_row(json, NULL);
	emit_hex(json, "shader_id", code->id);
	emit_string(json, "name",
		    shader->shader != MODEL_NONE ? model->shaders[shader->shader].name
						 : code->name);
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

static void emit_instruction(struct emitter *json, const struct isa_profile *profile,
			     const struct isa_row *row) {
	uint64_t target = 0;

	emit_row(json, NULL);
	EMIT_IF(row->shader, emit_hex, json, "address", isa_row_address(row));
	emit_string(json, "text", row->text);
	emit_cost(json, row->cost);
	EMIT_IF(row->shader, emit_u64, json, "shader", row->shader - profile->shaders);
	EMIT_IF(row->shader, emit_u64, json, "bytes", row->instruction->decoded.size);
	EMIT_IF(isa_row_target(row, &target), emit_hex, json, "branch_target", target);
	emit_u64(json, "mismatches", row->shader ? row->instruction->mismatches : 0);
	emit_bool(json, "raw", row->raw);
	emit_end(json);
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

	emit_array(&json, "instructions");
	for (size_t i = 0; i < rows.count; i++)
		emit_instruction(&json, profile, &rows.rows[i]);
	emit_end(&json);
	emit_end(&json);
	return 0;
}
