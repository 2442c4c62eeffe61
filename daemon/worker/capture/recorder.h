/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/jobs/jobs.h"

#define TRACEFS_ROOT "/sys/kernel/tracing"

/* A recording of kernel jobs in a tracefs instance of our own. */
struct recorder;

/* Needs CAP_DAC_OVERRIDE. Makes the instance `name` under `root`, replacing a leftover, with room
 * for about `duration_ns`, and opens all that the calls below use. Nothing is recorded yet. On
 * failure no instance is left, and the message is a reason fit for a capture's result. */
int recorder_open(const char *root, const char *name, uint64_t duration_ns, struct recorder **ret,
		  struct error *error);

/* These need no privilege. Start before the first submit and stop after the last fence; a recording
 * may span several tries, since job_trace_narrow() cuts it to the window. */
int recorder_start(struct recorder *recorder, struct error *error);
int recorder_stop(struct recorder *recorder, struct error *error);
/* Once, after the stop. Names processes and their users from /proc, so call it soon. */
int recorder_collect(struct recorder *recorder, struct job_trace **ret, struct error *error);

/* Stops and closes. The instance stays, as removing it needs privilege. */
void recorder_free(struct recorder *recorder);
DEFINE_CLEANUP(struct recorder *, recorder_free)

/* Needs CAP_DAC_OVERRIDE, and that the recorder is freed or its process gone. It is no failure that
 * the instance, or tracefs, is not there. */
int recorder_remove(const char *root, const char *name, struct error *error);

/* Whether jobs could be recorded, with the reason if not. Needs CAP_DAC_OVERRIDE; changes nothing.
 */
int recorder_probe(const char *root, struct error *error);
