/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "common/util/array.h"
#include "trace/compare/state.h"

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

/* Events that overlap more take longer and cost no more. An edited shader may have taken over the
 * work of one that is gone. */
static bool is_slower_for_same_work(const struct comparison *comparison,
				    const struct compare_row *row, const struct event_set *set) {
	const struct compare_group *old = &set->group, *new = &set->partner->group;
	const struct side *sides = comparison->state->sides;
	double threshold = comparison->request->threshold, growth = 1 + threshold / 2;
	bool edited = row_is_edited(row);

	if (set->times.count == 0 || set->partner->times.count == 0 ||
	    new->round_cost / new->round_events <= growth * old->round_cost / old->round_events ||
	    (edited ? comparison->state->removed_cost > row->extra / 2
		    : !is_about_equal(old->round_waves / old->round_events,
				      new->round_waves / new->round_events)))
		return false;

	/* A pass that some frames skip has its count in the others. */
	bool same_count = is_about_equal(old->round_events * (double)sides[COMPARE_OLD].n_rounds /
						 (double)set->times.count,
					 new->round_events *(double)sides[COMPARE_NEW].n_rounds /
						 (double)set->partner->times.count);
	if (comparison->basis == COMPARE_FRAMES)
		return same_count && times_clearly_grew(set->times, set->partner->times, threshold);
	return (same_count || !edited) && row->outcome == COMPARE_SLOWER &&
	       new->lower_quartile > old->upper_quartile;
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
	row->extra = (row->groups[COMPARE_NEW] ? row->groups[COMPARE_NEW]->round_cost : 0) -
		     (row->groups[COMPARE_OLD] ? row->groups[COMPARE_OLD]->round_cost : 0);
	row->regression = set->partner && row->outcome != COMPARE_IGNORED &&
			  is_slower_for_same_work(comparison, row, set);
	comparison->n_regressions += row->regression;
	return 0;
}

static int compare_rows(const void *left, const void *right) {
	const struct compare_row *a = left, *b = right;
	const struct compare_group *const *x = a->groups, *const *y = b->groups;

	return CMP(share_of(b), share_of(a)) ?: CMP((uintptr_t)x[COMPARE_OLD], (uintptr_t)y[COMPARE_OLD]) ?:
		CMP((uintptr_t)x[COMPARE_NEW], (uintptr_t)y[COMPARE_NEW]);
}

