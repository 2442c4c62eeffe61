/* SPDX-License-Identifier: MIT */
#include "sim/gpu/isa.h"

#include "sim/gpu/util.h"

/* Source operands that announce one more dword. */
#define SOURCE_DPP8 233
#define SOURCE_DPP8_FI 234
#define SOURCE_SDWA 249
#define SOURCE_DPP 250
#define SOURCE_LITERAL 255

static bool within(unsigned value, unsigned first, unsigned last) {
	return value >= first && value <= last;
}

static enum op program_control_gfx8(unsigned opcode) {
	switch (opcode) {
	case 1:
		return OP_END;
	case 2:
		return OP_BRANCH;
	case 4 ... 9:
		return OP_CONDITIONAL;
	case 10:
		return OP_BARRIER;
	case 12:
		return OP_WAIT;
	case 16:
		return OP_MESSAGE;
	case 31: /* s_code_end */
		return OP_ILLEGAL;
	case 35: /* s_waitcnt_depctr */
		return OP_SILENT;
	default:
		return OP_IMMEDIATE;
	}
}

static enum op program_control_gfx11(enum sim_gfx gfx, unsigned opcode) {
	switch (opcode) {
	case 7:  /* s_delay_alu */
	case 20: /* s_barrier_wait, which drivers leave out of the trace */
		return OP_SILENT;
	case 8: /* s_waitcnt_depctr has a token in recordings, but GFX12's s_wait_alu has none */
		return gfx == SIM_GFX12 ? OP_SILENT : OP_IMMEDIATE;
	case 9:
	case 64 ... 73:
		return OP_WAIT;
	case 31: /* s_code_end */
		return OP_ILLEGAL;
	case 32:
		return OP_BRANCH;
	case 33 ... 38:
		return OP_CONDITIONAL;
	case 48:
		return OP_END;
	case 54:
		return OP_MESSAGE;
	case 61:
		return OP_BARRIER;
	default:
		return OP_IMMEDIATE;
	}
}

static struct instruction decode_sopk(enum sim_gfx gfx, unsigned opcode) {
	unsigned set_register = gfx >= SIM_GFX11 ? 19 : gfx >= SIM_GFX10 ? 21 : 20;

	if (opcode == set_register)
		return (struct instruction){OP_SALU, 2};
	return (struct instruction){gfx >= SIM_GFX10 && opcode >= 23 ? OP_WAIT : OP_SALU, 1};
}

static enum op sop1_op(enum sim_gfx gfx, unsigned opcode) {
	unsigned set_pc = gfx >= SIM_GFX11 ? 72 : gfx >= SIM_GFX10 ? 32 : 29;

	if (within(opcode, set_pc, set_pc + 1))
		return OP_JUMP;
	return gfx == SIM_GFX12 && within(opcode, 78, 79) ? OP_BARRIER_SIGNAL : OP_SALU;
}

static struct instruction decode_scalar(enum sim_gfx gfx, uint32_t word) {
	bool first = bits(word, 7, 0) == SOURCE_LITERAL;
	bool either = first || bits(word, 15, 8) == SOURCE_LITERAL;

	switch (bits(word, 29, 23)) {
	case 0x7f:
		return (struct instruction){gfx >= SIM_GFX11
						    ? program_control_gfx11(gfx, bits(word, 22, 16))
						    : program_control_gfx8(bits(word, 22, 16)),
					    1};
	case 0x7d:
		return (struct instruction){sop1_op(gfx, bits(word, 15, 8)), 1 + first};
	case 0x60 ... 0x7c:
		return decode_sopk(gfx, bits(word, 27, 23));
	case 69 ... 70: /* s_fmaak_f32, s_fmamk_f32 */
		return (struct instruction){OP_SALU, 2};
	default:
		return (struct instruction){OP_SALU, 1 + either};
	}
}

