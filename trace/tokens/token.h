/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/gfx.h"
#include "rgp/bytes.h"

/* The tokens that a shader engine writes. GFX9 counts in 16-bit words and later generations
 * ("RDNA") in nibbles; here every position and length is in nibbles, low nibble first. */

/* Hardware writes whole lines of 32 bytes. */
#define LINE_NIBBLES 64

enum token_kind {
	TOKEN_INVALID, /* No known meaning. One nibble long. */
	TOKEN_NOP,
	TOKEN_TIME,
	TOKEN_TIMESTAMP,
	TOKEN_HEADER,
	TOKEN_MISC,
	TOKEN_REG,
	TOKEN_REG_INIT,
	TOKEN_REG_CS, /* GFX9 */
	TOKEN_EVENT,
	TOKEN_EVENT_SYNC,
	TOKEN_WAVE_ALLOC,
	TOKEN_WAVE_START, /* Also its extended form. */
	TOKEN_WAVE_END,
	TOKEN_SHADER_DATA,
	TOKEN_PERF,
	/* From here on, tokens of instruction tracing. */
	TOKEN_INST,
	TOKEN_VALU_INST,
	TOKEN_IMM_ONE,
	TOKEN_IMM_MASK,
	TOKEN_WAVE_READY,
	TOKEN_ISSUE, /* GFX9 */
	TOKEN_NEW_PC,
	TOKEN_ALU_EXEC,
	TOKEN_MEM_EXEC,
	TOKEN_EXEC_POPCOUNT,
	TOKEN_KIND_COUNT,
};

/* For sets of kinds. */
#define TOKEN_BIT(kind) (UINT32_C(1) << (kind))

/* The delta_shift of an RDNA TIMESTAMP, whose delta depends on more than its first eight bits. */
#define TOKEN_WIDE_DELTA UINT8_MAX

/* What the first eight bits of a token say about it. */
struct token_shape {
	uint8_t kind, nibbles;
	/* Its time delta is ((bits >> delta_shift) & delta_mask) + delta_bias, in time steps. */
	uint8_t delta_shift, delta_bias;
	uint16_t delta_mask;
};

struct token_field {
	uint8_t shift, width;
};

/* Matches bits for which (bits & mask) == value. */
struct token_pattern {
	uint64_t mask, value;
};

struct token_place_fields {
	struct token_field sa, unit, simd, slot;
};

/* How to get a number for the wave slot from a start or an end: see token_slot_number(). */
struct token_slot_form {
	/* Tells tokens of that kind. */
	struct token_pattern kind;
	uint32_t mask, doubled, shift;
};

/* Five bits tell a start or an end from all other tokens. */
#define WAVE_KEYS 32

/* How to take a token apart by those bits, with no branch on whether it is a start or an end. */
struct token_wave_form {
	/* As in struct token_slot_form. */
	uint32_t mask, doubled, shift;
	uint32_t is_start;
	/* See token_is_usual_wave(). */
	uint32_t count_mask, first_rare, n_rare;
	/* 0 unless it is a start. */
	uint32_t origin_mask;
};

/* Why the hardware held the shaders back. */
enum stall_cause {
	/* The trace's own FIFO was full. */
	STALL_TRACE,
	/* They would have drawn too much current. */
	STALL_POWER,
	STALL_CAUSES,
};

/* One generation's encoding. */
struct token_format {
	/* GFX9, GFX10, GFX11 or GFX12, each standing for its family. */
	enum gfx_level level;
	struct token_shape shapes[256];
	/* Cycles per time step, as a shift. */
	uint8_t step_shift;
	uint8_t longest;
	/* Tokens of which the shape does not tell all: GFX9's time reset, and GFX12's wave start of
	 * open length. */
	struct token_pattern irregular;

	/* The value of an RDNA TIMESTAMP, and when it is a delta or a sample of the realtime clock.
	 */
	struct token_field stamp;
	struct token_pattern stamp_is_delta, stamp_is_realtime;
	/* The mark of lost packets, which is a token of this kind. */
	enum token_kind loss_kind;
	struct token_pattern loss;

	/* A MISC with none of these bits only bridges time. The others can have the marks below. */
	uint64_t misc_marks;
	struct token_pattern stall_begins[STALL_CAUSES], stall_ends[STALL_CAUSES], context_save;

