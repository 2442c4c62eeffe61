/* SPDX-License-Identifier: MIT */
#include "export/report/frames.h"
#include "export/figures.h"
#include "export/report/tables.h"
#include "export/verdict.h"

static const char *other_name(const struct summary *summary, uint32_t frame) {
	uint32_t other = summary->frames.tallies[frame].other;

	return other != JOB_NONE ? summary->model->processes[other].name : NULL;
}

static void print_count(FILE *out, const struct summary *summary) {
	const struct frame_summary *frames = &summary->frames;
	const struct model *model = summary->model;
	struct phrase line = {.separator = ""};

	phrase_add(&line, "%s whole", format_count(frames->n_whole).text);
	if (frames->n_listed > frames->n_whole)
		phrase_add(&line, " and %s cut",
			   format_count(frames->n_listed - frames->n_whole).text);
	if (model->frame_process != model->target)
		phrase_add(&line, ", of %s (pid %u)", model->processes[model->frame_process].name,
			   model->processes[model->frame_process].pid);
	phrase_add(&line, ", by %s", model_frame_evidence_words(model->frame_evidence));
	if (frames->n_whole > frames->n_measured)
		phrase_add(&line, "; %s left out as disturbed or lossy",
			   format_count(frames->n_whole - frames->n_measured).text);
	text_field(out, VERDICT_MARGIN, "Frames", "%s", line.text);
}

static void print_times(FILE *out, const struct summary *summary) {
	const struct frame_summary *frames = &summary->frames;
	const struct model *model = summary->model;
	struct phrase line = {.separator = ""};

	if (frames->median_ns != MODEL_NO_TIME) {
		phrase_add(&line, "%s%s", frames->n_measured > 1 ? "median " : "",
			   format_model_time(model, frames->median_ns).text);
		if (model->clock.basis != MODEL_CLOCK_CYCLES && frames->median_ns > 0)
			phrase_add(&line, " (%s a second)",
				   format_frequency(frames->median_ns).text);
		if (frames->n_measured > 1)
			phrase_add(&line, ", worst %s",
				   format_model_time(model, frames->worst_ns).text);
		phrase_add(&line, "; ");
	}
	if (frames->n_measured == 0)
		return;
	phrase_add(&line, "on the GPU %s", format_model_time(model, frames->median_gpu_ns).text);
	if (isfinite(frames->gpu_share))
		phrase_add(&line, " (%.0f%%)", frames->gpu_share * 100);
	text_field(out, VERDICT_MARGIN, "Frame time", "%s", line.text);
}

static void print_bound(FILE *out, const struct summary *summary) {
	static const char *const words[] = {
		[BOUND_GPU] = "by the GPU",
		[BOUND_CPU] = "by the CPU, or by a limit on the frame rate",
		[BOUND_DISPLAY] = "by the display",
		[BOUND_WAITING] = "by its jobs' waits for a dependency or the scheduler",
		[BOUND_OTHER_PROCESS] = "by another process on the GPU",
	};
	const struct frame_summary *frames = &summary->frames;
	struct phrase line = {0};

	if (frames->bound == BOUND_UNKNOWN)
		return;
	phrase_add(&line, "%s", words[frames->bound]);
	if (frames->bound == BOUND_DISPLAY)
		phrase_add(&line, "at %s Hz", format_frequency(frames->refresh_ns).text);
	if (frames->bound == BOUND_OTHER_PROCESS && other_name(summary, frames->typical))
		phrase_add(&line, "mostly %s", other_name(summary, frames->typical));
	text_field(out, VERDICT_MARGIN, "Bound", "%s", line.text);
}

static void add_gap(struct phrase *line, const char *extra, enum job_gap_cause cause,
		    const char *other) {
	if (cause == JOB_GAP_NOTHING_SUBMITTED)
		phrase_add(line, "the program submitted nothing for %s longer", extra);
	else if (cause == JOB_GAP_WAITING)
		phrase_add(line, "its jobs waited %s longer for a dependency or the scheduler",
			   extra);
	else
		phrase_add(line, "another process (%s) had the GPU for %s longer",
			   other ?: "not named", extra);
}

