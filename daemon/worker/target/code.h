/* SPDX-License-Identifier: MIT */
#pragma once

/* The code of the shaders that ran, from the target's buffers. It is read with the CPU alone: a GPU
 * that read a wrong address would fault in the target's name. Code that cannot be had is no
 * failure. */

#include "daemon/worker/target/target.h"
#include "trace/annotate/annotate.h"

/* Opens the tracepoint that tells where Mesa's buffers are. Needs privilege and the GPU's lock. */
void code_prepare(struct session *session, struct target *target);

/* Offers the buffers to the annotation. If code stays missing, it may set `code_obstacle`. */
int code_read(struct annotation *annotation, struct session *session, struct target *target,
	      struct error *error);

/* Whether code_read() could find more once the session holds nothing in the borrowed file. */
bool code_awaits_release(const struct annotation *annotation, const struct target *target);
