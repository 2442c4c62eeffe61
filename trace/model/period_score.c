/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "common/util/array.h"
#include "common/util/statistics.h"
#include "trace/model/period_score.h"

/* Evidence is counted in bits: with one more, chance would explain it half as often. */
#define SIGNIFICANT_BITS 10
/* In a random sequence, two rounds have a kind equally often in little more than a third of all
 * cases. */
#define AGREEMENT_BITS 1.4
#define LANDMARK_SHARE 0.8
/* In fewer kinds, runs can only alternate, so they tell nothing. */
#define MIN_TELLING_KINDS 2.8
/* Rounds that differ more than this need landmarks or pauses; and more than that, pauses. */
#define CLOSE_DISTANCE 0.25
#define FAR_DISTANCE 0.5
#define PAUSE_CONTRAST 2
#define MIN_COVERAGE 0.6

/* Frames differ in how many draws they cull, far more than in their runs of equal draws. */
struct tally {
	uint32_t items, runs;
};

struct scorer {
	const struct sequence *sequence;
	struct cuts cuts;
	size_t n_pairs;
	/* By kind. */
	struct kind {
		/* Of the even and the odd rounds. */
		struct tally rounds[2];
		/* `most` is 0 for a kind that no round has. */
		uint32_t agreements, most, in_end;
	} * kinds;
	/* The runs of the last even and the last odd round. */
	size_t runs[2];
	size_t n_exact, longest;
	/* Has room for a number for each cut. */
	double *numbers;
};

static void scorer_done(struct scorer *scorer) {
	free(scorer->kinds);
	free(scorer->numbers);
}

static void count_round(struct scorer *scorer, size_t round) {
	const uint32_t *kinds = scorer->sequence->kinds, *at = scorer->cuts.at + round;
	uint32_t before = UINT32_MAX;
	size_t runs = 0;

	for (size_t i = at[0], end = at[1]; i < end; i++) {
		struct kind *kind = &scorer->kinds[kinds[i]];
		bool begins_run = TAKE(before, kinds[i]) != kinds[i];

		kind->rounds[round % 2].items++;
		kind->rounds[round % 2].runs += begins_run;
		runs += begins_run;
		kind->most = MAX(kind->most, kind->rounds[round % 2].items);
	}
	scorer->runs[round % 2] = runs;
	scorer->longest = MAX(scorer->longest, at[1] - at[0]);
}

/* Gives the distance from a round to the next, and clears the round's tallies. */
static double compare_with_next(struct scorer *scorer, size_t round) {
	const uint32_t *kinds = scorer->sequence->kinds, *at = scorer->cuts.at + round;
	/* Between two runs of a third kind, those of two kinds can only alternate. */
	bool runs_tell = scorer->sequence->usual_kinds >= MIN_TELLING_KINDS + 1;
	bool exact = at[1] - at[0] == at[2] - at[1];
	size_t shared = 0;

	/* Only the first item of a kind finds its tally. A branch on that could not be predicted.
	 */
	for (size_t i = at[0], end = at[1]; i < end; i++) {
		struct kind *kind = &scorer->kinds[kinds[i]];
		struct tally own = TAKE(kind->rounds[round % 2], (struct tally){0});
		struct tally next = kind->rounds[(round + 1) % 2];
		bool first = own.items > 0, same = own.items == next.items;

		shared += MIN(own.runs, next.runs);
		exact &= same | !first;
		kind->agreements += first & (same | (runs_tell & (own.runs == next.runs)));
	}
	scorer->n_exact += exact;
	return 1 - 2 * (double)shared / (double)(scorer->runs[0] + scorer->runs[1]);
}

static bool is_landmark(const struct scorer *scorer, const struct kind *kind) {
	return kind->most > 0 && kind->agreements >= LANDMARK_SHARE * (double)scorer->n_pairs;
}

/* One landmark may be the kind that the cuts were made by, which proves nothing. Among many kinds,
 * some agree by chance. */
static double weigh_landmarks(const struct scorer *scorer, struct score *score) {
	size_t count = 0, seen = 0, agreements = 0;

	FOREACH_ARRAY (kind, scorer->kinds, scorer->sequence->n_kinds) {
		seen += kind->most > 0;
		if (is_landmark(scorer, kind)) {
			count++;
			agreements += kind->agreements;
		}
	}
	score->disagreement = 1;
	if (agreements == 0)
		return 0;
	score->agreement = (double)agreements / (double)scorer->n_pairs;
	score->disagreement = 1 - score->agreement / (double)count;

	double each = AGREEMENT_BITS * (double)scorer->n_pairs * (1 - 3 * score->disagreement) -
		      log2((double)seen / (double)count);
	return (double)(count - 1) * MAX(each, 0);
}

