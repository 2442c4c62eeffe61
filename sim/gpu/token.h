/* SPDX-License-Identifier: MIT */
/* Encodes the thread trace of one shader engine, for each generation. */
#pragma once

#include "sim/gpu/launch.h"

#define READY_SLOTS                                                                                \
	16 /* GFX10.1 has 20 slots, but its WAVE_READY token has no room for them all. */
#define TOKEN_BUFFER_SIZE 4096
#define TOKEN_MAX_BYTES 128 /* what may be added before the next look at the size */

/* GFX10 and later number these so. */
enum initiator {
	TOKEN_EVENT,
	TOKEN_DRAW,
	TOKEN_DISPATCH
};

/* The bits of TOKEN_EXCLUDE, from GFX10. */
enum token_exclude {
	EXCLUDE_VMEMEXEC,
	EXCLUDE_ALUEXEC,
	EXCLUDE_VALUINST,
	EXCLUDE_WAVERDY,
	EXCLUDE_IMMED1,
	EXCLUDE_IMMEDIATE,
	EXCLUDE_REG,
	EXCLUDE_EVENT,
	EXCLUDE_INST,
	EXCLUDE_UTILCTR,
	EXCLUDE_WAVEALLOC,
};

/* In the order of their flags in a MISC token. GCN has only the first two. */
enum stall_mark {
	TRACE_STALL_BEGINS,
	TRACE_STALL_ENDS,
	POWER_STALL_BEGINS,
	POWER_STALL_ENDS,
};

/* In place of a number of threads, these make a wave's start token mean something else. */
#define WAVE_SAVE 66
#define WAVE_RESTORE 68

/* Which part of the command processor a token comes from. */
struct source {
	uint8_t me, pipe, queue, vmid;
};

struct encoder {
	enum sim_gfx gfx;
	uint32_t excluded; /* from GFX10: TOKEN_EXCLUDE */
	uint64_t time;     /* the cycle of the last token */
	size_t nibbles;
	uint8_t bytes[TOKEN_BUFFER_SIZE + TOKEN_MAX_BYTES];
};

/* Times must not go backwards. Registers are byte addresses. */
struct token_format {
	void (*begin)(struct encoder *encoder, struct hw_id detailed);
	void (*realtime)(struct encoder *encoder, uint64_t time, uint64_t timestamp);
	void (*lost)(struct encoder *encoder, uint64_t time);
	void (*stall)(struct encoder *encoder, uint64_t time, enum stall_mark mark);
	/* At most 3 bytes that tell a reader nothing, apart from the time. */
	void (*filler)(struct encoder *encoder, uint64_t time, uint32_t random);
	void (*write)(struct encoder *encoder, uint64_t time, struct source source, uint32_t reg,
		      uint32_t value);
	void (*initiator)(struct encoder *encoder, uint64_t time, struct source source,
			  enum initiator type, uint32_t value);
	void (*wave_start)(struct encoder *encoder, uint64_t time, struct source source,
			   struct hw_id id, const struct launch *launch, unsigned threads);
	void (*wave_end)(struct encoder *encoder, uint64_t time, struct hw_id id);
	void (*ready)(struct encoder *encoder, uint64_t time, struct hw_id id);
	void (*instruction)(struct encoder *encoder, uint64_t time, struct hw_id id, enum op op,
			    bool wave32);
};

extern const struct token_format gcn_tokens, rdna_tokens;

/* Appends the low `length` bits, a multiple of 4 up to 64. What lies beyond must be zero. */
static inline void encoder_put(struct encoder *encoder, uint64_t token, unsigned length) {
	uint8_t *at = encoder->bytes + encoder->nibbles / 2;

	if (encoder->nibbles % 2) {
		*at++ |= (uint8_t)(token << 4);
		token >>= 4;
	}
	__builtin_memcpy(at, &token, sizeof(token));
	encoder->nibbles += length / 4;
}

static inline bool is_compute_register(uint32_t reg) {
	return reg >= 0xb800 && reg < 0xba00;
}
