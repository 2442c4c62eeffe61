/* SPDX-License-Identifier: MIT */
/* Every engine logs every launch at about the same moment. That tells which event a wave belongs
 * to, and sets the clocks of engines that have no samples of their own. */

#include <math.h>

#include "common/util/array.h"
#include "common/util/parallel.h"
#include "trace/model/build.h"

/* What all GPUs with realtime tokens count at. */
#define USUAL_REALTIME_HZ 100e6
#define MIN_SHADER_HZ 50e6
#define MAX_SHADER_HZ 10e9
/* How far apart engines may log one launch. */
#define TOLERANCE_NS 1000.0
/* How many launches an engine may have missed, where times cannot tell. */
#define MAX_MISSED 64

static bool is_plausible(double shader_hz) {
	return shader_hz >= MIN_SHADER_HZ && shader_hz <= MAX_SHADER_HZ;
}

static double stated_shader_hz(const struct model *model) {
	const struct rgp_asic *asic = model->gpu.asic;

	if (asic && is_plausible((double)asic->trace_shader_hz))
		return (double)asic->trace_shader_hz;
	return asic && is_plausible((double)asic->peak_shader_hz) ? (double)asic->peak_shader_hz
								  : 0;
}

static const struct tally *launches_of(const struct engine_pass *pass) {
	return pass->waves->tallies + TALLY_LAUNCHES;
}

/* The shader clock idles between dispatches that were traced apart, so only the steps between
 * samples that have a launch tell its rate. */
static void add_working_steps(const struct engine_pass *pass, double *cycles, double *ticks) {
	const struct clock_sample *samples = pass->clock.samples;
	size_t launch = 0, count = engine_pass_listed(pass);

	for (size_t i = 1; i < pass->clock.n_samples; i++) {
		while (launch < count && launches_of(pass)[launch].issued < samples[i - 1].cycles)
			launch++;
		if (launch == count || launches_of(pass)[launch].issued >= samples[i].cycles)
			continue;
		*cycles += (double)(samples[i].cycles - samples[i - 1].cycles);
		*ticks += (double)(samples[i].ticks - samples[i - 1].ticks);
	}
}

static double choose_clock(struct build *build) {
	struct model *model = build->model;
	double cycles = 0, ticks = 0,
	       tick_hz = model->capture ? (double)model->capture->asic.timestamp_hz : 0;

	for (size_t i = 0; i < model->n_engines; i++) {
		const struct engine_pass *pass = &build->passes[i];

		if (model->traced_apart && pass->stream && pass->stream->prefix > 0) {
			add_working_steps(pass, &cycles, &ticks);
		} else {
			cycles += pass->clock.spanned_cycles;
			ticks += pass->clock.spanned_ticks;
		}
		if (tick_hz == 0)
			tick_hz = (double)pass->realtime_hz;
		if (!build->first_sampled && pass->clock.n_samples > 0)
			build->first_sampled = &pass->clock;
	}
	tick_hz = tick_hz > 0 ? tick_hz : USUAL_REALTIME_HZ;
	build->ns_per_tick = 1e9 / tick_hz;

	double hz = ticks > 0 ? cycles / ticks * tick_hz : 0;
	if (is_plausible(hz) || !build->primary) {
		model->clock.basis = MODEL_CLOCK_MEASURED;
		model->clock.description =
			"Times rest on samples of the GPU's constant-rate clock.";
		return hz;
	}

	/* Single samples still place the engines, but contradictory ones are of no use. */
	hz = stated_shader_hz(model);
	if (ticks > 0 || hz == 0)
		build->first_sampled = NULL;
	model->clock.basis = hz > 0 ? MODEL_CLOCK_NOMINAL : MODEL_CLOCK_CYCLES;
	model->clock.description =
		hz > 0 ? "Times are cycles divided by the shader clock that the file states."
		       : "The input has no clock, so times are in shader cycles.";
	return hz;
}

struct aligner {
	struct build *build;
	double shader_hz;
	/* When the primary engine's launches were issued; NAN where that is not known. */
	double *times;
};

static int for_each_engine(struct aligner *aligner, int (*work)(void *aligner, size_t engine)) {
	const struct build *build = aligner->build;
	size_t items =
		build->primary ? build->primary->n_launches + build->primary->clock.n_samples : 0;

	return parallel_for(build->model->n_engines, parallel_threads_for(items), work, aligner);
}

