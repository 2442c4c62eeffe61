/* SPDX-License-Identifier: MIT */
#include "daemon/worker/capture/attempt.h"

/* A window that the caller left to us is taken again if it is shorter than the first of these. The
 * next try then aims at the second, which is two frames at 60 Hz. */
#define SHORTEST_WINDOW_NS (20 * NSEC_PER_MSEC)
#define WANTED_WINDOW_NS (34 * NSEC_PER_MSEC)
/* A buffer that filled sooner than this may have met a burst, which tells little about the rest. */
#define TELLING_WINDOW_NS (5 * NSEC_PER_MSEC)
#define MAX_GROWTH_AFTER_BURST 64
/* Of all engines together, alone and with counters. The container ends at 2 GiB, and markers and
 * code need room too. */
#define MAX_TRACE_SIZE (1536 * MIB)
#define MAX_TRACE_AND_COUNTERS (1792 * MIB)

void attempt_done(struct attempt *attempt) {
	tracer_done(&attempt->tracer);
	job_trace_free(attempt->jobs);
	*attempt = (struct attempt){0};
}

int attempt_scan(struct attempt *attempt, struct stream_times **ret) {
	uint64_t hz =
		attempt->clocks.shader_mhz * HZ_PER_MHZ ?: attempt->tracer.plan.chip->max_shader_hz;

	return stream_times_scan(&attempt->tracer, attempt->window.start_ns, hz, ret);
}

uint64_t attempt_largest_trace(const struct sqtt_settings *settings) {
	/* The derived counters add up to a half to the raw ones. */
	uint64_t counters = settings->counters ? settings->counters->ring_size / 2 * 3 : 0;

	return MIN(MAX_TRACE_SIZE, MAX_TRACE_AND_COUNTERS - counters) /
	       (unsigned)MAX(__builtin_popcount(settings->engines), 1) / MIB * MIB;
}

/* What the container cannot hold counts as an overflow. */
static void cut_to_container(struct sqtt_trace *trace, uint64_t share) {
	uint64_t total = 0;

	FOREACH_ARRAY (engine, trace->engines, trace->n_engines)
		total += engine->size;
	FOREACH_ARRAY (engine, trace->engines, trace->n_engines) {
		if (total <= share * trace->n_engines || engine->size <= share)
			continue;
		if (!(engine->faults & SQTT_OVERFLOW)) {
			engine->needed_size = engine->size;
			engine->needed_exact = true;
		}
		engine->size = engine->room = share;
		engine->faults |= SQTT_OVERFLOW;
		trace->faults |= SQTT_OVERFLOW;
		trace->needed_size = MAX(trace->needed_size, engine->needed_size);
	}
}

static uint64_t scale(uint64_t size, uint64_t wanted_ns, uint64_t covered_ns) {
	return (uint64_t)MIN((double)size * (double)wanted_ns / (double)MAX(covered_ns, 1), 0x1p50);
}

static void cut_at_first_full(struct attempt *attempt, struct stream_times *times) {
	struct sqtt_trace *trace = &attempt->tracer.trace;
	uint64_t whole_ns = attempt_length(attempt), first = UINT64_MAX;

	trace->needed_size = 0;
	for (size_t i = 0; i < trace->n_engines; i++) {
		struct sqtt_engine *engine = &trace->engines[i];
		uint64_t end = stream_times_end(times, i);

		if (!(engine->faults & SQTT_OVERFLOW))
			continue;
		if (!engine->needed_exact)
			engine->needed_size =
				MAX(scale(engine->room, whole_ns, end - attempt->window.start_ns),
				    engine->room + SQTT_BUFFER_ALIGNMENT);
		trace->needed_size = MAX(trace->needed_size, engine->needed_size);
		first = MIN(first, end);
	}
	stream_times_cut(times, first);
	attempt->window.end_ns = MIN(first, attempt->stop_ns);
	attempt->buffer_full = true;
}

int attempt_measure(struct attempt *attempt, bool compared) {
	_cleanup_(stream_times_freep) struct stream_times *times = NULL;
	struct tracer *tracer = &attempt->tracer;
	const struct gpu *gpu = tracer->session->gpu;

	attempt->stop_ns =
		gpu_time_to_ns(gpu, &tracer->calibrations[1], tracer->trace.stop_timestamp);
	attempt->window = (struct span){
		gpu_time_to_ns(gpu, &tracer->calibrations[0], tracer->trace.start_timestamp),
		attempt->stop_ns};
	cut_to_container(&tracer->trace, attempt_largest_trace(&tracer->plan.settings));

	bool overflowed = tracer->trace.faults & SQTT_OVERFLOW;
	if ((overflowed || compared) && attempt_scan(attempt, &times) < 0)
		return -ENOMEM;
	if (!times)
		return 0;
	attempt->empty = stream_times_waves(times) == 0;
	if (overflowed)
		cut_at_first_full(attempt, times);
	return 0;
}

