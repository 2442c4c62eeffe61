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

/* GCN's MASK, TOKEN_MASK and MODE. */
#define GCN_ALL_SIMDS (0xf << 8)
#define GCN_REG_STALL_EN (1 << 7)
#define GCN_ALL_VMID (1 << 12)
#define GCN_SPI_STALL_EN (1 << 14)
#define GCN_SQ_STALL_EN (1 << 15)
#define GFX8_RANDOM_SEED (0xffffU << 16)
#define GCN_MASK (GCN_ALL_SIMDS | GCN_REG_STALL_EN | GCN_SPI_STALL_EN | GCN_SQ_STALL_EN)
#define GCN_ALL_TOKENS_BUT_PERF 0xbfff
/* MISC, TIMESTAMP, REG, REG_CSPRIV and REG_CS, the starts and ends of waves, and the events. */
#define GCN_THIN_TOKENS 0x83ef
#define GCN_ALL_REGISTERS (0xff << 16)
/* A field of three bits for each of the seven stages. */
#define GCN_ALL_STAGES 01111111
#define GCN_MODE_ON (1 << 21)
#define GCN_AUTOFLUSH_EN (1 << 25)
#define GFX9_TC_PERF_EN (1 << 26)
#define GCN_MODE (GCN_ALL_STAGES | GCN_MODE_ON | GCN_AUTOFLUSH_EN)

/* RDNA's CTRL. GFX11 moved the fields from HIWATER to RT_FREQ. */
#define CTRL_ON 1
#define CTRL_ALL_VMID (1 << 2)
#define CTRL_HIWATER(level) ((level) << 6)
#define CTRL_LOWATER_OFFSET(offset) ((offset) << 20)
#define CTRL_AUTO_FLUSH_MODE (1 << 29)
#define CTRL_DRAW_EVENT_EN (1U << 31)
#define GFX10_REG_STALL_EN (1 << 9)
#define GFX10_SPI_STALL_EN (1 << 10)
#define GFX10_SQ_STALL_EN (1 << 11)
#define CTRL_UTIL_TIMER (1 << 13)
#define CTRL_RT_FREQ_4096_CLOCKS (2 << 16)
#define GFX11_REG_AT_HWM_STALL (2 << 9)
#define GFX11_SPI_STALL_EN (1 << 11)
#define GFX11_SQ_STALL_EN (1 << 12)
#define GFX12_UTIL_TIMER (1 << 14)
#define GFX10_CTRL (CTRL_HIWATER(5) | GFX10_REG_STALL_EN | GFX10_SPI_STALL_EN | GFX10_SQ_STALL_EN | \
	CTRL_UTIL_TIMER | CTRL_RT_FREQ_4096_CLOCKS | CTRL_DRAW_EVENT_EN)
#define GFX11_STALLS (CTRL_HIWATER(5) | GFX11_REG_AT_HWM_STALL | GFX11_SPI_STALL_EN | \
	GFX11_SQ_STALL_EN | CTRL_DRAW_EVENT_EN)

/* RDNA's MASK: the stages whose waves are traced. GFX11 has no VS, ES or LS. */
#define GFX10_STAGES (0x7f << SQTT_STAGES_SHIFT)
#define GFX11_STAGES (0x55 << SQTT_STAGES_SHIFT)

/* RDNA's TOKEN_MASK. */
#define EXCLUDE_VMEMEXEC (1 << 0)
#define EXCLUDE_ALUEXEC (1 << 1)
#define EXCLUDE_VALUINST (1 << 2)
#define EXCLUDE_WAVERDY (1 << 3)
#define EXCLUDE_IMMEDIATE (1 << 5)
#define EXCLUDE_INST (1 << 8)
#define EXCLUDE_UTILCTR (1 << 9)
#define EXCLUDE_WAVEALLOC (1 << 10)
#define GFX10_EXCLUDE_PERF (1 << 11)
#define BOP_EVENTS_INCLUDE (1 << 12)
#define GFX12_BOP_EVENTS_INCLUDE (1 << 13)
#define GFX12_EXCLUDE_BARRIER_WAIT (1 << 14)
/* SQDEC, SHDEC, GFXUDEC, COMP, CONTEXT and CONFIG. */
#define INCLUDE_REGISTERS (0x3f << 16)
#define GFX12_EXCLUDE_CP_ME_MC_RADDR (1 << 27)
/* Execution tokens name no wave, so nothing can be timed by them. */
#define RDNA_TOKENS (INCLUDE_REGISTERS | EXCLUDE_VMEMEXEC | EXCLUDE_ALUEXEC)

