/* SPDX-License-Identifier: MIT */
#include "trace/model/events.h"
#include "common/util/array.h"
#include "trace/model/shaders.h"
#include "trace/model/storage.h"

#define API_CALL_ENDS (UINT32_C(1) << 27)
#define BARRIER_INTERNAL (UINT32_C(1) << 31)

struct queue {
	/* The marked event that the next launch belongs to, and whether one has. */
	uint32_t event;
	bool launched;
	/* The event is named after its kernel, and not after the call. */
	bool by_kernel;
	/* What a marker calls the next event. */
	const char *next_name;

	/* A primary one, and a secondary one that it runs. */
	uint32_t command_buffers[2];
	unsigned n_command_buffers;
	/* The markers are not a driver's: see MARKER_VULKAN_DRAW. */
	bool recovered;

	uint32_t label, barrier;
	/* Open labels that were not kept. */
	uint64_t ignored_labels;
	/* By enum launch_kind. */
	uint64_t pipelines[2];
};

struct event_builder {
	struct model *model;
	struct shader_table *shaders;
	struct target_tracker *targets;
	uint32_t api, pipes;
	size_t limit;
	bool closed, overflowed, presented;
	struct queue queues[TOKEN_QUEUES];
	uint32_t *event_of_launch;
	size_t launches_capacity;
	struct logged_list lists[LIST_COUNT];
	/* Those of the model's arrays. */
	size_t capacities[LIST_COUNT], targets_capacity;
};

void event_builder_restart(struct event_builder *builder) {
	for (unsigned i = 0; i < TOKEN_QUEUES; i++)
		builder->queues[i] = (struct queue){
			.event = MODEL_NONE, .label = MODEL_NONE, .barrier = MODEL_NONE};
	target_tracker_reset(builder->targets);
}

struct event_builder *event_builder_new(struct model *model, const struct token_stream *stream,
					size_t limit) {
	struct event_builder *builder = malloc(sizeof(*builder));
	const struct rgp_capture *capture = model->capture;

	if (!builder)
		return NULL;
	*builder = (struct event_builder){
		.model = model,
		.shaders = shader_table_new(model, stream),
		.targets = target_tracker_new(stream->level),
		.api = capture && capture->api.present ? capture->api.type : RGP_API_GENERIC,
		.limit = limit,
	};
	if (!builder->shaders || !builder->targets) {
		event_builder_free(builder);
		return NULL;
	}
	event_builder_restart(builder);
	model->n_events = model->n_command_buffers = model->n_labels = model->n_barriers = 0;
	model->n_shaders = model->n_pipelines = model->n_targets = 0;
	model->has_context_rolls = false;
	return builder;
}

void event_builder_free(struct event_builder *builder) {
	if (!builder)
		return;
	shader_table_free(builder->shaders);
	free(builder->targets);
	free(builder->event_of_launch);
	FOREACH_ARRAY (list, builder->lists, LIST_COUNT)
		free(list->items);
	free(builder);
}

void event_builder_close(struct event_builder *builder) {
	builder->closed = builder->overflowed = true;
}

struct logged_list *event_builder_list(struct event_builder *builder, enum event_list list) {
	return &builder->lists[list];
}

uint32_t event_builder_event(const struct event_builder *builder, uint64_t launch_number) {
	return builder->event_of_launch[launch_number];
}

uint32_t event_builder_pipes(const struct event_builder *builder) {
	return builder->pipes;
}

bool event_builder_overflowed(const struct event_builder *builder) {
	return builder->overflowed;
}

static bool has_room(struct event_builder *builder, size_t count) {
	builder->overflowed |= count >= builder->limit;
	return count < builder->limit;
}

static bool log_entry(struct event_builder *builder, enum event_list which,
		      const struct queue *queue, uint64_t time) {
	struct logged_list *list = &builder->lists[which];

	if (!ARRAY_GROW(list->items, list->capacity, list->count + 1))
		return false;
	list->items[list->count++] = (struct logged){time, time, queue - builder->queues};
	builder->pipes |= 1U << (queue - builder->queues);
	return true;
}

/* Makes room in one of the model's arrays, and logs the entry to come. False when out of memory. */
#define ADD_ENTRY(builder, which, array, queue, time)                                              \
	(ARRAY_GROW(array, (builder)->capacities[which], (builder)->lists[which].count + 1) &&     \
	 log_entry(builder, which, queue, time))

