/* SPDX-License-Identifier: MIT */
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>

#include "cli/input.h"
#include "cli/output.h"
#include "common/util/io.h"
#include "common/util/text.h"
#include "trace/isa/disasm/demangle.h"

#define CHANGED "it changed while it was being read"

static struct input *watched_inputs;

static bool has_changed(const struct input *input) {
	struct stat now;

	return input->watched && fstat(input->fd, &now) == 0 &&
	       (now.st_size != input->status.st_size ||
		now.st_mtim.tv_sec != input->status.st_mtim.tv_sec ||
		now.st_mtim.tv_nsec != input->status.st_mtim.tv_nsec);
}

/* A page of a mapped file raises SIGBUS if the file has shrunk, or if its disk fails. */
static void on_missing_page(int number) {
	static atomic_flag entered = ATOMIC_FLAG_INIT;
	const struct input *input = watched_inputs;

	/* Several threads read, and the first to get here ends the process. */
	while (atomic_flag_test_and_set(&entered))
		(void)pause();
	while (input && !has_changed(input))
		input = input->next;

	const char *words[] = {"sqttctl: ", input ? input->shown_path : "a file", ": ",
			       input ? CHANGED : "it cannot be read any more", "\n"};
	/* These only call write() and unlink(). NOLINTBEGIN(bugprone-signal-handler) */
	FOREACH_ARRAY (word, words, ELEMENTSOF(words))
		(void)write_all(STDERR_FILENO, *word, strlen(*word));
	output_abandon();
	/* NOLINTEND(bugprone-signal-handler) */
	_exit(EXIT_FAILED);
}

static void watch(struct input *input) {
	const char *path = streq(input->path, "-") ? "/dev/stdin" : input->path;

	(void)signal(SIGBUS, on_missing_page);
	(void)snprintf(input->shown_path, sizeof(input->shown_path), "%s", input->path);
	text_sanitize(input->shown_path);
	input->fd = open(path, O_PATH | O_CLOEXEC);
	input->watched = input->fd >= 0 && fstat(input->fd, &input->status) == 0 &&
			 S_ISREG(input->status.st_mode);
	if (input->watched)
		input->next = TAKE(watched_inputs, input);
	else
		safe_close(input->fd);
}

static void stop_watching(struct input *input) {
	struct input **link = &watched_inputs;

	if (!TAKE(input->watched, false))
		return;
	while (*link != input)
		link = &(*link)->next;
	*link = input->next;
	safe_close(input->fd);
}

static int load_streams(struct input *input, const struct arguments *arguments) {
	struct error error;

	input->path = arguments->files[0];
	watch(input);
	int r = model_load_streams(arguments->files, arguments->n_files, NULL, &input->model,
				   &error);
	if (r == -EXDEV)
		return cli_usage("one file at a time, please, or several raw streams: %s",
				 error.message);
	return r < 0 ? cli_fail("%s", error.message) : EXIT_DONE;
}

static int load(struct input *input, const char *path, bool accept_jobs) {
	struct error error;

	input->path = path;
	watch(input);
	if (model_load(path, NULL, &input->model, &error) < 0)
		return cli_fail("%s: %s", path, has_changed(input) ? CHANGED : error.message);
	if (input->model->source != MODEL_JOBS)
		return has_changed(input) ? cli_fail("%s: " CHANGED, path) : EXIT_DONE;

	/* A job trace is not looked at again, and may still be growing. */
	stop_watching(input);
	if (!accept_jobs)
		return cli_fail("%s: not a capture: it is a kernel job trace, which 'report', "
				"'export' and 'view' read",
				path);
	return EXIT_DONE;
}

