/* SPDX-License-Identifier: MIT */
#include <inttypes.h>

#include "common/util/text.h"
#include "export/isa/parts.h"

static void add_cycles(struct table *table, uint64_t cycles) {
	table_text(table, cycles > 0 ? format_count(cycles).text : "");
}

/* The cycles of a step in each state, in the order in which they come. */
struct states {
	uint64_t idle, waiting, stalled, issuing;
};

static struct states states_of(const struct isa_step *step) {
	uint64_t held = isa_held(step->class, step->cost.latency, step->cost.stall);
	bool waits = streq(isa_step_state(step), "waiting");

	return (struct states){step->cost.idle, waits ? held : 0, waits ? 0 : held,
			       step->cost.latency - held};
}

static void print_heading(FILE *out, const struct isa_view *view, const struct isa_wave *wave) {
	const struct isa_shader *shader = wave->steps->shader;
	struct states sum = {0};

	FOREACH_ARRAY (step, wave->steps, wave->n_steps) {
		struct states states = states_of(step);

		sum = (struct states){sum.idle + states.idle, sum.waiting + states.waiting,
				      sum.stalled + states.stalled, sum.issuing + states.issuing};
	}
	double all = (double)(sum.idle + sum.waiting + sum.stalled + sum.issuing);
	text_heading(out, "Wave %" PRIu64 "%s%s", wave->number, shader ? " of " : "",
		     shader ? isa_shader_title(view->model, shader).text : "");
	text_field(out, 0, "",
		   "SE %u SIMD %u slot %u, from cycle %s for %s%s: %s waiting, %s stalled, %s "
		   "issuing, %s idle.",
		   view->model->engines[wave->engine].se, wave->simd, wave->slot,
		   format_count(wave->start).text, wave->whole ? "" : "more than ",
		   format_count(wave->end - wave->start).text,
		   format_percent(ratio((double)sum.waiting, all)).text,
		   format_percent(ratio((double)sum.stalled, all)).text,
		   format_percent(ratio((double)sum.issuing, all)).text,
		   format_percent(ratio((double)sum.idle, all)).text);
}

static void add_step(struct table *table, const struct isa_view *view, const struct isa_rows *rows,
		     const struct isa_wave *wave, const struct isa_step *step) {
	const struct source_line *line = isa_line(view, step->shader, step->instruction);
	uint64_t from = wave->start + step->cost.idle;
	struct states states = states_of(step);

	table_text(table, format_count(step->begin - MIN(from, step->begin)).text);
	add_cycles(table, states.idle);
	add_cycles(table, states.waiting);
	add_cycles(table, states.stalled);
	add_cycles(table, states.issuing);
	add_cycles(table, step->cost.hidden);
	table_text(table, line ? source_name(line).text : NULL);
	if (step->instruction)
		table_cell(table, "0x%" PRIx64, isa_address(step->shader, step->instruction));
	else
		table_text(table, NULL);
	table_cell(table, step->instruction ? "%s" : "(%s)", isa_step_text(rows, step));
}

int isa_print_wave(FILE *out, const struct isa_view *view, const struct isa_rows *rows,
		   const struct isa_wave *wave) {
	size_t shown = MIN(wave->n_steps, view->top ?: SIZE_MAX);

	print_heading(out, view, wave);
	for (size_t i = 0; i < shown;) {
		_cleanup_table_ struct table table = {0};

		table_columns(&table, ">CYCLE", ">IDLE", ">WAITING", ">STALLED", ">ISSUING",
			      ">HIDDEN", "LINE", ">ADDRESS", "~INSTRUCTION");
		for (size_t end = MIN(shown, i + MAX_TABLE_ROWS); i < end; i++)
			add_step(&table, view, rows, wave, &wave->steps[i]);
		table_hide_unknown(&table);
		if (table_print(&table, out) < 0)
			return -ENOMEM;
	}
	if (shown < wave->n_steps)
		text_field(out, 0, "", "%s more; see --top.",
			   format_count(wave->n_steps - shown).text);
	return 0;
}
