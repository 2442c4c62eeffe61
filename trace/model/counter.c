/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "common/util/array.h"
#include "spm/derived.h"
#include "trace/model/build.h"

/* Running totals are kept for every so many samples. */
#define TOTAL_STEP 8
#define COMBINED_SAMPLES 1024
/* Far more than any GPU can sample at once. */
#define MAX_COUNTERS 512

/* Doubles that need not be aligned. Without those, the instances of a hardware event, which are
 * put together when they are read: as doubles, they would be the largest part of the model. */
struct values {
	const uint8_t *doubles;
	const struct spm_series *series;
	size_t n_series;
	bool take_maximum;
};

struct column {
	struct values values;
	/* NULL if there is no such column. */
	double *totals;
};

struct counter_data {
	/* The value; or for a ratio, `scale` times the first over the second. */
	struct column numerator, denominator;
	double scale, samples_per_ns;
	/* A ratio whose parts are not known: the mean of its samples has to serve. */
	bool mean;
	struct values values;
	/* The samples that are no number, in order. A mean does without them, but no sum can. */
	size_t *unknown, n_unknown;
};

/* The samples of one chunk. */
struct sampling {
	struct model *model;
	size_t count;
	uint64_t *times_ns, start_ns;
};

static void add_narrow(uint64_t *restrict sums, const uint8_t *restrict values) {
	for (size_t i = 0; i < COMBINED_SAMPLES; i++)
		sums[i] += rgp_load_u16(values + i * sizeof(uint16_t));
}

/* One instance after the other, since each lies elsewhere in the file. */
static _always_inline_ void combine_instances(const struct values *values, size_t first,
					      size_t count, uint64_t *ret) {
	memset(ret, 0, count * sizeof(*ret));
	FOREACH_ARRAY (instance, values->series, values->n_series) {
		const struct spm_series series = *instance;

		if (values->take_maximum)
			for (size_t i = 0; i < count; i++)
				ret[i] = MAX(ret[i], spm_series_value(&series, first + i));
		else if (series.value_size == sizeof(uint16_t) && count == COMBINED_SAMPLES)
			/* With all of this constant, the compiler uses vectors. */
			add_narrow(ret, (const uint8_t *)series.values + first * sizeof(uint16_t));
		else
			for (size_t i = 0; i < count; i++)
				ret[i] += spm_series_value(&series, first + i);
	}
}

static double combine_sample(const struct values *values, size_t sample) {
	uint64_t combined;

	combine_instances(values, sample, 1, &combined);
	return (double)combined;
}

static _always_inline_ double stored_at(const struct values *values, size_t sample) {
	return values->doubles ? rgp_load_f64(values->doubles + sample * sizeof(double))
			       : combine_sample(values, sample);
}

static _always_inline_ double value_at(const struct values *values, size_t sample) {
	double value = stored_at(values, sample);

	return isfinite(value) ? value : 0;
}

/* The sum of the samples before `position`, and of a fraction of the one it lies in. */
static double total_before(const struct column *column, double position) {
	size_t whole = (size_t)position;
	double total = column->totals[whole / TOTAL_STEP];

	for (size_t i = whole - whole % TOTAL_STEP; i < whole; i++)
		total += value_at(&column->values, i);
	return position > (double)whole
		       ? total + (position - (double)whole) * value_at(&column->values, whole)
		       : total;
}

/* How many samples lie before a moment. */
static double position_at(const struct model_counter *counter, uint64_t ns) {
	const uint64_t *times = counter->times_ns;
	size_t low = 0, count = counter->n_samples;
	double guess = (double)(int64_t)(ns - times[0]) * counter->data->samples_per_ns;

	/* Samples come at a nearly even rate. */
	for (size_t reach = 2; reach <= 512 && guess >= 0 && guess < (double)count; reach *= 16) {
		size_t first = (size_t)guess - MIN((size_t)guess, reach);
		size_t last = MIN((size_t)guess + reach, count - 1);

		if (times[first] <= ns && ns < times[last]) {
			low = first + 1;
			count = last - first;
			break;
		}
	}

	while (count > 1) {
		low += times[low + count / 2 - 1] <= ns ? count / 2 : 0;
		count -= count / 2;
	}
	if (times[low] <= ns)
		return (double)low + 1;

	uint64_t from = low > 0 ? times[low - 1] : counter->start_ns;
	return (double)low + (ns > from ? (double)(ns - from) / (double)(times[low] - from) : 0);
}

