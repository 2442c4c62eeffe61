/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "export/diff/diff.h"
#include "export/figures.h"
#include "export/header.h"

static uint64_t whole_time(double time) {
	return isnan(time) ? MODEL_NO_TIME : (uint64_t)nearbyint(fmin(time, 0x1p63));
}

static void emit_group(struct emitter *json, const struct comparison *comparison,
		       enum compare_side side, const struct compare_group *group) {
	const struct model *model = diff_model(comparison, side);
	struct figure_list figures;
	struct figure_row row;

	if (!group) {
		emit_null(json, diff_side_name(side));
		return;
	}

	const struct model_event *event = group->event;
	emit_row(json, diff_side_name(side));
	emit_string(json, "name", compare_group_title(group).text);
	emit_string(json, "label", group->label);
	emit_u64(json, "events", group->n_events);
	emit_double(json, "share", group->share);
	emit_time(json, model, "median", whole_time(group->median));
	emit_time(json, model, "lower_quartile", whole_time(group->lower_quartile));
	emit_time(json, model, "upper_quartile", whole_time(group->upper_quartile));
	EMIT_IF(group->waves > 0, emit_u64, json, "waves", group->waves);
	emit_triple(json, "num_groups", group->same_num_groups, event->num_groups[0],
		    event->num_groups[1], event->num_groups[2]);
	emit_triple(json, "local_size", group->same_local_size, event->local_size[0],
		    event->local_size[1], event->local_size[2]);
	emit_double(json, "resident_waves", group->resident_waves);
	figure_list_init(&figures, SHADER_DIFF);
	figure_row_of_shader(&row, &group->common);
	emit_figures(json, &figures, &row);
	emit_end(json);
}

static void emit_side(struct emitter *json, const struct comparison *comparison,
		      enum compare_side side) {
	const struct compare_request *request = comparison->request;

	emit_object(json, diff_side_name(side));
	emit_double(json, "paired_share", comparison->paired_share[side]);
	emit_array(json, "files");
	for (size_t i = 0; i < request->n_files[side]; i++) {
		const struct compare_file *file = &request->files[side][i];

		emit_row(json, NULL);
		emit_string(json, "path", file->path);
		emit_string(json, "verdict", verdict_name(file->model->verdict.state));
		emit_string(json, "gpu", file->model->gpu.name);
		emit_string(json, "clock_mode", file->model->clock_mode);
		emit_end(json);
	}
	emit_end(json);
	emit_end(json);
}

static void emit_remarks(struct emitter *json, const char *key,
			 const struct compare_remark *remarks, size_t count) {
	emit_array(json, key);
	for (size_t i = 0; i < count; i++) {
		emit_row(json, NULL);
		emit_string(json, "cause", remarks[i].cause);
		emit_string(json, "message", remarks[i].message);
		emit_end(json);
	}
	emit_end(json);
}

void diff_write_json(const struct comparison *comparison, FILE *out) {
	struct emitter json = {.out = out};

	emit_object(&json, NULL);
	emit_u64(&json, "schema", REPORT_SCHEMA);
	emit_string(&json, "result", compare_result_name(comparison->result));
	emit_double(&json, "change", comparison->change);
	emit_double(&json, "threshold", comparison->request->threshold);
	emit_double(&json, "min_share", comparison->request->min_share);
	emit_double(&json, "min_paired", comparison->request->min_paired);
	emit_remarks(&json, "obstacles", comparison->obstacles, comparison->n_obstacles);
	emit_remarks(&json, "notes", comparison->notes, comparison->n_notes);
	for (enum compare_side side = 0; side < COMPARE_SIDES; side++)
		emit_side(&json, comparison, side);

	emit_array(&json, "groups");
	for (size_t i = 0; i < comparison->n_rows; i++) {
		const struct compare_row *row = &comparison->rows[i];

		emit_object(&json, NULL);
		emit_string(&json, "outcome", compare_outcome_name(row->outcome));
		emit_string(&json, "paired_by", compare_method_name(row->method));
		emit_double(&json, "change", row->change);
		emit_u64(&json, "sizes", row->n_sizes);
		for (enum compare_side side = 0; side < COMPARE_SIDES; side++)
			emit_group(&json, comparison, side, row->groups[side]);
		emit_end(&json);
	}
	emit_end(&json);
	emit_end(&json);
}
