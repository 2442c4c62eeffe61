/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <math.h>

#include "common/util/text.h"
#include "export/header.h"
#include "export/isa/parts.h"
#include "export/verdict.h"

#define MAX_SHADERS_SHOWN 10
#define MAX_CAUSES_SHOWN 3

static struct quantity format_unit(const struct model_engine *engine) {
	const struct token_stream *stream = &engine->stream;
	struct quantity unit = {"an unknown unit"};

	if (engine->unit >= 0 && stream->format->level == GFX9)
		(void)snprintf(unit.text, sizeof(unit.text), "CU %d", engine->unit);
	else if (engine->unit >= 0 && stream->simd_mask != 0)
		(void)snprintf(unit.text, sizeof(unit.text), "SA %d WGP %d SIMD %d",
			       MAX(stream->sa, 0), engine->unit, __builtin_ctz(stream->simd_mask));
	return unit;
}

/* "CU 1 of SE 0, 1; CU 2 of SE 2" */
static int print_units(FILE *out, const struct model *model) {
	_cleanup_free_ char *text = NULL;
	struct quantity previous = {""};
	size_t size = 0;

	FILE *line = open_memstream(&text, &size);
	if (!line)
		return -ENOMEM;

	for (size_t i = 0; i < model->n_engines; i++) {
		const struct model_engine *engine = &model->engines[i];
		if (!isa_engine_traced(model, engine))
			continue;

		struct quantity unit = format_unit(engine);
		if (streq(unit.text, previous.text))
			(void)fprintf(line, ", %u", engine->se);
		else
			(void)fprintf(line, "%s%s of SE %u", previous.text[0] ? "; " : "",
				      unit.text, engine->se);
		previous = unit;
	}
	if (fclose(line) != 0)
		return -ENOMEM;

	if (size > 0)
		text_field(out, VERDICT_MARGIN, "Unit", "%s", text);
	return 0;
}

static void print_totals(FILE *out, const struct isa_profile *profile) {
	const struct isa_cost *cost = &profile->cost;

	if (profile->status != ISA_TRACED) {
		text_field(out, VERDICT_MARGIN, "No timing", "%s", profile->reason);
		return;
	}
	text_field(out, VERDICT_MARGIN, "Followed", "%s wave%s, %s instruction%s",
		   format_count(profile->waves).text, plural(profile->waves),
		   format_count(cost->hits).text, plural(cost->hits));
	text_field(out, VERDICT_MARGIN, "Cycles",
		   "%s latency, of which %s stall and %s hidden; %s idle",
		   format_count(cost->latency).text, format_count(cost->stall).text,
		   format_count(cost->hidden).text, format_count(cost->idle).text);
}

static void print_doubts(FILE *out, const struct isa_view *view, const struct disasm *disasm) {
	const struct isa_profile *profile = view->profile;
	uint64_t unplaced = 0;

	for (size_t i = 0; i < ISA_CLASS_COUNT; i++)
		unplaced += profile->unplaced[i].hits;

	if (profile->stalled_ns > 0 && profile->status == ISA_TRACED)
		text_field(out, VERDICT_MARGIN, "Stalled",
			   "For %s, the trace itself or the power limit held waves back. That time "
			   "is among these cycles; 'sqttctl report --json' lists when.",
			   format_model_time(view->model, profile->stalled_ns).text);
	if (profile->mismatches > 0)
		text_field(out, VERDICT_MARGIN, "Warning",
			   "The tokens of %s wave%s do not fit the code, which may not be the code "
			   "that ran. '!' marks where.",
			   format_count(profile->mismatches).text, plural(profile->mismatches));
	if (unplaced > 0 && profile->n_shaders == 0)
		text_field(
			out, VERDICT_MARGIN, "Note",
			"The file lacks the code that ran, so instructions are summed by class.");
	else if (unplaced > 0)
		text_field(
			out, VERDICT_MARGIN, "Note",
			"%s of the instructions have no known address, and are summed by class.",
			format_percent(ratio((double)unplaced, (double)profile->cost.hits)).text);
	for (size_t i = 0; i < disasm->n_reasons; i++)
		text_field(out, VERDICT_MARGIN, "Raw words", "%s", disasm->reasons[i]);
}

