/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include "export/number.h"
#include "tests/support/random.h"

#include <cmocka.h>

static void check_integer(uint64_t value) {
	char ours[NUMBER_SIZE + 1], expected[NUMBER_SIZE];

	*number_put_u64(ours, value) = '\0';
	(void)snprintf(expected, sizeof(expected), "%" PRIu64, value);
	assert_string_equal(ours, expected);

	*number_put_i64(ours, (int64_t)value) = '\0';
	(void)snprintf(expected, sizeof(expected), "%" PRId64, (int64_t)value);
	assert_string_equal(ours, expected);

	*number_put_hex(ours, value) = '\0';
	(void)snprintf(expected, sizeof(expected), "0x%" PRIx64, value);
	assert_string_equal(ours, expected);
}

static void integers_equal_printf(void **state) {
	for (uint64_t power = 1, exponent = 0; exponent < 20; power *= 10, exponent++) {
		check_integer(power - 1);
		check_integer(power);
		check_integer(-power);
	}
	for (unsigned bit = 0; bit < 64; bit++) {
		check_integer(UINT64_C(1) << bit);
		check_integer(UINT64_C(0x9e3779b97f4a7c15) >> bit);
	}
}

static void doubles_have_six_decimals(void **state) {
	static const struct {
		double value;
		const char *text;
	} cases[] = {
		{0, "0"},         {-3, "-3"},
		{0.5, "0.5"},     {1.0 / 3, "0.333333"},
		{-2.05, "-2.05"}, {0.9999999, "1"},
		{1e-7, "1e-07"},  {0.001001, "0.001001"},
		{1e20, "1e+20"},  {1e15, "1000000000000000"},
	};
	char text[NUMBER_SIZE + 1];

	for (size_t i = 0; i < ELEMENTSOF(cases); i++) {
		*number_put_double(text, cases[i].value) = '\0';
		assert_string_equal(text, cases[i].text);
	}
}

static void small_doubles_equal_printf(void **state) {
	char ours[NUMBER_SIZE + 1], expected[NUMBER_SIZE];
	uint64_t random = 1;

	for (unsigned i = 0; i < 100000; i++) {
		/* Half of them have few digits, and so lie on or near a tie. */
		double digits = i % 2 ? (double)(random_next(&random) >> 11) * 0x1p-53
				      : random_below(&random, 2000000) * 5e-7;
		double value = digits / pow(10, 3 + random_below(&random, 16));

		*number_put_double(ours, value) = '\0';
		(void)snprintf(expected, sizeof(expected), "%.6g", value);
		assert_string_equal(ours, expected);
	}
}

int main(void) {
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(integers_equal_printf),
		cmocka_unit_test(doubles_have_six_decimals),
		cmocka_unit_test(small_doubles_equal_printf),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
