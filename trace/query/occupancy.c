/* SPDX-License-Identifier: MIT */
#include "trace/query/occupancy.h"
#include "common/util/parallel.h"
#include "trace/model/wave.h"

#define MAX_BINS 32768
#define MIN_BIN_NS 50
/* Streams up to this size are read again at no cost that anyone would notice. */
#define CHEAP_BYTES (16 * MIB)
/* Bins are floats, and the clocks of engines are rounded. */
#define SHARE_TOLERANCE 1.02

/* Engines are read in parallel. Whole numbers give the same sums in any order. */
#define ADD(sum, value) ((void)__atomic_fetch_add(&(sum), (value), __ATOMIC_RELAXED))

struct reading {
	struct occupancy *occupancy;
	/* By stage and bin. A bin's wave time is the sum of the changes up to it, so a wave costs
	 * the same however long it is. */
	int64_t *changes;
	size_t stride;
	/* No wave that touches the window ends later. */
	uint64_t last_end;
};

void occupancy_done(struct occupancy *occupancy) {
	free(occupancy->storage);
	free(occupancy->events);
}

static void add_edge(int64_t *changes, const struct model_occupancy *bins, uint64_t time_ns,
		     int step) {
	uint64_t offset_ns = time_ns - bins->start_ns, late_ns = offset_ns % bins->bin_ns;

	ADD(changes[offset_ns / bins->bin_ns], step * (int64_t)(bins->bin_ns - late_ns));
	ADD(changes[offset_ns / bins->bin_ns + 1], step * (int64_t)late_ns);
}

static void add_wave(struct reading *reading, const struct wave *wave, struct model_span life) {
	struct occupancy *occupancy = reading->occupancy;
	struct model_span part =
		span_cut(life, occupancy->span.start_ns, span_end(occupancy->span));
	bool begins =
		!wave->restored && filter_has_time(&occupancy->selection->asked, life.start_ns);

	if (part.duration_ns > 0) {
		int64_t *changes = &reading->changes[wave->stage * reading->stride];

		add_edge(changes, &occupancy->bins, part.start_ns, 1);
		add_edge(changes, &occupancy->bins, span_end(part), -1);
	}
	if (!occupancy->events || (!begins && part.duration_ns == 0))
		return;
	if (wave->event == MODEL_NONE) {
		ADD(occupancy->other_waves, begins);
		return;
	}
	ADD(occupancy->events[wave->event].waves, begins);
	ADD(occupancy->events[wave->event].wave_ns, part.duration_ns);
}

static int read_engine(void *userdata, size_t index) {
	struct reading *reading = userdata;
	struct model one_engine = *reading->occupancy->selection->model;
	struct wave wave;
	int r;

	one_engine.engines += index;
	one_engine.n_engines = 1;
	_cleanup_(wave_iterator_freep) struct wave_iterator *waves = wave_iterator_new(&one_engine);
	if (!waves)
		return -ENOMEM;
	while ((r = wave_iterator_next(waves, &wave)) > 0) {
		uint64_t start = model_engine_time(one_engine.engines, wave.start);
		uint64_t end = model_engine_time(one_engine.engines, wave.end);

		if (start > reading->last_end)
			return 0;
		add_wave(reading, &wave, (struct model_span){start, MAX(start, end) - start});
	}
	return r;
}

static uint64_t find_last_end(const struct selection *selection) {
	const struct model *model = selection->model;
	uint64_t end = filter_end(&selection->asked);

	if (model->unmatched_wave_ns > 0 || model->unmatched_waves > 0 || model->unlisted_waves > 0)
		return UINT64_MAX;
	FOREACH_ARRAY (event, model->events, model->n_events)
		if (filter_touches(&selection->asked, SPAN_OF(event)))
			end = MAX(end, span_end(SPAN_OF(event)));
	return end;
}

static uint64_t fine_bin_ns(const struct occupancy *occupancy) {
	uint64_t bin_ns = MAX(DIV_ROUND_UP(occupancy->span.duration_ns, MAX_BINS), MIN_BIN_NS);

	return CLAMP(occupancy->bins.bin_ns, 1, bin_ns);
}

static int read_waves(struct occupancy *occupancy) {
	struct model_occupancy *bins = &occupancy->bins;

	bins->start_ns = occupancy->span.start_ns;
	bins->bin_ns = fine_bin_ns(occupancy);
	bins->n_bins = DIV_ROUND_UP(occupancy->span.duration_ns, bins->bin_ns);

	size_t stride = bins->n_bins + 2;
	_cleanup_free_ int64_t *changes = calloc(STAGE_SLOTS * stride, sizeof(*changes));
	struct reading reading = {occupancy, changes, stride, find_last_end(occupancy->selection)};

	occupancy->storage = calloc(STAGE_SLOTS * stride, sizeof(*occupancy->storage));
	if (!changes || !occupancy->storage ||
	    parallel_for(occupancy->selection->model->n_engines, 0, read_engine, &reading) < 0)
		return -ENOMEM;

	for (size_t stage = 0; stage < STAGE_SLOTS; stage++) {
		int64_t wave_ns = 0;

		if (!bins->waves[stage])
			continue;
		bins->waves[stage] = &occupancy->storage[stage * stride];
		for (size_t i = 0; i < bins->n_bins; i++) {
			wave_ns += changes[stage * stride + i];
			bins->waves[stage][i] = (float)((double)wave_ns / (double)bins->bin_ns);
		}
	}
	return 0;
}

