/* SPDX-License-Identifier: MIT */
#pragma once

/* The inside of a launch tracker, for loops in which a call for each write would count. */

#include "trace/tokens/launch.h"

/* Where the registers that matter are kept. A program has four: low, high, rsrc1 and rsrc2. */
enum launch_slot {
	SLOT_IGNORED,
	SLOT_PROGRAMS,
	SLOT_DIM = SLOT_PROGRAMS + 4 * RGP_STAGE_COUNT,
	SLOT_START = SLOT_DIM + 3,
	SLOT_THREADS = SLOT_START + 3,
	SLOT_VMID = SLOT_THREADS + 3,
	SLOT_STAGES,
	SLOT_PS_CONTROL,
	/* Writes to these two may launch work. */
	SLOT_DRAW,
	SLOT_DISPATCH,
	SLOT_COUNT,
};

/* One launch can be logged in several forms. A queue goes by the first that it shows. */
enum launch_form {
	FORM_NONE,
	FORM_INIT,
	FORM_WRITE,
	FORM_COMPUTE_WRITE,
};

enum {
	VALUE_UNKNOWN,
	VALUE_KNOWN,
	/* Packets have been lost since it was written. */
	VALUE_DOUBTFUL,
};

struct launch_queue {
	uint8_t known[SLOT_COUNT];
	bool lost_since_launch;
	uint32_t values[SLOT_COUNT];
	enum launch_form forms[2];
};

struct launch_tracker {
	const struct token_format *format;
	uint64_t n_launches;
	struct launch_queue queues[TOKEN_QUEUES];
	/* The latest of each kind. Waves do not tell graphics pipes apart, so those share entry 0.
	 */
	struct launch dispatches[TOKEN_QUEUES], draw;
	uint32_t has_dispatch;
	bool has_draw;
	uint8_t slots[UINT16_MAX + 1];
};

/* Takes a write. If it gives true, launch_tracker_begin() has to follow. */
static inline bool launch_tracker_store(struct launch_tracker *tracker,
					const struct token_register *write) {
	unsigned slot = tracker->slots[write->address];

	tracker->queues[write->queue].values[slot] = write->value;
	tracker->queues[write->queue].known[slot] = VALUE_KNOWN;
	return unlikely(slot >= SLOT_DRAW);
}

/* Gives what launch_tracker_feed() would have. */
const struct launch *launch_tracker_begin(struct launch_tracker *tracker, const struct token *token,
					  const struct token_register *write);
