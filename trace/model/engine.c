/* SPDX-License-Identifier: MIT */
#include "trace/model/engine.h"
#include "common/util/array.h"
#include "trace/model/events.h"
#include "trace/model/slots.h"

#define FIRST_AREA_STEP 4
#define WAVE_KINDS (TOKEN_BIT(TOKEN_WAVE_START) | TOKEN_BIT(TOKEN_WAVE_END))

/* The owner of a wave is the index of a tally, and a stage. */
#define OWNER(tally, stage) ((uint32_t)(tally)*STAGE_SLOTS + (stage))

struct engine_state {
	/* By stage: waves in flight, and the ends of all waves less their starts. The area at any
	 * moment follows from the two. */
	uint64_t resident[STAGE_SLOTS], cycles[STAGE_SLOTS];
	/* When the last area was taken. */
	uint64_t area_time;

	struct slot_table slots;
	struct launch_tracker *tracker;
	struct marker_reader readers[TOKEN_QUEUES];
};

uint32_t engine_pass_kinds(void) {
	return LAUNCH_KINDS | WAVE_KINDS | SCAN_REALTIME;
}

int engine_pass_init(struct engine_pass *pass, const struct token_format *format,
		     struct engine_limits limits, struct event_builder *events) {
	*pass = (struct engine_pass){
		.format = format,
		.limits = limits,
		.events = events,
		.tallies = calloc(TALLY_LAUNCHES, sizeof(struct tally)),
		.n_tallies = TALLY_LAUNCHES,
		.tallies_capacity = TALLY_LAUNCHES,
		.min_gap = 1,
		.state = calloc(1, sizeof(struct engine_state)),
	};
	if (!pass->tallies || !pass->state)
		return -ENOMEM;
	slot_table_init(&pass->state->slots, format);
	pass->state->tracker = launch_tracker_new(format);
	return pass->state->tracker ? 0 : -ENOMEM;
}

static void free_state(struct engine_pass *pass) {
	if (pass->state)
		launch_tracker_free(pass->state->tracker);
	free(TAKE_PTR(pass->state));
}

void engine_pass_done(struct engine_pass *pass) {
	free_state(pass);
	free(pass->tallies);
	free(pass->areas);
	free(pass->spans);
	engine_clock_done(&pass->clock);
	*pass = (struct engine_pass){};
}

static int add_area(struct engine_pass *pass, uint64_t time) {
	struct engine_state *state = pass->state;
	struct area *area = ARRAY_PUSH(pass->areas, pass->n_areas, pass->areas_capacity);

	if (!area)
		return -ENOMEM;
	for (unsigned stage = 0; stage < STAGE_SLOTS; stage++)
		area->cycles[stage] = state->cycles[stage] + state->resident[stage] * time;
	state->area_time = time;
	return 0;
}

/* Takes the areas that are due before a wave starts or ends at `time`. */
static int take_areas(struct engine_pass *pass, uint64_t time) {
	struct engine_state *state = pass->state;
	int r = 0;

	if (pass->n_areas == 0) {
		pass->area_step = FIRST_AREA_STEP;
		return add_area(pass, time);
	}
	while (r == 0 && time > state->area_time && time - state->area_time >= pass->area_step) {
		r = add_area(pass, state->area_time + pass->area_step);
		/* The limit is even, so the latest is among those that stay. */
		if (pass->n_areas > pass->limits.areas) {
			pass->n_areas = pass->n_areas / 2 + 1;
			for (size_t i = 1; i < pass->n_areas; i++)
				pass->areas[i] = pass->areas[2 * i];
			pass->area_step *= 2;
		}
	}
	return r;
}

static bool is_gap(const struct engine_pass *pass, uint64_t start) {
	uint64_t end = pass->spans[pass->n_spans - 1].end;

	return start > end && start - end >= pass->min_gap;
}

static void close_short_gaps(struct engine_pass *pass) {
	while (pass->n_spans > pass->limits.spans / 2) {
		size_t count = pass->n_spans;

		pass->min_gap *= 2;
		pass->n_spans = 1;
		for (size_t i = 1; i < count; i++)
			if (is_gap(pass, pass->spans[i].start))
				pass->spans[pass->n_spans++] = pass->spans[i];
			else
				pass->spans[pass->n_spans - 1].end = pass->spans[i].end;
	}
}

static int begin_span(struct engine_pass *pass, uint64_t time) {
	if (pass->n_spans == pass->limits.spans)
		close_short_gaps(pass);
	if (pass->n_spans > 0 && !is_gap(pass, time))
		return 0;
	if (!ARRAY_GROW(pass->spans, pass->spans_capacity, pass->n_spans + 1))
		return -ENOMEM;
	pass->spans[pass->n_spans++] = (struct busy_span){time, time};
	return 0;
}

/* Counts starts and ends of one owner. `cycles` is the times of the ends less those of the starts.
 */
