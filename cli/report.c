/* SPDX-License-Identifier: MIT */
#include <strings.h>

#include "cli/input.h"
#include "cli/values.h"
#include "export/report/report.h"

enum {
	OPTION_JSON = OPTION_OWN,
	OPTION_BY,
	OPTION_TOP,
	OPTION_GAPS_OF,
	OPTION_KEEP_DISTURBED,
};

struct arguments {
	struct input_options input;
	struct report_options report;
	bool json;
};

static int parse_table(enum report_table *ret) {
	static const char *const names[] = {
		[REPORT_BY_SHADER] = "shader",
		[REPORT_BY_LABEL] = "label",
		[REPORT_BY_EVENT] = "event",
		[REPORT_BY_COUNTER] = "counter",
	};

	for (*ret = REPORT_BY_SHADER; *ret < ELEMENTSOF(names); (*ret)++)
		if (strcasecmp(optarg, names[*ret]) == 0)
			return EXIT_DONE;
	return cli_usage("--by: '%s' is not shader, label, event or counter", optarg);
}

static int take_option(struct arguments *arguments, int option, char **argv) {
	switch (option) {
	case OPTION_JSON:
		arguments->json = true;
		return EXIT_DONE;
	case OPTION_KEEP_DISTURBED:
		arguments->input.filter.keep_disturbed = true;
		return EXIT_DONE;
	case OPTION_BY:
		return parse_table(&arguments->report.table);
	case OPTION_TOP:
		return option_count32("--top", &arguments->report.top);
	case OPTION_GAPS_OF:
		return option_count32("--gaps-of", &arguments->report.pid);
	default:
		return input_option(&arguments->input, option, argv);
	}
}

static int run_report(int argc, char **argv) {
	static const struct option options[] = {
		{"json", no_argument, NULL, OPTION_JSON},
		{"by", required_argument, NULL, OPTION_BY},
		{"top", required_argument, NULL, OPTION_TOP},
		{"gaps-of", required_argument, NULL, OPTION_GAPS_OF},
		{"keep-disturbed", no_argument, NULL, OPTION_KEEP_DISTURBED},
		INPUT_MATCH_OPTIONS,
		INPUT_WINDOW_OPTIONS,
		INPUT_NAMES_OPTION,
		{0},
	};
	struct arguments arguments = {.input.accept_jobs = true};
	_cleanup_(input_done) struct input input = {0};
	struct error error;
	int code;

	for (int option; (option = getopt_long(argc, argv, ":", options, NULL)) >= 0;) {
		code = take_option(&arguments, option, argv);
		if (code != EXIT_DONE)
			return code;
	}

	code = input_open_argument(&input, argc, argv, &arguments.input);
	if (code != EXIT_DONE)
		return code;
	if (input.model->source == MODEL_JOBS && arguments.report.table != REPORT_OVERVIEW)
		return cli_usage("--by: a kernel job trace has no such table");
	if ((arguments.json ? report_write_json : report_write_text)(
		    &input.selection, &arguments.report, stdout, &error) < 0)
		return cli_fail("%s: %s", input.path, error.message);
	return input_exit_code(&input);
}

/* clang-format off */
const struct verb verb_report = {
	.name = "report",
	.summary = "Show where the GPU's time went, and why",
	.help = "Usage: sqttctl report [OPTIONS] FILE\n\n"
		"Show the costliest shaders, labels and events, their occupancy and cache use, and the\n"
		"idle time. FILE is a .rgp, one engine's raw stream, or a kernel job trace as text from\n"
		"trace-cmd report, perf script or the kernel's trace file.\n\n"
		"Options:\n"
		"      --by WHAT          One table in full: shader, label, event or counter\n"
		"      --top N            Show N rows in each table\n"
		INPUT_MATCH_HELP
		INPUT_WINDOW_HELP
		"      --gaps-of PID      List the gaps in this process's kernel jobs\n"
		"      --keep-disturbed   Count what the capture itself may have slowed\n"
		INPUT_NAMES_HELP
		"      --json             Print every table in full, as JSON\n",
	.run = run_report,
};
/* clang-format on */