static double weigh_content(struct scorer *scorer, struct score *score) {
	count_round(scorer, 0);
	for (size_t round = 0; round < scorer->n_pairs; round++) {
		count_round(scorer, round + 1);
		score->distance += compare_with_next(scorer, round) / (double)scorer->n_pairs;
	}
	score->exact = scorer->n_exact == scorer->n_pairs;
	return weigh_landmarks(scorer, score);
}

/* How many runs are the same from two items on, going forward or back for `room` items each. */
static size_t match_runs(const uint32_t *a, size_t room_a, const uint32_t *b, size_t room_b,
			 ptrdiff_t step) {
	size_t runs = 0;

	for (ptrdiff_t i = 0, j = 0; (size_t)i < room_a && (size_t)j < room_b; runs++) {
		uint32_t kind = a[i * step];

		if (b[j * step] != kind)
			break;
		while ((size_t)i < room_a && a[i * step] == kind)
			i++;
		while ((size_t)j < room_b && b[j * step] == kind)
			j++;
	}
	return runs;
}

/* A part of a round has mostly the kinds of one, and of few landmarks more than any round. */
static bool is_foreign(const struct scorer *scorer, size_t first, size_t end) {
	const uint32_t *kinds = scorer->sequence->kinds;
	size_t known = 0, landmarks = 0, too_many = 0;

	for (size_t i = first; i < end; i++) {
		known += scorer->kinds[kinds[i]].most > 0;
		scorer->kinds[kinds[i]].in_end++;
	}
	FOREACH_ARRAY (kind, scorer->kinds, scorer->sequence->n_kinds) {
		landmarks += is_landmark(scorer, kind);
		too_many += TAKE(kind->in_end, 0) > kind->most && is_landmark(scorer, kind);
	}
	return end - first > 2 * scorer->longest || 2 * known < end - first ||
	       2 * too_many > landmarks;
}

/* The head should end as the first round does, and the tail begin as the last one does. */
static double weigh_ends(const struct scorer *scorer, struct score *score) {
	const struct sequence *sequence = scorer->sequence;
	const uint32_t *kinds = sequence->kinds, *at = scorer->cuts.at;
	const uint32_t *last = at + scorer->cuts.count - 1;
	size_t runs = match_runs(kinds + *last, sequence->count - *last, kinds + last[-1],
				 *last - last[-1], 1);

	if (at[0] > 0)
		runs += match_runs(kinds + at[0] - 1, at[0], kinds + at[1] - 1, at[1] - at[0], -1);
	score->foreign_head = is_foreign(scorer, 0, at[0]);
	score->foreign_tail = is_foreign(scorer, *last, sequence->count);
	if (runs == 0 || sequence->usual_kinds < MIN_TELLING_KINDS)
		return 0;

	/* A long round has many places to be cut in, and at one the next few runs agree by chance.
	 */
	return (double)(runs - 1) * MIN(log2(sequence->usual_kinds - 1), 2) -
	       log2(MAX(score->length / sequence->usual_kinds, 1));
}

static bool covers_enough(const struct scorer *scorer, const struct score *score) {
	size_t count = scorer->sequence->count;
	size_t first = score->foreign_head ? scorer->cuts.at[0] : 0;
	size_t end = score->foreign_tail ? scorer->cuts.at[scorer->cuts.count - 1] : count;

	/* A part of one frame can repeat a few times, as the cascades of a shadow map do. */
	return (double)(end - first) >= (score->n_rounds < 5 ? 1 : MIN_COVERAGE) * (double)count;
}

static double weigh_times(const struct scorer *scorer, struct score *score) {
	const struct period_item *items = scorer->sequence->items;
	double *durations = scorer->numbers, bits = 0;

	for (size_t i = 0; i < score->n_rounds; i++) {
		uint64_t start = items[scorer->cuts.at[i]].start_ns;

		durations[i] = (double)(MAX(items[scorer->cuts.at[i + 1]].start_ns, start) - start);
	}
	for (size_t i = 0; i < scorer->n_pairs; i++) {
		double shorter = MIN(durations[i], durations[i + 1]);
		double longer = MAX(durations[i], durations[i + 1]);

		bits += longer < 1.1 * shorter ? 2.5 : longer < 1.3 * shorter ? 1 : -1.5;
	}
	score->duration_ns = quantile(durations, score->n_rounds, 0.5);
	return bits;
}

