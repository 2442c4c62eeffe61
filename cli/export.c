/* SPDX-License-Identifier: MIT */
#include <sys/stat.h>

#include "cli/export.h"
#include "cli/output.h"
#include "common/util/io.h"
#include "common/util/text.h"
#include "export/page/page.h"
#include "export/perfetto/perfetto.h"
#include "export/sysprof/sysprof.h"

enum {
	OPTION_FORMAT = OPTION_OWN,
	OPTION_TABLE,
};

struct arguments {
	struct input_options input;
	const char *output;
	/* Negative until they are given. */
	int format, table;
};

#if !SQTTD_WITH_PERFETTO
#define perfetto_write NULL
#endif
#if !SQTTD_WITH_SYSPROF
#define sysprof_write NULL
#endif
#if !SQTTD_WITH_HTML
#define page_write NULL
#endif

static const struct {
	/* The name is also that of the format's meson feature. */
	const char *name, *suffixes[4];
	int (*write_timeline)(const struct timeline *timeline, FILE *out, struct error *error);
} formats[EXPORT_FORMATS] = {
	[EXPORT_PERFETTO] = {"perfetto",
			     {".pftrace", ".perfetto-trace", ".perfetto"},
			     perfetto_write},
	[EXPORT_SYSPROF] = {"sysprof", {".syscap"}, sysprof_write},
	[EXPORT_HTML] = {"html", {".html", ".htm"}, page_write},
	[EXPORT_CSV] = {"csv", {".csv"}},
};

int export_check_format(enum export_format format) {
	if (format == EXPORT_CSV || formats[format].write_timeline)
		return EXIT_DONE;
	return cli_fail(
		"this sqttctl was built without the %s format; meson's -D%s=enabled adds it",
		formats[format].name, formats[format].name);
}

static int format_by_name(const char *name) {
	for (int format = 0; format < EXPORT_FORMATS; format++)
		if (strcasecmp(name, formats[format].name) == 0)
			return format;
	return -ENOENT;
}

static int format_by_suffix(const char *path) {
	const char *suffix = strrchr(path, '.') ?: "";

	for (int format = 0; format < EXPORT_FORMATS; format++)
		for (const char *const *known = formats[format].suffixes; *known; known++)
			if (strcasecmp(suffix, *known) == 0)
				return format;
	return -ENOENT;
}

static int write_format(const struct input *input, enum export_format format, enum csv_table table,
			FILE *out, struct error *error) {
	_cleanup_(timeline_freep) struct timeline *timeline = NULL;

	if (format == EXPORT_CSV)
		return csv_write(&input->selection, table, out, error);
	if (timeline_build(input->model, &input->selection.asked, basename(input->path),
			   &timeline) < 0)
		return error_oom(error);
	return formats[format].write_timeline(timeline, out, error);
}

