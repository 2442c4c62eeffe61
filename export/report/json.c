/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "export/facts.h"
#include "export/report/summary.h"

#define EMIT_INDEX(json, key, index) EMIT_IF((index) != MODEL_NONE, emit_u64, json, key, index)
#define EMIT_RESOURCE(json, key, value) EMIT_IF((value) != RGP_UNKNOWN, emit_u64, json, key, value)

static void emit_shader_id(struct emitter *json, const struct model_shader *shader) {
	EMIT_IF(shader->id != 0, emit_hex, json, "shader_id", shader->id);
}

static void emit_span(struct emitter *json, const struct model *model, uint64_t start,
		      uint64_t duration) {
	EMIT_TIME(json, model, "start", start);
	EMIT_TIME(json, model, "duration", duration);
}

static void emit_occupancy(struct emitter *json, const struct model *model, double waves) {
	emit_double(json, "resident_waves", waves);
	emit_double(json, "occupancy", occupancy_share(model, waves));
}

static void emit_cost(struct emitter *json, const struct summary *summary, double cost_ns,
		      bool counted) {
	EMIT_TIME(json, summary->model, "cost", (uint64_t)llround(cost_ns));
	emit_double(json, "share", counted ? summary_share(summary, cost_ns) : NAN);
}

static void emit_event_counters(struct emitter *json, const struct model *model,
				const uint32_t *events, size_t n_events) {
	emit_row(json, "counters");
	for (size_t i = 0; i < model->n_counters; i++) {
		const struct model_counter *counter = &model->counters[i];

		if (counter->raw)
			continue;
		emit_name(json, counter->name);
		emit_double(json, NULL, events_counter(model, events, n_events, counter));
	}
	emit_end(json);
}

static void emit_event_origin(struct emitter *json, const struct model *model,
			      const struct model_event *event) {
	bool has_pid = event->process != MODEL_NONE && model->processes[event->process].pid != 0;

	emit_row(json, "shaders");
	for (unsigned stage = 0; stage < RGP_STAGE_COUNT; stage++)
		if (event->shaders[stage] != MODEL_NONE)
			emit_u64(json, rgp_stage_name(stage), event->shaders[stage]);
	emit_end(json);
	emit_string(json, "queue", model->queues[event->queue].name);
	EMIT_INDEX(json, "command_buffer", event->command_buffer);
	EMIT_INDEX(json, "label", event->label);
	EMIT_IF(event->pipeline != MODEL_NONE, emit_hex, json, "pipeline",
		model->pipelines[event->pipeline].api_hash);
	EMIT_IF(event->process != MODEL_NONE, emit_string, json, "process",
		model->processes[event->process].name);
	EMIT_IF(has_pid, emit_u64, json, "pid", model->processes[event->process].pid);
}

static void emit_event(struct emitter *json, const struct summary *summary, uint32_t index) {
	const struct model *model = summary->model;
	const struct model_event *event = &model->events[index];

	emit_row(json, NULL);
	emit_u64(json, "index", index);
	emit_string(json, "name", event->name);
	emit_string(json, "kind", event_kind_name(event));
	emit_u64(json, "waves", event->waves);
	emit_span(json, model, event->start_ns, event->duration_ns);
	emit_shader_id(json, shader_or_none(model, event->shader));
	emit_triple(json, "num_groups", event->has_num_groups, event->num_groups[0],
		    event->num_groups[1], event->num_groups[2]);
	emit_triple(json, "local_size", event->has_local_size, event->local_size[0],
		    event->local_size[1], event->local_size[2]);
	EMIT_IF(event->has_indirect, emit_bool, json, "indirect", event->indirect);
	emit_cost(json, summary, summary->costs[index],
		  selection_has_event(summary->selection, index));
	emit_occupancy(json, model, model_event_occupancy(event));
	emit_event_origin(json, model, event);
	emit_bool(json, "inferred", event->inferred);
	emit_bool(json, "disturbed", event->disturbed);
	emit_bool(json, "unfinished", event->unfinished);
	emit_event_counters(json, model, &index, 1);
	emit_end(json);
}