static void add_waves(struct engine_pass *pass, uint32_t owner, uint64_t starts, uint64_t ends,
		      uint64_t cycles, uint64_t last) {
	struct tally *tally = &pass->tallies[owner / STAGE_SLOTS];

	tally->waves += starts;
	tally->cycles += cycles;
	tally->last = MAX(tally->last, last);
	pass->state->cycles[owner % STAGE_SLOTS] += cycles;
	pass->state->resident[owner % STAGE_SLOTS] += starts - ends;
}

static void end_wave(struct engine_pass *pass, uint32_t *slot, uint64_t time) {
	struct slot_table *slots = &pass->state->slots;
	struct busy_span *span = &pass->spans[pass->n_spans - 1];

	add_waves(pass, TAKE(*slot, VACANT) - TAKEN, 0, 1, time, time);
	if (--slots->n_resident == 0) {
		span->end = MAX(span->end, time);
		slot_table_forget(slots);
	}
}

static void abandon_wave(struct engine_pass *pass, uint32_t *slot, uint64_t time) {
	size_t tally = (*slot - TAKEN) / STAGE_SLOTS;

	pass->tallies[tally].unfinished = true;
	pass->starts_without_end += tally != TALLY_RESTORED;
	end_wave(pass, slot, time);
}

static int abandon_all_waves(struct engine_pass *pass, uint64_t time) {
	struct slot_table *slots = &pass->state->slots;
	int r = slots->n_resident > 0 ? take_areas(pass, time) : 0;

	for (uint32_t *slot = slots->owners; slots->n_resident > 0; slot++)
		if (*slot != VACANT)
			abandon_wave(pass, slot, time);
	return r;
}

static size_t find_tally(const struct engine_pass *pass, const struct launch *launch) {
	if (!launch)
		return TALLY_UNMATCHED;
	return launch->number < pass->limits.launches ? TALLY_LAUNCHES + launch->number
						      : TALLY_UNLISTED;
}

static int start_wave(struct engine_pass *pass, const struct token *token, uint32_t *slot) {
	struct slot_table *slots = &pass->state->slots;
	enum wave_start_kind kind = token_start_kind(pass->format, token->bits);

	if (kind != WAVE_START_NEW && (kind != WAVE_START_RESTORE || *slot != VACANT))
		return 0;
	if (take_areas(pass, token->time) < 0)
		return -ENOMEM;
	if (*slot != VACANT)
		abandon_wave(pass, slot, token->time);
	if (slots->n_resident == 0 && begin_span(pass, token->time) < 0)
		return -ENOMEM;

	struct wave_origin origin = launch_tracker_origin(pass->state->tracker, token->bits);
	size_t tally = kind == WAVE_START_NEW ? find_tally(pass, origin.launch) : TALLY_RESTORED;
	uint32_t owner = OWNER(tally, origin.stage);

	if (kind == WAVE_START_NEW)
		slot_table_remember(slots, token->bits, owner);
	if (pass->tallies[tally].waves == 0)
		pass->tallies[tally].first = token->time;
	add_waves(pass, owner, 1, 0, -token->time, token->time);
	*slot = TAKEN | owner;
	slots->n_resident++;
	return 0;
}

static int feed_wave(struct engine_pass *pass, const struct token *token) {
	uint32_t *slot = slot_table_find(&pass->state->slots, token->bits);

	if (token->kind == TOKEN_WAVE_START)
		return start_wave(pass, token, slot);
	if (*slot == VACANT) {
		pass->ends_without_start++;
		return 0;
	}
	int r = take_areas(pass, token->time);
	end_wave(pass, slot, token->time);
	return r;
}

static uint16_t fingerprint(const struct launch *launch) {
	uint32_t hash = launch->kind;

	for (unsigned stage = 0; stage < RGP_STAGE_COUNT; stage++)
		hash = (hash + launch->programs[stage].low) * 0x9e3779b1U;
	return hash >> 16;
}

static int add_launch(struct engine_pass *pass, const struct launch *launch) {
	slot_table_forget(&pass->state->slots);
	if (pass->n_launches++ >= pass->limits.launches) {
		if (pass->events)
			event_builder_close(pass->events);
		return 0;
	}

	struct tally *tally = ARRAY_PUSH(pass->tallies, pass->n_tallies, pass->tallies_capacity);
	if (!tally)
		return -ENOMEM;
	tally->issued = launch->time;
	tally->fingerprint = fingerprint(launch);
	tally->queue = launch->queue;
	return pass->events ? event_builder_launch(pass->events, launch) : 0;
}

static int feed_marker(struct engine_pass *pass, const struct token_register *write,
		       uint64_t time) {
	/* That is all that markers can tell of an engine whose events are not built. */
	if (pass->has_markers && !pass->events)
		return 0;

	struct marker_reader *reader = &pass->state->readers[write->queue];
	enum marker_result result =
		marker_feed(reader, write->address == REG_USERDATA_3, write->value, time);

	pass->realtime_hz = reader->realtime_hz ?: pass->realtime_hz;
	if (result == MARKER_REALTIME)
		return engine_clock_sample(&pass->clock, reader->marker.time, reader->realtime, 64);
	if (result != MARKER_READY)
		return 0;
	pass->has_markers |= reader->marker.kind <= MARKER_COMMAND_BUFFER_END;
	return pass->events ? event_builder_marker(pass->events, write->queue, &reader->marker) : 0;
}

