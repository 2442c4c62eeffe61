/* SPDX-License-Identifier: MIT */
/* Tries a few rules on a part of the sequence, moves the cuts of those that fit to where frames
 * end, and cuts the whole sequence by the best. */
#include <math.h>
#include <string.h>

#include "common/util/array.h"
#include "common/util/index_map.h"
#include "common/util/parallel.h"
#include "trace/model/period_rule.h"

#define MAX_SAMPLE 65536
#define MAX_ANCHORED_RULES 20
#define MAX_PAUSE_RULES 6
#define MAX_RULES (MAX_ANCHORED_RULES + MAX_PAUSE_RULES + 2)
/* Where there are this few kinds, one falls into two if no item of it has a duration in so wide a
 * range. */
#define MAX_KINDS_TO_SPLIT 3
#define DURATION_GAP 1.5
/* So much less distance between them makes longer rounds the better ones. */
#define DISTANCE_MARGIN 0.25
/* A stall inside a round passes for its end, so rounds that are cut at pauses agree a little less.
 */
#define MARKED_AGREEMENT 0.85

struct candidate {
	struct rule rule;
	struct score score;
	size_t number;
};

struct search {
	struct sequence all, sample;
	uint32_t *kinds;
	struct cuts cuts;
	struct candidate candidates[MAX_RULES];
	size_t n_candidates;
};

static void search_done(struct search *search) {
	free(search->kinds);
	free(search->cuts.at);
}

void period_done(struct period *period) {
	free(period->starts);
	*period = (struct period){0};
}

static int evaluate(const struct search *search, struct candidate *candidate) {
	_cleanup_free_ uint32_t *at = reallocarray(NULL, search->sample.count + 1, sizeof(*at));
	struct cuts cuts = {at};

	if (!at)
		return -ENOMEM;
	rule_apply(&candidate->rule, &search->sample, &cuts);
	return period_score(&search->sample, cuts, &candidate->score);
}

static void add_rule(struct search *search, struct rule rule) {
	assert(search->n_candidates < MAX_RULES);
	search->candidates[search->n_candidates] =
		(struct candidate){rule, .number = search->n_candidates};
	search->n_candidates++;
}

static int try_candidate(void *userdata, size_t index) {
	struct search *search = userdata;

	return evaluate(search, &search->candidates[index]);
}

/* Keeps the rules that fit. */
static int try_candidates(struct search *search) {
	size_t count = TAKE(search->n_candidates, 0);

	if (parallel_for(count, parallel_threads_for(search->sample.count), try_candidate, search) <
	    0)
		return -ENOMEM;
	FOREACH_ARRAY (candidate, search->candidates, count)
		if (candidate->score.significant)
			search->candidates[search->n_candidates++] = *candidate;
	return 0;
}

static int add_anchors(struct search *search) {
	struct rule rules[MAX_ANCHORED_RULES];

	int count = rules_find_even(&search->sample, rules, ELEMENTSOF(rules));
	FOREACH_ARRAY (rule, rules, MAX(count, 0))
		add_rule(search, *rule);
	return MIN(count, 0);
}

/* Cuts at all pauses above a length that few pauses have. */
static void add_pauses(struct search *search) {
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
		add_rule(search, (struct rule){CUT_AT_PAUSES, UINT64_C(1) << (octave - 1)});
	}
}

static int compare_phases(const struct score *a, const struct score *b) {
	return CMP(a->allowed, b->allowed) ?: CMP(a->rotates, b->rotates) ?: CMP(a->at_submits, b->at_submits) ?:
		CMP(a->marked, b->marked);
}

