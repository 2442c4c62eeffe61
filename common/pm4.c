/* SPDX-License-Identifier: MIT */
#include "common/pm4.h"

#include <string.h>

#include "common/util/array.h"

#define SH_BASE 0xb000
#define UCONFIG_BASE 0x30000
#define NOP_PAD 0xffff1000U

/* The first word of COPY_DATA and WRITE_DATA: source, destination and flags. */
#define FROM_REGISTER 0x4U
#define FROM_IMMEDIATE 0x5U
#define FROM_TIMESTAMP 0x9U
#define TO_PORT 0x10000U
#define TO_L2 0x200U
#define TO_PRIVILEGED 0x400U
#define TO_MEMORY 0x500U
#define COPY_64_BITS 0x10000U
#define CONFIRM 0x100000U

#define DMA_THROUGH_L2 0x60300000U
#define DMA_HOLD_RING 0x80000000U
#define DMA_AFTER_EARLIER_WRITES 0x40000000U

#define WAIT_EQUAL 3
#define WAIT_POLL_INTERVAL 4

#define LOW(address) ((uint32_t)(address))
#define HIGH(address) ((uint32_t)((address) >> 32))

static const struct {
	uint32_t all_caches; /* CP_COHER_CNTL, or from GFX10 GCR_CNTL */
	uint32_t max_copy;   /* bytes in one DMA_DATA packet */
} generations[GFX_LEVEL_COUNT] = {
	[GFX8] = {0x28c40000, 0x1fffe0}, [GFX9] = {0x28c40000, 0x3ffffe0},
	[GFX10] = {0xc3b1, 0x3ffffe0},   [GFX10_3] = {0xc3b1, 0x3ffffe0},
	[GFX11] = {0xc3b1, 0x7fe0},      [GFX11_5] = {0xc3b1, 0x7fe0},
	[GFX12] = {0xc181, 0x7fe0},
};

static void append(struct pm4 *pm4, const uint32_t *dwords, size_t count) {
	if (pm4->out_of_memory || !ARRAY_GROW(pm4->dwords, pm4->capacity, pm4->count + count)) {
		pm4->out_of_memory = true;
		return;
	}
	memcpy(pm4->dwords + pm4->count, dwords, count * sizeof(*dwords));
	pm4->count += count;
}

void pm4_begin(struct pm4 *pm4, enum gfx_level level, bool compute_ring) {
	*pm4 = (struct pm4){.level = level, .compute_ring = compute_ring};
	if (!compute_ring)
		PM4_PACKET(pm4, PM4_CONTEXT_CONTROL, 0x80000000, 0x80000000);
}

static int pad_and_check(struct pm4 *pm4, struct error *error) {
	while (pm4->count % 8 != 0 && !pm4->out_of_memory)
		append(pm4, &(const uint32_t){NOP_PAD}, 1);
	if (pm4->out_of_memory)
		return error_oom(error);
	if (pm4->count > PM4_MAX_DWORDS)
		return error_set(error, -E2BIG, "a command buffer of %zu dwords is too long",
				 pm4->count);
	return 0;
}

int pm4_finish_into(struct pm4 *pm4, struct pm4 *ret, struct error *error) {
	int r = pad_and_check(pm4, error);

	if (r < 0)
		pm4_done(pm4);
	else
		*ret = TAKE(*pm4, (struct pm4){0});
	return r;
}

void pm4_done(struct pm4 *pm4) {
	free(pm4->dwords);
	*pm4 = (struct pm4){0};
}

void pm4_packet(struct pm4 *pm4, unsigned opcode, const uint32_t *body, size_t count) {
	uint32_t header =
		3U << 30 | (uint32_t)(count - 1) << 16 | (opcode & 0xff) << 8 | opcode >> 8;

	append(pm4, &header, 1);
	append(pm4, body, count);
}

void pm4_set_sh(struct pm4 *pm4, uint32_t reg, uint32_t value) {
	PM4_PACKET(pm4, PM4_SET_SH_REG, (reg - SH_BASE) / 4, value);
}

void pm4_set_uconfig(struct pm4 *pm4, uint32_t reg, uint32_t value) {
	PM4_PACKET(pm4, PM4_SET_UCONFIG_REG, (reg - UCONFIG_BASE) / 4, value);
}

/* The bit hangs a compute ring. */
static unsigned filter_reset(const struct pm4 *pm4) {
	return pm4->level >= GFX10 && !pm4->compute_ring ? PM4_RESET_FILTER_CAM : 0;
}

