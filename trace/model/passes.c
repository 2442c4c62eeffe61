/* SPDX-License-Identifier: MIT */
/* Divides each queue's events into passes: by label, and within a label by what they render to. */
#include <ctype.h>

#include "common/util/array.h"
#include "common/util/index_map.h"
#include "trace/model/frames.h"

/* A label with so much of its frame's events only groups the labels in it. */
#define WRAPPER_SHARE 0.9

/* What lies under a label, a driver's own work aside. */
struct label_content {
	const struct model_event *first;
	size_t n_events;
	bool mixed, has_labels;
	/* The label that names the passes of its own events. */
	uint32_t pass_label;
};

/* The passes that a queue's next draw and its next dispatch may join. */
struct open_passes {
	uint32_t draws, dispatches;
};

struct finder {
	struct model *model;
	const uint32_t *frames;
	struct label_content *labels;
	/* By shader: the lifetimes of its events' waves. */
	uint64_t *totals;
	struct open_passes *queues;
	size_t capacity;
};

static void finder_done(struct finder *finder) {
	free(finder->labels);
	free(finder->totals);
	free(finder->queues);
}

static uint32_t frame_of(const struct finder *finder, const struct model_event *event) {
	return finder->frames && event ? finder->frames[event - finder->model->events] : MODEL_NONE;
}

/* A trace may show the scissors alone. */
static bool has_same_targets(const struct model *model, uint32_t a, uint32_t b) {
	if (a == b || a == MODEL_NONE || b == MODEL_NONE)
		return a == b;

	const struct render_targets *x = &model->targets[a], *y = &model->targets[b];
	return x->identity == y->identity &&
	       (x->identity != 0 || (x->width == y->width && x->height == y->height));
}

static void add_content(const struct model *model, struct label_content *content,
			const struct label_content *part) {
	if (part->n_events == 0)
		return;
	content->first = content->first ?: part->first;
	content->n_events += part->n_events;
	content->mixed |= part->mixed || content->first->kind != part->first->kind ||
			  !has_same_targets(model, content->first->targets, part->first->targets);
}

static bool is_wrapper(const struct finder *finder, uint32_t label) {
	const struct label_content *content = &finder->labels[label];
	const struct model *model = finder->model;
	uint32_t frame = frame_of(finder, content->first);
	size_t all = frame != MODEL_NONE ? model->frames[frame].n_events : model->n_events;

	return model_label_is_frame(&model->labels[label]) || content->mixed ||
	       (content->has_labels && (double)content->n_events >= WRAPPER_SHARE * (double)all);
}

/* The outermost label under which all events could be one pass; failing that, the innermost. */
static void choose_pass_labels(struct finder *finder) {
	const struct model *model = finder->model;
	struct label_content *labels = finder->labels;

	FOREACH_ARRAY (event, model->events, model->n_events)
		if (event->label != MODEL_NONE && event->kind != MODEL_EVENT_OTHER &&
		    event->purpose == PURPOSE_NONE)
			add_content(model, &labels[event->label],
				    &(struct label_content){event, 1});
	for (size_t i = model->n_labels; i-- > 0;) {
		uint32_t parent = model->labels[i].parent;

		if (parent == MODEL_NONE)
			continue;
		add_content(model, &labels[parent], &labels[i]);
		labels[parent].has_labels |= labels[i].n_events > 0;
	}
	for (uint32_t i = 0; i < model->n_labels; i++) {
		uint32_t parent = model->labels[i].parent;

		if (parent != MODEL_NONE && !is_wrapper(finder, parent))
			labels[i].pass_label = labels[parent].pass_label;
		else
			labels[i].pass_label =
				model_label_is_frame(&model->labels[i]) ? MODEL_NONE : i;
	}
}

/* A driver clears within the program's render pass, and does all else in one of its own. */
static bool fits_purpose(const struct model_pass *pass, const struct model_event *event) {
	return pass->purpose == event->purpose ||
	       (event->kind == MODEL_EVENT_DRAW && pass->purpose <= PURPOSE_CLEAR &&
		event->purpose <= PURPOSE_CLEAR);
}

