/* SPDX-License-Identifier: MIT */
#include <strings.h>

#include "cli/input.h"
#include "cli/values.h"
#include "export/isa/isa.h"

#define DEFAULT_TOP 25

enum {
	OPTION_JSON = OPTION_OWN,
	OPTION_SORT,
	OPTION_TOP,
};

struct arguments {
	struct input_options input;
	struct isa_view view;
	bool json;
};

static int parse_order(enum isa_order *ret) {
	for (*ret = 0; *ret < ISA_ORDER_COUNT; (*ret)++)
		if (strcasecmp(optarg, isa_order_name(*ret)) == 0)
			return EXIT_DONE;
	return cli_usage("--sort: '%s' is not latency, stall, idle, hits or address", optarg);
}

static int take_option(struct arguments *arguments, int option, char **argv) {
	switch (option) {
	case OPTION_JSON:
		arguments->json = true;
		return EXIT_DONE;
	case OPTION_SORT:
		return parse_order(&arguments->view.order);
	case OPTION_TOP:
		return option_count32("--top", &arguments->view.top);
	default:
		return input_option(&arguments->input, option, argv);
	}
}

static int show(const struct input *input, const struct arguments *arguments) {
	_cleanup_(isa_profile_freep) struct isa_profile *profile = NULL;
	struct isa_view view = arguments->view;
	struct isa_options options = {
		.selection = &input->selection,
		.untraced_shaders = view.order == ISA_BY_ADDRESS,
	};
	struct error error;

	if (isa_profile_build(input->model, &options, &profile, &error) < 0)
		return cli_fail("%s: %s", input->path, error.message);

	view.model = input->model;
	view.profile = profile;
	if (view.top == 0 && !arguments->json && view.order != ISA_BY_ADDRESS)
		view.top = DEFAULT_TOP;
	if ((arguments->json ? isa_write_json : isa_write_text)(&view, stdout) < 0)
		return cli_fail("%s: out of memory", input->path);
	return input_exit_code(input);
}

static int run_isa(int argc, char **argv) {
	static const struct option options[] = {
		{"json", no_argument, NULL, OPTION_JSON},
		{"sort", required_argument, NULL, OPTION_SORT},
		{"top", required_argument, NULL, OPTION_TOP},
		INPUT_MATCH_OPTIONS,
		INPUT_WINDOW_OPTIONS,
		INPUT_NAMES_OPTION,
		{0},
	};
	struct arguments arguments = {.input.filter.keep_disturbed = true};
	_cleanup_(input_done) struct input input = {0};
	int code;

	for (int option; (option = getopt_long(argc, argv, ":", options, NULL)) >= 0;) {
		code = take_option(&arguments, option, argv);
		if (code != EXIT_DONE)
			return code;
	}

	code = input_open_argument(&input, argc, argv, &arguments.input);
	return code != EXIT_DONE ? code : show(&input, &arguments);
}

/* clang-format off */
const struct verb verb_isa = {
	.name = "isa",
	.summary = "Show each instruction with its hits, latency and stall",
	.help = "Usage: sqttctl isa [OPTIONS] FILE\n\n"
		"Show the instructions on which waves spent their time, in shader cycles. FILE must\n"
		"have been captured with --instructions. One unit of each shader engine reports them.\n\n"
		"Options:\n"
		"      --sort KEY         latency (the default), stall, idle or hits: highest first;\n"
		"                         address: the whole code of each shader, in order\n"
		"      --top N            Show N instructions; by default 25 of a ranking in text\n"
		INPUT_MATCH_HELP
		INPUT_WINDOW_HELP
		INPUT_NAMES_HELP
		"      --json             Print JSON\n\n"
		"SQTTCTL_LLVM names the libLLVM.so that disassembles, of version 19 or later.\n",
	.run = run_isa,
};
/* clang-format on */
