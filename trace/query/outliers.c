/* SPDX-License-Identifier: MIT */
/* Finds the frames that stand out, and how each differs from the typical one. */
#include <string.h>

#include "common/util/array.h"
#include "common/util/statistics.h"
#include "trace/query/frames.h"

#define MIN_FRAMES 3
/* A frame stands out if its duration or its GPU time is so much above the median, and also so many
 * median deviations. */
#define MIN_EXCESS 0.25
#define MIN_DEVIATIONS 6
/* Of what it has too much. */
#define NOTABLE_SHARE 0.15
#define MORE_EVENTS 1.2

const char *difference_name(const struct difference *difference) {
	static const char *const names[] = {"pass", "count", "extra pass", "new shader",
					    "work", "wait",  "wait"};

	return difference->kind == DIFFERENCE_GAP && difference->cause == JOB_GAP_OTHER_PROCESS
		       ? "another process"
		       : names[difference->kind];
}

/* How much longer than the median, or 0. */
static double excess(const struct frame_summary *summary, size_t index, bool gpu) {
	const struct model_frame *frame = &summary->selection->model->frames[index];

	if (gpu)
		return (double)frame->gpu_ns - (double)summary->median_gpu_ns;
	return frame->duration_ns != MODEL_NO_TIME
		       ? (double)frame->duration_ns - (double)summary->median_ns
		       : 0;
}

static double find_limit(const struct frame_summary *summary, bool gpu, double *room) {
	size_t count = 0;

	for (size_t i = 0; i < summary->selection->model->n_frames; i++)
		if (summary->tallies[i].measured)
			room[count++] = fabs(excess(summary, i, gpu));
	return fmax(MIN_DEVIATIONS * quantile(room, count, 0.5),
		    MIN_EXCESS * (double)(gpu ? summary->median_gpu_ns : summary->median_ns));
}

static double worst_excess(const struct frame_summary *summary, size_t index) {
	return fmax(excess(summary, index, false), excess(summary, index, true));
}

static void add_outlier(struct frame_summary *summary, uint32_t frame) {
	size_t at = summary->n_outliers;

	summary->n_all_outliers++;
	while (at > 0 && worst_excess(summary, summary->outliers[at - 1].frame) <
				 worst_excess(summary, frame))
		at--;
	if (at == MAX_OUTLIERS)
		return;
	summary->n_outliers = MIN(summary->n_outliers + 1, MAX_OUTLIERS);
	memmove(summary->outliers + at + 1, summary->outliers + at,
		(summary->n_outliers - at - 1) * sizeof(*summary->outliers));
	summary->outliers[at] = (struct outlier){frame};
}

/* Keeps the largest, and room for a new shader. */
static void add_difference(const struct frame_summary *summary, struct outlier *outlier,
			   struct difference difference) {
	if (difference.extra_ns < NOTABLE_SHARE * worst_excess(summary, outlier->frame))
		return;
	FOREACH_ARRAY (kept, outlier->differences, outlier->n_differences)
		if (difference.extra_ns > kept->extra_ns)
			difference = TAKE(*kept, difference);
	if (outlier->n_differences < MAX_DIFFERENCES - 1)
		outlier->differences[outlier->n_differences++] = difference;
}

/* `like` is the typical frame's pass of the same role, or MODEL_NONE. */
static void compare_pass(const struct frame_summary *summary, struct outlier *outlier,
			 uint32_t pass, uint32_t like) {
	const struct model_pass *passes = summary->selection->model->passes;
	struct difference difference = {DIFFERENCE_EXTRA_PASS, summary->pass_costs[pass], pass,
					like};

	if (like != MODEL_NONE) {
		difference.extra_ns -= summary->pass_costs[like];
		difference.kind = passes[pass].n_events > MORE_EVENTS * passes[like].n_events
					  ? DIFFERENCE_COUNT
					  : DIFFERENCE_PASS;
	}
	add_difference(summary, outlier, difference);
}

static int compare_passes(struct frame_summary *summary) {
	const struct model *model = summary->selection->model;
	/* By role, and by frame. */
	_cleanup_free_ uint32_t *typical = array_new(model->n_pass_roles, sizeof(*typical));
	_cleanup_free_ struct outlier **outliers = array_new(model->n_frames, sizeof(*outliers));

	if (!typical || !outliers)
		return -ENOMEM;
	for (size_t i = 0; i < model->n_pass_roles; i++)
		typical[i] = MODEL_NONE;
	for (uint32_t i = 0; i < model->n_passes; i++)
		if (model->passes[i].frame == summary->typical)
			typical[model->passes[i].role] = i;
	FOREACH_ARRAY (outlier, summary->outliers, summary->n_outliers)
		if (model->frames[outlier->frame].traced)
			outliers[outlier->frame] = outlier;
	FOREACH_ARRAY (pass, model->passes, model->n_passes)
		if (pass->frame != MODEL_NONE && outliers[pass->frame])
			compare_pass(summary, outliers[pass->frame], pass - model->passes,
				     typical[pass->role]);
	return 0;
}

