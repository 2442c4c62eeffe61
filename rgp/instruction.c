/* SPDX-License-Identifier: MIT */
#include "rgp/instruction.h"
#include "rgp/bytes.h"

#define BIT(n) (UINT64_C(1) << (n))
#define BITS(low, high) (BIT((high) + 1) - BIT(low))

/* Source operands that stand for a word behind the instruction. */
#define SOURCE_DPP8 233
#define SOURCE_DPP8_FI 234
#define SOURCE_SDWA 249
#define SOURCE_DPP16 250
#define SOURCE_LITERAL 255

/* The encodings whose first word begins with two ones, which bits 31 to 26 tell apart. */
enum format {
	FORMAT_NONE,
	FORMAT_SMEM,
	FORMAT_EXPORT,
	FORMAT_DS,
	FORMAT_VMEM,
	FORMAT_VMEM_96,
	FORMAT_IMAGE,
	FORMAT_VINTRP,
	FORMAT_VOP3_GCN,
	FORMAT_VOP3,
	FORMAT_VOP3P_GROUP,
	FORMAT_VOPD,
};

#define LEAD(bits) ((bits)-0x30)

/* Sets of opcodes. No opcode from 64 up is in any. */
struct sopp_opcodes {
	uint64_t end, always, conditional, barrier, trap, hint, alu_wait, scalar, padding;
};

struct sopk_opcodes {
	uint64_t literal, branch, control;
};

struct generation {
	uint8_t formats[16];
	struct sopp_opcodes sopp;
	struct sopk_opcodes sopk;
	/* s_swappc and s_rfe follow it. */
	uint8_t sop1_setpc;
	/* The first of the SOP1 opcodes for messages, barriers and sleep. */
	uint8_t sop1_messages;
	/* The first of two SOP2 opcodes, and the VOP2 opcodes, that always have a literal. */
	uint8_t sop2_literal;
	uint64_t vop2_literal;
	/* The bits of an image instruction that count its extra address words. */
	uint8_t image_words_shift, image_words_mask;
	bool has_sdwa, has_dpp8, has_vop3_dpp;
};

static const struct generation gcn = {
	.formats =
		{
			[LEAD(0x30)] = FORMAT_SMEM,
			[LEAD(0x31)] = FORMAT_EXPORT,
			[LEAD(0x34)] = FORMAT_VOP3_GCN,
			[LEAD(0x35)] = FORMAT_VINTRP,
			[LEAD(0x36)] = FORMAT_DS,
			[LEAD(0x37)] = FORMAT_VMEM,
			[LEAD(0x38)] = FORMAT_VMEM,
			[LEAD(0x3a)] = FORMAT_VMEM,
			[LEAD(0x3c)] = FORMAT_VMEM,
		},
	.sopp = {.end = BIT(1) | BIT(27) | BIT(30),
		 .always = BIT(2),
		 .conditional = BITS(4, 9) | BITS(23, 26),
		 .barrier = BIT(10),
		 .trap = BIT(18),
		 .scalar = BITS(28, 29)},
	.sopk = {.literal = BIT(20), .branch = BIT(16) | BIT(21)},
	.sop1_setpc = 29,
	.vop2_literal = BITS(23, 24) | BITS(36, 37),
	.has_sdwa = true,
};

static const struct generation rdna1 = {
	.formats =
		{
			[LEAD(0x32)] = FORMAT_VINTRP,
			[LEAD(0x33)] = FORMAT_VOP3,
			[LEAD(0x35)] = FORMAT_VOP3,
			[LEAD(0x36)] = FORMAT_DS,
			[LEAD(0x37)] = FORMAT_VMEM,
			[LEAD(0x38)] = FORMAT_VMEM,
			[LEAD(0x3a)] = FORMAT_VMEM,
			[LEAD(0x3c)] = FORMAT_IMAGE,
			[LEAD(0x3d)] = FORMAT_SMEM,
			[LEAD(0x3e)] = FORMAT_EXPORT,
		},
	.sopp = {.end = BIT(1) | BIT(27) | BIT(30),
		 .always = BIT(2),
		 .conditional = BITS(4, 9) | BITS(23, 26),
		 .barrier = BIT(10),
		 .trap = BIT(18),
		 .alu_wait = BIT(35),
		 .scalar = BITS(36, 37),
		 .padding = BIT(31)},
	.sopk = {.literal = BIT(21),
		 .branch = BIT(22) | BITS(27, 28),
		 .control = BIT(1) | BITS(23, 26)},
	.sop1_setpc = 32,
	.vop2_literal = BITS(32, 33) | BITS(44, 45) | BITS(55, 56),
	.image_words_shift = 1,
	.image_words_mask = 3,
	.has_sdwa = true,
	.has_dpp8 = true,
};

