/* SPDX-License-Identifier: MIT */
#include "export/report/tables.h"
#include "common/util/text.h"
#include "export/figures.h"

int report_print_section(struct table *table, FILE *out, const char *title, size_t shown,
			 size_t all, const char *option) {
	if (shown >= all)
		return table_print_section(table, out, "%s", title);
	return table_print_section(table, out, "%s (%zu of %s; all with --by %s)", title, shown,
				   format_count(all).text, option);
}

int report_print_shaders(FILE *out, const struct summary *summary, size_t top) {
	_cleanup_table_ struct table table = {0};
	const struct grouping *shaders = &summary->shaders;
	struct figure_list figures;
	struct figure_row row;

	figure_list_init(&figures, SHADER_GROUP_TEXT);
	table_columns(&table, "~SHADER");
	table_figure_columns(&table, &figures);
	for (size_t i = 0; i < MIN(shaders->n_groups, top); i++) {
		const struct group *group = &shaders->groups[i];

		table_name(&table, 0, group->name);
		figure_row_of_group(&row, summary, group);
		table_figure_cells(&table, &figures, &row);
	}
	table_fit(&table, out, "L0", "MEDIAN", "LDS", "VGPRS", "COST", "BYTES", "L2");
	return report_print_section(&table, out, "Costliest shaders", top, shaders->n_groups,
				    "shader");
}

int report_print_stages(FILE *out, const struct summary *summary, size_t top) {
	_cleanup_free_ uint64_t *draws = summary_earlier_stages(summary);
	_cleanup_table_ struct table table = {0};
	struct figure_list figures;
	struct figure_row row;

	if (!draws)
		return -ENOMEM;
	figure_list_init(&figures, SHADER_TEXT);
	table_columns(&table, "~SHADER", "STAGE", ">DRAWS");
	table_figure_columns(&table, &figures);
	for (size_t i = 0, shown = 0; i < summary->model->n_shaders && shown < top; i++) {
		const struct model_shader *shader = &summary->model->shaders[i];

		if (draws[i] == 0)
			continue;
		table_name(&table, 0, shader_title(shader).text);
		table_text(&table, shader_stage_name(shader));
		table_text(&table, format_count(draws[i]).text);
		figure_row_of_shader(&row, shader);
		row.summary = summary;
		table_figure_cells(&table, &figures, &row);
		shown++;
	}
	return table_print_section(&table, out, "Earlier stages of those draws");
}

int report_print_labels(FILE *out, const struct summary *summary, size_t top) {
	_cleanup_table_ struct table table = {0};
	const struct grouping *labels = &summary->labels;
	double floor = summary_label_floor(summary, top);
	struct figure_list figures;
	struct figure_row row;
	size_t shown = 0;

	figure_list_init(&figures, LABEL_GROUP_TEXT);
	table_columns(&table, "~LABEL");
	table_figure_columns(&table, &figures);
	for (size_t i = 0; i < labels->n_groups && shown < top; i++) {
		const struct group *group = &labels->groups[i];

		if (group_rank(group) < floor)
			continue;
		table_name(&table, 2 * group->depth,
			   group->name ? summary->model->labels[group->label].name : "(no label)");
		figure_row_of_group(&row, summary, group);
		table_figure_cells(&table, &figures, &row);
		shown++;
	}
	table_fit(&table, out, "L0", "MEDIAN", "BYTES", "L2", "SPAN");
	return report_print_section(&table, out, "Costliest labels", shown, labels->n_groups,
				    "label");
}

static void event_cell(struct table *table, const struct model *model, uint32_t index,
		       bool with_shader) {
	const struct model_event *event = &model->events[index];
	struct phrase name = {.separator = " "};

	phrase_add(&name, "#%u", index);
	if (with_shader && event->shader != MODEL_NONE && !event_purpose(model, event))
		phrase_add(&name, "%s", shader_title(&model->shaders[event->shader]).text);
	else
		phrase_add(&name, "%s", event_title(model, event).text);
	table_name(table, 0, name.text);
}

