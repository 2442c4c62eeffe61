/* SPDX-License-Identifier: MIT */
#pragma once

/* What the hardware and the kernel say went wrong in a try, as faults of a verdict. These fail only
 * with -ENOMEM. */

#include "daemon/worker/capture/attempt.h"
#include "spm/data.h"
#include "trace/model/result.h"

int faults_of_trace(struct verdict *verdict, const struct tracer *tracer);

/* `alone`: the capture has nothing but counters. */
int faults_of_counters(struct verdict *verdict, const struct spm_data *samples,
		       const struct spm_health *health, bool alone);
/* Whether the samples are all there, and last as long as the work. `jobs` may be NULL. */
int faults_of_sampling(struct verdict *verdict, const struct spm_data *samples,
		       const struct attempt *attempt, const struct job_trace *jobs);

/* Completes a finished result's faults with its lost spans, and with the options that would help.
 */
void faults_refine(struct result *result, const struct attempt *attempt,
		   const struct request *request);