static const struct generation rdna3 = {
	.formats =
		{
			[LEAD(0x32)] = FORMAT_VOPD,
			[LEAD(0x33)] = FORMAT_VOP3P_GROUP,
			[LEAD(0x35)] = FORMAT_VOP3,
			[LEAD(0x36)] = FORMAT_DS,
			[LEAD(0x37)] = FORMAT_VMEM,
			[LEAD(0x38)] = FORMAT_VMEM,
			[LEAD(0x3a)] = FORMAT_VMEM,
			[LEAD(0x3c)] = FORMAT_IMAGE,
			[LEAD(0x3d)] = FORMAT_SMEM,
			[LEAD(0x3e)] = FORMAT_EXPORT,
		},
	.sopp = {.end = BITS(48, 50),
		 .always = BIT(32),
		 .conditional = BITS(33, 42),
		 .barrier = BIT(61),
		 .trap = BIT(16),
		 .hint = BIT(7) | BIT(19),
		 .alu_wait = BIT(8),
		 .scalar = BITS(17, 18),
		 .padding = BIT(31)},
	.sopk = {.literal = BIT(19),
		 .branch = BIT(20) | BITS(22, 23),
		 .control = BIT(1) | BITS(24, 27)},
	.sop1_setpc = 72,
	.sop1_messages = 76,
	.sop2_literal = 69,
	.vop2_literal = BITS(44, 45) | BITS(55, 56),
	.image_words_mask = 1,
	.has_dpp8 = true,
	.has_vop3_dpp = true,
};

static const struct generation rdna4 = {
	.formats =
		{
			[LEAD(0x31)] = FORMAT_VMEM_96,
			[LEAD(0x32)] = FORMAT_VOPD,
			[LEAD(0x33)] = FORMAT_VOP3P_GROUP,
			[LEAD(0x34)] = FORMAT_VMEM_96,
			[LEAD(0x35)] = FORMAT_VOP3,
			[LEAD(0x36)] = FORMAT_DS,
			[LEAD(0x39)] = FORMAT_VMEM_96,
			[LEAD(0x3b)] = FORMAT_VMEM_96,
			[LEAD(0x3d)] = FORMAT_SMEM,
			[LEAD(0x3e)] = FORMAT_EXPORT,
		},
	.sopp = {.end = BITS(48, 49),
		 .always = BIT(32),
		 .conditional = BITS(33, 38),
		 .barrier = BIT(20),
		 .trap = BIT(16),
		 .hint = BITS(7, 8) | BIT(19),
		 .scalar = BITS(17, 18),
		 .padding = BIT(31)},
	.sopk = {.literal = BIT(19), .branch = BIT(20), .control = BIT(1)},
	.sop1_setpc = 72,
	.sop1_messages = 76,
	.sop2_literal = 69,
	.vop2_literal = BITS(44, 45) | BITS(55, 56),
	.has_dpp8 = true,
	.has_vop3_dpp = true,
};

static const struct generation *const generations[GFX_LEVEL_COUNT] = {
	[GFX8] = &gcn,    [GFX9] = &gcn,      [GFX10] = &rdna1, [GFX10_3] = &rdna1,
	[GFX11] = &rdna3, [GFX11_5] = &rdna3, [GFX12] = &rdna4,
};

static uint32_t field(uint32_t word, unsigned high, unsigned low) {
	return (word >> low) & (uint32_t)(BIT(high - low + 1) - 1);
}

static bool is_in(uint64_t set, uint32_t opcode) {
	return opcode < 64 && (set & BIT(opcode));
}

static struct instruction plain(enum instruction_kind kind, unsigned words) {
	return (struct instruction){.size = words * 4, .kind = kind, .falls_through = true};
}

