/* SPDX-License-Identifier: MIT */
#pragma once

/* Keeps a watch's thread trace running. RDNA's trace cannot wrap around, so the window is begun
 * anew from time to time, but never while it may hold a slow frame. */

#include "daemon/worker/watch/lookout.h"

/* The counter ring is laid out for the longest window, and a slow frame that prolongs it. */
#define RENEWAL_LONGEST_PERIOD_NS (4 * NSEC_PER_SEC)
#define RENEWAL_LONGEST_WINDOW_NS (5 * NSEC_PER_SEC)

struct renewal {
	struct lookout *lookout;
	enum {
		RENEWAL_OFF,
		RENEWAL_RUNNING,
		/* The buffer still has the last window, unless that was saved. */
		RENEWAL_HALTED,
		RENEWAL_SAVED,
	} state;
	/* When the window began, when the next call is due, and when the refusals were last
	 * checked. */
	uint64_t began_ns, due_ns, checked_ns;
	uint64_t period_ns;
	/* Of the windows that have ended. One that filled its buffer did so at a moment that is not
	 * known, and does not count. */
	uint64_t traced_ns;
	bool filled;
	/* Why it is off, if it ever was on. */
	struct error given_up;
};

int renewal_start(struct renewal *renewal, struct error *error);
/* After each look that left no trigger pending. Gives 1 if it needs another look at once. */
int renewal_attend(struct renewal *renewal, struct error *error);
/* Reads the window into the capture's attempt, or else sets `untraced` and adds a note. */
int renewal_take(struct renewal *renewal, uint64_t from_ns, struct error *error);
/* Ends the trace for good, and lets others have the GPU. */
int renewal_release(struct renewal *renewal, struct error *error);

/* After a failure: stops a trace that still runs, which the clean-up would need more calls for. */
void renewal_abandon(struct renewal *renewal);
/* At least so long, the present window included. */
uint64_t renewal_traced_ns(const struct renewal *renewal);