static int start_clock(void *userdata, size_t engine) {
	const struct aligner *aligner = userdata;
	const struct build *build = aligner->build;
	const struct engine_clock *first = build->first_sampled;
	struct engine_clock *clock = &build->passes[engine].clock;
	int64_t ticks =
		first ? clock_difference(clock->first_reading, first->first_reading, first->width)
		      : 0;

	return engine_clock_start(clock, (double)ticks * build->ns_per_tick,
				  first ? build->ns_per_tick : 0,
				  aligner->shader_hz > 0 ? 1e9 / aligner->shader_hz : 1);
}

static size_t next_in_queue(const struct engine_pass *pass, unsigned queue, size_t from) {
	while (from < engine_pass_listed(pass) && launches_of(pass)[from].queue != queue)
		from++;
	return from;
}

/* Walks the primary engine's launches on one queue. */
struct matcher {
	const struct engine_pass *primary;
	unsigned queue;
	size_t next, count, hint;
	/* Times can be compared, once `offset_ns` is added to the other engine's. */
	bool timed;
	double offset_ns;
};

static double primary_time(struct matcher *matcher, size_t launch) {
	return engine_clock_read(&matcher->primary->clock,
				 launches_of(matcher->primary)[launch].issued, &matcher->hint);
}

static size_t find_by_time(struct matcher *matcher, const struct tally *launch, double ns) {
	double error = primary_time(matcher, matcher->next) - ns;

	while (error < -TOLERANCE_NS) {
		size_t later = next_in_queue(matcher->primary, matcher->queue, matcher->next + 1);

		if (later == matcher->count) {
			/* Not the last one either, unless it looks the same. */
			bool same = launches_of(matcher->primary)[matcher->next].fingerprint ==
				    launch->fingerprint;
			return same ? matcher->next : (matcher->next = later);
		}
		double later_error = primary_time(matcher, later) - ns;
		if (later_error > -error)
			return matcher->next;
		matcher->next = later;
		error = later_error;
	}
	if (error <= TOLERANCE_NS)
		return matcher->next;
	return error <= 16 * TOLERANCE_NS &&
			       launches_of(matcher->primary)[matcher->next].fingerprint ==
				       launch->fingerprint
		       ? matcher->next
		       : matcher->count;
}

static size_t find_by_look(const struct matcher *matcher, const struct tally *launch) {
	for (size_t i = matcher->next; i < MIN(matcher->count, matcher->next + MAX_MISSED); i++) {
		const struct tally *candidate = &launches_of(matcher->primary)[i];

		if (candidate->queue == matcher->queue &&
		    candidate->fingerprint == launch->fingerprint)
			return i;
	}
	return matcher->count;
}

static void count_by_queue(const struct engine_pass *pass, size_t counts[TOKEN_QUEUES]) {
	for (size_t i = 0; i < engine_pass_listed(pass); i++)
		counts[launches_of(pass)[i].queue]++;
}

/* Gives each launch of an engine the number of the primary engine's, or MODEL_NONE. Engines differ
 * where one filled its buffer or lost packets, and at the edges of the trace. */
static int match_launches(void *aligner, size_t index) {
	const struct build *build = ((const struct aligner *)aligner)->build;
	uint32_t *matches = build->model->engines[index].event_of_launch;
	const struct engine_pass *pass = &build->passes[index], *primary = build->primary;
	const struct model_engine *engines = build->model->engines;
	bool lossy = engines[index].summary.losses > 0 ||
		     engines[primary - build->passes].summary.losses > 0;
	size_t own[TOKEN_QUEUES] = {0}, theirs[TOKEN_QUEUES] = {0}, hint = 0;
	struct matcher matchers[TOKEN_QUEUES];

	count_by_queue(pass, own);
	count_by_queue(primary, theirs);
	for (unsigned queue = 0; queue < TOKEN_QUEUES; queue++)
		matchers[queue] = (struct matcher){
			.primary = primary,
			.queue = queue,
			.count = engine_pass_listed(primary),
			.timed = pass->clock.n_samples > 0 && primary->clock.n_samples > 0,
		};

	for (size_t i = 0; i < engine_pass_listed(pass); i++) {
		const struct tally *launch = &launches_of(pass)[i];
		struct matcher *matcher = &matchers[launch->queue];
		size_t found = matcher->next = next_in_queue(primary, launch->queue, matcher->next);

		if (found < matcher->count && pass != primary &&
		    (lossy || own[launch->queue] != theirs[launch->queue])) {
			double ns = engine_clock_read(&pass->clock, launch->issued, &hint);

			found = matcher->timed
					? find_by_time(matcher, launch, ns + matcher->offset_ns)
					: find_by_look(matcher, launch);
			if (found < matcher->count) {
				matcher->offset_ns = primary_time(matcher, found) - ns;
				matcher->timed |= lossy;
			}
		}
		matches[i] = found < matcher->count ? found : MODEL_NONE;
		if (found < matcher->count)
			matcher->next = found + 1;
	}
	return 0;
}

