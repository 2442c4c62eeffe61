/* SPDX-License-Identifier: MIT */
#include "common/util/array.h"
#include "trace/compare/state.h"

/* Pairs what runs in the same place on both sides. A gap is a run of unpaired events on a queue. */

/* The `rank`th of `count` bundles in a gap between two pairs. Those are given by their numbers,
 * with 0 for the edge of a trace. */
struct place {
	size_t before, after, rank, count;
};

struct sighting {
	struct place place;
	struct bundle *bundle;
};

/* Two bundles that have a place to themselves. */
struct suggestion {
	struct bundle *old, *new;
	bool enclosed;
	size_t sightings, number;
};

struct survey {
	struct sighting *sightings;
	struct suggestion *suggestions;
	size_t n_sightings, n_suggestions, n_gaps;
};

static void survey_done(struct survey *survey) {
	free(survey->sightings);
	free(survey->suggestions);
}

static int survey_gap(struct survey *survey, struct sample *const *gap, size_t length,
		      struct place place) {
	size_t number = ++survey->n_gaps;
	bool cycles = false;

	if (!ARRAY_RESERVE(survey->sightings, survey->n_sightings + length))
		return -ENOMEM;

	struct sighting *sightings = survey->sightings + survey->n_sightings;
	for (size_t i = 0; i < length; i++) {
		struct bundle *bundle = gap[i]->bundle;

		if (bundle->seen_in_gap != number)
			sightings[place.count++].bundle = bundle;
		else if (i > 0 && bundle != gap[i - 1]->bundle)
			cycles = true;
		bundle->seen_in_gap = number;
	}

	/* With nothing to hold on to, a window can open anywhere in a cycle. */
	if (cycles && place.before == 0)
		return 0;
	for (; place.rank < place.count; place.rank++)
		sightings[place.rank].place = place;
	survey->n_sightings += place.count;
	return 0;
}

static int compare_queues(const struct sample *a, const struct sample *b) {
	return CMP(a->file, b->file) ?: CMP(a->event->queue, b->event->queue);
}

static int compare_issue(const void *left, const void *right) {
	const struct sample *a = *(struct sample *const *)left, *b = *(struct sample *const *)right;

	return compare_queues(a, b) ?: CMP(a->event, b->event);
}

static int survey_side(struct survey *survey, struct side *side) {
	size_t count = side->n_samples;
	_cleanup_free_ struct sample **order = calloc(count + 1, sizeof(*order));
	int r = 0;

	if (!order)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		order[i] = &side->samples[i];
	ARRAY_SORT(order, count, compare_issue);

	for (size_t first = 0, end; first < count && r >= 0; first = MAX(end, first + 1)) {
		struct place place = {0};

		if (first > 0 && compare_queues(order[first], order[first - 1]) == 0)
			place.before = order[first - 1]->bundle->pair;
		for (end = first; end < count && compare_queues(order[first], order[end]) == 0;
		     end++) {
			place.after = order[end]->bundle->pair;
			if (place.after != 0)
				break;
		}
		if (end > first)
			r = survey_gap(survey, order + first, end - first, place);
	}
	return r;
}

static int compare_places(const struct sighting *x, const struct sighting *y) {
	const struct place *a = &x->place, *b = &y->place;

	return CMP(a->before, b->before) ?: CMP(a->after, b->after) ?: CMP(a->rank, b->rank) ?:
		CMP(a->count, b->count) ?: CMP(x->bundle->group.event->kind, y->bundle->group.event->kind);
}

static int compare_sightings(const void *left, const void *right) {
	const struct sighting *a = left, *b = right;

	return compare_places(a, b) ?: CMP(a->bundle->side, b->bundle->side) ?: CMP(a->bundle, b->bundle);
}

/* Takes the sightings of one place. */
static int suggest(struct survey *survey, const struct sighting *sightings, size_t count) {
	struct bundle *old = sightings[0].bundle, *new = sightings[count - 1].bundle;
	size_t n_old = 0;

	while (n_old < count && sightings[n_old].bundle == old)
		n_old++;
	if (old->side == new->side || sightings[n_old].bundle != new)
		return 0;

	struct suggestion *suggestion = ARRAY_APPEND(survey->suggestions, survey->n_suggestions);
	if (!suggestion)
		return -ENOMEM;
	*suggestion = (struct suggestion){
		.old = old,
		.new = new,
		.enclosed = sightings->place.before != 0 && sightings->place.after != 0,
		.sightings = MIN(n_old, count - n_old),
		.number = survey->n_suggestions,
	};
	return 0;
}

/* The edge of a trace cuts a gap anywhere, so what lies there counts only for want of better. */
static int best_first(const void *left, const void *right) {
	const struct suggestion *a = left, *b = right;

	return CMP(b->enclosed, a->enclosed) ?: CMP(b->sightings, a->sightings) ?: CMP(a->number, b->number);
}

int bundles_pair_by_position(struct compare_state *state) {
	_cleanup_(survey_done) struct survey survey = {0};
	int r = 0;

	for (enum compare_side side = 0; side < COMPARE_SIDES && r >= 0; side++)
		r = survey_side(&survey, &state->sides[side]);

	ARRAY_SORT(survey.sightings, survey.n_sightings, compare_sightings);
	for (size_t first = 0, end = 0; first < survey.n_sightings && r >= 0; first = end) {
		while (end < survey.n_sightings &&
		       compare_places(&survey.sightings[first], &survey.sightings[end]) == 0)
			end++;
		r = suggest(&survey, survey.sightings + first, end - first);
	}

	ARRAY_SORT(survey.suggestions, survey.n_suggestions, best_first);
	for (size_t i = 0; i < survey.n_suggestions; i++) {
		const struct suggestion *suggestion = &survey.suggestions[i];

		if (!suggestion->old->partner && !suggestion->new->partner)
			bundles_join(state, suggestion->old, suggestion->new, COMPARE_BY_POSITION);
	}
	return r;
}
