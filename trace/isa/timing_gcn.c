/* SPDX-License-Identifier: MIT */
#include "trace/isa/timing.h"

/* An ISSUE token says that a wave issued, and an INST token later says what. The time between the
 * two, less the depth of that unit's pipeline, is how long the instruction took. */

#define TICK GCN_TICK
#define SIMD_SLOTS 16
/* The first four bits of the two tokens. */
#define CODE_INST 10
#define CODE_ISSUE 13
/* Well above the instructions that a wave has in flight. Older ones are handed on together, once
 * there are so many in all. */
#define MAX_IN_FLIGHT 8
#define MAX_HELD 40

enum {
	ISSUE_STALLED = 1,
	ISSUE_ISSUED,
	ISSUE_IMMEDIATE,
};

enum role {
	/* Answers an issue that was no new instruction, such as a replay after a page fault. */
	ROLE_REPEAT,
	ROLE_INSTRUCTION,
	/* The grant of an export, which answers no issue. */
	ROLE_GRANT,
};

static const struct inst_class {
	uint8_t role, class;
	/* Cycles from the issue to the token, at the least. */
	uint8_t depth;
} inst_classes[32] = {
	[0] = {ROLE_INSTRUCTION, ISA_SCALAR_MEMORY, 5},
	[1] = {ROLE_INSTRUCTION, ISA_SCALAR, 5},
	[2] = {ROLE_INSTRUCTION, ISA_VECTOR_MEMORY, 0},
	[3] = {ROLE_INSTRUCTION, ISA_VECTOR_MEMORY, 0},
	[4] = {ROLE_INSTRUCTION, ISA_VECTOR_MEMORY, 0},
	[5] = {ROLE_INSTRUCTION, ISA_VECTOR, 2},
	[6] = {ROLE_INSTRUCTION, ISA_LDS, 1},
	[7] = {ROLE_INSTRUCTION, ISA_JUMP, 0},
	[8] = {ROLE_INSTRUCTION, ISA_EXPORT, 0},
	[9] = {ROLE_INSTRUCTION, ISA_EXPORT, 0},
	[10] = {ROLE_GRANT},
	[11] = {ROLE_GRANT},
	[12] = {ROLE_INSTRUCTION, ISA_BRANCH_TAKEN, 1},
	[13] = {ROLE_INSTRUCTION, ISA_BRANCH_NOT_TAKEN, 1},
	[14] = {ROLE_INSTRUCTION, ISA_VECTOR_MEMORY, 0},
	[15] = {ROLE_INSTRUCTION, ISA_MESSAGE, 1},
	[16] = {ROLE_INSTRUCTION, ISA_SCALAR_MEMORY, 5},
	[17] = {ROLE_INSTRUCTION, ISA_SCALAR, 5},
	[18] = {ROLE_INSTRUCTION, ISA_VECTOR, 2},
	[28] = {ROLE_INSTRUCTION, ISA_VECTOR, 2},
	[29] = {ROLE_INSTRUCTION, ISA_TRAP, 0},
};

/* A step in the making. */
struct held {
	uint64_t begin, latency;
	union {
		uint64_t stall;
		/* While it is unanswered: when the wave last stalled before it; 0 if it did not. */
		uint64_t stalled;
	};
	uint8_t class;
	bool has_target, doubtful, unanswered;
};

enum wave_state {
	WAVE_RUNNING,
	/* Told to save itself, which it does in the trap handler. */
	WAVE_SAVING,
	WAVE_SAVED,
	/* In the trap handler, whose last instruction is a jump. */
	WAVE_RETURNING,
};

struct gcn_wave {
	enum wave_state state;
	uint64_t stalled;
	struct walk *walk;
	struct busy *busy;
	/* The latest instructions, whose times the next ones may yet correct. None before
	 * `answered` lacks its INST token. */
	struct held *answered, *end;
	struct held held[MAX_HELD];
	uint64_t targets[MAX_HELD];
};

struct gcn {
	const struct token_format *format;
	/* In which cycle of a tick SIMD 0 issues. No token says, so it is moved on whenever it
	 * makes two instructions overlap. */
	unsigned phase;
	struct gcn_wave waves[TIMING_SLOTS];
};

static void *gcn_create(const struct token_stream *stream, struct walk *walks) {
	struct gcn *gcn = calloc(1, sizeof(*gcn));
	if (!gcn)
		return NULL;

	gcn->format = stream->format;
	FOREACH_ARRAY (wave, gcn->waves, TIMING_SLOTS) {
		wave->walk = &walks[wave - gcn->waves];
		wave->answered = wave->end = wave->held;
	}
	return gcn;
}

static unsigned gcn_slot(struct wave_place place) {
	return place.simd * SIMD_SLOTS + place.slot % SIMD_SLOTS;
}

static uint64_t held_end(const struct held *held) {
	return held->begin + held->latency;
}