/* How many of the samples before `position` are unknown, the one that it lies in by its fraction.
 */
static double unknown_before(const struct counter_data *data, double position) {
	size_t low = 0, count = data->n_unknown, whole = (size_t)position;

	while (low < count) {
		size_t middle = (low + count) / 2;

		if (data->unknown[middle] < whole)
			low = middle + 1;
		else
			count = middle;
	}
	return (double)low + (low < data->n_unknown && data->unknown[low] == whole
				      ? position - (double)whole
				      : 0);
}

static void add_positions(const struct counter_data *data, double from, double to,
			  struct model_counter_sum *sum) {
	if (to <= from)
		return;
	sum->covered = true;
	if (!data->mean && unknown_before(data, to) > unknown_before(data, from))
		sum->numerator = NAN;
	sum->numerator += total_before(&data->numerator, to) - total_before(&data->numerator, from);
	if (data->mean)
		sum->denominator +=
			to - from - (unknown_before(data, to) - unknown_before(data, from));
	else if (data->denominator.totals)
		sum->denominator += total_before(&data->denominator, to) -
				    total_before(&data->denominator, from);
}

void model_counter_add(const struct model_counter *counter, uint64_t start_ns, uint64_t duration_ns,
		       struct model_counter_sum *sum) {
	add_positions(counter->data, position_at(counter, start_ns),
		      position_at(counter, start_ns + MIN(duration_ns, UINT64_MAX - start_ns)),
		      sum);
}

static bool is_unknown(const struct counter_data *data, size_t sample) {
	return !isfinite(stored_at(&data->values, sample));
}

void model_counter_add_samples(const struct model_counter *counter, size_t first, size_t end,
			       struct model_counter_sum *sum) {
	const struct counter_data *data = counter->data;

	for (size_t i = first; i < end; i++) {
		bool unknown = data->n_unknown > 0 && is_unknown(data, i);

		sum->covered = true;
		sum->numerator +=
			unknown && !data->mean ? NAN : value_at(&data->numerator.values, i);
		if (data->mean)
			sum->denominator += !unknown;
		else if (data->denominator.totals)
			sum->denominator += value_at(&data->denominator.values, i);
	}
}

double model_counter_value(const struct model_counter *counter,
			   const struct model_counter_sum *sum) {
	if (!sum->covered || (counter->ratio && sum->denominator <= 0))
		return NAN;
	return counter->ratio ? counter->data->scale * sum->numerator / sum->denominator
			      : sum->numerator;
}

double model_counter_total(const struct model_counter *counter) {
	struct model_counter_sum sum = {};

	add_positions(counter->data, 0, (double)counter->n_samples, &sum);
	return model_counter_value(counter, &sum);
}

double model_counter_sample(const struct model_counter *counter, size_t sample) {
	const struct counter_data *data = counter->data;
	double value = stored_at(&data->values, sample);

	if (data->denominator.totals && value_at(&data->denominator.values, sample) == 0)
		return NAN;
	return isfinite(value) ? value : NAN;
}

static int sampling_init(struct sampling *sampling, const struct build *build,
			 const struct rgp_samples *samples) {
	uint64_t *times = model_allocate(build->model, samples->count, sizeof(*times)), ns = 0;

	if (!times)
		return -ENOMEM;
	for (size_t i = 0; i < samples->count; i++) {
		uint64_t stamped =
			clock_round(build_ticks_to_ns(build, rgp_sample_time(samples, i)));

		times[i] = ns = CLAMP(stamped, ns, build->model->duration_ns);
	}

	uint64_t interval = samples->count > 1 ? times[1] - times[0] : 0;
	*sampling = (struct sampling){build->model, samples->count, times,
				      times[0] - MIN(times[0], interval)};
	return 0;
}