static int name_shaders(struct model *model, const struct arguments *arguments) {
	struct error error;
	struct stat status;

	for (const char *const *path = arguments->names_from; *path; path++) {
		int gained = model_borrow_from(model, *path, &error);

		if (gained < 0)
			return cli_fail("%s: %s", *path, error.message);
		/* Each side of a comparison has its own. */
		if (gained == 0 && !arguments->names_from[1])
			cli_warn("%s has no name for any nameless shader of this capture", *path);
	}
	for (const char *const *path = arguments->source_dirs; *path; path++)
		if (stat(*path, &status) < 0 || !S_ISDIR(status.st_mode))
			return cli_fail("--source-dir: %s is no directory", *path);
	model->source_dirs = arguments->source_dirs;
	return demangle_model(model) < 0 ? cli_fail("out of memory") : EXIT_DONE;
}

static int check_window_unit(const struct input *input, const struct arguments *arguments) {
	bool in_cycles = input->model->clock.basis == MODEL_CLOCK_CYCLES;

	if (in_cycles && arguments->window_in_time)
		return cli_usage(
			"%s has no clock, so give the window in cycles, such as 5000cycles",
			input->path);
	if (!in_cycles && arguments->window_in_cycles)
		return cli_usage("%s has a clock, so give the window as times, such as 2.5ms",
				 input->path);
	return EXIT_DONE;
}

static int choose_process(const struct input *input, const char *name) {
	struct model *model = input->model;
	uint32_t process = model_find_process(model, name);

	/* A driver's own capture is of one process, and does not name it. */
	if (model->n_processes == 0 || (process != MODEL_NONE && process == model->frame_process))
		return EXIT_DONE;
	if (process == MODEL_NONE)
		return cli_fail("%s: no process in it has '%s' as its name or pid", input->path,
				name);
	if (model->target != MODEL_NONE)
		return cli_fail("%s: it has the waves of %s alone", input->path,
				model->processes[model->target].name);
	return model_find_frames(model, process) < 0 ? cli_fail("out of memory") : EXIT_DONE;
}

static int prepare(struct input *input, const struct arguments *arguments) {
	struct error error;

	int code = check_window_unit(input, arguments);
	if (code != EXIT_DONE)
		return code;
	code = arguments->process ? choose_process(input, arguments->process) : EXIT_DONE;
	if (code != EXIT_DONE)
		return code;
	code = name_shaders(input->model, arguments);
	if (code != EXIT_DONE)
		return code;

	if (selection_init(&input->selection, input->model, &arguments->filter, &error) < 0)
		return cli_fail("%s: %s", input->path, error.message);
	return EXIT_DONE;
}

int input_open(struct input *input, const char *path, const struct arguments *arguments) {
	return load(input, path, arguments->accept_jobs) ?: prepare(input, arguments);
}

int input_open_argument(struct input *input, const struct arguments *arguments) {
	if (arguments->n_files == 0)
		return cli_usage("a file is needed");
	if (arguments->n_files > 1)
		return load_streams(input, arguments) ?: prepare(input, arguments);
	return input_open(input, arguments->files[0], arguments);
}

void input_done(struct input *input) {
	stop_watching(input);
	selection_done(&input->selection);
	model_freep(&input->model);
	*input = (struct input){0};
}

int input_exit_code(const struct input *input) {
	/* The command's output is out, so cli_fail() must not add to it. */
	if (has_changed(input)) {
		cli_warn("%s: " CHANGED ", so the output may be wrong", input->path);
		return EXIT_FAILED;
	}
	return input->model->verdict.state == VERDICT_COMPLETE ? EXIT_DONE : EXIT_INCOMPLETE;
}

int input_warn_incomplete(const struct input *input) {
	const struct verdict *verdict = &input->model->verdict;

	for (size_t i = 0; i < verdict->n_faults; i++) {
		const struct fault *fault = &verdict->faults[i];
		const char *where = strstr(fault->message, fault->where) ? "" : fault->where;

		cli_warn("%s is %s: %s%s%s", input->path, verdict_name(verdict->state), where,
			 *where ? ": " : "", fault->message);
	}
	return input_exit_code(input);
}