#define COST_HEADINGS ">SHARE", ">EXPOSED", ">LATENCY", ">STALL", ">IDLE", ">HITS"

static void add_cost(struct table *table, const struct isa_view *view,
		     const struct isa_cost *cost) {
	const uint64_t counts[] = {isa_exposed(cost), cost->latency, cost->stall, cost->idle,
				   cost->hits};
	bool reached = isa_reached(cost, 0);

	if (reached)
		isa_add_share(table, view, isa_exposed(cost));
	else
		table_text(table, "");
	for (size_t i = 0; i < ELEMENTSOF(counts); i++)
		table_text(table, reached ? format_count(counts[i]).text : "");
}

static int print_shaders(FILE *out, const struct isa_view *view) {
	const struct isa_profile *profile = view->profile;
	size_t shown = MIN(profile->n_shaders, MAX_SHADERS_SHOWN);
	_cleanup_table_ struct table table = {0};

	if (shown < profile->n_shaders)
		text_heading(out, "Shaders, %zu of %zu", shown, profile->n_shaders);
	else
		text_heading(out, "Shaders");
	table_columns(&table, COST_HEADINGS, ">WAVES", "~SHADER");
	for (size_t i = 0; i < shown; i++) {
		add_cost(&table, view, &profile->shaders[i].cost);
		table_text(&table, format_count(profile->shaders[i].waves).text);
		table_text(&table, isa_shader_title(view->model, &profile->shaders[i]).text);
	}
	return table_print(&table, out);
}

static void add_instruction(struct table *table, const struct isa_row *row) {
	uint64_t target;

	if (!row->shader) {
		table_text(table, NULL);
		table_cell(table, "(%s)", row->text);
		return;
	}

	table_cell(table, "%s0x%" PRIx64, row->instruction->mismatches > 0 ? "! " : "",
		   isa_address(row->shader, row->instruction));
	if (isa_row_target(row, &target))
		table_cell(table, "%s  ; to 0x%" PRIx64, row->text, target);
	else
		table_text(table, row->text);
	if (!isa_reached(row->cost, row->instruction->mismatches))
		table_tone(table, TONE_DIM);
}

static void add_line(struct table *table, const struct isa_view *view,
		     const struct isa_shader *shader, const struct isa_instruction *instruction) {
	const struct source_line *line = isa_line(view, shader, instruction);

	table_text(table, line ? source_name(line).text : NULL);
}

/* Under a wait, a row for each of the first operations that it waits for. */
static void add_causes(struct table *table, const struct isa_view *view,
		       const struct isa_rows *rows, const struct isa_instruction *wait,
		       bool name_shaders) {
	size_t shown = MIN(wait->n_causes, MAX_CAUSES_SHOWN);
	uint64_t waited = 0;

	FOREACH_ARRAY (cause, wait->causes, wait->n_causes)
		waited += cause->stall;
	FOREACH_ARRAY (cause, wait->causes, waited > 0 ? shown : 0) {
		char more[48] = "";

		if (cause == &wait->causes[shown - 1] && shown < wait->n_causes)
			(void)snprintf(more, sizeof(more), "  ; and %zu more",
				       wait->n_causes - shown);
		add_cost(table, view, &(struct isa_cost){0});
		if (name_shaders)
			table_text(table, "");
		add_line(table, view, cause->shader, cause->instruction);
		table_text(table, "");
		table_cell(table, "%4.0f%% for 0x%" PRIx64 " %s%s",
			   100 * (double)cause->stall / (double)waited,
			   isa_address(cause->shader, cause->instruction),
			   isa_cause_text(rows, cause), more);
		table_tone(table, TONE_DIM);
	}
}

