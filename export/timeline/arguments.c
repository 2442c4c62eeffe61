/* SPDX-License-Identifier: MIT */
/* What there is to say about a slice. The names are promised in docs/timelines.md. */
#include <math.h>

#include "common/util/text.h"
#include "export/number.h"
#include "export/timeline/scene.h"
#include "trace/jobs/jobs.h"

struct model_process slice_process(const struct scene *scene, const struct slice *slice) {
	const struct model *model = scene->model;
	uint32_t process = model->target;

	if (slice->kind == SLICE_EVENT)
		process = model->events[slice->index].process;
	else if (slice->kind == SLICE_JOB || slice->kind == SLICE_UNMATCHED_JOB)
		process = model->jobs->jobs[slice->index].process;
	else if (slice->kind == SLICE_STRAY || slice->kind == SLICE_QUEUE_EVENT)
		process = MODEL_NONE; /* Queue timings can hold the jobs of every process. */
	return process < model->n_processes ? model->processes[process] : (struct model_process){0};
}

static const char *slice_kind_name(const struct scene *scene, const struct slice *slice) {
	static const char *const slices[] = {
		[SLICE_JOB] = "job",
		[SLICE_QUEUE_EVENT] = "queue event",
		[SLICE_COMMAND_BUFFER] = "command buffer",
		[SLICE_LABEL] = "label",
		[SLICE_BARRIER] = "barrier",
		[SLICE_UNMATCHED_JOB] = "unmatched job",
		[SLICE_STRAY] = "stray event",
		[SLICE_DISTURBED] = "disturbed",
	};
	static const char *const events[] = {
		[MODEL_EVENT_DRAW] = "draw",
		[MODEL_EVENT_DISPATCH] = "dispatch",
		[MODEL_EVENT_OTHER] = "command",
	};

	return slices[slice->kind] ?: events[scene->model->events[slice->index].kind];
}

/* Gives the place for its value. */
static char *add(struct arguments *arguments, const char *prefix, const char *name) {
	assert(arguments->count < MAX_ARGUMENTS);

	struct argument *argument = &arguments->items[arguments->count++];
	size_t length = stpcpy(argument->name, prefix) - argument->name;

	copy_text(argument->name + length, sizeof(argument->name) - length, name);
	return argument->value;
}

static void add_text(struct arguments *arguments, const char *name, const char *text) {
	if (text)
		copy_text(add(arguments, "", name), sizeof(arguments->items->value), text);
}

static void add_count(struct arguments *arguments, const char *name, uint64_t value) {
	*number_put_u64(add(arguments, "", name), value) = '\0';
}

static void add_known(struct arguments *arguments, const char *name, uint32_t value) {
	if (value != RGP_UNKNOWN)
		add_count(arguments, name, value);
}

static void add_flag(struct arguments *arguments, const char *name, bool set) {
	if (set)
		add_count(arguments, name, 1);
}

static void add_real(struct arguments *arguments, const char *prefix, const char *name,
		     double value) {
	if (isfinite(value))
		*number_put_double(add(arguments, prefix, name), value) = '\0';
}

static void add_interval(struct arguments *arguments, const char *name, uint64_t from_ns,
			 uint64_t to_ns) {
	if (from_ns != JOB_NO_TIME && to_ns != JOB_NO_TIME)
		add_count(arguments, name, to_ns > from_ns ? to_ns - from_ns : 0);
}

static void describe_job(const struct job_trace *trace, const struct job *job,
			 struct arguments *arguments) {
	if (job->tid != 0)
		add_count(arguments, "tid", job->tid);
	add_text(arguments, "ring", trace->rings[job->ring].name);
	add_count(arguments, "fence_context", job->context);
	add_count(arguments, "fence_seqno", job->seqno);
	add_interval(arguments, "scheduler_wait_ns", job->submit_ns, job->run_ns);
	add_interval(arguments, "ring_wait_ns", job->run_ns, job->start_ns);
	if (job_is_paired(job))
		return;

	char seen[32];
	snprintf(seen, sizeof(seen), "%s%s%s", job->submit_ns != JOB_NO_TIME ? "+submit" : "",
		 job->run_ns != JOB_NO_TIME ? "+run" : "",
		 job->done_ns != JOB_NO_TIME ? "+done" : "");
	add_text(arguments, "seen", seen + 1);
}

static void describe_stray(const struct job_stray *stray, struct arguments *arguments) {
	add_count(arguments, "fence_context", stray->context);
	add_count(arguments, "fence_seqno", stray->seqno);
	add_text(arguments, "seen", job_step_name(stray->step));
}

