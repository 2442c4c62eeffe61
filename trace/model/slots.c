/* SPDX-License-Identifier: MIT */
#include "trace/model/slots.h"

#define WIDTH 8
typedef int32_t vector __attribute__((vector_size(WIDTH * sizeof(int32_t)), aligned(4), may_alias));

typedef uint32_t unsigned_vector __attribute__((vector_size(sizeof(vector))));
typedef float float_vector __attribute__((vector_size(sizeof(vector))));

#define ALL(value) ((vector){} + (int32_t)(value))
#define AT(array, index) (*(vector *)&(array)[index])
#define MATCH(bits, pattern) (((bits) & (int32_t)(pattern).mask) == (int32_t)(pattern).value)

#ifdef __x86_64__
#define WIDE __attribute__((target("avx2")))
#define HAS_WIDE __builtin_cpu_supports("avx2")
#else
#define WIDE
#define HAS_WIDE false
#endif

void slot_table_init(struct slot_table *slots, const struct token_format *format,
		     enum scan_path path) {
	slots->wide = path != SCAN_PLAIN && HAS_WIDE;
	slots->start = format->start_slot;
	slots->end = format->end_slot;
	slots->origin_shift = format->start_origin.shift;
	slots->origin_mask = (1U << format->start_origin.width) - 1;
	slots->count = format->start_count;
	slots->preemption_first = format->preemption_first;
	slots->preemption_last = format->preemption_last;
	for (size_t i = 0; i < MAX_WAVE_SLOTS; i++)
		slots->owners[i] = UNKNOWN;
	for (size_t i = 0; i < ORIGIN_COUNT; i++)
		slots->successors[i] = BOTH;
	slots->successors[ORIGIN_END] = VACANT;
}

void slot_table_remember(struct slot_table *slots, uint64_t bits, uint32_t owner) {
	uint32_t origin = bits >> slots->origin_shift & slots->origin_mask;

	if (slots->successors[origin] == BOTH) {
		slots->successors[origin] = TAKEN | owner;
		slots->known_origins[slots->n_known_origins++] = origin;
	}
}

void slot_table_forget(struct slot_table *slots) {
	while (slots->n_known_origins > 0)
		slots->successors[slots->known_origins[--slots->n_known_origins]] = BOTH;
}

/* A record is four numbers: the first has the bits, and the last the time. Shuffles are cheap only
 * within the halves of a vector, so these put records `i` and `i + 4` side by side. */
typedef int32_t record_vector
	__attribute__((vector_size(sizeof(struct scan_record)), aligned(8), may_alias));

#define PAIR(records, i)                                                                           \
	__builtin_shufflevector(*(record_vector *)&(records)[i],                                   \
				*(record_vector *)&(records)[(i) + 4], 0, 1, 2, 3, 4, 5, 6, 7)
#define PICK(a, b, x, y)                                                                           \
	((vector)__builtin_shufflevector((float_vector)(a), (float_vector)(b), x, y, (x) + 8,      \
					 (y) + 8, (x) + 4, (y) + 4, (x) + 12, (y) + 12))

static _always_inline_ void read_vectors(struct chunk *restrict chunk,
					 const struct slot_table *restrict slots,
					 const struct scan_record *records) {
	const struct token_slot_form start = slots->start, end = slots->end;
	const vector mask = ALL(start.mask ^ end.mask), shift = ALL(start.shift ^ end.shift);
	const vector origin_shift = ALL(slots->origin_shift), count_shift = ALL(slots->count.shift);

	for (size_t i = 0; i < chunk->count; i += WIDTH) {
		vector low = PICK(PAIR(records, i), PAIR(records, i + 1), 0, 3);
		vector high = PICK(PAIR(records, i + 2), PAIR(records, i + 3), 0, 3);
		vector bits = PICK(low, high, 0, 2);
		vector starts = MATCH(bits, start.kind), ends = MATCH(bits, end.kind);
		vector count = bits >> count_shift & ((1 << slots->count.width) - 1);
		vector usual = starts & ((count < slots->preemption_first) |
					 (count > slots->preemption_last));

		AT(chunk->slots, i) = ((bits & (ALL(end.mask) ^ (mask & starts))) +
				       (bits & ALL(start.doubled) & starts)) >>
				      (ALL(end.shift) ^ (shift & starts));
		AT(chunk->origins, i) = (bits >> origin_shift & ALL(slots->origin_mask) & usual) |
					((ORIGIN_STOP + ends) & ~usual);
		AT(chunk->times, i) =
			(vector)((unsigned_vector)PICK(low, high, 1, 3) - records->time);
		AT(chunk->signs, i) = ends - starts;
		AT(chunk->owners, i) = ALL(0);
	}
}

