/* SPDX-License-Identifier: MIT */
#pragma once

/* One line of a kernel trace's text. */

#include "trace/jobs/events.h"

#define JOB_MAX_CPUS 8192
/* Stands for the CPU of a line that names none. */
#define JOB_NO_CPU JOB_MAX_CPUS

struct job_line {
	enum {
		/* A comment, a heading or the like. */
		JOB_LINE_NONE,
		/* A mark of lost events, whose number is the event's `id`. */
		JOB_LINE_LOSS,
		/* An event of which only the time is of interest. */
		JOB_LINE_OTHER,
		JOB_LINE_EVENT,
		/* An event of a job that lacks its fence or its ring. */
		JOB_LINE_BROKEN,
	} kind;
	uint16_t cpu;
	/* For the caller. */
	uint32_t number;
	struct job_event event;
};

/* The text is without its newline. */
void job_line_parse(const char *text, size_t length, struct job_line *ret);