static int print_rows(FILE *out, const struct isa_view *view, const struct isa_rows *rows,
		      size_t first, size_t last, bool name_shaders) {
	for (size_t i = first; i < last;) {
		_cleanup_table_ struct table table = {0};

		table_columns(&table, COST_HEADINGS);
		if (name_shaders)
			table_columns(&table, "SHADER");
		table_columns(&table, "LINE", ">ADDRESS", "~INSTRUCTION");
		for (size_t end = MIN(last, i + MAX_TABLE_ROWS); i < end; i++) {
			const struct isa_row *row = &rows->rows[i];

			add_cost(&table, view, row->cost);
			if (name_shaders)
				isa_add_shader(&table, view, row->shader);
			add_line(&table, view, row->shader, row->instruction);
			add_instruction(&table, row);
			if (row->instruction)
				add_causes(&table, view, rows, row->instruction, name_shaders);
		}
		table_hide_unknown(&table);
		if (table_print(&table, out) < 0)
			return -ENOMEM;
	}
	return 0;
}

static void print_shader_heading(FILE *out, const struct model *model,
				 const struct isa_shader *shader) {
	if (!shader) {
		text_heading(out, "Without an address");
		return;
	}

	const char *size = shader->wave_size == 64   ? ", wave64"
			   : shader->wave_size == 32 ? ", wave32"
						     : "";
	text_heading(out, "%s (%s%s), %s wave%s", isa_shader_title(model, shader).text,
		     shader->code->target ?: "unknown target", size,
		     format_count(shader->waves).text, plural(shader->waves));
}

static int print_listings(FILE *out, const struct isa_view *view, const struct isa_rows *rows) {
	for (size_t first = 0, end = 0; first < rows->count; first = end) {
		while (end < rows->count && rows->rows[end].shader == rows->rows[first].shader)
			end++;
		print_shader_heading(out, view->model, rows->rows[first].shader);
		if (print_rows(out, view, rows, first, end, false) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int print_ranking(FILE *out, const struct isa_view *view, const struct isa_rows *rows) {
	const struct isa_profile *profile = view->profile;

	int r = profile->n_shaders > 1 ? print_shaders(out, view) : 0;
	if (r < 0 || rows->count == 0)
		return r;

	if (profile->n_shaders == 1)
		print_shader_heading(out, view->model, profile->shaders);
	else
		text_heading(out, "Instructions by %s", isa_order_title(view->order));
	return print_rows(out, view, rows, 0, rows->count, profile->n_shaders > 1);
}

static int print_layout(FILE *out, const struct isa_view *view, const struct isa_rows *rows) {
	if (view->layout == ISA_LINES || view->layout == ISA_SOURCE)
		return (view->layout == ISA_LINES ? isa_print_lines : isa_print_source)(out, view);
	if (view->layout == ISA_INSTRUCTIONS)
		return (view->order == ISA_BY_ADDRESS ? print_listings : print_ranking)(out, view,
											rows);
	FOREACH_ARRAY (wave, view->profile->lives, view->profile->n_lives)
		if (isa_print_wave(out, view, rows, wave) < 0)
			return -ENOMEM;
	return 0;
}

int isa_write_text(const struct isa_view *view, FILE *out) {
	_cleanup_(isa_rows_done) struct isa_rows rows = {0};

	int r = isa_rows_init(&rows, view);
	if (r < 0)
		return r;
	header_print(out, view->model);
	if (view->profile->status != ISA_NOT_REQUESTED && print_units(out, view->model) < 0)
		return -ENOMEM;

	print_totals(out, view->profile);
	print_doubts(out, view, rows.disasm);
	r = print_layout(out, view, &rows);
	if (rows.left_out > 0)
		text_field(out, 0, "",
			   "%s more; see --top, or --sort address for the code in order.",
			   format_count(rows.left_out).text);
	if (view->sources->n_notes > 0)
		(void)fputc('\n', out);
	for (size_t i = 0; i < view->sources->n_notes; i++)
		text_field(out, VERDICT_MARGIN, "Source", "%s", view->sources->notes[i]);
	return r;
}
