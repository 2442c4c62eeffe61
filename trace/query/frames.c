/* SPDX-License-Identifier: MIT */
#include "trace/query/frames.h"
#include "common/util/array.h"
#include "common/util/statistics.h"
#include "trace/query/cost.h"
#include "trace/query/jobs.h"

/* The GPU holds a program back if it has work of it for this much of a frame. */
#define GPU_BOUND_SHARE 0.9
/* A frame time this near to a few refreshes is taken to wait for them. */
#define REFRESH_TOLERANCE 0.02
#define MAX_REFRESHES 4
#define UNTRACED_DISTANCE 0.5

const char *frame_bound_name(enum frame_bound bound) {
	static const char *const names[] = {NULL,      "gpu",     "cpu",
					    "display", "waiting", "another process"};

	return names[bound];
}

int find_displays(const struct job_trace *trace, struct display displays[static MAX_DISPLAYS]) {
	_cleanup_free_ double *periods = calloc(trace ? trace->n_vblanks + 1 : 1, sizeof(*periods));
	int n_displays = 0;

	if (!periods)
		return -ENOMEM;
	for (uint32_t crtc = 0; trace && crtc < MAX_DISPLAYS; crtc++) {
		uint64_t before_ns = 0;
		size_t count = 0;

		FOREACH_ARRAY (vblank, trace->vblanks, trace->n_vblanks) {
			if (vblank->crtc != crtc || vblank->flip)
				continue;
			if (before_ns != 0)
				periods[count++] = (double)(vblank->time_ns - before_ns);
			before_ns = vblank->time_ns;
		}
		if (count > 1)
			displays[n_displays++] =
				(struct display){crtc, (uint64_t)quantile(periods, count, 0.5)};
	}
	return n_displays;
}

static void count_frames(struct frame_summary *summary) {
	const struct selection *selection = summary->selection;
	const struct model *model = selection->model;

	for (uint32_t i = 0; i < model->n_frames; i++) {
		const struct model_frame *frame = &model->frames[i];

		summary->tallies[i].other = JOB_NONE;
		if (!selection_has_frame(selection, i))
			continue;
		summary->tallies[i].measured = selection_measures_frame(selection, i);
		summary->n_listed++;
		summary->n_whole +=
			frame->whole && !filter_cuts(&selection->filter, model_frame_span(frame));
		summary->n_measured += summary->tallies[i].measured;
	}
}

static void count_passes(struct frame_summary *summary, const double *costs) {
	const struct model *model = summary->selection->model;

	for (size_t i = 0; i < model->n_events; i++)
		if (model->events[i].pass != MODEL_NONE)
			summary->pass_costs[model->events[i].pass] += costs[i];
	FOREACH_ARRAY (pass, model->passes, model->n_passes)
		if (pass->frame != MODEL_NONE) {
			summary->tallies[pass->frame].n_passes++;
			summary->tallies[pass->frame].cost_ns +=
				summary->pass_costs[pass - model->passes];
			summary->tallies[pass->frame].context_rolls += pass->context_rolls;
		}
}

struct gap_counter {
	struct frame_summary *summary;
	/* Of the gap before. */
	uint32_t frame;
};

/* A gap goes by its middle, since a job begins a little before its first wave. */
static int count_gap(void *userdata, const struct job_gap *gap) {
	struct gap_counter *counter = userdata;
	struct frame_summary *summary = counter->summary;
	const struct model *model = summary->selection->model;
	uint64_t middle = MAX(job_model_time(model, gap->start_ns + gap->duration_ns / 2), 0);
	uint32_t frame = counter->frame = model_frame_at(model, middle, counter->frame);

	if (frame == MODEL_NONE)
		return 0;

	struct frame_tally *tally = &summary->tallies[frame];
	for (unsigned cause = 0; cause < JOB_GAP_CAUSES; cause++)
		tally->gap_ns[cause] += gap->share_ns[cause];
	if (gap->share_ns[JOB_GAP_OTHER_PROCESS] > tally->other_ns) {
		tally->other_ns = gap->share_ns[JOB_GAP_OTHER_PROCESS];
		tally->other = gap->other;
	}
	return 0;
}

