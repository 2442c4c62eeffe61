/* SPDX-License-Identifier: MIT */
#include <math.h>
#include <search.h>

#include "common/util/array.h"
#include "common/util/text.h"
#include "trace/query/group.h"

/* Weights are whole numbers, so that their running sum returns to exactly 0. */
#define WEIGHT_OF_A_WAVE 256

struct edge {
	uint64_t time;
	uint32_t event;
} _packed_;

/* A stable radix sort: there may be a million edges, and qsort() would outlast the decoding. */
static int sort_edges(struct edge **edges, size_t count) {
	enum {
		BITS = 11,
		BUCKETS = 1 << BITS
	};
	uint64_t any_bits = 0;
	bool sorted = true;

	for (size_t i = 0; i < count; i++) {
		any_bits |= (*edges)[i].time;
		sorted &= i == 0 || (*edges)[i - 1].time <= (*edges)[i].time;
	}
	if (sorted)
		return 0;

	_cleanup_free_ struct edge *spare = calloc(count, sizeof(*spare));
	if (!spare)
		return -ENOMEM;
	for (unsigned shift = 0; shift < 64 && any_bits >> shift != 0; shift += BITS) {
		struct edge *from = *edges;
		size_t next[BUCKETS + 1] = {0};

		for (size_t i = 0; i < count; i++)
			next[(from[i].time >> shift) % BUCKETS + 1]++;
		for (size_t i = 1; i < BUCKETS; i++)
			next[i] += next[i - 1];
		for (size_t i = 0; i < count; i++)
			spare[next[(from[i].time >> shift) % BUCKETS]++] = from[i];
		*edges = spare;
		spare = from;
	}
	return 0;
}

static uint64_t event_weight(const struct model_event *event) {
	double waves = (double)event->wave_ns / (double)event->duration_ns;

	return (uint64_t)CLAMP(waves * WEIGHT_OF_A_WAVE, 1, UINT32_MAX);
}

/* The starts and the ends of the events that have a duration, each by time. */
struct edges {
	struct edge *starts, *ends;
	size_t count;
};

static void edges_done(struct edges *edges) {
	free(edges->starts);
	free(edges->ends);
}

static int edges_init(struct edges *edges, const struct model *model) {
	edges->starts = calloc(model->n_events + 1, sizeof(*edges->starts));
	edges->ends = calloc(model->n_events + 1, sizeof(*edges->ends));
	if (!edges->starts || !edges->ends)
		return -ENOMEM;

	for (uint32_t i = 0; i < model->n_events; i++) {
		const struct model_event *event = &model->events[i];

		if (event->start_ns + event->duration_ns <= event->start_ns)
			continue;
		edges->starts[edges->count] = (struct edge){event->start_ns, i};
		edges->ends[edges->count++] =
			(struct edge){event->start_ns + event->duration_ns, i};
	}
	return sort_edges(&edges->starts, edges->count) ?: sort_edges(&edges->ends, edges->count);
}

double *event_costs(const struct model *model) {
	_cleanup_free_ double *costs = calloc(model->n_events + 1, sizeof(*costs));
	_cleanup_(edges_done) struct edges edges = {0};
	uint64_t now = 0, running = 0;
	/* What one unit of weight would have cost since the GPU was last idle. */
	double earned = 0;

	if (!costs || edges_init(&edges, model) < 0)
		return NULL;
	for (size_t started = 0, ended = 0; ended < edges.count;) {
		bool starting = started < edges.count &&
				edges.starts[started].time < edges.ends[ended].time;
		struct edge edge = starting ? edges.starts[started++] : edges.ends[ended++];
		uint64_t weight = event_weight(&model->events[edge.event]);

		earned = running > 0 ? earned + (double)(edge.time - now) / (double)running : 0;
		now = edge.time;
		running = starting ? running + weight : running - weight;
		/* Rounded, so that events of equal cost compare equal. */
		costs[edge.event] =
			starting ? earned
				 : rint((earned - costs[edge.event]) * (double)weight * 64) / 64;
	}
	return TAKE_PTR(costs);
}

struct model_span *event_gaps(const struct model *model, size_t *ret_count) {
	struct model_span *gaps = calloc(model->n_events + 1, sizeof(*gaps));
	_cleanup_(edges_done) struct edges edges = {0};
	size_t count = 0;

	if (!gaps || edges_init(&edges, model) < 0) {
		free(gaps);
		return NULL;
	}
	/* Nothing runs when as many have ended as have started. */
	for (size_t i = 1; i < edges.count; i++)
		if (edges.starts[i].time > edges.ends[i - 1].time)
			gaps[count++] = (struct model_span){
				.start_ns = edges.ends[i - 1].time,
				.duration_ns = edges.starts[i].time - edges.ends[i - 1].time,
			};
	*ret_count = count;
	return gaps;
}

/* A group in the making. The first three members tell it from the others. */
struct node {
	struct node *parent;
	uint64_t id;
	const char *name;

	size_t number;
	struct group group;
};

