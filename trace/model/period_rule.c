/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "common/util/array.h"
#include "trace/model/period_rule.h"

#define MAX_ALIKE_RULES 2

/* The kind by which an anchored rule would cut before an item, or -1. */
static _always_inline_ int64_t anchor_at(const struct sequence *sequence, enum rule_type type,
					 size_t index) {
	bool after = type == CUT_AFTER_RUN || type == CUT_AFTER_SUBMIT;
	const uint32_t *kinds = sequence->kinds;

	if (index == 0)
		return after ? -1 : (int64_t)kinds[0];
	if (type >= CUT_BEFORE_SUBMIT ? !sequence->items[index].begins_submit
				      : kinds[index] == kinds[index - 1])
		return -1;
	return kinds[index - after];
}

static _always_inline_ bool cuts_before(const struct rule *rule, const struct sequence *sequence,
					size_t index) {
	const struct period_item *item = &sequence->items[index];

	if (rule->type == CUT_AT_PAUSES)
		return item->may_begin_round && item->pause_ns >= rule->value;
	if (rule->type == CUT_AT_SUBMITS)
		return item->begins_submit;
	return anchor_at(sequence, rule->type, index) == (int64_t)rule->value;
}

/* 0 if no round may begin there. */
static size_t find_longest_pause(const struct sequence *sequence, size_t first, size_t end) {
	const struct period_item *items = sequence->items;
	size_t best = 0;

	for (size_t i = MAX(first, 1); i < end; i++)
		if (items[i].may_begin_round &&
		    (best == 0 || items[i].pause_ns > items[best].pause_ns))
			best = i;
	return best;
}

static void snap(const struct rule *rule, const struct sequence *sequence, struct cuts *cuts) {
	size_t count = TAKE(cuts->count, 0), first = 0;

	for (size_t i = 0; i <= count; i++) {
		size_t end = i < count ? cuts->at[i] : sequence->count;
		size_t at = find_longest_pause(sequence, TAKE(first, end), end);

		if (at != 0 && ((i > 0 && i < count) ||
				(double)sequence->items[at].pause_ns >= rule->end_pause_ns))
			cuts->at[cuts->count++] = at;
	}
}

void rule_apply(const struct rule *rule, const struct sequence *sequence, struct cuts *cuts) {
	const struct rule own = *rule;
	const struct sequence items = *sequence;
	size_t count = 0;

	for (size_t i = 0; i < items.count; i++) {
		/* Of most kinds, that alone rules it out. */
		if (own.type < ANCHORED_TYPES && items.kinds[i] != own.value &&
		    items.kinds[i - (i > 0)] != own.value)
			continue;
		cuts->at[count] = i;
		count += cuts_before(&own, &items, i);
	}
	cuts->count = count;
	if (rule->snaps)
		snap(rule, sequence, cuts);
}

/* What the cuts of one anchored rule are like. */
struct anchor {
	uint32_t number, count, first, last;
	/* For rules_find_even(): of the distances between them. */
	double squares, unevenness;
	/* For rules_find_phase(): the rounds in which its first cut may lie, if each further one
	 * lies in the next. The head is round 0. */
	int64_t earliest, latest;
	uint32_t submits, turns;
	bool unfit;
	double log_pauses;
};

static struct rule rule_of(const struct anchor *anchor) {
	return (struct rule){anchor->number % ANCHORED_TYPES, anchor->number / ANCHORED_TYPES};
}

/* NULL if that type of rule does not cut before the item. */
static _always_inline_ struct anchor *find_anchor(struct anchor *anchors,
						  const struct sequence *sequence,
						  enum rule_type type, size_t index) {
	int64_t kind = anchor_at(sequence, type, index);

	if (kind < 0)
		return NULL;

	struct anchor *anchor = &anchors[kind * ANCHORED_TYPES + type];
	if (anchor->count++ == 0) {
		anchor->number = anchor - anchors;
		anchor->first = anchor->last = index;
	}
	return anchor;
}

static int compare_evenness(const void *left, const void *right) {
	const struct anchor *a = left, *b = right;

	return CMP(a->unevenness, b->unevenness) ?: CMP(a->first, b->first) ?: CMP(a->number, b->number);
}

