/* SPDX-License-Identifier: MIT */
#include "tests/sim/gpu/rig.h"

#include <string.h>
#include <sys/mman.h>

#define UPPER_HALF (UINT64_C(1) << 47)

struct rig rig;

static void *translate(void *userdata, unsigned vmid, uint64_t address, bool write,
		       uint64_t *ret_size) {
	address &= ~UPPER_HALF;
	if (address >= RIG_MAPPED)
		return NULL;
	/* A page at a time, so that longer accesses have to be split. */
	*ret_size = 4096 - address % 4096;
	return rig.memory + address;
}

static bool vmid_is_reserved(void *userdata, unsigned vmid) {
	return rig.reserved && vmid == RIG_OWNER;
}

static void violation(void *userdata, enum sim_violation kind, const char *message) {
	if (rig.n_violations++ > 0)
		return;
	rig.kind = kind;
	(void)snprintf(rig.message, sizeof(rig.message), "%s", message);
}

int rig_close(void **state) {
	sim_gpu_free(rig.gpu);
	if (rig.memory)
		(void)munmap(rig.memory, RIG_MAPPED);
	rig = (struct rig){0};
	return 0;
}

void rig_open_chip(const struct sim_chip *chip, unsigned faults) {
	struct sim_gpu_config config = {
		chip, {NULL, translate, vmid_is_reserved, violation}, faults};

	rig_close(NULL);
	rig = (struct rig){
		.chip = *chip, .now_ns = 1000000000, .reserved = true, .vmid = RIG_OWNER};
	rig.memory = mmap(NULL, RIG_MAPPED, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	assert_ptr_not_equal(rig.memory, MAP_FAILED);
	rig.gpu = sim_gpu_new(&config);
	assert_non_null(rig.gpu);
	sim_gpu_set_profile_level(rig.gpu, true);
	sim_gpu_set_spm_vmid(rig.gpu, RIG_OWNER);
}

void rig_open(const char *name, unsigned faults) {
	char error[SIM_ERROR_SIZE];
	struct sim_chip chip;

	assert_int_equal(sim_chip_load(name, &chip, error), 0);
	rig_open_chip(&chip, faults);
}

uint32_t *rig_at(uint64_t address) {
	return (uint32_t *)rig.memory + address / sizeof(uint32_t);
}

void rig_emit(const uint32_t *dwords, size_t count) {
	memcpy(rig_at(RIG_COMMANDS) + rig.dwords, dwords, count * sizeof(*dwords));
	rig.dwords += count;
}

void rig_packet(unsigned opcode, unsigned flags, const uint32_t *body, size_t count) {
	rig_emit(DWORDS(3U << 30 | (count - 1) << 16 | opcode << 8 | flags));
	rig_emit(body, count);
}

void rig_set(uint32_t reg, uint32_t value) {
	if (reg < 0xb000)
		PACKET(0x40, 0x405, value, 0, reg / 4, 0);
	else if (reg < 0xc000)
		PACKET(0x76, (reg - 0xb000) / 4, value);
	else
		rig_packet(0x79, rig.ip == SIM_IP_GFX ? 4 : 0, DWORDS((reg - 0x30000) / 4, value));
}

void rig_event(unsigned event) {
	PACKET(0x46, event);
}

void rig_poll(uint32_t reg, unsigned function, uint32_t reference, uint32_t mask) {
	PACKET(0x3c, function, reg / 4, 0, reference, mask, 4);
}

int rig_run(void) {
	struct sim_ib ib = {RIG_COMMANDS, rig.dwords};
	struct sim_job job = {.ip = rig.ip, .vmid = rig.vmid, .ibs = &ib, .n_ibs = 1};
	struct sim_job_times times;
	int r = sim_gpu_execute(rig.gpu, &job, rig.now_ns, &times);

	assert_true(rig.now_ns <= times.start_ns && times.start_ns < times.end_ns);
	rig.now_ns = times.end_ns;
	rig.dwords = 0;
	sim_gpu_tick(rig.gpu, rig.now_ns);
	return r;
}

uint32_t rig_read(unsigned engine, uint32_t reg) {
	rig_set(GRBM_GFX_INDEX, ENGINE(engine));
	PACKET(0x40, 0x100204, reg / 4, 0, ADDRESS(RIG_RESULT));
	rig_set(GRBM_GFX_INDEX, BROADCAST);
	assert_int_equal(rig_run(), 0);
	return *rig_at(RIG_RESULT);
}

void rig_run_workload(unsigned vmid, enum workload_kind kind) {
	static const enum generation generations[SIM_GFX_COUNT] = {GFX8,  GFX9,  GFX10, GFX10,
								   GFX11, GFX11, GFX12};
	static struct commands commands;
	struct workload_settings settings = {
		.kind = kind,
		.generation = generations[rig.chip.gfx],
		.compute_units = rig.chip.dev_info.cu_active_number,
	};

	for (enum shader shader = 0; shader < SHADER_COUNT; shader++) {
		settings.shaders[shader] = RIG_SHADERS + UINT64_C(1024) * shader;
		shader_assemble(shader, settings.generation, rig_at(settings.shaders[shader]));
	}
	commands_record(&settings, 0, &commands);
	rig.vmid = vmid;
	for (size_t i = 0; i < commands.n_jobs; i++) {
		rig.ip = commands.jobs[i].compute_queue ? SIM_IP_COMPUTE : SIM_IP_GFX;
		rig_emit(commands.jobs[i].packets, commands.jobs[i].dwords);
		assert_int_equal(rig_run(), 0);
	}
	rig.vmid = RIG_OWNER;
	rig.ip = SIM_IP_GFX;
}

void rig_prepare_trace(void) {
	rig_set(rig.chip.gfx == SIM_GFX9 ? 0x372fc : 0x37390, 1);
	rig_set(0x31100, 0x0362c688);
}

void rig_arm_trace(uint64_t base, uint32_t size, bool all_vmids) {
	bool gfx11 = rig.chip.gfx >= SIM_GFX11;

	rig_set(GRBM_GFX_INDEX, ENGINE(0));
	if (rig.chip.gfx == SIM_GFX9) {
		rig_set(0x30cc0, base >> 12);
		rig_set(0x30cc4, size >> 12);
		rig_set(0x30cc8, 0xcf80 | all_vmids << 12);
		rig_set(0x30ccc, 0x00ffbfff);
		rig_set(0x30cd8, 0x06249249);
	} else {
		rig_set(gfx11 ? 0x367a4 : 0x8d04, size >> 12 << 8);
		rig_set(gfx11 ? 0x367a0 : 0x8d00, base >> 12);
		rig_set(gfx11 ? 0x367b4 : 0x8d14, 0x1fc00);
		rig_set(gfx11 ? 0x367b8 : 0x8d18, 0x003f0000 | rig.token_exclude);
		rig_set(gfx11 ? 0x367b0 : 0x8d1c, 0x80022f41 | all_vmids << 2);
	}
	rig_set(GRBM_GFX_INDEX, BROADCAST);
}

void rig_start_trace(uint32_t size, bool all_vmids) {
	rig_prepare_trace();
	rig_arm_trace(RIG_TRACE, size, all_vmids);
	rig_event(51);
	assert_int_equal(rig_run(), 0);
}

void rig_finish_trace(void) {
	rig_event(52);
	rig_event(55);
	assert_int_equal(rig_run(), 0);
}

void rig_prepare_counters(uint64_t base, uint32_t size) {
	bool gfx11 = rig.chip.gfx >= SIM_GFX11;

	rig_set(0x37390, 1);
	rig_set(0x37200, 4096 << 16);
	rig_set(0x37204, (uint32_t)base);
	rig_set(0x37208, base >> 32);
	rig_set(0x3720c, size);
	if (gfx11) {
		rig_set(0x3721c, 0x01010000 | (1 + rig.chip.dev_info.num_shader_engines));
	} else {
		rig_set(0x3727c, 1);
		rig_set(0x37280, 0x102);
	}
	rig_set(gfx11 ? 0x37220 : 0x37224, 0);
	PACKET(0x37, 0x110000, (gfx11 ? 0x37224 : 0x37228) / 4, 0, gfx11 ? 0xf841f840 : 0xf0f0f0f0,
	       gfx11 ? 0xf843f842 : 0xf0f0f0f0);
	rig_set(gfx11 ? 0x37228 : 0x3721c, 0);
	PACKET(0x37, 0x110000, (gfx11 ? 0x3722c : 0x37220) / 4, 0, gfx11 ? 0x38203800 : 0x09c001c0);
	rig_set(0x36d00, 0x00100009);
}

void rig_start_counters(void) {
	rig_set(0x36020, 0x10);
	rig_event(23);
	rig_set(0xb82c, 1);
	assert_int_equal(rig_run(), 0);
}

void assert_violation(enum sim_violation kind, const char *words) {
	if (rig.n_violations != 1 || !strstr(rig.message, words))
		fail_msg("%u violations instead of one with '%s': %s", rig.n_violations, words,
			 rig.message);
	assert_int_equal(rig.kind, kind);
	rig.n_violations = 0;
}

void assert_no_violation(void) {
	if (rig.n_violations > 0)
		fail_msg("%s: %s", rig.chip.name, rig.message);
}
