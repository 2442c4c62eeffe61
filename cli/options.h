/* SPDX-License-Identifier: MIT */
#pragma once

/* The command line and the help of the commands that ask for a capture or a list. Most options come
 * from the table in common/request.c. The daemon has the last word on those; what is plainly
 * mistyped is refused here, so that it needs no daemon and no password. */

#include <getopt.h>

#include "cli/cli.h"
#include "cli/values.h"
#include "common/request.h"

enum {
	/* These and 'o' are stored in struct arguments. */
	OPTION_JSON = 0x100,
	OPTION_COUNT,
	OPTION_DEBUG_DIR,
	/* A command numbers its other options from here. */
	OPTION_OWN,
};

/* An option of a command's own, which is no part of a request. */
struct command_option {
	/* `value_name` is NULL for a switch. */
	const char *name, *value_name;
	/* A letter is the short form too. */
	int code;
	const char *help;
	enum option_group group;
};

#define DEBUG_DIR_OPTION                                                                           \
	{                                                                                          \
		"debug-dir", "DIR", OPTION_DEBUG_DIR,                                              \
			"Keep what a bug report needs in this new directory", GROUP_OUTPUT         \
	}

struct syntax {
	/* Which rows of the table the command takes. */
	enum option_use use;
	/* Ends with a zeroed item. */
	const struct command_option *options;
	/* Takes the other options, with `optarg`, and gives an exit code. */
	int (*take)(void *userdata, int code);
	/* The options end at the first other word, which is left at `optind`. */
	bool takes_program;
	/* The help has a heading for each group. */
	bool has_headings;
	const char *exit_codes;
};

struct arguments {
	struct request request;
	const char *output, *debug_dir;
	/* 0 if it was not given. */
	uint64_t count;
	bool json;
};

int options_parse(const struct syntax *syntax, int argc, char **argv, void *userdata,
		  struct arguments *ret);
void options_print(const struct syntax *syntax);
