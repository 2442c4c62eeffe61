/* SPDX-License-Identifier: MIT */
#include <inttypes.h>

#include "trace/model/build.h"

struct spans {
	struct busy_span *items;
	size_t count;
};

static void add_span(struct spans *spans, struct busy_span span) {
	struct busy_span *last = spans->count > 0 ? &spans->items[spans->count - 1] : NULL;

	if (last && span.start <= last->end)
		last->end = MAX(last->end, span.end);
	else
		spans->items[spans->count++] = span;
}

/* Adds an engine's busy spans, as model times, to those of the engines before it. */
static int unite(struct spans *all, const struct engine_pass *pass, uint64_t ceiling) {
	struct spans united = {malloc((all->count + pass->n_spans) * sizeof(struct busy_span))};
	size_t taken = 0, hint = 0;

	if (!united.items)
		return -ENOMEM;
	for (size_t i = 0; i < pass->n_spans; i++) {
		uint64_t start =
			clock_round(engine_clock_read(&pass->clock, pass->spans[i].start, &hint));
		uint64_t end =
			clock_round(engine_clock_read(&pass->clock, pass->spans[i].end, &hint));

		while (taken < all->count && all->items[taken].start <= start)
			add_span(&united, all->items[taken++]);
		add_span(&united,
			 (struct busy_span){MIN(start, ceiling), MIN(MAX(start, end), ceiling)});
	}
	while (taken < all->count)
		add_span(&united, all->items[taken++]);
	free(all->items);
	*all = united;
	return 0;
}

static int find_idle(struct model *model, const struct spans *busy) {
	model->active.start_ns = busy->items[0].start;
	model->active.duration_ns = busy->items[busy->count - 1].end - busy->items[0].start;
	model->idle = model_allocate(model, busy->count, sizeof(*model->idle));
	if (!model->idle)
		return -ENOMEM;

	for (size_t i = 1; i < busy->count; i++) {
		struct model_span gap = {busy->items[i - 1].end,
					 busy->items[i].start - busy->items[i - 1].end};

		model->idle_ns += gap.duration_ns;
		model->idle[model->n_idle++] = gap;
	}
	return 0;
}

/* Adds a mean number of waves to the bins from `start` to `end`, which may be fractions. */
static void spread(float *bins, size_t n_bins, double start, double end, double waves) {
	start = CLAMP(start, 0, (double)n_bins);
	end = CLAMP(end, 0, (double)n_bins);
	for (size_t bin = (size_t)start; (double)bin < end; bin++)
		bins[bin] += (float)(waves * (MIN(end, (double)bin + 1) - MAX(start, (double)bin)));
}

static double bin_at(const struct model_occupancy *occupancy, const struct engine_pass *pass,
		     uint64_t cycles, size_t *hint) {
	return (engine_clock_read(&pass->clock, cycles, hint) - (double)occupancy->start_ns) /
	       (double)occupancy->bin_ns;
}

static int add_occupancy(struct model *model, const struct engine_pass *pass) {
	struct model_occupancy *occupancy = &model->occupancy;
	uint64_t from = pass->spans[0].start, last = pass->spans[pass->n_spans - 1].end;
	size_t hint = 0;

	for (size_t i = 1; i < pass->n_areas && from < last; i++) {
		uint64_t width = MIN(pass->area_step, last - from);
		double start = bin_at(occupancy, pass, from, &hint);
		double end = bin_at(occupancy, pass, from + width, &hint);

		for (unsigned stage = 0; stage < STAGE_SLOTS; stage++) {
			int64_t area = (int64_t)(pass->areas[i].cycles[stage] -
						 pass->areas[i - 1].cycles[stage]);
			float **bins = &occupancy->waves[stage];

			if (area <= 0)
				continue;
			if (!*bins &&
			    !(*bins = model_allocate(model, occupancy->n_bins, sizeof(float))))
				return -ENOMEM;
			spread(*bins, occupancy->n_bins, start, end, (double)area / (double)width);
		}
		from += width;
	}
	return 0;
}

static int find_occupancy(struct build *build) {
	struct model *model = build->model;
	struct model_occupancy *occupancy = &model->occupancy;
	int r = 0;

	if (model->active.duration_ns == 0)
		return 0;
	occupancy->start_ns = model->active.start_ns;
	occupancy->bin_ns = DIV_ROUND_UP(model->active.duration_ns, MODEL_MAX_BINS);
	occupancy->n_bins = DIV_ROUND_UP(model->active.duration_ns, occupancy->bin_ns);
	model->duration_ns = MAX(model->duration_ns,
				 occupancy->start_ns + occupancy->n_bins * occupancy->bin_ns);
	for (size_t i = 0; r == 0 && i < model->n_engines; i++)
		if (build->passes[i].n_spans > 0)
			r = add_occupancy(model, &build->passes[i]);
	return r;
}

int build_activity(struct build *build) {
	struct model *model = build->model;
	struct spans busy = {};
	uint64_t min_gap = 0;
	int r = 0;

	for (size_t i = 0; r == 0 && i < model->n_engines; i++)
		if (build->passes[i].n_spans > 0) {
			min_gap = MAX(min_gap, build->passes[i].min_gap);
			r = unite(&busy, &build->passes[i], model->duration_ns);
		}
	if (r == 0 && busy.count > 0)
		r = find_idle(model, &busy);
	free(busy.items);

	if (r == 0 && min_gap > 1)
		r = verdict_add_note(
			&model->verdict,
			"There are too many gaps between waves to keep, so those under %" PRIu64
			" cycles may count as busy time.",
			min_gap);
	return r < 0 ? r : find_occupancy(build);
}
