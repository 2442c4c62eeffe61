/* SPDX-License-Identifier: MIT */
#include "trace/model/clock.h"
#include "common/util/array.h"

/* Readings come in steps of four ticks, so closer samples add more noise than knowledge. */
#define MIN_SPACING 2048
#define MAX_SAMPLES 32768
/* Two samples in quick succession can be out of order by this much. */
#define JITTER_TICKS 64

void engine_clock_done(struct engine_clock *clock) {
	free(clock->samples);
	free(clock->restarts);
	free(clock->anchors);
	free(clock->sampled);
	free(clock->points);
	*clock = (struct engine_clock){};
}

static bool is_worth_keeping(const struct engine_clock *clock, const struct clock_sample *sample) {
	const struct clock_sample *kept = &clock->samples[clock->n_samples - 1];

	return sample->cycles - kept->cycles >= clock->spacing ||
	       (sample->segment != kept->segment && clock->spacing == MIN_SPACING);
}

static void thin_samples(struct engine_clock *clock) {
	size_t count = clock->n_samples;

	clock->spacing = MAX(clock->spacing,
			     (clock->last.cycles - clock->samples[0].cycles) / (MAX_SAMPLES / 2)) +
			 1;
	clock->too_soon = (clock->spacing - MIN_SPACING) / 2;
	clock->n_samples = 1;
	for (size_t i = 1; i < count; i++)
		if (is_worth_keeping(clock, &clock->samples[i]))
			clock->samples[clock->n_samples++] = clock->samples[i];
}

static int keep_last(struct engine_clock *clock) {
	if (clock->n_samples == MAX_SAMPLES)
		thin_samples(clock);
	if (!ARRAY_GROW(clock->samples, clock->samples_capacity, clock->n_samples + 1))
		return -ENOMEM;
	clock->samples[clock->n_samples++] = clock->last;
	return 0;
}

int engine_clock_sample(struct engine_clock *clock, uint64_t cycles, uint64_t reading,
			unsigned width) {
	struct clock_sample *last = &clock->last;

	if (clock->n_samples == 0) {
		clock->spacing = MIN_SPACING;
		clock->first_reading = clock->last_reading = reading;
		clock->width = width;
		*last = (struct clock_sample){.cycles = cycles, .segment = clock->n_restarts};
		return keep_last(clock);
	}

	if (engine_clock_is_too_soon(clock, cycles))
		return 0;

	int64_t step = clock_difference(reading, clock->last_reading, clock->width);
	if (cycles <= last->cycles || (step <= 0 && step > -JITTER_TICKS))
		return 0;

	double elapsed = (double)(cycles - last->cycles);
	if (step < 0) {
		/* Traces were joined out of order. Time goes on as before. */
		step = (int64_t)clock_round(elapsed * clock->spanned_ticks /
					    MAX(clock->spanned_cycles, 1));
	} else if (last->segment == clock->n_restarts) {
		clock->spanned_cycles += elapsed;
		clock->spanned_ticks += (double)step;
	}
	*last = (struct clock_sample){cycles, last->ticks + step, clock->n_restarts};
	clock->last_reading = reading;
	return is_worth_keeping(clock, last) ? keep_last(clock) : 0;
}

int engine_clock_restart(struct engine_clock *clock, uint64_t cycles) {
	if (!ARRAY_GROW(clock->restarts, clock->restarts_capacity, clock->n_restarts + 1))
		return -ENOMEM;
	clock->restarts[clock->n_restarts++] = cycles;
	return 0;
}

size_t engine_clock_segment(const struct engine_clock *clock, uint64_t cycles, size_t earlier) {
	while (earlier < clock->n_restarts && clock->restarts[earlier] < cycles)
		earlier++;
	return earlier;
}

int engine_clock_start(struct engine_clock *clock, double first_ns, double ns_per_tick,
		       double ns_per_cycle) {
	clock->ns_per_cycle = ns_per_cycle;
	clock->sampled = calloc(clock->n_restarts + 1, sizeof(*clock->sampled));
	if (!clock->sampled)
		return -ENOMEM;
	if (ns_per_tick == 0)
		clock->n_samples = 0;
	if (clock->n_samples > 0 &&
	    clock->samples[clock->n_samples - 1].cycles < clock->last.cycles &&
	    keep_last(clock) < 0)
		return -ENOMEM;

	FOREACH_ARRAY (sample, clock->samples, clock->n_samples) {
		struct clock_point anchor = {
			.cycles = sample->cycles,
			.ns = first_ns + (double)sample->ticks * ns_per_tick,
			.segment = sample->segment,
			.sampled = true,
		};

		clock->sampled[sample->segment] = true;
		if (engine_clock_anchor(clock, anchor) < 0)
			return -ENOMEM;
	}
	free(TAKE_PTR(clock->samples));
	return engine_clock_build(clock);
}

