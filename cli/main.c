/* SPDX-License-Identifier: MIT */
#include <locale.h>

#include "cli/options.h"
#include "common/util/array.h"
#include "common/util/text.h"

static const struct verb *const verbs[] = {
#if SQTTD_WITH_DAEMON
	&verb_capture,  &verb_watch,    &verb_run,    &verb_stat,     &verb_gpus,
	&verb_ps,       &verb_counters, &verb_doctor, &verb_selftest,
#endif
	&verb_check,    &verb_report,   &verb_isa,    &verb_waves,    &verb_diff,
	&verb_annotate, &verb_export,   &verb_view,
};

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

static void print_verb_help(const struct verb *verb) {
	(void)fputs(verb->help, stdout);
	options_print(verb->syntax);
}

/* --json is looked for here, so that a wrong option before it is reported in JSON too. */
static int run_verb(const struct verb *verb, int argc, char **argv) {
	cli_messages.verb = verb->name;
	for (int i = 1; i < argc && !streq(argv[i], "--"); i++) {
		if (is_help(argv[i])) {
			print_verb_help(verb);
			return EXIT_DONE;
		}
		/* getopt takes any abbreviation. */
		cli_messages.json |= startswith(argv[i], "--j") && startswith("--json", argv[i]);
	}
	return verb->run(argc, argv);
}

static int dispatch(int argc, char **argv) {
	if (argc < 2)
		return cli_usage("a command is needed");
	if (is_help(argv[1]) || streq(argv[1], "help")) {
		const struct verb *topic = argc > 2 ? find_verb(argv[2]) : NULL;

		if (topic)
			print_verb_help(topic);
		else
			print_help();
		return EXIT_DONE;
	}
	if (streq(argv[1], "--version")) {
		printf("sqttctl " SQTTD_VERSION "\n");
		return EXIT_DONE;
	}

	const struct verb *verb = find_verb(argv[1]);
	if (!verb)
		return cli_usage("unknown command '%s'", argv[1]);
	return run_verb(verb, argc - 1, argv + 1);
}

int main(int argc, char **argv) {
	/* Column widths follow the terminal's encoding; numbers never follow the locale. */
	(void)setlocale(LC_CTYPE, "");
	arrays_use_huge_pages();

	int code = dispatch(argc, argv);
	if (fflush(stdout) != 0 || ferror(stdout))
		return cli_fail("cannot write to standard output: %s", strerror(errno));
	return code;
}
