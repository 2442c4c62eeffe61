/* SPDX-License-Identifier: MIT */
#include "trace/isa/timing.h"

#define CLASS_TRAP 6
#define CLASS_TRAP_RETURN 117

enum scale {
	SCALE_NONE,
	SCALE_FP64,
	SCALE_FP64_DERATED,
};

/* Classes `first` to `last` of the INST token on the generations `from` to `to`. The first takes
 * `cycles` to issue, and each next one `more` cycles more. Any class that is not here, as with the
 * work of another SIMD, is no instruction of the wave. */
struct class_range {
	uint8_t first, last;
	enum isa_class class;
	uint8_t cycles, more;
	enum gfx_level from, to;
	enum scale scale;
};

#define ALL GFX10, GFX12
#define ONLY(level) level, level

static const struct class_range class_ranges[] = {
	{0, 0, ISA_SCALAR, 1, 0, ALL},
	{1, 2, ISA_SCALAR_MEMORY, 1, 0, ALL},
	{3, 3, ISA_BRANCH_TAKEN, 1, 0, ALL},
	{4, 4, ISA_BRANCH_NOT_TAKEN, 1, 0, ALL},
	{5, 5, ISA_JUMP, 1, 0, ALL},
	{7, 7, ISA_SCALAR, 1, 0, ALL},
	{9, 9, ISA_MESSAGE, 1, 0, ALL},
	{10, 10, ISA_VECTOR, 1, 0, ALL},
	{10, 10, ISA_VECTOR, 1, 0, ONLY(GFX11), SCALE_FP64},
	{11, 11, ISA_VECTOR, 4, 0, ALL},
	{12, 13, ISA_VECTOR, 1, 1, ONLY(GFX10), SCALE_FP64},
	{12, 13, ISA_VECTOR, 1, 1, GFX11, GFX12},
	{14, 15, ISA_VECTOR, 4, 12, ONLY(GFX10), SCALE_FP64},
	{14, 15, ISA_VECTOR, 4, 12, GFX11, GFX12},
	{15, 15, ISA_VECTOR, 1, 0, ONLY(GFX11), SCALE_FP64},
	{16, 17, ISA_VECTOR, 1, 0, ONLY(GFX10), SCALE_FP64},
	{16, 17, ISA_VECTOR, 1, 0, ONLY(GFX11)},
	{18, 18, ISA_VECTOR, 1, 0, ALL},
	{19, 19, ISA_BARRIER, 1, 0, ALL},
	{20, 21, ISA_EXPORT, 1, 0, ALL},
	{30, 34, ISA_VECTOR_MEMORY, 1, 1, ONLY(GFX10)},
	{35, 35, ISA_VECTOR_MEMORY, 1, 0, ONLY(GFX10)},
	{36, 40, ISA_VECTOR_MEMORY, 1, 1, ONLY(GFX10)},
	{28, 32, ISA_VECTOR_MEMORY, 2, 1, GFX11, GFX12},
	{33, 34, ISA_VECTOR_MEMORY, 1, 1, GFX11, GFX12},
	{35, 40, ISA_VECTOR_MEMORY, 1, 1, GFX11, GFX12},
	{41, 41, ISA_LDS, 1, 0, ALL},
	{42, 46, ISA_LDS, 1, 1, ALL},
	{47, 48, ISA_VECTOR_MEMORY, 1, 1, ALL},
	{49, 54, ISA_VECTOR_MEMORY, 1, 1, ALL},
	{55, 66, ISA_VECTOR_MEMORY, 1, 1, ALL},
	{68, 71, ISA_VECTOR_MEMORY, 1, 1, ALL},
	{72, 78, ISA_VECTOR_MEMORY, 2, 1, ALL},
	{103, 104, ISA_VECTOR_MEMORY, 8, 1, ALL},
	{105, 106, ISA_VECTOR_MEMORY, 11, 1, ALL},
	{110, 111, ISA_LDS, 1, 0, ALL},
	{112, 113, ISA_OTHER, 1, 0, GFX10, GFX11},
	{114, 114, ISA_SCALAR, 1, 0, GFX11, GFX12},
	{115, 116, ISA_VECTOR, 1, 1, GFX11, GFX12},
	{118, 118, ISA_LDS, 6, 0, GFX11, GFX12},
	{121, 121, ISA_LDS, 10, 0, ONLY(GFX12)},
	{122, 122, ISA_MESSAGE, 1, 0, ONLY(GFX12)},
	{135, 137, ISA_SCALAR, 1, 0, ONLY(GFX12)},
	{138, 138, ISA_MESSAGE, 1, 0, ONLY(GFX12)},
	{140, 141, ISA_VECTOR, 8, 8, ONLY(GFX12)},
	{142, 143, ISA_VECTOR, 32, 32, ONLY(GFX12)},
	{146, 146, ISA_VECTOR, 1, 0, ONLY(GFX12), SCALE_FP64},
	{147, 147, ISA_VECTOR, 1, 0, ONLY(GFX12), SCALE_FP64_DERATED},
	{150, 151, ISA_SCALAR_MEMORY, 1, 0, ONLY(GFX12)},
	{152, 152, ISA_SCALAR, 3, 0, ONLY(GFX12)},
	{153, 153, ISA_VECTOR, 1, 0, ONLY(GFX12)},
	{155, 156, ISA_SCALAR, 2, 3, ONLY(GFX12)},
	{222, 255, ISA_VECTOR_MEMORY, 1, 1, ONLY(GFX12)},
};

