/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "export/diff/diff.h"
#include "export/figures.h"
#include "export/header.h"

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
	emit_time(json, model, "median", diff_whole_time(group->median));
	emit_time(json, model, "lower_quartile", diff_whole_time(group->lower_quartile));
	emit_time(json, model, "upper_quartile", diff_whole_time(group->upper_quartile));
	EMIT_IF(group->waves > 0, emit_u64, json, "waves", group->waves);
	emit_triple(json, "num_groups", group->same_num_groups, event->num_groups[0],
		    event->num_groups[1], event->num_groups[2]);
	emit_triple(json, "local_size", group->same_local_size, event->local_size[0],
		    event->local_size[1], event->local_size[2]);
	emit_double(json, "count", group->round_events);
	emit_time(json, model, "cost", diff_whole_time(group->round_cost));
	emit_double(json, "resident_waves", group->resident_waves);
	figure_list_init(&figures, SHADER_DIFF);
	figure_row_of_shader(&row, &group->common);
	emit_figures(json, &figures, &row);
	emit_end(json);
}

static void emit_side(struct emitter *json, const struct comparison *comparison,
		      enum compare_side side) {
	const struct compare_request *request = comparison->request;
	const struct compare_total *total = &comparison->totals[side];
	const struct model *model = diff_model(comparison, side);

	emit_object(json, diff_side_name(side));
	EMIT_IF(request->n_files[COMPARE_OLD] > 0, emit_double, json, "paired_share",
		comparison->paired_share[side]);
	EMIT_IF(comparison->basis == COMPARE_FRAMES, emit_u64, json, "frames", total->count);
	emit_time(json, model, "mean_gpu", diff_whole_time(total->mean));
	emit_time(json, model, "median_gpu", diff_whole_time(total->median));
	emit_time(json, model, "worst_gpu", diff_whole_time(total->worst));
	emit_array(json, "files");
	for (size_t i = 0; i < request->n_files[side]; i++) {
		const struct compare_file *file = &request->files[side][i];

		emit_row(json, NULL);
		emit_string(json, "path", file->path);
		emit_string(json, "verdict", verdict_name(file->model->verdict.state));
		emit_string(json, "gpu", file->model->gpu.name);
		emit_string(json, "clock_mode", file->model->clock_mode);
		emit_string(json, "evidence",
			    model_frame_evidence_name(file->model->frame_evidence));
		emit_end(json);
	}
	emit_end(json);
	emit_end(json);
}

static void emit_passes(struct emitter *json, const struct comparison *comparison) {
	emit_array(json, "passes");
	FOREACH_ARRAY (pass, comparison->passes, comparison->n_passes) {
		emit_row(json, NULL);
		for (enum compare_side which = 0; which < COMPARE_SIDES; which++) {
			const struct compare_pass_side *side = &pass->sides[which];

			if (!side->pass) {
				emit_null(json, diff_side_name(which));
				continue;
			}
			emit_row(json, diff_side_name(which));
			emit_string(json, "name", pass_title(side->model, side->pass).text);
			emit_double(json, "count", side->round_events);
			emit_time(json, side->model, "cost", diff_whole_time(side->round_cost));
			emit_end(json);
		}
		emit_end(json);
	}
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
	emit_string(&json, "basis", comparison->basis == COMPARE_FRAMES ? "frames" : "files");
	emit_double(&json, "change", comparison->change);
	emit_double(&json, "margin", comparison->margin);
	emit_bool(&json, "slower", comparison->slower);
	EMIT_IF(comparison->request->budget_ns > 0, emit_u64, &json, "budget_ns",
		comparison->request->budget_ns);
	EMIT_IF(comparison->request->budget_ns > 0, emit_bool, &json, "over_budget",
		comparison->over_budget);
	emit_double(&json, "threshold", comparison->request->threshold);
	emit_double(&json, "min_share", comparison->request->min_share);
	emit_double(&json, "min_paired", comparison->request->min_paired);
	emit_remarks(&json, "obstacles", comparison->obstacles, comparison->n_obstacles);
	emit_remarks(&json, "notes", comparison->notes, comparison->n_notes);
	for (enum compare_side side = 0; side < COMPARE_SIDES; side++)
		emit_side(&json, comparison, side);

	emit_passes(&json, comparison);
	emit_array(&json, "groups");
	for (size_t i = 0; i < comparison->n_rows; i++) {
		const struct compare_row *row = &comparison->rows[i];

		emit_object(&json, NULL);
		emit_string(&json, "outcome", compare_outcome_name(row->outcome));
		emit_string(&json, "paired_by", compare_method_name(row->method));
		emit_double(&json, "change", row->change);
		emit_bool(&json, "regression", row->regression);
		emit_u64(&json, "sizes", row->n_sizes);
		for (enum compare_side side = 0; side < COMPARE_SIDES; side++)
			emit_group(&json, comparison, side, row->groups[side]);
		emit_end(&json);
	}
	emit_end(&json);
	emit_end(&json);
}
