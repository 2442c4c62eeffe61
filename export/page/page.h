/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "trace/compare/compare.h"
#include "trace/query/timeline.h"

/* Writes one HTML page; see docs/timelines.md. `out` need not be seekable, and its write errors
 * are left in the stream. */
int page_write(const struct timeline *timeline, FILE *out, struct error *error);
/* The same for two captures side by side. The comparison must be of these two alone. */
int page_write_comparison(const struct timeline *old, const struct timeline *new,
			  const struct comparison *comparison, FILE *out, struct error *error);
