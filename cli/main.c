/* SPDX-License-Identifier: MIT */
#include <getopt.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>

#include "cli/cli.h"
#include "common/util/text.h"

static const struct verb *const verbs[] = {
#if SQTTD_WITH_DAEMON
	&verb_capture, &verb_run,      &verb_stat,   &verb_gpus,
	&verb_ps,      &verb_counters, &verb_doctor, &verb_selftest,
#endif
	&verb_check,   &verb_report,   &verb_isa,    &verb_waves,
	&verb_diff,    &verb_annotate, &verb_export, &verb_view,
};

static const struct verb *current;

static _printf_(1, 0) void say(const char *format, va_list args) {
	char line[4096];

	(void)vsnprintf(line, sizeof(line), format, args);
	(void)fflush(stdout);
	(void)fprintf(stderr, "sqttctl: %s\n", text_sanitize(line));
}

void cli_warn(const char *format, ...) {
	va_list args;

	va_start(args, format);
	say(format, args);
	va_end(args);
}

int cli_fail(const char *format, ...) {
	va_list args;

	va_start(args, format);
	say(format, args);
	va_end(args);
	return EXIT_FAILED;
}

int cli_usage(const char *format, ...) {
	va_list args;

	va_start(args, format);
	say(format, args);
	va_end(args);
	(void)fprintf(stderr, "Try 'sqttctl %s%s--help'.\n", current ? current->name : "",
		      current ? " " : "");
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

static void print_help(void) {
	printf("Usage: sqttctl COMMAND [OPTIONS]\n\n"
	       "Capture and analyse thread traces and counters of AMD GPUs.\n\nCommands:\n");
	for (size_t i = 0; i < ELEMENTSOF(verbs); i++)
		printf("  %-10s%s\n", verbs[i]->name, verbs[i]->summary);
	printf("\nOptions:\n"
	       "  -h, --help     Show this text; after a command, its options\n"
	       "      --version  Show the version\n\n"
	       "Exit codes: 0 done, 1 failed, 2 wrong usage, 3 written but not complete,\n"
	       "4 regression, 5 not authorised.\n");
}

static bool is_help(const char *word) {
	return streq(word, "--help") || streq(word, "-h");
}

static const struct verb *find_verb(const char *name) {
	for (size_t i = 0; i < ELEMENTSOF(verbs); i++)
		if (streq(name, verbs[i]->name))
			return verbs[i];
	return NULL;
}

static int dispatch(int argc, char **argv) {
	if (argc < 2)
		return cli_usage("a command is needed");
	if (is_help(argv[1]) || streq(argv[1], "help")) {
		const struct verb *topic = argc > 2 ? find_verb(argv[2]) : NULL;

		if (topic)
			(void)fputs(topic->help, stdout);
		else
			print_help();
		return EXIT_DONE;
	}
	if (streq(argv[1], "--version")) {
		printf("sqttctl " SQTTD_VERSION "\n");
		return EXIT_DONE;
	}

	current = find_verb(argv[1]);
	if (!current)
		return cli_usage("unknown command '%s'", argv[1]);

	for (int i = 2; i < argc && !streq(argv[i], "--"); i++)
		if (is_help(argv[i])) {
			(void)fputs(current->help, stdout);
			return EXIT_DONE;
		}
	return current->run(argc - 1, argv + 1);
}

int main(int argc, char **argv) {
	/* Column widths follow the terminal's encoding; numbers never follow the locale. */
	(void)setlocale(LC_CTYPE, "");

	int code = dispatch(argc, argv);
	if (fflush(stdout) != 0 || ferror(stdout))
		return cli_fail("cannot write to standard output: %s", strerror(errno));
	return code;
}
