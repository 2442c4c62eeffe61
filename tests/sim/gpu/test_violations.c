/* SPDX-License-Identifier: MIT */
/* Each way to hang, fault or record nothing is reported, and its proper neighbour is not. */
#include "tests/sim/gpu/rig.h"

#define MIB (1 << 20)
#define STATUS 0x8d20
#define FINISH_DONE 0xfff000
#define BUSY (1 << 25)
#define EQUAL 3
#define NOT_EQUAL 4

static void assert_ends_with(enum sim_violation kind, const char *words) {
	assert_int_equal(rig_run() < 0, kind != SIM_VIOLATION_NOTHING);
	assert_violation(kind, words);
}

static void dispatch(uint64_t shader, unsigned threads) {
	rig_set(0xb830, shader >> 8);
	PACKET(0x76, 0x207, threads, 1, 1);
	PACKET(0x15, 1, 1, 1, 0x45);
}

static void test_unmapped_addresses(void **state) {
	rig_open("navi21", 0);
	PACKET(0x37, 0x500, ADDRESS(RIG_UNMAPPED), 1);
	assert_ends_with(SIM_VIOLATION_FAULT, "WRITE_DATA: cannot write 0x1000000000");
	PACKET(0x40, 0x509, 0, 0, ADDRESS(RIG_UNMAPPED));
	assert_ends_with(SIM_VIOLATION_FAULT, "COPY_DATA");
	PACKET(0x50, 0, ADDRESS(RIG_MAPPED - 64), ADDRESS(RIG_RESULT), 128);
	assert_ends_with(SIM_VIOLATION_FAULT, "DMA_DATA: cannot read 0x400000000");
	PACKET(0x49, 0x528, 1 << 29, ADDRESS(RIG_UNMAPPED), 1, 0, 0);
	assert_ends_with(SIM_VIOLATION_FAULT, "end-of-pipe");
	PACKET(0x3f, ADDRESS(RIG_UNMAPPED), 8);
	assert_ends_with(SIM_VIOLATION_FAULT, "a command buffer");
	dispatch(RIG_UNMAPPED, 64);
	assert_ends_with(SIM_VIOLATION_FAULT, "shader code");
}

static void test_unmapped_trace_buffer(void **state) {
	rig_open("navi21", 0);
	rig_prepare_trace();
	rig_arm_trace(RIG_UNMAPPED, MIB, false);
	rig_event(51);
	rig_finish_trace();
	assert_violation(SIM_VIOLATION_FAULT, "the thread trace");
	assert_true(rig_read(0, STATUS) & 1 << 24);
}

static void test_unmapped_counter_ring(void **state) {
	rig_open("navi21", 0);
	rig_prepare_counters(RIG_UNMAPPED, MIB);
	rig_start_counters();
	sim_gpu_tick(rig.gpu, rig.now_ns + 100000);
	assert_violation(SIM_VIOLATION_FAULT, "the counter ring");
}

static void test_bad_packets(void **state) {
	rig_open("navi21", 0);
	PACKET(0xee, 0);
	assert_ends_with(SIM_VIOLATION_HANG, "header 0xc000ee00 at 0x340000000 is unknown");
	rig_emit(DWORDS(0));
	assert_ends_with(SIM_VIOLATION_HANG, "is unknown");
	PACKET(0xbe, 0x200, BROADCAST); /* a packet of GFX12 */
	assert_ends_with(SIM_VIOLATION_HANG, "is unknown");
	PACKET(0x40, 0x405);
	assert_ends_with(SIM_VIOLATION_HANG, "too short");
	rig_emit(DWORDS(0xc0051000, 0));
	assert_ends_with(SIM_VIOLATION_HANG, "past the end");
	rig.ip = SIM_IP_COMPUTE;
	PACKET(0x2d, 3, 2);
	assert_ends_with(SIM_VIOLATION_HANG, "unknown to a compute ring");
}

static void test_bad_indirect_buffers(void **state) {
	rig_open("navi21", 0);
	PACKET(0x3f, ADDRESS(RIG_COMMANDS), 4);
	assert_ends_with(SIM_VIOLATION_HANG, "nested");
	PACKET(0x3f, ADDRESS(RIG_COMMANDS), 4 | 1 << 20);
	assert_ends_with(SIM_VIOLATION_HANG, "does not end");
}

