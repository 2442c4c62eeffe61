/* SPDX-License-Identifier: MIT */
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "common/sqtt_hardware.h"
#include "tests/support/made_chip.h"

#include <cmocka.h>

#define BUFFER (8 * KIB)
#define UNITS (BUFFER / 32)
#define RDNA_DONE 0x1000U
#define OWNER(vmid) ((uint32_t)(vmid) << 28)

/* A capture on engines 0 and 2 whose results the test writes in place of the GPU. */
static struct {
	struct chip chip;
	struct sqtt_plan plan;
	struct sqtt_trace trace;
	struct error error;
	uint8_t device[2 * BUFFER];
	union {
		struct sqtt_results results;
		uint8_t bytes[SQTT_RESULTS_SIZE + 2 * BUFFER];
	} host;
} t;

static struct sqtt_engine_results *begin(unsigned major, unsigned minor, bool all_vmid) {
	struct sqtt_settings settings = {.buffer_size = BUFFER - 100, .all_vmid = all_vmid};

	t.chip = made_chip(major, minor);
	assert_int_equal(sqtt_plan_init(&t.plan, &t.chip, &settings, NULL), 0);
	assert_int_equal(t.plan.host_size, sizeof(t.host));
	t.plan.device_va = UINT64_C(0x5003fffff000);
	sqtt_clear_results(&t.host);
	t.host.results.steps[SQTT_COPIED] = SQTT_STEP_DONE;
	FOREACH_ENGINE (se, t.chip.active_engines) {
		struct sqtt_engine_results *found = &t.host.results.engines[se];

		found->start_mode = found->finish_mode = sqtt_generation(&t.chip)->mode_on;
		found->finish_status = major >= 10 ? RDNA_DONE : 1U << 30;
	}
	return &t.host.results.engines[2];
}

static int get(void) {
	return sqtt_get_trace(&t.plan, &t.host, t.device, &t.trace, &t.error);
}

static unsigned faults(void) {
	assert_int_equal(get(), 0);
	assert_int_equal(t.trace.faults, t.trace.engines[0].faults | t.trace.engines[1].faults);
	return t.trace.engines[1].faults;
}

static void skips_fused_engines(void **state) {
	begin(10, 3, false)->write_pointer = 0xe0000000 | 5;
	assert_int_equal(faults(), 0);
	assert_int_equal(t.trace.n_engines, 2);
	assert_int_equal(t.trace.engines[1].se, 2);
	assert_int_equal(t.trace.engines[1].size, 160);
	assert_ptr_equal(t.trace.engines[1].data, t.device + BUFFER);
	assert_null(t.trace.ring);
}

static void reads_an_integrated_gpu_in_place(void **state) {
	begin(10, 3, false);
	assert_int_equal(t.plan.readback, SQTT_COPY_IN_STOP);
	t.chip.integrated = true;
	assert_int_equal(sqtt_plan_init(&t.plan, &t.chip, &t.plan.settings, NULL), 0);
	assert_int_equal(t.plan.readback, SQTT_READ_IN_PLACE);
	assert_int_equal(t.plan.host_size, SQTT_RESULTS_SIZE);
}

static void traced_unit_is_a_live_cu_or_wgp(void **state) {
	static const unsigned cases[][4] = {
		{9, 0, 0xff, 1},  {9, 0, 0xfe, 2},  {9, 0, 0xfd, 0},  {10, 3, 0xfc, 1},
		{11, 0, 0xff, 3}, {11, 5, 0x3f, 2}, {12, 0, 0xf0, 2},
	};

	for (size_t i = 0; i < ELEMENTSOF(cases); i++) {
		struct chip chip = made_chip(cases[i][0], cases[i][1]);

		chip.cu_mask[2][0] = cases[i][2];
		assert_int_equal(sqtt_traced_unit(&chip, 2), cases[i][3]);
	}
}

static void gfx11_pointer_counts_from_the_address(void **state) {
	struct sqtt_engine_results *last = begin(11, 0, false);

	/* Engine 0 crosses the point where the 29 bits wrap. */
	t.host.results.engines[0].write_pointer = 0x10;
	last->write_pointer = 0x80 + 7;
	assert_int_equal(faults(), 0);
	assert_int_equal(t.trace.engines[0].size, 4096 + 0x10 * 32);
	assert_int_equal(t.trace.engines[1].size, 7 * 32);

	begin(11, 5, false)->write_pointer = 7;
	assert_int_equal(faults(), 0);
	assert_int_equal(t.trace.engines[1].size, 7 * 32);
}

static void gcn_overflow_gives_the_size_needed(void **state) {
	struct sqtt_engine_results *last = begin(9, 0, false);

	last->write_pointer = last->counter = UNITS - 1;
	assert_int_equal(faults(), 0);
	last->counter = 10 * UNITS + 1;
	assert_int_equal(faults(), SQTT_OVERFLOW);
	assert_true(t.trace.engines[1].needed_exact);
	assert_int_equal(t.trace.needed_size, 10 * BUFFER + 4 * KIB);
}

