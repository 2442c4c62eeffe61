/* SPDX-License-Identifier: MIT */
#include <strings.h>

#include "cli/client/debug_dir.h"
#include "cli/options.h"
#include "common/util/text.h"
#include "export/text.h"

#define MARGIN 10

enum {
	OPTION_SAFE = OPTION_OWN,
};

enum consent {
	CONSENT_ASK,
	CONSENT_GIVEN,
	CONSENT_REFUSED
};

static bool has_status(json_object *test, const char *status) {
	return streq(json_get_string(test, "status", ""), status);
}

static unsigned count_status(json_object *tests, const char *status) {
	json_object *test;
	unsigned count = 0;

	JSON_FOREACH (test, tests)
		count += has_status(test, status);
	return count;
}

static void print_test(json_object *test) {
	static const char *const explanations[] = {"detail", "consequence"};

	text_print(stdout,
		   has_status(test, "pass")   ? TONE_GOOD
		   : has_status(test, "fail") ? TONE_BAD
					      : TONE_WARNING,
		   "%-*s", MARGIN, json_get_string(test, "status", "?"));
	text_print(stdout, TONE_BOLD, "%s", json_get_string(test, "title", "?"));
	text_print(stdout, TONE_DIM, " (%s)", json_get_string(test, "id", "?"));
	(void)putchar('\n');
	for (size_t i = 0; i < ELEMENTSOF(explanations); i++) {
		const char *text = json_get_string(test, explanations[i], "");

		if (*text)
			text_field(stdout, MARGIN, "", "%s", text);
	}
}

static void print_answer(json_object *answer) {
	json_object *tests = json_get(answer, "tests", json_type_array), *test;
	json_object *gpu = json_get(answer, "gpu", json_type_object);

	text_field(stdout, MARGIN, "GPU", "%s  %s  %s", json_get_string(gpu, "pci", "?"),
		   json_get_string(gpu, "name", ""), json_get_string(gpu, "generation", ""));
	text_field(stdout, MARGIN, "Kernel", "%s", json_get_string(answer, "kernel", "unknown"));
	(void)putchar('\n');
	JSON_FOREACH (test, tests)
		print_test(test);
	printf("\n%u passed, %u failed, %u not run\n", count_status(tests, "pass"),
	       count_status(tests, "fail"), count_status(tests, "not run"));
}

static void warn(void) {
	cli_warn("some tests set hardware switches that no driver uses, or end a trace by force.");
	cli_warn("They could hang the GPU and end your desktop session. Save your work first.");
}

/* Asked before anything runs, so that one password and one run of the tests are enough. */
static bool ask(void) {
	char line[16];

	(void)fputs("Run those too? Otherwise only the safe ones run. [y/N] ", stderr);
	if (!fgets(line, sizeof(line), stdin))
		*line = '\0';
	if (!isatty(STDIN_FILENO) || !*line)
		(void)fputc('\n', stderr);
	line[strcspn(line, " \r\n")] = '\0';
	return strcasecmp(line, "y") == 0 || strcasecmp(line, "yes") == 0;
}

static int test_gpu(struct connection *connection, struct request *request, enum consent consent,
		    json_object **ret_answer) {
	_cleanup_json_ json_object *gpus = NULL;

	/* There is no use in warning of tests that cannot start. */
	int code = bus_call(connection, "ListGpus", NULL, &gpus);
	if (code != EXIT_DONE)
		return code;
	if (consent != CONSENT_REFUSED && json_length(gpus) > 0) {
		warn();
		REQUEST_SET(request, risky, consent == CONSENT_GIVEN || ask());
	}
	return bus_call(connection, "SelfTest", request, ret_answer);
}

static int take_option(void *userdata, int code) {
	enum consent *consent = userdata, given = code == 'y' ? CONSENT_GIVEN : CONSENT_REFUSED;

	if (*consent != CONSENT_ASK && *consent != given)
		return cli_usage("--yes and --safe exclude each other");
	*consent = given;
	return EXIT_DONE;
}

static const struct command_option options[] = {
	{"yes", NULL, 'y', "Run the risky tests too, without asking"},
	{"safe", NULL, OPTION_SAFE, "Run only the safe ones, without asking"},
	{"json", NULL, OPTION_JSON, "Print JSON", GROUP_OUTPUT},
	DEBUG_DIR_OPTION,
	{0},
};

static const struct syntax syntax = {
	.use = FOR_SELF_TEST,
	.options = options,
	.take = take_option,
	.exit_codes = "0 no test failed, 1 one did or none ran, 5 not authorised.",
};

static int run_selftest(int argc, char **argv) {
	_cleanup_(connection_done) struct connection connection = {0};
	_cleanup_json_ json_object *answer = NULL;
	struct debug_dir debug = DEBUG_DIR_NONE;
	enum consent consent = CONSENT_ASK;
	struct arguments arguments;

	int code = options_parse(&syntax, argc, argv, &consent, &arguments);
	if (code != EXIT_DONE)
		return code;
	code = debug_dir_open(&debug, arguments.debug_dir, &connection, &arguments.request);
	if (code != EXIT_DONE)
		return code;
	code = test_gpu(&connection, &arguments.request, consent, &answer);
	debug_dir_keep(&debug, 0, answer);
	debug_dir_finish(&debug, &connection);
	if (code != EXIT_DONE)
		return code;

	json_set_u64(answer, "schema", 1);
	if (arguments.json)
		(void)puts(json_text(answer));
	else
		print_answer(answer);

	json_object *tests = json_get(answer, "tests", json_type_array);
	return count_status(tests, "fail") || !count_status(tests, "pass") ? EXIT_FAILED
									   : EXIT_DONE;
}

const struct verb verb_selftest = {
	.name = "selftest",
	.summary = "Try each way to capture on a tiny dispatch",
	.help = "Usage: sqttctl selftest [OPTIONS]\n\n"
		"Find out what works on this GPU, safest test first. Each test says pass, fail or\n"
		"not run, and what follows from that. Tests that could hang the GPU need a yes.\n",
	.syntax = &syntax,
	.run = run_selftest,
};
