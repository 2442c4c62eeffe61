/* SPDX-License-Identifier: MIT */
#pragma once

/* A fence that the CPU signals, made with the vgem driver. A stop job that waits for it keeps the
 * trace buffer and its page tables in place, and occupies no ring meanwhile. */

#include "common/util/error.h"

/* Whether vgem is loaded, or could be on request. Changes nothing. */
int vgem_probe(struct error *error);

/* Has it loaded unless it is, and waits for that. Needs privilege. */
int vgem_load(struct error *error);

/* The fence signals when `ret_vgem` is closed, so also when its owner dies, and after 10 s in any
 * case. `ret_fence` is a sync file. */
int vgem_fence_create(int *ret_vgem, int *ret_fence, struct error *error);
