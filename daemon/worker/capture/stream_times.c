/* SPDX-License-Identifier: MIT */
#include "daemon/worker/capture/stream_times.h"
#include "common/util/array.h"
#include "common/util/parallel.h"
#include "trace/model/clock.h"
#include "trace/scan/scan.h"

/* A cut reads on from the last bookmark before it. They are at least this many nibbles apart. */
#define BOOKMARK_NIBBLES (64 * KIB)
/* The realtime clock is taken to be the one of our timestamps if it comes this near to them. */
#define SAME_CLOCK_NS 10e6
/* The rate between samples is trusted once they span this many cycles. */
#define MEASURED_CYCLES 1e6

/* The position of a token, and the time before its own delta. */
struct bookmark {
	uint64_t position, cycles;
};

struct cycle_span {
	uint64_t start, end;
};

struct timed_stream {
	struct engine_clock clock;
	struct bookmark *bookmarks;
	size_t n_bookmarks, bookmarks_capacity;

	/* Losses nearer to each other than `lost_gap` cycles share a span. */
	struct cycle_span lost[MAX_LOST_SPANS];
	size_t n_lost;
	uint64_t lost_gap, lost_cycles;
	struct bookmark last_loss;
};

struct stream_times {
	struct sqtt_trace *trace;
	/* The clocks count from here. */
	uint64_t start_ns;
	uint64_t cut_ns;
	struct token_stream tokens[CHIP_MAX_ENGINES];
	struct stream_summary summaries[CHIP_MAX_ENGINES];
	struct timed_stream streams[CHIP_MAX_ENGINES];
};

void stream_times_free(struct stream_times *times) {
	for (size_t i = 0; times && i < CHIP_MAX_ENGINES; i++) {
		engine_clock_done(&times->streams[i].clock);
		free(times->streams[i].bookmarks);
	}
	free(times);
}

static struct bookmark bookmark_at(const struct token_stream *tokens, const struct token *token) {
	uint64_t position = token->position;
	struct token own = {0};

	(void)token_frame(tokens, &position, &own);
	return (struct bookmark){token->position, token->time - MIN(own.time, token->time)};
}

static struct token_cursor resume(const struct token_stream *tokens, struct bookmark bookmark) {
	struct token_cursor cursor;

	token_cursor_init(&cursor, tokens);
	cursor.position = bookmark.position;
	cursor.time = bookmark.cycles;
	return cursor;
}

/* Joins the last span with the one before it, as long as they are near. */
static void join_last(struct timed_stream *stream) {
	struct cycle_span *last = &stream->lost[stream->n_lost - 1];

	if (stream->n_lost > 1 &&
	    last->start - MIN(last[-1].end, last->start) <= stream->lost_gap) {
		last[-1].end = MAX(last[-1].end, last->end);
		stream->n_lost--;
	}
}

static void add_lost(struct timed_stream *stream, struct cycle_span span) {
	uint64_t counted = stream->n_lost > 0 ? stream->lost[stream->n_lost - 1].end : 0;

	stream->lost_cycles += span.end - MIN(MAX(span.start, counted), span.end);
	while (stream->n_lost == MAX_LOST_SPANS) {
		stream->lost_gap = 2 * stream->lost_gap + 1;
		stream->n_lost = 0;
		for (size_t i = 0; i < MAX_LOST_SPANS; i++) {
			stream->lost[stream->n_lost++] = stream->lost[i];
			join_last(stream);
		}
	}
	stream->lost[stream->n_lost++] = span;
	join_last(stream);
}

/* No source says whether the mark stands before or after what was dropped, so the span reaches to
 * the nearest tokens on both sides that tell more than the time.
 */
static struct cycle_span span_of_loss(struct timed_stream *stream,
				      const struct token_stream *tokens, const struct token *mark) {
	struct bookmark from = stream->last_loss;
	struct token token;

	/* The last bookmark may be too near to the mark to have such a token after it. */
	if (stream->n_bookmarks > 1 &&
	    stream->bookmarks[stream->n_bookmarks - 2].position > from.position)
		from = stream->bookmarks[stream->n_bookmarks - 2];

	struct cycle_span span = {MIN(from.cycles, mark->time), mark->time};
	struct token_cursor cursor = resume(tokens, from);
	while (cursor.position < mark->position && token_next(&cursor, &token))
		if (token.kind > TOKEN_MISC)
			span.start = MIN(token.time, mark->time);
	stream->last_loss = bookmark_at(tokens, mark);

	cursor = resume(tokens, stream->last_loss);
	(void)token_next(&cursor, &token);
	while (token_next(&cursor, &token) && token.kind <= TOKEN_MISC &&
	       !token_is_loss(tokens->format, &token))
		;
	span.end = MAX(cursor.time, mark->time);
	return span;
}

static int add_realtime(struct timed_stream *stream, const struct token_stream *tokens,
			const struct token *token) {
	struct token_field stamp = tokens->format->stamp;
	size_t count = stream->n_bookmarks;

	if (count == 0 ||
	    token->position >= stream->bookmarks[count - 1].position + BOOKMARK_NIBBLES) {
		if (!ARRAY_GROW(stream->bookmarks, stream->bookmarks_capacity, count + 1))
			return -ENOMEM;
		stream->bookmarks[stream->n_bookmarks++] = bookmark_at(tokens, token);
	}
	return engine_clock_sample(&stream->clock, token->time, token_field_get(token->bits, stamp),
				   stamp.width);
}

