/* SPDX-License-Identifier: MIT */
#pragma once

/* Tables for spreadsheets and scripts, each with a header. See docs/json.md. What is not known
 * is an empty cell. Write errors are left in the stream, and end the table early. */

#include <stdio.h>

#include "trace/query/filter.h"

enum csv_table {
	CSV_EVENTS,
	CSV_FRAMES,
	CSV_PASSES,
	CSV_COUNTERS,
	CSV_JOBS,
	CSV_WAVES,
};

/* -ENODATA if the model has nothing of the kind, which is not the same as none being selected. */
int csv_write(const struct selection *selection, enum csv_table table, FILE *out,
	      struct error *error);
