/* SPDX-License-Identifier: MIT */
/* Counters and queue events are stamped with the GPU's constant-rate clock, of which streams may
 * have the low bits. A calibration ties it to the CPU's clock, on which kernel jobs are. */

#include <math.h>

#include "trace/jobs/jobs.h"
#include "trace/model/build.h"
#include "trace/model/result.h"

/* Streams are on the container's clock if they come this near to what it has stamped. */
#define NEAR_NS 100e6
/* Or, if it has stamped nothing, this near to its calibration. */
#define NEAR_CALIBRATION_NS 60e9

struct range {
	double start, end;
};

#define EMPTY_RANGE ((struct range){INFINITY, -INFINITY})

static void include(struct range *range, double start, double end) {
	range->start = MIN(range->start, start);
	range->end = MAX(range->end, end);
}

double build_ticks_to_ns(const struct build *build, uint64_t ticks) {
	return build->base_ns + (double)(int64_t)(ticks - build->base_ticks) * build->ns_per_tick;
}

/* A query that the GPU never wrote has one of these. */
bool build_is_timestamp(uint64_t ticks) {
	return ticks != 0 && ticks != UINT64_MAX;
}

static void include_ticks(struct build *build, struct range *range, uint64_t ticks) {
	if (!build_is_timestamp(ticks))
		return;
	if (build->base_ticks == 0)
		build->base_ticks = ticks;
	include(range, build_ticks_to_ns(build, ticks), build_ticks_to_ns(build, ticks));
}

static void include_samples(struct build *build, struct range *range,
			    const struct rgp_samples *samples) {
	if (samples->count > 0) {
		include_ticks(build, range, rgp_sample_time(samples, 0));
		include_ticks(build, range, rgp_sample_time(samples, samples->count - 1));
	}
	/* The first sample covers the interval before it. */
	if (samples->count > 1 && rgp_sample_time(samples, 1) / 2 < rgp_sample_time(samples, 0))
		include_ticks(build, range,
			      2 * rgp_sample_time(samples, 0) - rgp_sample_time(samples, 1));
}

static struct range stamped_range(struct build *build) {
	const struct rgp_capture *capture = build->model->capture;
	struct range range = EMPTY_RANGE;

	if (!capture)
		return range;
	include_samples(build, &range, &capture->derived.samples);
	include_samples(build, &range, &capture->raw.samples);
	for (size_t i = 0; i < capture->n_queue_events; i++) {
		include_ticks(build, &range, capture->queue_events[i].gpu_start);
		include_ticks(build, &range, capture->queue_events[i].gpu_end);
	}
	return range;
}

static struct range traced_range(const struct build *build) {
	struct range range = EMPTY_RANGE;

	for (size_t i = 0; i < build->model->n_engines; i++) {
		const struct engine_pass *pass = &build->passes[i];
		size_t hint = 0;

		/* Nothing tells when an engine without samples or launches ran. */
		if (pass->format && (pass->clock.n_anchors > 0 || !build->first_sampled))
			include(&range, engine_clock_read(&pass->clock, 0, &hint),
				engine_clock_read(&pass->clock,
						  build->model->engines[i].summary.cycles, &hint));
	}
	return range;
}

/* The calibration nearest to the base. Only Linux counts the CPU's time in nanoseconds. */
static const struct rgp_calibration *find_calibration(struct build *build) {
	const struct rgp_capture *capture = build->model->capture;
	const struct rgp_calibration *best = NULL;

	if (!capture ||
	    (capture->cpu.timestamp_hz != 0 && capture->cpu.timestamp_hz != NSEC_PER_SEC))
		return NULL;
	for (size_t i = 0; i < capture->n_calibrations; i++) {
		const struct rgp_calibration *calibration = &capture->calibrations[i];

		if (!build_is_timestamp(calibration->gpu_time) ||
		    calibration->cpu_time > INT64_MAX / 2)
			continue;
		if (build->base_ticks == 0)
			build->base_ticks = calibration->gpu_time;
		if (!best || fabs(build_ticks_to_ns(build, calibration->gpu_time)) <
				     fabs(build_ticks_to_ns(build, best->gpu_time)))
			best = calibration;
	}
	return best;
}

