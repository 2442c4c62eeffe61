/* SPDX-License-Identifier: MIT */
#pragma once

/* The part of a report that tells of kernel jobs. */

#include "export/emit.h"
#include "trace/query/jobs.h"

/* The totals, the rings, the processes and the longest jobs. These fail only with -ENOMEM. */
int job_summary_print(FILE *out, const struct job_summary *summary, size_t top);
/* The jobs that executed in the window, by their starts. */
int job_summary_print_list(FILE *out, const struct job_summary *summary, size_t top);
/* Who else used the GPU, if anyone did. */
int job_summary_print_processes(FILE *out, const struct job_summary *summary, size_t top);
int job_summary_print_gaps(FILE *out, const struct job_summary *summary, size_t top);

/* Writes `jobs` and `gaps`, which are null without a trace. */
int job_summary_emit(struct emitter *json, const struct job_summary *summary);
