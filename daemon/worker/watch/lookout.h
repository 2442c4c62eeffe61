/* SPDX-License-Identifier: MIT */
#pragma once

/* Looks at a watch's latest jobs: finds their frames, as `report` would, and what fires a trigger.
 */

#include "daemon/worker/capture/capture.h"
#include "daemon/worker/target/threads.h"

struct trigger {
	bool fired;
	enum trigger_kind kind;
	struct span span;
	/* 0 for the default trigger and for a request. */
	uint64_t limit_ns;
};

/* A time in which our own calls may have stalled the target. */
struct disturbance {
	struct span span;
	const char *cause;
};

/* Start with it zeroed. Times are 0 where they are not known. */
struct lookout {
	struct capture *capture;
	struct threads *threads;
	/* The next look begins here, and nothing that began before `quiet_until_ns` fires. */
	uint64_t from_ns, quiet_until_ns;
	struct disturbance *disturbances;
	size_t n_disturbances, capacity;

	/* The rest is what the last look saw. `worst_ns` is of the frames that it saw first. */
	uint64_t looked_ns, median_ns, worst_ns;
	/* When the target's last job ended, and whether one has not. */
	uint64_t last_done_ns;
	bool in_flight;
	/* What takes longer than this could fire a trigger, and whether something does or just did.
	 */
	uint64_t patience_ns;
	bool overdue;
};

/* Sets `trigger` if one fires, unless it is NULL. */
int lookout_look(struct lookout *lookout, struct trigger *trigger, struct error *error);
int lookout_add_disturbance(struct lookout *lookout, struct span span, const char *cause,
			    struct error *error);
/* Also in the recording, the marks and the samples of threads. */
int lookout_forget(struct lookout *lookout, uint64_t before_ns, struct error *error);
void lookout_done(struct lookout *lookout);