int report_print_events(FILE *out, const struct summary *summary, size_t top) {
	size_t all = summary->selection->n_events, shown = MIN(all, top);
	_cleanup_free_ uint32_t *events = summary_costliest_events(summary, shown);
	struct figure_list figures;
	struct figure_row row;
	_cleanup_table_ struct table table = {0};

	if (!events)
		return -ENOMEM;
	figure_list_init(&figures, EVENT_TEXT);
	table_columns(&table, "~EVENT");
	table_figure_columns(&table, &figures);
	for (size_t i = 0; i < shown; i++) {
		event_cell(&table, summary->model, events[i], false);
		figure_row_of_event(&row, summary, events[i]);
		table_figure_cells(&table, &figures, &row);
	}
	table_fit(&table, out, "L0", "THREADS", "GROUPS", "BYTES", "L2", "WAVES", "SHADERS");
	return report_print_section(&table, out, "Costliest events", shown, all, "event");
}

static void neighbour_cells(struct table *table, const struct model *model,
			    const struct idle_gap *gap) {
	uint32_t neighbours[2];

	gap_neighbours(model, gap, neighbours);
	for (size_t i = 0; i < ELEMENTSOF(neighbours); i++)
		if (neighbours[i] != MODEL_NONE)
			event_cell(table, model, neighbours[i], true);
		else
			table_text(table, NULL);
}

int report_print_idle(FILE *out, const struct summary *summary, size_t top) {
	_cleanup_table_ struct table table = {0};
	const struct model *model = summary->model;

	table_columns(&table, ">START", ">DURATION", "~AFTER", "~BEFORE", "~BARRIER", "~LABELS");
	FOREACH_ARRAY (gap, summary->activity.gaps, MIN(summary->activity.n_notable_gaps, top)) {
		table_text(&table, format_window_moment(summary->selection, gap->start_ns).text);
		table_text(&table, format_model_time(model, gap->duration_ns).text);
		neighbour_cells(&table, model, gap);
		if (gap->barrier_ns > 0)
			table_cell(&table, "%s in %s",
				   format_model_time(model, gap->barrier_ns).text,
				   gap->barrier_reason ?: "a barrier");
		else
			table_text(&table, NULL);
		table_name(&table, 0, gap_labels(&summary->activity, gap).text);
	}
	return table_print_section(&table, out, "Longest idle times");
}

static void value_cell(struct table *table, const struct model_counter *counter, double value) {
	if (!isfinite(value))
		table_text(table, NULL);
	else if (streq(counter->unit, "percent"))
		table_text(table, format_percent(value / 100).text);
	else if (streq(counter->unit, "bytes"))
		table_text(table, format_bytes(value).text);
	else if (counter->ratio || value < 0 || value >= 0x1p63)
		table_cell(table, "%.4g", value);
	else
		table_text(table, format_count((uint64_t)llround(value)).text);
}

int report_print_counters(FILE *out, const struct summary *summary, size_t top) {
	_cleanup_table_ struct table table = {0};

	table_columns(&table, "COUNTER", ">VALUE", "UNIT", "NOTE");
	for (size_t i = 0; i < MIN(summary->model->n_counters, top); i++) {
		const struct model_counter *counter = &summary->model->counters[i];

		table_name(&table, 0, counter->name);
		value_cell(&table, counter, selection_counter(summary->selection, counter));
		table_text(&table, counter->unit);
		table_text(&table, counter->unmoved ? "never moved" : "");
	}
	FOREACH_ARRAY (
		absent, summary->absent_counters,
		MIN(summary->n_absent_counters, top - MIN(top, summary->model->n_counters))) {
		table_name(&table, 0, absent->name);
		table_text(&table, NULL);
		table_text(&table, absent->unit);
		table_text(&table, absent->reason);
	}
	return table_print_section(&table, out, "Counters");
}
