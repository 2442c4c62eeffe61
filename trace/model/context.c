/* SPDX-License-Identifier: MIT */
#include "common/util/array.h"
#include "trace/jobs/jobs.h"
#include "trace/model/build.h"
#include "trace/model/result.h"

static int add_queue(struct model *model, const char *name, enum rgp_queue_type type,
		     uint32_t *ret) {
	if (!name)
		return -ENOMEM;
	*ret = model->n_queues;
	model->queues[model->n_queues++] = (struct model_queue){name, type};
	return 0;
}

static int add_pipe(struct model *model, unsigned pipe, uint32_t *ret) {
	if (pipe == 0)
		return add_queue(model, "graphics", RGP_QUEUE_UNIVERSAL, ret);
	if (token_queue_is_graphics(pipe))
		return add_queue(model, model_internf(model, "graphics 0.%u", pipe),
				 RGP_QUEUE_UNIVERSAL, ret);
	return add_queue(model, model_internf(model, "compute %u.%u", pipe / 4, pipe % 4),
			 RGP_QUEUE_COMPUTE, ret);
}

static unsigned logged_pipe(const struct build *build, enum event_list list, size_t index) {
	return event_builder_list(build->events, list)->items[index].pipe;
}

/* Makes a queue of each hardware pipe in use, and gives their indices by pipe. */
static int add_pipes(struct build *build, uint32_t queues[static TOKEN_QUEUES]) {
	struct model *model = build->model;
	uint32_t used = event_builder_pipes(build->events);

	for (unsigned pipe = 0; pipe < TOKEN_QUEUES; pipe++)
		if ((used >> pipe & 1) && add_pipe(model, pipe, &queues[pipe]) < 0)
			return -ENOMEM;

	for (size_t i = 0; i < model->n_command_buffers; i++)
		model->command_buffers[i].queue =
			queues[logged_pipe(build, LIST_COMMAND_BUFFERS, i)];
	for (size_t i = 0; i < model->n_labels; i++)
		model->labels[i].queue = queues[logged_pipe(build, LIST_LABELS, i)];
	for (size_t i = 0; i < model->n_barriers; i++)
		model->barriers[i].queue = queues[logged_pipe(build, LIST_BARRIERS, i)];
	return 0;
}

static enum rgp_queue_type type_of(const struct rgp_queue *queue) {
	return queue->type <= RGP_QUEUE_DMA ? queue->type : RGP_QUEUE_UNKNOWN;
}

/* An API queue is a hardware pipe for certain only if each is the only one of its type. */
static int add_api_queues(struct model *model, uint32_t *indices) {
	static const char *const names[] = {"other", "graphics", "compute", "dma"};
	const struct rgp_capture *capture = model->capture;
	size_t api[ELEMENTSOF(names)] = {0}, pipes[ELEMENTSOF(names)] = {0};
	uint32_t pipe[ELEMENTSOF(names)] = {0};

	for (size_t i = 0; i < model->n_queues; i++) {
		pipes[model->queues[i].type]++;
		pipe[model->queues[i].type] = i;
	}
	for (size_t i = 0; i < capture->n_queues; i++)
		api[type_of(&capture->queues[i])] += indices[i];

	for (size_t i = 0; i < capture->n_queues; i++) {
		enum rgp_queue_type type = type_of(&capture->queues[i]);
		int r = 0;

		if (indices[i] == 0)
			continue;
		if (api[type] == 1 && pipes[type] == 1)
			indices[i] = pipe[type];
		else if (api[type] == 1 && pipes[type] == 0)
			r = add_queue(model, names[type], type, &indices[i]);
		else
			r = add_queue(model, model_internf(model, "%s queue %zu", names[type], i),
				      type, &indices[i]);
		if (r < 0)
			return r;
	}
	return 0;
}

static uint64_t stamped_time(const struct build *build, uint64_t ticks) {
	uint64_t ns = clock_round(build_ticks_to_ns(build, ticks));

	return build_is_timestamp(ticks) ? MIN(ns, build->model->duration_ns) : MODEL_NO_TIME;
}

static int add_queue_events(struct build *build) {
	struct model *model = build->model;
	const struct rgp_capture *capture = model->capture;
	/* First 1 for a queue that has events, then its index in the model. */
	_cleanup_free_ uint32_t *indices = calloc(capture->n_queues + 1, sizeof(*indices));

	model->queue_events =
		model_allocate(model, capture->n_queue_events, sizeof(*model->queue_events));
	if (!indices || !model->queue_events)
		return -ENOMEM;
	for (size_t i = 0; i < capture->n_queue_events; i++)
		indices[capture->queue_events[i].queue] = 1;
	if (add_api_queues(model, indices) < 0)
		return -ENOMEM;

	for (size_t i = 0; i < capture->n_queue_events; i++) {
		const struct rgp_queue_event *event = &capture->queue_events[i];
		uint64_t start = stamped_time(build, event->gpu_start),
			 end = stamped_time(build, event->gpu_end);

		if (event->type <= RGP_QUEUE_PRESENT)
			model->queue_events[model->n_queue_events++] = (struct model_queue_event){
				.type = event->type,
				.queue = indices[event->queue],
				.frame = event->frame,
				.start_ns = start,
				.duration_ns = end != MODEL_NO_TIME && start <= end ? end - start
										    : MODEL_NO_TIME,
			};
	}
	return 0;
}

