/* SPDX-License-Identifier: MIT */
#include <sys/stat.h>

#include "cli/export.h"
#include "cli/output.h"
#include "cli/wave_option.h"
#include "common/util/io.h"
#include "common/util/text.h"
#include "export/isa/object.h"
#include "export/page/page.h"
#include "export/perfetto/perfetto.h"
#include "export/perfetto/waves.h"
#include "export/sysprof/sysprof.h"

enum {
	OPTION_FORMAT = OPTION_OWN,
	OPTION_TABLE,
	OPTION_WAVE,
};

struct export {
	struct arguments arguments;
	/* Negative until they are given. */
	int format, table;
	bool by_wave;
	struct wave_choice wave;
	struct input input;
};

#if !SQTTD_WITH_PERFETTO
#define perfetto_write NULL
#define perfetto_write_waves NULL
#endif
#if !SQTTD_WITH_SYSPROF
#define sysprof_write NULL
#endif
#if !SQTTD_WITH_HTML
#define page_write NULL
#endif

/* These are also the names of their meson features. */
static const char *const format_names[EXPORT_FORMATS] = {
	[EXPORT_PERFETTO] = "perfetto", [EXPORT_SYSPROF] = "sysprof", [EXPORT_HTML] = "html",
	[EXPORT_CSV] = "csv",           [EXPORT_FOLDED] = "folded",   [EXPORT_ELF] = "elf",
};

static const struct {
	const char *suffixes[4];
	int (*write_timeline)(const struct timeline *timeline, FILE *out, struct error *error);
} formats[EXPORT_FORMATS] = {
	[EXPORT_PERFETTO] = {{".pftrace", ".perfetto-trace", ".perfetto"}, perfetto_write},
	[EXPORT_SYSPROF] = {{".syscap"}, sysprof_write},
	[EXPORT_HTML] = {{".html", ".htm"}, page_write},
	[EXPORT_CSV] = {{".csv"}},
	[EXPORT_FOLDED] = {{".folded"}},
	[EXPORT_ELF] = {{".elf", ".hsaco", ".co"}},
};

int export_check_format(enum export_format format) {
	if (format >= EXPORT_CSV || formats[format].write_timeline)
		return EXIT_DONE;
	return cli_fail(
		"this sqttctl was built without the %s format; meson's -D%s=enabled adds it",
		format_names[format], format_names[format]);
}

static int format_by_suffix(const char *path) {
	const char *suffix = strrchr(path, '.') ?: "";

	for (int format = 0; format < EXPORT_FORMATS; format++)
		for (const char *const *known = formats[format].suffixes; *known; known++)
			if (strcasecmp(suffix, *known) == 0)
				return format;
	return -ENOENT;
}

struct conversion {
	const struct input *input;
	enum export_format format;
	enum csv_table table;
};

static int write_format(const void *userdata, FILE *out, struct error *error) {
	const struct conversion *conversion = userdata;
	const struct input *input = conversion->input;
	_cleanup_(timeline_freep) struct timeline *timeline = NULL;

	if (conversion->format == EXPORT_CSV)
		return csv_write(&input->selection, conversion->table, out, error);
	if (timeline_build(input->model, &input->selection.asked, basename(input->path),
			   &timeline) < 0)
		return error_oom(error);
	return formats[conversion->format].write_timeline(timeline, out, error);
}

