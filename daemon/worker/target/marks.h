/* SPDX-License-Identifier: MIT */
#pragma once

/* The frames and spans that the target marks through libsqttd. Nothing in them is trusted. */

#include "common/marks.h"
#include "trace/model/result.h"

struct marks {
	/* The target's ring, or -EBADF; and how many of its records have been dealt with. */
	int fd;
	uint64_t next;
	/* A record of kind 0 stands where some were overwritten. */
	struct mark_record *items;
	size_t count, capacity;
};

#define MARKS_NONE ((struct marks){.fd = -EBADF})

/* Needs privilege. A target without a ring has no marks. */
void marks_open(struct marks *marks, pid_t pid, int pidfd);
void marks_done(struct marks *marks);

/* These fail only with -ENOMEM. The first takes in the new records. */
int marks_read(struct marks *marks);
/* Ends the current frame with a mark that has no number, unless the frame had a later submit. */
int marks_end_frame(struct marks *marks, uint64_t moment_ns, uint64_t next_submit_ns);
/* Adds to a result the frames that touch a time, with one on each side; and the spans that do. */
int marks_report_frames(const struct marks *marks, uint64_t from_ns, uint64_t to_ns,
			struct result *result);
int marks_report_spans(const struct marks *marks, uint64_t from_ns, uint64_t to_ns,
		       struct result *result);

void marks_forget(struct marks *marks, uint64_t before_ns);
