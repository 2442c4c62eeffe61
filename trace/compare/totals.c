/* SPDX-License-Identifier: MIT */
/* The GPU time of each side's rounds, which are its frames or else its files, and the verdict on
 * it.
 */
#include <math.h>

#include "trace/compare/state.h"

/* Where too few rounds show the noise, only a time so many times another's is sure to differ. */
#define BEYOND_NOISE 1.5
/* A pass needs a margin that rules out a change this far past the threshold. */
#define PASS_LEEWAY 0.1
#define MIN_FILES_FOR_NOISE 5

static bool has_frames(const struct model *model) {
	return model->n_frames > 0 && model->n_events > 0;
}

enum compare_basis rounds_choose_basis(const struct compare_request *request) {
	for (enum compare_side side = 0; side < COMPARE_SIDES; side++) {
		bool any = request->n_files[side] == 0;

		FOREACH_ARRAY (file, request->files[side], request->n_files[side])
			any |= has_frames(file->model);
		if (!any)
			return COMPARE_WHOLES;
	}
	return COMPARE_FRAMES;
}

/* Under a filter, and in a whole file, the time is what the wanted events cost. */
static void add_up_costs(struct side *side) {
	for (size_t i = 0; i < side->n_rounds; i++)
		side->round_times[i] = 0;
	FOREACH_ARRAY (sample, side->samples, side->n_samples)
		if (sample->round != MODEL_NONE && sample->set->wanted)
			side->round_times[sample->round] += sample_net_cost(sample);
}

static void measure_files(struct side *side, size_t n_files) {
	size_t round = 0;

	FOREACH_ARRAY (end, side->file_ends, n_files) {
		struct moments file = {0};

		while (round < *end)
			moments_add(&file, side->round_times[round++]);
		if (file.count > 0)
			moments_add(&side->file_times, file.mean);
	}
}

/* Runs can differ more than the frames of one run do, which enough files show. */
static double find_margin(const struct side *sides, struct moments old, struct moments new) {
	struct moments old_files = sides[COMPARE_OLD].file_times;
	struct moments new_files = sides[COMPARE_NEW].file_times;
	double margin = difference_margin(old, new);

	if (old_files.count + new_files.count < MIN_FILES_FOR_NOISE)
		return margin;
	new_files.squares *= pow(new.mean / sides[COMPARE_NEW].times.mean, 2);
	return fmax(margin, difference_margin(old_files, new_files));
}

void totals_measure(struct comparison *comparison) {
	for (enum compare_side which = 0; which < COMPARE_SIDES; which++) {
		struct side *side = &comparison->state->sides[which];
		struct compare_total *total = &comparison->totals[which];

		if (comparison->basis == COMPARE_WHOLES ||
		    filter_narrows(&comparison->request->filter))
			add_up_costs(side);
		FOREACH_ARRAY (time, side->round_times, side->n_rounds)
			moments_add(&side->times, *time);
		measure_files(side, comparison->request->n_files[which]);

		/* Without an event that can be used, a round's time is not known. */
		size_t known = side->n_samples > 0 ? side->n_rounds : 0;
		*total = (struct compare_total){
			.count = side->n_rounds,
			.mean = known > 0 ? side->times.mean : NAN,
			.median = quantile(side->round_times, known, 0.5),
			.worst = quantile(side->round_times, known, 1),
		};
	}
}

/* In an unbroken stream of one kernel, each launch passes for a frame, or a few of them do. Gives
 * how many of the old side's rounds do the work of one of the new side's; NAN if that cannot be
 * told. */
static double match_rounds(const struct comparison *comparison) {
	const struct compare_row *row = comparison->rows;

	if (comparison->basis == COMPARE_WHOLES || comparison->state->delimited ||
	    comparison->state->sides[COMPARE_OLD].n_sets != 1 ||
	    comparison->state->sides[COMPARE_NEW].n_sets != 1 || row->method == COMPARE_UNPAIRED)
		return 1;

	const struct compare_group *old = row->groups[COMPARE_OLD], *new = row->groups[COMPARE_NEW];
	if (!row_is_edited(row) && !is_about_equal(old->round_waves / old->round_events,
						   new->round_waves / new->round_events))
		return NAN;
	return new->round_events / old->round_events;
}