static uint32_t command_buffer(const struct queue *queue) {
	return queue->n_command_buffers > 0 ? queue->command_buffers[queue->n_command_buffers - 1]
					    : MODEL_NONE;
}

/* Makes it the queue's event, unless there is no room. */
static int add_event(struct event_builder *builder, struct queue *queue, uint64_t time) {
	struct model *model = builder->model;

	queue->event = MODEL_NONE;
	queue->launched = false;
	queue->by_kernel = true;
	if (!has_room(builder, model->n_events))
		return 0;
	if (!ADD_ENTRY(builder, LIST_EVENTS, model->events, queue, time))
		return -ENOMEM;

	queue->event = model->n_events++;
	model->events[queue->event] = (struct model_event){
		.shaders = no_shaders,
		.shader = MODEL_NONE,
		.command_buffer = command_buffer(queue),
		.label = queue->label,
		.pipeline = MODEL_NONE,
		.process = MODEL_NONE,
		.job = MODEL_NONE,
		.targets = MODEL_NONE,
		.kind = MODEL_EVENT_OTHER,
		.follows_present = TAKE(builder->presented, false),
	};
	return 0;
}

static void set_kind(struct model_event *event, bool draw) {
	event->kind = draw ? MODEL_EVENT_DRAW : MODEL_EVENT_DISPATCH;
}

static int mark_event(struct event_builder *builder, struct queue *queue,
		      const struct marker *marker) {
	uint32_t number = marker->dwords[0] >> MARKER_FIELD_SHIFT & MARKER_EVENT_TYPE_MASK;
	const struct marker_event_type *type = marker_event_type(builder->api, number);
	const char *name = TAKE_PTR(queue->next_name);

	int r = add_event(builder, queue, marker->time);
	if (r < 0 || queue->event == MODEL_NONE)
		return r;

	struct model_event *event = &builder->model->events[queue->event];
	if (type && type->work != MARKER_WORK_UNKNOWN)
		set_kind(event, type->work == MARKER_WORK_DRAW);
	if (marker->dwords[0] & MARKER_EVENT_HAS_SIZES) {
		event->has_num_groups = true;
		memcpy(event->num_groups, marker->dwords + 3, sizeof(event->num_groups));
	}
	if (queue->recovered)
		type = NULL;
	if (type && type->work != MARKER_WORK_UNKNOWN) {
		event->has_indirect = true;
		event->indirect = type->indirect;
	}

	if (builder->api != RGP_API_VULKAN && name) {
		event->name = name;
		queue->by_kernel = false;
	} else if (type) {
		event->name = type->name;
		event->purpose = type->purpose;
		queue->by_kernel =
			builder->api != RGP_API_VULKAN && type->work == MARKER_WORK_DISPATCH;
	}
	return 0;
}

static int describe_event(struct event_builder *builder, struct queue *queue,
			  const struct launch *launch) {
	struct model *model = builder->model;
	struct model_event *event = &model->events[queue->event];

	int r = shader_table_assign(builder->shaders, launch, queue->pipelines[launch->kind],
				    event);
	if (r < 0)
		return r;

	set_kind(event, launch->kind == LAUNCH_DRAW);
	builder->lists[LIST_EVENTS].items[queue->event].start = launch->time;
	if (launch->kind == LAUNCH_DRAW) {
		event->has_num_groups = false;
		return 0;
	}
	if (launch->has_num_groups) {
		event->has_num_groups = true;
		memcpy(event->num_groups, launch->num_groups, sizeof(event->num_groups));
	}
	event->has_local_size = launch->has_local_size;
	for (unsigned i = 0; i < 3; i++)
		event->local_size[i] = launch->local_size[i];
	if (queue->by_kernel && event->shader != MODEL_NONE)
		event->name = model->shaders[event->shader].name ?: event->name;
	return 0;
}

/* A marker stands for the next launch. Only a driver's draw can have more, as a multi-draw. */
static bool belongs_to_marked(const struct event_builder *builder, const struct queue *queue,
			      const struct launch *launch) {
	if (queue->event == MODEL_NONE)
		return false;

	const struct model_event *event = &builder->model->events[queue->event];
	if (!queue->launched)
		return event->kind !=
		       (launch->kind == LAUNCH_DRAW ? MODEL_EVENT_DISPATCH : MODEL_EVENT_DRAW);
	return launch->kind == LAUNCH_DRAW && event->kind == MODEL_EVENT_DRAW && !event->inferred;
}

struct target_tracker *event_builder_targets(struct event_builder *builder) {
	return builder->targets;
}

