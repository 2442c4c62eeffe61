/* SPDX-License-Identifier: MIT */
/* Any bytes as the counter ring, which the traced program can write to. */
#include <math.h>

#include "spm/derived.h"
#include "spm/ring.h"

#define SAMPLE_SIZE (2 * SPM_LINE_SIZE)
#define SLOTS (SAMPLE_SIZE / sizeof(uint16_t))
#define FIRST_SLOT 4

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Every raw counter, on a slot that it may share; every third has 32 bits. */
static size_t make_taps(enum gfx_level level, struct spm_tap taps[64]) {
	struct spm_event event;
	size_t count = 0;

	for (unsigned id = 0; id < spm_counter_count(); id++)
		if (spm_counter_event(id, level, &event))
			taps[count++] = (struct spm_tap){event.block, 0, event.event,
							 FIRST_SLOT + id % (SLOTS - FIRST_SLOT),
							 id % 3 ? 0 : SLOTS - 1};
	return count;
}

static void check_derived(const struct spm_data *data) {
	_cleanup_(spm_derived_done) struct spm_derived derived = {};
	struct spm_health health;

	spm_data_health(data, &health);
	if (spm_derive(data, 64, &derived, NULL) < 0)
		abort();
	for (unsigned i = 0; i < derived.n_curves; i++)
		for (size_t sample = 0; sample < derived.n_samples; sample++)
			if (!isfinite(derived.curves[i].values[sample]) ||
			    derived.curves[i].values[sample] < 0)
				abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	_cleanup_(spm_data_done) struct spm_data decoded = {};
	struct spm_tap taps[64];

	if (size < SPM_LINE_SIZE + SAMPLE_SIZE)
		return 0;

	enum gfx_level level = GFX10 + data[SPM_LINE_SIZE - 1] % (GFX_LEVEL_COUNT - GFX10);
	struct spm_ring_format format = {
		.level = level,
		.interval = 4096,
		.sample_size = SAMPLE_SIZE,
		.capacity = (size - SPM_LINE_SIZE) / SAMPLE_SIZE,
		.taps = taps,
		.n_taps = make_taps(level, taps),
	};
	if (spm_ring_decode(&format, data, &decoded, NULL) < 0)
		return 0;
	if (decoded.n_samples > format.capacity)
		abort();
	check_derived(&decoded);
	return 0;
}