static const char *noun(const struct comparison *comparison) {
	return comparison->basis == COMPARE_FRAMES ? "frames" : "files";
}

static int add_too_few(struct comparison *comparison) {
	const struct compare_total *totals = comparison->totals;

	if (comparison->request->n_files[COMPARE_OLD] == 0)
		return comparison_add_remark(comparison, true, "frames",
					     "Too few whole frames to tell: %zu. Take more, with "
					     "'capture --frames 30' or "
					     "'run --frames 5'.",
					     totals[COMPARE_NEW].count);
	return comparison_add_remark(comparison, true, "frames",
				     "Too few whole frames to tell: %zu old and %zu new. Take "
				     "more, with 'capture --frames "
				     "30' or 'run --frames 5'.",
				     totals[COMPARE_OLD].count, totals[COMPARE_NEW].count);
}

static int add_noise(struct comparison *comparison, double margin) {
	return comparison_add_remark(comparison, true, "noise",
				     "The %s differ too much among themselves to tell: by %.0f%% "
				     "in the mean. Take more of "
				     "them, or a steadier scene.",
				     noun(comparison), margin * 100);
}

int totals_judge_change(struct comparison *comparison) {
	const struct side *sides = comparison->state->sides;
	struct moments old = sides[COMPARE_OLD].times, new = sides[COMPARE_NEW].times;
	double threshold = comparison->request->threshold + ROUNDING,
	       scale = match_rounds(comparison);

	if (old.count == 0 || new.count == 0)
		return add_too_few(comparison);
	if (isnan(scale))
		return comparison_add_remark(
			comparison, true, "frames",
			"Each side launches one kernel over and over, in another size, and nothing "
			"shows how many launches make an iteration.");
	new.mean /= scale;
	new.squares /= pow(scale, 2);

	double change = comparison->change = ratio(new.mean, old.mean) - 1;
	double margin = comparison->margin = ratio(find_margin(sides, old, new), old.mean);
	if (isnan(change))
		return comparison_add_remark(comparison, true, "unpaired",
					     "The old %s have no such work.", noun(comparison));
	if (fabs(change) < ROUNDING)
		return 0;
	if (!isnan(margin)) {
		comparison->slower = change > threshold && change > margin;
		comparison->faster = -change > threshold && -change > margin;
		return comparison->slower || change + margin <=
						     threshold + PASS_LEEWAY * (change <= threshold)
			       ? 0
			       : add_noise(comparison, margin);
	}

	/* Whole files are often single runs of a benchmark, which the threshold alone must judge.
	 */
	if (comparison->basis == COMPARE_FRAMES && fabs(log(change + 1)) < log(BEYOND_NOISE))
		return add_too_few(comparison);
	comparison->slower = change > threshold;
	comparison->faster = -change > threshold;
	return 0;
}

int totals_judge_budget(struct comparison *comparison) {
	const struct compare_request *request = comparison->request;
	struct moments times = comparison->state->sides[COMPARE_NEW].times;
	double budget = (double)request->budget_ns, margin = mean_margin(times);

	if (comparison->basis == COMPARE_WHOLES)
		return comparison_add_remark(comparison, true, "frames",
					     "A budget is for frames, and a side has none.");
	if (request->files[COMPARE_NEW]->model->clock.basis == MODEL_CLOCK_CYCLES)
		return comparison_add_remark(comparison, true, "clock",
					     "%s has no clock, so it cannot be held to a budget.",
					     request->files[COMPARE_NEW]->path);
	if (isnan(margin) &&
	    (times.count == 0 || fabs(log(times.mean / budget)) < log(BEYOND_NOISE)))
		return add_too_few(comparison);

	double excess = times.mean - budget;
	comparison->over_budget = excess > (isnan(margin) ? 0 : margin);
	if (!comparison->over_budget && (excess > 0 || excess + margin > PASS_LEEWAY * budget))
		return add_noise(comparison, margin / times.mean);
	return 0;
}

bool times_clearly_grew(struct moments old, struct moments new, double threshold) {
	double change = new.mean / old.mean - 1, margin = difference_margin(old, new) / old.mean;

	/* Up to a hundred shaders are put to this test, so it is stricter than that of frames. */
	return change > threshold + ROUNDING &&
	       (isnan(margin) ? change + 1 >= BEYOND_NOISE : change - 1.5 * margin > threshold / 2);
}