/* Keeps those that cut more than once, the most even first. */
static size_t sort_by_evenness(struct anchor *anchors, size_t n_anchors, size_t n_items) {
	size_t count = 0;

	FOREACH_ARRAY (anchor, anchors, n_anchors) {
		if (anchor->count < 2)
			continue;

		/* A head or a tail that is longer than a round makes it uneven too. */
		double rounds = anchor->count - 1, mean = (anchor->last - anchor->first) / rounds;
		double end = (double)MAX(anchor->first, n_items - anchor->last);
		anchor->unevenness = anchor->squares / rounds / mean / mean - 1 +
				     MAX(end / mean - 1, 0) / anchor->count;
		anchors[count++] = *anchor;
	}
	ARRAY_SORT(anchors, count, compare_evenness);
	return count;
}

int rules_find_even(const struct sequence *sequence, struct rule *ret, size_t room) {
	size_t n_anchors = ANCHORED_TYPES * sequence->n_kinds, found = 0;
	_cleanup_free_ struct anchor *anchors = calloc(n_anchors + 1, sizeof(*anchors));
	_cleanup_free_ uint8_t *alike = calloc(sequence->count + 1, sizeof(*alike));

	if (!anchors || !alike)
		return -ENOMEM;
	for (size_t i = 0; i < sequence->count; i++)
		for (enum rule_type type = 0; type < ANCHORED_TYPES; type++) {
			struct anchor *anchor = find_anchor(anchors, sequence, type, i);

			if (anchor) {
				anchor->squares += pow((double)(i - anchor->last), 2);
				anchor->last = i;
			}
		}

	n_anchors = sort_by_evenness(anchors, n_anchors, sequence->count);
	for (size_t i = 0; i < n_anchors && found < room; i++)
		if (alike[anchors[i].count] < MAX_ALIKE_RULES) {
			alike[anchors[i].count]++;
			ret[found++] = rule_of(&anchors[i]);
		}
	return (int)found;
}

/* A cut between two rounds may count for either, since what comes first in a frame may be skipped.
 */
static void add_phase_cut(struct anchor *anchor, const struct sequence *sequence, size_t index,
			  int64_t round, bool between) {
	const struct period_item *item = &sequence->items[index];
	int64_t first = round - (anchor->count - 1);

	anchor->earliest = MAX(anchor->earliest, first - between);
	anchor->latest = anchor->count == 1 ? first : MIN(anchor->latest, first);
	anchor->unfit |= !item->may_begin_round || anchor->earliest > anchor->latest;
	anchor->submits += item->begins_submit || index == 0;
	anchor->turns += item->previous_target != sequence->items[anchor->last].previous_target;
	if (!anchor->unfit && item->pause_ns > 0)
		anchor->log_pauses += log1p((double)item->pause_ns);
	anchor->last = index;
}

static double rank_phase(const struct anchor *anchor) {
	bool at_submits = anchor->submits == anchor->count;

	return 200 * (at_submits && anchor->count > 1 &&
		      10 * anchor->turns >= 8 * (anchor->count - 1)) +
	       100 * at_submits + anchor->log_pauses / MAX(anchor->count - (anchor->first == 0), 1);
}

int rules_find_phase(const struct sequence *sequence, struct cuts rounds, struct rule *ret) {
	size_t n_anchors = ANCHORED_TYPES * sequence->n_kinds;
	_cleanup_free_ struct anchor *anchors = calloc(n_anchors, sizeof(*anchors));
	const struct anchor *best = NULL;
	uint32_t round = 0;

	if (!anchors)
		return -ENOMEM;
	for (size_t i = 0; i < sequence->count; i++) {
		bool between = round < rounds.count && rounds.at[round] == i;

		round += between;
		for (enum rule_type type = 0; type < ANCHORED_TYPES; type++) {
			struct anchor *anchor = find_anchor(anchors, sequence, type, i);

			if (anchor && !anchor->unfit)
				add_phase_cut(anchor, sequence, i, round, between);
		}
	}

	/* Nothing comes before the first item, so no rule can cut after it there. */
	FOREACH_ARRAY (anchor, anchors, n_anchors)
		if (!anchor->unfit && anchor->count > 1 &&
		    anchor->earliest <= 1 + (rounds.at[0] == 0) &&
		    anchor->latest + anchor->count >= (int64_t)rounds.count &&
		    (!best || rank_phase(anchor) > rank_phase(best)))
			best = anchor;
	if (best)
		*ret = rule_of(best);
	return best != NULL;
}
