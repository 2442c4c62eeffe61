/* SPDX-License-Identifier: MIT */
#include "export/perfetto/subtracks.h"

#define NO_SLICE UINT32_MAX

struct subtracks {
	/* The top of each stack. */
	uint32_t tops[MAX_SUBTRACKS];
	size_t count;
};

static bool is_inside(const struct slice *outer, uint32_t label, uint32_t command_buffer) {
	if (label != MODEL_NONE)
		return outer->kind == SLICE_LABEL && outer->index == label;
	return outer->kind == SLICE_COMMAND_BUFFER && outer->index == command_buffer;
}

static bool is_parent(const struct timeline *timeline, const struct slice *outer,
		      const struct slice *slice) {
	const struct model *model = timeline->model;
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
	uint32_t pid = slice_process(timeline, slice).pid,
		 outer_pid = slice_process(timeline, outer).pid;
	return label == MODEL_NONE && command_buffer == MODEL_NONE &&
	       (pid == 0 || outer_pid == 0 || pid == outer_pid);
}

/* Closes what has ended. A point at a slice's very end is no longer inside it for Perfetto. */
static size_t choose_subtrack(const struct timeline *timeline, struct subtracks *subtracks,
			      const uint32_t *below, const struct slice *slice) {
	size_t vacant = MAX_SUBTRACKS;

	for (size_t subtrack = 0; subtrack < subtracks->count; subtrack++) {
		uint32_t *top = &subtracks->tops[subtrack];

		while (*top != NO_SLICE && timeline->slices[*top].end_ns <= slice->start_ns)
			*top = below[*top];
		if (*top == NO_SLICE)
			vacant = MIN(vacant, subtrack);
		else if (timeline->slices[*top].end_ns >= slice->end_ns &&
			 is_parent(timeline, &timeline->slices[*top], slice))
			return subtrack;
	}
	if (vacant < MAX_SUBTRACKS)
		return vacant;
	if (subtracks->count == MAX_SUBTRACKS)
		return (slice - timeline->slices) % MAX_SUBTRACKS;
	subtracks->tops[subtracks->count] = NO_SLICE;
	return subtracks->count++;
}

uint8_t *subtracks_assign(const struct timeline *timeline) {
	_cleanup_free_ struct subtracks *tracks = calloc(timeline->n_tracks, sizeof(*tracks));
	_cleanup_free_ uint32_t *below = calloc(timeline->n_slices + 1, sizeof(*below));
	_cleanup_free_ uint8_t *chosen = malloc(timeline->n_slices + 1);

	if (!tracks || !below || !chosen)
		return NULL;
	for (size_t i = 0; i < timeline->n_slices; i++) {
		struct subtracks *subtracks = &tracks[timeline->slices[i].track];
		size_t subtrack = choose_subtrack(timeline, subtracks, below, &timeline->slices[i]);

		below[i] = subtracks->tops[subtrack];
		subtracks->tops[subtrack] = i;
		chosen[i] = subtrack;
	}
	return TAKE_PTR(chosen);
}
