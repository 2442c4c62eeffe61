/* SPDX-License-Identifier: MIT */
#include "trace/model/limiter.h"

#define MIN_LDS_PER_CU (64 * KIB)
/* Each workgroup of several waves needs one. */
#define BARRIERS_PER_CU 16

static void lower(struct model_shader *shader, enum model_limiter limiter, uint64_t waves) {
	if (waves < shader->waves_per_simd) {
		shader->waves_per_simd = MAX(waves, 1);
		shader->limiter = limiter;
	}
}

static uint64_t how_many_fit(uint64_t available, uint64_t needed, uint64_t step) {
	return available / ALIGN_UP(MAX(needed, 1), MAX(step, 1));
}

/* A workgroup starts whole or not at all. Where its waves do not divide evenly, the fullest SIMD
 * counts. */
static void fit_workgroups(const struct model_gpu *gpu, struct workgroup group,
			   struct model_shader *shader) {
	const struct rgp_asic *asic = gpu->asic;
	uint64_t cus = gpu->level >= GFX10 && group.on_wgp ? 2 : 1,
		 simds = cus * asic->simds_per_cu;
	uint64_t waves = DIV_ROUND_UP(group.threads, shader->resources.wave_size);
	uint64_t groups = MAX(shader->waves_per_simd * simds / waves, 1);
	uint32_t lds = shader->resources.lds_bytes;

	if (lds > 0 && lds != RGP_UNKNOWN) {
		uint64_t fit = how_many_fit(cus * MAX(asic->lds_bytes, MIN_LDS_PER_CU), lds,
					    asic->lds_step);

		if (fit < groups)
			lower(shader, MODEL_LIMITER_LDS, DIV_ROUND_UP(fit * waves, simds));
	}
	if (waves > 1)
		lower(shader, MODEL_LIMITER_WORKGROUP,
		      DIV_ROUND_UP(cus * BARRIERS_PER_CU * waves, simds));
	lower(shader,
	      shader->limiter == MODEL_LIMITER_SLOTS ? MODEL_LIMITER_WORKGROUP : shader->limiter,
	      DIV_ROUND_UP(groups * waves, simds));
}

void limiter_find(const struct model_gpu *gpu, struct workgroup group,
		  struct model_shader *shader) {
	const struct rgp_resources *resources = &shader->resources;
	const struct rgp_asic *asic = gpu->asic;

	if (!asic || asic->waves_per_simd == 0 || asic->vgprs_per_simd == 0 ||
	    asic->simds_per_cu == 0 || resources->vgprs == RGP_UNKNOWN ||
	    (resources->wave_size != 32 && resources->wave_size != 64))
		return;
	/* Without its size, nothing is known of what a workgroup's LDS allows. */
	if (shader->stage == RGP_STAGE_CS && group.threads == 0 && resources->lds_bytes != 0)
		return;

	shader->waves_per_simd = shader->max_waves_per_simd = asic->waves_per_simd;
	shader->limiter = MODEL_LIMITER_SLOTS;

	unsigned halves = gpu->level >= GFX10 ? resources->wave_size / 32 : 1;
	lower(shader, MODEL_LIMITER_VGPRS,
	      how_many_fit(asic->vgprs_per_simd / halves, resources->vgprs,
			   asic->vgpr_step / halves));
	if (gpu->level < GFX10 && resources->sgprs != RGP_UNKNOWN && asic->sgprs_per_simd > 0)
		lower(shader, MODEL_LIMITER_SGPRS,
		      how_many_fit(asic->sgprs_per_simd, resources->sgprs, asic->sgpr_step));
	if (group.threads > 0)
		fit_workgroups(gpu, group, shader);
	shader->mean_waves_per_simd = shader->waves_per_simd;
}

const char *model_limiter_name(enum model_limiter limiter) {
	static const char *const names[] = {NULL, "slots", "vgprs", "sgprs", "lds", "workgroup"};

	return names[limiter];
}
