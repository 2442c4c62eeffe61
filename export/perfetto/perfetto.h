/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "trace/query/timeline.h"

/* Writes a Perfetto trace; see docs/timelines.md. `out` need not be seekable, and its write errors
 * are left in the stream. */
int perfetto_write(const struct timeline *timeline, FILE *out, struct error *error);