static WIDE void read_wide(struct chunk *chunk, const struct slot_table *slots,
			   const struct scan_record *records) {
	read_vectors(chunk, slots, records);
}

void chunk_read(struct chunk *chunk, const struct slot_table *slots,
		const struct scan_record *records, size_t count) {
	static_assert(WIDTH <= SCAN_SPARE_RECORDS, "the last vector reads past the records");

	chunk->count = count;
	chunk->wide = slots->wide;
	if (chunk->wide)
		read_wide(chunk, slots, records);
	else
		read_vectors(chunk, slots, records);
}

size_t chunk_take(struct chunk *chunk, struct slot_table *slots, size_t index) {
	uint32_t *owners = slots->owners, resident = slots->n_resident;
	size_t count = chunk->count;

#pragma GCC unroll 4
	for (; index < count; index++) {
		uint32_t *slot = &owners[chunk->slots[index]];
		uint32_t successor = slots->successors[chunk->origins[index]];
		uint32_t owner = *slot ^ successor;

		if (unlikely(owner < BOTH))
			break;
		resident += chunk->signs[index];
		if (unlikely(resident == 0)) {
			resident = 1;
			break;
		}
		*slot = successor;
		chunk->owners[index] = owner;
	}
	slots->n_resident = resident;
	return index;
}

/* Takes the waves of one owner out of the chunk. */
static _always_inline_ struct chunk_sum sum_owner(struct chunk *chunk, size_t first) {
	struct chunk_sum sum = {chunk->owners[first]};
	vector counts = {}, cycles = {}, last = {};

	for (size_t i = first / WIDTH * WIDTH; i < chunk->count; i += WIDTH) {
		vector own = AT(chunk->owners, i) == (int32_t)sum.owner,
		       times = AT(chunk->times, i) & own;
		vector ends = AT(chunk->signs, i) >> 1;

		AT(chunk->owners, i) &= ~own;
		counts += ((ends & 0xffff) + 1) & own;
		cycles += ends - (times ^ ends);
		last = times | (last & ~own);
	}

	uint32_t total = 0;
	for (unsigned i = 0; i < WIDTH; i++) {
		total += counts[i];
		sum.cycles += cycles[i];
		sum.last = MAX(sum.last, (uint32_t)last[i]);
	}
	sum.owner -= BOTH;
	sum.starts = total & 0xffff;
	sum.ends = total >> 16;
	return sum;
}

static _always_inline_ size_t sum_vectors(struct chunk *chunk, struct chunk_sum *sums) {
	size_t count = 0;

	for (size_t i = 0; i < chunk->count; i += WIDTH) {
		const uint32_t *owners = &chunk->owners[i];

		if ((rgp_load_u64(owners) | rgp_load_u64(owners + 2) | rgp_load_u64(owners + 4) |
		     rgp_load_u64(owners + 6)) == 0)
			continue;
		for (size_t j = i; j < i + WIDTH; j++)
			if (chunk->owners[j] != 0)
				sums[count++] = sum_owner(chunk, j);
	}
	return count;
}

static WIDE size_t sum_wide(struct chunk *chunk, struct chunk_sum *sums) {
	return sum_vectors(chunk, sums);
}

size_t chunk_sum(struct chunk *chunk, struct chunk_sum sums[CHUNK_RECORDS]) {
	return chunk->wide ? sum_wide(chunk, sums) : sum_vectors(chunk, sums);
}
