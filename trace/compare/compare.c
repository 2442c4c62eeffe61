/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "common/util/array.h"
#include "trace/compare/state.h"

/* A change of exactly the threshold is not past it, whatever the rounding. */
#define ROUNDING 1e-9
/* The resident waves are a mean, which always moves a little. */
#define OCCUPANCY_TOLERANCE 0.05

const char *compare_method_name(enum compare_method method) {
	static const char *const names[] = {
		[COMPARE_BY_OVERRIDE] = "manual", [COMPARE_BY_LABEL] = "label",
		[COMPARE_BY_NAME] = "name",       [COMPARE_BY_HASH] = "hash",
		[COMPARE_BY_ADDRESS] = "address", [COMPARE_BY_POSITION] = "position",
	};

	return names[method];
}

const char *compare_outcome_name(enum compare_outcome outcome) {
	static const char *const names[] = {
		[COMPARE_SAME] = "same",       [COMPARE_FASTER] = "faster",
		[COMPARE_SLOWER] = "slower",   [COMPARE_REMOVED] = "removed",
		[COMPARE_ADDED] = "added",     [COMPARE_UNTIMED] = "untimed",
		[COMPARE_IGNORED] = "ignored",
	};

	return names[outcome];
}

const char *compare_result_name(enum compare_result result) {
	static const char *const names[] = {
		[COMPARE_PASS] = "pass",
		[COMPARE_REGRESSION] = "regression",
		[COMPARE_INCONCLUSIVE] = "inconclusive",
	};

	return names[result];
}

struct shader_title compare_group_title(const struct compare_group *group) {
	return shader_title(group->shader ?: &(struct model_shader){.name = group->event->name});
}

double compare_group_spread(const struct compare_group *group) {
	return group->n_events > 1 ? (group->upper_quartile - group->lower_quartile) / group->median
				   : NAN;
}

bool compare_same_occupancy(const struct compare_group *old, const struct compare_group *new) {
	return fabs(new->resident_waves / old->resident_waves - 1) < OCCUPANCY_TOLERANCE;
}

/* Comes after the pairing, which needs the neighbours and must find an edited shader's partner. */
static int apply_filter(struct compare_state *state, struct error *error) {
	const struct filter *filter = &state->request->filter;
	int total = 0;

	for (enum compare_side side = 0; side < COMPARE_SIDES; side++) {
		int r = sets_mark(state, side, filter);
		if (r < 0)
			return error_oom(error);
		total += r;
	}
	if (total == 0 && filter_narrows(filter))
		return error_set(error, -ENOENT, "no event on either side matches '%s'%s%s%s",
				 filter->shader ?: filter->label,
				 filter->shader && filter->label ? " under the label '" : "",
				 filter->shader && filter->label ? filter->label : "",
				 filter->shader && filter->label ? "'" : "");

	for (enum compare_side side = 0; side < COMPARE_SIDES; side++) {
		double cost = 0;

		FOREACH_ARRAY (set, state->sides[side].sets, state->sides[side].n_sets) {
			set->wanted = set->marked || (set->partner && set->partner->marked);
			cost += set->wanted ? set->cost : 0;
		}
		FOREACH_ARRAY (set, state->sides[side].sets, state->sides[side].n_sets)
			set->group.share = cost > 0 ? set->cost / cost : 0;
	}
	return 0;
}

static double share_of(const struct compare_row *row) {
	const struct compare_group *old = row->groups[COMPARE_OLD], *new = row->groups[COMPARE_NEW];

	return MAX(old ? old->share : 0, new ? new->share : 0);
}

static enum compare_outcome judge_row(const struct compare_request *request,
				      const struct compare_row *row) {
	if (share_of(row) < request->min_share)
		return COMPARE_IGNORED;
	if (row->method == COMPARE_UNPAIRED)
		return row->groups[COMPARE_OLD] ? COMPARE_REMOVED : COMPARE_ADDED;
	if (isnan(row->change))
		return COMPARE_UNTIMED;
	if (fabs(row->change) <= request->threshold + ROUNDING)
		return COMPARE_SAME;
	return row->change > 0 ? COMPARE_SLOWER : COMPARE_FASTER;
}

static int add_row(struct comparison *comparison, struct event_set *set) {
	struct compare_row *row =
		ARRAY_PUSH(comparison->rows, comparison->n_rows, comparison->state->rows_capacity);
	int n_sizes = set_measure(set);

	if (!row || n_sizes < 0)
		return -ENOMEM;

	*row = (struct compare_row){.method = set->method, .change = NAN, .n_sizes = n_sizes};
	row->groups[set->side] = &set->group;
	if (set->partner) {
		row->groups[COMPARE_NEW] = &set->partner->group;
		row->change = set->partner->group.median / set->group.median - 1;
	}
	row->outcome = judge_row(comparison->request, row);
	comparison->n_slower += row->outcome == COMPARE_SLOWER;
	return 0;
}

