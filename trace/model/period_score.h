/* SPDX-License-Identifier: MIT */
#pragma once

/* How well one way of cutting a sequence into rounds fits it. */

#include "trace/model/period.h"

struct sequence {
	const struct period_item *items;
	/* For each item, the number of its kind, which is below `n_kinds`. */
	const uint32_t *kinds;
	size_t count, n_kinds;
	/* How many kinds there are, when rare ones count for little. */
	double usual_kinds;
	bool by_content;
};

/* The items before which it is cut, rising. A round lies between two of them. What lies before the
 * first is the head, and the last begins the tail. */
struct cuts {
	uint32_t *at;
	size_t count;
};

struct score {
	/* The rounds and the ends that are parts of one make up enough of the sequence; besides,
	 * they are more alike than chance would have it. */
	bool covers, significant;
	/* Every cut lies where a round may begin. */
	bool allowed;
	size_t n_rounds;
	/* Of a round: the mean number of items, their standard deviation as a share of that, and
	 * the median time. */
	double length, unevenness, duration_ns;
	/* A landmark is a kind that nearly every round has as often as the round before it. These
	 * are how many landmarks two rounds agree in, and the share in which they do not. */
	double agreement, disagreement;
	/* From 0, where rounds have the same runs of kinds, to 1, where they share none. */
	double distance;
	/* Every round has as many items of each kind. */
	bool exact;
	/* The lower quartile of the pauses at the cuts, the median of each round's longest, and
	 * whether the first is well above the second. */
	double pause_ns, inner_pause_ns;
	bool marked;
	bool at_submits;
	/* Each round ends on another image than the round before, as with a swapchain. */
	bool rotates;
	/* The head or the tail is not part of a round, as when a program is still loading. */
	bool foreign_head, foreign_tail;
};

/* Fails only with -ENOMEM. */
int period_score(const struct sequence *sequence, struct cuts cuts, struct score *ret);