/* Takes the steps from `first` up to `end` out. */
static void remove_held(struct gcn_wave *wave, struct held *first, struct held *end) {
	size_t left = wave->end - end;

	memmove(&wave->targets[first - wave->held], &wave->targets[end - wave->held],
		left * sizeof(*wave->targets));
	memmove(first, end, left * sizeof(*first));
	wave->answered =
		wave->answered > end ? wave->answered - (end - first) : MIN(wave->answered, first);
	wave->end = first + left;
}

/* Hands on all but the latest `kept`. */
static void release(struct gcn_wave *wave, size_t kept) {
	struct walk *walk = wave->walk;
	size_t count = wave->end - wave->held - kept;

	for (size_t i = 0; i < count; i++) {
		const struct held *held = &wave->held[i];

		/* Without its class, there is no telling where the wave went. */
		if (unlikely(held->unanswered))
			walk_flush(walk);
		else
			walk_step(walk,
				  (struct step){.latency = held->latency,
						.stall = held->stall,
						.target = held->has_target ? wave->targets[i] : 0,
						.class = held->class,
						.has_target = held->has_target,
						.doubtful = held->doubtful},
				  held->begin);
	}
	remove_held(wave, wave->held, wave->held + count);
}

static void gcn_flush(void *state, unsigned slot) {
	release(&((struct gcn *)state)->waves[slot], 0);
}

static _always_inline_ struct held *hold(struct gcn_wave *wave) {
	if (unlikely(wave->end == wave->held + MAX_HELD ||
		     wave->end - wave->answered == MAX_IN_FLIGHT))
		release(wave, MAX_IN_FLIGHT - 1);
	return wave->end++;
}

static _always_inline_ void cut_overlap(struct held *held, uint64_t next_begin) {
	if (next_begin >= held_end(held))
		return;
	held->latency = MAX(cycles_between(held->begin, next_begin), TICK);
	held->stall = MIN(held->stall, held->latency);
}

static _always_inline_ void on_immediate(struct gcn_wave *wave, uint64_t time) {
	uint64_t begin = time;

	if (wave->end > wave->held && !wave->end[-1].unanswered) {
		cut_overlap(wave->end - 1, time);
		begin = MIN(held_end(wave->end - 1), time);
	}

	uint64_t cycles = time - begin + TICK;

	*hold(wave) = (struct held){begin, cycles, .stall = cycles, .class = ISA_IMMEDIATE};
	wave->answered += wave->answered + 1 == wave->end;
}

static _always_inline_ void on_issue(struct gcn *gcn, uint64_t bits, uint64_t time) {
	struct gcn_wave *waves = &gcn->waves[token_bits(bits, 6, 5) * SIMD_SLOTS];

	for (uint32_t states = token_bits(bits, 27, 8); states;) {
		unsigned shift = __builtin_ctz(states) & ~1U, state = states >> shift & 3;
		struct gcn_wave *wave = &waves[shift / 2];

		states ^= state << shift;
		if (unlikely(wave->state != WAVE_RUNNING))
			continue;
		if (state == ISSUE_ISSUED) {
			struct held *held = hold(wave);

			*held = (struct held){time, .stalled = TAKE(wave->stalled, 0),
					      .class = ISA_OTHER, .unanswered = true};
		} else if (state == ISSUE_STALLED) {
			wave->stalled = time;
		} else {
			on_immediate(wave, time);
		}
	}
}

/* The instruction began when the wave stalled for it, or when the one before it ended. */
static _always_inline_ void add_stall(struct held *held, uint64_t begin) {
	held->stall = cycles_between(begin, held->begin);
	held->latency = MAX(cycles_between(begin, held_end(held)), TICK);
	held->begin = begin;
}

static _always_inline_ void answer(struct gcn *gcn, unsigned slot, const struct inst_class *inst,
				   uint64_t time) {
	struct gcn_wave *wave = &gcn->waves[slot];
	struct held *held = wave->answered, *end = wave->end;

	while (held != end && !held->unanswered)
		held++;
	wave->answered = held;
	if (unlikely(held == end))
		return;

	const uint64_t issued = held->begin, stalled = held->stalled;

	if (end - wave->held >= 2 && unlikely(issued < held_end(end - 2)))
		gcn->phase++;
	if (held > wave->held)
		cut_overlap(held - 1, issued);
	if (unlikely(inst->role == ROLE_REPEAT)) {
		remove_held(wave, held, held + 1);
		return;
	}

	unsigned delay = ((gcn->phase + slot / SIMD_SLOTS) % TICK + inst->depth) / TICK * TICK;
	uint64_t latency = TICK + cycles_between(issued + delay, time);

	held->unanswered = false;
	held->class = inst->class;
	held->latency = latency;
	held->stall = 0;
	wave->answered = held + 1;
	if (class_is_work(inst->class))
		busy_mark(wave->busy, issued, latency);
	if (stalled > 0 && stalled < issued)
		add_stall(held, MAX(stalled, held > wave->held ? held_end(held - 1) : 0));
	/* An exception enters the handler as s_trap does. */
	if (unlikely(inst->class == ISA_TRAP)) {
		held->doubtful = true;
		wave->state = WAVE_RETURNING;
	}
}

