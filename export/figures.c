/* SPDX-License-Identifier: MIT */
#include <ctype.h>
#include <string.h>

#include "export/figures.h"

void emit_time(struct emitter *json, const struct model *model, const char *name, uint64_t time) {
	char key[64], *suffix = stpcpy(key, name);

	memcpy(suffix, "_ns", sizeof("_ns"));
	if (model->clock.basis == MODEL_CLOCK_CYCLES) {
		emit_null(json, key);
		memcpy(suffix, "_cycles", sizeof("_cycles"));
	}
	EMIT_IF(time != MODEL_NO_TIME, emit_u64, json, key, time);
}

static _always_inline_ void emit_known_value(struct emitter *json, const char *key,
					     enum figure_unit unit,
					     const struct figure_value *value) {
	if (unit == UNIT_HEX) {
		emit_hex(json, key, value->number);
	} else if (unit == UNIT_BOOL || unit == UNIT_FLAG) {
		emit_bool(json, key, value->number);
	} else if (unit_is_number(unit)) {
		emit_u64(json, key, value->number);
	} else if (unit_is_real(unit)) {
		emit_double(json, key, value->real);
	} else if (unit == UNIT_SIZE) {
		emit_triple(json, key, true, value->size[0], value->size[1], value->size[2]);
	} else if (unit == UNIT_STAGES) {
		emit_row(json, key);
		for (unsigned stage = 0; stage < RGP_STAGE_COUNT; stage++)
			if (value->stages[stage] != MODEL_NONE)
				emit_u64(json, rgp_stage_name(stage), value->stages[stage]);
		emit_end(json);
	} else {
		emit_string(json, key, value->text);
	}
}

void emit_figure_value(struct emitter *json, const char *key, enum figure_unit unit,
		       struct figure_value value) {
	if (value.known)
		emit_known_value(json, key, unit, &value);
	else
		emit_null(json, key);
}

static void emit_counters(struct emitter *json, const char *key, const struct figure_row *row) {
	const struct model *model = row->summary->model;

	emit_row(json, key);
	FOREACH_ARRAY (counter, model->counters, model->n_counters)
		if (!counter->raw) {
			emit_name(json, counter->name);
			emit_double(json, NULL, figure_counter(row, counter));
		}
	FOREACH_ARRAY (absent, row->summary->absent_counters, row->summary->n_absent_counters)
		if (!absent->raw) {
			emit_name(json, absent->name);
			emit_null(json, NULL);
		}
	emit_end(json);
}

void emit_figures(struct emitter *json, const struct figure_list *list, struct figure_row *row) {
	FOREACH_ARRAY (figure, list->items, list->count) {
		struct figure_value value = figure->get(row);

		if (figure->unit == UNIT_COUNTERS)
			emit_counters(json, figure->key, row);
		else if (unit_is_time(figure->unit))
			emit_time(json, row->summary->model, figure->key,
				  value.known ? value.number : MODEL_NO_TIME);
		else
			emit_figure_value(json, figure->key, figure->unit, value);
	}
}

struct figure_rows {
	const struct summary *summary;
	bool (*get_row)(const void *userdata, struct figure_row *row, size_t index);
	const void *userdata;
	struct figure_list list;
	/* A time has a second one, for its cycles. */
	struct emit_key keys[MAX_FIGURES][2];
};

static __attribute__((noinline)) void emit_cell(const struct figure_rows *rows,
						struct emitter *json, struct figure_row *row,
						size_t column, const struct figure_value *value) {
	enum figure_unit unit = rows->list.items[column].unit;

	emit_key(json, &rows->keys[column][0]);
	if (unit_is_time(unit) && rows->summary->model->clock.basis == MODEL_CLOCK_CYCLES) {
		emit_null(json, NULL);
		emit_key(json, &rows->keys[column][1]);
	}
	if (unit == UNIT_COUNTERS)
		emit_counters(json, NULL, row);
	else if (!value->known || (unit_is_time(unit) && value->number == MODEL_NO_TIME))
		emit_null(json, NULL);
	else
		emit_known_value(json, NULL, unit, value);
}

static void emit_figure_row(const void *userdata, struct emitter *json, size_t index) {
	const struct figure_rows *rows = userdata;
	struct figure_row row;

	if (!rows->get_row(rows->userdata, &row, index))
		return;
	emit_row(json, NULL);
	/* Unrolled, each column has a call of its own, whose target the processor can predict. */
#pragma GCC unroll 64
	for (size_t i = 0; i < MAX_FIGURES; i++) {
		if (i == rows->list.count)
			break;

		struct figure_value value = rows->list.items[i].get(&row);

		emit_cell(rows, json, &row, i, &value);
	}
	emit_end(json);
}

