/* SPDX-License-Identifier: MIT */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "spm/derived.h"
#include "spm/layout.h"
#include "tests/support/made_chip.h"

#include <cmocka.h>

#define CAPACITY 150
#define SAMPLE_SIZE 64

static struct spm_tap taps[] = {
	{SPM_TCP, 0, 9, .slot = 4},
	{SPM_SQ, 0, 0x12c, .slot = 5, .high_slot = 21},
};

/* Streams `bytes` of samples into a ring as the hardware would, and decodes it. */
static int stream(enum gfx_level level, size_t bytes, struct spm_data *ret) {
	struct spm_ring_format format = {level,    4096, SAMPLE_SIZE,
					 CAPACITY, taps, ELEMENTSOF(taps)};
	uint8_t ring[SPM_LINE_SIZE + CAPACITY * SAMPLE_SIZE] = {0};
	size_t room = sizeof(ring) - SPM_LINE_SIZE;

	for (size_t done = 0; done < bytes; done += SAMPLE_SIZE) {
		uint16_t n = done / SAMPLE_SIZE;
		uint16_t sample[SAMPLE_SIZE / 2] = {[0] = n + 1, [4] = n, [5] = 7, [21] = n};

		memcpy(ring + SPM_LINE_SIZE + done % room, sample, MIN(SAMPLE_SIZE, bytes - done));
	}
	uint32_t pointer = (bytes == room ? room : bytes % room) / (level == GFX11 ? 32 : 1);
	memcpy(ring, &pointer, sizeof(pointer));

	/* What lies between the used part and the last sample must not matter. */
	for (size_t i = spm_ring_used_size(&format, ring); i < sizeof(ring) - SAMPLE_SIZE; i++)
		ring[i] = 0xee;
	if (bytes < room)
		assert_true(spm_ring_used_size(&format, ring) <= SPM_LINE_SIZE + bytes);
	return spm_ring_decode(&format, ring, ret, NULL);
}

static void ring_gives_the_newest_whole_samples_in_order(void **state) {
	static const enum gfx_level levels[] = {GFX10_3, GFX11, GFX12};

	for (size_t l = 0; l < ELEMENTSOF(levels); l++)
		for (size_t bytes = 0; bytes < 3 * CAPACITY * SAMPLE_SIZE; bytes += SPM_LINE_SIZE) {
			size_t whole = bytes / SAMPLE_SIZE,
			       begun = DIV_ROUND_UP(bytes, SAMPLE_SIZE);
			size_t first = begun > CAPACITY ? begun - CAPACITY : 0;
			struct spm_data data;

			assert_int_equal(stream(levels[l], bytes, &data), 0);
			/* In the middle of the last sample, every lap looks like the first. */
			if (whole == begun || begun % CAPACITY != 0)
				assert_int_equal(data.wrapped, first > 0);
			assert_int_equal(data.n_samples, whole - first);
			for (size_t i = 0; i < data.n_samples; i++) {
				assert_int_equal(data.timestamps[i], first + i + 1);
				assert_int_equal(spm_series_value(&data.series[0], i), first + i);
				assert_int_equal(spm_series_value(&data.series[1], i),
						 (first + i) << 16 | 7);
			}
			spm_data_done(&data);
		}
}

static void forged_pointer_is_refused(void **state) {
	struct spm_ring_format format = {GFX11, 4096, SAMPLE_SIZE, 2, taps, ELEMENTSOF(taps)};
	uint32_t ring[40] = {5};
	struct spm_data data;

	assert_int_equal(spm_ring_decode(&format, ring, &data, NULL), -EBADMSG);
	ring[0] = 1U << 27;
	assert_int_equal(spm_ring_decode(&format, ring, &data, NULL), -EBADMSG);
}

#define SERIES(block, instance, event, ...)                                                        \
	{                                                                                          \
		SPM_##block, instance, event, 2, (const uint16_t[3]) {                             \
			__VA_ARGS__                                                                \
		}                                                                                  \
	}

static const struct spm_curve *curve(const struct spm_derived *derived, const char *name) {
	for (unsigned i = 0; i < derived->n_curves; i++)
		if (strcmp(derived->curves[i].name, name) == 0)
			return &derived->curves[i];
	abort();
}

static double sum(const double *values, size_t first, size_t count) {
	double total = 0;

	for (size_t i = first; i < first + count; i++)
		total += values[i];
	return total;
}