/* Disturbed events are in no total, but they are listed, so that every wave is accounted for. */
static void emit_events(struct emitter *json, const struct summary *summary) {
	struct selection listed = *summary->selection;

	listed.filter.keep_disturbed = true;
	emit_array(json, "events");
	for (uint32_t i = 0; i < summary->model->n_events; i++)
		if (selection_has_event(&listed, i))
			emit_event(json, summary, i);
	emit_end(json);
}

static void emit_shader(struct emitter *json, const struct model_shader *shader) {
	bool limited = shader->limiter != MODEL_LIMITER_UNKNOWN;

	emit_row(json, NULL);
	emit_shader_id(json, shader);
	emit_string(json, "name", shader->name);
	emit_string(json, "stage", rgp_stage_name(shader->stage));
	EMIT_IF(shader->has_address, emit_hex, json, "address", shader->address);
	EMIT_IF(shader->code, emit_u64, json, "code_bytes", shader->code->size);
	EMIT_RESOURCE(json, "wave_size", shader->resources.wave_size);
	EMIT_RESOURCE(json, "vgprs", shader->resources.vgprs);
	EMIT_RESOURCE(json, "sgprs", shader->resources.sgprs);
	EMIT_RESOURCE(json, "lds_bytes", shader->resources.lds_bytes);
	EMIT_RESOURCE(json, "scratch_bytes", shader->resources.scratch_bytes);
	EMIT_IF(limited, emit_u64, json, "waves_per_simd", shader->waves_per_simd);
	EMIT_IF(limited, emit_u64, json, "max_waves_per_simd", shader->max_waves_per_simd);
	emit_string(json, "limiter", model_limiter_name(shader->limiter));
	emit_end(json);
}