static bool source_adds_dword(unsigned source) {
	return source == SOURCE_LITERAL || source == SOURCE_DPP || source == SOURCE_SDWA ||
	       source == SOURCE_DPP8 || source == SOURCE_DPP8_FI;
}

/* The multiply-adds whose constant always follows. */
static bool vop2_has_constant(enum sim_gfx gfx, unsigned opcode) {
	if (gfx < SIM_GFX10)
		return within(opcode, 23, 24) || within(opcode, 36, 37);
	return within(opcode, 44, 45) || within(opcode, 55, 56) ||
	       (gfx == SIM_GFX10 && within(opcode, 32, 33));
}

static struct instruction decode_vector(enum sim_gfx gfx, uint32_t word) {
	unsigned opcode = bits(word, 30, 25), unary = bits(word, 16, 9);
	bool longer = source_adds_dword(bits(word, 8, 0)) || vop2_has_constant(gfx, opcode);
	bool slow = opcode == 0x3f &&
		    (gfx >= SIM_GFX10 ? within(unary, 37, 54) : within(unary, 32, 42));

	return (struct instruction){slow ? OP_TRANSCENDENTAL : OP_VALU, 1 + longer};
}

static struct instruction decode_vop3(uint32_t sources) {
	bool longer = source_adds_dword(bits(sources, 8, 0)) ||
		      bits(sources, 17, 9) == SOURCE_LITERAL ||
		      bits(sources, 26, 18) == SOURCE_LITERAL;

	return (struct instruction){OP_VALU, 2 + longer};
}

static struct instruction decode_dual(const uint32_t code[2]) {
	bool longer = bits(code[0], 8, 0) == SOURCE_LITERAL ||
		      bits(code[1], 8, 0) == SOURCE_LITERAL ||
		      within(bits(code[0], 25, 22), 1, 2) || within(bits(code[0], 21, 17), 1, 2);

	return (struct instruction){OP_VALU, 2 + longer};
}

/* Each OP_*_READ is followed by its OP_*_WRITE. Atomics count as writes. */
static enum op memory_op(enum op read, unsigned opcode) {
	bool writes = within(opcode, 4, 7) || within(opcode, 24, 31) || opcode >= 48;

	return read + writes;
}

static enum op lds_op(unsigned opcode) {
	bool reads = within(opcode, 53, 60) || within(opcode, 118, 120) || opcode >= 254;

	return reads ? OP_LDS_READ : OP_LDS_WRITE;
}

static enum op image_op(enum sim_gfx gfx, unsigned opcode) {
	if (opcode >= (gfx >= SIM_GFX11 ? 27 : 32))
		return OP_IMAGE_SAMPLE;
	return opcode < (gfx >= SIM_GFX11 ? 6 : 8) ? OP_IMAGE_READ : OP_IMAGE_WRITE;
}

/* Encodings that stand in one place from GFX8 to GFX11. */
static struct instruction decode_memory(enum sim_gfx gfx, uint32_t word) {
	unsigned opcode = bits(word, 24, 18);
	unsigned segment = gfx >= SIM_GFX11 ? bits(word, 17, 16) : bits(word, 15, 14);
	unsigned addresses = gfx >= SIM_GFX11   ? bit(word, 0)
			     : gfx >= SIM_GFX10 ? bits(word, 2, 1)
						: 0;

	switch (bits(word, 31, 26)) {
	case 0x36:
		return (struct instruction){
			lds_op(gfx >= SIM_GFX10 ? bits(word, 25, 18) : bits(word, 24, 17)), 2};
	case 0x37:
		return (struct instruction){
			memory_op(segment ? OP_GLOBAL_READ : OP_FLAT_READ, opcode), 2};
	case 0x38:
		return (struct instruction){memory_op(OP_BUFFER_READ, opcode), 2};
	case 0x3a:
		return (struct instruction){memory_op(OP_BUFFER_READ, bits(word, 18, 16)), 2};
	case 0x3c:
		return (struct instruction){image_op(gfx, opcode), 2 + addresses};
	default:
		return (struct instruction){OP_ILLEGAL, 1};
	}
}