/* The longest pause of a round may lie anywhere in it, which shows in rounds that differ more. */
static int try_snapping(const struct search *search, const struct candidate *original,
			struct candidate *best) {
	struct candidate snapped = *original;
	const struct score *score = &snapped.score;

	snapped.rule.snaps = true;
	snapped.rule.end_pause_ns = original->score.inner_pause_ns / 8;
	if (evaluate(search, &snapped) < 0)
		return -ENOMEM;
	if (score->marked) {
		snapped.rule.end_pause_ns = sqrt(score->pause_ns * MAX(score->inner_pause_ns, 1));
		if (evaluate(search, &snapped) < 0)
			return -ENOMEM;
	}
	if (score->n_rounds + 1 >= original->score.n_rounds && score->n_rounds > 0 &&
	    (score->marked || score->distance <= original->score.distance + 0.03) &&
	    compare_phases(score, &best->score) > 0)
		*best = snapped;
	return 0;
}

/* What the rounds hold stays the measure of the candidate, wherever they are cut. */
static int find_phase(const struct search *search, struct candidate *candidate) {
	_cleanup_free_ uint32_t *at = reallocarray(NULL, search->sample.count + 1, sizeof(*at));
	struct candidate anchored = *candidate, best = *candidate;
	struct cuts cuts = {at};

	if (!at)
		return -ENOMEM;
	rule_apply(&candidate->rule, &search->sample, &cuts);
	int r = rules_find_phase(&search->sample, cuts, &anchored.rule);
	if (r < 0 || (r > 0 && evaluate(search, &anchored) < 0))
		return -ENOMEM;
	if (anchored.score.n_rounds > 0 &&
	    (compare_phases(&anchored.score, &best.score)
		     ?: anchored.score.pause_ns > 1.5 * best.score.pause_ns) > 0)
		best = anchored;
	if (!best.score.rotates && try_snapping(search, candidate, &best) < 0)
		return -ENOMEM;

	candidate->rule = best.rule;
	candidate->score.allowed = best.score.allowed;
	candidate->score.rotates = best.score.rotates;
	candidate->score.at_submits = best.score.at_submits;
	candidate->score.marked = best.score.marked;
	candidate->score.pause_ns = best.score.pause_ns;
	return 0;
}

/* The shorter rounds may be parts of the longer, like the layers of a network or the views of two
 * eyes. Or the longer ones only lie between things that happen now and then, like hitches. */
static bool is_better_period(const struct score *longer, const struct score *shorter) {
	double ratio = longer->length / shorter->length;
	bool firm = shorter->rotates || (shorter->marked && shorter->length > 1.5);

	/* The shorter ones were cut once too often, as at a hitch within a frame. */
	if (ratio < 1.5 && longer->agreement > shorter->agreement &&
	    shorter->disagreement > longer->disagreement + 1 / (double)shorter->n_rounds &&
	    (!firm || longer->unevenness < shorter->unevenness))
		return true;
	if (longer->n_rounds < 2)
		return false;
	if (shorter->distance > longer->distance + DISTANCE_MARGIN)
		return !firm || (shorter->distance > 2 * DISTANCE_MARGIN &&
				 (longer->marked || longer->rotates));

	/* From here on, each longer round must hold as many of the shorter ones. */
	if (shorter->rotates || ratio < 1.8 ||
	    longer->agreement < (longer->marked ? MARKED_AGREEMENT : 1) * shorter->agreement ||
	    longer->unevenness > 0.2)
		return false;
	if (!longer->marked)
		return !shorter->marked && !shorter->at_submits && ratio > 3.5 && longer->exact &&
		       !shorter->exact;
	if (shorter->marked && longer->pause_ns < 4 * shorter->pause_ns)
		return false;
	return ratio < 5.5 || !shorter->marked || (shorter->length < 1.5 && !shorter->at_submits) ||
	       (!shorter->exact && shorter->pause_ns < 0.02 * shorter->duration_ns);
}

/* A rule that misses a frame makes fewer rounds, or else less regular ones. */
static int compare_candidates(const void *left, const void *right) {
	const struct candidate *a = left, *b = right;
	const struct score *x = &a->score, *y = &b->score;

	return CMP(y->n_rounds, x->n_rounds) ?:
		CMP(x->foreign_head + x->foreign_tail, y->foreign_head + y->foreign_tail) ?:
		CMP(x->unevenness > 1.5 * y->unevenness + 0.05, y->unevenness > 1.5 * x->unevenness + 0.05) ?:
		CMP(y->agreement, x->agreement) ?: CMP(a->number, b->number);
}

