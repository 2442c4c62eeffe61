/* SPDX-License-Identifier: MIT */
/* Divides the events of the busiest queue into frames. Those of other queues follow by time. */
#include <ctype.h>
#include <strings.h>

#include "common/util/array.h"
#include "common/util/index_map.h"
#include "trace/jobs/jobs.h"
#include "trace/model/frames.h"
#include "trace/model/result.h"

static bool begins_commands(const struct model_event *event, const struct model_event *before) {
	return event->begins_commands || event->command_buffer != before->command_buffer;
}

static bool begins_job(const struct model_event *event, const struct model_event *before) {
	return event->job != before->job && event->job != MODEL_NONE && before->job != MODEL_NONE;
}

void main_events_done(struct main_events *events) {
	free(events->items);
}

static void list_main_events(struct main_events *events, const struct model *model,
			     double *weights) {
	struct main_events found = {events->items, .queue = events->queue};
	const struct model_event *before = NULL;

	FOREACH_ARRAY (event, model->events, model->n_events) {
		found.has_presents |= event->follows_present;
		if (!event_is_framed(model, event))
			continue;
		weights[event->queue] += event->kind == MODEL_EVENT_DRAW ? 1000 : 1;
		found.has_others |= event->queue != found.queue;
		if (event->queue != found.queue)
			continue;
		found.items[found.count++] = event - model->events;
		found.has_draws |= event->kind == MODEL_EVENT_DRAW;
		found.by_commands |= before && begins_commands(event, before);
		found.by_jobs |= before && begins_job(event, before);
		before = event;
	}
	*events = found;
}

/* A frame is drawn on a graphics queue, however much else runs beside it. The queue of an event in
 * the middle mostly is that one, and then one pass does. */
int main_events_init(struct main_events *events, const struct model *model) {
	_cleanup_free_ double *weights = array_new(model->n_queues, sizeof(*weights));
	uint32_t heaviest = 0;

	*events = (struct main_events){
		array_new(model->n_events, sizeof(*events->items)),
		.queue = model->n_events > 0 ? model->events[model->n_events / 2].queue : 0};
	if (!weights || !events->items)
		return -ENOMEM;
	list_main_events(events, model, weights);
	for (uint32_t queue = 0; queue < model->n_queues; queue++)
		if (weights[queue] > 1.5 * weights[heaviest])
			heaviest = queue;
	if (TAKE(events->queue, heaviest) != heaviest)
		list_main_events(events, model, weights);
	return 0;
}

/* Between two frames on the main queue, the longest pause on all queues divides the others' events.
 */
static int add_other_queues(const struct model *model, const struct main_events *main,
			    uint32_t *frames) {
	_cleanup_free_ struct timed_index *starts = array_new(model->n_events, sizeof(*starts));
	uint64_t busy_until = 0, longest = 0;
	uint32_t frame = frames[main->items[0]];
	size_t count = 0, divide = 0;

	if (!starts)
		return -ENOMEM;
	for (uint32_t i = 0; i < model->n_events; i++)
		if (event_is_framed(model, &model->events[i]))
			starts[count++] = (struct timed_index){model->events[i].start_ns, i};
	if (timed_index_sort(&starts, count) < 0)
		return -ENOMEM;

	for (size_t i = 0; i < count; i++) {
		const struct model_event *event = &model->events[starts[i].index];
		uint64_t pause = event->start_ns - MIN(busy_until, event->start_ns);

		busy_until = MAX(busy_until, span_end(SPAN_OF(event)));
		if (pause >= longest) {
			longest = pause;
			divide = i;
		}
		if (event->queue != main->queue) {
			frames[starts[i].index] = frame;
			continue;
		}
		frame = frames[starts[i].index];
		for (; divide < i; divide++)
			frames[starts[divide].index] = frame;
		longest = 0;
	}
	return 0;
}

