/* SPDX-License-Identifier: MIT */
#include <search.h>

#include "common/util/array.h"
#include "common/util/text.h"
#include "trace/query/group.h"

/* A group in the making. The first three members tell it from the others. */
struct node {
	struct node *parent;
	uint64_t id;
	const char *name;

	size_t number;
	struct group group;
	/* How far its events, those of them that lost nothing, and its labels reach so far. */
	uint64_t running_until, sound_until, labelled_until;
};

struct builder {
	const struct selection *selection;
	struct group_sources sources;
	enum group_key key;

	void *tree;
	struct node **nodes;
	size_t n_nodes, capacity;
	/* By the index of a shader, of a label or of a role, as far as they have been looked up. */
	struct node **known;
	/* Of the events without a label; or of the last one without a shader, and its name. */
	struct node *unindexed;
	const char *last_name;
};

static void free_node(void *node) {
	free(((struct node *)node)->group.name);
	free(node);
}

static void builder_done(struct builder *builder) {
	tdestroy(builder->tree, free_node);
	free(builder->nodes);
	free(builder->known);
}

static int compare_identity(const void *left, const void *right) {
	const struct node *a = left, *b = right;

	return CMP((uintptr_t)a->parent, (uintptr_t)b->parent)
		       ?: CMP(a->id, b->id) ?: strcmp(a->name, b->name);
}

static struct node *intern(struct builder *builder, struct node wanted) {
	struct node **found = tfind(&wanted, &builder->tree, compare_identity);
	if (found)
		return *found;

	_cleanup_free_ struct node *node = malloc(sizeof(*node));
	if (!node || !ARRAY_GROW(builder->nodes, builder->capacity, builder->n_nodes + 1))
		return NULL;
	*node = wanted;
	node->number = builder->n_nodes;
	if (!tsearch(node, &builder->tree, compare_identity))
		return NULL;
	return builder->nodes[builder->n_nodes++] = TAKE_PTR(node);
}

static struct node *add_shader_node(struct builder *builder, const struct model_event *event) {
	struct node wanted = {.name = event->name,
			      .group = {.shader = event->shader, .label = event->label}};

	if (event->shader == MODEL_NONE) {
		builder->last_name = event->name;
		return builder->unindexed = intern(builder, wanted);
	}

	const struct model_shader *shader = &builder->selection->model->shaders[event->shader];

	/* Without its code, a shader is known by its address. */
	wanted.id = shader->id ?: shader->address * STAGE_SLOTS + shader->stage + 1;
	wanted.name = shader->id ? "id" : "address";
	return builder->known[event->shader] = intern(builder, wanted);
}

static struct node *shader_node(struct builder *builder, const struct model_event *event) {
	if (event->shader != MODEL_NONE)
		return builder->known[event->shader] ?: add_shader_node(builder, event);
	return builder->last_name == event->name ? builder->unindexed
						 : add_shader_node(builder, event);
}

static struct node *label_node(struct builder *builder, uint32_t index) {
	struct node **known = index == MODEL_NONE ? &builder->unindexed : &builder->known[index];

	if (*known)
		return *known;
	if (index == MODEL_NONE)
		return *known = intern(builder,
				       (struct node){.id = 1, .name = "", .group.label = index});

	const struct model_label *label = &builder->selection->model->labels[index];
	struct node wanted = {.name = label->name, .group.label = index};

	if (label->parent != MODEL_NONE) {
		wanted.parent = label_node(builder, label->parent);
		if (!wanted.parent)
			return NULL;
		wanted.group.depth = wanted.parent->group.depth + 1;
	}
	return *known = intern(builder, wanted);
}

static struct node *pass_node(struct builder *builder, const struct model_event *event) {
	const struct model *model = builder->selection->model;
	size_t role =
		event->pass != MODEL_NONE ? model->passes[event->pass].role : model->n_pass_roles;
	struct node wanted = {
		.id = role, .name = "", .group = {.label = MODEL_NONE, .pass = MODEL_NONE}};

	return builder->known[role] = builder->known[role] ?: intern(builder, wanted);
}

static struct node *event_node(struct builder *builder, uint32_t index) {
	const struct model_event *event = &builder->selection->model->events[index];

	if (builder->key == GROUP_BY_PASS)
		return pass_node(builder, event);
	return builder->key == GROUP_BY_SHADER ? shader_node(builder, event)
					       : label_node(builder, event->label);
}

static struct node *enclosing(const struct builder *builder, const struct node *node) {
	return builder->key == GROUP_BY_LABEL_TREE ? node->parent : NULL;
}

