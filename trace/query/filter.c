/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <stdio.h>

#include "common/util/text.h"
#include "trace/query/filter.h"

/* Fewer digits of an id would also be parts of names, such as "add". */
#define MIN_ID_DIGITS 4

static bool id_begins_with(uint64_t id, const char *digits) {
	char padded[17];
	size_t length = strlen(digits);

	(void)snprintf(padded, sizeof(padded), "%016" PRIx64, id);
	return id != 0 && length >= MIN_ID_DIGITS &&
	       (strncasecmp(padded, digits, length) == 0 ||
		strncasecmp(padded + strspn(padded, "0"), digits, length) == 0);
}

static bool shader_matches(const struct model_shader *shader, const char *pattern) {
	const char *digits = pattern + (*pattern == '@');
	char *end;

	if (strncasecmp(digits, "0x", 2) == 0)
		digits += 2;
	uint64_t address = strtoull(digits, &end, 16);
	bool is_number = *digits && !*end;

	return (shader->name && strcasestr(shader->name, pattern)) ||
	       strcasecmp(shader_title(shader).text, pattern) == 0 ||
	       (is_number && id_begins_with(shader->id, digits)) ||
	       (is_number && shader->has_address && shader->address == address);
}

static int match_shaders(struct selection *selection, struct error *error) {
	const struct model *model = selection->model;
	const char *pattern = selection->filter.shader;
	bool any = !pattern;

	for (size_t i = 0; i < model->n_shaders; i++) {
		selection->shaders[i] = !pattern || shader_matches(&model->shaders[i], pattern);
		any |= selection->shaders[i];
	}
	if (!any)
		return error_set(error, -ENOENT,
				 "no shader has '%s' as its name, id or address; "
				 "'sqttctl report --by shader' lists them",
				 pattern);
	return 0;
}

static int label_matches(const struct model *model, uint32_t label, const char *pattern) {
	if (!strchr(pattern, '/'))
		return strcasestr(model->labels[label].name, pattern) != NULL;

	_cleanup_free_ char *path = model_label_path(model, label);
	return path ? strcasestr(path, pattern) != NULL : -ENOMEM;
}

static int match_labels(struct selection *selection, struct error *error) {
	const struct model *model = selection->model;
	const char *pattern = selection->filter.label;
	bool any = !pattern;

	for (uint32_t i = 0; i < model->n_labels; i++) {
		int r = selection_has_label(selection, model->labels[i].parent)
				? 1
				: label_matches(model, i, pattern);
		if (r < 0)
			return error_oom(error);
		selection->labels[i] = r > 0;
		any |= r > 0;
	}
	if (!any)
		return error_set(error, -ENOENT, "no label has '%s' in its path; %s", pattern,
				 model->n_labels > 0 ? "'sqttctl report --by label' lists them"
						     : "there are no labels at all");
	return 0;
}

bool selection_has_label(const struct selection *selection, uint32_t label) {
	return !selection->filter.label || (label != MODEL_NONE && selection->labels[label]);
}

static bool has_matching_shader(const struct selection *selection,
				const struct model_event *event) {
	for (unsigned stage = 0; stage < RGP_STAGE_COUNT; stage++)
		if (event->shaders[stage] != MODEL_NONE &&
		    selection->shaders[event->shaders[stage]])
			return true;
	return false;
}

static bool was_asked_for(const struct selection *selection, const struct model_event *event) {
	return filter_has_time(&selection->filter, event->start_ns) &&
	       selection_has_label(selection, event->label) &&
	       (!selection->filter.shader || has_matching_shader(selection, event));
}

bool selection_has_event(const struct selection *selection, uint32_t index) {
	if (index == MODEL_NONE)
		return !filter_picks_events(&selection->filter);

	const struct model_event *event = &selection->model->events[index];
	return was_asked_for(selection, event) &&
	       (!event->disturbed || selection->filter.keep_disturbed);
}

int selection_init(struct selection *selection, const struct model *model,
		   const struct filter *filter, struct error *error) {
	*selection = (struct selection){
		.model = model,
		.filter = *filter,
		.events = calloc(model->n_events + 1, sizeof(*selection->events)),
		.shaders = calloc(model->n_shaders + 1, sizeof(*selection->shaders)),
		.labels = calloc(model->n_labels + 1, sizeof(*selection->labels)),
	};
	if (!selection->events || !selection->shaders || !selection->labels)
		return error_oom(error);
	if (filter->from > model->duration_ns)
		return error_set(error, -ERANGE, "the window begins after the trace's end at %s",
				 format_model_time(model, model->duration_ns).text);

	int r = match_shaders(selection, error);
	if (r < 0)
		return r;
	r = match_labels(selection, error);
	if (r < 0)
		return r;

	for (uint32_t i = 0; i < model->n_events; i++) {
		if (selection_has_event(selection, i))
			selection->events[selection->n_events++] = i;
		else if (was_asked_for(selection, &model->events[i]))
			selection->n_disturbed++;
	}
	return 0;
}

void selection_done(struct selection *selection) {
	free(selection->events);
	free(selection->shaders);
	free(selection->labels);
	*selection = (struct selection){0};
}

bool selection_has_barrier(const struct selection *selection, const struct model_barrier *barrier) {
	return filter_has_time(&selection->filter, barrier->start_ns) &&
	       selection_has_label(selection, barrier->label);
}
