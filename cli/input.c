/* SPDX-License-Identifier: MIT */
#include "cli/input.h"
#include "common/util/text.h"

static int parse_bound(struct input_options *options, const char *name, uint64_t *ret) {
	const char *unit = strcasestr(optarg, "cycles");
	struct error error;
	int r;

	if (unit && strlen(unit) == strlen("cycles")) {
		_cleanup_free_ char *number = strndup(optarg, (size_t)(unit - optarg));

		if (!number)
			return cli_fail("out of memory");
		if (unit > optarg && unit[-1] == ' ')
			number[strlen(number) - 1] = '\0';
		options->window_in_cycles = true;
		r = parse_count(number, INT64_MAX, ret, &error);
	} else if (streq(optarg, "0")) {
		r = 0;
		*ret = 0;
	} else {
		options->window_in_time = true;
		r = parse_duration(optarg, ret, &error);
	}
	if (r < 0)
		return cli_usage("%s: %s", name, error.message);

	const struct filter *filter = &options->filter;
	if ((ret == &filter->to || filter->to > 0) && filter->to <= filter->from)
		return cli_usage("the window is empty: --to must be later than --from");
	return EXIT_DONE;
}

static int take_text(const char *name, const char **ret) {
	if (!*optarg)
		return cli_usage("option '%s' needs a value", name);
	if (*ret)
		return cli_usage("option '%s' can be given only once", name);
	*ret = optarg;
	return EXIT_DONE;
}

int input_option(struct input_options *options, int option, char **argv) {
	switch (option) {
	case OPTION_SHADER:
		return take_text("--shader", &options->filter.shader);
	case OPTION_LABEL:
		return take_text("--label", &options->filter.label);
	case OPTION_NAMES_FROM:
		return take_text("--names-from", &options->names_from);
	case OPTION_FROM:
		return parse_bound(options, "--from", &options->filter.from);
	case OPTION_TO:
		return parse_bound(options, "--to", &options->filter.to);
	default:
		return cli_bad_option(option, argv);
	}
}

static int load(const char *path, bool accept_jobs, struct model **ret) {
	struct error error;

	if (model_load(path, NULL, ret, &error) < 0)
		return cli_fail("%s: %s", path, error.message);
	if ((*ret)->source == MODEL_JOBS && !accept_jobs)
		return cli_fail("%s: not a capture: it is a kernel job trace, which 'report', "
				"'export' and 'view' read",
				path);
	return EXIT_DONE;
}

static int borrow_names(struct model *model, const char *path) {
	_cleanup_(model_freep) struct model *donor = NULL;

	int code = load(path, false, &donor);
	if (code != EXIT_DONE)
		return code;

	int named = model_borrow_names(model, donor);
	if (named < 0)
		return cli_fail("out of memory");
	if (named == 0)
		cli_warn("%s has no name for any nameless shader of this capture", path);
	return EXIT_DONE;
}

static int check_window_unit(const struct input *input, const struct input_options *options) {
	bool in_cycles = input->model->clock.basis == MODEL_CLOCK_CYCLES;

	if (in_cycles && options->window_in_time)
		return cli_usage(
			"%s has no clock, so give the window in cycles, such as 5000cycles",
			input->path);
	if (!in_cycles && options->window_in_cycles)
		return cli_usage("%s has a clock, so give the window as times, such as 2.5ms",
				 input->path);
	return EXIT_DONE;
}

int input_open(struct input *input, const char *path, const struct input_options *options) {
	struct error error;

	input->path = path;
	int code = load(path, options->accept_jobs, &input->model);
	if (code != EXIT_DONE)
		return code;
	code = check_window_unit(input, options);
	if (code != EXIT_DONE)
		return code;
	code = options->names_from ? borrow_names(input->model, options->names_from) : EXIT_DONE;
	if (code != EXIT_DONE)
		return code;

	if (selection_init(&input->selection, input->model, &options->filter, &error) < 0)
		return cli_fail("%s: %s", path, error.message);
	return EXIT_DONE;
}

int input_open_argument(struct input *input, int argc, char **argv,
			const struct input_options *options) {
	if (optind >= argc)
		return cli_usage("a file is needed");
	if (optind + 1 < argc)
		return cli_usage("one file at a time, please: '%s' is a second", argv[optind + 1]);
	return input_open(input, argv[optind], options);
}

void input_done(struct input *input) {
	selection_done(&input->selection);
	model_freep(&input->model);
	*input = (struct input){0};
}

int input_exit_code(const struct input *input) {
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
