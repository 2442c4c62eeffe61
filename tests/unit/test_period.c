/* SPDX-License-Identifier: MIT */
/* The search for a period, on made-up programs whose rounds are known. */
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "common/util/index_map.h"
#include "tests/support/random.h"
#include "trace/model/period.h"

#include <cmocka.h>

#define MAX_ITEMS 40000
#define MAX_PASSES 12
#define SEEDS 300

static struct program {
	struct period_item items[MAX_ITEMS];
	bool begins_round[MAX_ITEMS];
	size_t count;
	uint64_t now, random, target;
	/* For the next item. */
	uint64_t pause;
	bool submits, begins;
	/* A round may begin only with a submit, as where a program draws. */
	bool draws;
} program;

static unsigned between(unsigned low, unsigned high) {
	return low + random_next(&program.random) % (high - low + 1);
}

static bool happens(unsigned percent) {
	return between(1, 100) <= percent;
}

static void start(unsigned seed) {
	program.count = program.now = program.target = program.pause = 0;
	program.submits = program.begins = program.draws = false;
	program.random = hash_add(0, seed);
}

static void add(unsigned kind, uint64_t duration) {
	uint64_t pause = TAKE(program.pause, 0) + between(100, 300);
	bool submits = TAKE(program.submits, false);

	assert_true(program.count < MAX_ITEMS);
	program.now += pause;
	program.begins_round[program.count] = TAKE(program.begins, false);
	program.items[program.count++] = (struct period_item){
		.start_ns = program.now,
		.duration_ns = duration,
		.pause_ns = pause,
		.kind = hash_add(0, kind),
		.sized_kind = hash_add(0, kind),
		.previous_target = program.target,
		.may_begin_round = submits || !program.draws,
		.begins_submit = submits,
	};
	program.now += duration;
}

static uint64_t vary(uint64_t value, unsigned percent) {
	return value * between(100 - percent, 100 + percent) / 100;
}

enum finding {
	NOTHING,
	WRONG,
	/* There are as many rounds as there should be, but they begin elsewhere. */
	SHIFTED,
	RIGHT,
};

/* Of a window that begins and ends anywhere in a round, or with `at_submits` between submits. */
static enum finding search(size_t round_items, bool at_submits) {
	size_t first = between(0, round_items), end = program.count - between(0, round_items);
	size_t expected = 0, hits = 0;
	struct period period;

	while (at_submits && !program.items[first].begins_submit)
		first++;
	program.items[first].pause_ns = program.items[first].previous_target = 0;
	program.items[first].may_begin_round = true;
	assert_int_equal(period_find(program.items + first, end - first, true, &period), 0);

	for (size_t i = first + 1; i < end; i++)
		expected += program.begins_round[i];
	for (size_t i = 1; i < period.n_rounds; i++)
		hits += program.begins_round[first + period.starts[i]];

	size_t found = period.n_rounds - 1;
	enum finding finding =
		period.n_rounds == 0                    ? NOTHING
		: hits == expected && found == expected ? RIGHT
		: hits < MIN(found, expected) && found + 1 >= expected && found <= expected + 1
			? SHIFTED
			: WRONG;
	period_done(&period);
	return finding;
}

struct pass {
	unsigned n_kinds, repeats, percent;
	uint64_t duration;
	bool submits;
};

struct game {
	struct pass passes[MAX_PASSES];
	unsigned n_passes, n_frames, images, culled;
	uint64_t pause;
};

/* Two passes in each game run in every frame, and the last one is among them. */
static struct game make_game(void) {
	struct game game = {.n_passes = between(3, MAX_PASSES),
			    .n_frames = happens(50) ? between(6, 10) : between(11, 40),
			    .images = between(2, 4),
			    .culled = happens(50) ? 0 : between(5, 30)};

	for (unsigned i = 0; i < game.n_passes; i++)
		game.passes[i] = (struct pass){
			.n_kinds = happens(60) ? 1 : between(2, 20),
			.repeats = happens(60) ? 1 : between(2, 4),
			.percent = i == 1 || i + 1 == game.n_passes || happens(70)
					   ? 100
					   : between(20, 80),
			.duration = between(5000, 200000),
			.submits = i > 0 && happens(25),
		};
	game.passes[1].n_kinds += 2;
	game.passes[game.n_passes - 1].n_kinds = 1;
	return game;
}

static size_t play(const struct game *game, bool submits, unsigned hitch_percent) {
	for (unsigned frame = 0; frame < game->n_frames; frame++) {
		program.begins = true;
		program.submits = submits;
		program.pause = vary(game->pause, 60) + (happens(hitch_percent) ? 50000000 : 0);
		for (unsigned i = 0; i < game->n_passes; i++) {
			const struct pass *pass = &game->passes[i];

			if (!happens(pass->percent))
				continue;
			program.submits |= submits && pass->submits;
			if (submits && pass->submits)
				program.pause +=
					happens(hitch_percent) ? 10000000 : between(2000, 20000);
			for (unsigned j = 0; j < pass->n_kinds * pass->repeats; j++)
				if (pass->n_kinds < 5 || !happens(game->culled))
					add(100 * i + j / pass->repeats, vary(pass->duration, 10));
			if (program.draws)
				program.target =
					i + 1 < game->n_passes ? 100 + i : 1 + frame % game->images;
		}
	}
	return program.count / MAX(game->n_frames, 1);
}

