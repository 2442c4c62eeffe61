/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "trace/model/limiter.h"

#define MIN_LDS_PER_CU (64 * KIB)
/* Each workgroup of several waves needs one. */
#define BARRIERS_PER_CU 16

static void lower(struct model_shader *shader, enum model_limiter limiter, double waves) {
	if (waves < shader->mean_waves_per_simd) {
		shader->mean_waves_per_simd = waves;
		shader->limiter = limiter;
	}
}

static uint64_t how_many_fit(uint64_t available, uint64_t needed, uint64_t step) {
	return MAX(available / ALIGN_UP(MAX(needed, 1), MAX(step, 1)), 1);
}

/* A workgroup starts whole or not at all. */
static void fit_workgroups(const struct model_gpu *gpu, bool on_wgp, struct model_shader *shader) {
	const struct rgp_asic *asic = gpu->asic;
	uint64_t cus = gpu->level >= GFX10 && on_wgp ? 2 : 1, simds = cus * asic->simds_per_cu;
	uint64_t waves = DIV_ROUND_UP(shader->workgroup_threads, shader->resources.wave_size);
	uint64_t groups = MAX((uint64_t)shader->mean_waves_per_simd * simds / waves, 1);
	double per_group = (double)waves / (double)simds;
	uint32_t lds = shader->resources.lds_bytes;

	lower(shader,
	      shader->limiter == MODEL_LIMITER_SLOTS ? MODEL_LIMITER_WORKGROUP : shader->limiter,
	      (double)groups * per_group);
	if (lds > 0 && lds != RGP_UNKNOWN)
		lower(shader, MODEL_LIMITER_LDS,
		      (double)how_many_fit(cus * MAX(asic->lds_bytes, MIN_LDS_PER_CU), lds,
					   asic->lds_step) *
			      per_group);
	if (waves > 1)
		lower(shader, MODEL_LIMITER_WORKGROUP, (double)(cus * BARRIERS_PER_CU) * per_group);
}

void limiter_find(const struct model_gpu *gpu, bool on_wgp, struct model_shader *shader) {
	const struct rgp_resources *resources = &shader->resources;
	const struct rgp_asic *asic = gpu->asic;

	if (!asic || asic->waves_per_simd == 0 || asic->vgprs_per_simd == 0 ||
	    asic->simds_per_cu == 0 || resources->vgprs == RGP_UNKNOWN ||
	    (resources->wave_size != 32 && resources->wave_size != 64))
		return;
	/* Without its size, nothing is known of what a workgroup's LDS allows. */
	if (shader->stage == RGP_STAGE_CS && shader->workgroup_threads == 0 &&
	    resources->lds_bytes != 0)
		return;

	shader->mean_waves_per_simd = shader->max_waves_per_simd = asic->waves_per_simd;
	shader->limiter = MODEL_LIMITER_SLOTS;

	unsigned halves = gpu->level >= GFX10 ? resources->wave_size / 32 : 1;
	lower(shader, MODEL_LIMITER_VGPRS,
	      (double)how_many_fit(asic->vgprs_per_simd / halves, resources->vgprs,
				   asic->vgpr_step / halves));
	if (gpu->level < GFX10 && resources->sgprs != RGP_UNKNOWN && asic->sgprs_per_simd > 0)
		lower(shader, MODEL_LIMITER_SGPRS,
		      (double)how_many_fit(asic->sgprs_per_simd, resources->sgprs,
					   asic->sgpr_step));
	if (shader->workgroup_threads > 0)
		fit_workgroups(gpu, on_wgp, shader);
	shader->waves_per_simd = (uint32_t)ceil(shader->mean_waves_per_simd);
}

const char *model_limiter_name(enum model_limiter limiter) {
	static const char *const names[] = {NULL, "slots", "vgprs", "sgprs", "lds", "workgroup"};

	return names[limiter];
}
