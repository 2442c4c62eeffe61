/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <stdio.h>

#include "common/util/text.h"
#include "trace/model/result.h"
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
	struct model_shader by_hardware_stage = *shader;
	char *end;

	by_hardware_stage.api_stage = NULL;
	if (strncasecmp(digits, "0x", 2) == 0)
		digits += 2;
	uint64_t address = strtoull(digits, &end, 16);
	bool is_number = *digits && !*end;

	return (shader->name && strcasestr(shader->name, pattern)) ||
	       strcasecmp(shader_title(shader).text, pattern) == 0 ||
	       strcasecmp(shader_title(&by_hardware_stage).text, pattern) == 0 ||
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

static bool is_among_frames(const struct filter *filter, uint32_t frame) {
	return filter->n_frames == 0 || frame - filter->first_frame < filter->n_frames;
}

bool selection_has_frame(const struct selection *selection, uint32_t frame) {
	return is_among_frames(&selection->filter, frame) &&
	       filter_touches(&selection->filter,
			      model_frame_span(&selection->model->frames[frame]));
}

bool selection_measures_frame(const struct selection *selection, uint32_t index) {
	const struct model_frame *frame = &selection->model->frames[index];

	return frame->whole && !frame->lossy &&
	       (!frame->disturbed || selection->filter.keep_disturbed) &&
	       is_among_frames(&selection->filter, index) &&
	       !filter_cuts(&selection->filter, model_frame_span(frame));
}

static bool was_asked_for(const struct selection *selection, const struct model_event *event) {
	return filter_touches(&selection->filter, SPAN_OF(event)) &&
	       (event->frame == MODEL_NONE || is_among_frames(&selection->filter, event->frame)) &&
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

bool selection_lists_event(const struct selection *selection, uint32_t event) {
	return was_asked_for(selection, &selection->model->events[event]);
}

bool selection_has_wave(const struct selection *selection, uint32_t event, uint64_t start) {
	return filter_has_time(&selection->asked, start) && selection_has_event(selection, event);
}

size_t live_engines(const struct model *model) {
	size_t count = 0;

	FOREACH_ARRAY (engine, model->engines, model->n_engines)
		count += engine->wave_slots > 0;
	return count ?: model->n_engines;
}

bool capture_window(const struct model *model, struct model_span *ret) {
	const struct result *result = model->capture_result;

	if (!result || !result->window.start_ns.known || !result->window.end_ns.known ||
	    !model->clock.has_monotonic)
		return false;

	uint64_t offset = (uint64_t)model->clock.monotonic_offset_ns;
	int64_t start = (int64_t)(result->window.start_ns.value - offset);
	int64_t end = (int64_t)(result->window.end_ns.value - offset);

	*ret = span_cut((struct model_span){0, model->duration_ns}, MAX(start, 0), MAX(end, 0));
	return ret->duration_ns > 0;
}

static int find_frame_window(struct selection *selection, struct error *error) {
	const struct model *model = selection->model;
	struct filter *asked = &selection->asked;

	if (asked->n_frames == 0)
		return 0;
	if (model->n_frames == 0)
		return error_set(error, -ERANGE,
				 "it has no frames, since nothing marks them and its "
				 "work does not repeat; use --from and --to");
	if ((uint64_t)asked->first_frame + asked->n_frames > model->n_frames)
		return error_set(error, -ERANGE, "its frames are numbered from 0 to %zu",
				 model->n_frames - 1);

	/* An event without waves may lie at the very end. */
	asked->from = model->frames[asked->first_frame].start_ns;
	FOREACH_ARRAY (frame, model->frames + asked->first_frame, asked->n_frames)
		asked->to = MAX(asked->to, span_end(model_frame_span(frame)) +
						   (frame->duration_ns == MODEL_NO_TIME));
	selection->filter = *asked;
	return 0;
}

static int limit_window(struct selection *selection, struct error *error) {
	const struct model *model = selection->model;
	struct filter *filter = &selection->filter;
	uint64_t end = model->duration_ns;
	struct model_span window;

	if (capture_window(model, &window) && model->capture_result->window.buffer_full.value) {
		end = span_end(window);
		filter->to = MIN(filter_end(filter), end);
	}
	if (filter->from > end)
		return error_set(error, -ERANGE, "the window begins after the trace's end at %s",
				 format_exact_time(model, end).text);
	return 0;
}

static int select_events(struct selection *selection) {
	const struct model *model = selection->model;
	_cleanup_free_ struct timed_index *starts = array_new(model->n_events, sizeof(*starts));
	size_t count = 0;

	if (!starts)
		return -ENOMEM;
	for (uint32_t i = 0; i < model->n_events; i++) {
		const struct model_event *event = &model->events[i];

		if (!was_asked_for(selection, event))
			continue;
		if (event->pass != MODEL_NONE)
			selection->passes[event->pass] = true;
		if (event->disturbed && !selection->filter.keep_disturbed) {
			selection->n_disturbed++;
			continue;
		}
		selection->events[count] = i;
		starts[count++] = (struct timed_index){event->start_ns, i};
	}
	if (timed_index_sort(&starts, count) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		selection->events_by_start[i] = starts[i].index;
	selection->n_events = count;
	return 0;
}

int selection_init(struct selection *selection, const struct model *model,
		   const struct filter *filter, struct error *error) {
	*selection = (struct selection){
		.model = model,
		.asked = *filter,
		.filter = *filter,
		.events = array_new(model->n_events, sizeof(*selection->events)),
		.events_by_start = array_new(model->n_events, sizeof(*selection->events)),
		.shaders = calloc(model->n_shaders + 1, sizeof(*selection->shaders)),
		.labels = calloc(model->n_labels + 1, sizeof(*selection->labels)),
		.passes = array_new(model->n_passes, sizeof(*selection->passes)),
	};
	if (!selection->passes || !selection->events || !selection->events_by_start ||
	    !selection->shaders || !selection->labels)
		return error_oom(error);

	int r = find_frame_window(selection, error);
	if (r < 0)
		return r;
	r = limit_window(selection, error);
	if (r < 0)
		return r;
	r = match_shaders(selection, error);
	if (r < 0)
		return r;
	r = match_labels(selection, error);
	if (r < 0)
		return r;
	return select_events(selection) < 0 ? error_oom(error) : 0;
}

void selection_done(struct selection *selection) {
	free(selection->events);
	free(selection->events_by_start);
	free(selection->shaders);
	free(selection->labels);
	free(selection->passes);
	*selection = (struct selection){0};
}

struct model_span selection_window(const struct selection *selection) {
	return filter_cut(&selection->filter,
			  (struct model_span){0, selection->model->duration_ns});
}

bool selection_has_barrier(const struct selection *selection, const struct model_barrier *barrier) {
	struct model_span span = {barrier->start_ns, barrier->ended ? barrier->duration_ns : 0};

	return filter_touches(&selection->filter, span) &&
	       selection_has_label(selection, barrier->label);
}
