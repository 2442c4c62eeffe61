/* SPDX-License-Identifier: MIT */
#pragma once

/* One try at a capture: what it covers, whether another is worth taking, and which one to keep. */

#include "daemon/worker/capture/stream_times.h"
#include "trace/jobs/jobs.h"

/* The next window will not be the same, so a size for it has a quarter to spare. */
#define SIZE_MARGIN 1.25
#define HZ_PER_MHZ UINT64_C(1000000)

struct try_plan {
	uint64_t buffer_size, duration;
};

struct attempt {
	/* The window that was asked of it. */
	uint64_t duration;
	struct tracer tracer;
	struct gpu_clocks clocks;
	bool stopped_early;

	/* The span that all engines cover. The hardware ran until `stop_ns`, which is later if a
	 * full buffer ended the window and the streams were cut there. */
	struct span window;
	uint64_t stop_ns;
	bool buffer_full;
	/* The streams were cut where the work of an armed capture ended. */
	bool cut;
	/* Known to have no wave. */
	bool empty;

	/* The kernel's jobs in the window, once they have been collected. */
	struct job_trace *jobs;
	/* Only if frames were asked for: those that are whole and undisturbed, and the mean time of
	 * one, or 0. */
	uint64_t frames, frame_ns;
};

void attempt_done(struct attempt *attempt);

/* How much of each engine's trace a file can hold beside the counters. */
uint64_t attempt_largest_trace(const struct sqtt_settings *settings);

/* Sets the window once the tracer has stopped. After an overflow it cuts the streams, and estimates
 * the size that was needed. Only then, or if `compared`, does it set `empty`. Fails only with
 * -ENOMEM.
 */
int attempt_measure(struct attempt *attempt, bool compared);

/* stream_times_scan() with what the try knows of time and clocks. */
int attempt_scan(struct attempt *attempt, struct stream_times **ret);

/* Ends the window earlier, if the streams can be decoded. Fails only with -ENOMEM. */
int attempt_cut(struct attempt *attempt, uint64_t end_ns);

void attempt_forgive_overflow(struct attempt *attempt);
/* For the try that is kept: an overflow stays a fault only if it cost the request something that it
 * asked for. */
void attempt_settle(struct attempt *attempt, const struct request *request);

/* The buffer size for another try, at most `largest`, or 0 if there should be none. */
uint64_t attempt_next_size(const struct attempt *attempt, const struct request *request,
			   uint64_t largest);

/* Why `later` should not take the place of `earlier`, as in "it saw no wave"; otherwise NULL. */
const char *attempt_why_worse(const struct attempt *later, const struct attempt *earlier);

static inline uint64_t attempt_length(const struct attempt *attempt) {
	return attempt->window.end_ns - MIN(attempt->window.start_ns, attempt->window.end_ns);
}
