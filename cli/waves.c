/* SPDX-License-Identifier: MIT */
#include "cli/input.h"
#include "export/csv/csv.h"

static const struct syntax syntax = {.reads = READS_MATCHING | READS_WINDOW | READS_DISTURBED};

static int run_waves(int argc, char **argv) {
	_cleanup_(input_done) struct input input = {0};
	struct arguments arguments;
	struct error error;

	int code = options_parse(&syntax, argc, argv, NULL, &arguments)
			   ?: input_open_argument(&input, &arguments);
	if (code != EXIT_DONE)
		return code;
	if (csv_write(&input.selection, CSV_WAVES, stdout, &error) < 0)
		return cli_fail("%s: %s", input.path, error.message);
	return input_warn_incomplete(&input);
}

const struct verb verb_waves = {
	.name = "waves",
	.summary = "List every wave as CSV",
	.help = "Usage: sqttctl waves [OPTIONS] FILE\n\n"
		"Print one line for each wave: where it ran (se, sa, unit, simd, slot), its start\n"
		"and end in its engine's own cycles, its stage and event, and its times on the\n"
		"common clock.\n",
	.syntax = &syntax,
	.run = run_waves,
};