static void measure_pauses(const struct scorer *scorer, struct score *score) {
	const struct period_item *items = scorer->sequence->items;
	const uint32_t *at = scorer->cuts.at;
	double *pauses = scorer->numbers;
	/* Nothing is known of the time before the first item. */
	size_t count = 0, first = at[0] == 0, submits = 0;

	score->allowed = true;
	for (size_t i = first; i < scorer->cuts.count; i++) {
		score->allowed &= items[at[i]].may_begin_round;
		pauses[count++] = (double)items[at[i]].pause_ns;
		submits += items[at[i]].begins_submit;
	}
	score->pause_ns = quantile(pauses, count, 0.25);
	score->at_submits = 10 * submits >= 9 * count;

	for (size_t round = 0; round < score->n_rounds; round++) {
		uint64_t longest = 0;

		for (size_t i = at[round] + 1; i < at[round + 1]; i++)
			longest = MAX(longest, items[i].pause_ns);
		pauses[round] = (double)longest;
	}
	score->inner_pause_ns = quantile(pauses, score->n_rounds, 0.5);
	score->marked = score->pause_ns > PAUSE_CONTRAST * score->inner_pause_ns;
}

/* A swapchain's images come round again, and new ones would be those of other passes. */
static bool rotates(const struct scorer *scorer) {
	enum {
		MAX_IMAGES = 8
	};
	const struct period_item *items = scorer->sequence->items;
	const uint32_t *at = scorer->cuts.at;
	size_t turns = 0, first = at[0] == 0;

	for (size_t i = first + 1; i < scorer->cuts.count; i++) {
		uint64_t target = items[at[i]].previous_target;
		uint64_t before = items[at[i - 1]].previous_target;
		bool again = i < first + MAX_IMAGES;

		for (size_t back = 2; back <= MAX_IMAGES && !again; back++)
			again = items[at[i - back]].previous_target == target;
		turns += again && target != 0 && before != 0 && target != before;
	}
	return turns > 0 && 10 * turns >= 8 * (scorer->cuts.count - first - 1);
}

/* With one or two kinds there are no landmarks to speak of, so equal rounds count by themselves. */
static double weigh_equal_rounds(const struct scorer *scorer, const struct score *score) {
	double each = scorer->sequence->by_content ? 1 + 0.5 * score->at_submits
						   : 1.5 * (score->length > 1.5);

	if (scorer->sequence->usual_kinds >= MIN_TELLING_KINDS)
		return 0;
	return each * ((double)scorer->n_exact - 2 * (double)(scorer->n_pairs - scorer->n_exact));
}

static void measure_lengths(struct cuts cuts, struct score *score) {
	double squares = 0;

	score->length = (double)(cuts.at[score->n_rounds] - cuts.at[0]) / (double)score->n_rounds;
	for (size_t i = 0; i < score->n_rounds; i++)
		squares += pow(cuts.at[i + 1] - cuts.at[i] - score->length, 2);
	score->unevenness = sqrt(squares / (double)score->n_rounds) / score->length;
}

int period_score(const struct sequence *sequence, struct cuts cuts, struct score *ret) {
	_cleanup_(scorer_done) struct scorer scorer = {sequence, cuts};
	struct score score = {0};

	*ret = score;
	if (cuts.count < 2)
		return 0;
	scorer.n_pairs = cuts.count - 2;
	scorer.kinds = calloc(sequence->n_kinds, sizeof(*scorer.kinds));
	scorer.numbers = array_new(cuts.count, sizeof(*scorer.numbers));
	if (!scorer.kinds || !scorer.numbers)
		return -ENOMEM;

	score.n_rounds = cuts.count - 1;
	measure_lengths(cuts, &score);

	double landmarks = weigh_content(&scorer, &score), ends = weigh_ends(&scorer, &score);
	score.covers = covers_enough(&scorer, &score);
	measure_pauses(&scorer, &score);
	score.rotates = score.at_submits && score.distance <= FAR_DISTANCE && rotates(&scorer);

	/* Any pause stands out in a round of one item. */
	bool stands_out = score.marked && score.length > 1.5;
	bool alike = score.distance <= CLOSE_DISTANCE || landmarks > 0 || stands_out;
	double others = weigh_times(&scorer, &score) + weigh_equal_rounds(&scorer, &score) +
			(score.rotates ? 3 * (double)score.n_rounds : 0);

	score.significant =
		score.covers && (score.distance <= FAR_DISTANCE || stands_out) &&
		(score.n_rounds < 4 ? ends : 0) + landmarks + (alike ? MAX(others, 0) : 0) >=
			SIGNIFICANT_BITS;
	*ret = score;
	return 0;
}
