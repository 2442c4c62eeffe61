/* SPDX-License-Identifier: MIT */
#pragma once

#include "cli/input.h"
#include "export/csv/csv.h"

enum export_format {
	EXPORT_PERFETTO,
	EXPORT_SYSPROF,
	EXPORT_HTML,
	EXPORT_CSV,
	EXPORT_FOLDED,
	EXPORT_ELF,
	EXPORT_FORMATS,
};

/* Fails, and says why, if this build lacks the format. */
int export_check_format(enum export_format format);

/* Writes the whole file or none of it. `table` matters only for CSV. Gives the exit code, having
 * printed why if it failed. */
int export_to_file(const struct input *input, enum export_format format, enum csv_table table,
		   const char *path);

typedef int (*export_writer)(const void *userdata, FILE *out, struct error *error);
/* The same for whatever a function makes of some inputs. */
int export_write(const struct input *inputs, size_t n_inputs, const char *path,
		 export_writer writer, const void *userdata);
