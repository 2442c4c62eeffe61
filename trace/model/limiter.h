/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/model/model.h"

/* Sets how many waves of a shader fit on a SIMD, and why no more, from its resources and its
 * workgroup. From GFX10 on, that spreads over both CUs of a WGP if `on_wgp`. */
void limiter_find(const struct model_gpu *gpu, bool on_wgp, struct model_shader *shader);
