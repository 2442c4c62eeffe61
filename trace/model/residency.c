/* SPDX-License-Identifier: MIT */
#include "trace/model/residency.h"

/* The owner of a wave is the index of a tally, and a stage. */
#define OWNER(tally, stage) ((uint32_t)(tally)*STAGE_SLOTS + (stage))
#define NO_OWNER OWNER(TALLY_UNMATCHED, STAGE_UNKNOWN)

struct residency *residency_new(const struct token_format *format, size_t max_areas,
				size_t max_spans, enum scan_path path) {
	_cleanup_free_ struct residency *residency = calloc(1, sizeof(*residency));

	if (!residency)
		return NULL;
	residency->format = format;
	residency->tallies = calloc(TALLY_LAUNCHES, sizeof(struct tally));
	residency->n_tallies = residency->tallies_capacity = TALLY_LAUNCHES;
	residency->areas.limit = max_areas;
	residency->busy.limit = max_spans;
	residency->trace = 1;
	slot_table_init(&residency->slots, format, path);
	return residency->tallies ? TAKE_PTR(residency) : NULL;
}

void residency_free(struct residency *residency) {
	if (!residency)
		return;
	free(residency->tallies);
	free(residency->areas.items);
	span_set_done(&residency->busy);
	free(residency);
}

static struct tally *tally_of(const struct residency *residency, uint32_t owner) {
	return &residency->tallies[owner / STAGE_SLOTS];
}

/* Counts starts and ends of one owner. `cycles` is the times of the ends less those of the starts.
 */
static _always_inline_ void add_waves(struct residency *residency, uint32_t owner, uint64_t starts,
				      uint64_t ends, uint64_t cycles, uint64_t last) {
	struct tally *tally = tally_of(residency, owner);

	tally->waves += starts;
	tally->cycles += cycles;
	tally->last = MAX(tally->last, last);
	residency->areas.cycles[owner % STAGE_SLOTS] += cycles;
	residency->areas.resident[owner % STAGE_SLOTS] += starts - ends;
}

void residency_add_chunk(struct residency *residency, struct chunk *chunk, uint64_t time) {
	struct chunk_sum sums[CHUNK_RECORDS];
	size_t count = chunk_sum(chunk, sums);

	FOREACH_ARRAY (sum, sums, count)
		add_waves(residency, sum->owner, sum->starts, sum->ends,
			  ((uint64_t)sum->ends - sum->starts) * time + sum->cycles,
			  time + sum->last);
}

static bool is_taken(uint32_t slot) {
	return (slot & UNKNOWN) == TAKEN;
}

/* The owner of the wave that a slot holds, or held when packets were lost; otherwise 0. */
static uint32_t owner_of(const struct residency *residency, unsigned slot) {
	uint32_t state = residency->slots.owners[slot];

	if (state == UNKNOWN && residency->doubtful[slot].trace == residency->trace)
		return residency->doubtful[slot].owner;
	return is_taken(state) ? state - TAKEN : 0;
}

static void set_slot(struct residency *residency, unsigned slot, uint32_t state) {
	if (TAKE(residency->slots.owners[slot], state) == UNKNOWN) {
		residency->known[residency->n_known++] = slot;
		residency->doubtful[slot].trace = 0;
	}
}

size_t residency_take(struct residency *residency, const struct scan_batch *batch, size_t first) {
	const struct scan_record *records = batch->records + first;
	const struct token_wave_form *forms = residency->format->wave_forms;
	const uint64_t due = residency->areas.time + residency->areas.step, base = batch->time;
	struct slot_table *slots = &residency->slots;
	uint64_t resident = slots->n_resident;
	size_t count = resident > 0 ? MIN(batch->count - first, CHUNK_RECORDS) : 0, i = 0;

	for (; i < count && base + records[i].time < due; i++) {
		uint32_t bits = records[i].bits;
		const struct token_wave_form *form = &forms[bits % WAVE_KEYS];

		if (!token_is_usual_wave(form, bits))
			break;

		uint64_t time = base + records[i].time, starts = form->is_start, ends = 1 - starts;
		unsigned slot = token_wave_slot(form, bits);
		uint32_t successor =
			slots->successors[(bits >> slots->origin_shift & form->origin_mask) +
					  ends * ORIGIN_END];
		uint32_t owner = slots->owners[slot] ^ successor;

		if (unlikely(owner < BOTH)) {
			if (!is_taken(successor) || slots->owners[slot] != UNKNOWN)
				break;
			set_slot(residency, slot, VACANT);
			owner = successor ^ VACANT;
		}
		if (unlikely(resident == ends))
			break;
		resident += starts - ends;
		slots->owners[slot] = successor;
		add_waves(residency, owner - BOTH, starts, ends, (ends - starts) * time, time);
	}
	slots->n_resident = resident;
	return i;
}

/* Gives the wave's tally. */
static struct tally *end_wave(struct residency *residency, unsigned slot, uint64_t time) {
	uint32_t owner = TAKE(residency->slots.owners[slot], VACANT) - TAKEN;
	struct span *busy = span_set_last(&residency->busy);

