/* SPDX-License-Identifier: MIT */
#include <stdarg.h>
#include <stdio.h>

#include "common/util/array.h"
#include "common/util/text.h"
#include "trace/compare/state.h"

/* How far the shader clock may differ before it is worth a word. */
#define CLOCK_TOLERANCE 0.03

int comparison_add_remark(struct comparison *comparison, bool obstacle, const char *cause,
			  const char *format, ...) {
	struct compare_remark *remark =
		obstacle ? ARRAY_PUSH(comparison->obstacles, comparison->n_obstacles,
				      comparison->state->obstacles_capacity)
			 : ARRAY_PUSH(comparison->notes, comparison->n_notes,
				      comparison->state->notes_capacity);
	va_list args;

	if (!remark)
		return -ENOMEM;
	remark->cause = cause;
	va_start(args, format);
	(void)vsnprintf(remark->message, sizeof(remark->message), format, args);
	va_end(args);
	return 0;
}

static const char *gpu_name(const struct model *model) {
	return model->gpu.name ?: gfx_level_name(model->gpu.level);
}

static bool is_same_gpu(const struct model_gpu *a, const struct model_gpu *b) {
	if (a->level != b->level)
		return false;
	if (!a->asic || !b->asic)
		return true;
	/* The name depends on the driver that wrote the file. */
	if (a->asic->device_id != 0 && b->asic->device_id != 0)
		return a->asic->device_id == b->asic->device_id &&
		       a->asic->engines == b->asic->engines &&
		       a->asic->cus_per_engine == b->asic->cus_per_engine;
	return streq(a->asic->name, b->asic->name);
}

static int check_verdict(struct comparison *comparison, const struct compare_file *file) {
	const struct verdict *verdict = &file->model->verdict;

	if (verdict->state == VERDICT_COMPLETE)
		return 0;
	return comparison_add_remark(comparison, true, "incomplete", "%s is %s%s%s", file->path,
				     verdict_name(verdict->state),
				     verdict->n_faults > 0 ? ": " : "",
				     verdict->n_faults > 0 ? verdict->faults[0].message : "");
}

static int note_stalls(struct comparison *comparison, const struct compare_file *file) {
	const struct model *model = file->model;
	uint64_t stalled_ns = spans_overlap(model->stalls, model->n_stalls, model->active);

	if (stalled_ns == 0)
		return 0;
	return comparison_add_remark(
		comparison, false, "stalls",
		"In %s, the trace itself or the power limiter stalled waves for %s, which is taken "
		"out of the events' times.",
		file->path, format_model_time(model, stalled_ns).text);
}

/* `with_mode` is the first file whose clock mode is known. Gives 1 for a difference. */
static int check_alike(struct comparison *comparison, const struct compare_file *first,
		       const struct compare_file *with_mode, const struct compare_file *file) {
	const struct model *a = first->model, *b = file->model;
	bool in_cycles = a->clock.basis == MODEL_CLOCK_CYCLES;
	int r;

	if (!is_same_gpu(&a->gpu, &b->gpu))
		r = comparison_add_remark(comparison, true, "gpu",
					  "%s and %s are from different GPUs: %s (%s) and %s (%s)",
					  first->path, file->path, gpu_name(a),
					  gfx_level_name(a->gpu.level), gpu_name(b),
					  gfx_level_name(b->gpu.level));
	else if (in_cycles != (b->clock.basis == MODEL_CLOCK_CYCLES))
		r = comparison_add_remark(
			comparison, true, "clock",
			"%s has no clock, so its cycles cannot be set against the "
			"times of %s",
			(in_cycles ? first : file)->path, (in_cycles ? file : first)->path);
	else if (with_mode && b->clock_mode && !streq(with_mode->model->clock_mode, b->clock_mode))
		r = comparison_add_remark(comparison, true, "clock",
					  "%s and %s differ in their clock mode: %s and %s",
					  with_mode->path, file->path, with_mode->model->clock_mode,
					  b->clock_mode);
	else if (live_engines(a) != live_engines(b))
		r = comparison_add_remark(
			comparison, true, "engines",
			"%s and %s trace different numbers of engines: %zu and %zu", first->path,
			file->path, live_engines(a), live_engines(b));
	else
		return 0;
	return r < 0 ? r : 1;
}

static int note_differences(struct comparison *comparison, const struct compare_file *first,
			    const struct compare_file *file) {
	const struct model *a = first->model, *b = file->model;
	double hz_a = (double)a->clock.shader_hz, hz_b = (double)b->clock.shader_hz;

	if (hz_a > 0 && hz_b > 0 && fabs(hz_b / hz_a - 1) > CLOCK_TOLERANCE &&
	    comparison_add_remark(comparison, false, "clock",
				  "The shader clock was %.0f MHz in %s and %.0f MHz in %s.",
				  hz_a / 1e6, first->path, hz_b / 1e6, file->path) < 0)
		return -ENOMEM;
	if (!a->clock_mode != !b->clock_mode &&
	    comparison_add_remark(comparison, false, "clock", "The clock mode of %s is not known.",
				  (a->clock_mode ? file : first)->path) < 0)
		return -ENOMEM;
	if (a->has_instructions == b->has_instructions)
		return 0;
	return comparison_add_remark(
		comparison, false, "instructions",
		"%s has instruction timing, which can slow the GPU, and %s has not.",
		(a->has_instructions ? first : file)->path,
		(a->has_instructions ? file : first)->path);
}

int conditions_check(struct comparison *comparison) {
	const struct compare_request *request = comparison->request;
	const struct compare_file *with_mode = NULL;
	const struct compare_file *first =
		request->files[request->n_files[COMPARE_OLD] > 0 ? COMPARE_OLD : COMPARE_NEW];
	bool unlike = false;

	for (enum compare_side side = 0; side < COMPARE_SIDES; side++)
		for (size_t i = 0; i < request->n_files[side]; i++) {
			const struct compare_file *file = &request->files[side][i];

			if (check_verdict(comparison, file) < 0 ||
			    note_stalls(comparison, file) < 0)
				return -ENOMEM;
			if (comparison->basis == COMPARE_FRAMES && file->model->n_frames == 0 &&
			    comparison_add_remark(comparison, true, "frames",
						  "%s has no frames, so it is left out.",
						  file->path) < 0)
				return -ENOMEM;

			int r = check_alike(comparison, first, with_mode, file);
			if (r < 0 || (r == 0 && note_differences(comparison, first, file) < 0))
				return -ENOMEM;
			unlike |= r > 0;
			if (!with_mode && file->model->clock_mode)
				with_mode = file;
		}
	return unlike;
}
