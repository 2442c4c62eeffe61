/* SPDX-License-Identifier: MIT */
#include "export/diff/diff.h"
#include "cli/input.h"
#include "common/util/text.h"

#define MAX_FILES 256

/* What getopt gives for an argument when its option string begins with '-'. */
#define ARGUMENT 1

enum {
	OPTION_JSON = OPTION_OWN,
	OPTION_THRESHOLD,
	OPTION_MIN_SHARE,
	OPTION_MIN_PAIRED,
	OPTION_PAIR,
	OPTION_VS,
};

struct arguments {
	struct input_options options;
	struct compare_request request;
	bool json;

	struct compare_file files[MAX_FILES];
	struct input inputs[MAX_FILES];
	size_t n_files;
	/* Whether --vs was given, and how many files came before it. */
	bool split;
	size_t n_old;
	struct compare_override *overrides;
};

static void arguments_done(struct arguments *arguments) {
	for (size_t i = 0; i < arguments->n_files; i++)
		input_done(&arguments->inputs[i]);
	free(arguments->overrides);
}

static int add_file(struct arguments *arguments, const char *path) {
	if (arguments->n_files == MAX_FILES)
		return cli_usage("more than %d files", MAX_FILES);
	arguments->files[arguments->n_files++].path = path;
	return EXIT_DONE;
}

static int add_override(struct arguments *arguments, char *text) {
	char *equals = strchr(text, '=');

	if (!equals || equals == text || equals[1] == '\0')
		return cli_usage("--pair: '%s' is not of the form OLD=NEW", text);
	*equals = '\0';
	arguments->overrides[arguments->request.n_overrides++] =
		(struct compare_override){{text, equals + 1}};
	return EXIT_DONE;
}

static int parse_ratio(const char *name, bool is_share, double *ret) {
	struct error error;

	if (parse_percent(optarg, ret, &error) < 0)
		return cli_usage("%s: %s", name, error.message);
	if (is_share && *ret > 1)
		return cli_usage("%s cannot be above 100%%", name);
	return EXIT_DONE;
}

static int take_option(struct arguments *arguments, int option, char **argv) {
	switch (option) {
	case ARGUMENT:
		return add_file(arguments, optarg);
	case OPTION_VS:
		if (arguments->split)
			return cli_usage("--vs is given twice");
		arguments->split = true;
		arguments->n_old = arguments->n_files;
		return EXIT_DONE;
	case OPTION_JSON:
		arguments->json = true;
		return EXIT_DONE;
	case OPTION_THRESHOLD:
		return parse_ratio("--threshold", false, &arguments->request.threshold);
	case OPTION_MIN_SHARE:
		return parse_ratio("--min-share", true, &arguments->request.min_share);
	case OPTION_MIN_PAIRED:
		return parse_ratio("--min-paired", true, &arguments->request.min_paired);
	case OPTION_PAIR:
		return add_override(arguments, optarg);
	default:
		return input_option(&arguments->options, option, argv);
	}
}

static int parse_arguments(struct arguments *arguments, int argc, char **argv) {
	static const struct option options[] = {
		{"json", no_argument, NULL, OPTION_JSON},
		{"threshold", required_argument, NULL, OPTION_THRESHOLD},
		{"min-share", required_argument, NULL, OPTION_MIN_SHARE},
		{"min-paired", required_argument, NULL, OPTION_MIN_PAIRED},
		{"pair", required_argument, NULL, OPTION_PAIR},
		{"vs", no_argument, NULL, OPTION_VS},
		INPUT_MATCH_OPTIONS,
		INPUT_NAMES_OPTION,
		{0},
	};
	int code = EXIT_DONE;

	for (int option;
	     code == EXIT_DONE && (option = getopt_long(argc, argv, "-:", options, NULL)) >= 0;)
		code = take_option(arguments, option, argv);
	for (int i = optind; code == EXIT_DONE && i < argc; i++)
		code = add_file(arguments, argv[i]);
	if (code != EXIT_DONE)
		return code;

	if (!arguments->split && arguments->n_files > 2)
		return cli_usage("with more than two files, put --vs between the old and the new");
	if (!arguments->split)
		arguments->n_old = 1;
	if (arguments->n_old == 0 || arguments->n_files <= arguments->n_old)
		return cli_usage("an old and a new file are needed");
	return EXIT_DONE;
}

static int compare(struct arguments *arguments) {
	static const int codes[] = {
		[COMPARE_PASS] = EXIT_DONE,
		[COMPARE_REGRESSION] = EXIT_REGRESSION,
		[COMPARE_INCONCLUSIVE] = EXIT_INCOMPLETE,
	};
	_cleanup_(comparison_freep) struct comparison *comparison = NULL;
	struct compare_request *request = &arguments->request;
	struct error error;

	request->files[COMPARE_OLD] = arguments->files;
	request->n_files[COMPARE_OLD] = arguments->n_old;
	request->files[COMPARE_NEW] = arguments->files + arguments->n_old;
	request->n_files[COMPARE_NEW] = arguments->n_files - arguments->n_old;
	request->overrides = arguments->overrides;
	if (comparison_build(request, &comparison, &error) < 0)
		return cli_fail("%s", error.message);

	if (arguments->json)
		diff_write_json(comparison, stdout);
	else if (diff_write_text(comparison, stdout) < 0)
		return cli_fail("out of memory");
	return codes[comparison->result];
}

static int run_diff(int argc, char **argv) {
	_cleanup_(arguments_done) struct arguments arguments = {
		.request = {.threshold = 0.1, .min_share = 0.01, .min_paired = 0.8},
		.overrides = calloc(argc, sizeof(*arguments.overrides)),
	};
	if (!arguments.overrides)
		return cli_fail("out of memory");

	int code = parse_arguments(&arguments, argc, argv);

	/* What matches on one side may have another name on the other. */
	arguments.request.filter = TAKE(arguments.options.filter, (struct filter){0});
	for (size_t i = 0; i < arguments.n_files && code == EXIT_DONE; i++) {
		code = input_open(&arguments.inputs[i], arguments.files[i].path,
				  &arguments.options);
		arguments.files[i].model = arguments.inputs[i].model;
	}
	return code != EXIT_DONE ? code : compare(&arguments);
}

/* clang-format off */
const struct verb verb_diff = {
	.name = "diff",
	.summary = "Compare captures, and fail if something got slower",
	.help = "Usage: sqttctl diff [OPTIONS] OLD NEW\n"
		"       sqttctl diff [OPTIONS] OLD... --vs NEW...\n\n"
		"Group the events by label and shader, pair the groups by label, name, hash or position,\n"
		"and compare each pair's median time per event. SPREAD is the distance between the\n"
		"quartiles, and N the number of events.\n\n"
		"Options:\n"
		"      --vs               Stands between the sides when they have several files\n"
		"      --threshold P%     A group that is slower by more is a regression (10%)\n"
		"      --min-share P%     Ignore groups with less of the GPU's time (1%)\n"
		"      --min-paired P%    Do not pass with less of the time paired (80%)\n"
		"      --pair OLD=NEW     Pair these two, each named as for --shader or --label\n"
		INPUT_MATCH_HELP
		INPUT_NAMES_HELP
		"      --json             Print JSON\n\n"
		"Exit codes: 0 pass, 4 regression, 3 inconclusive: a file is incomplete, the GPUs or\n"
		"clock modes differ, or too little time is paired.\n",
	.run = run_diff,
};
/* clang-format on */