static double idle_time(const struct model_frame *frame) {
	return frame->duration_ns != MODEL_NO_TIME
		       ? (double)frame->duration_ns - (double)frame->gpu_ns
		       : 0;
}

/* Says whether the frame waited longer. */
static bool compare_waits(const struct frame_summary *summary, struct outlier *outlier) {
	const struct model_frame *frames = summary->selection->model->frames;
	const struct frame_tally *own = &summary->tallies[outlier->frame];
	const struct frame_tally *typical = &summary->tallies[summary->typical];
	double idle = idle_time(&frames[outlier->frame]) - idle_time(&frames[summary->typical]);
	bool waited = idle >= NOTABLE_SHARE * worst_excess(summary, outlier->frame);

	for (enum job_gap_cause cause = 0; cause < JOB_GAP_CAUSES; cause++) {
		double extra = (double)own->gap_ns[cause] - (double)typical->gap_ns[cause];

		add_difference(summary, outlier,
			       (struct difference){DIFFERENCE_GAP, extra, .cause = cause});
		idle -= extra;
	}
	add_difference(summary, outlier, (struct difference){DIFFERENCE_IDLE, idle});
	return waited;
}

/* For each frame, the costliest event with a shader that no earlier frame ran, or MODEL_NONE. */
static int find_new_shaders(const struct model *model, uint32_t *newcomers) {
	_cleanup_free_ bool *seen = calloc(model->n_shaders + 1, sizeof(*seen));

	if (!seen)
		return -ENOMEM;
	for (size_t i = 0; i < model->n_frames; i++)
		newcomers[i] = MODEL_NONE;
	for (uint32_t i = 0; i < model->n_events; i++) {
		const struct model_event *event = &model->events[i];

		if (event->shader == MODEL_NONE || TAKE(seen[event->shader], true) ||
		    event->frame == MODEL_NONE)
			continue;

		/* The first frame may be cut, so the second may only seem to bring new ones. */
		uint32_t *known = &newcomers[event->frame];
		if (event->frame > !model->frames[0].whole &&
		    model->frames[event->frame - 1].traced &&
		    (*known == MODEL_NONE || event->wave_ns > model->events[*known].wave_ns))
			*known = i;
	}
	return 0;
}

/* While a driver compiles a shader, the frame before its first use lasts on. */
static void explain(const struct frame_summary *summary, struct outlier *outlier,
		    const uint32_t *newcomers) {
	const struct model *model = summary->selection->model;
	uint32_t event = newcomers[outlier->frame];

	if (outlier->n_differences == 0)
		add_difference(summary, outlier,
			       (struct difference){DIFFERENCE_WORK,
						   excess(summary, outlier->frame, true)});
	if (compare_waits(summary, outlier) && event == MODEL_NONE &&
	    outlier->frame + 1 < model->n_frames)
		event = newcomers[outlier->frame + 1];
	if (event != MODEL_NONE)
		outlier->differences[outlier->n_differences++] =
			(struct difference){DIFFERENCE_NEW_SHADER, NAN, model->events[event].pass,
					    .shader = model->events[event].shader};
}

static int explain_all(struct frame_summary *summary) {
	const struct model *model = summary->selection->model;
	_cleanup_free_ uint32_t *newcomers = array_new(model->n_frames, sizeof(*newcomers));

	if (!newcomers || find_new_shaders(model, newcomers) < 0 ||
	    (model->frames[summary->typical].traced && compare_passes(summary) < 0))
		return -ENOMEM;
	FOREACH_ARRAY (outlier, summary->outliers, summary->n_outliers)
		explain(summary, outlier, newcomers);
	return 0;
}

int find_outliers(struct frame_summary *summary) {
	_cleanup_free_ double *room = array_new(summary->n_measured, sizeof(*room));

	if (!room)
		return -ENOMEM;
	if (summary->n_measured < MIN_FRAMES)
		return 0;

	double limit = find_limit(summary, false, room),
	       gpu_limit = find_limit(summary, true, room);
	for (uint32_t i = 0; i < summary->selection->model->n_frames; i++)
		if (summary->tallies[i].measured &&
		    (excess(summary, i, false) > limit || excess(summary, i, true) > gpu_limit))
			add_outlier(summary, i);
	return summary->n_outliers > 0 ? explain_all(summary) : 0;
}
