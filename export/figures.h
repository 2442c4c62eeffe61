/* SPDX-License-Identifier: MIT */
#pragma once

/* Lays out lists of figures as JSON members and as a table's columns. */

#include "export/emit.h"
#include "export/table.h"
#include "trace/query/figures.h"

/* Writes NAME_ns. Without a clock that is null, and NAME_cycles follows. */
void emit_time(struct emitter *json, const struct model *model, const char *name, uint64_t time);

/* Under `key`, and a time as a plain number. Not for UNIT_COUNTERS. */
void emit_figure_value(struct emitter *json, const char *key, enum figure_unit unit,
		       struct figure_value value);
void emit_figures(struct emitter *json, const struct figure_list *list, struct figure_row *row);
/* An array with an object for each index below `count` for which `get_row` fills in a row and gives
 * true. That may be called on several threads. */
void emit_figure_rows(struct emitter *json, const char *key, const struct summary *summary,
		      enum figure_list_id id, size_t count,
		      bool (*get_row)(const void *userdata, struct figure_row *row, size_t index),
		      const void *userdata);

void table_figure_columns(struct table *table, const struct figure_list *list);
void table_figure_cells(struct table *table, const struct figure_list *list,
			struct figure_row *row);

/* A model time, with as many digits as the selection's window calls for. */
struct quantity format_window_moment(const struct selection *selection, uint64_t time);
