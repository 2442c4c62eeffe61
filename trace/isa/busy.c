/* SPDX-License-Identifier: MIT */
#include "trace/isa/busy.h"

#include <string.h>

/* No instruction takes longer to issue, and no mark comes later, but in a damaged stream. */
#define MAX_CYCLES 1024
#define MAX_WORDS_LATE 32
/* Short gaps get words too, so that most are found at the first guess. */
#define MAX_WORDS_FILLED 16

/* Without an instruction for it, the compiler's own would be a call. */
static inline uint64_t count_bits(uint64_t bits) {
	bits -= bits >> 1 & UINT64_C(0x5555555555555555);
	bits = (bits & UINT64_C(0x3333333333333333)) + (bits >> 2 & UINT64_C(0x3333333333333333));
	return ((bits + (bits >> 4)) & UINT64_C(0x0f0f0f0f0f0f0f0f)) *
		       UINT64_C(0x0101010101010101) >>
	       56;
}

static void thin_out(struct busy *busy) {
	const size_t half = BUSY_WORDS / 2;

	for (size_t i = 1; i < half / 2; i++)
		busy->words[i] = busy->words[2 * i];
	memmove(busy->words + half / 2, busy->words + half, half * sizeof(*busy->words));
	busy->last -= half / 2;
}

static void mark_word(struct busy *busy, uint64_t index, uint64_t bits) {
	if (busy->last >= &busy->words[BUSY_WORDS - MAX_WORDS_FILLED - 1])
		thin_out(busy);
	struct busy_word *word = busy->last;

	if (index - word->index - 1 < MAX_WORDS_FILLED) {
		for (uint64_t before = word->before + count_bits(word->bits); word->index < index;
		     word++)
			word[1] = (struct busy_word){word->index + 1, 0, before};
		word->bits = bits;
		busy->last = word;
		return;
	}
	for (; word->index > index; word--)
		if (busy->last - word == MAX_WORDS_LATE)
			return;
	if (word->index < index) {
		for (struct busy_word *later = busy->last++; later > word; later--)
			later[1] = *later;
		word[1] = (struct busy_word){index, 0, word->before + count_bits(word->bits)};
		word++;
	}
	for (struct busy_word *later = word + 1; later <= busy->last; later++)
		later->before += count_bits(bits & ~word->bits);
	word->bits |= bits;
}

void busy_mark_slow(struct busy *busy, uint64_t time, uint64_t cycles) {
	for (cycles = MIN(cycles, MAX_CYCLES); cycles > 0;) {
		uint64_t part = MIN(cycles, 64 - time % 64);

		mark_word(busy, time / 64, UINT64_MAX >> (64 - part) % 64 << time % 64);
		time += part;
		cycles -= part;
	}
}

/* The last word, up to `last`, that does not begin after `time`. Indices rise by at least one, so
 * on a busy SIMD the first guess holds. */
static inline const struct busy_word *find_word(const struct busy *busy,
						const struct busy_word *last, uint64_t time) {
	uint64_t index = time / 64;
	size_t span =
		last->index > index ? MIN(last->index - index, (size_t)(last - busy->words)) : 0;
	const struct busy_word *word = last - span;

	if (word->index == index)
		return word;
	for (span++; span > 1; span -= span / 2)
		word += word[span / 2].index <= index ? span / 2 : 0;
	return word;
}

static inline uint64_t count_before(const struct busy_word *word, uint64_t time) {
	uint64_t mask = word->index == time / 64 ? (UINT64_C(1) << time % 64) - 1 : UINT64_MAX;

	return word->before + count_bits(word->bits & mask);
}

uint64_t busy_count(const struct busy *busy, uint64_t time, uint64_t cycles) {
	const struct busy_word *end = find_word(busy, busy->last, time + cycles);
	uint64_t count =
		count_before(end, time + cycles) - count_before(find_word(busy, end, time), time);

	return MIN(count, cycles);
}
