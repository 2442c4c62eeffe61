/* SPDX-License-Identifier: MIT */
#pragma once

/* Takes records apart eight at a time. Whether a start or an end comes next cannot be predicted,
 * and this has no branch on it. Compiled as WIDE it uses AVX2, and otherwise what any processor
 * has. */

#include "trace/scan/record.h"
#include "trace/tokens/summary.h"

#define WIDTH 8

typedef int32_t vector __attribute__((vector_size(WIDTH * sizeof(int32_t)), aligned(4), may_alias));

#define ALL(value) ((vector){} + (int32_t)(value))
#define AT(array, index) (*(vector *)&(array)[index])

#ifdef __x86_64__
#define WIDE __attribute__((target("avx2")))
#define HAS_WIDE __builtin_cpu_supports("avx2")
#else
#define WIDE
#define HAS_WIDE false
#endif

static inline bool wave_vectors_are_wide(enum scan_path path) {
	return path != SCAN_PLAIN && HAS_WIDE;
}

struct wave_vector {
	/* The low 32 bits, and the time. */
	vector bits, times;
	/* -1 for a start, for an end, and for the start of a new wave; otherwise 0. */
	vector starts, ends, usual;
	/* As token_slot_number() gives them. */
	vector slots;
};

/* A record is four numbers: the first has the bits, and the last the time. Shuffles are cheap only
 * within the halves of a vector, so these put records `i` and `i + 4` side by side. */
typedef int32_t record_vector
	__attribute__((vector_size(sizeof(struct scan_record)), aligned(8), may_alias));
typedef uint32_t unsigned_vector __attribute__((vector_size(sizeof(vector))));
typedef float float_vector __attribute__((vector_size(sizeof(vector))));

#define PAIR(records, i)                                                                           \
	__builtin_shufflevector(*(record_vector *)&(records)[i],                                   \
				*(record_vector *)&(records)[(i) + 4], 0, 1, 2, 3, 4, 5, 6, 7)
#define PICK(a, b, x, y)                                                                           \
	((vector)__builtin_shufflevector((float_vector)(a), (float_vector)(b), x, y, (x) + 8,      \
					 (y) + 8, (x) + 4, (y) + 4, (x) + 12, (y) + 12))
#define MATCH(bits, pattern) (((bits) & (int32_t)(pattern).mask) == (int32_t)(pattern).value)

static _always_inline_ void wave_vector_read(struct wave_vector *ret, struct wave_layout layout,
					     const struct scan_record *records) {
	static_assert(WIDTH <= SCAN_SPARE_RECORDS, "the last vector reads past the records");

	const struct token_slot_form start = layout.start, end = layout.end;
	vector low = PICK(PAIR(records, 0), PAIR(records, 1), 0, 3);
	vector high = PICK(PAIR(records, 2), PAIR(records, 3), 0, 3);
	vector bits = PICK(low, high, 0, 2), starts = MATCH(bits, start.kind);
	unsigned_vector count = (unsigned_vector)bits & layout.count_mask;

	ret->bits = bits;
	ret->times = PICK(low, high, 1, 3);
	ret->starts = starts;
	ret->ends = MATCH(bits, end.kind);
	ret->usual = starts & (count - layout.first_rare > layout.last_rare - layout.first_rare);
	ret->slots = ((bits & (ALL(end.mask) ^ (ALL(start.mask ^ end.mask) & starts))) +
		      (bits & ALL(start.doubled) & starts)) >>
		     (ALL(end.shift) ^ (ALL(start.shift ^ end.shift) & starts));
}
