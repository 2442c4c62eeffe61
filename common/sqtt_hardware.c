/* SPDX-License-Identifier: MIT */
#include "common/sqtt_hardware.h"

#define GCN_CTRL 0x30cd4
#define GCN_CTRL_RESET_BUFFER 0x80000000

static void set_buffer_gfx8(struct pm4 *pm4, const struct sqtt_registers *reg, uint64_t page,
			    uint32_t pages) {
	reg->write(pm4, reg->base_high, page >> 32 & 0xf);
	reg->write(pm4, reg->base, page);
	reg->write(pm4, reg->size, pages);
	reg->write(pm4, GCN_CTRL, GCN_CTRL_RESET_BUFFER);
}

static void set_buffer_gfx10(struct pm4 *pm4, const struct sqtt_registers *reg, uint64_t page,
			     uint32_t pages) {
	reg->write(pm4, reg->size, pages << 8 | (page >> 32 & 0xf));
	reg->write(pm4, reg->base, page);
}

static void set_buffer_gfx12(struct pm4 *pm4, const struct sqtt_registers *reg, uint64_t page,
			     uint32_t pages) {
	reg->write(pm4, reg->size, pages);
	reg->write(pm4, reg->base, page);
	reg->write(pm4, reg->base_high, page >> 32 & 0x1fff);
	reg->write(pm4, reg->write_pointer, 0);
}

/* clang-format off */

/* Registers in the order of struct sqtt_registers. */
#define GFX8_REGISTERS(counter) {0x30cc0, 0x30cdc, 0x30cc4, 0x30cc8, 0x30ccc, 0x30cd8, \
	0x30ce4, 0x30ce8, counter, pm4_set_uconfig, pm4_set_uconfig}
#define GFX10_REGISTERS {0x8d00, 0, 0x8d04, 0x8d14, 0x8d18, 0x8d1c, \
	0x8d10, 0x8d20, 0x8d24, pm4_set_privileged, pm4_set_uconfig}
#define GFX11_REGISTERS {0x367a0, 0, 0x367a4, 0x367b4, 0x367b8, 0x367b0, \
	0x367bc, 0x367d0, 0x367e8, pm4_set_indexed, pm4_set_uconfig}
#define GFX12_REGISTERS {0x3679c, 0x367a0, 0x36798, 0x367b4, 0x367b8, 0x367b0, \
	0x367bc, 0x367d0, 0x367e8, pm4_set_pair, pm4_set_pair}

/* GCN has no setting without instruction tokens that a driver is known to use. */
#define GCN_FIELDS \
	.set_buffer = set_buffer_gfx8, .token_mask = 0x00ffbfff, .all_vmid_in_mask = 1 << 12, \
	.write_pointer_bits = 0x3fffffff, .finish_pending = 0x3ff, .finish_done = 0x3ff0000, \
	.busy = 1U << 30, .full = 1U << 31, \
	.perfmon_clock = 0x372fc, .always_resets_counters = true

#define RDNA_FIELDS(ctrl) \
	.mode_on = (ctrl) | 1, .mode_off = (ctrl), .instruction_tokens = 0x127, .unit_shift = 4, \
	.write_pointer_bits = 0x1fffffff, .finish_pending = 0xfff, .finish_done = 0xfff000, \
	.write_error = 1U << 24, .busy = 1U << 25, .awaits_finish = true

#define GFX10_TO_11_FIELDS(ctrl) \
	RDNA_FIELDS(ctrl), .set_buffer = set_buffer_gfx10, .all_vmid_in_mode = 1 << 2, \
	.events = {0x31100, 0xc362c688, 0xc062c688}, .always_resets_counters = true

#define OWNER_VMID 0xf0000000

static const struct sqtt_generation gfx8 = {
	GFX8_REGISTERS(0x8e40), GCN_FIELDS,
	.mask = 0xffffcf80, .mode_on = 0x02249249,
	.events = {0x9100, 0x03000000, 0, .privileged = true},
};

static const struct sqtt_generation gfx9 = {
	GFX8_REGISTERS(0x30cf0), GCN_FIELDS,
	.mask = 0xcf80, .mode_on = 0x06249249, .clears_status = true, .write_error = 1U << 28,
	.events = {0x31100, 0x0362c688, 0x0062c688},
};

static const struct sqtt_generation gfx10 = {
	GFX10_REGISTERS, GFX10_TO_11_FIELDS(0x80022f40),
	.mask = 0x1fc00, .token_mask = 0x003f0800, .perfmon_clock = 0x37390,
};

/* The sense of AUTO_FLUSH_MODE, bit 29, is inverted here. */
static const struct sqtt_generation gfx10_3 = {
	GFX10_REGISTERS, GFX10_TO_11_FIELDS(0xa0422f40),
	.mask = 0x1fc00, .token_mask = 0x003f1800, .perfmon_clock = 0x37390,
	.owner_vmid = OWNER_VMID,
};

static const struct sqtt_generation gfx11 = {
	GFX11_REGISTERS, GFX10_TO_11_FIELDS(0x80023d40),
	.mask = 0x15400, .token_mask = 0x003f1000, .traces_last_unit = true,
	.owner_vmid = OWNER_VMID,
};

/* Its all-VMID bit is in a privileged register, and writing that from a ring resets the GPU. */
static const struct sqtt_generation gfx12 = {
	GFX12_REGISTERS, RDNA_FIELDS(0x80405d40), .set_buffer = set_buffer_gfx12,
	.mask = 0x15400, .token_mask = 0x083f6000, .owner_vmid = OWNER_VMID,
	.events = {0x31120, 3, 0},
};

/* clang-format on */

const struct sqtt_generation *sqtt_generation(const struct chip *chip) {
	static const struct sqtt_generation *const generations[GFX_LEVEL_COUNT] = {
		[GFX8] = &gfx8,   [GFX9] = &gfx9,     [GFX10] = &gfx10, [GFX10_3] = &gfx10_3,
		[GFX11] = &gfx11, [GFX11_5] = &gfx11, [GFX12] = &gfx12,
	};

	return generations[chip->level];
}
