/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/util/json.h"

/* An output file that appears under its name only once it is whole. Until then it has a hidden
 * name in the same directory, so a failure leaves an older file of that name as it was. */
struct output {
	int fd;
	char *path;
	char *temporary;
};

#define OUTPUT_NONE ((struct output){.fd = -EBADF})

/* "-" is standard output. That, a device or a pipe is written in place, and may not be seekable. */
int output_open(struct output *output, const char *path, struct error *error);
int output_commit(struct output *output, struct error *error);
/* The same, with `result` saved beside it as NAME.json. Both appear or neither, since without its
 * result a capture that was cut short could pass for a whole one. */
int output_commit_with_result(struct output *output, const char *name, json_object *result,
			      struct error *error);

/* Discards what was not committed. */
void output_done(struct output *output);
