/* SPDX-License-Identifier: MIT */
#include "sim/workload/shaders.h"

#include <string.h>

#define S_CODE_END 0xbf9f0000
#define PADDING_DWORDS 5

/* clang-format off */
enum snippet {
	END, LOOP, END_LOOP, INNER_LOOP, END_INNER_LOOP, BARRIER,
	LOAD_DESCRIPTORS, WAIT_SCALAR, WAIT_LDS, WAIT_LOAD, WAIT_SAMPLE,
	ADDRESS, NEXT_ADDRESS, COORDINATE, NEXT_COORDINATE,
	LOAD_A, LOAD_B, STORE, SAMPLE_A, SAMPLE_B, LDS_WRITE, LDS_READ,
	SUBTRACT, SQUARE, DOT_Y, DOT_Z, RSQ, RCP, EXP, CLAMP, ADD_RED, ADD_GREEN, ADD_BLUE,
	EXPORT_POSITION, EXPORT_COLOUR,
	SNIPPET_COUNT,
};

/* A generation that is left out has the encoding of the one before. Comments are in GFX10's terms. */
static const struct encoding {
	size_t dwords;
	uint32_t code[3];
} encodings[SNIPPET_COUNT][GENERATION_COUNT] = {
	/* s_load_dwordx16 s[8:23], s[0:1], 0x0 */
	[LOAD_DESCRIPTORS] = {{2, {0xc0120200, 0x00000000}},
		[GFX10] = {2, {0xf4100200, 0xfa000000}}, [GFX11] = {2, {0xf4100200, 0xf8000000}},
		[GFX12] = {2, {0xf4008200, 0xf8000000}}},
	/* s_waitcnt lgkmcnt(0) */
	[WAIT_SCALAR] = {{1, {0xbf8c007f}}, [GFX9] = {1, {0xbf8cc07f}},
		[GFX11] = {1, {0xbf89fc07}}, [GFX12] = {1, {0xbfc70000}}},
	/* s_waitcnt lgkmcnt(0) */
	[WAIT_LDS] = {{1, {0xbf8c007f}}, [GFX9] = {1, {0xbf8cc07f}}, [GFX11] = {1, {0xbf89fc07}},
		[GFX12] = {1, {0xbfc60000}}},
	/* s_waitcnt vmcnt(0) */
	[WAIT_LOAD] = {{1, {0xbf8c0f70}}, [GFX10] = {1, {0xbf8c3f70}}, [GFX11] = {1, {0xbf8903f7}},
		[GFX12] = {1, {0xbfc00000}}},
	/* s_waitcnt vmcnt(0) */
	[WAIT_SAMPLE] = {{1, {0xbf8c0f70}}, [GFX10] = {1, {0xbf8c3f70}},
		[GFX11] = {1, {0xbf8903f7}}, [GFX12] = {1, {0xbfc20000}}},
	/* v_lshlrev_b32 v1, 4, v0 */
	[ADDRESS] = {{1, {0x24020084}}, [GFX10] = {1, {0x34020084}}, [GFX11] = {1, {0x30020084}}},
	/* v_add_nc_u32 v1, 0x400, v1 */
	[NEXT_ADDRESS] = {{2, {0x320202ff, 0x00000400}}, [GFX9] = {2, {0x680202ff, 0x00000400}},
		[GFX10] = {2, {0x4a0202ff, 0x00000400}}},
	/* v_cvt_f32_u32 v2, v0 */
	[COORDINATE] = {{1, {0x7e040d00}}},
	/* v_add_f32 v3, 0x3b800000, v3 */
	[NEXT_COORDINATE] = {{2, {0x020606ff, 0x3b800000}},
		[GFX10] = {2, {0x060606ff, 0x3b800000}}},
	/* buffer_load_dwordx4 v[4:7], v1, s[8:11], 0 offen */
	[LOAD_A] = {{2, {0xe05c1000, 0x80020401}}, [GFX10] = {2, {0xe0381000, 0x80020401}},
		[GFX11] = {2, {0xe05c0000, 0x80420401}},
		[GFX12] = {3, {0xc405c07c, 0x40801004, 0x00000001}}},
	/* buffer_load_dwordx4 v[8:11], v1, s[8:11], 0 offen offset:16 */
	[LOAD_B] = {{2, {0xe05c1010, 0x80020801}}, [GFX10] = {2, {0xe0381010, 0x80020801}},
		[GFX11] = {2, {0xe05c0010, 0x80420801}},
		[GFX12] = {3, {0xc405c07c, 0x40801008, 0x00001001}}},
	/* buffer_store_dwordx4 v[12:15], v1, s[8:11], 0 offen */
	[STORE] = {{2, {0xe07c1000, 0x80020c01}}, [GFX10] = {2, {0xe0781000, 0x80020c01}},
		[GFX11] = {2, {0xe0740000, 0x80420c01}},
		[GFX12] = {3, {0xc407407c, 0x4080100c, 0x00000001}}},
	/* image_sample v[4:7], v[2:3], s[12:19], s[20:23] dmask:0xf dim:SQ_RSRC_IMG_2D */
	[SAMPLE_A] = {{2, {0xf0800f00, 0x00a30402}}, [GFX10] = {2, {0xf0800f08, 0x00a30402}},
		[GFX11] = {2, {0xf06c0f04, 0x14030402}},
		[GFX12] = {3, {0xe7c6c001, 0x0a001804, 0x00000302}}},
	/* image_sample v[8:11], v[2:3], s[12:19], s[20:23] dmask:0xf dim:SQ_RSRC_IMG_2D */
	[SAMPLE_B] = {{2, {0xf0800f00, 0x00a30802}}, [GFX10] = {2, {0xf0800f08, 0x00a30802}},
		[GFX11] = {2, {0xf06c0f04, 0x14030802}},
		[GFX12] = {3, {0xe7c6c001, 0x0a001808, 0x00000302}}},
	/* ds_write_b128 v1, v[4:7] */
	[LDS_WRITE] = {{2, {0xd9be0000, 0x00000401}}, [GFX10] = {2, {0xdb7c0000, 0x00000401}}},
	/* ds_read_b128 v[8:11], v1 offset:16 */
	[LDS_READ] = {{2, {0xd9fe0010, 0x08000001}}, [GFX10] = {2, {0xdbfc0010, 0x08000001}}},
	/* s_barrier */
	[BARRIER] = {{1, {0xbf8a0000}}, [GFX11] = {1, {0xbfbd0000}},
		[GFX12] = {2, {0xbe804ec1, 0xbf94ffff}}},
	/* v_sub_f32 v4, v4, v2 */
	[SUBTRACT] = {{1, {0x04080504}}, [GFX10] = {1, {0x08080504}}},
	/* v_mul_f32 v16, v4, v4 */
	[SQUARE] = {{1, {0x0a200904}}, [GFX10] = {1, {0x10200904}}},
	/* v_fma_f32 v16, v5, v5, v16 */
	[DOT_Y] = {{2, {0xd1cb0010, 0x04420b05}}, [GFX10] = {2, {0xd54b0010, 0x04420b05}},
		[GFX11] = {2, {0xd6130010, 0x04420b05}}},
	/* v_fma_f32 v16, v6, v6, v16 */
	[DOT_Z] = {{2, {0xd1cb0010, 0x04420d06}}, [GFX10] = {2, {0xd54b0010, 0x04420d06}},
		[GFX11] = {2, {0xd6130010, 0x04420d06}}},
	/* v_rsq_f32 v17, v16 */
	[RSQ] = {{1, {0x7e224910}}, [GFX10] = {1, {0x7e225d10}}},
	/* v_rcp_f32 v17, v16 */
	[RCP] = {{1, {0x7e224510}}, [GFX10] = {1, {0x7e225510}}},
	/* v_exp_f32 v17, v17 */
	[EXP] = {{1, {0x7e224111}}, [GFX10] = {1, {0x7e224b11}}},
	/* v_max_f32 v17, 0, v17 */
	[CLAMP] = {{1, {0x16222280}}, [GFX10] = {1, {0x20222280}}, [GFX12] = {1, {0x2c222280}}},
	/* v_fma_f32 v12, v8, v17, v12 */
	[ADD_RED] = {{2, {0xd1cb000c, 0x04322308}}, [GFX10] = {2, {0xd54b000c, 0x04322308}},
		[GFX11] = {2, {0xd613000c, 0x04322308}}},
	/* v_fma_f32 v13, v9, v17, v13 */
	[ADD_GREEN] = {{2, {0xd1cb000d, 0x04362309}}, [GFX10] = {2, {0xd54b000d, 0x04362309}},
		[GFX11] = {2, {0xd613000d, 0x04362309}}},
	/* v_fma_f32 v14, v10, v17, v14 */
	[ADD_BLUE] = {{2, {0xd1cb000e, 0x043a230a}}, [GFX10] = {2, {0xd54b000e, 0x043a230a}},
		[GFX11] = {2, {0xd613000e, 0x043a230a}}},
	/* exp pos0 v12, v13, v14, v15 done */
	[EXPORT_POSITION] = {{2, {0xc40008cf, 0x0f0e0d0c}},
		[GFX10] = {2, {0xf80008cf, 0x0f0e0d0c}}},
	/* exp mrt0 v12, v13, v14, v15 done vm */
	[EXPORT_COLOUR] = {{2, {0xc400180f, 0x0f0e0d0c}}, [GFX10] = {2, {0xf800180f, 0x0f0e0d0c}},
		[GFX11] = {2, {0xf800080f, 0x0f0e0d0c}}},
	/* s_mov_b32 s4, 0 */
	[LOOP] = {{1, {0xbe840080}}, [GFX10] = {1, {0xbe840380}}, [GFX11] = {1, {0xbe840080}}},
	/* s_add_i32 s4, s4, 1; s_cmp_lt_u32 s4, 8; s_cbranch_scc1 0 */
	[END_LOOP] = {{3, {0x81048104, 0xbf0a8804, 0xbf850000}},
		[GFX11] = {3, {0x81048104, 0xbf0a8804, 0xbfa20000}}},
	/* s_mov_b32 s5, 0 */
	[INNER_LOOP] = {{1, {0xbe850080}}, [GFX10] = {1, {0xbe850380}},
		[GFX11] = {1, {0xbe850080}}},
	/* s_add_i32 s5, s5, 1; s_cmp_lt_u32 s5, 8; s_cbranch_scc1 0 */
	[END_INNER_LOOP] = {{3, {0x81058105, 0xbf0a8805, 0xbf850000}},
		[GFX11] = {3, {0x81058105, 0xbf0a8805, 0xbfa20000}}},
	/* s_endpgm */
	[END] = {{1, {0xbf810000}}, [GFX11] = {1, {0xbfb00000}}},
};

