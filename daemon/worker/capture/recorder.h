/* SPDX-License-Identifier: MIT */
#pragma once

#include "trace/jobs/events.h"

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
/* Takes in what the kernel has recorded since the last call. Processes and their users are named
 * from /proc, so call it soon. */
int recorder_read(struct recorder *recorder, struct error *error);
/* All that was read and not forgotten. */
struct job_events *recorder_events(struct recorder *recorder);
/* Reads, names the processes that are gone too, and gives the jobs that had not ended by `from_ns`.
 */
int recorder_collect(struct recorder *recorder, uint64_t from_ns, struct job_trace **ret,
		     struct error *error);

/* Stops and closes. The instance stays, as removing it needs privilege. */
void recorder_free(struct recorder *recorder);
DEFINE_CLEANUP(struct recorder *, recorder_free)

/* Needs CAP_DAC_OVERRIDE, and that the recorder is freed or its process gone. It is no failure that
 * the instance, or tracefs, is not there. */
int recorder_remove(const char *root, const char *name, struct error *error);

/* Whether jobs could be recorded, with the reason if not. Needs CAP_DAC_OVERRIDE; changes nothing.
 */
int recorder_probe(const char *root, struct error *error);
