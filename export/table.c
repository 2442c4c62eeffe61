/* SPDX-License-Identifier: MIT */
#include <libsmartcols.h>
#include <stdarg.h>

#include "common/util/text.h"
#include "export/table.h"

#define LONGEST_NAME 48
/* A column that can be cut keeps this much before others make way for it. */
#define READABLE_NAME 24
#define SEPARATOR "  "

static const char unknown[] = "-";

void table_add_columns(struct table *table, const char *const *headings) {
	if (!table->columns)
		table->columns = scols_new_table();

	for (; *headings; headings++) {
		int flags = **headings == '>'   ? SCOLS_FL_RIGHT
			    : **headings == '~' ? SCOLS_FL_TRUNC
						: 0;

		if (!table->columns ||
		    !scols_table_new_column(table->columns, *headings + (flags != 0), 0, flags))
			table->failed = true;
	}
}

void table_cell(struct table *table, const char *format, ...) {
	char *text;
	va_list args;

	if (table->failed)
		return;
	if (!table->row || table->next_cell == scols_table_get_ncols(table->columns)) {
		table->row = scols_table_new_line(table->columns, NULL);
		table->next_cell = 0;
	}

	va_start(args, format);
	table->failed = !table->row || vasprintf(&text, format, args) < 0;
	va_end(args);
	if (!table->failed)
		(void)scols_line_refer_data(table->row, table->next_cell++, text_sanitize(text));
}

void table_text(struct table *table, const char *text) {
	table_cell(table, "%s", text ?: unknown);
}

void table_name(struct table *table, unsigned indent, const char *name) {
	if (!name) {
		table_text(table, NULL);
		return;
	}

	size_t length = strlen(name);

	if (length > LONGEST_NAME) {
		/* Not within a character. */
		for (length = LONGEST_NAME - strlen("..."); (name[length] & 0xc0) == 0x80;)
			length--;
	}
	table_cell(table, "%*s%.*s%s", (int)indent, "", (int)length, name,
		   name[length] ? "..." : "");
}

void table_tone(struct table *table, enum tone tone) {
	if (!table->failed && tone != TONE_PLAIN)
		(void)scols_cell_set_color(scols_line_get_cell(table->row, table->next_cell - 1),
					   tone_sequence(tone));
}

void table_hide_unknown(struct table *table) {
	struct libscols_iter *rows = scols_new_iter(SCOLS_ITER_FORWARD);

	table->failed |= !rows;
	for (size_t i = 0; !table->failed && i < scols_table_get_ncols(table->columns); i++) {
		struct libscols_line *row;
		bool known = false;

		scols_reset_iter(rows, SCOLS_ITER_FORWARD);
		while (!known && scols_table_next_line(table->columns, rows, &row) == 0) {
			const char *text = scols_cell_get_data(scols_line_get_cell(row, i));

			known = text && *text && !streq(text, unknown);
		}
		if (!known)
			(void)scols_column_set_flags(scols_table_get_column(table->columns, i),
						     SCOLS_FL_HIDDEN);
	}
	scols_free_iter(rows);
}

static const char *heading_of(struct libscols_column *column) {
	return scols_cell_get_data(scols_column_get_header(column));
}

/* With the separator that follows it. */
static size_t column_width(struct table *table, size_t index, struct libscols_iter *rows) {
	struct libscols_column *column = scols_table_get_column(table->columns, index);
	size_t width = strlen(heading_of(column));
	struct libscols_line *row;

	if (scols_column_is_hidden(column))
		return 0;
	scols_reset_iter(rows, SCOLS_ITER_FORWARD);
	while (scols_table_next_line(table->columns, rows, &row) == 0)
		width = MAX(width,
			    strlen(scols_cell_get_data(scols_line_get_cell(row, index)) ?: ""));
	return (scols_column_is_trunc(column) ? MIN(width, READABLE_NAME) : width) +
	       strlen(SEPARATOR);
}

void table_drop_columns(struct table *table, FILE *out, const char *const *headings) {
	struct libscols_iter *rows = scols_new_iter(SCOLS_ITER_FORWARD);
	size_t room = text_line_width(out) + strlen(SEPARATOR), width = 0;

	table->failed |= !rows;
	table_hide_unknown(table);
	size_t count = table->failed ? 0 : scols_table_get_ncols(table->columns);
	for (size_t i = 0; i < count; i++)
		width += column_width(table, i, rows);

	for (; *headings && width > room; headings++)
		for (size_t i = 0; i < count; i++) {
			struct libscols_column *column = scols_table_get_column(table->columns, i);

			if (!streq(heading_of(column), *headings))
				continue;
			width -= column_width(table, i, rows);
			(void)scols_column_set_flags(column, SCOLS_FL_HIDDEN);
		}
	scols_free_iter(rows);
}

int table_print(struct table *table, FILE *out) {
	if (table->failed)
		return -ENOMEM;
	if (!table->row)
		return 0;

	for (size_t i = 0; i < scols_table_get_ncols(table->columns); i++)
		(void)scols_cell_set_color(
			scols_column_get_header(scols_table_get_column(table->columns, i)),
			tone_sequence(TONE_DIM));
	(void)scols_table_set_stream(table->columns, out);
	(void)scols_table_set_column_separator(table->columns, SEPARATOR);
	(void)scols_table_enable_colors(table->columns, text_has_colour(out));
	(void)scols_table_set_termforce(table->columns, isatty(fileno(out))
								? SCOLS_TERMFORCE_ALWAYS
								: SCOLS_TERMFORCE_NEVER);
	return scols_print_table(table->columns);
}

int table_print_section(struct table *table, FILE *out, const char *format, ...) {
	char heading[512];
	va_list args;

	va_start(args, format);
	(void)vsnprintf(heading, sizeof(heading), format, args);
	va_end(args);
	if (table->row)
		text_heading(out, "%s", heading);
	table_hide_unknown(table);
	return table_print(table, out);
}

/* Without a line it prints the headings, or with `rule` what lies under them. */
static void print_markdown_row(struct table *table, FILE *out, struct libscols_line *line,
			       bool rule) {
	for (size_t i = 0; i < scols_table_get_ncols(table->columns); i++) {
		struct libscols_column *column = scols_table_get_column(table->columns, i);

		if (scols_column_is_hidden(column))
			continue;
		(void)fputs("| ", out);
		if (rule)
			(void)fputs(scols_column_is_right(column) ? "--:" : "---", out);
		else
			text_markdown(out,
				      line ? scols_cell_get_data(scols_line_get_cell(line, i)) ?: ""
					   : heading_of(column));
		(void)fputc(' ', out);
	}
	(void)fputs("|\n", out);
}

int table_print_markdown(struct table *table, FILE *out, const char *heading) {
	table_hide_unknown(table);
	if (table->failed || !table->row)
		return table->failed ? -ENOMEM : 0;

	(void)fprintf(out, "\n#### %s\n\n", heading);
	print_markdown_row(table, out, NULL, false);
	print_markdown_row(table, out, NULL, true);
	for (size_t i = 0; i < scols_table_get_nlines(table->columns); i++)
		print_markdown_row(table, out, scols_table_get_line(table->columns, i), false);
	return 0;
}

void table_done(struct table *table) {
	scols_unref_table(table->columns);
	*table = (struct table){0};
}