static double cpu_to_ns(const struct build *build, const struct rgp_calibration *calibration,
			uint64_t cpu_time) {
	return build_ticks_to_ns(build, calibration->gpu_time) +
	       (double)(int64_t)(cpu_time - calibration->cpu_time);
}

/* What has to be added to the engines' times. */
static double place_engines(struct build *build, struct range traced, struct range stamped,
			    const struct rgp_calibration *calibration) {
	const struct engine_clock *first = build->first_sampled;
	struct model *model = build->model;

	if (first && build->base_ticks != 0) {
		double shift = (double)clock_difference(first->first_reading, build->base_ticks,
							first->width) *
			       build->ns_per_tick;
		struct range near =
			stamped.start <= stamped.end
				? (struct range){stamped.start - NEAR_NS, stamped.end + NEAR_NS}
				: (struct range){-NEAR_CALIBRATION_NS, NEAR_CALIBRATION_NS};

		model->clock.aligned =
			traced.start + shift <= near.end && traced.end + shift >= near.start;
		if (model->clock.aligned)
			return shift;
	}

	uint64_t window = model->capture_result ? model->capture_result->window.start_ns.value : 0;
	build->placed_by_window = calibration && window != 0;
	if (build->placed_by_window)
		return cpu_to_ns(build, calibration, window) - traced.start;
	return (stamped.start <= stamped.end ? stamped.start : 0) - traced.start;
}

static void set_cpu_clocks(struct build *build, const struct rgp_calibration *calibration) {
	struct model_clock *clock = &build->model->clock;
	const struct result *result = build->model->capture_result;
	struct optional boottime = result ? result->window.boottime_offset_ns : (struct optional){};
	double calibrated = calibration ? build_ticks_to_ns(build, calibration->gpu_time) : 0;

	clock->has_monotonic =
		calibration && clock->basis != MODEL_CLOCK_CYCLES && fabs(calibrated) < 0x1p61;
	if (clock->has_monotonic)
		clock->monotonic_offset_ns = (int64_t)calibration->cpu_time - llround(calibrated);
	clock->has_boottime = boottime.known && boottime.value < INT64_MAX / 2;
	if (clock->has_boottime)
		clock->boottime_offset_ns = (int64_t)boottime.value;
}

void build_place_clocks(struct build *build) {
	struct model *model = build->model;
	struct range all = stamped_range(build), traced = traced_range(build);
	const struct rgp_calibration *calibration = find_calibration(build);
	double shift = 0;

	if (traced.start <= traced.end) {
		shift = place_engines(build, traced, all, calibration);
		include(&all, traced.start + shift, traced.end + shift);
	} else
		model->clock.aligned = true;
	if (calibration && model->jobs && model->jobs->end_ns > 0)
		include(&all, cpu_to_ns(build, calibration, model->jobs->start_ns),
			cpu_to_ns(build, calibration, model->jobs->end_ns));
	if (all.start > all.end)
		all = (struct range){0, 0};

	build->base_ns = -all.start;
	model->duration_ns = clock_round(all.end - all.start);
	for (size_t i = 0; i < model->n_engines; i++) {
		struct engine_clock *clock = &build->passes[i].clock;
		size_t hint = 0;

		engine_clock_shift(
			clock,
			shift - all.start +
				(build->first_sampled && clock->n_anchors == 0 ? traced.start : 0));
		if (build->passes[i].format)
			model->duration_ns =
				MAX(model->duration_ns,
				    clock_round(engine_clock_read(
					    clock, model->engines[i].summary.cycles, &hint)));
	}
	set_cpu_clocks(build, calibration);
}
