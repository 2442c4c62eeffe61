/* SPDX-License-Identifier: MIT */
#include <inttypes.h>

#include "common/util/units.h"
#include "trace/model/evidence.h"
#include "trace/model/result.h"

/* No shader engine has more: 16 WGPs of 4 SIMDs with 16 slots each. */
#define MOST_WAVE_SLOTS 1024

/* Buffers are sized in powers of two from the first of these, or in multiples of the second. */
#define SMALLEST_BUFFER (128 * KIB)
#define BUFFER_STEP (16 * MIB)
/* What is inserted for one event, with a command buffer of its own. */
#define MOST_MARKER_BYTES 256

/* Counters stop right after the trace. "Long" after is past both a time and a part of theirs. */
#define LONG_NS (20 * NSEC_PER_USEC)
#define LONG_DIVISOR 10

/* Each slot can hold one wave from before the trace, and no more. */
static int judge_ends(struct model *model, const struct model_engine *engine) {
	uint32_t slots = engine->wave_slots ?: MOST_WAVE_SLOTS;
	struct fault fault = {
		.cause = "stale-data",
		.remedy = "Record again.",
		.engine = (int)engine->se,
	};

	if (engine->ends_without_start <= slots || engine->summary.losses > 0)
		return 0;
	SET_TEXT(fault.where, "engine %" PRIu32, engine->se);
	SET_TEXT(fault.message,
		 "%" PRIu64 " waves end that never started, which is more than an engine holds. "
		 "The buffer has old or damaged data, so no figure can be trusted.",
		 engine->ends_without_start);
	return verdict_add_fault(&model->verdict, VERDICT_LOSSY, &fault);
}

static bool ends_amid_waves(const struct model_engine *engine) {
	return engine->summary.waves_at_end > 0;
}

static bool counters_go_on(const struct model *model, const struct model_engine *engine) {
	const struct rgp_capture *capture = model->capture;

	if (!capture)
		return false;

	const struct rgp_samples *samples =
		capture->raw.samples.count > 0 ? &capture->raw.samples : &capture->derived.samples;
	const struct model_counter *counter = model->counters;

	/* Without a common clock, both still count shader cycles. A stream's may pause, so the
	 * margin is wide. */
	if (!model->clock.aligned)
		return engine->summary.cycles < samples->count * samples->interval_cycles / 2;
	if (model->n_counters == 0 || counter->n_samples == 0)
		return false;

	uint64_t end_ns = counter->times_ns[counter->n_samples - 1];
	return end_ns > engine->end_ns + MAX(LONG_NS, (end_ns - counter->start_ns) / LONG_DIVISOR);
}

static bool has_twin(const struct model *model, const struct model_engine *engine) {
	FOREACH_ARRAY (other, model->engines, model->n_engines)
		if (other != engine && other->stream.size == engine->stream.size)
			return true;
	return false;
}

static uint64_t count_marker_bytes(const struct token_stream *stream) {
	struct token_cursor cursor;
	struct token_register write;
	uint64_t bytes = 0;

	token_cursor_init(&cursor, stream);
	for (struct token token; token_next(&cursor, &token);)
		if (token.kind == TOKEN_REG && token_register(stream->format, &token, &write) &&
		    token_register_is_marker(&write))
			bytes += token.nibbles / 2;
	return bytes;
}

/* The largest usual size of a buffer that a stream of this length would fill, or 0. */
static uint64_t usual_buffer(uint64_t size) {
	uint64_t buffer = SMALLEST_BUFFER, room = size + VERDICT_LINE_BYTES;

	if (room >= BUFFER_STEP)
		return room / BUFFER_STEP * BUFFER_STEP;
	while (2 * buffer <= room)
		buffer *= 2;
	return buffer <= room ? buffer : 0;
}

/* Only RDF states the size of a buffer. Elsewhere a length can be a usual one by chance, so it
 * takes a second sign. */
static int judge_size(struct model *model, const struct model_engine *engine) {
	uint64_t size = engine->stream.size, buffer = usual_buffer(size);
	uint64_t events = model->n_events + model->unlisted_events;

	if (buffer == 0 ||
	    !(ends_amid_waves(engine) || counters_go_on(model, engine) || has_twin(model, engine)))
		return 0;
	/* The markers that we insert were never in the buffer. */
	if (size > buffer && engine->summary.has_markers &&
	    size - buffer <= events * MOST_MARKER_BYTES)
		size -= count_marker_bytes(&engine->stream);
	if (!verdict_fills_buffer(size, buffer))
		return 0;
	return verdict_add_full_buffer(&model->verdict, engine->se, buffer);
}

/* The engine whose stream ends last, if all that have waves end amid them. */
static const struct model_engine *last_to_break_off(const struct model *model) {
	const struct model_engine *last = NULL;

	FOREACH_ARRAY (engine, model->engines, model->n_engines) {
		if (engine->summary.waves == 0)
			continue;
		if (!ends_amid_waves(engine))
			return NULL;
		if (!last || engine->end_ns > last->end_ns)
			last = engine;
	}
	return last;
}

static int judge_end(struct model *model) {
	static const struct fault fault = {
		.cause = "ends-early",
		.where = "all engines",
		.message =
			"The thread trace breaks off amid running waves, long before the counters "
			"end, as it does when its buffers are full.",
		.remedy = VERDICT_USE_LARGER_BUFFER,
		.engine = -1,
	};
	const struct model_engine *last = last_to_break_off(model);

	if (!last || !counters_go_on(model, last))
		return 0;
	return verdict_add_fault(&model->verdict, VERDICT_TRUNCATED, &fault);
}

int evidence_judge(struct model *model) {
	bool judged = model->capture_result && model->capture_result->window.known;

	FOREACH_ARRAY (engine, model->engines, model->n_engines)
		if (judge_ends(model, engine) < 0 || (!judged && judge_size(model, engine) < 0))
			return -ENOMEM;
	/* Streams that are damaged or cut break off for that reason. */
	if (judged || model->verdict.state != VERDICT_COMPLETE)
		return 0;
	return judge_end(model);
}