	struct token_place_fields start_place, end_place;
	struct token_slot_form start_slot, end_slot;
	struct token_field start_pipe, start_me, start_count;
	/* Where the first is set, the wave is the graphics queue's and the second is its stage. */
	struct token_field start_graphics, start_stage;
	/* Covers all four of those. */
	struct token_field start_origin;
	/* Counts that announce preemption. */
	uint8_t preemption_first, preemption_last;
	struct token_wave_form wave_forms[WAVE_KEYS];
};

/* NULL for GFX8, whose tokens no public source describes, and for an unknown level. */
const struct token_format *token_format_get(enum gfx_level level);

/* One engine's tokens. It points into memory that it does not own. */
struct token_stream {
	/* NULL if the tokens cannot be decoded. */
	const struct token_format *format;
	/* The container's level where it agrees with the stream's header, else the header's. */
	enum gfx_level level;
	/* Without the `prefix` bytes of the software header that some tools put before GFX9 data.
	 */
	const uint8_t *data;
	size_t size, prefix;
	/* The hardware's or the software's header; 0 if there is none. */
	uint64_t header;

	/* Where instructions are traced, according to that header; -1 where it does not say. */
	int engine, sa, unit;
	unsigned simd_mask;
	/* GFX12: s_barrier_wait leaves no token. */
	bool hides_barrier_wait;
};

/* `level` is what a container says, or GFX_UNKNOWN. A stream's own header outranks it. */
void token_stream_init(struct token_stream *stream, const void *data, size_t size,
		       enum gfx_level level);

/* Whether bytes from outside any container begin with a stream's header. */
bool token_stream_detect(const void *data, size_t size);

/* Some tools join traces end to end, cutting the last token of each. Gives the position of the
 * first header that lies at a 32-byte boundary in (`after`, `limit`), or else `limit`. */
uint64_t token_stream_find_restart(const struct token_stream *stream, uint64_t after,
				   uint64_t limit);

/* The 64 bits at a position, with zeros past the end. */
static inline uint64_t token_stream_bits(const struct token_stream *stream, uint64_t position) {
	size_t byte = position / 2;
	const uint8_t *bytes = stream->data + MIN(byte, stream->size);
	uint8_t padded[9] = {0};

	if (unlikely(byte + sizeof(padded) > stream->size))
		bytes = memcpy(padded, bytes, stream->size - MIN(byte, stream->size));

	unsigned shift = (position & 1) * 4;
	return rgp_load_u64(bytes) >> shift | (uint64_t)bytes[8] << 1 << (63 - shift);
}

struct token {
	enum token_kind kind;
	unsigned nibbles;
	/* The first 64 bits. Those past the token's length belong to the next token. */
	uint64_t bits;
	uint64_t position;
	/* In shader cycles since the stream began, its own delta included. */
	uint64_t time;
};

static inline uint64_t token_bits(uint64_t bits, unsigned high, unsigned low) {
	return (bits >> low) & (UINT64_MAX >> (63 - (high - low)));
}

static inline uint64_t token_field_get(uint64_t bits, struct token_field field) {
	return (bits >> field.shift) & ((UINT64_C(1) << field.width) - 1);
}

static inline bool token_matches(uint64_t bits, struct token_pattern pattern) {
	return (bits & pattern.mask) == pattern.value;
}

static inline bool token_is_instruction(enum token_kind kind) {
	return kind >= TOKEN_INST;
}

/* The others can also come from an engine whose instructions are not traced. */
static inline bool token_is_issue(enum token_kind kind) {
	return token_is_instruction(kind) && kind <= TOKEN_ISSUE && kind != TOKEN_WAVE_READY;
}

static inline bool token_is_loss(const struct token_format *format, const struct token *token) {
	return token->kind == format->loss_kind && token_matches(token->bits, format->loss);
}

static inline bool token_is_mark(const struct token_format *format, const struct token *token) {
	return token->kind == TOKEN_MISC && (token->bits & format->misc_marks);
}

static inline bool token_is_realtime(const struct token_format *format, const struct token *token) {
	return token->kind == TOKEN_TIMESTAMP &&
	       token_matches(token->bits, format->stamp_is_realtime);
}