/* Whether a full buffer cost the request something that it asked for. */
static bool is_truncated(const struct attempt *attempt, const struct request *request) {
	if (!(attempt->tracer.trace.faults & SQTT_OVERFLOW))
		return false;
	/* Without a cut, nothing tells which span the streams cover. */
	if (!attempt->buffer_full)
		return true;
	/* Too few frames are a fault of their own. */
	if (request->frames > 0)
		return false;
	/* The stop waits behind the target's work, so a buffer can fill after the time is up. */
	return (REQUEST_NAMES(request, duration) || REQUEST_NAMES(request, buffer_size)) &&
	       attempt_length(attempt) < request->duration;
}

int attempt_cut(struct attempt *attempt, uint64_t end_ns) {
	_cleanup_(stream_times_freep) struct stream_times *times = NULL;

	if (end_ns >= attempt->window.end_ns)
		return 0;
	if (attempt_scan(attempt, &times) < 0)
		return -ENOMEM;
	if (!times)
		return 0;
	stream_times_cut(times, end_ns);
	attempt->window.end_ns = MAX(end_ns, attempt->window.start_ns);
	attempt->cut = true;
	attempt->buffer_full = false;
	attempt_forgive_overflow(attempt);
	return 0;
}

void attempt_forgive_overflow(struct attempt *attempt) {
	struct sqtt_trace *trace = &attempt->tracer.trace;

	trace->faults &= ~(unsigned)SQTT_OVERFLOW;
	FOREACH_ARRAY (engine, trace->engines, trace->n_engines)
		engine->faults &= ~(unsigned)SQTT_OVERFLOW;
}

void attempt_settle(struct attempt *attempt, const struct request *request) {
	if (!is_truncated(attempt, request))
		attempt_forgive_overflow(attempt);
}

uint64_t attempt_next_size(const struct attempt *attempt, const struct request *request,
			   uint64_t largest) {
	const struct sqtt_trace *trace = &attempt->tracer.trace;
	uint64_t size = attempt->tracer.plan.settings.buffer_size, needed = trace->needed_size;
	uint64_t covered = attempt_length(attempt);

	if (!(trace->faults & SQTT_OVERFLOW) || REQUEST_NAMES(request, buffer_size) ||
	    attempt->stopped_early)
		return 0;

	bool burst = attempt->buffer_full && covered < TELLING_WINDOW_NS &&
		     !trace->engines[0].needed_exact;
	if (is_truncated(attempt, request)) {
		/* A later and larger trace that is truncated too would be no gain. */
		if (needed > largest && !burst)
			return 0;
	} else if (covered < MIN(SHORTEST_WINDOW_NS, request->duration)) {
		needed = scale(needed, MIN(WANTED_WINDOW_NS, request->duration),
			       attempt->stop_ns - attempt->window.start_ns);
	} else {
		return 0;
	}
	if (burst)
		needed = MIN(needed, size * MAX_GROWTH_AFTER_BURST);

	needed = (uint64_t)((double)MAX(needed, size) * SIZE_MARGIN);
	needed = MIN(ALIGN_UP(needed, SQTT_BUFFER_ALIGNMENT), largest);
	return (double)needed >= (double)size * SIZE_MARGIN ? needed : 0;
}

static unsigned hardware_faults(const struct attempt *attempt) {
	return attempt->tracer.trace.faults & ~(unsigned)SQTT_OVERFLOW;
}

const char *attempt_why_worse(const struct attempt *later, const struct attempt *earlier) {
	if (later->empty && !earlier->empty)
		return "it saw no wave";
	if ((hardware_faults(later) & ~hardware_faults(earlier)) ||
	    (later->tracer.evicted && !earlier->tracer.evicted))
		return "its trace was not sound";
	if (later->frames != earlier->frames)
		return later->frames < earlier->frames ? "it held fewer frames" : NULL;
	/* Uncut streams end at a moment that is not known, and a larger buffer holds more of them.
	 */
	if (earlier->buffer_full ? attempt_length(later) <= attempt_length(earlier)
				 : later->stopped_early)
		return later->stopped_early ? "it was stopped early" : "it covered no more";
	return NULL;
}
