/* SPDX-License-Identifier: MIT */
/* Tries a few rules for cutting on a part of the sequence, and cuts all of it by the best. */
#include <math.h>
#include <string.h>

#include "common/util/array.h"
#include "common/util/index_map.h"
#include "trace/model/period_score.h"

#define MAX_SAMPLE 65536
/* Kinds to cut by: in all, and of those that come about equally often. */
#define MAX_ANCHORS 12
#define MAX_ALIKE_ANCHORS 2
#define MAX_SUBMIT_ANCHORS 24
#define MAX_PAUSE_RULES 6
#define MAX_RULES (MAX_ANCHORS * 2 + MAX_SUBMIT_ANCHORS + MAX_PAUSE_RULES + 2)
/* A kind's items fall into two classes where no duration lies in so wide a range. */
#define DURATION_GAP 1.5

struct rule {
	enum {
		/* Where a run of one kind begins, or after it. */
		CUT_BEFORE_RUN,
		CUT_AFTER_RUN,
		/* Where a submit begins with that kind, or follows it. */
		CUT_BEFORE_SUBMIT,
		CUT_AFTER_SUBMIT,
		N_ANCHORED,
		/* At the longest pause between two runs of that kind. */
		CUT_BETWEEN_RUNS = N_ANCHORED,
		CUT_AT_PAUSES,
		CUT_AT_SUBMITS,
	} type;
	/* The kind, or the shortest pause. */
	uint64_t value;
	struct score score;
};

struct search {
	struct sequence all, sample;
	uint32_t *kinds;
	/* Has room for every item. */
	struct cuts cuts;
	struct rule rules[MAX_RULES];
	size_t n_rules;
};

/* How often and how evenly an anchored rule would cut. */
struct anchor {
	struct rule rule;
	uint32_t count, first, last;
	double squares, unevenness;
};

static void search_done(struct search *search) {
	free(search->kinds);
	free(search->cuts.at);
}

void period_done(struct period *period) {
	free(period->starts);
	*period = (struct period){0};
}

/* The kind by which an anchored rule would cut before an item, or -1. */
static int64_t anchor_at(const struct sequence *sequence, unsigned type, size_t index) {
	bool after = type == CUT_AFTER_RUN || type == CUT_AFTER_SUBMIT;
	const uint32_t *kinds = sequence->kinds;

	if (index == 0)
		return after ? -1 : (int64_t)kinds[0];
	if (type >= CUT_BEFORE_SUBMIT ? !sequence->items[index].begins_submit
				      : kinds[index] == kinds[index - 1])
		return -1;
	return kinds[index - after];
}

/* 0 if no round may begin there. */
static size_t find_longest_pause(const struct sequence *sequence, size_t first, size_t end) {
	const struct period_item *items = sequence->items;
	size_t best = 0;

	for (size_t i = MAX(first, 1); i < end; i++)
		if (items[i].may_begin_round &&
		    (best == 0 || items[i].pause_ns >= items[best].pause_ns))
			best = i;
	return best;
}

/* The head and the tail may lack the pause that every round has. */
static void cut_between_runs(const struct sequence *sequence, uint32_t kind, struct cuts *cuts) {
	const struct period_item *items = sequence->items;

	for (size_t first = 0, i = 1; i <= sequence->count; i++) {
		if (i < sequence->count && anchor_at(sequence, CUT_BEFORE_RUN, i) != kind)
			continue;

		size_t at = find_longest_pause(sequence, first + 1, MIN(i + 1, sequence->count));
		if (at != 0)
			cuts->at[cuts->count++] = at;
		first = i;
	}

	const uint32_t *at = cuts->at;
	if (cuts->count > 2 &&
	    items[at[cuts->count - 1]].pause_ns < items[at[cuts->count - 2]].pause_ns / 4)
		cuts->count--;
	if (cuts->count > 2 && items[at[0]].pause_ns < items[at[1]].pause_ns / 4)
		memmove(cuts->at, cuts->at + 1, --cuts->count * sizeof(*cuts->at));
}

static bool cuts_before(const struct sequence *sequence, const struct rule *rule, size_t index) {
	const struct period_item *item = &sequence->items[index];

	if (!item->may_begin_round)
		return false;
	if (rule->type == CUT_AT_PAUSES)
		return item->pause_ns >= rule->value;
	if (rule->type == CUT_AT_SUBMITS)
		return item->begins_submit;
	return anchor_at(sequence, rule->type, index) == (int64_t)rule->value;
}

static void apply(const struct sequence *sequence, const struct rule *rule, struct cuts *cuts) {
	cuts->count = 0;
	if (rule->type == CUT_BETWEEN_RUNS) {
		cut_between_runs(sequence, rule->value, cuts);
		return;
	}
	for (size_t i = 0; i < sequence->count; i++)
		if (cuts_before(sequence, rule, i))
			cuts->at[cuts->count++] = i;
}