static bool is_sampled_throughout(const struct engine_pass *pass) {
	return !memchr(pass->clock.sampled, false, pass->clock.n_restarts + 1);
}

/* Fills in when the primary engine's launches were issued, where this engine knows. */
static void tell_times(const struct engine_pass *pass, const uint32_t *matches, bool only_sampled,
		       double *times) {
	size_t hint = 0, segment = 0;

	for (size_t i = 0; i < engine_pass_listed(pass); i++) {
		uint64_t issued = launches_of(pass)[i].issued;

		segment = engine_clock_segment(&pass->clock, issued, segment);
		if (matches[i] != MODEL_NONE && isnan(times[matches[i]]) &&
		    (!only_sampled || pass->clock.sampled[segment]))
			times[matches[i]] = engine_clock_read(&pass->clock, issued, &hint);
	}
}

/* Anchors an engine's clock at launches, where it has no samples and would otherwise be off. */
static int learn_times(struct engine_pass *pass, const uint32_t *matches, const double *times) {
	struct engine_clock *clock = &pass->clock;
	struct clock_point last = {.segment = SIZE_MAX};
	size_t segment = 0;

	if (is_sampled_throughout(pass))
		return 0;
	for (size_t i = 0; i < engine_pass_listed(pass); i++) {
		uint64_t issued = launches_of(pass)[i].issued;

		segment = engine_clock_segment(clock, issued, segment);

		if (matches[i] == MODEL_NONE || isnan(times[matches[i]]) || clock->sampled[segment])
			continue;

		double ns = times[matches[i]],
		       expected = last.ns + (double)(issued - last.cycles) * clock->ns_per_cycle;
		if (segment == last.segment && fabs(ns - expected) <= TOLERANCE_NS)
			continue;
		last = (struct clock_point){.cycles = issued, .ns = ns, .segment = segment};
		if (engine_clock_anchor(clock, last) < 0)
			return -ENOMEM;
	}
	return engine_clock_build(clock);
}

static int learn_from_primary(void *userdata, size_t engine) {
	const struct aligner *aligner = userdata;
	struct engine_pass *pass = &aligner->build->passes[engine];

	if (pass == aligner->build->primary)
		return 0;
	return learn_times(pass, aligner->build->model->engines[engine].event_of_launch,
			   aligner->times);
}

static bool are_all_sampled(const struct build *build) {
	FOREACH_ARRAY (pass, build->passes, build->model->n_engines)
		if (!is_sampled_throughout(pass))
			return false;
	return true;
}

static int share_times(struct aligner *aligner) {
	struct build *build = aligner->build;
	struct model *model = build->model;
	const uint32_t *identity = model->engines[build->primary - build->passes].event_of_launch;
	size_t count = engine_pass_listed(build->primary);
	_cleanup_free_ double *times = aligner->times = malloc((count + 1) * sizeof(*times));

	if (!times)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		times[i] = NAN;
	for (size_t i = 0; i < model->n_engines; i++)
		tell_times(&build->passes[i], model->engines[i].event_of_launch, true, times);
	if (learn_times(build->primary, identity, times) < 0)
		return -ENOMEM;
	tell_times(build->primary, identity, false, times);
	return for_each_engine(aligner, learn_from_primary);
}

int build_align_engines(struct build *build) {
	struct aligner aligner = {build, choose_clock(build)};
	struct model *model = build->model;

	model->clock.shader_hz = clock_round(aligner.shader_hz);
	int r = for_each_engine(&aligner, start_clock);
	if (r < 0 || !build->primary)
		return r;
	for (size_t i = 0; i < model->n_engines; i++) {
		struct model_engine *engine = &model->engines[i];

		engine->n_launches = engine_pass_listed(&build->passes[i]);
		engine->event_of_launch =
			model_allocate(model, engine->n_launches, sizeof(uint32_t));
		if (!engine->event_of_launch)
			return -ENOMEM;
	}
	(void)for_each_engine(&aligner, match_launches);
	if (model->n_engines > 1 && !are_all_sampled(build) && share_times(&aligner) < 0)
		return -ENOMEM;
	FOREACH_ARRAY (engine, model->engines, model->n_engines)
		FOREACH_ARRAY (entry, engine->event_of_launch, engine->n_launches)
			if (*entry != MODEL_NONE)
				*entry = event_builder_event(build->events, *entry);
	return 0;
}
