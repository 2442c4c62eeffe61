/* SPDX-License-Identifier: MIT */
#pragma once

#include "cli/input.h"
#include "export/csv.h"

enum export_format {
	EXPORT_PERFETTO,
	EXPORT_SYSPROF,
	EXPORT_HTML,
	EXPORT_CSV,
	EXPORT_FORMATS,
};

/* Writes the whole file or none of it. `table` matters only for CSV. Gives the exit code, having
 * printed why if it failed. */
int export_to_file(const struct input *input, enum export_format format, enum csv_table table,
		   const char *path);
