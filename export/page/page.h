/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "trace/query/timeline.h"

/* Writes one HTML page; see docs/timelines.md. `out` need not be seekable, and its write errors
 * are left in the stream. */
int page_write(const struct timeline *timeline, FILE *out, struct error *error);
