/* SPDX-License-Identifier: MIT */
#pragma once

/* CAP_SYS_PTRACE lets us past the kernel's test of who may debug whom, so we make our own. */

#include "daemon/channel.h"

/* Why the caller could not debug the process, in words that follow "it"; NULL if it could.
 * `caller_pidfd` is -EBADF where the bus gives none. */
const char *trust_obstacle(const struct caller *caller, int caller_pidfd, pid_t pid);

/* Whether the caller's process numbers are ours. */
bool trust_same_numbers(const struct caller *caller);
