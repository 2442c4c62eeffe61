/* SPDX-License-Identifier: MIT */
/* The fast decoder against the plain one, on seeded random streams under any split. */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tests/support/plain_decoder.h"
#include "tests/support/random.h"
#include "trace/model/wave.h"

#define SEEDS 120
#define MAX_BYTES 40000

static const enum gfx_level levels[] = {GFX9, GFX10, GFX11, GFX12};
static const uint64_t headers[] = {0x1f8011, 0x68900111, 0x68900191, 0x0913100868700211};

struct sample {
	uint64_t random;
	const struct token_format *format;
	uint64_t header;
	uint8_t bytes[MAX_BYTES + 128];
	size_t nibbles;
};

static uint32_t below(struct sample *sample, uint32_t bound) {
	return random_below(&sample->random, bound);
}

static void put(struct sample *sample, uint64_t bits, unsigned nibbles) {
	for (unsigned i = 0; i < nibbles; i++, sample->nibbles++, bits >>= 4)
		sample->bytes[sample->nibbles / 2] |= (bits & 0xf) << sample->nibbles % 2 * 4;
}

/* Cuts the last token short and begins another trace. */
static void put_restart(struct sample *sample) {
	size_t size = sample->nibbles / 64 * 32;

	memset(sample->bytes + size, 0, 64);
	sample->nibbles = size * 2;
	put(sample, sample->header, 16);
}

/* Any token of the given kinds, its other bits at random but for those that `mask` clears. */
static void put_token(struct sample *sample, uint32_t kinds, uint64_t mask) {
	for (;;) {
		uint64_t bits = random_next(&sample->random) & mask;
		const struct token_shape *shape = &sample->format->shapes[bits & 0xff];

		if (kinds & TOKEN_BIT(shape->kind)) {
			put(sample, bits, shape->nibbles);
			return;
		}
	}
}

static void put_launch(struct sample *sample) {
	uint64_t queue = below(sample, 2) * 4;

	if (sample->format->level == GFX9)
		put(sample, 0xf | queue << 5 | 1 << 16, 12);
	else
		put(sample, 0x71 | queue << 14 | (1 + below(sample, 2)) << 18 | 1 << 20, 16);
}

/* A stretch in one style. Those of one length never bring a wrong guess into step. */
static void put_stretch(struct sample *sample, size_t limit) {
	static const uint32_t waves = TOKEN_BIT(TOKEN_WAVE_START) | TOKEN_BIT(TOKEN_WAVE_END);
	uint32_t style = below(sample, 8);
	uint64_t pattern = random_next(&sample->random);

	for (uint32_t count = 1U << below(sample, 11); count > 0 && sample->nibbles < limit;
	     count--)
		if (style == 0)
			put(sample, random_next(&sample->random), 16);
		else if (style == 1)
			put(sample, 0, sample->format->level == GFX9 ? 4 : 1);
		else if (style == 2)
			put(sample, pattern, sample->format->shapes[pattern & 0xff].nibbles);
		else if (style == 3)
			put_token(sample, UINT32_MAX << TOKEN_INST, UINT64_MAX);
		else if (style == 4)
			put_token(sample, ~(TOKEN_BIT(TOKEN_INVALID) | TOKEN_BIT(TOKEN_HEADER)),
				  0xffffff);
		else if (below(sample, 64) == 0)
			put_launch(sample);
		else /* On few slots, so that ends find their starts. */
			put_token(sample, waves, style == 5 ? ~UINT64_C(0xffc10) : ~UINT64_C(0));
	if (sample->format->level != GFX9 && below(sample, 16) == 0)
		put_restart(sample);
}

/* Its own allocation, so that a sanitizer sees any read past the end. */
static uint8_t *make_stream(struct sample *sample, unsigned seed, size_t *ret_size) {
	*sample = (struct sample){seed, token_format_get(levels[seed % 4]), headers[seed % 4]};

	size_t size = 8 + below(sample, seed % 3 == 0 ? 300 : MAX_BYTES - 8);
	put(sample, sample->header, 16);
	while (sample->nibbles < size * 2)
		put_stretch(sample, size * 2);

	uint8_t *data = malloc(size);
	assert_non_null(data);
	*ret_size = size;
	return memcpy(data, sample->bytes, size);
}

