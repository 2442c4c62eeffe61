/* SPDX-License-Identifier: MIT */
#include "export/check/check.h"
#include "cli/input.h"

enum {
	OPTION_JSON = OPTION_OWN,
	OPTION_CHUNKS,
};

static int run_check(int argc, char **argv) {
	static const struct option options[] = {
		{"json", no_argument, NULL, OPTION_JSON},
		{"chunks", no_argument, NULL, OPTION_CHUNKS},
		{0},
	};
	_cleanup_(input_done) struct input input = {0};
	bool json = false, chunks = false;

	for (int option; (option = getopt_long(argc, argv, ":", options, NULL)) >= 0;) {
		if (option == OPTION_JSON)
			json = true;
		else if (option == OPTION_CHUNKS)
			chunks = true;
		else
			return cli_bad_option(option, argv);
	}

	int code = input_open_argument(&input, argc, argv, &(struct input_options){0});
	if (code != EXIT_DONE)
		return code;
	if ((json ? check_write_json(input.model, stdout)
		  : check_write_text(input.model, chunks, stdout)) < 0)
		return cli_fail("out of memory");
	return input_exit_code(&input);
}

const struct verb verb_check = {
	.name = "check",
	.summary = "Say whether a capture is whole, and what it holds",
	.help = "Usage: sqttctl check [OPTIONS] FILE\n\n"
		"Say whether a capture is complete, truncated, lossy or empty. Damage is named by\n"
		"chunk, offset and reason. FILE is a .rgp, or one engine's raw stream.\n\n"
		"Options:\n"
		"      --chunks           List the container's chunks too\n"
		"      --json             Print JSON\n\n"
		"Exit codes: 0 complete, 3 readable but not complete, 1 no capture.\n",
	.run = run_check,
};
