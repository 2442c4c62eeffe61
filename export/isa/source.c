/* SPDX-License-Identifier: MIT */
#include <inttypes.h>

#include "export/isa/parts.h"
#include "export/verdict.h"
#include "trace/isa/disasm/lines.h"

/* How many lines are shown around one that has a cost. */
#define CONTEXT 3

#define LINE_HEADINGS ">SHARE", ">CAUSES", ">EXPOSED", ">LATENCY", ">HITS"

static void add_cost(struct table *table, const struct isa_view *view,
		     const struct line_cost *line) {
	const struct isa_cost *cost = line ? &line->cost : NULL;

	if (!cost) {
		for (unsigned i = 0; i < ELEMENTSOF(((const char *[]){LINE_HEADINGS})); i++)
			table_text(table, "");
		return;
	}
	isa_add_share(table, view, isa_exposed(cost));
	if (line->caused > 0)
		isa_add_share(table, view, line->caused);
	else
		table_text(table, "");
	table_text(table, format_count(isa_exposed(cost)).text);
	table_text(table, format_count(cost->latency).text);
	table_text(table, format_count(cost->hits).text);
}

static void print_none(FILE *out, const struct isa_view *view) {
	if (view->profile->status == ISA_TRACED && view->sources->n_notes == 0)
		text_field(out, VERDICT_MARGIN, "No lines",
			   "The code has no source lines. Compile it with -g, and for an attached "
			   "capture give its code object to --names-from.");
}

int isa_print_lines(FILE *out, const struct isa_view *view) {
	_cleanup_(line_costs_done) struct line_costs lines = {0};
	_cleanup_table_ struct table table = {0};
	bool name_shaders = view->profile->n_shaders > 1, any = false;

	if (line_costs_rank(view->profile, view->sources, view->order, &lines) < 0)
		return -ENOMEM;
	FOREACH_ARRAY (line, lines.items, lines.count)
		any |= line->line != NULL;
	if (!any) {
		print_none(out, view);
		return 0;
	}

	size_t shown = MIN(lines.count, view->top ?: SIZE_MAX);
	table_columns(&table, LINE_HEADINGS);
	if (name_shaders)
		table_columns(&table, "SHADER");
	table_columns(&table, "LINE", "~SOURCE");
	FOREACH_ARRAY (line, lines.items, shown) {
		add_cost(&table, view, line);
		if (name_shaders)
			isa_add_shader(&table, view, line->shader);
		table_text(&table, line->line ? isa_chain_title(line->line).text : NULL);
		table_text(&table,
			   (line->line ? sources_text(view->sources, line->line) : NULL) ?: "");
	}
	table_fit(&table, out, "LATENCY", "HITS");
	int r = table_print_section(&table, out, "Lines by %s", isa_order_title(view->order));
	if (shown < lines.count)
		text_field(out, 0, "", "%s more; see --top, or --source for the files in order.",
			   format_count(lines.count - shown).text);
	return r;
}

static void add_line(struct table *table, const struct isa_view *view, const struct line_cost *cost,
		     const struct source_file *file, uint64_t number) {
	add_cost(table, view, cost);
	if (number == 0) {
		table_text(table, "");
		table_text(table, cost ? "(no one line)" : "...");
		table_tone(table, TONE_DIM);
		return;
	}
	table_cell(table, "%" PRIu64, number);
	table_text(table, number <= file->n_lines ? file->lines[number - 1] : "");
}

static int print_file(FILE *out, const struct isa_view *view, const struct line_cost *costs,
		      size_t count) {
	struct source_file *file = costs->line->file;
	_cleanup_table_ struct table table = {0};
	uint64_t next = 1;

	(void)sources_read(view->sources, file);
	table_columns(&table, LINE_HEADINGS, ">LINE", "~SOURCE");
	for (size_t i = 0; i < count; i++) {
		uint64_t number = costs[i].line->number;
		uint64_t following = i + 1 < count ? costs[i + 1].line->number : UINT64_MAX;

		if (next + CONTEXT + 1 < number) {
			if (next > 1 && file->lines)
				add_line(&table, view, NULL, file, 0);
			next = number - CONTEXT;
		}
		for (; next < number && next <= file->n_lines; next++)
			add_line(&table, view, NULL, file, next);
		add_line(&table, view, &costs[i], file, number);
		for (next = number + 1;
		     number > 0 && next <= MIN(number + CONTEXT, file->n_lines) && next < following;
		     next++)
			add_line(&table, view, NULL, file, next);
	}
	table_fit(&table, out, "LATENCY", "HITS");
	return table_print_section(&table, out, "%s", file->path);
}

int isa_print_source(FILE *out, const struct isa_view *view) {
	_cleanup_(line_costs_done) struct line_costs lines = {0};

	if (line_costs_by_file(view->profile, view->sources, &lines) < 0)
		return -ENOMEM;
	if (lines.count == 0)
		print_none(out, view);
	for (size_t first = 0, end = 0; first < lines.count; first = end) {
		while (end < lines.count &&
		       lines.items[end].line->file == lines.items[first].line->file)
			end++;
		if (print_file(out, view, lines.items + first, end - first) < 0)
			return -ENOMEM;
	}
	return 0;
}