/* SPI_CONFIG_CNTL. Beside the events it has fields that must keep the kernel's values. */
#define SPI_GPR_WRITE_PRIORITY 0x2c688
#define SPI_EXP_PRIORITY_ORDER (3 << 21)
#define SPI_SQG_EVENTS (3 << 24)
#define SPI_PS_PKR_PRIORITY (3U << 30)
#define GFX9_SPI_CONFIG (SPI_GPR_WRITE_PRIORITY | SPI_EXP_PRIORITY_ORDER)
#define GFX10_SPI_CONFIG (GFX9_SPI_CONFIG | SPI_PS_PKR_PRIORITY)
/* SPI_SQG_EVENT_CTL. */
#define GFX12_SQG_EVENTS 3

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
	.set_buffer = set_buffer_gfx8, .all_vmid_in_mask = GCN_ALL_VMID, \
	.token_mask = GCN_ALL_TOKENS_BUT_PERF | GCN_ALL_REGISTERS, \
	.thinning = GCN_ALL_TOKENS_BUT_PERF ^ GCN_THIN_TOKENS, \
	.write_pointer_bits = 0x3fffffff, .finish_pending = 0x3ff, .finish_done = 0x3ff0000, \
	.busy = 1U << 30, .full = 1U << 31, \
	.perfmon_clock = 0x372fc, .always_resets_counters = true

#define RDNA_FIELDS(ctrl) \
	.mode_on = (ctrl) | CTRL_ON, .mode_off = (ctrl), .unit_shift = 4, \
	.instruction_tokens = EXCLUDE_VALUINST | EXCLUDE_IMMEDIATE | EXCLUDE_INST, \
	.thinning = EXCLUDE_WAVERDY | EXCLUDE_UTILCTR | EXCLUDE_WAVEALLOC, \
	.write_pointer_bits = 0x1fffffff, .finish_pending = 0xfff, .finish_done = 0xfff000, \
	.write_error = 1U << 24, .busy = 1U << 25, .awaits_finish = true

#define GFX10_TO_11_FIELDS(ctrl) \
	RDNA_FIELDS(ctrl), .set_buffer = set_buffer_gfx10, .all_vmid_in_mode = CTRL_ALL_VMID, \
	.events = {0x31100, GFX10_SPI_CONFIG | SPI_SQG_EVENTS, GFX10_SPI_CONFIG}, \
	.always_resets_counters = true

#define OWNER_VMID 0xf0000000

static const struct sqtt_generation gfx8 = {
	GFX8_REGISTERS(0x8e40), GCN_FIELDS,
	.mask = GCN_MASK | GFX8_RANDOM_SEED, .mode_on = GCN_MODE,
	.events = {0x9100, SPI_SQG_EVENTS, 0, .privileged = true},
};

static const struct sqtt_generation gfx9 = {
	GFX8_REGISTERS(0x30cf0), GCN_FIELDS,
	.mask = GCN_MASK, .mode_on = GCN_MODE | GFX9_TC_PERF_EN,
	.clears_status = true, .write_error = 1U << 28,
	.events = {0x31100, GFX9_SPI_CONFIG | SPI_SQG_EVENTS, GFX9_SPI_CONFIG},
};

static const struct sqtt_generation gfx10 = {
	GFX10_REGISTERS, GFX10_TO_11_FIELDS(GFX10_CTRL),
	.mask = GFX10_STAGES, .token_mask = RDNA_TOKENS | GFX10_EXCLUDE_PERF,
	.perfmon_clock = 0x37390,
};

/* The sense of AUTO_FLUSH_MODE is inverted here. */
static const struct sqtt_generation gfx10_3 = {
	GFX10_REGISTERS,
	GFX10_TO_11_FIELDS(GFX10_CTRL | CTRL_LOWATER_OFFSET(4) | CTRL_AUTO_FLUSH_MODE),
	.mask = GFX10_STAGES, .token_mask = RDNA_TOKENS | GFX10_EXCLUDE_PERF | BOP_EVENTS_INCLUDE,
	.perfmon_clock = 0x37390, .owner_vmid = OWNER_VMID,
};

static const struct sqtt_generation gfx11 = {
	GFX11_REGISTERS,
	GFX10_TO_11_FIELDS(GFX11_STALLS | CTRL_UTIL_TIMER | CTRL_RT_FREQ_4096_CLOCKS),
	.mask = GFX11_STAGES, .token_mask = RDNA_TOKENS | BOP_EVENTS_INCLUDE,
	.traces_last_unit = true, .owner_vmid = OWNER_VMID,
};

/* Its all-VMID bit is in a privileged register, and writing that from a ring resets the GPU. */
static const struct sqtt_generation gfx12 = {
	GFX12_REGISTERS, .set_buffer = set_buffer_gfx12,
	RDNA_FIELDS(GFX11_STALLS | GFX12_UTIL_TIMER | CTRL_LOWATER_OFFSET(4)),
	.mask = GFX11_STAGES, .owner_vmid = OWNER_VMID,
	.token_mask = RDNA_TOKENS | GFX12_BOP_EVENTS_INCLUDE | GFX12_EXCLUDE_BARRIER_WAIT |
		GFX12_EXCLUDE_CP_ME_MC_RADDR,
	.events = {0x31120, GFX12_SQG_EVENTS, 0},
};

/* clang-format on */

const struct sqtt_generation *sqtt_generation(const struct chip *chip) {
	static const struct sqtt_generation *const generations[GFX_LEVEL_COUNT] = {
		[GFX8] = &gfx8,   [GFX9] = &gfx9,     [GFX10] = &gfx10, [GFX10_3] = &gfx10_3,
		[GFX11] = &gfx11, [GFX11_5] = &gfx11, [GFX12] = &gfx12,
	};

	return generations[chip->level];
}
