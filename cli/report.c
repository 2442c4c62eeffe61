/* SPDX-License-Identifier: MIT */
#include "export/report/report.h"
#include "cli/input.h"

enum {
	OPTION_BY = OPTION_OWN,
	OPTION_GAPS_OF,
	OPTION_KEEP_DISTURBED,
};

struct report {
	struct arguments arguments;
	int table;
	uint32_t pid;
};

static int take_option(void *userdata, int option) {
	static const char *const tables[] = {
		[REPORT_BY_FRAME] = "frame",     [REPORT_BY_PASS] = "pass",
		[REPORT_BY_JOB] = "job",         [REPORT_BY_SHADER] = "shader",
		[REPORT_BY_LABEL] = "label",     [REPORT_BY_EVENT] = "event",
		[REPORT_BY_COUNTER] = "counter",
	};
	struct report *report = userdata;

	if (option == OPTION_BY)
		return option_choice("--by", tables, ELEMENTSOF(tables), &report->table);
	if (option == OPTION_GAPS_OF)
		return option_count32("--gaps-of", &report->pid);
	report->arguments.filter.keep_disturbed = true;
	return EXIT_DONE;
}

static const struct command_option options[] = {
	{"by", "WHAT", OPTION_BY, "One table: frame, pass, shader, label, event, counter or job"},
	{"top", "N", OPTION_TOP, "Show N rows in each table"},
	{"gaps-of", "PID", OPTION_GAPS_OF, "List the gaps in this process's kernel jobs"},
	{"keep-disturbed", NULL, OPTION_KEEP_DISTURBED,
	 "Count what the capture itself may have slowed"},
	{"json", NULL, OPTION_JSON, "Print every table in full, as JSON"},
	{0},
};

static const struct syntax syntax = {
	.reads = READS_JOB_TRACES | READS_MATCHING | READS_WINDOW | READS_NAMES,
	.options = options,
	.take = take_option,
};

static int run_report(int argc, char **argv) {
	_cleanup_(input_done) struct input input = {0};
	struct report report = {0};
	struct error error;

	int code = options_parse(&syntax, argc, argv, &report, &report.arguments)
			   ?: input_open_argument(&input, &report.arguments);
	if (code != EXIT_DONE)
		return code;
	if (input.model->source == MODEL_JOBS && report.table != REPORT_OVERVIEW &&
	    report.table != REPORT_BY_FRAME && report.table != REPORT_BY_JOB)
		return cli_usage("--by: a kernel job trace has no such table");

	struct report_options wanted = {report.table, report.arguments.top, report.pid};
	if ((report.arguments.json ? report_write_json : report_write_text)(
		    &input.selection, &wanted, stdout, &error) < 0)
		return cli_fail("%s: %s", input.path, error.message);
	return input_exit_code(&input);
}

const struct verb verb_report = {
	.name = "report",
	.summary = "Show where the GPU's time went, and why",
	.help = "Usage: sqttctl report [OPTIONS] FILE\n\n"
		"Show the frames, what bounds them and which stand out; a typical one pass by\n"
		"pass; then the costliest shaders and the idle time. FILE is a .rgp, one engine's\n"
		"raw stream, or a kernel job trace from trace-cmd, perf script or the kernel.\n",
	.syntax = &syntax,
	.run = run_report,
};
