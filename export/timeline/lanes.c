/* SPDX-License-Identifier: MIT */
#include "export/timeline/lanes.h"
#include "common/util/array.h"

#define NO_SLICE UINT32_MAX

struct lanes {
	/* The top of each stack. */
	uint32_t *tops;
	size_t count;
};

static bool is_inside(const struct slice *outer, uint32_t label, uint32_t command_buffer) {
	if (label != MODEL_NONE)
		return outer->kind == SLICE_LABEL && outer->index == label;
	return outer->kind == SLICE_COMMAND_BUFFER && outer->index == command_buffer;
}

static bool is_parent(const struct scene *scene, const struct slice *outer,
		      const struct slice *slice) {
	const struct model *model = scene->model;
	uint32_t label = MODEL_NONE, command_buffer = MODEL_NONE;

	switch (slice->kind) {
	case SLICE_LABEL:
		label = model->labels[slice->index].parent;
		command_buffer = model->labels[slice->index].command_buffer;
		break;
	case SLICE_EVENT:
		label = model->events[slice->index].label;
		command_buffer = model->events[slice->index].command_buffer;
		break;
	case SLICE_BARRIER:
		label = model->barriers[slice->index].label;
		command_buffer = model->barriers[slice->index].command_buffer;
		break;
	case SLICE_COMMAND_BUFFER:
		break;
	default:
		return false;
	}
	if (outer->kind > SLICE_QUEUE_EVENT)
		return is_inside(outer, label, command_buffer);

	/* Nothing but time and process links a job to what it ran. */
	uint32_t pid = slice_process(scene, slice).pid, outer_pid = slice_process(scene, outer).pid;
	return label == MODEL_NONE && command_buffer == MODEL_NONE &&
	       (pid == 0 || outer_pid == 0 || pid == outer_pid);
}

/* Closes what has ended. A point at a slice's very end is no longer inside it for Perfetto. */
static int choose_lane(const struct scene *scene, struct lanes *lanes, const uint32_t *below,
		       const struct slice *slice) {
	size_t vacant = MAX_LANES;

	for (size_t lane = 0; lane < lanes->count; lane++) {
		uint32_t *top = &lanes->tops[lane];

		while (*top != NO_SLICE && scene->slices[*top].end_ns <= slice->start_ns)
			*top = below[*top];
		if (*top == NO_SLICE)
			vacant = MIN(vacant, lane);
		else if (scene->slices[*top].end_ns >= slice->end_ns &&
			 is_parent(scene, &scene->slices[*top], slice))
			return lane;
	}
	if (vacant < MAX_LANES)
		return vacant;
	if (lanes->count == MAX_LANES)
		return (slice - scene->slices) % MAX_LANES;
	if (!ARRAY_RESERVE(lanes->tops, lanes->count + 1))
		return -ENOMEM;
	lanes->tops[lanes->count] = NO_SLICE;
	return lanes->count++;
}

uint8_t *lanes_assign(const struct scene *scene) {
	_cleanup_free_ struct lanes *tracks = calloc(scene->n_tracks, sizeof(*tracks));
	_cleanup_free_ uint32_t *below = calloc(scene->n_slices + 1, sizeof(*below));
	_cleanup_free_ uint8_t *chosen = malloc(scene->n_slices + 1);
	int lane = 0;

	if (!tracks || !below || !chosen)
		return NULL;
	for (size_t i = 0; i < scene->n_slices; i++) {
		struct lanes *lanes = &tracks[scene->slices[i].track];

		lane = choose_lane(scene, lanes, below, &scene->slices[i]);
		if (lane < 0)
			break;
		below[i] = lanes->tops[lane];
		lanes->tops[lane] = i;
		chosen[i] = lane;
	}
	for (size_t i = 0; i < scene->n_tracks; i++)
		free(tracks[i].tops);
	return lane < 0 ? NULL : TAKE_PTR(chosen);
}