static int column_init(struct column *column, const struct sampling *sampling,
		       struct values values) {
	uint64_t combined[COMBINED_SAMPLES];
	double total = 0;

	column->values = values;
	column->totals =
		model_allocate(sampling->model, sampling->count / TOTAL_STEP + 1, sizeof(double));
	if (!column->totals)
		return -ENOMEM;
	for (size_t i = 0; i < sampling->count; i++) {
		if (!values.doubles && i % COMBINED_SAMPLES == 0)
			combine_instances(&values, i, MIN(sampling->count - i, COMBINED_SAMPLES),
					  combined);
		total += values.doubles ? value_at(&values, i)
					: (double)(int64_t)combined[i % COMBINED_SAMPLES];
		if ((i + 1) % TOTAL_STEP == 0)
			column->totals[(i + 1) / TOTAL_STEP] = total;
	}
	return 0;
}

static int find_unknown(struct counter_data *data, const struct sampling *sampling) {
	size_t count = 0;

	for (size_t i = 0; data->values.doubles && i < sampling->count; i++)
		count += is_unknown(data, i);
	data->unknown = model_allocate(sampling->model, count, sizeof(*data->unknown));
	if (!data->unknown)
		return -ENOMEM;
	for (size_t i = 0; data->n_unknown < count; i++)
		if (is_unknown(data, i))
			data->unknown[data->n_unknown++] = i;
	return 0;
}

static bool has_moved(const struct counter_data *data, size_t count) {
	struct model_counter_sum sum = {};

	/* What hardware counts is never negative. */
	if (!data->values.doubles) {
		add_positions(data, 0, (double)count, &sum);
		return sum.numerator > 0;
	}
	for (size_t i = 0; i < count; i++)
		if (value_at(&data->values, i) != 0)
			return true;
	return false;
}

static int add_columns(struct counter_data *data, const struct sampling *sampling, bool ratio,
		       const void *const parts[2]) {
	if (!parts) {
		data->mean = ratio;
		return find_unknown(data, sampling)
			       ?: column_init(&data->numerator, sampling, data->values);
	}
	data->scale = 100;
	return column_init(&data->denominator, sampling, (struct values){parts[0]})
		       ?: column_init(&data->numerator, sampling, (struct values){parts[1]});
}

/* `parts` are a percentage's denominator and numerator, or NULL. */
static int add_counter(const struct sampling *sampling, struct model_counter counter, unsigned unit,
		       struct values values, const void *const parts[2]) {
	struct model *model = sampling->model;

	if (model->n_counters == MAX_COUNTERS)
		return verdict_add_note(&model->verdict, "Only the first %d counters are read.",
					MAX_COUNTERS);

	struct counter_data *data = model_allocate(model, 1, sizeof(*data));
	if (!data || !counter.name)
		return -ENOMEM;
	counter.unit = spm_unit_name(unit);
	counter.ratio = unit == SPM_UNIT_PERCENT || unit == SPM_UNIT_RATIO;
	counter.n_samples = sampling->count;
	counter.times_ns = sampling->times_ns;
	counter.start_ns = sampling->start_ns;
	counter.data = data;

	*data = (struct counter_data){
		.scale = 1,
		.samples_per_ns = (double)(sampling->count - 1) /
				  (double)(sampling->times_ns[sampling->count - 1] -
					   sampling->times_ns[0] + 1),
		.values = values,
	};
	if (add_columns(data, sampling, counter.ratio, unit == SPM_UNIT_PERCENT ? parts : NULL) < 0)
		return -ENOMEM;
	counter.unmoved = !has_moved(data, sampling->count);
	model->counters[model->n_counters++] = counter;
	return 0;
}

