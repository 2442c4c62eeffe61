/* SPDX-License-Identifier: MIT */
#pragma once

/* A fence that the CPU signals, made with the vgem driver. A stop job that waits for it keeps the
 * trace buffer and its page tables in place, and occupies no ring meanwhile. */

#include "common/util/error.h"

/* -ENOENT unless vgem is loaded. */
int vgem_fence_probe(struct error *error);

/* The gate opens when `ret_vgem` is closed, so also when its owner dies, and after 10 s in any
 * case. `ret_fence` is a sync file. */
int vgem_fence_create(int *ret_vgem, int *ret_fence, struct error *error);