static void test_bad_dispatches(void **state) {
	rig_open("navi21", 0);
	*rig_at(RIG_SHADERS) = 0xbf810000; /* s_endpgm */
	dispatch(RIG_SHADERS, 1024);
	assert_int_equal(rig_run(), 0);
	dispatch(RIG_SHADERS, 1025);
	assert_ends_with(SIM_VIOLATION_HANG, "1025 threads");
	*rig_at(RIG_SHADERS) = 0xbf9f0000; /* s_code_end */
	dispatch(RIG_SHADERS, 64);
	assert_ends_with(SIM_VIOLATION_HANG, "illegal instruction");
}

static void poll_status(unsigned engine, unsigned function, uint32_t mask) {
	rig_set(GRBM_GFX_INDEX, ENGINE(engine));
	rig_poll(STATUS, function, 0, mask);
	rig_set(GRBM_GFX_INDEX, BROADCAST);
}

static void test_polls_that_cannot_end(void **state) {
	rig_open("navi21", 0);
	PACKET(0x3c, 0x10 | EQUAL, ADDRESS(RIG_RESULT), 7, UINT32_MAX, 4);
	assert_ends_with(SIM_VIOLATION_HANG, "a poll cannot end: address 0x10000 stays 0x0");

	rig_start_trace(MIB, false);
	poll_status(0, NOT_EQUAL, FINISH_DONE);
	assert_ends_with(SIM_VIOLATION_HANG, "a poll cannot end");
	rig_finish_trace();
	poll_status(0, NOT_EQUAL, FINISH_DONE);
	assert_int_equal(rig_run(), 0);
	poll_status(0, EQUAL, BUSY);
	assert_ends_with(SIM_VIOLATION_HANG, "a poll cannot end");
	poll_status(1, EQUAL, BUSY);
	assert_ends_with(SIM_VIOLATION_HANG, "engine 1, which is absent or fused off");
}

static void test_finish_of_a_dead_trace(void **state) {
	rig_open("navi21", SIM_FAULT_TRACE_DIES);
	rig_start_trace(MIB, false);
	assert_int_equal(rig_read(0, STATUS), BUSY | RIG_OWNER << 28);
	rig_run_workload(RIG_OWNER, WORKLOAD_FRAME);
	assert_int_equal(rig_read(0, STATUS), 0);
	rig_finish_trace();
	poll_status(0, NOT_EQUAL, FINISH_DONE);
	assert_ends_with(SIM_VIOLATION_HANG, "a poll cannot end");
}

static void test_finish_with_disabled_backends(void **state) {
	struct sim_chip chip;

	rig_open("rembrandt", 0);
	chip = rig.chip;
	chip.dev_info.enabled_rb_pipes_mask = 0x3;
	rig_open_chip(&chip, 0);
	rig_start_trace(MIB, false);
	rig_finish_trace();
	poll_status(0, NOT_EQUAL, FINISH_DONE);
	assert_ends_with(SIM_VIOLATION_HANG, "a poll cannot end");
}

static void write_two_engines(uint32_t reg, unsigned flags) {
	for (unsigned engine = 0; engine < 2; engine++) {
		rig_set(GRBM_GFX_INDEX, ENGINE(engine));
		rig_packet(0x79, flags, DWORDS((reg - 0x30000) / 4, 0x1234));
	}
	rig_set(GRBM_GFX_INDEX, BROADCAST);
}

static void test_filter_cam(void **state) {
	rig_open("navi31", 0);
	write_two_engines(0x367b4, 0);
	assert_ends_with(SIM_VIOLATION_NOTHING, "filter-CAM");
	assert_int_equal(rig_read(0, 0x367b4), 0x1234);
	assert_int_equal(rig_read(1, 0x367b4), 0);
	write_two_engines(0x36d00, 0);
	assert_ends_with(SIM_VIOLATION_NOTHING, "filter-CAM");

	write_two_engines(0x367b4, 4);
	assert_int_equal(rig_read(1, 0x367b4), 0x1234);
	rig.ip = SIM_IP_COMPUTE;
	write_two_engines(0x367b8, 0);
	assert_int_equal(rig_read(1, 0x367b8), 0x1234);
	assert_no_violation();
	write_two_engines(0x367b8, 4);
	assert_ends_with(SIM_VIOLATION_HANG, "on a compute ring");
}

static void test_privileged_registers(void **state) {
	rig_open("navi21", 0);
	PACKET(0x68, (0x8d1c - 0x8000) / 4, 0);
	assert_ends_with(SIM_VIOLATION_HANG, "privileged register 0x8d1c");
	rig_open("gfx1201", 0);
	rig_set(0x8c28, 1);
	assert_ends_with(SIM_VIOLATION_HANG, "privileged register 0x8c28");
}

