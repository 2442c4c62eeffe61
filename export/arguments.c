/* SPDX-License-Identifier: MIT */
#include <stdio.h>

#include "common/util/text.h"
#include "export/arguments.h"
#include "export/number.h"
#include "trace/model/result.h"

static const char *slice_kind_name(const struct timeline *timeline, const struct slice *slice) {
	static const char *const slices[] = {
		[SLICE_JOB] = "job",
		[SLICE_QUEUE_EVENT] = "queue event",
		[SLICE_COMMAND_BUFFER] = "command buffer",
		[SLICE_LABEL] = "label",
		[SLICE_BARRIER] = "barrier",
		[SLICE_FRAME] = "frame",
		[SLICE_PASS] = "pass",
		[SLICE_MARKED_SPAN] = "span",
		[SLICE_VBLANK] = "vblank",
		[SLICE_EVICTION] = "eviction",
		[SLICE_UNMATCHED_JOB] = "unmatched job",
		[SLICE_STRAY] = "stray event",
		[SLICE_DISTURBED] = "disturbed",
		[SLICE_STALL] = "stall",
		[SLICE_UNKNOWN] = "unknown",
	};
	static const char *const events[] = {
		[MODEL_EVENT_DRAW] = "draw",
		[MODEL_EVENT_DISPATCH] = "dispatch",
		[MODEL_EVENT_OTHER] = "command",
	};

	return slices[slice->kind] ?: events[timeline->model->events[slice->index].kind];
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
	if (job_interval(from_ns, to_ns) != JOB_NO_TIME)
		add_count(arguments, name, job_interval(from_ns, to_ns));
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

static void add_figure(struct arguments *arguments, const struct timeline *timeline,
		       const struct figure *figure, struct figure_row *row) {
	static const char *const axes[] = {"_x", "_y", "_z"};
	struct figure_value value = figure->get(row);

	if (!value.known || value.usual)
		return;
	if (figure->unit == UNIT_COUNTERS)
		FOREACH_ARRAY (series, timeline->event_series, timeline->n_event_series)
			add_real(arguments, "counters.", (*series)->name,
				 figure_counter(row, (*series)->counter));
	else if (figure->unit == UNIT_SIZE)
		for (unsigned i = 0; i < 3; i++)
			*number_put_u64(add(arguments, figure->key, axes[i]), value.size[i]) = '\0';
	else if (figure->unit == UNIT_LABEL)
		add_text(arguments, figure->key, timeline->model->labels[value.number].name);
	else if (figure->unit == UNIT_HEX)
		*number_put_hex(add(arguments, figure->key, ""), value.number) = '\0';
	else if (figure->unit == UNIT_FLAG)
		add_flag(arguments, figure->key, value.number);
	else if (unit_is_number(figure->unit))
		*number_put_u64(
			add(arguments, figure->key, unit_is_time(figure->unit) ? "_ns" : ""),
			value.number) = '\0';
	else if (unit_is_real(figure->unit))
		add_real(arguments, "", figure->key, value.real);
	else
		add_text(arguments, figure->key, value.text);
}

/* A slice has its own kind, name, start and duration. */
static void add_figures(struct arguments *arguments, const struct timeline *timeline,
			const struct slice *slice) {
	const struct figure_list *list = slice->kind == SLICE_EVENT   ? &timeline->event_figures
					 : slice->kind == SLICE_FRAME ? &timeline->frame_figures
								      : &timeline->pass_figures;
	struct figure_row row;

	(slice->kind == SLICE_EVENT   ? figure_row_of_event
	 : slice->kind == SLICE_FRAME ? figure_row_of_frame
				      : figure_row_of_pass)(&row, &timeline->summary, slice->index);
	FOREACH_ARRAY (figure, list->items, list->count)
		if (slice->kind == SLICE_EVENT ||
		    !(streq(figure->key, "kind") || streq(figure->key, "name") ||
		      streq(figure->key, "start") || streq(figure->key, "duration")))
			add_figure(arguments, timeline, figure, &row);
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

void slice_arguments(const struct timeline *timeline, const struct slice *slice,
		     struct arguments *ret) {
	const struct model *model = timeline->model;
	struct model_process process = slice_process(timeline, slice);

	ret->count = 0;
	add_text(ret, "kind", slice_kind_name(timeline, slice));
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
	case SLICE_UNKNOWN:
		break;
	case SLICE_MARKED_SPAN:
		add_count(ret, "tid",
			  model->capture_result->marks.spans.items[slice->index].tid.value);
		break;
	case SLICE_EVICTION:
		add_count(ret, "evicted_bytes", model->jobs->evictions[slice->index].evicted_bytes);
		add_count(ret, "restored_bytes",
			  model->jobs->evictions[slice->index].restored_bytes);
		break;
	case SLICE_VBLANK:
		add_count(ret, "crtc", model->jobs->vblanks[slice->index].crtc);
		break;
	case SLICE_PASS:
		add_text(ret, "work", pass_kind_name(model, &model->passes[slice->index]));
		add_figures(ret, timeline, slice);
		break;
	case SLICE_EVENT:
	case SLICE_FRAME:
		add_figures(ret, timeline, slice);
		break;
	case SLICE_BARRIER:
		describe_barrier(&model->barriers[slice->index], ret);
		break;
	case SLICE_DISTURBED:
		add_text(ret, "cause", model->disturbed[slice->index].cause);
		break;
	case SLICE_STALL:
		add_text(ret, "cause", model->stalls[slice->index].cause);
		break;
	}

	if (slice_is_cut(slice)) {
		add_flag(ret, "cut", true);
		*number_put_i64(add(ret, "", "start_ns"), slice->true_start_ns) = '\0';
		add_count(ret, "duration_ns", slice->true_end_ns - slice->true_start_ns);
	}
}
