/* SPDX-License-Identifier: MIT */
/* Chooses the best evidence for frames, and measures them. */
#include "trace/model/frames.h"
#include "common/compositor.h"
#include "common/util/text.h"
#include "common/util/units.h"
#include "trace/jobs/jobs.h"
#include "trace/model/result.h"

static const struct {
	const char *name, *words;
} evidences[] = {
	[MODEL_FRAMES_BY_MARKS] = {"marks", "the program's marks"},
	[MODEL_FRAMES_BY_LABELS] = {"labels", "the program's labels"},
	[MODEL_FRAMES_BY_PRESENTS] = {"presents", "the driver's presents"},
	[MODEL_FRAMES_BY_KERNEL_PRESENTS] = {"kernel_presents", "the presents that the kernel saw"},
	[MODEL_FRAMES_BY_COMPOSITOR] = {"compositor", "the jobs that the compositor waited for"},
	[MODEL_FRAMES_BY_FLIPS] = {"flips", "the display's flips"},
	[MODEL_FRAMES_BY_EVENT_PERIOD] = {"event_period", "the period of its events"},
	[MODEL_FRAMES_BY_JOB_PERIOD] = {"job_period", "the period of its kernel jobs"},
};

const char *model_frame_evidence_name(enum model_frame_evidence evidence) {
	return evidences[evidence].name;
}

const char *model_frame_evidence_words(enum model_frame_evidence evidence) {
	return evidences[evidence].words;
}

static void framing_done(struct framing *framing) {
	free(framing->frames);
	free(framing->whole);
	*framing = (struct framing){0};
}

/* A compositor comes last, as do the hidden processes and our own worker. */
static uint32_t choose_process(const struct model *model) {
	const struct job_trace *trace = model->jobs;
	uint32_t best = MODEL_NONE;
	bool best_is_program = false;

	if (model->target != MODEL_NONE || !trace || !model->clock.aligned ||
	    !model->clock.has_monotonic)
		return model->target;
	for (uint32_t i = 0; i < trace->n_processes; i++) {
		const struct job_process *process = &trace->processes[i];
		bool is_program = process->pid != 0 && !is_compositor_name(process->name) &&
				  !streq(process->name, "sqttd-worker");

		if (best == MODEL_NONE ||
		    (CMP(is_program, best_is_program)
			     ?: CMP(process->busy_ns, trace->processes[best].busy_ns)) > 0) {
			best = i;
			best_is_program = is_program;
		}
	}
	return best;
}

uint32_t model_find_process(const struct model *model, const char *name_or_pid) {
	enum {
		COMM_LENGTH = 15
	};
	const struct job_process *processes = model->jobs ? model->jobs->processes : NULL;
	size_t count = model->jobs ? model->jobs->n_processes : 0;
	uint32_t best = MODEL_NONE;
	uint64_t pid = 0;

	(void)parse_count(name_or_pid, UINT32_MAX, &pid, NULL);
	for (uint32_t i = 0; i < model->n_processes; i++) {
		const struct model_process *process = &model->processes[i];
		bool named =
			strncmp(process->name, name_or_pid, COMM_LENGTH) == 0 ||
			(i < count && strncmp(processes[i].name, name_or_pid, COMM_LENGTH) == 0);

		if ((pid != 0 && process->pid == pid) || (named && i == model->target))
			return i;
		if (named && i < count &&
		    (best == MODEL_NONE || processes[i].busy_ns > processes[best].busy_ns))
			best = i;
	}
	return best;
}