/* VALU_INST and IMM_ONE are taken as two more classes of INST. */
enum {
	CLASS_VALU = 256,
	CLASS_IMMEDIATE,
	CLASS_COUNT,
};

struct issue_cost {
	/* 0 for what is no instruction. */
	uint32_t cycles;
	uint8_t class; /* enum isa_class */
	/* The token is that of a wait, and not of an issue. */
	bool waits;
	/* It comes when the wait begins, and nothing tells when that ends but the wave's next
	 * token. */
	bool open_ended;
	/* A wave64 may take two passes over it, as the token then says. */
	bool per_thread;
};

/* Where a token that reports one instruction has its fields. */
struct issue_form {
	uint8_t slot_shift, class_mask, wave64_mask;
	/* Added to the class field; -1 for a token of another kind. */
	int16_t class_base;
};

#define NEVER UINT64_MAX

enum {
	SINCE_READY,
	SINCE_FINISHED,
};

struct rdna_wave {
	/* When it became ready to issue, and when its latest instruction ended; or NEVER. An issue
	 * has stalled since the first, and a wait has lasted since the second. */
	uint64_t since[2];
	/* Its latest change of state. */
	uint64_t changed;
	/* The tokens are the trap handler's. */
	bool trapped;
	/* It is in an open-ended instruction of this class, which began before its token came. */
	bool waiting;
	uint8_t wait_class;
	uint64_t wait_begin, wait_token;
};

struct rdna {
	const struct token_stream *stream;
	const struct token_format *format;
	struct walk *walks;
	/* Before GFX12, a WAVE_READY is logged a cycle late, and so goes before the other tokens of
	 * its cycle. Those before this position have been taken that way. */
	unsigned ready_lead;
	uint64_t ready_taken;
	/* The next record of the batch that begins a cycle in which that may be needed. */
	size_t next_cycle;
	/* By a token's first byte. */
	struct issue_form forms[256];
	struct issue_cost costs[CLASS_COUNT];
	struct rdna_wave waves[TIMING_SLOTS];
};

static struct issue_form form_of(enum token_kind kind, enum gfx_level level) {
	switch (kind) {
	case TOKEN_INST:
		return level < GFX12 ? (struct issue_form){8, 0x7f, 0x80, 0}
				     : (struct issue_form){7, 0xff, 0x40, 0};
	case TOKEN_VALU_INST:
		return (struct issue_form){7, 0, 0x40, CLASS_VALU};
	case TOKEN_IMM_ONE:
		return (struct issue_form){7, 0, 0, CLASS_IMMEDIATE};
	default:
		return (struct issue_form){.class_base = -1};
	}
}

static bool is_per_thread(enum isa_class class) {
	return class == ISA_VECTOR || class == ISA_VECTOR_MEMORY || class == ISA_LDS ||
	       class == ISA_EXPORT;
}