/* The cycles by which an RDNA TIMESTAMP advances time. Its last nibble would stand for a gap of
 * hours, and is ignored, so that one load has all that framing needs. */
static inline uint64_t token_stamp_delta(const struct token_format *format, uint64_t bits) {
	return token_matches(bits, format->stamp_is_delta)
		       ? token_field_get(token_bits(bits, 59, 0), format->stamp)
		       : 0;
}

/* Reads the token at `*position`, which lies in the stream, and steps past it. Its `time` is only
 * its own delta. False if the end or a restart cuts it short; the position is then that place. */
bool token_frame(const struct token_stream *stream, uint64_t *position, struct token *ret);

/* GFX9 restarts its count from absolute stamps. */
struct token_resets {
	bool based;
	uint64_t base, last;
};

static inline bool token_is_reset(const struct token_format *format, uint64_t bits) {
	return format->level == GFX9 && token_matches(bits, format->irregular);
}

/* Whether a token does nothing but let time pass. Packets were lost within the run of such tokens
 * around a mark. */
static inline bool token_is_only_time(const struct token_format *format,
				      const struct token *token) {
	uint32_t kinds = TOKEN_BIT(TOKEN_NOP) | TOKEN_BIT(TOKEN_TIME) | TOKEN_BIT(TOKEN_TIMESTAMP) |
			 TOKEN_BIT(TOKEN_MISC);

	return (TOKEN_BIT(token->kind) & kinds) && !token_is_loss(format, token) &&
	       !token_is_realtime(format, token) && !token_is_mark(format, token) &&
	       !token_is_reset(format, token->bits);
}

/* The time after a reset that was reached at `time` and ends at `position`. */
uint64_t token_reset_time(const struct token_stream *stream, struct token_resets *resets,
			  uint64_t position, uint64_t time);

/* Reads one stream from front to back. It may be copied, to look ahead. For whole captures at full
 * speed, see trace/scan/scan.h. */
struct token_cursor {
	const struct token_stream *stream;
	const struct token_format *format;
	uint64_t position, time;
	/* No restart lies before this position. */
	uint64_t safe;
	struct token_resets resets;
};

/* Needs a stream with a format. */
void token_cursor_init(struct token_cursor *cursor, const struct token_stream *stream);

/* The rare cases of token_next(). */
bool token_next_slow(struct token_cursor *cursor, struct token *ret);

/* False at the end. A token that the end or a restart cuts short is dropped. */
static inline bool token_next(struct token_cursor *cursor, struct token *ret) {
	uint64_t position = cursor->position;

	if (unlikely(position >= cursor->safe))
		return token_next_slow(cursor, ret);

	const uint8_t *bytes = cursor->stream->data + position / 2;
	unsigned shift = (position & 1) * 4;
	uint64_t bits = rgp_load_u64(bytes) >> shift;
	const struct token_shape *shape = &cursor->format->shapes[bits & 0xff];

	if (unlikely(shape->delta_shift == TOKEN_WIDE_DELTA ||
		     token_matches(bits, cursor->format->irregular)))
		return token_next_slow(cursor, ret);

	cursor->position = position + shape->nibbles;
	cursor->time += (((bits >> shape->delta_shift) & shape->delta_mask) + shape->delta_bias)
			<< cursor->format->step_shift;
	*ret = (struct token){
		.kind = shape->kind,
		.nibbles = shape->nibbles,
		.bits = bits | (uint64_t)bytes[8] << 1 << (63 - shift),
		.position = position,
		.time = cursor->time,
	};
	return true;
}

/* Where a wave runs. `unit` is the CU, or from GFX10 on the WGP. */
struct wave_place {
	uint8_t sa, unit, simd, slot;
};

/* Of a WAVE_START or a WAVE_END. */
static inline struct wave_place token_place(const struct token_format *format,
					    const struct token *token) {
	const struct token_place_fields *fields =
		token->kind == TOKEN_WAVE_START ? &format->start_place : &format->end_place;

	return (struct wave_place){
		.sa = token_field_get(token->bits, fields->sa),
		.unit = token_field_get(token->bits, fields->unit),
		.simd = token_field_get(token->bits, fields->simd),
		.slot = token_field_get(token->bits, fields->slot),
	};
}

#define MAX_WAVE_SLOTS 4096

