/* SPDX-License-Identifier: MIT */
/* Each kind of slice has a budget of its own, so that none crowds out another. Past it, those that
 * matter most keep their bars. */

#include "export/page/data.h"

#define MAX_EVENTS 100000
#define MAX_JOBS 60000
#define MAX_OF_A_KIND 15000

/* Above that of any duration. */
#define NOTABLE (UINT64_C(1) << 63)

typedef uint64_t (*slice_rank)(const struct timeline *timeline, const struct slice *slice);

static uint64_t duration_of(const struct slice *slice) {
	return MIN((uint64_t)(slice->end_ns - slice->start_ns), NOTABLE - 1);
}

/* The frames that a reader looks at first. */
static bool is_notable(const struct frame_summary *frames, uint32_t frame) {
	return frame != MODEL_NONE &&
	       (frame == frames->typical ||
		(frames->hitch.trigger && frame == frames->hitch.frame) ||
		(frames->n_outliers > 0 && frame == frames->outliers[0].frame));
}

static uint64_t rank_by_duration(const struct timeline *timeline, const struct slice *slice) {
	const struct model *model = timeline->model;
	uint32_t frame = slice->kind == SLICE_EVENT   ? model->events[slice->index].frame
			 : slice->kind == SLICE_PASS  ? model->passes[slice->index].frame
			 : slice->kind == SLICE_FRAME ? slice->index
						      : MODEL_NONE;

	return duration_of(slice) | (is_notable(&timeline->summary.frames, frame) ? NOTABLE : 0);
}

static uint64_t rank_by_length_or_wait(const struct timeline *timeline, const struct slice *slice) {
	return slice->kind == SLICE_JOB ? job_waited(&timeline->model->jobs->jobs[slice->index])
					: duration_of(slice);
}

/* Adds the `room` slices of a kind that rank highest among those that are not chosen yet. Of equal
 * ones, the earlier are taken. */
static int choose(const struct timeline *timeline, unsigned kind, slice_rank rank, size_t room,
		  bool *chosen) {
	_cleanup_free_ uint64_t *ranks = calloc(timeline->n_slices + 1, sizeof(*ranks));
	_cleanup_free_ size_t *indices = calloc(timeline->n_slices + 1, sizeof(*indices));
	size_t count = 0;

	if (!ranks || !indices)
		return -ENOMEM;
	for (size_t i = 0; i < timeline->n_slices; i++)
		if (timeline->slices[i].kind == kind && !chosen[i]) {
			ranks[count] = rank(timeline, &timeline->slices[i]);
			indices[count++] = i;
		}

	/* Each byte, from the highest on, settles all but the ties. */
	for (int shift = 56; shift >= 0 && count > room; shift -= 8) {
		size_t counts[256] = {0}, n_tied = 0;
		unsigned border = 255;

		for (size_t i = 0; i < count; i++)
			counts[(uint8_t)(ranks[i] >> shift)]++;
		while (counts[border] < room)
			room -= counts[border--];
		for (size_t i = 0; i < count; i++) {
			unsigned byte = (uint8_t)(ranks[i] >> shift);

			chosen[indices[i]] = byte > border;
			ranks[n_tied] = ranks[i];
			indices[n_tied] = indices[i];
			n_tied += byte == border;
		}
		count = n_tied;
	}
	FOREACH_ARRAY (index, indices, MIN(count, room))
		chosen[*index] = true;
	return 0;
}

static size_t budget_of(unsigned kind) {
	return kind == SLICE_EVENT ? MAX_EVENTS : kind == SLICE_JOB ? MAX_JOBS : MAX_OF_A_KIND;
}

bool *page_choose_slices(const struct timeline *timeline) {
	_cleanup_free_ bool *chosen = calloc(timeline->n_slices + 1, sizeof(*chosen));
	size_t counts[UINT8_MAX + 1] = {0};

	if (!chosen)
		return NULL;
	FOREACH_ARRAY (slice, timeline->slices, timeline->n_slices)
		counts[slice->kind]++;
	for (size_t i = 0; i < timeline->n_slices; i++)
		chosen[i] = counts[timeline->slices[i].kind] <= budget_of(timeline->slices[i].kind);

	for (unsigned kind = 0; kind < ELEMENTSOF(counts); kind++) {
		size_t half = budget_of(kind) / 2;

		if (counts[kind] > budget_of(kind) &&
		    (choose(timeline, kind, rank_by_duration, half, chosen) < 0 ||
		     choose(timeline, kind, rank_by_length_or_wait, half, chosen) < 0))
			return NULL;
	}
	return TAKE_PTR(chosen);
}
