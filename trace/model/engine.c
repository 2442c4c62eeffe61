/* SPDX-License-Identifier: MIT */
#include "trace/model/engine.h"
#include "common/util/array.h"
#include "trace/model/events.h"
#include "trace/tokens/launch_state.h"

#define WAVE_KINDS (TOKEN_BIT(TOKEN_WAVE_START) | TOKEN_BIT(TOKEN_WAVE_END))

/* Where launches have so many waves, a chunk has few owners, and pays. */
#define CHUNK_WAVES 256

struct stall {
	/* UNKNOWN lasts from a trace's start, or from lost packets, up to the next mark. */
	enum {
		STALL_UNKNOWN,
		STALL_ON,
		STALL_OFF
	} state;
	uint64_t since;
};

struct engine_state {
	struct launch_tracker *tracker;
	struct marker_reader readers[TOKEN_QUEUES];
	struct stall stalls[STALL_CAUSES];
	/* Of the last token of the batch before. */
	uint64_t last_position;
};

uint32_t engine_pass_kinds(void) {
	return LAUNCH_KINDS | WAVE_KINDS | SCAN_REALTIME | SCAN_MARKS;
}

void engine_pass_want_registers(const struct token_format *format,
				struct register_set sets[ENGINE_NEEDS]) {
	FOREACH_ARRAY (set, sets, ENGINE_NEEDS)
		launch_want_registers(format, set);
	sets[ENGINE_NEEDS_LAUNCHES].wanted[REG_USERDATA_2] = false;
	sets[ENGINE_NEEDS_LAUNCHES].wanted[REG_USERDATA_3] = false;
	targets_want_registers(&sets[ENGINE_NEEDS_TARGETS]);
}

int engine_pass_init(struct engine_pass *pass, const struct token_stream *stream,
		     struct engine_limits limits, struct event_builder *events) {
	*pass = (struct engine_pass){
		.stream = stream,
		.format = stream->format,
		.max_launches = limits.launches,
		.events = events,
		.waves = residency_new(stream->format, limits.areas, limits.spans, limits.path),
		.stalls = {{.limit = limits.spans}, {.limit = limits.spans}},
		.lost.limit = limits.spans,
		.state = calloc(1, sizeof(struct engine_state)),
	};
	if (!pass->waves || !pass->state)
		return -ENOMEM;
	pass->state->tracker = launch_tracker_new(stream->format);
	return pass->state->tracker ? 0 : -ENOMEM;
}

static void free_state(struct engine_pass *pass) {
	if (pass->state)
		launch_tracker_free(pass->state->tracker);
	free(TAKE_PTR(pass->state));
}

void engine_pass_done(struct engine_pass *pass) {
	free_state(pass);
	residency_free(pass->waves);
	FOREACH_ARRAY (list, pass->stalls, STALL_CAUSES)
		span_set_done(list);
	span_set_done(&pass->lost);
	engine_clock_done(&pass->clock);
	*pass = (struct engine_pass){};
}

static size_t find_tally(const struct engine_pass *pass, const struct launch *launch) {
	if (!launch)
		return TALLY_UNMATCHED;
	return launch->number < pass->max_launches ? TALLY_LAUNCHES + launch->number
						   : TALLY_UNLISTED;
}

static int feed_wave(struct engine_pass *pass, const struct token *token) {
	if (token->kind == TOKEN_WAVE_END)
		return residency_end(pass->waves, token);

	struct wave_origin origin = launch_tracker_origin(pass->state->tracker, token->bits);
	return residency_start(pass->waves, token, find_tally(pass, origin.launch), origin.stage);
}

static uint16_t fingerprint(const struct launch *launch) {
	uint32_t hash = launch->kind;

	for (unsigned stage = 0; stage < RGP_STAGE_COUNT; stage++)
		hash = (hash + launch->programs[stage].low) * 0x9e3779b1U;
	return hash >> 16;
}

static int add_launch(struct engine_pass *pass, const struct launch *launch) {
	struct residency *waves = pass->waves;

	if (!launch)
		return 0;
	slot_table_forget(&waves->slots);
	if (pass->n_launches++ >= pass->max_launches) {
		if (pass->events)
			event_builder_close(pass->events);
		return 0;
	}

	struct tally *tally = ARRAY_PUSH(waves->tallies, waves->n_tallies, waves->tallies_capacity);
	if (!tally)
		return -ENOMEM;
	tally->issued = launch->time;
	tally->fingerprint = fingerprint(launch);
	tally->queue = launch->queue;
	tally->lossy = pass->events && launch->doubtful;
	return pass->events ? event_builder_launch(pass->events, launch) : 0;
}