int engine_clock_anchor(struct engine_clock *clock, struct clock_point anchor) {
	if (!ARRAY_GROW(clock->anchors, clock->anchors_capacity, clock->n_anchors + 1))
		return -ENOMEM;
	clock->anchors[clock->n_anchors++] = anchor;
	return 0;
}

static int compare_points(const void *left, const void *right) {
	const struct clock_point *a = left, *b = right;

	return CMP(a->cycles, b->cycles) ?: CMP(a->ns, b->ns);
}

/* Those from samples are in order, and so are those from another engine that follow them. */
static int sort_anchors(struct engine_clock *clock) {
	struct clock_point *anchors = clock->anchors;
	size_t sorted = 1;

	while (sorted < clock->n_anchors &&
	       compare_points(&anchors[sorted - 1], &anchors[sorted]) <= 0)
		sorted++;

	size_t rest = clock->n_anchors - sorted;
	_cleanup_free_ struct clock_point *later = calloc(rest + 1, sizeof(*later));
	if (!later)
		return -ENOMEM;
	memcpy(later, anchors + sorted, rest * sizeof(*later));
	ARRAY_SORT(later, rest, compare_points);
	for (size_t at = clock->n_anchors; rest > 0;)
		anchors[--at] =
			sorted > 0 && compare_points(&anchors[sorted - 1], &later[rest - 1]) > 0
				? anchors[--sorted]
				: later[--rest];
	return 0;
}

static int extend(struct engine_clock *clock, struct clock_point point) {
	point.ns_per_cycle = clock->ns_per_cycle;
	if (clock->n_points > 0) {
		struct clock_point *before = &clock->points[clock->n_points - 1];

		if (point.cycles <= before->cycles)
			return 0;
		point.ns = MAX(point.ns, before->ns);

		/* Between samples the rate is known. Elsewhere, time that is left over was a pause.
		 */
		double rate = (point.ns - before->ns) / (double)(point.cycles - before->cycles);
		if (rate < before->ns_per_cycle ||
		    (before->sampled && point.sampled && before->segment == point.segment))
			before->ns_per_cycle = rate;
	}
	if (!ARRAY_GROW(clock->points, clock->points_capacity, clock->n_points + 1))
		return -ENOMEM;
	clock->points[clock->n_points++] = point;
	return 0;
}

static int extend_back(struct engine_clock *clock, const struct clock_point *anchor,
		       uint64_t cycles) {
	if (cycles >= anchor->cycles)
		return 0;
	return extend(clock, (struct clock_point){
				     .cycles = cycles,
				     .ns = anchor->ns -
					   (double)(anchor->cycles - cycles) * clock->ns_per_cycle,
			     });
}

int engine_clock_build(struct engine_clock *clock) {
	clock->n_points = 0;
	if (clock->n_anchors == 0)
		return extend(clock, (struct clock_point){});

	if (sort_anchors(clock) < 0)
		return -ENOMEM;
	if (extend_back(clock, clock->anchors, 0) < 0)
		return -ENOMEM;
	FOREACH_ARRAY (anchor, clock->anchors, clock->n_anchors) {
		if (anchor > clock->anchors && anchor->segment > anchor[-1].segment &&
		    extend_back(clock, anchor, clock->restarts[anchor->segment - 1] + 1) < 0)
			return -ENOMEM;
		if (extend(clock, *anchor) < 0)
			return -ENOMEM;
	}
	return 0;
}

void engine_clock_shift(struct engine_clock *clock, double ns) {
	FOREACH_ARRAY (point, clock->points, clock->n_points)
		point->ns += ns;
}

double clock_points_read(const struct clock_point *points, size_t count, uint64_t cycles,
			 size_t *hint) {
	size_t low = MIN(*hint, count - 1), high = low + 1;

	/* The first point is at cycle 0. */
	for (size_t step = 1; points[low].cycles > cycles; step *= 2) {
		high = low;
		low -= MIN(low, step);
	}
	for (size_t step = 1; high < count && points[high].cycles <= cycles; step *= 2) {
		low = high;
		high = MIN(high + step, count);
	}
	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		if (points[middle].cycles <= cycles)
			low = middle;
		else
			high = middle;
	}
	*hint = low;
	return points[low].ns + (double)(cycles - points[low].cycles) * points[low].ns_per_cycle;
}
