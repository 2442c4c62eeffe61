/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/model/model.h"

struct workgroup {
	/* 0 if unknown, and for the graphics stages. */
	uint64_t threads;
	/* From GFX10 on, it may spread over both CUs of a WGP. */
	bool on_wgp;
};

/* Sets how many waves of a shader fit on a SIMD, and why no more, from its resources. */
void limiter_find(const struct model_gpu *gpu, struct workgroup group, struct model_shader *shader);