/* A percentage is totalled from its components, as a reader of the file does. */
static double curve_total(const struct spm_derived *derived, const struct spm_curve *curve,
			  size_t first, size_t count) {
	if (curve->unit != SPM_UNIT_PERCENT)
		return sum(curve->values, first, count);

	double whole = sum(derived->components[curve->components[0]].values, first, count);
	double part = sum(derived->components[curve->components[1]].values, first, count);
	return whole > 0 ? 100 * part / whole : NAN;
}

static void assert_curve(const struct spm_derived *derived, const char *name,
			 const double expected[static 4]) {
	for (size_t i = 0; i < 3; i++)
		assert_float_equal(curve(derived, name)->values[i], expected[i], 1e-4);
	assert_float_equal(curve_total(derived, curve(derived, name), 0, 3), expected[3], 1e-4);
}

static void derived_values_match_a_calculation(void **state) {
	struct spm_series series[] = {
		SERIES(TCP, 0, 0x9, 10, 0, 100),   SERIES(TCP, 1, 0x9, 30, 0, 0),
		SERIES(TCP, 0, 0x12, 10, 0, 150),  SERIES(TCP, 1, 0x12, 0, 0, 0),
		SERIES(SQ, 0, 0x14f, 6, 0, 1),     SERIES(SQ, 0, 0x150, 1, 0, 1),
		SERIES(SQ, 0, 0x151, 1, 0, 0),     SERIES(SQ, 0, 0x11d, 400, 0, 0),
		SERIES(CPF, 0, 0x18, 100, 0, 300), SERIES(TA, 0, 0xf, 20, 0, 150),
		SERIES(TA, 1, 0xf, 50, 0, 30),     SERIES(GL2C, 0, 0x53, 5, 0, 0),
		SERIES(GL2C, 0, 0x55, 2, 0, 0),    SERIES(GL2C, 0, 0x63, 1, 0, 0),
		SERIES(GL2C, 0, 0x64, 1, 0, 0),    SERIES(GL2C, 0, 0x65, 1, 0, 0),
		SERIES(GL2C, 0, 0x66, 1, 0, 2),    SERIES(GL2C, 0, 0x3, 9, 9, 9),
	};
	struct spm_data data = {GFX10_3, 4096, 3, .series = series, .n_series = ELEMENTSOF(series)};
	struct spm_derived derived;

	assert_int_equal(spm_derive(&data, 40, &derived, NULL), 0);
	/* L2 has requests but no misses, so it has no hit rate. */
	assert_int_equal(derived.n_curves, 6);
	assert_int_equal(derived.n_groups, 4);
	assert_curve(&derived, "l0_hit_rate", (double[]){75, 0, 0, 3000.0 / 140});
	assert_curve(&derived, "scalar_hit_rate", (double[]){75, 0, 50, 70});
	assert_curve(&derived, "lds_conflict_rate", (double[]){10, 0, 0, 2.5});
	assert_curve(&derived, "memory_busy", (double[]){50, 0, 50, 50});
	assert_curve(&derived, "write_bytes", (double[]){224, 0, 0, 224});
	assert_curve(&derived, "fetch_bytes", (double[]){320, 0, 256, 576});
	assert_true(isnan(curve_total(&derived, curve(&derived, "l0_hit_rate"), 1, 1)));
	spm_derived_done(&derived);
}

static void no_share_exceeds_the_whole(void **state) {
	struct spm_series series[] = {SERIES(CPF, 0, 0x18, 100, 0, 300),
				      SERIES(TA, 0, 0xf, 120, 7, 150)};
	struct spm_data data = {GFX11, 4096, 3, .series = series, .n_series = ELEMENTSOF(series)};
	struct spm_derived derived;

	assert_int_equal(spm_derive(&data, 40, &derived, NULL), 0);
	assert_curve(&derived, "memory_busy", (double[]){100, 0, 50, 62.5});
	spm_derived_done(&derived);
}