static void fill_costs(struct issue_cost *costs, enum gfx_level level, uint64_t header) {
	unsigned rate = token_bits(header, level == GFX10 ? 31 : 30, 28);
	unsigned fp64_shift = rate > 0 ? rate - 1 : 0;
	const unsigned shifts[] = {
		[SCALE_FP64] = fp64_shift,
		[SCALE_FP64_DERATED] = fp64_shift + token_bits(header, 35, 33),
	};

	/* A later row overrides an earlier one. */
	for (size_t i = 0; i < ELEMENTSOF(class_ranges); i++) {
		const struct class_range *range = &class_ranges[i];

		if (level < range->from || level > range->to)
			continue;
		for (unsigned n = 0; range->first + n <= range->last; n++)
			costs[range->first + n] = (struct issue_cost){
				(range->cycles + n * range->more) << shifts[range->scale],
				range->class,
				.waits = range->class == ISA_BARRIER,
				.open_ended = range->class == ISA_BARRIER && level < GFX12,
				.per_thread = is_per_thread(range->class),
			};
	}
	costs[CLASS_VALU] = (struct issue_cost){1, ISA_VECTOR, .per_thread = true};
	costs[CLASS_IMMEDIATE] =
		(struct issue_cost){1, ISA_IMMEDIATE, .waits = true, .open_ended = level == GFX10};
}

static void *rdna_create(const struct token_stream *stream, struct walk *walks) {
	struct rdna *rdna = calloc(1, sizeof(*rdna));
	if (!rdna)
		return NULL;

	rdna->stream = stream;
	rdna->format = stream->format;
	rdna->walks = walks;
	rdna->ready_lead = stream->format->level < GFX12;
	for (size_t i = 0; i < ELEMENTSOF(rdna->forms); i++)
		rdna->forms[i] = form_of(stream->format->shapes[i].kind, stream->format->level);
	fill_costs(rdna->costs, stream->format->level, stream->header);
	return rdna;
}

static unsigned rdna_slot(struct wave_place place) {
	return place.slot;
}

static _always_inline_ void report(struct rdna *rdna, unsigned slot, struct step step,
				   uint64_t begin) {
	rdna->waves[slot].since[SINCE_READY] = NEVER;
	rdna->waves[slot].since[SINCE_FINISHED] = begin + step.latency;
	walk_step(&rdna->walks[slot], step, begin);
}

static void end_wait(struct rdna *rdna, unsigned slot, uint64_t time) {
	struct rdna_wave *wave = &rdna->waves[slot];

	if (!TAKE(wave->waiting, false))
		return;

	uint64_t before_token = wave->wait_token - wave->wait_begin;
	struct step step = {.class = wave->wait_class,
			    .latency = cycles_between(wave->wait_begin, time)};

	/* As AMD has it, the time inside a barrier is no stall. */
	if (step.class == ISA_BARRIER) {
		step.stall = MIN(before_token, step.latency);
		wave->changed = MAX(wave->changed, time + 1);
	} else {
		step.latency = MAX(step.latency, before_token + 1);
		step.stall = step.latency - 1;
	}
	report(rdna, slot, step, wave->wait_begin);
}

static _always_inline_ void on_issue(struct rdna *rdna, unsigned slot, struct issue_cost cost,
				     uint64_t time) {
	struct rdna_wave *wave = &rdna->waves[slot];

	if (unlikely(wave->waiting))
		end_wait(rdna, slot, time);
	if (unlikely(wave->trapped))
		return;

	uint64_t begin = MIN(wave->since[cost.waits], time), stall = time - begin;
	wave->changed = MAX(wave->changed, time + cost.waits);
	busy_mark(rdna->walks->busy, time, cost.cycles & -class_is_work(cost.class));
	if (unlikely(cost.open_ended)) {
		wave->waiting = true;
		wave->wait_class = cost.class;
		wave->wait_begin = begin;
		wave->wait_token = time;
		return;
	}
	report(rdna, slot,
	       (struct step){.class = cost.class, .latency = stall + cost.cycles, .stall = stall},
	       begin);
}

static void on_ready(struct rdna *rdna, unsigned slot, uint64_t time) {
	struct rdna_wave *wave = &rdna->waves[slot];

	end_wait(rdna, slot, cycles_between(1, time));
	wave->since[SINCE_READY] = wave->changed = MAX(wave->changed, time);
}

