/* SPDX-License-Identifier: MIT */
#pragma once

/* From a stopped trace to the .rgp file. */

#include "daemon/worker/capture/capture.h"

/* These fail only with -ENOMEM. The first gives a file that has a try's streams. The second takes
 * its jobs from the recorder, once; without them the capture is still good. */
int output_describe(const struct capture *capture, const struct attempt *attempt,
		    struct rgp_capture **ret);
int output_collect_jobs(struct capture *capture, struct attempt *attempt);

int output_add_marks(struct capture *capture, const struct attempt *attempt, struct result *result);

/* The part that needs the target: finding the shaders that ran, and reading their code. */
int output_gather(struct capture *capture, struct error *error);

/* The rest, but for the result, without which the file is no capture yet. Also counts the waves. */
int output_write(struct capture *capture, struct error *error);
