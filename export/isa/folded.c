/* SPDX-License-Identifier: MIT */
#include <inttypes.h>

#include "export/isa/rows.h"

/* A semicolon would begin another frame. */
static void put_text(FILE *out, const char *text) {
	for (; *text; text++)
		(void)putc_unlocked(*text == ';' ? ':' : *text, out);
}

/* From the outermost line inward. Chains are no deeper than DWARF is read.
 * NOLINTNEXTLINE(misc-no-recursion) */
static void put_lines(FILE *out, const struct source_line *line) {
	if (!line)
		return;
	put_lines(out, line->caller);
	(void)putc_unlocked(';', out);
	if (line->function) {
		put_text(out, line->function);
		(void)putc_unlocked(' ', out);
	}
	put_text(out, source_name(line).text);
}

static void put_stack(FILE *out, const struct isa_view *view, const struct isa_row *row) {
	if (!row->instruction) {
		(void)fprintf(out, "[no address];%s", row->text);
		return;
	}
	put_text(out, isa_shader_title(view->model, row->shader).text);
	put_lines(out, isa_line(view, row->shader, row->instruction));
	(void)fprintf(out, ";0x%" PRIx64 " ", isa_address(row->shader, row->instruction));
	put_text(out, row->text);
}

static void put_cause(FILE *out, const struct isa_view *view, const struct isa_cause *cause) {
	const struct source_line *line = isa_line(view, cause->shader, cause->instruction);

	(void)fprintf(out, ";%s at ", access_name(cause->instruction->access));
	if (line) {
		put_text(out, isa_chain_title(line).text);
		(void)fputs(", ", out);
	}
	(void)fprintf(out, "0x%" PRIx64, isa_address(cause->shader, cause->instruction));
}

int isa_write_folded(const struct isa_view *view, FILE *out) {
	_cleanup_(isa_rows_done) struct isa_rows rows = {0};

	if (isa_rows_init(&rows, view) < 0)
		return -ENOMEM;
	FOREACH_ARRAY (row, rows.rows, rows.count) {
		uint64_t own = isa_exposed(row->cost);

		for (size_t i = 0; row->instruction && i < row->instruction->n_causes; i++) {
			const struct isa_cause *cause = &row->instruction->causes[i];

			if (cause->exposed == 0)
				continue;
			put_stack(out, view, row);
			put_cause(out, view, cause);
			(void)fprintf(out, " %" PRIu64 "\n", cause->exposed);
			own -= cause->exposed;
		}
		if (own == 0)
			continue;
		put_stack(out, view, row);
		(void)fprintf(out, " %" PRIu64 "\n", own);
	}
	return 0;
}