static void add_difference(struct phrase *line, const struct summary *summary, uint32_t frame,
			   const struct difference *difference) {
	const struct model *model = summary->model;
	struct quantity extra = format_model_time(model, (uint64_t)fmax(difference->extra_ns, 0));
	struct shader_title pass = {""};

	if (difference->kind < DIFFERENCE_NEW_SHADER)
		pass = pass_title(model, &model->passes[difference->pass]);
	switch (difference->kind) {
	case DIFFERENCE_PASS:
		phrase_add(line, "the pass %s took %s longer", pass.text, extra.text);
		break;
	case DIFFERENCE_COUNT:
		phrase_add(line, "the pass %s had %s events, not %s, and took %s longer", pass.text,
			   format_count(model->passes[difference->pass].n_events).text,
			   format_count(model->passes[difference->typical_pass].n_events).text,
			   extra.text);
		break;
	case DIFFERENCE_EXTRA_PASS:
		phrase_add(line, "an extra pass, %s, took %s", pass.text, extra.text);
		break;
	case DIFFERENCE_NEW_SHADER:
		phrase_add(line, "a new shader, %s, first ran in %s",
			   shader_title(&model->shaders[difference->shader]).text,
			   difference->pass != MODEL_NONE &&
					   model->passes[difference->pass].frame != frame
				   ? "the next frame"
				   : "it");
		break;
	case DIFFERENCE_WORK:
		phrase_add(line, "its work took %s longer", extra.text);
		break;
	case DIFFERENCE_IDLE:
		phrase_add(line, "the GPU waited %s longer", extra.text);
		break;
	case DIFFERENCE_GAP:
		add_gap(line, extra.text, difference->cause, other_name(summary, frame));
		break;
	}
}

static void print_outliers(FILE *out, const struct summary *summary, size_t top) {
	const struct frame_summary *frames = &summary->frames;
	const struct model *model = summary->model;
	size_t shown = MIN(frames->n_outliers, top);

	FOREACH_ARRAY (outlier, frames->outliers, shown) {
		const struct model_frame *frame = &model->frames[outlier->frame];
		struct phrase line = {.separator = "; "};

		FOREACH_ARRAY (difference, outlier->differences, outlier->n_differences)
			add_difference(&line, summary, outlier->frame, difference);
		text_field(out, VERDICT_MARGIN, outlier == frames->outliers ? "Stands out" : "",
			   "frame %u, %s%s%s", outlier->frame,
			   format_model_time(model, model_frame_span(frame).duration_ns).text,
			   line.length > 0 ? ": " : "", line.text);
	}
	if (frames->n_all_outliers > shown)
		text_field(out, VERDICT_MARGIN, "", "and %s more; --by frame lists every frame",
			   format_count(frames->n_all_outliers - shown).text);
}

static int print_displays(FILE *out, const struct summary *summary) {
	struct display displays[MAX_DISPLAYS];
	struct phrase line = {0};

	int count = find_displays(summary->model->jobs, displays);
	FOREACH_ARRAY (display, displays, MAX(count, 0))
		phrase_add(&line, "every %s (%s Hz) on CRTC %u",
			   format_duration(display->period_ns).text,
			   format_frequency(display->period_ns).text, display->crtc);
	if (count > 0)
		text_field(out, VERDICT_MARGIN, "Vblanks", "%s", line.text);
	return MIN(count, 0);
}

int frames_print_summary(FILE *out, const struct summary *summary, size_t top) {
	if (summary->frames.n_listed > 0) {
		print_count(out, summary);
		print_times(out, summary);
		print_bound(out, summary);
		print_outliers(out, summary, top);
	}
	return print_displays(out, summary);
}

int frames_print_list(FILE *out, const struct summary *summary, size_t top) {
	_cleanup_table_ struct table table = {0};
	struct figure_list figures;
	struct figure_row row;
	size_t shown = 0;

	if (summary->model->n_frames == 0)
		text_field(
			out, VERDICT_MARGIN, "Frames",
			"None. Nothing marks them, and the work does not repeat. A longer capture "
			"may show a period.");
	figure_list_init(&figures, FRAME_TEXT);
	table_figure_columns(&table, &figures);
	for (uint32_t i = 0; i < summary->model->n_frames && shown < top; i++)
		if (selection_has_frame(summary->selection, i)) {
			figure_row_of_frame(&row, summary, i);
			table_figure_cells(&table, &figures, &row);
			shown++;
		}
	return report_print_section(&table, out, "Frames", shown, summary->frames.n_listed,
				    "frame");
}

int frames_print_typical(FILE *out, const struct summary *summary, size_t top) {
	const struct frame_summary *frames = &summary->frames;
	_cleanup_table_ struct table table = {0};
	struct phrase title = {0};
	struct figure_list figures;
	struct figure_row row;
	size_t count;

	_cleanup_free_ uint32_t *passes =
		frame_costliest_passes(frames, frames->typical, top, &count);
	if (!passes)
		return -ENOMEM;
	figure_list_init(&figures, PASS_TEXT);
	table_figure_columns(&table, &figures);
	FOREACH_ARRAY (pass, passes, count) {
		figure_row_of_pass(&row, summary, *pass);
		table_figure_cells(&table, &figures, &row);
	}
	table_fit(&table, out, "START", "QUEUE", "DURATION", "ROLLS", "SHADER");

	phrase_add(&title, "Frame %u", frames->typical);
	if (summary->model->frames[frames->typical].number != MODEL_NO_TIME)
		phrase_add(&title, "the program's %ju",
			   (uintmax_t)summary->model->frames[frames->typical].number);
	if (frames->n_measured > 1)
		phrase_add(&title, "a typical one");
	else if (!summary->model->frames[frames->typical].whole)
		phrase_add(&title, "which is cut");
	if (count < top || count == frames->tallies[frames->typical].n_passes)
		return table_print_section(&table, out, "%s, pass by pass", title.text);
	return table_print_section(
		&table, out, "%s (%zu of %s passes; all with --by pass --frame %u)", title.text,
		count, format_count(frames->tallies[frames->typical].n_passes).text,
		frames->typical);
}

