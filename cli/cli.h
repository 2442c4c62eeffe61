/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "common/util/error.h"

enum exit_code {
	EXIT_DONE = 0,
	EXIT_FAILED = 1,
	EXIT_USAGE = 2,
	EXIT_INCOMPLETE = 3,
	EXIT_REGRESSION = 4,
	EXIT_NOT_AUTHORISED = 5,
};

struct verb {
	const char *name;
	const char *summary;
	/* main() prints this for `sqttctl NAME --help`, and then the options of `syntax`. */
	const char *help;
	const struct syntax *syntax;
	/* argv[0] is the verb's name, and getopt is reset. Returns the exit code. */
	int (*run)(int argc, char **argv);
};

extern const struct verb verb_annotate, verb_check, verb_diff, verb_export, verb_isa, verb_report,
	verb_view, verb_waves;
extern const struct verb verb_capture, verb_counters, verb_doctor, verb_gpus, verb_ps, verb_run,
	verb_selftest, verb_stat, verb_watch;

extern struct cli_messages {
	/* The command whose help a wrong usage points to. */
	const char *verb;
	/* A failure is also printed on stdout, as a line of JSON. */
	bool json;
	/* Gets every message too, if it is not NULL. */
	FILE *copy;
} cli_messages;

/* Each prints one sanitized line on stderr. A failure gives EXIT_FAILED, and a wrong usage
 * EXIT_USAGE. `name` is the JSON's "error", which is otherwise "Failed" or "InvalidArgs". */
void cli_warn(const char *format, ...) _printf_(1, 2);
int cli_fail(const char *format, ...) _printf_(1, 2);
int cli_fail_as(const char *name, const char *format, ...) _printf_(2, 3);
int cli_usage(const char *format, ...) _printf_(1, 2);

/* For the '?' and ':' results of getopt_long(), whose option string must begin with ':' (after any
 * '+'). Names the option and returns EXIT_USAGE. */
int cli_bad_option(int result, char **argv);