static int set_targets(struct event_builder *builder, struct model_event *event,
		       const struct render_targets *targets) {
	struct model *model = builder->model;
	const struct render_targets *last =
		model->n_targets ? &model->targets[model->n_targets - 1] : NULL;

	if (!last || last->identity != targets->identity || last->width != targets->width ||
	    last->height != targets->height ||
	    memcmp(&last->formats, &targets->formats, sizeof(last->formats)) != 0) {
		if (!ARRAY_GROW(model->targets, builder->targets_capacity, model->n_targets + 1))
			return -ENOMEM;
		model->targets[model->n_targets++] = *targets;
	}
	event->targets = model->n_targets - 1;
	return 0;
}

/* The later draws of a multi-draw add nothing. */
static int add_graphics_state(struct event_builder *builder, const struct queue *queue,
			      const struct launch *launch) {
	struct draw_state state = {0};
	bool begins = target_tracker_take_begin(builder->targets);

	if (launch->kind == LAUNCH_DRAW)
		state = target_tracker_draw(builder->targets, launch->vmid);
	if (queue->event == MODEL_NONE || queue->launched)
		return 0;

	struct model_event *event = &builder->model->events[queue->event];
	event->begins_commands = begins;
	event->rolls_context = state.rolls_context;
	event->binds_targets = state.binds_targets;
	if (event->purpose == PURPOSE_NONE || event->purpose == PURPOSE_INTERNAL)
		event->purpose = state.purpose ?: event->purpose;
	builder->model->has_context_rolls |= state.rolls_context;
	return state.targets ? set_targets(builder, event, state.targets) : 0;
}

int event_builder_launch(struct event_builder *builder, const struct launch *launch) {
	struct queue *queue = &builder->queues[launch->queue];
	bool marked = belongs_to_marked(builder, queue, launch);

	if (!ARRAY_GROW(builder->event_of_launch, builder->launches_capacity, launch->number + 1) ||
	    (!marked && add_event(builder, queue, launch->time) < 0))
		return -ENOMEM;
	builder->event_of_launch[launch->number] = queue->event;
	if (token_queue_is_graphics(launch->queue) &&
	    add_graphics_state(builder, queue, launch) < 0)
		return -ENOMEM;
	if (queue->event == MODEL_NONE || TAKE(queue->launched, true))
		return 0;

	builder->model->events[queue->event].inferred =
		launch->kind == LAUNCH_DRAW && (!marked || queue->recovered);
	return describe_event(builder, queue, launch);
}

static uint32_t marker_id(const struct marker *marker) {
	return marker->dwords[0] >> MARKER_FIELD_SHIFT & MARKER_ID_MASK;
}

static int start_command_buffer(struct event_builder *builder, struct queue *queue,
				const struct marker *marker) {
	struct model *model = builder->model;

	queue->recovered = marker->dwords[1] == 0 && marker->dwords[2] == 0;
	queue->pipelines[LAUNCH_DRAW] = queue->pipelines[LAUNCH_DISPATCH] = 0;
	queue->n_command_buffers =
		MIN(queue->n_command_buffers, ELEMENTSOF(queue->command_buffers) - 1);
	if (!has_room(builder, model->n_command_buffers))
		return 0;
	if (!ADD_ENTRY(builder, LIST_COMMAND_BUFFERS, model->command_buffers, queue, marker->time))
		return -ENOMEM;

	queue->command_buffers[queue->n_command_buffers++] = model->n_command_buffers;
	model->command_buffers[model->n_command_buffers++] = (struct model_command_buffer){
		.id = marker_id(marker),
	};
	return 0;
}

static void end_command_buffer(struct event_builder *builder, struct queue *queue,
			       const struct marker *marker) {
	queue->pipelines[LAUNCH_DRAW] = queue->pipelines[LAUNCH_DISPATCH] = 0;
	for (unsigned i = queue->n_command_buffers; i-- > 0;) {
		uint32_t open = queue->command_buffers[i];

		if (builder->model->command_buffers[open].id == marker_id(marker)) {
			builder->lists[LIST_COMMAND_BUFFERS].items[open].end = marker->time;
			queue->n_command_buffers = i;
			return;
		}
	}
}

