/* SPDX-License-Identifier: MIT */
#include "cli/input.h"
#include "export/csv/csv.h"

static int run_waves(int argc, char **argv) {
	static const struct option options[] = {INPUT_MATCH_OPTIONS, INPUT_WINDOW_OPTIONS, {0}};
	struct input_options wanted = {.filter.keep_disturbed = true};
	_cleanup_(input_done) struct input input = {0};
	struct error error;
	int code;

	for (int option; (option = getopt_long(argc, argv, ":", options, NULL)) >= 0;) {
		code = input_option(&wanted, option, argv);
		if (code != EXIT_DONE)
			return code;
	}

	code = input_open_argument(&input, argc, argv, &wanted);
	if (code != EXIT_DONE)
		return code;
	if (csv_write(&input.selection, CSV_WAVES, stdout, &error) < 0)
		return cli_fail("%s: %s", input.path, error.message);
	return input_warn_incomplete(&input);
}

/* clang-format off */
const struct verb verb_waves = {
	.name = "waves",
	.summary = "List every wave as CSV",
	.help = "Usage: sqttctl waves [OPTIONS] FILE\n\n"
		"Print one line for each wave: where it ran (se, sa, unit, simd, slot), its start and end\n"
		"in its engine's own cycles, its stage and event, and its times on the common clock.\n\n"
		"Options:\n"
		INPUT_MATCH_HELP
		INPUT_WINDOW_HELP,
	.run = run_waves,
};
/* clang-format on */
