/* SPDX-License-Identifier: MIT */
#include "export/figures.h"
#include "export/header.h"
#include "export/report/frames.h"
#include "export/report/jobs.h"
#include "export/report/report.h"

#define EMIT_INDEX(json, key, index) EMIT_IF((index) != MODEL_NONE, emit_u64, json, key, index)

static void emit_span(struct emitter *json, const struct model *model, uint64_t start,
		      uint64_t duration) {
	emit_time(json, model, "start", start);
	emit_time(json, model, "duration", duration);
}

/* Disturbed events are in no total, but they are listed, so that every wave is accounted for. */
static bool get_event(const void *userdata, struct figure_row *row, size_t index) {
	const struct summary *summary = userdata;

	figure_row_of_event(row, summary, index);
	return selection_lists_event(summary->selection, index);
}

static bool get_shader_group(const void *userdata, struct figure_row *row, size_t index) {
	const struct summary *summary = userdata;

	figure_row_of_group(row, summary, &summary->shaders.groups[index]);
	return true;
}

static bool get_label_group(const void *userdata, struct figure_row *row, size_t index) {
	const struct summary *summary = userdata;

	figure_row_of_group(row, summary, &summary->labels.groups[index]);
	return true;
}

static bool get_shader(const void *shaders, struct figure_row *row, size_t index) {
	figure_row_of_shader(row, (const struct model_shader *)shaders + index);
	return true;
}

static void emit_label(const void *userdata, struct emitter *json, size_t index) {
	const struct model *model = userdata;
	const struct model_label *label = &model->labels[index];

	emit_row(json, NULL);
	emit_string(json, "name", label->name);
	EMIT_INDEX(json, "parent", label->parent);
	emit_span(json, model, label->start_ns, label->duration_ns);
	emit_bool(json, "point", label->point);
	emit_end(json);
}

static void emit_command_buffer(const void *userdata, struct emitter *json, size_t index) {
	const struct model *model = userdata;
	const struct model_command_buffer *buffer = &model->command_buffers[index];

	emit_row(json, NULL);
	emit_u64(json, "id", buffer->id);
	emit_string(json, "queue", model->queues[buffer->queue].name);
	emit_span(json, model, buffer->start_ns, buffer->duration_ns);
	emit_end(json);
}

/* What events refer to by index, and so no filter narrows. */
static void emit_references(struct emitter *json, const struct summary *summary) {
	const struct model *model = summary->model;

	emit_figure_rows(json, "shaders", summary, SHADER_JSON, model->n_shaders, get_shader,
			 model->shaders);
	emit_array(json, "labels");
	emit_items(json, model->n_labels, emit_label, model);
	emit_end(json);
	emit_array(json, "command_buffers");
	emit_items(json, model->n_command_buffers, emit_command_buffer, model);
	emit_end(json);
}

static void emit_barrier(const void *userdata, struct emitter *json, size_t index) {
	const struct selection *selection = userdata;
	const struct model *model = selection->model;
	const struct model_barrier *barrier = &model->barriers[index];

	if (!selection_has_barrier(selection, barrier))
		return;
	emit_row(json, NULL);
	emit_span(json, model, barrier->start_ns,
		  barrier->ended ? barrier->duration_ns : MODEL_NO_TIME);
	emit_bool(json, "cut", barrier->ended && filter_cuts(&selection->filter, SPAN_OF(barrier)));
	emit_string(json, "reason", barrier->reason);
	emit_bool(json, "internal", barrier->internal);
	emit_string(json, "queue", model->queues[barrier->queue].name);
	EMIT_INDEX(json, "label", barrier->label);
	EMIT_IF(barrier->ended, emit_u64, json, "layout_transitions", barrier->layout_transitions);
	if (barrier->ended) {
		emit_list(json, "actions");
		for (unsigned bit = 0; bit < 32; bit++)
			if (barrier->actions >> bit & 1 && marker_barrier_action_name(bit))
				emit_string(json, NULL, marker_barrier_action_name(bit));
		emit_end(json);
	} else {
		emit_null(json, "actions");
	}
	emit_end(json);
}

static void emit_barriers(struct emitter *json, const struct summary *summary) {
	emit_array(json, "barriers");
	emit_items(json, summary->model->n_barriers, emit_barrier, summary->selection);
	emit_end(json);
}

static void emit_queue_events(struct emitter *json, const struct model *model) {
	static const char *const types[] = {
		[RGP_QUEUE_SUBMIT] = "submit",
		[RGP_QUEUE_SIGNAL] = "signal",
		[RGP_QUEUE_WAIT] = "wait",
		[RGP_QUEUE_PRESENT] = "present",
	};

	emit_array(json, "queue_events");
	for (size_t i = 0; i < model->n_queue_events; i++) {
		const struct model_queue_event *event = &model->queue_events[i];

		emit_row(json, NULL);
		EMIT_IF(event->type < ELEMENTSOF(types), emit_string, json, "type",
			types[event->type]);
		emit_string(json, "queue", model->queues[event->queue].name);
		emit_u64(json, "frame", event->frame);
		emit_span(json, model, event->start_ns, event->duration_ns);
		emit_end(json);
	}
	emit_end(json);
}

