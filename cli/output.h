/* SPDX-License-Identifier: MIT */
#pragma once

#include "common/util/json.h"

/* An output file that appears under its name only once it is whole. Until then it has no name,
 * so nothing is left however we end, and an older file of that name stays as it was. Where the file
 * system cannot do that, it has a hidden name, which a fatal signal removes. */
struct output {
	int fd;
	char *path;
	/* The hidden name, or NULL if the output is written in place. */
	char *temporary;
	bool has_hidden_name;
};

#define OUTPUT_NONE ((struct output){.fd = -EBADF})

/* "-" is standard output. That, a device or a pipe is written in place, and may not be seekable. */
int output_open(struct output *output, const char *path, struct error *error);
int output_commit(struct output *output, struct error *error);
/* The same, with `result` saved beside it as NAME.json. Both appear or neither. */
int output_commit_with_result(struct output *output, const char *name, json_object *result,
			      struct error *error);

/* Discards what was not committed. */
void output_done(struct output *output);

/* Removes the hidden names of all outputs, for a signal handler that ends the process. */
void output_abandon(void);
