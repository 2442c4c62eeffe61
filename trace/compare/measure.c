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
struct launch_size {
	struct timing *timings;
	size_t count;
};

struct spread {
	struct timing *timings;
	struct launch_size *sizes;
	size_t count, n_sizes;
};

static int compare_timings(const void *left, const void *right) {
	const struct timing *a = left, *b = right;

	return CMP(a->size, b->size) ?: CMP(a->time, b->time);
}

static double time_at(const struct timing *sorted, size_t count, double share) {
	double position = share * (double)(count - 1);
	size_t below = (size_t)position, above = MIN(below + 1, count - 1);

	return sorted[below].time +
	       (position - (double)below) * (sorted[above].time - sorted[below].time);
}

static double median_of(const struct launch_size *size) {
	return time_at(size->timings, size->count, 0.5);
}

static double time_of(const struct timing *timings, size_t count) {
	double sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += timings[i].time;
	return sum;
}

static int spread_init(struct spread *spread, struct event_set *set) {
	struct compare_group *group = &set->group;
	double wave_time = 0, duration = 0;

	spread->timings = calloc(set->n_samples, sizeof(*spread->timings));
	spread->sizes = calloc(set->n_samples, sizeof(*spread->sizes));
	if (!spread->timings || !spread->sizes)
		return -ENOMEM;

	for (size_t i = 0; i < set->n_samples; i++) {
		const struct model_event *event = set->samples[i].event;

		if (set->samples[i].time == 0)
			continue;
		spread->timings[spread->count++] =
			(struct timing){event->waves, (double)set->samples[i].time};
		wave_time += (double)event->wave_ns;
		duration += (double)event->duration_ns;
	}
	ARRAY_SORT(spread->timings, spread->count, compare_timings);

	for (size_t i = 0; i < spread->count; i++) {
		if (i == 0 || spread->timings[i].size != spread->timings[i - 1].size)
			spread->sizes[spread->n_sizes++].timings = &spread->timings[i];
		spread->sizes[spread->n_sizes - 1].count++;
	}

	group->n_events = spread->count;
	group->waves = spread->n_sizes == 1 ? spread->timings[0].size : 0;
	group->resident_waves = ratio(wave_time, duration);
	group->median = group->lower_quartile = group->upper_quartile = NAN;
	return 0;
}

static void spread_done(struct spread *spread) {
	free(spread->timings);
	free(spread->sizes);
}

static void pool(struct spread *spread) {
	for (size_t i = 0; i < spread->count; i++)
		spread->timings[i].size = 0;
	ARRAY_SORT(spread->timings, spread->count, compare_timings);
	spread->sizes[0] = (struct launch_size){spread->timings, spread->count};
	spread->n_sizes = 1;
}

/* Gives the share of the time in the sizes that `other` has too. With `keep`, drops the rest. */
static double share_sizes(struct spread *spread, const struct spread *other, bool keep) {
	double shared = 0;
	size_t n_shared = 0;

	for (size_t i = 0, j = 0; i < spread->n_sizes; i++) {
		struct launch_size size = spread->sizes[i];

		while (j < other->n_sizes && other->sizes[j].timings->size < size.timings->size)
			j++;
		if (j == other->n_sizes || other->sizes[j].timings->size != size.timings->size)
			continue;
		shared += time_of(size.timings, size.count);
		if (keep)
			spread->sizes[n_shared++] = size;
	}
	if (keep)
		spread->n_sizes = n_shared;
	return shared / time_of(spread->timings, spread->count);
}

/* A size that comes up once may be chance. */
static bool can_rank(const struct spread *spread) {
	return spread->n_sizes <= MAX_RANKED_SIZES && spread->count >= 2 * spread->n_sizes;
}

/* Leaves both with as many sizes, which belong together in order. */
static void align(struct spread *a, struct spread *b) {
	if (share_sizes(a, b, false) >= MIN_COVERAGE && share_sizes(b, a, false) >= MIN_COVERAGE) {
		(void)share_sizes(a, b, true);
		(void)share_sizes(b, a, true);
	} else if (a->n_sizes != b->n_sizes || !can_rank(a) || !can_rank(b)) {
		pool(a);
		pool(b);
	}
}

/* Scales each size's times to the common median, so that the quartiles show noise and not sizes.
 * Uses up the timings, but not the counts. */
static void summarize(struct compare_group *group, struct spread *spread,
		      const struct spread *other) {
	double sum = 0, weights = 0;
	size_t count = 0;

	for (size_t i = 0; i < spread->n_sizes; i++) {
		double weight = (double)(spread->sizes[i].count + other->sizes[i].count);

		sum += weight * median_of(&spread->sizes[i]);
		weights += weight;
	}
	group->median = spread->n_sizes > 1 ? sum / weights : median_of(spread->sizes);

	for (size_t i = 0; i < spread->n_sizes; i++) {
		const struct launch_size *size = &spread->sizes[i];
		double scale = group->median / median_of(size);

		for (size_t j = 0; j < size->count; j++)
			spread->timings[count++] =
				(struct timing){.time = size->timings[j].time * scale};
	}
	ARRAY_SORT(spread->timings, count, compare_timings);
	group->lower_quartile = time_at(spread->timings, count, 0.25);
	group->upper_quartile = time_at(spread->timings, count, 0.75);
}

static void summarize_alone(struct compare_group *group, struct spread *spread) {
	pool(spread);
	summarize(group, spread, spread);
}

int set_measure(struct event_set *set) {
	_cleanup_(spread_done) struct spread own = {0}, other = {0};

	if (spread_init(&own, set) < 0 || (set->partner && spread_init(&other, set->partner) < 0))
		return -ENOMEM;

	if (own.count > 0 && other.count > 0) {
		align(&own, &other);
		summarize(&set->group, &own, &other);
		summarize(&set->partner->group, &other, &own);
		return (int)own.n_sizes;
	}
	if (own.count > 0)
		summarize_alone(&set->group, &own);
	if (other.count > 0)
		summarize_alone(&set->partner->group, &other);
	return 1;
}