static void add_shader(const struct model *model, struct group *group, uint32_t index) {
	if (group->n_events == 0) {
		group->shader = index;
		group->common = *shader_or_none(model, index);
	} else if (index != group->shader) {
		group->varies |= shader_keep_common(&group->common, shader_or_none(model, index));
	}
}

static void add_event(const struct builder *builder, struct node *node, uint32_t index) {
	const struct selection *selection = builder->selection;
	const struct model_event *event = &selection->model->events[index];
	struct model_span part = filter_cut(&selection->filter, SPAN_OF(event));
	struct group *group = &node->group;

	if (builder->key == GROUP_BY_SHADER)
		add_shader(selection->model, group, event->shader);
	if (builder->key == GROUP_BY_PASS && event->pass != MODEL_NONE &&
	    (group->n_passes == 0 || event->pass > group->pass)) {
		group->pass = event->pass;
		group->n_passes++;
	}
	group->events[group->n_events++] = index;
	if (!builder->sources.costs)
		return;

	struct wave_tally tally = occupancy_of_event(builder->sources.occupancy, index);
	group->cost_ns += builder->sources.costs[index];
	group->waves += tally.waves;
	group->n_whole += event_is_whole(event);
	group->n_unfinished += event->unfinished;
	group->total_ns += part.duration_ns;
	group->busy_ns += span_new_part(part, &node->running_until).duration_ns;
	if (event->lossy)
		return;
	group->sound_wave_ns += tally.wave_ns;
	group->sound_busy_ns += span_new_part(part, &node->sound_until).duration_ns;
}

static int add_label(struct builder *builder, uint32_t index) {
	const struct selection *selection = builder->selection;
	const struct activity *activity = builder->sources.activity;
	const struct model_label *label = &selection->model->labels[index];

	struct node *node = label_node(builder, index);
	if (!node)
		return -ENOMEM;

	struct model_span part = span_new_part(filter_cut(&selection->filter, SPAN_OF(label)),
					       &node->labelled_until);
	uint64_t idle_ns = spans_overlap(activity->idle.items, activity->idle.count, part);

	node->group.span_ns += part.duration_ns;
	node->group.idle_ns += idle_ns;
	if (activity_label_is_waveless(activity, index))
		for (; node; node = node->parent)
			node->group.waveless_ns += idle_ns;
	return 0;
}