/* A watch has jobs for much longer than events. */
static int find_framing(const struct model *model, const struct main_events *main,
			struct framing *ret) {
	bool watched = model->capture_result && model->capture_result->watch.known;
	_cleanup_(framing_done) struct framing by_jobs = {0};

	if (model->n_events == 0 && model->verdict.waves_known && !watched)
		return 0;
	if (frame_jobs_by_marks(model, ret) < 0 ||
	    (ret->n_frames == 0 && (watched || model->n_events == 0) &&
	     frame_jobs(model, 0, ret) < 0))
		return -ENOMEM;
	if (model->n_events == 0 || (watched && ret->n_frames > 0))
		return 0;
	if (ret->n_frames > 0)
		return frame_events_by_jobs(model, main, ret);
	if (frame_events_by_marks(model, main, ret) < 0)
		return -ENOMEM;
	if (ret->n_frames > 0)
		return 0;
	if (frame_events_by_period(model, main, ret) < 0 ||
	    (model->clock.aligned && frame_jobs(model, ret->n_frames, &by_jobs) < 0))
		return -ENOMEM;
	if (by_jobs.n_frames == 0)
		return 0;
	by_jobs = TAKE(*ret, by_jobs);
	return frame_events_by_jobs(model, main, ret);
}

/* When the GPU worked on an event or a job. The start is MODEL_NO_TIME if it is not known to have.
 */
static inline struct model_span span_of_work(const struct model *model, bool of_jobs,
					     size_t index) {
	if (!of_jobs)
		return SPAN_OF(&model->events[index]);

	const struct job *job = &model->jobs->jobs[index];
	uint64_t offset = (uint64_t)model->clock.monotonic_offset_ns;
	if (!job_is_paired(job) || (int64_t)(job->start_ns - offset) < 0)
		return (struct model_span){MODEL_NO_TIME};
	return (struct model_span){job->start_ns - offset, job->done_ns - job->start_ns};
}

/* For spans_overlap_near(). */
struct hints {
	size_t stalls, idle;
};

static void add_work(const struct model *model, struct model_frame *frame, bool of_jobs,
		     size_t index, struct hints *hints) {
	struct model_span part = span_new_part(span_of_work(model, of_jobs, index), &frame->end_ns);

	frame->gpu_ns += part.duration_ns;
	frame->stalled_ns +=
		spans_overlap_near(model->stalls, model->n_stalls, part, &hints->stalls);
	if (of_jobs)
		return;
	frame->gpu_ns -= spans_overlap_near(model->idle, model->n_idle, part, &hints->idle);
	frame->n_events++;
	frame->whole &= !model->events[index].unfinished;
	frame->lossy |= model->events[index].lossy;
}

static struct model_frame begin_frame(const struct model *model, const struct framing *framing,
				      uint32_t index, uint64_t start_ns) {
	struct optional number = {0};

	if (framing->whole && index > 0)
		number = model->capture_result->marks.frames.items[index - 1].number;
	return (struct model_frame){
		.start_ns = start_ns,
		.number = number.known ? number.value : MODEL_NO_TIME,
		.whole = !framing->whole || framing->whole[index],
		.traced = !framing->of_jobs,
	};
}

/* Frames are numbered as they begin, so those without any work drop out. The framing gets the new
 * numbers. */
static int measure_frames(struct model *model, struct framing *framing) {
	size_t n_items = framing->of_jobs ? model->jobs->n_jobs : model->n_events, count = 0;
	_cleanup_free_ struct timed_index *starts = array_new(n_items, sizeof(*starts));
	_cleanup_free_ struct model_frame **found = array_new(framing->n_frames, sizeof(*found));
	struct hints hints = {0};

	model->frames = array_new(framing->n_frames, sizeof(*model->frames));
	if (!starts || !found || !model->frames)
		return -ENOMEM;
	for (uint32_t i = 0; i < n_items; i++)
		if (framing->frames[i] != MODEL_NONE)
			starts[count++] = (struct timed_index){
				span_of_work(model, framing->of_jobs, i).start_ns, i};
	if (timed_index_sort(&starts, count) < 0)
		return -ENOMEM;

	for (size_t i = 0; i < count; i++) {
		uint32_t *number = &framing->frames[starts[i].index];
		struct model_frame **frame = &found[*number];

		if (starts[i].time == MODEL_NO_TIME) {
			if (*frame)
				(*frame)->lossy = true;
			*number = MODEL_NONE;
			continue;
		}
		if (!*frame) {
			*frame = &model->frames[model->n_frames++];
			**frame = begin_frame(model, framing, *number, starts[i].time);
		}
		add_work(model, *frame, framing->of_jobs, starts[i].index, &hints);
		*number = *frame - model->frames;
	}
	return 0;
}