static _always_inline_ void on_inst(struct gcn *gcn, uint64_t bits, uint64_t time) {
	unsigned slot = token_bits(bits, 10, 5);
	const struct inst_class *inst = &inst_classes[token_bits(bits, 15, 11)];
	struct gcn_wave *wave = &gcn->waves[slot];

	if (likely(wave->state == WAVE_RUNNING && inst->role != ROLE_GRANT))
		answer(gcn, slot, inst, time);
	else if (wave->state == WAVE_RETURNING && inst->class == ISA_JUMP) {
		release(wave, 0);
		walk_resume(wave->walk);
		wave->state = WAVE_RUNNING;
	}
}

static void on_new_pc(struct gcn *gcn, uint64_t bits) {
	struct gcn_wave *wave = &gcn->waves[token_bits(bits, 10, 5)];
	uint64_t address = token_bits(bits, 63, 16) * 4;

	if (wave->state != WAVE_RUNNING || walk_give_target(wave->walk, address))
		return;
	for (struct held *held = wave->held; held < wave->end; held++)
		if (held->class == ISA_JUMP && !TAKE(held->has_target, true)) {
			wave->targets[held - wave->held] = address;
			return;
		}
	release(wave, 0);
	walk_move(wave->walk, address);
}

static void on_context_save(struct gcn *gcn) {
	FOREACH_ARRAY (wave, gcn->waves, TIMING_SLOTS)
		if (wave->state == WAVE_RUNNING)
			wave->state = WAVE_SAVING;
}

static size_t gcn_feed(void *state, const struct scan_batch *batch, size_t index) {
	struct gcn *gcn = state;

	const struct scan_record *records = batch->records;
	uint64_t time = batch->time;

	for (size_t count = batch->count; index < count; index++) {
		uint64_t bits = records[index].bits;

		/* Another processor may have framed them. */
		__builtin_prefetch(&records[index + SCAN_SPARE_RECORDS]);
		if ((bits & 0xf) == CODE_ISSUE) {
			on_issue(gcn, bits, time + records[index].time);
			continue;
		}
		if ((bits & 0xf) == CODE_INST) {
			on_inst(gcn, bits, time + records[index].time);
			continue;
		}
		struct token token = scan_token(gcn->format, batch, index);
		if (token.kind == TOKEN_NEW_PC)
			on_new_pc(gcn, token.bits);
		else if (token.kind == TOKEN_MISC &&
			 token_matches(token.bits, gcn->format->context_save))
			on_context_save(gcn);
		else
			break;
	}
	return index;
}

static void gcn_begin(void *state, unsigned slot) {
	struct gcn *gcn = state;

	gcn->waves[slot].busy = gcn->waves[slot].walk->busy;
	gcn->waves[slot].state = WAVE_RUNNING;
	gcn->waves[slot].stalled = 0;
}

static void gcn_lose(void *state, unsigned slot) {
	((struct gcn *)state)->waves[slot].stalled = 0;
}

/* A second token for a slot that has not been vacated is a restore too. */
static void gcn_preempt(void *state, unsigned slot, enum wave_start_kind kind, uint64_t time) {
	struct gcn_wave *wave = &((struct gcn *)state)->waves[slot];

	wave->state = kind == WAVE_START_RESTORE || wave->state == WAVE_SAVED ? WAVE_RETURNING
									      : WAVE_SAVED;
}

/* s_endpgm is a message, which issues once the wave's stores are done. That wait is its latency. */
static void gcn_end(void *state, unsigned slot, uint64_t time) {
	struct gcn *gcn = state;
	struct gcn_wave *wave = &gcn->waves[slot];

	if (wave->state != WAVE_RUNNING || wave->end == wave->held)
		return;

	struct held *last = wave->end - 1;

	if (last->class == ISA_MESSAGE) {
		last->class = ISA_END;
		if (last > wave->held) {
			uint64_t issued = last->begin + last->stall;

			last->begin = MIN(last->begin, held_end(last - 1));
			last->latency = issued - last->begin + TICK;
		}
	}
	gcn_flush(gcn, slot);
}

const struct timing_family timing_gcn = {
	.simd_slots = SIMD_SLOTS,
	.kinds = TOKEN_BIT(TOKEN_ISSUE) | TOKEN_BIT(TOKEN_INST) | TOKEN_BIT(TOKEN_NEW_PC) |
		 SCAN_MARKS,
	.create = gcn_create,
	.slot = gcn_slot,
	.feed = gcn_feed,
	.begin = gcn_begin,
	.preempt = gcn_preempt,
	.end = gcn_end,
	.flush = gcn_flush,
	.lose = gcn_lose,
};
