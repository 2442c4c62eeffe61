/* SPDX-License-Identifier: MIT */
#include "trace/model/slots.h"
#include "trace/scan/wave_vector.h"

void slot_table_init(struct slot_table *slots, const struct token_format *format,
		     enum scan_path path) {
	slots->wide = wave_vectors_are_wide(path);
	slots->layout = wave_layout_of(format);
	slots->origin_shift = format->start_origin.shift;
	slots->origin_mask = (1U << format->start_origin.width) - 1;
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

static _always_inline_ void read_vectors(struct chunk *restrict chunk,
					 const struct slot_table *restrict slots,
					 const struct scan_record *records) {
	const struct wave_layout layout = slots->layout;
	const vector origin_shift = ALL(slots->origin_shift), origin_mask = ALL(slots->origin_mask);
	const uint32_t time = records->time;

	for (size_t i = 0, count = chunk->count; i < count; i += WIDTH) {
		struct wave_vector waves;

		wave_vector_read(&waves, layout, records + i);
		AT(chunk->slots, i) = waves.slots;
		AT(chunk->origins, i) = (waves.bits >> origin_shift & origin_mask & waves.usual) |
					((ORIGIN_STOP + waves.ends) & ~waves.usual);
		AT(chunk->times, i) = (vector)((unsigned_vector)waves.times - time);
		AT(chunk->signs, i) = waves.ends - waves.starts;
		AT(chunk->owners, i) = ALL(0);
	}
}

static WIDE void read_wide(struct chunk *chunk, const struct slot_table *slots,
			   const struct scan_record *records) {
	read_vectors(chunk, slots, records);
}

void chunk_read(struct chunk *chunk, const struct slot_table *slots,
		const struct scan_record *records, size_t count) {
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
