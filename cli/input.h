/* SPDX-License-Identifier: MIT */
#pragma once

/* What the commands that read a file have in common. Each function that gives an exit code has
 * printed why, unless that is EXIT_DONE. */

#include <sys/stat.h>

#include "cli/options.h"

struct input {
	const char *path;
	struct model *model;
	struct selection selection;

	/* Private. A mapped file is watched for changes, in a list of all that are. */
	bool watched;
	int fd;
	struct stat status;
	char shown_path[256];
	struct input *next;
};

/* Loads a file, or "-", by its content, borrows names and applies the filter. A damaged file is
 * EXIT_DONE here. The input must not move until input_done(). Use as: _cleanup_(input_done) struct
 * input input = {0}; */
int input_open(struct input *input, const char *path, const struct arguments *arguments);
/* input_open() on the command's one file or folder, or on its raw streams together. */
int input_open_argument(struct input *input, const struct arguments *arguments);
void input_done(struct input *input);

/* EXIT_DONE if the verdict is "complete", else EXIT_INCOMPLETE, without a word. EXIT_FAILED if the
 * file has changed since it was opened. */
int input_exit_code(const struct input *input);

/* The same for a command whose output does not show the verdict: names the faults on stderr. */
int input_warn_incomplete(const struct input *input);
