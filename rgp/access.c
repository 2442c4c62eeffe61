/* SPDX-License-Identifier: MIT */
#include "rgp/access.h"

#include "common/util/macro.h"
#include "rgp/bytes.h"

/* The top bits of encodings. */
#define SOPK 0xb
#define SOP1 0x17d
#define SOPP 0x17f
#define VINTERP 0xcd
#define LDS_DIRECT 0xce
#define BUFFER 0x38
#define TYPED_BUFFER 0x3a
#define IMAGE 0x3c
#define BUFFER_GFX12 0x31
#define IMAGE_GFX12 0x34
#define SAMPLE_GFX12 0x39

const char *access_name(enum access access) {
	static const char *const names[ACCESS_COUNT] = {
		[ACCESS_LOAD] = "load",
		[ACCESS_STORE] = "store",
		[ACCESS_SAMPLE] = "sample",
		[ACCESS_RAY] = "ray intersection",
		[ACCESS_FLAT_LOAD] = "load",
		[ACCESS_FLAT_STORE] = "store",
		[ACCESS_LDS] = "LDS access",
		[ACCESS_SCALAR] = "scalar load",
		[ACCESS_MESSAGE] = "message",
		[ACCESS_EXPORT] = "export",
		[ACCESS_PARAMETER] = "parameter load",
	};

	return names[access];
}

static uint32_t field(uint32_t word, unsigned high, unsigned low) {
	return word >> low & ((1U << (high - low + 1)) - 1);
}

static bool within(uint32_t value, uint32_t first, uint32_t last) {
	return value >= first && value <= last;
}

static enum access atomic(bool returns) {
	return returns ? ACCESS_LOAD : ACCESS_STORE;
}

/* Buffer, global, scratch and flat instructions number their operations alike. */
static enum access buffer_access(enum gfx_level level, uint32_t opcode, bool is_buffer,
				 bool returns) {
	bool formatted =
		is_buffer && (opcode < 8 || (opcode < 16 && level != GFX10 && level != GFX10_3));

	if (formatted || opcode >= 128)
		return opcode & 4 ? ACCESS_STORE : ACCESS_LOAD;
	if (is_buffer && opcode == 39)
		return ACCESS_STORE;
	if (level < GFX10)
		return opcode >= 64                                            ? atomic(returns)
		       : within(opcode, 24, 31) || (is_buffer && opcode == 61) ? ACCESS_STORE
									       : ACCESS_LOAD;
	/* Invalidating a cache is not counted on GFX10 and GFX11. */
	if (level < GFX11)
		return opcode >= 113            ? ACCESS_NONE
		       : opcode >= 48           ? atomic(returns)
		       : within(opcode, 23, 31) ? ACCESS_STORE
						: ACCESS_LOAD;
	if (level < GFX12 && (within(opcode, 43, 44) || opcode >= 113))
		return ACCESS_NONE;
	if (within(opcode, 24, 29) || within(opcode, 36, 37) || opcode == 41 || opcode == 44)
		return ACCESS_STORE;
	if (level == GFX12 && !is_buffer && (opcode == 79 || opcode == 84))
		return ACCESS_STORE;
	if (level == GFX12 && !is_buffer && (opcode == 83 || within(opcode, 87, 88)))
		return ACCESS_LOAD;
	return opcode >= 51 ? atomic(returns) : ACCESS_LOAD;
}

static enum access image_access(enum gfx_level level, uint32_t opcode, bool returns) {
	if (level < GFX11) {
		if (within(opcode, 230, 231))
			return ACCESS_RAY;
		if (opcode >= 32)
			return opcode == 128 ? ACCESS_LOAD : ACCESS_SAMPLE;
		return opcode >= 15            ? atomic(returns)
		       : within(opcode, 8, 11) ? ACCESS_STORE
					       : ACCESS_LOAD;
	}
	if (within(opcode, 25, 26) || within(opcode, 128, 130))
		return ACCESS_RAY;
	if (within(opcode, 10, 22) || within(opcode, 131, 135))
		return atomic(returns);
	return opcode >= 27 ? ACCESS_SAMPLE : within(opcode, 6, 9) ? ACCESS_STORE : ACCESS_LOAD;
}

static enum access as_flat(enum access access, uint32_t segment) {
	if (segment != 0 || access == ACCESS_NONE)
		return access;
	return access == ACCESS_LOAD ? ACCESS_FLAT_LOAD : ACCESS_FLAT_STORE;
}

static enum access memory_access_gfx12(uint32_t word, uint32_t second) {
	uint32_t opcode = field(word, 21, 14);
	bool returns = field(second, 20, 20);

	switch (word >> 26) {
	case BUFFER_GFX12:
		return buffer_access(GFX12, opcode, true, returns);
	case IMAGE_GFX12:
		return image_access(GFX12, opcode, returns);
	case SAMPLE_GFX12:
		return ACCESS_SAMPLE;
	default:
		return as_flat(buffer_access(GFX12, opcode & 0x7f, false, returns),
			       field(word, 25, 24));
	}
}

static enum access memory_access(enum gfx_level level, uint32_t word) {
	bool gfx11 = level >= GFX11, gfx10 = level >= GFX10 && !gfx11;
	uint32_t opcode = field(word, 24, 18);

	switch (word >> 26) {
	case BUFFER:
		return buffer_access(level, gfx10 ? field(word, 25, 18) : opcode, true,
				     field(word, 14, 14));
	case TYPED_BUFFER:
		return word >> (gfx10 ? 18 : 17) & 1 ? ACCESS_STORE : ACCESS_LOAD;
	case IMAGE:
		return image_access(level,
				    gfx11 ? field(word, 25, 18) : opcode | (word & gfx10) << 7,
				    word >> (gfx11 ? 14 : 13) & 1);
	default:
		return as_flat(buffer_access(level, opcode, false, word >> (gfx11 ? 14 : 16) & 1),
			       gfx11 ? field(word, 17, 16) : field(word, 15, 14));
	}
}

