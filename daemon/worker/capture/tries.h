/* SPDX-License-Identifier: MIT */
#pragma once

/* Runs the hardware for one window, and for more while a larger buffer promises a better trace. */

#include "daemon/worker/capture/capture.h"

/* Jobs that are on a ring already keep their old VMID and go untraced: allow them two frames. */
#define DRAIN_NS (35 * NSEC_PER_MSEC)

/* Leaves the best try in `capture->attempt`. It fails only if the first does. */
int tries_take(struct capture *capture, struct error *error);