static void emit_activity(struct emitter *json, const struct summary *summary) {
	const struct model *model = summary->model;
	const struct activity *activity = &summary->activity;

	if (activity->span.duration_ns == 0) {
		emit_null(json, "activity");
		return;
	}
	emit_object(json, "activity");
	emit_span(json, model, activity->span.start_ns, activity->span.duration_ns);
	emit_time(json, model, "busy", activity->busy_ns);
	emit_time(json, model, "idle", activity->idle_ns);
	emit_time(json, model, "disturbed", activity->disturbed_ns);
	emit_time(json, model, "unknown", activity->unknown_ns);
	emit_time(json, model, "eventless", summary->eventless_ns);
	emit_time(json, model, "trace_stall", activity->trace_stall.duration_ns);
	emit_time(json, model, "power_stall", activity->power_stall.duration_ns);
	emit_time(json, model, "barrier_idle",
		  model->n_barriers > 0 ? activity->barrier_idle_ns : MODEL_NO_TIME);
	emit_double(json, "resident_waves", activity->resident_waves);
	emit_double(json, "occupancy", occupancy_share(model, activity->resident_waves));
	emit_bool(json, "all_idle_listed", activity->n_gaps == activity->idle.count);

	emit_array(json, "idle");
	for (size_t i = 0; i < activity->n_gaps; i++) {
		const struct idle_gap *gap = &activity->gaps[i];

		emit_row(json, NULL);
		emit_span(json, model, gap->start_ns, gap->duration_ns);
		emit_time(json, model, "barrier",
			  model->n_barriers > 0 ? gap->barrier_ns : MODEL_NO_TIME);
		emit_end(json);
	}
	emit_end(json);
	emit_end(json);
}

static void emit_causes(struct emitter *json, const struct model *model,
			const struct model_span *spans, size_t count) {
	FOREACH_ARRAY (span, spans, count) {
		emit_row(json, NULL);
		emit_span(json, model, span->start_ns, span->duration_ns);
		emit_string(json, "cause", span->cause);
		emit_end(json);
	}
}

static void emit_doubts(struct emitter *json, const struct summary *summary) {
	const struct activity *activity = &summary->activity;
	const struct model *model = summary->model;

	emit_array(json, "disturbed");
	emit_causes(json, model, model->disturbed, model->n_disturbed);
	emit_end(json);

	emit_array(json, "stalls");
	emit_causes(json, model, activity->stalls.items, activity->stalls.count);
	emit_end(json);

	emit_array(json, "unknown");
	emit_causes(json, model, activity->lost.items, activity->lost.count);
	emit_causes(json, model, summary->jobs.unknown.items, summary->jobs.unknown.count);
	emit_end(json);
}

static void emit_absent_counter(struct emitter *json, const struct model *model,
				const struct absent_counter *absent) {
	emit_row(json, NULL);
	emit_string(json, "name", absent->name);
	emit_string(json, "unit", absent->unit);
	emit_u64(json, "samples", 0);
	emit_null(json, "value");
	emit_bool(json, "raw", absent->raw);
	emit_null(json, "unmoved");
	emit_span(json, model, MODEL_NO_TIME, MODEL_NO_TIME);
	emit_string(json, "reason", absent->reason);
	emit_end(json);
}

static void emit_counters(struct emitter *json, const struct summary *summary) {
	emit_array(json, "counters");
	for (size_t i = 0; i < summary->model->n_counters; i++) {
		const struct model_counter *counter = &summary->model->counters[i];
		struct model_span sampled = selection_sampled(summary->selection, counter);

		emit_row(json, NULL);
		emit_string(json, "name", counter->name);
		emit_string(json, "unit", counter->unit);
		emit_u64(json, "samples", counter->n_samples);
		emit_double(json, "value", selection_counter(summary->selection, counter));
		emit_bool(json, "raw", counter->raw);
		emit_bool(json, "unmoved", counter->unmoved);
		emit_span(json, summary->model, sampled.start_ns, sampled.duration_ns);
		emit_null(json, "reason");
		emit_end(json);
	}
	FOREACH_ARRAY (absent, summary->absent_counters, summary->n_absent_counters)
		emit_absent_counter(json, summary->model, absent);
	emit_end(json);
}

static void emit_scope(struct emitter *json, const struct summary *summary) {
	const struct filter *filter = &summary->selection->asked;
	const struct model *model = summary->model;
	bool known = model->verdict.waves_known;

	emit_row(json, "filter");
	emit_string(json, "shader", filter->shader);
	emit_string(json, "label", filter->label);
	emit_time(json, model, "from", filter->from > 0 ? filter->from : MODEL_NO_TIME);
	emit_time(json, model, "to", filter_end(filter));
	emit_end(json);

	EMIT_IF(known, emit_u64, json, "waves", summary->waves);
	EMIT_IF(known, emit_u64, json, "unmatched_waves", summary->unmatched_waves);
	emit_u64(json, "unlisted_events", model->unlisted_events);
}

int report_write_json(const struct selection *selection, const struct report_options *options,
		      FILE *out, struct error *error) {
	_cleanup_(summary_done) struct summary summary = {0};
	struct emitter json = {.out = out};

	int r = summary_init(&summary, selection, options->pid, error);
	if (r < 0)
		return r;

	emit_object(&json, NULL);
	if (header_emit(&json, summary.model) < 0)
		return error_oom(error);
	emit_scope(&json, &summary);
	if (watch_emit(&json, &summary) < 0)
		return error_oom(error);
	frames_emit(&json, &summary);
	emit_activity(&json, &summary);
	emit_doubts(&json, &summary);
	emit_counters(&json, &summary);
	emit_figure_rows(&json, "by_shader", &summary, SHADER_GROUP_JSON, summary.shaders.n_groups,
			 get_shader_group, &summary);
	emit_figure_rows(&json, "by_label", &summary, LABEL_GROUP_JSON, summary.labels.n_groups,
			 get_label_group, &summary);
	emit_figure_rows(&json, "events", &summary, EVENT_JSON, summary.model->n_events, get_event,
			 &summary);
	emit_barriers(&json, &summary);
	emit_references(&json, &summary);
	emit_queue_events(&json, summary.model);
	if (job_summary_emit(&json, &summary.jobs) < 0)
		return error_oom(error);
	emit_end(&json);
	return 0;
}