	add_waves(residency, owner, 0, 1, time, time);
	if (--residency->slots.n_resident == 0) {
		busy->end = MAX(busy->end, time);
		slot_table_forget(&residency->slots);
	}
	return tally_of(residency, owner);
}

static void abandon_wave(struct residency *residency, unsigned slot, uint64_t time) {
	end_wave(residency, slot, time)->unfinished = true;
	residency->starts_without_end++;
}

static int begin_wave(struct residency *residency, unsigned slot, uint32_t owner, uint64_t time) {
	struct slot_table *slots = &residency->slots;

	if (areas_advance(&residency->areas, time) < 0)
		return -ENOMEM;
	if (is_taken(slots->owners[slot]))
		abandon_wave(residency, slot, time);
	if (slots->n_resident == 0 && span_set_add(&residency->busy, time, time) < 0)
		return -ENOMEM;

	if (tally_of(residency, owner)->waves == 0)
		tally_of(residency, owner)->first = time;
	add_waves(residency, owner, 1, 0, -time, time);
	set_slot(residency, slot, TAKEN | owner);
	slots->n_resident++;
	return 0;
}

static int restore_wave(struct residency *residency, unsigned slot, unsigned stage, uint64_t time) {
	uint32_t owner = OWNER(saved_waves_take(&residency->saved) ?: TALLY_UNMATCHED, stage);

	if (begin_wave(residency, slot, owner, time) < 0)
		return -ENOMEM;
	/* It has been counted, unless it was saved before the trace began. */
	tally_of(residency, owner)->waves -= residency->saved.any;
	return 0;
}

int residency_start(struct residency *residency, const struct token *token, size_t tally,
		    unsigned stage) {
	unsigned slot = slot_table_find(&residency->slots, token);
	uint32_t resident = owner_of(residency, slot);

	switch (token_start_kind(residency->format, token->bits, resident != 0)) {
	case WAVE_START_NEW:
		if (begin_wave(residency, slot, OWNER(tally, stage), token->time) < 0)
			return -ENOMEM;
		slot_table_remember(&residency->slots, token->bits, OWNER(tally, stage));
		return 0;
	case WAVE_START_SAVE:
		saved_waves_add(&residency->saved, (resident ?: NO_OWNER) / STAGE_SLOTS);
		return 0;
	case WAVE_START_RESTORE:
		return is_taken(residency->slots.owners[slot])
			       ? 0
			       : restore_wave(residency, slot, stage, token->time);
	default:
		return 0;
	}
}

/* The end of a wave in a slot that was UNKNOWN. */
static int add_past_wave(struct residency *residency, unsigned slot, uint64_t end) {
	uint32_t doubtful = owner_of(residency, slot), owner = doubtful ?: NO_OWNER;
	uint64_t start =
		MIN(doubtful ? residency->doubtful[slot].since : residency->unknown_since, end);
	struct tally *tally = tally_of(residency, owner);

	residency->starts_without_end -= doubtful != 0;
	residency->ends_without_start += doubtful == 0;
	tally->waves += doubtful == 0;
	tally->cycles += end - start;
	tally->last = MAX(tally->last, end);
	set_slot(residency, slot, VACANT);
	areas_add_past(&residency->areas, owner % STAGE_SLOTS, start, end);
	return span_set_add(&residency->busy, start, end);
}

int residency_end(struct residency *residency, const struct token *token) {
	unsigned slot = slot_table_find(&residency->slots, token);

	if (residency->slots.owners[slot] == VACANT) {
		residency->ends_without_start++;
		residency->stray_ends++;
		return 0;
	}
	if (areas_advance(&residency->areas, token->time) < 0)
		return -ENOMEM;
	if (residency->slots.owners[slot] == UNKNOWN)
		return add_past_wave(residency, slot, token->time);
	end_wave(residency, slot, token->time);
	return 0;
}

int residency_lose_packets(struct residency *residency, struct span span) {
	uint32_t *owners = residency->slots.owners;

	if (residency->slots.n_resident > 0 && areas_advance(&residency->areas, span.start) < 0)
		return -ENOMEM;
	while (residency->n_known > 0) {
		unsigned slot = residency->known[--residency->n_known];

		if (is_taken(owners[slot])) {
			residency->doubtful[slot] = (struct doubtful_wave){
				span.start, owners[slot] - TAKEN, residency->trace};
			end_wave(residency, slot, span.start)->lossy = true;
			residency->starts_without_end++;
		}
		owners[slot] = UNKNOWN;
	}
	residency->unknown_since = span.end;
	return 0;
}

int residency_end_trace(struct residency *residency, uint64_t time) {
	if (residency->slots.n_resident > 0 && areas_advance(&residency->areas, time) < 0)
		return -ENOMEM;
	while (residency->n_known > 0) {
		unsigned slot = residency->known[--residency->n_known];

		if (is_taken(residency->slots.owners[slot]))
			abandon_wave(residency, slot, time);
		residency->slots.owners[slot] = UNKNOWN;
	}
	/* To the clock, that cycle still belongs to the trace that ends. */
	residency->unknown_since = time + 1;
	residency->saved = (struct saved_waves){};
	residency->trace++;
	return 0;
}