static bool continues(const struct finder *finder, const struct model_event *event,
		      uint32_t label) {
	const struct open_passes *open = &finder->queues[event->queue];
	const struct model *model = finder->model;
	bool draw = event->kind == MODEL_EVENT_DRAW;
	uint32_t index = draw ? open->draws : open->dispatches;

	if (index == MODEL_NONE)
		return false;

	const struct model_pass *pass = &model->passes[index];
	if (pass->frame != event->frame || pass->label != label || !fits_purpose(pass, event) ||
	    model->events[pass->first_event].process != event->process)
		return false;
	/* In OpenGL, a dispatch can come between two draws of one pass. */
	return !draw || (has_same_targets(model, pass->targets, event->targets) &&
			 (open->dispatches == MODEL_NONE ||
			  (!event->binds_targets && event->targets != MODEL_NONE &&
			   model->targets[event->targets].identity != 0)));
}

static void add_to_pass(const struct model *model, struct model_pass *pass,
			const struct model_event *event) {
	uint64_t end = MAX(span_end(SPAN_OF(pass)), span_end(SPAN_OF(event)));

	pass->start_ns = MIN(pass->start_ns, event->start_ns);
	pass->duration_ns = end - pass->start_ns;
	pass->n_events++;
	pass->has_several_shaders |= event->shader != model->events[pass->first_event].shader;
	pass->context_rolls += event->rolls_context;
	pass->clears += event->purpose == PURPOSE_CLEAR;
	if (event->purpose == PURPOSE_NONE)
		pass->purpose = PURPOSE_NONE;
	if (event->wave_ns > model->events[pass->main_event].wave_ns)
		pass->main_event = event - model->events;
	if (event->targets != MODEL_NONE &&
	    model->targets[event->targets].width > model->targets[pass->targets].width)
		pass->targets = event->targets;
}

static int add_event(struct finder *finder, uint32_t index) {
	struct model *model = finder->model;
	struct model_event *event = &model->events[index];
	struct open_passes *open = &finder->queues[event->queue];
	uint32_t label =
		event->label != MODEL_NONE ? finder->labels[event->label].pass_label : MODEL_NONE;
	uint32_t *current = event->kind == MODEL_EVENT_DRAW ? &open->draws : &open->dispatches;

	event->frame = frame_of(finder, event);
	event->pass = MODEL_NONE;
	if (event->shader != MODEL_NONE)
		finder->totals[event->shader] += event->wave_ns;
	if (event->kind == MODEL_EVENT_OTHER)
		return 0;
	if (!continues(finder, event, label)) {
		if (!ARRAY_GROW(model->passes, finder->capacity, model->n_passes + 1))
			return -ENOMEM;
		*current = model->n_passes++;
		model->passes[*current] = (struct model_pass){
			.start_ns = event->start_ns,
			.frame = event->frame,
			.label = label,
			.targets = event->targets,
			.first_event = index,
			.main_event = index,
			.purpose = event->purpose,
		};
	}
	if (event->kind == MODEL_EVENT_DRAW)
		open->dispatches = MODEL_NONE;
	event->pass = *current;
	add_to_pass(model, &model->passes[*current], event);
	return 0;
}

/* Numbers are left out, since a label may count frames. */
static uint64_t hash_label(const struct model *model, uint32_t label) {
	uint64_t hash = 0;

	for (; label != MODEL_NONE; label = model->labels[label].parent)
		for (const char *c = model->labels[label].name; *c; c++)
			if (!isdigit((unsigned char)*c))
				hash = hash_add(hash, (unsigned char)*c);
	return hash;
}

