/* SPDX-License-Identifier: MIT */
#pragma once

/* Raw samples, as they come from a ring or from a file's raw chunk. */

#include <string.h>

#include "spm/catalogue.h"

/* One event on one instance of a block. Values are counts per interval. */
struct spm_series {
	uint32_t block, instance, event;
	uint32_t value_size; /* 2 or 4 bytes */
	const void *values;  /* one per sample, little-endian; need not be aligned */
};

struct spm_data {
	enum gfx_level level;
	uint32_t interval; /* shader clocks */
	size_t n_samples;
	size_t n_missing;     /* further ones, which never reached the ring */
	uint64_t *timestamps; /* oldest first */
	struct spm_series *series;
	size_t n_series;
	bool wrapped;  /* the ring was too small, and older samples are lost */
	void *storage; /* what `values` point into, or NULL if they point into a file */
};

/* Frees `timestamps`, `series` and `storage`. */
void spm_data_done(struct spm_data *data);

static inline uint32_t spm_series_value(const struct spm_series *series, size_t sample) {
	const uint8_t *bytes = (const uint8_t *)series->values + sample * series->value_size;
	uint32_t wide;
	uint16_t narrow;

	if (series->value_size == sizeof(wide)) {
		memcpy(&wide, bytes, sizeof(wide));
		return wide;
	}
	memcpy(&narrow, bytes, sizeof(narrow));
	return narrow;
}

/* The raw counters that have at least one series. */
spm_set spm_data_counters(const struct spm_data *data);

/* Fills `values` with a raw counter's value in each sample, over all its instances. */
void spm_data_combine(const struct spm_data *data, unsigned id, double *values);

#define SPM_MAX_DEAD 16

struct spm_health {
	spm_set unmoved;   /* raw counters that are 0 on every instance throughout */
	spm_set saturated; /* raw counters with a value at the ceiling, so the truth is higher */
	/* Instances that never counted anything, although nearly all others of their block were
	 * kept busy. `n_dead` may exceed the room in the array. */
	struct {
		uint32_t block, instance;
	} dead[SPM_MAX_DEAD];
	size_t n_dead;
};

void spm_data_health(const struct spm_data *data, struct spm_health *ret);