static int count_gaps(struct frame_summary *summary) {
	const struct model *model = summary->selection->model;

	summary->has_gaps = model->n_frames > 0 && model->jobs && model->clock.has_monotonic &&
			    (model->clock.aligned || model->n_events == 0 ||
			     watch_span(model, &(struct model_span){0})) &&
			    model->frame_process < model->jobs->n_processes &&
			    model->jobs->processes[model->frame_process].paired > 0;
	return summary->has_gaps ? job_trace_each_gap(model->jobs, model->frame_process, count_gap,
						      &(struct gap_counter){summary, MODEL_NONE})
				 : 0;
}

/* What medians are taken of. The shares are of a frame's duration. */
enum measure {
	MEASURE_GAP_SHARE,
	MEASURE_DURATION = MEASURE_GAP_SHARE + JOB_GAP_CAUSES,
	MEASURE_GPU,
	MEASURE_EVENTS,
	MEASURE_GPU_SHARE,
	MEASURE_WORK_SHARE,
	MEASURES,
};

static inline double measure_frame(const struct frame_summary *summary, size_t index,
				   enum measure measure) {
	const struct model_frame *frame = &summary->selection->model->frames[index];
	double duration = frame->duration_ns != MODEL_NO_TIME ? (double)frame->duration_ns : NAN;

	switch (measure) {
	case MEASURE_DURATION:
		return duration;
	case MEASURE_GPU:
		return (double)frame->gpu_ns;
	case MEASURE_EVENTS:
		return frame->n_events;
	case MEASURE_GPU_SHARE:
		return ratio((double)frame->gpu_ns, duration);
	case MEASURE_WORK_SHARE:
		return ratio((double)(frame->end_ns - frame->start_ns), duration);
	default:
		return ratio((double)summary->tallies[index].gap_ns[measure], duration);
	}
}

static uint64_t as_time(double time) {
	return isnan(time) ? MODEL_NO_TIME : (uint64_t)fmin(round(time), 0x1p63);
}

static int find_medians(struct frame_summary *summary, double medians[static MEASURES]) {
	_cleanup_free_ double *values = array_new(summary->n_measured, sizeof(*values));

	if (!values)
		return -ENOMEM;
	for (enum measure measure = 0; measure < MEASURES; measure++) {
		double worst = NAN;
		size_t count = 0;

		for (size_t i = 0; i < summary->selection->model->n_frames; i++)
			if (summary->tallies[i].measured &&
			    (measure != MEASURE_EVENTS ||
			     summary->selection->model->frames[i].traced)) {
				values[count] = measure_frame(summary, i, measure);
				worst = isnan(worst) || values[count] > worst ? values[count]
									      : worst;
				count += !isnan(values[count]);
			}
		medians[measure] = quantile(values, count, 0.5);
		if (measure == MEASURE_DURATION || measure == MEASURE_GPU)
			*(measure == MEASURE_GPU ? &summary->worst_gpu_ns : &summary->worst_ns) =
				as_time(worst);
	}
	summary->median_ns = as_time(medians[MEASURE_DURATION]);
	summary->median_gpu_ns = as_time(medians[MEASURE_GPU]);
	summary->gpu_share = medians[MEASURE_GPU_SHARE] > 1 ? 1 : medians[MEASURE_GPU_SHARE];
	return 0;
}

/* Waves leave out barriers and copies. Without jobs, the pauses inside a frame are taken for those.
 */
static enum frame_bound find_bound(const struct frame_summary *summary, const double *medians) {
	static const enum frame_bound bounds[JOB_GAP_CAUSES] = {
		[JOB_GAP_NOTHING_SUBMITTED] = BOUND_CPU,
		[JOB_GAP_WAITING] = BOUND_WAITING,
		[JOB_GAP_OTHER_PROCESS] = BOUND_OTHER_PROCESS,
	};
	unsigned largest = 0;
	double gaps = 0;