/* Of the candidates with one number of rounds, only the first whose cuts are allowed stays so. The
 * call for the first of them sees to all. */
static int find_phases(void *userdata, size_t index) {
	struct search *search = userdata;
	struct candidate *first = &search->candidates[index];
	bool found = false;

	if (index > 0 && first[-1].score.n_rounds == first->score.n_rounds)
		return 0;
	FOREACH_ARRAY (candidate, first, search->n_candidates - index) {
		if (candidate->score.n_rounds != first->score.n_rounds)
			break;
		if (found)
			candidate->score.allowed = false;
		else if (find_phase(search, candidate) < 0)
			return -ENOMEM;
		found |= candidate->score.allowed;
	}
	return 0;
}

/* Gives NULL if no rule fits. */
static int choose_candidate(struct search *search, const struct candidate **ret) {
	const struct candidate *best = NULL;

	ARRAY_SORT(search->candidates, search->n_candidates, compare_candidates);
	if (parallel_for(search->n_candidates, parallel_threads_for(search->sample.count),
			 find_phases, search) < 0)
		return -ENOMEM;
	FOREACH_ARRAY (candidate, search->candidates, search->n_candidates)
		if (candidate->score.allowed &&
		    (!best || is_better_period(&candidate->score, &best->score)))
			best = candidate;
	*ret = best;
	return 0;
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

	rule_apply(rule, &search->all, cuts);
	if (period_score(&search->all, *cuts, &score) < 0)
		return -ENOMEM;
	if (score.n_rounds == 0 || !score.covers)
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

/* How many kinds a run may be of, if all were equally likely. Rare kinds count for little. */
static double count_usual_kinds(const struct sequence *all, uint32_t *runs) {
	double n_runs = 0, entropy = 0;

	memset(runs, 0, all->n_kinds * sizeof(*runs));
	for (size_t i = 0; i < all->count; i++)
		if (i == 0 || all->kinds[i] != all->kinds[i - 1]) {
			runs[all->kinds[i]]++;
			n_runs++;
		}
	FOREACH_ARRAY (count, runs, all->n_kinds)
		entropy -= *count / n_runs * log(*count / n_runs);
	return exp(entropy);
}

static int search_kinds(struct search *search, struct period *ret) {
	size_t skipped = (search->all.count - MIN(search->all.count, MAX_SAMPLE)) / 2;
	const struct candidate *best;

	search->all.usual_kinds = count_usual_kinds(&search->all, search->cuts.at);
	search->sample = search->all;
	search->sample.items += skipped;
	search->sample.kinds += skipped;
	search->sample.count -= 2 * skipped;
	search->n_candidates = 0;
	if (add_anchors(search) < 0)
		return -ENOMEM;
	add_pauses(search);
	add_rule(search, (struct rule){CUT_AT_SUBMITS});
	if (search->all.n_kinds == 1)
		add_rule(search, (struct rule){CUT_AT_PAUSES, 0});
	if (try_candidates(search) < 0 || choose_candidate(search, &best) < 0)
		return -ENOMEM;
	return best ? cut_all(search, &best->rule, ret) : 0;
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
		.kinds = array_new(count + 1, sizeof(uint32_t)),
		.cuts.at = calloc(count + 2, sizeof(uint32_t)),
	};
	size_t searched_kinds = 0;

	*ret = (struct period){0};
	if (!search.kinds || !search.cuts.at)
		return -ENOMEM;
	search.all = (struct sequence){items, search.kinds, count, .by_content = by_content};

	/* Where kinds show no period, their sizes may, and else their durations. */
	for (unsigned step = 0; step < 3 && ret->n_rounds == 0; step++) {
		if (step == 2 && search.all.n_kinds <= MAX_KINDS_TO_SPLIT && count <= MAX_SAMPLE)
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
