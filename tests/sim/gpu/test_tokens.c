/* SPDX-License-Identifier: MIT */
/* The simulated GPU logs what GFX10 and GFX11 do. */
#include <string.h>

#include "tests/sim/gpu/rig.h"

#define TRACE_SIZE (16 << 20)
#define MEMORY_WAIT 10000 /* cycles; nothing but a wait for memory takes as long */

/* TOKEN_EXCLUDE */
#define NO_MEM_EXEC 0x1
#define NO_ALU_EXEC 0x2
#define NO_EVENT 0x80

enum kind {
	OTHER,
	MISC,
	INST,
	VALU,
	IMMEDIATE,
	ALU_EXEC,
	MEM_EXEC,
	WAVE_START,
	WAVE_END,
	READY,
	EVENT,
	INITIATOR,
	TIME,
	TIMESTAMP,
	KIND_COUNT
};

/* The tokens that the simulator writes. */
static const struct format {
	uint8_t code, code_bits, length, delta_at, delta_bits, kind;
} formats[] = {
	{0x00, 4, 4, 0, 0, OTHER},       {0x02, 3, 20, 4, 3, INST},
	{0x03, 3, 12, 3, 3, VALU},       {0x08, 4, 8, 4, 4, TIME},
	{0x09, 4, 64, 4, 3, OTHER},      {0x0d, 4, 12, 4, 3, IMMEDIATE},
	{0x0e, 4, 8, 4, 2, ALU_EXEC},    {0x0f, 4, 8, 4, 2, MEM_EXEC},
	{0x14, 5, 24, 5, 3, READY},      {0x15, 5, 20, 5, 3, WAVE_END},
	{0x0c, 5, 32, 5, 2, WAVE_START}, {0x01, 7, 64, 0, 0, TIMESTAMP},
	{0x11, 7, 64, 0, 0, OTHER},      {0x51, 7, 24, 7, 9, MISC},
	{0x61, 8, 24, 8, 3, EVENT},      {0x71, 7, 64, 7, 3, INITIATOR},
};

struct tally {
	unsigned counts[KIND_COUNT];
	unsigned flagged_scalars, flagged_vectors;
	unsigned late_waits, late_after_waits; /* tokens that end a long pause of their wave */
	unsigned ready_after_issue;            /* of the same wave, in one cycle */
	unsigned saves, restores, stall_marks[4];
	uint64_t time, last_time[32];
	enum kind last_kind[32];
};

static uint64_t field(uint64_t token, unsigned at, unsigned length) {
	return token >> at & ((UINT64_C(1) << length) - 1);
}

static void note_instruction(struct tally *tally, enum kind kind, uint64_t token) {
	unsigned slot = field(token, kind == INST ? 8 : 7, 5);
	bool late = tally->last_time[slot] && tally->time - tally->last_time[slot] > MEMORY_WAIT;

	tally->flagged_scalars += kind == INST && field(token, 13, 7) <= 9 && field(token, 7, 1);
	tally->flagged_vectors += kind == VALU && field(token, 6, 1);
	tally->late_waits += late && kind == IMMEDIATE;
	tally->late_after_waits += late && tally->last_kind[slot] == IMMEDIATE;
	tally->last_time[slot] = tally->time;
	tally->last_kind[slot] = kind;
}

/* Returns its length in bits. */
static unsigned note_token(struct tally *tally, uint64_t token) {
	const struct format *format = formats;
	bool gfx11 = rig.chip.gfx >= SIM_GFX11;

	while (field(token, 0, format->code_bits) != format->code)
		assert_true(++format < formats + sizeof(formats) / sizeof(*formats));
	tally->counts[format->kind]++;
	tally->time += field(token, format->delta_at, format->delta_bits);
	if (format->kind == TIME)
		tally->time += 4;
	if (format->kind == TIMESTAMP && (gfx11 ? !field(token, 9, 1) : field(token, 14, 2) == 1))
		tally->time += field(token, gfx11 ? 12 : 16, 32);
	if (format->kind >= INST && format->kind <= IMMEDIATE)
		note_instruction(tally, format->kind, token);
	if (format->kind == READY)
		tally->ready_after_issue +=
			tally->last_time[__builtin_ctz(field(token, 8, 16))] == tally->time;
	tally->saves += format->kind == WAVE_START && field(token, 25, 7) == 66;
	tally->restores += format->kind == WAVE_START && field(token, 25, 7) == 68;
	for (unsigned i = 0; format->kind == MISC && i < 4; i++)
		tally->stall_marks[i] += field(token, 20 + i, 1);
	return format->kind == TIMESTAMP && gfx11 ? 48 : format->length;
}

static struct tally finish(void) {
	const uint8_t *bytes = (const uint8_t *)rig_at(RIG_TRACE);
	struct tally tally = {0};
	uint64_t lines;