uint64_t model_pass_shape(const struct model *model, const struct model_pass *pass) {
	uint64_t hash = hash_add(hash_label(model, pass->label),
				 model->events[pass->first_event].kind << 8 | pass->purpose);

	if (pass->targets == MODEL_NONE)
		return hash;

	const struct render_targets *targets = &model->targets[pass->targets];
	const uint8_t *formats = (const uint8_t *)&targets->formats;
	for (size_t i = 0; i < sizeof(targets->formats); i++)
		hash = hash_add(hash, formats[i]);
	return hash_add(hash, (uint64_t)targets->width << 32 | targets->height);
}

bool model_pass_goes_by_shader(const struct model *model, const struct model_pass *pass) {
	return pass->label == MODEL_NONE &&
	       (pass->targets == MODEL_NONE || model->targets[pass->targets].identity == 0);
}

/* For each pass, the one of its shaders that ran longest in the whole trace, or MODEL_NONE. Unlike
 * its main event's, that stays the same in a frame in which another shader is slow. */
static uint32_t *find_leading_shaders(const struct model *model, const uint64_t *totals) {
	uint32_t *leading = array_new(model->n_passes, sizeof(*leading));

	if (!leading)
		return NULL;
	for (size_t i = 0; i < model->n_passes; i++)
		leading[i] = MODEL_NONE;
	FOREACH_ARRAY (event, model->events, model->n_events)
		if (event->shader != MODEL_NONE && event->pass != MODEL_NONE &&
		    (leading[event->pass] == MODEL_NONE ||
		     totals[event->shader] > totals[leading[event->pass]]))
			leading[event->pass] = event->shader;
	return leading;
}

/* The second pass of one shape in a frame has another role than the first. */
static int assign_roles(struct model *model, const uint64_t *totals) {
	_cleanup_(index_map_done) struct index_map shapes = {0}, roles = {0};
	_cleanup_free_ struct {
		uint32_t frame, count;
	} *seen = array_new(model->n_passes, sizeof(*seen));
	_cleanup_free_ uint32_t *leading = find_leading_shaders(model, totals);

	if (!seen || !leading)
		return -ENOMEM;
	FOREACH_ARRAY (pass, model->passes, model->n_passes) {
		const struct model_event *event = &model->events[pass->main_event];
		uint64_t hash = hash_add(model_pass_shape(model, pass),
					 (uint64_t)event->process << 32 | event->queue);

		uint32_t shader = leading[pass - model->passes];
		if (model_pass_goes_by_shader(model, pass) && shader != MODEL_NONE)
			hash = hash_add(hash, model->shaders[shader].address);

		int shape = index_map_number(&shapes, hash);
		if (shape < 0)
			return shape;
		if (TAKE(seen[shape].frame, pass->frame) != pass->frame ||
		    pass->frame == MODEL_NONE)
			seen[shape].count = 0;
		pass->ordinal = seen[shape].count++;

		int role = index_map_number(&roles, hash_add(hash, pass->ordinal));
		if (role < 0)
			return role;
		pass->role = role;
	}
	model->n_pass_roles = roles.count;
	return 0;
}

int find_passes(struct model *model, const uint32_t *frames) {
	_cleanup_(finder_done) struct finder finder = {
		.model = model,
		.frames = frames,
		.totals = array_new(model->n_shaders, sizeof(*finder.totals)),
		.labels = calloc(model->n_labels + 1, sizeof(*finder.labels)),
		.queues = calloc(model->n_queues + 1, sizeof(*finder.queues)),
	};

	free(TAKE_PTR(model->passes));
	model->n_passes = 0;
	if (!finder.totals || !finder.labels || !finder.queues)
		return -ENOMEM;
	FOREACH_ARRAY (open, finder.queues, model->n_queues)
		*open = (struct open_passes){MODEL_NONE, MODEL_NONE};
	if (model->n_labels > 0)
		choose_pass_labels(&finder);
	for (uint32_t i = 0; i < model->n_events; i++)
		if (add_event(&finder, i) < 0)
			return -ENOMEM;
	return assign_roles(model, finder.totals);
}
