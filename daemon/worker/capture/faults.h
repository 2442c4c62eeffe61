/* SPDX-License-Identifier: MIT */
#pragma once

/* What the hardware and the kernel say went wrong in a run, as faults of a verdict. Both fail only
 * with -ENOMEM. */

#include "daemon/worker/capture/tracer.h"
#include "spm/data.h"
#include "trace/model/verdict.h"

int faults_of_trace(struct verdict *verdict, const struct tracer *tracer);

/* `alone`: the capture has nothing but counters. */
int faults_of_counters(struct verdict *verdict, const struct spm_data *samples,
		       const struct spm_health *health, bool alone);
