/* SPDX-License-Identifier: MIT */
#pragma once

/* One capture, from the order to the closed file. */

#include "daemon/worker/capture/recorder.h"
#include "daemon/worker/capture/setup.h"
#include "daemon/worker/capture/tracer.h"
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
	struct recorder *recorder;

	/* The last try. */
	struct tracer tracer;
	unsigned tries;
	uint64_t first_start_ns;
	struct span window;
	bool stopped_early;
	struct gpu_clocks clocks_during;

	/* What is made of it. `no_jobs` is the reason where the result has no jobs. */
	struct rgp_capture *file;
	struct stream_summary summaries[CHIP_MAX_ENGINES];
	struct annotation *annotation;
	struct spm_data samples;
	struct spm_derived derived;
	struct error no_jobs;
	struct result result;
	uint64_t file_size;
};