/* Fails unless at least `percent` of the seeds give `least`, and at most one in a hundred a wrong
 * number. */
static void expect(enum finding (*run)(void), enum finding least, unsigned percent) {
	unsigned counts[RIGHT + 1] = {0};

	for (unsigned seed = 0; seed < SEEDS; seed++) {
		start(seed);
		counts[run()]++;
	}
	assert_in_range(counts[WRONG], 0, SEEDS / 100);
	assert_in_range(counts[RIGHT] + (least == SHIFTED ? counts[SHIFTED] : 0),
			SEEDS * percent / 100, SEEDS);
}

static enum finding run_game_with_swapchain(void) {
	struct game game = make_game();

	program.draws = true;
	game.pause = happens(50) ? between(2000, 20000) : between(100000, 5000000);
	return search(play(&game, true, 3), true);
}

static void test_a_swapchain_shows_where_frames_end(void **state) {
	expect(run_game_with_swapchain, RIGHT, 97);
}

static enum finding run_loop_with_pauses(void) {
	struct game game = make_game();

	game.pause = between(3000, 1000000);
	return search(play(&game, false, 3), false);
}

static void test_pauses_show_where_iterations_end(void **state) {
	expect(run_loop_with_pauses, RIGHT, 98);
}

static enum finding run_loop_without_pauses(void) {
	struct game game = make_game();

	return search(play(&game, false, 0), false);
}

static void test_content_alone_shows_the_period(void **state) {
	expect(run_loop_without_pauses, SHIFTED, 98);
}

static enum finding run_network(void) {
	unsigned layers = between(8, 40), kernels = between(2, 12), tokens = between(5, 20);
	uint64_t pause = happens(50) ? 0 : 300000;

	for (unsigned token = 0; token < tokens; token++) {
		program.begins = true;
		program.pause = pause;
		add(1000, 5000);
		for (unsigned i = 0; i < layers * kernels; i++)
			add(i % kernels, vary(20000, 10));
		add(1001, 400000);
	}
	return search(program.count / tokens, false);
}

static void test_a_networks_layers_are_not_its_iterations(void **state) {
	expect(run_network, SHIFTED, 100);
}

static enum finding run_with_regular_hitches(void) {
	unsigned kernels = between(1, 5), every = between(8, 12);

	for (unsigned round = 0; round < 60; round++) {
		program.begins = program.submits = true;
		program.pause = round % every == 0 ? 50000000 : vary(1000000, 20);
		for (unsigned i = 0; i < kernels; i++)
			add(i, vary(2000000, 5));
	}
	return search(kernels, true);
}

static void test_hitches_make_no_period(void **state) {
	expect(run_with_regular_hitches, RIGHT, 100);
}

static void test_chance_has_no_period(void **state) {
	unsigned found = 0;

	for (unsigned seed = 0; seed < 10 * SEEDS; seed++) {
		start(seed);

		unsigned kinds = between(2, happens(50) ? 8 : 200),
			 count = between(2, happens(50) ? 40 : 600);
		bool submits = happens(50);
		for (unsigned i = 0; i < count; i++) {
			program.submits = submits && happens(20);
			program.pause = happens(20) ? between(1, 1 << between(1, 20)) : 0;
			add(between(1, kinds), between(1, 1 << between(10, 20)));
		}
		found += search(0, false) != NOTHING;
	}
	assert_in_range(found, 0, SEEDS / 100);
}

static void test_loading_before_the_loop_is_in_no_round(void **state) {
	struct period period;

	start(0);
	for (unsigned i = 0; i < 30; i++)
		add(100 + i, between(1000, 100000));
	for (unsigned i = 0; i < 20 * 4; i++) {
		program.pause = i % 4 == 0 ? 100000 : 0;
		add(i % 4, 10000);
	}
	assert_int_equal(period_find(program.items, program.count, true, &period), 0);
	assert_int_equal(period.n_rounds, 20);
	assert_int_equal(period.starts[0], 30);
	period_done(&period);
}

int main(void) {
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_swapchain_shows_where_frames_end),
		cmocka_unit_test(test_pauses_show_where_iterations_end),
		cmocka_unit_test(test_content_alone_shows_the_period),
		cmocka_unit_test(test_a_networks_layers_are_not_its_iterations),
		cmocka_unit_test(test_hitches_make_no_period),
		cmocka_unit_test(test_chance_has_no_period),
		cmocka_unit_test(test_loading_before_the_loop_is_in_no_round),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
