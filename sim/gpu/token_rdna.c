/* SPDX-License-Identifier: MIT */
/* The tokens of GFX10 to GFX12. */
#include "sim/gpu/token.h"
#include "sim/gpu/util.h"

#define REG 0x09
#define TIME 0x08
#define MISC 0x51
#define TIMESTAMP 0x01
#define HEADER 0x11
#define REG_INIT 0x71
#define EVENT 0x61
#define WAVE_START 0x0c
#define WAVE_ALLOC 0x05
#define WAVE_END 0x15
#define WAVE_READY 0x14
#define INST 0x02
#define VALU_INST 0x03
#define IMM_ONE 0x0d
#define ALU_EXEC 0x0e
#define MEM_EXEC 0x0f

#define MISC_PACKETS_LOST (1 << 16) /* before GFX11 */
#define MISC_FIRST_STALL_MARK (1 << 20)

#define COMPUTE_BASE 0xb800
#define COMPUTE_EVENT 0xff
#define COMPUTE_DISPATCH_END 0x7e

static const uint8_t classes[OP_COUNT] = {
	[OP_SALU] = 0,
	[OP_SMEM] = 1,
	[OP_BRANCH] = 3,
	[OP_CONDITIONAL] = 4,
	[OP_MESSAGE] = 9,
	[OP_TRANSCENDENTAL] = 11,
	[OP_INTERPOLATE] = 18,
	[OP_BARRIER] = 19,
	[OP_EXPORT] = 21,
	[OP_FLAT_READ] = 28,
	[OP_FLAT_WRITE] = 31,
	[OP_GLOBAL_READ] = 33,
	[OP_GLOBAL_WRITE] = 36,
	[OP_LDS_READ] = 41,
	[OP_LDS_WRITE] = 42,
	[OP_BUFFER_READ] = 47,
	[OP_BUFFER_WRITE] = 49,
	[OP_IMAGE_SAMPLE] = 55,
	[OP_IMAGE_READ] = 68,
	[OP_IMAGE_WRITE] = 72,
	[OP_PARAMETER_LOAD] = 111,
	[OP_BARRIER_SIGNAL] = 122,
};

enum stamp {
	STAMP_DELTA,
	STAMP_REALTIME,
	STAMP_LOST
};

static void put_timestamp(struct encoder *encoder, enum stamp stamp, uint64_t value) {
	if (encoder->gfx < SIM_GFX11)
		encoder_put(encoder,
			    TIMESTAMP | (stamp == STAMP_REALTIME ? 2 : 1) << 14 | value << 16, 64);
	else if (encoder->gfx < SIM_GFX12)
		encoder_put(encoder,
			    TIMESTAMP | (stamp == STAMP_LOST) << 8 |
				    (stamp == STAMP_REALTIME) << 9 |
				    (value & ((UINT64_C(1) << 36) - 1)) << 12,
			    48);
	else
		encoder_put(encoder,
			    TIMESTAMP | (stamp == STAMP_REALTIME) << 7 |
				    (stamp == STAMP_LOST) << 8 | value << 12,
			    64);
}

/* Moves on to `time`, and returns what is left for a delta field that holds up to `limit`. */
static uint64_t advance(struct encoder *encoder, uint64_t time, unsigned limit) {
	uint64_t delta = time - encoder->time;

	encoder->time = time;
	if (delta <= limit)
		return delta;
	if (delta >= 4 && delta <= 19)
		encoder_put(encoder, TIME | (delta - 4) << 4, 8);
	else if (delta <= 511)
		encoder_put(encoder, MISC | delta << 7, 24);
	else
		put_timestamp(encoder, STAMP_DELTA, delta);
	return 0;
}

static void begin(struct encoder *encoder, struct hw_id detailed) {
	unsigned version = encoder->gfx == SIM_GFX12 ? 4 : encoder->gfx >= SIM_GFX11 ? 3 : 2;
	uint64_t header = HEADER | version << 7 | detailed.simd << 13 |
			  (detailed.unit.index & 7) << 15 | detailed.unit.array << 19 | 0x68900000;

	if (encoder->gfx == SIM_GFX10)
		header |= UINT64_C(1) << 32; /* 20 slots */
	if (encoder->gfx == SIM_GFX12)
		header |= UINT64_C(1) << 59; /* no token for s_barrier_wait */
	encoder_put(encoder, header, 64);
}

static void realtime(struct encoder *encoder, uint64_t time, uint64_t timestamp) {
	advance(encoder, time, 0);
	put_timestamp(encoder, STAMP_REALTIME, timestamp);
}

static void lost(struct encoder *encoder, uint64_t time) {
	advance(encoder, time, 0);
	if (encoder->gfx < SIM_GFX11)
		encoder_put(encoder, MISC | MISC_PACKETS_LOST, 24);
	else
		put_timestamp(encoder, STAMP_LOST, 0);
}

static void stall(struct encoder *encoder, uint64_t time, enum stall_mark mark) {
	encoder_put(encoder,
		    MISC | advance(encoder, time, 511) << 7 | MISC_FIRST_STALL_MARK << mark, 24);
}

static void filler(struct encoder *encoder, uint64_t time, uint32_t random) {
	uint64_t delta = advance(encoder, time, 7);

	encoder_put(encoder, WAVE_ALLOC | delta << 5 | bits(random, 10, 0) << 8,
		    encoder->gfx == SIM_GFX12 ? 24 : 20);
}

static void put_register(struct encoder *encoder, uint64_t time, struct source source, bool compute,
			 uint64_t address, uint64_t value) {
	uint64_t delta = advance(encoder, time, 7);

	encoder_put(encoder,
		    REG | delta << 4 | source.pipe << 7 | source.me << 9 | compute << 15 |
			    address << 16 | value << 32,
		    64);
}