static struct instruction last(enum instruction_kind kind) {
	return (struct instruction){.size = 4, .kind = kind};
}

static struct instruction branch(uint32_t word, bool falls_through) {
	return (struct instruction){4, INSTRUCTION_BRANCH, falls_through, (int16_t)word * 4};
}

static struct instruction decode_sopp(const struct sopp_opcodes *opcodes, uint32_t word) {
	uint32_t opcode = field(word, 22, 16);

	if (is_in(opcodes->end, opcode))
		return last(INSTRUCTION_END);
	if (is_in(opcodes->padding, opcode))
		return last(INSTRUCTION_PADDING);
	if (is_in(opcodes->always | opcodes->conditional, opcode))
		return branch(word, is_in(opcodes->conditional, opcode));
	if (is_in(opcodes->barrier, opcode))
		return plain(INSTRUCTION_BARRIER, 1);
	if (is_in(opcodes->trap, opcode))
		return plain(INSTRUCTION_TRAP, 1);
	if (is_in(opcodes->hint, opcode))
		return plain(INSTRUCTION_HINT, 1);
	if (is_in(opcodes->alu_wait, opcode))
		return plain(INSTRUCTION_ALU_WAIT, 1);
	return plain(is_in(opcodes->scalar, opcode) ? INSTRUCTION_SCALAR : INSTRUCTION_CONTROL, 1);
}

static struct instruction decode_sopk(const struct sopk_opcodes *opcodes, uint32_t word) {
	uint32_t opcode = field(word, 27, 23);

	if (is_in(opcodes->branch, opcode))
		return branch(word, true);
	if (is_in(opcodes->control, opcode))
		return plain(INSTRUCTION_CONTROL, 1);
	return plain(INSTRUCTION_SCALAR, 1 + is_in(opcodes->literal, opcode));
}

static struct instruction decode_sop1(const struct generation *isa, uint32_t word) {
	/* In the first two, the operand is the message's number and never stands for a literal. */
	const uint32_t message_opcodes = 13, numbered_opcodes = 2;
	uint32_t opcode = field(word, 15, 8), message = opcode - isa->sop1_messages;
	bool literal = field(word, 7, 0) == SOURCE_LITERAL;

	if (opcode == isa->sop1_setpc || opcode == isa->sop1_setpc + 2U)
		return last(INSTRUCTION_JUMP);
	if (isa->sop1_messages && message < message_opcodes)
		return plain(INSTRUCTION_CONTROL, 1 + (literal && message >= numbered_opcodes));
	return plain(opcode == isa->sop1_setpc + 1U ? INSTRUCTION_JUMP : INSTRUCTION_SCALAR,
		     1 + literal);
}

static struct instruction decode_scalar(const struct generation *isa, uint32_t word) {
	enum {
		SOPK = 0x60,
		SOP1 = 0x7d,
		SOPC = 0x7e,
		SOPP = 0x7f
	};
	uint32_t opcode = field(word, 29, 23);

	if (opcode == SOPP)
		return decode_sopp(&isa->sopp, word);
	if (opcode == SOP1)
		return decode_sop1(isa, word);
	if (opcode >= SOPK && opcode != SOPC)
		return decode_sopk(&isa->sopk, word);

	bool literal = field(word, 7, 0) == SOURCE_LITERAL ||
		       field(word, 15, 8) == SOURCE_LITERAL ||
		       (isa->sop2_literal && opcode - isa->sop2_literal < 2);
	return plain(INSTRUCTION_SCALAR, 1 + literal);
}

static bool is_dpp(const struct generation *isa, uint32_t source) {
	return source == SOURCE_DPP16 ||
	       (isa->has_dpp8 && (source == SOURCE_DPP8 || source == SOURCE_DPP8_FI));
}

/* VOP1, VOP2 and VOPC. */
static struct instruction decode_short_vector(const struct generation *isa, uint32_t word) {
	uint32_t source = field(word, 8, 0);
	bool longer = source == SOURCE_LITERAL || is_dpp(isa, source) ||
		      (isa->has_sdwa && source == SOURCE_SDWA) ||
		      is_in(isa->vop2_literal, field(word, 30, 25));

	return plain(INSTRUCTION_VECTOR, 1 + longer);
}