static void rdna_overflow_gives_a_size_to_try(void **state) {
	struct sqtt_engine_results *last = begin(12, 0, false);

	/* The count of dropped data is not to be believed. */
	last->counter = 12345;
	last->write_pointer = UNITS - 2;
	assert_int_equal(faults(), 0);
	last->write_pointer = UNITS - 1;
	last->finish_status = 0;
	assert_int_equal(faults(), SQTT_OVERFLOW);
	assert_false(t.trace.engines[1].needed_exact);
	assert_int_equal(t.trace.needed_size, 4 * BUFFER);
}

static void names_what_went_wrong(void **state) {
	begin(10, 3, false)->finish_status = 0;
	assert_int_equal(faults(), SQTT_DIED);
	begin(9, 0, false)->finish_mode = 0;
	assert_int_equal(faults(), SQTT_DIED);
	begin(9, 0, false)->finish_status = 0;
	assert_int_equal(faults(), 0);
	t.host.results.engines[2].start_status = 1U << 30;
	assert_int_equal(faults(), SQTT_DIED);
	begin(10, 1, false)->status = 1U << 24;
	assert_int_equal(faults(), SQTT_WRITE_ERROR);

	struct sqtt_engine_results *last = begin(10, 3, false);
	last->start_status = OWNER(3);
	last->finish_status |= OWNER(5);
	assert_int_equal(faults(), SQTT_TAKEN_OVER);
	assert_int_equal(t.trace.engines[1].owner_vmid, 3);

	last = begin(10, 3, true);
	assert_int_equal(faults(), SQTT_ALL_VMID_IGNORED);
	last->start_mode |= 1 << 2;
	assert_int_equal(faults(), 0);
	begin(8, 0, true)->start_mask = 1 << 12;
	assert_int_equal(faults(), 0);
}

static void trusts_nothing_in_the_results(void **state) {
	begin(10, 3, false)->write_pointer = UNITS + 1;
	assert_int_equal(get(), -EBADMSG);
	assert_non_null(strstr(t.error.message, "engine 2"));
	sqtt_clear_results(&t.host);
	assert_int_equal(get(), -EINPROGRESS);
}

static void plan_refuses_what_cannot_work(void **state) {
	struct chip chip = made_chip(11, 0);
	struct sqtt_settings settings = {.buffer_size = MIB, .engines = 0x2};

	assert_int_equal(sqtt_plan_init(&t.plan, &chip, &settings, &t.error), -EINVAL);
	assert_non_null(strstr(t.error.message, "fused off"));
	settings.engines = 0x101;
	assert_int_equal(sqtt_plan_init(&t.plan, &chip, &settings, &t.error), -EINVAL);
	assert_non_null(strstr(t.error.message, "no shader engine 8"));
	/* A buffer of size 0 hangs the GPU. */
	settings = (struct sqtt_settings){0};
	assert_int_equal(sqtt_plan_init(&t.plan, &chip, &settings, NULL), -EINVAL);
	settings.buffer_size = UINT64_MAX;
	assert_int_equal(sqtt_plan_init(&t.plan, &chip, &settings, NULL), -E2BIG);
}

static void largest_buffer_is_not_copied_by_the_stop(void **state) {
	struct chip chip = made_chip(11, 0);
	struct sqtt_settings settings = {0};
	struct pm4 stop;

	for (unsigned se = 0; se < CHIP_MAX_ENGINES; se++)
		chip.cu_mask[se][0] = 0xff;
	chip.active_engines = 0xff;
	settings.buffer_size = SQTT_MAX_BUFFER_SIZE;
	assert_int_equal(sqtt_plan_init(&t.plan, &chip, &settings, NULL), 0);
	assert_int_equal(sqtt_build_stop(&t.plan, &stop, NULL), 0);
	assert_int_equal(t.plan.readback, SQTT_COPY_AFTER_STOP);
	assert_int_equal(t.plan.host_size, SQTT_RESULTS_SIZE + SQTT_MAX_COPY);
	assert_true(stop.count < 1024);
	pm4_done(&stop);
}

int main(void) {
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(skips_fused_engines),
		cmocka_unit_test(reads_an_integrated_gpu_in_place),
		cmocka_unit_test(traced_unit_is_a_live_cu_or_wgp),
		cmocka_unit_test(gfx11_pointer_counts_from_the_address),
		cmocka_unit_test(gcn_overflow_gives_the_size_needed),
		cmocka_unit_test(rdna_overflow_gives_a_size_to_try),
		cmocka_unit_test(names_what_went_wrong),
		cmocka_unit_test(trusts_nothing_in_the_results),
		cmocka_unit_test(plan_refuses_what_cannot_work),
		cmocka_unit_test(largest_buffer_is_not_copied_by_the_stop),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