static spm_set stored_counters(const struct rgp_capture *capture) {
	struct spm_series series;
	const struct spm_data one = {
		.level = capture->asic.level, .series = &series, .n_series = 1};
	spm_set stored = 0;

	FOREACH_ARRAY (counter, capture->raw.counters, capture->raw.n_counters) {
		series = (struct spm_series){counter->block, counter->instance, counter->event};
		stored |= spm_data_counters(&one);
	}
	return stored;
}

static int add_stored_curves(const struct sampling *sampling,
			     const struct rgp_derived_counters *derived) {
	struct model *model = sampling->model;
	spm_set stored = stored_counters(model->capture);

	for (size_t i = 0; i < derived->n_counters; i++) {
		const struct rgp_series *series = &derived->counters[i];
		const void *parts[2] = {};

		for (size_t j = 0; j < 2 && series->n_members >= 2; j++)
			parts[j] = derived->components[series->members[j]].values;
		int r = add_counter(
			sampling,
			(struct model_counter){spm_stored_curve_name(series->name,
								     model->capture->asic.level,
								     stored),
					       series->description},
			series->unit, (struct values){series->values}, parts[0] ? parts : NULL);
		if (r < 0)
			return r;
	}
	for (size_t i = 0; i < derived->n_groups; i++)
		for (size_t j = 0; j < derived->groups[i].n_members; j++)
			if (derived->groups[i].members[j] < model->n_counters)
				model->counters[derived->groups[i].members[j]].group =
					derived->groups[i].name;
	return 0;
}

/* Their own names, such as "Hits", say little without that of the first counter they belong to. */
static int add_stored_components(const struct sampling *sampling,
				 const struct rgp_derived_counters *derived) {
	_cleanup_free_ bool *added = calloc(derived->n_components + 1, sizeof(*added));
	struct model *model = sampling->model;
	size_t n_curves = model->n_counters;

	if (!added)
		return -ENOMEM;
	for (size_t i = 0; i < n_curves; i++)
		for (size_t j = 0; j < derived->counters[i].n_members; j++) {
			uint32_t index = derived->counters[i].members[j];
			const struct rgp_series *series = &derived->components[index];

			if (TAKE(added[index], true))
				continue;
			int r = add_counter(
				sampling,
				(struct model_counter){
					model_internf(model, "%s: %s", model->counters[i].name,
						      series->name),
					series->description, model->counters[i].group, .raw = true},
				series->unit, (struct values){series->values}, NULL);
			if (r < 0)
				return r;
		}
	return 0;
}

static int add_computed_curves(const struct sampling *sampling, const struct spm_data *data) {
	struct model *model = sampling->model;
	const struct rgp_asic *asic = &model->capture->asic;
	struct spm_derived *derived = model_storage(model)->derived = calloc(1, sizeof(*derived));
	unsigned cus = 0;

	for (unsigned engine = 0; engine < GFX_MAX_ENGINES; engine++)
		cus += model_engine_cus(asic, engine);
	if (!derived || spm_derive(data, cus * asic->simds_per_cu, derived, NULL) < 0)
		return -ENOMEM;

	FOREACH_ARRAY (group, derived->groups, derived->n_groups)
		for (unsigned i = 0; i < group->n_curves; i++) {
			const struct spm_curve *curve = &derived->curves[group->curves[i]];
			const void *parts[2] = {derived->components[curve->components[0]].values,
						derived->components[curve->components[1]].values};

			int r = add_counter(sampling,
					    (struct model_counter){curve->name, curve->description,
								   group->title},
					    curve->unit,
					    (struct values){(const uint8_t *)curve->values},
					    curve->n_components >= 2 ? parts : NULL);
			if (r < 0)
				return r;
		}
	return 0;
}

/* The series are sorted. This gives one of them, and those after it of the same event. */
static struct values instances_from(const struct spm_data *data, const struct spm_series *first) {
	const struct spm_series *next = first + 1;