	rig_finish_trace();
	assert_no_violation();
	lines = rig.chip.gfx == SIM_GFX11 ? rig_read(0, 0x367bc) - (RIG_TRACE / 32 & 0x1fffffff)
					  : rig_read(0, 0x8d10);
	for (uint64_t at = 0, token; at < lines * 256; at += note_token(&tally, token >> at % 8))
		memcpy(&token, bytes + at / 8, sizeof(token));
	return tally;
}

static struct tally trace(const char *chip, uint32_t excluded) {
	rig_open(chip, 0);
	rig.token_exclude = excluded;
	rig_start_trace(TRACE_SIZE, false);
	rig_run_workload(RIG_OWNER, WORKLOAD_COMPUTE);
	return finish();
}

static void test_only_vector_instructions_have_the_wave64_flag(void **state) {
	struct tally tally = trace("phoenix", 0);

	assert_true(tally.counts[INST] > 0 && tally.flagged_vectors > 0);
	assert_int_equal(tally.flagged_scalars, 0);
}

static void test_gfx10_logs_a_wait_when_it_begins(void **state) {
	struct tally gfx10 = trace("vangogh", 0), gfx11 = trace("phoenix", 0);

	assert_true(gfx10.late_after_waits > 0 && gfx11.late_waits > 0);
	assert_int_equal(gfx10.late_waits, 0);
}

static void test_a_ready_token_can_follow_its_issue(void **state) {
	struct tally tally = trace("phoenix", 0);

	assert_in_range(tally.ready_after_issue, 1, tally.counts[READY] - 1);
}

static void test_faults_add_stall_marks_and_preemption(void **state) {
	struct tally plain = trace("vangogh", 0), tally;

	rig_open("vangogh", SIM_FAULT_STALLS | SIM_FAULT_PREEMPTION);
	rig_start_trace(TRACE_SIZE, false);
	rig_run_workload(RIG_OWNER, WORKLOAD_COMPUTE);
	rig.now_ns += 8000000;
	tally = finish();
	for (unsigned i = 0; i < 4; i++)
		assert_true(tally.stall_marks[i] > 0 && plain.stall_marks[i] == 0);
	assert_true(tally.saves > 0 && plain.saves == 0);
	assert_int_equal(tally.restores, tally.saves);
	assert_int_equal(tally.counts[WAVE_START], plain.counts[WAVE_START] + 2 * tally.saves);
	assert_int_equal(tally.counts[WAVE_END], plain.counts[WAVE_END] + tally.saves);
	assert_int_equal(tally.counts[VALU], plain.counts[VALU]);
}

static void test_tokens_follow_the_mask(void **state) {
	struct tally all = trace("vangogh", 0);
	struct tally fewer = trace("vangogh", NO_MEM_EXEC | NO_ALU_EXEC | NO_EVENT);

	assert_true(all.counts[ALU_EXEC] > all.counts[VALU]);
	assert_true(all.counts[MEM_EXEC] > 0 && all.counts[EVENT] > 0);
	all.counts[ALU_EXEC] = all.counts[MEM_EXEC] = all.counts[EVENT] = 0;
	for (enum kind kind = INST; kind <= INITIATOR; kind++)
		assert_int_equal(fewer.counts[kind], all.counts[kind]);
}

static void test_waves_in_flight_end_without_a_start(void **state) {
	uint32_t *code;
	struct sim_job_times times;
	struct tally tally;

	rig_open("vangogh", 0);
	code = rig_at(RIG_SHADERS);
	shader_assemble(SHADER_CULL, GFX10, code);
	rig_set(0xb830, RIG_SHADERS >> 8);
	PACKET(0x76, (0xb81c - 0xb000) / 4, 64, 1, 1);
	PACKET(0x15, 40, 1, 1, 0x45);
	assert_int_equal(
		sim_gpu_execute(rig.gpu,
				&(struct sim_job){SIM_IP_COMPUTE, 0, RIG_OWNER, 0,
						  &(struct sim_ib){RIG_COMMANDS, rig.dwords}, 1},
				rig.now_ns, &times),
		0);
	rig.dwords = 0;
	rig.now_ns = (times.start_ns + times.end_ns) / 2;
	rig_start_trace(TRACE_SIZE, false);
	rig.now_ns = times.end_ns;

	tally = finish();
	assert_int_equal(tally.counts[WAVE_START], 0);
	assert_int_equal(tally.counts[WAVE_END], 40);
	assert_true(tally.counts[VALU] > 0);
}

int main(void) {
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_only_vector_instructions_have_the_wave64_flag),
		cmocka_unit_test(test_gfx10_logs_a_wait_when_it_begins),
		cmocka_unit_test(test_a_ready_token_can_follow_its_issue),
		cmocka_unit_test(test_faults_add_stall_marks_and_preemption),
		cmocka_unit_test(test_tokens_follow_the_mask),
		cmocka_unit_test(test_waves_in_flight_end_without_a_start),
	};

	return cmocka_run_group_tests(tests, NULL, rig_close);
}
