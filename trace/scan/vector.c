/* SPDX-License-Identifier: MIT */
/* Takes the singles that a vector path has marked. */

#include <stdlib.h>

#include "trace/scan/strip.h"

/* A single costs so much, and GFX9's words take so many times fewer steps than nibbles do. */
#define SINGLE_COST 21
#define UNTIMED_SINGLE_COST 15
#define WORD_SAVING 3

uint64_t vector_cost(const struct vector_table *table, uint64_t nibbles, uint64_t n_records) {
	uint64_t steps = table->path->cost * nibbles / KIB;

	if (table->frames->format->level == GFX9)
		steps /= WORD_SAVING;
	return table->timed ? steps + n_records * SINGLE_COST
			    : steps * 2 / 3 + n_records * UNTIMED_SINGLE_COST;
}

#ifdef __x86_64__
#include <immintrin.h>

#define BMI __attribute__((target("avx2,bmi,bmi2")))

struct pass {
	struct strip strip;
	/* Those masks of places that have a single, and their first places. A zero follows. */
	uint64_t masks[STRIP_MASKS + 2], firsts[STRIP_MASKS];
	/* By reader: the byte at which its strip begins, its time there, and its next record. */
	uint32_t origins[VECTOR_MAX_READERS], times[VECTOR_MAX_READERS];
	char *next[VECTOR_MAX_READERS];
};

/* What the loops are compiled for. */
struct form {
	unsigned readers;
	bool words, timed;
};

const struct vector_path *vector_choose(enum scan_path path) {
	if (path == SCAN_PLAIN || !__builtin_cpu_supports("bmi2") || !vector_avx2.is_available())
		return NULL;
	return path != SCAN_AVX2 && vector_avx512.is_available() ? &vector_avx512 : &vector_avx2;
}

static BMI _always_inline_ void list_masks(struct pass *pass, struct form form, size_t size) {
	const struct strip *strip = &pass->strip;
	const size_t per_group = ((size_t)GROUP_BYTES >> form.words) * form.readers / 64;
	size_t count = 0;

	for (size_t group = 0; group < size / GROUP_BYTES; group++)
#pragma GCC unroll 8
		for (size_t i = 0; i < per_group; i++) {
			size_t first = (group * per_group + i) * 64;
			uint64_t mask = rgp_load_u64(strip->singles + first / 8);

			if (form.timed)
				mask |= rgp_load_u64(strip->regs + first / 8) &
					strip->wanted[group];
			pass->masks[count] = mask;
			pass->firsts[count] = first;
			count += mask != 0;
		}
	pass->masks[count] = pass->masks[count + 1] = 0;
}

static BMI _always_inline_ uint32_t delta_of_single(const struct vector_table *table,
						    uint64_t bits) {
	return __bextr_u64(bits, table->fields[bits & TABLE_KEY]);
}

/* Adds what the rows do not have of its delta, and gives the bytes that it is kept in. */
static BMI __attribute__((noinline, cold)) size_t take_rare(struct pass *pass, unsigned index,
							    uint64_t bits) {
	const struct vector_table *table = pass->strip.job->table;
	const struct token_format *format = table->frames->format;
	const struct token_shape *shape = &format->shapes[bits & 0xff];
	struct reader *reader = &pass->strip.job->readers[index];
	uint64_t state = 0;
	bool recorded = reader_take_rare(table->frames, reader, &state, bits);

	/* This voids its times, so that its piece is framed again. */
	if (shape->kind == TOKEN_INVALID)
		reader->stamped = READER_MAX_STAMPED + 1;
	pass->times[index] += shape->delta_shift == TOKEN_WIDE_DELTA
				      ? state >> 32
				      : delta_of_single(table, bits) << format->step_shift;
	return table->kept[bits & TABLE_KEY] | recorded * sizeof(struct scan_record);
}