static bool is_same_file(const char *a, const char *b) {
	struct stat first, second;

	return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

int export_to_file(const struct input *input, enum export_format format, enum csv_table table,
		   const char *path) {
	_cleanup_(output_done) struct output output = OUTPUT_NONE;
	struct error error;

	if (is_same_file(input->path, path))
		return cli_usage("%s is the input; give another name to -o", path);
	if (output_open(&output, path, &error) < 0)
		return cli_fail("%s", error.message);

	_cleanup_close_ int fd = dup(output.fd);
	_cleanup_(fclosep) FILE *out = fd >= 0 ? fdopen(fd, "w") : NULL;
	if (!out)
		return cli_fail("cannot write %s: %s", path, strerror(errno));
	fd = -EBADF;

	if (write_format(input, format, table, out, &error) < 0)
		return cli_fail("%s: %s", input->path, error.message);
	if (ferror(out) || fflush(out) != 0)
		return cli_fail("cannot write %s: %s", path, strerror(errno));
	if (output_commit(&output, &error) < 0)
		return cli_fail("%s", error.message);
	return EXIT_DONE;
}

static int parse_table(int *ret) {
	static const char *const names[] = {
		[CSV_EVENTS] = "events",
		[CSV_COUNTERS] = "counters",
		[CSV_JOBS] = "jobs",
		[CSV_WAVES] = "waves",
	};

	for (*ret = 0; *ret < (int)ELEMENTSOF(names); (*ret)++)
		if (strcasecmp(optarg, names[*ret]) == 0)
			return EXIT_DONE;
	return cli_usage("--table: '%s' is not events, counters, jobs or waves", optarg);
}

static int take_option(struct arguments *arguments, int option, char **argv) {
	switch (option) {
	case 'o':
		arguments->output = optarg;
		return EXIT_DONE;
	case OPTION_FORMAT:
		arguments->format = format_by_name(optarg);
		if (arguments->format < 0)
			return cli_usage("--format: '%s' is not perfetto, sysprof, html or csv",
					 optarg);
		return EXIT_DONE;
	case OPTION_TABLE:
		return parse_table(&arguments->table);
	default:
		return input_option(&arguments->input, option, argv);
	}
}

static int settle_format(struct arguments *arguments) {
	if (!*arguments->output)
		return cli_usage("an output is needed: -o FILE, or -o - for standard output");
	if (arguments->format < 0)
		arguments->format = format_by_suffix(arguments->output);
	if (arguments->format < 0)
		return cli_usage("the format of '%s' is not clear: end it in .pftrace, .syscap, "
				 ".html or .csv, or give --format",
				 arguments->output);
	if (arguments->table >= 0 && arguments->format != EXPORT_CSV)
		return cli_usage("--table is only for CSV");
	return export_check_format(arguments->format);
}

static enum csv_table default_table(const struct model *model) {
	if (model->source == MODEL_JOBS)
		return CSV_JOBS;
	return model->n_engines == 0 && model->n_counters > 0 ? CSV_COUNTERS : CSV_EVENTS;
}

static int run_export(int argc, char **argv) {
	static const struct option options[] = {
		{"output", required_argument, NULL, 'o'},
		{"format", required_argument, NULL, OPTION_FORMAT},
		{"table", required_argument, NULL, OPTION_TABLE},
		INPUT_WINDOW_OPTIONS,
		INPUT_NAMES_OPTION,
		{0},
	};
	struct arguments arguments = {
		.input = {.accept_jobs = true, .filter.keep_disturbed = true},
		.output = "",
		.format = -1,
		.table = -1,
	};
	_cleanup_(input_done) struct input input = {0};
	int code;

	for (int option; (option = getopt_long(argc, argv, ":o:", options, NULL)) >= 0;) {
		code = take_option(&arguments, option, argv);
		if (code != EXIT_DONE)
			return code;
	}

	code = settle_format(&arguments)
		       ?: input_open_argument(&input, argc, argv, &arguments.input);
	if (code != EXIT_DONE)
		return code;
	if (arguments.table < 0)
		arguments.table = default_table(input.model);
	return export_to_file(&input, arguments.format, arguments.table, arguments.output)
		       ?: input_warn_incomplete(&input);
}

/* clang-format off */
const struct verb verb_export = {
	.name = "export",
	.summary = "Write a capture for Perfetto, Sysprof, a browser or a spreadsheet",
	.help = "Usage: sqttctl export [OPTIONS] FILE -o OUT\n\n"
		"Convert a .rgp, one engine's raw stream or a kernel job trace.\n\n"
		"Options:\n"
		"  -o, --output OUT       Where to write; - is standard output\n"
		"      --format FORMAT    perfetto, sysprof, html or csv. By default, as OUT ends in\n"
		"                         .pftrace, .syscap, .html or .csv\n"
		"      --table TABLE      The rows of a CSV: events (default), counters for every\n"
		"                         sample, jobs or waves\n"
		INPUT_WINDOW_HELP
		INPUT_NAMES_HELP,
	.run = run_export,
};
/* clang-format on */
