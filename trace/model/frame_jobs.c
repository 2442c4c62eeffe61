/* SPDX-License-Identifier: MIT */
/* Divides a process's kernel jobs into frames, in the order in which it submitted them. */
#include "common/util/index_map.h"
#include "trace/jobs/jobs.h"
#include "trace/model/frames.h"
#include "trace/model/result.h"

#define MIN_PRESENTS 2
/* A compositor and a display can skip a frame, so alone they count only if they are regular. */
#define MIN_SHOWN_FRAMES 4
#define MIN_REGULAR_SHARE 0.9

struct own_jobs {
	const struct job_trace *trace;
	struct timed_index *order;
	size_t count;
};

static void own_jobs_done(struct own_jobs *own) {
	free(own->order);
}

static const struct job *job_at(const struct own_jobs *own, size_t index) {
	return &own->trace->jobs[own->order[index].index];
}

static int own_jobs_init(struct own_jobs *own, const struct job_trace *trace, uint32_t process) {
	*own = (struct own_jobs){trace, array_new(trace->n_jobs, sizeof(*own->order))};
	if (!own->order)
		return -ENOMEM;
	for (uint32_t i = 0; i < trace->n_jobs; i++) {
		const struct job *job = &trace->jobs[i];

		if (job->process == process && job_first_seen(job) >= trace->covered_from_ns)
			own->order[own->count++] = (struct timed_index){job_first_seen(job), i};
	}
	return timed_index_sort(&own->order, own->count);
}

static int find_period(const struct own_jobs *own, struct period *ret) {
	_cleanup_free_ struct period_item *items = array_new(own->count, sizeof(*items));

	if (!items)
		return -ENOMEM;
	for (size_t i = 0; i < own->count; i++) {
		const struct job *job = job_at(own, i);
		uint64_t kind = hash_add(hash_add(0, job->context), job->ring);

		/* A program that the GPU holds back still submits each frame in a burst. */
		items[i] = (struct period_item){
			.start_ns = job_first_seen(job),
			.duration_ns = job_is_paired(job) ? job->done_ns - job->start_ns : 0,
			.pause_ns = own->order[i].time - own->order[i - (i > 0)].time,
			.kind = kind,
			.sized_kind = kind,
			.may_begin_round = true,
		};
	}
	return period_find(items, own->count, false, ret);
}

static bool flips_between(const struct job_trace *trace, size_t *next, uint64_t from_ns,
			  uint64_t to_ns) {
	while (*next < trace->n_vblanks &&
	       (trace->vblanks[*next].time_ns < from_ns || !trace->vblanks[*next].flip))
		(*next)++;
	return *next < trace->n_vblanks && trace->vblanks[*next].time_ns < to_ns;
}

static int cut_at_ends(const struct own_jobs *own, enum model_frame_evidence evidence,
		       struct period *ret) {
	size_t next_vblank = 0;

	period_done(ret);
	*ret = (struct period){array_new(own->count + 1, sizeof(uint32_t)), 1, .delimited = true};
	if (!ret->starts)
		return -ENOMEM;
	for (size_t i = 1; i < own->count; i++) {
		const struct job *job = job_at(own, i - 1), *next = job_at(own, i);

		if (evidence == MODEL_FRAMES_BY_KERNEL_PRESENTS ? job->presented
		    : evidence == MODEL_FRAMES_BY_COMPOSITOR
			    ? job->awaited
			    : job_is_paired(job) && flips_between(own->trace, &next_vblank,
								  job->done_ns, next->done_ns))
			ret->starts[ret->n_rounds++] = i;
	}
	ret->starts[ret->n_rounds] = own->count;
	return 0;
}

static bool is_regular(const struct period *period) {
	const uint32_t *starts = period->starts;
	size_t equal = 0;

	for (size_t i = 1; i + 2 < period->n_rounds; i++)
		equal += starts[i + 1] - starts[i] == starts[i + 2] - starts[i + 1];
	return period->n_rounds > MIN_SHOWN_FRAMES &&
	       (double)equal >= MIN_REGULAR_SHARE * (double)(period->n_rounds - 3);
}

static bool agrees(const struct period *shown, size_t n_expected) {
	if (n_expected == 0)
		return is_regular(shown);
	return shown->n_rounds > MIN_PRESENTS && shown->n_rounds + 1 >= n_expected &&
	       shown->n_rounds <= n_expected + 1;
}

