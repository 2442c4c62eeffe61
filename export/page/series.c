/* SPDX-License-Identifier: MIT */
#include "export/page/data.h"

#define MAX_SERIES 256
/* Of all derived counters together, and of all raw ones. Past these, samples are added up. */
#define MAX_DERIVED_STEPS 1000000
#define MAX_RAW_STEPS 400000

/* The page draws steps, each of which holds between two edges. A counter's step is `stride` of its
 * samples, and the steps at both ends reach out of the window. */
struct steps {
	size_t first, end, stride, count;
};

static struct steps steps_of(const struct series *series, size_t most) {
	struct steps steps = {series->first, series->end, 1};

	if (series->counter) {
		steps.end += steps.end < series->counter->n_samples;
		steps.stride = (steps.end - steps.first) / most + 1;
	} else if (steps.end > steps.first) {
		steps.end--;
	}
	steps.count = (steps.end - steps.first + steps.stride - 1) / steps.stride;
	return steps;
}

static size_t first_sample(struct steps steps, size_t step) {
	return MIN(steps.first + step * steps.stride, steps.end);
}

static void emit_edges(struct page *page, const struct series *series, struct steps steps,
		       double *values) {
	for (size_t i = 0; i <= steps.count && steps.count > 0; i++) {
		size_t sample = first_sample(steps, i);

		values[i] = (double)(!series->counter ? series->times_ns[sample]
				     : sample > 0     ? series->times_ns[sample - 1]
						      : series->counter->start_ns);
	}
	page_emit_column(page, "edges", values, steps.count + (steps.count > 0));
}

/* Each step has a numerator and, for a ratio, a denominator. The value over any steps is `scale`
 * times the quotient of their sums. */
static void emit_values(struct page *page, const struct series *series, struct steps steps,
			double *values) {
	const struct model_counter *counter = series->counter;
	double *denominators = values + steps.count;

	for (size_t i = 0; i < steps.count; i++) {
		struct model_counter_sum sum = {0};

		if (counter)
			model_counter_add_samples(counter, first_sample(steps, i),
						  first_sample(steps, i + 1), &sum);
		else
			sum.numerator = rint(1000.0 * series->waves[steps.first + i]);
		values[i] = sum.numerator;
		denominators[i] = sum.denominator;
	}
	emit_double(page->json, "scale",
		    counter ? model_counter_value(counter, &(struct model_counter_sum){1, 1, true})
			    : 0.001);
	page_emit_column(page, "numerators", values, steps.count);
	if (counter && counter->ratio)
		page_emit_column(page, "denominators", denominators, steps.count);
}

static void emit_description(struct page *page, const struct series *series, struct steps steps) {
	const struct model_counter *counter = series->counter;
	struct emitter *json = page->json;

	emit_string(json, "name", series->name);
	page_emit_name(page, "group", series->group);
	emit_string(json, "unit", series->unit);
	emit_string(json, "description", series->description);
	emit_string(json, "kind", !counter ? "occupancy" : counter->ratio ? "ratio" : "total");
	emit_bool(json, "raw", counter && counter->raw);
	emit_bool(json, "unmoved", counter && counter->unmoved);
	emit_bool(json, "thinned", steps.stride > 1);
}

static bool is_raw(const struct series *series) {
	return series->counter && series->counter->raw;
}

int page_emit_series(struct page *page) {
	const struct timeline *timeline = page->timeline;
	size_t count = MIN(timeline->n_series, MAX_SERIES), n_raw = 0, n_derived = 0;
	struct steps before = {0};

	FOREACH_ARRAY (series, timeline->series, count) {
		n_raw += is_raw(series);
		n_derived += series->counter && !is_raw(series);
	}
	emit_u64(page->json, "omittedSeries", timeline->n_series - count);
	emit_list(page->json, "series");
	FOREACH_ARRAY (series, timeline->series, count) {
		struct steps steps =
			steps_of(series, is_raw(series) ? MAX_RAW_STEPS / MAX(n_raw, 1)
							: MAX_DERIVED_STEPS / MAX(n_derived, 1));
		_cleanup_free_ double *values = calloc(2 * steps.count + 1, sizeof(*values));

		if (!values)
			return -ENOMEM;
		emit_row(page->json, NULL);
		emit_description(page, series, steps);
		/* Otherwise they are those of the series before. */
		if (series == timeline->series || series->times_ns != series[-1].times_ns ||
		    memcmp(&steps, &before, sizeof(steps)) != 0)
			emit_edges(page, series, steps, values);
		emit_values(page, series, steps, values);
		emit_end(page->json);
		before = steps;
	}
	emit_end(page->json);
	return 0;
}
