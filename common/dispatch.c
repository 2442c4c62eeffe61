/* SPDX-License-Identifier: MIT */
#include "common/dispatch.h"

#include <string.h>

#define COMPUTE_START_X 0xb810 /* Y and Z follow, as they do NUM_THREAD_X */
#define COMPUTE_NUM_THREAD_X 0xb81c
#define COMPUTE_PERFCOUNT_ENABLE 0xb82c
#define COMPUTE_PGM_LO 0xb830
#define COMPUTE_PGM_HI 0xb834
#define COMPUTE_PGM_RSRC1 0xb848
#define COMPUTE_PGM_RSRC2 0xb84c
#define COMPUTE_RESOURCE_LIMITS 0xb854
#define COMPUTE_USER_ACCUM_0 0xb890
#define COMPUTE_PGM_RSRC3 0xb8a0
#define COMPUTE_DISPATCH_INTERLEAVE 0xb8bc
#define COMPUTE_USER_DATA_0 0xb900
#define COMPUTE_DISPATCH_TUNNEL 0xb9f4

/* COMPUTE_STATIC_THREAD_MGMT_SE*: the CUs of each engine that may take waves. */
static const uint32_t cu_enable[CHIP_MAX_ENGINES] = {0xb858, 0xb85c, 0xb864, 0xb868,
						     0xb8ac, 0xb8b0, 0xb8b4, 0xb8b8};

#define THREADS 64
#define CODE_SIZE (4 * KIB)

/* COMPUTE_PGM_RSRC1. The numbers of registers are in the generation's blocks, less one. */
#define VGPRS(blocks) (blocks)
#define SGPRS(blocks) ((blocks) << 6)
#define FLOAT_MODE (0xc0 << 12)
#define DX10_CLAMP (1 << 21)
#define WGP_MODE (1 << 29)
#define MEM_ORDERED (1 << 30)
#define RSRC1_GCN (VGPRS(1) | SGPRS(1) | FLOAT_MODE | DX10_CLAMP)
#define RSRC1_RDNA (FLOAT_MODE | DX10_CLAMP | WGP_MODE | MEM_ORDERED)

/* COMPUTE_PGM_RSRC2 */
#define USER_SGPRS(count) ((count) << 1)
#define TGID_X_EN (1 << 7)

/* COMPUTE_DISPATCH_INITIATOR */
#define COMPUTE_SHADER_EN (1 << 0)
#define FORCE_START_AT_000 (1 << 2)
#define ORDER_MODE (1 << 6)
#define TUNNEL_ENABLE (1 << 13) /* from GFX10 */

/* s[0:1] is the data's address, s2 (ttmp9 on GFX12) the group, and v0 the thread. */
static const uint32_t code_gfx8[] = {
	0x8e028802,             /* s_lshl_b32 s2, s2, 8 */
	0x80000200,             /* s_add_u32 s0, s0, s2 */
	0x82018001,             /* s_addc_u32 s1, s1, 0 */
	0x24000082,             /* v_lshlrev_b32 v0, 2, v0 */
	0x28000000,             /* v_or_b32 v0, s0, v0 */
	0x7e020201,             /* v_mov_b32 v1, s1 */
	0xdc500000, 0x02000000, /* flat_load_dword v2, v[0:1] */
	0xbf8c0070,             /* s_waitcnt vmcnt(0) lgkmcnt(0) */
	0x32040481,             /* v_add_u32 v2, vcc, 1, v2 */
	0xdc700000, 0x00000200, /* flat_store_dword v[0:1], v2 */
	0xbf810000,             /* s_endpgm */
};

/* The rest are one program in four encodings: s_lshl_b32, s_add_u32, s_addc_u32 and v_lshlrev_b32
 * as above; a global load of v1 from v0 + s[0:1]; a wait; v1 += 1; a global store; s_endpgm. */
static const uint32_t code_gfx9[] = {
	0x8e028802, 0x80000200, 0x82018001, 0x24000082, 0xdc508000, 0x01000000,
	0xbf8c0f70, 0x68020281, 0xdc708000, 0x00000100, 0xbf810000,
};
static const uint32_t code_gfx10[] = {
	0x8f028802, 0x80000200, 0x82018001, 0x34000082, 0xdc308000, 0x01000000,
	0xbf8c3f70, 0x4a020281, 0xdc708000, 0x00000100, 0xbf810000,
};
static const uint32_t code_gfx11[] = {
	0x84028802, 0x80000200, 0x82018001, 0x30000082, 0xdc520000, 0x01000000,
	0xbf8903f7, 0x4a020281, 0xdc6a0000, 0x00000100, 0xbfb00000,
};
static const uint32_t code_gfx12[] = {
	0x84028875, 0x80000200, 0x82018001, 0x30000082, 0xee050000, 0x00000001, 0x00000000,
	0xbfc00000, 0x4a020281, 0xee068000, 0x00800000, 0x00000000, 0xbfb00000,
};