static int feed_marker(struct engine_pass *pass, const struct token_register *write,
		       uint64_t time) {
	if (engine_pass_needs(pass) == ENGINE_NEEDS_LAUNCHES)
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

/* An end without a beginning belongs to a stall that was already under way. */
static int end_stall(struct engine_pass *pass, enum stall_cause cause, uint64_t time) {
	struct stall *stall = &pass->state->stalls[cause];

	if (TAKE(stall->state, STALL_OFF) == STALL_OFF || time <= stall->since)
		return 0;
	return span_set_add(&pass->stalls[cause], stall->since, time);
}

static int feed_stall_marks(struct engine_pass *pass, const struct token *token) {
	for (enum stall_cause cause = 0; cause < STALL_CAUSES; cause++) {
		struct stall *stall = &pass->state->stalls[cause];
		bool begins = token_matches(token->bits, pass->format->stall_begins[cause]);
		bool ends = token_matches(token->bits, pass->format->stall_ends[cause]);

		/* With both marks, one stall follows another, or there was one of no length. */
		if (begins && !ends && stall->state != STALL_ON)
			*stall = (struct stall){STALL_ON, token->time};
		else if (ends && !begins && end_stall(pass, cause, token->time) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* Ends what was under way, since nothing is known of this span. */
static int interrupt(struct engine_pass *pass, struct span span) {
	for (unsigned queue = 0; queue < TOKEN_QUEUES; queue++)
		marker_reader_reset(&pass->state->readers[queue]);
	for (enum stall_cause cause = 0; cause < STALL_CAUSES; cause++) {
		if (pass->state->stalls[cause].state == STALL_ON &&
		    end_stall(pass, cause, span.start) < 0)
			return -ENOMEM;
		pass->state->stalls[cause] = (struct stall){STALL_UNKNOWN, span.end};
	}
	return 0;
}

static int end_trace(struct engine_pass *pass, uint64_t time) {
	if (interrupt(pass, (struct span){time, time + 1}) < 0)
		return -ENOMEM;
	return residency_end_trace(pass->waves, time);
}

static int feed_restart(struct engine_pass *pass, uint64_t time) {
	if (pass->events)
		event_builder_restart(pass->events);
	if (end_trace(pass, time) < 0)
		return -ENOMEM;
	return engine_clock_restart(&pass->clock, time);
}

/* A scan keeps few tokens, so the stream is read once more from the last one that it did keep. */
static uint64_t cycles_lost_before(const struct engine_pass *pass, uint64_t position,
				   const struct token *mark) {
	uint64_t cycles = 0;
	struct token token;

	while (position <= mark->position)
		if (token_frame(pass->stream, &position, &token))
			cycles = token.position == mark->position ||
						 token_is_only_time(pass->format, &token)
					 ? cycles + token.time
					 : 0;
	return MIN(cycles, mark->time);
}

/* No source says whether the mark comes before the packets that are lost, or after them. */
static uint64_t cycles_lost_after(const struct engine_pass *pass, const struct token *mark) {
	uint64_t position = mark->position + mark->nibbles, cycles = 0;
	struct token token;

	while (position < pass->stream->size * 2 && token_frame(pass->stream, &position, &token)) {
		cycles += token.time;
		if (!token_is_only_time(pass->format, &token) &&
		    !token_is_realtime(pass->format, &token))
			break;
	}
	return cycles;
}

static int feed_loss(struct engine_pass *pass, const struct scan_batch *batch, size_t index) {
	struct token mark = scan_token(pass->format, batch, index);
	uint64_t kept = index > 0 ? batch->position + batch->records[index - 1].position
				  : pass->state->last_position;
	struct span span = {mark.time - cycles_lost_before(pass, kept, &mark), mark.time};

	launch_tracker_lose_packets(pass->state->tracker);
	if (interrupt(pass, span) < 0 ||
	    span_set_add(&pass->lost, span.start, span.end + cycles_lost_after(pass, &mark)) < 0)
		return -ENOMEM;
	return residency_lose_packets(pass->waves, span);
}

static int feed_write(struct engine_pass *pass, const struct token *token) {
	struct token_register write;

	if (!token_register(pass->format, token, &write))
		return 0;
	if (token_register_is_marker(&write))
		return feed_marker(pass, &write, token->time);
	if (pass->events && targets_may_want(write.address))
		target_tracker_write(event_builder_targets(pass->events), write);
	return launch_tracker_store(pass->state->tracker, &write)
		       ? add_launch(pass, launch_tracker_begin(pass->state->tracker, token, &write))
		       : 0;
}

static int feed_other(struct engine_pass *pass, const struct token *token) {
	const struct token_format *format = pass->format;

	if (token_is_realtime(format, token))
		return engine_clock_sample(&pass->clock, token->time,
					   token_field_get(token->bits, format->stamp),
					   format->stamp.width);
	if (token->kind == TOKEN_MISC)
		return feed_stall_marks(pass, token);

	const struct launch *launch = launch_tracker_feed(pass->state->tracker, token);
	if (launch)
		return add_launch(pass, launch);
	return token->kind == TOKEN_HEADER && token->position > 0 ? feed_restart(pass, token->time)
								  : 0;
}

static int feed_record(struct engine_pass *pass, const struct scan_batch *batch, size_t index) {
	struct token token = scan_token(pass->format, batch, index);

	if (token.kind == TOKEN_REG || token.kind == TOKEN_REG_CS)
		return feed_write(pass, &token);
	if (TOKEN_BIT(token.kind) & WAVE_KINDS)
		return feed_wave(pass, &token);
	if (token_is_loss(pass->format, &token) && feed_loss(pass, batch, index) < 0)
		return -ENOMEM;
	return feed_other(pass, &token);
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
	struct slot_table *slots = &pass->waves->slots;
	const struct scan_record *records = batch->records + first;
	uint64_t time = batch->time + records->time,
		 due = pass->waves->areas.time + pass->waves->areas.step;
	uint32_t cycles = due > time ? MIN(due - time, CHUNK_MAX_CYCLES) : 0;
	struct chunk chunk;

	chunk_read(&chunk, slots, records,
		   count_in_time(records, MIN(batch->count - first, CHUNK_RECORDS), cycles));
	for (size_t index = 0; (index = chunk_take(&chunk, slots, index)) < chunk.count;)
		do {
			if (feed_record(pass, batch, first + index) < 0)
				return -ENOMEM;
		} while (++index < chunk.count && chunk.signs[index] == 0);
	residency_add_chunk(pass->waves, &chunk, time);
	return (ssize_t)chunk.count;
}

static bool is_within_long_launch(const struct residency *waves) {
	const struct tally *last = &waves->tallies[waves->n_tallies - 1];

	return MAX(last->waves, last[-1].waves / 4) >= CHUNK_WAVES && waves->slots.n_resident > 1;
}

/* Gives the number of records that it took, the first of which is a start or an end. */
static ssize_t feed_waves(struct engine_pass *pass, const struct scan_batch *batch, size_t first) {
	ssize_t taken = is_within_long_launch(pass->waves)
				? feed_chunk(pass, batch, first)
				: (ssize_t)residency_take(pass->waves, batch, first);
	if (taken != 0)
		return taken;

	struct token token = scan_token(pass->format, batch, first);

	return feed_wave(pass, &token) ?: 1;
}

/* Gives the number of records that it took, the first of which is a REG. They come in runs, and
 * most only have to be stored. */
static ssize_t feed_writes(struct engine_pass *pass, const struct scan_batch *shared,
			   size_t first) {
	const struct scan_batch batch = *shared;
	const struct token_format *format = pass->format;
	struct launch_tracker *tracker = pass->state->tracker;
	struct target_tracker *targets = pass->events ? event_builder_targets(pass->events) : NULL;
	uint64_t lead = batch.records[first].bits & 0xf;
	size_t i = first;

	do {
		struct token token = scan_long_token(TOKEN_REG, &batch, i);
		struct token_register write;

		if (!token_register(format, &token, &write))
			continue;
		if (token_register_is_marker(&write) || launch_tracker_store(tracker, &write)) {
			if (feed_record(pass, shared, i) < 0)
				return -ENOMEM;
		} else if (targets && targets_may_want(write.address)) {
			target_tracker_write(targets, write);
		}
	} while (++i < batch.count && (batch.records[i].bits & 0xf) == lead);
	return (ssize_t)(i - first);
}

int engine_pass_feed(struct engine_pass *pass, const struct scan_batch *batch) {
	const struct token_format *format = pass->format;
	ssize_t taken = 0;

	for (size_t i = 0; i < batch->count; i += taken) {
		const struct scan_record *record = &batch->records[i];
		enum token_kind kind = format->shapes[record->bits & 0xff].kind;

		if (kind == TOKEN_REG)
			taken = feed_writes(pass, batch, i);
		else if (TOKEN_BIT(kind) & WAVE_KINDS)
			taken = feed_waves(pass, batch, i);
		else if (kind == TOKEN_TIMESTAMP &&
			 token_matches(record->bits, format->stamp_is_realtime) &&
			 engine_clock_is_too_soon(&pass->clock, batch->time + record->time))
			taken = 1;
		else
			taken = feed_record(pass, batch, i) ?: 1;
		if (taken < 0)
			return (int)taken;
	}
	pass->state->last_position = batch->position + batch->records[batch->count - 1].position;
	return 0;
}

int engine_pass_finish(struct engine_pass *pass, struct stream_summary *summary) {
	struct residency *waves = pass->waves;

	summary->waves_at_end = waves->slots.n_resident;
	if (end_trace(pass, summary->cycles) < 0)
		return -ENOMEM;
	if (waves->busy.count > 0 &&
	    areas_finish(&waves->areas, span_set_last(&waves->busy)->end) < 0)
		return -ENOMEM;

	FOREACH_ARRAY (tally, waves->tallies, waves->n_tallies)
		summary->waves += tally->waves;
	summary->stray_ends = waves->stray_ends;
	summary->has_markers = pass->has_markers;
	free_state(pass);
	return 0;
}
