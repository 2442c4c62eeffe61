/* SPDX-License-Identifier: MIT */
#pragma once

/* The ways to cut a sequence into rounds. */

#include "trace/model/period_score.h"

struct rule {
	enum rule_type {
		/* These are anchored at a kind: where a run of it begins, or after one; where a
		 * submit begins with it, or follows it. */
		CUT_BEFORE_RUN,
		CUT_AFTER_RUN,
		CUT_BEFORE_SUBMIT,
		CUT_AFTER_SUBMIT,
		ANCHORED_TYPES,
		CUT_AT_PAUSES = ANCHORED_TYPES,
		CUT_AT_SUBMITS,
	} type;
	/* The kind, or the shortest pause. */
	uint64_t value;
	/* Each cut then moves to the longest pause in its round. The head and the tail get one
	 * where they have a pause of `end_pause_ns`. */
	bool snaps;
	double end_pause_ns;
};

/* `cuts` has room for one more than the sequence has items. */
void rule_apply(const struct rule *rule, const struct sequence *sequence, struct cuts *cuts);

/* Gives the anchored rules that cut most evenly, and no more than two for one number of cuts; or
 * -ENOMEM. */
int rules_find_even(const struct sequence *sequence, struct rule *ret, size_t room);

/* Among the anchored rules that cut each of these rounds once, and only where a round may begin,
 * finds the one most like the end of a frame. Gives 0 if there is none, or -ENOMEM. */
int rules_find_phase(const struct sequence *sequence, struct cuts rounds, struct rule *ret);