/* Keeps the rule if it fits. */
static int try_rule(struct search *search, struct rule rule) {
	assert(search->n_rules < MAX_RULES);
	apply(&search->sample, &rule, &search->cuts);
	if (period_score(&search->sample, search->cuts, &rule.score) < 0)
		return -ENOMEM;
	if (rule.score.significant)
		search->rules[search->n_rules++] = rule;
	return 0;
}

static int compare_anchors(const void *left, const void *right) {
	const struct anchor *a = left, *b = right;

	return CMP(a->unevenness, b->unevenness) ?: CMP(a->first, b->first) ?: CMP(a->rule.type, b->rule.type);
}

/* Those of a type and of the next, the most even first. `anchors` has two for each kind. */
static size_t list_anchors(const struct sequence *sample, unsigned type, struct anchor *anchors) {
	size_t count = 0;

	memset(anchors, 0, 2 * sample->n_kinds * sizeof(*anchors));
	for (size_t i = 0; i < sample->count; i++)
		for (unsigned after = 0; after < 2; after++) {
			int64_t kind = anchor_at(sample, type + after, i);

			if (kind < 0)
				continue;

			struct anchor *anchor = &anchors[2 * kind + after];
			if (anchor->count++ == 0)
				anchor->first = anchor->last = i;
			anchor->squares += (double)(i - anchor->last) * (double)(i - anchor->last);
			anchor->last = i;
		}

	for (size_t i = 0; i < 2 * sample->n_kinds; i++) {
		struct anchor anchor = anchors[i];

		if (anchor.count < 2)
			continue;

		/* A head or a tail that is longer than a round makes it uneven too. */
		double mean = (double)(anchor.last - anchor.first) / (anchor.count - 1);
		double end = (double)MAX(anchor.first, sample->count - anchor.last);
		anchor.unevenness = anchor.squares / (anchor.count - 1) / mean / mean - 1 +
				    MAX(end / mean - 1, 0) / anchor.count;
		anchor.rule = (struct rule){type + i % 2, i / 2};
		anchors[count++] = anchor;
	}
	ARRAY_SORT(anchors, count, compare_anchors);
	return count;
}

static int try_anchors(struct search *search) {
	_cleanup_free_ struct anchor *anchors =
		calloc(2 * search->sample.n_kinds, sizeof(*anchors));
	uint32_t tried[MAX_ANCHORS];
	size_t n_tried = 0;

	if (!anchors)
		return -ENOMEM;

	size_t count = list_anchors(&search->sample, CUT_BEFORE_RUN, anchors);
	for (size_t i = 0; i < count && n_tried < MAX_ANCHORS; i++) {
		size_t alike = 0;

		FOREACH_ARRAY (other, tried, n_tried)
			alike += fabs((double)*other - anchors[i].count) <= 0.02 * *other;
		if (alike >= MAX_ALIKE_ANCHORS)
			continue;
		tried[n_tried++] = anchors[i].count;
		if (try_rule(search, anchors[i].rule) < 0 ||
		    try_rule(search, (struct rule){CUT_BETWEEN_RUNS, anchors[i].rule.value}) < 0)
			return -ENOMEM;
	}

	count = list_anchors(&search->sample, CUT_BEFORE_SUBMIT, anchors);
	FOREACH_ARRAY (anchor, anchors, MIN(count, MAX_SUBMIT_ANCHORS))
		if (try_rule(search, anchor->rule) < 0)
			return -ENOMEM;
	return 0;
}