/* Those of the jobs keep their indices. */
int build_processes(struct model *model) {
	const struct result_target *target =
		model->capture_result ? &model->capture_result->target : NULL;
	size_t count = model->jobs ? model->jobs->n_processes : 0;

	model->processes = model_allocate(model, count + 1, sizeof(*model->processes));
	if (!model->processes)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		model->processes[model->n_processes++] = (struct model_process){
			model->jobs->processes[i].pid, model->jobs->processes[i].name};
	if (!target || !target->known)
		return 0;

	uint32_t pid = target->pid.value;
	const char *name = target->name ?: "unknown";
	model->target =
		model->jobs && pid != 0 ? job_trace_find_process(model->jobs, pid) : MODEL_NONE;
	if (model->target == MODEL_NONE)
		model->target = model->n_processes++;
	model->processes[model->target] =
		(struct model_process){pid, model_intern(model, name, strlen(name))};
	return model->processes[model->target].name ? 0 : -ENOMEM;
}

/* The kernel hears of a job's end late, so the target's first waves can seem to be in the job of
 * another process before. They are of the ring's next job, if that is the target's and was there.
 */
static const struct job *targets_job(const struct model *model, const struct job *job,
				     uint64_t start_ns) {
	const struct job *next = job + 1;

	if (job->process == model->target || next == model->jobs->jobs + model->jobs->n_paired)
		return job;
	return next->ring == job->ring && next->process == model->target &&
			       job_first_seen(next) <= start_ns && job->process != JOB_NONE
		       ? next
		       : job;
}

static void find_job(const struct model *model, struct model_event *event, unsigned pipe) {
	event->process = model->target;
	if (!model->jobs || !model->clock.aligned || !model->clock.has_monotonic)
		return;

	bool graphics = token_queue_is_graphics(pipe);
	uint64_t start = event->start_ns + (uint64_t)model->clock.monotonic_offset_ns;
	const struct job *job =
		job_trace_attribute(model->jobs, graphics ? RGP_QUEUE_UNIVERSAL : RGP_QUEUE_COMPUTE,
				    graphics ? -1 : (int)pipe / 4, graphics ? -1 : (int)pipe % 4,
				    start, start + event->duration_ns);
	if (job && model->target == MODEL_NONE)
		event->process = job->process;
	else if (job)
		job = targets_job(model, job, start);
	if (job && (job->process == event->process || job->process == JOB_NONE))
		event->job = job - model->jobs->jobs;
}

static int compare_spans(const void *left, const void *right) {
	const struct model_span *a = left, *b = right;

	return CMP(a->start_ns, b->start_ns) ?: CMP(b->duration_ns, a->duration_ns) ?: strcmp(a->cause, b->cause);
}

static uint64_t moment(const struct model *model, struct optional time) {
	int64_t ns = (int64_t)(time.value - (uint64_t)model->clock.monotonic_offset_ns);

	return CLAMP(ns, 0, (int64_t)model->duration_ns);
}

static int add_disturbed(struct model *model) {
	const struct result_spans *list = &model->capture_result->disturbed;
	struct model_span *spans = model->disturbed =
		model_allocate(model, list->count, sizeof(*spans));
	size_t count = 0;

	if (!spans)
		return -ENOMEM;
	FOREACH_ARRAY (item, list->items, list->count) {
		uint64_t start = moment(model, item->start_ns), end = moment(model, item->end_ns);
		const char *cause = item->cause ?: "unknown";

		if (end <= start)
			continue;
		spans[count] = (struct model_span){start, end - start,
						   model_intern(model, cause, strlen(cause))};
		if (!spans[count++].cause)
			return -ENOMEM;
	}

	ARRAY_SORT(spans, count, compare_spans);
	for (size_t i = 0; i < count; i++) {
		struct model_span *last =
			model->n_disturbed > 0 ? &spans[model->n_disturbed - 1] : NULL;

		if (last && spans[i].start_ns < last->start_ns + last->duration_ns)
			last->duration_ns =
				MAX(last->duration_ns,
				    spans[i].start_ns + spans[i].duration_ns - last->start_ns);
		else
			spans[model->n_disturbed++] = spans[i];
	}
	return 0;
}

static int compare_event_to_span(const void *key, const void *item) {
	const struct model_event *event = key;
	const struct model_span *span = item;

	if (event->start_ns >= span->start_ns + span->duration_ns)
		return 1;
	return event->start_ns + event->duration_ns <= span->start_ns ? -1 : 0;
}

int build_context(struct build *build) {
	struct model *model = build->model;

	if (build_processes(model) < 0 ||
	    (model->capture_result && model->clock.has_monotonic && add_disturbed(model) < 0))
		return -ENOMEM;

	uint32_t queues[TOKEN_QUEUES] = {0};

	model->queues = calloc(TOKEN_QUEUES + (model->capture ? model->capture->n_queues : 0),
			       sizeof(*model->queues));
	if (!model->queues || (build->events && add_pipes(build, queues) < 0))
		return -ENOMEM;

	bool comparable =
		model->n_disturbed > 0 && (model->clock.aligned || build->placed_by_window);
	for (size_t i = 0; i < model->n_events; i++) {
		struct model_event *event = &model->events[i];
		unsigned pipe = logged_pipe(build, LIST_EVENTS, i);

		event->queue = queues[pipe];
		find_job(model, event, pipe);
		event->disturbed =
			comparable && bsearch(event, model->disturbed, model->n_disturbed,
					      sizeof(*model->disturbed), compare_event_to_span);
	}

	return model->capture ? add_queue_events(build) : 0;
}