/* `period` counts in the main events. */
static int make_framing(const struct model *model, const struct main_events *main,
			const struct period *period, enum model_frame_evidence evidence,
			struct framing *ret) {
	if (period->n_rounds == 0)
		return 0;
	*ret = (struct framing){
		.evidence = evidence,
		.frames = array_new(model->n_events, sizeof(*ret->frames)),
		.n_frames = period->n_rounds,
		.first_is_whole = period->first_is_whole,
		.delimited = period->delimited,
	};
	if (!ret->frames)
		return -ENOMEM;
	for (size_t i = 0; i < model->n_events; i++)
		ret->frames[i] = MODEL_NONE;
	for (uint32_t frame = 0; frame < period->n_rounds; frame++)
		for (size_t i = period->starts[frame]; i < period->starts[frame + 1]; i++)
			ret->frames[main->items[i]] = frame;
	return main->has_others ? add_other_queues(model, main, ret->frames) : 0;
}

bool model_label_is_frame(const struct model_label *label) {
	const char *rest = label->name + strlen("frame");

	return label->depth == 0 && strncasecmp(label->name, "frame", strlen("frame")) == 0 &&
	       rest[strspn(rest, " #:_-()[]0123456789")] == '\0';
}

/* Mesa traces from one present to the next, or else one submit. Of the first kind, only the files
 * of newer versions have queue events. */
static bool is_one_frame(const struct model *model) {
	const struct rgp_capture *capture = model->capture;
	size_t presents = 0;

	if (!capture || (model->capture_result && model->capture_result->submit.known))
		return false;
	FOREACH_ARRAY (event, model->queue_events, model->n_queue_events)
		presents += event->type == RGP_QUEUE_PRESENT;
	return presents == 1 || (capture->cpu.written_by_mesa && model->n_queue_events == 0);
}

/* Sets `begins` for the event before which a mark lies. Gives the number of marks. */
static size_t find_labels(const struct model *model, uint32_t queue, bool *begins) {
	size_t count = 0;

	FOREACH_ARRAY (label, model->labels, model->n_labels)
		if (label->queue == queue && model_label_is_frame(label))
			count += !TAKE(begins[label->first_event], true);
	return count;
}

static size_t find_presents(const struct model *model, const struct main_events *main,
			    bool *begins) {
	size_t count = 0, next = 0;

	for (size_t i = 0; main->has_presents && i < model->n_events; i++)
		count += begins[i] = model->events[i].follows_present;
	if (count > 0 || !model->clock.aligned)
		return count;
	FOREACH_ARRAY (event, model->queue_events, model->n_queue_events) {
		if (event->type != RGP_QUEUE_PRESENT || event->start_ns == MODEL_NO_TIME)
			continue;
		while (next < main->count &&
		       model->events[main->items[next]].start_ns < event->start_ns)
			next++;
		count += !TAKE(begins[next < main->count ? main->items[next] : model->n_events],
			       true);
	}
	return count;
}

static void cut_at_marks(const struct main_events *main, const bool *begins,
			 struct period *period) {
	for (size_t i = 0, next = 0; i < main->count; i++) {
		bool marked = false;

		for (; next <= main->items[i]; next++)
			marked |= begins[next];
		if (marked || i == 0)
			period->starts[period->n_rounds++] = i;
		period->first_is_whole |= marked && i == 0;
	}
	period->starts[period->n_rounds] = main->count;
}