/* Cuts at all pauses above a length that few pauses have. */
static int try_pauses(struct search *search) {
	size_t octaves[65] = {0}, above = 0, tried = 0, n_tried = 0;

	FOREACH_ARRAY (item, search->sample.items, search->sample.count)
		if (item->may_begin_round)
			octaves[item->pause_ns > 0 ? 64 - __builtin_clzll(item->pause_ns) : 0]++;
	for (unsigned octave = 64; octave > 0 && n_tried < MAX_PAUSE_RULES; octave--) {
		above += octaves[octave];
		if (above < 2 || above == tried || 5 * octaves[octave - 1] > above)
			continue;
		tried = above;
		n_tried++;
		if (try_rule(search, (struct rule){CUT_AT_PAUSES, UINT64_C(1) << (octave - 1)}) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* Of two that are alike, the one that was tried first stays ahead. */
static const struct rule *choose_rule(const struct search *search) {
	const struct rule *best = NULL;
	bool done[MAX_RULES] = {0};

	for (size_t turn = 0; turn < search->n_rules; turn++) {
		const struct rule *next = NULL;

		FOREACH_ARRAY (rule, search->rules, search->n_rules)
			if (!done[rule - search->rules] &&
			    (!next || rule->score.length < 0.9 * next->score.length))
				next = rule;
		done[next - search->rules] = true;
		if (!best || period_score_beats(&next->score, &best->score))
			best = next;
	}
	return best;
}

/* A window can begin within a run, which shortens it. */
static bool first_is_whole(const struct sequence *sequence, const struct period *period,
			   bool at_submits) {
	const uint32_t *kinds = sequence->kinds, *starts = period->starts;
	size_t shortest = SIZE_MAX, run = 0;

	for (size_t i = 1; i + 1 < period->n_rounds; i++)
		shortest = MIN(shortest, starts[i + 1] - starts[i]);
	if (period->n_rounds == 2)
		shortest = starts[2] - starts[1];
	while (starts[1] + run < starts[2] && kinds[starts[1] + run] == kinds[starts[1]]) {
		if (kinds[run++] != kinds[starts[1]])
			return false;
		if (at_submits)
			break;
	}
	return starts[1] >= shortest;
}

static int cut_all(struct search *search, const struct rule *rule, struct period *ret) {
	struct cuts *cuts = &search->cuts;
	struct score score;

	apply(&search->all, rule, cuts);
	if (period_score(&search->all, *cuts, &score) < 0)
		return -ENOMEM;
	if (!score.significant)
		return 0;

	if (cuts->at[0] > 0 && !score.foreign_head) {
		memmove(cuts->at + 1, cuts->at, cuts->count++ * sizeof(*cuts->at));
		cuts->at[0] = 0;
	}
	if (!score.foreign_tail)
		cuts->at[cuts->count++] = search->all.count;
	*ret = (struct period){
		.starts = TAKE_PTR(cuts->at),
		.n_rounds = cuts->count - 1,
		.delimited =
			score.rotates || score.at_submits || (score.marked && score.length > 1.5),
	};
	ret->first_is_whole =
		ret->starts[0] > 0 ||
		(ret->n_rounds > 1 && first_is_whole(&search->all, ret, score.at_submits));
	return 0;
}

static int search_kinds(struct search *search, struct period *ret) {
	size_t skipped = (search->all.count - MIN(search->all.count, MAX_SAMPLE)) / 2;

	search->sample = search->all;
	search->sample.items += skipped;
	search->sample.kinds += skipped;
	search->sample.count -= 2 * skipped;
	search->n_rules = 0;
	if (try_anchors(search) < 0 || try_pauses(search) < 0 ||
	    try_rule(search, (struct rule){CUT_AT_SUBMITS}) < 0 ||
	    (search->all.n_kinds == 1 && try_rule(search, (struct rule){CUT_AT_PAUSES, 0}) < 0))
		return -ENOMEM;

	const struct rule *rule = choose_rule(search);
	return rule ? cut_all(search, rule, ret) : 0;
}

static int number_kinds(struct search *search, bool sized) {
	_cleanup_(index_map_done) struct index_map numbers = {0};

	for (size_t i = 0; i < search->all.count; i++) {
		const struct period_item *item = &search->all.items[i];
		int number = index_map_number(&numbers, sized ? item->sized_kind : item->kind);

		if (number < 0)
			return number;
		search->kinds[i] = number;
	}
	search->all.n_kinds = numbers.count;
	return 0;
}

static int compare_durations(const void *left, const void *right, void *userdata) {
	const struct sequence *all = userdata;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return CMP(all->kinds[a], all->kinds[b])
		       ?: CMP(all->items[a].duration_ns, all->items[b].duration_ns);
}

static void split_kinds_by_duration(struct search *search) {
	struct sequence *all = &search->all;
	uint32_t *order = search->cuts.at, kind = UINT32_MAX;
	double duration = 0;

	for (size_t i = 0; i < all->count; i++)
		order[i] = i;
	qsort_r(order, all->count, sizeof(*order), compare_durations, all);
	all->n_kinds = 0;
	FOREACH_ARRAY (index, order, all->count) {
		double shorter = TAKE(duration, (double)all->items[*index].duration_ns);

		if (TAKE(kind, all->kinds[*index]) != kind || duration > DURATION_GAP * shorter)
			all->n_kinds++;
		search->kinds[*index] = all->n_kinds - 1;
	}
}

int period_find(const struct period_item *items, size_t count, bool by_content,
		struct period *ret) {
	_cleanup_(search_done) struct search search = {
		.kinds = calloc(count + 1, sizeof(uint32_t)),
		.cuts.at = calloc(count + 2, sizeof(uint32_t)),
	};
	size_t searched_kinds = 0;

	*ret = (struct period){0};
	if (!search.kinds || !search.cuts.at)
		return -ENOMEM;
	search.all = (struct sequence){items, search.kinds, count, .by_content = by_content};

	/* Where kinds show no period, their sizes may, and else their durations. */
	for (unsigned step = 0; step < 3 && ret->n_rounds == 0; step++) {
		if (step == 2 && count <= MAX_SAMPLE)
			split_kinds_by_duration(&search);
		else if (step < 2 && number_kinds(&search, step == 1) < 0)
			return -ENOMEM;
		if (search.all.n_kinds == searched_kinds || (step == 0 && search.all.n_kinds == 1))
			continue;
		searched_kinds = search.all.n_kinds;
		if (search_kinds(&search, ret) < 0)
			return -ENOMEM;
	}
	return 0;
}
