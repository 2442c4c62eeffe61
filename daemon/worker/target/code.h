/* SPDX-License-Identifier: MIT */
#pragma once

#include "daemon/worker/device/session.h"
#include "daemon/worker/target/target.h"
#include "trace/annotate/annotate.h"

/* Offers the target's memory to the annotation, for the code of the shaders that ran. It is read
 * with the CPU alone: a GPU that read a wrong address would fault in the target's name. Code that
 * cannot be had is no failure. */
int code_read(struct annotation *annotation, const struct session *session,
	      const struct target *target, struct error *error);
