/* SPDX-License-Identifier: MIT */
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "common/chip_json.h"
#include "tests/support/made_chip.h"

#include <cmocka.h>

static void assert_refused(const struct chip_answers *answers, const char *words) {
	struct error error;
	struct chip chip;

	assert_int_equal(chip_init(&chip, answers, &error), -EOPNOTSUPP);
	assert_non_null(strstr(error.message, words));
}

static void unknown_part_takes_its_generations_facts(void **state) {
	struct chip chip = made_chip(11, 7);

	assert_int_equal(chip.level, GFX11_5);
	assert_string_equal(chip.name, "gfx1170");
	assert_int_equal(chip.active_engines, 0x5);
	assert_int_equal(chip.compute_units, 32);
	assert_int_equal(chip.cus_per_engine, 16);
	assert_int_equal(chip.vram_size, 8 * GIB);
	/* RGP shows no L1 counters for a file whose L1 size is 0. */
	assert_int_equal(chip.l1_size, 256 * KIB);
	assert_int_equal(made_chip(10, 3).l1_size, 128 * KIB);
}

static void old_kernel_is_corrected_by_the_family(void **state) {
	struct chip_answers answers = made_answers(10, 0);
	struct chip chip;

	answers.gfx.ip_discovery_version = 0;
	answers.dev_info.family = 143;
	answers.dev_info.external_rev = 0x3c;
	assert_int_equal(chip_init(&chip, &answers, NULL), 0);
	assert_int_equal(chip.level, GFX10_3);
	assert_string_equal(chip.target, "gfx1032");
	assert_int_equal(chip.mall_size, 32 * MIB);

	answers.dev_info.external_rev = 0x14;
	assert_int_equal(chip_init(&chip, &answers, NULL), 0);
	assert_int_equal(chip.level, GFX10);
	assert_true(chip_has(&chip, CHIP_GANG_REFUSES_RESERVED_VMID));
}

static void others_are_refused_by_name(void **state) {
	struct chip_answers answers = made_answers(7, 2);

	assert_refused(&answers, "1002:1234 is GFX7.2");
	answers = made_answers(13, 0);
	assert_refused(&answers, "GFX13.0");
	answers = made_answers(12, 1);
	assert_refused(&answers, "GFX12.1");

	answers = made_answers(9, 4);
	answers.compute = answers.gfx;
	answers.gfx = (struct chip_hw_ip){0};
	assert_refused(&answers, "gfx940 (1002:1234) has no graphics ring");

	answers = made_answers(11, 0);
	answers.dev_info.num_shader_engines = 9;
	assert_refused(&answers, "9 shader engines");
	answers.dev_info.num_shader_engines = 0;
	assert_refused(&answers, "no active compute unit");
}

static void every_answer_survives_json(void **state) {
	struct chip_answers answers, read;

	for (size_t i = 0; i < sizeof(answers); i++)
		((uint8_t *)&answers)[i] = 0x80 + i * 7 % 127;
	memset(answers.dev_info.reserved, 0, sizeof(answers.dev_info.reserved));
	answers.gfx.pad = answers.compute.pad = 0;

	_cleanup_json_ json_object *made = chip_answers_to_json(&answers, "test"), *parsed = NULL;
	const char *text = json_text(made);
	assert_int_equal(json_parse(text, strlen(text), &parsed, NULL), 0);
	assert_int_equal(chip_answers_from_json(parsed, &read, NULL), 0);
	assert_memory_equal(&read, &answers, sizeof(answers));
	assert_int_equal(chip_answers_from_json(NULL, &read, NULL), -EINVAL);
}

int main(void) {
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(unknown_part_takes_its_generations_facts),
		cmocka_unit_test(old_kernel_is_corrected_by_the_family),
		cmocka_unit_test(others_are_refused_by_name),
		cmocka_unit_test(every_answer_survives_json),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
