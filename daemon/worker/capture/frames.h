/* SPDX-License-Identifier: MIT */
#pragma once

/* For a request that asks for a number of frames. Nothing tells of a frame while the trace runs, so
 * each try is read afterwards, and the next is sized from it. */

#include "daemon/worker/capture/capture.h"

/* Sets the try's `frames` and `frame_ns`. */
int frames_count(struct capture *capture, struct attempt *attempt, struct error *error);

/* The window and the buffer size, at most `largest`, for another try; zeros if none would help. */
struct try_plan frames_plan_next(const struct capture *capture, uint64_t largest);
