/* SPDX-License-Identifier: MIT */
#include "spm/derived.h"

#include "spm/formula.h"

static_assert(GROUP_COUNT <= SPM_MAX_GROUPS && COUNTER_COUNT - RAW_COUNT <= SPM_MAX_CURVES,
	      "room for every derived counter");

static const struct spm_group groups[GROUP_COUNT] = {
	[GROUP_CACHE] = {"Cache", "Hit rates of the caches"},
	[GROUP_LDS] = {"LDS", "The local data share"},
	[GROUP_BYTES] = {"Memory (bytes)", "Traffic beyond the L2 cache"},
	[GROUP_SHARES] = {"Memory (%)", "How busy and how stalled the memory units are"},
	[GROUP_RAYS] = {"Ray tracing", "Intersection tests"},
};

struct deriver {
	const struct spm_data *data;
	struct spm_derived *derived;
	unsigned simds;
	double *scratch;
	int busy_component; /* shared by every share; -1 until there is one */
};

static double *new_values(const struct deriver *d) {
	return calloc(MAX(d->data->n_samples, 1), sizeof(double));
}

static void add_terms(const struct deriver *d, const struct term *terms, double *values) {
	for (const struct term *term = terms; term->weight; term++) {
		spm_data_combine(d->data, term->id, d->scratch);
		for (size_t i = 0; i < d->data->n_samples; i++)
			values[i] += term->weight * d->scratch[i];
	}
}

/* Gives its zeroed values, or NULL when out of memory. */
static double *add_component(const struct deriver *d, struct spm_curve *curve, const char *title,
			     const char *description, enum spm_unit unit) {
	struct spm_derived *derived = d->derived;
	double *values = new_values(d);

	assert(derived->n_components < SPM_MAX_COMPONENTS);
	curve->components[curve->n_components++] = derived->n_components;
	derived->components[derived->n_components++] =
		(struct spm_component){title, description, unit, values};
	return values;
}

static bool derive_hit_rate(const struct deriver *d, const struct formula *formula,
			    struct spm_curve *curve) {
	double *requests = add_component(d, curve, "Requests", "All requests", SPM_UNIT_ITEMS);
	double *hits = add_component(d, curve, "Hits", "Requests that hit", SPM_UNIT_ITEMS);
	double *misses = add_component(d, curve, "Misses", "Requests that missed", SPM_UNIT_ITEMS);

	if (!requests || !hits || !misses)
		return false;
	spm_data_combine(d->data, formula->terms[0].id, requests);
	add_terms(d, formula->terms + 1, misses);
	for (size_t i = 0; i < d->data->n_samples; i++) {
		if (formula->kind == FORMULA_HITS_AND_MISSES)
			requests[i] += misses[i];
		/* A miss can be counted one sample later than its request. */
		misses[i] = MIN(misses[i], requests[i]);
		hits[i] = requests[i] - misses[i];
	}
	return true;
}

static bool derive_share(struct deriver *d, const struct formula *formula,
			 struct spm_curve *curve) {
	unsigned whole = formula->terms[0].id, part = formula->terms[1].id;

	if (d->busy_component < 0) {
		double *busy = add_component(d, curve, "Gpu Busy Cycles",
					     spm_counter_get(whole)->description, SPM_UNIT_CYCLES);
		if (!busy)
			return false;
		spm_data_combine(d->data, whole, busy);
		d->busy_component = curve->components[0];
	} else {
		curve->components[curve->n_components++] = d->busy_component;
	}

	double *cycles = add_component(d, curve, formula->component,
				       spm_counter_get(part)->description, SPM_UNIT_CYCLES);
	if (!cycles)
		return false;
	spm_data_combine(d->data, part, cycles);
	for (size_t i = 0; i < d->data->n_samples; i++) {
		if (formula->kind == FORMULA_SHARE_PER_SIMD)
			cycles[i] /= d->simds;
		/* A unit can be busy a little longer than the command processor. */
		cycles[i] = MIN(cycles[i], d->derived->components[d->busy_component].values[i]);
	}
	return true;
}

static bool derive_values(struct deriver *d, const struct formula *formula,
			  struct spm_curve *curve) {
	if (formula->kind == FORMULA_SUM) {
		add_terms(d, formula->terms, curve->values);
		return true;
	}
	if (!(formula->component ? derive_share(d, formula, curve)
				 : derive_hit_rate(d, formula, curve)))
		return false;

	const double *whole = d->derived->components[curve->components[0]].values;
	const double *part = d->derived->components[curve->components[1]].values;
	for (size_t i = 0; i < d->data->n_samples; i++)
		curve->values[i] = whole[i] > 0 ? 100 * part[i] / whole[i] : 0;
	return true;
}

static bool add_curve(struct deriver *d, unsigned id) {
	const struct spm_counter *counter = spm_counter_get(id);
	const struct formula *formula = spm_formula(id);
	struct spm_derived *derived = d->derived;

	/* The catalogue lists the members of a group together. */
	if (derived->n_groups == 0 ||
	    derived->groups[derived->n_groups - 1].title != groups[formula->group].title)
		derived->groups[derived->n_groups++] = groups[formula->group];
	struct spm_group *group = &derived->groups[derived->n_groups - 1];
	group->curves[group->n_curves++] = derived->n_curves;

	struct spm_curve *curve = &derived->curves[derived->n_curves++];
	*curve = (struct spm_curve){
		.id = id,
		.name = counter->name,
		.title = formula->title,
		.description = counter->description,
		.unit = counter->unit,
		.values = new_values(d),
	};
	return curve->values && derive_values(d, formula, curve);
}

int spm_derive(const struct spm_data *data, unsigned simds, struct spm_derived *ret,
	       struct error *error) {
	struct spm_derived derived = {.n_samples = data->n_samples};
	struct deriver d = {data, &derived, simds, .busy_component = -1};
	_cleanup_free_ double *scratch = new_values(&d);
	spm_set present = spm_data_counters(data);

	if (!scratch)
		return error_oom(error);
	d.scratch = scratch;
	for (unsigned id = RAW_COUNT; id < COUNTER_COUNT; id++) {
		spm_set inputs = spm_formula_inputs(id, data->level);

		if (inputs == 0 || (inputs & ~present))
			continue;
		if (spm_formula(id)->kind == FORMULA_SHARE_PER_SIMD && simds == 0)
			continue;
		if (!add_curve(&d, id)) {
			spm_derived_done(&derived);
			return error_oom(error);
		}
	}
	*ret = derived;
	return 0;
}

void spm_derived_done(struct spm_derived *derived) {
	for (unsigned i = 0; i < derived->n_curves; i++)
		free(derived->curves[i].values);
	for (unsigned i = 0; i < derived->n_components; i++)
		free(derived->components[i].values);
	*derived = (struct spm_derived){0};
}