static struct instruction decode_vop3(const struct generation *isa, uint32_t sources) {
	bool longer = field(sources, 8, 0) == SOURCE_LITERAL ||
		      field(sources, 17, 9) == SOURCE_LITERAL ||
		      field(sources, 26, 18) == SOURCE_LITERAL ||
		      (isa->has_vop3_dpp && is_dpp(isa, field(sources, 8, 0)));

	return plain(INSTRUCTION_VECTOR, 2 + longer);
}

/* On CDNA 4, a load of scale factors and the matrix product behind it are one instruction. */
static struct instruction decode_vop3_gcn(const uint32_t words[3]) {
	enum {
		LOAD_SCALE = 0xd3ac,
		PRODUCT_16 = 0xd3ad,
		PRODUCT_32 = 0xd3ae
	};
	uint32_t next = words[2] >> 16;
	bool scaled = words[0] >> 16 == LOAD_SCALE && (next == PRODUCT_16 || next == PRODUCT_32);

	return plain(INSTRUCTION_VECTOR, scaled ? 4 : 2);
}

static struct instruction decode_vop3p_group(const struct generation *isa,
					     const uint32_t words[3]) {
	enum {
		VOP3P,
		VINTERP,
		LDS_DIRECT
	};

	switch (field(words[0], 25, 24)) {
	case VOP3P:
		return decode_vop3(isa, words[1]);
	case VINTERP:
		return plain(INSTRUCTION_VECTOR, 2);
	case LDS_DIRECT:
		return plain(INSTRUCTION_LDS, 1);
	default:
		return last(INSTRUCTION_INVALID);
	}
}

static struct instruction decode_vopd(const uint32_t words[3]) {
	const uint64_t with_literal = BITS(1, 2);
	bool longer = field(words[0], 8, 0) == SOURCE_LITERAL ||
		      field(words[1], 8, 0) == SOURCE_LITERAL ||
		      is_in(with_literal, field(words[0], 25, 22)) ||
		      is_in(with_literal, field(words[0], 21, 17));

	return plain(INSTRUCTION_VECTOR, 2 + longer);
}

static struct instruction decode(const struct generation *isa, const uint32_t words[3]) {
	if (!isa)
		return last(INSTRUCTION_INVALID);
	if (field(words[0], 31, 31) == 0)
		return decode_short_vector(isa, words[0]);
	if (field(words[0], 30, 30) == 0)
		return decode_scalar(isa, words[0]);

	switch (isa->formats[field(words[0], 29, 26)]) {
	case FORMAT_SMEM:
		return plain(INSTRUCTION_SCALAR_MEMORY, 2);
	case FORMAT_EXPORT:
		return plain(INSTRUCTION_EXPORT, 2);
	case FORMAT_DS:
		return plain(INSTRUCTION_LDS, 2);
	case FORMAT_VMEM:
		return plain(INSTRUCTION_VECTOR_MEMORY, 2);
	case FORMAT_VMEM_96:
		return plain(INSTRUCTION_VECTOR_MEMORY, 3);
	case FORMAT_IMAGE:
		return plain(INSTRUCTION_VECTOR_MEMORY,
			     2 + ((words[0] >> isa->image_words_shift) & isa->image_words_mask));
	case FORMAT_VINTRP:
		return plain(INSTRUCTION_VECTOR, 1);
	case FORMAT_VOP3_GCN:
		return decode_vop3_gcn(words);
	case FORMAT_VOP3:
		return decode_vop3(isa, words[1]);
	case FORMAT_VOP3P_GROUP:
		return decode_vop3p_group(isa, words);
	case FORMAT_VOPD:
		return decode_vopd(words);
	default:
		return last(INSTRUCTION_INVALID);
	}
}

struct instruction rgp_instruction_decode(enum gfx_level level, const uint8_t *code, size_t size) {
	uint32_t words[3] = {0};

	/* A copy of constant length is far quicker. */
	if (likely(size >= sizeof(words)))
		memcpy(words, code, sizeof(words));
	else if (size > 0)
		memcpy(words, code, size / 4 * 4);

	struct instruction instruction = decode(generations[level], words);
	return instruction.size <= size ? instruction : (struct instruction){0};
}
