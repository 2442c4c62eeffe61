/* SPDX-License-Identifier: MIT */
#pragma once

/* When the tokens of a stopped trace were written: where to cut its streams, and which spans lost
 * packets. Times are on CLOCK_MONOTONIC. */

#include "daemon/worker/capture/tracer.h"

struct stream_times;

/* Scans the streams. `start_ns` is when the trace began, and `shader_hz` serves where they have no
 * samples of the realtime clock. Gives 0 and NULL if their tokens cannot be decoded, as on GFX8.
 * The tracer must outlive the result. Fails only with -ENOMEM. */
int stream_times_scan(struct tracer *tracer, uint64_t start_ns, uint64_t shader_hz,
		      struct stream_times **ret);
void stream_times_free(struct stream_times *times);
DEFINE_CLEANUP(struct stream_times *, stream_times_free)

uint64_t stream_times_waves(const struct stream_times *times);

/* The time of a stream's last whole token. */
uint64_t stream_times_end(const struct stream_times *times, size_t stream);

/* Shortens each stream to the whole tokens up to a moment, and pads its last line. Nothing but
 * stream_times_free() may follow. */
void stream_times_cut(struct stream_times *times, uint64_t end_ns);

/* Of one stream. More are joined with their nearest neighbours. */
#define MAX_LOST_SPANS 128

/* The spans from the last token before each loss to the first after it, in order. Gives how many,
 * and their sum before any were joined. */
size_t stream_times_lost(const struct stream_times *times, size_t stream,
			 struct span ret[static MAX_LOST_SPANS], uint64_t *ret_lost_ns);