static void write_register(struct encoder *encoder, uint64_t time, struct source source,
			   uint32_t reg, uint32_t value) {
	/* The graphics ring logs a compute register in both forms. */
	if (source.me == 0 || !is_compute_register(reg))
		put_register(encoder, time, source, false, reg / 4, value);
	if (is_compute_register(reg))
		put_register(encoder, time, source, true, (reg - COMPUTE_BASE) / 4, value);
}

static void initiator(struct encoder *encoder, uint64_t time, struct source source,
		      enum initiator type, uint32_t value) {
	unsigned vmid = source.me == 0 ? source.vmid : 0;

	if (source.me == 0 || type != TOKEN_EVENT) {
		uint64_t delta = advance(encoder, time, 7);

		encoder_put(encoder,
			    REG_INIT | delta << 7 | vmid << 10 | source.pipe << 14 |
				    source.me << 16 | type << 18 | (uint64_t)value << 20,
			    64);
	}
	if (type == TOKEN_DISPATCH && source.me == 0) {
		put_register(encoder, time, source, false, COMPUTE_BASE / 4 + COMPUTE_DISPATCH_END,
			     0);
		put_register(encoder, time, source, true, 0, value);
	} else if (type == TOKEN_DISPATCH) {
		put_register(encoder, time, source, true, COMPUTE_DISPATCH_END, 0);
	}
	if (type == TOKEN_EVENT)
		put_register(encoder, time, source, true, COMPUTE_EVENT, value);
	if (type == TOKEN_EVENT && !bit(encoder->excluded, EXCLUDE_EVENT)) {
		encoder_put(encoder,
			    source.me == 0
				    ? EVENT | STAGE_CS << 14 | value << 18
				    : EVENT | 2 << 12 | source.pipe << 14 | 1 << 16 | value << 18,
			    24);
	}
}

static void wave_start(struct encoder *encoder, uint64_t time, struct source source,
		       struct hw_id id, const struct launch *launch, unsigned threads) {
	uint64_t count = launch->wave32 && threads <= 32 ? 95 + threads : threads;
	uint64_t token = WAVE_START | advance(encoder, time, 3) << 5 | id.unit.array << 7 |
			 id.simd << 8 | id.unit.index << 10 | count << 25;

	if (encoder->gfx == SIM_GFX12)
		token |= id.slot << 15 | source.pipe << 20 | source.me << 22;
	else if (source.me == 0)
		token |= id.slot << 13 | launch->stage << 18 | source.pipe << 22 | 1 << 24;
	else
		token |= id.slot << 13 | source.queue << 18 | source.pipe << 21 | 1 << 23;
	encoder_put(encoder, token, 32);
}

static void wave_end(struct encoder *encoder, uint64_t time, struct hw_id id) {
	uint64_t delta = advance(encoder, time, 7);

	encoder_put(encoder,
		    WAVE_END | delta << 5 | id.unit.array << 8 | id.simd << 9 |
			    id.unit.index << 11 | id.slot << 15,
		    20);
}

static void ready(struct encoder *encoder, uint64_t time, struct hw_id id) {
	if (id.slot < READY_SLOTS)
		encoder_put(encoder, WAVE_READY | advance(encoder, time, 7) << 5 | 0x100 << id.slot,
			    24);
}

static uint64_t class_of(enum sim_gfx gfx, enum op op) {
	bool moved = gfx < SIM_GFX11 && (op == OP_FLAT_READ || op == OP_GLOBAL_READ);

	return classes[op] + (moved ? 2 : 0);
}

static bool is_vector_alu(enum op op) {
	return op == OP_VALU || op == OP_TRANSCENDENTAL || op == OP_INTERPOLATE;
}

/* A unit's token names no wave. On hardware it comes some cycles after the issue. */
static void put_execution(struct encoder *encoder, enum op op) {
	enum {
		SCALAR_ALU = ALU_EXEC | 1 << 6,
		VECTOR_ALU = ALU_EXEC | 2 << 6,
		LDS = MEM_EXEC,
		VECTOR_MEMORY = MEM_EXEC | 2 << 6,
	};
	bool lds = op == OP_LDS_READ || op == OP_LDS_WRITE;

	if ((op == OP_SALU || is_vector_alu(op)) && !bit(encoder->excluded, EXCLUDE_ALUEXEC))
		encoder_put(encoder, op == OP_SALU ? SCALAR_ALU : VECTOR_ALU, 8);
	if ((lds || op_is_vector_memory(op)) && !bit(encoder->excluded, EXCLUDE_VMEMEXEC))
		encoder_put(encoder, lds ? LDS : VECTOR_MEMORY, 8);
}

static void instruction(struct encoder *encoder, uint64_t time, struct hw_id id, enum op op,
			bool wave32) {
	uint64_t delta = advance(encoder, time, 7), class = class_of(encoder->gfx, op);
	unsigned wave64 = !wave32 && (is_vector_alu(op) || op_is_vector_memory(op));

	if (op == OP_WAIT || op == OP_IMMEDIATE)
		encoder_put(encoder, IMM_ONE | delta << 4 | id.slot << 7, 12);
	else if (op == OP_VALU)
		encoder_put(encoder, VALU_INST | delta << 3 | wave64 << 6 | id.slot << 7, 12);
	else if (encoder->gfx == SIM_GFX12)
		encoder_put(encoder, INST | delta << 3 | wave64 << 6 | id.slot << 7 | class << 12,
			    20);
	else
		encoder_put(encoder, INST | delta << 4 | wave64 << 7 | id.slot << 8 | class << 13,
			    20);
	put_execution(encoder, op);
}

const struct token_format rdna_tokens = {
	begin,     realtime,   lost,     stall, filler,      write_register,
	initiator, wave_start, wave_end, ready, instruction,
};
