/* SPDX-License-Identifier: MIT */
#pragma once

/* What the commands that read a file have in common. Each function that gives an exit code has
 * printed why, unless that is EXIT_DONE. */

#include <getopt.h>
#include <sys/stat.h>

#include "cli/cli.h"
#include "trace/query/filter.h"

enum {
	OPTION_SHADER = 0x100,
	OPTION_LABEL,
	OPTION_FROM,
	OPTION_TO,
	OPTION_NAMES_FROM,
	/* A command numbers its own long options from here. */
	OPTION_OWN,
};

/* For a command's table of long options, and for its help. */
/* clang-format off */
#define INPUT_MATCH_OPTIONS \
	{"shader", required_argument, NULL, OPTION_SHADER}, \
	{"label", required_argument, NULL, OPTION_LABEL}
#define INPUT_WINDOW_OPTIONS \
	{"from", required_argument, NULL, OPTION_FROM}, \
	{"to", required_argument, NULL, OPTION_TO}
#define INPUT_NAMES_OPTION {"names-from", required_argument, NULL, OPTION_NAMES_FROM}

#define INPUT_MATCH_HELP \
	"      --shader TEXT      Only the shader with this id or address, or TEXT in its name\n" \
	"      --label TEXT       Only what lies under a label with TEXT in its path\n"
#define INPUT_WINDOW_HELP \
	"      --from TIME        Begin this long after the trace's start, such as 2.5ms\n" \
	"      --to TIME          End there. A trace without a clock takes 5000cycles\n"
#define INPUT_NAMES_HELP \
	"      --names-from FILE  Borrow shader names from a capture made by 'sqttctl run'\n"
/* clang-format on */

/* Start with it zeroed. */
struct input_options {
	struct filter filter;
	const char *names_from;
	/* The units in which the window was given. */
	bool window_in_cycles, window_in_time;
	/* Set by a command that also reads kernel job traces. */
	bool accept_jobs;
};

/* The default case of a command's option loop: takes the options above, and refuses others. */
int input_option(struct input_options *options, int option, char **argv);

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
int input_open(struct input *input, const char *path, const struct input_options *options);
/* input_open() on the one argument that is left after the options. */
int input_open_argument(struct input *input, int argc, char **argv,
			const struct input_options *options);
void input_done(struct input *input);

/* EXIT_DONE if the verdict is "complete", else EXIT_INCOMPLETE, without a word. EXIT_FAILED if the
 * file has changed since it was opened. */
int input_exit_code(const struct input *input);

/* The same for a command whose output does not show the verdict: names the faults on stderr. */
int input_warn_incomplete(const struct input *input);
