/* SPDX-License-Identifier: MIT */
#include "common/util/array.h"
#include "trace/compare/state.h"

/* Pairs what runs in the same position on both sides. A gap is a run of unpaired events on a queue.
 */

/* The `rank`th of `count` sets in a gap between two pairs. Those are given by their numbers,
 * with 0 for the edge of a trace. */
struct position {
	size_t before, after, rank, count;
};

struct occurrence {
	struct position position;
	struct event_set *set;
};

/* Two sets that have a position to themselves. */
struct suggestion {
	struct event_set *old, *new;
	bool enclosed;
	size_t occurrences, number;
};

struct search {
	struct occurrence *occurrences;
	struct suggestion *suggestions;
	size_t n_occurrences, n_suggestions, n_gaps, occurrences_capacity, suggestions_capacity;
};

static void search_done(struct search *search) {
	free(search->occurrences);
	free(search->suggestions);
}

static int search_gap(struct search *search, struct sample *const *gap, size_t length,
		      struct position position) {
	size_t number = ++search->n_gaps;
	bool cycles = false;

	if (!ARRAY_GROW(search->occurrences, search->occurrences_capacity,
			search->n_occurrences + length))
		return -ENOMEM;

	struct occurrence *occurrences = search->occurrences + search->n_occurrences;
	for (size_t i = 0; i < length; i++) {
		struct event_set *set = gap[i]->set;

		if (set->seen_in_gap != number)
			occurrences[position.count++].set = set;
		else if (i > 0 && set != gap[i - 1]->set)
			cycles = true;
		set->seen_in_gap = number;
	}

	/* A trace can begin anywhere in a loop, so without a pair ahead the ranks mean nothing. */
	if (cycles && position.before == 0)
		return 0;
	for (; position.rank < position.count; position.rank++)
		occurrences[position.rank].position = position;
	search->n_occurrences += position.count;
	return 0;
}

static int compare_queues(const struct sample *a, const struct sample *b) {
	return CMP(a->file, b->file) ?: CMP(a->event->queue, b->event->queue);
}

static int compare_issue(const void *left, const void *right) {
	const struct sample *a = *(struct sample *const *)left, *b = *(struct sample *const *)right;

	return compare_queues(a, b) ?: CMP(a->event, b->event);
}

static int search_side(struct search *search, struct side *side) {
	size_t count = side->n_samples;
	_cleanup_free_ struct sample **order = calloc(count + 1, sizeof(*order));

	if (!order)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		order[i] = &side->samples[i];
	ARRAY_SORT(order, count, compare_issue);

	for (size_t first = 0, end; first < count; first = MAX(end, first + 1)) {
		struct position position = {0};

		if (first > 0 && compare_queues(order[first], order[first - 1]) == 0)
			position.before = order[first - 1]->set->pair;
		for (end = first; end < count && compare_queues(order[first], order[end]) == 0;
		     end++) {
			position.after = order[end]->set->pair;
			if (position.after != 0)
				break;
		}
		if (end > first && search_gap(search, order + first, end - first, position) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int compare_positions(const struct occurrence *x, const struct occurrence *y) {
	const struct position *a = &x->position, *b = &y->position;

	return CMP(a->before, b->before) ?: CMP(a->after, b->after) ?: CMP(a->rank, b->rank) ?:
		CMP(a->count, b->count) ?: CMP(x->set->group.event->kind, y->set->group.event->kind);
}

static int compare_occurrences(const void *left, const void *right) {
	const struct occurrence *a = left, *b = right;

	return compare_positions(a, b) ?: CMP(a->set->side, b->set->side) ?: CMP(a->set, b->set);
}

/* Takes the occurrences of one position. */
static int suggest(struct search *search, const struct occurrence *occurrences, size_t count) {
	struct event_set *old = occurrences[0].set, *new = occurrences[count - 1].set;
	size_t n_old = 0;

	while (n_old < count && occurrences[n_old].set == old)
		n_old++;
	if (old->side == new->side || occurrences[n_old].set != new)
		return 0;

	struct suggestion *suggestion = ARRAY_PUSH(search->suggestions, search->n_suggestions,
						   search->suggestions_capacity);
	if (!suggestion)
		return -ENOMEM;
	*suggestion = (struct suggestion){
		.old = old,
		.new = new,
		.enclosed = occurrences->position.before != 0 && occurrences->position.after != 0,
		.occurrences = MIN(n_old, count - n_old),
		.number = search->n_suggestions,
	};
	return 0;
}

/* The edge of a trace cuts a gap anywhere, so what lies there counts only for want of better. */
static int best_first(const void *left, const void *right) {
	const struct suggestion *a = left, *b = right;

	return CMP(b->enclosed, a->enclosed) ?: CMP(b->occurrences, a->occurrences) ?: CMP(a->number, b->number);
}

int sets_pair_by_position(struct compare_state *state) {
	_cleanup_(search_done) struct search search = {0};

	for (enum compare_side side = 0; side < COMPARE_SIDES; side++)
		if (search_side(&search, &state->sides[side]) < 0)
			return -ENOMEM;

	ARRAY_SORT(search.occurrences, search.n_occurrences, compare_occurrences);
	for (size_t first = 0, end = 0; first < search.n_occurrences; first = end) {
		while (end < search.n_occurrences &&
		       compare_positions(&search.occurrences[first], &search.occurrences[end]) == 0)
			end++;
		if (suggest(&search, search.occurrences + first, end - first) < 0)
			return -ENOMEM;
	}

	ARRAY_SORT(search.suggestions, search.n_suggestions, best_first);
	for (size_t i = 0; i < search.n_suggestions; i++) {
		const struct suggestion *suggestion = &search.suggestions[i];

		if (!suggestion->old->partner && !suggestion->new->partner)
			sets_join(state, suggestion->old, suggestion->new, COMPARE_BY_POSITION);
	}
	return 0;
}