void pm4_set_indexed(struct pm4 *pm4, uint32_t reg, uint32_t value) {
	PM4_PACKET(pm4, PM4_SET_UCONFIG_REG | filter_reset(pm4), (reg - UCONFIG_BASE) / 4, value);
}

void pm4_set_pair(struct pm4 *pm4, uint32_t reg, uint32_t value) {
	PM4_PACKET(pm4, PM4_SET_UCONFIG_REG_PAIRS | filter_reset(pm4), (reg - UCONFIG_BASE) / 4,
		   value);
}

void pm4_set_privileged(struct pm4 *pm4, uint32_t reg, uint32_t value) {
	PM4_PACKET(pm4, PM4_COPY_DATA, FROM_IMMEDIATE | TO_PRIVILEGED, value, 0, reg / 4, 0);
}

void pm4_write_port(struct pm4 *pm4, uint32_t reg, const uint32_t line[static 8]) {
	uint32_t body[11] = {TO_PORT | CONFIRM, reg / 4, 0};

	memcpy(body + 3, line, 8 * sizeof(*line));
	pm4_packet(pm4, PM4_WRITE_DATA, body, ELEMENTSOF(body));
}

void pm4_event(struct pm4 *pm4, enum pm4_event event) {
	PM4_PACKET(pm4, PM4_EVENT_WRITE, event);
}

void pm4_flush_caches(struct pm4 *pm4) {
	uint32_t caches = generations[pm4->level].all_caches;
	uint32_t size_high = pm4->compute_ring ? 0xff : 0xffffff;

	if (pm4->level >= GFX10) {
		PM4_PACKET(pm4, PM4_ACQUIRE_MEM, 0, UINT32_MAX, size_high, 0, 0, 10, caches);
	} else if (pm4->compute_ring) {
		PM4_PACKET(pm4, PM4_ACQUIRE_MEM | PM4_SHADER_COMPUTE, caches, UINT32_MAX, size_high,
			   0, 0, 10);
	} else {
		/* Here the prefetcher runs the flush, and it is ahead of the engine. */
		PM4_PACKET(pm4, PM4_PFP_SYNC_ME, 0);
		if (pm4->level == GFX9)
			PM4_PACKET(pm4, PM4_ACQUIRE_MEM, caches, UINT32_MAX, size_high, 0, 0, 10);
		else
			PM4_PACKET(pm4, PM4_SURFACE_SYNC, caches, UINT32_MAX, 0, 10);
	}
}

void pm4_idle(struct pm4 *pm4) {
	if (!pm4->compute_ring)
		pm4_event(pm4, PM4_PS_PARTIAL_FLUSH);
	pm4_event(pm4, PM4_CS_PARTIAL_FLUSH);
	pm4_flush_caches(pm4);
}

void pm4_wait_clear(struct pm4 *pm4, uint32_t reg, uint32_t mask) {
	PM4_PACKET(pm4, PM4_WAIT_REG_MEM, WAIT_EQUAL, reg / 4, 0, 0, mask, WAIT_POLL_INTERVAL);
}

void pm4_store(struct pm4 *pm4, uint64_t address, uint32_t value) {
	PM4_PACKET(pm4, PM4_WRITE_DATA, TO_MEMORY | CONFIRM, LOW(address), HIGH(address), value);
}

void pm4_store_register(struct pm4 *pm4, uint64_t address, uint32_t reg) {
	PM4_PACKET(pm4, PM4_COPY_DATA, FROM_REGISTER | TO_L2 | CONFIRM, reg / 4, 0, LOW(address),
		   HIGH(address));
}

void pm4_store_timestamp(struct pm4 *pm4, uint64_t address) {
	PM4_PACKET(pm4, PM4_COPY_DATA, FROM_TIMESTAMP | TO_MEMORY | COPY_64_BITS | CONFIRM, 0, 0,
		   LOW(address), HIGH(address));
}

void pm4_copy(struct pm4 *pm4, uint64_t to, uint64_t from, uint64_t size) {
	for (uint64_t done = 0; done < size;) {
		uint32_t part = MIN(size - done, generations[pm4->level].max_copy);

		PM4_PACKET(pm4, PM4_DMA_DATA,
			   DMA_THROUGH_L2 | (done + part == size ? DMA_HOLD_RING : 0),
			   LOW(from + done), HIGH(from + done), LOW(to + done), HIGH(to + done),
			   part | (done == 0 ? DMA_AFTER_EARLIER_WRITES : 0));
		done += part;
	}
}