static void on_trap(struct rdna *rdna, unsigned slot, bool entering, uint64_t time) {
	struct rdna_wave *wave = &rdna->waves[slot];

	end_wait(rdna, slot, time);
	/* An exception enters the handler as s_trap does. */
	if (entering && !wave->trapped)
		report(rdna, slot, (struct step){.class = ISA_TRAP, .latency = 1, .doubtful = true},
		       time);
	if (!entering) {
		wave->since[SINCE_FINISHED] = time + 1;
		walk_resume(&rdna->walks[slot]);
	}
	wave->trapped = entering;
}

static _always_inline_ void on_instruction(struct rdna *rdna, struct issue_form form, uint64_t bits,
					   uint64_t time) {
	uint64_t fields = bits >> form.slot_shift;
	unsigned slot = token_bits(fields, 4, 0),
		 class = form.class_base + (fields >> 5 & form.class_mask);
	struct issue_cost cost = rdna->costs[class];

	if (likely(cost.cycles > 0)) {
		cost.cycles <<= ((bits & form.wave64_mask) != 0) & cost.per_thread;
		on_issue(rdna, slot, cost, time);
	} else if (class == CLASS_TRAP || class == CLASS_TRAP_RETURN)
		on_trap(rdna, slot, class == CLASS_TRAP, time);
}

static void on_new_pc(struct rdna *rdna, uint64_t bits, uint64_t time) {
	unsigned slot = token_bits(bits, 15, 11);
	uint64_t address = token_bits(bits, 61, 16) * 4;

	/* The target of an earlier jump can come while the wave waits. */
	if (rdna->waves[slot].trapped || walk_give_target(&rdna->walks[slot], address))
		return;
	end_wait(rdna, slot, time);
	walk_move(&rdna->walks[slot], address);
}

static void on_ready_token(struct rdna *rdna, const struct token *token) {
	if (token->position < rdna->ready_taken)
		return;
	for (unsigned mask = token_bits(token->bits, 23, 8); mask; mask &= mask - 1)
		on_ready(rdna, __builtin_ctz(mask), cycles_between(rdna->ready_lead, token->time));
}

/* False for a token that is not of instructions. */
static _always_inline_ bool on_other(struct rdna *rdna, const struct token *token) {
	switch (token->kind) {
	case TOKEN_IMM_MASK:
		for (unsigned mask = token_bits(token->bits, 23, 8); mask; mask &= mask - 1)
			on_issue(rdna, __builtin_ctz(mask), rdna->costs[CLASS_IMMEDIATE],
				 token->time);
		return true;
	case TOKEN_WAVE_READY:
		on_ready_token(rdna, token);
		return true;
	case TOKEN_NEW_PC:
		on_new_pc(rdna, token->bits, token->time);
		return true;
	case TOKEN_MISC:
		if (token_matches(token->bits, rdna->format->context_save))
			FOREACH_ARRAY (wave, rdna->waves, TIMING_SLOTS)
				wave->trapped = true;
		return !token_matches(token->bits, rdna->format->loss);
	default:
		return false;
	}
}

/* The first record, from `first` on, of a cycle that has a WAVE_READY behind another token, or that
 * may go on in the next batch. */
static size_t find_cycle(const struct rdna *rdna, const struct scan_batch *batch, size_t first) {
	const struct scan_record *records = batch->records;
	size_t index = first + 1;

	if (first >= batch->count)
		return batch->count;
	while (index < batch->count &&
	       !((records[index].time == records[index - 1].time) &
		 (rdna->format->shapes[records[index].bits & 0xff].kind == TOKEN_WAVE_READY)))
		index++;
	for (index--; index > first && records[index - 1].time == records[index].time;)
		index--;
	return index;
}

/* Takes the WAVE_READY tokens of the cycle that begins at a record, and gives the record after it.
 */
