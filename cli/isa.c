/* SPDX-License-Identifier: MIT */
#include "export/isa/isa.h"
#include "cli/input.h"

#define DEFAULT_TOP 25

static int take_option(void *order, int option) {
	return option_choice("--sort", isa_order_names, ISA_ORDER_COUNT, order);
}

static const struct command_option options[] = {
	{"sort", "KEY", OPTION_OWN,
	 "latency (the default), stall, idle, hits, or address for all code"},
	{"top", "N", OPTION_TOP, "Show N instructions; by default 25 of a ranking in text"},
	{"json", NULL, OPTION_JSON, "Print JSON"},
	{0},
};

static const struct syntax syntax = {
	.reads = READS_MATCHING | READS_WINDOW | READS_NAMES | READS_DISTURBED,
	.options = options,
	.take = take_option,
};

static int run_isa(int argc, char **argv) {
	_cleanup_(input_done) struct input input = {0};
	_cleanup_(isa_profile_freep) struct isa_profile *profile = NULL;
	struct arguments arguments;
	struct error error;
	int order = 0;

	int code = options_parse(&syntax, argc, argv, &order, &arguments)
			   ?: input_open_argument(&input, &arguments);
	if (code != EXIT_DONE)
		return code;

	struct isa_options wanted = {.selection = &input.selection,
				     .untraced_shaders = order == ISA_BY_ADDRESS};
	if (isa_profile_build(input.model, &wanted, &profile, &error) < 0)
		return cli_fail("%s: %s", input.path, error.message);

	struct isa_view view = {
		.model = input.model, .profile = profile, .order = order, .top = arguments.top};
	if (view.top == 0 && !arguments.json && order != ISA_BY_ADDRESS)
		view.top = DEFAULT_TOP;
	if ((arguments.json ? isa_write_json : isa_write_text)(&view, stdout) < 0)
		return cli_fail("%s: out of memory", input.path);
	return input_exit_code(&input);
}

const struct verb verb_isa = {
	.name = "isa",
	.summary = "Show each instruction with its hits, latency and stall",
	.help = "Usage: sqttctl isa [OPTIONS] FILE\n\n"
		"Show the instructions on which waves spent their time, in shader cycles. FILE "
		"must\n"
		"have been captured with --instructions. One unit of each shader engine reports\n"
		"them. SQTTCTL_LLVM names the libLLVM.so that disassembles, of version 19 or "
		"later.\n",
	.syntax = &syntax,
	.run = run_isa,
};
