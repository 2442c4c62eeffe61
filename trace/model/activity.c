/* SPDX-License-Identifier: MIT */
#include <inttypes.h>

#include "trace/model/build.h"

enum span_kind {
	SPANS_BUSY,
	SPANS_LOST,
	/* One for each enum stall_cause. */
	SPANS_STALLED,
	SPAN_KINDS = SPANS_STALLED + STALL_CAUSES,
};

static const struct span_set *list_of(const struct engine_pass *pass, enum span_kind kind) {
	if (kind == SPANS_BUSY)
		return &pass->waves->busy;
	return kind == SPANS_LOST ? &pass->lost : &pass->stalls[kind - SPANS_STALLED];
}

static void add_span(struct span_set *spans, struct span span) {
	if (spans->count > 0 && span.start <= span_set_last(spans)->end)
		span_set_last(spans)->end = MAX(span_set_last(spans)->end, span.end);
	else
		spans->items[spans->count++] = span;
}

/* Adds an engine's spans, as model times, to those of the engines before it. */
static int unite(struct span_set *all, const struct span_set *own, const struct engine_clock *clock,
		 uint64_t ceiling) {
	struct span_set united = {
		.items = malloc((all->count + own->count + 1) * sizeof(struct span)),
		.closed_gap = MAX(all->closed_gap, own->closed_gap),
	};
	size_t taken = 0, hint = 0;

	if (!united.items)
		return -ENOMEM;
	FOREACH_ARRAY (span, own->items, own->count) {
		uint64_t start = clock_round(engine_clock_read(clock, span->start, &hint));
		uint64_t end = clock_round(engine_clock_read(clock, span->end, &hint));

		while (taken < all->count && all->items[taken].start <= start)
			add_span(&united, all->items[taken++]);
		add_span(&united,
			 (struct span){MIN(start, ceiling), MIN(MAX(start, end), ceiling)});
	}
	while (taken < all->count)
		add_span(&united, all->items[taken++]);
	free(all->items);
	*all = united;
	return 0;
}

static int unite_engines(const struct build *build, enum span_kind kind, struct span_set *all) {
	static const char *const texts[SPAN_KINDS][2] = {{"waves", "busy"},
							 {"lost packets", "lost"},
							 {"stalls", "stalled"},
							 {"stalls", "stalled"}};
	struct model *model = build->model;

	FOREACH_ARRAY (pass, build->passes, model->n_engines)
		if (pass->format &&
		    unite(all, list_of(pass, kind), &pass->clock, model->duration_ns) < 0)
			return -ENOMEM;
	if (all->closed_gap == 0)
		return 0;
	return verdict_add_note(
		&model->verdict,
		"There are too many gaps between %s to keep, so those under %" PRIu64
		" cycles may count as %s time.",
		texts[kind][0], all->closed_gap + 1, texts[kind][1]);
}

static struct model_span between(uint64_t start, uint64_t end, const char *cause) {
	return (struct model_span){start, end - start, cause};
}

static int find_idle(struct build *build) {
	_cleanup_(span_set_done) struct span_set busy = {};
	struct model *model = build->model;

	if (unite_engines(build, SPANS_BUSY, &busy) < 0)
		return -ENOMEM;
	model->idle = model_allocate(model, busy.count, sizeof(*model->idle));
	if (!model->idle)
		return -ENOMEM;

	if (busy.count > 0)
		model->active = between(busy.items[0].start, span_set_last(&busy)->end, NULL);
	for (size_t i = 1; i < busy.count; i++) {
		model->idle[model->n_idle] =
			between(busy.items[i - 1].end, busy.items[i].start, NULL);
		model->idle_ns += model->idle[model->n_idle++].duration_ns;
	}
	return 0;
}

static int find_lost(struct build *build) {
	_cleanup_(span_set_done) struct span_set lost = {};
	struct model *model = build->model;

	if (unite_engines(build, SPANS_LOST, &lost) < 0)
		return -ENOMEM;
	model->lost = model_allocate(model, lost.count, sizeof(*model->lost));
	if (!model->lost)
		return -ENOMEM;
	FOREACH_ARRAY (span, lost.items, lost.count)
		model->lost[model->n_lost++] = between(span->start, span->end, NULL);
	return 0;
}

