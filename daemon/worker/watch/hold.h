/* SPDX-License-Identifier: MIT */
#pragma once

/* What a watch and an armed capture share: a target that is prepared once, for many files. */

#include "daemon/worker/capture/capture.h"

/* How often the refusals are checked again, and the least time between two calls that renew a
 * trace. */
#define HOLD_PERIOD_NS (2 * NSEC_PER_SEC)

/* Makes the buffers, unless they are there. */
int hold_prepare(struct capture *capture, struct error *error);
/* Has a worker with privilege look for what would now refuse the trace. */
int hold_recheck(struct capture *capture, struct error *error);
/* output_gather(), which releases the buffers if the shaders' code cannot be found otherwise. */
int hold_gather(struct capture *capture, struct error *error);
/* Writes the file, closes it and tells the caller. */
int hold_save(struct capture *capture, struct error *error);

/* A status that names the target. */
struct series_status hold_status(const struct capture *capture);
/* Why it is to end, as the answer's "ended" has it; or NULL. */
const char *hold_ending(const struct capture *capture, uint64_t deadline_ns);
/* Puts the GPU back, and on success fills in the answer. Gives `code`. */
int hold_finish(struct capture *capture, int code, const char *ending, uint64_t files,
		json_object *answer);