static int add_rows(struct comparison *comparison) {
	const struct side *old = &comparison->state->sides[COMPARE_OLD];

	FOREACH_ARRAY (set, old->sets, old->n_sets)
		comparison->state->removed_cost += set->partner ? 0 : set->group.round_cost;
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

/* Split or merged launches still have the same waves. */
static bool has_same_work(const struct compare_row *row) {
	const struct compare_group *old = row->groups[COMPARE_OLD], *new = row->groups[COMPARE_NEW];

	return is_about_equal(old->round_events, new->round_events) ||
	       is_about_equal(old->round_waves, new->round_waves);
}

/* Gives the lesser of the two sides' shares that are in pairs which do the same work. */
static double sum_up_shares(struct comparison *comparison) {
	double least = 1;

	for (enum compare_side side = 0; side < COMPARE_SIDES; side++) {
		double matched = filter_narrows(&comparison->request->filter)
					 ? 1
					 : 1 - comparison->state->sides[side].unmatched_share;
		double same = 0;

		FOREACH_ARRAY (row, comparison->rows, comparison->n_rows) {
			if (isnan(row->change))
				continue;
			comparison->paired_share[side] += matched * row->groups[side]->share;
			same += has_same_work(row) ? matched * row->groups[side]->share : 0;
		}
		least = MIN(least, same);
	}
	return least;
}

static int judge_change(struct comparison *comparison) {
	const struct compare_request *request = comparison->request;
	const double *paired = comparison->paired_share;
	double same = sum_up_shares(comparison), least = request->min_paired - ROUNDING;
	bool wholes = comparison->basis == COMPARE_WHOLES;

	if (comparison->n_rows == 0)
		return comparison_add_remark(
			comparison, true, "unpaired",
			"Neither side has an undisturbed draw or dispatch with waves to compare.");
	if (!wholes && totals_judge_change(comparison) < 0)
		return -ENOMEM;
	if ((wholes || request->min_paired_given) &&
	    MIN(paired[COMPARE_OLD], paired[COMPARE_NEW]) < least)
		return comparison_add_remark(
			comparison, true, "unpaired",
			"Too little time is paired: %.0f%% of the old and %.0f%% of the new, where "
			"--min-paired asks for %.0f%%. Pair groups with --pair, or capture for "
			"longer.",
			floor(paired[COMPARE_OLD] * 100 + ROUNDING),
			floor(paired[COMPARE_NEW] * 100 + ROUNDING), request->min_paired * 100);
	if (wholes && same < least)
		return comparison_add_remark(
			comparison, true, "work",
			"A side has no frames, and the files do not hold the same work: only "
			"%.0f%% "
			"of the time is in shaders that run equally much. Capture for longer, or "
			"the same work on both sides.",
			floor(same * 100 + ROUNDING));
	return wholes ? totals_judge_change(comparison) : 0;
}

static int judge(struct comparison *comparison) {
	const struct compare_request *request = comparison->request;

	int unlike = conditions_check(comparison);
	if (unlike < 0 || (request->n_files[COMPARE_OLD] > 0 && judge_change(comparison) < 0) ||
	    (request->budget_ns > 0 && totals_judge_budget(comparison) < 0))
		return -ENOMEM;
	if (unlike) {
		comparison->slower = comparison->faster = false;
		comparison->n_regressions = 0;
		FOREACH_ARRAY (row, comparison->rows, comparison->n_rows)
			row->regression = false;
	}
	if (comparison->slower || comparison->over_budget || comparison->n_regressions > 0)
		comparison->result = COMPARE_REGRESSION;
	else if (comparison->n_obstacles > 0)
		comparison->result = COMPARE_INCONCLUSIVE;
	return 0;
}

static int compare_changes(const void *left, const void *right) {
	const struct compare_row *a = *(const struct compare_row *const *)left;
	const struct compare_row *b = *(const struct compare_row *const *)right;

	return CMP(b->regression, a->regression) ?: CMP(fabs(b->extra), fabs(a->extra)) ?: CMP(a, b);
}

const struct compare_row **comparison_rows_by_change(const struct comparison *comparison,
						     double *ret_ignored) {
	const struct compare_row **rows = calloc(comparison->n_rows + 1, sizeof(*rows));
	size_t count = 0;

	*ret_ignored = 0;
	FOREACH_ARRAY (row, comparison->rows, rows ? comparison->n_rows : 0)
		if (row->outcome == COMPARE_IGNORED)
			*ret_ignored += row->extra;
		else
			rows[count++] = row;
	ARRAY_SORT(rows, count, compare_changes);
	return rows;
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
	comparison->basis = state->basis = rounds_choose_basis(request);
	comparison->change = comparison->margin = NAN;
	state->delimited = true;

	if (sets_build(state) < 0)
		return error_oom(error);

	int r = sets_pair(state, error);
	if (r < 0)
		return r;
	r = apply_filter(state, error);
	if (r < 0)
		return r;

	totals_measure(comparison);
	if ((request->n_files[COMPARE_OLD] > 0 && add_rows(comparison) < 0) ||
	    (comparison->basis == COMPARE_FRAMES && passes_compare(comparison) < 0) ||
	    judge(comparison) < 0)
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
		free(state->sides[side].round_times);
		free(state->sides[side].file_ends);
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
	free(comparison->passes);
	free(comparison->obstacles);
	free(comparison->notes);
	free(comparison);
}