static void emit_groups(struct emitter *json, const struct summary *summary, const char *key,
			const struct grouping *grouping) {
	const struct model *model = summary->model;

	emit_array(json, key);
	for (size_t i = 0; i < grouping->n_groups; i++) {
		const struct group *group = &grouping->groups[i];

		emit_row(json, NULL);
		emit_string(json, "name", group->name);
		if (grouping == &summary->shaders) {
			EMIT_INDEX(json, "shader", group->shader);
			emit_shader_id(json, shader_or_none(model, group->shader));
		} else {
			emit_u64(json, "depth", group->depth);
		}
		emit_u64(json, "events", group->n_events);
		emit_u64(json, "waves", group->waves);
		emit_cost(json, summary, group->cost_ns, true);
		EMIT_TIME(json, model, "total", group->total_ns);
		EMIT_TIME(json, model, "min", group->min_ns);
		EMIT_TIME(json, model, "median", group->median_ns);
		EMIT_TIME(json, model, "max", group->max_ns);
		emit_occupancy(json, model, group_occupancy(group));
		emit_event_counters(json, model, group->events, group->n_events);
		emit_end(json);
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
	emit_array(json, "shaders");
	for (size_t i = 0; i < model->n_shaders; i++)
		emit_shader(json, &model->shaders[i]);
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

static void emit_barrier(struct emitter *json, const struct model *model,
			 const struct model_barrier *barrier) {
	emit_row(json, NULL);
	emit_span(json, model, barrier->start_ns,
		  barrier->ended ? barrier->duration_ns : MODEL_NO_TIME);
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
		if (summary_has_barrier(summary, &model->barriers[i]))
			emit_barrier(json, model, &model->barriers[i]);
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
	const struct model_span *active = &summary->active;

	if (active->duration_ns == 0) {
		emit_null(json, "activity");
		return;
	}
	emit_object(json, "activity");
	emit_span(json, model, active->start_ns, active->duration_ns);
	EMIT_TIME(json, model, "busy", summary->busy_ns);
	EMIT_TIME(json, model, "idle", summary->idle_ns);
	EMIT_TIME(json, model, "disturbed", summary->disturbed_ns);
	EMIT_TIME(json, model, "barrier_idle",
		  model->n_barriers > 0 ? summary->barrier_idle_ns : MODEL_NO_TIME);
	emit_occupancy(json, model,
		       mean_resident_waves(model, active->start_ns,
					   active->start_ns + active->duration_ns));
	emit_bool(json, "all_idle_listed", summary->all_gaps_listed);

	emit_array(json, "idle");
	for (size_t i = 0; i < summary->n_gaps; i++) {
		const struct idle_gap *gap = &summary->gaps[i];

		emit_row(json, NULL);
		emit_span(json, model, gap->start_ns, gap->duration_ns);
		EMIT_TIME(json, model, "barrier",
			  model->n_barriers > 0 ? gap->barrier_ns : MODEL_NO_TIME);
		emit_end(json);
	}
	emit_end(json);
	emit_end(json);
}

static void emit_disturbed(struct emitter *json, const struct model *model) {
	emit_array(json, "disturbed");
	for (size_t i = 0; i < model->n_disturbed; i++) {
		emit_row(json, NULL);
		emit_span(json, model, model->disturbed[i].start_ns,
			  model->disturbed[i].duration_ns);
		emit_string(json, "cause", model->disturbed[i].cause);
		emit_end(json);
	}
	emit_end(json);
}

static void emit_counters(struct emitter *json, const struct summary *summary) {
	emit_array(json, "counters");
	for (size_t i = 0; i < summary->model->n_counters; i++) {
		const struct model_counter *counter = &summary->model->counters[i];

		emit_row(json, NULL);
		emit_string(json, "name", counter->name);
		emit_string(json, "unit", counter->unit);
		emit_u64(json, "samples", counter->n_samples);
		emit_double(json, "value", summary_counter(summary, counter));
		emit_bool(json, "raw", counter->raw);
		emit_bool(json, "unmoved", counter->unmoved);
		emit_end(json);
	}
	emit_end(json);
}

static void emit_scope(struct emitter *json, const struct summary *summary) {
	const struct filter *filter = &summary->selection->filter;
	const struct model *model = summary->model;
	bool known = model->verdict.waves_known, narrowed = filter_narrows(filter);

	emit_row(json, "filter");
	emit_string(json, "shader", filter->shader);
	emit_string(json, "label", filter->label);
	EMIT_TIME(json, model, "from", filter->from > 0 ? filter->from : MODEL_NO_TIME);
	EMIT_TIME(json, model, "to", filter_end(filter));
	emit_end(json);

	EMIT_IF(known, emit_u64, json, "waves", narrowed ? summary->waves : model->verdict.waves);
	EMIT_IF(known, emit_u64, json, "unmatched_waves", model->unmatched_waves);
	emit_u64(json, "unlisted_events", model->unlisted_events);
}

int report_write_json(const struct selection *selection, const struct report_options *options,
		      FILE *out, struct error *error) {
	_cleanup_(summary_done) struct summary summary = {0};
	struct emitter json = {.out = out};

	int r = summary_init(&summary, selection, options, error);
	if (r < 0)
		return r;

	emit_object(&json, NULL);
	if (facts_emit(&json, summary.model) < 0)
		return error_oom(error);
	emit_scope(&json, &summary);
	emit_activity(&json, &summary);
	emit_disturbed(&json, summary.model);
	emit_counters(&json, &summary);
	emit_groups(&json, &summary, "by_shader", &summary.shaders);
	emit_groups(&json, &summary, "by_label", &summary.labels);
	emit_events(&json, &summary);
	emit_barriers(&json, &summary);
	emit_references(&json, summary.model);
	emit_queue_events(&json, summary.model);
	job_summary_emit(&json, &summary.jobs);
	emit_end(&json);
	return 0;
}