int frames_print_passes(FILE *out, const struct summary *summary, size_t top) {
	_cleanup_(grouping_done) struct grouping passes = {0};
	_cleanup_table_ struct table table = {0};
	struct figure_list figures;
	struct figure_row row;

	if (summary_group_passes(summary, &passes) < 0)
		return -ENOMEM;
	figure_list_init(&figures, PASS_GROUP_TEXT);
	table_figure_columns(&table, &figures);
	FOREACH_ARRAY (group, passes.groups, MIN(passes.n_groups, top)) {
		figure_row_of_group(&row, summary, group);
		table_figure_cells(&table, &figures, &row);
	}
	table_fit(&table, out, "L0", "QUEUE", "COST", "L2", "SHADER");
	return report_print_section(&table, out, "Costliest passes", top, passes.n_groups, "pass");
}

static void emit_difference(struct emitter *json, const struct summary *summary, uint32_t frame,
			    const struct difference *difference) {
	bool gap = difference->kind == DIFFERENCE_GAP;
	struct phrase text = {0};

	add_difference(&text, summary, frame, difference);
	emit_row(json, NULL);
	emit_string(json, "kind", difference_name(difference));
	emit_time(json, summary->model, "extra",
		  isnan(difference->extra_ns) ? MODEL_NO_TIME : (uint64_t)difference->extra_ns);
	EMIT_IF(difference->kind <= DIFFERENCE_NEW_SHADER && difference->pass != MODEL_NONE,
		emit_u64, json, "pass", difference->pass);
	EMIT_IF(difference->kind == DIFFERENCE_NEW_SHADER, emit_u64, json, "shader",
		difference->shader);
	emit_string(json, "cause", gap ? job_gap_cause_name(difference->cause) : NULL);
	emit_string(json, "other",
		    gap && difference->cause == JOB_GAP_OTHER_PROCESS ? other_name(summary, frame)
								      : NULL);
	emit_string(json, "message", text.text);
	emit_end(json);
}

static void emit_summary(struct emitter *json, const struct summary *summary) {
	const struct frame_summary *frames = &summary->frames;
	const struct model *model = summary->model;
	struct model_process process = {0};

	if (model->frame_process != MODEL_NONE)
		process = model->processes[model->frame_process];
	emit_object(json, "frame_summary");
	emit_string(json, "evidence", model_frame_evidence_name(model->frame_evidence));
	emit_string(json, "process", process.name);
	EMIT_IF(process.pid != 0, emit_u64, json, "pid", process.pid);
	emit_u64(json, "whole", frames->n_whole);
	emit_u64(json, "measured", frames->n_measured);
	emit_time(json, model, "median", frames->median_ns);
	emit_time(json, model, "worst", frames->worst_ns);
	emit_time(json, model, "median_gpu", frames->median_gpu_ns);
	emit_time(json, model, "worst_gpu", frames->worst_gpu_ns);
	emit_double(json, "gpu_share", frames->gpu_share);
	emit_string(json, "bound", frame_bound_name(frames->bound));
	EMIT_IF(frames->n_measured > 0, emit_u64, json, "typical", frames->typical);
	emit_array(json, "outliers");
	FOREACH_ARRAY (outlier, frames->outliers, frames->n_outliers) {
		emit_row(json, NULL);
		emit_u64(json, "frame", outlier->frame);
		emit_list(json, "differences");
		FOREACH_ARRAY (difference, outlier->differences, outlier->n_differences)
			emit_difference(json, summary, outlier->frame, difference);
		emit_end(json);
		emit_end(json);
	}
	emit_end(json);
	emit_end(json);
}

static bool get_frame(const void *summary, struct figure_row *row, size_t index) {
	figure_row_of_frame(row, summary, index);
	return selection_has_frame(row->summary->selection, index);
}

static bool get_pass(const void *summary, struct figure_row *row, size_t index) {
	figure_row_of_pass(row, summary, index);
	return selection_has_pass(row->summary->selection, index);
}

void frames_emit(struct emitter *json, const struct summary *summary) {
	const struct model *model = summary->model;

	if (model->n_frames > 0)
		emit_summary(json, summary);
	else
		emit_null(json, "frame_summary");

	emit_figure_rows(json, "frames", summary, FRAME_DATA, model->n_frames, get_frame, summary);
	emit_figure_rows(json, "passes", summary, PASS_DATA, model->n_passes, get_pass, summary);
}
