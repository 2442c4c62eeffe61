/* SPDX-License-Identifier: MIT */
#include "export/diff/diff.h"
#include "cli/diff.h"
#include "common/util/text.h"
#include "trace/jobs/jobs.h"

enum {
	OPTION_THRESHOLD = OPTION_OWN,
	OPTION_MIN_SHARE,
	OPTION_MIN_PAIRED,
	OPTION_PAIR,
	OPTION_VS,
	OPTION_BUDGET,
	OPTION_MARKDOWN,
};

struct diff {
	struct arguments arguments;
	struct compare_request request;
	struct compare_file files[MAX_FILES];
	struct input inputs[MAX_FILES];
	/* Whether --vs was given, and how many files came before it. */
	bool split, markdown;
	size_t n_old;
	struct compare_override *overrides;
};

static void diff_done(struct diff *diff) {
	FOREACH_ARRAY (input, diff->inputs, diff->arguments.n_files)
		input_done(input);
	free(diff->overrides);
}

int diff_parse_pair(char *text, struct compare_override *ret) {
	char *equals = strchr(text, '=');

	if (!equals || equals == text || equals[1] == '\0')
		return cli_usage("--pair: '%s' is not of the form OLD=NEW", text);
	*equals = '\0';
	*ret = (struct compare_override){{text, equals + 1}};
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

static int take_option(void *userdata, int option) {
	struct diff *diff = userdata;

	switch (option) {
	case OPTION_VS:
		diff->n_old = diff->arguments.n_files;
		return TAKE(diff->split, true) ? cli_usage("--vs is given twice") : EXIT_DONE;
	case OPTION_THRESHOLD:
		return parse_ratio("--threshold", false, &diff->request.threshold);
	case OPTION_MIN_SHARE:
		return parse_ratio("--min-share", true, &diff->request.min_share);
	case OPTION_BUDGET:
		return option_duration("--budget", &diff->request.budget_ns)
			       ?: diff->request.budget_ns == 0 ? cli_usage("--budget cannot be 0")
							       : EXIT_DONE;
	case OPTION_MARKDOWN:
		diff->markdown = true;
		return EXIT_DONE;
	case OPTION_MIN_PAIRED:
		diff->request.min_paired_given = true;
		return parse_ratio("--min-paired", true, &diff->request.min_paired);
	default:
		return diff_parse_pair(optarg, &diff->overrides[diff->request.n_overrides++]);
	}
}

static const struct command_option options[] = {
	{"vs", NULL, OPTION_VS, "Stands between the sides when they have several files"},
	{"threshold", "P%", OPTION_THRESHOLD,
	 "A frame or shader slower by more is a regression (10%)"},
	{"budget", "TIME", OPTION_BUDGET,
	 "So is a frame that takes longer on the GPU, such as 8ms"},
	{"min-share", "P%", OPTION_MIN_SHARE,
	 "Judge no shader with less of the time by itself (1%)"},
	{"min-paired", "P%", OPTION_MIN_PAIRED,
	 "Do not pass with less of the time paired (80% without frames)"},
	{"pair", "OLD=NEW", OPTION_PAIR, "Pair these two, each named as for --shader or --label"},
	{"markdown", NULL, OPTION_MARKDOWN, "Print a summary for a CI job's page"},
	{"json", NULL, OPTION_JSON, "Print JSON"},
	{0},
};

static const struct syntax syntax = {
	.reads = READS_MATCHING | READS_NAMES | READS_FRAMES,
	.options = options,
	.take = take_option,
	.exit_codes = "0 pass, 4 regression, 3 inconclusive: a file is incomplete, the GPUs or\n"
		      "clock modes differ, or the frames are too few or too noisy to tell.",
};

int diff_follow_target(struct input *inputs, const struct arguments *arguments) {
	size_t count = arguments->process ? 0 : arguments->n_files;
	const char *name = NULL;

	FOREACH_ARRAY (input, inputs, count) {
		const struct model *model = input->model;

		if (!name && model->target != MODEL_NONE)
			name = model->jobs && model->target < model->jobs->n_processes
				       ? model->jobs->processes[model->target].name
				       : model->processes[model->target].name;
	}
	FOREACH_ARRAY (input, inputs, name ? count : 0) {
		struct model *model = input->model;
		uint32_t process = model_find_process(model, name);

		if (model->target == MODEL_NONE && process != MODEL_NONE &&
		    process != model->frame_process && model_find_frames(model, process) < 0)
			return cli_fail("out of memory");
	}
	return EXIT_DONE;
}

static int check_arguments(struct diff *diff) {
	const struct arguments *arguments = &diff->arguments;
	bool budget = diff->request.budget_ns > 0;

	if (diff->markdown && arguments->json)
		return cli_usage("--markdown and --json exclude each other");
	if (!diff->split && budget && arguments->n_files != 2)
		diff->n_old = 0;
	else if (!diff->split && arguments->n_files > 2)
		return cli_usage("with more than two files, put --vs between the old and the new");
	if ((diff->n_old == 0 && !budget) || arguments->n_files <= diff->n_old)
		return cli_usage(budget ? "a file is needed" : "an old and a new file are needed");
	if (diff->n_old == 0 && diff->request.n_overrides > 0)
		return cli_usage("--pair needs an old file");
	return EXIT_DONE;
}

static int load_sides(struct diff *diff) {
	struct compare_request *request = &diff->request;
	struct arguments *arguments = &diff->arguments;

	/* What matches on one side may have another name on the other. */
	request->filter = TAKE(arguments->filter, (struct filter){0});
	for (size_t i = 0; i < arguments->n_files; i++) {
		int code = input_open(&diff->inputs[i], arguments->files[i], arguments);
		if (code != EXIT_DONE)
			return code;
		diff->files[i] = (struct compare_file){arguments->files[i], diff->inputs[i].model};
	}
	request->files[COMPARE_OLD] = diff->files;
	request->n_files[COMPARE_OLD] = diff->n_old;
	request->files[COMPARE_NEW] = diff->files + diff->n_old;
	request->n_files[COMPARE_NEW] = arguments->n_files - diff->n_old;
	request->overrides = diff->overrides;
	return diff_follow_target(diff->inputs, arguments);
}

static int run_diff(int argc, char **argv) {
	static const int codes[] = {
		[COMPARE_PASS] = EXIT_DONE,
		[COMPARE_REGRESSION] = EXIT_REGRESSION,
		[COMPARE_INCONCLUSIVE] = EXIT_INCOMPLETE,
	};
	_cleanup_(diff_done) struct diff diff = {
		.request = DIFF_DEFAULTS,
		.n_old = 1,
		.overrides = calloc(argc, sizeof(*diff.overrides)),
	};
	_cleanup_(comparison_freep) struct comparison *comparison = NULL;
	struct error error;

	if (!diff.overrides)
		return cli_fail("out of memory");

	int code = options_parse(&syntax, argc, argv, &diff, &diff.arguments) ?: check_arguments(&diff) ?: load_sides(&diff);
	if (code != EXIT_DONE)
		return code;
	if (comparison_build(&diff.request, &comparison, &error) < 0)
		return cli_fail("%s", error.message);

	if (diff.arguments.json)
		diff_write_json(comparison, stdout);
	else if (diff_write_text(comparison, diff.markdown, stdout) < 0)
		return cli_fail("out of memory");
	return codes[comparison->result];
}

const struct verb verb_diff = {
	.name = "diff",
	.summary = "Compare captures, and fail if something got slower",
	.help = "Usage: sqttctl diff [OPTIONS] OLD NEW\n"
		"       sqttctl diff [OPTIONS] OLD... --vs NEW...\n"
		"       sqttctl diff [OPTIONS] --budget TIME [--vs] NEW...\n\n"
		"Compare the GPU time of a frame, and explain the change by pass and by shader.\n"
		"Files without frames are compared as wholes, if they hold the same work.\n",
	.syntax = &syntax,
	.run = run_diff,
};