int frame_events_by_marks(const struct model *model, const struct main_events *main,
			  struct framing *ret) {
	_cleanup_free_ bool *begins = array_new(model->n_events + 1, sizeof(*begins));
	_cleanup_(period_done) struct period period = {
		.starts = calloc(model->n_events + 2, sizeof(uint32_t)), .delimited = true};
	enum model_frame_evidence evidence = MODEL_FRAMES_BY_PRESENTS;
	bool one = is_one_frame(model);

	if (!begins || !period.starts)
		return -ENOMEM;
	if (one)
		begins[0] = true;
	else if (find_labels(model, main->queue, begins) > 1)
		evidence = MODEL_FRAMES_BY_LABELS;
	else if (find_presents(model, main, begins) == 0)
		return 0;

	cut_at_marks(main, begins, &period);
	int r = make_framing(model, main, &period, evidence, ret);

	/* A driver's own trace begins and ends at a present. */
	ret->first_is_whole |=
		evidence == MODEL_FRAMES_BY_PRESENTS && model->n_queue_events > 0 && !model->jobs;
	ret->last_is_whole =
		(one || (evidence == MODEL_FRAMES_BY_PRESENTS && begins[model->n_events])) &&
		model->verdict.state != VERDICT_TRUNCATED;
	return r;
}

/* A shader has several entries if it is launched in several ways. */
static uint64_t hash_work(const struct model *model, const struct model_event *event) {
	uint64_t hash = hash_add(0, event->kind);

	FOREACH_ARRAY (index, event->shaders, RGP_STAGE_COUNT)
		if (*index != MODEL_NONE)
			hash = hash_add(hash, model->shaders[*index].address);
	if (event->targets != MODEL_NONE)
		hash = hash_add(hash, (uint64_t)model->targets[event->targets].width << 32 |
					      model->targets[event->targets].height);
	return hash;
}

/* A present needs a submit, so a frame that draws ends with one. Jobs show only roughly where. */
static void describe_items(const struct model *model, const struct main_events *main,
			   struct period_item *items) {
	uint64_t busy_until = 0, target = 0;

	for (size_t i = 0; i < main->count; i++) {
		const struct model_event *event = &model->events[main->items[i]];
		const struct model_event *before = &model->events[main->items[i - (i > 0)]];
		bool begins = main->by_commands ? begins_commands(event, before)
						: begins_job(event, before);
		bool free = !main->has_draws ||
			    (!main->by_commands && (!main->by_jobs || event->binds_targets ||
						    event->kind != before->kind));
		uint64_t kind = hash_work(model, event);

		items[i] = (struct period_item){
			.start_ns = event->start_ns,
			.duration_ns = event->duration_ns,
			.pause_ns = i > 0 ? event->start_ns - MIN(busy_until, event->start_ns) : 0,
			.kind = kind,
			.sized_kind =
				hash_add(kind, event->kind == MODEL_EVENT_DRAW ? 0 : event->waves),
			.previous_target = target,
			.may_begin_round = i == 0 || begins || begins_job(event, before) || free,
			.begins_submit = begins,
		};
		busy_until = MAX(busy_until, span_end(SPAN_OF(event)));
		if (event->targets != MODEL_NONE)
			target = model->targets[event->targets].color_address;
		/* The trace's end cuts the last ones, which would make them kinds of their own. */
		if (i > 0 && event->unfinished && kind == items[i - 1].kind)
			items[i].sized_kind = items[i - 1].sized_kind;
	}
}

int frame_events_by_period(const struct model *model, const struct main_events *main,
			   struct framing *ret) {
	_cleanup_free_ struct period_item *items = array_new(main->count, sizeof(*items));
	_cleanup_(period_done) struct period period = {0};

	if (!items)
		return -ENOMEM;
	describe_items(model, main, items);
	if (period_find(items, main->count, true, &period) < 0)
		return -ENOMEM;
	return make_framing(model, main, &period, MODEL_FRAMES_BY_EVENT_PERIOD, ret);
}

/* An event that fits no job goes with the event before it. */
static void follow_jobs(const struct model *model, const uint32_t *of_jobs, uint32_t *frames) {
	uint32_t frame = MODEL_NONE;

	for (size_t i = 0; i < model->n_events; i++) {
		const struct model_event *event = &model->events[i];
		bool framed = event_is_framed(model, event);

		if (framed && event->job != MODEL_NONE &&
		    model->jobs->jobs[event->job].process == model->frame_process)
			frame = of_jobs[event->job];
		frames[i] = framed ? frame : MODEL_NONE;
	}
}