static void describe_launch(const struct model_event *event, struct arguments *arguments) {
	static const char *const local[] = {"local_size_x", "local_size_y", "local_size_z"};
	static const char *const groups[] = {"num_groups_x", "num_groups_y", "num_groups_z"};
	unsigned dimensions = 1;

	if (event->has_indirect)
		add_count(arguments, "indirect", event->indirect);
	if (event->has_local_size && event->has_num_groups) {
		for (unsigned i = 1; i < 3; i++)
			if (event->local_size[i] > 1 || event->num_groups[i] > 1)
				dimensions = i + 1;
		add_count(arguments, "work_dim", dimensions);
	}
	for (unsigned i = 0; i < 3 && event->has_local_size; i++)
		add_count(arguments, local[i], event->local_size[i]);
	for (unsigned i = 0; i < 3 && event->has_num_groups; i++)
		add_count(arguments, groups[i], event->num_groups[i]);
}

static void describe_shader(const struct model_shader *shader, struct arguments *arguments) {
	if (shader->id != 0)
		*number_put_hex(add(arguments, "", "shader_id"), shader->id) = '\0';
	add_text(arguments, "shader", shader->name);
	add_known(arguments, "vgprs", shader->resources.vgprs);
	add_known(arguments, "lds_bytes", shader->resources.lds_bytes);
	add_known(arguments, "wave_size", shader->resources.wave_size);
	add_text(arguments, "limiter", model_limiter_name(shader->limiter));
}

static void describe_event(const struct scene *scene, uint32_t index, struct arguments *arguments) {
	const struct model *model = scene->model;
	const struct model_event *event = &model->events[index];
	double resident = model_event_occupancy(event);

	add_count(arguments, "event", index);
	if (event->label != MODEL_NONE)
		add_text(arguments, "label", model->labels[event->label].name);
	add_flag(arguments, "inferred", event->inferred);
	describe_launch(event, arguments);
	if (event->shader != MODEL_NONE)
		describe_shader(&model->shaders[event->shader], arguments);

	add_count(arguments, "waves", event->waves);
	add_real(arguments, "", "resident_waves", resident);
	if (model->gpu.wave_slots > 0)
		add_real(arguments, "", "occupancy_percent",
			 100 * resident / model->gpu.wave_slots);
	for (size_t i = 0; i < scene->n_event_series; i++)
		add_real(arguments, "counters.", scene->event_series[i]->name,
			 model_event_counter(model, event, scene->event_series[i]->counter));
	add_flag(arguments, "disturbed", event->disturbed);
	add_flag(arguments, "unfinished", event->unfinished);
}

static void describe_barrier(const struct model_barrier *barrier, struct arguments *arguments) {
	add_text(arguments, "reason", barrier->reason);
	add_count(arguments, "internal", barrier->internal);
	add_flag(arguments, "unfinished", !barrier->ended);
	if (!barrier->ended)
		return;

	char *actions = add(arguments, "", "actions");
	size_t length = 0, size = sizeof(arguments->items->value);

	snprintf(actions, size, "none");
	for (unsigned bit = 0; bit < 32 && length < size; bit++)
		if ((barrier->actions >> bit & 1) && marker_barrier_action_name(bit))
			length += snprintf(actions + length, size - length, "%s%s",
					   length > 0 ? ", " : "", marker_barrier_action_name(bit));
	add_count(arguments, "layout_transitions", barrier->layout_transitions);
}

void slice_arguments(const struct scene *scene, const struct slice *slice, struct arguments *ret) {
	const struct model *model = scene->model;
	struct model_process process = slice_process(scene, slice);

	ret->count = 0;
	add_text(ret, "kind", slice_kind_name(scene, slice));
	add_text(ret, "process", process.name);
	if (process.pid != 0)
		add_count(ret, "pid", process.pid);

	switch ((enum slice_kind)slice->kind) {
	case SLICE_JOB:
	case SLICE_UNMATCHED_JOB:
		describe_job(model->jobs, &model->jobs->jobs[slice->index], ret);
		break;
	case SLICE_STRAY:
		describe_stray(&model->jobs->strays[slice->index], ret);
		break;
	case SLICE_QUEUE_EVENT:
		add_count(ret, "frame", model->queue_events[slice->index].frame);
		break;
	case SLICE_COMMAND_BUFFER:
		add_count(ret, "id", model->command_buffers[slice->index].id);
		break;
	case SLICE_LABEL:
		break;
	case SLICE_EVENT:
		describe_event(scene, slice->index, ret);
		break;
	case SLICE_BARRIER:
		describe_barrier(&model->barriers[slice->index], ret);
		break;
	case SLICE_DISTURBED:
		add_text(ret, "cause", model->disturbed[slice->index].cause);
		break;
	}
}