static int consume(void *userdata, size_t index, const struct scan_batch *batch) {
	struct stream_times *times = userdata;
	const struct token_stream *tokens = &times->tokens[index];
	struct timed_stream *stream = &times->streams[index];

	for (size_t i = 0; i < batch->count; i++) {
		struct token token = scan_token(tokens->format, batch, i);

		if (token_is_loss(tokens->format, &token))
			add_lost(stream, span_of_loss(stream, tokens, &token));
		else if (token_is_realtime(tokens->format, &token) &&
			 add_realtime(stream, tokens, &token) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int start_clocks(struct stream_times *times, double ns_per_tick, double ns_per_cycle) {
	const struct sqtt_trace *trace = times->trace;
	double cycles = 0, ticks = 0;

	FOREACH_ARRAY (stream, times->streams, trace->n_engines) {
		cycles += stream->clock.spanned_cycles;
		ticks += stream->clock.spanned_ticks;
	}
	if (cycles >= MEASURED_CYCLES)
		ns_per_cycle = ticks * ns_per_tick / cycles;

	FOREACH_ARRAY (stream, times->streams, trace->n_engines) {
		struct engine_clock *clock = &stream->clock;
		double first_ns = 0;

		if (clock->n_samples > 0) {
			double by_cycles = (double)clock->samples[0].cycles * ns_per_cycle;

			first_ns = (double)clock_difference(clock->first_reading,
							    trace->start_timestamp, clock->width) *
				   ns_per_tick;
			if (first_ns < by_cycles - SAME_CLOCK_NS ||
			    first_ns > by_cycles + SAME_CLOCK_NS)
				first_ns = by_cycles;
		}
		if (engine_clock_start(clock, first_ns, ns_per_tick, ns_per_cycle) < 0)
			return -ENOMEM;
	}
	return 0;
}

int stream_times_scan(struct tracer *tracer, uint64_t start_ns, uint64_t shader_hz,
		      struct stream_times **ret) {
	_cleanup_(stream_times_freep) struct stream_times *times = calloc(1, sizeof(*times));
	const struct chip *chip = tracer->plan.chip;
	struct sqtt_trace *trace = &tracer->trace;

	if (!times)
		return -ENOMEM;
	times->trace = trace;
	times->start_ns = start_ns;
	for (size_t i = 0; i < trace->n_engines; i++) {
		token_stream_init(&times->tokens[i], trace->engines[i].data, trace->engines[i].size,
				  chip->level);
		if (!times->tokens[i].format) {
			*ret = NULL;
			return 0;
		}
	}

	struct scan_request request = {times->tokens, trace->n_engines, SCAN_REALTIME, consume,
				       times};
	if (scan_streams(&request, times->summaries) < 0 ||
	    start_clocks(times, (double)NSEC_PER_SEC / (double)MAX(chip->timestamp_hz, 1),
			 (double)NSEC_PER_SEC / (double)MAX(shader_hz, 1)) < 0)
		return -ENOMEM;
	*ret = TAKE_PTR(times);
	return 0;
}

uint64_t stream_times_waves(const struct stream_times *times) {
	uint64_t waves = 0;

	FOREACH_ARRAY (summary, times->summaries, times->trace->n_engines)
		waves += summary->waves;
	return waves;
}

static uint64_t moment(const struct stream_times *times, size_t stream, uint64_t cycles) {
	size_t hint = 0;

	return times->start_ns +
	       clock_round(engine_clock_read(&times->streams[stream].clock, cycles, &hint));
}

uint64_t stream_times_end(const struct stream_times *times, size_t stream) {
	return moment(times, stream, times->summaries[stream].cycles);
}

static uint64_t last_cycle_until(const struct stream_times *times, size_t stream, uint64_t end_ns) {
	uint64_t low = 0, high = times->summaries[stream].cycles;

	while (low < high) {
		uint64_t middle = high - (high - low) / 2;

		if (moment(times, stream, middle) <= end_ns)
			low = middle;
		else
			high = middle - 1;
	}
	return low;
}

static int cut_stream(void *userdata, size_t index) {
	struct stream_times *times = userdata;
	const struct timed_stream *stream = &times->streams[index];
	const struct token_stream *tokens = &times->tokens[index];
	struct sqtt_engine *engine = &times->trace->engines[index];
	uint64_t last = last_cycle_until(times, index, times->cut_ns), end;
	struct bookmark from = {0};
	struct token token;

	FOREACH_ARRAY (bookmark, stream->bookmarks, stream->n_bookmarks)
		if (bookmark->cycles <= last)
			from = *bookmark;

	struct token_cursor cursor = resume(tokens, from);
	do
		end = cursor.position;
	while (token_next(&cursor, &token) && token.time <= last);

	/* Zeros are the padding that the hardware itself ends a stream with. */
	uint8_t *data = engine->data;
	end += 2 * tokens->prefix;
	engine->size = MIN(ALIGN_UP(end, LINE_NIBBLES) / 2, engine->size);
	if (end % 2)
		data[end++ / 2] &= 0xf;
	memset(data + end / 2, 0, engine->size - end / 2);
	return 0;
}

void stream_times_cut(struct stream_times *times, uint64_t end_ns) {
	times->cut_ns = end_ns;
	(void)parallel_for(times->trace->n_engines, 0, cut_stream, times);
}

size_t stream_times_lost(const struct stream_times *times, size_t index,
			 struct span ret[static MAX_LOST_SPANS], uint64_t *ret_lost_ns) {
	const struct timed_stream *stream = &times->streams[index];

	for (size_t i = 0; i < stream->n_lost; i++)
		ret[i] = (struct span){moment(times, index, stream->lost[i].start),
				       moment(times, index, stream->lost[i].end)};
	*ret_lost_ns = clock_round((double)stream->lost_cycles * stream->clock.ns_per_cycle);
	return stream->n_lost;
}
