/* SPDX-License-Identifier: MIT */
/* The simulated GPU behaves as each generation does, and accepts what RADV really submits. */
#include <glob.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "tests/sim/gpu/rig.h"

#define MIB (1 << 20)
#define FOREIGN 2

static uint32_t trace_lines(const char *chip, unsigned faults, unsigned vmid, bool all_vmids) {
	rig_open(chip, faults);
	rig_start_trace(16 * MIB, all_vmids);
	rig_run_workload(vmid, WORKLOAD_COMPUTE);
	rig_finish_trace();
	assert_no_violation();
	return rig_read(0, rig.chip.gfx == SIM_GFX9 ? 0x30ce4 : 0x8d10);
}

static void test_only_the_owner_is_traced(void **state) {
	static const char *const chips[] = {"vega10", "navi21"};

	for (size_t i = 0; i < 2; i++) {
		uint32_t own = trace_lines(chips[i], 0, RIG_OWNER, false);
		uint32_t idle = trace_lines(chips[i], 0, FOREIGN, false);

		assert_in_range(idle, 1, own / 20);
		assert_in_range(trace_lines(chips[i], 0, FOREIGN, true), own - 8, own + 8);
		assert_int_equal(trace_lines(chips[i], SIM_FAULT_ALL_VMID, FOREIGN, true), idle);
	}
	assert_int_equal(rig_read(0, 0x8d1c), 0x80022f41);
}

static void overflow(const char *chip) {
	rig_open(chip, 0);
	rig_start_trace(4096, false);
	rig_run_workload(RIG_OWNER, WORKLOAD_COMPUTE);
	rig_finish_trace();
	assert_no_violation();
	assert_int_equal(*rig_at(RIG_TRACE + 4096), 0);
}

static void test_overflow(void **state) {
	uint32_t needed = trace_lines("vega10", 0, RIG_OWNER, false);

	overflow("vega10");
	assert_int_equal(rig_read(0, 0x30ce4), 128);
	assert_int_equal(rig_read(0, 0x30cf0), needed);
	assert_true(rig_read(0, 0x30ce8) >> 31);

	overflow("navi21");
	assert_int_equal(rig_read(0, 0x8d10), 127);
	assert_int_equal(rig_read(0, 0x8d3c), 1);
	overflow("navi31");
	assert_int_equal(rig_read(0, 0x367bc), (RIG_TRACE / 32 + 127) & 0x1fffffff);
	overflow("strix1");
	assert_int_equal(rig_read(0, 0x367bc), 127);
}

static void test_what_a_trace_holds_in_place(void **state) {
	rig_open("navi21", 0);
	rig_start_trace(MIB, false);
	assert_true(sim_gpu_writes_to(rig.gpu, RIG_OWNER, RIG_TRACE + MIB - 1, 1));
	assert_false(sim_gpu_writes_to(rig.gpu, RIG_OWNER, RIG_TRACE + MIB, 1));
	assert_false(sim_gpu_writes_to(rig.gpu, FOREIGN, RIG_TRACE, MIB));
	sim_gpu_reset(rig.gpu);
	assert_false(sim_gpu_get_state(rig.gpu).tracing);
}

/* Returns both TCPs' sums over a ring of 1000 samples, which the workload wraps several times. */
static void count(const char *chip, unsigned faults, uint64_t sums[2]) {
	unsigned descents = 0, unit;

	rig_open(chip, faults);
	rig_prepare_counters(RIG_RING, 32 + 1000 * 64);
	rig_start_counters();
	rig_run_workload(FOREIGN, WORKLOAD_COMPUTE);
	assert_no_violation();

	unit = rig.chip.gfx == SIM_GFX11 ? 32 : 1;
	sums[0] = sums[1] = 0;
	for (uint64_t i = 0; i < 1000; i++) {
		const uint32_t *sample = rig_at(RIG_RING + 32 + i * 64);
		const uint32_t *before = rig_at(RIG_RING + 32 + (i + 999) % 1000 * 64);

		sums[0] += sample[8] & 0xffff;
		sums[1] += sample[8] >> 16;
		if (sample[0] < before[0]) {
			descents++;
			assert_int_equal(*rig_at(RIG_RING), i * 64 / unit);
		}
	}
	assert_int_equal(descents, 1);
}