	while (next < data->series + data->n_series && first->event != RGP_EVENT_UNKNOWN &&
	       next->block == first->block && next->event == first->event)
		next++;
	return (struct values){.series = first, .n_series = next - first};
}

static int add_named_events(const struct sampling *sampling, const struct spm_data *data) {
	spm_set present = spm_data_counters(data);

	SPM_FOREACH (id, present) {
		const struct spm_counter *known = spm_counter_get(id);
		const struct spm_series *first = data->series;

		while (spm_counter_find_event(data->level, first->block, first->event) != (int)id)
			first++;

		struct values values = instances_from(data, first);

		values.take_maximum = known->take_maximum;
		int r = add_counter(
			sampling,
			(struct model_counter){known->name, known->description, .raw = true},
			known->unit, values, NULL);
		if (r < 0)
			return r;
	}
	return 0;
}

static int compare_series(const void *left, const void *right) {
	const struct spm_series *a = left, *b = right;

	return CMP(a->block, b->block) ?: CMP(a->event, b->event) ?: CMP(a->instance, b->instance);
}

static const char *unnamed_event(struct model *model, const struct spm_series *series) {
	const char *block =
		spm_block_name(series->block) ?: model_internf(model, "block %#x", series->block);

	if (!block)
		return NULL;
	if (series->event == RGP_EVENT_UNKNOWN)
		return model_internf(model, "%s counter %zu", block, model->n_counters);
	return model_internf(model, "%s event %#x", block, series->event);
}

/* Events that the catalogue lacks, each summed over its instances. */
static int add_other_events(const struct sampling *sampling, const struct spm_data *data) {
	struct model *model = sampling->model;

	for (size_t next = 0; next < data->n_series && model->n_counters < MAX_COUNTERS;) {
		const struct spm_series *series = &data->series[next];
		struct values values = instances_from(data, series);

		next += values.n_series;
		if (spm_counter_find_event(data->level, series->block, series->event) >= 0)
			continue;

		int r = add_counter(
			sampling, (struct model_counter){unnamed_event(model, series), .raw = true},
			SPM_UNIT_ITEMS, values, NULL);
		if (r < 0)
			return r;
	}
	return 0;
}

static int add_raw(struct build *build, const struct rgp_raw_counters *raw) {
	struct model *model = build->model;
	struct spm_data data = {
		.level = model->capture->asic.level,
		.interval = raw->samples.interval_cycles,
		.n_samples = raw->samples.count,
		.series = model_allocate(model, raw->n_counters, sizeof(struct spm_series)),
		.n_series = raw->n_counters,
	};
	struct sampling sampling;

	if (!data.series || sampling_init(&sampling, build, &raw->samples) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < raw->n_counters; i++) {
		const struct rgp_raw_counter *counter = &raw->counters[i];

		data.series[i] =
			(struct spm_series){counter->block, counter->instance, counter->event,
					    counter->value_size, counter->values};
	}
	ARRAY_SORT(data.series, data.n_series, compare_series);

	if (model->n_counters == 0 && add_computed_curves(&sampling, &data) < 0)
		return -ENOMEM;
	if (add_named_events(&sampling, &data) < 0)
		return -ENOMEM;
	return add_other_events(&sampling, &data);
}

int build_counters(struct build *build) {
	struct model *model = build->model;
	const struct rgp_capture *capture = model->capture;
	struct sampling sampling;

	if (!capture)
		return 0;
	model->counters = calloc(MAX_COUNTERS, sizeof(*model->counters));
	if (!model->counters)
		return -ENOMEM;

	bool has_raw = capture->raw.samples.count > 0 && capture->raw.n_counters > 0;
	if (capture->derived.samples.count > 0) {
		if (sampling_init(&sampling, build, &capture->derived.samples) < 0 ||
		    add_stored_curves(&sampling, &capture->derived) < 0)
			return -ENOMEM;
		if (!has_raw)
			return add_stored_components(&sampling, &capture->derived);
	}
	return has_raw ? add_raw(build, &capture->raw) : 0;
}
