/* SPDX-License-Identifier: MIT */
#pragma once

/* Building command buffers for the GPU's command processor. Registers are byte addresses. */

#include "common/gfx.h"
#include "common/util/error.h"

/* The size field of an indirect buffer has 20 bits. */
#define PM4_MAX_DWORDS 0xffff8U

/* Grows as needed. Running out of memory is remembered, and reported by pm4_finish_into(). */
struct pm4 {
	uint32_t *dwords;
	size_t count, capacity;
	enum gfx_level level;
	bool compute_ring;
	bool out_of_memory;
};

enum pm4_opcode {
	PM4_DISPATCH_DIRECT = 0x15,
	PM4_COND_EXEC = 0x22,
	PM4_CONTEXT_CONTROL = 0x28,
	PM4_WRITE_DATA = 0x37,
	PM4_WAIT_REG_MEM = 0x3c,
	PM4_COPY_DATA = 0x40,
	PM4_PFP_SYNC_ME = 0x42,
	PM4_SURFACE_SYNC = 0x43,
	PM4_EVENT_WRITE = 0x46,
	PM4_DMA_DATA = 0x50,
	PM4_ACQUIRE_MEM = 0x58,
	PM4_SET_SH_REG = 0x76,
	PM4_SET_UCONFIG_REG = 0x79,
	PM4_SET_UCONFIG_REG_PAIRS = 0xbe,
};

/* Header bits, to be ORed into an opcode. */
#define PM4_SHADER_COMPUTE (2U << 8)
#define PM4_RESET_FILTER_CAM (4U << 8)

enum pm4_event {
	PM4_CS_PARTIAL_FLUSH = 0x407,
	PM4_PS_PARTIAL_FLUSH = 0x410,
	PM4_PERFCOUNTER_START = 23,
	PM4_PERFCOUNTER_STOP = 24,
	PM4_THREAD_TRACE_START = 51,
	PM4_THREAD_TRACE_STOP = 52,
	PM4_THREAD_TRACE_FINISH = 55,
};

/* This register chooses which copy of a block the following register accesses reach. */
#define GRBM_GFX_INDEX 0x30800
#define GRBM_ARRAY(sa) ((uint32_t)(sa) << 8)
#define GRBM_ENGINE(se) ((uint32_t)(se) << 16)
#define GRBM_ALL_ARRAYS 0x20000000U
#define GRBM_ALL_INSTANCES 0x40000000U
#define GRBM_ALL_ENGINES 0x80000000U
#define GRBM_BROADCAST (GRBM_ALL_ARRAYS | GRBM_ALL_INSTANCES | GRBM_ALL_ENGINES)

void pm4_begin(struct pm4 *pm4, enum gfx_level level, bool compute_ring);
/* Pads it to the length that the ring needs and moves it to `ret`, or frees it on failure. */
int pm4_finish_into(struct pm4 *pm4, struct pm4 *ret, struct error *error);
void pm4_done(struct pm4 *pm4);

void pm4_packet(struct pm4 *pm4, unsigned opcode, const uint32_t *body, size_t count);
#define PM4_PACKET(pm4, opcode, ...)                                                               \
	pm4_packet(pm4, opcode, (const uint32_t[]){__VA_ARGS__},                                   \
		   sizeof((const uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t))

void pm4_set_sh(struct pm4 *pm4, uint32_t reg, uint32_t value);
void pm4_set_uconfig(struct pm4 *pm4, uint32_t reg, uint32_t value);
/* For a user-config register that exists once per engine or instance. From GFX10 the gfx ring
 * drops a write that repeats a register's last value, even if GRBM_GFX_INDEX has changed since;
 * this write always gets through. */
void pm4_set_indexed(struct pm4 *pm4, uint32_t reg, uint32_t value);
/* The packet of GFX12's drivers, which is never dropped either. */
void pm4_set_pair(struct pm4 *pm4, uint32_t reg, uint32_t value);
void pm4_set_privileged(struct pm4 *pm4, uint32_t reg, uint32_t value);
/* Feeds one line of 8 dwords to a register that is the data port of a RAM. */
void pm4_write_port(struct pm4 *pm4, uint32_t reg, const uint32_t line[static 8]);

void pm4_event(struct pm4 *pm4, enum pm4_event event);
/* Writes back and invalidates the shader caches and L2. */
void pm4_flush_caches(struct pm4 *pm4);
/* Waits for the ring's shaders, then flushes the caches. */
void pm4_idle(struct pm4 *pm4);
/* Has no timeout: bits that never clear hang the ring. */
void pm4_wait_clear(struct pm4 *pm4, uint32_t reg, uint32_t mask);

void pm4_store(struct pm4 *pm4, uint64_t address, uint32_t value);
void pm4_store_register(struct pm4 *pm4, uint64_t address, uint32_t reg);
void pm4_store_timestamp(struct pm4 *pm4, uint64_t address);
/* Copies through L2, and holds up the ring until it is done. */
void pm4_copy(struct pm4 *pm4, uint64_t to, uint64_t from, uint64_t size);
