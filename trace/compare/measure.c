/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "common/util/array.h"
#include "trace/compare/state.h"

/* A shader that is launched in several sizes has no one median: with two sizes in turn, one event
 * more in the window moves it from the one to the other. So each size is compared with its like, as
 * long as that covers this much of the time on both sides. */
#define MIN_COVERAGE 0.8
/* Sizes that an edit has changed are matched by rank, if there are no more than this. */
#define MAX_RANKED_SIZES 16

struct timing {
	/* The number of waves, which is known even where the number of workgroups is not. */
	uint64_t size;
	double time;
};

/* The timings of one size, by rising time. */
struct stratum {
	struct timing *timings;
	size_t count;
};

struct spread {
	struct timing *timings;
	struct stratum *strata;
	size_t count, n_strata;
};

static int compare_timings(const void *left, const void *right) {
	const struct timing *a = left, *b = right;

	return CMP(a->size, b->size) ?: CMP(a->time, b->time);
}

static double quantile(const struct timing *sorted, size_t count, double share) {
	double place = share * (double)(count - 1);
	size_t below = (size_t)place, above = MIN(below + 1, count - 1);

	return sorted[below].time +
	       (place - (double)below) * (sorted[above].time - sorted[below].time);
}

static double median_of(const struct stratum *stratum) {
	return quantile(stratum->timings, stratum->count, 0.5);
}

static double time_of(const struct timing *timings, size_t count) {
	double sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += timings[i].time;
	return sum;
}

static int spread_init(struct spread *spread, struct bundle *bundle) {
	struct compare_group *group = &bundle->group;
	double wave_time = 0;

	spread->timings = calloc(bundle->n_samples, sizeof(*spread->timings));
	spread->strata = calloc(bundle->n_samples, sizeof(*spread->strata));
	if (!spread->timings || !spread->strata)
		return -ENOMEM;

	for (size_t i = 0; i < bundle->n_samples; i++) {
		const struct model_event *event = bundle->samples[i].event;

		if (event->unfinished || event->duration_ns == 0)
			continue;
		spread->timings[spread->count++] =
			(struct timing){event->waves, (double)event->duration_ns};
		wave_time += (double)event->wave_ns;
	}
	ARRAY_SORT(spread->timings, spread->count, compare_timings);

	for (size_t i = 0; i < spread->count; i++) {
		if (i == 0 || spread->timings[i].size != spread->timings[i - 1].size)
			spread->strata[spread->n_strata++].timings = &spread->timings[i];
		spread->strata[spread->n_strata - 1].count++;
	}

	group->n_events = spread->count;
	group->waves = spread->n_strata == 1 ? spread->timings[0].size : 0;
	group->resident_waves =
		spread->count > 0 ? wave_time / time_of(spread->timings, spread->count) : NAN;
	group->median = group->lower_quartile = group->upper_quartile = NAN;
	return 0;
}

static void spread_done(struct spread *spread) {
	free(spread->timings);
	free(spread->strata);
}

static void pool(struct spread *spread) {
	for (size_t i = 0; i < spread->count; i++)
		spread->timings[i].size = 0;
	ARRAY_SORT(spread->timings, spread->count, compare_timings);
	spread->strata[0] = (struct stratum){spread->timings, spread->count};
	spread->n_strata = 1;
}

/* Gives the share of the time in the sizes that `other` has too. With `keep`, drops the rest. */
static double share_sizes(struct spread *spread, const struct spread *other, bool keep) {
	double shared = 0;
	size_t n_shared = 0;

	for (size_t i = 0, j = 0; i < spread->n_strata; i++) {
		struct stratum stratum = spread->strata[i];

		while (j < other->n_strata &&
		       other->strata[j].timings->size < stratum.timings->size)
			j++;
		if (j == other->n_strata || other->strata[j].timings->size != stratum.timings->size)
			continue;
		shared += time_of(stratum.timings, stratum.count);
		if (keep)
			spread->strata[n_shared++] = stratum;
	}
	if (keep)
		spread->n_strata = n_shared;
	return shared / time_of(spread->timings, spread->count);
}

/* A size that comes up once may be chance. */
static bool can_rank(const struct spread *spread) {
	return spread->n_strata <= MAX_RANKED_SIZES && spread->count >= 2 * spread->n_strata;
}

/* Leaves both with as many strata, which belong together in order. */
static void align(struct spread *a, struct spread *b) {
	if (share_sizes(a, b, false) >= MIN_COVERAGE && share_sizes(b, a, false) >= MIN_COVERAGE) {
		(void)share_sizes(a, b, true);
		(void)share_sizes(b, a, true);
	} else if (a->n_strata != b->n_strata || !can_rank(a) || !can_rank(b)) {
		pool(a);
		pool(b);
	}
}

/* Scales each stratum to the restart median, so that the quartiles show noise and not sizes. Uses
 * up the timings, but not the counts. */
static void summarize(struct compare_group *group, struct spread *spread,
		      const struct spread *other) {
	double sum = 0, weights = 0;
	size_t count = 0;

	for (size_t i = 0; i < spread->n_strata; i++) {
		double weight = (double)(spread->strata[i].count + other->strata[i].count);

		sum += weight * median_of(&spread->strata[i]);
		weights += weight;
	}
	group->median = spread->n_strata > 1 ? sum / weights : median_of(spread->strata);

	for (size_t i = 0; i < spread->n_strata; i++) {
		const struct stratum *stratum = &spread->strata[i];
		double scale = group->median / median_of(stratum);

		for (size_t j = 0; j < stratum->count; j++)
			spread->timings[count++] =
				(struct timing){.time = stratum->timings[j].time * scale};
	}
	ARRAY_SORT(spread->timings, count, compare_timings);
	group->lower_quartile = quantile(spread->timings, count, 0.25);
	group->upper_quartile = quantile(spread->timings, count, 0.75);
}

static void summarize_alone(struct compare_group *group, struct spread *spread) {
	pool(spread);
	summarize(group, spread, spread);
}

int bundle_measure(struct bundle *bundle) {
	_cleanup_(spread_done) struct spread own = {0}, other = {0};

	if (spread_init(&own, bundle) < 0 ||
	    (bundle->partner && spread_init(&other, bundle->partner) < 0))
		return -ENOMEM;

	if (own.count > 0 && other.count > 0) {
		align(&own, &other);
		summarize(&bundle->group, &own, &other);
		summarize(&bundle->partner->group, &other, &own);
		return (int)own.n_strata;
	}
	if (own.count > 0)
		summarize_alone(&bundle->group, &own);
	if (other.count > 0)
		summarize_alone(&bundle->partner->group, &other);
	return 1;
}
