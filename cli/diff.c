/* SPDX-License-Identifier: MIT */
#include "export/diff.h"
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

struct job {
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

static void job_done(struct job *job) {
	for (size_t i = 0; i < job->n_files; i++)
		input_done(&job->inputs[i]);
	free(job->overrides);
}

static int add_file(struct job *job, const char *path) {
	if (job->n_files == MAX_FILES)
		return cli_usage("more than %d files", MAX_FILES);
	job->files[job->n_files++].path = path;
	return EXIT_DONE;
}

static int add_override(struct job *job, char *text) {
	char *equals = strchr(text, '=');

	if (!equals || equals == text || equals[1] == '\0')
		return cli_usage("--pair: '%s' is not of the form OLD=NEW", text);
	*equals = '\0';
	job->overrides[job->request.n_overrides++] = (struct compare_override){{text, equals + 1}};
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

static int take_option(struct job *job, int option, char **argv) {
	switch (option) {
	case ARGUMENT:
		return add_file(job, optarg);
	case OPTION_VS:
		if (job->split)
			return cli_usage("--vs is given twice");
		job->split = true;
		job->n_old = job->n_files;
		return EXIT_DONE;
	case OPTION_JSON:
		job->json = true;
		return EXIT_DONE;
	case OPTION_THRESHOLD:
		return parse_ratio("--threshold", false, &job->request.threshold);
	case OPTION_MIN_SHARE:
		return parse_ratio("--min-share", true, &job->request.min_share);
	case OPTION_MIN_PAIRED:
		return parse_ratio("--min-paired", true, &job->request.min_paired);
	case OPTION_PAIR:
		return add_override(job, optarg);
	default:
		return input_option(&job->options, option, argv);
	}
}

static int parse_arguments(struct job *job, int argc, char **argv) {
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
		code = take_option(job, option, argv);
	for (int i = optind; code == EXIT_DONE && i < argc; i++)
		code = add_file(job, argv[i]);
	if (code != EXIT_DONE)
		return code;

	if (!job->split && job->n_files > 2)
		return cli_usage("with more than two files, put --vs between the old and the new");
	if (!job->split)
		job->n_old = 1;
	if (job->n_old == 0 || job->n_files <= job->n_old)
		return cli_usage("an old and a new file are needed");
	return EXIT_DONE;
}

static int compare(struct job *job) {
	static const int codes[] = {
		[COMPARE_PASS] = EXIT_DONE,
		[COMPARE_REGRESSION] = EXIT_REGRESSION,
		[COMPARE_INCONCLUSIVE] = EXIT_INCOMPLETE,
	};
	_cleanup_(comparison_freep) struct comparison *comparison = NULL;
	struct compare_request *request = &job->request;
	struct error error;

	request->files[COMPARE_OLD] = job->files;
	request->n_files[COMPARE_OLD] = job->n_old;
	request->files[COMPARE_NEW] = job->files + job->n_old;
	request->n_files[COMPARE_NEW] = job->n_files - job->n_old;
	request->overrides = job->overrides;
	if (comparison_build(request, &comparison, &error) < 0)
		return cli_fail("%s", error.message);

	if (job->json)
		diff_write_json(comparison, stdout);
	else if (diff_write_text(comparison, stdout) < 0)
		return cli_fail("out of memory");
	return codes[comparison->result];
}

static int run_diff(int argc, char **argv) {
	_cleanup_(job_done) struct job job = {
		.request = {.threshold = 0.1, .min_share = 0.01, .min_paired = 0.8},
		.overrides = calloc(argc, sizeof(*job.overrides)),
	};
	if (!job.overrides)
		return cli_fail("out of memory");

	int code = parse_arguments(&job, argc, argv);

	/* What matches on one side may have another name on the other. */
	job.request.filter = TAKE(job.options.filter, (struct filter){0});
	for (size_t i = 0; i < job.n_files && code == EXIT_DONE; i++) {
		code = input_open(&job.inputs[i], job.files[i].path, &job.options);
		job.files[i].model = job.inputs[i].model;
	}
	return code != EXIT_DONE ? code : compare(&job);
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