/* Gives the evidence, or -ENOMEM. */
static int choose_cuts(const struct own_jobs *own, size_t n_expected, struct period *ret) {
	_cleanup_(period_done) struct period period = {0};

	if (cut_at_ends(own, MODEL_FRAMES_BY_KERNEL_PRESENTS, ret) < 0)
		return -ENOMEM;
	if (ret->n_rounds > MIN_PRESENTS)
		return MODEL_FRAMES_BY_KERNEL_PRESENTS;

	if ((n_expected == 0 && find_period(own, &period) < 0) ||
	    cut_at_ends(own, MODEL_FRAMES_BY_COMPOSITOR, ret) < 0)
		return -ENOMEM;
	if (agrees(ret, n_expected ?: period.n_rounds))
		return MODEL_FRAMES_BY_COMPOSITOR;
	/* A flip can come in the middle of a later frame, so events know better where that ends. */
	if (n_expected > 0)
		return MODEL_FRAMES_NONE;

	if (cut_at_ends(own, MODEL_FRAMES_BY_FLIPS, ret) < 0)
		return -ENOMEM;
	if (agrees(ret, period.n_rounds) && is_regular(ret))
		return MODEL_FRAMES_BY_FLIPS;
	period = TAKE(*ret, period);
	return ret->n_rounds > 0 ? MODEL_FRAMES_BY_JOB_PERIOD : MODEL_FRAMES_NONE;
}

int frame_jobs(const struct model *model, size_t n_expected, struct framing *ret) {
	_cleanup_(own_jobs_done) struct own_jobs own = {0};
	_cleanup_(period_done) struct period period = {0};

	if (!model->jobs || model->frame_process == MODEL_NONE || !model->clock.has_monotonic)
		return 0;
	if (own_jobs_init(&own, model->jobs, model->frame_process) < 0)
		return -ENOMEM;

	int evidence = own.count > 0 ? choose_cuts(&own, n_expected, &period) : MODEL_FRAMES_NONE;
	if (evidence <= MODEL_FRAMES_NONE)
		return evidence;
	*ret = (struct framing){
		.evidence = evidence,
		.frames = array_new(model->jobs->n_jobs, sizeof(*ret->frames)),
		.n_frames = period.n_rounds,
		.first_is_whole = period.first_is_whole,
		.delimited = period.delimited,
		.of_jobs = true,
	};
	if (!ret->frames)
		return -ENOMEM;
	for (size_t i = 0; i < model->jobs->n_jobs; i++)
		ret->frames[i] = MODEL_NONE;
	for (uint32_t frame = 0; frame < period.n_rounds; frame++)
		for (size_t i = period.starts[frame]; i < period.starts[frame + 1]; i++)
			ret->frames[own.order[i].index] = frame;
	return 0;
}

/* The time in which all of the program's work is known. */
static struct job_span find_recorded(const struct result *result) {
	if (result->watch.known)
		return (struct job_span){result->watch.start_ns.value, result->watch.end_ns.value};
	return (struct job_span){result->window.start_ns.value, result->window.end_ns.value};
}

/* A job belongs to the frame that was marked last before its submit. */
int frame_jobs_by_marks(const struct model *model, struct framing *ret) {
	const struct result *result = model->capture_result;
	_cleanup_(own_jobs_done) struct own_jobs own = {0};

	if (!result || result->marks.frames.count < 2 || !model->jobs ||
	    model->target == MODEL_NONE || model->frame_process != model->target ||
	    !model->clock.has_monotonic || !model->clock.aligned)
		return 0;
	if (own_jobs_init(&own, model->jobs, model->frame_process) < 0)
		return -ENOMEM;
	if (own.count == 0)
		return 0;

	const struct result_mark *marks = result->marks.frames.items;
	struct job_span recorded = find_recorded(result);
	size_t n_marks = result->marks.frames.count, frame = 0;
	*ret = (struct framing){
		.evidence = MODEL_FRAMES_BY_MARKS,
		.frames = array_new(model->jobs->n_jobs, sizeof(*ret->frames)),
		.n_frames = n_marks + 1,
		.delimited = true,
		.of_jobs = true,
		.whole = calloc(n_marks + 1, sizeof(*ret->whole)),
	};
	if (!ret->frames || !ret->whole)
		return -ENOMEM;

	for (size_t i = 1; i < n_marks; i++)
		ret->whole[i] = marks[i - 1].start_ns.value >= recorded.start_ns &&
				marks[i].start_ns.value <= recorded.end_ns;
	for (size_t i = 0; i < model->jobs->n_jobs; i++)
		ret->frames[i] = MODEL_NONE;
	for (size_t i = 0; i < own.count; i++) {
		while (frame < n_marks && marks[frame].start_ns.value <= own.order[i].time)
			frame++;
		ret->frames[own.order[i].index] = frame;
		ret->whole[frame] &= job_at(&own, i)->done_ns <= recorded.end_ns;
	}
	return 0;
}
