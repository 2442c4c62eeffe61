/* SPDX-License-Identifier: MIT */
/* The simulated GPU on a bench: flat memory, no kernel, and packets written one by one. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* After the four that it needs. */
#include <cmocka.h>

#include "sim/gpu/gpu.h"
#include "sim/workload/commands.h"

/* Every VMID maps the first 16 GiB of each half of the address space, to the same memory. */
#define RIG_MAPPED (UINT64_C(16) << 30)
#define RIG_UNMAPPED (UINT64_C(64) << 30)
#define RIG_RESULT 0x10000
#define RIG_SHADERS (UINT64_C(12) << 30)
#define RIG_COMMANDS (UINT64_C(13) << 30)
#define RIG_TRACE (UINT64_C(14) << 30)
#define RIG_RING (UINT64_C(15) << 30)
#define RIG_OWNER 1 /* the reserved VMID */

#define GRBM_GFX_INDEX 0x30800
#define BROADCAST 0xe0000000
#define ENGINE(index) (0x40000000 | (index) << 16)

extern struct rig {
	struct sim_chip chip;
	struct sim_gpu *gpu;
	uint8_t *memory;
	uint64_t now_ns;
	bool reserved;
	enum sim_ip ip; /* of the next job, like the VMID */
	unsigned vmid;
	uint32_t dwords;
	uint32_t token_exclude; /* for the next trace, from GFX10 */
	unsigned n_violations;
	enum sim_violation kind; /* of the first, like the message */
	char message[SIM_ERROR_SIZE];
} rig;

/* A new GPU, at the profile level and with a reserved VMID. */
void rig_open(const char *chip, unsigned faults);
void rig_open_chip(const struct sim_chip *chip, unsigned faults);
int rig_close(void **state);

uint32_t *rig_at(uint64_t address);
void rig_emit(const uint32_t *dwords, size_t count);

#define DWORDS(...)                                                                                \
	(const uint32_t[]){__VA_ARGS__}, sizeof((const uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t)
#define PACKET(opcode, ...) rig_packet(opcode, 0, DWORDS(__VA_ARGS__))
#define ADDRESS(address) (uint32_t)(address), (uint32_t)((uint64_t)(address) >> 32)

void rig_packet(unsigned opcode, unsigned flags, const uint32_t *body, size_t count);

/* Writes a register of any kind in the proper way. */
void rig_set(uint32_t reg, uint32_t value);
void rig_event(unsigned event);
void rig_poll(uint32_t reg, unsigned function, uint32_t reference, uint32_t mask);

/* Runs what was emitted, lets time pass until it has ended, and returns its result. */
int rig_run(void);
uint32_t rig_read(unsigned engine, uint32_t reg);

/* Runs a round of the sample workload. */
void rig_run_workload(unsigned vmid, enum workload_kind kind);

/* These emit a start on engine 0 of GFX9 to GFX11.5, in steps between which a test can go wrong. */
void rig_prepare_trace(void);
void rig_arm_trace(uint64_t base, uint32_t size, bool all_vmids);
void rig_start_trace(uint32_t size, bool all_vmids);
void rig_finish_trace(void);

/* Counts the L0 requests of the first two TCPs, on GFX10 and later. A sample is two lines. */
void rig_prepare_counters(uint64_t base, uint32_t size);
void rig_start_counters(void);

/* Asserts that there was just one violation, and forgets it. */
void assert_violation(enum sim_violation kind, const char *words);
void assert_no_violation(void);