static inline unsigned wave_place_index(struct wave_place place) {
	return place.sa << 11 | place.unit << 7 | place.simd << 5 | place.slot;
}

/* Like wave_place_index(), but quicker, and in an order of each generation's own. */
static inline unsigned token_slot_number(const struct token_slot_form *form, uint64_t bits) {
	return ((bits & form->mask) + (bits & form->doubled)) >> form->shift;
}

/* The part of a format that takes starts and ends apart, which a loop can keep in registers. */
struct wave_layout {
	struct token_slot_form start, end;
	uint32_t count_mask, first_rare, last_rare;
};

static inline struct wave_layout wave_layout_of(const struct token_format *format) {
	struct token_field count = format->start_count;

	return (struct wave_layout){format->start_slot, format->end_slot,
				    ((1U << count.width) - 1) << count.shift,
				    (uint32_t)format->preemption_first << count.shift,
				    (uint32_t)format->preemption_last << count.shift};
}

/* Whether it is an end, or the start of a new wave. */
static inline bool token_is_usual_wave(const struct token_wave_form *form, uint32_t bits) {
	return (bits & form->count_mask) - form->first_rare >= form->n_rare;
}

static inline unsigned token_wave_slot(const struct token_wave_form *form, uint32_t bits) {
	return ((bits & form->mask) + (bits & form->doubled)) >> form->shift;
}

/* A WAVE_START also announces preemption. */
enum wave_start_kind {
	WAVE_START_NEW,
	WAVE_START_SAVE,
	WAVE_START_RESTORE,
	WAVE_START_OTHER,
};

static inline bool token_start_is_preemption(const struct token_format *format, uint64_t bits) {
	return token_field_get(bits, format->start_count) - format->preemption_first <=
	       (unsigned)(format->preemption_last - format->preemption_first);
}

/* On GFX9, only whether the slot is `occupied` tells a save from a restore. */
enum wave_start_kind token_start_kind(const struct token_format *format, uint64_t bits,
				      bool occupied);

/* A hardware pipe, numbered 4 x ME + pipe. ME 0 is the graphics queue's. */
#define TOKEN_QUEUES 16

static inline bool token_queue_is_graphics(unsigned queue) {
	return queue < 4;
}

unsigned token_start_queue(const struct token_format *format, uint64_t bits);

#define REG_COMPUTE_BASE 0x2e00
#define REG_USERDATA_2 0xc342
#define REG_USERDATA_3 0xc343
/* The first nibble of one of the two forms of REG_CS. */
#define GFX9_REG_CS_PRIVILEGED 5

/* By the address field of a REG, its bits 16 to 31. Address 0 has to be wanted. */
struct register_set {
	bool wanted[UINT16_MAX + 1];
};

struct token_register {
	unsigned queue;
	/* The register's dword address, whichever form the token has. */
	uint32_t address, value;
	/* The token is the compute pipe's own copy. The graphics queue logs both. */
	bool compute;
};

/* Decodes a REG or a REG_CS. False if it is no write. */
static inline bool token_register(const struct token_format *format, const struct token *token,
				  struct token_register *ret) {
	uint64_t bits = token->bits;
	uint32_t address = token_bits(bits, 31, 16);
	bool flag = token_bits(bits, 15, 15);

	if (format->level != GFX9) {
		/* GFX10 may set the flag on user data too, with the whole address. */
		bool compute = flag & (address < 0x100);

		*ret = (struct token_register){token_bits(bits, 10, 7),
					       address + compute * REG_COMPUTE_BASE, bits >> 32,
					       compute};
		return true;
	}
	if (token->kind == TOKEN_REG_CS) {
		*ret = (struct token_register){token_bits(bits, 8, 5),
					       REG_COMPUTE_BASE + token_bits(bits, 15, 9),
					       token_bits(bits, 47, 16), true};
		/* The privileged form has a register of its own at offset 0, and launches nothing.
		 */
		return token_bits(bits, 3, 0) != GFX9_REG_CS_PRIVILEGED ||
		       ret->address != REG_COMPUTE_BASE;
	}
	*ret = (struct token_register){token_bits(bits, 8, 5), address, bits >> 32, false};
	return flag;
}

static inline bool token_register_is_marker(const struct token_register *write) {
	return write->address == REG_USERDATA_2 || write->address == REG_USERDATA_3;
}
