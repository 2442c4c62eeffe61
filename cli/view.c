/* SPDX-License-Identifier: MIT */
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

#include "cli/export.h"
#include "common/util/text.h"

/* Beside the input, since a sandboxed browser cannot see the temporary directory. */
static char *default_page(const char *input) {
	char *path;

	return asprintf(&path, "%s.html", streq(input, "-") ? "stdin" : input) < 0 ? NULL : path;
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

static int show_page(const struct input *input, const char *path) {
	int code = export_to_file(input, EXPORT_HTML, CSV_EVENTS, path);
	if (code != EXIT_DONE)
		return code;

	/* An absolute name cannot be taken for an option or a URL. */
	_cleanup_free_ char *page = realpath(path, NULL);
	if (!page)
		return cli_fail("cannot find %s: %s", path, strerror(errno));
	cli_warn("wrote %s", page);
	code = input_warn_incomplete(input);

	const char *reason = open_browser(page);
	if (reason)
		cli_warn("open it in a browser yourself: %s", reason);
	return code;
}

static const struct command_option options[] = {
	{"output", "PAGE", 'o', "Where to write it; by default FILE.html"},
	{0},
};

static const struct syntax syntax = {READS_JOB_TRACES | READS_WINDOW | READS_NAMES,
				     .options = options};

static int run_view(int argc, char **argv) {
	_cleanup_(input_done) struct input input = {0};
	struct arguments arguments;

	int code = options_parse(&syntax, argc, argv, NULL, &arguments);
	if (code != EXIT_DONE)
		return code;
	if (arguments.output && streq(arguments.output, "-"))
		return cli_usage("a browser needs a file; 'sqttctl export' writes to a pipe");

	code = export_check_format(EXPORT_HTML) ?: input_open_argument(&input, &arguments);
	if (code != EXIT_DONE)
		return code;

	_cleanup_free_ char *path =
		arguments.output ? strdup(arguments.output) : default_page(input.path);
	return path ? show_page(&input, path) : cli_fail("out of memory");
}

const struct verb verb_view = {
	.name = "view",
	.summary = "Open a capture's timeline in the browser",
	.help = "Usage: sqttctl view [OPTIONS] FILE\n\n"
		"Write one page that works offline, and open it with xdg-open. FILE is a .rgp, "
		"one\n"
		"engine's raw stream or a kernel job trace.\n",
	.syntax = &syntax,
	.run = run_view,
};
