/* SPDX-License-Identifier: MIT */
#include "spm/data.h"

/* An instance counts as busy from this many events. */
#define BUSY_EVENTS 1024
#define MAX_INSTANCES 512

void spm_data_done(struct spm_data *data) {
	free(data->timestamps);
	free(data->series);
	free(data->storage);
	*data = (struct spm_data){0};
}

static spm_set counter_of(const struct spm_data *data, const struct spm_series *series) {
	int id = spm_counter_find_event(data->level, series->block, series->event);

	return id < 0 ? 0 : (spm_set)1 << id;
}

spm_set spm_data_counters(const struct spm_data *data) {
	spm_set set = 0;

	for (size_t i = 0; i < data->n_series; i++)
		set |= counter_of(data, &data->series[i]);
	return set;
}

void spm_data_combine(const struct spm_data *data, unsigned id, double *values) {
	bool take_maximum = spm_counter_get(id)->take_maximum;
	size_t n_samples = data->n_samples;
	struct spm_event event;

	for (size_t sample = 0; sample < n_samples; sample++)
		values[sample] = 0;
	if (!spm_counter_event(id, data->level, &event))
		return;

	for (size_t i = 0; i < data->n_series; i++) {
		const struct spm_series series = data->series[i];

		if (series.block != event.block || series.event != event.event)
			continue;
		for (size_t sample = 0; sample < n_samples; sample++) {
			double value = spm_series_value(&series, sample);

			values[sample] =
				take_maximum ? MAX(values[sample], value) : values[sample] + value;
		}
	}
}

struct block_totals {
	uint64_t events[MAX_INSTANCES];
	bool sampled[MAX_INSTANCES];
};

static void find_dead(const struct block_totals *totals, unsigned block,
		      struct spm_health *health) {
	unsigned sampled = 0, busy = 0;

	for (unsigned i = 0; i < MAX_INSTANCES; i++) {
		sampled += totals->sampled[i];
		busy += totals->events[i] >= BUSY_EVENTS;
	}
	/* A small load leaves units idle without anything being wrong. */
	if (busy * 4 < sampled * 3)
		return;

	for (unsigned i = 0; i < MAX_INSTANCES; i++) {
		if (!totals->sampled[i] || totals->events[i] > 0)
			continue;
		if (health->n_dead < SPM_MAX_DEAD) {
			health->dead[health->n_dead].block = block;
			health->dead[health->n_dead].instance = i;
		}
		health->n_dead++;
	}
}

static uint64_t series_total(const struct spm_series *series, size_t n_samples,
			     bool *ret_saturated) {
	uint32_t largest = 0;
	uint64_t total = 0;

	for (size_t sample = 0; sample < n_samples; sample++) {
		uint32_t value = spm_series_value(series, sample);

		total += value;
		largest = MAX(largest, value);
	}
	*ret_saturated = largest == (series->value_size == 2 ? UINT16_MAX : UINT32_MAX);
	return total;
}

void spm_data_health(const struct spm_data *data, struct spm_health *ret) {
	*ret = (struct spm_health){.unmoved = spm_data_counters(data)};

	for (unsigned block = 0; spm_block_name(block); block++) {
		struct block_totals totals = {0};

		for (size_t i = 0; i < data->n_series; i++) {
			const struct spm_series *series = &data->series[i];
			bool saturated;

			if (series->block != block)
				continue;
			uint64_t total = series_total(series, data->n_samples, &saturated);
			if (total > 0)
				ret->unmoved &= ~counter_of(data, series);
			if (saturated)
				ret->saturated |= counter_of(data, series);
			if (series->instance < MAX_INSTANCES) {
				totals.sampled[series->instance] = true;
				totals.events[series->instance] += total;
			}
		}
		find_dead(&totals, block, ret);
	}
}