void emit_figure_rows(struct emitter *json, const char *key, const struct summary *summary,
		      enum figure_list_id id, size_t count,
		      bool (*get_row)(const void *userdata, struct figure_row *row, size_t index),
		      const void *userdata) {
	struct figure_rows rows = {summary, get_row, userdata};

	figure_list_init(&rows.list, id);
	for (size_t i = 0; i < rows.list.count; i++) {
		const struct figure *figure = &rows.list.items[i];

		emit_key_init(&rows.keys[i][0], figure->key,
			      unit_is_time(figure->unit) ? "_ns" : "");
		emit_key_init(&rows.keys[i][1], figure->key, "_cycles");
	}
	emit_array(json, key);
	emit_items(json, count, emit_figure_row, &rows);
	emit_end(json);
}

void table_figure_columns(struct table *table, const struct figure_list *list) {
	FOREACH_ARRAY (figure, list->items, list->count) {
		bool cut = figure->unit == UNIT_NAME || figure->unit == UNIT_LABEL;
		char heading[64];

		(void)snprintf(heading, sizeof(heading), "%s%s",
			       cut                         ? "~"
			       : figure->unit == UNIT_WORD ? ""
							   : ">",
			       figure->short_heading ?: figure->heading);
		for (char *c = heading; *c; c++)
			*c = (char)toupper(*c);
		table_columns(table, heading);
	}
}

struct quantity format_window_moment(const struct selection *selection, uint64_t time) {
	const struct model *model = selection->model;

	if (model->clock.basis == MODEL_CLOCK_CYCLES)
		return format_count(time);
	return format_moment(time, model->duration_ns, selection_window(selection).duration_ns);
}

static void percent_cell(struct table *table, double ratio) {
	if (isfinite(ratio) && (ratio == 0 || ratio >= 0.01))
		table_cell(table, "%.0f%%", ratio * 100);
	else
		table_text(table, format_percent(ratio).text);
}

static void size_cell(struct table *table, const uint32_t size[3]) {
	if (size[2] != 1)
		table_cell(table, "%ux%ux%u", size[0], size[1], size[2]);
	else if (size[1] != 1)
		table_cell(table, "%ux%u", size[0], size[1]);
	else
		table_cell(table, "%u", size[0]);
}

static void figure_cell(struct table *table, const struct selection *selection,
			enum figure_unit unit, struct figure_value value) {
	const struct model *model = selection->model;

	if (value.usual)
		table_text(table, "");
	else if (!value.known)
		table_text(table, value.varies ? "varies" : NULL);
	else if (unit == UNIT_DURATION)
		table_cell(table, "%s%s", value.at_least ? "> " : "",
			   format_model_time(model, value.number).text);
	else if (unit == UNIT_MOMENT)
		table_text(table, format_window_moment(selection, value.number).text);
	else if (unit == UNIT_BYTES)
		table_text(table, value.number > 0 ? format_size(value.number).text : "");
	else if (unit == UNIT_BOOL || unit == UNIT_FLAG)
		table_text(table, value.number ? "yes" : "");
	else if (unit == UNIT_HEX)
		table_cell(table, "%#llx", (unsigned long long)value.number);
	else if (unit == UNIT_LABEL)
		table_name(table, 0, model->labels[value.number].name);
	else if (unit_is_number(unit))
		table_text(table, format_count(value.number).text);
	else if (unit == UNIT_WAVES)
		table_cell(table, "%.1f waves", value.real);
	else if (unit == UNIT_SHARE)
		table_text(table, format_percent(value.real).text);
	else if (unit == UNIT_MEAN_BYTES)
		table_text(table, format_bytes(value.real).text);
	else if (unit_is_real(unit))
		percent_cell(table, unit == UNIT_PERCENT ? value.real / 100 : value.real);
	else if (unit == UNIT_SIZE)
		size_cell(table, value.size);
	else
		table_text(table, value.text);
	table_tone(table, value.notable        ? TONE_WARNING
			  : unit == UNIT_SHARE ? TONE_BOLD
					       : TONE_PLAIN);
}

void table_figure_cells(struct table *table, const struct figure_list *list,
			struct figure_row *row) {
	FOREACH_ARRAY (figure, list->items, list->count)
		figure_cell(table, row->summary->selection, figure->unit, figure->get(row));
}
