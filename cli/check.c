/* SPDX-License-Identifier: MIT */
#include "export/check/check.h"
#include "cli/input.h"

static int take_option(void *chunks, int option) {
	*(bool *)chunks = true;
	return EXIT_DONE;
}

static const struct command_option options[] = {
	{"chunks", NULL, OPTION_OWN, "List the container's chunks too"},
	{"json", NULL, OPTION_JSON, "Print JSON"},
	{0},
};

static const struct syntax syntax = {
	.reads = READS_FILES,
	.options = options,
	.take = take_option,
	.exit_codes = "0 complete, 3 readable but not complete, 1 no capture.",
};

static int run_check(int argc, char **argv) {
	_cleanup_(input_done) struct input input = {0};
	struct arguments arguments;
	bool chunks = false;

	int code = options_parse(&syntax, argc, argv, &chunks, &arguments)
			   ?: input_open_argument(&input, &arguments);
	if (code != EXIT_DONE)
		return code;
	if ((arguments.json ? check_write_json(input.model, stdout)
			    : check_write_text(input.model, chunks, stdout)) < 0)
		return cli_fail("out of memory");
	return input_exit_code(&input);
}

const struct verb verb_check = {
	.name = "check",
	.summary = "Say whether a capture is whole, and what it holds",
	.help = "Usage: sqttctl check [OPTIONS] FILE\n\n"
		"Say whether a capture is complete, truncated, lossy or empty. Damage is named by\n"
		"chunk, offset and reason. FILE is a .rgp, or one engine's raw stream.\n",
	.syntax = &syntax,
	.run = run_check,
};
