/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>
#include <sys/types.h>

/* Prints the versions of sqttd, Linux, libdrm and Mesa: of the drivers that are installed, and of
 * those that `target` has loaded, if that is not 0. `daemon_version` may be NULL. */
void versions_print(FILE *out, const char *daemon_version, pid_t target);