static int compare_rows(const void *left, const void *right) {
	const struct compare_row *a = left, *b = right;
	const struct compare_group *const *x = a->groups, *const *y = b->groups;

	return CMP(share_of(b), share_of(a)) ?: CMP((uintptr_t)x[COMPARE_OLD], (uintptr_t)y[COMPARE_OLD]) ?:
		CMP((uintptr_t)x[COMPARE_NEW], (uintptr_t)y[COMPARE_NEW]);
}

static int add_rows(struct comparison *comparison) {
	for (enum compare_side side = 0; side < COMPARE_SIDES; side++)
		FOREACH_ARRAY (set, comparison->state->sides[side].sets,
			       comparison->state->sides[side].n_sets) {
			if (!set->wanted || (side == COMPARE_NEW && set->partner))
				continue;

			int r = add_row(comparison, set);
			if (r < 0)
				return r;
		}
	ARRAY_SORT(comparison->rows, comparison->n_rows, compare_rows);
	return 0;
}

/* Gives the number of pairs that were judged. */
static size_t sum_up(struct comparison *comparison) {
	double times[COMPARE_SIDES] = {0};
	size_t n_judged = 0;

	for (size_t i = 0; i < comparison->n_rows; i++) {
		const struct compare_row *row = &comparison->rows[i];
		if (isnan(row->change))
			continue;

		size_t weight =
			row->groups[COMPARE_OLD]->n_events + row->groups[COMPARE_NEW]->n_events;
		for (enum compare_side side = 0; side < COMPARE_SIDES; side++) {
			times[side] += (double)weight * row->groups[side]->median;
			comparison->paired_share[side] += row->groups[side]->share;
		}
		n_judged += row->outcome != COMPARE_IGNORED;
	}

	comparison->change =
		times[COMPARE_OLD] > 0 ? times[COMPARE_NEW] / times[COMPARE_OLD] - 1 : NAN;
	if (!filter_narrows(&comparison->request->filter))
		for (enum compare_side side = 0; side < COMPARE_SIDES; side++)
			comparison->paired_share[side] *=
				1 - comparison->state->sides[side].unmatched_share;
	return n_judged;
}

static int check_coverage(struct comparison *comparison, size_t n_judged) {
	const struct compare_request *request = comparison->request;
	const double *paired = comparison->paired_share;

	if (comparison->n_rows == 0)
		return comparison_add_remark(
			comparison, true, "unpaired",
			"Neither side has a draw or dispatch with waves to compare.");
	if (MIN(paired[COMPARE_OLD], paired[COMPARE_NEW]) + ROUNDING < request->min_paired ||
	    isnan(comparison->change))
		return comparison_add_remark(
			comparison, true, "unpaired",
			"Too little time is paired: %.0f%% of the old and %.0f%% of the new, where "
			"--min-paired asks for %.0f%%. Pair groups with --pair, or capture for "
			"longer.",
			floor(paired[COMPARE_OLD] * 100 + ROUNDING),
			floor(paired[COMPARE_NEW] * 100 + ROUNDING), request->min_paired * 100);
	if (n_judged == 0)
		return comparison_add_remark(
			comparison, true, "ignored",
			"Every pair is below --min-share, so none was judged.");
	if (comparison->n_slower == 0 && comparison->change > request->threshold + ROUNDING)
		return comparison_add_remark(
			comparison, false, "ignored",
			"With the groups below --min-share, the change is past the "
			"threshold.");
	return 0;
}

static int judge(struct comparison *comparison) {
	int unlike = conditions_check(comparison);
	if (unlike < 0)
		return unlike;

	int r = check_coverage(comparison, sum_up(comparison));
	if (comparison->n_slower > 0 && !unlike)
		comparison->result = COMPARE_REGRESSION;
	else if (comparison->n_obstacles > 0)
		comparison->result = COMPARE_INCONCLUSIVE;
	return r;
}

int comparison_build(const struct compare_request *request, struct comparison **ret,
		     struct error *error) {
	_cleanup_(comparison_freep) struct comparison *comparison = calloc(1, sizeof(*comparison));
	if (!comparison)
		return error_oom(error);

	struct compare_state *state = comparison->state = calloc(1, sizeof(*state));
	if (!state)
		return error_oom(error);
	comparison->request = state->request = request;

	if (sets_build(state) < 0)
		return error_oom(error);

	int r = sets_pair(state, error);
	if (r < 0)
		return r;
	r = apply_filter(state, error);
	if (r < 0)
		return r;

	if (add_rows(comparison) < 0 || judge(comparison) < 0)
		return error_oom(error);

	*ret = TAKE_PTR(comparison);
	return 0;
}

static void state_free(struct compare_state *state) {
	if (!state)
		return;

	for (enum compare_side side = 0; side < COMPARE_SIDES; side++) {
		free(state->sides[side].samples);
		free(state->sides[side].sets);
	}
	for (size_t i = 0; i < state->n_labels; i++)
		free(state->labels[i]);
	free(state->labels);
	free(state);
}

void comparison_free(struct comparison *comparison) {
	if (!comparison)
		return;

	state_free(comparison->state);
	free(comparison->rows);
	free(comparison->obstacles);
	free(comparison->notes);
	free(comparison);
}
