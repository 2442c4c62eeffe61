/* SPDX-License-Identifier: MIT */
#pragma once

/* Hit rates, bandwidth and busy shares, in the shape of the container's derived chunk. */

#include "spm/data.h"

#define SPM_MAX_GROUPS 5
#define SPM_MAX_CURVES 16
#define SPM_MAX_COMPONENTS 32

/* A figure behind a curve. Several curves may share one. */
struct spm_component {
	const char *title, *description;
	enum spm_unit unit;
	double *values;
};

struct spm_curve {
	unsigned id;
	const char *name;  /* "l2_hit_rate" */
	const char *title; /* "L2 cache hit" */
	const char *description;
	enum spm_unit unit;
	/* A percentage is 100 x the second over the first, and 0 where the first is. */
	uint32_t components[3];
	unsigned n_components;
	double *values;
};

struct spm_group {
	const char *title, *description;
	uint32_t curves[SPM_MAX_CURVES];
	unsigned n_curves;
};

/* Each `values` has one number per sample of the data that this was made from. */
struct spm_derived {
	size_t n_samples;
	struct spm_group groups[SPM_MAX_GROUPS];
	struct spm_curve curves[SPM_MAX_CURVES];
	struct spm_component components[SPM_MAX_COMPONENTS];
	unsigned n_groups, n_curves, n_components;
};

/* Computes every derived counter whose raw counters are in `data`. `simds` is the number of SIMDs
 * in the whole GPU. */
int spm_derive(const struct spm_data *data, unsigned simds, struct spm_derived *ret,
	       struct error *error);
void spm_derived_done(struct spm_derived *derived);