	if (isnan(summary->gpu_share))
		return BOUND_UNKNOWN;
	if (!summary->has_gaps)
		return medians[MEASURE_WORK_SHARE] >= GPU_BOUND_SHARE && summary->gpu_share > 0.5
			       ? BOUND_GPU
			       : BOUND_CPU;
	for (unsigned cause = 0; cause < JOB_GAP_CAUSES; cause++) {
		gaps += medians[cause];
		largest = medians[cause] > medians[largest] ? cause : largest;
	}
	return 1 - gaps >= GPU_BOUND_SHARE ? BOUND_GPU : bounds[largest];
}

static int check_refresh(struct frame_summary *summary) {
	struct display displays[MAX_DISPLAYS];

	if (summary->bound != BOUND_CPU && summary->bound != BOUND_WAITING)
		return 0;

	int count = find_displays(summary->selection->model->jobs, displays);
	FOREACH_ARRAY (display, displays, MAX(count, 0)) {
		double refreshes = ratio((double)summary->median_ns, (double)display->period_ns);

		if (round(refreshes) <= MAX_REFRESHES &&
		    fabs(refreshes - round(refreshes)) < REFRESH_TOLERANCE * refreshes) {
			summary->bound = BOUND_DISPLAY;
			summary->refresh_ns = display->period_ns;
		}
	}
	return MIN(count, 0);
}

static uint32_t find_typical(const struct frame_summary *summary, const double *medians) {
	const struct model *model = summary->selection->model;
	uint32_t typical = MODEL_NONE;
	double least = INFINITY;

	for (uint32_t i = 0; i < model->n_frames; i++) {
		double distance = summary->n_measured > 0 ? 0 : -(double)model->frames[i].gpu_ns;

		if (summary->n_measured > 0 ? !summary->tallies[i].measured
					    : !selection_has_frame(summary->selection, i))
			continue;
		for (enum measure measure = MEASURE_DURATION; measure <= MEASURE_EVENTS; measure++)
			distance += fmax(
				fabs(ratio(measure_frame(summary, i, measure), medians[measure]) -
				     1),
				0);
		/* Only a traced frame has passes to show. */
		distance += model->frames[i].traced ? 0 : UNTRACED_DISTANCE;
		if (distance < least) {
			least = distance;
			typical = i;
		}
	}
	return typical;
}

int frame_summary_init(struct frame_summary *summary, const struct selection *selection,
		       const double *costs) {
	const struct model *model = selection->model;
	double medians[MEASURES];

	*summary = (struct frame_summary){
		.selection = selection,
		.tallies = array_new(model->n_frames, sizeof(*summary->tallies)),
		.pass_costs = array_new(model->n_passes, sizeof(*summary->pass_costs)),
	};
	if (!summary->tallies || !summary->pass_costs)
		return -ENOMEM;
	count_frames(summary);
	count_passes(summary, costs);
	if (count_gaps(summary) < 0 || find_medians(summary, medians) < 0)
		return -ENOMEM;
	summary->bound = find_bound(summary, medians);
	summary->typical = find_typical(summary, medians);
	return check_refresh(summary) ?: find_outliers(summary) ?: find_hitch(summary);
}

void frame_summary_done(struct frame_summary *summary) {
	free(summary->tallies);
	free(summary->pass_costs);
}

static int compare_indices(const void *left, const void *right) {
	return CMP(*(const uint32_t *)left, *(const uint32_t *)right);
}

uint32_t *frame_costliest_passes(const struct frame_summary *summary, uint32_t frame, size_t top,
				 size_t *ret_count) {
	const struct model *model = summary->selection->model;
	uint32_t *passes = calloc(summary->tallies[frame].n_passes + 1, sizeof(*passes));
	size_t count = 0;

	if (!passes)
		return NULL;
	for (uint32_t i = 0; i < model->n_passes; i++)
		if (model->passes[i].frame == frame && selection_has_pass(summary->selection, i))
			passes[count++] = i;
	qsort_r(passes, count, sizeof(*passes), compare_by_cost, summary->pass_costs);
	*ret_count = MIN(count, top);
	ARRAY_SORT(passes, *ret_count, compare_indices);
	return passes;
}
