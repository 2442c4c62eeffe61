/* SPDX-License-Identifier: MIT */
#pragma once

/* How well one way of cutting a sequence into rounds fits it. */

#include "trace/model/period.h"

struct sequence {
	const struct period_item *items;
	/* For each item, the number of its kind, which is below `n_kinds`. */
	const uint32_t *kinds;
	size_t count, n_kinds;
	bool by_content;
};

/* The items before which it is cut, rising. A round lies between two of them. What lies before the
 * first is the head, and the last begins the tail. */
struct cuts {
	uint32_t *at;
	size_t count;
};

struct score {
	/* It fits better than chance would have it. If not, the rest may be missing. */
	bool significant;
	size_t n_rounds;
	/* Of a round: the mean number of items, and the median time. */
	double length, duration_ns;
	/* A landmark is a kind that nearly every round has as often as the round before it. These
	 * are how many landmarks two rounds agree in, and the share in which they do not. */
	double agreement, disagreement;
	/* From 0, where rounds have the same runs of kinds, to 1, where they share none. */
	double distance;
	/* Every round has as many items of each kind. */
	bool exact;
	/* The lower quartile of the pauses at the cuts, and whether no pause in a round is near it.
	 */
	double pause_ns;
	bool marked;
	bool at_submits;
	/* Each round ends on another image than the round before, as with a swapchain. */
	bool rotates;
	/* The head or the tail is not part of a round, as when a program is still loading. */
	bool foreign_head, foreign_tail;
};

/* Fails only with -ENOMEM. */
int period_score(const struct sequence *sequence, struct cuts cuts, struct score *ret);

/* Whether `other` is to be preferred to `best`, whose rounds are no longer. Both are significant.
 */
bool period_score_beats(const struct score *other, const struct score *best);
