/* SPDX-License-Identifier: MIT */
#include "spm/ring.h"

#include <inttypes.h>

/* Samples are copied out this many at a time, since the ring may be uncached memory. */
#define BATCH 64

static uint32_t value_size(const struct spm_tap *tap) {
	return tap->high_slot ? sizeof(uint32_t) : sizeof(uint16_t);
}

/* Sets how many samples there are and whether the ring wrapped, and gives the oldest. */
static int find_samples(const struct spm_ring_format *format, const uint8_t *ring,
			struct spm_data *data, size_t *ret_oldest, struct error *error) {
	bool counts_lines = format->level == GFX11 || format->level == GFX11_5;
	uint64_t room = format->capacity * format->sample_size, last_timestamp;
	uint64_t written = *(const volatile uint32_t *)ring;

	written *= counts_lines ? SPM_LINE_SIZE : 1;
	if (written > room)
		return error_set(error, -EBADMSG,
				 "the counter ring reports %" PRIu64 " bytes but holds %" PRIu64,
				 written, room);
	memcpy(&last_timestamp, ring + SPM_LINE_SIZE + room - format->sample_size,
	       sizeof(last_timestamp));

	/* The counters can be reset in the middle of a sample, which is then of no use. */
	size_t whole = written / format->sample_size;
	size_t begun = DIV_ROUND_UP(written, format->sample_size);

	data->wrapped = last_timestamp != 0 && begun < format->capacity;
	data->n_samples = data->wrapped ? format->capacity - (begun - whole) : whole;
	*ret_oldest = data->wrapped ? begun : 0;
	return 0;
}

uint64_t spm_ring_used_size(const struct spm_ring_format *format, const void *ring) {
	struct spm_data data = {0};
	size_t oldest;

	if (find_samples(format, ring, &data, &oldest, NULL) < 0 || data.wrapped)
		data.n_samples = format->capacity;
	return SPM_LINE_SIZE + data.n_samples * format->sample_size;
}

static bool allocate(const struct spm_ring_format *format, struct spm_data *data) {
	size_t per_sample = 0, offset = 0;

	for (size_t i = 0; i < format->n_taps; i++)
		per_sample += value_size(&format->taps[i]);
	data->timestamps = calloc(data->n_samples + 1, sizeof(*data->timestamps));
	data->series = calloc(format->n_taps + 1, sizeof(*data->series));
	data->storage = malloc(per_sample * data->n_samples + 1);
	if (!data->timestamps || !data->series || !data->storage)
		return false;

	FOREACH_ARRAY (tap, format->taps, format->n_taps) {
		data->series[data->n_series++] =
			(struct spm_series){tap->block, tap->instance, tap->event, value_size(tap),
					    (uint8_t *)data->storage + offset};
		offset += value_size(tap) * data->n_samples;
	}
	return true;
}

static void transpose(const struct spm_ring_format *format, const uint16_t *batch, size_t first,
		      size_t count, struct spm_data *data) {
	size_t stride = format->sample_size / sizeof(*batch);

	for (size_t i = 0; i < count; i++)
		memcpy(&data->timestamps[first + i], batch + i * stride, sizeof(uint64_t));

	for (size_t t = 0; t < format->n_taps; t++) {
		const uint16_t *low = batch + format->taps[t].slot;
		const uint16_t *high = batch + format->taps[t].high_slot;
		uint16_t *values = (uint16_t *)data->series[t].values;

		if (high == batch)
			for (size_t i = 0; i < count; i++)
				values[first + i] = low[i * stride];
		else
			for (size_t i = 0; i < count; i++) {
				values[2 * (first + i)] = low[i * stride];
				values[2 * (first + i) + 1] = high[i * stride];
			}
	}
}

/* A write that goes astray leaves zeros where its sample should be. Gives how many are left. */
static size_t drop_missing(const struct spm_ring_format *format, uint16_t *batch, size_t count) {
	size_t stride = format->sample_size / sizeof(*batch), kept = 0;

	for (size_t i = 0; i < count; i++) {
		if (memcmp(batch + i * stride, &(uint64_t){0}, sizeof(uint64_t)) == 0)
			continue;
		if (kept < i)
			memcpy(batch + kept * stride, batch + i * stride, format->sample_size);
		kept++;
	}
	return kept;
}

int spm_ring_decode(const struct spm_ring_format *format, const void *ring, struct spm_data *ret,
		    struct error *error) {
	const uint8_t *samples = (const uint8_t *)ring + SPM_LINE_SIZE;
	struct spm_data data = {.level = format->level, .interval = format->interval};
	size_t oldest = 0;

	assert(format->capacity > 0);
	int r = find_samples(format, ring, &data, &oldest, error);
	if (r < 0)
		return r;
	_cleanup_free_ uint16_t *batch = malloc(BATCH * format->sample_size);
	if (!batch || !allocate(format, &data)) {
		spm_data_done(&data);
		return error_oom(error);
	}

	for (size_t done = 0, count; done < data.n_samples; done += count) {
		size_t position = (oldest + done) % format->capacity;

		count = MIN(MIN(data.n_samples - done, format->capacity - position), BATCH);
		memcpy(batch, samples + position * format->sample_size,
		       count * format->sample_size);

		size_t kept = drop_missing(format, batch, count);

		transpose(format, batch, done - data.n_missing, kept, &data);
		data.n_missing += count - kept;
	}
	data.n_samples -= data.n_missing;
	*ret = data;
	return 0;
}