static BMI _always_inline_ void take_single(struct pass *pass, struct form form,
					    const struct vector_table *table, const uint8_t *base,
					    size_t place) {
	const unsigned step_shift = form.words ? 2 : 0;
	size_t index = place % form.readers, shift = form.words ? 0 : pass->strip.shifts[place],
	       kept;
	size_t byte = pass->origins[index] + (place / form.readers << form.words);
	uint64_t bits = rgp_load_u64(base + byte);

	/* Where the two loads overlap, they agree. */
	if (!form.words)
		bits = bits >> shift | rgp_load_u64(base + byte + 1) << (8 - shift);
	if (unlikely(bits & table->rare[bits & TABLE_KEY])) {
		kept = take_rare(pass, index, bits);
	} else {
		kept = table->kept[bits & TABLE_KEY];
		if (form.timed)
			pass->times[index] += delta_of_single(table, bits) << step_shift;
	}
	*(struct scan_record *)pass->next[index] = (struct scan_record){
		bits, 2 * byte + shift / 4,
		form.timed ? pass->times[index] + (pass->strip.sums[place] << step_shift) : 0};
	pass->next[index] += kept;
}

/* Neighbouring singles mostly are different readers', so none has to wait for another. How many a
 * mask has cannot be predicted, so there is no branch on that. */
static BMI _always_inline_ void take_singles(struct pass *pass, struct form form, size_t size) {
	const struct vector_table *table = pass->strip.job->table;
	const uint8_t *base = pass->strip.job->base;
	const uint16_t *sums = pass->strip.sums + ((size >> form.words) - 1) * form.readers;

	list_masks(pass, form, size);
	for (uint64_t mask = pass->masks[0], i = 0; mask != 0;) {
		size_t place = pass->firsts[i] + _tzcnt_u64(mask);

		/* If the mask is used up, the next takes its place. Compilers make a branch of
		 * that. */
		mask &= mask - 1;
		__asm__("cmp $1, %0; cmovb %2, %0; adc $0, %1"
			: "+&r"(mask), "+r"(i)
			: "m"(pass->masks[i + 1])
			: "cc");
		take_single(pass, form, table, base, place);
	}
	for (size_t i = 0; i < form.readers; i++) {
		pass->times[i] += form.timed ? sums[i] << (form.words ? 2 : 0) : 0;
		pass->origins[i] += size;
	}
}

static BMI _always_inline_ void take_in_form(struct pass *pass, unsigned readers, size_t size) {
	const struct vector_table *table = pass->strip.job->table;
	bool words = table->frames->format->level == GFX9;

	if (words && table->timed)
		take_singles(pass, (struct form){readers, true, true}, size);
	else if (words)
		take_singles(pass, (struct form){readers, true, false}, size);
	else if (table->timed)
		take_singles(pass, (struct form){readers, false, true}, size);
	else
		take_singles(pass, (struct form){readers, false, false}, size);
}

/* A function of its own has the registers to itself. */
static BMI __attribute__((noinline)) void take_strip(struct pass *pass, unsigned readers,
						     size_t size) {
	if (readers == VECTOR_MAX_READERS)
		take_in_form(pass, VECTOR_MAX_READERS, size);
	else
		take_in_form(pass, VECTOR_MAX_READERS / 2, size);
}

void vector_frame(struct vector_job *job) {
	const struct vector_path *path = job->table->path;
	const uint8_t *bytes = job->base + job->first / 2;
	const size_t strip_bytes = STRIP_PLACES / path->readers, length = job->length / 2;
	struct pass pass;

	pass.strip.job = job;
	memset(pass.strip.ahead, 0, sizeof(pass.strip.ahead));
	memset(pass.strip.next_bytes, 0, sizeof(pass.strip.next_bytes));
	for (size_t lead = VECTOR_LEAD_NIBBLES / 2; lead > 0; lead -= strip_bytes)
		path->frame(&pass.strip, bytes - lead, strip_bytes);

	job->restarts = 0;
	for (unsigned i = 0; i < path->readers; i++) {
		job->starts[i] = job->first + i * job->length + pass.strip.ahead[i];
		pass.origins[i] = (job->first + i * job->length) / 2;
		pass.times[i] = 0;
		pass.next[i] = (char *)job->readers[i].next;
	}
	for (size_t at = 0; at < length; at += strip_bytes) {
		path->frame(&pass.strip, bytes + at, MIN(strip_bytes, length - at));
		take_strip(&pass, path->readers, MIN(strip_bytes, length - at));
	}
	for (unsigned i = 0; i < path->readers; i++) {
		job->readers[i].state =
			(uint64_t)pass.times[i] << 32 | (2 * pass.origins[i] + pass.strip.ahead[i]);
		job->readers[i].next = (struct scan_record *)pass.next[i];
	}
}

#else

const struct vector_path *vector_choose(enum scan_path path) {
	return NULL;
}

void vector_frame(struct vector_job *job) {
	abort();
}

#endif
