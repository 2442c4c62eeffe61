/* SPDX-License-Identifier: MIT */
#include <ctype.h>

#include "common/util/array.h"
#include "common/util/text.h"
#include "trace/compare/state.h"

/* Labels often count something, as "frame 1234" does, and then no two windows share them. So paths
 * that differ only in their digits are one label, unless they are few and both sides have them all,
 * as with "cascade 0" and "cascade 1". */

#define MAX_NUMBERED 32

struct path {
	const struct group *group;
	enum compare_side side;
	/* The labels of its file's events. */
	uint32_t *labels;
	/* The path with '#' for each number. */
	char *pattern;
};

struct paths {
	struct grouping *groupings;
	struct path *items;
	size_t n_groupings, count, groupings_capacity, capacity;
	size_t count_of_side[COMPARE_SIDES];
};

static void paths_done(struct paths *paths) {
	for (size_t i = 0; i < paths->count; i++)
		free(paths->items[i].pattern);
	for (size_t i = 0; i < paths->n_groupings; i++)
		grouping_done(&paths->groupings[i]);
	free(paths->items);
	free(paths->groupings);
}

static char *make_pattern(const char *path) {
	char *pattern = malloc(strlen(path) + 1), *end = pattern;
	if (!pattern)
		return NULL;

	for (; *path; path++)
		if (!isdigit((unsigned char)path[0]))
			*end++ = path[0];
		else if (!isdigit((unsigned char)path[1]))
			*end++ = '#';
	*end = '\0';
	return pattern;
}

static int add_file(struct paths *paths, enum compare_side side, const struct model *model,
		    uint32_t *labels) {
	_cleanup_(selection_done) struct selection all = {0};
	struct grouping *grouping =
		ARRAY_PUSH(paths->groupings, paths->n_groupings, paths->groupings_capacity);

	if (!grouping || selection_init(&all, model, &(struct filter){0}, NULL) < 0 ||
	    grouping_init(grouping, &all, (struct group_sources){0}, GROUP_BY_LABEL) < 0)
		return -ENOMEM;

	for (size_t i = 0; i < grouping->n_groups; i++) {
		const struct group *group = &grouping->groups[i];
		if (!group->name)
			continue;

		struct path *path = ARRAY_PUSH(paths->items, paths->count, paths->capacity);
		if (!path)
			return -ENOMEM;
		*path = (struct path){group, side, labels, make_pattern(group->name)};
		if (!path->pattern)
			return -ENOMEM;
		paths->count_of_side[side]++;
	}
	return 0;
}

static int compare_paths(const void *left, const void *right) {
	const struct path *a = left, *b = right;

	return strcmp(a->pattern, b->pattern) ?: strcmp(a->group->name, b->group->name) ?:
		CMP(a->side, b->side);
}

static size_t count_same_name(const struct path *paths, size_t count) {
	size_t n = 1;

	while (n < count && streq(paths[n].group->name, paths[0].group->name))
		n++;
	return n;
}

static bool keeps_numbers(const struct path *paths, size_t count) {
	size_t names = 0;

	if (count_same_name(paths, count) == count)
		return true;
	for (size_t i = 0, n; i < count; i += n) {
		n = count_same_name(paths + i, count - i);
		if (paths[i].side == paths[i + n - 1].side || ++names > MAX_NUMBERED)
			return false;
	}
	return true;
}

static int add_label(struct compare_state *state, const char *text, const struct path *paths,
		     size_t count) {
	char **label = ARRAY_PUSH(state->labels, state->n_labels, state->labels_capacity);
	if (!label)
		return -ENOMEM;

	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < paths[i].group->n_events; j++)
			paths[i].labels[paths[i].group->events[j]] = state->n_labels - 1;
	*label = text ? strdup(text) : NULL;
	return text && !*label ? -ENOMEM : 0;
}

/* Takes paths of one pattern. */
static int add_labels(struct compare_state *state, const struct path *paths, size_t count) {
	if (!keeps_numbers(paths, count))
		return add_label(state, paths[0].pattern, paths, count);
	for (size_t i = 0, n; i < count; i += n) {
		n = count_same_name(paths + i, count - i);
		if (add_label(state, paths[i].group->name, paths + i, n) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int add_side(struct paths *paths, const struct compare_request *request,
		    enum compare_side side, struct event_labels *labels) {
	for (size_t i = 0; i < request->n_files[side]; i++) {
		const struct model *model = request->files[side][i].model;
		uint32_t **of_file = ARRAY_PUSH(labels->of_file, labels->n_files, labels->capacity);
		if (!of_file)
			return -ENOMEM;

		*of_file = array_new(model->n_events, sizeof(**of_file));
		if (!*of_file || add_file(paths, side, model, *of_file) < 0)
			return -ENOMEM;
	}
	return 0;
}

int labels_assign(struct compare_state *state, struct event_labels *old, struct event_labels *new) {
	_cleanup_(paths_done) struct paths paths = {0};

	if (add_label(state, NULL, NULL, 0) < 0 ||
	    add_side(&paths, state->request, COMPARE_OLD, old) < 0 ||
	    add_side(&paths, state->request, COMPARE_NEW, new) < 0)
		return -ENOMEM;

	/* Against a side without labels, they would only split what belongs together. */
	if (paths.count_of_side[COMPARE_OLD] == 0 || paths.count_of_side[COMPARE_NEW] == 0)
		return 0;

	ARRAY_SORT(paths.items, paths.count, compare_paths);
	for (size_t first = 0, end = 0; first < paths.count; first = end) {
		while (end < paths.count &&
		       streq(paths.items[end].pattern, paths.items[first].pattern))
			end++;
		if (add_labels(state, paths.items + first, end - first) < 0)
			return -ENOMEM;
	}
	return 0;
}

void event_labels_done(struct event_labels *labels) {
	for (size_t i = 0; i < labels->n_files; i++)
		free(labels->of_file[i]);
	free(labels->of_file);
}