/* When a frame's first job on a ring was submitted and began, and when its last one was done. */
struct frame_times {
	uint64_t submit_ns, start_ns, done_ns;
};

static void time_frames(const struct model *model, const struct framing *by_jobs, uint32_t ring,
			struct frame_times *times) {
	FOREACH_ARRAY (job, model->jobs->jobs, model->jobs->n_jobs) {
		uint32_t frame = by_jobs->frames[job - model->jobs->jobs];

		if (frame == MODEL_NONE || job->ring != ring || !job_is_paired(job))
			continue;
		if (times[frame].done_ns == 0 || job->start_ns < times[frame].start_ns) {
			times[frame].submit_ns = job_first_seen(job);
			times[frame].start_ns = job->start_ns;
		}
		times[frame].done_ns = MAX(times[frame].done_ns, job->done_ns);
	}
}

static uint64_t kernel_time(const struct model *model, uint32_t event) {
	return model->events[event].start_ns + (uint64_t)model->clock.monotonic_offset_ns;
}

/* Among the main events from `first` on, finds the beginning of a command buffer that is nearest to
 * the frame's start; or gives their count. */
static size_t find_frame_start(const struct model *model, const struct main_events *main,
			       size_t first, const struct frame_times *times) {
	uint64_t nearest = UINT64_MAX;
	size_t found = main->count;

	for (size_t i = first; i < main->count; i++) {
		const struct model_event *event = &model->events[main->items[i]];
		uint64_t time = kernel_time(model, main->items[i]);
		uint64_t distance = MAX(time, times->start_ns) - MIN(time, times->start_ns);

		if (time > times->done_ns)
			break;
		if (distance < nearest &&
		    (i == 0 || begins_commands(event, &model->events[main->items[i - 1]]))) {
			nearest = distance;
			found = i;
		}
	}
	return found;
}

/* The kernel hears of a job's end late, so the first events of the next job seem to be its own. The
 * trace shows exactly where a command buffer begins. */
static int begin_with_commands(const struct model *model, const struct main_events *main,
			       const struct framing *by_jobs, uint32_t *frames) {
	_cleanup_free_ struct frame_times *times = array_new(by_jobs->n_frames, sizeof(*times));
	uint32_t job = MODEL_NONE, current = MODEL_NONE;
	size_t done = 0, first = 0;

	if (!times)
		return -ENOMEM;
	for (size_t i = 0; i < main->count && job == MODEL_NONE; i++)
		job = model->events[main->items[i]].job;
	if (job == MODEL_NONE || !main->by_commands)
		return 0;

	time_frames(model, by_jobs, model->jobs->jobs[job].ring, times);
	for (uint32_t frame = 0; frame < by_jobs->n_frames; frame++) {
		while (first < main->count &&
		       kernel_time(model, main->items[first]) < times[frame].submit_ns)
			first++;

		size_t start = find_frame_start(model, main, first, &times[frame]);
		if (start == main->count)
			continue;
		for (; done < start; done++)
			frames[main->items[done]] = current != MODEL_NONE ? current
						    : frame > 0           ? frame - 1
									  : MODEL_NONE;
		current = frame;
		first = start + 1;
	}
	for (; current != MODEL_NONE && done < main->count; done++)
		if (frames[main->items[done]] == MODEL_NONE || frames[main->items[done]] < current)
			frames[main->items[done]] = current;
	return 0;
}

int frame_events_by_jobs(const struct model *model, const struct main_events *main,
			 struct framing *framing) {
	_cleanup_free_ uint32_t *frames = array_new(model->n_events, sizeof(*frames));

	if (!frames)
		return -ENOMEM;
	follow_jobs(model, framing->frames, frames);
	if (begin_with_commands(model, main, framing, frames) < 0)
		return -ENOMEM;
	frames = TAKE(framing->frames, frames);
	/* Jobs were recorded for longer than waves. */
	framing->first_is_whole = framing->of_jobs = false;
	return 0;
}
