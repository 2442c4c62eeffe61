/* SPDX-License-Identifier: MIT */
#pragma once

/* One capture, from the order to the closed file. A watch and an armed capture take the first steps
 * once, and the last for each file. */

#include "daemon/worker/capture/attempt.h"
#include "daemon/worker/capture/counted.h"
#include "daemon/worker/capture/recorder.h"
#include "daemon/worker/capture/setup.h"
#include "daemon/worker/device/obstacles.h"
#include "daemon/worker/target/target.h"
#include "spm/derived.h"
#include "trace/annotate/annotate.h"
#include "trace/model/result.h"

#define WRITING_NS (600 * NSEC_PER_SEC)

struct capture {
	struct worker *worker;
	const struct request *request;
	struct target target;
	struct gpu gpu;
	struct setup setup;
	struct obstacles obstacles;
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
	/* A watch's file that has nothing of the attempt but its calibration and its window. */
	bool untraced;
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

void capture_init(struct capture *capture, struct worker *worker);
void capture_done(struct capture *capture);

/* The first steps, in their order. The last one ends privilege. */
int capture_admit(struct capture *capture, struct error *error);
int capture_choose(struct capture *capture, struct error *error);
int capture_examine(struct capture *capture, struct error *error);
int capture_acquire(struct capture *capture, struct error *error);

/* After output_gather(): writes the file, with its result. */
int capture_write(struct capture *capture, json_object *answer, struct error *error);
/* Makes room for the next file. */
void capture_clear_file(struct capture *capture);
