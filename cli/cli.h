/* SPDX-License-Identifier: MIT */
#pragma once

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
	/* The whole text of `sqttctl NAME --help`, which main() prints before run() is reached. */
	const char *help;
	/* argv[0] is the verb's name, and getopt is reset. Returns the exit code. */
	int (*run)(int argc, char **argv);
};

extern const struct verb verb_annotate, verb_check, verb_diff, verb_export, verb_isa, verb_report,
	verb_view, verb_waves;
extern const struct verb verb_capture, verb_counters, verb_doctor, verb_gpus, verb_ps, verb_run,
	verb_selftest, verb_stat;

/* Each prints one sanitized line on stderr. The last two return EXIT_FAILED and EXIT_USAGE. */
void cli_warn(const char *format, ...) _printf_(1, 2);
int cli_fail(const char *format, ...) _printf_(1, 2);
int cli_usage(const char *format, ...) _printf_(1, 2);

/* For the '?' and ':' results of getopt_long(), whose option string must begin with ':' (after any
 * '+'). Names the option and returns EXIT_USAGE. */
int cli_bad_option(int result, char **argv);
