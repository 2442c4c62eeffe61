/* SPDX-License-Identifier: MIT */
#pragma once

/* One capture, from the order to the closed file. */

#include "daemon/worker/capture/attempt.h"
#include "daemon/worker/capture/counted.h"
#include "daemon/worker/capture/recorder.h"
#include "daemon/worker/capture/setup.h"
#include "daemon/worker/device/obstacles.h"
#include "daemon/worker/target/target.h"
#include "spm/derived.h"
#include "trace/annotate/annotate.h"
#include "trace/model/result.h"

struct capture {
	struct worker *worker;
	const struct request *request;
	struct target target;
	struct gpu gpu;
	struct setup setup;
	struct session session;

	/* The last try. */
	struct recorder *recorder;

	/* The best try so far. `retry_failure` says why the last one was not kept, or is empty. */
	struct attempt attempt;
	unsigned tries;
	uint64_t first_start_ns;
	struct error retry_failure;
	bool gpu_was_reset;

	/* What is made of it. `no_jobs` is the reason where the result has no jobs. */
	struct rgp_capture *file;
	struct stream_summary summaries[CHIP_MAX_ENGINES];
	struct annotation *annotation;
	struct spm_data samples;
	struct spm_derived derived;
	struct uncounted uncounted;
	struct error no_jobs;
	struct result result;
	uint64_t file_size;
};

static inline bool capture_attaches(const struct capture *capture) {
	return request_route(capture->request) == ROUTE_ATTACH;
}