struct builder {
	const struct selection *selection;
	const double *costs;
	enum group_key key;

	void *tree;
	struct node **nodes;
	size_t n_nodes, capacity;
	/* By the index of a shader or of a label, as far as they have been looked up. */
	struct node **known;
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

static struct node *shader_node(struct builder *builder, const struct model_event *event) {
	struct node wanted = {.name = event->name,
			      .group = {.shader = event->shader, .label = event->label}};

	if (event->shader == MODEL_NONE)
		return intern(builder, wanted);
	if (!builder->known[event->shader]) {
		uint64_t id = builder->selection->model->shaders[event->shader].id;

		wanted.id = id ?: event->shader + UINT64_C(1);
		wanted.name = id ? "id" : "index";
		builder->known[event->shader] = intern(builder, wanted);
	}
	return builder->known[event->shader];
}

static struct node *label_node(struct builder *builder, uint32_t index) {
	struct node wanted = {.id = 1, .name = "", .group = {.label = index}};

	if (index == MODEL_NONE)
		return intern(builder, wanted);
	if (builder->known[index])
		return builder->known[index];

	const struct model_label *label = &builder->selection->model->labels[index];
	wanted.id = 0;
	wanted.name = label->name;
	if (label->parent != MODEL_NONE) {
		wanted.parent = label_node(builder, label->parent);
		if (!wanted.parent)
			return NULL;
		wanted.group.depth = wanted.parent->group.depth + 1;
	}
	return builder->known[index] = intern(builder, wanted);
}

static struct node *event_node(struct builder *builder, uint32_t index) {
	const struct model_event *event = &builder->selection->model->events[index];

	return builder->key == GROUP_BY_SHADER ? shader_node(builder, event)
					       : label_node(builder, event->label);
}

static struct node *enclosing(const struct builder *builder, const struct node *node) {
	return builder->key == GROUP_BY_LABEL_TREE ? node->parent : NULL;
}

static void add_event(const struct builder *builder, struct group *group, uint32_t index) {
	const struct model_event *event = &builder->selection->model->events[index];

	if (group->n_events == 0)
		group->shader = event->shader;
	group->events[group->n_events++] = index;
	group->cost_ns += builder->costs[index];
	group->waves += event->waves;
	group->wave_ns += event->wave_ns;
	group->total_ns += event->duration_ns;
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

	uint32_t *next = grouping->members = calloc(n_members + 1, sizeof(*next));
	if (!next)
		return -ENOMEM;
	for (size_t i = 0; i < builder->n_nodes; i++) {
		builder->nodes[i]->group.events = next;
		next += TAKE(builder->nodes[i]->group.n_events, 0);
	}

	for (size_t i = 0; i < selection->n_events; i++) {
		uint32_t index = selection->events[i];

		grouping->cost_ns += builder->costs[index];
		for (struct node *n = event_node(builder, index); n; n = enclosing(builder, n))
			add_event(builder, &n->group, index);
	}
	return 0;
}

static int compare_edges(const void *left, const void *right) {
	const struct edge *a = left, *b = right;

	return CMP(a->time, b->time);
}

/* Between two durations it interpolates, so the median of an even number is their mean. */
static uint64_t quartile(const struct edge *sorted, size_t count, unsigned which) {
	size_t place = (count - 1) * which / 4, fraction = (count - 1) * which % 4;
	uint64_t low = sorted[place].time;

	return fraction == 0 ? low : low + (sorted[place + 1].time - low) * fraction / 4;
}

static int measure_spread(const struct model *model, struct group *group) {
	enum {
		WORTH_A_RADIX_SORT = 256
	};
	_cleanup_free_ struct edge *durations = calloc(group->n_events, sizeof(*durations));
	size_t count = 0;

	if (!durations)
		return -ENOMEM;
	for (int take_unfinished = 0; count == 0; take_unfinished++)
		for (size_t i = 0; i < group->n_events; i++) {
			const struct model_event *event = &model->events[group->events[i]];

			if (!event->unfinished || take_unfinished)
				durations[count++].time = event->duration_ns;
		}

	if (count < WORTH_A_RADIX_SORT)
		ARRAY_SORT(durations, count, compare_edges);
	else if (sort_edges(&durations, count) < 0)
		return -ENOMEM;
	group->min_ns = quartile(durations, count, 0);
	group->median_ns = quartile(durations, count, 2);
	group->max_ns = quartile(durations, count, 4);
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
	return CMP(b->group.cost_ns, a->group.cost_ns) ?: CMP(a->number, b->number);
}

int grouping_init(struct grouping *grouping, const struct selection *selection, const double *costs,
		  enum group_key key) {
	const struct model *model = selection->model;
	_cleanup_(builder_done) struct builder builder = {
		.selection = selection,
		.costs = costs,
		.key = key,
		.known = calloc(MAX(model->n_shaders, model->n_labels) + 1, sizeof(struct node *)),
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

		if (node->group.n_events == 0)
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
	return ratio((double)group->wave_ns, (double)group->total_ns);
}