static const struct {
	const uint32_t *code;
	size_t size;
	uint32_t rsrc1;
} generations[GFX_LEVEL_COUNT] = {
	[GFX8] = {code_gfx8, sizeof(code_gfx8), RSRC1_GCN},
	[GFX9] = {code_gfx9, sizeof(code_gfx9), RSRC1_GCN},
	[GFX10] = {code_gfx10, sizeof(code_gfx10), RSRC1_RDNA | VGPRS(1)},
	[GFX10_3] = {code_gfx10, sizeof(code_gfx10), RSRC1_RDNA | VGPRS(1)},
	[GFX11] = {code_gfx11, sizeof(code_gfx11), RSRC1_RDNA | VGPRS(2)},
	[GFX11_5] = {code_gfx11, sizeof(code_gfx11), RSRC1_RDNA | VGPRS(2)},
	[GFX12] = {code_gfx12, sizeof(code_gfx12), FLOAT_MODE | WGP_MODE | VGPRS(2)},
};

uint64_t dispatch_buffer_size(unsigned groups) {
	return CODE_SIZE + ALIGN_UP((uint64_t)groups * THREADS * sizeof(uint32_t), 4 * KIB);
}

void dispatch_fill_buffer(const struct chip *chip, void *buffer, unsigned groups) {
	memset(buffer, 0, dispatch_buffer_size(groups));
	memcpy(buffer, generations[chip->level].code, generations[chip->level].size);
}

/* What a driver's preamble would have set. */
static void set_queue_state(struct pm4 *pm4, const struct chip *chip) {
	for (unsigned se = 0; se < (chip->level >= GFX11 ? CHIP_MAX_ENGINES : 4); se++)
		pm4_set_sh(pm4, cu_enable[se], se < chip->engines ? UINT32_MAX : 0);
	for (unsigned axis = 0; axis < 3; axis++)
		pm4_set_sh(pm4, COMPUTE_START_X + 4 * axis, 0);
	if (chip->level >= GFX10) {
		for (unsigned i = 0; i < 4; i++)
			pm4_set_sh(pm4, COMPUTE_USER_ACCUM_0 + 4 * i, 0);
		pm4_set_sh(pm4, COMPUTE_DISPATCH_TUNNEL, 0);
	}
	if (chip->level >= GFX11)
		pm4_set_sh(pm4, COMPUTE_DISPATCH_INTERLEAVE, 64);
}

static void bind_shader(struct pm4 *pm4, const struct chip *chip, uint64_t va) {
	uint64_t data = va + CODE_SIZE;

	pm4_set_sh(pm4, COMPUTE_PGM_LO, va >> 8);
	pm4_set_sh(pm4, COMPUTE_PGM_HI, va >> 40 & 0xff);
	pm4_set_sh(pm4, COMPUTE_PGM_RSRC1, generations[chip->level].rsrc1);
	pm4_set_sh(pm4, COMPUTE_PGM_RSRC2, USER_SGPRS(2) | TGID_X_EN);
	if (chip->level >= GFX10)
		pm4_set_sh(pm4, COMPUTE_PGM_RSRC3, 0);
	pm4_set_sh(pm4, COMPUTE_RESOURCE_LIMITS, 0);
	for (unsigned axis = 0; axis < 3; axis++)
		pm4_set_sh(pm4, COMPUTE_NUM_THREAD_X + 4 * axis, axis == 0 ? THREADS : 1);
	pm4_set_sh(pm4, COMPUTE_USER_DATA_0, data);
	pm4_set_sh(pm4, COMPUTE_USER_DATA_0 + 4, data >> 32);
}

int dispatch_build(const struct chip *chip, uint64_t va, unsigned groups, enum dispatch_style style,
		   struct pm4 *ret, struct error *error) {
	struct pm4 pm4;

	assert(groups > 0 && groups <= DISPATCH_MAX_GROUPS);
	pm4_begin(&pm4, chip->level, style == DISPATCH_COMPUTE_RING);
	pm4_flush_caches(&pm4);
	set_queue_state(&pm4, chip);
	if (style == DISPATCH_COUNTED)
		pm4_event(&pm4, PM4_PERFCOUNTER_START);
	if (style == DISPATCH_COUNTED || style == DISPATCH_UNCOUNTED)
		pm4_set_sh(&pm4, COMPUTE_PERFCOUNT_ENABLE, style == DISPATCH_COUNTED);
	bind_shader(&pm4, chip, va);
	PM4_PACKET(&pm4, PM4_DISPATCH_DIRECT | PM4_SHADER_COMPUTE, groups, 1, 1,
		   COMPUTE_SHADER_EN | FORCE_START_AT_000 | ORDER_MODE |
			   (chip->level >= GFX10 ? TUNNEL_ENABLE : 0));
	pm4_idle(&pm4);
	return pm4_finish_into(&pm4, ret, error);
}