int occupancy_init(struct occupancy *occupancy, const struct selection *selection) {
	const struct model *model = selection->model;

	*occupancy = (struct occupancy){selection, model->occupancy, model->active};
	if (!filter_cuts(&selection->asked, model->active)) {
		occupancy->other_waves = model->verdict.waves;
		FOREACH_ARRAY (event, model->events, model->n_events)
			occupancy->other_waves -= MIN(occupancy->other_waves, event->waves);
		return 0;
	}

	occupancy->span = filter_cut(&selection->filter, model->active);
	occupancy->events = array_new(model->n_events, sizeof(*occupancy->events));
	return occupancy->events ? read_waves(occupancy) : -ENOMEM;
}

int occupancy_refine(struct occupancy *occupancy) {
	const struct model *model = occupancy->selection->model;
	uint64_t bytes = 0;

	for (size_t i = 0; i < model->n_engines; i++)
		bytes += model->engines[i].stream.size;
	if (occupancy->storage || bytes > CHEAP_BYTES ||
	    fine_bin_ns(occupancy) >= occupancy->bins.bin_ns)
		return 0;
	return read_waves(occupancy);
}

struct wave_tally occupancy_of_event(const struct occupancy *occupancy, uint32_t index) {
	const struct model_event *event = &occupancy->selection->model->events[index];
	struct model_span part = filter_cut(&occupancy->selection->filter, SPAN_OF(event));

	if (part.duration_ns == event->duration_ns)
		return (struct wave_tally){event->waves, event->wave_ns};
	if (occupancy->events)
		return occupancy->events[index];

	/* The streams were cut where the buffer filled, so only rounding put the event past that.
	 */
	double share = (double)part.duration_ns / (double)event->duration_ns;
	return (struct wave_tally){event->waves, (uint64_t)((double)event->wave_ns * share)};
}

double occupancy_share(const struct model *model, double waves) {
	double share = ratio(waves, model->gpu.wave_slots);

	/* With more waves than slots, the file is wrong about the one or the other. */
	return share <= SHARE_TOLERANCE ? fmin(share, 1) : NAN;
}

double occupancy_limit(const struct model_shader *shader) {
	return shader->limiter != MODEL_LIMITER_UNKNOWN
		       ? ratio(shader->mean_waves_per_simd, shader->max_waves_per_simd)
		       : NAN;
}

static double bin_waves(const struct model_occupancy *bins, size_t bin) {
	double waves = 0;

	for (unsigned stage = 0; stage < STAGE_SLOTS; stage++)
		if (bins->waves[stage])
			waves += bins->waves[stage][bin];
	return waves;
}

double occupancy_wave_time(const struct occupancy *occupancy, struct model_span span) {
	const struct model_occupancy *bins = &occupancy->bins;
	double wave_ns = 0;

	span = span_cut(span, bins->start_ns, span_end(occupancy->span));
	if (span.duration_ns == 0 || bins->n_bins == 0)
		return 0;
	for (size_t i = (span.start_ns - bins->start_ns) / bins->bin_ns; i < bins->n_bins; i++) {
		struct model_span bin = {bins->start_ns + i * bins->bin_ns, bins->bin_ns};

		if (bin.start_ns >= span_end(span))
			break;
		/* The last bin reaches beyond the waves that it holds. */
		bin = span_cut(bin, 0, span_end(occupancy->span));
		wave_ns += bin_waves(bins, i) * (double)bins->bin_ns *
			   (double)span_cut(bin, span.start_ns, span_end(span)).duration_ns /
			   (double)bin.duration_ns;
	}
	return wave_ns;
}

double occupancy_chart(const struct occupancy *occupancy, struct model_span span, double *columns,
		       unsigned count) {
	double width = (double)span.duration_ns / count, peak = 0;

	for (unsigned i = 0; i < count; i++) {
		uint64_t from = (uint64_t)(width * i), to = (uint64_t)(width * (i + 1));
		struct model_span column = {span.start_ns + from, MAX(to - from, 1)};

		columns[i] = occupancy_wave_time(occupancy, column) / (double)column.duration_ns;
		peak = fmax(peak, columns[i]);
	}
	for (size_t i = 0; i < occupancy->bins.n_bins; i++)
		peak = fmax(peak, bin_waves(&occupancy->bins, i));
	return peak;
}
