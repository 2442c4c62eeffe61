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
static void emit_events(struct emitter *json, const struct summary *summary) {
	struct selection listed = *summary->selection;
	struct figure_list figures;
	struct figure_row row;

	figure_list_init(&figures, EVENT_JSON);
	listed.filter.keep_disturbed = true;
	emit_array(json, "events");
	for (uint32_t i = 0; i < summary->model->n_events; i++)
		if (selection_has_event(&listed, i)) {
			figure_row_of_event(&row, summary, i);
			emit_figure_row(json, &figures, &row);
		}
	emit_end(json);
}

static void emit_groups(struct emitter *json, const struct summary *summary, const char *key,
			const struct grouping *grouping, enum figure_list_id id) {
	struct figure_list figures;
	struct figure_row row;

	figure_list_init(&figures, id);
	emit_array(json, key);
	FOREACH_ARRAY (group, grouping->groups, grouping->n_groups) {
		figure_row_of_group(&row, summary, group);
		emit_figure_row(json, &figures, &row);
	}
	emit_end(json);
}

static void emit_label(struct emitter *json, const struct model *model,
		       const struct model_label *label) {
	emit_row(json, NULL);
	emit_string(json, "name", label->name);
	EMIT_INDEX(json, "parent", label->parent);
	emit_span(json, model, label->start_ns, label->duration_ns);
	emit_bool(json, "point", label->point);
	emit_end(json);
}

static void emit_command_buffer(struct emitter *json, const struct model *model,
				const struct model_command_buffer *buffer) {
	emit_row(json, NULL);
	emit_u64(json, "id", buffer->id);
	emit_string(json, "queue", model->queues[buffer->queue].name);
	emit_span(json, model, buffer->start_ns, buffer->duration_ns);
	emit_end(json);
}

/* What events refer to by index, and so no filter narrows. */
static void emit_references(struct emitter *json, const struct model *model) {
	struct figure_list figures;
	struct figure_row row;

	figure_list_init(&figures, SHADER_JSON);
	emit_array(json, "shaders");
	FOREACH_ARRAY (shader, model->shaders, model->n_shaders) {
		figure_row_of_shader(&row, shader);
		emit_figure_row(json, &figures, &row);
	}
	emit_end(json);

	emit_array(json, "labels");
	for (size_t i = 0; i < model->n_labels; i++)
		emit_label(json, model, &model->labels[i]);
	emit_end(json);

	emit_array(json, "command_buffers");
	for (size_t i = 0; i < model->n_command_buffers; i++)
		emit_command_buffer(json, model, &model->command_buffers[i]);
	emit_end(json);
}

static void emit_barrier(struct emitter *json, const struct selection *selection,
			 const struct model_barrier *barrier) {
	const struct model *model = selection->model;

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
	const struct model *model = summary->model;

	emit_array(json, "barriers");
	for (size_t i = 0; i < model->n_barriers; i++)
		if (selection_has_barrier(summary->selection, &model->barriers[i]))
			emit_barrier(json, summary->selection, &model->barriers[i]);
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
	frames_emit(&json, &summary);
	emit_activity(&json, &summary);
	emit_doubts(&json, &summary);
	emit_counters(&json, &summary);
	emit_groups(&json, &summary, "by_shader", &summary.shaders, SHADER_GROUP_JSON);
	emit_groups(&json, &summary, "by_label", &summary.labels, LABEL_GROUP_JSON);
	emit_events(&json, &summary);
	emit_barriers(&json, &summary);
	emit_references(&json, summary.model);
	emit_queue_events(&json, summary.model);
	job_summary_emit(&json, &summary.jobs);
	emit_end(&json);
	return 0;
}
