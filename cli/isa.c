/* SPDX-License-Identifier: MIT */
#include "export/isa/isa.h"
#include "cli/input.h"
#include "cli/wave_option.h"

#define DEFAULT_TOP 25

enum {
	OPTION_SORT = OPTION_OWN,
	OPTION_BY,
	OPTION_SOURCE,
	OPTION_WAVE,
};

struct isa {
	int order, layout;
	/* The option that chose the layout, or 0. */
	int layout_option;
	bool sorted;
	struct wave_choice wave;
};

static int take_option(void *userdata, int option) {
	static const char *const layouts[] = {
		[ISA_INSTRUCTIONS] = "instruction", [ISA_LINES] = "line"};
	struct isa *isa = userdata;

	if (option == OPTION_SORT) {
		isa->sorted = true;
		return option_choice("--sort", isa_order_names, ISA_ORDER_COUNT, &isa->order);
	}
	if (isa->layout_option != 0 && isa->layout_option != option)
		return cli_usage("--by, --source and --wave exclude each other");
	isa->layout_option = option;
	if (option == OPTION_BY)
		return option_choice("--by", layouts, ELEMENTSOF(layouts), &isa->layout);
	isa->layout = option == OPTION_SOURCE ? ISA_SOURCE : ISA_WAVES;
	return option == OPTION_WAVE ? option_wave(&isa->wave) : EXIT_DONE;
}

static const struct command_option options[] = {
	{"by", "WHAT", OPTION_BY, "Rank each instruction (the default), or each line"},
	{"source", NULL, OPTION_SOURCE, "Show the source files with their costs"},
	{"wave", "WHICH", OPTION_WAVE, "One wave in time: typical, slowest, its number, or all"},
	{"sort", "KEY", OPTION_SORT,
	 "exposed (default), latency, stall, idle, hits; address for all code"},
	{"top", "N", OPTION_TOP, "Show N rows; by default 25 of a ranking in text"},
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
	struct isa isa = {0};
	struct error error;

	int code = options_parse(&syntax, argc, argv, &isa, &arguments);
	if (code == EXIT_DONE && isa.sorted && isa.layout >= ISA_SOURCE)
		return cli_usage(
			"--source and --wave have an order of their own, and take no --sort");
	code = code ?: input_open_argument(&input, &arguments);
	if (code != EXIT_DONE)
		return code;

	struct isa_view view = {input.model, .layout = isa.layout, .order = isa.order,
				.top = arguments.top};
	bool listing = isa.order == ISA_BY_ADDRESS, by_instruction = isa.layout == ISA_INSTRUCTIONS;
	if (view.top == 0 && !arguments.json && !listing && isa.layout <= ISA_LINES)
		view.top = DEFAULT_TOP;
	struct isa_options wanted = {
		.selection = &input.selection,
		.untraced_shaders = listing && by_instruction,
		.top = by_instruction && !listing ? view.top : 0,
		.order = isa.order,
	};
	if ((isa.layout == ISA_WAVES
		     ? isa_profile_waves(&input.selection, isa.wave, &profile, &error)
		     : isa_profile_build(input.model, &wanted, &profile, &error)) < 0)
		return cli_fail("%s: %s", input.path, error.message);

	_cleanup_(sources_freep) struct sources *sources = view.sources = sources_new(input.model);
	view.profile = profile;
	if (!sources || (arguments.json ? isa_write_json : isa_write_text)(&view, stdout) < 0)
		return cli_fail("%s: out of memory", input.path);
	return input_exit_code(&input);
}

const struct verb verb_isa = {
	.name = "isa",
	.summary = "Show each instruction with its hits, latency and stall",
	.help = "Usage: sqttctl isa [OPTIONS] FILE\n\n"
		"Show the instructions and source lines on which waves spent their time, in\n"
		"shader cycles, and what each wait waits for. FILE is a capture made with\n"
		"--instructions, or rocprofv3's folder. One unit of each shader engine reports\n"
		"them. SQTTCTL_LLVM names the libLLVM.so that disassembles, of version 19 or "
		"later.\n",
	.syntax = &syntax,
	.run = run_isa,
};