static struct scan_tuning any_tuning(struct sample *sample) {
	/* Vector framing needs blocks of whole pairs of kilobytes. */
	if (below(sample, 2))
		return (struct scan_tuning){1 + below(sample, 4), 2 * KIB * (1 + below(sample, 4)),
					    MIN(below(sample, SCAN_PATHS + 1), SCAN_PATHS - 1)};
	return (struct scan_tuning){1 + below(sample, 4),
				    1 + below(sample, 32U << below(sample, 12))};
}

static void test_tokens_under_any_split(void **state) {
	static struct sample sample;

	for (unsigned seed = 0; seed < SEEDS; seed++) {
		size_t size;
		_cleanup_free_ uint8_t *data = make_stream(&sample, seed, &size);
		const uint32_t kinds[] = {UINT32_MAX, 0, (uint32_t)random_next(&sample.random)};

		for (size_t i = 0; i < ELEMENTSOF(kinds); i++) {
			const char *difference = plain_check_tokens(data, size, GFX_UNKNOWN,
								    kinds[i], any_tuning(&sample));

			if (difference)
				fail_msg("seed %u, kinds %#x: %s", seed, kinds[i], difference);
		}
		/* As in a container, without a header. */
		assert_null(plain_check_tokens(data + 8, size - 8, levels[seed % 4], UINT32_MAX,
					       any_tuning(&sample)));
	}
}

static void assert_same_model(const struct model *a, const struct model *b) {
	assert_int_equal(a->duration_ns, b->duration_ns);
	assert_int_equal(a->idle_ns, b->idle_ns);
	assert_int_equal(a->unmatched_wave_ns, b->unmatched_wave_ns);
	assert_int_equal(a->n_events, b->n_events);
	assert_int_equal(a->n_stalls, b->n_stalls);
	assert_int_equal(a->n_lost, b->n_lost);
	for (size_t i = 0; i < a->n_lost; i++)
		assert_int_equal(a->lost[i].start_ns, b->lost[i].start_ns);
	for (size_t i = 0; i < a->n_events; i++) {
		assert_int_equal(a->events[i].start_ns, b->events[i].start_ns);
		assert_int_equal(a->events[i].duration_ns, b->events[i].duration_ns);
		assert_int_equal(a->events[i].wave_ns, b->events[i].wave_ns);
	}
	assert_int_equal(a->occupancy.n_bins, b->occupancy.n_bins);
	for (unsigned stage = 0; stage < STAGE_SLOTS; stage++)
		if (a->occupancy.waves[stage])
			assert_memory_equal(a->occupancy.waves[stage], b->occupancy.waves[stage],
					    a->occupancy.n_bins * sizeof(float));
}

static void test_models_under_any_split(void **state) {
	static struct sample sample;
	uint64_t events = 0;

	for (unsigned seed = 0; seed < SEEDS; seed++) {
		_cleanup_(model_freep) struct model *whole = NULL, *split = NULL;
		size_t size;
		_cleanup_free_ uint8_t *data = make_stream(&sample, seed, &size);
		struct model_options options = {.max_events = seed % 5 == 0 ? 3 : 0};

		assert_int_equal(model_from_memory(data, size, NULL, &options, &whole, NULL), 0);
		options.tuning = any_tuning(&sample);
		assert_int_equal(model_from_memory(data, size, NULL, &options, &split, NULL), 0);

		const char *difference = plain_check_model(split);
		if (difference)
			fail_msg("seed %u: %s", seed, difference);
		assert_same_model(whole, split);
		events += whole->n_events;
	}
	assert_true(events > SEEDS);
}

#define SLOTS 64
#define DISPATCHES 40

struct lifetimes {
	uint64_t first, last, cycles;
};

/* Waves on one SIMD of each of two WGPs, among register writes. Without a clock, times are cycles.
 */
static void put_overlapping_dispatches(struct sample *sample,
				       struct lifetimes expected[DISPATCHES]) {
	struct lifetimes *owners[SLOTS] = {}, *latest = NULL;
	uint64_t time = 0;

	while (sample->nibbles < 2 * MAX_BYTES - SLOTS * 5 - 64) {
		uint64_t place = below(sample, SLOTS), delta = below(sample, 4);

		if (!latest || (latest < expected + DISPATCHES - 1 && below(sample, 200) == 0)) {
			put(sample, 0x71 | 2 << 18 | 1 << 20, 16);
			latest = latest ? latest + 1 : expected;
		} else if (below(sample, 8) == 0)
			put(sample, 0x9 | (0x2e00 + place) << 16, 16);
		else if (below(sample, 4000) == 0) {
			put(sample, 0x1 | UINT64_C(3000000) << 12, 12);
			time += 3000000;
		} else if (owners[place]) {
			put(sample, 0x15 | delta << 5 | (place & 1) << 11 | place >> 1 << 15, 5);
			owners[place]->last = time += delta;
			TAKE_PTR(owners[place])->cycles += time;
		} else {
			put(sample,
			    0x0c | delta << 5 | (place & 1) << 10 | place >> 1 << 13 |
				    0x3fc6U << 18,
			    8);
			time += delta;
			latest->first = MIN(latest->first, time);
			latest->cycles -= time;
			owners[place] = latest;
		}
	}
	for (size_t place = 0; place < SLOTS; place++)
		if (owners[place]) {
			owners[place]->last = time;
			owners[place]->cycles += time;
		}
}