static void reset_readers(struct engine_state *state) {
	for (unsigned queue = 0; queue < TOKEN_QUEUES; queue++)
		marker_reader_reset(&state->readers[queue]);
}

static int feed_restart(struct engine_pass *pass, uint64_t time) {
	slot_table_forget(&pass->state->slots);
	reset_readers(pass->state);
	if (pass->events)
		event_builder_restart(pass->events);

	int r = abandon_all_waves(pass, time);
	return r < 0 ? r : engine_clock_restart(&pass->clock, time);
}

static int feed_write(struct engine_pass *pass, const struct token *token) {
	struct token_register write;

	if (!token_register(pass->format, token, &write))
		return 0;
	if (token_register_is_marker(&write))
		return feed_marker(pass, &write, token->time);

	const struct launch *launch = launch_tracker_write(pass->state->tracker, token, &write);
	return launch ? add_launch(pass, launch) : 0;
}

static int feed_other(struct engine_pass *pass, const struct token *token) {
	const struct token_format *format = pass->format;

	if (token_is_realtime(format, token))
		return engine_clock_sample(&pass->clock, token->time,
					   token_field_get(token->bits, format->stamp),
					   format->stamp.width);
	if (token_is_loss(format, token))
		reset_readers(pass->state);

	const struct launch *launch = launch_tracker_feed(pass->state->tracker, token);
	if (launch)
		return add_launch(pass, launch);
	return token->kind == TOKEN_HEADER && token->position > 0 ? feed_restart(pass, token->time)
								  : 0;
}

static _always_inline_ int feed_token(struct engine_pass *pass, const struct token *token) {
	if (token->kind == TOKEN_REG || token->kind == TOKEN_REG_CS)
		return feed_write(pass, token);
	return TOKEN_BIT(token->kind) & WAVE_KINDS ? feed_wave(pass, token)
						   : feed_other(pass, token);
}

static void add_chunk(struct engine_pass *pass, struct chunk *chunk, uint64_t time) {
	struct chunk_sum sums[CHUNK_RECORDS];
	size_t count = chunk_sum(chunk, sums);

	for (const struct chunk_sum *sum = sums; sum < sums + count; sum++)
		add_waves(pass, sum->owner, sum->starts, sum->ends,
			  ((uint64_t)sum->ends - sum->starts) * time + sum->cycles,
			  time + sum->last);
}

/* How many of the records come less than `cycles` after the first. */
static size_t count_in_time(const struct scan_record *records, size_t count, uint32_t cycles) {
	size_t low = 0;

	if (records[count - 1].time - records->time < cycles)
		return count;
	while (low < count) {
		size_t middle = (low + count) / 2;

		if (records[middle].time - records->time < cycles)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

/* Gives the number of records that it took. Sums can be added in any order, so the chunk's wait
 * until its end, which comes before the next area is due. */
static ssize_t feed_chunk(struct engine_pass *pass, const struct scan_batch *batch, size_t first) {
	struct slot_table *slots = &pass->state->slots;
	const struct scan_record *records = batch->records + first;
	uint64_t time = batch->time + records->time, due = pass->state->area_time + pass->area_step;
	uint32_t cycles = due > time ? MIN(due - time, CHUNK_MAX_CYCLES) : 0;
	struct chunk chunk;

	chunk_read(&chunk, slots, records,
		   count_in_time(records, MIN(batch->count - first, CHUNK_RECORDS), cycles));
	for (size_t index = 0; (index = chunk_take(&chunk, slots, index)) < chunk.count;)
		do {
			struct token token = scan_token(pass->format, batch, first + index);

			if (feed_token(pass, &token) < 0)
				return -ENOMEM;
		} while (++index < chunk.count && chunk.signs[index] == 0);
	add_chunk(pass, &chunk, time);
	return (ssize_t)chunk.count;
}

int engine_pass_feed(struct engine_pass *pass, const struct scan_batch *batch) {
	const struct slot_table *slots = &pass->state->slots;
	ssize_t taken = 0;

	for (size_t i = 0; i < batch->count; i += taken) {
		struct token token = scan_token(pass->format, batch, i);

		/* A chunk pays only where waves are many. */
		taken = (TOKEN_BIT(token.kind) & WAVE_KINDS) && slots->n_resident > 1
				? feed_chunk(pass, batch, i)
				: 0;
		if (taken == 0)
			taken = feed_token(pass, &token) ?: 1;
		if (taken < 0)
			return (int)taken;
	}
	return 0;
}

int engine_pass_finish(struct engine_pass *pass, uint64_t cycles) {
	int r = abandon_all_waves(pass, cycles);

	if (r == 0 && pass->n_spans > 0)
		r = add_area(pass, pass->spans[pass->n_spans - 1].end);
	for (size_t i = 0; i < pass->n_tallies; i++)
		pass->waves += i != TALLY_RESTORED ? pass->tallies[i].waves : 0;
	free_state(pass);
	return r;
}
