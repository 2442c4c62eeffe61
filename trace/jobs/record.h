/* SPDX-License-Identifier: MIT */
#pragma once

/* Job events from the kernel's binary records, whether they come from tracefs or from a file. */

#include <event-parse.h>

#include "trace/jobs/events.h"

/* One tracepoint's layout on the recording's kernel. A field that it lacks is NULL. */
struct job_format {
	const struct job_tracepoint *tracepoint;
	struct tep_event *event;
	struct tep_format_field *context, *seqno, *id, *fence, *ring, *device, *client;
};

/* Zeroed, it is empty. */
struct job_formats {
	struct job_format items[JOB_TRACEPOINTS];
	size_t count;
};

/* Adds a tracepoint, once at most, unless its event lacks the fields that identify a job. */
void job_formats_add(struct job_formats *formats, const struct job_tracepoint *tracepoint,
		     struct tep_event *event);

/* How many events a page's header says were lost ahead of it, at least; -1 if it is cut short. */
int64_t job_page_lost(struct tep_handle *tep, const char *page, size_t size);

/* Where the reading of one CPU's buffer stands. Start with it zeroed. */
struct job_cpu {
	uint64_t latest_ns;
	/* The caller adds the events that were lost ahead of the next record. */
	uint64_t lost;
};

/* Takes each of a CPU's records in turn, of whatever event. */
int job_events_add_record(struct job_events *events, const struct job_formats *formats,
			  struct job_cpu *cpu, struct tep_record *record, struct error *error);