static void test_broadcast_left_off(void **state) {
	rig_open("navi21", 0);
	rig_set(GRBM_GFX_INDEX, ENGINE(0));
	assert_ends_with(SIM_VIOLATION_NOTHING, "GRBM_GFX_INDEX");
}

/* Starts a trace, with one register that is in the way. */
static void start_with(uint32_t reg, uint32_t value, uint32_t size) {
	rig_prepare_trace();
	rig_set(reg, value);
	rig_arm_trace(RIG_TRACE, size, false);
	rig_event(51);
}

static void test_trace_preconditions(void **state) {
	rig_open("navi21", 0);
	rig.reserved = false;
	rig_start_trace(MIB, false);
	assert_violation(SIM_VIOLATION_NOTHING, "VMID 1, which is not reserved");

	rig_open("navi21", 0);
	sim_gpu_set_profile_level(rig.gpu, false);
	start_with(0x37390, 1, MIB);
	assert_ends_with(SIM_VIOLATION_HANG, "outside a profile power level");

	rig_open("navi21", 0);
	start_with(0x37390, 0, MIB);
	assert_ends_with(SIM_VIOLATION_NOTHING, "perfmon clock off");

	rig_open("vega10", 0);
	start_with(0x31100, 0x0062c688, MIB);
	assert_ends_with(SIM_VIOLATION_NOTHING, "SQG events off");

	rig_open("navi21", 0);
	start_with(0x37390, 1, 0);
	assert_ends_with(SIM_VIOLATION_HANG, "size 0");
}

static void test_power_level_lost(void **state) {
	rig_open("navi21", 0);
	rig_start_trace(MIB, false);
	assert_no_violation();
	sim_gpu_set_profile_level(rig.gpu, false);
	assert_violation(SIM_VIOLATION_HANG, "left while tracing");
}

static void count_with(uint32_t reg, uint32_t value, const char *words) {
	rig_prepare_counters(RIG_RING, MIB);
	rig_set(reg, value);
	rig_start_counters();
	assert_violation(SIM_VIOLATION_NOTHING, words);
	assert_false(sim_gpu_get_state(rig.gpu).counting);
}

static void test_counter_preconditions(void **state) {
	rig_open("navi21", 0);
	count_with(0x37390, 0, "perfmon clock off");
	count_with(0x37200, 31 << 16, "interval");
	count_with(0x37280, 0x103, "do not add up");
	count_with(0x3720c, MIB + 4, "misaligned");
	sim_gpu_set_profile_level(rig.gpu, false);
	count_with(0x37390, 1, "power level");
	sim_gpu_set_spm_vmid(rig.gpu, 15);
	count_with(0x37390, 1, "another VMID");
	rig.reserved = false;
	count_with(0x37390, 1, "not reserved");
}

static void stop_counters(const char *chip, uint32_t control) {
	rig_open(chip, 0);
	rig_prepare_counters(RIG_RING, MIB);
	rig_start_counters();
	rig_event(24);
	rig_set(0x36020, control);
	assert_int_equal(rig_run(), 0);
}

static void test_stopping_the_counters(void **state) {
	stop_counters("navi21", 0x20);
	assert_violation(SIM_VIOLATION_NOTHING, "dead until a reboot");
	stop_counters("navi21", 0);
	assert_no_violation();
	stop_counters("navi31", 0x20);
	assert_no_violation();
}

int main(void) {
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_unmapped_addresses),
		cmocka_unit_test(test_unmapped_trace_buffer),
		cmocka_unit_test(test_unmapped_counter_ring),
		cmocka_unit_test(test_bad_packets),
		cmocka_unit_test(test_bad_indirect_buffers),
		cmocka_unit_test(test_bad_dispatches),
		cmocka_unit_test(test_polls_that_cannot_end),
		cmocka_unit_test(test_finish_of_a_dead_trace),
		cmocka_unit_test(test_finish_with_disabled_backends),
		cmocka_unit_test(test_filter_cam),
		cmocka_unit_test(test_privileged_registers),
		cmocka_unit_test(test_broadcast_left_off),
		cmocka_unit_test(test_trace_preconditions),
		cmocka_unit_test(test_power_level_lost),
		cmocka_unit_test(test_counter_preconditions),
		cmocka_unit_test(test_stopping_the_counters),
	};

	return cmocka_run_group_tests(tests, NULL, rig_close);
}
