/* SPDX-License-Identifier: MIT */
#pragma once

#include "export/text.h"

/* Aligned columns for people. A failed allocation is remembered and reported by table_print(), so
 * the calls before it need no checks. */
struct table {
	struct libscols_table *columns;
	struct libscols_line *row;
	size_t next_cell;
	bool failed;
};

/* Adds a column for each heading. A heading that begins with '>' is aligned to the right. One that
 * begins with '~' is cut to fit a terminal. */
#define table_columns(table, ...) table_add_columns(table, (const char *const[]){__VA_ARGS__, NULL})
void table_add_columns(struct table *table, const char *const *headings);

/* Fills the next cell, going on to a new row after the last column. The text is sanitized. */
void table_cell(struct table *table, const char *format, ...) _printf_(2, 3);
/* The same for plain text, where NULL gives "-", which stands for "not known". */
void table_text(struct table *table, const char *text);
/* The same for a name, indented. One so long that it would push the other columns away is cut. */
void table_name(struct table *table, unsigned indent, const char *name);
/* Colours the cell that was filled last. */
void table_tone(struct table *table, enum tone tone);

/* Leaves out every column that has nothing but "-" and empty cells. */
void table_hide_unknown(struct table *table);

/* Leaves out the columns with these headings, in this order, until the rest fit the terminal. */
#define table_fit(table, out, ...)                                                                 \
	table_drop_columns(table, out, (const char *const[]){__VA_ARGS__, NULL})
void table_drop_columns(struct table *table, FILE *out, const char *const *headings);

/* Prints nothing for a table without rows. */
int table_print(struct table *table, FILE *out);
/* The same under a heading, and without the columns that table_hide_unknown() leaves out. */
int table_print_section(struct table *table, FILE *out, const char *format, ...) _printf_(3, 4);
/* The same as Markdown. */
int table_print_markdown(struct table *table, FILE *out, const char *heading);
void table_done(struct table *table);

/* _cleanup_table_ struct table table = {0}; */
#define _cleanup_table_ _cleanup_(table_done)