static bool is_message(enum gfx_level level, uint32_t word) {
	if (word >> 23 == SOP1)
		return within(field(word, 15, 8), 76, 77) || within(field(word, 15, 8), 79, 80);
	return word >> 23 == SOPP && (field(word, 22, 16) & ~1U) == (level >= GFX11 ? 54 : 16);
}

enum access access_decode(enum gfx_level level, enum instruction_kind kind, const uint8_t *code) {
	uint32_t word = rgp_load_u32(code);

	switch (kind) {
	case INSTRUCTION_VECTOR_MEMORY:
		return level == GFX12 ? memory_access_gfx12(word, rgp_load_u32(code + 4))
				      : memory_access(level, word);
	case INSTRUCTION_SCALAR_MEMORY:
		/* Prefetches are not counted. */
		return level == GFX12 && field(word, 18, 13) >= 36 ? ACCESS_NONE : ACCESS_SCALAR;
	case INSTRUCTION_LDS:
		return word >> 24 == LDS_DIRECT ? ACCESS_PARAMETER : ACCESS_LDS;
	case INSTRUCTION_EXPORT:
		return ACCESS_EXPORT;
	case INSTRUCTION_END:
		return ACCESS_WAIT;
	case INSTRUCTION_VECTOR:
		return level >= GFX11 && word >> 24 == VINTERP && field(word, 10, 8) < 7
			       ? ACCESS_WAIT
			       : ACCESS_NONE;
	case INSTRUCTION_CONTROL:
		return is_message(level, word)                    ? ACCESS_MESSAGE
		       : access_wait_limits(level, word).counters ? ACCESS_WAIT
								  : ACCESS_NONE;
	default:
		return ACCESS_NONE;
	}
}

/* The highest value of a field means that its counter is not waited on. */
static inline void limit(struct wait_limits *limits, enum wait_counter counter, uint32_t left,
			 uint32_t highest) {
	limits->counters |= (left < highest) << counter;
	limits->left[counter] = left;
}

static inline void limit_lds(struct wait_limits *limits, enum gfx_level level, uint32_t left) {
	limit(limits, WAIT_LDS, left, level >= GFX10 ? 63 : 15);
	limits->counters |= (left == 0) << WAIT_FLAT | (left == 0 && level < GFX12) << WAIT_SCALAR;
}

static inline void limit_all_three(struct wait_limits *limits, enum gfx_level level,
				   uint32_t word) {
	if (level >= GFX11) {
		limit(limits, WAIT_LOAD, field(word, 15, 10), 63);
		limit(limits, WAIT_EXPORT, field(word, 2, 0), 7);
		limit_lds(limits, level, field(word, 9, 4));
		return;
	}
	limit(limits, WAIT_LOAD, field(word, 3, 0) | (level >= GFX9 ? field(word, 15, 14) << 4 : 0),
	      level >= GFX9 ? 63 : 15);
	limit(limits, WAIT_EXPORT, field(word, 6, 4), 7);
	limit_lds(limits, level, field(word, level >= GFX10 ? 13 : 11, 8));
}

static inline void limit_gfx12(struct wait_limits *limits, uint32_t opcode, uint32_t word) {
	switch (opcode) {
	case 64 ... 68:
		limit(limits, WAIT_LOAD + opcode - 64, field(word, 5, 0), opcode >= 67 ? 7 : 63);
		break;
	case 71:
		limit(limits, WAIT_SCALAR, field(word, 5, 0), 1);
		break;
	case 72 ... 73:
		limit(limits, WAIT_LOAD + opcode - 72, field(word, 13, 8), 63);
		__attribute__((fallthrough));
	case 70:
		limit_lds(limits, GFX12, field(word, 5, 0));
		break;
	default:
		break;
	}
}

/* The forms that take a register too, which compilers leave null. */
static inline void limit_one(struct wait_limits *limits, enum gfx_level level, uint32_t word) {
	static const uint8_t counters[] = {WAIT_STORE, WAIT_LOAD, WAIT_EXPORT};
	uint32_t which = field(word, 27, 23) - (level >= GFX11 ? 24 : 23);

	if (which < ELEMENTSOF(counters))
		limit(limits, counters[which], field(word, 5, 0), which == 2 ? 7 : 63);
	else if (which == ELEMENTSOF(counters))
		limit_lds(limits, level, field(word, 5, 0));
}

struct wait_limits access_wait_limits(enum gfx_level level, uint32_t word) {
	struct wait_limits limits = {0};
	uint32_t opcode = field(word, 22, 16);
	bool gfx11 = level >= GFX11;

	if (word >> 24 == VINTERP)
		limit(&limits, WAIT_EXPORT, field(word, 10, 8), 7);
	else if (word >> 23 != SOPP && word >> 28 == SOPK)
		limit_one(&limits, level, word);
	else if (opcode == (gfx11 ? 9 : 12))
		limit_all_three(&limits, level, word);
	else if (level == GFX12 && opcode >= 64)
		limit_gfx12(&limits, opcode, word);
	/* s_wait_idle, and the forms of s_endpgm. */
	else if (gfx11 ? opcode == 10 || within(opcode, 48, 50)
		       : opcode == 34 || opcode == 1 || opcode == 27 || opcode == 30)
		limits.counters = (1U << WAIT_COUNTERS) - 1;
	return limits;
}