static int start_barrier(struct event_builder *builder, struct queue *queue,
			 const struct marker *marker) {
	struct model *model = builder->model;

	queue->barrier = MODEL_NONE;
	if (!has_room(builder, model->n_barriers))
		return 0;
	if (!ADD_ENTRY(builder, LIST_BARRIERS, model->barriers, queue, marker->time))
		return -ENOMEM;

	queue->barrier = model->n_barriers++;
	model->barriers[queue->barrier] = (struct model_barrier){
		.command_buffer = command_buffer(queue),
		.label = queue->label,
		.reason = marker_barrier_reason(marker->dwords[1]),
		.internal =
			(marker->dwords[1] & BARRIER_INTERNAL) && marker->dwords[1] != UINT32_MAX,
	};
	return 0;
}

static void end_barrier(struct event_builder *builder, struct queue *queue,
			const struct marker *marker) {
	if (queue->barrier == MODEL_NONE)
		return;

	builder->lists[LIST_BARRIERS].items[queue->barrier].end = marker->time;

	struct model_barrier *barrier = &builder->model->barriers[TAKE(queue->barrier, MODEL_NONE)];
	barrier->ended = true;
	barrier->actions = marker_barrier_actions(marker);
	barrier->layout_transitions = token_bits(marker->dwords[1], 25, 10);
}

static const char *label_text(struct model *model, const struct marker *marker) {
	return model_intern(model, marker->dwords + 2, MIN(marker->dwords[1], MARKER_MAX_TEXT));
}

static int add_label(struct event_builder *builder, struct queue *queue,
		     const struct marker *marker, bool point) {
	struct model *model = builder->model;
	uint32_t depth = queue->label == MODEL_NONE ? 0 : model->labels[queue->label].depth + 1;

	if (depth == MODEL_MAX_LABEL_DEPTH || !has_room(builder, model->n_labels)) {
		queue->ignored_labels += !point;
		return 0;
	}

	const char *name = label_text(model, marker);
	if (!name || !ADD_ENTRY(builder, LIST_LABELS, model->labels, queue, marker->time))
		return -ENOMEM;
	model->labels[model->n_labels++] = (struct model_label){
		.name = name,
		.parent = queue->label,
		.depth = depth,
		.command_buffer = command_buffer(queue),
		.first_event = model->n_events,
		.point = point,
	};
	if (!point)
		queue->label = model->n_labels - 1;
	return 0;
}

static int mark_label(struct event_builder *builder, struct queue *queue,
		      const struct marker *marker) {
	struct model *model = builder->model;
	enum marker_label_type type = marker_label_type(marker->dwords[0]);

	if (type == MARKER_LABEL_POINT || type == MARKER_LABEL_PUSH)
		return add_label(builder, queue, marker, type == MARKER_LABEL_POINT);
	if (type == MARKER_LABEL_NAME) {
		queue->next_name = label_text(model, marker);
		return queue->next_name ? 0 : -ENOMEM;
	}
	if (type == MARKER_LABEL_POP && queue->ignored_labels > 0)
		queue->ignored_labels--;
	else if (type == MARKER_LABEL_POP && queue->label != MODEL_NONE) {
		builder->lists[LIST_LABELS].items[queue->label].end = marker->time;
		queue->label = model->labels[queue->label].parent;
	}
	return 0;
}

int event_builder_marker(struct event_builder *builder, unsigned number,
			 const struct marker *marker) {
	struct queue *queue = &builder->queues[number];

	if (builder->closed)
		return 0;
	/* A driver binds its own pipeline between a copy's marker and its launch. */
	if (queue->launched || marker->kind <= MARKER_BARRIER_START ||
	    (marker->kind == MARKER_API_CALL && (marker->dwords[0] & API_CALL_ENDS)))
		queue->event = MODEL_NONE;

	switch (marker->kind) {
	case MARKER_EVENT:
		return mark_event(builder, queue, marker);
	case MARKER_COMMAND_BUFFER_START:
		return start_command_buffer(builder, queue, marker);
	case MARKER_COMMAND_BUFFER_END:
		end_command_buffer(builder, queue, marker);
		return 0;
	case MARKER_BARRIER_START:
		return start_barrier(builder, queue, marker);
	case MARKER_BARRIER_END:
		end_barrier(builder, queue, marker);
		return 0;
	case MARKER_LABEL:
		return mark_label(builder, queue, marker);
	case MARKER_PRESENT:
		builder->presented = true;
		return 0;
	case MARKER_PIPELINE_BIND:
		queue->pipelines[marker->dwords[0] >> MARKER_FIELD_SHIFT & 1 ? LAUNCH_DISPATCH
									     : LAUNCH_DRAW] =
			rgp_load_u64(marker->dwords + 1);
		return 0;
	default:
		return 0;
	}
}
