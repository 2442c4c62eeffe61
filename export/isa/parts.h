/* SPDX-License-Identifier: MIT */
#pragma once

#include "export/isa/rows.h"
#include "export/table.h"

/* The parts of the text. Those that give an int fail only with -ENOMEM. */

/* A table is held whole, so a long listing is printed in parts. */
#define MAX_TABLE_ROWS 10000

/* Fills a cell with a share of all exposed latency, in colour if it stands out. */
void isa_add_share(struct table *table, const struct isa_view *view, uint64_t exposed);

/* Fills a cell with a shader's name, cut short. `shader` may be NULL. */
void isa_add_shader(struct table *table, const struct isa_view *view,
		    const struct isa_shader *shader);

int isa_print_lines(FILE *out, const struct isa_view *view);
int isa_print_source(FILE *out, const struct isa_view *view);
int isa_print_wave(FILE *out, const struct isa_view *view, const struct isa_rows *rows,
		   const struct isa_wave *wave);

static inline const char *isa_order_title(enum isa_order order) {
	return order == ISA_BY_EXPOSED ? "exposed latency" : isa_order_names[order];
}
