/* SPDX-License-Identifier: MIT */
#include "trace/query/occupancy.h"
#include "trace/model/wave.h"

#define MAX_BINS 32768
#define MIN_BIN_NS 50
/* Streams up to this size are read again at no cost that anyone would notice. */
#define CHEAP_BYTES (16 * MIB)

void occupancy_done(struct occupancy *occupancy) {
	free(occupancy->storage);
}

/* Each bin's mean is the sum of `changes` up to it, so a wave costs the same however long it is. */
static void add_edge(double *changes, const struct model_occupancy *bins, uint64_t time_ns,
		     int step) {
	uint64_t offset_ns =
		MIN(MAX(time_ns, bins->start_ns) - bins->start_ns, bins->n_bins * bins->bin_ns);
	double late = (double)(offset_ns % bins->bin_ns) / (double)bins->bin_ns;

	changes[offset_ns / bins->bin_ns] += step * (1 - late);
	changes[offset_ns / bins->bin_ns + 1] += step * late;
}

static int fill_bins(struct occupancy *occupancy, const struct model *model) {
	struct model_occupancy *bins = &occupancy->bins;
	size_t stride = bins->n_bins + 2;
	_cleanup_(wave_iterator_freep) struct wave_iterator *iterator = wave_iterator_new(model);
	_cleanup_free_ double *changes = calloc(STAGE_SLOTS * stride, sizeof(*changes));
	const struct model_engine *engine = model->engines;
	struct wave wave;
	int r;

	occupancy->storage = calloc(STAGE_SLOTS * stride, sizeof(*occupancy->storage));
	if (!iterator || !changes || !occupancy->storage)
		return -ENOMEM;
	while ((r = wave_iterator_next(iterator, &wave)) > 0) {
		while (engine->se != wave.se)
			engine++;
		add_edge(&changes[wave.stage * stride], bins, model_engine_time(engine, wave.start),
			 1);
		add_edge(&changes[wave.stage * stride], bins, model_engine_time(engine, wave.end),
			 -1);
	}
	for (size_t stage = 0; stage < STAGE_SLOTS; stage++) {
		double mean = 0;

		if (!bins->waves[stage])
			continue;
		bins->waves[stage] = &occupancy->storage[stage * stride];
		for (size_t i = 0; i < bins->n_bins; i++) {
			mean += changes[stage * stride + i];
			bins->waves[stage][i] = mean > 1e-6 ? (float)mean : 0;
		}
	}
	return r;
}

int occupancy_init(struct occupancy *occupancy, const struct model *model, uint64_t start_ns,
		   uint64_t end_ns) {
	uint64_t bytes = 0;

	*occupancy = (struct occupancy){model->occupancy};
	for (size_t i = 0; i < model->n_engines; i++)
		bytes += model->engines[i].stream.size;
	start_ns = MAX(start_ns, model->active.start_ns);
	end_ns = MIN(end_ns, model->active.start_ns + model->active.duration_ns);
	if (end_ns <= start_ns ||
	    (bytes > CHEAP_BYTES && end_ns - start_ns > model->active.duration_ns / 2))
		return 0;

	uint64_t bin_ns = MIN(MAX(DIV_ROUND_UP(end_ns - start_ns, MAX_BINS), MIN_BIN_NS),
			      model->occupancy.bin_ns);
	if (bin_ns == model->occupancy.bin_ns)
		return 0;
	occupancy->bins.start_ns = start_ns;
	occupancy->bins.bin_ns = bin_ns;
	occupancy->bins.n_bins = DIV_ROUND_UP(end_ns - start_ns, bin_ns);
	return fill_bins(occupancy, model);
}

double occupancy_share(const struct model *model, double waves) {
	return ratio(waves, model->gpu.wave_slots);
}

double occupancy_limit(const struct model_shader *shader) {
	return shader->max_waves_per_simd > 0 && shader->limiter != MODEL_LIMITER_UNKNOWN
		       ? (double)shader->waves_per_simd / shader->max_waves_per_simd
		       : NAN;
}

double mean_resident_waves(const struct model *model, uint64_t start_ns, uint64_t end_ns) {
	const struct model_occupancy *bins = &model->occupancy;
	double wave_ns = 0;

	if (end_ns <= start_ns || bins->n_bins == 0)
		return NAN;
	for (size_t i = 0; i < bins->n_bins; i++) {
		/* The outermost bins reach beyond the waves that they hold. */
		uint64_t bin_start = bins->start_ns + i * bins->bin_ns;
		uint64_t from = MAX(bin_start, model->active.start_ns);
		uint64_t to = MIN(bin_start + bins->bin_ns,
				  model->active.start_ns + model->active.duration_ns);
		uint64_t shared =
			span_overlap((struct model_span){from, to - from}, start_ns, end_ns);

		for (unsigned stage = 0; shared > 0 && stage < STAGE_SLOTS; stage++)
			if (bins->waves[stage])
				wave_ns += bins->waves[stage][i] * (double)bins->bin_ns *
					   (double)shared / (double)(to - from);
	}
	return wave_ns / (double)(end_ns - start_ns);
}

double occupancy_chart(const struct model *model, struct model_span span, double *columns,
		       unsigned count) {
	uint64_t width = span.duration_ns / count;
	double peak = 0;

	for (unsigned i = 0; i < count; i++) {
		uint64_t start = span.start_ns + width * i;

		columns[i] = fmax(mean_resident_waves(model, start, start + width), 0);
		peak = fmax(peak, columns[i]);
	}
	return peak;
}
