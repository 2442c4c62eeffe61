/* SPDX-License-Identifier: MIT */
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

#include "cli/diff.h"
#include "cli/export.h"
#include "common/util/text.h"
#include "export/page/page.h"

#if !SQTTD_WITH_HTML
#define page_write_comparison(old, new, comparison, out, error) ((void)(out), -ENOTSUP)
#endif

enum {
	OPTION_PAIR = OPTION_OWN,
};

struct view {
	struct arguments arguments;
	struct input inputs[COMPARE_SIDES];
	struct compare_override *overrides;
	size_t n_overrides;
	struct comparison *comparison;
};

static void view_done(struct view *view) {
	FOREACH_ARRAY (input, view->inputs, COMPARE_SIDES)
		input_done(input);
	free(view->overrides);
}

/* Beside the input, or the new one of two, since a sandboxed browser cannot see the temporary
 * directory. A folder may be given with a slash at its end. */
static char *default_page(const struct arguments *arguments) {
	const char *input = arguments->files[arguments->n_files - 1];
	size_t length = strlen(input = streq(input, "-") ? "stdin" : input);
	char *path;

	while (length > 1 && input[length - 1] == '/')
		length--;
	if (asprintf(&path, "%.*s%s.html", (int)length, input,
		     arguments->n_files > 1 ? ".diff" : "") < 0)
		return NULL;
	return path;
}

/* Gives the reason if the page could not be opened. */
static const char *open_browser(char *page) {
	char opener[] = "xdg-open";
	int status;
	pid_t pid;

	int r = posix_spawnp(&pid, opener, NULL, NULL, (char *[]){opener, page, NULL}, environ);
	if (r != 0)
		return r == ENOENT ? "xdg-open is not installed" : strerror(r);
	if (waitpid(pid, &status, 0) < 0)
		return strerror(errno);
	return status == 0 ? NULL : "xdg-open found no browser";
}

static int write_both(const void *userdata, FILE *out, struct error *error) {
	_cleanup_(timeline_freep) struct timeline *old = NULL, *new = NULL;
	const struct view *view = userdata;
	const struct input *inputs = view->inputs;

	/* The two often differ only in their directories. */
	if (timeline_build(inputs[0].model, &inputs[0].selection.asked, inputs[0].path, &old) < 0 ||
	    timeline_build(inputs[1].model, &inputs[1].selection.asked, inputs[1].path, &new) < 0)
		return error_oom(error);
	return page_write_comparison(old, new, view->comparison, out, error);
}

static int write_comparison(struct view *view, const char *path) {
	struct compare_request request = DIFF_DEFAULTS;
	struct compare_file files[COMPARE_SIDES];
	struct error error;

	int code = diff_follow_target(view->inputs, &view->arguments);
	if (code != EXIT_DONE)
		return code;
	for (enum compare_side side = 0; side < COMPARE_SIDES; side++) {
		files[side] =
			(struct compare_file){view->inputs[side].path, view->inputs[side].model};
		request.files[side] = &files[side];
		request.n_files[side] = 1;
	}
	request.overrides = view->overrides;
	request.n_overrides = view->n_overrides;
	if (comparison_build(&request, &view->comparison, &error) < 0)
		return cli_fail("%s", error.message);

	code = export_write(view->inputs, COMPARE_SIDES, path, write_both, view);
	comparison_freep(&view->comparison);
	return code;
}

static int show_page(struct view *view, const char *path) {
	int code = view->arguments.n_files > 1
			   ? write_comparison(view, path)
			   : export_to_file(view->inputs, EXPORT_HTML, CSV_EVENTS, path);
	if (code != EXIT_DONE)
		return code;

	/* An absolute name cannot be taken for an option or a URL. */
	_cleanup_free_ char *page = realpath(path, NULL);
	if (!page)
		return cli_fail("cannot find %s: %s", path, strerror(errno));
	cli_warn("wrote %s", page);
	FOREACH_ARRAY (input, view->inputs, view->arguments.n_files) {
		int own_code = input_warn_incomplete(input);

		code = code == EXIT_FAILED ? code : own_code ?: code;
	}

	const char *reason = open_browser(page);
	if (reason)
		cli_warn("open it in a browser yourself: %s", reason);
	return code;
}

static int take_option(void *userdata, int option) {
	struct view *view = userdata;

	assert(option == OPTION_PAIR);
	return diff_parse_pair(optarg, &view->overrides[view->n_overrides++]);
}

static const struct command_option options[] = {
	{"output", "PAGE", 'o', "Where to write it; by default FILE.html or NEW.diff.html"},
	{"pair", "OLD=NEW", OPTION_PAIR, "Pair these two, as diff does"},
	{0},
};

static const struct syntax syntax = {READS_JOB_TRACES | READS_WINDOW | READS_NAMES,
				     .options = options, .take = take_option};

static int open_inputs(struct view *view) {
	const struct arguments *arguments = &view->arguments;

	if (arguments->n_files > COMPARE_SIDES)
		return cli_usage("a page shows one file, or an old and a new one");
	if (arguments->n_files < COMPARE_SIDES)
		return view->n_overrides > 0 ? cli_usage("--pair needs an old and a new file")
					     : input_open_argument(view->inputs, arguments);
	if (filter_has_window(&arguments->filter))
		return cli_usage(
			"two files are compared whole; --from, --to and --frame are for one");

	for (enum compare_side side = 0; side < COMPARE_SIDES; side++) {
		int code = input_open(&view->inputs[side], arguments->files[side], arguments);
		if (code != EXIT_DONE)
			return code;
		if (view->inputs[side].model->source == MODEL_JOBS)
			return cli_fail(
				"%s: a kernel job trace has no shaders to pair; view it alone",
				arguments->files[side]);
	}
	return EXIT_DONE;
}

static int run_view(int argc, char **argv) {
	_cleanup_(view_done) struct view view = {.overrides =
							 calloc(argc, sizeof(*view.overrides))};
	const struct arguments *arguments = &view.arguments;

	if (!view.overrides)
		return cli_fail("out of memory");

	int code = options_parse(&syntax, argc, argv, &view, &view.arguments);
	if (code != EXIT_DONE)
		return code;
	if (arguments->output && streq(arguments->output, "-"))
		return cli_usage("a browser needs a file; 'sqttctl export' writes to a pipe");

	code = export_check_format(EXPORT_HTML) ?: open_inputs(&view);
	if (code != EXIT_DONE)
		return code;

	_cleanup_free_ char *path =
		arguments->output ? strdup(arguments->output) : default_page(arguments);
	return path ? show_page(&view, path) : cli_fail("out of memory");
}

const struct verb verb_view = {
	.name = "view",
	.summary = "Open a capture, or two side by side, in the browser",
	.help = "Usage: sqttctl view [OPTIONS] FILE\n"
		"       sqttctl view [OPTIONS] OLD NEW\n\n"
		"Write one page that works offline, and open it with xdg-open. FILE is anything\n"
		"that report reads. Two captures are shown side by side, as diff pairs them.\n",
	.syntax = &syntax,
	.run = run_view,
};