static size_t take_ready_first(struct rdna *rdna, const struct scan_batch *batch, size_t index) {
	uint64_t time = batch->time + batch->records[index].time, position;
	struct token token;

	do {
		token = scan_token(rdna->format, batch, index);
		if (token.kind == TOKEN_WAVE_READY)
			on_ready_token(rdna, &token);
	} while (++index < batch->count && batch->time + batch->records[index].time == time);

	/* Past the batch's end, the stream itself has to be read. */
	position = MAX(token.position, rdna->ready_taken);
	rdna->ready_taken = MAX(token.position + 1, rdna->ready_taken);
	for (uint64_t last = token.position;
	     index == batch->count && position < rdna->stream->size * 2;) {
		if (!token_frame(rdna->stream, &position, &token) || token.position == last)
			continue;
		if (TAKE(token.time, time) > 0)
			break;
		if (token.kind == TOKEN_WAVE_READY)
			on_ready_token(rdna, &token);
		rdna->ready_taken = position;
	}
	return index;
}

static size_t feed_records(struct rdna *rdna, const struct scan_batch *batch, size_t index,
			   size_t limit) {
	const struct scan_record *records = batch->records;
	uint64_t time = batch->time;

	for (; index < limit; index++) {
		uint64_t bits = records[index].bits;
		const struct issue_form *form = &rdna->forms[bits & 0xff];

		if (likely(form->class_base >= 0)) {
			on_instruction(rdna, *form, bits, time + records[index].time);
			continue;
		}
		struct token token = scan_token(rdna->format, batch, index);
		if (!on_other(rdna, &token))
			break;
	}
	return index;
}

static size_t rdna_feed(void *state, const struct scan_batch *batch, size_t index) {
	struct rdna *rdna = state;

	if (index == 0)
		rdna->next_cycle = rdna->ready_lead > 0 ? find_cycle(rdna, batch, 0) : batch->count;
	while (index < batch->count) {
		if (index == rdna->next_cycle)
			rdna->next_cycle =
				find_cycle(rdna, batch, take_ready_first(rdna, batch, index));
		index = feed_records(rdna, batch, index, rdna->next_cycle);
		if (index < rdna->next_cycle)
			break;
	}
	return index;
}

static void rdna_begin(void *state, unsigned slot) {
	struct rdna *rdna = state;

	rdna->waves[slot] = (struct rdna_wave){.since = {NEVER, NEVER}};
}

static void rdna_lose(void *state, unsigned slot) {
	struct rdna_wave *wave = &((struct rdna *)state)->waves[slot];

	wave->since[SINCE_READY] = wave->since[SINCE_FINISHED] = NEVER;
}

/* Both run in the trap handler, which returns to an address that it reports. */
static void rdna_preempt(void *state, unsigned slot, enum wave_start_kind kind, uint64_t time) {
	struct rdna *rdna = state;

	end_wait(rdna, slot, time);
	if (kind != WAVE_START_OTHER)
		rdna->waves[slot].trapped = true;
}

static void rdna_flush(void *state, unsigned slot) {
	struct rdna *rdna = state;

	end_wait(rdna, slot, rdna->waves[slot].wait_token + 1);
}

/* s_endpgm has no token of its own. A wave without any token is either an empty program, or ran on
 * an engine that does not trace instructions. */
static void rdna_end(void *state, unsigned slot, uint64_t time) {
	struct rdna *rdna = state;
	struct rdna_wave *wave = &rdna->waves[slot];

	end_wait(rdna, slot, wave->wait_class == ISA_BARRIER ? wave->wait_token + 1 : time);
	if (wave->trapped)
		return;

	uint64_t finished = wave->since[SINCE_FINISHED], begin = MIN(finished, time);
	report(rdna, slot,
	       (struct step){
		       .class = ISA_END, .latency = time - begin, .doubtful = finished == NEVER},
	       begin);
	wave->since[SINCE_FINISHED] = NEVER;
}

const struct timing_family timing_rdna = {
	.simd_slots = TIMING_SLOTS,
	.kinds = TOKEN_BIT(TOKEN_INST) | TOKEN_BIT(TOKEN_VALU_INST) | TOKEN_BIT(TOKEN_IMM_ONE) |
		 TOKEN_BIT(TOKEN_IMM_MASK) | TOKEN_BIT(TOKEN_WAVE_READY) | TOKEN_BIT(TOKEN_NEW_PC) |
		 SCAN_MARKS,
	.create = rdna_create,
	.slot = rdna_slot,
	.feed = rdna_feed,
	.begin = rdna_begin,
	.preempt = rdna_preempt,
	.end = rdna_end,
	.flush = rdna_flush,
	.lose = rdna_lose,
};