static bool is_same_file(const char *a, const char *b) {
	struct stat first, second;

	return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

int export_write(const struct input *inputs, size_t n_inputs, const char *path,
		 export_writer writer, const void *userdata) {
	_cleanup_(output_done) struct output output = OUTPUT_NONE;
	struct error error;

	FOREACH_ARRAY (input, inputs, n_inputs)
		if (is_same_file(input->path, path))
			return cli_usage("%s is the input; give another name to -o", path);
	if (output_open(&output, path, &error) < 0)
		return cli_fail("%s", error.message);

	_cleanup_close_ int fd = dup(output.fd);
	_cleanup_(fclosep) FILE *out = fd >= 0 ? fdopen(fd, "w") : NULL;
	if (!out)
		return cli_fail("cannot write %s: %s", path, strerror(errno));
	fd = -EBADF;

	if (writer(userdata, out, &error) < 0)
		return cli_fail("%s: %s", inputs[n_inputs - 1].path, error.message);
	if (ferror(out) || fflush(out) != 0)
		return cli_fail("cannot write %s: %s", path, strerror(errno));
	if (output_commit(&output, &error) < 0)
		return cli_fail("%s", error.message);
	return EXIT_DONE;
}

int export_to_file(const struct input *input, enum export_format format, enum csv_table table,
		   const char *path) {
	return export_write(input, 1, path, write_format,
			    &(struct conversion){input, format, table});
}

static int write_profile(const void *userdata, FILE *out, struct error *error) {
	const struct export *export = userdata;
	const struct input *input = &export->input;
	int (*write_view)(const struct isa_view *, FILE *) =
		export->by_wave ? perfetto_write_waves : isa_write_folded;
	_cleanup_(isa_profile_freep) struct isa_profile *profile = NULL;

	int r = export->by_wave
			? isa_profile_waves(&input->selection, export->wave, &profile, error)
			: isa_profile_build(input->model, &(struct isa_options){&input->selection},
					    &profile, error);
	if (r < 0)
		return r;
	if (profile->status != ISA_TRACED)
		return error_set(error, -ENODATA, "%s", profile->reason);

	_cleanup_(sources_freep) struct sources *sources = sources_new(input->model);
	struct isa_view view = {input->model, profile, sources,
				export->by_wave ? ISA_WAVES : ISA_INSTRUCTIONS, ISA_BY_ADDRESS};
	if (!sources || !write_view || write_view(&view, out) < 0)
		return error_oom(error);
	for (size_t i = 0; i < sources->n_notes; i++)
		cli_warn("%s", sources->notes[i]);
	return 0;
}

static int write_object(const void *export, FILE *out, struct error *error) {
	return isa_write_object(&((const struct export *)export)->input.selection, out, error);
}

static int take_option(void *userdata, int option) {
	static const char *const tables[] = {
		[CSV_EVENTS] = "events",     [CSV_FRAMES] = "frames", [CSV_PASSES] = "passes",
		[CSV_COUNTERS] = "counters", [CSV_JOBS] = "jobs",     [CSV_WAVES] = "waves",
	};
	struct export *export = userdata;

	export->by_wave |= option == OPTION_WAVE;
	if (option == OPTION_WAVE)
		return option_wave(&export->wave);
	if (option == OPTION_FORMAT)
		return option_choice("--format", format_names, EXPORT_FORMATS, &export->format);
	return option_choice("--table", tables, ELEMENTSOF(tables), &export->table);
}

static const struct command_option options[] = {
	{"output", "OUT", 'o', "Where to write; - is standard output"},
	{"format", "FORMAT", OPTION_FORMAT, "perfetto, sysprof, html, csv, folded or elf"},
	{"wave", "WHICH", OPTION_WAVE, "For Perfetto, the instructions of a wave, as with isa"},
	{"table", "TABLE", OPTION_TABLE,
	 "Of a CSV: events (default), frames, passes, counters, jobs or waves"},
	{0},
};

static const struct syntax syntax = {
	.reads = READS_JOB_TRACES | READS_MATCHING | READS_WINDOW | READS_NAMES | READS_DISTURBED,
	.options = options,
	.take = take_option,
};

static int settle_format(struct export *export) {
	const char *output = export->arguments.output;

	if (!output || !*output)
		return cli_usage("an output is needed: -o FILE, or -o - for standard output");
	if (export->format < 0)
		export->format = format_by_suffix(output);
	if (export->format < 0)
		return cli_usage("the format of '%s' is not clear: end it in .pftrace, .syscap, "
				 ".html, .csv, .folded or .elf, or give --format",
				 output);
	if (export->table >= 0 && export->format != EXPORT_CSV)
		return cli_usage("--table is only for CSV");
	if (export->by_wave && export->format != EXPORT_PERFETTO)
		return cli_usage("--wave is only for Perfetto");
	if (filter_picks_events(&export->arguments.filter) && !export->by_wave &&
	    export->format < EXPORT_FOLDED)
		return cli_usage("--shader and --label are only for folded stacks, ELF and --wave");
	return export_check_format(export->format);
}

static enum csv_table default_table(const struct model *model) {
	if (model->source == MODEL_JOBS)
		return CSV_JOBS;
	return model->n_engines == 0 && model->n_counters > 0 ? CSV_COUNTERS : CSV_EVENTS;
}

static void export_done(struct export *export) {
	input_done(&export->input);
}

static int run_export(int argc, char **argv) {
	_cleanup_(export_done) struct export export = {.format = -1, .table = -1};
	const struct input *input = &export.input;

	int code = options_parse(&syntax, argc, argv, &export, &export.arguments);
	if (code != EXIT_DONE)
		return code;
	code = settle_format(&export) ?: input_open_argument(&export.input, &export.arguments);
	if (code != EXIT_DONE)
		return code;

	const char *path = export.arguments.output;
	if (export.table < 0)
		export.table = default_table(input->model);
	if (export.format == EXPORT_ELF)
		code = export_write(input, 1, path, write_object, &export);
	else if (export.format == EXPORT_FOLDED || export.by_wave)
		code = export_write(input, 1, path, write_profile, &export);
	else
		code = export_to_file(input, export.format, export.table, path);
	return code ?: input_warn_incomplete(input);
}

const struct verb verb_export = {
	.name = "export",
	.summary = "Write a capture for Perfetto, Sysprof, a browser or a spreadsheet",
	.help = "Usage: sqttctl export [OPTIONS] FILE -o OUT\n\n"
		"Convert a .rgp, raw streams or a kernel job trace. Without --format, it goes by\n"
		"whether OUT ends in .pftrace, .syscap, .html or .csv; in .folded, for a flame\n"
		"graph of instructions; or in .elf, for the code object of the --shader.\n",
	.syntax = &syntax,
	.run = run_export,
};