static void gfx12_counts_video_memory_beside_l2(void **state) {
	static const char title[] = "Local video memory bytes";
	struct spm_series series[] = {
		SERIES(EA_SE, 0, 3, 1, 0, 0),   SERIES(EA_SE, 1, 3, 2, 0, 0),
		SERIES(EA_SE, 0, 4, 4, 1, 0),   SERIES(EA_CPWD, 0, 3, 50, 50, 50),
		SERIES(EA_CPWD, 0, 4, 9, 9, 9),
	};
	struct spm_data data = {GFX12, 4096, 3, .series = series, .n_series = ELEMENTSOF(series)};
	struct spm_derived derived;

	assert_int_equal(spm_derive(&data, 40, &derived, NULL), 0);
	assert_curve(&derived, "vram_bytes", (double[]){224, 32, 0, 256});
	spm_derived_done(&derived);
	assert_string_equal(spm_stored_curve_name(title, GFX12, spm_data_counters(&data)),
			    "vram_bytes");
	assert_string_equal(spm_stored_curve_name(title, GFX12, 0), "cp_vram_bytes");
	assert_string_equal(spm_stored_curve_name(title, GFX11, 0), "vram_bytes");
}

static void health_finds_dead_unmoved_and_saturated(void **state) {
	struct spm_series series[] = {
		SERIES(TCP, 0, 0x9, 900, 900), SERIES(TCP, 1, 0x9, 0),
		SERIES(TCP, 2, 0x9, 0xffff),   SERIES(TCP, 3, 0x9, 5000),
		SERIES(TA, 0, 0xf, 5000),      SERIES(TA, 1, 0xf, 0),
		SERIES(TA, 2, 0xf, 0),         SERIES(TA, 3, 0xf, 3),
		SERIES(TD, 0, 0x76, 0),
	};
	struct spm_data data = {GFX10_3, 4096, 3, .series = series, .n_series = ELEMENTSOF(series)};
	struct spm_health health;

	spm_data_health(&data, &health);
	assert_int_equal(health.n_dead, 1);
	assert_int_equal(health.dead[0].block, SPM_TCP);
	assert_int_equal(health.dead[0].instance, 1);
	assert_int_equal(health.unmoved,
			 (spm_set)1 << spm_counter_find_event(GFX10_3, SPM_TD, 0x76));
	assert_int_equal(health.saturated,
			 (spm_set)1 << spm_counter_find_event(GFX10_3, SPM_TCP, 9));
}

static void interval_and_ring_follow_the_window(void **state) {
	struct chip chip = made_chip(11, 0);
	uint32_t previous = 0;

	for (uint64_t ms = 1; ms <= 1000; ms *= 10) {
		struct spm_request request = {spm_set_all(GFX11), .window_ns = ms * NSEC_PER_MSEC};
		_cleanup_(spm_layout_freep) struct spm_layout *layout = NULL;

		assert_int_equal(spm_layout_new(&chip, &request, &layout, NULL), 0);
		const struct spm_ring_format *format = spm_layout_format(layout);
		assert_in_range(format->interval, previous, SPM_MAX_INTERVAL - 1);
		assert_true(format->capacity * format->interval >= (ms + 50) * 2000000);
		assert_true(spm_layout_counters(layout)->ring_size <= SPM_DEFAULT_MAX_RING_SIZE);
		previous = format->interval;
	}
	assert_true(previous > 32768);
}

static void intervals_are_times_or_cycles(void **state) {
	struct chip chip = made_chip(11, 0);
	struct error error;
	uint32_t cycles;

	assert_int_equal(spm_parse_interval(&chip, "10us", &cycles, NULL), 0);
	assert_int_equal(cycles, 20000);
	assert_int_equal(spm_parse_interval(&chip, "4096 Cycles", &cycles, NULL), 0);
	assert_int_equal(cycles, 4096);
	assert_int_equal(spm_parse_interval(&chip, "4096", &cycles, NULL), -EINVAL);
	assert_int_equal(spm_parse_interval(&chip, "31cycles", &cycles, NULL), -EINVAL);
	assert_int_equal(spm_parse_interval(&chip, "1ms", &cycles, &error), -EINVAL);
	assert_non_null(strstr(error.message, "16 ns to 32.8 us"));

	chip.max_shader_hz = 0;
	assert_int_equal(spm_parse_interval(&chip, "10us", &cycles, NULL), 0);
	assert_int_equal(cycles, 16000);
}

int main(void) {
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ring_gives_the_newest_whole_samples_in_order),
		cmocka_unit_test(forged_pointer_is_refused),
		cmocka_unit_test(derived_values_match_a_calculation),
		cmocka_unit_test(no_share_exceeds_the_whole),
		cmocka_unit_test(gfx12_counts_video_memory_beside_l2),
		cmocka_unit_test(health_finds_dead_unmoved_and_saturated),
		cmocka_unit_test(interval_and_ring_follow_the_window),
		cmocka_unit_test(intervals_are_times_or_cycles),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