static struct instruction decode_memory_gfx12(uint32_t word) {
	unsigned opcode = bits(word, 21, 14);

	switch (bits(word, 31, 26)) {
	case 0x31:
		return (struct instruction){memory_op(OP_BUFFER_READ, opcode & 0x7f), 3};
	case 0x34:
	case 0x39:
		return (struct instruction){image_op(SIM_GFX12, opcode), 3};
	case 0x36:
		return (struct instruction){lds_op(bits(word, 25, 18)), 2};
	case 0x3b:
		return (struct instruction){
			memory_op(bits(word, 25, 24) ? OP_GLOBAL_READ : OP_FLAT_READ, opcode), 3};
	default:
		return (struct instruction){OP_ILLEGAL, 1};
	}
}

static struct instruction decode_gcn(enum sim_gfx gfx, uint32_t word) {
	switch (bits(word, 31, 26)) {
	case 0x30:
		return (struct instruction){OP_SMEM, 2};
	case 0x31:
		return (struct instruction){OP_EXPORT, 2};
	case 0x34:
		return (struct instruction){OP_VALU, 2};
	case 0x35:
		return (struct instruction){OP_INTERPOLATE, 1};
	default:
		return decode_memory(gfx, word);
	}
}

static struct instruction decode_rdna(enum sim_gfx gfx, const uint32_t code[2]) {
	switch (bits(code[0], 31, 26)) {
	case 0x32:
		return gfx >= SIM_GFX11 ? decode_dual(code)
					: (struct instruction){OP_INTERPOLATE, 1};
	case 0x33:
		if (bits(code[0], 25, 24) == 1)
			return (struct instruction){OP_INTERPOLATE, 2};
		if (bits(code[0], 25, 24) == 2)
			return (struct instruction){OP_PARAMETER_LOAD, 1};
		return decode_vop3(code[1]);
	case 0x35:
		return decode_vop3(code[1]);
	case 0x3d:
		return (struct instruction){OP_SMEM, 2};
	case 0x3e:
		return (struct instruction){OP_EXPORT, 2};
	default:
		return gfx == SIM_GFX12 ? decode_memory_gfx12(code[0])
					: decode_memory(gfx, code[0]);
	}
}

struct instruction isa_decode(enum sim_gfx gfx, const uint32_t code[2]) {
	if (!bit(code[0], 31))
		return decode_vector(gfx, code[0]);
	if (!bit(code[0], 30))
		return decode_scalar(gfx, code[0]);
	return gfx >= SIM_GFX10 ? decode_rdna(gfx, code) : decode_gcn(gfx, code[0]);
}

unsigned isa_wait_leaves(enum sim_gfx gfx, uint32_t word, enum queue_of_returns queue) {
	const unsigned all = 63;
	unsigned opcode = bits(word, 22, 16), vector, other;

	/* The forms with a register are used for stores, which take no time here but at the end. */
	if (bits(word, 31, 23) != 0x17f)
		return all;
	if (gfx == SIM_GFX12 && opcode >= 64) {
		if (queue == RETURNS_VECTOR)
			return opcode == 64   ? bits(word, 5, 0)
			       : opcode == 72 ? bits(word, 13, 8)
					      : all;
		return (queue == RETURNS_SAMPLE ? opcode == 66 : opcode >= 70) ? bits(word, 5, 0)
									       : all;
	}
	if (gfx >= SIM_GFX11) {
		vector = bits(word, 15, 10);
		other = bits(word, 9, 4);
	} else {
		vector = bits(word, 3, 0) | bits(word, 15, 14) << 4;
		other = bits(word, gfx >= SIM_GFX10 ? 13 : 11, 8);
	}
	return queue == RETURNS_OTHER ? other : vector;
}