static bool lost_jobs(const struct model *model, struct model_span span) {
	uint64_t start_ns = span.start_ns + (uint64_t)model->clock.monotonic_offset_ns;

	return model->frame_evidence != MODEL_FRAMES_BY_EVENT_PERIOD && model->jobs &&
	       job_trace_unknown_ns(model->jobs, start_ns, start_ns + span.duration_ns) > 0;
}

/* Waves that began before the trace belong to the first frame. */
static void finish_frames(struct model *model, const struct framing *framing) {
	FOREACH_ARRAY (frame, model->frames, model->n_frames) {
		bool last = frame + 1 == model->frames + model->n_frames;
		struct model_span span = {frame->start_ns,
					  (last ? frame->end_ns : frame[1].start_ns) -
						  frame->start_ns};

		frame->duration_ns = last ? MODEL_NO_TIME : span.duration_ns;
		frame->whole &=
			framing->whole || ((frame > model->frames || framing->first_is_whole) &&
					   (!last || framing->last_is_whole));
		frame->disturbed = spans_overlap(model->disturbed, model->n_disturbed, span) > 0;
		frame->lossy |= spans_overlap(model->lost, model->n_lost, span) > 0 ||
				lost_jobs(model, span);
	}
}

/* For frames that were measured by their jobs. */
static int add_events(struct model *model, const struct main_events *main,
		      struct framing *framing) {
	const struct result_window *window = &model->capture_result->window;
	uint64_t offset = (uint64_t)model->clock.monotonic_offset_ns;

	framing->n_frames = model->n_frames;
	if (frame_events_by_jobs(model, main, framing) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < model->n_events; i++)
		if (framing->frames[i] != MODEL_NONE)
			model->frames[framing->frames[i]].n_events++;
	FOREACH_ARRAY (frame, model->frames, model->n_frames)
		frame->traced = frame->start_ns + offset >= window->start_ns.value &&
				frame->end_ns + offset <= window->end_ns.value;
	return 0;
}

int model_find_frames(struct model *model, uint32_t process) {
	_cleanup_(framing_done) struct framing framing = {0};
	_cleanup_(main_events_done) struct main_events main = {0};

	free(TAKE_PTR(model->frames));
	model->n_frames = 0;
	model->frame_process = process != MODEL_NONE ? process : choose_process(model);
	if (main_events_init(&main, model) < 0 || find_framing(model, &main, &framing) < 0 ||
	    (framing.n_frames > 0 && measure_frames(model, &framing) < 0))
		return -ENOMEM;

	model->frame_evidence = model->n_frames > 0 ? framing.evidence : MODEL_FRAMES_NONE;
	model->frames_are_delimited = framing.delimited;
	finish_frames(model, &framing);
	if (framing.of_jobs && model->n_frames > 0 && model->n_events > 0 && model->clock.aligned &&
	    add_events(model, &main, &framing) < 0)
		return -ENOMEM;
	return find_passes(model, model->n_frames > 0 && !framing.of_jobs ? framing.frames : NULL);
}

uint32_t model_frame_at(const struct model *model, uint64_t time, uint32_t near) {
	size_t low = 0, high = model->n_frames;

	if ((size_t)near + 2 < high && model->frames[near].start_ns <= time &&
	    time < model->frames[near + 2].start_ns) {
		low = near + 1;
		high = near + 2;
	}
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (model->frames[middle].start_ns <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low > 0 && time < span_end(model_frame_span(&model->frames[low - 1])) ? low - 1
										     : MODEL_NONE;
}