/* Adds the parts of the power stalls from `*next` on that lie between two stalls by the trace. */
static void add_power_stalls(struct model *model, const struct span_set *power, size_t *next,
			     struct span gap) {
	for (; *next < power->count; (*next)++) {
		uint64_t start = MAX(power->items[*next].start, gap.start),
			 end = MIN(power->items[*next].end, gap.end);

		if (start < end)
			model->stalls[model->n_stalls++] = between(start, end, "power");
		if (power->items[*next].end > gap.end)
			return;
	}
}

/* Where both causes hold, the trace is named. */
static int find_stalls(struct build *build) {
	_cleanup_(span_set_done) struct span_set trace = {}, power = {};
	struct model *model = build->model;
	uint64_t from = 0;
	size_t next = 0;

	if (unite_engines(build, SPANS_STALLED + STALL_TRACE, &trace) < 0 ||
	    unite_engines(build, SPANS_STALLED + STALL_POWER, &power) < 0)
		return -ENOMEM;
	model->stalls =
		model_allocate(model, 2 * trace.count + power.count, sizeof(*model->stalls));
	if (!model->stalls)
		return -ENOMEM;

	FOREACH_ARRAY (span, trace.items, trace.count) {
		add_power_stalls(model, &power, &next, (struct span){from, span->start});
		model->stalls[model->n_stalls++] = between(span->start, span->end, "trace");
		from = span->end;
	}
	add_power_stalls(model, &power, &next, (struct span){from, UINT64_MAX});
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

/* Adds a mean number of waves to the bins that a span of cycles falls on. */
static int add_waves(struct model *model, const struct engine_pass *pass, struct span span,
		     unsigned stage, double waves, size_t *hint) {
	struct model_occupancy *occupancy = &model->occupancy;
	float **bins = &occupancy->waves[stage];

	if (waves <= 0)
		return 0;
	*bins = *bins ?: model_allocate(model, occupancy->n_bins, sizeof(float));
	if (!*bins)
		return -ENOMEM;

	double start = bin_at(occupancy, pass, span.start, hint);
	spread(*bins, occupancy->n_bins, start, bin_at(occupancy, pass, span.end, hint), waves);
	return 0;
}

static int add_occupancy(struct model *model, const struct engine_pass *pass) {
	const struct areas *areas = &pass->waves->areas;
	struct span span = {areas->early_start, areas->origin};
	size_t hint = 0;

	if (add_waves(model, pass, span, STAGE_UNKNOWN, (double)areas->early_waves, &hint) < 0)
		return -ENOMEM;
	for (size_t i = 1; i < areas->count && span.end < areas->time; i++) {
		span = (struct span){span.end, span.end + MIN(areas->step, areas->time - span.end)};

		for (unsigned stage = 0; stage < STAGE_SLOTS; stage++) {
			int64_t area = (int64_t)(areas->items[i].cycles[stage] -
						 areas->items[i - 1].cycles[stage]);

			if (add_waves(model, pass, span, stage,
				      (double)area / (double)(span.end - span.start), &hint) < 0)
				return -ENOMEM;
		}
	}
	return 0;
}

static int find_occupancy(struct build *build) {
	struct model *model = build->model;
	struct model_occupancy *occupancy = &model->occupancy;

	if (model->active.duration_ns == 0)
		return 0;
	occupancy->start_ns = model->active.start_ns;
	occupancy->bin_ns = DIV_ROUND_UP(model->active.duration_ns, MODEL_MAX_BINS);
	occupancy->n_bins = DIV_ROUND_UP(model->active.duration_ns, occupancy->bin_ns);
	model->duration_ns = MAX(model->duration_ns,
				 occupancy->start_ns + occupancy->n_bins * occupancy->bin_ns);
	FOREACH_ARRAY (pass, build->passes, model->n_engines)
		if (pass->format && add_occupancy(model, pass) < 0)
			return -ENOMEM;
	return 0;
}

int build_activity(struct build *build) {
	if (find_idle(build) < 0 || find_lost(build) < 0 || find_stalls(build) < 0)
		return -ENOMEM;
	return find_occupancy(build);
}