/* A label takes time even if no event lies under it, as one around a copy by DMA does. */
static int add_labels(struct builder *builder) {
	const struct selection *selection = builder->selection;
	const struct model *model = selection->model;
	_cleanup_free_ struct timed_index *starts = calloc(model->n_labels + 1, sizeof(*starts));
	size_t count = 0;

	if (!starts)
		return -ENOMEM;
	for (uint32_t i = 0; i < model->n_labels; i++)
		if (!model->labels[i].point && selection_has_label(selection, i) &&
		    filter_touches(&selection->filter, SPAN_OF(&model->labels[i])))
			starts[count++] = (struct timed_index){model->labels[i].start_ns, i};
	if (timed_index_sort(&starts, count) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		if (add_label(builder, starts[i].index) < 0)
			return -ENOMEM;
	return 0;
}

/* Counts each group's events, and then deals them out into one array. */
static int collect(struct builder *builder, struct grouping *grouping) {
	const struct selection *selection = builder->selection;
	size_t n_members = 0;

	for (size_t i = 0; i < selection->n_events; i++) {
		struct node *node = event_node(builder, selection->events[i]);

		if (!node)
			return -ENOMEM;
		for (; node; node = enclosing(builder, node), n_members++)
			node->group.n_events++;
	}

	uint32_t *next = grouping->members = array_new(n_members, sizeof(*next));
	if (!next)
		return -ENOMEM;
	for (size_t i = 0; i < builder->n_nodes; i++) {
		builder->nodes[i]->group.events = next;
		next += TAKE(builder->nodes[i]->group.n_events, 0);
	}

	for (size_t i = 0; i < selection->n_events; i++) {
		uint32_t index = selection->events_by_start[i];

		grouping->cost_ns += builder->sources.costs ? builder->sources.costs[index] : 0;
		for (struct node *n = event_node(builder, index); n; n = enclosing(builder, n))
			add_event(builder, n, index);
	}
	if (builder->key == GROUP_BY_LABEL_TREE && !selection->filter.shader)
		return add_labels(builder);
	return 0;
}

/* That of an even number of durations is the mean of the middle two. */
static uint64_t median(const struct timed_index *sorted, size_t count) {
	uint64_t low = sorted[(count - 1) / 2].time;

	return low + (sorted[count / 2].time - low) / 2;
}

static int measure_spread(const struct model *model, struct group *group) {
	_cleanup_free_ struct timed_index *durations = NULL;
	size_t count = 0;

	if (group->n_events == 0)
		return 0;
	durations = array_new(group->n_events, sizeof(*durations));
	if (!durations)
		return -ENOMEM;
	FOREACH_ARRAY (index, group->events, group->n_events)
		if (group->n_whole == 0 || event_is_whole(&model->events[*index]))
			durations[count++].time = model->events[*index].duration_ns;

	if (timed_index_sort(&durations, count) < 0)
		return -ENOMEM;
	group->min_ns = durations[0].time;
	group->median_ns = median(durations, count);
	group->max_ns = durations[count - 1].time;
	return 0;
}

static int name_group(const struct builder *builder, struct node *node) {
	const struct model *model = builder->selection->model;
	struct group *group = &node->group;

	if (builder->key != GROUP_BY_SHADER && group->label == MODEL_NONE)
		return 0;
	if (builder->key != GROUP_BY_SHADER)
		group->name = model_label_path(model, group->label);
	else if (group->shader != MODEL_NONE)
		group->name = strdup(shader_title(&model->shaders[group->shader]).text);
	else
		group->name = strdup(node->name);
	return group->name ? 0 : -ENOMEM;
}

static int compare_cost(const void *left, const void *right, void *builder) {
	const struct node *a = *(struct node *const *)left, *b = *(struct node *const *)right;

	/* In a tree, two groups are ordered as their ancestors that are siblings. */
	if (((const struct builder *)builder)->key == GROUP_BY_LABEL_TREE) {
		int by_depth = CMP(a->group.depth, b->group.depth);

		while (a->group.depth > b->group.depth)
			a = a->parent;
		while (b->group.depth > a->group.depth)
			b = b->parent;
		if (a == b)
			return by_depth;
		for (; a->parent != b->parent; b = b->parent)
			a = a->parent;
	}
	return CMP(group_rank(&b->group), group_rank(&a->group)) ?: CMP(a->number, b->number);
}

int grouping_init(struct grouping *grouping, const struct selection *selection,
		  struct group_sources sources, enum group_key key) {
	const struct model *model = selection->model;
	_cleanup_(builder_done) struct builder builder = {
		.selection = selection,
		.sources = sources,
		.key = key,
		.known =
			calloc(MAX(MAX(model->n_shaders, model->n_labels), model->n_pass_roles) + 1,
			       sizeof(struct node *)),
	};

	*grouping = (struct grouping){0};
	if (!builder.known || collect(&builder, grouping) < 0)
		return -ENOMEM;
	if (builder.n_nodes == 0)
		return 0;

	qsort_r(builder.nodes, builder.n_nodes, sizeof(*builder.nodes), compare_cost, &builder);
	grouping->groups = calloc(builder.n_nodes, sizeof(*grouping->groups));
	if (!grouping->groups)
		return -ENOMEM;
	for (size_t i = 0; i < builder.n_nodes; i++) {
		struct node *node = builder.nodes[i];

		if (key == GROUP_BY_PASS ? node->group.n_passes == 0
					 : node->group.n_events == 0 && key != GROUP_BY_LABEL_TREE)
			continue;
		if (measure_spread(model, &node->group) < 0 || name_group(&builder, node) < 0)
			return -ENOMEM;
		grouping->groups[grouping->n_groups++] = node->group;
		node->group.name = NULL;
	}
	return 0;
}

void grouping_done(struct grouping *grouping) {
	for (size_t i = 0; i < grouping->n_groups; i++)
		free(grouping->groups[i].name);
	free(grouping->groups);
	free(grouping->members);
	*grouping = (struct grouping){0};
}

double group_occupancy(const struct group *group) {
	return ratio((double)group->sound_wave_ns, (double)group->sound_busy_ns);
}

struct shader_title group_purposes(const struct model *model, const struct group *group) {
	enum {
		MAX_PURPOSES = 3
	};
	const char *found[MAX_PURPOSES];
	const struct model_event *before = NULL;
	struct shader_title list = {""};
	size_t count = 0;

	for (size_t i = 0; i < group->n_events && count < MAX_PURPOSES; i++) {
		const struct model_event *event = &model->events[group->events[i]];

		if (before && before->name == event->name && before->shader == event->shader &&
		    before->kind == event->kind)
			continue;
		before = event;

		const char *purpose = event_purpose(model, event);

		for (size_t j = 0; purpose && j < count; j++)
			if (streq(found[j], purpose))
				purpose = NULL;
		if (!purpose)
			continue;
		found[count++] = purpose;
		title_append(&list, purpose);
	}
	return list;
}
