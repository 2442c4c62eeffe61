/* SPDX-License-Identifier: MIT */
#pragma once

/* Every command's line and help. The options of a request come from the table in common/request.c.
 * The daemon has the last word on those; what is plainly mistyped is refused here, so that it needs
 * no daemon and no password. */

#include <getopt.h>

#include "cli/cli.h"
#include "cli/values.h"
#include "common/request.h"
#include "trace/query/filter.h"

#define MAX_FILES 256
#define MAX_REPEATS 64

enum {
	/* These and 'o' are stored in struct arguments. */
	OPTION_JSON = 0x100,
	OPTION_COUNT,
	OPTION_DEBUG_DIR,
	OPTION_TOP,
	OPTION_SHADER,
	OPTION_LABEL,
	OPTION_FROM,
	OPTION_TO,
	OPTION_FRAME,
	OPTION_PROCESS,
	OPTION_NAMES_FROM,
	OPTION_SOURCE_DIR,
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

/* How a command reads files. Any of these makes it take some. */
enum reading {
	READS_FILES = 1 << 0,
	READS_JOB_TRACES = 1 << 1,
	/* Events that the capture itself disturbed count like any others. */
	READS_DISTURBED = 1 << 2,
	/* These bring options. */
	READS_MATCHING = 1 << 3,
	READS_WINDOW = 1 << 4,
	READS_NAMES = 1 << 5,
	/* READS_WINDOW includes it. */
	READS_FRAMES = 1 << 6,
};

struct syntax {
	unsigned reads;
	/* Which rows of the table the command takes. */
	enum option_use use;
	/* Ends with a zeroed item. May be NULL. */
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
	uint32_t top;
	bool json;

	const char *files[MAX_FILES], *process;
	size_t n_files;
	/* Both end in NULL. */
	const char *names_from[MAX_REPEATS + 1], *source_dirs[MAX_REPEATS + 1];
	struct filter filter;
	/* The units in which the window was given. */
	bool window_in_cycles, window_in_time;
	bool accept_jobs;
};

int options_parse(const struct syntax *syntax, int argc, char **argv, void *userdata,
		  struct arguments *ret);
void options_print(const struct syntax *syntax);