static void test_counter_ring(void **state) {
	uint64_t sums[2];

	count("vangogh", 0, sums);
	assert_true(sums[0] > 0 && sums[1] > 0 && sums[0] != sums[1]);
	count("phoenix", SIM_FAULT_DEAD_COUNTER, sums);
	assert_true(sums[0] > 0 && sums[1] == 0);
}

static void test_long_idle_time_does_not_wrap_the_ring(void **state) {
	uint32_t idle;

	rig_open("vangogh", 0);
	rig_prepare_counters(RIG_RING, 32 + 16 * MIB);
	rig_start_counters();
	for (unsigned i = 0; i < 200; i++)
		sim_gpu_tick(rig.gpu, rig.now_ns += 5000000);
	idle = *rig_at(RIG_RING);
	assert_int_equal(idle, 4096 * 64);
	rig_run_workload(RIG_OWNER, WORKLOAD_COMPUTE);
	assert_true(*rig_at(RIG_RING) > idle + 1000 * 64);
}

static void find_recordings(const char *pattern, glob_t *ret) {
	const char *shared = getenv("SQTTD_TEST_SHARED");
	char path[1024];

	if (!shared)
		skip();
	(void)snprintf(path, sizeof(path), "%s/data/radv/%s", shared, pattern);
	assert_int_equal(glob(path, GLOB_BRACE, NULL, ret), 0);
}

static void test_builtin_chips_are_the_recorded_ones(void **state) {
	char error[SIM_ERROR_SIZE];
	glob_t files;

	find_recordings("26.2.6/*/device.json", &files);
	assert_null(sim_chip_builtin_name(files.gl_pathc));
	for (size_t i = 0; i < files.gl_pathc; i++) {
		struct sim_chip file, builtin;

		assert_int_equal(sim_chip_load(files.gl_pathv[i], &file, error), 0);
		assert_int_equal(sim_chip_load(file.name, &builtin, error), 0);
		assert_memory_equal(&file.gfx, &builtin.gfx,
				    offsetof(struct sim_chip, mmr_regs) -
					    offsetof(struct sim_chip, gfx));
		for (const struct sim_mmr_reg *reg = file.mmr_regs;
		     reg < file.mmr_regs + file.n_mmr_regs; reg++)
			assert_int_equal(
				sim_chip_read_mmr(&builtin, reg->dword_offset, reg->instance),
				reg->value);
	}
	globfree(&files);
}

static void run_file(const char *directory, const char *name) {
	char path[1024];
	FILE *file;

	(void)snprintf(path, sizeof(path), "%s/%s", directory, name);
	file = fopen(path, "re");
	assert_non_null(file);
	rig.dwords = fread(rig_at(RIG_COMMANDS), sizeof(uint32_t), MIB, file);
	(void)fclose(file);
	rig.ip = strstr(directory, "/compute") ? SIM_IP_COMPUTE : SIM_IP_GFX;
	(void)rig_run();
	if (rig.n_violations > 0)
		fail_msg("%s: %s", path, rig.message);
}

static void run_recording(const char *directory) {
	char chip[32];

	assert_int_equal(
		sscanf(strstr(directory, "/data/radv/"), "/data/radv/%*[^/]/%31[^/]", chip), 1);
	rig_open(chip, 0);
	run_file(directory, "start.bin");
	assert_true(sim_gpu_get_state(rig.gpu).tracing);
	rig_run_workload(RIG_OWNER, WORKLOAD_QUEUES);
	run_file(directory, "stop.bin");
	assert_false(sim_gpu_get_state(rig.gpu).tracing || sim_gpu_get_state(rig.gpu).counting);
}

static void test_recorded_streams_violate_nothing(void **state) {
	glob_t files;

	/* Not spm-custom, where RADV does not pad the engines' segments as GFX11 does. */
	find_recordings("*/*{,/compute,/sqtt-only}/start.bin", &files);
	for (size_t i = 0; i < files.gl_pathc; i++)
		run_recording(dirname(files.gl_pathv[i]));
	globfree(&files);
}

int main(void) {
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_only_the_owner_is_traced),
		cmocka_unit_test(test_overflow),
		cmocka_unit_test(test_what_a_trace_holds_in_place),
		cmocka_unit_test(test_counter_ring),
		cmocka_unit_test(test_long_idle_time_does_not_wrap_the_ring),
		cmocka_unit_test(test_builtin_chips_are_the_recorded_ones),
		cmocka_unit_test(test_recorded_streams_violate_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, rig_close);
}