static void test_lifetimes_add_up_exactly(void **state) {
	static struct sample sample;

	for (unsigned seed = 0; seed < 20; seed++) {
		_cleanup_(model_freep) struct model *model = NULL;
		struct lifetimes expected[DISPATCHES];
		double cycles = 0, binned = 0;

		for (size_t i = 0; i < DISPATCHES; i++)
			expected[i] = (struct lifetimes){.first = UINT64_MAX};
		sample = (struct sample){.random = seed};
		put(&sample, headers[2], 16);
		put_overlapping_dispatches(&sample, expected);

		struct model_options options = {.tuning = any_tuning(&sample)};
		assert_int_equal(
			model_from_memory(sample.bytes, MAX_BYTES, NULL, &options, &model, NULL),
			0);
		assert_true(model->n_events > DISPATCHES / 2);
		for (size_t i = 0; i < model->n_events; i++) {
			if (expected[i].first == UINT64_MAX)
				continue;
			assert_int_equal(model->events[i].start_ns, expected[i].first);
			assert_int_equal(model->events[i].duration_ns,
					 expected[i].last - expected[i].first);
			assert_int_equal(model->events[i].wave_ns, expected[i].cycles);
			cycles += (double)expected[i].cycles;
		}
		for (size_t i = 0; i < model->occupancy.n_bins; i++)
			binned += (double)model->occupancy.waves[RGP_STAGE_CS][i] *
				  (double)model->occupancy.bin_ns;
		assert_true(binned > cycles * 0.9999 && binned < cycles * 1.0001);
	}
}

/* The sums of a vector's readers are narrow. */
static void test_the_longest_deltas_add_up(void **state) {
	static const uint64_t bridges[] = {0x0ff0, 0x00ffd1, 0x00ffd1, 0x00ffd1};
	static struct sample sample;

	for (size_t i = 0; i < ELEMENTSOF(levels); i++) {
		sample = (struct sample){.random = i, .format = token_format_get(levels[i])};
		put(&sample, headers[i], 16);
		while (sample.nibbles < 2 * MAX_BYTES)
			if (below(&sample, 200) == 0)
				put_token(&sample, TOKEN_BIT(TOKEN_WAVE_END), UINT64_MAX);
			else
				put(&sample, bridges[i], levels[i] == GFX9 ? 4 : 6);
		for (enum scan_path path = 0; path < SCAN_PATHS; path++)
			assert_null(plain_check_tokens(sample.bytes, MAX_BYTES, GFX_UNKNOWN, 0,
						       (struct scan_tuning){1, 16 * KIB, path}));
	}
}

static int refuse(void *userdata, size_t stream, const struct scan_batch *batch) {
	return batch->position > 4096 ? -ECANCELED : 0;
}

static void test_a_consumer_can_end_the_scan(void **state) {
	static uint8_t registers[65536];
	struct stream_summary summaries[3];
	struct token_stream streams[3];

	memset(registers, 0x09, sizeof(registers));
	for (size_t i = 0; i < ELEMENTSOF(streams); i++)
		token_stream_init(&streams[i], registers, sizeof(registers), GFX11);

	struct scan_request request = {streams, ELEMENTSOF(streams), UINT32_MAX, refuse,
				       .tuning = {4, 256}};
	assert_int_equal(scan_streams(&request, summaries), -ECANCELED);
}

int main(void) {
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_tokens_under_any_split),
		cmocka_unit_test(test_models_under_any_split),
		cmocka_unit_test(test_lifetimes_add_up_exactly),
		cmocka_unit_test(test_the_longest_deltas_add_up),
		cmocka_unit_test(test_a_consumer_can_end_the_scan),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