#define PROLOGUE LOAD_DESCRIPTORS, ADDRESS, COORDINATE, WAIT_SCALAR
#define DISTANCE SUBTRACT, SQUARE, DOT_Y, DOT_Z
#define ACCUMULATE ADD_RED, ADD_GREEN, ADD_BLUE

static const struct {
	struct shader_info info;
	uint8_t snippets[48];
} shaders[SHADER_COUNT] = {
	[SHADER_CULL] = {{24, 0, 64, 1}, {
		PROLOGUE, LOAD_A, LOAD_B, WAIT_LOAD,
		LOOP, DISTANCE, NEXT_ADDRESS, LOAD_A, WAIT_LOAD, END_LOOP,
		STORE}},
	[SHADER_SKIN] = {{40}, {
		PROLOGUE, LOAD_A, WAIT_LOAD,
		LOOP, NEXT_ADDRESS, LOAD_B, SQUARE, WAIT_LOAD, ACCUMULATE, END_LOOP,
		RCP, EXPORT_POSITION}},
	[SHADER_MATERIAL] = {{32}, {
		PROLOGUE,
		LOOP, SAMPLE_A, SAMPLE_B, NEXT_COORDINATE, WAIT_SAMPLE, DISTANCE, END_LOOP,
		SAMPLE_B, RSQ, CLAMP, WAIT_SAMPLE, ACCUMULATE, EXPORT_COLOUR}},
	[SHADER_OCCLUSION] = {{48, 0, 8, 8}, {
		PROLOGUE,
		LOOP, SAMPLE_A, NEXT_COORDINATE, WAIT_SAMPLE, DISTANCE, RCP,
			SAMPLE_B, SAMPLE_A, CLAMP, WAIT_SAMPLE, ADD_RED, END_LOOP,
		STORE}},
	[SHADER_LIGHT] = {{84, 0, 16, 16}, {
		PROLOGUE, SAMPLE_A, SAMPLE_B, WAIT_SAMPLE,
		LOOP, LOAD_B, WAIT_LOAD,
			INNER_LOOP, LOAD_A, NEXT_ADDRESS, WAIT_LOAD, DISTANCE, RSQ, ADD_RED,
			END_INNER_LOOP,
		ACCUMULATE, END_LOOP,
		STORE}},
	/* One more load in the inner loop, and half the workgroup. */
	[SHADER_LIGHT_SLOWER] = {{84, 0, 16, 8}, {
		PROLOGUE, SAMPLE_A, SAMPLE_B, WAIT_SAMPLE,
		LOOP, LOAD_B, WAIT_LOAD,
			INNER_LOOP, LOAD_A, LOAD_B, NEXT_ADDRESS, WAIT_LOAD, DISTANCE, RSQ, ADD_RED,
			END_INNER_LOOP,
		ACCUMULATE, END_LOOP,
		STORE}},
	[SHADER_BLUR] = {{24, 24576, 64, 4}, {
		PROLOGUE,
		LOOP, SAMPLE_A, NEXT_COORDINATE, WAIT_SAMPLE, LDS_WRITE, WAIT_LDS, BARRIER,
			LDS_READ, EXP, WAIT_LDS, ACCUMULATE, END_LOOP,
		STORE}},
	[SHADER_PARTICLES] = {{24, 0, 128, 1}, {
		PROLOGUE,
		LOOP, LOAD_A, LOAD_B, WAIT_LOAD, DISTANCE, RSQ, NEXT_ADDRESS,
			LOAD_B, WAIT_LOAD, ACCUMULATE, LOAD_A, WAIT_LOAD, STORE, END_LOOP}},
	[SHADER_FULL_SCREEN] = {{24}, {
		COORDINATE, SUBTRACT, ADD_RED, ADD_GREEN, EXPORT_POSITION}},
	[SHADER_TONE_MAP] = {{24}, {
		PROLOGUE,
		LOOP, SAMPLE_B, NEXT_COORDINATE, WAIT_SAMPLE, ACCUMULATE, END_LOOP,
		SQUARE, RCP, EXP, CLAMP, EXPORT_COLOUR}},
};
/* clang-format on */

const struct shader_info *shader_info(enum shader shader) {
	return &shaders[shader].info;
}

static size_t encode(enum snippet snippet, enum generation generation, uint32_t *code) {
	const struct encoding *encoding = &encodings[snippet][generation];

	while (encoding->dwords == 0)
		encoding--;
	memcpy(code, encoding->code, encoding->dwords * sizeof(*code));
	return encoding->dwords;
}

size_t shader_assemble(enum shader shader, enum generation generation,
		       uint32_t code[SHADER_MAX_DWORDS]) {
	size_t size = 0, outer = 0, inner = 0;

	for (const uint8_t *snippet = shaders[shader].snippets; *snippet != END; snippet++) {
		size += encode(*snippet, generation, code + size);
		if (*snippet == LOOP)
			outer = size;
		else if (*snippet == INNER_LOOP)
			inner = size;
		else if (*snippet == END_LOOP || *snippet == END_INNER_LOOP)
			code[size - 1] |= (uint16_t)((*snippet == END_LOOP ? outer : inner) - size);
	}
	size += encode(END, generation, code + size);
	for (unsigned i = 0; i < PADDING_DWORDS; i++)
		code[size++] = S_CODE_END;
	return size;
}
