/* SPDX-License-Identifier: MIT */
#include <getopt.h>
#include <stdarg.h>

#include "cli/cli.h"
#include "common/util/json.h"
#include "common/util/text.h"

struct cli_messages cli_messages;

static void print_json(const char *name, const char *line) {
	_cleanup_json_ json_object *failure = json_object_new_object();

	json_set_u64(failure, "schema", 1);
	json_set_string(failure, "error", name);
	json_set_string(failure, "message", line);
	(void)puts(json_object_to_json_string_ext(failure, JSON_C_TO_STRING_NOSLASHESCAPE));
}

/* `failure` is NULL for a warning. */
static _printf_(2, 0) void say(const char *failure, const char *format, va_list args) {
	char line[4096];

	(void)vsnprintf(line, sizeof(line), format, args);
	text_sanitize(line);
	if (failure && cli_messages.json)
		print_json(failure, line);
	(void)fflush(stdout);
	(void)fprintf(stderr, "sqttctl: %s\n", line);
	if (cli_messages.copy)
		(void)fprintf(cli_messages.copy, "sqttctl: %s\n", line);
}

#define SAY(failure, format)                                                                       \
	do {                                                                                       \
		va_list args;                                                                      \
		va_start(args, format);                                                            \
		say(failure, format, args);                                                        \
		va_end(args);                                                                      \
	} while (0)

void cli_warn(const char *format, ...) {
	SAY(NULL, format);
}

int cli_fail(const char *format, ...) {
	SAY("Failed", format);
	return EXIT_FAILED;
}

int cli_fail_as(const char *name, const char *format, ...) {
	SAY(name, format);
	return EXIT_FAILED;
}

int cli_usage(const char *format, ...) {
	const char *verb = cli_messages.verb;

	SAY("InvalidArgs", format);
	(void)fprintf(stderr, "Try 'sqttctl %s%s--help'.\n", verb ?: "", verb ? " " : "");
	return EXIT_USAGE;
}

int cli_bad_option(int result, char **argv) {
	const char *word = argv[optind - 1];

	if (result == ':')
		return cli_usage("option '%s' needs a value", word);
	if (optopt != 0 && startswith(word, "--") && strchr(word, '='))
		return cli_usage("option '%.*s' takes no value", (int)strcspn(word, "="), word);
	if (optopt > 0 && optopt < 128 && !startswith(word, "--"))
		return cli_usage("unknown option '-%c'", optopt);
	return cli_usage("unknown option '%s'", word);
}
